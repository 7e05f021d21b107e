#include "linalg/vector.h"

#include <math.h>
#include <string.h>

#include "base/simd.h"

/* The sum has 16 parts, so that no addition waits for the one before. */
VECTORISED static double dot(size_t count, const double *x, const double *y)
{
    four_doubles sums[4] = {0};
    size_t i = 0;
    for (; i + 16 <= count; i += 16)
#pragma GCC unroll 4
        for (size_t k = 0; k < 4; k++)
            sums[k] += ((const four_doubles *)(x + i))[k] * ((const four_doubles *)(y + i))[k];
    for (; i + 4 <= count; i += 4)
        sums[0] += *(const four_doubles *)(x + i) * *(const four_doubles *)(y + i);
    const four_doubles parts = (sums[0] + sums[1]) + (sums[2] + sums[3]);
    double sum = (parts[0] + parts[2]) + (parts[1] + parts[3]);
    for (; i < count; i++)
        sum += x[i] * y[i];
    return sum;
}

VECTORISED static double squared_distance(size_t count, const double *x, const double *y)
{
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (size_t i = 0; i < count; i++)
        sum += (x[i] - y[i]) * (x[i] - y[i]);
    return sum;
}

VECTORISED static void add(size_t count, double a, const double *x, double *y)
{
#pragma omp simd
    for (size_t i = 0; i < count; i++)
        y[i] += a * x[i];
}

VECTORISED static void scale(size_t count, double a, const double *x, double *y)
{
#pragma omp simd
    for (size_t i = 0; i < count; i++)
        y[i] = a * x[i];
}

/* Sizes order as their bits do, with NaN above infinity. */
VECTORISED static double largest(size_t count, const double *x)
{
    int64_t most = 0;
#pragma omp simd reduction(max : most)
    for (size_t i = 0; i < count; i++) {
        int64_t bits;
        memcpy(&bits, &x[i], sizeof bits);
        bits &= INT64_MAX;
        most = bits > most ? bits : most;
    }
    double result;
    memcpy(&result, &most, sizeof result);
    return isnan(result) ? INFINITY : result;
}

/* Taking 1 from those bits sends a zero to the top. */
VECTORISED static double smallest_nonzero(size_t count, const double *x)
{
    uint64_t least = UINT64_MAX;
#pragma omp simd reduction(min : least)
    for (size_t i = 0; i < count; i++) {
        uint64_t bits;
        memcpy(&bits, &x[i], sizeof bits);
        bits = (bits & INT64_MAX) - 1;
        least = bits < least ? bits : least;
    }
    double result;
    least++;
    memcpy(&result, &least, sizeof result);
    return least ? result : INFINITY;
}

double vector_dot(size_t count, const double *x, const double *y)
{
    return dot(count, x, y);
}

double vector_distance(size_t count, const double *x, const double *y)
{
    return sqrt(squared_distance(count, x, y));
}

void vector_add(size_t count, double a, const double *x, double *y)
{
    add(count, a, x, y);
}

void vector_scale(size_t count, double a, const double *x, double *y)
{
    scale(count, a, x, y);
}

double vector_largest(size_t count, const double *x)
{
    return largest(count, x);
}

double vector_smallest_nonzero(size_t count, const double *x)
{
    return smallest_nonzero(count, x);
}

double vector_depth(size_t count, const double *x)
{
    return fmax(0, fmax(0, logb(vector_largest(count, x))) - logb(vector_smallest_nonzero(count, x)));
}

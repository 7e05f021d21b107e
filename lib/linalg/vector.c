#include "linalg/vector.h"

#include <math.h>
#include <string.h>

#include "base/simd.h"

/* The sum has many parts, so that no addition waits for the one before. */
VECTORISED static double dot(size_t count, const double *x, const double *y)
{
    enum { AT_ONCE = 4 * LANE_COUNT };
    lanes sums[4] = {0};
    size_t i = 0;
    for (; i + AT_ONCE <= count; i += AT_ONCE) {
#pragma GCC unroll 4
        for (size_t k = 0; k < 4; k++)
            sums[k] += ((const lanes *)(x + i))[k] * ((const lanes *)(y + i))[k];
    }
    for (; i + LANE_COUNT <= count; i += LANE_COUNT)
        sums[0] += *(const lanes *)(x + i) * *(const lanes *)(y + i);
    const lanes parts = (sums[0] + sums[1]) + (sums[2] + sums[3]);
    double sum = lanes_sum(&parts);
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

/* Entrywise operations on blocks of rows, and the upkeep of their exponents. */
#include <assert.h>
#include <math.h>

#include "base/memory.h"
#include "linalg/rows_kernels.h"

static size_t whole_lines(size_t doubles)
{
    return (doubles + 7) / 8 * 8;
}

static size_t block_size(size_t count, size_t width)
{
    return whole_lines(count * width) + whole_lines(width);
}

size_t scratch_size(size_t count, size_t width, size_t blocks, size_t widest)
{
    /* The most is needed by rows_add_multiply: its result, its aligned source, and one panel of each. */
    return blocks * block_size(count, width) + 3 * block_size(count, widest) + block_size(PANEL + 8, widest) +
           block_size(count, PANEL);
}

scratch scratch_create(size_t doubles, bool scaled)
{
    return (scratch){.memory = new_doubles(1, doubles), .size = doubles, .scaled = scaled};
}

double *scratch_take(scratch *s, size_t count)
{
    double *taken = s->memory + s->used;
    s->used += whole_lines(count);
    assert(s->used <= s->size);
    return taken;
}

rows scratch_rows(scratch *s, size_t count, size_t width)
{
    double *value = scratch_take(s, block_size(count, width));
    return (rows){count, width, width, value, s->scaled ? value + whole_lines(count * width) : NULL};
}

rows new_scaled_rows(size_t count, size_t width)
{
    rows block = rows_of(new_doubles(count + 1, width), count, width);
    if (block.value) {
        block.exponent = block.value + count * width;
        rows_zero(block);
    }
    return block;
}

static const double *factor_row(rows factor, size_t i)
{
    return factor.count == 1 ? factor.value : row_at(factor, i);
}

void rows_zero(rows out)
{
    for (size_t i = 0; i < out.count; i++)
        memset(row_at(out, i), 0, out.width * sizeof(double));
    for (size_t j = 0; out.exponent && j < out.width; j++)
        out.exponent[j] = -INFINITY;
}

void rows_copy(rows out, rows a)
{
    for (size_t i = 0; i < out.count; i++)
        memmove(row_at(out, i), factor_row(a, i), out.width * sizeof(double));
    if (out.exponent && a.exponent)
        memmove(out.exponent, a.exponent, out.width * sizeof(double));
}

VECTORISED static void times(rows out, rows a, rows factor)
{
    for (size_t i = 0; i < out.count; i++) {
        const double *x = factor_row(a, i), *f = factor_row(factor, i);
        double *y = row_at(out, i);
#pragma omp simd
        for (size_t j = 0; j < out.width; j++)
            y[j] = x[j] * f[j];
    }
    if (out.exponent) {
#pragma omp simd
        for (size_t j = 0; j < out.width; j++)
            out.exponent[j] = a.exponent[j] + factor.exponent[j];
    }
}

void rows_times(rows out, rows a, rows factor)
{
    times(out, a, factor);
}

VECTORISED static void add_times_plain(rows out, rows a, rows factor)
{
    for (size_t i = 0; i < out.count; i++) {
        const double *x = row_at(a, i), *f = factor_row(factor, i);
        double *y = row_at(out, i);
#pragma omp simd
        for (size_t j = 0; j < out.width; j++)
            y[j] += x[j] * f[j];
    }
}

/* out = out ∘ keep + a ∘ take, or with no `keep` just out. Each column takes the larger of its terms' exponents. */
VECTORISED static void blend(rows out, rows keep, rows a, rows take, double *kept, double *taken)
{
    if (keep.value)
        for (size_t j = 0; j < out.width; j++)
            out.exponent[j] += keep.exponent[j];
#pragma omp simd
    for (size_t j = 0; j < out.width; j++) {
        const double old = out.exponent[j], added = a.exponent[j] + take.exponent[j];
        const double larger = old > added ? old : added;
        kept[j] = fading_power_of_two(old - larger);
        taken[j] = fading_power_of_two(added - larger) * take.value[j];
        out.exponent[j] = larger;
    }
    if (keep.value)
        for (size_t j = 0; j < out.width; j++)
            kept[j] *= keep.value[j];
    for (size_t i = 0; i < out.count; i++) {
        const double *x = row_at(a, i);
        double *y = row_at(out, i);
#pragma omp simd
        for (size_t j = 0; j < out.width; j++)
            y[j] = y[j] * kept[j] + x[j] * taken[j];
    }
}

void rows_blend(rows out, rows keep, rows a, rows take, scratch *s)
{
    assert(a.exponent && take.exponent); /* rows from one scratch are all plain or all scaled */
    scratch local = *s;
    double *kept = scratch_take(&local, out.width), *taken = scratch_take(&local, out.width);
    blend(out, keep, a, take, kept, taken);
}

void rows_add_times(rows out, rows a, rows factor, scratch *s)
{
    if (out.exponent)
        rows_blend(out, (rows){0}, a, factor, s);
    else
        add_times_plain(out, a, factor);
}

void rows_add(rows out, rows a, scratch *s)
{
    scratch local = *s;
    const rows one = factor_constant(1, out.width, &local);
    rows_add_times(out, a, one, &local);
}

double scaled_entry(rows a, size_t i, size_t j)
{
    return ldexp(row_at(a, i)[j], (int)fmax(-4000, fmin(a.exponent[j], 4000)));
}

void rows_from_plain(rows out, rows plain, scratch *s)
{
    rows_copy(out, plain);
    memset(out.exponent, 0, out.width * sizeof(double));
    rows_settle(out, s);
}

rows factor_of(rows plain, scratch *s)
{
    if (!s->scaled)
        return plain;
    const rows factor = scratch_rows(s, 1, plain.width);
    rows_from_plain(factor, plain, s);
    return factor;
}

rows factor_constant(double value, size_t width, scratch *s)
{
    const rows factor = scratch_rows(s, 1, width);
    for (size_t j = 0; j < width; j++)
        factor.value[j] = value;
    if (factor.exponent) {
        memset(factor.exponent, 0, width * sizeof(double));
        if (value != 1)
            rows_settle(factor, s);
    }
    return factor;
}

rows factor_difference(rows a, rows b, scratch *s)
{
    const rows difference = rows_of(scratch_rows(s, a.count, a.width).value, a.count, a.width);
    for (size_t i = 0; i < a.count; i++)
        for (size_t j = 0; j < a.width; j++)
            row_at(difference, i)[j] = row_at(a, i)[j] - row_at(b, i)[j];
    return factor_of(difference, s);
}

rows factor_times(rows a, rows b, scratch *s)
{
    const rows product = scratch_rows(s, max_size(a.count, b.count), a.width);
    times(product, a, b);
    return product;
}

/* The larger of `largest` and |x|, where NaN counts as infinite. */
INLINE double larger_size(double largest, double x)
{
    const double size = fabs(x) < INFINITY ? fabs(x) : INFINITY;
    return size > largest ? size : largest;
}

/* Four rows at a time, of which the last may stand more than once. */
VECTORISED static void sizes_of(rows a, double *largest)
{
    memset(largest, 0, a.width * sizeof *largest);
    for (size_t i = 0; i < a.count; i += 4) {
        const size_t last = a.count - 1;
        const double *x0 = row_at(a, i), *x1 = row_at(a, min_size(i + 1, last));
        const double *x2 = row_at(a, min_size(i + 2, last)), *x3 = row_at(a, min_size(i + 3, last));
        if (i == last) {
#pragma omp simd
            for (size_t j = 0; j < a.width; j++)
                largest[j] = larger_size(largest[j], x0[j]);
            break;
        }
#pragma omp simd
        for (size_t j = 0; j < a.width; j++)
            largest[j] = larger_size(larger_size(larger_size(larger_size(largest[j], x0[j]), x1[j]), x2[j]), x3[j]);
    }
}

void column_sizes(rows a, double *largest)
{
    sizes_of(a, largest);
}

VECTORISED static bool between(size_t count, const double *sizes, double low, double high)
{
    int64_t outside = 0;
#pragma omp simd reduction(| : outside)
    for (size_t j = 0; j < count; j++)
        outside |= (sizes[j] < low) | (sizes[j] > high);
    return !outside;
}

bool all_between(size_t count, const double *sizes, double low, double high)
{
    return between(count, sizes, low, high);
}

/* Entries this far behind their own column would only turn subnormal. */
VECTORISED static void rescale(rows a, const double *scale)
{
    for (size_t i = 0; i < a.count; i++) {
        double *x = row_at(a, i);
#pragma omp simd
        for (size_t j = 0; j < a.width; j++)
            x[j] = fabs(x[j] * scale[j]) < 0x1p-300 ? 0 : x[j] * scale[j];
    }
}

void normalise_columns(rows a, double *largest)
{
    for (size_t j = 0; j < a.width; j++) {
        int shift;
        const double mantissa = frexp(largest[j], &shift);
        a.exponent[j] = largest[j] == 0 ? -INFINITY : a.exponent[j] + shift;
        if (shift > -1000 && shift < 1000) {
            largest[j] = shift ? mantissa / largest[j] : 1; /* 2^-shift, exactly */
            continue;
        }
        for (size_t i = 0; i < a.count; i++)
            row_at(a, i)[j] = ldexp(row_at(a, i)[j], -shift);
        largest[j] = 1;
    }
    rescale(a, largest);
}

void rows_normalise(rows a, scratch *s)
{
    scratch local = *s;
    double *largest = scratch_rows(&local, 1, a.width).value;
    sizes_of(a, largest);
    normalise_columns(a, largest);
}

/* Marks the zero columns, and says whether the others keep to ROWS_DRIFT. */
VECTORISED static bool mark_zero_columns(rows a, const double *largest)
{
    int64_t drifted = 0;
#pragma omp simd reduction(| : drifted)
    for (size_t j = 0; j < a.width; j++) {
        a.exponent[j] = largest[j] == 0 ? -INFINITY : a.exponent[j];
        drifted |= ((largest[j] > 0) & (largest[j] < 1 / ROWS_DRIFT)) | (largest[j] > ROWS_DRIFT);
    }
    return !drifted;
}

void rows_settle(rows a, scratch *s)
{
    scratch local = *s;
    double *largest = scratch_rows(&local, 1, a.width).value;
    sizes_of(a, largest);
    if (!mark_zero_columns(a, largest))
        normalise_columns(a, largest);
}

/* scale[j] = 2^(exponent[j] - top). Says whether that is 1 for every column that is not zero. */
VECTORISED static bool scales_to_top(rows a, double *top, double *scale)
{
    double highest = -INFINITY;
#pragma omp simd reduction(max : highest) simdlen(16)
    for (size_t j = 0; j < a.width; j++)
        highest = a.exponent[j] > highest ? a.exponent[j] : highest;
    int64_t is_behind = 0;
#pragma omp simd reduction(| : is_behind)
    for (size_t j = 0; j < a.width; j++)
        is_behind |= (a.exponent[j] < highest) & (a.exponent[j] > -INFINITY);
    *top = highest;
    if (!is_behind)
        return true;
#pragma omp simd
    for (size_t j = 0; j < a.width; j++)
        scale[j] = fading_power_of_two(a.exponent[j] - highest);
    return false;
}

rows rows_aligned(rows a, double *exponent, scratch *s)
{
    rows scale = scratch_rows(s, 1, a.width), plain = a;
    plain.exponent = scale.exponent = NULL;
    if (scales_to_top(a, exponent, scale.value))
        return plain;
    rows aligned = scratch_rows(s, a.count, a.width);
    aligned.exponent = NULL;
    times(aligned, plain, scale);
    return aligned;
}

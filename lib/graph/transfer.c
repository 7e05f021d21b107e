#include "graph/transfer.h"

#include <math.h>

#include "base/memory.h"
#include "linalg/rows_kernels.h"

/* frexp, for a vector at a time */
VECTORISED static void split(size_t count, const double *values, double *mantissa, double *exponent)
{
    const uint64_t field = UINT64_C(0x7ff) << 52, one = UINT64_C(1023) << 52, shifter = UINT64_C(1075) << 52;
#pragma omp simd
    for (size_t j = 0; j < count; j++) {
        const double value = values[j], lift = fabs(value) < 0x1p-1000 ? 100 : 0;
        const double normal = lift > 0 ? value * 0x1p100 : value;
        uint64_t bits;
        memcpy(&bits, &normal, sizeof bits);
        const uint64_t mantissa_bits = (bits & ~field) | one, power_bits = (bits & field) >> 52 | shifter;
        double power;
        memcpy(&power, &power_bits, sizeof power);
        memcpy(&mantissa[j], &mantissa_bits, sizeof(double));
        power = power - (0x1p52 + 1023) - lift;
        exponent[j] = value == 0 ? -INFINITY : power > 1023 ? UNBOUNDED_EXPONENT : power;
    }
}

void factors_set(factors *f, size_t count, const double *values)
{
    split(count, values, f->mantissa, f->exponent);
}

void factors_set_log2(factors *f, size_t j, double log2_size, double sign)
{
    f->exponent[j] = log2_size < UNBOUNDED_EXPONENT ? floor(log2_size) : UNBOUNDED_EXPONENT;
    f->mantissa[j] = copysign(fabs(log2_size) < 0x1p53 ? exp2(log2_size - f->exponent[j]) : 1, sign);
}

INLINE bool has_drifted(double largest)
{
    return ((largest > 0) & (largest < 1 / ROWS_DRIFT)) | (largest > ROWS_DRIFT);
}

static void renormalise(rows a, ptrdiff_t column, double largest)
{
    const int shift = ilogb(largest);
    a.exponent[column] += shift;
    for (size_t i = 0; i < a.count; i++)
        row_at(a, i)[column] = ldexp(row_at(a, i)[column], -shift);
}

/* Restores the rule of ROWS_DRIFT, given each column's largest value. */
INLINE void settle(columns a, ptrdiff_t count, const double *largest)
{
    double *exponent = a.block.exponent + a.first;
    int64_t drifted = 0;
#pragma omp simd reduction(| : drifted)
    for (ptrdiff_t j = 0; j < count; j++) {
        exponent[j * a.stride] = largest[j] == 0 ? -INFINITY : exponent[j * a.stride];
        drifted |= has_drifted(largest[j]);
    }
    for (ptrdiff_t j = 0; drifted && j < count; j++)
        if (has_drifted(largest[j]))
            renormalise(a.block, a.first + j * a.stride, largest[j]);
}

/* to = to ∘ keep + from ∘ take. Two rows at a time share the weights, and an odd last row is both of them. */
INLINE void add_rows(columns to, columns from, ptrdiff_t count, const double *keep, const double *take, double *largest,
                     bool keeps)
{
    for (size_t i = 0; i < to.block.count; i += 2) {
        const size_t next = min_size(i + 1, to.block.count - 1);
        const double *x0 = row_at(from.block, i) + from.first, *x1 = row_at(from.block, next) + from.first;
        double *y0 = row_at(to.block, i) + to.first, *y1 = row_at(to.block, next) + to.first;
#pragma omp simd
        for (ptrdiff_t j = 0; j < count; j++) {
            double sum0 = weighed(x0[j * from.stride], take[j]), sum1 = weighed(x1[j * from.stride], take[j]);
            if (keeps) {
                sum0 += weighed(y0[j * to.stride], keep[j]);
                sum1 += weighed(y1[j * to.stride], keep[j]);
            }
            largest[j] = higher(largest[j], higher(fabs(sum0), fabs(sum1)));
            y0[j * to.stride] = sum0;
            y1[j * to.stride] = sum1;
        }
    }
}

/* Each column takes the larger of its two terms' exponents. */
INLINE void add_each(columns to, columns from, ptrdiff_t count, const double *added, double *take)
{
    double keep[STRIP], largest[STRIP], *exponent = to.block.exponent + to.first;
    int64_t kept = 0;
#pragma omp simd reduction(| : kept)
    for (ptrdiff_t j = 0; j < count; j++) {
        const double old = exponent[j * to.stride], top = higher(added[j], old);
        keep[j] = fading_power_of_two(old - top);
        take[j] *= fading_power_of_two(added[j] - top);
        exponent[j * to.stride] = top;
        largest[j] = 0;
        kept |= keep[j] != 0;
    }
    if (kept)
        add_rows(to, from, count, keep, take, largest, true);
    else
        add_rows(to, from, count, keep, take, largest, false);
    settle(to, count, largest);
}

INLINE void add_sum(columns to, columns from, ptrdiff_t count, const double *added, double *take)
{
    const double old = to.block.exponent[to.first];
    double top = old;
#pragma omp simd reduction(max : top) simdlen(16)
    for (ptrdiff_t j = 0; j < count; j++)
        top = higher(added[j], top);
    const double keep = fading_power_of_two(old - top);
#pragma omp simd
    for (ptrdiff_t j = 0; j < count; j++)
        take[j] *= fading_power_of_two(added[j] - top);
    double largest = 0;
    for (size_t i = 0; i < to.block.count; i++) {
        const double *x = row_at(from.block, i) + from.first;
        double *y = row_at(to.block, i) + to.first, sum = 0;
#pragma omp simd reduction(+ : sum) simdlen(16)
        for (ptrdiff_t j = 0; j < count; j++)
            sum += weighed(x[j * from.stride], take[j]);
        *y = sum + weighed(*y, keep);
        largest = higher(largest, fabs(*y));
    }
    to.block.exponent[to.first] = top;
    settle(to, 1, &largest);
}

INLINE void transfer_by(columns to, ptrdiff_t to_stride, columns from, ptrdiff_t from_stride, ptrdiff_t count,
                        const factors *f)
{
    to.stride = to_stride;
    from.stride = from_stride;
    double added[STRIP], take[STRIP];
    const double *exponent = from.block.exponent + from.first;
#pragma omp simd
    for (ptrdiff_t j = 0; j < count; j++) {
        added[j] = exponent[j * from.stride] + f->exponent[j];
        take[j] = f->mantissa[j];
    }
    if (to.stride)
        add_each(to, from, count, added, take);
    else
        add_sum(to, from, count, added, take);
}

/* The usual strides are constants, so that those loops are vectorised. */
VECTORISED static void transfer_strip(const columns *to, const columns *from, size_t count, const factors *f)
{
    if (to->stride == 1 && from->stride == 1)
        transfer_by(*to, 1, *from, 1, (ptrdiff_t)count, f);
    else if (to->stride == 1 && from->stride == 0)
        transfer_by(*to, 1, *from, 0, (ptrdiff_t)count, f);
    else if (to->stride == 0 && from->stride == 1)
        transfer_by(*to, 0, *from, 1, (ptrdiff_t)count, f);
    else
        transfer_by(*to, to->stride, *from, from->stride, (ptrdiff_t)count, f);
}

void transfer(columns to, columns from, size_t count, const factors *f)
{
    factors ones;
    for (size_t j = 0; !f && j < min_size(count, STRIP); j++) {
        ones.mantissa[j] = 1;
        ones.exponent[j] = 0;
    }
    for (size_t done = 0; done < count; done += STRIP) {
        const size_t length = min_size(STRIP, count - done);
        if (!all_zero(from, length))
            transfer_strip(&to, &from, length, f ? f : &ones);
        to.first += STRIP * to.stride;
        from.first += STRIP * from.stride;
    }
}

bool all_zero(columns a, size_t count)
{
    for (ptrdiff_t j = 0; j < (ptrdiff_t)count; j++)
        if (a.block.exponent[a.first + j * a.stride] > -INFINITY)
            return false;
    return true;
}

VECTORISED static double exponent_range(const double *exponent, ptrdiff_t stride, ptrdiff_t count, double *lowest)
{
    double high = -INFINITY, low = INFINITY;
#pragma omp simd reduction(max : high) reduction(min : low) simdlen(16)
    for (ptrdiff_t j = 0; j < count; j++) {
        const double e = exponent[j * stride], unless_zero = e > -INFINITY ? e : INFINITY;
        high = higher(e, high);
        low = unless_zero < low ? unless_zero : low;
    }
    *lowest = low;
    return high;
}

double highest_exponent(columns a, size_t count, double *lowest)
{
    return exponent_range(a.block.exponent + a.first, a.stride, (ptrdiff_t)count, lowest);
}

INLINE void align_by(rows out, columns a, ptrdiff_t stride, double top)
{
    double scale[STRIP];
    for (size_t done = 0; done < out.width; done += STRIP, a.first += STRIP * stride) {
        const ptrdiff_t count = (ptrdiff_t)min_size(STRIP, out.width - done);
#pragma omp simd
        for (ptrdiff_t j = 0; j < count; j++)
            scale[j] = fading_power_of_two(a.block.exponent[a.first + j * stride] - top);
        for (size_t i = 0; i < out.count; i++) {
            const double *x = row_at(a.block, i) + a.first;
            double *y = row_at(out, i) + done;
#pragma omp simd
            for (ptrdiff_t j = 0; j < count; j++)
                y[j] = weighed(x[j * stride], scale[j]);
        }
    }
}

VECTORISED static void align_columns(const rows *out, const columns *a, double top)
{
    if (a->stride == 1)
        align_by(*out, *a, 1, top);
    else
        align_by(*out, *a, a->stride, top);
}

void columns_align(rows out, columns a, double top)
{
    align_columns(&out, &a, top);
}

void mark_zero(rows a)
{
    for (size_t j = 0; j < a.width; j++)
        a.exponent[j] = -INFINITY;
}

VECTORISED static void clear_zero_columns(rows a)
{
    for (size_t i = 0; i < a.count; i++) {
        double *x = row_at(a, i);
#pragma omp simd
        for (size_t j = 0; j < a.width; j++)
            x[j] = a.exponent[j] > -INFINITY ? x[j] : 0;
    }
}

void fill_zeros(rows a)
{
    clear_zero_columns(a);
}

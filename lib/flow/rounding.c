#include "flow/rounding.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "base/simd.h"
#include "linalg/gram.h"
#include "linalg/vector.h"

#define LARGEST_ERROR DBL_EPSILON /* the rows then come out about six times as long as the true error */
#define SUSPECT_EACH_LAG 2e-14    /* a step that raises one error row 500 times may hide as much again */
#define MEMORY 0.9 /* the share of its uncertainty that a lag leaves to the next, since an estimate can dip */
#define NO_DECIMAL_RIGHT 0.05

enum { SHIFT_BITS = 6, SHIFTS = 1 << SHIFT_BITS };

bool rounding_create(rounding *r, size_t count, size_t product_rows, size_t width)
{
    const size_t size = product_rows + width + SHIFTS;
    *r = (rounding){.count = count, .noise = new_doubles(1, size)};
    if (r->noise)
        vg_random_uniform(&(vg_random){.stream = VG_STREAM_PROBE + 1}, -1, 1, size, r->noise);
    return r->noise != NULL;
}

/* Whether every entry has at most 21 bits, so that sums of their products fit in a double. */
static bool has_few_bits(rows a)
{
    uint64_t all = 0, bits;
    for (size_t i = 0; i < a.count && !(uint32_t)all; i++)
        for (size_t j = 0; j < a.width; j++) {
            memcpy(&bits, &row_at(a, i)[j], sizeof bits);
            all |= bits;
        }
    return !(uint32_t)all;
}

/* error_j += size Σ_i noise_{i+j} a_ij. A column's error is in proportion to that column, so a zero stays exact. */
VECTORISED static void add_noise(rows a, double size, const double *noise, double *error)
{
    size_t i = 0;
    for (; i + 4 <= a.count; i += 4) {
        const double *x0 = row_at(a, i), *x1 = x0 + a.stride, *x2 = x1 + a.stride, *x3 = x2 + a.stride, *by = noise + i;
#pragma omp simd
        for (size_t j = 0; j < a.width; j++)
            error[j] += size * (by[j] * x0[j] + by[j + 1] * x1[j] + by[j + 2] * x2[j] + by[j + 3] * x3[j]);
    }
    for (; i < a.count; i++) {
        const double *x = row_at(a, i);
#pragma omp simd
        for (size_t j = 0; j < a.width; j++)
            error[j] += size * noise[i + j] * x[j];
    }
}

static void add_random(rounding *r, rows a, double size, double *error)
{
    r->draws = r->draws * 6364136223846793005U + 1442695040888963407U; /* Knuth's; its top bits are the best */
    add_noise(a, r->draws >> 63 ? -size : size, r->noise + (r->draws >> (63 - SHIFT_BITS)) % SHIFTS, error);
}

static rows samples_under(const rounding *r, rows a)
{
    return (rows){r->count - (r->count == ROWS_TO_MEASURE), a.width, a.stride, row_at(a, a.count), NULL};
}

void rounding_add(rounding *r, rows a)
{
    if (!r->count || (!r->has_begun && has_few_bits(a)))
        return;
    r->has_begun = true;
    const rows samples = samples_under(r, a);
    for (size_t i = 0; i < samples.count; i++)
        add_random(r, a, LARGEST_ERROR, row_at(samples, i));
    if (r->count != ROWS_TO_MEASURE)
        return;
    const rows terms = rows_of(row_at(samples, samples.count), 1, a.width);
    for (size_t i = 0; i < samples.count; i++)
        add_random(r, terms, 2, row_at(samples, i)); /* 2 makes up for drawing twice from [-1, 1] */
    rows_zero(terms);
    add_random(r, a, LARGEST_ERROR, terms.value);
}

/* Each multiple lies between 2 and 4 in size, which gives the same margin as the steps' errors have. */
void rounding_compare(rounding *r, rows a, double sign)
{
    const rows samples = samples_under(r, a);
    r->compares = true;
    for (size_t k = 0; k < samples.count; k++)
        for (size_t i = 0; i < a.count; i++) {
            const double noise = r->noise[k * (SHIFTS / ROWS_TO_MEASURE) + i];
            vector_add(a.width, sign * 2 * (noise + copysign(1, noise)), row_at(a, i), row_at(samples, k));
        }
}

double rounding_squared_error(const rounding *r, rows a)
{
    const rows samples = samples_under(r, a);
    return samples.count ? rows_squared_norm(samples) / (double)samples.count : 0;
}

/* What the manual promises of a logarithm: 1e-9, or 12 digits. */
static double promised(double log10_norm)
{
    return fabs(log10_norm) < 1e3 ? 1e-9 : 1e-12 * fabs(log10_norm);
}

bool rounding_is_suspect(const rounding *r, double error_share, size_t lag, double log10_norm)
{
    return (!r->compares && error_share > SUSPECT_EACH_LAG * (double)lag) || 10 * error_share > promised(log10_norm);
}

double rounding_uncertainty(double error_share, double at_lag_before, double log10_norm)
{
    const double uncertainty = fmin(1, fmax(error_share / M_LN10, MEMORY * at_lag_before));
    return 2 * uncertainty > promised(log10_norm) ? uncertainty : 0;
}

double rounding_digits(double log10_norm, double uncertainty)
{
    if (uncertainty > NO_DECIMAL_RIGHT)
        return NAN;
    return uncertainty > 0 ? vg_right_digits(log10_norm, uncertainty) : log10_norm;
}

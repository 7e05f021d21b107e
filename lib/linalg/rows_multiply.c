/* A block of rows times a matrix. A scaled block is brought to one exponent and multiplied in plain doubles. A column
 * of the result that is then too small or too large to trust is computed again, with an exponent of its own. */
#include <math.h>

#include "base/memory.h"
#include "linalg/rows_kernels.h"

/* Alignment drops less than 2^-560 · max|W| from any term, and underflow less than 2^-1022. */
#define TRUSTED_FROM 0x1p-460
#define TRUSTED_TO 0x1p1000

/* Column `slot` of `panel` becomes W_ij · 2^(exponent_i - result), where the result makes the largest of them near 1.
 */
static double weigh_column(rows a, const packed *w, size_t j, double *panel, size_t slot)
{
    double top = -INFINITY;
    for (size_t i = 0; i < a.width; i++) {
        const double weight = packed_entry(w, i, j);
        if (weight != 0)
            top = fmax(top, a.exponent[i] + ilogb(weight));
    }
    for (size_t i = 0; top > -INFINITY && i < a.width; i++) {
        int shift = 0;
        const double weight = packed_entry(w, i, j), mantissa = weight != 0 ? frexp(weight, &shift) : 0;
        panel[i * PANEL + slot] =
            weight != 0 ? 2 * mantissa * fading_power_of_two(a.exponent[i] + (shift - 1) - top) : 0;
    }
    return top;
}

static void redo_columns(rows out, rows a, const packed *w, const double *largest, double least, scratch local)
{
    packed panel = {.rows = a.width, .panels = scratch_rows(&local, PANEL, a.width).value};
    const rows result = scratch_rows(&local, a.count, PANEL);
    memset(panel.panels, 0, a.width * PANEL * sizeof(double));
    for (size_t j = 0; j < out.width;) {
        size_t column[PANEL] = {0};
        for (panel.columns = 0; j < out.width && panel.columns < PANEL; j++) {
            if (largest[j] >= least && largest[j] <= TRUSTED_TO)
                continue;
            out.exponent[j] = weigh_column(a, w, j, panel.panels, panel.columns);
            if (out.exponent[j] > -INFINITY) /* otherwise every term is zero, and so is the column already */
                column[panel.columns++] = j;
        }
        packed_multiply(a.count, a.value, a.stride, &panel, false, result.value, result.stride);
        for (size_t i = 0; i < a.count; i++)
            for (size_t slot = 0; slot < panel.columns; slot++)
                row_at(out, i)[column[slot]] = row_at(result, i)[slot];
    }
}

static double trusted_from(const packed *w)
{
    return TRUSTED_FROM * fmax(1, w->largest);
}

/* `out` holds a product in plain doubles. False, with `largest` as column_sizes sets it, if one cannot be trusted. */
static bool scale_product(rows out, double exponent, const packed *w, double *largest)
{
    if (exponent == -INFINITY) {
        rows_zero(out);
        return true;
    }
    for (size_t j = 0; j < out.width; j++)
        out.exponent[j] = exponent;
    column_sizes(out, largest);
    if (all_between(out.width, largest, fmax(trusted_from(w), 1 / ROWS_DRIFT), ROWS_DRIFT))
        return true;
    if (!all_between(out.width, largest, trusted_from(w), TRUSTED_TO))
        return false;
    normalise_columns(out, largest);
    return true;
}

bool rows_multiply_aligned(rows out, rows a, double exponent, const packed *w, scratch s)
{
    packed_multiply(a.count, a.value, a.stride, w, false, out.value, out.stride);
    return scale_product(out, exponent, w, scratch_take(&s, out.width));
}

/* `out` holds the product of a's aligned values. */
static void finish_product(rows out, rows a, double exponent, const packed *w, scratch local)
{
    double *largest = scratch_take(&local, out.width);
    if (scale_product(out, exponent, w, largest))
        return;
    redo_columns(out, a, w, largest, trusted_from(w), local);
    rows_normalise(out, &local);
}

static void multiply_scaled(rows out, rows a, const packed *w, scratch local)
{
    double exponent;
    scratch aligning = local;
    const rows aligned = rows_aligned(a, &exponent, &aligning);
    if (exponent > -INFINITY)
        packed_multiply(a.count, aligned.value, aligned.stride, w, false, out.value, out.stride);
    finish_product(out, a, exponent, w, local);
}

void rows_multiply_together(size_t count, const rows *out, const rows *a, const packed *w, bool adds, double *stacked,
                            scratch s)
{
    const size_t each = a->count;
    const rows sources = rows_of(stacked, count * each, a->width);
    const rows products = rows_of(stacked + sources.count * sources.width, sources.count, out->width);
    double exponents[MOST_TOGETHER];
    for (size_t i = 0; i < count; i++) {
        scratch local = s;
        rows_copy(rows_part(sources, i * each, each), rows_aligned(a[i], &exponents[i], &local));
    }
    packed_multiply(sources.count, sources.value, sources.stride, w, false, products.value, products.stride);
    for (size_t i = 0; i < count; i++) {
        scratch local = s;
        const rows term = adds ? scratch_rows(&local, each, out->width) : out[i];
        rows_copy(term, rows_part(products, i * each, each));
        finish_product(term, a[i], exponents[i], w, local);
        if (adds)
            rows_add(out[i], term, &local);
    }
}

void rows_multiply(rows out, rows a, const packed *w, scratch *s)
{
    if (out.exponent)
        multiply_scaled(out, a, w, *s);
    else
        packed_multiply(a.count, a.value, a.stride, w, false, out.value, out.stride);
}

void rows_add_multiply(rows out, rows a, const packed *w, scratch *s)
{
    if (!out.exponent) {
        packed_multiply(a.count, a.value, a.stride, w, true, out.value, out.stride);
        return;
    }
    scratch local = *s;
    const rows term = scratch_rows(&local, out.count, out.width);
    multiply_scaled(term, a, w, local);
    rows_add(out, term, &local);
}

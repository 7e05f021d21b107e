/* Tiles of 48 sums: 4 rows of half a panel, more rows of less, or 2 rows of all of it. They take 12 of AVX2's 16
 * registers, or 24 of Arm's 32. */
#include "base/memory.h"
#include "base/simd.h"
#include "linalg/strip.h"

enum { LANES = LANE_COUNT, SUMS = 48 / LANES };

/* `rows` and `vectors` are constants, so the sums stay in registers. */
typedef struct {
    size_t row, column;
    size_t rows, vectors;
} tile;

INLINE void store_tile(const strip *s, tile t, const lanes *sums)
{
    const size_t width = s->width - t.column, stride = s->c_stride;
    const bool add = s->add;
    double *corner = s->c + t.row * stride + t.column;
#pragma GCC unroll 24
    for (size_t at = 0; at < t.rows * t.vectors; at++) {
        const size_t first = at % t.vectors * LANES;
        double *c = corner + at / t.vectors * stride + first;
        const lanes sum = sums[at];
        if (first + LANES <= width && add)
            *(lanes *)c += sum;
        else if (first + LANES <= width)
            *(lanes *)c = sum;
        else
#pragma GCC unroll 3
            for (size_t j = 0; j < LANES - 1; j++)
                if (first + j < width)
                    c[j] = add ? c[j] + sum[j] : sum[j];
    }
}

/* Each tile also fetches a third of the next B, from `*ahead` on, until all of it is in the cache. */
INLINE void multiply_tile(const strip *s, tile t, bool skips, const double **ahead)
{
    const size_t depth = skips ? s->live_count : s->depth, stride = s->a_stride;
    const double *a = s->a + t.row * stride, *fetched = *ahead;
    lanes sums[SUMS];
#pragma GCC unroll 24
    for (size_t at = 0; at < t.rows * t.vectors; at++)
        sums[at] = (lanes){0};
    for (size_t step = 0; step < depth; step++) {
        const size_t k = skips ? s->live[step] : step;
        const lanes *b = (const lanes *)(s->b + k * PANEL + t.column);
        __builtin_prefetch(fetched + 8 * step, 0, 2);
#pragma GCC unroll 24
        for (size_t at = 0; at < t.rows * t.vectors; at++)
            sums[at] += a[at / t.vectors * stride + k] * b[at % t.vectors];
    }
    if (s->next_b && fetched < s->next_b + (PANEL - 8) * s->depth)
        *ahead += 8 * s->depth;
    store_tile(s, t, sums);
}

/* The first `end` rows of the tile's columns. Those left over go in smaller tiles. */
INLINE void multiply_columns(const strip *s, size_t end, tile t, bool skips, const double **ahead)
{
    for (; t.row + t.rows <= end; t.row += t.rows)
        multiply_tile(s, t, skips, ahead);
    for (; t.row + 3 <= end; t.row += 3)
        multiply_tile(s, (tile){t.row, t.column, 3, t.vectors}, false, ahead);
    for (; t.row < end; t.row++)
        multiply_tile(s, (tile){t.row, t.column, 1, t.vectors}, false, ahead);
}

VECTORISED static void multiply(const strip *s)
{
    const size_t left_over = s->width > 8 && s->count % 4 < 3 ? s->count % 4 : 0, end = s->count - left_over;
    const double *ahead = s->next_b ? s->next_b : s->b;
    for (size_t column = 0; column < s->width; column += PANEL / 2) {
        const size_t width = s->width - column;
        if (width > 8 && s->live)
            multiply_columns(s, end, (tile){0, column, 4, 12 / LANES}, true, &ahead);
        else if (width > 8)
            multiply_columns(s, end, (tile){0, column, 4, 12 / LANES}, false, &ahead);
        else if (width > 4)
            multiply_columns(s, end, (tile){0, column, 6, 8 / LANES}, false, &ahead);
        else
            multiply_columns(s, end, (tile){0, column, 8, 4 / LANES}, false, &ahead);
    }
    if (left_over == 2)
        multiply_tile(s, (tile){end, 0, 2, PANEL / LANES}, false, &ahead);
    else if (left_over)
        multiply_tile(s, (tile){end, 0, 1, PANEL / LANES}, false, &ahead);
}

void multiply_strip_narrow(const strip *s)
{
    multiply(s);
}

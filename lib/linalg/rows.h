/* Blocks of row vectors, and the few operations that a cell's derivative is written in.
 *
 * A block is either plain doubles (training) or scaled: each column has its own power of two, so that nothing
 * overflows or underflows. One exponent for each column is enough. Whatever multiplies the block from the right
 * treats a column as a unit, so an entry that is negligible within its column stays negligible for ever. */
#ifndef LINALG_ROWS_H
#define LINALG_ROWS_H

#include "linalg/packed.h"

/* Entry (i, j) is value[i·stride + j] · 2^exponent[j]. */
typedef struct {
    size_t count, width, stride;
    double *value;
    double *exponent; /* (width) whole numbers, -inf for a zero column; NULL in a plain block */
} rows;

/* Room for intermediate blocks. Those taken from a copy of it are given back when the copy is dropped. */
typedef struct {
    double *memory;
    size_t size, used;
    bool scaled;             /* whether the blocks that it hands out are */
    struct journal *journal; /* usually NULL; see linear.h */
} scratch;

/* Doubles for `blocks` blocks of (count, width), and for the operations below on blocks up to `widest`. */
size_t scratch_size(size_t count, size_t width, size_t blocks, size_t widest);
/* `memory` is NULL on failure. Release it with free(s.memory). */
scratch scratch_create(size_t doubles, bool scaled);
double *scratch_take(scratch *s, size_t count);
rows scratch_rows(scratch *s, size_t count, size_t width);

/* A scaled block of zeros; `value` is NULL on failure. Release it with free(block.value). */
rows new_scaled_rows(size_t count, size_t width);

/* A plain view of an array. */
static inline rows rows_of(double *value, size_t count, size_t width)
{
    return (rows){count, width, width, value, NULL};
}

static inline double *row_at(rows a, size_t i)
{
    return a.value + i * a.stride;
}

static inline rows rows_columns(rows a, size_t first, size_t width)
{
    return (rows){a.count, width, a.stride, a.value + first, a.exponent ? a.exponent + first : NULL};
}

static inline rows rows_part(rows a, size_t first, size_t count)
{
    return (rows){count, a.width, a.stride, row_at(a, first), a.exponent};
}

/* Below, `out` may be `a`, and all blocks are plain or all are scaled. A factor with one row applies to every row. */

void rows_zero(rows out);
void rows_copy(rows out, rows a);
/* out = a ∘ factor */
void rows_times(rows out, rows a, rows factor);
/* out += a ∘ factor */
void rows_add_times(rows out, rows a, rows factor, scratch *s);
/* out += a */
void rows_add(rows out, rows a, scratch *s);
/* out = a W, where `out` is not `a` */
void rows_multiply(rows out, rows a, const packed *w, scratch *s);
/* out += a W */
void rows_add_multiply(rows out, rows a, const packed *w, scratch *s);

/* A factor of the scratch's kind, from plain numbers. Do not write to it. */
rows factor_of(rows plain, scratch *s);
rows factor_constant(double value, size_t width, scratch *s);
/* a - b, from plain numbers */
rows factor_difference(rows a, rows b, scratch *s);
/* a ∘ b */
rows factor_times(rows a, rows b, scratch *s);

/* For scaled blocks only. */

/* Between operations, each column's largest value lies within this factor of 1, or the column is zero. */
#define ROWS_DRIFT 0x1p40

/* Entry (i, j) as a plain double, which may be zero or infinite. */
double scaled_entry(rows a, size_t i, size_t j);
/* out = out ∘ keep + a ∘ take, for factors of one row */
void rows_blend(rows out, rows keep, rows a, rows take, scratch *s);
/* out = plain, a block of any size */
void rows_from_plain(rows out, rows plain, scratch *s);

/* Restores that rule, by moving powers of two into the exponents where it is broken. */
void rows_settle(rows a, scratch *s);
/* Brings every column's largest value into [1/2, 1). */
void rows_normalise(rows a, scratch *s);
/* A plain block b with a = b · 2^exponent, in which columns far behind are zero. It may be a's own memory. */
rows rows_aligned(rows a, double *exponent, scratch *s);

enum { MOST_TOGETHER = 32 };

/* rows_multiply, or with `adds` rows_add_multiply, for up to MOST_TOGETHER pairs of blocks of one shape, in one
 * product. `stacked` has room for the values of them all. */
void rows_multiply_together(size_t count, const rows *out, const rows *a, const packed *w, bool adds, double *stacked,
                            scratch s);
/* out = 2^exponent · (a's values) W, where terms far behind have been dropped as above. False if they may matter. */
bool rows_multiply_aligned(rows out, rows a, double exponent, const packed *w, scratch s);

#endif

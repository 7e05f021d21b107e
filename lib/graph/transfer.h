/* The one step that a graph's derivative is made of: add a strip of columns, each times a factor, to another. A pull
 * and a push differ only in which strip is which.
 *
 * Inside a graph, a column whose exponent is -inf is zero whatever its memory holds. So a block is cleared by its
 * exponents alone, and the parts of a sequence that a gradient does not reach cost almost nothing. */
#ifndef GRAPH_TRANSFER_H
#define GRAPH_TRANSFER_H

#include <string.h>

#include "base/simd.h"
#include "graph/loop.h"
#include "linalg/rows.h"

/* Stands for the exponent of a slope that is infinite or NaN. Like any number, it gives 0 when multiplied by 0. */
#define UNBOUNDED_EXPONENT 1e290

/* Columns first, first + stride, ... of a scaled block. With a stride of 0, one column is read again, or gets a sum. */
typedef struct {
    rows block;
    ptrdiff_t first, stride;
} columns;

/* Factor j is mantissa[j] · 2^exponent[j]. */
typedef struct {
    double mantissa[STRIP], exponent[STRIP];
} factors;

INLINE double higher(double a, double b)
{
    return a > b ? a : b;
}

/* x·by, which is 0 where `by` is, even where x is rubbish. The mask also keeps the product from being fused with
 * a sum, so that two paths that are equal and opposite cancel exactly. */
INLINE double weighed(double x, double by)
{
    double product = x * by;
    uint64_t bits;
    memcpy(&bits, &product, sizeof bits);
    bits &= -(uint64_t)(by != 0);
    memcpy(&product, &bits, sizeof product);
    return product;
}

/* `values` may be f->mantissa. */
void factors_set(factors *f, size_t count, const double *values);
/* Sets one factor to ±2^log2_size, with the sign of `sign`. */
void factors_set_log2(factors *f, size_t j, double log2_size, double sign);

/* to += from ∘ f, for `count` columns. With no factors, `count` may be more than STRIP. */
void transfer(columns to, columns from, size_t count, const factors *f);

bool all_zero(columns a, size_t count);
/* The highest exponent among the columns, which is -inf if all are zero, and the lowest that is not -inf. */
double highest_exponent(columns a, size_t count, double *lowest);
/* out (a's rows, count) = a / 2^top in plain doubles, where no exponent is above `top` */
void columns_align(rows out, columns a, double top);

void mark_zero(rows a);
/* Writes zeros into the zero columns, as code outside the graph expects. */
void fill_zeros(rows a);

#endif

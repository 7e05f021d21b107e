/* A matrix laid out once for many products with it. A recurrence multiplies by the same weights at every step, often
 * only a few rows at a time, and dgemm would spend most of each call on laying them out again. */
#ifndef LINALG_PACKED_H
#define LINALG_PACKED_H

#include "linalg/lapack.h"

enum { PANEL = 24 }; /* columns in a panel: three 512-bit vectors */

typedef struct {
    size_t rows, columns;
    double largest;      /* max |entry| */
    double *panels;      /* each (rows, PANEL), with the last one padded by zeros */
    size_t panel_stride; /* from one panel to the next */
} packed;

/* Allocates; false on failure. Release with free(w->panels). */
bool packed_create(packed *w, size_t rows, size_t columns);

/* Or in the caller's memory, of so many doubles. */
size_t packed_size(size_t rows, size_t columns);
packed packed_in(double *memory, size_t rows, size_t columns);

enum { MOST_TERMS = 4 };

/* Row i of W = Σ_k factors[k][i] · (row i mod n of terms[k]), for `count` terms of n rows. `largest` becomes theirs.
 * Threads share it as they will the product with `a_rows` rows, so that each has its own columns in its cache. */
void packed_combine(packed *w, const packed *terms, size_t count, const double *factors, size_t a_rows);

/* W = op(source) */
void packed_fill(packed *w, const double *source, size_t stride, orientation source_is);

/* A view of some of W's rows. */
static inline packed packed_rows(const packed *w, size_t first, size_t count)
{
    return (packed){count, w->columns, w->largest, w->panels + first * PANEL, w->panel_stride};
}

static inline double packed_entry(const packed *w, size_t row, size_t column)
{
    return w->panels[column / PANEL * w->panel_stride + row * PANEL + column % PANEL];
}

/* C = A W, or C += A W, for A (count, W's rows). A large product is shared with idle threads. */
void packed_multiply(size_t count, const double *a, size_t a_stride, const packed *w, bool add, double *c,
                     size_t c_stride);

#endif

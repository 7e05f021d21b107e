/* The products with a vector that Lanczos needs. Each reads its matrix once, where two calls of dgemv would read it
 * twice. */
#ifndef LINALG_GRAM_H
#define LINALG_GRAM_H

#include "linalg/rows.h"

enum { GRAM_PIECES = 8 };

/* y = Mᵀ M x. Rows that were read last are still in cache, so alternate `upwards` from call to call. `partial` is a
 * workspace of (GRAM_PIECES, width). */
void gram_times(rows m, const double *x, bool upwards, double *y, double *partial);

/* Makes x orthogonal to the rows of Q, which are orthonormal. */
void remove_components(rows q, double *x);

/* y = Mᵀ u */
void rows_combine(rows m, const double *u, double *y);

/* u = M x */
void rows_dot(rows m, const double *x, double *u);

/* ‖M‖_F² */
double rows_squared_norm(rows m);

#endif

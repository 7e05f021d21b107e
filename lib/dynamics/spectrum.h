/* What spectra and pseudospectra share. */
#ifndef DYNAMICS_SPECTRUM_H
#define DYNAMICS_SPECTRUM_H

#include <float.h>

#include "vegrad/base.h"

#define NOISE (64 * DBL_EPSILON) /* amply what LAPACK's rounding does to a matrix, as a share of its Frobenius norm */

typedef struct {
    double unit;      /* a power of two: A = unit · copy */
    double frobenius; /* of the copy */
} matrix_scale;

vg_status check_matrix_size(size_t size, vg_error *error);

#endif

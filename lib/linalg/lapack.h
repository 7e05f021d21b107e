/* The one place that calls BLAS and LAPACK. Matrices are row-major, and are checked to be finite first: given an
 * infinity, LAPACK can hang or corrupt the heap. */
#ifndef LINALG_LAPACK_H
#define LINALG_LAPACK_H

#include "vegrad/base.h"

typedef enum { AS_IS, TRANSPOSED } orientation;

/* C (m, n) = op(A) op(B) + keep·C, where the sum runs over k. For a B that is used many times, see packed.h. */
void matrix_multiply(size_t m, size_t n, size_t k, const double *a, size_t a_stride, orientation a_is, const double *b,
                     size_t b_stride, orientation b_is, double keep, double *c, size_t c_stride);

/* The upper triangle of AᵀA, for A (n, n). */
void matrix_gram(size_t n, const double *a, double *gram);

/* Replaces b (n) by A⁻¹ b, for a symmetric A (n, n), whose upper triangle is overwritten. False unless A is positive
 * definite. */
bool matrix_solve_positive(size_t n, double *a, double *b);

/* Replaces A (n, n) by its inverse. False if it has none, or memory runs out. */
bool matrix_invert(size_t n, double *a);

/* The n eigenvalues of A (n, n), by dgeev. A is overwritten. */
vg_status matrix_eigenvalues(size_t n, double *a, double *real, double *imaginary, vg_error *error);

/* The same by zgeev, for a complex A of n/2 that is held as a real one (n, n), in which a + ib is [a -b; b a]. */
vg_status matrix_complex_eigenvalues(size_t n, const double *a, double *real, double *imaginary, vg_error *error);

/* The eigenvalues of a symmetric A (n, n), rising. A's rows become their eigenvectors. */
vg_status matrix_symmetric_eigenvectors(size_t n, double *a, double *values, vg_error *error);

/* The min(m, n) singular values of A (m, n), largest first. A is overwritten. */
vg_status matrix_singular_values(size_t m, size_t n, double *a, double *values, vg_error *error);

/* σ₁ of A (m, n), from its Gram matrix: as accurate as the SVD, and faster. A is overwritten. */
vg_status matrix_norm(size_t m, size_t n, double *a, double *norm, vg_error *error);

/* Replaces the m ≤ n rows of A (m, n) by orthonormal Q, where A = L Q and L is lower triangular with a diagonal ≥ 0.
 * `diagonal` (m) gets that diagonal, unless it is NULL. */
vg_status matrix_orthonormalise_rows(size_t m, size_t n, double *a, double *diagonal, vg_error *error);

/* Replaces A = U S Vᵀ (m, n) by U Vᵀ, the nearest matrix with orthonormal rows or columns. */
vg_status matrix_nearest_orthogonal(size_t m, size_t n, double *a, vg_error *error);

/* A = Q R with column pivoting, for A (m, n). Sets `rank` to the fewest rows of R that leave at most
 * `tolerance` of any column's length in the others. If that is below m, those rows replace the first rows of A. */
vg_status matrix_reveal_rank(size_t m, size_t n, double *a, double tolerance, size_t *rank, vg_error *error);

/* Only that diagonal of L in A = L Q: each row's distance from the span of the rows above it. A is overwritten. */
vg_status matrix_row_distances(size_t m, size_t n, double *a, double *distances, vg_error *error);

/* Replaces A (n, n) by an orthogonally similar matrix that is lower triangular but for 2 by 2 diagonal blocks. */
vg_status matrix_schur(size_t n, double *a, double *real, double *imaginary, vg_error *error);

/* The largest |shift + scale·λ| over the eigenvalues λ of A (n, n), and about how far rounding may have moved it. It
 * costs little more than the eigenvalues. A is overwritten. */
vg_status matrix_radius(size_t n, double *a, double shift, double scale, double *radius, double *uncertainty,
                        vg_error *error);

#endif

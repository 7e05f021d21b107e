/* LAPACK is column-major, so it sees each row-major matrix transposed. That changes no eigenvalue or singular value. */
#include "linalg/lapack.h"

#include <cblas.h>
#include <float.h>
#include <lapacke.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "linalg/vector.h"

enum { BLOCK = 64 }; /* workspace for each row or column: above the block size of every routine used here */

static vg_status outcome(lapack_int info, const char *routine, vg_error *error)
{
    return info ? VG_FAIL(error, VG_NUMERICAL, "LAPACK's %s failed (info %d)", routine, (int)info) : VG_OK;
}

/* Checks A, and allocates `extra` doubles followed by a workspace of `*size`. */
static vg_status prepare(size_t m, size_t n, const double *a, size_t extra, double **memory, lapack_int *size,
                         vg_error *error)
{
    if (!isfinite(vector_largest(m * n, a)))
        return VG_FAIL(error, VG_NUMERICAL, "a %zu by %zu matrix holds an infinity or a NaN", m, n);
    const size_t workspace = BLOCK * (m + n + 2 * BLOCK);
    *size = (lapack_int)workspace;
    *memory = new_doubles(1, extra + workspace);
    return *memory ? VG_OK : out_of_memory(error, "LAPACK's workspace");
}

void matrix_multiply(size_t m, size_t n, size_t k, const double *a, size_t a_stride, orientation a_is, const double *b,
                     size_t b_stride, orientation b_is, double keep, double *c, size_t c_stride)
{
    cblas_dgemm(CblasRowMajor, a_is == TRANSPOSED ? CblasTrans : CblasNoTrans,
                b_is == TRANSPOSED ? CblasTrans : CblasNoTrans, (blasint)m, (blasint)n, (blasint)k, 1, a,
                (blasint)a_stride, b, (blasint)b_stride, keep, c, (blasint)c_stride);
}

void matrix_gram(size_t n, const double *a, double *gram)
{
    cblas_dsyrk(CblasRowMajor, CblasUpper, CblasTrans, (blasint)n, (blasint)n, 1, a, (blasint)n, 0, gram, (blasint)n);
}

bool matrix_solve_positive(size_t n, double *a, double *b)
{
    const lapack_int order = (lapack_int)n;
    return isfinite(vector_largest(n * n, a)) &&
           !LAPACKE_dposv_work(LAPACK_COL_MAJOR, 'L', order, 1, a, order, b, order);
}

bool matrix_invert(size_t n, double *a)
{
    double *memory;
    lapack_int size;
    if (prepare(n, n, a, n, &memory, &size, NULL))
        return false;
    const lapack_int order = (lapack_int)n;
    lapack_int *pivots = (lapack_int *)memory;
    const bool is_regular = !LAPACKE_dgetrf_work(LAPACK_COL_MAJOR, order, order, a, order, pivots) &&
                            !LAPACKE_dgetri_work(LAPACK_COL_MAJOR, order, a, order, pivots, memory + n, size);
    free(memory);
    return is_regular;
}

vg_status matrix_eigenvalues(size_t n, double *a, double *real, double *imaginary, vg_error *error)
{
    double *work;
    lapack_int size;
    const vg_status status = prepare(n, n, a, 0, &work, &size, error);
    if (status)
        return status;
    const lapack_int order = (lapack_int)n;
    const lapack_int info =
        LAPACKE_dgeev_work(LAPACK_COL_MAJOR, 'N', 'N', order, a, order, real, imaginary, NULL, 1, NULL, 1, work, size);
    free(work);
    return outcome(info, "dgeev", error);
}

vg_status matrix_complex_eigenvalues(size_t n, const double *a, double *real, double *imaginary, vg_error *error)
{
    double *pairs; /* (n/2, n): A's complex entries, conjugated, as its even rows have them */
    lapack_int size;
    const vg_status status = prepare(n, n, a, n * n / 2 + 2 * n, &pairs, &size, error);
    if (status)
        return status;
    double *values = pairs + n * n / 2, *real_work = values + n, *work = real_work + n;
    for (size_t i = 0; i < n / 2; i++)
        vector_scale(n, 1, a + 2 * i * n, pairs + i * n);
    const lapack_int order = (lapack_int)n / 2;
    const lapack_int info = LAPACKE_zgeev_work(LAPACK_COL_MAJOR, 'N', 'N', order, (lapack_complex_double *)pairs, order,
                                               (lapack_complex_double *)values, NULL, 1, NULL, 1,
                                               (lapack_complex_double *)work, size / 2, real_work);
    for (size_t i = 0; !info && i < n / 2; i++) {
        real[i] = values[2 * i];
        imaginary[i] = -values[2 * i + 1];
    }
    free(pairs);
    return outcome(info, "zgeev", error);
}

vg_status matrix_symmetric_eigenvectors(size_t n, double *a, double *values, vg_error *error)
{
    double *work;
    lapack_int size;
    const vg_status status = prepare(n, n, a, 0, &work, &size, error);
    if (status)
        return status;
    const lapack_int order = (lapack_int)n;
    const lapack_int info = LAPACKE_dsyev_work(LAPACK_COL_MAJOR, 'V', 'L', order, a, order, values, work, size);
    free(work);
    return outcome(info, "dsyev", error);
}

vg_status matrix_singular_values(size_t m, size_t n, double *a, double *values, vg_error *error)
{
    double *work;
    lapack_int size;
    const vg_status status = prepare(m, n, a, 0, &work, &size, error);
    if (status)
        return status;
    const lapack_int info = LAPACKE_dgesvd_work(LAPACK_COL_MAJOR, 'N', 'N', (lapack_int)n, (lapack_int)m, a,
                                                (lapack_int)n, values, NULL, 1, NULL, 1, work, size);
    free(work);
    return outcome(info, "dgesvd", error);
}

vg_status matrix_norm(size_t m, size_t n, double *a, double *norm, vg_error *error)
{
    double *gram;
    lapack_int size;
    const size_t side = min_size(m, n);
    const vg_status status = prepare(m, n, a, side * side + side, &gram, &size, error);
    if (status)
        return status;
    double *values = gram + side * side, *work = values + side;

    /* A power of two keeps the squares in range. */
    int exponent;
    frexp(fmax(vector_largest(m * n, a), 0x1p-1000), &exponent);
    vector_scale(m * n, ldexp(1, -exponent), a, a);

    const lapack_int order = (lapack_int)side;
    cblas_dsyrk(CblasColMajor, CblasLower, m < n ? CblasTrans : CblasNoTrans, order, (blasint)max_size(m, n), 1, a,
                (blasint)n, 0, gram, order);
    const lapack_int info = LAPACKE_dsyev_work(LAPACK_COL_MAJOR, 'N', 'L', order, gram, order, values, work, size);
    *norm = ldexp(sqrt(values[side - 1]), exponent);
    free(gram);
    return outcome(info, "dsyev", error);
}

vg_status matrix_orthonormalise_rows(size_t m, size_t n, double *a, double *diagonal, vg_error *error)
{
    double *tau;
    lapack_int size;
    const vg_status status = prepare(m, n, a, 2 * m, &tau, &size, error);
    if (status)
        return status;
    double *signed_diagonal = tau + m, *work = signed_diagonal + m;
    const lapack_int rows = (lapack_int)m, width = (lapack_int)n;
    lapack_int info = LAPACKE_dgeqrf_work(LAPACK_COL_MAJOR, width, rows, a, width, tau, work, size);
    for (size_t i = 0; i < m; i++)
        signed_diagonal[i] = a[i * n + i];
    if (!info)
        info = LAPACKE_dorgqr_work(LAPACK_COL_MAJOR, width, rows, rows, a, width, tau, work, size);
    for (size_t i = 0; i < m; i++) {
        if (signed_diagonal[i] < 0)
            vector_scale(n, -1, a + i * n, a + i * n);
        if (diagonal)
            diagonal[i] = fabs(signed_diagonal[i]);
    }
    free(tau);
    return outcome(info, "dgeqrf", error);
}

vg_status matrix_nearest_orthogonal(size_t m, size_t n, double *a, vg_error *error)
{
    double *values;
    lapack_int size;
    const size_t side = min_size(m, n);
    const vg_status status = prepare(m, n, a, (1 + m + n) * side, &values, &size, error);
    if (status)
        return status;
    double *u = values + side, *v_transposed = u + m * side;
    const lapack_int info = LAPACKE_dgesdd(LAPACK_COL_MAJOR, 'S', (lapack_int)n, (lapack_int)m, a, (lapack_int)n,
                                           values, v_transposed, (lapack_int)n, u, (lapack_int)side);
    if (!info)
        matrix_multiply(m, n, side, u, side, AS_IS, v_transposed, n, AS_IS, 0, a, n);
    free(values);
    return outcome(info, "dgesdd", error);
}

vg_status matrix_reveal_rank(size_t m, size_t n, double *a, double tolerance, size_t *rank, vg_error *error)
{
    double *columns; /* (n, m): A as LAPACK wants it, and then R */
    lapack_int size;
    const vg_status status = prepare(m, n, a, n * m + m, &columns, &size, error);
    if (status)
        return status;
    double *tau = columns + n * m, *work = tau + m;
    lapack_int *pivots = calloc(n, sizeof *pivots);
    if (!pivots) {
        free(columns);
        return out_of_memory(error, "LAPACK's workspace");
    }
    for (size_t j = 0; j < n; j++)
        for (size_t i = 0; i < m; i++)
            columns[j * m + i] = a[i * n + j];
    const lapack_int info = LAPACKE_dgeqp3_work(LAPACK_COL_MAJOR, (lapack_int)m, (lapack_int)n, columns, (lapack_int)m,
                                                pivots, tau, work, size);

    /* |R_ii| is the longest that any column is from row i down. */
    size_t kept = 0;
    while (kept < min_size(m, n) && fabs(columns[kept * m + kept]) > tolerance)
        kept++;
    if (!info && kept < m)
        for (size_t j = 0; j < n; j++)
            for (size_t i = 0; i < kept; i++)
                a[i * n + (size_t)pivots[j] - 1] = i <= j ? columns[j * m + i] : 0;
    *rank = kept;
    free(pivots);
    free(columns);
    return outcome(info, "dgeqp3", error);
}

vg_status matrix_row_distances(size_t m, size_t n, double *a, double *distances, vg_error *error)
{
    enum { PANEL_ROWS = 32 };
    double *reflectors;
    lapack_int size;
    const vg_status status = prepare(m, n, a, PANEL_ROWS * m, &reflectors, &size, error);
    if (status)
        return status;
    const lapack_int info =
        LAPACKE_dgeqrt_work(LAPACK_COL_MAJOR, (lapack_int)n, (lapack_int)m, (lapack_int)min_size(m, PANEL_ROWS), a,
                            (lapack_int)n, reflectors, PANEL_ROWS, reflectors + PANEL_ROWS * m);
    for (size_t i = 0; i < m; i++)
        distances[i] = fabs(a[i * n + i]);
    free(reflectors);
    return outcome(info, "dgeqrt", error);
}

vg_status matrix_schur(size_t n, double *a, double *real, double *imaginary, vg_error *error)
{
    double *work;
    lapack_int size, selected;
    const vg_status status = prepare(n, n, a, 0, &work, &size, error);
    if (status)
        return status;
    const lapack_int info = LAPACKE_dgees_work(LAPACK_COL_MAJOR, 'N', 'N', NULL, (lapack_int)n, a, (lapack_int)n,
                                               &selected, real, imaginary, NULL, 1, work, size, NULL);
    free(work);
    return outcome(info, "dgees", error);
}

/* |yᴴx| for unit vectors along the left and right eigenvectors of eigenvalue `which` of the Hessenberg matrix H, by
 * inverse iteration. A change E moves that eigenvalue by up to ‖E‖/|yᴴx|. `work` is (n + 6, n). */
static double eigenvector_overlap(size_t n, const double *h, size_t stride, double *real, const double *imaginary,
                                  size_t which, lapack_logical *selected, double *work)
{
    double *y = memset(work, 0, 4 * n * sizeof *work), *x = y + 2 * n; /* real parts, and then imaginary ones */
    const lapack_int order = (lapack_int)n;
    lapack_int found, failed[4];
    selected[which] = true;
    LAPACKE_dhsein_work(LAPACK_COL_MAJOR, 'B', 'N', 'N', selected, order, h, (lapack_int)stride, real, imaginary, y,
                        order, x, order, 2, &found, x + 2 * n, failed, failed + 2);
    const double overlap = hypot(vector_dot(2 * n, y, x), vector_dot(n, y, x + n) - vector_dot(n, y + n, x));
    return overlap / sqrt(vector_dot(2 * n, y, y) * vector_dot(2 * n, x, x));
}

/* Exact zeros under the diagonal cut H into blocks, and each keeps its own eigenvalues whatever rounding does to the
 * others. So those of a triangular matrix are exact. In a block of size m, a change of ε moves none past about ε^(1/m).
 */
static double eigenvalue_uncertainty(size_t n, const double *h, double *real, const double *imaginary, size_t which,
                                     lapack_logical *selected, double *work)
{
    const double rounding = 16 * DBL_EPSILON;
    size_t first = which, end = which + 1;
    while (first > 0 && h[(first - 1) * n + first] != 0)
        first--;
    while (end < n && h[(end - 1) * n + end] != 0)
        end++;
    const size_t size = end - first;
    const double *block = h + first * n + first;
    double squares = 0;
    for (size_t j = 0; j < size; j++)
        squares += vector_dot(min_size(j + 2, size), block + j * n, block + j * n);
    const double overlap =
        eigenvector_overlap(size, block, n, real + first, imaginary + first, which - first, selected, work);
    return sqrt(squares) * fmin(rounding / overlap, pow(rounding, 1 / (double)size));
}

/* Keeps the squares of the largest entries in range, and puts the power of two that it took out into `scale`. */
static void bring_into_range(size_t count, double *a, double *scale)
{
    const double largest = fmax(vector_largest(count, a), DBL_MIN);
    const int excess = ilogb(largest) - ilogb(fmin(fmax(largest, 0x1p-200), 0x1p450));
    if (excess)
        vector_scale(count, ldexp(1, -excess), a, a);
    *scale = ldexp(*scale, excess);
}

/* The steps of dgeev, with the Hessenberg form kept. */
vg_status matrix_radius(size_t n, double *a, double shift, double scale, double *radius, double *uncertainty,
                        vg_error *error)
{
    double *h;
    lapack_int size, low, high;
    const vg_status status = prepare(n, n, a, (2 * n + 3) * n, &h, &size, error);
    if (status)
        return status;
    double *real = h + n * n, *imaginary = real + n, *spare = imaginary + n, *work = spare + n;
    const lapack_int order = (lapack_int)n;
    LAPACKE_dgebal_work(LAPACK_COL_MAJOR, 'B', order, a, order, &low, &high, spare);
    bring_into_range(n * n, a, &scale);
    LAPACKE_dgehrd_work(LAPACK_COL_MAJOR, order, low, high, a, order, spare, work, size);
    memcpy(h, a, n * n * sizeof *h);
    const lapack_int info = LAPACKE_dhseqr_work(LAPACK_COL_MAJOR, 'E', 'N', order, low, high, a, order, real, imaginary,
                                                NULL, 1, work, size);
    size_t largest = 0;
    *radius = 0;
    for (size_t i = 0; !info && i < n; i++) {
        const double modulus = hypot(shift + scale * real[i], scale * imaginary[i]);
        largest = modulus > *radius ? i : largest;
        *radius = fmax(*radius, modulus);
    }
    lapack_logical *selected = memset(spare, 0, n * sizeof *spare);
    *uncertainty = info ? NAN : scale * eigenvalue_uncertainty(n, h, real, imaginary, largest, selected, work);
    free(h);
    return outcome(info, "dhseqr", error);
}

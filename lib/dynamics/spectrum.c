/* Eigenvalues and singular values, and how far to trust them. */
#include "vegrad/spectrum.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/threads.h"
#include "dynamics/spectrum.h"
#include "flow/product.h"
#include "linalg/lapack.h"
#include "linalg/vector.h"

#define NUDGE (16 * DBL_EPSILON) /* of each entry, relative */
#define MARGIN 4                 /* one nudge is one sample of the error */
#define TOLERATED 1e-3           /* of the spectral radius */

typedef struct {
    double real, imaginary, modulus, uncertainty;
} eigenvalue;

vg_status check_matrix_size(size_t size, vg_error *error)
{
    if (!size)
        return VG_FAIL(error, VG_BAD_CALL, "the matrix is empty");
    if (size > VG_MAX_HIDDEN)
        return VG_FAIL(error, VG_LIMIT, "a matrix of size %zu is past the limit of %d", size, VG_MAX_HIDDEN);
    return VG_OK;
}

/* A square matrix, or several side by side that are the diagonal blocks of one. */
typedef struct {
    rows blocks;
    size_t reals; /* 2 where it stands for a complex matrix */
    double unit;  /* a power of two that multiplies it */
} blocked_matrix;

/* `work` (n, n) is overwritten. */
static vg_status eigenvalues_of(size_t n, size_t reals, double *work, double *real, double *imaginary, vg_error *error)
{
    return reals == 1 ? matrix_eigenvalues(n, work, real, imaginary, error)
                      : matrix_complex_eigenvalues(n, work, real, imaginary, error);
}

/* Finds them twice, the second time with each entry nudged in its last bits. That shows what rounding does to them, and
 * unlike a condition number it knows that zeros, as in a triangular matrix, are exact. `work` is (n + 4, n). */
static vg_status find_eigenvalues(const double *a, size_t n, size_t reals, double *work, eigenvalue *found,
                                  vg_error *error)
{
    double *real = work + n * n, *imaginary = real + n, *other_real = imaginary + n, *other_imaginary = other_real + n;
    vector_scale(n * n, 1, a, work);
    vg_status status = eigenvalues_of(n, reals, work, real, imaginary, error);
    vg_random_uniform(&(vg_random){.stream = VG_STREAM_PROBE}, 1 - NUDGE, 1 + NUDGE, n * n, work);
    for (size_t i = 0; i < n * n; i++)
        work[i] *= a[i];
    if (status || (status = eigenvalues_of(n, reals, work, other_real, other_imaginary, error)))
        return status;
    for (size_t i = 0; i < n / reals; i++) {
        double nearest = INFINITY;
        for (size_t j = 0; j < n / reals; j++)
            nearest = fmin(nearest, hypot(real[i] - other_real[j], imaginary[i] - other_imaginary[j]));
        const double modulus = hypot(real[i], imaginary[i]);
        found[i] = (eigenvalue){real[i], imaginary[i], modulus, MARGIN * fmax(nearest, NUDGE * modulus)};
    }
    return VG_OK;
}

static int by_falling_modulus(const void *a, const void *b)
{
    const eigenvalue *x = a, *y = b;
    if (x->modulus != y->modulus)
        return x->modulus < y->modulus ? 1 : -1;
    if (x->real != y->real)
        return x->real < y->real ? 1 : -1;
    return (x->imaginary < y->imaginary) - (x->imaginary > y->imaginary);
}

static void store_eigenvalues(eigenvalue *found, matrix_scale scale, vg_spectrum *spectrum)
{
    const size_t n = spectrum->size;
    double radius = 0, squares = 0;
    for (size_t i = 0; i < n; i++)
        radius = fmax(radius, found[i].modulus);
    for (size_t i = 0; i < n; i++) {
        /* Those of a singular matrix scatter about zero, by more than their distance from each other. */
        if (found[i].modulus < NOISE * scale.frobenius && found[i].uncertainty > TOLERATED * found[i].modulus)
            found[i] = (eigenvalue){0, 0, 0, fmax(found[i].uncertainty, NOISE * scale.frobenius)};
        else if (found[i].uncertainty > TOLERATED * radius)
            found[i] = (eigenvalue){NAN, NAN, -1, found[i].uncertainty};
        squares += found[i].real * found[i].real + found[i].imaginary * found[i].imaginary;
    }
    qsort(found, n, sizeof *found, by_falling_modulus);
    for (size_t i = 0; i < n; i++) {
        spectrum->real[i] = scale.unit * found[i].real;
        spectrum->imaginary[i] = scale.unit * found[i].imaginary;
        spectrum->uncertainty[i] = scale.unit * found[i].uncertainty;
    }
    const double excess = scale.frobenius > 0 ? 1 - squares / (scale.frobenius * scale.frobenius) : 0;
    spectrum->departure = excess < NOISE * sqrt((double)n) ? 0 : sqrt(excess);
}

static int by_falling_value(const void *a, const void *b)
{
    const double x = *(const double *)a, y = *(const double *)b;
    return (x < y) - (x > y);
}

/* `a` is (2·b + 4, b), for blocks of b. */
static vg_status fill_spectrum(blocked_matrix m, double *a, eigenvalue *found, vg_spectrum *spectrum, vg_error *error)
{
    const size_t b = m.blocks.count;
    double largest = DBL_MIN, squares = 0, *work = a + b * b;
    for (size_t i = 0; i < b; i++)
        largest = fmax(largest, vector_largest(m.blocks.width, row_at(m.blocks, i)));
    if (!isfinite(largest))
        return VG_FAIL(error, VG_BAD_DATA, "the matrix has an entry that is infinite or NaN");
    const double unit = ldexp(1, ilogb(largest));
    for (size_t first = 0; first < m.blocks.width; first += b) {
        rows_copy(rows_of(a, b, b), rows_columns(m.blocks, first, b));
        vector_scale(b * b, 1 / unit, a, a);
        squares += vector_dot(b * b, a, a) / (double)m.reals;
        vg_status status = find_eigenvalues(a, b, m.reals, work, found + first / m.reals, error);
        if (status || (status = matrix_singular_values(b, b, a, work, error)))
            return status;
        for (size_t i = 0; i < b; i += m.reals) /* those of a complex matrix come twice */
            spectrum->singular_values[(first + i) / m.reals] = work[i];
    }
    const matrix_scale scale = {.unit = unit * m.unit, .frobenius = sqrt(squares)};
    store_eigenvalues(found, scale, spectrum);
    spectrum->noise_floor = NOISE * scale.frobenius * scale.unit;
    qsort(spectrum->singular_values, spectrum->size, sizeof(double), by_falling_value);
    for (size_t i = 0; i < spectrum->size; i++) {
        const double value = scale.unit * spectrum->singular_values[i];
        spectrum->singular_values[i] = value < spectrum->noise_floor ? NAN : value;
    }
    return VG_OK;
}

static vg_status spectrum_of(blocked_matrix m, vg_spectrum *spectrum, vg_error *error)
{
    const size_t block = m.blocks.count, size = m.blocks.width / m.reals;
    vg_status status = check_matrix_size(block, error);
    if (status)
        return status;
    double *work = new_doubles(2 * block + 4, block), *results = new_doubles(4, size);
    eigenvalue *found = calloc(size, sizeof *found);
    spectrum->real = results;
    if (work && results && found) {
        *spectrum = (vg_spectrum){size, results, results + size, results + 2 * size, results + 3 * size, 0, 0};
        status = fill_spectrum(m, work, found, spectrum, error);
    } else {
        status = out_of_memory(error, "the spectrum");
    }
    free(work);
    free(found);
    if (status)
        vg_spectrum_free(spectrum);
    return status;
}

vg_status vg_spectrum_compute(const double *matrix, size_t size, vg_spectrum *spectrum, vg_error *error)
{
    *spectrum = (vg_spectrum){0};
    const fenv_t callers = enter_default_arithmetic();
    const vg_status status =
        spectrum_of((blocked_matrix){rows_of((double *)matrix, size, size), 1, 1}, spectrum, error);
    fesetenv(&callers);
    return status;
}

vg_status vg_step_spectrum(const vg_trajectory *trajectory, size_t t, vg_spectrum *spectrum, vg_error *error)
{
    *spectrum = (vg_spectrum){0};
    if (!trajectory->steps)
        return VG_FAIL(error, VG_BAD_DATA, "a sequence of no steps has no Jacobian");
    const fenv_t callers = enter_default_arithmetic();
    vg_product *step;
    vg_status status = product_create(
        trajectory, &(product_request){.block = VG_BLOCK_STATE, .end = t, .may_fold = true}, &step, error);
    if (!status && !(status = product_step(step, error))) {
        double exponent;
        rows_normalise(step->state, &step->stepper.scratch);
        const rows blocks = product_block(step, &exponent);
        const blocked_matrix m = {blocks, reals_each(info_of(trajectory)), isfinite(exponent) ? exp2(exponent) : 1};
        status =
            fabs(log10(m.unit)) < 280
                ? spectrum_of(m, spectrum, error)
                : VG_FAIL(
                      error, VG_NUMERICAL,
                      "the size of that Jacobian is outside 1e-280 to 1e280; try 'vegrad lyapunov --singular-values'");
    }
    vg_product_free(step);
    fesetenv(&callers);
    return status;
}

void vg_spectrum_free(vg_spectrum *spectrum)
{
    if (!spectrum)
        return;
    free(spectrum->real);
    *spectrum = (vg_spectrum){0};
}

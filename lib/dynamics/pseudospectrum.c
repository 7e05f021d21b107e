/* σ_min(zI - A) on a grid. It is that of A's Schur form, and for a real A the same at z and at its conjugate. */
#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/threads.h"
#include "dynamics/resolvent.h"
#include "dynamics/spectrum.h"
#include "linalg/lapack.h"
#include "linalg/vector.h"
#include "vegrad/spectrum.h"

#define AMPLY 1.3

enum { DEFAULT_POINTS = 101, TILE = 4 /* neighbours take alike many steps, so they share the lanes */ };
_Static_assert(RESOLVENT_POINTS == (TILE * TILE), "a tile fills the lanes");

typedef struct {
    resolvent resolvent;
    double unit; /* of the resolvent's numbers */
    size_t tiles_across;
    meter progress;
    vg_pseudospectrum *result;
} grid_job;

static vg_status run_tile(void *context, size_t tile, vg_error *error)
{
    grid_job *job = context;
    const vg_pseudospectrum *result = job->result;
    const size_t points = result->points;
    size_t row[RESOLVENT_POINTS], column[RESOLVENT_POINTS];
    double real[RESOLVENT_POINTS], imaginary[RESOLVENT_POINTS], sigma_min[RESOLVENT_POINTS];
    for (size_t l = 0; l < RESOLVENT_POINTS; l++) {
        row[l] = min_size(tile / job->tiles_across * TILE + l / TILE, (points - 1) / 2);
        column[l] = min_size(tile % job->tiles_across * TILE + l % TILE, points - 1);
        real[l] = result->axis[column[l]] / job->unit;
        imaginary[l] = result->axis[row[l]] / job->unit;
    }
    const vg_status status = resolvent_sigma_min(&job->resolvent, real, imaginary, sigma_min, error);
    for (size_t l = 0; !status && l < RESOLVENT_POINTS; l++)
        result->sigma_min[row[l] * points + column[l]] = result->sigma_min[(points - 1 - row[l]) * points + column[l]] =
            job->unit * sigma_min[l];
    return status ? status : meter_advance(&job->progress, 1, error);
}

/* A copy whose largest entry is near 1, so that squares stay in range. */
static vg_status scaled_copy(const double *matrix, size_t size, double *copy, matrix_scale *scale, vg_error *error)
{
    const double largest = vector_largest(size * size, matrix);
    if (!isfinite(largest))
        return VG_FAIL(error, VG_BAD_DATA, "the matrix has an entry that is infinite or NaN");
    scale->unit = ldexp(1, ilogb(fmax(largest, DBL_MIN)));
    vector_scale(size * size, 1 / scale->unit, matrix, copy);
    scale->frobenius = sqrt(vector_dot(size * size, copy, copy));
    return VG_OK;
}

/* Sets the axis and the resolvent. `memory` is (2n + 2, n). */
static vg_status prepare_grid(const double *matrix, size_t n, double reach, double *memory, grid_job *job,
                              vg_error *error)
{
    double *schur = memory, *flipped = schur + n * n, *real = flipped + n * n, *imaginary = real + n, radius = 1;
    matrix_scale scale;
    vg_status status = scaled_copy(matrix, n, schur, &scale, error);
    if (status || (status = matrix_schur(n, schur, real, imaginary, error)))
        return status;
    for (size_t i = 0; i < n; i++)
        radius = fmax(radius, scale.unit * hypot(real[i], imaginary[i]));
    reach = reach > 0 ? reach : AMPLY * radius;

    vg_pseudospectrum *result = job->result;
    const double half = (double)(result->points - 1) / 2;
    for (size_t j = 0; j < result->points; j++)
        result->axis[j] = ((double)j - half) / half * reach;
    job->unit = fmax(scale.unit * scale.frobenius, reach);
    if (!isfinite(job->unit))
        return VG_FAIL(error, VG_NUMERICAL, "the matrix's norm overflows");
    result->noise_floor = NOISE * job->unit;
    vector_scale(n * n, scale.unit / job->unit, schur, schur);
    for (size_t i = 0; i < n; i++)
        for (size_t j = 0; j < n; j++)
            flipped[i * n + j] = schur[(n - 1 - j) * n + n - 1 - i];
    vg_random_normal(&(vg_random){.stream = VG_STREAM_PROBE}, 1, 2 * n, real);
    job->resolvent = (resolvent){n, schur, flipped, real, NOISE};
    return VG_OK;
}

/* (zI - A)⁻¹ = Σ A^k / z^(k+1), so 1/σ_min ≤ sup ‖A^k‖ / (|z| - 1). */
static double kreiss_bound(const vg_pseudospectrum *result)
{
    double bound = 1;
    for (size_t i = 0; i < result->points; i++)
        for (size_t j = 0; j < result->points; j++) {
            const double at_most = fmax(result->sigma_min[i * result->points + j], 0) + result->noise_floor;
            bound = fmax(bound, (hypot(result->axis[i], result->axis[j]) - 1) / at_most);
        }
    return bound;
}

vg_status vg_pseudospectrum_compute(const double *matrix, size_t size, const vg_pseudospectrum_options *options,
                                    vg_pseudospectrum *result, vg_error *error)
{
    *result = (vg_pseudospectrum){0};
    const size_t points = options->points ? options->points : DEFAULT_POINTS;
    if (points < 2 || !(options->reach >= 0 && isfinite(options->reach)))
        return VG_FAIL(error, VG_BAD_CALL, "a grid needs two points a side or more, and a finite reach above zero");
    if (points > VG_MAX_GRID_POINTS)
        return VG_FAIL(error, VG_LIMIT, "%zu points a side is past the limit of %d", points, VG_MAX_GRID_POINTS);
    vg_status status = check_matrix_size(size, error);
    if (status)
        return status;
    *result =
        (vg_pseudospectrum){.points = points, .axis = new_doubles(1, points), .sigma_min = new_doubles(points, points)};
    double *memory = new_doubles(2 * size + 2, size);
    const size_t across = (points + TILE - 1) / TILE, tiles = across * ((points - 1) / 2 / TILE + 1);
    grid_job job = {
        .tiles_across = across, .progress = {.progress = options->progress, .total = (double)tiles}, .result = result};

    const fenv_t callers = enter_default_arithmetic();
    status = memory && result->axis && result->sigma_min
                 ? prepare_grid(matrix, size, options->reach, memory, &job, error)
                 : out_of_memory(error, "the pseudospectrum");
    if (!status && !(status = vg_parallel_for(options->threads, tiles, run_tile, &job, error)))
        result->kreiss = kreiss_bound(result);
    fesetenv(&callers);
    free(memory);
    if (status)
        vg_pseudospectrum_free(result);
    return status;
}

void vg_pseudospectrum_free(vg_pseudospectrum *result)
{
    if (!result)
        return;
    free(result->axis);
    free(result->sigma_min);
    *result = (vg_pseudospectrum){0};
}

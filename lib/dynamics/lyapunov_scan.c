/* The largest exponent of one plain RNN, at many gains and input scales.
 *
 * The noise is drawn once, and the runs of one gain go through each product together, a row each. Every rounding is
 * that of vg_lyapunov_compute, so even a chaotic run has the same bits: a product treats all rows alike, and the powers
 * of two that scaled rows carry change no digit. A run that plain doubles cannot hold is left to that function. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/random.h"
#include "base/simd.h"
#include "base/threads.h"
#include "cells/tape.h"
#include "dynamics/averaging.h"
#include "linalg/vector.h"

#define LARGEST_Z 300.0         /* past it, a slope needs an exponent */
#define SMALLEST_ENTRY 0x1p-200 /* of a row near 1: a term that underflows is nothing beside it */
#define SMALLEST_SCALE 1e-100   /* of the noise: with none, the state may rest */

enum { MOST_RUNS = 24, MOST_SLOPES = 1 << 24 };

typedef struct {
    const vg_layer *given;
    vg_layer layer; /* with W_hh times the gain */
    cell_weights w;
    size_t steps;
    averaging over;
    double *radii, *points; /* (T, d) the noise's factors */
    double *start;          /* (n) the random row that every run pulls back */
    double *slopes;         /* (T, runs, n) */
    double *marks;          /* (batches + 1, runs) */
    scratch scratch;
} scan;

/* The runs that share a gain. */
typedef struct {
    vg_scan_point *points;
    size_t count;
    bool out_of_range[MOST_RUNS];
    double shift[MOST_RUNS],
        growth[MOST_RUNS]; /* log2 of what was divided out of a row: since the last mark, and before */
} runs;

VECTORISED static void scale_noise(size_t width, double scale, const double *radii, const double *points, double *x)
{
#pragma omp simd
    for (size_t j = 0; j < width; j++)
        x[j] = scale * radii[j] * points[j];
}

static double *slopes_at(const scan *s, const runs *r, size_t t)
{
    return s->slopes + (t - 1) * r->count * s->layer.outputs;
}

/* h_t = φ(W_xh x_t + b + W_hh h_{t-1}). Only the slopes are kept. */
static void run_forward(const scan *s, runs *r, scratch local)
{
    const size_t n = s->layer.outputs, d = s->layer.spec.inputs;
    const rows x = scratch_rows(&local, r->count, d), z = scratch_rows(&local, r->count, n),
               h = scratch_rows(&local, r->count, n);
    rows_zero(h);
    for (size_t t = 1; t <= s->steps; t++) {
        for (size_t i = 0; i < r->count; i++)
            scale_noise(d, r->points[i].input_scale, s->radii + (t - 1) * d, s->points + (t - 1) * d, row_at(x, i));
        tape_start_records(&s->w, z, x, &local);
        rows_add_multiply(z, h, &s->w.w_hh_transposed[0], &local);
        vg_activation_apply(s->layer.spec.activation, r->count * n, z.value, h.value, slopes_at(s, r, t));
        for (size_t i = 0; i < r->count; i++)
            r->out_of_range[i] |= vector_largest(n, row_at(z, i)) > LARGEST_Z;
    }
}

/* dz = dh ∘ slope. False if an entry of dh is too small to trust, or so large that the row needs a shift. */
VECTORISED static bool times_slope(size_t n, const double *dh, const double *slope, double *dz)
{
    int64_t outside = 0;
#pragma omp simd reduction(| : outside)
    for (size_t j = 0; j < n; j++) {
        dz[j] = dh[j] * slope[j];
        outside |= !(fabs(dh[j]) >= SMALLEST_ENTRY) | !(fabs(dh[j]) <= 1 / SMALLEST_ENTRY);
    }
    return !outside;
}

/* Brings a row's largest entry into [1/2, 1), and returns it. */
static double shift_row(runs *r, size_t i, size_t n, double *row)
{
    int shift = 0;
    const double mantissa = frexp(vector_largest(n, row), &shift);
    vector_scale(n, ldexp(1, -shift), row, row);
    r->shift[i] += shift;
    r->out_of_range[i] |= abs(shift) > 500;
    return mantissa;
}

/* dh ← (dh ∘ φ'(z_t)) W_hh */
static void pull_runs(const scan *s, runs *r, size_t t, rows dh, rows dz)
{
    const size_t n = dh.width;
    for (size_t i = 0; i < r->count; i++) {
        const double *slope = slopes_at(s, r, t) + i * n;
        if (times_slope(n, row_at(dh, i), slope, row_at(dz, i)))
            continue;
        shift_row(r, i, n, row_at(dh, i));
        r->out_of_range[i] |= !times_slope(n, row_at(dh, i), slope, row_at(dz, i));
    }
    rows_multiply(dh, dz, &s->w.w_hh, NULL);
}

/* As basis_measure does for one row. `spare` is overwritten. */
static vg_status mark_runs(runs *r, rows dh, rows spare, double *marks, vg_error *error)
{
    const size_t n = dh.width;
    for (size_t i = 0; i < r->count; i++) {
        double *row = row_at(dh, i), length;
        const double pivot = shift_row(r, i, n, row);
        r->out_of_range[i] |= !isnormal(pivot);
        if (r->out_of_range[i])
            continue;
        r->growth[i] += r->shift[i] + log2(pivot);
        r->shift[i] = 0;
        vector_scale(n, 1 / pivot, row, row);
        memcpy(spare.value, row, n * sizeof *row);
        const vg_status status = matrix_row_distances(1, n, spare.value, &length, error);
        if (status)
            return status;
        marks[i] = r->growth[i] + log2(length);
    }
    return VG_OK;
}

static vg_status measure_runs(const scan *s, runs *r, vg_error *error)
{
    run_forward(s, r, s->scratch);
    scratch local = s->scratch;
    const size_t n = s->layer.outputs;
    const rows dh = scratch_rows(&local, r->count, n), dz = scratch_rows(&local, r->count, n);
    rows_copy(dh, rows_of(s->start, 1, n));
    vg_status status = VG_OK;
    for (size_t mark = 0, t = s->steps; !status && mark <= s->over.batches; mark++) {
        for (; t > step_of_mark(&s->over, mark); t--)
            pull_runs(s, r, t, dh, dz);
        status = mark_runs(r, dh, dz, s->marks + mark * r->count, error);
    }
    for (size_t i = 0; !status && i < r->count; i++)
        if (!r->out_of_range[i])
            r->points[i].exponent = snapped(estimate_from(&s->over, s->marks + i, r->count).exponent);
    return status;
}

/* False if some units may not feed others: each group of them is then measured alone. */
static bool set_gain(scan *s, double gain)
{
    const size_t size = s->layer.outputs * s->layer.outputs;
    vector_scale(size, gain, s->given->w_hh, s->layer.w_hh);
    cell_weights_refresh(&s->w);
    bool is_dense = true;
    for (size_t i = 0; i < size; i++)
        is_dense &= isnormal(s->layer.w_hh[i]) != 0;
    return is_dense;
}

static bool has_noise(vg_scan_point point)
{
    return point.input_scale >= SMALLEST_SCALE && isfinite(point.input_scale);
}

/* How many points from the first can go together. */
static size_t count_alike(const vg_scan_point *points, size_t count)
{
    size_t alike = 0;
    while (alike < count && points[alike].gain == points->gain && has_noise(points[alike]))
        alike++;
    return alike;
}

static vg_status measure_points(scan *s, vg_scan_point *points, size_t count, size_t at_once, vg_error *error)
{
    vg_status status = VG_OK;
    for (size_t first = 0; !status && first < count;) {
        runs r = {.points = points + first, .count = count_alike(points + first, min_size(at_once, count - first))};
        if (r.count && set_gain(s, r.points->gain))
            status = measure_runs(s, &r, error);
        first += max_size(r.count, 1);
    }
    return status;
}

static vg_status scan_layer(scan *s, uint64_t seed, vg_scan_point *points, size_t count, vg_error *error)
{
    const size_t n = s->layer.outputs, d = s->layer.spec.inputs;
    size_t at_once = 0;
    for (size_t i = 0; i < count; i++)
        at_once = max_size(at_once, count_alike(points + i, min_size(MOST_RUNS, count - i)));
    if (!at_once)
        return VG_OK;
    at_once = min_size(at_once, max_size(1, MOST_SLOPES / (s->steps * n)));
    s->layer.w_hh = new_zeros(n, n);
    s->radii = new_doubles(s->steps, d);
    s->points = new_doubles(s->steps, d);
    s->start = new_doubles(1, n);
    s->slopes = new_doubles(s->steps, at_once * n);
    s->marks = new_doubles(s->over.batches + 1, at_once);
    s->scratch = scratch_create(scratch_size(at_once, max_size(n, d), 3, max_size(n, d)), false);
    if (!s->layer.w_hh || !s->radii || !s->points || !s->start || !s->slopes || !s->marks || !s->scratch.memory)
        return out_of_memory(error, "the runs");
    random_normal_factors(&(vg_random){.seed = seed, .stream = VG_STREAM_INPUT}, s->steps * d, s->radii, s->points);
    vg_random_normal(&(vg_random){.stream = VG_STREAM_PROBE}, 1, n, s->start);
    const vg_status status = cell_weights_create(&s->w, &s->layer, FOR_FORWARD | FOR_PULL, error);
    return status ? status : measure_points(s, points, count, at_once, error);
}

static void scan_free(scan *s)
{
    cell_weights_free(&s->w);
    free(s->layer.w_hh);
    free(s->radii);
    free(s->points);
    free(s->start);
    free(s->slopes);
    free(s->marks);
    free(s->scratch.memory);
}

vg_status vg_lyapunov_scan(const vg_network *network, size_t steps, uint64_t seed, const vg_lyapunov_options *options,
                           vg_scan_point *points, size_t count, vg_error *error)
{
    for (size_t i = 0; i < count; i++)
        points[i].exponent = NAN;
    const vg_layer *layer = network->layers;
    const bool is_plain = network->layer_count == 1 && cell_of(layer)->traits.is_plain && layer->spec.leak == 1;
    if (!is_plain || layer->spec.backward || layer->outputs < 2 || steps > VG_MAX_STEPS)
        return VG_OK;
    scan s = {.given = layer, .layer = *layer, .steps = steps};
    s.layer.w_hh = NULL;
    const fenv_t callers = enter_default_arithmetic();
    vg_status status = averaging_choose(steps, options, &s.over, error);
    if (!status)
        status = scan_layer(&s, seed, points, count, error);
    fesetenv(&callers);
    scan_free(&s);
    return status;
}

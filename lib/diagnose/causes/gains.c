#include "diagnose/causes/gains.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "diagnose/diagnosis.h"
#include "flow/curve.h"
#include "flow/system.h"
#include "linalg/gram.h"

enum { SKETCH_ROWS = 16 };

/* A gate counts as no smaller than this share of the whole step's gain, so that a shut one has a finite share. */
#define SHUT_GATE 1e-3

typedef struct {
    rows product, copy; /* R P, for a random R with SKETCH_ROWS rows; P itself where that has no more */
    stepper stepper;
} sketch;

static void sketch_free(sketch *s)
{
    stepper_free(&s->stepper);
    free(s->product.value);
    free(s->copy.value);
}

static vg_status sketch_create(sketch *s, const vg_trajectory *layer, size_t count, vg_error *error)
{
    const size_t width = info_of(layer)->state_size;
    *s = (sketch){.product = new_scaled_rows(count, width), .copy = new_scaled_rows(count, width)};
    if (!s->product.value || !s->copy.value)
        return out_of_memory(error, "the causes");
    return stepper_create(&s->stepper, layer, count, error);
}

/* At lag 0. */
static vg_status sketch_block(sketch *s, const vg_trajectory *layer, vg_block block, vg_error *error)
{
    const vg_system_info *info = info_of(layer);
    const vg_slice whole = {0, info->state_size}, own = block == VG_BLOCK_C ? info->memory : info->output;
    const vg_slice start = block == VG_BLOCK_STATE || !own.size ? whole : own;
    const vg_status status = sketch_create(s, layer, min_size(start.size, SKETCH_ROWS), error);
    vg_random random = {.stream = VG_STREAM_PROBE};
    for (size_t j = 0; !status && j < start.size; j++) {
        s->product.exponent[start.first + j] = 0;
        for (size_t i = 0; i < s->product.count; i++)
            row_at(s->product, i)[start.first + j] =
                start.size > SKETCH_ROWS ? 2 * (double)vg_random_below(&random, 2) - 1 : i == j;
    }
    return status;
}

static vg_status pull_sketch(sketch *s, size_t t, vg_error *error)
{
    return pull_step(&s->stepper, t, (step_rows){.state = s->product}, error);
}

/* ln ‖a‖_F */
static double log_size(rows a, scratch s)
{
    double exponent;
    rows_settle(a, &s);
    const double squares = rows_squared_norm(rows_aligned(a, &exponent, &s));
    return M_LN2 * exponent + log(squares) / 2;
}

vg_status slope_gains(const vg_trajectory *layer, const vg_trajectory *linear, vg_block block, double *gains,
                      vg_error *error)
{
    sketch s;
    stepper unsaturated = {0};
    vg_status status = sketch_block(&s, layer, block, error);
    if (!status)
        status = stepper_create(&unsaturated, linear, s.copy.count, error);
    for (size_t lag = 1; !status && lag <= layer->steps; lag++) {
        rows_copy(s.copy, s.product);
        status = pull_step(&unsaturated, 1, (step_rows){.state = s.copy}, error);
        if (!status)
            status = pull_sketch(&s, layer->steps + 1 - lag, error);
        const double gain = log_size(s.product, s.stepper.scratch) - log_size(s.copy, s.stepper.scratch);
        gains[lag] = isfinite(gain) ? gain : 0;
    }
    stepper_free(&unsaturated);
    sketch_free(&s);
    return status;
}

/* The gain of the direct path through step t. Before any gradient has reached it, all units weigh the same. */
static double direct_gain(const sketch *s, size_t signal, size_t t, scratch work)
{
    const vg_trajectory *layer = s->stepper.trajectory;
    const vg_slice keeps = info_of(layer)->signals[signal].keeps;
    const rows gate = type_of(layer)->signal(layer, signal, t, &work).value, kept = slice_of(s->product, keeps);
    const double before = log_size(kept, s->stepper.scratch);
    if (isinf(before))
        return log_size(gate, s->stepper.scratch) - log((double)gate.width) / 2;
    const rows factor = scratch_rows(&work, 1, keeps.size), after = slice_of(s->copy, keeps);
    for (size_t j = 0, each = keeps.size / gate.width; j < keeps.size; j++) {
        factor.value[j] = gate.value[j / each];
        factor.exponent[j] = gate.exponent[j / each];
    }
    rows_times(after, kept, factor);
    return log_size(after, s->stepper.scratch) - before;
}

vg_status gate_gains(const vg_trajectory *layer, vg_block block, double *gains, vg_error *error)
{
    const size_t signal = find_signal(info_of(layer), 0, VG_ROLE_KEEP), width = info_of(layer)->state_size;
    const scratch work = scratch_create(scratch_size(1, width, SIGNAL_BLOCKS + 1, width), true);
    sketch s = {0};
    vg_status status = work.memory ? sketch_block(&s, layer, block, error) : out_of_memory(error, "the causes");
    double size = status ? NAN : log_size(s.product, s.stepper.scratch);
    for (size_t lag = 1; !status && lag <= layer->steps; lag++) {
        const size_t t = layer->steps + 1 - lag;
        const double direct = direct_gain(&s, signal, t, work), size_before = size;
        status = pull_sketch(&s, t, error);
        size = log_size(s.product, s.stepper.scratch);
        const double gain = fmax(direct, size - size_before + log(SHUT_GATE));
        gains[lag] = isfinite(gain) ? gain : 0;
    }
    sketch_free(&s);
    free(work.memory);
    return status;
}

typedef struct {
    const vg_trajectory *layer;
    double *gains;
} step_job;

/* ‖J_t‖₂ is lag 1 of the curve that ends at t. */
static vg_status measure_step(void *context, size_t index, vg_error *error)
{
    const step_job *job = context;
    const vg_curve_options one_step = {.block = VG_BLOCK_STATE, .end = job->layer->steps - index, .max_lag = 1};
    vg_curve curve;
    const vg_status status = measure_curve(job->layer, &one_step, NULL, &curve, error);
    if (!status)
        job->gains[index + 1] = M_LN10 * curve.log10_norm[1];
    vg_curve_free(&curve);
    return status;
}

vg_status step_gains(const vg_trajectory *layer, size_t threads, double *gains, vg_error *error)
{
    return vg_parallel_for(threads, layer->steps, measure_step, &(step_job){layer, gains}, error);
}

/* For a row r of distinct entries, r J = r ∘ (1 J) where J is diagonal, and hardly anywhere else. */
vg_status has_diagonal_steps(const vg_trajectory *layer, bool *diagonal, vg_error *error)
{
    const vg_system_info *info = info_of(layer);
    *diagonal = true;
    if (info->block_size <= reals_each(info))
        return VG_OK;
    sketch s;
    vg_status status = sketch_create(&s, layer, 2, error);
    for (size_t j = 0; !status && j < info->state_size; j++) {
        const size_t unit = j / reals_each(info);
        s.copy.exponent[j] = 0;
        row_at(s.copy, 0)[j] = 1;
        row_at(s.copy, 1)[j] = 2 + sin((double)unit);
    }
    for (size_t t = 1; !status && *diagonal && t <= layer->steps; t++) {
        rows_copy(s.product, s.copy);
        status = pull_sketch(&s, t, error);
        for (size_t j = 0; j < info->state_size; j++) {
            const double expected = row_at(s.copy, 1)[j] * row_at(s.product, 0)[j];
            *diagonal &= fabs(row_at(s.product, 1)[j] - expected) <= 1e-12 * fabs(expected);
        }
    }
    sketch_free(&s);
    return status;
}

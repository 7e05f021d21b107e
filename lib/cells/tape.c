#include "cells/tape.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "cells/relu_signs.h"
#include "linalg/vector.h"

#define SATURATES_FROM 8 /* a tanh of less is further than 1e-7 from ±1 */

enum { ROWS_AT_ONCE = 48 }; /* of W_xh x: enough for a fast product, and few enough to stay in cache for the cell */

vg_status tape_create(tape *t, const vg_layer *layer, size_t steps, size_t batch, bool reads_states, vg_error *error)
{
    const bool keeps_states = reads_states || !cell_of(layer)->traits.is_plain || layer->spec.leak != 1;
    *t = (tape){.layer = layer, .steps = steps, .batch = batch, .keeps_states = keeps_states};
    t->records = new_doubles(steps, batch * record_width(layer));
    t->states = new_doubles(keeps_states ? steps + 1 : 3, batch * layer->state_size);
    if (!t->records || !t->states) {
        tape_free(t);
        return VG_FAIL(error, VG_NO_MEMORY, "not enough memory to keep %zu steps of %zu units", steps,
                       layer->spec.hidden);
    }
    rows_zero(tape_states(t, 0, 1));
    return VG_OK;
}

void tape_free(tape *t)
{
    free(t->records);
    free(t->states);
    free(t->refined);
    free(t->memory.value);
    *t = (tape){0};
}

rows tape_states(const tape *t, size_t step, size_t steps)
{
    const size_t size = t->layer->state_size, entry = t->keeps_states || !step ? step : 1 + step % 2;
    return rows_of(t->states + entry * t->batch * size, steps * t->batch, size);
}

static size_t refined_width(const vg_layer *layer)
{
    return cell_of(layer)->refined_blocks * layer->spec.hidden;
}

static rows refined_factors(const tape *t, size_t step)
{
    if (!t->refined)
        return (rows){0};
    const size_t width = refined_width(t->layer);
    double *value = t->refined + (step - 1) * 2 * width;
    return (rows){1, width, width, value, value + width};
}

cell_step tape_steps(const tape *t, size_t step, size_t steps)
{
    const size_t width = record_width(t->layer);
    return (cell_step){.record = rows_of(t->records + (step - 1) * t->batch * width, steps * t->batch, width),
                       .before = tape_states(t, step - 1, steps),
                       .after = tape_states(t, step, steps),
                       .refined = refined_factors(t, step)};
}

void tape_read_state(const tape *t, size_t step, rows out)
{
    if (t->keeps_states || !step)
        rows_copy(out, tape_states(t, step, 1));
    else
        activate(out, t->layer->spec.activation, tape_steps(t, step, 1).record);
}

void tape_start_records(const cell_weights *w, rows z, rows x, scratch *s)
{
    const vg_layer *layer = w->layer;
    memcpy(z.value, layer->b_xh, z.width * sizeof(double));
    if (layer->b_hh)
        vector_add(z.width - cell_of(layer)->own_bias_gates * layer->spec.hidden, 1, layer->b_hh, z.value);
    rows_copy(z, rows_of(z.value, 1, z.width));
    if (w->input_is_identity)
        rows_add(z, x, s);
    else
        rows_add_multiply(z, x, &w->w_xh_transposed, s);
}

size_t tape_scratch_size(const vg_layer *layer, size_t batch)
{
    const size_t reversed_rows = layer->spec.backward ? max_size(batch, ROWS_AT_ONCE) : 0;
    return scratch_size(reversed_rows, layer->spec.inputs, 1, layer->gate_rows) +
           cell_scratch_size(layer, batch, batch);
}

/* The inputs of `steps` steps from the layer's own step `step`. */
static rows inputs_of(const tape *t, rows x, size_t step, size_t steps, scratch *s)
{
    if (!t->layer->spec.backward)
        return rows_part(x, (step - 1) * t->batch, steps * t->batch);
    const rows reversed = scratch_rows(s, steps * t->batch, x.width);
    for (size_t i = 0; i < steps; i++)
        rows_copy(rows_part(reversed, i * t->batch, t->batch),
                  rows_part(x, (tape_time(t, step + i) - 1) * t->batch, t->batch));
    return reversed;
}

void tape_run(tape *t, const cell_weights *w, rows x, scratch s)
{
    const size_t steps_at_once = max_size(1, ROWS_AT_ONCE / t->batch);
    for (size_t step = 1; step <= t->steps; step++) {
        scratch local = s;
        if ((step - 1) % steps_at_once == 0) {
            const size_t ahead = min_size(steps_at_once, t->steps + 1 - step);
            const rows z = rows_columns(tape_steps(t, step, ahead).record, 0, t->layer->gate_rows);
            tape_start_records(w, z, inputs_of(t, x, step, ahead, &local), &local);
            local = s;
        }
        const cell_step at = tape_steps(t, step, 1);
        cell_of(t->layer)->forward(w, &at, &local);
    }
}

void tape_take(tape *t, const tape *batch, size_t sequence)
{
    const rows records = tape_steps(t, 1, t->steps).record,
               states = tape_states(t, 0, t->keeps_states ? t->steps + 1 : 1);
    rows_copy(records, one_of_batch(batch->records, batch->batch, sequence, records));
    rows_copy(states, one_of_batch(batch->states, batch->batch, sequence, states));
}

static bool create_memory(tape *t)
{
    t->memory = new_scaled_rows(1, 3 * t->layer->spec.hidden);
    return t->memory.value != NULL;
}

vg_status tape_carry_on(tape *t, const tape *before, vg_error *error)
{
    if (relu_left_range(before))
        return VG_UNSUPPORTED;
    tape_read_state(before, before->steps, tape_states(t, 0, 1));
    if (before->memory.value && !create_memory(t))
        return out_of_memory(error, "a saturated layer's states");
    if (before->memory.value)
        rows_copy(t->memory, before->memory);
    return VG_OK;
}

/* Runs the cell's `refine`, if its gates saturate or have done so. */
static vg_status refine(tape *t, vg_error *error)
{
    const vg_layer *layer = t->layer;
    const bool carries_on = t->memory.value != NULL;
    if (!cell_of(layer)->refine ||
        (!carries_on && vector_largest(t->steps * record_width(layer), t->records) < SATURATES_FROM))
        return VG_OK;
    scratch s = scratch_create(cell_scratch_size(layer, 1, 1), true);
    if (!s.memory || !(t->refined = new_doubles(t->steps, 2 * refined_width(layer))) ||
        !(carries_on || create_memory(t))) {
        free(s.memory);
        return out_of_memory(error, "a saturated layer's states");
    }
    const size_t hidden = layer->spec.hidden;
    const refined_state memory = {{gate_columns(layer, t->memory, 0), gate_columns(layer, t->memory, 1)},
                                  gate_columns(layer, t->memory, 2)};
    if (!carries_on)
        rows_from_plain(memory.anchor.rest, rows_columns(tape_states(t, 0, 1), layer->state_size - hidden, hidden), &s);
    for (size_t step = 1; step <= t->steps; step++) {
        const cell_step at = tape_steps(t, step, 1);
        scratch local = s;
        cell_of(layer)->refine(layer, &at, memory, &local);
    }
    free(s.memory);
    return VG_OK;
}

/* The first step at which the layer's values are not finite, or 0. */
static size_t first_overflow(const tape *t)
{
    const vg_layer *layer = t->layer;
    if (cell_of(layer)->traits.is_plain && layer->spec.activation == VG_LINEAR)
        return 0; /* its Jacobian does not depend on them */
    for (size_t step = 1; step <= t->steps; step++) {
        const cell_step at = tape_steps(t, step, 1);
        if (!isfinite(vector_largest(layer->gate_rows, at.record.value)) ||
            (cell_of(layer)->pull_reads_state && !isfinite(vector_largest(at.after.width, at.after.value))))
            return step;
    }
    return 0;
}

vg_status tape_finish(tape *t, const cell_weights *w, rows x, bool is_top, vg_error *error)
{
    const vg_status status = is_top && relu_left_range(t) ? redo_relu_signs(t, w, x, error) : VG_OK;
    const size_t overflow = status ? 0 : first_overflow(t);
    if (overflow)
        return VG_FAIL(error, VG_NUMERICAL, "the state of layer %zu overflows at step %zu; use fewer steps",
                       t->layer->spec.level, overflow);
    return status ? status : refine(t, error);
}

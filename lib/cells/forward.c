#include "cells/forward.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/threads.h"
#include "linalg/vector.h"

vg_status check_sequence(const vg_sequence *input, size_t width, size_t state_size, vg_error *error)
{
    if (input->width != width)
        return VG_FAIL(error, VG_BAD_DATA, "the network takes %zu features a step, but the input has %zu", width,
                       input->width);
    if (input->steps > VG_MAX_STEPS)
        return VG_FAIL(error, VG_LIMIT, "%zu steps is past the limit of %d", input->steps, VG_MAX_STEPS);
    if (!isfinite(vector_largest(input->steps * input->width, input->values)))
        return VG_FAIL(error, VG_BAD_DATA, "the input has a value that is infinite or NaN");
    if (input->state && !isfinite(vector_largest(state_size, input->state)))
        return VG_FAIL(error, VG_BAD_DATA, "the initial state has a value that is infinite or NaN");
    return VG_OK;
}

vg_status check_weights(const vg_network *network, vg_error *error)
{
    if (!isfinite(vector_largest(network->parameter_count, network->parameters)))
        return VG_FAIL(error, VG_BAD_DATA, "the network has a weight that is infinite or NaN");
    return VG_OK;
}

/* A level needs memory of its own where its h is not one layer's, or not in the order of time. */
static bool create_levels(forward_pass *p, size_t row_count, bool reads_top)
{
    const vg_layer *layers = p->network->layers;
    const size_t levels = layers[p->layer_count - 1].spec.level + reads_top;
    for (size_t l = 0; l < p->layer_count; l++)
        p->levels[layers[l].spec.level + 1].width += layers[l].outputs;
    for (size_t l = 0; l < p->layer_count && layers[l].spec.level < levels; l++) {
        const size_t above = layers[l].spec.level + 1, width = p->levels[above].width;
        const bool is_joined = layers[l].spec.backward || layers[l].outputs < width;
        if (is_joined && !p->joined[above] && !(p->joined[above] = new_doubles(row_count, width)))
            return false;
    }
    return true;
}

vg_status forward_create(forward_pass *p, const vg_network *network, const cell_weights *weights, size_t layer_count,
                         size_t steps, size_t batch, bool reads_top, vg_error *error)
{
    size_t room = 0;
    for (size_t l = 0; l < layer_count; l++)
        room = max_size(room, tape_scratch_size(&network->layers[l], batch));
    *p = (forward_pass){.network = network,
                        .weights = weights,
                        .layer_count = layer_count,
                        .tapes = calloc(layer_count + 1, sizeof *p->tapes),
                        .levels = calloc(layer_count + 1, sizeof *p->levels),
                        .joined = (double **)calloc(layer_count + 1, sizeof *p->joined),
                        .scratch = scratch_create(room, false)};
    if (!p->tapes || !p->levels || !p->joined || !p->scratch.memory || !create_levels(p, steps * batch, reads_top))
        return VG_FAIL(error, VG_NO_MEMORY, "not enough memory to run %zu steps", steps);
    vg_status status = VG_OK;
    for (size_t l = 0; !status && l < layer_count; l++)
        status = tape_create(&p->tapes[l], &network->layers[l], steps, batch, reads_top || l + 1 < layer_count, error);
    return status;
}

void forward_free(forward_pass *p)
{
    for (size_t l = 0; l < p->layer_count && p->tapes && p->joined; l++) {
        tape_free(&p->tapes[l]);
        free(p->joined[l + 1]);
    }
    free(p->tapes);
    free(p->levels);
    free((void *)p->joined);
    free(p->scratch.memory);
    *p = (forward_pass){0};
}

void forward_start_from(forward_pass *p, size_t sequence, const double *state)
{
    for (size_t l = 0; state && l < p->layer_count; l++)
        memcpy(row_at(tape_states(&p->tapes[l], 0, 1), sequence), state + state_column(p->network, l),
               p->network->layers[l].state_size * sizeof *state);
}

/* Makes a layer's h part of the next level's input. */
static void hand_up(forward_pass *p, size_t index)
{
    const tape *t = &p->tapes[index];
    const size_t above = t->layer->spec.level + 1, outputs = t->layer->outputs;
    if (!p->joined[above]) {
        if (t->keeps_states)
            p->levels[above] = rows_columns(tape_states(t, 1, t->steps), 0, outputs);
        return;
    }
    p->levels[above] = rows_of(p->joined[above], t->steps * t->batch, p->levels[above].width);
    const rows own = rows_columns(p->levels[above], output_column(p->network, index), outputs);
    for (size_t step = 1; step <= t->steps; step++)
        rows_copy(rows_part(own, (tape_time(t, step) - 1) * t->batch, t->batch), tape_states(t, step, 1));
}

void forward_run(forward_pass *p, rows x)
{
    p->levels[0] = x;
    for (size_t l = 0; l < p->layer_count; l++)
        if (p->weights[l].layer) {
            tape_run(&p->tapes[l], &p->weights[l], p->levels[p->network->layers[l].spec.level], p->scratch);
            hand_up(p, l);
        }
}

void forward_take(forward_pass *p, rows x, const forward_pass *batch, size_t sequence)
{
    p->levels[0] = x;
    for (size_t l = 0; l < p->layer_count; l++)
        if (p->weights[l].layer) {
            tape_take(&p->tapes[l], &batch->tapes[l], sequence);
            hand_up(p, l);
        }
}

void read_out(const vg_network *network, rows h, rows y)
{
    rows_copy(y, rows_of(network->b_y, 1, y.width));
    matrix_multiply(y.count, y.width, h.width, h.value, h.stride, AS_IS, network->w_hy, h.width, TRANSPOSED, 1, y.value,
                    y.stride);
}

vg_status vg_network_run(const vg_network *network, const vg_sequence *input, double *hidden, double *readout,
                         vg_error *error)
{
    vg_status status = check_sequence(input, network->inputs, network->state_size, error);
    if (status || (status = check_weights(network, error)))
        return status;
    const fenv_t callers = enter_default_arithmetic();
    cell_weights *weights;
    forward_pass p = {0};
    if (!(status = network_weights_create(network, FOR_FORWARD, &weights, error)) &&
        !(status = forward_create(&p, network, weights, network->layer_count, input->steps, 1, true, error))) {
        forward_start_from(&p, 0, input->state);
        forward_run(&p, rows_of((double *)input->values, input->steps, input->width));
        const rows h = p.levels[level_count(network)];
        if (hidden)
            rows_copy(rows_of(hidden, h.count, h.width), h);
        if (readout && network->readout_size)
            read_out(network, h, rows_of(readout, h.count, network->readout_size));
    }
    forward_free(&p);
    network_weights_free(network, weights);
    fesetenv(&callers);
    return status;
}

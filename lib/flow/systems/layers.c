/* What a stack of layers declares, and its steps back and forward. */
#include "flow/systems/layers.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "cells/step.h"
#include "linalg/vector.h"

static const system_type layers_type;

/* A layer's signals are its gates and then, where it has one, φ of its cell state or its firing rate. */
static size_t list_signals(const vg_layer *layer, size_t index, size_t first_column, vg_signal *signals)
{
    const vg_cell_traits *cell = &cell_of(layer)->traits;
    const size_t units = layer->spec.hidden;
    const vg_slice kept = {first_column + layer->state_size - units, units};
    for (size_t gate = 0; gate < cell->gate_count; gate++) {
        const vg_gate *declared = &cell->gates[gate];
        signals[gate] = (vg_signal){.name = declared->name, .role = declared->role, .layer = index, .units = units};
        if (declared->role == VG_ROLE_KEEP)
            signals[gate].keeps = kept;
    }
    const bool squashes_state = cell->has_cell_state || cell->has_firing_rate;
    if (squashes_state)
        signals[cell->gate_count] = (vg_signal){
            .name = cell->has_cell_state ? "cell" : "rate", .role = VG_ROLE_ACTIVATION, .layer = index, .units = units};
    return cell->gate_count + squashes_state;
}

layers_system *layers_declare(const vg_network *network, vg_recurrence recurrence)
{
    layers_system *made = calloc(1, sizeof *made);
    if (!made || !(made->signals = calloc(recurrence.count * (MAX_GATES + 1), sizeof *made->signals))) {
        free(made);
        return NULL;
    }
    const vg_layer *layers = network->layers + recurrence.first;
    vg_system_info info = {.inputs = layers->spec.inputs,
                           .layer_count = recurrence.count,
                           .signals = made->signals,
                           .network = network,
                           .recurrence = recurrence};
    for (size_t l = 0; l < recurrence.count; l++) {
        info.signal_count += list_signals(&layers[l], l, info.state_size, made->signals + info.signal_count);
        info.outputs = layers[l].outputs;
        info.output = (vg_slice){info.state_size, info.outputs};
        info.memory = (vg_slice){info.state_size + info.outputs, layers[l].state_size - info.outputs};
        info.state_size += layers[l].state_size;
    }
    info.block_size = recurrence.count == 1 && !layers->w_hh && !info.memory.size ? 1 : info.state_size;
    info.start = (vg_slice){state_column(network, recurrence.first), info.state_size};
    made->base = (vg_system){&layers_type, info};
    return made;
}

static void release(vg_system *system)
{
    layers_system *own = (layers_system *)system;
    if (!own->borrows_weights)
        network_weights_free(system->info.network, own->weights);
    vg_network_free(own->owned);
    free(own->signals);
}

static vg_status lay_out_weights(layers_system *own, vg_error *error)
{
    const vg_network *network = own->base.info.network;
    const vg_recurrence r = own->base.info.recurrence;
    own->weights = calloc(network->layer_count, sizeof *own->weights);
    vg_status status = own->weights ? VG_OK : out_of_memory(error, "the network's weights");
    for (size_t l = 0; !status && l < r.first + r.count; l++) {
        const vg_layer *layer = &network->layers[l];
        if (l >= r.first)
            status = cell_weights_create(&own->weights[l], layer, FOR_FORWARD | FOR_PULL | FOR_INPUT_ADJOINT, error);
        else if (layer->spec.level < network->layers[r.first].spec.level)
            status = cell_weights_create(&own->weights[l], layer, FOR_FORWARD, error);
    }
    return status;
}

vg_status vg_system_from_network(const vg_network *network, vg_recurrence recurrence, vg_system **system,
                                 vg_error *error)
{
    *system = NULL;
    vg_status status = check_recurrence(network, recurrence, error);
    if (status || (status = check_weights(network, error)))
        return status;
    layers_system *made = layers_declare(network, recurrence);
    if (!made)
        return out_of_memory(error, "the system");
    if ((status = lay_out_weights(made, error)))
        vg_system_free(&made->base);
    else
        *system = &made->base;
    return status;
}

static void read_state(const vg_trajectory *trajectory, size_t t, double *state)
{
    for (size_t l = 0; l < info_of(trajectory)->layer_count; l++) {
        const tape *kept = tape_of(trajectory, l);
        tape_read_state(kept, t, rows_of(state, 1, kept->layer->state_size));
        state += kept->layer->state_size;
    }
}

static bool read_output(const vg_trajectory *trajectory, size_t t, double *output)
{
    const vg_system_info *info = info_of(trajectory);
    tape_read_state(tape_of(trajectory, info->layer_count - 1), t, rows_of(output, 1, info->outputs));
    return true;
}

/* What goes into a signal's function, which is returned. */
static vg_activation argument_of(const vg_trajectory *trajectory, size_t index, size_t t, rows *z)
{
    const vg_signal *signals = info_of(trajectory)->signals;
    const tape *kept = tape_of(trajectory, signals[index].layer);
    const cell_step at = tape_steps(kept, t, 1);
    size_t gate = 0;
    while (gate < index && signals[index - gate - 1].layer == signals[index].layer)
        gate++;
    const rows state = cell_of(kept->layer)->traits.has_firing_rate ? at.before : at.after; /* that J_t depends on */
    *z = gate < cell_of(kept->layer)->traits.gate_count
             ? gate_columns(kept->layer, at.record, gate)
             : rows_columns(state, state.width - signals[index].units, signals[index].units);
    return activation_of(kept->layer, signals[index].role);
}

static activated read_signal(const vg_trajectory *trajectory, size_t index, size_t t, scratch *s)
{
    rows z;
    const vg_activation activation = argument_of(trajectory, index, t, &z);
    const activated signal = factors_at(activation, z, s);
    const double steepest = exp2(log2_steepest_slope(activation));
    vector_scale(z.width, 1 / steepest, signal.slope.value, signal.slope.value);
    return signal;
}

const double *vg_trajectory_preactivations(const vg_trajectory *trajectory, size_t layer, size_t t)
{
    if (type_of(trajectory) != &layers_type || layer >= info_of(trajectory)->layer_count || t < 1 ||
        t > trajectory->steps)
        return NULL;
    return tape_steps(tape_of(trajectory, layer), t, 1).record.value;
}

static vg_status prepare(stepper *w, size_t *scratch_doubles, vg_error *error)
{
    (void)error;
    for (size_t l = 0; l < info_of(w->trajectory)->layer_count; l++)
        *scratch_doubles = max_size(*scratch_doubles, layer_scratch_size(tape_of(w->trajectory, l)->layer, w->count));
    return VG_OK;
}

typedef void layer_function(const cell_weights *w, const cell_step *at, rows state, rows input, scratch s);

/* A layer's input at step t is the h_t of the one below. */
static layer_pull rows_of_layer(const step_call *call, size_t l)
{
    const tape *tapes = tape_of(call->w->trajectory, 0);
    size_t below = 0, column = 0;
    for (size_t k = 0; k < l; k++) {
        below = column;
        column += tapes[k].layer->state_size;
    }
    return (layer_pull){.at = tape_steps(&tapes[l], call->t, 1),
                        .state = rows_columns(call->d.state, column, tapes[l].layer->state_size),
                        .input = l ? rows_columns(call->d.state, below, tapes[l].layer->spec.inputs) : call->d.input,
                        .s = call->w->scratch};
}

static void through_layer(layer_function *apply, step_call call, size_t l)
{
    const layer_pull own = rows_of_layer(&call, l);
    apply(weights_of(call.w->trajectory, l), &own.at, own.state, own.input, own.s);
}

static vg_status pull(stepper *w, size_t t, step_rows d, vg_error *error)
{
    (void)error;
    for (size_t l = info_of(w->trajectory)->layer_count; l--;)
        through_layer(pull_layer, (step_call){w, t, d}, l);
    return VG_OK;
}

static vg_status push(stepper *w, size_t t, step_rows d, vg_error *error)
{
    (void)error;
    for (size_t l = 0; l < info_of(w->trajectory)->layer_count; l++)
        through_layer(push_layer, (step_call){w, t, d}, l);
    return VG_OK;
}

static vg_status pull_batch(size_t count, const step_call *calls, vg_error *error)
{
    const vg_trajectory *any = calls->w->trajectory;
    vg_status status = VG_OK;
    for (size_t l = info_of(any)->layer_count; !status && l--;) {
        layer_pull pulls[MOST_TOGETHER];
        for (size_t i = 0; i < count; i++)
            pulls[i] = rows_of_layer(&calls[i], l);
        status = pull_layer_together(weights_of(any, l), count, pulls, error);
    }
    return status;
}

/* An LSTM's h_t moves with c_t, but for the output gate. With that gate saturated, their rows are nearly parallel. */
static size_t inner_size(const vg_system *system)
{
    return system->info.layer_count == 1 ? 2 * system->info.memory.size : 0;
}

/* The weights' own spread, and the bits from 1 down to each signal's smallest slope. A first stage has the last
 * two signals: the output gate and φ(c). */
static double depth(const vg_trajectory *trajectory, size_t t, bool of_first_stage)
{
    const size_t signals = info_of(trajectory)->signal_count,
                 in_second = signals - (inner_size(trajectory->system) ? 2 : 0);
    double bits = of_first_stage ? 0 : weights_of(trajectory, 0)->depth;
    for (size_t i = of_first_stage ? in_second : 0; i < (of_first_stage ? signals : in_second); i++) {
        rows z;
        const vg_activation activation = argument_of(trajectory, i, t, &z);
        const double flattest = log2_slope(activation, -vector_largest(z.width, z.value));
        bits -= isfinite(flattest) ? flattest : 0;
    }
    return bits;
}

static void through_stage(stepper *w, size_t t, step_stage stage, rows from, rows to)
{
    static layer_function *const stages[] = {[PULL_TO_INNER] = pull_layer_to_inner,
                                             [PULL_FROM_INNER] = pull_layer_from_inner,
                                             [PUSH_TO_INNER] = push_layer_to_inner};
    const cell_step at = tape_steps(tape_of(w->trajectory, 0), t, 1);
    stages[stage](weights_of(w->trajectory, 0), &at, from, to, w->scratch);
}

static const system_type layers_type = {
    .run = layers_run_one,
    .run_after = layers_run_after,
    .release_trajectory = layers_release_run,
    .release = release,
    .state = read_state,
    .output = read_output,
    .signal = read_signal,
    .prepare = prepare,
    .pull = pull,
    .push = push,
    .run_together = layers_run_together,
    .pull_together = pull_batch,
    .part = layers_part,
    .link = layers_link,
    .depth = depth,
    .inner_size = inner_size,
    .through_stage = through_stage,
};

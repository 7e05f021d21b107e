/* A one-way stack of a network's layers. Its state is theirs in order. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "cells/forward.h"
#include "cells/step.h"
#include "flow/system.h"
#include "linalg/vector.h"

typedef struct {
    vg_system base;
    cell_weights *weights; /* one for each layer of the network, and all zero for those that need not run */
    bool borrows_weights;
    vg_signal *signals;
    vg_network *owned; /* or NULL */
} stack_system;

typedef struct {
    vg_trajectory base;
    const tape *tapes; /* of the recurrence's layers */
    forward_pass pass; /* all zero in a part of another trajectory */
    tape picked;       /* of a group of units */
} stack_run;

static const system_type stack_type;

static const tape *tape_of(const vg_trajectory *trajectory, size_t layer)
{
    return &((const stack_run *)trajectory)->tapes[layer];
}

static const cell_weights *weights_of(const vg_trajectory *trajectory, size_t layer)
{
    return &((const stack_system *)trajectory->system)->weights[info_of(trajectory)->recurrence.first + layer];
}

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

/* NULL if memory runs out. */
static stack_system *declare(const vg_network *network, vg_recurrence recurrence)
{
    stack_system *made = calloc(1, sizeof *made);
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
    made->base = (vg_system){&stack_type, info};
    return made;
}

static void release(vg_system *system)
{
    stack_system *stack = (stack_system *)system;
    if (!stack->borrows_weights)
        network_weights_free(system->info.network, stack->weights);
    vg_network_free(stack->owned);
    free(stack->signals);
}

static vg_status lay_out_weights(stack_system *stack, vg_error *error)
{
    const vg_network *network = stack->base.info.network;
    const vg_recurrence own = stack->base.info.recurrence;
    stack->weights = calloc(network->layer_count, sizeof *stack->weights);
    vg_status status = stack->weights ? VG_OK : out_of_memory(error, "the network's weights");
    for (size_t l = 0; !status && l < own.first + own.count; l++) {
        const vg_layer *layer = &network->layers[l];
        if (l >= own.first)
            status = cell_weights_create(&stack->weights[l], layer, FOR_FORWARD | FOR_PULL | FOR_INPUT_ADJOINT, error);
        else if (layer->spec.level < network->layers[own.first].spec.level)
            status = cell_weights_create(&stack->weights[l], layer, FOR_FORWARD, error);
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
    stack_system *made = declare(network, recurrence);
    if (!made)
        return out_of_memory(error, "the system");
    if ((status = lay_out_weights(made, error)))
        vg_system_free(&made->base);
    else
        *system = &made->base;
    return status;
}

static size_t layers_to_run(const vg_system *system)
{
    return system->info.recurrence.first + system->info.recurrence.count;
}

static bool has_backward_layer(const vg_system *system)
{
    bool found = false;
    for (size_t l = 0; l < layers_to_run(system); l++)
        found |= system->info.network->layers[l].spec.backward;
    return found;
}

static rows rows_of_input(const vg_sequence *input)
{
    return rows_of((double *)input->values, input->steps, input->width);
}

static vg_status create_pass(const vg_system *system, size_t steps, size_t batch, forward_pass *p, vg_error *error)
{
    const cell_weights *weights = ((const stack_system *)system)->weights;
    return forward_create(p, system->info.network, weights, layers_to_run(system), steps, batch, false, error);
}

static forward_pass *pass_of(vg_trajectory *trajectory)
{
    return &((stack_run *)trajectory)->pass;
}

static vg_status create_run(const vg_system *system, size_t steps, vg_trajectory **trajectory, vg_error *error)
{
    stack_run *made = calloc(1, sizeof *made);
    if (!made)
        return out_of_memory(error, "the trajectory");
    *trajectory = &made->base;
    const vg_status status = create_pass(system, steps, 1, &made->pass, error);
    made->tapes = status ? NULL : made->pass.tapes + system->info.recurrence.first;
    return status;
}

static vg_status finish_run(const vg_system *system, forward_pass *p, vg_error *error)
{
    vg_status status = VG_OK;
    for (size_t l = system->info.recurrence.first; !status && l < p->layer_count; l++) {
        const rows x = p->levels[p->network->layers[l].spec.level];
        status = tape_finish(&p->tapes[l], &p->weights[l], x, l + 1 == p->layer_count, error);
    }
    return status;
}

static vg_status run_from(const vg_system *system, const vg_sequence *input, const forward_pass *before,
                          vg_trajectory **trajectory, vg_error *error)
{
    vg_status status = create_run(system, input->steps, trajectory, error);
    if (status)
        return status;
    forward_pass *p = pass_of(*trajectory);
    forward_start_from(p, 0, input->state);
    for (size_t l = 0; !status && before && l < p->layer_count; l++)
        status = tape_carry_on(&p->tapes[l], &before->tapes[l], error);
    forward_run(p, rows_of_input(input));
    return status ? status : finish_run(system, p, error);
}

static vg_status run(const vg_system *system, const vg_sequence *input, vg_trajectory **trajectory, vg_error *error)
{
    return run_from(system, input, NULL, trajectory, error);
}

static vg_status run_after(const vg_system *system, const vg_sequence *input, const vg_trajectory *before,
                           vg_trajectory **trajectory, vg_error *error)
{
    if (has_backward_layer(system))
        return VG_UNSUPPORTED;
    return run_from(system, input, before ? &((const stack_run *)before)->pass : NULL, trajectory, error);
}

/* Shorter sequences go on with zeros, and those steps are dropped. */
static vg_status run_batch(const vg_system *system, size_t count, const vg_sequence *inputs,
                           vg_trajectory **trajectories)
{
    size_t longest = 0, total = 0;
    for (size_t i = 0; i < count; i++) {
        longest = max_size(longest, inputs[i].steps);
        total += inputs[i].steps;
    }
    if (!total || count * longest > (has_backward_layer(system) ? total : 2 * total))
        return VG_UNSUPPORTED;
    forward_pass batch = {0};
    const rows x = rows_of(new_zeros(longest * count, inputs->width), longest * count, inputs->width);
    vg_status status = x.value ? create_pass(system, longest, count, &batch, NULL) : VG_NO_MEMORY;
    for (size_t i = 0; !status && i < count; i++) {
        rows_copy(one_of_batch(x.value, count, i, rows_of_input(&inputs[i])), rows_of_input(&inputs[i]));
        forward_start_from(&batch, i, inputs[i].state);
    }
    if (!status)
        forward_run(&batch, x);
    for (size_t i = 0; !status && i < count; i++) {
        if ((status = create_run(system, inputs[i].steps, &trajectories[i], NULL)))
            break;
        forward_take(pass_of(trajectories[i]), rows_of_input(&inputs[i]), &batch, i);
        status = finish_run(system, pass_of(trajectories[i]), NULL);
    }
    forward_free(&batch);
    free(x.value);
    return status;
}

static void release_trajectory(vg_trajectory *trajectory)
{
    forward_free(&((stack_run *)trajectory)->pass);
    tape_free(&((stack_run *)trajectory)->picked);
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
    if (type_of(trajectory) != &stack_type || layer >= info_of(trajectory)->layer_count || t < 1 ||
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

/* The layer of a group of units, with the weights that J_t depends on. */
static vg_status pick_units(const tape *whole, unit_group group, stack_run *part, vg_error *error)
{
    vg_layer_spec spec = whole->layer->spec;
    spec.hidden = group.count;
    spec.inputs = 1;
    spec.level = 0;
    vg_network *network;
    vg_status status = vg_network_create(&spec, 1, 0, &network, error);
    if (status)
        return status;
    const vg_layer *layer = network->layers;
    pick_blocks(group, recurrent_gates(layer), whole->layer->w_hh, layer->w_hh);
    pick_entries(group, layer->time_constants ? 1 : 0, whole->layer->time_constants, layer->time_constants);
    pick_entries(group, layer->peephole ? 3 : 0, whole->layer->peephole, layer->peephole);
    if ((status = vg_system_from_network(network, (vg_recurrence){0, 1}, &part->base.owned, error))) {
        vg_network_free(network);
        return status;
    }
    ((stack_system *)part->base.owned)->owned = network;
    part->base.system = part->base.owned;
    part->tapes = &part->picked;

    /* Everything on a tape is made of vectors with an entry for each unit. */
    const size_t steps = whole->steps, refined = whole->refined ? 2 * steps * cell_of(layer)->refined_blocks : 0;
    if ((status = tape_create(&part->picked, layer, steps, 1, whole->keeps_states, error)))
        return status;
    if (refined && !(part->picked.refined = new_doubles(refined, group.count)))
        return out_of_memory(error, "a block of the layer");
    pick_entries(group, steps * record_width(layer) / group.count, whole->records, part->picked.records);
    pick_entries(group, (whole->keeps_states ? steps + 1 : 1) * layer->state_size / group.count, whole->states,
                 part->picked.states);
    pick_entries(group, refined, whole->refined, part->picked.refined);
    return VG_OK;
}

static vg_status view_layer(const vg_trajectory *whole, size_t layer, stack_run *part, vg_error *error)
{
    const vg_system_info *info = info_of(whole);
    stack_system *view = declare(info->network, (vg_recurrence){info->recurrence.first + layer, 1});
    if (!view)
        return out_of_memory(error, "a layer");
    view->weights = ((const stack_system *)whole->system)->weights;
    view->borrows_weights = true;
    part->base.system = part->base.owned = &view->base;
    part->tapes = tape_of(whole, layer);
    return VG_OK;
}

static vg_status make_part(const vg_trajectory *whole, unit_group group, vg_trajectory **part, vg_error *error)
{
    stack_run *made = calloc(1, sizeof *made);
    if (!made)
        return out_of_memory(error, "a layer");
    made->base.steps = whole->steps;
    *part = &made->base;
    return group.units ? pick_units(tape_of(whole, group.layer), group, made, error)
                       : view_layer(whole, group.layer, made, error);
}

static size_t link_units(const vg_trajectory *trajectory, bool *linked)
{
    const vg_layer *layer = tape_of(trajectory, 0)->layer;
    if (layer->w_hr)
        return 0;
    if (linked)
        link_entries(layer->spec.hidden, recurrent_gates(layer), layer->w_hh, linked);
    return layer->spec.hidden;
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

static const system_type stack_type = {
    .run = run,
    .run_after = run_after,
    .release_trajectory = release_trajectory,
    .release = release,
    .state = read_state,
    .output = read_output,
    .signal = read_signal,
    .prepare = prepare,
    .pull = pull,
    .push = push,
    .run_together = run_batch,
    .pull_together = pull_batch,
    .part = make_part,
    .link = link_units,
    .depth = depth,
    .inner_size = inner_size,
    .through_stage = through_stage,
};

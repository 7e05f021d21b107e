/* The forward pass of a stack of layers: of one sequence, of a stretch of one, or of several together. */
#include <stdlib.h>

#include "base/memory.h"
#include "flow/systems/layers.h"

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
    const cell_weights *weights = ((const layers_system *)system)->weights;
    return forward_create(p, system->info.network, weights, layers_to_run(system), steps, batch, false, error);
}

static forward_pass *pass_of(vg_trajectory *trajectory)
{
    return &((layers_run *)trajectory)->pass;
}

static vg_status create_run(const vg_system *system, size_t steps, vg_trajectory **trajectory, vg_error *error)
{
    layers_run *made = calloc(1, sizeof *made);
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

vg_status layers_run_one(const vg_system *system, const vg_sequence *input, vg_trajectory **trajectory, vg_error *error)
{
    return run_from(system, input, NULL, trajectory, error);
}

vg_status layers_run_after(const vg_system *system, const vg_sequence *input, const vg_trajectory *before,
                           vg_trajectory **trajectory, vg_error *error)
{
    if (has_backward_layer(system))
        return VG_UNSUPPORTED;
    return run_from(system, input, before ? &((const layers_run *)before)->pass : NULL, trajectory, error);
}

/* Shorter sequences go on with zeros, and those steps are dropped. */
vg_status layers_run_together(const vg_system *system, size_t count, const vg_sequence *inputs,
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

void layers_release_run(vg_trajectory *trajectory)
{
    forward_free(&((layers_run *)trajectory)->pass);
    tape_free(&((layers_run *)trajectory)->picked);
}

/* Runs a system, and reads what the run stored. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/threads.h"
#include "cells/forward.h"
#include "flow/system.h"

vg_status check_input(const vg_system *system, const vg_sequence *input, vg_error *error)
{
    const vg_system_info *info = &system->info;
    if (info->network)
        return check_sequence(input, info->network->inputs, info->network->state_size, error);
    if (!info->inputs)
        return VG_OK;
    return check_sequence(input, info->sequence_width ? info->sequence_width : info->inputs,
                          info->start.first + info->start.size, error);
}

vg_status run_checked(const vg_system *system, const vg_sequence *input, const vg_trajectory *before, bool is_stretch,
                      vg_trajectory **trajectory, vg_error *error)
{
    *trajectory = NULL;
    vg_status status = check_input(system, input, error);
    if (status)
        return status;

    const fenv_t callers = enter_default_arithmetic();
    status = is_stretch ? system->type->run_after(system, input, before, trajectory, error)
                        : system->type->run(system, input, trajectory, error);
    fesetenv(&callers);
    if (*trajectory)
        **trajectory = (vg_trajectory){.system = system, .steps = input->steps};
    if (status) {
        vg_trajectory_free(*trajectory);
        *trajectory = NULL;
    }
    return status;
}

vg_status vg_system_run(const vg_system *system, const vg_sequence *input, vg_trajectory **trajectory, vg_error *error)
{
    return run_checked(system, input, NULL, false, trajectory, error);
}

static vg_status run_once(vg_system *system, const vg_sequence *input, vg_trajectory **trajectory, vg_error *error)
{
    const vg_status status = vg_system_run(system, input, trajectory, error);
    if (*trajectory)
        (*trajectory)->owned = system;
    else
        vg_system_free(system);
    return status;
}

vg_status vg_trajectory_run(const vg_network *network, vg_recurrence recurrence, const vg_sequence *input,
                            vg_trajectory **trajectory, vg_error *error)
{
    *trajectory = NULL;
    vg_system *system;
    const vg_status status = vg_system_from_network(network, recurrence, &system, error);
    return status ? status : run_once(system, input, trajectory, error);
}

vg_status vg_trajectory_from_jacobians(const double *jacobians, size_t steps, size_t size, vg_trajectory **trajectory,
                                       vg_error *error)
{
    *trajectory = NULL;
    vg_system *system;
    const vg_status status =
        vg_system_from_jacobians(&(vg_jacobians){.steps = steps, .size = size, .values = jacobians}, &system, error);
    return status ? status : run_once(system, &(vg_sequence){.steps = steps}, trajectory, error);
}

void vg_trajectory_free(vg_trajectory *trajectory)
{
    if (!trajectory)
        return;
    if (trajectory->system && type_of(trajectory)->release_trajectory)
        type_of(trajectory)->release_trajectory(trajectory);
    vg_system_free(trajectory->owned);
    free(trajectory);
}

vg_status trajectory_layer(const vg_trajectory *whole, size_t layer, vg_trajectory **part, vg_error *error)
{
    *part = NULL;
    if (info_of(whole)->layer_count < 2)
        return VG_OK;
    return type_of(whole)->part(whole, (unit_group){.layer = layer}, part, error);
}

const vg_system_info *vg_trajectory_describe(const vg_trajectory *trajectory)
{
    return info_of(trajectory);
}

size_t vg_trajectory_steps(const vg_trajectory *trajectory)
{
    return trajectory->steps;
}

size_t vg_trajectory_state_size(const vg_trajectory *trajectory)
{
    return info_of(trajectory)->state_size;
}

bool vg_trajectory_state(const vg_trajectory *trajectory, size_t t, double *state)
{
    if (!type_of(trajectory)->state || t > trajectory->steps)
        return false;
    type_of(trajectory)->state(trajectory, t, state);
    return true;
}

bool vg_trajectory_output(const vg_trajectory *trajectory, size_t t, double *output)
{
    return type_of(trajectory)->output && t >= 1 && t <= trajectory->steps &&
           type_of(trajectory)->output(trajectory, t, output);
}

vg_status vg_trajectory_signal(const vg_trajectory *trajectory, size_t index, size_t t, double *values,
                               double *log10_slopes, vg_error *error)
{
    const vg_system_info *info = info_of(trajectory);
    if (index >= info->signal_count || t < 1 || t > trajectory->steps)
        return VG_FAIL(error, VG_BAD_CALL, "the trajectory has no signal %zu at step %zu", index, t);
    const size_t units = info->signals[index].units;
    scratch s = scratch_create(scratch_size(1, units, 4, units), true);
    if (!s.memory)
        return out_of_memory(error, "the units");
    const fenv_t callers = enter_default_arithmetic();
    const activated signal = type_of(trajectory)->signal(trajectory, index, t, &s);
    for (size_t j = 0; values && j < units; j++)
        values[j] = scaled_entry(signal.value, 0, j);
    for (size_t j = 0; log10_slopes && j < units; j++)
        log10_slopes[j] = log10(2) * fmin(0, signal.slope.exponent[j] + log2(signal.slope.value[j]));
    fesetenv(&callers);
    free(s.memory);
    return VG_OK;
}

#include "flow/together.h"

#include "base/memory.h"
#include "base/threads.h"

enum { MOST_STATES = 1 << 21 }; /* entries that a group's trajectories may hold, of which a tape keeps a few each */

size_t group_size(const vg_system *system, size_t count, size_t steps, size_t threads)
{
    if (!system->type->run_together)
        return 1;
    const size_t fitting = MOST_STATES / max_size(1, steps * system->info.state_size);
    const size_t most = max_size(1, min_size(fitting, MOST_TOGETHER)), teams = vg_thread_count(threads);
    const size_t jobs = (count + most * teams - 1) / (most * teams) * teams; /* as many for each thread */
    return max_size(1, (count + jobs - 1) / max_size(jobs, 1));
}

void trajectories_free(size_t count, vg_trajectory **trajectories)
{
    for (size_t i = 0; i < count; i++) {
        vg_trajectory_free(trajectories[i]);
        trajectories[i] = NULL;
    }
}

static bool run_as_group(const vg_system *system, size_t count, const vg_sequence *inputs, vg_trajectory **trajectories)
{
    vg_status status = count > 1 && system->type->run_together ? VG_OK : VG_UNSUPPORTED;
    for (size_t i = 0; !status && i < count; i++)
        status = check_input(system, &inputs[i], NULL);
    const fenv_t callers = enter_default_arithmetic();
    if (!status)
        status = system->type->run_together(system, count, inputs, trajectories);
    fesetenv(&callers);
    for (size_t i = 0; i < count && trajectories[i]; i++)
        *trajectories[i] = (vg_trajectory){.system = system, .steps = inputs[i].steps};
    if (status)
        trajectories_free(count, trajectories);
    return !status;
}

/* Whatever stops the group, one sequence at a time either works or names the cause. */
vg_status run_together(const vg_system *system, size_t count, const vg_sequence *inputs, vg_trajectory **trajectories,
                       vg_error *error)
{
    for (size_t i = 0; i < count; i++)
        trajectories[i] = NULL;
    if (run_as_group(system, count, inputs, trajectories))
        return VG_OK;
    vg_status status = VG_OK;
    for (size_t i = 0; !status && i < count; i++)
        status = vg_system_run(system, &inputs[i], &trajectories[i], error);
    if (status)
        trajectories_free(count, trajectories);
    return status;
}

vg_status pull_together(size_t count, const step_call *calls, vg_error *error)
{
    if (count > 1 && type_of(calls->w->trajectory)->pull_together)
        return type_of(calls->w->trajectory)->pull_together(count, calls, error);
    vg_status status = VG_OK;
    for (size_t i = 0; !status && i < count; i++)
        status = pull_step(calls[i].w, calls[i].t, calls[i].d, error);
    return status;
}

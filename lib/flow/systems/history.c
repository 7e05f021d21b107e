#include "flow/systems/history.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

static rows new_rows(size_t count, size_t width)
{
    return rows_of(new_zeros(count, width), count, width);
}

vg_status history_create(const vg_system *system, const vg_sequence *input, bool keeps_outputs,
                         vg_trajectory **trajectory, vg_error *error)
{
    const vg_system_info *info = &system->info;
    history *made = malloc(sizeof *made);
    *trajectory = (vg_trajectory *)made;
    if (!made)
        return out_of_memory(error, "the trajectory");
    *made = (history){.inputs = new_rows(input->steps, info->inputs ? input->width : 0),
                      .states = new_rows(input->steps + 1, info->state_size),
                      .outputs = new_rows(input->steps, keeps_outputs ? info->outputs : 0)};
    if (!made->inputs.value || !made->states.value || !made->outputs.value)
        return out_of_memory(error, "the trajectory");
    if (info->inputs && input->steps)
        memcpy(made->inputs.value, input->values, input->steps * input->width * sizeof(double));
    if (input->state)
        memcpy(made->states.value, input->state, info->state_size * sizeof(double));
    return VG_OK;
}

void history_release(vg_trajectory *trajectory)
{
    const history *kept = (history *)trajectory;
    free(kept->inputs.value);
    free(kept->states.value);
    free(kept->outputs.value);
}

void history_state(const vg_trajectory *trajectory, size_t t, double *state)
{
    memcpy(state, state_at(trajectory, t), info_of(trajectory)->state_size * sizeof *state);
}

bool history_output(const vg_trajectory *trajectory, size_t t, double *output)
{
    const vg_system_info *info = info_of(trajectory);
    const bool is_kept = ((const history *)trajectory)->outputs.width > 0;
    const double *y = is_kept ? output_at(trajectory, t) : state_at(trajectory, t) + info->output.first;
    memcpy(output, y, info->outputs * sizeof *output);
    return true;
}

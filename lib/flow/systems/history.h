/* A trajectory that keeps only each step's x, s and y, for a system that runs a step again when rows reach it. */
#ifndef FLOW_SYSTEMS_HISTORY_H
#define FLOW_SYSTEMS_HISTORY_H

#include "flow/system.h"

typedef struct {
    vg_trajectory base;
    rows inputs, states, outputs; /* row t - 1 is x_t, row t is s_t, and row t - 1 is y_t */
} history;

/* For a system's `run`: copies the input and s_0. Only a system that `keeps_outputs` has room for them. */
vg_status history_create(const vg_system *system, const vg_sequence *input, bool keeps_outputs,
                         vg_trajectory **trajectory, vg_error *error);

static inline double *input_at(const vg_trajectory *trajectory, size_t t)
{
    return row_at(((const history *)trajectory)->inputs, t - 1);
}

static inline double *state_at(const vg_trajectory *trajectory, size_t t)
{
    return row_at(((const history *)trajectory)->states, t);
}

static inline double *output_at(const vg_trajectory *trajectory, size_t t)
{
    return row_at(((const history *)trajectory)->outputs, t - 1);
}

/* Members of a system_type. An output that is not kept is the system's slice of the state. */
void history_release(vg_trajectory *trajectory);
void history_state(const vg_trajectory *trajectory, size_t t, double *state);
bool history_output(const vg_trajectory *trajectory, size_t t, double *output);

#endif

/* A one-way stack of a network's layers, as a system. Its state is theirs in order. */
#ifndef FLOW_SYSTEMS_LAYERS_H
#define FLOW_SYSTEMS_LAYERS_H

#include "cells/forward.h"
#include "flow/system.h"

typedef struct {
    vg_system base;
    cell_weights *weights; /* one for each layer of the network, and all zero for those that need not run */
    bool borrows_weights;
    vg_signal *signals;
    vg_network *owned; /* or NULL */
} layers_system;

typedef struct {
    vg_trajectory base;
    const tape *tapes; /* of the recurrence's layers */
    forward_pass pass; /* all zero in a part of another trajectory */
    tape picked;       /* of a group of units */
} layers_run;

static inline const tape *tape_of(const vg_trajectory *trajectory, size_t layer)
{
    return &((const layers_run *)trajectory)->tapes[layer];
}

static inline const cell_weights *weights_of(const vg_trajectory *trajectory, size_t layer)
{
    return &((const layers_system *)trajectory->system)->weights[info_of(trajectory)->recurrence.first + layer];
}

/* A system with no weights yet, or NULL if memory runs out. */
layers_system *layers_declare(const vg_network *network, vg_recurrence recurrence);

/* Members of its system_type, from layers_run.c and layers_part.c. */
vg_status layers_run_one(const vg_system *system, const vg_sequence *input, vg_trajectory **trajectory,
                         vg_error *error);
vg_status layers_run_after(const vg_system *system, const vg_sequence *input, const vg_trajectory *before,
                           vg_trajectory **trajectory, vg_error *error);
vg_status layers_run_together(const vg_system *system, size_t count, const vg_sequence *inputs,
                              vg_trajectory **trajectories);
void layers_release_run(vg_trajectory *trajectory);
vg_status layers_part(const vg_trajectory *whole, unit_group group, vg_trajectory **part, vg_error *error);
size_t layers_link(const vg_trajectory *trajectory, bool *linked);

#endif

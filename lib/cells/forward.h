/* The forward pass of a network over a batch of sequences, for training and for analysis. Arrays are time-first. */
#ifndef CELLS_FORWARD_H
#define CELLS_FORWARD_H

#include "cells/network.h"
#include "cells/tape.h"

typedef struct {
    const vg_network *network;
    const cell_weights *weights; /* one for each layer */
    size_t layer_count;          /* those that run, from the first */
    tape *tapes;
    rows *levels;    /* (T·B, width) each: the input, and then each level's h, directions side by side */
    double **joined; /* the memory of those levels that are not simply one tape's states */
    scratch scratch;
} forward_pass;

/* With room for `batch` sequences of `steps` steps, which start from zero. Unless the caller `reads_top`, the last
 * layer's h is not gathered. Call forward_free even after a failure. */
vg_status forward_create(forward_pass *p, const vg_network *network, const cell_weights *weights, size_t layer_count,
                         size_t steps, size_t batch, bool reads_top, vg_error *error);
void forward_free(forward_pass *p);

/* `state` holds one sequence's s_0 of all the network's layers, or is NULL for zero. */
void forward_start_from(forward_pass *p, size_t sequence, const double *state);
/* Runs each layer from its tape's s_0, for its tape's steps. */
void forward_run(forward_pass *p, rows x);
/* In place of running it, gives `p` the first steps of one sequence of a batch that has run. x is that sequence's. */
void forward_take(forward_pass *p, rows x, const forward_pass *batch, size_t sequence);

/* y = W_hy h + b_y */
void read_out(const vg_network *network, rows h, rows y);

/* Refuses a sequence of another width, past the limit, or not finite. */
vg_status check_sequence(const vg_sequence *input, size_t width, size_t state_size, vg_error *error);
vg_status check_weights(const vg_network *network, vg_error *error);

#endif

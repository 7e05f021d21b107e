/* One layer's forward pass over a batch of sequences, kept for the way back. Arrays are time-first. */
#ifndef CELLS_TAPE_H
#define CELLS_TAPE_H

#include "cells/weights.h"

typedef struct {
    const vg_layer *layer;
    size_t steps, batch;
    bool keeps_states; /* otherwise only s_0 and the last two are kept, since h_t is φ(z_t) */
    double *records;   /* (T, B, record width): entry t - 1 is step t's */
    double *states;    /* (T + 1, B, state size): entry t is s_t. */
    double *refined;   /* (T, 2, refined width): the values and exponents from tape_refine, or NULL */
    rows memory;       /* the parts of the refined state after the last step, side by side; `value` may be NULL */
} tape;

/* s_0 starts as zero. Unless the caller `reads_states` in place, they are kept only where they must be. */
vg_status tape_create(tape *t, const vg_layer *layer, size_t steps, size_t batch, bool reads_states, vg_error *error);
/* Accepts one that is all zero. */
void tape_free(tape *t);

/* s_step to s_{step + steps - 1}, as steps·B rows */
rows tape_states(const tape *t, size_t step, size_t steps);
/* The first columns of s_step, whether kept or not. */
void tape_read_state(const tape *t, size_t step, rows out);
/* What the cell knew at `steps` steps from `step` (from 1), as steps·B rows. */
cell_step tape_steps(const tape *t, size_t step, size_t steps);

/* One sequence's rows, of the shape of `like`, in a time-first array of a batch. */
static inline rows one_of_batch(double *array, size_t batch, size_t sequence, rows like)
{
    return (rows){like.count, like.width, batch * like.width, array + sequence * like.width, NULL};
}

/* The input's step that the layer reads at its own step `step`, and the other way round. */
static inline size_t tape_time(const tape *t, size_t step)
{
    return t->layer->spec.backward ? t->steps + 1 - step : step;
}

/* z = W_xh x + b, with which a step's record starts */
void tape_start_records(const cell_weights *w, rows z, rows x, scratch *s);
/* Runs every step from s_0, on x (T·B, d) in the order of time. The scratch is plain, of tape_scratch_size. */
void tape_run(tape *t, const cell_weights *w, rows x, scratch s);
size_t tape_scratch_size(const vg_layer *layer, size_t batch);

/* Fills one sequence's tape with the first steps of one sequence of a batch. */
void tape_take(tape *t, const tape *batch, size_t sequence);

/* Starts one sequence's tape where `before` ended. VG_UNSUPPORTED if that state is past the range of a double. */
vg_status tape_carry_on(tape *t, const tape *before, vg_error *error);

/* Readies one sequence's tape, just run on x, for pulls at any magnitude. Refuses a state that has overflowed, unless
 * the Jacobian is known all the same. `is_top` says that no other layer has read it. */
vg_status tape_finish(tape *t, const cell_weights *w, rows x, bool is_top, vg_error *error);

#endif

/* The search from one start for a state where r(s) = F(s, x) - s is least. */
#ifndef DYNAMICS_NEWTON_H
#define DYNAMICS_NEWTON_H

#include "flow/system.h"

/* F, for any number of threads. */
typedef struct {
    const vg_system *system;
    vg_sequence input; /* one step */
    size_t n, block;   /* the state's size, and that of the blocks on the Jacobian's diagonal */
    double scale;      /* the spread of the states that matter */
} step_map;

/* One thread's workspace. Each matrix is (n, block): its diagonal blocks, one below another. */
typedef struct {
    const step_map *map;
    vg_trajectory *step; /* from the state that was last accepted */
    stepper stepper;
    rows pulled;
    double *start;                  /* a vg_sequence's state */
    double *r, *trial, *trial_r;    /* (n) */
    double *move, *slope;           /* (n) */
    double *jacobian, *gram, *root; /* A = ∂r/∂s, AᵀA, and Cholesky's factor of AᵀA + μI */
} newton;

/* Call newton_free even after a failure. */
vg_status newton_create(newton *w, const step_map *map, vg_error *error);
void newton_free(newton *w);

/* Replaces `state` by F of it, `steps` times. */
vg_status newton_settle(newton *w, size_t steps, double *state, vg_error *error);

/* Sets `jacobian` at this state. */
vg_status newton_linearise(newton *w, const double *state, vg_error *error);

/* A point that is known already. A search that is bound to end there stops early. */
typedef struct {
    const double *state;
    double *inverse; /* A⁻¹ there, as (n, block); NULL where that is singular, or not kept */
    double radius;   /* within which another point is the same */
} landmark;

/* A⁻¹ after newton_linearise, for the caller to free; or NULL. */
double *newton_inverse(newton *w);

/* Moves `state` to the minimum. `residual` is ‖r‖₂ there, 0 at a landmark, and infinite if the search found none. */
vg_status newton_search(newton *w, const landmark *landmarks, size_t count, double *state, double *residual,
                        vg_error *error);

/* The same, but along the state's own path, however slow that is. It ends only at a fixed point. */
vg_status newton_relax(newton *w, const landmark *landmarks, size_t count, double *state, double *residual,
                       vg_error *error);

/* Whether a residual is no more than rounding. */
bool is_at_rest(const step_map *map, const double *state, double residual);

#endif

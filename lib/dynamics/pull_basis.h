/* Pulls a basis through J_t without losing its slow directions.
 *
 * Under saturation the rows of J_t lie far apart in size, and a plain product would round the small ones away. So the
 * basis is first told those sizes, and reduces itself to suit them. They need be right only to a few
 * orders of magnitude, and pushing random rows measures them: entry i of v J_tᵀ is about as large as row i. */
#ifndef DYNAMICS_PULL_BASIS_H
#define DYNAMICS_PULL_BASIS_H

#include "dynamics/basis.h"
#include "flow/system.h"

typedef struct {
    stepper stepper;
    size_t inner;  /* the width between the two stages of a step, or 0 where it has one */
    size_t widest; /* the stride that the basis needs */
    rows random, pushed, between;
    /* Where little is lost by it, a stretch of steps shares one plain reduction. */
    size_t stretch;       /* the next one's length */
    size_t wait, penalty; /* single steps until the next try, and after the next failure */
} basis_puller;

/* For a trajectory of one layer, and a basis of up to `count` rows. Call basis_puller_free even after a failure. */
vg_status basis_puller_create(basis_puller *p, const vg_trajectory *trajectory, size_t count, vg_error *error);
/* Accepts one that is all zero. */
void basis_puller_free(basis_puller *p);

/* basis ← basis J_t J_{t-1} ..., for as many steps as suit, up to `most`. Lowers t by their number, which may be 0. */
vg_status pull_basis(basis_puller *p, size_t *t, size_t most, basis *b, vg_error *error);

#endif

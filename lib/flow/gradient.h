/* The parts of a backward pass, for a batch of them or for one of another shape than vg_gradient_compute's. */
#ifndef FLOW_GRADIENT_H
#define FLOW_GRADIENT_H

#include "flow/rounding.h"
#include "flow/system.h"
#include "vegrad/curve.h"
#include "vegrad/gradient.h"

/* Every entry starts as NaN. False if memory is short; free it in any case. */
bool gradient_allocate(vg_gradient *gradient, size_t steps);

/* Only `stepper` need be set, where the adjoints have no error rows under them. */
typedef struct {
    const stepper *stepper;
    rounding rounding;
    double uncertainty; /* of the last norm */
    bool is_suspect;
} adjoint_meter;

/* Sets series[lag]. */
vg_status log10_norm_of(adjoint_meter *m, rows block, size_t lag, double *series, vg_error *error);
/* Fills in the norms of the state's adjoint at this lag. */
vg_status measure_adjoint(adjoint_meter *m, rows state, vg_gradient *gradient, size_t lag, vg_error *error);

vg_status check_adjoint(const vg_system *system, rows adjoint, vg_error *error);
/* Replaces an adjoint of more rows than columns by a square one that gives the same norms. Free `*reduced`. */
vg_status reduce_adjoint(rows *adjoint, double **reduced, vg_error *error);

typedef struct {
    const vg_trajectory *trajectory;
    rows adjoint;        /* of y_T; with `terms`, of s_T */
    const double *terms; /* as in vg_gradient_of_terms, or NULL */
    vg_gradient *gradient;
    /* The rest starts as zero. */
    vg_product *product;
    adjoint_meter meter;
} backward_pass;

/* Makes the gradients of up to MOST_TOGETHER passes, along one system and with adjoints of one shape. */
vg_status pull_back(size_t count, backward_pass *passes, vg_error *error);

#endif

/* Splits one sequence's rate into shares. One or two are measured on their own, and the last is what remains. */
#ifndef DIAGNOSE_CAUSES_SHARES_H
#define DIAGNOSE_CAUSES_SHARES_H

#include "diagnose/diagnosis.h"

/* The shares that a layer's declared roles allow. */
typedef struct {
    vg_cause measured, remainder; /* the same where nothing else remains; VG_CAUSE_COUNT where there are no shares */
    vg_block block;               /* of the layer's product */
    /* A plain layer with every slope 1. Its Jacobian is the same at each step, whatever the input. */
    vg_network *linear_network;
    vg_trajectory *linear;
    vg_curve linear_curve;
} share_plan;

/* What one sequence's shares are made of. */
typedef struct {
    const vg_curve *whole;
    const vg_curve *layer; /* the layer's own curve, or NULL where the whole lies in that layer */
    double *gains;         /* (T + 1): each step's share of the measured cause, by lag */
    bool diagonal;
} evidence;

/* For sequences of up to `steps`. Free it even after a failure. */
vg_status share_plan_create(share_plan *plan, const vg_system_info *info, size_t layer, vg_block block,
                            vg_method method, size_t steps, vg_error *error);
void share_plan_free(share_plan *plan);

/* Fills `gains`, which the caller frees, and `diagonal`. */
vg_status gather_evidence(const share_plan *plan, const vg_trajectory *layer, size_t threads, evidence *e,
                          vg_error *error);

/* The lags count from the end of any padding. */
vg_split split_between(const share_plan *plan, const evidence *e, size_t from, size_t to);

#endif

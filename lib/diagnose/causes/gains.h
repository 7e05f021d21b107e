/* The gain of one factor of J_t: the logarithm of what it multiplies the gradient's norm by. */
#ifndef DIAGNOSE_CAUSES_GAINS_H
#define DIAGNOSE_CAUSES_GAINS_H

#include "vegrad/curve.h"

/* These take the trajectory of a single layer, and write to gains[1] to gains[T], by lag. The first two are measured on
 * a sketch of the product: a few random mixtures of its rows. */

/* ln ‖P J_t‖_F / ‖P A‖_F, where A is the Jacobian of `linear`: the same layer with every slope 1. */
vg_status slope_gains(const vg_trajectory *layer, const vg_trajectory *linear, vg_block block, double *gains,
                      vg_error *error);

/* ln ‖C diag(f_t)‖_F / ‖C‖_F, where f_t is the gate that keeps, and C is the columns of P that it multiplies. */
vg_status gate_gains(const vg_trajectory *layer, vg_block block, double *gains, vg_error *error);

/* ln ‖J_t‖₂ */
vg_status step_gains(const vg_trajectory *layer, size_t threads, double *gains, vg_error *error);

/* Whether every J_t is diagonal, be that declared or not. */
vg_status has_diagonal_steps(const vg_trajectory *layer, bool *diagonal, vg_error *error);

#endif

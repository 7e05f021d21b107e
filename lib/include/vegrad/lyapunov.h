/* How fast each direction of the state's Jacobian product grows: in the long run, and lag by lag. */
#ifndef VEGRAD_LYAPUNOV_H
#define VEGRAD_LYAPUNOV_H

#include "vegrad/curve.h"

VG_API_BEGIN

/* All zero is the default. */
typedef struct {
    size_t count;     /* the largest `count` exponents; 0 means all. One costs about as much as the forward pass */
    bool has_burn_in; /* otherwise the burn-in is a tenth of the steps */
    size_t burn_in;   /* steps left out at each end: the state settles in the first, the directions in the last */
    size_t threads;   /* 0 means every core; results do not depend on it */
    vg_progress progress;
    /* The trajectory's input. If it has no `state`, and zero is a fixed point that the state never left but a disturbed
     * one would, the exponents are those of a run from a small random state. NULL keeps to the trajectory. */
    const vg_sequence *input;
} vg_lyapunov_options;

typedef struct {
    size_t count, size; /* `count` of the `size` that there are */
    /* (count) in nats a step, largest first. -inf for a direction that a step wipes out, and NaN from the first one
     * that rounding would decide. */
    double *exponents;
    double *errors;      /* (count) standard errors, from the means of batches of steps; NaN where there is none */
    size_t burn_in;      /* steps burn_in + 1 to T - burn_in were measured */
    size_t measured;     /* their number */
    double kaplan_yorke; /* where the running sum of the exponents crosses zero; NaN if that takes more of them */
    double entropy;      /* the sum of the positive exponents; NaN if more of them may be positive */
    bool nudged;         /* they are those of that other run */
} vg_lyapunov;

vg_status vg_lyapunov_compute(const vg_trajectory *trajectory, const vg_lyapunov_options *options, vg_lyapunov *result,
                              vg_error *error);
void vg_lyapunov_free(vg_lyapunov *result);

/* The mean of several sequences' results, which have one count, weighed by their measured steps. Its errors also cover
 * their spread. */
vg_status vg_lyapunov_pool(const vg_lyapunov *results, size_t count, vg_lyapunov *pooled, vg_error *error);

typedef struct {
    double gain, input_scale;
    double exponent; /* the result */
} vg_scan_point;

/* The largest exponent, from a zero state, with W_hh times each point's gain, on the sequence of vg_batch_noise with
 * its scale. It has the bits of vg_lyapunov_compute's and takes far less time, most of all where neighbours share a
 * gain. It is NaN where that function is needed: for all but one dense RNN layer with no leak, with no noise, and where
 * the numbers grow too large or small. Of the options, only the burn-in is used. */
vg_status vg_lyapunov_scan(const vg_network *network, size_t steps, uint64_t seed, const vg_lyapunov_options *options,
                           vg_scan_point *points, size_t count, vg_error *error);

/* Further below σ₁ than this, a singular value of the product may be rounding noise. */
#define VG_SINGULAR_FLOOR 1e-10

/* The leading singular values of the finite product P_k. */
typedef struct {
    size_t max_lag, count;
    double *log10_values;   /* (max_lag + 1, count), largest first; NaN below VG_SINGULAR_FLOOR·σ₁ */
    double *effective_rank; /* (max_lag + 1) exp of the entropy of σ_i / Σσ, over all of them; 0 where P_k = 0 */
} vg_singular_curves;

/* `count` is cut to the number that P_k has. The options' `method` is not used. */
vg_status vg_singular_curves_compute(const vg_trajectory *trajectory, const vg_curve_options *options, size_t count,
                                     vg_singular_curves *result, vg_error *error);
void vg_singular_curves_free(vg_singular_curves *result);

VG_API_END
#endif

/* The gradient that training sees: one given ∂L/∂h_T pulled back, where a curve takes the worst of them all. */
#ifndef VEGRAD_GRADIENT_H
#define VEGRAD_GRADIENT_H

#include "vegrad/array.h"
#include "vegrad/trajectory.h"

VG_API_BEGIN

/* Each array has an entry for each lag = T - k from 0 to max_lag. A logarithm is -inf only for an exact zero, and NaN
 * for what the system does not have. Digits that rounding decided are left out, as in vg_curve. */
typedef struct {
    size_t max_lag;
    double *log10_state;  /* log10 ‖∂L/∂s_k‖₂, over every layer and an LSTM's c too */
    double *log10_hidden; /* log10 ‖∂L/∂h_k‖₂, of the top layer */
    double *log10_input;  /* log10 ‖∂L/∂x_k‖₂, of the recurrence's input; NaN at k = 0 */
} vg_gradient;

/* `adjoint` is (count, width), where the width is that of the system's output, here h. One row is ∂L/∂h_T. Several are
 * the Jacobian of a vector, such as W_hy for y_T, and the norms are then those of matrices. */
vg_status vg_gradient_compute(const vg_trajectory *trajectory, const double *adjoint, size_t count, size_t width,
                              vg_gradient *gradient, vg_error *error);
/* The same for a loss with terms at any steps. `terms` is (T, state_size): row t - 1 is the derivative of L for s_t,
 * leaving out what L gets from s_t through later steps. */
vg_status vg_gradient_of_terms(const vg_trajectory *trajectory, const double *terms, vg_gradient *gradient,
                               vg_error *error);
void vg_gradient_free(vg_gradient *gradient);

typedef struct {
    const double *adjoint; /* (rows, width), as above */
    size_t rows, width;
    bool row_each;  /* row i is the ∂L/∂h_T of sequence i alone; otherwise each sequence takes all the rows */
    size_t threads; /* 0 for every core */
    vg_progress progress;
    double *outputs; /* (count, width), which gets each sequence's h_T, or NaN if the system shows none; may be NULL */
} vg_gradient_options;

/* The forward pass and the gradient of each of `count` sequences. This is several times faster than one at a time. */
vg_status vg_system_gradients(const vg_system *system, const vg_sequence *inputs, size_t count,
                              const vg_gradient_options *options, vg_gradient *gradients, vg_error *error);

/* ∂y_T/∂h_T: the columns of W_hy that read this recurrence, as (readout_size, width). VG_UNSUPPORTED if the network has
 * no head, or the recurrence is not on its top level. */
vg_status vg_head_adjoint(const vg_network *network, vg_recurrence recurrence, vg_array *adjoint, vg_error *error);

/* How many past steps matter. */
typedef struct {
    size_t steps;  /* so many last inputs hold the given share of Σ_k ‖∂L/∂x_k‖; 0 if none has any effect */
    bool complete; /* false if the gradient is still alive at the first input, so that longer input may need more */
} vg_window;

/* Each of the `count` gradients, one for each sequence, weighs the same. `share` is in (0, 1), such as 0.99. */
vg_status vg_gradient_window(const vg_gradient *gradients, size_t count, double share, vg_window *window,
                             vg_error *error);

VG_API_END
#endif

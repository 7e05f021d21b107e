/* The steps that an exponent is averaged over. They are cut into batches, whose means give its standard error. */
#ifndef DYNAMICS_AVERAGING_H
#define DYNAMICS_AVERAGING_H

#include "vegrad/lyapunov.h"

#define RESOLUTION 1e-12 /* nats a step: an exponent or an error below this is zero */

typedef struct {
    size_t burn_in, measured, batches;
} averaging;

typedef struct {
    double exponent, error;
    bool noise;
} estimate;

vg_status averaging_choose(size_t steps, const vg_lyapunov_options *options, averaging *a, vg_error *error);

/* Marks 0 to `batches` are the ends of the batches. Rows go back in time, so their steps fall. */
size_t step_of_mark(const averaging *a, size_t mark);

/* From log2 of one row's growth at each mark; these stand `stride` apart. */
estimate estimate_from(const averaging *a, const double *marks, size_t stride);

double snapped(double value);

#endif

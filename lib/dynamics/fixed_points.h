/* The stages of a search for fixed points. */
#ifndef DYNAMICS_FIXED_POINTS_H
#define DYNAMICS_FIXED_POINTS_H

#include "dynamics/newton.h"
#include "vegrad/fixed_points.h"

/* Fills the eigenvalues and what follows from them, and the kind of a point that is not slow, from A = ∂F/∂s - I there.
 * `jacobian` is overwritten. */
vg_status characterise(const step_map *map, double *jacobian, vg_fixed_point *point, vg_error *error);

/* That second part, from `count` eigenvalues by falling modulus. */
void classify(size_t count, const double *real, const double *imaginary, vg_fixed_point *point);

/* Sets the components from `visited` (count, n) and the points, and then sorts the points. */
vg_status arrange_points(const double *visited, size_t count, vg_fixed_points *found, vg_error *error);

#endif

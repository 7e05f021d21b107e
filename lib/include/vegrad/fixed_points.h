/* What holds a memory: the states s that one step under a constant input x leaves in place, F(s, x) = s, or nearly so.
 * docs/memory.md has the method. */
#ifndef VEGRAD_FIXED_POINTS_H
#define VEGRAD_FIXED_POINTS_H

#include "vegrad/trajectory.h"

VG_API_BEGIN

/* The largest block of a Jacobian that the search takes on. */
enum { VG_MAX_SEARCHED_STATE = 2048, VG_MAX_STARTS = 100000, VG_COMPONENTS = 3 };

typedef enum {
    VG_POINT_STABLE,   /* every eigenvalue of ∂F/∂s lies inside the unit circle: an attractor */
    VG_POINT_MARGINAL, /* none lies outside, and some lie on it, as along a line of fixed points */
    VG_POINT_SADDLE,   /* some lie outside */
    VG_POINT_UNSTABLE, /* all do */
    VG_POINT_SLOW,     /* no fixed point: the residual has a small minimum above zero */
    VG_POINT_KIND_COUNT
} vg_point_kind;

const char *vg_point_kind_name(vg_point_kind kind);

typedef struct {
    vg_point_kind kind;
    double *state;   /* (state_size) */
    double residual; /* ‖F(s, x) - s‖₂ */
    size_t starts;   /* how many searches ended here */

    double *real, *imaginary; /* (state_size): the eigenvalues λ of ∂F/∂s, the largest |λ| first */
    double spectral_radius;
    size_t unstable_directions; /* how many lie outside the unit circle */

    /* In steps; NaN where there is no such λ. A time is 1 / |ln |λ||, in which a small offset changes by a factor e. */
    double decay_time;  /* of the slowest direction that shrinks */
    double escape_time; /* of the fastest that grows */
    double period;      /* 2π / |arg λ| of the first λ */
} vg_fixed_point;

/* All zero is the default. */
typedef struct {
    const double *hold; /* x: one row of a sequence; NULL for zero */
    size_t starts;      /* in each round of the search; 0 means 256, or fewer for a large state */
    const double *from; /* (starts, state_size): search from these alone; may be NULL */
    double slow;        /* keep slow points with a residual below this; 0 means a hundredth of the states' spread */
    uint64_t seed;
    size_t threads; /* 0 means every core; results do not depend on it */
    vg_progress progress;
} vg_fixed_point_options;

typedef struct {
    size_t state_size, count;
    vg_fixed_point *points; /* by kind, then by their unstable directions, then by their first component */
    size_t starts;          /* of all the rounds */

    /* The leading principal components of the visited states and the points. Any past state_size are zero. */
    double *mean, *components;      /* (state_size) and (VG_COMPONENTS, state_size) */
    double variance[VG_COMPONENTS]; /* the share of each */
} vg_fixed_points;

/* It starts from states that the system visits on `inputs`, from where those settle under x, from random states, and
 * from between the points that it has found. It can miss a point, but gives none that is not there. `count` may be 0
 * with `from`. */
vg_status vg_fixed_points_find(const vg_system *system, const vg_sequence *inputs, size_t count,
                               const vg_fixed_point_options *options, vg_fixed_points *found, vg_error *error);
void vg_fixed_points_free(vg_fixed_points *found);

/* For the state of a state-space layer. Under a constant input each entry follows s ← a s + b, with |a| < 1, so
 * s = b / (1 - a) is the one fixed point, and needs no search. `point` gets its kind and time scales, but no arrays.
 * VG_UNSUPPORTED if a depends on layers below that are slow to come to rest. `hold` may be NULL for zero. */
vg_status vg_linear_fixed_point(const vg_system *system, const double *hold, vg_fixed_point *point, vg_error *error);

/* Where a state lies along the components. */
void vg_fixed_points_project(const vg_fixed_points *found, const double *state, double place[VG_COMPONENTS]);

VG_API_END
#endif

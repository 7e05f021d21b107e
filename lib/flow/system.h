/* What a kind of system provides, and the calls through which analyses reach it. The kinds are in flow/systems/.
 *
 * Vectors are rows, and every block of rows is scaled (see linalg/rows.h). To *pull* is to multiply rows by a Jacobian,
 * which takes a gradient back in time. To *push* is to multiply by its transpose, which takes a change forward. */
#ifndef FLOW_SYSTEM_H
#define FLOW_SYSTEM_H

#include "cells/activation.h"
#include "vegrad/trajectory.h"

typedef struct system_type system_type;

/* A kind's own structs begin with these two. */
struct vg_system {
    const system_type *type;
    vg_system_info info;
};

struct vg_trajectory {
    const vg_system *system;
    size_t steps;
    vg_system *owned; /* freed with it, unless NULL */
};

/* One thread's workspace for taking up to `count` rows along a trajectory. */
typedef struct {
    const vg_trajectory *trajectory;
    size_t count;
    scratch scratch; /* between calls, free for the operations of rows.h on blocks as wide as s, x or y */
    void *own;       /* the kind's */
} stepper;

/* The rows on each side of a step. `input` and `output` are left out where their `value` is NULL. */
typedef struct {
    rows state, input, output;
} step_rows;

typedef vg_status step_function(stepper *w, size_t t, step_rows d, vg_error *error);

typedef struct {
    stepper *w;
    size_t t;
    step_rows d;
} step_call;

/* `input` has the columns of x_first to x_end side by side, and `output` those of y_end. */
typedef struct {
    size_t first, end;
    rows input, output;
} sequence_rows;

typedef vg_status sequence_function(const vg_trajectory *trajectory, sequence_rows d, vg_error *error);

/* Some of a layer's units: `count` of the `of` that it has. */
typedef struct {
    size_t layer, count, of;
    const size_t *units;
} unit_group;

/* For the exponents, where some rows of J_t are nearly parallel: J_t = A B, and neither has such rows. */
typedef enum {
    PULL_TO_INNER,   /* to = from A */
    PULL_FROM_INNER, /* to = from B */
    PUSH_TO_INNER,   /* to = from Bᵀ */
} step_stage;

/* All but `run` and one of `pull` and `pull_sequence` may be NULL. */
struct system_type {
    /* The input has been checked to be finite. Allocate the trajectory with calloc; the caller fills its first fields,
     * and frees it after a failure too. */
    vg_status (*run)(const vg_system *system, const vg_sequence *input, vg_trajectory **trajectory, vg_error *error);
    /* The same, going on from the end of `before` unless that is NULL. VG_UNSUPPORTED where it cannot. Needed only by
     * a system that carries more than its state. */
    vg_status (*run_after)(const vg_system *system, const vg_sequence *input, const vg_trajectory *before,
                           vg_trajectory **trajectory, vg_error *error);
    /* These free what the struct points to. */
    void (*release_trajectory)(vg_trajectory *trajectory);
    void (*release)(vg_system *system);

    /* As in vegrad/trajectory.h, with t in range. */
    void (*state)(const vg_trajectory *trajectory, size_t t, double *state);
    bool (*output)(const vg_trajectory *trajectory, size_t t, double *output);
    /* One row each, of the scratch's kind. The slope is a share of the steepest. */
    activated (*signal)(const vg_trajectory *trajectory, size_t index, size_t t, scratch *s);

    /* One step at a time. `prepare` sets `own`, and may ask for more scratch. */
    vg_status (*prepare)(stepper *w, size_t *scratch_doubles, vg_error *error);
    void (*release_stepper)(stepper *w);
    /* input += state ∂s_t/∂x_t, and then state ← state J_t. Only a system that makes y_t within its step, with no
     * slice or readout, is given `output`: it adds output ∂y_t/∂x_t and output ∂y_t/∂s_{t-1}. */
    step_function *pull;
    /* The transpose: state ← state J_tᵀ + input (∂s_t/∂x_t)ᵀ, and such a system writes `output`. */
    step_function *push;
    /* For y_t = g(s_t, x_t): state = output ∂g/∂s and input += output ∂g/∂x; and the transpose, which writes `output`.
     */
    step_function *pull_readout, *push_readout;

    /* `run` and `pull` for several sequences at once, where that is faster: see together.h. */
    vg_status (*run_together)(const vg_system *system, size_t count, const vg_sequence *inputs,
                              vg_trajectory **trajectories);
    vg_status (*pull_together)(size_t count, const step_call *calls, vg_error *error);

    /* Or a whole sequence at once: input = output ∂y_end/∂x, and output = input (∂y_end/∂x)ᵀ. */
    sequence_function *pull_sequence, *push_sequence;
    bool is_in_double; /* these two are, so their rounding can be judged; a caller's own may be in single */

    /* One layer's diagonal block of J_t, as a trajectory that serves for pulling and pushing, and that the whole must
     * outlive. With `units` of NULL it is the whole layer, with its signals. Needed with several layers, or `link`. The
     * caller frees it after a failure too. */
    vg_status (*part)(const vg_trajectory *whole, unit_group group, vg_trajectory **part, vg_error *error);
    /* For a dense system of one layer: returns how many units it has and, unless `linked` (units, units) is NULL, sets
     * the entries (i, j) where j ever feeds i. Returns 0 where units cannot be told apart. */
    size_t (*link)(const vg_trajectory *trajectory, bool *linked);
    /* The most bits by which terms of J_t can lie apart, leaving zeros aside; or those of A alone, and
     * otherwise of B. */
    double (*depth)(const vg_trajectory *trajectory, size_t t, bool of_first_stage);
    /* The width of A, or 0 where J_t needs no such care. A stage may overwrite `from`. */
    size_t (*inner_size)(const vg_system *system);
    void (*through_stage)(stepper *w, size_t t, step_stage stage, rows from, rows to);
};

static inline const vg_system_info *info_of(const vg_trajectory *trajectory)
{
    return &trajectory->system->info;
}

static inline const system_type *type_of(const vg_trajectory *trajectory)
{
    return trajectory->system->type;
}

static inline rows slice_of(rows state, vg_slice slice)
{
    return rows_columns(state, slice.first, slice.size);
}

/* How many real numbers make one of the system's. */
static inline size_t reals_each(const vg_system_info *info)
{
    return info->is_complex ? 2 : 1;
}

static inline bool has_push(const vg_system *system)
{
    return system->type->push || system->type->push_sequence;
}

/* Sets `linked` (n, n) where any of `count` such matrices has an entry. */
void link_entries(size_t n, size_t count, const double *matrices, bool *linked);
/* From each of `vectors` vectors with an entry for each unit, the group's; and the same of square matrices. */
void pick_entries(unit_group group, size_t vectors, const double *from, double *to);
void pick_blocks(unit_group group, size_t matrices, const double *from, double *to);

/* Refuses a sequence that is of another width, too long, or not finite. */
vg_status check_input(const vg_system *system, const vg_sequence *input, vg_error *error);
/* vg_system_run, by `run_after` if it is a stretch of a longer run. */
vg_status run_checked(const vg_system *system, const vg_sequence *input, const vg_trajectory *before, bool is_stretch,
                      vg_trajectory **trajectory, vg_error *error);

/* Layer `layer` alone, as `part` gives it. For a system of one layer, `*part` is NULL: use the whole. */
vg_status trajectory_layer(const vg_trajectory *whole, size_t layer, vg_trajectory **part, vg_error *error);

/* Call stepper_free even after a failure. It accepts one that is all zero. */
vg_status stepper_create(stepper *w, const vg_trajectory *trajectory, size_t count, vg_error *error);
void stepper_free(stepper *w);
/* For one trajectory of a system after another: `next` replaces `*held`, which is freed. A stepper that is all zero is
 * created. */
vg_status stepper_move(stepper *w, vg_trajectory **held, vg_trajectory *next, size_t count, vg_error *error);

/* Through step t, as `pull` and `push` above. */
static inline vg_status pull_step(stepper *w, size_t t, step_rows d, vg_error *error)
{
    return type_of(w->trajectory)->pull(w, t, d, error);
}

static inline vg_status push_step(stepper *w, size_t t, step_rows d, vg_error *error)
{
    return type_of(w->trajectory)->push(w, t, d, error);
}

#endif

/* How far back the gradient reaches, why no further, and what would change that. docs/diagnosis.md has the
 * definitions. */
#ifndef VEGRAD_DIAGNOSIS_H
#define VEGRAD_DIAGNOSIS_H

#include "vegrad/influence.h"
#include "vegrad/memory.h"
#include "vegrad/summary.h"

VG_API_BEGIN

typedef enum {
    VG_CAUSE_WEIGHTS,      /* no gates: the rate of the same layer with every slope 1 */
    VG_CAUSE_SATURATION,   /* no gates: what the slopes take from the gradient at each step */
    VG_CAUSE_STEPS,        /* a system that declares no roles: the mean of ln ‖J_t‖₂ */
    VG_CAUSE_MISALIGNMENT, /* the remainder of either: a step hands on a direction that the next does not favour */
    VG_CAUSE_GATE,         /* gated cells: what the forget or update gate takes from the gradient on its direct path */
    VG_CAUSE_OTHER_PATHS,  /* the remainder of that: the paths through weights */
    VG_CAUSE_LAYERS,       /* a stack's rate, less that of the layer in which the gradient lasts longest */
    VG_CAUSE_STATE,        /* the state drifts or overflows; this and the next have no share */
    VG_CAUSE_DETACHED,     /* the model's code cuts the state off from the gradient; see vg_finding_options */
    VG_CAUSE_COUNT
} vg_cause;

const char *vg_cause_name(vg_cause cause);

/* The mean growth a step between two lags, and its shares, all in nats. */
typedef struct {
    size_t from, to;
    double rate;
    double share[VG_CAUSE_COUNT]; /* NaN where a cause does not apply; any others add up to `rate` */
} vg_split;

enum { VG_MAX_GATES = 4 };

/* A slope is that of the activation which makes the unit's output, as a share of the steepest that it can be. */
typedef struct {
    size_t units;                   /* that have such an activation */
    size_t dead;                    /* units whose slope is under 1% at every step */
    size_t saturated;               /* other units whose slope is under 10% at nine steps in ten */
    double flat_share;              /* of all units and steps, those with a slope under 10% */
    double gate_mean[VG_MAX_GATES]; /* over all units and steps; NaN where that signal of the layer is no gate */
    double rate;                    /* of the layer's own curve */
} vg_layer_review;

typedef enum {
    VG_STATE_UNKNOWN, /* the system shows none, as with given Jacobians */
    VG_STATE_FIXED,   /* it never leaves its start */
    VG_STATE_BOUNDED,
    VG_STATE_DRIFTS, /* it grows all along, in at least half of the sequences */
    VG_STATE_OVERFLOWS,
    VG_STATE_COUNT
} vg_state_course;

const char *vg_state_course_name(vg_state_course course);

typedef struct {
    vg_state_course course;
    double largest; /* max |s_t[i]| over all sequences, steps and entries */
    size_t entry;   /* that i */
    size_t sequences_drifting;
    size_t overflows_within; /* so many steps, and only half as many were diagnosed; or 0 */
} vg_state_review;

/* A quick test for VG_STATE_FIXED. It is false for a linear network, whose Jacobians are the same at any state. */
vg_status vg_system_rests(const vg_system *system, const vg_sequence *inputs, size_t count, bool *rests,
                          vg_error *error);

typedef enum {
    VG_MEMORY_UNTESTED,
    VG_MEMORY_FORGETS,
    VG_MEMORY_ATTRACTOR, /* it remembers, though the gradient has died out long before */
    VG_MEMORY_REMEMBERS,
    VG_MEMORY_VERDICT_COUNT
} vg_memory_verdict;

const char *vg_memory_verdict_name(vg_memory_verdict verdict);

/* Of a few windows up to the lag needed, or else up to nine tenths of the input. */
typedef struct {
    vg_memory_verdict verdict;
    vg_past past;
    size_t remembered;     /* the longest with a change of VG_REMEMBERED or more, or 0 */
    size_t forgotten;      /* the shortest with less, or 0 */
    double change;         /* at the first of those two that there is */
    bool gradient_reaches; /* the last of them, with a thousandth of its norm */
    bool on_one_output;    /* the model is too large to be run to more than one step of its lone sequence */
} vg_memory_review;

typedef enum { VG_FP16, VG_BF16, VG_FP32, VG_PRECISION_COUNT } vg_precision;

const char *vg_precision_name(vg_precision precision);

/* The first lag at which a gradient of size 1 leaves a format's range, or 0 for none. A lag past the end of the curve
 * is extrapolated from the rate. */
typedef struct {
    size_t underflow; /* the typical curve is below the smallest subnormal number */
    size_t overflow;  /* any one curve is above the largest number */
} vg_range;

typedef enum {
    VG_CHANGE_NONE,
    VG_CHANGE_RADIUS,     /* W_hh is rescaled to spectral radius `amount` */
    VG_CHANGE_WEIGHTS,    /* W_hh is multiplied by `amount` */
    VG_CHANGE_ORTHOGONAL, /* each gate's block of W_hh becomes the nearest orthogonal matrix */
    VG_CHANGE_INPUT,      /* the network's input is multiplied by `amount` */
    VG_CHANGE_GATE_BIAS,  /* `amount` is added to the bias of the forget or update gate */
    VG_CHANGE_CHRONO,     /* the gates' biases give the units time scales from 2 to `amount` steps */
    VG_CHANGE_ROTATION,   /* a plain RNN's W_hh becomes slow rotations, its biases 0, and W_xh `amount` times itself */
    VG_CHANGE_COUNT
} vg_change;

const char *vg_change_name(vg_change change);

/* Changes the recurrence's layers, and with them the function that the network computes. */
vg_status vg_network_change(vg_network *network, vg_recurrence recurrence, vg_change change, double amount,
                            vg_error *error);

typedef struct {
    vg_change change;
    double amount;
    vg_summary summary; /* of the typical curve after the change */
    double log10_end;   /* its norm at the last lag */
    double uncertainty; /* of that, as in vg_curve */
    bool reaches;       /* as in vg_reach, at the lag needed */
} vg_remedy;

enum { VG_MAX_REMEDIES = 8, VG_REMEDY_SEQUENCES = 32 };

/* All zero is the default. */
typedef struct {
    vg_block block;
    double threshold;      /* of the horizon and of vg_reach, up to 1; 0 leaves each its own */
    size_t need;           /* the lag that remedies aim at; 0 means the last */
    const size_t *padding; /* as in vg_batch; may be NULL */
    vg_method method;
    bool without_remedies;
    size_t threads; /* 0 means every core; results do not depend on it */
    vg_progress progress;
} vg_diagnosis_options;

typedef struct {
    double threshold;      /* of the horizon: the options', or VG_HORIZON_THRESHOLD */
    double need_threshold; /* of vg_reach: the options', or the norm from which such a cell was seen to learn */
    size_t sequence_count;
    vg_curve *curves;   /* one for each sequence */
    vg_curve typical;   /* as from vg_curves_typical */
    vg_summary summary; /* of `typical`, with an interval that also covers the spread among sequences */
    bool too_close;     /* within an estimate's shortfall, the verdict or the answer to `need` could be another */
    size_t verdict_counts[VG_VERDICT_COUNT];  /* of the sequences, each on its own */
    size_t shortest_horizon, longest_horizon; /* likewise */
    size_t expected_horizon;                  /* where the summary's trend would close an open horizon, or 0 */
    size_t zero_lag;                          /* from which `typical` is exactly zero, or 0 */
    vg_range ranges[VG_PRECISION_COUNT];
    /* For BPTT: the lags up to this hold 99% of the summed norm or, in an explosion, keep within VG_STABLE_FACTOR.
     * 0 where there is no such lag on the curve. */
    size_t truncation;
    double truncation_change; /* of a cut before a window that long; NaN in an explosion, or with no input */

    vg_split split;     /* of summary.rate */
    vg_split early;     /* of the lags before those */
    bool decided_early; /* the early lags, far more than the rate, make the verdict */
    vg_cause cause;     /* of the verdict; VG_CAUSE_COUNT when that is stable, or no share applies */
    vg_state_review state;
    vg_memory_review memory;
    vg_influence influence; /* under VG_BLOCK_INPUT; otherwise all zero */

    size_t layer_count; /* 0 for a system that declares no signals */
    vg_layer_review *layers;
    size_t split_layer; /* the one that the shares describe */

    /* None when the gradient is stable, reaches the last lag, and has no trend to end that; nor when the
     * system remembers enough. The first is
     * VG_CHANGE_NONE, for comparison. */
    size_t remedy_count;
    vg_remedy remedies[VG_MAX_REMEDIES];
    size_t best_remedy;      /* the likeliest to learn at the lag needed; 0 if no change helps */
    size_t remedy_sequences; /* rerun for each: up to VG_REMEDY_SEQUENCES, evenly spaced */
} vg_diagnosis;

/* Sequences may differ in length, and each has at least one step. Only a system with a network has remedies. */
vg_status vg_system_diagnose(const vg_system *system, const vg_sequence *inputs, size_t count,
                             const vg_diagnosis_options *options, vg_diagnosis *diagnosis, vg_error *error);

/* Each of these makes the system first. `jacobians` is (T, n, n). */
vg_status vg_diagnose(const vg_network *network, vg_recurrence recurrence, const vg_sequence *inputs, size_t count,
                      const vg_diagnosis_options *options, vg_diagnosis *diagnosis, vg_error *error);
vg_status vg_diagnose_jacobians(const double *jacobians, size_t steps, size_t size, const vg_diagnosis_options *options,
                                vg_diagnosis *diagnosis, vg_error *error);

void vg_diagnosis_free(vg_diagnosis *diagnosis);

/* The split in which the cause was looked for. */
const vg_split *vg_diagnosis_split(const vg_diagnosis *diagnosis);

/* Does the gradient reach this lag, well enough to learn from? docs/repair.md says how often that proves true. */
typedef struct {
    bool reaches;  /* the typical norm there is at least need_threshold, and has not exploded */
    bool exploded; /* it has grown by more than VG_STABLE_FACTOR */
    bool measured; /* otherwise the lag lies past the curve, and the norm is extrapolated from the rate */
    double log10_norm;
    size_t long_enough, reaching; /* how many sequences have that lag, and how many of those reach it */
} vg_reach;

vg_reach vg_diagnosis_reach(const vg_diagnosis *diagnosis, size_t lag);

VG_API_END
#endif

/* Does the output still depend on the distant past? A gradient only tells about small changes to it, and an attractor
 * holds a memory for ever with no gradient. So this runs the system again with another past, or with none. */
#ifndef VEGRAD_MEMORY_H
#define VEGRAD_MEMORY_H

#include "vegrad/trajectory.h"

VG_API_BEGIN

/* A change below this leaves the output unchanged, */
#define VG_UNCHANGED 0.01
/* and from this one on, the system counts as remembering. */
#define VG_REMEMBERED 0.1

/* What becomes of all that lies before a window of last steps. */
typedef enum {
    VG_PAST_SWAPPED, /* it is another sequence's, with that one's initial state */
    VG_PAST_CUT,     /* it is left out; or it is zeros, for a graph that cannot take so few steps */
} vg_past;

/* All zero is the default. */
typedef struct {
    const size_t *padding; /* as in vg_batch; may be NULL */
    size_t most_sequences; /* use only so many, evenly spaced; 0 for all */
    bool last_step_only;   /* otherwise a batch of few sequences also has them end at some earlier steps, for a cut */
    size_t threads;        /* 0 means every core; results do not depend on it */
    vg_progress progress;  /* of a curve */
    const double *outputs; /* (count, outputs): the system's y_T for each input, which saves a run; may be NULL */
} vg_memory_options;

/* Each change is the rms change of y_T among the sequences that are longer than the window, over the spread of y_T in
 * the batch: its rms distance from the mean. It is NaN where there is nothing to swap or to cut. */
typedef struct {
    size_t count;
    size_t *windows;
    double *change, *cut_change; /* (count) each: with the past swapped, and with it cut */
} vg_memory_curve;

/* `windows` may be NULL, and then some are chosen from 1 to T - 1: all of them, if that is little work. */
vg_status vg_memory_curve_compute(const vg_system *system, const vg_sequence *inputs, size_t count,
                                  const size_t *windows, size_t window_count, const vg_memory_options *options,
                                  vg_memory_curve *curve, vg_error *error);
void vg_memory_curve_free(vg_memory_curve *curve);

/* For one window at a time: a batch and its last outputs y_T, taken through the network's linear head where that reads
 * the system. */
typedef struct vg_memory vg_memory;

/* The system and the inputs must outlive it. */
vg_status vg_memory_create(const vg_system *system, const vg_sequence *inputs, size_t count,
                           const vg_memory_options *options, vg_memory **memory, vg_error *error);
void vg_memory_free(vg_memory *memory);

/* One change, as in vg_memory_curve. */
vg_status vg_memory_change(const vg_memory *memory, vg_past past, size_t window, double *change, vg_error *error);

/* A window of `shortest` steps or more before which a cut leaves the output unchanged, as short as doubling and
 * bisection find; 0 if there is none that cuts off at least a tenth of the longest sequence. */
vg_status vg_memory_window(const vg_memory *memory, size_t shortest, size_t *window, vg_error *error);

VG_API_END
#endif

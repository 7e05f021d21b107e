/* Which layers and heads of a state-space or linear model remember, and why. docs/state-space.md has the definitions.
 * A head is the smallest part with a decay of its own; in Mamba and RWKV that is a channel. */
#ifndef VEGRAD_TIME_SCALES_H
#define VEGRAD_TIME_SCALES_H

#include "vegrad/subject.h"

VG_API_BEGIN

/* What a head, or all of a layer's heads, bring from the past into the layer's output. */
typedef struct {
    double mean_lag; /* weighted by size; NaN if nothing arrives */
    double far;      /* the size of what comes from `far_lag` or more steps back, as a share of that output */
} vg_recall;

typedef struct {
    double time_scale; /* of its slowest mode: the steps in which that falls to 1/e, 1 / (step · rate) */
    double step, rate; /* such as the mean of Δ, and |A| */
    vg_recall recall;
    double size;      /* the rms norm of its state, in the last quarter of the steps */
    double growth;    /* that, over the same in the first quarter */
    bool accumulates; /* its time scale is longer than the input, and its state grows all along */
} vg_head_scales;

enum { VG_SCALE_QUANTILES = 5 };

typedef struct {
    size_t layer, head_count;
    vg_head_scales *heads;
    double
        quantiles[VG_SCALE_QUANTILES]; /* of the modes' time scales: the least, 10%, the median, 90% and the greatest */
    double step, rate;                 /* the medians */
    size_t modes;
    size_t lasting, reaching; /* the modes whose time scale is at least the input's length, and at least the need */
    size_t accumulating;      /* heads */
    vg_recall recall;
    double growth;
} vg_layer_scales;

typedef struct {
    size_t steps, need, far_lag;
    size_t layer_count; /* 0 for a subject of another kind */
    vg_layer_scales *layers;
} vg_time_scales;

/* On up to four of the longest sequences. `need` may be 0. */
vg_status vg_time_scales_compute(const vg_subject *subject, size_t part, size_t need, size_t threads,
                                 vg_time_scales *scales, vg_error *error);
void vg_time_scales_free(vg_time_scales *scales);

VG_API_END
#endif

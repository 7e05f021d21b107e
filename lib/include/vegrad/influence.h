/* Which past inputs count: the blocks ∂y_t/∂x_k by lag and by feature, averaged over many last steps t. */
#ifndef VEGRAD_INFLUENCE_H
#define VEGRAD_INFLUENCE_H

#include "vegrad/trajectory.h"

VG_API_BEGIN

typedef struct {
    /* The temporal range is the mean lag, weighted by the blocks' Frobenius norms. It can grow with the input's length
     * for ever, so it is also given over the first half of the lags. NaN where no input counts at all. */
    double temporal_range, half_range;
    bool range_settled; /* the later half of the lags adds under a tenth to it, or the last band is zero */
    size_t last_steps;  /* how many the averages are over */

    /* Band 0 is lag 0, and band b has lags 2^(b-1) to 2^b - 1. The last one ends at `last_lag`. */
    size_t bands, features, last_lag;
    double *weights; /* (bands): each one's share of the summed norm */
    double *shares;  /* (bands, features): each feature's share of the band's squared norm; 0 where that is zero */
} vg_influence;

/* `padding` is as in vg_batch, and may be NULL. Over 8 outputs are sketched by that many random mixtures of them. */
vg_status vg_influence_compute(const vg_system *system, const vg_sequence *inputs, size_t count, const size_t *padding,
                               size_t threads, vg_influence *influence, vg_error *error);
void vg_influence_free(vg_influence *influence);

VG_API_END
#endif

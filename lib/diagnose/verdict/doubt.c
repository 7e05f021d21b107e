/* Whether an estimate's shortfall could change an answer. */
#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "diagnose/verdict/summary.h"

/* The stated shortfall is no bound: the worst that was seen was twice as large. */
#define MARGIN 2

typedef struct {
    vg_verdict verdict;
    bool reaches;
} answers;

static answers answers_of(const vg_curve *curve, size_t need, double threshold)
{
    const vg_summary summary = vg_curve_summarize(curve, VG_HORIZON_THRESHOLD);
    return (answers){summary.verdict, need && typical_reach(curve, &summary, threshold, need).reaches};
}

/* The truth is tried at its two extremes: the whole shortfall at the last lag or at the one needed, and none at the
 * first; and the other way round, unless the curve starts at 1. */
bool is_in_doubt(const vg_curve *curve, size_t need, double threshold)
{
    if (curve->log10_shortfall == 0)
        return false;
    const answers given = answers_of(curve, need, threshold);
    const size_t far = need ? min_size(need, curve->max_lag) : curve->max_lag;
    vg_curve tilted = *curve;
    tilted.log10_norm = new_doubles(1, curve->max_lag + 1);
    bool differs = !tilted.log10_norm;
    for (int falls = 0; !differs && far && falls <= (curve->block == VG_BLOCK_INPUT); falls++) {
        for (size_t lag = 0; lag <= curve->max_lag; lag++) {
            const double share = fmin(1, (double)lag / (double)far);
            const double missing = MARGIN * curve->log10_shortfall * (falls ? 1 - share : share);
            tilted.log10_norm[lag] = curve->log10_norm[lag] + missing;
        }
        const answers other = answers_of(&tilted, need, threshold);
        differs = other.verdict != given.verdict || other.reaches != given.reaches;
    }
    free(tilted.log10_norm);
    return differs;
}

void allow_for_shortfall(const vg_curve *curve, vg_summary *summary)
{
    if (curve->log10_shortfall == 0 || summary->rate_from == summary->last_lag)
        return;
    const double margin = M_LN10 * curve->log10_shortfall / (double)(summary->last_lag - summary->rate_from);
    summary->rate_low -= margin;
    summary->rate_high += margin;
    summary->conclusive &= !is_in_doubt(curve, 0, 0);
}

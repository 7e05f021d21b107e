/* Whether an estimate's shortfall could change an answer. */
#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "diagnose/diagnosis.h"

typedef struct {
    vg_verdict verdict;
    bool reaches;
} answers;

static answers answers_of(const vg_curve *curve, const vg_diagnosis *d, size_t need)
{
    const vg_summary summary = vg_curve_summarize(curve, d->threshold);
    return (answers){summary.verdict, need && typical_reach(curve, &summary, d->need_threshold, need).reaches};
}

/* The truth is tried at its two extremes: the whole shortfall at the last lag or at the one needed, and none at the
 * first; and the other way round, unless the curve starts at 1. */
bool is_in_doubt(const vg_curve *curve, double shortfall, const vg_diagnosis *d, size_t need)
{
    const answers given = answers_of(curve, d, need);
    const size_t far = need ? min_size(need, curve->max_lag) : curve->max_lag;
    vg_curve tilted = *curve;
    tilted.log10_norm = new_doubles(1, curve->max_lag + 1);
    bool differs = !tilted.log10_norm;
    for (int falls = 0; !differs && far && falls <= (curve->block == VG_BLOCK_INPUT); falls++) {
        for (size_t lag = 0; lag <= curve->max_lag; lag++) {
            const double share = fmin(1, (double)lag / (double)far);
            tilted.log10_norm[lag] = curve->log10_norm[lag] + shortfall * (falls ? 1 - share : share);
        }
        const answers other = answers_of(&tilted, d, need);
        differs = other.verdict != given.verdict || other.reaches != given.reaches;
    }
    free(tilted.log10_norm);
    return differs;
}

/* A curve in a few numbers: its verdict, rate, horizon and peak. docs/diagnosis.md defines each. */
#ifndef VEGRAD_SUMMARY_H
#define VEGRAD_SUMMARY_H

#include "vegrad/curve.h"

VG_API_BEGIN

typedef enum { VG_VANISHING, VG_STABLE, VG_EXPLODING, VG_VERDICT_COUNT } vg_verdict;

const char *vg_verdict_name(vg_verdict verdict);

/* A norm is not stable if a steady trend has changed it by this factor, */
#define VG_TREND_FACTOR 3.0
/* or if it has changed by this one in any way. */
#define VG_STABLE_FACTOR 100.0
/* The usual threshold of the horizon. */
#define VG_HORIZON_THRESHOLD 1e-3

typedef struct {
    vg_verdict verdict;
    bool conclusive; /* false if the input cannot tell: one four times as long may get another verdict */

    /* The lags that were judged. The first is 0, but for ∂y_T/∂x_k: there it is where the tail starts, and the local
     * path ends. */
    size_t first_lag, last_lag;
    double log10_start;  /* the norm at the first, against which the threshold is taken */
    double log10_change; /* the whole change of the norm, from the first to the last */

    /* The mean growth of ln ‖P‖ a step, in nats, from lag `rate_from` (half way) to the last lag, and its 95% interval.
     * The rate is -inf where P ends as exactly zero, and NaN for a curve of lag 0 alone. */
    double rate, rate_low, rate_high;
    size_t rate_from;
    double trend; /* the growth a step to expect past the last lag; 0 where the curve shows none */

    size_t horizon;    /* the last lag at which the norm is at least the threshold */
    bool horizon_open; /* that is the last lag, so the true horizon is at least this */

    size_t peak_lag; /* the first lag at which the norm is largest */
    double log10_peak;
    bool transient; /* the norm at least doubles, and then falls to half of its peak, or is known to do so later */
} vg_summary;

/* `threshold` is the horizon's, above 0. Of a curve that you made yourself, only max_lag and log10_norm need be set. */
vg_summary vg_curve_summarize(const vg_curve *curve, double threshold);

/* The verdict's name, with " so far" after it unless it is conclusive. */
const char *vg_verdict_phrase(const vg_summary *summary);

/* Marks the lags of a system's curve that land in the first `padding` of its input's `steps`. */
void vg_curve_skip_padding(vg_curve *curve, const vg_system *system, size_t steps, size_t padding);

/* Writes log10 of the norm at this lag for each curve that has it, in rising order, and returns how many those are.
 * Lags that land in padding are not counted. `log10_norms` has room for `count`. */
size_t vg_curves_at(const vg_curve *curves, size_t count, size_t lag, double *log10_norms);

/* Sorts the values into rising order, and returns their median; NaN for none. */
double vg_median(size_t count, double *values);

/* One curve that stands for a batch: the median of those norms, as far as at least half of the curves go, with the
 * worst of their uncertainties and shortfalls. It has no Frobenius norms and no bound. Free it with vg_curve_free. */
vg_status vg_curves_typical(const vg_curve *curves, size_t count, vg_curve *typical, vg_error *error);

/* The summary of that curve, as in a diagnosis. The rate's interval also covers the spread among the sequences. */
vg_status vg_curves_summarize(const vg_curve *curves, size_t count, double threshold, vg_summary *summary,
                              vg_error *error);

VG_API_END
#endif

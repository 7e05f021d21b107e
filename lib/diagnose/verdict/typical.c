/* One curve that stands for a batch whose sequences may differ in length. */
#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "diagnose/verdict/summary.h"

/* The median of n normal values varies as the mean of n values with this many times their median absolute deviation. */
#define MEDIAN_SPREAD 1.858

static int rising(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

double vg_median(size_t count, double *values)
{
    qsort(values, count, sizeof *values, rising);
    return count ? (values[(count - 1) / 2] + values[count / 2]) / 2 : NAN;
}

size_t vg_curves_at(const vg_curve *curves, size_t count, size_t lag, double *log10_norms)
{
    size_t present = 0;
    for (const vg_curve *curve = curves; curve < curves + count; curve++) {
        const vg_curve real = without_padding(curve);
        const bool starts_anew = curve->skip_first && curve->block != VG_BLOCK_INPUT && isfinite(real.log10_norm[0]);
        if (lag <= real.max_lag)
            log10_norms[present++] = real.log10_norm[lag] - (starts_anew ? real.log10_norm[0] : 0);
    }
    qsort(log10_norms, present, sizeof *log10_norms, rising);
    return present;
}

/* The last lag that at least half of the curves have. `work` has room for `count`, here and below. */
static size_t typical_lag(const vg_curve *curves, size_t count, double *work)
{
    for (size_t i = 0; i < count; i++)
        work[i] = (double)without_padding(&curves[i]).max_lag;
    qsort(work, count, sizeof *work, rising);
    return (size_t)work[count / 2];
}

/* The worst that rounding has done to any of the curves at this lag. A caller's own curve may not say. */
static double uncertainty_at(const vg_curve *curves, size_t count, size_t lag)
{
    double worst = 0;
    for (const vg_curve *curve = curves; curve < curves + count; curve++)
        if (curve->uncertainty && curve->skip_first + lag <= curve->max_lag)
            worst = fmax(worst, curve->uncertainty[curve->skip_first + lag]);
    return worst;
}

static vg_status median_curve(const vg_curve *curves, size_t count, size_t last, double *work, vg_curve *median,
                              vg_error *error)
{
    *median = without_padding(curves);
    median->max_lag = last;
    median->log10_norm = new_doubles(2, last + 1);
    if (!median->log10_norm)
        return out_of_memory(error, "the typical curve");
    median->uncertainty = median->log10_norm + last + 1;
    for (size_t lag = 0; lag <= last; lag++) {
        median->log10_norm[lag] = vg_median(vg_curves_at(curves, count, lag, work), work);
        median->uncertainty[lag] = uncertainty_at(curves, count, lag);
    }
    for (size_t i = 0; i < count; i++) {
        median->rounds = max_size(median->rounds, curves[i].rounds);
        median->log10_shortfall = fmax(median->log10_shortfall, curves[i].log10_shortfall);
    }
    return VG_OK;
}

/* The spread of the rate along the lags says nothing of its spread among sequences: keep the wider interval. */
static void widen_interval(const vg_curve *curves, size_t count, double *gaps, vg_summary *s)
{
    size_t known = 0;
    for (size_t i = 0; i < count; i++) {
        const vg_curve real = without_padding(&curves[i]);
        const double gap = rate_between(&real, s->rate_from, s->last_lag) - s->rate;
        if (isfinite(gap))
            gaps[known++] = fabs(gap);
    }
    if (known < 2)
        return;
    const double margin = margin_of_mean(known, MEDIAN_SPREAD * vg_median(known, gaps));
    s->rate_low = fmin(s->rate_low, s->rate - margin);
    s->rate_high = fmax(s->rate_high, s->rate + margin);
}

/* The median can jump where a sequence ends, so the rate and the verdict come from those that reach the last lag. */
static vg_status summarize_longest(const vg_curve *curves, size_t count, double threshold, const vg_curve *typical,
                                   double *work, vg_summary *summary, vg_error *error)
{
    vg_curve *longest = calloc(count, sizeof *longest), median;
    if (!longest)
        return out_of_memory(error, "the typical curve");
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (without_padding(&curves[i]).max_lag >= typical->max_lag)
            longest[kept++] = curves[i];
    const vg_status status = median_curve(longest, kept, typical->max_lag, work, &median, error);
    if (!status) {
        *summary = measure_rate(&median);
        widen_interval(longest, kept, work, summary);
        measure_reach(typical, threshold, summary);
        judge(&median, summary);
        allow_for_shortfall(&median, summary);
    }
    vg_curve_free(&median);
    free(longest);
    return status;
}

vg_status summarize_batch(const vg_curve *curves, size_t count, double threshold, vg_curve *typical,
                          vg_summary *summary, vg_error *error)
{
    *typical = (vg_curve){0};
    if (!count)
        return VG_FAIL(error, VG_BAD_CALL, "a batch needs at least one curve");
    double *work = new_doubles(1, count);
    if (!work)
        return out_of_memory(error, "the typical curve");
    vg_status status = median_curve(curves, count, typical_lag(curves, count, work), work, typical, error);
    if (!status)
        status = summarize_longest(curves, count, threshold, typical, work, summary, error);
    free(work);
    return status;
}

vg_status vg_curves_typical(const vg_curve *curves, size_t count, vg_curve *typical, vg_error *error)
{
    return summarize_batch(curves, count, VG_HORIZON_THRESHOLD, typical, &(vg_summary){0}, error);
}

vg_status vg_curves_summarize(const vg_curve *curves, size_t count, double threshold, vg_summary *summary,
                              vg_error *error)
{
    vg_curve typical;
    const vg_status status = summarize_batch(curves, count, threshold, &typical, summary, error);
    vg_curve_free(&typical);
    return status;
}

void free_curves(vg_curve *curves, size_t count)
{
    for (size_t i = 0; curves && i < count; i++)
        vg_curve_free(&curves[i]);
    free(curves);
}

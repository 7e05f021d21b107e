/* The measures of one curve. */
#include "diagnose/verdict/summary.h"

#include <math.h>

#include "diagnose/sequences.h"

enum { STRETCHES = 8, LONGEST_LOCAL_PATH = 64 };

void vg_curve_skip_padding(vg_curve *curve, const vg_system *system, size_t steps, size_t padding)
{
    const size_t last_real = steps - padding - (curve->block == VG_BLOCK_INPUT);
    if (runs_backward(vg_system_describe(system)))
        curve->skip_first = min_size(padding, curve->max_lag);
    else
        curve->skip_last = curve->max_lag - min_size(curve->max_lag, last_real);
}

vg_curve without_padding(const vg_curve *curve)
{
    return (vg_curve){.max_lag = curve->max_lag - curve->skip_first - curve->skip_last,
                      .block = curve->block,
                      .log10_norm = curve->log10_norm + curve->skip_first,
                      .spectral_radius = curve->spectral_radius,
                      .radius_uncertainty = curve->radius_uncertainty,
                      .largest_singular_value = curve->largest_singular_value,
                      .linear = curve->linear};
}

double rate_between(const vg_curve *curve, size_t from, size_t to)
{
    return M_LN10 * (curve->log10_norm[to] - curve->log10_norm[from]) / (double)(to - from);
}

double margin_of_mean(size_t count, double deviation)
{
    if (count < 2)
        return INFINITY;
    /* The 97.5% point of Student's t: a table, and then a fit that is right to 0.2%. */
    static const double few[] = {12.706, 4.303, 3.182, 2.776, 2.571};
    const double freedom = (double)(count - 1);
    const double t = count - 2 < sizeof few / sizeof *few ? few[count - 2] : 1.96 + (2.37 + 3.2 / freedom) / freedom;
    return t * deviation / sqrt((double)count);
}

/* Half the rate's 95% interval. Successive steps are correlated, so it comes from a few stretches of lags. */
static double margin_of_rate(const vg_curve *curve, size_t from, size_t to)
{
    const size_t span = to - from, count = min_size(span, STRETCHES);
    double squares = 0;
    for (size_t i = 0; i < count; i++) {
        const double own = rate_between(curve, from + i * span / count, from + (i + 1) * span / count);
        squares += pow(own - rate_between(curve, from, to), 2);
    }
    return margin_of_mean(count, sqrt(squares / ((double)count - 1)));
}

/* A change from one lag to the next that stands out among those from `from` on: a doubling, or three deviations. */
static double striking_step(const double *norm, size_t from, size_t last)
{
    const double steps = (double)(last - from), usual = (norm[from] - norm[last]) / steps;
    double variance = 0;
    for (size_t lag = from; lag < last; lag++)
        if (isfinite(norm[lag] - norm[lag + 1] - usual))
            variance += pow(norm[lag] - norm[lag + 1] - usual, 2) / steps;
    return fmax(log10(2), 3 * sqrt(variance));
}

/* The last lag of a steep and lasting drop near the start, where residuals and convolutions end; or else `first`. */
static size_t end_of_local_path(const double *norm, size_t first, size_t last)
{
    const size_t limit = first + min_size((last - first) / 4, LONGEST_LOCAL_PATH);
    const double usual = (norm[limit] - norm[last]) / (double)(last - limit);
    const double steep = fmax(usual, 0) + striking_step(norm, limit, last);
    double highest_after = -INFINITY;
    for (size_t lag = min_size(last, 2 * limit - first); lag > first; lag--) {
        highest_after = fmax(highest_after, norm[lag]);
        if (lag <= limit && isfinite(norm[lag]) && norm[lag - 1] - highest_after > steep)
            return lag;
    }
    return first;
}

/* ∂y_T/∂x_k may be zero at first, and may climb for a while as the input makes its way through a stack. */
static size_t start_of_tail(const vg_curve *curve)
{
    const double *norm = curve->log10_norm;
    size_t first = 0, last = curve->max_lag;
    while (last && isinf(norm[last]))
        last--;
    while (first < last && isinf(norm[first]))
        first++;
    const size_t start = end_of_local_path(norm, first, last);
    size_t peak = start;
    for (size_t lag = start; lag <= last; lag++)
        peak = norm[lag] > norm[peak] ? lag : peak;
    return 2 * peak <= start + last && norm[peak] > norm[start] + striking_step(norm, peak, last) ? peak : start;
}

vg_summary measure_rate(const vg_curve *curve)
{
    const double *norm = curve->log10_norm;
    const size_t first = curve->block == VG_BLOCK_INPUT ? start_of_tail(curve) : 0, last = curve->max_lag;
    vg_summary s = {.first_lag = first, .last_lag = last, .log10_start = norm[first], .rate_from = (first + last) / 2};
    if (isinf(norm[last])) {
        s.log10_change = s.rate = s.rate_low = s.rate_high = -INFINITY;
        return s;
    }
    for (size_t lag = s.rate_from; lag < last; lag++) /* a block of P can be zero at one lag and not at the next */
        if (isinf(norm[lag]))
            s.rate_from = lag + 1;
    const double margin = margin_of_rate(curve, s.rate_from, last);
    s.log10_change = norm[last] - norm[first];
    s.rate = rate_between(curve, s.rate_from, last);
    s.rate_low = s.rate - margin;
    s.rate_high = s.rate + margin;
    return s;
}

void measure_reach(const vg_curve *curve, double threshold, vg_summary *s)
{
    const double *norm = curve->log10_norm;
    const double lowest = s->log10_start + log10(threshold) - ROUNDING;
    s->peak_lag = s->first_lag;
    for (size_t lag = 1; lag <= s->last_lag; lag++) {
        if (isfinite(norm[lag]) && norm[lag] >= lowest)
            s->horizon = lag;
        if (lag > s->first_lag && norm[lag] > norm[s->peak_lag] + ROUNDING)
            s->peak_lag = lag;
    }
    s->horizon_open = s->horizon == s->last_lag;
    s->log10_peak = norm[s->peak_lag];
}

vg_summary vg_curve_summarize(const vg_curve *curve, double threshold)
{
    const vg_curve real = without_padding(curve);
    vg_summary summary = measure_rate(&real);
    measure_reach(&real, threshold, &summary);
    judge(&real, &summary);
    return summary;
}

/* The one rule by which a curve is vanishing, stable or exploding. Changes and rates are in nats. */
#include <math.h>

#include "diagnose/verdict/summary.h"

enum {
    FEWEST_NOISY = 8,     /* on fewer lags, a wide interval is no sign of noise */
    CONCLUSIVE_LAGS = 16, /* a shorter curve proves nothing, unless it has gone very far */
    CONCLUSIVE_FLAT = 32, /* and it takes this many to show that there is no trend */
    FORESIGHT = 4,        /* a verdict is conclusive if it would hold on a curve this many times as long */
};

/* The share of the variance that a line must explain. For a curve with one jump it explains no more. */
#define STRAIGHT 0.75
/* The same for growth that is still small. Where it bends, it mostly belongs to the first steps of the input. */
#define VERY_STRAIGHT 0.9
/* A change by less than this factor is small. */
#define SMALL_CHANGE 30
/* Growth like a power of the lag halves its rate each time that the lag doubles. Exponential growth keeps it. */
#define SLOWING (2.0 / 3)
/* A change after which no rate is in doubt. */
#define FAR_GONE 1e8

const char *vg_verdict_name(vg_verdict verdict)
{
    static const char *const names[VG_VERDICT_COUNT] = {"vanishing", "stable", "exploding"};
    return verdict < VG_VERDICT_COUNT ? names[verdict] : NULL;
}

const char *vg_verdict_phrase(const vg_summary *summary)
{
    static const char *const unsure[VG_VERDICT_COUNT] = {"vanishing so far", "stable so far", "exploding so far"};
    return summary->conclusive ? vg_verdict_name(summary->verdict) : unsure[summary->verdict];
}

/* Rounding can decide on which side of 1 the spectral radius lies. */
static bool knows_rate(const vg_curve *curve)
{
    return curve->linear && fabs(curve->spectral_radius - 1) >= 10 * curve->radius_uncertainty;
}

static double lags_of(const vg_summary *s)
{
    return (double)(s->last_lag - s->first_lag);
}

static bool rate_is_sure(const vg_summary *s)
{
    return s->rate_low > 0 || s->rate_high < 0;
}

/* Whether a straight line that runs the way of the rate explains this share of the whole curve's variance. */
static bool is_straight(const vg_curve *curve, const vg_summary *s, double share)
{
    const double count = lags_of(s) + 1;
    double mean = 0, xy = 0, xx = 0, yy = 0;
    for (size_t lag = s->first_lag; lag <= s->last_lag; lag++)
        mean += curve->log10_norm[lag] / count;
    for (size_t lag = s->first_lag; lag <= s->last_lag; lag++) {
        const double x = (double)(lag - s->first_lag) - (count - 1) / 2, y = curve->log10_norm[lag] - mean;
        xy += x * y;
        xx += x * x;
        yy += y * y;
    }
    return xy * s->rate > 0 && xy * xy > share * xx * yy;
}

static bool is_levelling_off(const vg_curve *curve, const vg_summary *s)
{
    const double before = rate_between(curve, (s->first_lag + s->rate_from) / 2, s->rate_from);
    const bool is_noisy = !rate_is_sure(s) && lags_of(s) >= FEWEST_NOISY;
    const double overall = rate_between(curve, s->first_lag, s->last_lag);
    return s->rate_high < SLOWING * before || (is_noisy && s->rate < SLOWING * overall);
}

static double trend_of(const vg_curve *curve, const vg_summary *s)
{
    const bool only_recovers = s->log10_change <= 0 || curve->log10_norm[s->last_lag] <= curve->log10_norm[0];
    const bool fades = s->rate > 0 && (only_recovers || is_levelling_off(curve, s));
    const double steady = !fades && (rate_is_sure(s) || is_straight(curve, s, STRAIGHT)) ? s->rate : 0;
    const double rate = knows_rate(curve) ? log(curve->spectral_radius) : steady;
    return fabs(rate) > ROUNDING ? rate : 0;
}

/* log10 of the smallest norm over the lags of the rate. */
static double lowest_of(const vg_curve *curve, const vg_summary *s)
{
    double low = INFINITY;
    for (size_t lag = s->rate_from; lag <= s->last_lag; lag++)
        low = fmin(low, curve->log10_norm[lag]);
    return low;
}

static vg_verdict verdict_of(const vg_curve *curve, const vg_summary *s)
{
    const double lags = lags_of(s), several = log(VG_TREND_FACTOR), far = log(VG_STABLE_FACTOR);
    const double change = M_LN10 * s->log10_change;
    const double fall = M_LN10 * (s->log10_peak - curve->log10_norm[s->last_lag]);

    /* How far the trend has taken the norm: down from its peak, or up from its start. A single jump is no trend. */
    if (fmin(fall, -s->trend * lags) > several && (change < far || rate_is_sure(s)))
        return VG_VANISHING;
    const double rise = knows_rate(curve) ? FORESIGHT * s->trend * lags : s->trend * lags;
    /* A layer that runs backward, or a head that reads an early step, makes ∂y_T/∂x_k climb to an ordinary size. */
    const bool stays_small = curve->block == VG_BLOCK_INPUT && s->log10_peak <= 0;
    const bool is_exponential = knows_rate(curve) || change > log(SMALL_CHANGE) || is_straight(curve, s, VERY_STRAIGHT);
    if (fmin(change, rise) > several && is_exponential && !stays_small)
        return VG_EXPLODING;
    if (change > far && curve->block != VG_BLOCK_INPUT) /* one old input may simply count far more than the rest */
        return knows_rate(curve) && s->trend < 0 ? VG_VANISHING : VG_EXPLODING; /* with ρ < 1, growth is a transient */
    const bool has_dipped = curve->block != VG_BLOCK_INPUT && M_LN10 * (lowest_of(curve, s) - s->log10_start) < -far;
    return change < -(has_dipped ? log(SMALL_CHANGE) : far) ? VG_VANISHING : VG_STABLE;
}

/* The logarithm of the largest norm over the smallest, over the lags of the rate. */
static double swing_of(const vg_curve *curve, const vg_summary *s)
{
    double high = -INFINITY;
    for (size_t lag = s->rate_from; lag <= s->last_lag; lag++)
        high = fmax(high, curve->log10_norm[lag]);
    return M_LN10 * (high - lowest_of(curve, s));
}

static bool is_conclusive(const vg_curve *curve, const vg_summary *s)
{
    const double several = log(VG_TREND_FACTOR), far = log(VG_STABLE_FACTOR), lags = lags_of(s);
    if (s->verdict == VG_STABLE) {
        const double drift = FORESIGHT * lags * (knows_rate(curve) ? s->trend : s->rate);
        const bool long_enough = lags >= (knows_rate(curve) ? CONCLUSIVE_LAGS : CONCLUSIVE_FLAT);
        const bool stays_near = fabs(drift) < several && fabs(M_LN10 * s->log10_change) + fabs(drift) < far;
        return long_enough && stays_near && swing_of(curve, s) < several;
    }
    const double way = s->verdict == VG_EXPLODING ? 1 : -1, gone = way * M_LN10 * s->log10_change;
    if (knows_rate(curve))
        return gone > 0 && way * s->trend >= 0;
    if (curve->linear && s->verdict == VG_EXPLODING) /* so far from normal, any growth may be a transient */
        return false;
    /* ∂y_T/∂x_k also depends on x_k itself, so one end of it can be far off by chance. */
    const double rate = curve->block != VG_BLOCK_INPUT ? s->rate : way > 0 ? s->rate_low : s->rate_high;
    const bool stays_far = gone > far && gone + (FORESIGHT - 1) * lags * way * rate > far;
    if (stays_far && gone > log(FAR_GONE))
        return true;
    if (lags < CONCLUSIVE_LAGS)
        return false;
    if (s->verdict == VG_EXPLODING) /* growth often stops once the state has saturated */
        return stays_far && s->rate_low > 0 && is_straight(curve, s, STRAIGHT);
    return stays_far || (gone > several && s->rate_high < 0);
}

static bool is_transient(const vg_curve *curve, const vg_summary *s)
{
    const double *norm = curve->log10_norm, doubling = log10(2) - ROUNDING;
    const bool falls = s->log10_peak - norm[s->last_lag] >= doubling || (knows_rate(curve) && s->trend < 0);
    return s->verdict != VG_EXPLODING && s->log10_peak - s->log10_start >= doubling && falls;
}

bool growth_may_pass(const vg_summary *summary)
{
    return !summary->conclusive && summary->log10_peak - summary->log10_start < log10(VG_STABLE_FACTOR);
}

void judge(const vg_curve *curve, vg_summary *summary)
{
    const bool is_zero = summary->rate == -INFINITY;
    summary->trend = is_zero ? -INFINITY : trend_of(curve, summary);
    summary->verdict = is_zero ? VG_VANISHING : verdict_of(curve, summary);
    summary->conclusive = is_zero || is_conclusive(curve, summary);
    summary->transient = is_transient(curve, summary);
}

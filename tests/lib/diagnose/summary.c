#include "support/networks.h"
#include "support/support.h"

enum { LAGS = 100 };

/* Of the curve with log10 norm = jump + slope·lag from lag 1 on. */
static vg_summary line(size_t lags, double jump, double slope)
{
    double norm[4 * LAGS + 1] = {0};
    for (size_t lag = 1; lag <= lags; lag++)
        norm[lag] = jump + slope * (double)lag;
    return vg_curve_summarize(&(vg_curve){.max_lag = lags, .log10_norm = norm}, VG_HORIZON_THRESHOLD);
}

Test(summary, geometric_decay)
{
    const vg_summary s = line(100, 0, log10(0.9));
    cr_assert(s.verdict == VG_VANISHING && s.conclusive && !s.transient && !s.horizon_open);
    assert_close(s.rate, log(0.9), 1e-12);
    assert_close(s.rate_high - s.rate_low, 0, 1e-12);
    cr_assert_eq(s.horizon, 65); /* 0.9^65 = 1.06e-3 */
    cr_assert_eq(line(10, 0, -1).horizon, 3, "a norm that equals the threshold reaches it");
}

/* Of the curve with this log10 norm at each lag from 1. With a radius, it is that of a linear network. */
static vg_summary shaped(size_t lags, double (*log10_norm)(double lag), double radius)
{
    double norm[LAGS + 1] = {0};
    for (size_t lag = 1; lag <= lags; lag++)
        norm[lag] = log10_norm((double)lag);
    const vg_curve curve = {.max_lag = lags, .log10_norm = norm, .linear = radius > 0, .spectral_radius = radius};
    return vg_curve_summarize(&curve, VG_HORIZON_THRESHOLD);
}

Test(summary, a_steady_trend_is_called_by_its_name)
{
    cr_assert_eq(line(12, 0, log10(0.88)).verdict, VG_VANISHING);
    cr_assert_eq(line(12, 0, log10(1.2)).verdict, VG_EXPLODING);
    cr_assert_eq(line(50, 0, log10(0.99)).verdict, VG_STABLE);
    cr_assert_eq(line(2, 0, log10(0.5)).verdict, VG_VANISHING);
    for (int way = -1; way <= 1; way += 2) {
        cr_assert_eq(line(100, 0, way * log10(2.9) / 100).verdict, VG_STABLE);
        cr_assert_eq(line(100, 0, way * log10(3.1) / 100).verdict, way < 0 ? VG_VANISHING : VG_EXPLODING);
    }
    assert_close(line(12, -1, -0.1).log10_change, -2.2, 1e-12);
}

Test(summary, a_jump_counts_only_if_it_is_large)
{
    cr_assert(line(100, -1.9, 0).verdict == VG_STABLE && line(100, 1.9, 0).verdict == VG_STABLE);
    cr_assert(line(100, -2.1, 0).verdict == VG_VANISHING && line(100, 2.1, 0).verdict == VG_EXPLODING);
    cr_assert_eq(line(100, -50, 0.03).verdict, VG_VANISHING, "it recovers too slowly");
}

static double integrator(double lag)
{
    return log10(1 + lag / 2);
}

Test(summary, some_growth_is_no_explosion)
{
    cr_assert_eq(line(100, -4, 0.03).verdict, VG_STABLE, "it never rises above its start");
    cr_assert_eq(line(100, 4, -0.04).verdict, VG_VANISHING, "it ends at 1, on its way down");
    const vg_summary falling = line(100, 9, -0.06), levelling = shaped(100, integrator, 0);
    cr_assert(falling.verdict == VG_VANISHING && falling.transient && !falling.conclusive);
    cr_assert(levelling.verdict == VG_STABLE && !levelling.conclusive);

    const vg_summary known = shaped(100, sqrt, 0.9);
    cr_assert(known.verdict == VG_VANISHING && known.transient && !known.conclusive);
    cr_assert_eq(shaped(100, sqrt, 0).verdict, VG_EXPLODING);
    cr_assert(levelling.trend == 0 && line(100, -4, 0.03).trend == 0, "neither is carried on");
}

Test(summary, a_drift_or_a_short_curve_is_not_conclusive)
{
    cr_assert(line(100, 0, 0).conclusive && line(100, 0, -0.01).conclusive);
    cr_assert_not(line(50, 0, log10(0.99)).conclusive);
    cr_assert_not(line(5, 0, 0).conclusive);
    cr_assert(line(5, 0, -20).conclusive && !line(5, 0, -1).conclusive);
    cr_assert(isinf(line(1, 0, -1).rate_high));
    cr_assert(isnan(line(0, 0, 0).rate));
}

Test(summary, a_conclusive_verdict_holds_on_a_longer_line)
{
    for (size_t lags = 1; lags <= LAGS; lags += 3)
        for (int slope = -40; slope <= 40; slope++)
            for (int jump = -3; jump <= 3; jump++) {
                const vg_summary brief = line(lags, jump, slope / 997.0);
                cr_assert(!brief.conclusive || line(4 * lags, jump, slope / 997.0).verdict == brief.verdict);
            }
}

Test(summary, padding_is_left_out)
{
    double norm[] = {0, 5, 10, 9, 8, 7, 6, 20};
    const vg_curve curve = {.max_lag = 7, .log10_norm = norm, .skip_first = 2, .skip_last = 1};
    vg_summary both[2] = {vg_curve_summarize(&curve, 1e-3)};
    cr_assert_eq(vg_curves_summarize(&curve, 1, 1e-3, &both[1], NULL), VG_OK);
    for (const vg_summary *s = both; s < both + 2; s++)
        cr_assert(s->verdict == VG_VANISHING && s->last_lag == 4 && s->horizon == 3 && s->log10_change == -4);
}

Test(summary, transient_peak)
{
    const vg_summary s = line(100, 1.1, -0.1);
    cr_assert(s.transient && s.peak_lag == 1);
    assert_close(s.log10_peak, 1, 1e-12);
    cr_assert_not(line(100, 0, 0.1).transient);
}

Test(summary, exact_zero)
{
    double norm[] = {0, 0, 0, -INFINITY, -INFINITY, -INFINITY, -INFINITY};
    const vg_summary s = vg_curve_summarize(&(vg_curve){.max_lag = 6, .log10_norm = norm}, 1e-3);
    cr_assert(s.verdict == VG_VANISHING && s.conclusive && s.horizon == 2 && s.rate == -INFINITY);
}

Test(summary, interval_covers_the_true_rate_nineteen_times_in_twenty)
{
    enum { TRIALS = 2000 };
    const double *noise = until_test_ends(random_values(TRIALS * LAGS, 0.2, 5));
    size_t covered = 0;
    for (size_t trial = 0; trial < TRIALS; trial++) {
        double norm[LAGS + 1] = {0};
        for (size_t lag = 1; lag <= LAGS; lag++)
            norm[lag] = norm[lag - 1] + (*noise++ - 0.1) / M_LN10;
        const vg_summary s = vg_curve_summarize(&(vg_curve){.max_lag = LAGS, .log10_norm = norm}, 1e-3);
        covered += s.rate_low <= -0.1 && -0.1 <= s.rate_high;
    }
    assert_close((double)covered / TRIALS, 0.95, 0.015);
}

/* Of ∂y_T/∂x_k, with these first norms and then a tail from 10^-3 on. */
static vg_summary input_curve(size_t local, const double *first, double slope)
{
    double norm[LAGS + 1];
    for (size_t lag = 0; lag <= LAGS; lag++)
        norm[lag] = lag < local ? first[lag] : -3 + slope * (double)(lag - local);
    return vg_curve_summarize(&(vg_curve){.max_lag = LAGS, .block = VG_BLOCK_INPUT, .log10_norm = norm}, 1e-3);
}

Test(summary, an_input_curve_is_judged_by_its_tail)
{
    const double *const paths[] = {(double[]){2, 1, 1.2, 0}, (double[]){-INFINITY, -INFINITY, -INFINITY, -INFINITY},
                                   (double[]){-9, -6, -4, -3.1}};
    for (size_t i = 0; i < 3; i++) {
        const vg_summary flat = input_curve(4, paths[i], -1e-4), fading = input_curve(4, paths[i], -0.1);
        cr_assert(flat.first_lag == 4 && flat.verdict == VG_STABLE && flat.horizon_open && flat.log10_start == -3);
        cr_assert(fading.first_lag == 4 && fading.verdict == VG_VANISHING && fading.horizon == 34);
    }
    cr_assert_eq(input_curve(4, paths[0], 0.1).verdict, VG_EXPLODING);
    cr_assert_eq(input_curve(4, paths[0], 0.03).verdict, VG_STABLE, "it stays below its local path");
    cr_assert_eq(input_curve(0, NULL, 2.5 / LAGS).verdict, VG_STABLE, "it climbs, but never reaches 1");
    cr_assert_eq(input_curve(0, NULL, -2).first_lag, 0, "a fast decay is no local path");
}

static double late_riser(double lag)
{
    return pow(lag / LAGS, 6);
}

Test(summary, small_growth_at_the_far_lags_alone_is_no_explosion)
{
    const vg_summary s = shaped(LAGS, late_riser, 0);
    cr_assert(s.verdict == VG_STABLE && !s.conclusive);
}

static double dip(double lag)
{
    return -2.7 + fabs(lag - 70) * (lag < 70 ? 2.7 / 70 : 0.03);
}

Test(summary, a_norm_that_has_vanished_and_barely_recovers_is_not_stable)
{
    cr_assert_eq(shaped(LAGS, dip, 0).verdict, VG_VANISHING);
}

/* The last input happens to count for little. */
Test(summary, a_noisy_input_curve_is_not_settled_by_its_end)
{
    double norm[LAGS + 1];
    for (size_t lag = 0; lag <= LAGS; lag++)
        norm[lag] = sin((double)(lag * lag));
    norm[LAGS] = -4;
    cr_assert_not(
        vg_curve_summarize(&(vg_curve){.max_lag = LAGS, .block = VG_BLOCK_INPUT, .log10_norm = norm}, 1e-3).conclusive);
}

Test(summary, a_rough_estimate_settles_only_what_it_can)
{
    double norm[LAGS + 1];
    for (int decades = 1; decades <= 10; decades += 9) {
        for (size_t lag = 0; lag <= LAGS; lag++)
            norm[lag] = -decades * (double)lag / LAGS;
        const vg_curve rough = {.max_lag = LAGS, .log10_norm = norm, .rounds = 2, .log10_shortfall = 1.2};
        vg_summary s;
        cr_assert_eq(vg_curves_summarize(&rough, 1, 1e-3, &s, NULL), VG_OK);
        cr_assert(s.verdict == VG_VANISHING && s.conclusive == (decades == 10));
        assert_close(s.rate_high - s.rate, 1.2 * M_LN10 / 50, 1e-9);
    }
}

#include "curve_family.h"

#include <stdio.h>
#include <string.h>

#include "common/common.h"
#include "drawing.h"

#define POWER(log10_value, uncertainty) vg_format_rough_power(log10_value, uncertainty, (char[VG_POWER_TEXT]){0})

enum { DECILES = 11 };

static double radius_power_uncertainty(const vg_curve *curve, size_t lag)
{
    return curve->radius_uncertainty > 0 ? (double)lag * curve->radius_uncertainty / curve->spectral_radius / M_LN10
                                         : 0;
}

double log10_radius_power(const vg_curve *curve, size_t lag)
{
    if (isnan(curve->spectral_radius))
        return NAN;
    const double power = lag ? (double)lag * log10(curve->spectral_radius) : 0;
    /* ρ has itself been rounded, by up to ten times its uncertainty. */
    return curve->radius_uncertainty > 0 ? vg_right_digits(power, 10 * radius_power_uncertainty(curve, lag)) : power;
}

/* ρ^lag is right for a linear network at long lags only. Both are log10; NULL when they agree well enough. */
static const char *why_they_differ(double predicted, double measured)
{
    const bool opposite = predicted * measured < 0 && fabs(predicted) > 1e-9 && fabs(predicted - measured) > 0.1;
    if (!opposite && !(fabs(predicted - measured) > log10(VG_STABLE_FACTOR)))
        return NULL;
    if (measured == -INFINITY)
        return "every path passes through a unit whose slope is zero";
    return measured < predicted ? "each step also multiplies by the activation's slopes, which ρ leaves out"
                                : "W_hh stretches some directions by more than ρ, up to σ₁";
}

static vg_summary summary_of(const curve_family *family)
{
    vg_error error;
    vg_summary batch;
    check(vg_curves_summarize(family->curves, family->count, VG_HORIZON_THRESHOLD, &batch, &error), &error);
    return batch;
}

/* The batch's verdict, as `vegrad diagnose` gives it, and the sequences' own where they differ. */
static void print_verdicts(const curve_family *family, const vg_summary batch, bool on_noise)
{
    size_t counts[VG_VERDICT_COUNT] = {0};
    for (size_t i = 0; i < family->count; i++)
        counts[vg_curve_summarize(&family->curves[i], VG_HORIZON_THRESHOLD).verdict]++;
    const bool agree = counts[batch.verdict] == family->count;
    char *text = text_format("%s%s", vg_verdict_phrase(&batch), agree ? "" : "; sequence by sequence");
    for (vg_verdict verdict = 0; !agree && verdict < VG_VERDICT_COUNT; verdict++)
        if (counts[verdict])
            text_append(&text, ", %zu %s", counts[verdict], vg_verdict_name(verdict));
    note("  verdict%s: %s", on_noise ? " on noise" : "", text);
    free(text);
}

static void print_radius(const vg_curve *any, size_t lag, double median)
{
    if (isnan(any->spectral_radius))
        note("  rounding would decide the spectral radius ρ; largest singular value σ₁ = %.7g",
             any->largest_singular_value);
    else
        note("  spectral radius ρ = %.7g, largest singular value σ₁ = %.7g", any->spectral_radius,
             any->largest_singular_value);
    const double power = log10_radius_power(any, lag);
    const char *why = why_they_differ(power, median);
    if (why)
        note("  ρ^%zu = %s disagrees: %s", lag, POWER(power, 10 * radius_power_uncertainty(any, lag)), why);
}

void advise_estimate(const vg_system *system, const vg_curve_options *options)
{
    if (options->method < VG_METHOD_ESTIMATE && vg_estimate_pays(system, options->block))
        progress_advise("--method estimate is much quicker, and usually within 0.15 decades");
}

void family_summarise(const curve_family *family, bool on_noise)
{
    double *norms = allocate(family->count, sizeof *norms);
    const vg_summary batch = summary_of(family);
    const size_t lag = batch.last_lag, count = vg_curves_at(family->curves, family->count, lag, norms);
    vg_error error;
    vg_curve typical;
    check(vg_curves_typical(family->curves, family->count, &typical, &error), &error);
    const double median = typical.log10_norm[lag], off = typical.uncertainty[lag];
    vg_curve_free(&typical);
    if (count == 1)
        note("%s: the norm at lag %zu is %s", family->name, lag, POWER(median, off));
    else
        note("%s: the norm at lag %zu is %s, the median of %zu sequences (from %s to %s)", family->name, lag,
             POWER(median, off), count, POWER(norms[0], off), POWER(norms[count - 1], off));
    const size_t longer = vg_curves_at(family->curves, family->count, lag + 1, norms);
    if (longer)
        note("  further back, the batch is down to %zu of %zu: too few to judge by", longer, family->count);
    if (isfinite(batch.rate))
        note("  the rate is a factor of %.4g a step, from lag %zu on", exp(batch.rate), batch.rate_from);
    free(norms);
    char loss[VG_ROUNDING_TEXT];
    if (vg_curves_describe_rounding(family->curves, family->count, loss))
        note("  %s", loss);
    char estimate[VG_ESTIMATE_TEXT];
    if (vg_curves_describe_estimate(family->curves, family->count, estimate))
        note("  %s", estimate);
    print_verdicts(family, batch, on_noise);
    if (family->curves->log10_bound)
        print_radius(family->curves, lag, median);
}

static double largest_bound(const curve_family *family, size_t lag)
{
    double bound = NAN;
    for (const vg_curve *curve = family->curves; curve < family->curves + family->count; curve++)
        if (curve->log10_bound && lag + curve->skip_first + curve->skip_last <= curve->max_lag)
            bound = fmax(bound, curve->log10_bound[curve->skip_first + lag] - curve->log10_bound[curve->skip_first]);
    return bound;
}

/* A large batch is passed as its deciles, which have the same median and band. Where fewer than half of it
 * have the lag, fewer than half as many rows say so. */
static void write_lag(table *rows, const curve_family *family, vg_verdict verdict, size_t lag, double *norms)
{
    const size_t count = vg_curves_at(family->curves, family->count, lag, norms);
    const size_t most = 2 * count < family->count ? DECILES / 2 : DECILES, middle = most / 2;
    const double bound = largest_bound(family, lag);
    for (size_t i = 0; i < count && i < most; i++) {
        const size_t rank = count > most ? (i * (count - 1) + (i > middle ? most - 2 : 0)) / (most - 1) : i;
        table_text(rows, family->name);
        table_size(rows, i);
        table_size(rows, lag);
        table_number(rows, count > most && i == middle ? vg_median(count, norms) : norms[rank]);
        table_optional(rows, log10_radius_power(family->curves, lag));
        table_optional(rows, bound);
        table_text(rows, vg_verdict_name(verdict));
    }
}

figure families_figure(const char *title, vg_block block, size_t count, const curve_family *families)
{
    size_t last = 1;
    for (size_t f = 0; f < count; f++)
        for (const vg_curve *curve = families[f].curves; curve < families[f].curves + families[f].count; curve++) {
            const size_t own = curve->max_lag - curve->skip_first - curve->skip_last;
            last = own > last ? own : last;
        }
    const char *path = scratch_path(NULL);
    table *rows = table_open(path, "part,sequence,lag,log10_norm,log10_radius_power,log10_bound,verdict");
    for (size_t f = 0; f < count; f++) {
        double *norms = allocate(families[f].count, sizeof *norms);
        const vg_verdict verdict = summary_of(&families[f]).verdict;
        for (size_t lag = 0; lag <= last; lag = next_drawn_lag(lag, last))
            write_lag(rows, &families[f], verdict, lag, norms);
        free(norms);
    }
    table_close(rows);
    return titled_figure("curve.gp", path, title, vg_block_name(block), NUMBER((double)families->count));
}

figure curve_figure(const vg_subject *it, size_t part, const vg_curve *curves)
{
    return families_figure(it->title, it->block, 1, &(curve_family){it->parts[part].name, it->batch.count, curves});
}

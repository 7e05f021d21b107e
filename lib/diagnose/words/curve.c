/* What the curve does, in words. */
#include <math.h>

#include "base/memory.h"
#include "diagnose/verdict/summary.h"
#include "diagnose/words/words.h"
#include "io/text.h"
#include "linalg/vector.h"

enum { NAMED_FEATURES = 3 };

/* The uncertainty of a logarithm that leaves them. */
#define THREE_DIGITS 1e-4
/* A band of lags, and a feature in it, with less than these shares are not worth a mention. */
#define SMALL_BAND 0.005
#define SMALL_FEATURE 0.05

const char *size_text(double log10_value, double uncertainty, char text[VG_PHRASE_TEXT])
{
    if (uncertainty > THREE_DIGITS)
        return vg_format_rough_power(log10_value, uncertainty, text);
    if (fabs(log10_value) < 300 || isinf(log10_value)) {
        snprintf(text, VG_PHRASE_TEXT, "%.3g", pow(10, log10_value));
    } else {
        const double exponent = floor(log10_value - log10(0.9995)); /* 9.996 rounds to the next power */
        snprintf(text, VG_PHRASE_TEXT, "%.3ge%+.0f", fmax(1, pow(10, log10_value - exponent)), exponent);
    }
    return text;
}

int decimals_for(double rate)
{
    return fabs(rate) >= 0.01 || fabs(rate) < 1e-9 ? 3 : 1 - (int)floor(log10(fabs(rate)));
}

double shown(double value, int decimals)
{
    return fabs(value) < 0.5 * pow(10, -decimals) ? 0 : value;
}

static void write_sequence_verdicts(FILE *file, const vg_diagnosis *d)
{
    if (d->verdict_counts[d->summary.verdict] == d->sequence_count) {
        fprintf(file, " All %zu sequences agree.", d->sequence_count);
        return;
    }
    fprintf(file, " Of %zu sequences", d->sequence_count);
    size_t listed = 0;
    for (vg_verdict verdict = 0; verdict < VG_VERDICT_COUNT; verdict++)
        if (d->verdict_counts[verdict]) {
            const size_t count = d->verdict_counts[verdict];
            listed += count;
            fprintf(file, "%s %zu %s %s", listed == d->sequence_count ? " and" : ",", count, count == 1 ? "is" : "are",
                    vg_verdict_name(verdict));
        }
    fputc('.', file);
}

static void write_headline(FILE *file, const vg_finding *f)
{
    const vg_diagnosis *d = &f->diagnosis;
    const size_t last = d->summary.last_lag;
    const bool is_uncounted = d->cause == VG_CAUSE_SATURATION || d->cause == VG_CAUSE_MISALIGNMENT;
    const char *start = f->subject->on_noise ? "On noise, the" : is_rough(d) ? "By a rough estimate, the" : "The";
    fprintf(file, "%s gradient is %s", start, vg_verdict_phrase(&d->summary));
    if (d->cause == VG_CAUSE_STATE)
        fprintf(file, ", and the state %s", vg_state_course_name(d->state.course));
    else if (d->cause < VG_CAUSE_COUNT && !(d->summary.transient && d->summary.log10_change > 0))
        fprintf(file, ", from %s%s", is_uncounted ? "" : "the ",
                vg_cause_phrase(f, d->cause, (char[VG_PHRASE_TEXT]){0}));
    fputs(d->sequence_count > 1 ? ". Its median norm" : ". Its norm", file);
    if (d->zero_lag)
        fprintf(file, " is exactly zero from lag %zu.", d->zero_lag);
    else if (d->typical.block == VG_BLOCK_INPUT)
        fprintf(file, " goes from %s at lag %zu to %s at lag %zu.", SIZE_OF(d->summary.log10_start),
                d->summary.first_lag, SIZE_OF(d->typical.log10_norm[last]), last);
    else
        fprintf(file, " is %s at lag %zu.", ROUGH_SIZE_OF(d->typical.log10_norm[last], d->typical.uncertainty[last]),
                last);
}

static void write_doubt(FILE *file, const vg_diagnosis *d)
{
    const vg_summary *s = &d->summary;
    if (d->typical.linear && d->typical.spectral_radius < 1 && s->trend < 0 && s->log10_change > 0)
        fprintf(file, " That growth is a transient: in the long run the norm goes as %.3g^lag.", exp(s->trend));
    else if (s->verdict == VG_STABLE && s->trend > 0 && s->log10_change > log10(VG_TREND_FACTOR))
        fputs(" It rises, but not steadily. That often belongs to the first steps, before the state has settled: "
              "longer sequences will tell.",
              file);
    else if (!s->conclusive && s->verdict == VG_STABLE && s->trend != 0)
        fprintf(file, " But it is %s: if that goes on, it %s on longer input.", s->trend < 0 ? "falling" : "rising",
                s->trend < 0 ? "vanishes" : "explodes");
    else if (!s->conclusive && !d->curves->lost_lags && !d->too_close)
        fputs(" This input cannot settle it: longer sequences may change the verdict.", file);
}

static void write_left_out(FILE *file, const vg_diagnosis *d)
{
    size_t longer = 0, longest = 0, padded = 0;
    for (const vg_curve *curve = d->curves; curve < d->curves + d->sequence_count; curve++) {
        const size_t last = without_padding(curve).max_lag;
        longer += last > d->summary.last_lag;
        longest = max_size(longest, last);
        padded += last < curve->max_lag;
    }
    if (longer)
        fprintf(file, " Only %zu go%s further back, to lag %zu: too few to judge by.", longer, longer == 1 ? "es" : "",
                longest);
    if (padded)
        fputs(" Lags that land in padding are left out.", file);
}

/* The lags before the tail of ∂y_T/∂x_k. */
static void write_local_path(FILE *file, const vg_diagnosis *d)
{
    const vg_summary *s = &d->summary;
    double top = -INFINITY;
    for (size_t lag = 0; lag < s->first_lag; lag++)
        top = fmax(top, d->typical.log10_norm[lag]);
    if (top > s->log10_start)
        fprintf(file,
                "That is the tail, which is the memory. Before lag %zu the input also takes a local path, up to %s "
                "times as strong.\n",
                s->first_lag, SIZE_OF(top - s->log10_start));
    else if (s->first_lag)
        fprintf(file, "That is the tail: more recent inputs count %s.\n", isinf(top) ? "for nothing" : "for less");
}

void write_verdict(FILE *file, const vg_finding *f)
{
    const vg_diagnosis *d = &f->diagnosis;
    write_headline(file, f);
    write_doubt(file, d);
    if (d->sequence_count > 1)
        write_sequence_verdicts(file, d);
    write_left_out(file, d);
    fputc('\n', file);
    write_local_path(file, d);
    char loss[VG_ROUNDING_TEXT];
    if (vg_curves_describe_rounding(d->curves, d->sequence_count, loss))
        fprintf(file, "%s\n", loss);
    char estimate[VG_ESTIMATE_TEXT];
    if (vg_curves_describe_estimate(d->curves, d->sequence_count, estimate))
        fprintf(file, "To save time, %s.%s For %s.\n", estimate,
                d->too_close ? " That could change the answer here." : "",
                is_rough(d) ? "closer ones, give --method estimate" : "exact ones, give --method fast");
    if (f->subject->on_noise && !d->typical.linear)
        fputs("On its own data, a trained model often does the reverse: give that with --input.\n", file);
}

void write_need(FILE *file, const vg_finding *f)
{
    if (!f->need)
        return;
    const vg_diagnosis *d = &f->diagnosis;
    const vg_reach reach = vg_diagnosis_reach(d, f->need);
    const bool some_are_short = reach.long_enough < f->subject->batch.count;
    const bool is_weak = reach.log10_norm >= d->summary.log10_start + log10(d->threshold);
    const char *finding = reach.reaches    ? "the gradient reaches"
                          : reach.exploded ? "the gradient has exploded by"
                          : is_weak        ? "too little gradient reaches"
                                           : "the gradient does not reach";
    const char *hedge = d->too_close     ? ", by an estimate that cannot settle it"
                        : reach.measured ? ""
                                         : ", if its trend holds";
    const char *is = !reach.measured ? "would be about" : d->typical.rounds ? "is at least" : "is";
    fprintf(file, "%s%s: %s lag %zu, where its norm %s %s.", reach.reaches ? "Yes" : "No", hedge, finding, f->need, is,
            SIZE_OF(reach.log10_norm));
    if (d->need_threshold != d->threshold && !reach.exploded)
        fprintf(file, " Trained with Adam, this kind of cell tends to learn from a norm of %g up.", d->need_threshold);
    if (!reach.measured)
        fprintf(file, " The norm is extrapolated: %s at lag %zu.",
                reach.long_enough ? "most sequences have ended" : "the curve ends", d->typical.max_lag);
    if (reach.long_enough && d->sequence_count > 1)
        fprintf(file, " It reaches it in %zu of %s%zu sequences%s.", reach.reaching, some_are_short ? "the " : "",
                reach.long_enough, some_are_short ? " that are long enough" : "");
    fputc('\n', file);
}

/* "+" if this horizon is that of a sequence which ends there, and so may be longer. */
static const char *open_mark(const vg_diagnosis *d, size_t horizon)
{
    for (const vg_curve *curve = d->curves; curve < d->curves + d->sequence_count; curve++)
        if (without_padding(curve).max_lag == horizon && vg_curve_summarize(curve, d->threshold).horizon_open)
            return "+";
    return "";
}

void write_horizon(FILE *file, const vg_finding *f)
{
    const vg_diagnosis *d = &f->diagnosis;
    const size_t horizon = d->summary.horizon;
    const char *of = d->typical.block == VG_BLOCK_INPUT ? " of the tail's start" : "";
    if (d->summary.horizon_open)
        fprintf(file, "At least %zu step%s: the norm is still above %g%s where the curve ends.", horizon,
                plural(horizon), d->threshold, of);
    else
        fprintf(file, "%zu step%s: further back, the norm is below %g%s.", horizon, plural(horizon), d->threshold, of);
    if (is_rough(d))
        fputs(" That is as rough as the estimate.", file);
    else if (d->expected_horizon)
        fprintf(file, " At its rate, it would last about %zu.", d->expected_horizon);
    if (d->shortest_horizon < d->longest_horizon)
        fprintf(file, " Sequences range from %zu%s to %zu%s.", d->shortest_horizon, open_mark(d, d->shortest_horizon),
                d->longest_horizon, open_mark(d, d->longest_horizon));
    fputc('\n', file);
}

void write_rate(FILE *file, const vg_finding *f)
{
    const vg_summary *s = &f->diagnosis.summary;
    if (!isfinite(s->rate))
        return;
    const int decimals = decimals_for(s->rate);
    fputs("A factor of ", file);
    if (fabs(s->rate) < 2)
        fprintf(file, "%.*f", decimals, exp(s->rate));
    else
        fputs(SIZE_OF(s->rate / M_LN10), file);
    fprintf(file, " a step over lags %zu to %zu, or %+.*f nats", s->rate_from, f->diagnosis.typical.max_lag, decimals,
            shown(s->rate, decimals));
    if (isfinite(s->rate_high))
        fprintf(file, " (95%% interval %+.*f to %+.*f)", decimals, shown(s->rate_low, decimals), decimals,
                shown(s->rate_high, decimals));
    fputs(s->trend == 0 && s->rate_low < -ROUNDING && s->rate_high > ROUNDING ? ": no clear trend.\n" : ".\n", file);
}

void write_peak(FILE *file, const vg_finding *f)
{
    const vg_summary *s = &f->diagnosis.summary;
    if (s->transient && s->peak_lag < s->last_lag)
        fprintf(file, "The norm first grows, to %s at lag %zu.\n", SIZE_OF(s->log10_peak), s->peak_lag);
}

void write_range(FILE *file, const vg_finding *f)
{
    const vg_influence *r = &f->diagnosis.influence;
    if (!r->last_steps)
        return;
    fprintf(file, "The temporal range, the mean lag of the inputs that count, is %.3g steps", r->temporal_range);
    if (r->last_steps > 1)
        fprintf(file, ", on average over %zu last steps", r->last_steps);
    if (r->range_settled)
        fputs(". It has settled.\n", file);
    else
        fprintf(file, ". It has not settled: over half of the lags it is %.3g.\n", r->half_range);
}

static void write_leading_features(FILE *file, size_t count, const double *shares)
{
    size_t named[NAMED_FEATURES];
    for (size_t rank = 0; rank < NAMED_FEATURES; rank++) {
        size_t best = count;
        for (size_t j = 0; j < count; j++) {
            bool is_new = shares[j] >= SMALL_FEATURE;
            for (size_t i = 0; i < rank; i++)
                is_new &= named[i] != j;
            best = is_new && (best == count || shares[j] > shares[best]) ? j : best;
        }
        named[rank] = best;
        if (best < count)
            fprintf(file, "%s%zu (%.0f%%)", rank ? ", " : "", best, 100 * shares[best]);
    }
    fputs(named[0] < count ? "\n" : "none stands out\n", file);
}

void write_features(FILE *file, const vg_finding *f)
{
    const vg_influence *r = &f->diagnosis.influence;
    if (!r->last_steps || r->features < 2)
        return;
    bool has_leader = false;
    for (size_t band = 0; band < r->bands; band++)
        has_leader |= r->weights[band] >= SMALL_BAND &&
                      vector_largest(r->features, r->shares + band * r->features) >= SMALL_FEATURE;
    if (!has_leader) {
        fprintf(file, "None of the %zu input features stands out, at any lag.\n", r->features);
        return;
    }
    fputs("How much these lags count, and their leading input features, numbered from 0:\n", file);
    for (size_t band = 0; band < r->bands; band++) {
        const size_t from = ((size_t)1 << band) / 2, to = min_size(((size_t)1 << band) - 1, r->last_lag);
        if (r->weights[band] < SMALL_BAND)
            continue;
        if (from < to)
            fprintf(file, "lags %zu to %zu", from, to);
        else
            fprintf(file, "lag %zu", from);
        fprintf(file, "\t%.0f%%\t", 100 * r->weights[band]);
        write_leading_features(file, r->features, r->shares + band * r->features);
    }
}

/* Says nothing, and returns false, if no format has such a lag. */
static bool write_limit(FILE *file, const vg_diagnosis *d, bool overflow)
{
    bool any = false, extrapolated = false;
    for (vg_precision p = 0; p < VG_PRECISION_COUNT; p++) {
        const size_t lag = overflow ? d->ranges[p].overflow : d->ranges[p].underflow;
        if (!lag || lag == d->zero_lag)
            continue;
        extrapolated |= lag > d->typical.max_lag;
        fprintf(file, "%s %s%zu in %s", any ? "," : (overflow ? "It overflows at lag" : "It underflows at lag"),
                lag > d->typical.max_lag ? "~" : "", lag, vg_precision_name(p));
        any = true;
    }
    if (any)
        fprintf(file, "%s.\n", extrapolated ? " (~ is extrapolated)" : "");
    return any;
}

void write_precision(FILE *file, const vg_finding *f)
{
    if (is_rough(&f->diagnosis))
        return;
    const bool overflows = write_limit(file, &f->diagnosis, true);
    if (!write_limit(file, &f->diagnosis, false) && !overflows && !f->diagnosis.zero_lag)
        fprintf(file, "Up to lag %zu it stays within the range of fp16, bf16 and fp32.\n",
                f->diagnosis.typical.max_lag);
}

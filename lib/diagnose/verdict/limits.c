/* The lags at which a diagnosed curve passes the limits that matter in training. */
#include <float.h>
#include <math.h>

#include "base/memory.h"
#include "diagnose/diagnosis.h"
#include "diagnose/verdict/summary.h"

static const struct {
    const char *name;
    double smallest, largest;
} FORMATS[VG_PRECISION_COUNT] = {
    [VG_FP16] = {"fp16", 0x1p-24, 65504},
    [VG_BF16] = {"bf16", 0x1p-133, 0x1.fep127},
    [VG_FP32] = {"fp32", FLT_TRUE_MIN, FLT_MAX},
};

/* The share of the summed norm that truncated BPTT may leave out. */
#define LEFT_OUT 0.01

const char *vg_precision_name(vg_precision precision)
{
    return precision < VG_PRECISION_COUNT ? FORMATS[precision].name : NULL;
}

/* The first lag at which the curve is above the level (direction 1) or below it (direction -1), or 0. An input that
 * counts for nothing, such as silence, says nothing about those before it. */
static size_t first_past(const vg_curve *curve, double level, double direction)
{
    const double log10_level = log10(level);
    for (size_t lag = 1; lag <= curve->max_lag; lag++) {
        const bool is_ignored = curve->block == VG_BLOCK_INPUT && isinf(curve->log10_norm[lag]);
        if (!is_ignored && direction * (curve->log10_norm[lag] - log10_level) > ROUNDING)
            return lag;
    }
    return 0;
}

/* The same past the curve's end, if the trend runs that way. */
static size_t expected_past(const vg_diagnosis *d, double level, double direction)
{
    if (!(direction * d->summary.trend > 0))
        return 0;
    const size_t last = d->typical.max_lag;
    const double more = (log(level) - M_LN10 * d->typical.log10_norm[last]) / d->summary.trend + ROUNDING;
    return more < VG_MAX_STEPS ? last + 1 + (size_t)fmax(more, 0) : 0;
}

static vg_range range_of(const vg_diagnosis *d, double smallest, double largest)
{
    vg_range range = {.underflow = first_past(&d->typical, smallest, -1)};
    for (size_t i = 0; i < d->sequence_count; i++) {
        const vg_curve real = without_padding(&d->curves[i]);
        const size_t lag = first_past(&real, largest, 1);
        if (lag && (!range.overflow || lag < range.overflow))
            range.overflow = lag;
    }
    if (!range.underflow)
        range.underflow = expected_past(d, smallest, -1);
    if (!range.overflow && !growth_may_pass(&d->summary))
        range.overflow = expected_past(d, largest, 1);
    return range;
}

/* Past its end the curve is taken to go on at its rate, as a geometric series. */
static size_t truncation_of(const vg_diagnosis *d)
{
    const double *log10_norm = d->typical.log10_norm, rate = d->summary.rate, peak = d->summary.log10_peak;
    size_t lag = d->typical.max_lag;
    if (!(rate < 0))
        return 0;
    double tail = pow(10, log10_norm[lag] - peak) / expm1(-rate), total = tail;
    for (size_t i = 0; i <= lag; i++)
        total += pow(10, log10_norm[i] - peak);
    if (tail > LEFT_OUT * total)
        return 0;
    while (lag > 1 && (tail += pow(10, log10_norm[lag] - peak)) <= LEFT_OUT * total)
        lag--;
    return lag;
}

void find_limits(vg_diagnosis *diagnosis)
{
    const double start = pow(10, diagnosis->summary.log10_start);
    if (diagnosis->summary.horizon_open)
        diagnosis->expected_horizon = max_size(expected_past(diagnosis, start * diagnosis->threshold, -1), 1) - 1;
    for (size_t i = 0; i < VG_PRECISION_COUNT; i++)
        diagnosis->ranges[i] = range_of(diagnosis, FORMATS[i].smallest, FORMATS[i].largest);
    diagnosis->truncation_change = NAN;
    if (diagnosis->typical.block == VG_BLOCK_INPUT) /* BPTT is cut in the state */
        return;
    if (diagnosis->summary.verdict == VG_EXPLODING)
        diagnosis->truncation = max_size(first_past(&diagnosis->typical, VG_STABLE_FACTOR, 1), 1) - 1;
    else
        diagnosis->truncation = truncation_of(diagnosis);
}

/* Fitted by `make reproduce-advice`, on the plain RNN, the LSTM and the GRU, each with tanh. */
double learning_threshold(const vg_system_info *info, vg_block block)
{
    const vg_layer *top = info->network ? layer_weights(info, info->recurrence.count - 1) : NULL;
    if (!top || top->spec.activation != VG_TANH || block != VG_BLOCK_OUTPUT)
        return VG_HORIZON_THRESHOLD;
    const vg_cell_traits *cell = vg_cell_describe(top->spec.cell);
    if (cell->has_reset_order)
        return 1e-6;
    return cell->is_plain || cell->has_cell_state ? 0.02 : VG_HORIZON_THRESHOLD;
}

/* Of log10 of a norm that reaches. */
typedef struct {
    double lowest, highest;
} bounds;

static bounds bounds_at(const vg_curve *typical, const vg_summary *s, double threshold, size_t lag)
{
    const bool may_explode = typical->block != VG_BLOCK_INPUT || (s->verdict == VG_EXPLODING && lag > s->first_lag);
    return (bounds){s->log10_start + log10(threshold) - ROUNDING,
                    may_explode ? s->log10_start + log10(VG_STABLE_FACTOR) + ROUNDING : INFINITY};
}

static bool is_within(bounds b, double log10_norm)
{
    return isfinite(log10_norm) && log10_norm >= b.lowest && log10_norm <= b.highest;
}

vg_reach typical_reach(const vg_curve *typical, const vg_summary *s, double threshold, size_t lag)
{
    const bounds b = bounds_at(typical, s, threshold, lag);
    vg_reach reach = {.measured = lag <= s->last_lag, .log10_norm = typical->log10_norm[min_size(lag, s->last_lag)]};
    if (!reach.measured)
        reach.log10_norm += s->trend / M_LN10 * (double)(lag - s->last_lag);
    reach.exploded = reach.log10_norm > b.highest;
    reach.reaches = is_within(b, reach.log10_norm);
    return reach;
}

vg_reach vg_diagnosis_reach(const vg_diagnosis *d, size_t lag)
{
    vg_reach reach = typical_reach(&d->typical, &d->summary, d->need_threshold, lag);
    for (size_t i = 0; i < d->sequence_count; i++) {
        double own;
        if (vg_curves_at(&d->curves[i], 1, lag, &own)) {
            reach.long_enough++;
            reach.reaching += is_within(bounds_at(&d->typical, &d->summary, d->need_threshold, lag), own);
        }
    }
    return reach;
}

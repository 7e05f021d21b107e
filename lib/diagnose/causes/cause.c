/* The shares of a batch's rate, and the cause of its verdict. The rate is a median's, so its shares are those of the
 * sequences whose own rates lie nearest below and above it, blended so that they add up to it. */
#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "diagnose/causes/shares.h"
#include "diagnose/verdict/summary.h"
#include "flow/curve.h"
#include "flow/system.h"

/* The early lags make the verdict when their rate is this many times that of the later ones. */
#define EARLY_RATIO 3

enum { BELOW, ABOVE, SIDES, NEAREST = 4, SPLITS = 2, MOST_CHOSEN = SPLITS * SIDES * NEAREST };

const char *vg_cause_name(vg_cause cause)
{
    static const char *const names[VG_CAUSE_COUNT] = {"weights",     "saturation", "steps", "misalignment", "gate",
                                                      "other_paths", "layers",     "state", "detached"};
    return cause < VG_CAUSE_COUNT ? names[cause] : NULL;
}

/* The sequences on one side of a rate, as positions among those chosen. */
typedef struct {
    size_t count, members[NEAREST];
} neighbours;

typedef struct {
    const analysis *a;
    vg_diagnosis *d;
    size_t count, sequences[MOST_CHOSEN];
    evidence evidence[MOST_CHOSEN];
    vg_curve *layer_curves; /* (layers, count) in a stack; otherwise NULL */
    meter progress;
    share_plan plan;
} inquiry;

/* False for one layer, and for the blocks ∂h/∂h and ∂c/∂c of a stack, which are its top layer's own. */
static bool spans_layers(const analysis *a)
{
    return a->info->layer_count > 1 && a->options->block != VG_BLOCK_H && a->options->block != VG_BLOCK_C;
}

double cause_passes(const analysis *a)
{
    return spans_layers(a) ? fmin(1, MOST_CHOSEN / (double)a->count) : 0;
}

/* How far a sequence's rate lies from the split's, on one side. NaN if it lies on the other, or cannot be compared. */
static double distance_of(const vg_diagnosis *d, size_t sequence, const vg_split *split, int side)
{
    const vg_curve real = without_padding(&d->curves[sequence]);
    if (real.max_lag < d->summary.last_lag)
        return NAN;
    if (isinf(split->rate))
        return side == BELOW && isinf(real.log10_norm[split->to]) ? 0 : NAN;
    const double gap = rate_between(&real, split->from, split->to) - split->rate;
    return isfinite(gap) && (gap > 0) == (side == ABOVE) ? fabs(gap) : NAN;
}

static size_t position_of(inquiry *q, size_t sequence)
{
    size_t position = 0;
    while (position < q->count && q->sequences[position] != sequence)
        position++;
    q->sequences[position] = sequence;
    q->count = max_size(q->count, position + 1);
    return position;
}

/* Equally distant sequences count once. */
static neighbours choose(inquiry *q, const vg_split *split, int side)
{
    neighbours found = {0};
    for (double reached = -1; found.count < NEAREST;) {
        double least = INFINITY;
        size_t nearest = 0;
        for (size_t i = 0; i < q->a->count; i++) {
            const double distance = distance_of(q->d, i, split, side);
            if (distance > reached && distance < least) {
                least = distance;
                nearest = i;
            }
        }
        if (isinf(least))
            break;
        found.members[found.count++] = position_of(q, nearest);
        reached = least;
    }
    return found;
}

/* Runs a chosen sequence. `own` gets the layer's trajectory, or NULL where that is the whole. */
static vg_status run_layer(const inquiry *q, size_t position, size_t layer, vg_trajectory **whole, vg_trajectory **own,
                           vg_error *error)
{
    *own = NULL;
    const vg_status status = vg_system_run(q->a->system, &q->a->inputs[q->sequences[position]], whole, error);
    return status ? status : trajectory_layer(*whole, layer, own, error);
}

static vg_status measure_layer(void *context, size_t index, vg_error *error)
{
    inquiry *q = context;
    const vg_curve *of_whole = &q->d->curves[q->sequences[index % q->count]];
    vg_curve *curve = &q->layer_curves[index];
    vg_trajectory *whole, *own;
    vg_status status = run_layer(q, index % q->count, index / q->count, &whole, &own, error);
    if (!status)
        status = measure_curve(own, &(vg_curve_options){.method = q->a->options->method}, &q->progress, curve, error);
    curve->skip_first = of_whole->skip_first;
    curve->skip_last = of_whole->skip_last;
    vg_trajectory_free(own);
    vg_trajectory_free(whole);
    return status;
}

/* A stack's Jacobian is block triangular, so at long lags its rate is that of the layer whose own rate is highest. */
static vg_status find_slowest_layer(inquiry *q, vg_curve_options pass, vg_error *error)
{
    const size_t layers = q->a->info->layer_count;
    vg_diagnosis *d = q->d;
    q->layer_curves = calloc(layers * q->count, sizeof *q->layer_curves);
    if (!q->layer_curves)
        return out_of_memory(error, "the causes");
    q->progress.progress = pass.progress;
    for (size_t i = 0; i < q->count; i++)
        q->progress.total += (double)(layers * q->a->inputs[q->sequences[i]].steps);
    vg_status status = vg_parallel_for(pass.threads, layers * q->count, measure_layer, q, error);
    d->split_layer = 0;
    for (size_t l = 0; !status && l < layers; l++) {
        vg_summary own = {0};
        status = vg_curves_summarize(q->layer_curves + l * q->count, q->count, d->threshold, &own, error);
        d->layers[l].rate = own.rate;
        if (!(own.rate < d->layers[d->split_layer].rate))
            d->split_layer = l;
    }
    return status;
}

static vg_status examine_sequence(void *context, size_t position, vg_error *error)
{
    inquiry *q = context;
    const size_t layer = q->d->split_layer;
    evidence *e = &q->evidence[position];
    e->whole = &q->d->curves[q->sequences[position]];
    e->layer = q->layer_curves ? &q->layer_curves[layer * q->count + position] : NULL;
    vg_trajectory *whole, *own;
    vg_status status = run_layer(q, position, layer, &whole, &own, error);
    if (!status)
        status = gather_evidence(&q->plan, own ? own : whole, q->count > 1 ? 1 : q->a->options->threads, e, error);
    vg_trajectory_free(own);
    vg_trajectory_free(whole);
    return status;
}

static vg_status examine_chosen(inquiry *q, vg_error *error)
{
    const analysis *a = q->a;
    size_t steps = 0;
    for (size_t i = 0; i < q->count; i++)
        steps = max_size(steps, a->inputs[q->sequences[i]].steps);
    const vg_block block = spans_layers(a) ? VG_BLOCK_OUTPUT : a->options->block;
    const vg_status status =
        share_plan_create(&q->plan, a->info, q->d->split_layer, block, a->options->method, steps, error);
    if (status || q->plan.measured == VG_CAUSE_COUNT)
        return status;
    return vg_parallel_for(q->count > 1 ? a->options->threads : 1, q->count, examine_sequence, q, error);
}

/* A share applies if it does in any of the sequences. */
static void blend(const inquiry *q, const neighbours near[SIDES], vg_split *split)
{
    vg_split own[SIDES][NEAREST];
    double rate[SIDES] = {0};
    for (int side = 0; side < SIDES; side++)
        for (size_t i = 0; i < near[side].count; i++) {
            own[side][i] = split_between(&q->plan, &q->evidence[near[side].members[i]], split->from, split->to);
            rate[side] += own[side][i].rate / (double)near[side].count;
        }
    const bool has_both = near[BELOW].count && near[ABOVE].count;
    const double above = has_both ? (split->rate - rate[BELOW]) / (rate[ABOVE] - rate[BELOW]) : near[ABOVE].count > 0;
    for (int side = 0; side < SIDES; side++)
        for (size_t i = 0; i < near[side].count; i++)
            for (vg_cause cause = 0; cause < VG_CAUSE_COUNT; cause++) {
                const double part =
                    own[side][i].share[cause] * (side == ABOVE ? above : 1 - above) / (double)near[side].count;
                if (!isnan(part))
                    split->share[cause] = isnan(split->share[cause]) ? part : split->share[cause] + part;
            }
}

static vg_cause hardest_push(const vg_split *split, double towards)
{
    vg_cause found = VG_CAUSE_COUNT;
    double hardest = -INFINITY;
    for (vg_cause cause = 0; cause < VG_CAUSE_COUNT; cause++)
        if (towards * split->share[cause] > hardest) {
            hardest = towards * split->share[cause];
            found = cause;
        }
    return found;
}

const vg_split *vg_diagnosis_split(const vg_diagnosis *diagnosis)
{
    return diagnosis->decided_early ? &diagnosis->early : &diagnosis->split;
}

static void blame(vg_diagnosis *d)
{
    d->cause = VG_CAUSE_COUNT;
    if (d->summary.verdict != VG_STABLE) {
        const double towards = d->summary.verdict == VG_EXPLODING ? 1 : -1;
        d->decided_early = towards * d->early.rate > fmax(0, EARLY_RATIO * towards * d->split.rate);
        d->cause = hardest_push(vg_diagnosis_split(d), towards);
    }
    /* Weights that make the gradient grow make the state grow too, and then they are the cause of both. */
    const bool drift_decides = d->summary.verdict != VG_STABLE && d->cause != VG_CAUSE_WEIGHTS;
    if (d->state.course == VG_STATE_OVERFLOWS || (d->state.course == VG_STATE_DRIFTS && drift_decides))
        d->cause = VG_CAUSE_STATE;
}

static vg_split empty_split(size_t from, size_t to, double rate)
{
    vg_split split = {.from = from, .to = to, .rate = rate};
    for (vg_cause cause = 0; cause < VG_CAUSE_COUNT; cause++)
        split.share[cause] = NAN;
    return split;
}

static void lay_out_splits(vg_diagnosis *d)
{
    const vg_summary *s = &d->summary;
    d->split = empty_split(s->rate_from, s->last_lag, s->rate);
    d->early = d->split;
    if (s->rate_from == s->first_lag || s->rate_from == s->last_lag)
        return;
    const double early_change = M_LN10 * s->log10_change - s->rate * (double)(s->last_lag - s->rate_from);
    const double rate = isinf(s->rate) ? rate_between(&d->typical, s->first_lag, s->rate_from)
                                       : early_change / (double)(s->rate_from - s->first_lag);
    d->early = empty_split(s->first_lag, s->rate_from, rate);
}

vg_status find_cause(analysis *a, vg_diagnosis *d, vg_error *error)
{
    lay_out_splits(d);
    inquiry q = {.a = a, .d = d, .plan.measured = VG_CAUSE_COUNT};
    vg_split *const splits[SPLITS] = {&d->split, &d->early};
    neighbours near[SPLITS][SIDES];
    for (size_t i = 0; i < SPLITS; i++)
        for (int side = 0; side < SIDES; side++)
            near[i][side] = choose(&q, splits[i], side);

    d->split_layer = max_size(a->info->layer_count, 1) - 1;
    d->layers[d->split_layer].rate = d->summary.rate;
    vg_status status = VG_OK;
    if (q.count && a->info->state_size && spans_layers(a))
        status = find_slowest_layer(&q, begin_pass(a, cause_passes(a)), error);
    if (q.count && a->info->state_size && !status)
        status = examine_chosen(&q, error);
    for (size_t i = 0; !status && q.plan.measured != VG_CAUSE_COUNT && i < SPLITS; i++)
        blend(&q, near[i], splits[i]);
    blame(d);

    for (size_t i = 0; i < q.count; i++)
        free(q.evidence[i].gains);
    free_curves(q.layer_curves, a->info->layer_count * q.count);
    share_plan_free(&q.plan);
    return status;
}

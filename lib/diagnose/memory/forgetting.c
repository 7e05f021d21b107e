/* Does it forget? A few reruns with another past, set beside the gradient. */
#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "diagnose/diagnosis.h"

enum { SEQUENCES = 32, SEQUENCES_IF_LARGE = 4, PASSES = 8, PASSES_IF_LARGE = 2 };

/* The work of a sequence, as step_work counts it, from which a model is large. */
#define LARGE_WORK 2e7
/* A lone sequence is also run to some earlier steps, since its last output may happen to be saturated; but not past
 * this work for the sequence, or for one step of a large model. */
#define HUGE_WORK 4e9
#define HUGE_STEP 2e6
/* The search for the window stops when it is known within this ratio. */
#define CLOSE_ENOUGH 1.25

const char *vg_memory_verdict_name(vg_memory_verdict verdict)
{
    static const char *const names[VG_MEMORY_VERDICT_COUNT] = {"untested", "forgets", "attractor", "remembers"};
    return verdict < VG_MEMORY_VERDICT_COUNT ? names[verdict] : NULL;
}

/* First the longest window; then twice the horizon, which tells an attractor; then bisection in the logarithm. */
static vg_status find_span(const vg_memory *memory, size_t longest, double passes, vg_diagnosis *d, vg_error *error)
{
    vg_memory_review *r = &d->memory;
    for (size_t window = longest; passes > 0;) {
        double change;
        const vg_status status = vg_memory_change(memory, r->past, window, &change, error);
        if (status || isnan(change))
            return status;
        passes -= r->past == VG_PAST_CUT ? (double)window / (double)longest : 1;
        if (change >= VG_REMEMBERED)
            r->remembered = window;
        else
            r->forgotten = window;
        if (change >= VG_REMEMBERED || !r->remembered)
            r->change = change;
        if (r->forgotten <= r->remembered + 1 || (double)r->forgotten <= CLOSE_ENOUGH * (double)r->remembered)
            break;
        const size_t twice = 2 * max_size(d->summary.horizon, 1);
        const size_t middle = (size_t)sqrt((double)max_size(r->remembered, 1) * (double)r->forgotten);
        window = window == longest && twice < longest ? twice : max_size(middle, r->remembered + 1);
    }
    return VG_OK;
}

/* Whether the norm at this lag is below the horizon's usual threshold, as a share of 10^log10_from. */
static bool has_faded(const vg_diagnosis *d, size_t lag, double log10_from)
{
    return !(d->typical.log10_norm[min_size(lag, d->summary.last_lag)] >= log10_from + log10(VG_HORIZON_THRESHOLD));
}

/* A gradient that is small from lag 1 on only shows a small output, and a state that drifts is in no attractor.
 * Nor need one be whose gradient stops dead in code that vegrad cannot see. */
static void judge(const analysis *a, vg_diagnosis *d)
{
    vg_memory_review *r = &d->memory;
    const size_t lag = r->remembered, need = a->options->need;
    const double start = d->summary.log10_start, early = d->typical.log10_norm[max_size(d->summary.first_lag, 1)];
    r->gradient_reaches = !has_faded(d, r->forgotten ? r->forgotten : lag, start);
    const bool is_cut_off = !a->info->network && d->zero_lag && lag >= d->zero_lag;
    const bool is_held =
        lag && !is_cut_off && has_faded(d, lag, fmin(start, early)) && d->state.course < VG_STATE_DRIFTS;
    if (is_held && (!r->forgotten || (!need && lag >= 2 * max_size(d->summary.horizon, 1))))
        r->verdict = VG_MEMORY_ATTRACTOR;
    else if (r->forgotten)
        r->verdict = VG_MEMORY_FORGETS;
    else if (lag)
        r->verdict = VG_MEMORY_REMEMBERS;
}

static bool is_constant(const vg_sequence *input)
{
    return !memcmp(input->values, input->values + input->width, (input->steps - 1) * input->width * sizeof(double));
}

/* The blocks h and c leave out paths that carry the memory. One constant input leaves nothing to remember. */
static bool can_judge(const analysis *a, const vg_diagnosis *d)
{
    return d->summary.last_lag > 1 && d->state.course != VG_STATE_FIXED && (a->count > 1 || !is_constant(a->inputs)) &&
           d->typical.block != VG_BLOCK_H && d->typical.block != VG_BLOCK_C;
}

vg_status test_memory(const analysis *a, vg_diagnosis *d, vg_error *error)
{
    const size_t lags = d->summary.last_lag, need = a->options->need;
    const double work = (double)lags * step_work(a->info);
    const bool is_large = work > LARGE_WORK;
    const bool on_one_output = a->count == 1 && (work > HUGE_WORK || (is_large && step_work(a->info) > HUGE_STEP));
    const bool cuts = d->truncation && d->summary.verdict != VG_EXPLODING;
    const vg_memory_options options = {.padding = a->options->padding,
                                       .most_sequences = is_large ? SEQUENCES_IF_LARGE : SEQUENCES,
                                       .last_step_only = on_one_output || (a->count > 1 && (is_large || !cuts)),
                                       .threads = a->options->threads};
    d->memory = (vg_memory_review){
        .past = a->count > 1 ? VG_PAST_SWAPPED : VG_PAST_CUT, .change = NAN, .on_one_output = on_one_output};
    if (!a->info->inputs || !(cuts || can_judge(a, d)))
        return VG_OK;
    vg_memory *memory;
    vg_status status = vg_memory_create(a->system, a->inputs, a->count, &options, &memory, error);
    if (!status && cuts)
        status = vg_memory_change(memory, VG_PAST_CUT, d->truncation, &d->truncation_change, error);
    if (!status && can_judge(a, d)) {
        const size_t longest = need && need < lags ? need : lags - (lags + 9) / 10;
        if (!(status = find_span(memory, longest, is_large ? PASSES_IF_LARGE : PASSES, d, error)))
            judge(a, d);
    }
    vg_memory_free(memory);
    return status == VG_NUMERICAL || status == VG_UNSUPPORTED ? VG_OK : status;
}

bool remembers_enough(const vg_diagnosis *d, size_t need)
{
    const bool is_sound = d->summary.verdict != VG_EXPLODING && d->state.course < VG_STATE_DRIFTS;
    const bool is_reached = d->memory.verdict == VG_MEMORY_REMEMBERS &&
                            (need ? vg_diagnosis_reach(d, need).reaches : d->memory.gradient_reaches);
    return is_sound && (d->memory.verdict == VG_MEMORY_ATTRACTOR || is_reached);
}

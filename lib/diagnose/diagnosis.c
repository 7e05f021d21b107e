#include "diagnose/diagnosis.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/threads.h"
#include "diagnose/verdict/summary.h"

static bool report_pass(void *context, double fraction_done)
{
    const analysis *a = context;
    const vg_progress *whole = &a->options->progress;
    return whole->report(whole->context, (a->passes_done + fraction_done * a->passes_in_hand) / a->passes);
}

vg_curve_options begin_pass(analysis *a, double passes)
{
    a->passes_done += a->passes_in_hand;
    a->passes_in_hand = passes;
    return (vg_curve_options){.block = a->options->block,
                              .method = a->options->method,
                              .threads = a->options->threads,
                              .progress = {a->options->progress.report ? report_pass : NULL, a}};
}

size_t find_signal(const vg_system_info *info, size_t layer, vg_role role)
{
    size_t index = 0;
    while (index < info->signal_count && (info->signals[index].layer != layer || info->signals[index].role != role))
        index++;
    return index;
}

/* Halves the longest sequences, and returns how long they were; 0 if they cannot be shorter. */
static size_t halve(vg_sequence *inputs, size_t count)
{
    size_t longest = 0;
    for (size_t i = 0; i < count; i++)
        longest = max_size(longest, inputs[i].steps);
    for (size_t i = 0; longest > 1 && i < count; i++)
        inputs[i].steps = min_size(inputs[i].steps, longest / 2);
    return longest > 1 ? longest : 0;
}

typedef struct {
    size_t need;
    double threshold;
} question;

static bool doubts_curve(const void *context, const vg_curve *curve)
{
    const question *asked = context;
    return is_in_doubt(curve, asked->need, asked->threshold);
}

/* `inputs` are the analysis's. Where the state overflows, they are cut short of that. */
static vg_status measure_curves(analysis *a, vg_sequence *inputs, vg_diagnosis *d, vg_error *error)
{
    vg_curve_options pass = begin_pass(a, 1);
    const question asked = {a->options->need, d->need_threshold};
    pass.doubt = (vg_doubt){doubts_curve, &asked};
    vg_status status;
    do
        status = vg_system_curves(a->system, inputs, a->count, &pass, d->curves, error);
    while (status == VG_NUMERICAL && a->info->state_size && (d->state.overflows_within = halve(inputs, a->count)));
    for (size_t i = 0; !status && i < a->count; i++)
        vg_curve_skip_padding(&d->curves[i], a->system, inputs[i].steps, padding_of(a, i));
    return status;
}

static vg_status summarize(vg_diagnosis *d, vg_error *error)
{
    const vg_status status =
        summarize_batch(d->curves, d->sequence_count, d->threshold, &d->typical, &d->summary, error);
    if (status)
        return status;
    d->shortest_horizon = SIZE_MAX;
    for (size_t i = 0; i < d->sequence_count; i++) {
        const vg_summary own = vg_curve_summarize(&d->curves[i], d->threshold);
        d->verdict_counts[own.verdict]++;
        d->shortest_horizon = min_size(d->shortest_horizon, own.horizon);
        d->longest_horizon = max_size(d->longest_horizon, own.horizon);
    }
    for (size_t lag = d->typical.max_lag; lag && isinf(d->typical.log10_norm[lag]); lag--)
        d->zero_lag = lag;
    find_limits(d);
    return VG_OK;
}

static vg_status examine(analysis *a, vg_sequence *inputs, vg_diagnosis *d, vg_error *error)
{
    a->passes = 1 + cause_passes(a) + remedy_passes(a);
    vg_status status = measure_curves(a, inputs, d, error);
    if (status || (status = summarize(d, error)) || (status = review_runs(a, d, error)))
        return status;
    d->too_close = is_in_doubt(&d->typical, a->options->need, d->need_threshold);
    if ((status = find_cause(a, d, error)) || (status = test_memory(a, d, error)))
        return status;
    if (a->options->block == VG_BLOCK_INPUT)
        status = vg_influence_compute(a->system, a->inputs, a->count, a->options->padding, a->options->threads,
                                      &d->influence, error);
    const vg_summary *s = &d->summary;
    const bool healthy = s->verdict == VG_STABLE && s->horizon_open && (s->conclusive || s->trend == 0);
    const bool is_broken = !healthy && !remembers_enough(d, a->options->need);
    return status || !is_broken || remedy_passes(a) == 0 ? status : try_remedies(a, d, error);
}

static vg_status check_call(const vg_sequence *inputs, const vg_diagnosis *d, vg_error *error)
{
    if (!(d->threshold > 0 && d->threshold <= 1))
        return VG_FAIL(error, VG_BAD_CALL, "the threshold must be above 0 and at most 1");
    bool has_steps = d->sequence_count > 0;
    for (size_t i = 0; i < d->sequence_count; i++)
        has_steps &= inputs[i].steps > 0;
    return has_steps ? VG_OK : VG_FAIL(error, VG_BAD_DATA, "a diagnosis needs at least one step in each sequence");
}

vg_status vg_system_diagnose(const vg_system *system, const vg_sequence *inputs, size_t count,
                             const vg_diagnosis_options *options, vg_diagnosis *diagnosis, vg_error *error)
{
    *diagnosis = (vg_diagnosis){.threshold = options->threshold == 0 ? VG_HORIZON_THRESHOLD : options->threshold,
                                .need_threshold = options->threshold,
                                .sequence_count = count};
    if (options->threshold == 0)
        diagnosis->need_threshold = learning_threshold(vg_system_describe(system), options->block);
    vg_status status = check_call(inputs, diagnosis, error);
    if (status)
        return status;
    vg_sequence *own = calloc(count, sizeof *own);
    for (size_t i = 0; own && i < count; i++)
        own[i] = inputs[i];
    diagnosis->curves = calloc(count, sizeof *diagnosis->curves);
    analysis a = {
        .system = system, .info = vg_system_describe(system), .inputs = own, .count = count, .options = options};
    const fenv_t callers = enter_default_arithmetic();
    status = own && diagnosis->curves ? examine(&a, own, diagnosis, error) : out_of_memory(error, "the curves");
    fesetenv(&callers);
    free(own);
    if (status)
        vg_diagnosis_free(diagnosis);
    return status;
}

vg_status vg_diagnose(const vg_network *network, vg_recurrence recurrence, const vg_sequence *inputs, size_t count,
                      const vg_diagnosis_options *options, vg_diagnosis *diagnosis, vg_error *error)
{
    *diagnosis = (vg_diagnosis){0};
    vg_system *system;
    vg_status status = vg_system_from_network(network, recurrence, &system, error);
    if (!status)
        status = vg_system_diagnose(system, inputs, count, options, diagnosis, error);
    vg_system_free(system);
    return status;
}

vg_status vg_diagnose_jacobians(const double *jacobians, size_t steps, size_t size, const vg_diagnosis_options *options,
                                vg_diagnosis *diagnosis, vg_error *error)
{
    *diagnosis = (vg_diagnosis){0};
    vg_system *system;
    vg_status status =
        vg_system_from_jacobians(&(vg_jacobians){.steps = steps, .size = size, .values = jacobians}, &system, error);
    if (!status)
        status = vg_system_diagnose(system, &(vg_sequence){.steps = steps}, 1, options, diagnosis, error);
    vg_system_free(system);
    return status;
}

void vg_diagnosis_free(vg_diagnosis *diagnosis)
{
    if (!diagnosis)
        return;
    free_curves(diagnosis->curves, diagnosis->sequence_count);
    vg_curve_free(&diagnosis->typical);
    vg_influence_free(&diagnosis->influence);
    free(diagnosis->layers);
    *diagnosis = (vg_diagnosis){0};
}

#include "measure.h"

#include <math.h>
#include <pthread.h>
#include <stdlib.h>

#include "identity.h"

const char *measure_name(int which)
{
    static const char *const names[MEASURE_COUNT] = {"lyapunov_max", "horizon", "spectral_radius", "verdict"};
    return names[which];
}

run_result empty_result(void)
{
    return (run_result){.value = {NAN, NAN, NAN, NAN}, .rate = NAN, .log10_change = NAN, .range = NAN};
}

vg_lyapunov_options exponent_options(const measure_options *options)
{
    return (vg_lyapunov_options){
        .count = 1, .has_burn_in = options->burn_in != NO_INDEX, .burn_in = options->burn_in, .threads = 1};
}

vg_status build_one_recurrence(const vg_subject_options *settings, vg_subject *it, vg_error *error)
{
    const vg_status status = vg_subject_build(settings, it, error);
    if (status || it->part_count == 1)
        return status;
    return VG_FAIL(error, VG_BAD_CALL,
                   "each layer and direction of %s is a recurrence of its own; choose with --layer and --direction, "
                   "which take lists, such as --layer 0 --direction forward,backward",
                   it->title);
}

/* Runs that differ only in their input have the same weights, and the eigenvalues can cost more than all the rest. */
static vg_status remembered_radius(const vg_layer *layer, double *radius, vg_error *error)
{
    enum { REMEMBERED = 4096 };
    static struct {
        uint64_t key;
        double radius;
    } known[REMEMBERED];
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

    const uint64_t leak = fingerprint_bytes(0, &layer->spec.leak, sizeof layer->spec.leak);
    const uint64_t key = fingerprint_bytes(leak, layer->w_hh, layer->gate_rows * layer->outputs * sizeof(double));
    pthread_mutex_lock(&lock);
    const bool found = known[key % REMEMBERED].key == key;
    *radius = known[key % REMEMBERED].radius;
    pthread_mutex_unlock(&lock);
    const vg_status status = found ? VG_OK : vg_layer_leaky_radius(layer, radius, error);
    if (!found && !status) {
        pthread_mutex_lock(&lock);
        known[key % REMEMBERED].key = key;
        known[key % REMEMBERED].radius = *radius;
        pthread_mutex_unlock(&lock);
    }
    return status;
}

/* The layer that has a spectral radius, as in `vegrad curve`: a single plain one. Otherwise NULL. */
static const vg_layer *plain_layer(const vg_subject *it)
{
    const vg_system_info *info = vg_system_describe(it->parts->system);
    const vg_layer *layer = info->network ? &info->network->layers[info->recurrence.first] : NULL;
    return layer && info->layer_count == 1 && vg_cell_describe(layer->spec.cell)->is_plain ? layer : NULL;
}

static bool is_linear(const vg_subject *it)
{
    return plain_layer(it) && plain_layer(it)->spec.activation == VG_LINEAR && it->block != VG_BLOCK_INPUT;
}

/* As `vegrad lyapunov --count 1` gives it. */
static vg_status pool_exponents(const vg_lyapunov *each, size_t count, run_result *result, vg_error *error)
{
    vg_lyapunov pooled;
    const vg_status status = vg_lyapunov_pool(each, count, &pooled, error);
    if (!status)
        result->value[MEASURE_LYAPUNOV] = pooled.exponents[0];
    vg_lyapunov_free(&pooled);
    return status;
}

static vg_status judge_curves(const vg_subject *it, vg_curve *curves, double threshold, run_result *result,
                              vg_error *error)
{
    vg_subject_skip_padding(it, 0, curves);
    for (size_t i = 0; i < it->batch.count; i++) {
        curves[i].linear = is_linear(it);
        curves[i].spectral_radius = result->value[MEASURE_RADIUS];
    }
    vg_summary summary;
    const vg_status status = vg_curves_summarize(curves, it->batch.count, threshold, &summary, error);
    if (status)
        return status;
    result->value[MEASURE_HORIZON] = (double)summary.horizon;
    result->value[MEASURE_VERDICT] = summary.verdict;
    result->horizon_open = summary.horizon_open;
    result->conclusive = summary.conclusive;
    result->rate = summary.rate;
    result->log10_change = summary.log10_change;
    return VG_OK;
}

static vg_status measure_sequences(const vg_subject *it, const measure_options *options, run_result *result,
                                   vg_error *error)
{
    const bool needs_curve = options->wanted[MEASURE_HORIZON] || options->wanted[MEASURE_VERDICT];
    const bool needs_exponent = options->wanted[MEASURE_LYAPUNOV] && vg_system_describe(it->parts->system)->state_size;
    if (!needs_curve && !needs_exponent)
        return VG_OK;
    const size_t count = it->batch.count;
    vg_curve *curves = calloc(count, sizeof *curves);
    vg_lyapunov *exponents = calloc(count, sizeof *exponents);
    vg_lyapunov_options top = exponent_options(options);
    vg_status status = curves && exponents ? VG_OK : VG_FAIL(error, VG_NO_MEMORY, "not enough memory");
    for (size_t i = 0; !status && i < count; i++) {
        vg_trajectory *trajectory;
        status = vg_subject_trajectory(it, 0, i, &trajectory, error);
        result->overflowed = status == VG_NUMERICAL;
        top.input = &it->batch.sequences[i];
        if (!status && needs_exponent)
            status = vg_lyapunov_compute(trajectory, &top, &exponents[i], error);
        if (!status && needs_curve)
            status =
                vg_curve_compute(trajectory, &(vg_curve_options){.block = it->block, .threads = 1}, &curves[i], error);
        vg_trajectory_free(trajectory);
    }
    if (!status && needs_exponent)
        status = pool_exponents(exponents, count, result, error);
    if (!status && needs_curve)
        status = judge_curves(it, curves, options->threshold, result, error);
    for (size_t i = 0; curves && exponents && i < count; i++) {
        vg_curve_free(&curves[i]);
        vg_lyapunov_free(&exponents[i]);
    }
    free(curves);
    free(exponents);
    return result->overflowed ? VG_OK : status;
}

static vg_status measure_range(const vg_subject *it, run_result *result, vg_error *error)
{
    const vg_batch *batch = &it->batch;
    vg_influence influence;
    const vg_status status =
        vg_influence_compute(it->parts->system, batch->sequences, batch->count, batch->padding, 1, &influence, error);
    result->range = influence.temporal_range;
    result->range_settled = influence.range_settled;
    vg_influence_free(&influence);
    return status;
}

/* `missing` says what `result` lacks. */
static vg_status measure_subject(const vg_subject *it, const measure_options *missing, run_result *result,
                                 vg_error *error)
{
    const bool needs_radius = missing->wanted[MEASURE_RADIUS] || (missing->wanted[MEASURE_VERDICT] && is_linear(it));
    vg_status status = VG_OK;
    if (needs_radius && plain_layer(it) && isnan(result->value[MEASURE_RADIUS]))
        status = remembered_radius(plain_layer(it), &result->value[MEASURE_RADIUS], error);
    if (!status)
        status = measure_sequences(it, missing, result, error);
    const bool needs_range = missing->wanted[MEASURE_HORIZON] && it->block == VG_BLOCK_INPUT && !result->overflowed;
    return !status && needs_range ? measure_range(it, result, error) : status;
}

vg_status measure_run(const vg_subject_options *settings, const measure_options *options, run_result *result,
                      vg_error *error)
{
    const run_result old = *result;
    vg_subject it;
    vg_status status = build_one_recurrence(settings, &it, error);
    *result = empty_result();
    result->on_noise = it.on_noise;
    measure_options missing = *options;
    if (old.is_old)
        result->value[MEASURE_RADIUS] = old.value[MEASURE_RADIUS];
    bool rests = false;
    if (!status && old.is_old && !old.overflowed)
        status = vg_system_rests(it.parts->system, it.batch.sequences, it.batch.count, &rests, error);
    /* Then, a state stayed on an unstable fixed point, and a model that `vegrad train` saved ran on noise. */
    if (old.is_old && !old.overflowed && !rests && (!settings->model || settings->input || it.on_noise)) {
        result->value[MEASURE_LYAPUNOV] = old.value[MEASURE_LYAPUNOV];
        missing.wanted[MEASURE_LYAPUNOV] = false;
    }
    if (!status)
        status = measure_subject(&it, &missing, result, error);
    vg_subject_free(&it);
    return status;
}

double predicted_exponent(const vg_subject_options *s)
{
    const bool gaussian_tanh = !s->model && !s->jacobians && s->cell == VG_RNN && s->init == VG_INIT_GAUSSIAN &&
                               s->layers == 1 && (s->activation == NO_CHOICE || s->activation == VG_TANH) &&
                               (isnan(s->leak) || s->leak == 1);
    const bool noise_for_each_unit = !s->input && (!s->input_width || s->input_width == s->hidden);
    if (!gaussian_tanh || !noise_for_each_unit)
        return NAN;
    const double gain = isnan(s->radius) ? s->gain : s->radius; /* the circular law */
    return vg_mean_field_solve(gain, s->input_scale).exponent;
}

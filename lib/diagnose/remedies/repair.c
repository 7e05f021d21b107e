/* Gives a network long time scales: in all its units, or for a trained one in as few as will do. */
#include "vegrad/repair.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "diagnose/diagnosis.h"
#include "diagnose/remedies/changes.h"
#include "diagnose/remedies/usage.h"
#include "diagnose/verdict/summary.h"
#include "io/saving/rewrite.h"
#include "linalg/vector.h"
#include "vegrad/memory.h"

static const double SHARES[VG_MAX_REPAIR_TRIALS] = {0, 0.125, 0.25, 0.5, 1};

enum {
    MEASURED_SEQUENCES = 8,
    FEWEST_UNITS = 4, /* one would pass the test of the norm, but could hold little */
};

/* Chrono's longest time scale, in lags. */
#define TIME_SCALE_MARGIN 2
/* The rms that the input should give a plain unit's state in one lag, as a random walk. */
#define QUIET_STATE 0.2
/* Training often leaves one direction with a large gradient, which is in use, and so can learn nothing more. */
#define FEWEST_DIRECTIONS 2

static bool is_constant(size_t count, const double *values)
{
    for (size_t i = 1; i < count; i++)
        if (values[i] != values[0])
            return false;
    return true;
}

static bool has_constant_biases(const vg_layer *layer)
{
    bool constant = true;
    for (size_t row = 0; row < layer->gate_rows; row += layer->spec.hidden)
        constant &= is_constant(layer->spec.hidden, layer->b_xh + row);
    return constant;
}

/* PyTorch draws every weight from within ±1/√H, and most others start each gate's biases at one value. Training soon
 * breaks both patterns. The margin is for rounding to 16 bits. */
static bool looks_drawn(const vg_layer *layer, bool without_biases)
{
    const double bound = 1.004 / sqrt((double)layer->spec.hidden);
    const double input = vector_largest(layer->gate_rows * layer->spec.inputs, layer->w_xh);
    const double recurrent = layer->w_hh ? vector_largest(layer->gate_rows * layer->outputs, layer->w_hh) : 0;
    const bool is_within = recurrent <= bound && (input <= bound || input == 1); /* as where W_xh = I */
    return is_within || (!without_biases && has_constant_biases(layer));
}

static bool is_trained(const vg_network *network, vg_recurrence recurrence, const vg_repair_options *options)
{
    bool drawn = true;
    for (size_t l = 0; l < recurrence.count; l++)
        drawn &= looks_drawn(&network->layers[recurrence.first + l], options->without_biases);
    return options->weights == VG_WEIGHTS_UNKNOWN ? !drawn : options->weights == VG_WEIGHTS_TRAINED;
}

static vg_status check_layer(const vg_layer_spec *spec, bool without_biases, vg_error *error)
{
    const bool has_sigmoid_gates = spec->gate_activation == VG_SIGMOID ||
                                   spec->gate_activation == VG_HARD_SIGMOID_FIFTH ||
                                   spec->gate_activation == VG_HARD_SIGMOID_SIXTH;
    const bool has_unit_slope =
        spec->activation == VG_TANH || spec->activation == VG_RELU || spec->activation == VG_LINEAR;
    const bool is_plain = vg_cell_describe(spec->cell)->is_plain;
    if (!is_plain && !vg_cell_find_gate(spec->cell, VG_ROLE_KEEP, NULL))
        return VG_FAIL(error, VG_UNSUPPORTED, "there is no repair for a %s cell", vg_cell_name(spec->cell));
    if (is_plain ? !has_unit_slope : !has_sigmoid_gates)
        return VG_FAIL(error, VG_UNSUPPORTED, "there is no repair for a %s whose %s %s", vg_cell_name(spec->cell),
                       is_plain ? "activation is" : "gates are",
                       vg_activation_name(is_plain ? spec->activation : spec->gate_activation));
    if (!is_plain && without_biases)
        return VG_FAIL(error, VG_UNSUPPORTED,
                       "the repair sets the biases of the gates, and this %s has none; build it with biases",
                       vg_cell_name(spec->cell));
    return VG_OK;
}

static vg_status check_call(const vg_network *network, vg_recurrence recurrence, const vg_sequence *inputs,
                            size_t count, const vg_repair_options *options, vg_error *error)
{
    if (!recurrence.count || recurrence.first > network->layer_count ||
        recurrence.count > network->layer_count - recurrence.first)
        return VG_FAIL(error, VG_BAD_CALL, "the network has no such layers");
    if (!options->need || !count)
        return VG_FAIL(error, VG_BAD_CALL, "a repair needs a lag, and an input");
    if (options->need > VG_MAX_REPAIR_LAG)
        return VG_FAIL(error, VG_LIMIT, "the lag is above the limit of %d", VG_MAX_REPAIR_LAG);
    for (size_t i = 0; i < count; i++)
        if (!inputs[i].steps || inputs[i].width != network->inputs)
            return VG_FAIL(error, VG_BAD_DATA, "each sequence needs at least one step, of width %zu", network->inputs);
    vg_status status = VG_OK;
    for (size_t l = 0; !status && l < recurrence.count; l++)
        status = check_layer(&network->layers[recurrence.first + l].spec, options->without_biases, error);
    return status;
}

/* One network on its input. */
typedef struct {
    const vg_network *network;
    vg_recurrence recurrence;
    const vg_sequence *inputs;
    size_t count;
    const vg_repair_options *options;
    usage usage;
    vg_repair_review *review;
    vg_batch long_enough; /* the input that the gradient is measured on */
} repairing;

static double longest_time_scale(const repairing *r)
{
    return fmax(TIME_SCALE_MARGIN * (double)r->options->need, 4);
}

/* To two digits, so that the words give it exactly. */
static double input_factor(const repairing *r)
{
    const double factor = fmin(QUIET_STATE / sqrt((double)r->options->need) / r->usage.drive, 1);
    const double shift = pow(10, 1 - floor(log10(factor)));
    return factor > 0 ? round(factor * shift) / shift : 0;
}

/* `changed` has the network's shape. */
static void make_change(const repairing *r, double share, vg_network *changed)
{
    memmove(changed->parameters, r->network->parameters, changed->parameter_count * sizeof(double));
    const size_t *least_used = r->usage.order;
    for (size_t l = 0; l < r->recurrence.count; l++) {
        vg_layer *layer = &changed->layers[r->recurrence.first + l];
        const size_t count = (size_t)ceil(share * (double)layer->spec.hidden);
        const size_t *units = share < 1 ? least_used : NULL;
        if (vg_cell_describe(layer->spec.cell)->is_plain)
            rotate_slowly(layer, units, count, input_factor(r));
        else
            spread_time_scales(layer, units, count, longest_time_scale(r));
        least_used += layer->spec.hidden;
    }
}

/* A few of the sequences, from their start. One that is shorter than the lag goes on with those after it. */
static vg_status lengthen_input(repairing *r, vg_error *error)
{
    const size_t need = r->options->need, width = r->network->inputs;
    vg_batch *batch = &r->long_enough;
    batch->count = min_size(r->count, MEASURED_SEQUENCES);
    batch->sequences = calloc(batch->count, sizeof *batch->sequences);
    batch->values = new_doubles(batch->count * need, width);
    if (!batch->sequences || !batch->values)
        return out_of_memory(error, "the input");
    for (size_t i = 0; i < batch->count; i++) {
        size_t source = evenly_spaced(i, batch->count, r->count);
        batch->sequences[i] = r->inputs[source];
        if (r->inputs[source].steps >= need)
            continue;
        double *joined = batch->values + i * need * width;
        for (size_t filled = 0, steps; filled < need; filled += steps, source = (source + 1) % r->count) {
            steps = min_size(r->inputs[source].steps, need - filled);
            memcpy(joined + filled * width, r->inputs[source].values, steps * width * sizeof *joined);
        }
        batch->sequences[i].steps = need;
        batch->sequences[i].values = joined;
    }
    return VG_OK;
}

/* The mean of ‖P‖_F² / ‖P‖₂² at the last lag, or NaN. */
static double count_directions(const vg_curve *curves, size_t count)
{
    double sum = 0;
    for (const vg_curve *curve = curves; curve < curves + count; curve++)
        sum += pow(100, curve->log10_frobenius[curve->max_lag] - curve->log10_norm[curve->max_lag]);
    return sum / (double)count;
}

/* A state that overflows counts as an explosion. */
static vg_status reach_after(const repairing *r, const vg_system *system, vg_repair_trial *trial, vg_error *error)
{
    const vg_batch *batch = &r->long_enough;
    const vg_curve_options pass = {
        .method = VG_METHOD_AUTO, .max_lag = r->options->need, .threads = r->options->threads};
    vg_curve curves[MEASURED_SEQUENCES] = {0}, typical = {0};
    vg_summary summary;
    vg_status status = vg_system_curves(system, batch->sequences, batch->count, &pass, curves, error);
    if (!status)
        status = summarize_batch(curves, batch->count, VG_HORIZON_THRESHOLD, &typical, &summary, error);
    r->review->threshold = learning_threshold(vg_system_describe(system), VG_BLOCK_OUTPUT);
    trial->reach = status ? (vg_reach){.exploded = true, .log10_norm = INFINITY}
                          : typical_reach(&typical, &summary, r->review->threshold, r->options->need);
    const bool is_narrow = !status && r->review->trained && trial->share == 0 &&
                           count_directions(curves, batch->count) < FEWEST_DIRECTIONS;
    trial->learns = trial->reach.reaches && !is_narrow;
    vg_curve_free(&typical);
    for (size_t i = 0; i < batch->count; i++)
        vg_curve_free(&curves[i]);
    return status == VG_NUMERICAL ? VG_OK : status;
}

static vg_status try_share(const repairing *r, vg_network *changed, vg_repair_trial *trial, vg_error *error)
{
    make_change(r, trial->share, changed);
    vg_system *system;
    vg_status status = vg_system_from_network(changed, r->recurrence, &system, error);
    if (!status)
        status = reach_after(r, system, trial, error);
    vg_system_free(system);
    if (!status && trial->share > 0)
        status = measure_move(r->network, changed, r->inputs, r->count, &trial->moved, error);
    return status;
}

/* Training that has found an attractor leaves little gradient, and nothing to mend. Chaos also depends on the past. */
static vg_status test_remembering(const repairing *r, vg_error *error)
{
    const vg_repair_trial *unchanged = &r->review->trials[0];
    if (!r->review->trained || unchanged->learns || unchanged->reach.exploded)
        return VG_OK;
    const vg_memory_options options = {.most_sequences = VG_REMEDY_SEQUENCES, .threads = r->options->threads};
    vg_system *system;
    vg_memory *memory = NULL;
    double change = NAN;
    vg_status status = vg_system_from_network(r->network, r->recurrence, &system, error);
    if (!status)
        status = vg_memory_create(system, r->inputs, r->count, &options, &memory, error);
    if (!status)
        status =
            vg_memory_change(memory, r->count > 1 ? VG_PAST_SWAPPED : VG_PAST_CUT, r->options->need, &change, error);
    r->review->remembers = change >= VG_REMEMBERED;
    vg_memory_free(memory);
    vg_system_free(system);
    return status;
}

/* The trial that moves the outputs least, of those that should learn. With none, the change to every unit. */
static size_t choose(const vg_repair_review *review)
{
    const vg_repair_trial *trials = review->trials;
    size_t best = review->trial_count - 1;
    for (size_t i = best; review->trained && i--;)
        if (trials[i].learns && (!trials[best].learns || trials[i].moved <= trials[best].moved))
            best = i;
    return best;
}

static vg_remedy whole_change(const repairing *r)
{
    if (vg_cell_describe(r->network->layers[r->recurrence.first].spec.cell)->is_plain)
        return (vg_remedy){.change = VG_CHANGE_ROTATION, .amount = input_factor(r)};
    return (vg_remedy){.change = VG_CHANGE_CHRONO, .amount = longest_time_scale(r)};
}

static bool is_worth_trying(const repairing *r, double share)
{
    const double units = share * (double)r->network->layers[r->recurrence.first].spec.hidden;
    return share == 0 || share == 1 || (r->review->trained && units >= FEWEST_UNITS);
}

static vg_status try_shares(const repairing *r, vg_error *error)
{
    vg_repair_review *review = r->review;
    review->trained = is_trained(r->network, r->recurrence, r->options);
    review->change = whole_change(r).change;
    review->amount = whole_change(r).amount;
    vg_network *changed;
    vg_status status = vg_network_copy(r->network, &changed, error);
    for (size_t i = 0; !status && i < VG_MAX_REPAIR_TRIALS; i++)
        if (is_worth_trying(r, SHARES[i])) {
            vg_repair_trial *trial = &review->trials[review->trial_count++];
            trial->share = SHARES[i];
            status = try_share(r, changed, trial, error);
        }
    vg_network_free(changed);
    if (!status)
        status = test_remembering(r, error);
    review->chosen = status || review->remembers ? 0 : choose(review);
    return status;
}

vg_status vg_network_repair(vg_network *network, vg_recurrence recurrence, const vg_sequence *inputs, size_t count,
                            const vg_repair_options *options, vg_repair_review *review, vg_error *error)
{
    *review = (vg_repair_review){0};
    repairing r = {network, recurrence, inputs, count, options, .review = review};
    vg_status status = check_call(network, recurrence, inputs, count, options, error);
    if (!status)
        status = measure_usage(network, recurrence, inputs, count, &r.usage, error);
    if (!status)
        status = lengthen_input(&r, error);
    if (!status)
        status = try_shares(&r, error);
    if (!status)
        make_change(&r, review->trials[review->chosen].share, network);
    vg_batch_free(&r.long_enough);
    free(r.usage.order);
    return status;
}

/* Rescaling W_hh already does all that can be done for a linear network. */
vg_status propose_repair(const analysis *a, size_t need, vg_remedy *remedy, bool *trained, vg_error *error)
{
    const vg_repair_options options = {.need = min_size(need, VG_MAX_REPAIR_LAG)};
    repairing r = {a->info->network, a->info->recurrence, a->inputs, a->count, .options = &options};
    const vg_layer_spec *spec = &layer_weights(a->info, 0)->spec;
    const bool is_plain = vg_cell_describe(spec->cell)->is_plain;
    *remedy = (vg_remedy){.change = VG_CHANGE_NONE};
    *trained = is_trained(r.network, r.recurrence, &options);
    if (check_call(r.network, r.recurrence, r.inputs, r.count, &options, NULL) ||
        (is_plain && spec->activation == VG_LINEAR))
        return VG_OK;
    const vg_status status =
        is_plain ? measure_usage(r.network, r.recurrence, r.inputs, r.count, &r.usage, error) : VG_OK;
    free(r.usage.order);
    if (!status)
        *remedy = whole_change(&r);
    return status;
}

vg_status vg_subject_repair(const vg_subject *subject, const vg_repair_options *options, vg_repair *repair,
                            vg_error *error)
{
    *repair = (vg_repair){.subject = subject, .need = options->need};
    if (!subject->network)
        return VG_FAIL(error, VG_UNSUPPORTED, "only the weights of an RNN, an LSTM or a GRU can be repaired");
    repair->reviews = calloc(subject->part_count, sizeof *repair->reviews);
    if (!repair->reviews)
        return out_of_memory(error, "the repair");
    vg_repair_options own = *options;
    own.without_biases |= subject->source && !part_has_biases(subject->source);
    const vg_batch *batch = &subject->batch;
    vg_status status = vg_network_copy(subject->network, &repair->network, error);
    for (size_t part = 0; !status && part < subject->part_count; part++)
        status = vg_network_repair(repair->network, subject->parts[part].recurrence, batch->sequences, batch->count,
                                   &own, &repair->reviews[part], error);
    return status;
}

void vg_repair_free(vg_repair *repair)
{
    if (!repair)
        return;
    vg_network_free(repair->network);
    free(repair->reviews);
    *repair = (vg_repair){0};
}

vg_status vg_repair_write(const vg_repair *repair, FILE *file, vg_error *error)
{
    const vg_subject *subject = repair->subject;
    return subject->source ? rewrite_part(subject->model, subject->source, repair->network, file, error)
                           : vg_network_write(repair->network, NULL, file, error);
}

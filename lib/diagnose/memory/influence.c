#include "vegrad/influence.h"

#include <math.h>
#include <stdlib.h>

#include "base/threads.h"
#include "diagnose/sequences.h"
#include "flow/product.h"
#include "linalg/vector.h"

enum { LAST_STEPS = 32, SKETCH_ROWS = 8, FEWEST_ROWS = 2 };

/* A large model gets fewer last steps, and then fewer rows. */
#define BUDGET 0x1p35 /* multiplications */

#define SETTLED 1.1

/* What one last step gives. Its arrays are as in vg_influence. */
typedef struct {
    bool counts; /* it has an output, which some input reaches */
    double range, half_range;
    double *weights, *shares;
} sample;

typedef struct {
    const vg_system *system;
    const vg_sequence *inputs;
    const size_t *padding;
    size_t count, sequences, ends; /* of `count` sequences, so many are taken, each with so many last steps */
    size_t row_count;
    vg_influence *result;
    sample samples[LAST_STEPS];
} survey;

static size_t band_of(size_t lag)
{
    size_t band = 0;
    for (; lag; lag /= 2)
        band++;
    return band;
}

/* Adds the squares of the block's columns to a band's, which are `shares` times 2^scale. Returns log2 of its norm. */
static double add_block(const vg_product *product, double *shares, double *scale)
{
    double exponent, total = 0;
    const rows block = product_block(product, &exponent);
    if (isinf(exponent))
        return -INFINITY;
    if (2 * exponent > *scale) {
        vector_scale(block.width, exp2(*scale - 2 * exponent), shares, shares);
        *scale = 2 * exponent;
    }
    const double factor = exp2(2 * exponent - *scale);
    for (size_t i = 0; i < block.count; i++)
        for (size_t j = 0; j < block.width; j++) {
            const double square = row_at(block, i)[j] * row_at(block, i)[j];
            shares[j] += factor * square;
            total += square;
        }
    return exponent + log2(total) / 2;
}

static void normalize(size_t count, double *values)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += values[i];
    if (sum > 0)
        vector_scale(count, 1 / sum, values, values);
}

static double largest_of(size_t count, const double *values)
{
    double largest = -INFINITY;
    for (size_t i = 0; i < count; i++)
        largest = fmax(largest, values[i]);
    return largest;
}

static double mean_lag(size_t lags, const double *log2_norms)
{
    const double top = largest_of(lags, log2_norms);
    double sum = 0, moment = 0;
    for (size_t lag = 0; lag < lags; lag++) {
        sum += exp2(log2_norms[lag] - top);
        moment += (double)lag * exp2(log2_norms[lag] - top);
    }
    return isinf(top) ? 0 : moment / sum;
}

/* `log2_norms` has room for `lags`. */
static vg_status follow(const vg_influence *shape, vg_product *product, size_t lags, double *log2_norms, sample *own,
                        vg_error *error)
{
    double scale = -INFINITY;
    for (size_t lag = 0; lag < lags; lag++) {
        const vg_status status = lag ? product_step(product, error) : VG_OK;
        if (status)
            return status;
        scale = lag && band_of(lag) == band_of(lag - 1) ? scale : -INFINITY;
        log2_norms[lag] = add_block(product, own->shares + band_of(lag) * shape->features, &scale);
    }
    const double top = largest_of(lags, log2_norms);
    own->counts = isfinite(top);
    own->range = mean_lag(lags, log2_norms);
    own->half_range = mean_lag((lags + 1) / 2, log2_norms);
    for (size_t lag = 0; own->counts && lag < lags; lag++)
        own->weights[band_of(lag)] += exp2(log2_norms[lag] - top);
    normalize(shape->bands, own->weights);
    for (size_t band = 0; band < shape->bands; band++)
        normalize(shape->features, own->shares + band * shape->features);
    return VG_OK;
}

static vg_status take_sample(survey *s, size_t index, const vg_trajectory *trajectory, size_t end, size_t lags,
                             vg_error *error)
{
    const size_t outputs = info_of(trajectory)->outputs;
    sample *own = &s->samples[index];
    own->weights = new_zeros(s->result->bands, 1 + s->result->features);
    double *seeds = new_doubles(SKETCH_ROWS, outputs), *log2_norms = new_doubles(1, lags);
    vg_status status = own->weights && seeds && log2_norms ? VG_OK : out_of_memory(error, "the inputs' influence");
    vg_product *product = NULL;
    if (!status && (end == trajectory->steps || vg_trajectory_output(trajectory, end, seeds))) {
        own->shares = own->weights + s->result->bands;
        vg_random_normal(&(vg_random){.stream = VG_STREAM_PROBE + index}, 1, s->row_count * outputs, seeds);
        const rows sketch = rows_of(outputs > s->row_count ? seeds : NULL, s->row_count, outputs);
        const product_request request = {.block = VG_BLOCK_INPUT, .end = end, .seeds = sketch};
        status = product_create(trajectory, &request, &product, error);
        if (!status)
            status = follow(s->result, product, lags, log2_norms, own, error);
    }
    vg_product_free(product);
    free(log2_norms);
    free(seeds);
    return status;
}

/* The last steps are spread over the last quarter of the sequence. */
static vg_status survey_sequence(void *context, size_t index, vg_error *error)
{
    survey *s = context;
    const size_t sequence = evenly_spaced(index, s->sequences, s->count);
    const size_t steps = real_steps(s->inputs, s->padding, sequence), quarter = (steps + 3) / 4;
    const size_t last = runs_backward(&s->system->info) ? steps : s->inputs[sequence].steps;
    const size_t ends = min_size(s->ends, quarter);
    vg_trajectory *trajectory;
    vg_status status = vg_system_run(s->system, &s->inputs[sequence], &trajectory, error);
    for (size_t i = 0; !status && i < ends; i++) {
        const size_t back = i * quarter / ends;
        status = take_sample(s, index * s->ends + i, trajectory, last - back, steps - back, error);
    }
    vg_trajectory_free(trajectory);
    return status;
}

static void average(const sample samples[LAST_STEPS], vg_influence *r)
{
    for (const sample *own = samples; own < samples + LAST_STEPS; own++)
        if (own->counts) {
            r->last_steps++;
            r->temporal_range += own->range;
            r->half_range += own->half_range;
            vector_add(r->bands * (1 + r->features), 1, own->weights, r->weights);
        }
    r->temporal_range /= (double)r->last_steps;
    r->half_range /= (double)r->last_steps;
    r->range_settled = r->temporal_range <= SETTLED * r->half_range || (r->last_steps && r->weights[r->bands - 1] == 0);
    normalize(r->bands, r->weights);
    for (size_t band = 0; band < r->bands; band++)
        normalize(r->features, r->shares + band * r->features);
}

vg_status vg_influence_compute(const vg_system *system, const vg_sequence *inputs, size_t count, const size_t *padding,
                               size_t threads, vg_influence *influence, vg_error *error)
{
    *influence = (vg_influence){.features = system->info.inputs};
    if (!count || !influence->features)
        return VG_FAIL(error, VG_UNSUPPORTED, "there is no input whose influence could be measured");
    survey s = {.system = system, .inputs = inputs, .padding = padding, .count = count, .result = influence};
    const double step_work =
        fmax(system->info.step_work, 4 * (double)system->info.inputs * (double)system->info.outputs);
    const double affordable = BUDGET / ((double)inputs->steps * step_work);
    const size_t last_steps = (size_t)fmax(1, fmin(LAST_STEPS, affordable / SKETCH_ROWS));
    s.row_count = (size_t)fmax(FEWEST_ROWS, fmin(SKETCH_ROWS, affordable));
    s.sequences = min_size(count, last_steps);
    s.ends = last_steps / s.sequences;
    for (size_t i = 0; i < s.sequences; i++) {
        const size_t steps = real_steps(inputs, padding, evenly_spaced(i, s.sequences, count));
        if (!steps)
            return VG_FAIL(error, VG_BAD_DATA, "each sequence needs at least one step");
        influence->last_lag = max_size(influence->last_lag, steps - 1);
    }
    influence->bands = band_of(influence->last_lag) + 1;
    influence->weights = new_zeros(influence->bands, 1 + influence->features);
    if (!influence->weights)
        return out_of_memory(error, "the inputs' influence");
    influence->shares = influence->weights + influence->bands;

    const fenv_t callers = enter_default_arithmetic();
    const vg_status status = vg_parallel_for(threads, s.sequences, survey_sequence, &s, error);
    if (status)
        vg_influence_free(influence);
    else
        average(s.samples, influence);
    fesetenv(&callers);
    for (size_t i = 0; i < LAST_STEPS; i++)
        free(s.samples[i].weights);
    return status;
}

void vg_influence_free(vg_influence *influence)
{
    if (!influence)
        return;
    free(influence->weights);
    *influence = (vg_influence){0};
}

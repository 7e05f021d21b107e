/* Lyapunov exponents, with their errors and the dimension and entropy that follow from them.
 *
 * Where J_t is block triangular, as a stack's is, the exponents are those of its diagonal blocks. Each is measured
 * alone: rows that spanned two would lose the directions of the one that lags. */
#include "vegrad/lyapunov.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/threads.h"
#include "dynamics/averaging.h"
#include "dynamics/components.h"
#include "dynamics/nudge.h"
#include "dynamics/pull_basis.h"
#include "flow/product.h"

#define AGREEMENT 1e-4 /* nats in all, between two runs that differ only in their rounding */

enum { REPORT_AFTER = 1 << 22 /* multiplications, roughly */ };

typedef struct {
    const vg_trajectory *trajectory;
    size_t count;
    averaging over;
    vg_trajectory **layers; /* each alone, or NULL where the whole is one */
    meter progress;
    estimate *estimates; /* (state size): -inf where none was asked for */
} lyapunov_job;

typedef struct {
    lyapunov_job *job;
    estimate *estimates; /* of the next component */
} layer_job;

/* The work on one diagonal block. */
typedef struct {
    lyapunov_job *job;
    basis_puller puller;
    size_t count, width;
    double *marks;  /* (batches + 1, count) log2 of each row's growth at the ends of the batches */
    size_t counted; /* units of progress for a step */
} component_job;

/* From step t down to `stop`. */
static vg_status pull_down(component_job *c, basis *b, size_t t, size_t stop, vg_error *error)
{
    const size_t work = c->count * c->width * c->width;
    size_t reported = t;
    vg_status status = VG_OK;
    while (!status && b->count && t > stop) {
        status = pull_basis(&c->puller, &t, t - stop, b, error);
        if (!status && (reported - t) * work >= REPORT_AFTER) {
            status = meter_advance(&c->job->progress, c->counted * (reported - t), error);
            reported = t;
        }
    }
    return status ? status : meter_advance(&c->job->progress, c->counted * (reported - stop), error);
}

/* Takes a basis that is past its burn-in through the measured steps. */
static vg_status mark_batches(component_job *c, basis *b, vg_error *error)
{
    const lyapunov_job *job = c->job;
    vg_status status = VG_OK;
    for (size_t mark = 0; !status && mark <= job->over.batches; mark++) {
        double *marks = c->marks + mark * c->count;
        if (mark)
            status = pull_down(c, b, step_of_mark(&job->over, mark - 1), step_of_mark(&job->over, mark), error);
        if (!status)
            status = basis_measure(b, marks, error);
        for (size_t i = b->count; i < c->count; i++)
            marks[i] = -INFINITY;
    }
    return status;
}

static bool agree(const lyapunov_job *job, double first, double second)
{
    return first == second || fabs(first - second) < AGREEMENT / (double)job->over.measured + RESOLUTION * fabs(first);
}

/* Makes a twin of `b` as it was after the burn-in, whose errors only change a start that is arbitrary anyway. But if a
 * direction was wiped out there, the twin must go through it too. */
static vg_status create_twin(component_job *c, const basis *b, basis *twin, size_t *from, vg_error *error)
{
    if (b->count == c->count) {
        *from = step_of_mark(&c->job->over, 0);
        return basis_create_twin(twin, b, error);
    }
    *from = c->job->trajectory->steps;
    basis start;
    vg_status status = basis_create(&start, c->count, c->width, b->stride, b->tiny, error);
    if (!status)
        status = basis_create_twin(twin, &start, error);
    basis_free(&start);
    return status;
}

/* Where the basis's errors may have mattered, its twin shows whether they did. They did for the estimates that become
 * `noise`. */
static vg_status estimate_all(component_job *c, tiny_entries tiny, estimate *estimates, bool *needs_tiny,
                              vg_error *error)
{
    const lyapunov_job *job = c->job;
    const size_t top = step_of_mark(&job->over, 0);
    size_t twin_from = top;
    basis b, twin = {0};
    vg_status status = basis_create(&b, c->count, c->width, c->puller.widest, tiny, error);
    if (!status)
        status = pull_down(c, &b, job->trajectory->steps, top, error);
    if (!status && c->count > 1)
        status = create_twin(c, &b, &twin, &twin_from, error);
    if (!status)
        status = mark_batches(c, &b, error);
    for (size_t i = 0; !status && i < c->count; i++)
        estimates[i] = estimate_from(&job->over, c->marks + i, c->count);
    c->counted = 0;
    if (!status && b.doubtful)
        status = pull_down(c, &twin, twin_from, top, error);
    if (!status && b.doubtful)
        status = mark_batches(c, &twin, error);
    for (size_t i = 0; !status && b.doubtful && i < c->count; i++) {
        const double first = estimates[i].exponent, second = estimate_from(&job->over, c->marks + i, c->count).exponent;
        if (!agree(job, first, second))
            estimates[i] = (estimate){fmax(first, second), NAN, true};
        *needs_tiny |= estimates[i].noise && basis_may_miss_entries(&b);
    }
    basis_free(&b);
    basis_free(&twin);
    return status;
}

static vg_status run_component(void *context, const vg_trajectory *component, vg_error *error)
{
    layer_job *layer = context;
    const size_t width = info_of(component)->state_size, count = min_size(layer->job->count, width);
    component_job c = {.job = layer->job,
                       .count = count,
                       .width = width,
                       .marks = new_doubles(layer->job->over.batches + 1, count),
                       .counted = width};
    vg_status status =
        c.marks ? basis_puller_create(&c.puller, component, count, error) : out_of_memory(error, "the exponents");
    bool needs_tiny = false;
    if (!status)
        status = estimate_all(&c, TINY_DROPPED, layer->estimates, &needs_tiny, error);
    if (!status && needs_tiny)
        status = estimate_all(&c, TINY_KEPT, layer->estimates, &needs_tiny, error);
    layer->estimates += width;
    basis_puller_free(&c.puller);
    free(c.marks);
    return status;
}

/* Where each number of the state is a component, one folded row follows them all. */
static vg_status run_diagonal(lyapunov_job *job, const vg_trajectory *layer, estimate *estimates, vg_error *error)
{
    const size_t n = info_of(layer)->state_size, reals = reals_each(info_of(layer)), top = step_of_mark(&job->over, 0);
    double *marks = new_doubles(job->over.batches + 1, n);
    vg_product *product;
    vg_status status = product_create(layer, &(product_request){.block = VG_BLOCK_STATE, .end = top, .may_fold = true},
                                      &product, error);
    if (!status && !marks)
        status = out_of_memory(error, "the exponents");
    for (size_t mark = 0; !status && mark <= job->over.batches; mark++) {
        while (!status && product->k > step_of_mark(&job->over, mark))
            if (!(status = product_step(product, error)))
                status = meter_advance(&job->progress, n, error);
        const rows folded = product->state;
        for (size_t j = 0; j < n; j++) {
            const double size = reals == 1 ? fabs(folded.value[j]) : hypot(folded.value[j], row_at(folded, 1)[j]);
            marks[mark * n + j] = folded.exponent[j] + log2(size);
        }
    }
    for (size_t j = 0; !status && j < n; j++)
        estimates[j] = estimate_from(&job->over, marks + j, n);
    vg_product_free(product);
    free(marks);
    return status;
}

static vg_status run_layer_job(void *context, size_t index, vg_error *error)
{
    lyapunov_job *job = context;
    layer_job own = {job, job->estimates};
    for (size_t l = 0; l < index; l++)
        own.estimates += info_of(job->layers[l])->state_size;
    const vg_trajectory *layer = job->layers[index] ? job->layers[index] : job->trajectory;
    return info_of(layer)->block_size == reals_each(info_of(layer))
               ? run_diagonal(job, layer, own.estimates, error)
               : visit_components(layer, run_component, &own, error);
}

static vg_status run_layers(lyapunov_job *job, size_t threads, vg_error *error)
{
    const size_t count = max_size(info_of(job->trajectory)->layer_count, 1);
    job->layers = (vg_trajectory **)calloc(count, sizeof(vg_trajectory *));
    vg_status status = job->layers ? VG_OK : out_of_memory(error, "the exponents");
    for (size_t l = 0; !status && l < count; l++)
        status = trajectory_layer(job->trajectory, l, &job->layers[l], error);
    if (!status)
        status = vg_parallel_for(threads, count, run_layer_job, job, error);
    for (size_t l = 0; job->layers && l < count; l++)
        vg_trajectory_free(job->layers[l]);
    free((void *)job->layers);
    return status;
}

static int by_falling_exponent(const void *a, const void *b)
{
    const estimate *x = a, *y = b;
    return x->exponent != y->exponent ? (x->exponent < y->exponent ? 1 : -1) : y->noise - x->noise;
}

/* Each exponent of a complex system comes twice. */
static estimate mean_of_pair(const estimate *pair)
{
    return (estimate){(pair[0].exponent + pair[1].exponent) / 2, fmax(pair[0].error, pair[1].error),
                      pair[0].noise || pair[1].noise};
}

static vg_status create_result(vg_lyapunov *result, size_t count, size_t size, size_t burn_in, vg_error *error)
{
    *result = (vg_lyapunov){.count = count,
                            .size = size,
                            .exponents = new_doubles(1, count),
                            .errors = new_doubles(1, count),
                            .burn_in = burn_in};
    if (result->exponents && result->errors)
        return VG_OK;
    vg_lyapunov_free(result);
    return out_of_memory(error, "the exponents");
}

/* Kaplan and Yorke: j + (λ₁ + ... + λ_j) / |λ_{j+1}|, for the last j at which that sum is not negative. */
static void derive_dimension_and_entropy(vg_lyapunov *result)
{
    const double *exponents = result->exponents;
    double sum = 0, positive = 0;
    size_t j = 0;
    for (; j < result->count && snapped(sum + exponents[j]) >= 0; j++) {
        sum += exponents[j];
        positive += fmax(exponents[j], 0);
    }
    const bool crossed = j < result->count && !isnan(exponents[j]), whole = j == result->size;
    result->kaplan_yorke = crossed ? (double)j - snapped(sum) / exponents[j] : whole ? (double)j : NAN;
    result->entropy = crossed || whole || (j && exponents[j - 1] <= 0) ? positive : NAN;
}

static vg_status measure_exponents(const vg_trajectory *trajectory, const vg_lyapunov_options *options,
                                   vg_lyapunov *result, vg_error *error)
{
    *result = (vg_lyapunov){0};
    const size_t steps = trajectory->steps, size = info_of(trajectory)->state_size;
    const size_t reals = reals_each(info_of(trajectory));
    if (!size)
        return VG_FAIL(error, VG_BAD_CALL, "this model carries no one state from step to step, so it has no exponents");
    averaging over;
    vg_status status = averaging_choose(steps, options, &over, error);
    if (status)
        return status;
    lyapunov_job job = {.trajectory = trajectory,
                        .count = reals * (options->count ? min_size(options->count, size / reals) : size / reals),
                        .over = over,
                        .progress = {.progress = options->progress, .total = (double)(size * (steps - over.burn_in))}};
    if (!(job.estimates = calloc(size, sizeof *job.estimates)))
        return out_of_memory(error, "the exponents");
    for (size_t i = 0; i < size; i++)
        job.estimates[i] = (estimate){-INFINITY, NAN, false};
    const bool small = (double)steps * (double)job.count * (double)size * (double)size < 1e6;
    status = run_layers(&job, small ? 1 : options->threads, error);
    if (!status)
        status = create_result(result, job.count / reals, size / reals, over.burn_in, error);
    if (!status) {
        result->measured = over.measured;
        qsort(job.estimates, size, sizeof *job.estimates, by_falling_exponent);
        bool noise = false; /* past one that is unknown, so is every other's place in the order */
        for (size_t i = 0; i < result->count; i++) {
            const estimate found = reals == 1 ? job.estimates[i] : mean_of_pair(job.estimates + 2 * i);
            noise = (noise || found.noise) && found.exponent > -INFINITY;
            result->exponents[i] = noise ? NAN : snapped(found.exponent);
            result->errors[i] = noise ? NAN : snapped(found.error);
        }
        derive_dimension_and_entropy(result);
    }
    free(job.estimates);
    return status;
}

vg_status vg_lyapunov_compute(const vg_trajectory *trajectory, const vg_lyapunov_options *options, vg_lyapunov *result,
                              vg_error *error)
{
    vg_status status = measure_exponents(trajectory, options, result, error);
    if (status || !options->input)
        return status;
    const double first = result->exponents[0];
    const bool is_stable = isfinite(first) && first <= 0; /* -inf proves nothing: a ReLU has slope 0 at its kink */
    vg_trajectory *nudged = NULL;
    status = is_stable ? VG_OK : nudge_if_resting(trajectory, options->input, &nudged, error);
    vg_lyapunov other = {0};
    if (nudged && !(status = measure_exponents(nudged, options, &other, error)))
        other.nudged = other.exponents[0] != first; /* in a linear network the state does not matter */
    if (status || nudged) {
        vg_lyapunov_free(result);
        *result = other;
    }
    vg_trajectory_free(nudged);
    return status;
}

/* Exponent i of `count` results, which measured `steps` in all. */
static estimate weighted_mean(const vg_lyapunov *results, size_t count, size_t steps, size_t i)
{
    double mean = 0, within = 0, between = 0;
    for (const vg_lyapunov *r = results; r < results + count; r++)
        mean += (double)r->measured / (double)steps * r->exponents[i];
    for (const vg_lyapunov *r = results; r < results + count; r++) {
        const double weight = (double)r->measured / (double)steps, gap = r->exponents[i] - mean;
        within += weight * weight * r->errors[i] * r->errors[i];
        between += weight * gap * gap;
    }
    return (estimate){mean, fmax(sqrt(within), count > 1 ? sqrt(between / (double)(count - 1)) : NAN), false};
}

vg_status vg_lyapunov_pool(const vg_lyapunov *results, size_t count, vg_lyapunov *pooled, vg_error *error)
{
    *pooled = (vg_lyapunov){0};
    bool alike = count > 0;
    for (size_t r = 0; r < count; r++)
        alike &= results[r].count == results->count && results[r].size == results->size && results[r].measured > 0;
    if (!alike)
        return VG_FAIL(error, VG_BAD_CALL, "pooling takes one result or more, all with as many exponents");
    const vg_status status = create_result(pooled, results->count, results->size, results->burn_in, error);
    if (status)
        return status;
    for (size_t r = 0; r < count; r++) {
        pooled->measured += results[r].measured;
        pooled->nudged |= results[r].nudged;
    }
    for (size_t i = 0; i < pooled->count; i++) {
        const estimate mean = weighted_mean(results, count, pooled->measured, i);
        pooled->exponents[i] = snapped(mean.exponent);
        pooled->errors[i] = snapped(mean.error);
    }
    derive_dimension_and_entropy(pooled);
    return VG_OK;
}

void vg_lyapunov_free(vg_lyapunov *result)
{
    if (!result)
        return;
    free(result->exponents);
    free(result->errors);
    *result = (vg_lyapunov){0};
}

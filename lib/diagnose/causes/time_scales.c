/* A stack is run one block at a time. Each shows its declared roles, and a few random rows are pulled from its output
 * back to what its heads wrote. They pass one scan and no other layer, so all this costs about two forward passes. */
#include "vegrad/time_scales.h"

#include <math.h>
#include <stdlib.h>

#include "cells/blocks/stack.h"
#include "diagnose/diagnosis.h"
#include "graph/run.h"
#include "linalg/vector.h"

enum { MOST_SEQUENCES = 4, ENDS = 8 };

/* Sums over steps and sequences, for one head. */
typedef struct {
    double step, squares[QUARTERS];
    double brought, moment, far_squares; /* Σ size, Σ lag · size, and Σ size² over the far lags */
} tally;

typedef struct {
    const stack *stack;
    vg_recurrence layers;
    vg_time_scales *result;
    size_t count;
    const vg_sequence *inputs[MOST_SEQUENCES];
} survey;

/* One block on one sequence. */
typedef struct {
    mixer_roles roles;
    expr *output;
    graph_run *run;
    size_t steps, heads, padding;
    double *values; /* room for any one of its tensors */
} block_run;

static size_t quarter_of(const vg_time_scales *r, size_t t)
{
    return t * QUARTERS / r->steps;
}

static void tally_forward(const vg_time_scales *r, const block_run *b, tally *heads)
{
    const size_t each = expr_size(b->roles.squares, 1) / b->heads;
    graph_read(b->run, b->roles.step, b->values);
    for (size_t t = 0; t < r->steps; t++)
        for (size_t h = 0; h < b->heads; h++)
            heads[h].step += b->values[(b->padding + t) * b->heads + h];
    graph_read(b->run, b->roles.squares, b->values);
    const double *square = b->values + b->padding * b->heads * each;
    for (size_t t = 0; t < r->steps; t++) {
        const size_t quarter = quarter_of(r, t);
        for (size_t h = 0; h < b->heads; h++)
            for (size_t j = 0; j < each; j++)
                heads[h].squares[quarter] += *square++;
    }
}

/* Row i starts so many steps before the last. The rows spread over the last eighth. */
static size_t steps_before_last(const vg_time_scales *r, size_t row)
{
    return row * (r->steps / 8) / ENDS;
}

/* Each row is a random mixture of the output at one step, over that output's norm. */
static void sow(const vg_time_scales *r, const block_run *b, const double *output, rows seeds)
{
    const size_t width = expr_size(b->output, 1);
    vg_random random = {.stream = VG_STREAM_PROBE};
    for (size_t i = 0; i < ENDS; i++) {
        const size_t first = (b->steps - 1 - steps_before_last(r, i)) * width;
        const double norm = sqrt(vector_dot(width, output + first, output + first));
        int exponent = 0;
        vg_random_normal(&random, norm > 0 ? 1 / frexp(norm, &exponent) : 0, width, row_at(seeds, i) + first);
        for (size_t j = 0; norm > 0 && j < width; j++)
            seeds.exponent[first + j] = -exponent;
    }
}

/* What a head brings from step t is how much the output would change if its write there were doubled, to first order.
 */
static void tally_recall(const vg_time_scales *r, const block_run *b, rows pulled, tally *heads)
{
    const size_t each = expr_size(b->roles.write, 1) / b->heads;
    graph_read(b->run, b->roles.write, b->values);
    for (size_t j = 0; j < pulled.width; j++)
        b->values[j] *= exp2(pulled.exponent[j]);
    for (size_t i = 0; i < ENDS; i++)
        for (size_t end = b->steps - 1 - steps_before_last(r, i), t = b->padding; t <= end; t++)
            for (size_t h = 0; h < b->heads; h++) {
                double change = 0;
                for (size_t first = (t * b->heads + h) * each, j = first; j < first + each; j++)
                    change += row_at(pulled, i)[j] * b->values[j];
                heads[h].brought += fabs(change);
                heads[h].moment += fabs(change) * (double)(end - t);
                heads[h].far_squares += end - t >= r->far_lag ? change * change : 0;
            }
}

static vg_status tally_block(const vg_time_scales *r, block_run *b, const double *output, tally *heads, vg_error *error)
{
    const rows seeds = new_scaled_rows(ENDS, b->output->count), pulled = new_scaled_rows(ENDS, b->roles.write->count);
    b->values = new_doubles(1, b->roles.write->count);
    vg_status status = seeds.value && pulled.value && b->values ? VG_OK : out_of_memory(error, "the time scales");
    if (!status) {
        tally_forward(r, b, heads);
        sow(r, b, output, seeds);
        status = graph_pull(b->run, (rows[]){seeds, {0}, {0}}, &pulled, error);
    }
    if (!status)
        tally_recall(r, b, pulled, heads);
    free(seeds.value);
    free(pulled.value);
    free(b->values);
    return status;
}

/* Replaces `stream` by the block's output. `heads` is NULL for a block that only makes the input of later ones. */
static vg_status run_block(const survey *s, size_t layer, size_t steps, double *stream, tally *heads, vg_error *error)
{
    graph *g = graph_create();
    if (!g)
        return out_of_memory(error, "the graph");
    block_run b = {.steps = steps, .padding = steps - s->result->steps};
    expr *x = op_input(g, DIMS(steps, layer ? s->stack->width : s->stack->inputs));
    b.output = stack_blocks(s->stack, layer, layer, x, &b.roles);
    b.heads = expr_size(b.roles.step, 1);
    graph_ends ends = {.inputs = EXPRS(x),
                       .sources = EXPRS(b.roles.write),
                       .results = EXPRS(b.output, b.roles.step, b.roles.squares),
                       .segment_doubles = GRAPH_MAX_ENTRIES};
    ends.results.count = heads ? ends.results.count : 1;
    vg_status status = graph_run_create(g, ends, &b.run, error);
    if (!status)
        status = graph_forward(b.run, (const double *[]){stream}, (double *[]){stream, NULL, NULL}, error);
    if (!status && !isfinite(vector_largest(b.output->count, stream)))
        status = VG_FAIL(error, VG_NUMERICAL, "the output of layer %zu is infinite or NaN on this input", layer);
    if (!status && heads)
        status = tally_block(s->result, &b, stream, heads, error);
    graph_run_free(b.run);
    graph_free(g);
    return status;
}

static vg_recall recall_of(const survey *s, const tally *sum)
{
    return (vg_recall){sum->moment / sum->brought, sqrt(sum->far_squares / (double)(ENDS * s->count))};
}

/* The rms norm of the state in a quarter of the steps. NaN if that has none. */
static double size_in(const survey *s, const tally *sum, size_t quarter)
{
    const size_t steps = s->result->steps, first = (quarter * steps + QUARTERS - 1) / QUARTERS;
    const size_t end = ((quarter + 1) * steps + QUARTERS - 1) / QUARTERS;
    return sqrt(sum->squares[quarter] / (double)((end - first) * s->count));
}

static vg_head_scales review_head(const survey *s, const tally *sum, double lowest_rate)
{
    double size[QUARTERS];
    for (size_t q = 0; q < QUARTERS; q++)
        size[q] = size_in(s, sum, q);
    vg_head_scales head = {.step = sum->step / (double)(s->result->steps * s->count),
                           .rate = lowest_rate,
                           .recall = recall_of(s, sum),
                           .size = size[QUARTERS - 1],
                           .growth = size[QUARTERS - 1] / size[0]};
    head.time_scale = 1 / (head.step * head.rate);
    head.accumulates = head.time_scale >= (double)s->result->steps && grows_all_along(size);
    return head;
}

/* `room` has an entry for each mode. */
static void review_modes(const vg_time_scales *r, const double *rates, double *room, vg_layer_scales *layer)
{
    static const double shares[VG_SCALE_QUANTILES] = {0, 0.1, 0.5, 0.9, 1};
    for (size_t m = 0; m < layer->modes; m++) {
        room[m] = 1 / (layer->heads[m * layer->head_count / layer->modes].step * rates[m]);
        layer->lasting += room[m] >= (double)r->steps;
        layer->reaching += r->need && room[m] >= (double)r->need;
    }
    vg_median(layer->modes, room);
    for (size_t i = 0; i < VG_SCALE_QUANTILES; i++)
        layer->quantiles[i] = room[lround(shares[i] * (double)(layer->modes - 1))];
    for (size_t m = 0; m < layer->modes; m++)
        room[m] = rates[m];
    layer->rate = vg_median(layer->modes, room);
    for (size_t h = 0; h < layer->head_count; h++)
        room[h] = layer->heads[h].step;
    layer->step = vg_median(layer->head_count, room);
}

static void review_heads(const survey *s, const tally *heads, const double *rates, vg_layer_scales *layer)
{
    const size_t each = layer->modes / layer->head_count;
    tally all = {0};
    for (size_t h = 0; h < layer->head_count; h++) {
        double lowest = INFINITY;
        for (size_t m = 0; m < each; m++)
            lowest = fmin(lowest, rates[h * each + m]);
        layer->heads[h] = review_head(s, &heads[h], lowest);
        layer->accumulating += layer->heads[h].accumulates;
        all.brought += heads[h].brought;
        all.moment += heads[h].moment;
        all.far_squares += heads[h].far_squares;
        vector_add(QUARTERS, 1, heads[h].squares, all.squares);
    }
    layer->recall = recall_of(s, &all);
    layer->growth = size_in(s, &all, QUARTERS - 1) / size_in(s, &all, 0);
}

static vg_status review_layer(const survey *s, double *const *streams, vg_layer_scales *layer, vg_error *error)
{
    graph *g = graph_create();
    if (!g)
        return out_of_memory(error, "the graph");
    expr *rate = stack_roles(s->stack, layer->layer, g).rate;
    const double *rates = expr_values(rate);
    layer->head_count = expr_size(rate, 0);
    layer->modes = rate->count;
    layer->heads = calloc(layer->head_count + 1, sizeof *layer->heads);
    tally *heads = calloc(layer->head_count + 1, sizeof *heads);
    double *room = new_doubles(1, layer->modes);
    vg_status status = layer->heads && heads && room ? graph_status(g, error) : out_of_memory(error, "the time scales");
    for (size_t i = 0; !status && i < s->count; i++)
        status = run_block(s, layer->layer, s->inputs[i]->steps, streams[i], heads, error);
    if (!status) {
        review_heads(s, heads, rates, layer);
        review_modes(s->result, rates, room, layer);
    }
    free(heads);
    free(room);
    graph_free(g);
    return status;
}

static vg_status review_stack(void *context, size_t index, vg_error *error)
{
    (void)index;
    const survey *s = context;
    double *streams[MOST_SEQUENCES] = {0};
    vg_status status = VG_OK;
    for (size_t i = 0; !status && i < s->count; i++) {
        const vg_sequence *input = s->inputs[i];
        streams[i] = new_doubles(input->steps, max_size(input->width, s->stack->width));
        if (streams[i])
            vector_scale(input->steps * input->width, 1, input->values, streams[i]);
        else
            status = out_of_memory(error, "the time scales");
        for (size_t layer = 0; !status && layer < s->layers.first; layer++)
            status = run_block(s, layer, input->steps, streams[i], NULL, error);
    }
    for (size_t l = 0; !status && l < s->layers.count; l++) {
        s->result->layers[l].layer = s->layers.first + l;
        status = review_layer(s, streams, &s->result->layers[l], error);
    }
    for (size_t i = 0; i < s->count; i++)
        free(streams[i]);
    return status;
}

vg_status vg_time_scales_compute(const vg_subject *subject, size_t part, size_t need, size_t threads,
                                 vg_time_scales *scales, vg_error *error)
{
    *scales = (vg_time_scales){.need = need};
    if (!subject->stack)
        return VG_OK;
    const vg_batch *batch = &subject->batch;
    survey s = {.stack = subject->stack, .layers = subject->parts[part].recurrence, .result = scales};
    for (size_t i = 0; i < batch->count; i++)
        scales->steps = max_size(scales->steps, real_steps(batch->sequences, batch->padding, i));
    for (size_t i = 0; i < batch->count && s.count < MOST_SEQUENCES; i++)
        if (real_steps(batch->sequences, batch->padding, i) == scales->steps)
            s.inputs[s.count++] = &batch->sequences[i];
    scales->far_lag = need && need <= 3 * scales->steps / 4 ? need : max_size(scales->steps / 2, 1);
    scales->layers = calloc(s.layers.count, sizeof *scales->layers);
    if (!scales->layers)
        return out_of_memory(error, "the time scales");
    scales->layer_count = s.layers.count;
    const vg_status status = vg_parallel_for(threads, 1, review_stack, &s, error);
    if (status)
        vg_time_scales_free(scales);
    return status;
}

void vg_time_scales_free(vg_time_scales *scales)
{
    if (!scales)
        return;
    for (size_t l = 0; l < scales->layer_count; l++)
        free(scales->layers[l].heads);
    free(scales->layers);
    *scales = (vg_time_scales){0};
}

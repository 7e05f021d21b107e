/* Signs that a batch is not what the network saw in training. */
#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "cells/activation.h"
#include "linalg/gram.h"
#include "linalg/vector.h"
#include "vegrad/batch.h"

enum { SAMPLED_STEPS = 64, CHUNK = 32 /* rows of weights, which stay in the cache */ };
static const double SATURATED_SLOPE = 0.05; /* of the slope at zero */

static bool is_one_hot(size_t width, const double *x)
{
    size_t ones = 0, zeros = 0;
    for (size_t j = 0; j < width; j++) {
        ones += x[j] == 1;
        zeros += x[j] == 0;
    }
    return ones == 1 && zeros && zeros + 1 == width;
}

/* The number of equal rows at the end; 0 when that is all of them, or so few that real data may have them. */
static size_t constant_tail(const vg_sequence *x)
{
    const double *last = x->values + (x->steps - 1) * x->width;
    size_t run = 1;
    while (run < x->steps && memcmp(last - run * x->width, last, x->width * sizeof *last) == 0)
        run++;
    const size_t least = vector_largest(x->width, last) == 0 ? 2 : 4;
    return run >= least && run < x->steps && !is_one_hot(x->width, last) ? run : 0;
}

/* Among up to CHUNK rows of W_xh from `first`. */
static size_t saturated_units(const vg_layer *layer, vg_activation squash, size_t first, const double *x)
{
    const size_t count = min_size(CHUNK, layer->gate_rows - first), inputs = layer->spec.inputs;
    double z[CHUNK + 1] = {0}, slopes[CHUNK + 1];
    rows_dot(rows_of(layer->w_xh + first * inputs, count, inputs), x, z + 1);
    vg_activation_apply(squash, count + 1, z, NULL, slopes);
    size_t saturated = 0;
    for (size_t i = 0; i < count; i++)
        saturated += slopes[i + 1] < SATURATED_SLOPE * slopes[0];
    return saturated;
}

static double saturated_share(const vg_batch *batch, const vg_layer *layer, size_t all_steps)
{
    const vg_activation squash =
        vg_cell_has_gates(layer->spec.cell) ? layer->spec.gate_activation : layer->spec.activation;
    if (is_unbounded(squash))
        return 0;
    /* Few enough to cost little beside the forward pass; odd, so as not to keep step with sequences of 2ⁿ steps. */
    const size_t spacing = max_size(all_steps / SAMPLED_STEPS, min_size(all_steps / 16, 8)) | 1;
    const size_t sampled = (all_steps + spacing - 1) / spacing;
    size_t saturated = 0;
    for (size_t first = 0; first < layer->gate_rows; first += CHUNK) {
        size_t t = 0;
        for (const vg_sequence *x = batch->sequences; x < batch->sequences + batch->count; t -= x++->steps)
            for (; t < x->steps; t += spacing)
                saturated += saturated_units(layer, squash, first, x->values + t * x->width);
    }
    return (double)saturated / (double)(sampled * layer->gate_rows);
}

vg_batch_review vg_batch_examine(const vg_batch *batch, const vg_network *network)
{
    vg_batch_review review = {.lowest = INFINITY, .highest = -INFINITY};
    size_t all_steps = 0;
    for (const vg_sequence *x = batch->sequences; x < batch->sequences + batch->count; x++) {
        for (size_t i = 0; i < x->steps * x->width; i++) {
            review.lowest = x->values[i] < review.lowest ? x->values[i] : review.lowest;
            review.highest = x->values[i] > review.highest ? x->values[i] : review.highest;
        }
        const size_t tail = x->steps ? constant_tail(x) : 0;
        if (tail) {
            review.padded_sequences++;
            review.longest_padding = max_size(review.longest_padding, tail);
        }
        all_steps += x->steps;
    }
    if (network && all_steps && batch->sequences[0].width == network->inputs)
        review.saturated = saturated_share(batch, &network->layers[0], all_steps);
    return review;
}

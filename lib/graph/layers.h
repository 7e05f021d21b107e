/* Layers that many kinds of model share, written in the operations of graph.h. A `bias` or `scale` may be NULL. */
#ifndef GRAPH_LAYERS_H
#define GRAPH_LAYERS_H

#include "graph/graph.h"

/* x Wᵀ + bias, for W (outputs, inputs) as PyTorch stores it */
expr *op_linear(expr *x, expr *w, expr *bias);

/* 1 where x is 0, and 0 elsewhere; and the opposite. No gradient passes. */
expr *op_not(expr *x);
expr *op_nonzero(expr *x);
/* slope · x + offset, held within [0, 1] */
expr *op_hard_sigmoid(expr *x, double slope, double offset);
expr *op_hard_swish(expr *x);
expr *op_mish(expr *x);
expr *op_gelu(expr *x);
expr *op_gelu_tanh(expr *x);
/* At a tie, the gradient goes to a. */
expr *op_maximum(expr *a, expr *b);
expr *op_minimum(expr *a, expr *b);

/* Reductions over a set of axes, which stay with size 1. At a tie, the gradient goes to the first. */
expr *op_mean(expr *x, unsigned axes);
expr *op_max(expr *x, unsigned axes);
expr *op_min(expr *x, unsigned axes);
expr *op_product(expr *x, unsigned axes);
expr *op_log_sum_exp(expr *x, unsigned axes);
/* Drops a set of axes, each of size 1. */
expr *op_squeeze(expr *x, unsigned axes);
/* Along an axis, a b becomes a a b b, or a b a b. */
expr *op_repeat(expr *x, int64_t axis, size_t times);
expr *op_tile(expr *x, int64_t axis, size_t times);
/* Python's x[start:stop:step] along an axis. An end that is left out is one far outside it.  */
expr *op_slice_between(expr *x, int64_t axis, int64_t start, int64_t stop, int64_t step);
/* Entry i along the axis is the sum of entries 0 to i. */
expr *op_cumulative_sum(expr *x, int64_t axis);

expr *op_softmax(expr *x, int64_t axis);
expr *op_log_softmax(expr *x, int64_t axis);

/* scale ∘ x + bias */
expr *op_scale_shift(expr *x, expr *scale, expr *bias);
/* x / √(mean x² + ε) over a set of axes */
expr *op_rms_norm(expr *x, unsigned axes, double epsilon);
/* The same for x - mean x. With op_scale_shift, it gives the layer norm. */
expr *op_standardise(expr *x, unsigned axes, double epsilon);
/* The same for each group of channels in x (batch, channels, ...), which gives the group and instance norms. */
expr *op_standardise_groups(expr *x, size_t groups, double epsilon);

/* softmax(scale · q kᵀ + bias) v, for q (..., L, d), k (..., S, d) and v (..., S, e). A bias of -inf masks. */
expr *op_attention(expr *q, expr *k, expr *v, double scale, expr *bias);
/* (height, width): 1 where column ≤ row + diagonal, and 0 elsewhere */
expr *op_lower_triangle(graph *g, size_t height, size_t width, int64_t diagonal);

/* NumPy's take_along_axis. `indices` has x's rank, is no longer than x on the other axes, and gives the shape. */
expr *op_gather_entries(expr *x, int64_t axis, expr *indices);

typedef enum { PAD_CONSTANT, PAD_EDGE, PAD_REFLECT, PAD_WRAP } padding;

/* Pads one axis as NumPy does; an amount below 0 crops. `value` is for PAD_CONSTANT. */
expr *op_pad(expr *x, int64_t axis, int64_t before, int64_t after, padding mode, double value);

/* Convolution and pooling take x (batch, channels, positions...), with up to three axes of positions. Move the axis
 * of a model that has its channels last: that costs nothing. */

enum { WINDOW_MAX_RANK = 3 };

/* How a window slides along one axis of positions. The functions below take one for each such axis. */
typedef struct {
    size_t size, stride, dilation;
    int64_t before, after; /* padding */
    bool round_up;         /* pooling: a last window may reach past the padding, as with PyTorch's ceil_mode */
} window;

/* Sets the padding that gives ⌈length / stride⌉ positions. An odd one goes after, unless `odd_before`. */
void window_pad_same(window *w, size_t length, bool odd_before);

/* For w (outputs, channels / groups, window...) and bias (outputs) */
expr *op_convolve(expr *x, expr *w, expr *bias, const window *windows, size_t groups);
/* For w (channels, outputs / groups, window...). `before` and `after` are cut from the full result; below 0 they add
 * zeros, so subtract any output padding from `after`. */
expr *op_convolve_transposed(expr *x, expr *w, expr *bias, const window *windows, size_t groups);
expr *op_max_pool(expr *x, const window *windows);
expr *op_average_pool(expr *x, const window *windows, bool counts_padding);

#endif

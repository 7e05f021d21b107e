#include "graph/layers.h"

#include <math.h>

#include "graph/node.h"

/* A score this far below the largest is a mask, written as -1e9 or as the lowest float. */
#define MASKED (-1e8)

expr *op_scale_shift(expr *x, expr *scale, expr *bias)
{
    x = scale ? op_multiply(x, scale) : x;
    return bias ? op_add(x, bias) : x;
}

expr *op_linear(expr *x, expr *w, expr *bias)
{
    return op_scale_shift(op_matmul(x, op_move_axis(w, -1, -2)), NULL, bias);
}

expr *op_not(expr *x)
{
    return op_pair(PAIR_EQUAL, x, op_scalar(x->graph, 0));
}

expr *op_nonzero(expr *x)
{
    return op_not(op_not(x));
}

expr *op_hard_sigmoid(expr *x, double slope, double offset)
{
    return op_apply_with(FN_CLIP, op_affine(x, slope, offset), 0, 1);
}

expr *op_hard_swish(expr *x)
{
    return op_multiply(x, op_hard_sigmoid(x, 1.0 / 6, 0.5));
}

expr *op_mish(expr *x)
{
    return op_multiply(x, op_apply(FN_TANH, op_apply(FN_SOFTPLUS, x)));
}

expr *op_gelu(expr *x)
{
    return op_multiply(op_affine(x, 0.5, 0), op_apply(FN_ERFC, op_affine(x, -M_SQRT1_2, 0)));
}

/* x (1 + tanh u) / 2 = x σ(2u), with u = √(2/π) (x + 0.044715 x³) */
expr *op_gelu_tanh(expr *x)
{
    const double c = 2 * M_2_SQRTPI * M_SQRT1_2;
    return op_multiply(x, op_apply(FN_SIGMOID, op_multiply(x, op_affine(op_multiply(x, x), 0.044715 * c, c))));
}

expr *op_maximum(expr *a, expr *b)
{
    return op_where(op_pair(PAIR_LESS, a, b), b, a);
}

expr *op_minimum(expr *a, expr *b)
{
    return op_where(op_pair(PAIR_LESS, b, a), b, a);
}

expr *op_mean(expr *x, unsigned axes)
{
    double count = 1;
    for (size_t axis = 0; axis < x->shape.rank; axis++)
        count *= axes >> axis & 1 ? (double)x->shape.size[axis] : 1;
    return op_divide(op_sum(x, axes), op_scalar(x->graph, count));
}

/* 0, 1, ... along one axis, in a shape that broadcasts with x */
static expr *positions(expr *x, int64_t axis)
{
    dims shape = {.rank = x->shape.rank - expr_axis(x, axis)};
    for (size_t i = 0; i < shape.rank; i++)
        shape.size[i] = i ? 1 : expr_size(x, axis);
    return op_reshape(op_range(x->graph, expr_size(x, axis)), shape);
}

static expr *is_largest(expr *x, int64_t axis)
{
    return op_pair(PAIR_EQUAL, positions(x, axis), op_argmax(x, axis));
}

static expr *pick(expr *x, expr *chosen, int64_t axis)
{
    return op_sum(op_where(chosen, x, op_scalar(x->graph, 0)), expr_axis_bit(x, axis));
}

expr *op_max(expr *x, unsigned axes)
{
    for (int64_t axis = GRAPH_MAX_RANK; axis--;)
        if (axes >> axis & 1)
            x = expr_size(x, axis) ? pick(x, is_largest(x, axis), axis)
                                   : op_affine(op_sum(x, expr_axis_bit(x, axis)), 1, -INFINITY);
    return x;
}

expr *op_min(expr *x, unsigned axes)
{
    return op_affine(op_max(op_affine(x, -1, 0), axes), -1, 0);
}

/* Halves are multiplied until one entry is left. */
expr *op_product(expr *x, unsigned axes)
{
    for (int64_t axis = 0; axis < GRAPH_MAX_RANK; axis++)
        while (axes >> axis & 1 && expr_size(x, axis) != 1 && !failed(x->graph)) {
            const size_t size = expr_size(x, axis), half = size ? (size + 1) / 2 : 1;
            x = 2 * half > size ? op_pad(x, axis, 0, (int64_t)(2 * half - size), PAD_CONSTANT, 1) : x;
            x = op_multiply(op_slice(x, axis, 0, half, 1), op_slice(x, axis, half, half, 1));
        }
    return x;
}

expr *op_log_sum_exp(expr *x, unsigned axes)
{
    expr *largest = op_apply(FN_DETACH, op_apply_with(FN_CLIP, op_max(x, axes), -0x1p1023, 0x1p1023));
    return op_add(op_apply(FN_LOG, op_sum(op_apply(FN_EXP, op_subtract(x, largest)), axes)), largest);
}

expr *op_squeeze(expr *x, unsigned axes)
{
    dims shape = {0};
    for (size_t axis = 0; axis < x->shape.rank; axis++)
        if (!(axes >> axis & 1))
            shape.size[shape.rank++] = x->shape.size[axis];
    return op_reshape(x, shape);
}

/* The copies lie along a new axis, before or after this one, and the two then become one. */
static expr *copies(expr *x, size_t axis, bool after, size_t times)
{
    dims longer = x->shape;
    longer.size[axis] *= times;
    x = op_unsqueeze(x, (int64_t)(axis + after));
    dims spread = x->shape;
    spread.size[expr_axis(x, (int64_t)(axis + after))] = times;
    return op_reshape(op_expand(x, spread), longer);
}

expr *op_repeat(expr *x, int64_t axis, size_t times)
{
    return copies(x, expr_axis(x, axis), true, times);
}

expr *op_tile(expr *x, int64_t axis, size_t times)
{
    return copies(x, expr_axis(x, axis), false, times);
}

/* An end below 0 counts from the last entry. Going back, -1 stands before the first. */
static int64_t slice_end(int64_t end, int64_t length, bool back)
{
    end += end < 0 ? length : 0;
    return end < -back ? -back : end > length - back ? length - back : end;
}

expr *op_slice_between(expr *x, int64_t axis, int64_t start, int64_t stop, int64_t step)
{
    if (!step)
        return graph_fail(x->graph, VG_BAD_DATA, "a slice has a step of 0");
    const int64_t length = (int64_t)expr_size(x, axis);
    start = slice_end(start, length, step < 0);
    stop = slice_end(stop, length, step < 0);
    const int64_t count = (stop - start + step - (step > 0 ? 1 : -1)) / step;
    return count > 0 ? op_slice(x, axis, (size_t)start, (size_t)count, step) : op_slice(x, axis, 0, 0, 1);
}

/* Each round adds the sums that end twice as far back. */
expr *op_cumulative_sum(expr *x, int64_t axis)
{
    const int64_t size = (int64_t)expr_size(x, axis);
    for (int64_t shift = 1; shift < size; shift *= 2)
        x = op_add(x, op_pad(x, axis, shift, -shift, PAD_CONSTANT, 0));
    return x;
}

/* x - max x, with a constant 0 for the largest entry. That entry's gradient is then minus the sum of the others', and
 * p (1 - p) does not cancel when p is near 1. */
static expr *below_largest(expr *x, int64_t axis)
{
    expr *chosen = is_largest(x, axis);
    return op_where(chosen, op_scalar(x->graph, 0), op_subtract(x, pick(x, chosen, axis)));
}

expr *op_softmax(expr *x, int64_t axis)
{
    expr *e = op_apply_with(FN_EXP, below_largest(x, axis), MASKED, 0);
    return op_divide(e, op_sum(e, expr_axis_bit(x, axis)));
}

expr *op_log_softmax(expr *x, int64_t axis)
{
    x = below_largest(x, axis);
    return op_subtract(x, op_apply(FN_LOG, op_sum(op_apply_with(FN_EXP, x, MASKED, 0), expr_axis_bit(x, axis))));
}

expr *op_rms_norm(expr *x, unsigned axes, double epsilon)
{
    return op_multiply(x, op_apply_with(FN_POWER, op_affine(op_mean(op_multiply(x, x), axes), 1, epsilon), -0.5, 0));
}

expr *op_standardise(expr *x, unsigned axes, double epsilon)
{
    return op_rms_norm(op_subtract(x, op_mean(x, axes)), axes, epsilon);
}

expr *op_standardise_groups(expr *x, size_t groups, double epsilon)
{
    const size_t batch = expr_size(x, 0);
    if (!x->count || !groups || expr_size(x, 1) % groups)
        return graph_fail(x->graph, VG_BAD_DATA, "its groups do not divide its channels");
    expr *grouped = op_reshape(x, DIMS(batch, groups, x->count / batch / groups));
    return op_reshape(op_standardise(grouped, expr_axis_bit(grouped, -1), epsilon), x->shape);
}

expr *op_attention(expr *q, expr *k, expr *v, double scale, expr *bias)
{
    return op_matmul(op_softmax(op_linear(op_affine(q, scale, 0), k, bias), -1), v);
}

expr *op_lower_triangle(graph *g, size_t height, size_t width, int64_t diagonal)
{
    expr *last = op_unsqueeze(op_affine(op_range(g, height), 1, (double)diagonal), 1);
    return op_pair(PAIR_LESS_OR_EQUAL, op_range(g, width), last);
}

/* An index that is out of range must not land in the next row, so each is first looked up in 0, 1, ... */
expr *op_gather_entries(expr *x, int64_t axis, expr *indices)
{
    const size_t along = expr_axis(x, axis);
    const strided at = row_major(x->shape);
    expr *entry = op_affine(op_gather(op_range(x->graph, expr_size(x, axis)), 0, indices), (double)at.stride[along], 0);
    bool fits = indices->shape.rank == x->shape.rank;
    for (size_t other = 0; fits && other < x->shape.rank; other++)
        if (other != along) {
            fits = indices->shape.size[other] <= x->shape.size[other];
            entry = op_add(entry, op_affine(positions(indices, (int64_t)other), (double)at.stride[other], 0));
        }
    if (!fits)
        return graph_fail(x->graph, VG_BAD_DATA, "indices of shape %s do not fit a tensor of shape %s",
                          dims_print(indices->shape).text, dims_print(x->shape).text);
    return op_gather(op_reshape(x, DIMS(x->count)), 0, entry);
}

/* The entry that stands at position i, which may be outside 0 to size - 1. */
static int64_t padded_from(padding mode, int64_t i, int64_t size)
{
    if (mode == PAD_EDGE || size == 1)
        return i < 0 ? 0 : i < size ? i : size - 1;
    const int64_t period = mode == PAD_WRAP ? size : 2 * size - 2;
    i = (i % period + period) % period;
    return i < size ? i : period - i;
}

/* What stands at `count` positions from `first` on. */
static expr *margin(expr *x, int64_t axis, int64_t first, size_t count, padding mode, double value)
{
    dims shape = x->shape;
    shape.size[expr_axis(x, axis)] = count;
    if (mode == PAD_CONSTANT || !count)
        return op_expand(op_scalar(x->graph, value), shape);
    const int64_t size = (int64_t)expr_size(x, axis);
    if (!size)
        return graph_fail(x->graph, VG_BAD_DATA, "an empty axis has no entries to pad with");
    double *index = graph_allocate(x->graph, count, sizeof *index);
    for (size_t i = 0; index && i < count; i++)
        index[i] = (double)padded_from(mode, first + (int64_t)i, size);
    return op_gather(x, axis, op_weights(x->graph, DIMS(count), index));
}

expr *op_pad(expr *x, int64_t axis, int64_t before, int64_t after, padding mode, double value)
{
    const int64_t size = (int64_t)expr_size(x, axis), most = GRAPH_MAX_ENTRIES;
    const int64_t cut_before = before < 0 && before > -most ? -before : 0;
    const int64_t cut_after = after < 0 && after > -most ? -after : 0, left = size - cut_before - cut_after;
    if (before <= -most || before > most || after <= -most || after > most || left < 0)
        return graph_fail(x->graph, VG_BAD_DATA, "an axis of size %.0f cannot be padded by %.0f and %.0f", (double)size,
                          (double)before, (double)after);
    x = op_slice(x, axis, (size_t)cut_before, (size_t)left, 1);
    if (before <= 0 && after <= 0)
        return x;
    expr *parts[] = {margin(x, axis, -before, (size_t)(before + cut_before), mode, value), x,
                     margin(x, axis, left, (size_t)(after + cut_after), mode, value)};
    return op_concat(parts, 3, axis);
}

/* Operators that reduce axes, and the norms and softmaxes that are built on them. */
#include "io/onnx/operator.h"

/* Axis `first` and all after it. */
static unsigned axes_from(const expr *x, size_t first)
{
    return first < x->shape.rank ? (1U << x->shape.rank) - (1U << first) : 0;
}

static expr *sum_of_squares(expr *x, unsigned axes)
{
    return op_sum(op_apply_with(FN_POWER, x, 2, 0), axes);
}

static expr *l1_norm(expr *x, unsigned axes)
{
    return op_sum(op_apply(FN_ABS, x), axes);
}

/* As in PyTorch, its slope at zero is zero. */
static expr *l2_norm(expr *x, unsigned axes)
{
    expr *sum = sum_of_squares(x, axes), *is_zero = op_not(sum);
    return op_where(is_zero, op_scalar(x->graph, 0), op_apply_with(FN_POWER, op_add(sum, is_zero), 0.5, 0));
}

static expr *log_sum(expr *x, unsigned axes)
{
    return op_apply(FN_LOG, op_sum(x, axes));
}

enum { SUM, MEAN, MAXIMUM, MINIMUM, PRODUCT, SQUARES, L1, L2, LOG_SUM, LOG_SUM_EXP };

static expr *(*const REDUCTIONS[])(expr *, unsigned) = {op_sum,         op_mean, op_max,  op_min,  op_product,
                                                        sum_of_squares, l1_norm, l2_norm, log_sum, op_log_sum_exp};

static expr *reduce(call *c)
{
    expr *x = operand(c, 0);
    const onnx_integers list = integers_of(c, "axes", 1);
    const bool all = !list.count && !integer(c, "noop_with_empty_axes", 0);
    const unsigned axes = all ? axes_from(x, 0) : axes_of(c, &list, x->shape.rank);
    if (c->integers && !x->count && (c->row->variant == MAXIMUM || c->row->variant == MINIMUM))
        return unsupported(c, "the extreme of no integers");
    expr *y = REDUCTIONS[c->row->variant](x, axes);
    if (c->integers && c->row->variant == MEAN)
        y = op_apply(FN_TRUNCATE, op_pair(PAIR_QUOTIENT, op_sum(x, axes), op_sum(op_affine(x, 0, 1), axes)));
    return integer(c, "keepdims", 1) ? y : op_squeeze(y, axes);
}

static expr *global_pool(call *c)
{
    expr *x = operand(c, 0);
    return REDUCTIONS[c->row->variant](x, axes_from(x, 2));
}

static expr *find_extreme(call *c)
{
    const int64_t axis = integer(c, "axis", 0);
    expr *x = op_affine(operand(c, 0), c->row->variant == MAXIMUM ? 1 : -1, 0);
    expr *place = integer(c, "select_last_index", 0)
                      ? op_affine(op_argmax(op_flip(x, axis), axis), -1, (double)expr_size(x, axis) - 1)
                      : op_argmax(x, axis);
    c->integers = true;
    return integer(c, "keepdims", 1) ? place : op_squeeze(place, expr_axis_bit(x, axis));
}

static expr *cumulative_sum(call *c)
{
    const int64_t axis = onnx_bounded(number_of(c, "", 1, 0));
    const bool reverse = integer(c, "reverse", 0);
    expr *x = reverse ? op_flip(operand(c, 0), axis) : operand(c, 0);
    if (integer(c, "exclusive", 0))
        x = op_slice(op_pad(x, axis, 1, 0, PAD_CONSTANT, 0), axis, 0, expr_size(x, axis), 1);
    expr *y = op_cumulative_sum(x, axis);
    return reverse ? op_flip(y, axis) : y;
}

/* Before opset 13, the axis and all after it count as one. */
static expr *softmax(call *c)
{
    expr *(*const apply)(expr *, int64_t) = c->row->variant ? op_log_softmax : op_softmax;
    expr *x = operand(c, 0);
    if (c->opset >= 13)
        return apply(x, integer(c, "axis", -1));
    const size_t axis = expr_axis(x, integer(c, "axis", 1));
    expr *flat = op_reshape(x, DIMS(dims_count_in(x->shape, 0, axis), dims_count_in(x->shape, axis, x->shape.rank)));
    return op_reshape(apply(flat, 1), x->shape);
}

static double epsilon(const call *c)
{
    return real(c, "epsilon", 1e-5F);
}

static expr *inverse_deviation(const call *c, expr *variance)
{
    return op_apply_with(FN_POWER, op_affine(variance, 1, epsilon(c)), -0.5, 0);
}

static expr *layer_norm(call *c)
{
    expr *x = operand(c, 0);
    const unsigned axes = axes_from(x, expr_axis(x, integer(c, "axis", -1)));
    if (c->node->outputs.count > 1) {
        expr *mean = op_mean(x, axes);
        give(c, 1, mean);
        give(c, 2, inverse_deviation(c, op_mean(op_apply_with(FN_POWER, op_subtract(x, mean), 2, 0), axes)));
    }
    return op_scale_shift(op_standardise(x, axes, epsilon(c)), operand(c, 1), optional(c, 2));
}

static expr *rms_norm(call *c)
{
    expr *x = operand(c, 0);
    const unsigned axes = axes_from(x, expr_axis(x, integer(c, "axis", -1)));
    return op_multiply(op_rms_norm(x, axes, epsilon(c)), operand(c, 1));
}

/* A vector as it lies along axis 1 of x. */
static expr *per_channel(call *c, size_t input, const expr *x)
{
    expr *vector = operand(c, input);
    dims shape = DIMS(vector->count);
    while (shape.rank + 1 < x->shape.rank)
        shape.size[shape.rank++] = 1;
    return op_reshape(vector, shape);
}

static expr *batch_norm(call *c)
{
    expr *x = operand(c, 0);
    if (integer(c, "training_mode", 0) || c->node->outputs.count > 1 || !integer(c, "spatial", 1))
        return unsupported(c, "a model that was exported in training mode");
    expr *scale = op_multiply(per_channel(c, 1, x), inverse_deviation(c, per_channel(c, 4, x)));
    return op_scale_shift(op_subtract(x, per_channel(c, 3, x)), scale, per_channel(c, 2, x));
}

/* The instance norm has a group for each channel. Before opset 21, the group norm has a scale for each group. */
static expr *group_norm(call *c)
{
    expr *x = operand(c, 0);
    const size_t groups = (size_t)integer(c, "num_groups", (int64_t)expr_size(x, 1));
    expr *y = op_standardise_groups(x, groups, epsilon(c));
    if (!has_failed(c) && operand(c, 1)->count == groups)
        y = op_reshape(y, DIMS(expr_size(x, 0), groups, dims_count_in(x->shape, 1, x->shape.rank) / groups));
    return op_reshape(op_scale_shift(y, per_channel(c, 1, y), per_channel(c, 2, y)), x->shape);
}

static expr *lp_normalise(call *c)
{
    expr *x = operand(c, 0), *zero = op_scalar(c->graph, 0);
    const int64_t p = integer(c, "p", 2);
    if (p != 1 && p != 2)
        return misfit(c);
    expr *norm = REDUCTIONS[p == 1 ? L1 : L2](x, expr_axis_bit(x, integer(c, "axis", -1)));
    return op_where(norm, op_divide(x, op_add(norm, op_not(norm))), zero);
}

static const char OF_REDUCE[] = "axes keepdims noop_with_empty_axes";

const onnx_operator REDUCING_OPERATORS[] = {
    {"ReduceSum", reduce, 2, OF_REDUCE, SUM},
    {"ReduceMean", reduce, 2, OF_REDUCE, MEAN},
    {"ReduceMax", reduce, 2, OF_REDUCE, MAXIMUM},
    {"ReduceMin", reduce, 2, OF_REDUCE, MINIMUM},
    {"ReduceProd", reduce, 2, OF_REDUCE, PRODUCT},
    {"ReduceSumSquare", reduce, 2, OF_REDUCE, SQUARES},
    {"ReduceL1", reduce, 2, OF_REDUCE, L1},
    {"ReduceL2", reduce, 2, OF_REDUCE, L2},
    {"ReduceLogSum", reduce, 2, OF_REDUCE, LOG_SUM},
    {"ReduceLogSumExp", reduce, 2, OF_REDUCE, LOG_SUM_EXP},
    {"GlobalAveragePool", global_pool, 1, "", MEAN},
    {"GlobalMaxPool", global_pool, 1, "", MAXIMUM},
    {"ArgMax", find_extreme, 1, "axis keepdims select_last_index", MAXIMUM},
    {"ArgMin", find_extreme, 1, "axis keepdims select_last_index", MINIMUM},
    {"CumSum", cumulative_sum, 2, "exclusive reverse", 0},
    {"Softmax", softmax, 1, "axis", false},
    {"LogSoftmax", softmax, 1, "axis", true},
    {"LayerNormalization", layer_norm, 3, "axis epsilon stash_type", 0},
    {"RMSNormalization", rms_norm, 2, "axis epsilon stash_type", 0},
    {"BatchNormalization", batch_norm, 5, "epsilon momentum spatial training_mode", 0},
    {"InstanceNormalization", group_norm, 3, "epsilon", 0},
    {"GroupNormalization", group_norm, 3, "epsilon num_groups stash_type", 0},
    {"LpNormalization", lp_normalise, 1, "axis p", 0},
    {0},
};

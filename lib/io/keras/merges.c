/* What takes several tensors, what reduces one, and what makes masks. */
#include "io/keras/lower.h"

/* After a merge, Keras 2 keeps a step if every mask kept it. Keras 3 at first dropped the masks. Since 3.4 it keeps a
 * step if any mask does, and a tensor without a mask keeps all. */
enum { NEWER_MASKS = 304 };

typedef struct {
    size_t count;
    keras_value *items;
    size_t rank; /* the greatest */
} operands;

/* A layer takes a list. A function of two tensors takes them in turn, and TensorFlow names the second y. */
static operands operands_of(keras_use *c, bool are_listed)
{
    const json_t *list = json_array_get(c->call->arguments, 0);
    operands all = {.count = are_listed ? json_array_size(list) : 2};
    all.items = all.count ? graph_allocate(c->graph, all.count, sizeof *all.items) : NULL;
    if (!all.items) {
        graph_fail(c->graph, VG_BAD_DATA, "it is not given a list of tensors");
        return (operands){1, &c->in, c->in.x->shape.rank};
    }
    for (size_t i = 0; i < all.count; i++) {
        all.items[i] = value_of(c, are_listed ? json_array_get(list, i) : argument_of(c, i, i ? "y" : "x"));
        all.rank = all.items[i].x->shape.rank > all.rank ? all.items[i].x->shape.rank : all.rank;
    }
    c->out->time_axis = NO_AXIS;
    for (size_t i = 0; i < all.count && c->out->time_axis == NO_AXIS; i++)
        if (all.items[i].x->shape.rank == all.rank)
            c->out->time_axis = all.items[i].time_axis;
    return all;
}

static expr *combine(const keras_call *call, expr *a, expr *b)
{
    if (is_kind(call, "Subtract tf.subtract"))
        return op_subtract(a, b);
    if (is_kind(call, "Multiply tf.multiply"))
        return op_multiply(a, b);
    if (is_kind(call, "Divide TrueDivide tf.divide tf.truediv"))
        return op_divide(a, b);
    if (is_kind(call, "Power tf.pow"))
        return op_power(a, b);
    if (is_kind(call, "Maximum tf.maximum"))
        return op_maximum(a, b);
    return is_kind(call, "Minimum tf.minimum") ? op_minimum(a, b) : op_add(a, b);
}

static expr *merged_mask(const keras_use *c, expr *a, expr *b)
{
    if (c->version >= NEWER_MASKS)
        return a && b ? op_nonzero(op_add(a, b)) : NULL;
    return c->version < 300 ? both_masks(a, b) : NULL;
}

static expr *unless_masked(keras_value value, expr *otherwise)
{
    return value.mask ? op_where(op_unsqueeze(value.mask, -1), value.x, otherwise) : value.x;
}

/* With the newer masks, a step that is masked is left out of a product, a maximum or a minimum. */
static expr *merge_pair(const keras_use *c, keras_value a, keras_value b)
{
    const bool leaves_out = c->version >= NEWER_MASKS && !is_function(c->call);
    if (leaves_out && is_kind(c->call, "Multiply"))
        return op_multiply(unless_masked(a, op_scalar(c->graph, 1)), unless_masked(b, op_scalar(c->graph, 1)));
    if (leaves_out && is_kind(c->call, "Maximum Minimum")) {
        b.x = unless_masked(b, a.x);
        a.x = unless_masked(a, b.x);
    }
    return combine(c->call, a.x, b.x);
}

/* A layer broadcasts by putting new axes just after the batch. */
expr *keras_merge(keras_use *c)
{
    const bool is_layer = !is_function(c->call);
    const operands all = operands_of(c, is_layer);
    for (size_t i = 0; is_layer && i < all.count; i++)
        for (size_t rank = all.items[i].x->shape.rank; rank < all.rank; rank++)
            all.items[i].x = op_unsqueeze(all.items[i].x, 1);
    keras_value y = all.items[0];
    for (size_t i = 1; i < all.count; i++) {
        y.x = merge_pair(c, y, all.items[i]);
        y.mask = is_layer ? merged_mask(c, y.mask, all.items[i].mask) : NULL;
    }
    c->out->mask = y.mask;
    if (is_kind(c->call, "Multiply") && c->version >= NEWER_MASKS)
        return unless_masked(y, op_scalar(c->graph, 0));
    return is_kind(c->call, "Average") ? op_affine(y.x, 1 / (double)all.count, 0) : y.x;
}

/* The masks are spread over the features and joined as the tensors are. Then all, or any, of a step's must be true. */
static expr *joined_mask(const keras_use *c, operands all, expr **parts, int64_t axis)
{
    bool any = false;
    for (size_t i = 0; i < all.count; i++) {
        const keras_value *value = &all.items[i];
        any |= value->mask != NULL;
        parts[i] = op_expand(value->mask ? op_unsqueeze(value->mask, -1) : op_scalar(c->graph, 1), value->x->shape);
    }
    if (!any || (c->version >= 300 && c->version < NEWER_MASKS))
        return NULL;
    expr *joined = op_concat(parts, all.count, axis);
    const unsigned last = expr_axis_bit(joined, -1);
    return c->version >= NEWER_MASKS ? op_any(joined, last) : op_not(op_any(op_not(joined), last));
}

expr *keras_concatenate(keras_use *c)
{
    const operands all = operands_of(c, true);
    const bool stacks = is_kind(c->call, "Stack tf.stack");
    const int64_t axis = integer_at(c, setting_of(c, "axis"), 0, is_function(c->call) ? 0 : -1);
    expr **parts = graph_allocate(c->graph, all.count, sizeof(expr *));
    if (!parts)
        return c->in.x;
    if (!is_function(c->call))
        c->out->mask = joined_mask(c, all, parts, axis);
    for (size_t i = 0; i < all.count; i++)
        parts[i] = stacks ? op_unsqueeze(all.items[i].x, axis) : all.items[i].x;
    if (stacks)
        c->out->time_axis += c->out->time_axis >= (int)expr_axis(parts[0], axis);
    return op_concat(parts, all.count, axis);
}

/* Numbers are equal if they are in the precision that the model runs in. */
static expr *are_equal(const keras_use *c, expr *a, expr *b)
{
    return is_double(c) ? op_pair(PAIR_EQUAL, a, b)
                        : op_pair(PAIR_EQUAL, op_apply(FN_FLOAT32, a), op_apply(FN_FLOAT32, b));
}

expr *keras_compare(keras_use *c)
{
    const operands pair = operands_of(c, false);
    expr *a = pair.items[0].x, *b = pair.items[pair.count - 1].x;
    if (is_kind(c->call, "Equal tf.equal tf.eq"))
        return are_equal(c, a, b);
    if (is_kind(c->call, "NotEqual tf.not_equal tf.ne"))
        return op_not(are_equal(c, a, b));
    if (is_kind(c->call, "LogicalAnd tf.logical_and"))
        return op_nonzero(op_multiply(a, b));
    if (is_kind(c->call, "LogicalOr tf.logical_or"))
        return op_not(op_multiply(op_not(a), op_not(b)));
    const pairing kind =
        ends_with(c->call->kind, "Equal") || ends_with(c->call->kind, "_equal") ? PAIR_LESS_OR_EQUAL : PAIR_LESS;
    return is_kind(c->call, "Greater GreaterEqual tf.greater tf.greater_equal") ? op_pair(kind, b, a)
                                                                                : op_pair(kind, a, b);
}

expr *keras_where(keras_use *c)
{
    return op_where(c->in.x, value_of(c, argument_of(c, 1, "x")).x, value_of(c, argument_of(c, 2, "y")).x);
}

static expr *reduce(const keras_call *call, expr *x, unsigned axes)
{
    if (is_kind(call, "Sum tf.reduce_sum"))
        return op_sum(x, axes);
    if (is_kind(call, "Mean tf.reduce_mean"))
        return op_mean(x, axes);
    if (is_kind(call, "Any tf.reduce_any"))
        return op_nonzero(op_sum(op_nonzero(x), axes));
    if (is_kind(call, "All tf.reduce_all"))
        return op_not(op_sum(op_not(x), axes));
    return is_kind(call, "Max tf.reduce_max") ? op_max(x, axes) : op_min(x, axes);
}

expr *keras_reduce(keras_use *c)
{
    const unsigned axes = axis_set(c, c->in.x, setting_of(c, "axis"));
    if (setting_of(c, "initial"))
        return keras_refuse(c, "an initial value");
    expr *y = reduce(c->call, c->in.x, axes);
    c->out->time_axis = axis_without(c->in.time_axis, axes);
    if (!flag_of(c, "keepdims"))
        return op_squeeze(y, axes);
    c->out->time_axis = c->out->time_axis == NO_AXIS ? NO_AXIS : c->in.time_axis;
    return y;
}

/* A step is masked, and set to 0, when each of its features is the mask's value. */
expr *keras_masking(keras_use *c)
{
    expr *x = c->in.x, *value = op_scalar(c->graph, real_setting(c, "mask_value", 0));
    c->out->mask = op_any(op_not(are_equal(c, x, value)), expr_axis_bit(x, -1));
    return op_where(op_unsqueeze(c->out->mask, -1), x, op_scalar(c->graph, 0));
}

expr *keras_set_mask(keras_use *c)
{
    c->out->mask = op_nonzero(value_of(c, json_array_get(c->call->arguments, 1)).x);
    return c->in.x;
}

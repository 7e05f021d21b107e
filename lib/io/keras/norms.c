/* The norms, as they are in inference. */
#include "io/keras/lower.h"

static unsigned own_axes(const keras_use *c)
{
    const json_t *axis = setting_of(c, "axis");
    return axis ? axis_set(c, c->in.x, axis) : 0;
}

/* Values with an entry for each place along the axes, in a shape that broadcasts against the input. NULL stays. */
static expr *spread(const keras_use *c, expr *values, unsigned axes)
{
    if (!values || values->count == 1)
        return values ? op_reshape(values, (dims){0}) : NULL;
    dims shape = c->in.x->shape;
    for (size_t axis = 0; axis < shape.rank; axis++)
        if (!(axes >> axis & 1))
            shape.size[axis] = 1;
    return op_reshape(values, shape);
}

static expr *parameter(const keras_use *c, size_t index)
{
    return spread(c, variable_of(c, index), own_axes(c));
}

static expr *with_gamma_and_beta(const keras_use *c, expr *y)
{
    return op_scale_shift(y, parameter(c, 0), parameter(c, 1));
}

expr *keras_batch_norm(keras_use *c)
{
    expr *deviation = op_apply_with(FN_POWER, op_affine(parameter(c, 3), 1, real_setting(c, "epsilon", 1e-3)), 0.5, 0);
    return with_gamma_and_beta(c, op_divide(op_subtract(c->in.x, parameter(c, 2)), deviation));
}

expr *keras_layer_norm(keras_use *c)
{
    return with_gamma_and_beta(c, op_standardise(c->in.x, own_axes(c), real_setting(c, "epsilon", 1e-3)));
}

expr *keras_rms_norm(keras_use *c)
{
    return op_multiply(op_rms_norm(c->in.x, own_axes(c), real_setting(c, "epsilon", 1e-6)), parameter(c, 0));
}

expr *keras_group_norm(keras_use *c)
{
    if (c->version < 300 && mask_of(c, "mask", c->in))
        return keras_refuse(c, "a mask");
    const int64_t axis = integer_at(c, setting_of(c, "axis"), 0, -1),
                  given = integer_at(c, setting_of(c, "groups"), 0, -1);
    expr *x = op_move_axis(c->in.x, axis, 1);
    expr *y = op_standardise_groups(x, given > 0 ? (size_t)given : expr_size(x, 1), real_setting(c, "epsilon", 1e-3));
    return with_gamma_and_beta(c, op_move_axis(y, 1, axis));
}

expr *unit_length(expr *x, unsigned axes, double least)
{
    expr *squares = op_maximum(op_sum(op_multiply(x, x), axes), op_scalar(x->graph, least));
    return op_multiply(x, op_apply_with(FN_POWER, squares, -0.5, 0));
}

expr *keras_unit_norm(keras_use *c)
{
    return unit_length(c->in.x, own_axes(c), c->version < 300 ? 1e-12 : 1e-24);
}

/* Keras casts a given statistic to the layer's type. */
static expr *statistic(const keras_use *c, size_t index, const char *key)
{
    if (keras_has_variable(c->call->layer, index))
        return parameter(c, index);
    expr *given = value_of(c, setting_of(c, key)).x;
    return spread(c, is_double(c) ? given : op_apply(FN_FLOAT32, given), own_axes(c));
}

/* (x - mean) / max(√variance, 1e-7), or its inverse. The two are in the configuration, or else were adapted. */
expr *keras_normalization(keras_use *c)
{
    expr *mean = statistic(c, 0, "mean");
    expr *deviation =
        op_maximum(op_apply_with(FN_POWER, statistic(c, 1, "variance"), 0.5, 0), op_scalar(c->graph, 1e-7));
    return flag_of(c, "invert") ? op_scale_shift(c->in.x, deviation, mean)
                                : op_divide(op_subtract(c->in.x, mean), deviation);
}

expr *keras_rescaling(keras_use *c)
{
    return op_scale_shift(c->in.x, value_of(c, setting_of(c, "scale")).x, value_of(c, setting_of(c, "offset")).x);
}

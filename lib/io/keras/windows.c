/* Convolutions, pooling, and the other layers that work along axes of positions. */
#include "io/keras/lower.h"

/* The digit in the class's name. */
static size_t axis_count(const keras_use *c)
{
    return (size_t)(*strpbrk(c->call->kind, "123") - '0');
}

static bool has_channels_last(const keras_use *c)
{
    return !has_setting(c, "data_format", "channels_first");
}

/* The input as (batch, channels, positions...), and back. */
static expr *channels_first(const keras_use *c)
{
    require_rank(c, c->in.x, axis_count(c) + 2);
    return has_channels_last(c) ? op_move_axis(c->in.x, -1, 1) : c->in.x;
}

static expr *as_given(const keras_use *c, expr *y)
{
    return has_channels_last(c) ? op_move_axis(y, 1, -1) : y;
}

static expr *activated(const keras_use *c, expr *y)
{
    return apply_activation(c, setting_of(c, "activation"), as_given(c, y));
}

static size_t positive_at(const keras_use *c, const char *key, size_t axis, int64_t otherwise)
{
    const int64_t value = integer_at(c, setting_of(c, key), axis, otherwise);
    if (value < 1)
        graph_fail(c->graph, VG_BAD_DATA, "its %s is below 1", key);
    return value < 1 ? 1 : (size_t)value;
}

static void read_windows(const keras_use *c, expr *x, window *windows)
{
    const bool pools = setting_of(c, "pool_size");
    for (size_t axis = 0; axis < axis_count(c); axis++) {
        window *w = &windows[axis];
        *w = (window){.size = positive_at(c, pools ? "pool_size" : "kernel_size", axis, 0)};
        w->stride = positive_at(c, "strides", axis, pools ? (int64_t)w->size : 1);
        w->dilation = positive_at(c, "dilation_rate", axis, 1);
        if (has_setting(c, "padding", "same"))
            window_pad_same(w, expr_size(x, (int64_t)axis + 2), false);
        else if (has_setting(c, "padding", "causal"))
            w->before = (int64_t)(w->dilation * (w->size - 1));
        else if (!has_setting(c, "padding", "valid"))
            keras_refuse(c, "its kind of padding");
    }
}

/* Keras's (window..., a, b) as (b, a, window...) */
static expr *channels_of_kernel_first(expr *kernel)
{
    return op_move_axis(op_move_axis(kernel, -2, 0), -1, 0);
}

expr *keras_convolution(keras_use *c)
{
    window windows[WINDOW_MAX_RANK] = {{0}};
    expr *x = channels_first(c), *kernel = channels_of_kernel_first(variable_of(c, 0));
    read_windows(c, x, windows);
    return activated(c, op_convolve(x, kernel, variable_of(c, 1), windows, positive_at(c, "groups", 0, 1)));
}

/* What to cut from each end of the full result, which has (length - 1) stride + span positions. */
static void cut_transposed(const keras_use *c, size_t axis, window *w)
{
    const int64_t span = (int64_t)(w->dilation * (w->size - 1) + 1), stride = (int64_t)w->stride;
    const json_t *extra = setting_of(c, "output_padding");
    if (has_setting(c, "padding", "valid")) {
        w->after = -integer_at(c, extra, axis, stride > span ? stride - span : 0);
        return;
    }
    const int64_t cut = extra ? span / 2 * 2 - integer_at(c, extra, axis, 0) : span - stride;
    w->before = cut > 0 ? cut / 2 : 0;
    w->after = cut - w->before;
}

expr *keras_transposed_convolution(keras_use *c)
{
    window windows[WINDOW_MAX_RANK] = {{0}};
    expr *x = channels_first(c), *kernel = channels_of_kernel_first(variable_of(c, 0));
    read_windows(c, x, windows);
    for (size_t axis = 0; axis < axis_count(c); axis++)
        cut_transposed(c, axis, &windows[axis]);
    return activated(c, op_convolve_transposed(x, kernel, variable_of(c, 1), windows, 1));
}

/* Each channel has filters of its own, (window..., channels, multiplier). A separable layer then mixes the channels. */
expr *keras_separable_convolution(keras_use *c)
{
    window windows[WINDOW_MAX_RANK] = {{0}};
    expr *x = channels_first(c), *kernel = variable_of(c, 0);
    read_windows(c, x, windows);
    if (!require_rank(c, kernel, axis_count(c) + 2))
        return x;
    dims shape = kernel->shape;
    shape.size[shape.rank - 1] *= shape.size[shape.rank - 2];
    shape.size[shape.rank - 2] = 1;
    kernel = channels_of_kernel_first(op_reshape(kernel, shape));
    if (starts_with(c->call->kind, "Depthwise"))
        return activated(c, op_convolve(x, kernel, variable_of(c, 1), windows, expr_size(x, 1)));
    expr *y = op_convolve(x, kernel, NULL, windows, expr_size(x, 1));
    const window points[] = {{.size = 1, .stride = 1, .dilation = 1}, {.size = 1, .stride = 1, .dilation = 1}};
    return activated(c, op_convolve(y, channels_of_kernel_first(variable_of(c, 1)), variable_of(c, 2), points, 1));
}

expr *keras_pooling(keras_use *c)
{
    window windows[WINDOW_MAX_RANK] = {{0}};
    expr *x = channels_first(c);
    read_windows(c, x, windows);
    if (graph_status(c->graph, NULL))
        return x;
    return as_given(c, strstr(c->call->kind, "Max") ? op_max_pool(x, windows) : op_average_pool(x, windows, false));
}

/* Only the average over steps heeds a mask. */
expr *keras_global_pooling(keras_use *c)
{
    expr *x = channels_first(c), *y;
    expr *mask = is_kind(c->call, "GlobalAveragePooling1D") ? mask_of(c, "mask", c->in) : NULL;
    const unsigned positions = ((1U << axis_count(c)) - 1) << 2;
    if (mask) {
        mask = op_unsqueeze(mask, 1);
        y = op_divide(op_sum(op_multiply(x, mask), positions), op_sum(mask, positions));
    } else {
        y = strstr(c->call->kind, "Max") ? op_max(x, positions) : op_mean(x, positions);
    }
    c->out->time_axis = NO_AXIS;
    return flag_of(c, "keepdims") ? as_given(c, y) : op_squeeze(y, positions);
}

/* One axis has a pair of amounts, and several have a list of pairs. */
static expr *pad(const keras_use *c, const char *key, int64_t sign)
{
    expr *x = channels_first(c);
    const json_t *amounts = setting_of(c, key);
    for (size_t axis = 0; axis < axis_count(c); axis++) {
        const json_t *pair = axis_count(c) > 1 ? json_array_get(amounts, axis) : amounts;
        x = op_pad(x, (int64_t)axis + 2, sign * integer_at(c, pair, 0, 0), sign * integer_at(c, pair, 1, 0),
                   PAD_CONSTANT, 0);
    }
    return as_given(c, x);
}

expr *keras_zero_padding(keras_use *c)
{
    return pad(c, "padding", 1);
}

expr *keras_cropping(keras_use *c)
{
    return pad(c, "cropping", -1);
}

expr *keras_upsampling(keras_use *c)
{
    if (setting_of(c, "interpolation") && !has_setting(c, "interpolation", "nearest"))
        return keras_refuse(c, "its interpolation");
    expr *x = channels_first(c);
    for (size_t axis = 0; axis < axis_count(c); axis++)
        x = op_repeat(x, (int64_t)axis + 2, positive_at(c, "size", axis, 0));
    return as_given(c, x);
}

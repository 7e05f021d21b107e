/* Mamba (Gu and Dao 2023) and Mamba-2 (Dao and Gu 2024). Δ, B and C depend on the input, and A = -exp(A_log):
 *
 *     s_t = exp(Δ_t A) s_{t-1} + Δ_t B_t x_t,    y_t = C_t s_t + D x_t
 *
 * In Mamba each channel has a Δ, and each of its states an A. In Mamba-2 a head of many channels has one of each. */
#include <math.h>

#include "cells/blocks/stack.h"

/* Each channel of x (T, C) on its own, over the last few steps; and then SiLU. */
static expr *convolve(module m, expr *x)
{
    const size_t channels = expr_size(x, 1), size = size_of(m, "conv1d.weight", 2);
    const window causal = {.size = size, .stride = 1, .dilation = 1, .before = (int64_t)size - 1};
    expr *w = weight_of(m, "conv1d.weight", DIMS(channels, 1, size));
    expr *y = op_convolve(op_unsqueeze(op_move_axis(x, 0, 1), 0), w, bias_in(inner(m, "conv1d"), channels), &causal,
                          channels);
    return op_apply(FN_SILU, op_move_axis(op_at(y, 0, 0), 0, 1));
}

static expr *run_scan(scan of, mixer_roles *roles)
{
    roles->write = of.write;
    roles->squares = op_scan_squares(of);
    return op_scan(of);
}

static expr *mamba_mixer(module m, expr *u, mixer_roles *roles)
{
    const size_t channels = size_of(m, "A_log", 0), states = size_of(m, "A_log", 1);
    const size_t rank = size_of(m, "dt_proj.weight", 1), both = 2 * channels;
    expr *x = convolve(m, linear_part(m, "in_proj", u, both, 0, channels));
    expr *z = linear_part(m, "in_proj", u, both, channels, channels);
    expr *selected = linear(m, "x_proj", x, rank + 2 * states);
    expr *b = op_unsqueeze(columns_of(selected, rank, states), 1);
    expr *c = op_unsqueeze(columns_of(selected, rank + states, states), 1);
    expr *delta = op_apply(FN_SOFTPLUS, linear(m, "dt_proj", columns_of(selected, 0, rank), channels));
    roles->step = delta;
    roles->rate = op_apply(FN_EXP, weight_of(m, "A_log", DIMS(channels, states)));

    expr *y = run_scan((scan){delta, op_multiply(delta, x), roles->rate, b, c}, roles);
    y = op_add(y, op_multiply(x, weight_of(m, "D", DIMS(channels))));
    return linear(m, "out_proj", op_multiply(y, op_apply(FN_SILU, z)), m.stack->width);
}

static expr *mamba2_mixer(module m, expr *u, mixer_roles *roles)
{
    const stack_settings *set = &m.stack->settings;
    const size_t steps = expr_size(u, 0), heads = size_of(m, "A_log", 0), channels = size_of(m, "out_proj.weight", 1);
    const size_t convolved = size_of(m, "conv1d.weight", 0), groups = (size_t)set->groups, each = channels / heads;
    const size_t shared = convolved > channels ? (convolved - channels) / 2 : 0, all = channels + convolved + heads;
    if (channels % heads || heads % groups || !shared || shared % groups || channels + 2 * shared != convolved)
        return graph_fail(m.graph, VG_UNSUPPORTED,
                          "in '%s%s', %zu channels, %zu heads, n_groups = %zu and a convolution of width %zu do not "
                          "make a Mamba-2 mixer",
                          m.stack->origin, m.prefix, channels, heads, groups, convolved);
    expr *z = linear_part(m, "in_proj", u, all, 0, channels);
    expr *xbc = convolve(m, linear_part(m, "in_proj", u, all, channels, convolved));
    expr *x = columns_of(xbc, 0, channels);
    expr *b = op_reshape(columns_of(xbc, channels, shared), DIMS(steps, groups, shared / groups));
    expr *c = op_reshape(columns_of(xbc, channels + shared, shared), b->shape);
    expr *delta = op_add(linear_part(m, "in_proj", u, all, all - heads, heads), weight_of(m, "dt_bias", DIMS(heads)));
    delta = op_apply(FN_SOFTPLUS, delta);
    if (set->step_low > 0 || isfinite(set->step_high))
        delta = op_apply_with(FN_CLIP, delta, set->step_low, set->step_high);
    roles->step = delta;
    roles->rate = op_unsqueeze(op_apply(FN_EXP, weight_of(m, "A_log", DIMS(heads))), 1);
    roles->copies = each * shared / groups;

    delta = op_repeat(delta, -1, each);
    expr *rate = op_unsqueeze(op_repeat(op_at(roles->rate, 1, 0), -1, each), 1);
    expr *y = run_scan((scan){delta, op_multiply(delta, x), rate, b, c}, roles);
    y = op_add(y, op_multiply(x, op_repeat(weight_of(m, "D", DIMS(heads)), -1, each)));
    y = op_reshape(op_multiply(y, op_apply(FN_SILU, z)), DIMS(steps, groups, channels / groups));
    y = op_reshape(op_rms_norm(y, expr_axis_bit(y, -1), set->epsilon), DIMS(steps, channels));
    return linear(m, "out_proj", scale_and_shift(m, "norm", y), m.stack->width);
}

static expr *block(module m, expr *x, mixer_roles *roles)
{
    return op_add(x, mix(m, rms_norm(m, "norm", x), roles));
}

static expr *finish(module m, expr *x)
{
    return rms_norm(m, "norm_f", x);
}

/* Biases that make Δ log-uniform between 0.001 and 0.1 */
static void draw_steps(module m, const char *name, size_t count)
{
    double *bias = draw_uniform(m, name, DIMS(count), log(0.001), log(0.1));
    for (size_t i = 0; bias && i < count; i++)
        bias[i] = log(expm1(exp(bias[i])));
}

/* What both have. Returns the mixer. */
static module draw_frame(module m, size_t width, size_t projected, size_t convolved)
{
    draw_constant(m, "norm.weight", DIMS(width), 1);
    m = inner(m, "mixer");
    draw_linear(m, "in_proj.weight", DIMS(projected, width), 1);
    draw_linear(m, "conv1d.weight", DIMS(convolved, 1, 4), 1);
    draw_uniform(m, "conv1d.bias", DIMS(convolved), -0.5, 0.5);
    draw_linear(m, "out_proj.weight", DIMS(width, 2 * width), 1 / sqrt((double)m.stack->layers));
    return m;
}

static void draw_mamba(module m, size_t width)
{
    const size_t channels = 2 * width, states = 16, rank = (width + 15) / 16;
    m = draw_frame(m, width, 2 * channels, channels);
    draw_linear(m, "x_proj.weight", DIMS(rank + 2 * states, channels), 1);
    draw_linear(m, "dt_proj.weight", DIMS(channels, rank), 1);
    draw_steps(m, "dt_proj.bias", channels);
    draw_constant(m, "D", DIMS(channels), 1);
    double *a_log = draw_constant(m, "A_log", DIMS(channels, states), 0);
    for (size_t i = 0; a_log && i < channels * states; i++)
        a_log[i] = log((double)(1 + i % states));
}

static void draw_mamba2(module m, size_t width)
{
    const size_t channels = 2 * width, states = 128, heads = channels / power_of_two_in(channels, 64);
    m = draw_frame(m, width, 2 * channels + 2 * states + heads, channels + 2 * states);
    draw_steps(m, "dt_bias", heads);
    draw_constant(m, "D", DIMS(heads), 1);
    draw_constant(m, "norm.weight", DIMS(channels), 1);
    double *a_log = draw_uniform(m, "A_log", DIMS(heads), 1, 16);
    for (size_t i = 0; a_log && i < heads; i++)
        a_log[i] = log(a_log[i]);
}

static void draw_finish(module m, size_t width)
{
    draw_constant(m, "norm_f.weight", DIMS(width), 1);
}

const stack_kind MAMBA = {
    .name = "mamba",
    .title = "Mamba",
    .blocks = "layers",
    .mixer_name = "mixer",
    .marker = "in_proj.weight",
    .marker_axis = 1,
    .head_name = "channel",
    .step_name = "Δ",
    .rate_name = "|A|",
    .lever = "lower A_log",
    .defaults = {.epsilon = 1e-5},
    .mixer = mamba_mixer,
    .block = block,
    .finish = finish,
    .draw_block = draw_mamba,
    .draw_finish = draw_finish,
};

const stack_kind MAMBA2 = {
    .name = "mamba2",
    .title = "Mamba-2",
    .blocks = "layers",
    .mixer_name = "mixer",
    .marker = "in_proj.weight",
    .marker_axis = 1,
    .head_name = "head",
    .step_name = "Δ",
    .rate_name = "|A|",
    .lever = "lower A_log",
    .defaults = {.epsilon = 1e-5, .groups = 1, .step_high = INFINITY},
    .mixer = mamba2_mixer,
    .block = block,
    .finish = finish,
    .draw_block = draw_mamba2,
    .draw_finish = draw_finish,
};

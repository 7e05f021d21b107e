/* xLSTM's matrix memory, the mLSTM (Beck and others 2024), in the blocks of xLSTM 7B. Each head has two gates:
 *
 *     C_t = σ(f_t) C_{t-1} + e^i_t v_t k_tᵀ,    n_t = σ(f_t) n_{t-1} + e^i_t k_t
 *     h_t = C_t q_t / (max(|n_t · q_t|, 1) + ε e^m_t),    m_t = max(ln σ(f_t) + m_{t-1}, i_t) */
#include <math.h>

#include "cells/blocks/stack.h"

#define FORGET_ALL 1e9 /* as a scan's step */

static expr *gate(module m, const char *name, expr *x, size_t heads)
{
    const double cap = m.stack->settings.gate_cap;
    expr *z = linear(m, name, x, heads);
    return cap > 0 ? op_affine(op_apply(FN_TANH, op_affine(z, 1 / cap, 0)), cap, 0) : z;
}

/* The same values as `top`, with their derivative: m sums ln σ(f) since the last step at which it was i. */
static expr *stabiliser(expr *top, expr *i, expr *loss)
{
    expr *goes_on = op_pair(PAIR_LESS, i, top);
    return op_scan((scan){.step = op_affine(goes_on, -FORGET_ALL, FORGET_ALL),
                          .write = op_where(goes_on, op_affine(loss, -1, 0), i)});
}

static expr *mlstm(module m, expr *x, mixer_roles *roles)
{
    const size_t steps = expr_size(x, 0), heads = size_of(m, "igate_preact.weight", 0);
    const size_t keys = size_of(m, "q.weight", 0) / heads, values = size_of(m, "v.weight", 0) / heads;
    expr *q = op_reshape(op_affine(linear(m, "q", x, 0), 1 / sqrt((double)keys), 0), DIMS(steps, heads, keys));
    expr *k = op_reshape(linear(m, "k", x, heads * keys), q->shape), *v = linear(m, "v", x, 0);
    expr *i = gate(m, "igate_preact", x, heads);
    expr *loss = op_apply(FN_SOFTPLUS, op_affine(gate(m, "fgate_preact", x, heads), -1, 0)); /* -ln σ(f) */

    /* C and n are held over e^top. */
    expr *top = op_fading_max(i, loss, 0), *share = op_apply(FN_EXP, op_subtract(i, top));
    expr *step = op_add(loss, op_subtract(top, delayed(top, 0)));
    const scan memory = {op_repeat(step, -1, values), op_multiply(op_repeat(share, -1, values), v), NULL, k, q};
    expr *norm = op_apply(FN_ABS, op_scan((scan){step, share, NULL, k, q}));
    expr *margin = op_affine(op_apply(FN_EXP, op_subtract(stabiliser(top, i, loss), top)), m.stack->settings.floor, 0);
    norm = op_add(op_maximum(norm, op_apply(FN_EXP, op_affine(top, -1, 0))), margin);
    expr *h = op_divide(op_reshape(op_scan(memory), DIMS(steps, heads, values)), op_unsqueeze(norm, 2));

    roles->step = loss;
    roles->rate = op_expand(op_scalar(m.graph, 1), DIMS(heads, 1));
    roles->copies = (values + 1) * keys;
    roles->write = memory.write;
    roles->squares = op_scan_squares(memory);
    h = op_reshape(op_standardise(h, expr_axis_bit(h, -1), m.stack->settings.epsilon), v->shape);
    expr *o = op_apply(FN_SIGMOID, linear(m, "ogate_preact", x, heads * values));
    return linear(m, "out_proj", op_multiply(o, scale_and_shift(m, "multihead_norm", h)), m.stack->width);
}

static expr *block(module m, expr *x, mixer_roles *roles)
{
    x = op_add(x, mix(m, rms_norm(m, "norm_mlstm", x), roles));
    expr *u = rms_norm(m, "norm_ffn", x), *up = linear(m, "ffn.proj_up", u, 0);
    expr *gated = op_multiply(op_apply(FN_SILU, linear(m, "ffn.proj_up_gate", u, expr_size(up, -1))), up);
    return op_add(x, linear(m, "ffn.proj_down", gated, m.stack->width));
}

static expr *finish(module m, expr *x)
{
    return rms_norm(m, "out_norm", x);
}

static void draw_block(module m, size_t width)
{
    const size_t heads = power_of_two_in(width, 4), keys = heads * ((width / heads + 1) / 2);
    const size_t wide = (8 * width / 3 + 63) / 64 * 64;
    const double small = sqrt(0.4 / (double)width), deep = 2 / (double)m.stack->layers;
    draw_constant(m, "norm_mlstm.weight", DIMS(width), 1);
    draw_constant(m, "norm_ffn.weight", DIMS(width), 1);
    draw_normal(m, "ffn.proj_up.weight", DIMS(wide, width), small);
    draw_normal(m, "ffn.proj_up_gate.weight", DIMS(wide, width), small);
    draw_normal(m, "ffn.proj_down.weight", DIMS(width, wide), deep / sqrt((double)wide));

    m = inner(m, "mlstm_layer");
    draw_normal(m, "q.weight", DIMS(keys, width), small);
    draw_normal(m, "k.weight", DIMS(keys, width), small);
    draw_normal(m, "v.weight", DIMS(width, width), small);
    draw_normal(m, "ogate_preact.weight", DIMS(width, width), small);
    draw_normal(m, "out_proj.weight", DIMS(width, width), deep / sqrt((double)width));
    draw_constant(m, "multihead_norm.weight", DIMS(width), 1);
    draw_constant(m, "igate_preact.weight", DIMS(heads, width), 0);
    draw_constant(m, "igate_preact.bias", DIMS(heads), -10);
    draw_constant(m, "fgate_preact.weight", DIMS(heads, width), 0);
    double *bias = draw_constant(m, "fgate_preact.bias", DIMS(heads), 3);
    for (size_t h = 1; bias && h < heads; h++)
        bias[h] += 3 * (double)h / (double)(heads - 1);
}

static void draw_finish(module m, size_t width)
{
    draw_constant(m, "out_norm.weight", DIMS(width), 1);
}

const stack_kind XLSTM = {
    .name = "xlstm",
    .title = "xLSTM",
    .blocks = "blocks",
    .mixer_name = "mlstm_layer",
    .marker = "q.weight",
    .marker_axis = 1,
    .head_name = "head",
    .step_name = "-ln(forget gate)",
    .lever = "raise the forget gate's pre-activation",
    .defaults = {.epsilon = 1e-6, .gate_cap = 15, .floor = 1e-6},
    .mixer = mlstm,
    .block = block,
    .finish = finish,
    .draw_block = draw_block,
    .draw_finish = draw_finish,
};

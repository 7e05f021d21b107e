/* Layers of complex modes that are the same at every step: s_t = λ s_{t-1} + B u_t, and y_t = Re(C s_t) + D u_t.
 * GELU and a gated linear map follow. */
#include <math.h>

#include "cells/blocks/stack.h"

static expr *run_modes(mode_filter of, mixer_roles *roles)
{
    roles->write = of.write;
    roles->squares = op_modes_squares(of);
    return op_modes(of);
}

static expr *read_out(module m, expr *y, expr *u)
{
    const size_t width = m.stack->width;
    y = op_gelu(op_add(y, op_multiply(u, weight_of(m, "D", DIMS(width)))));
    m = inner(m, "output_linear.0");
    expr *w = op_at(weight_of(m, "weight", DIMS(2 * width, width, 1)), 2, 0);
    y = op_linear(y, w, bias_in(m, 2 * width));
    return op_multiply(columns_of(y, 0, width), op_apply(FN_SIGMOID, columns_of(y, width, width)));
}

/* S4D (Gu and others 2022). Each channel has modes of its own: λ = exp(Δ A) and B = (λ - 1) / A, with their
 * conjugates. */
static expr *s4d(module m, expr *u, mixer_roles *roles)
{
    const dims each = DIMS(m.stack->width, size_of(m, "kernel.C", 1));
    expr *delta = op_apply(FN_EXP, weight_of(m, "kernel.log_dt", DIMS(m.stack->width)));
    expr *damping = op_apply(FN_EXP, weight_of(m, "kernel.log_A_real", each)); /* A = -damping + i frequency */
    expr *frequency = weight_of(m, "kernel.A_imag", each);
    expr *c = weight_of(m, "kernel.C", DIMS(each.size[0], each.size[1], 2));
    expr *c_re = op_at(c, 2, 0), *c_im = op_at(c, 2, 1);
    expr *rate = op_multiply(damping, op_unsqueeze(delta, 1)), *angle = op_multiply(frequency, op_unsqueeze(delta, 1));

    /* λ - 1 = p + iq, 2 (λ - 1) / A = b_re + i b_im */
    expr *size = op_apply(FN_EXP, op_affine(rate, -1, 0)), *q = op_multiply(size, op_apply(FN_SIN, angle));
    expr *p = op_affine(op_multiply(size, op_apply(FN_COS, angle)), 1, -1);
    expr *half = op_affine(op_add(op_multiply(damping, damping), op_multiply(frequency, frequency)), 0.5, 0);
    expr *b_re = op_divide(op_subtract(op_multiply(q, frequency), op_multiply(p, damping)), half);
    expr *b_im = op_divide(op_add(op_multiply(q, damping), op_multiply(p, frequency)), op_affine(half, -1, 0));
    const mode_filter filter = {u, rate, angle, op_subtract(op_multiply(c_re, b_re), op_multiply(c_im, b_im)),
                                op_add(op_multiply(c_re, b_im), op_multiply(c_im, b_re))};
    roles->step = op_expand(delta, u->shape);
    roles->rate = damping;
    roles->angle = angle;
    return read_out(m, run_modes(filter, roles), u);
}

/* The LRU (Orvieto and others 2023). All channels feed all modes: λ = exp(-e^ν + i e^θ), and B is scaled by γ. A mode's
 * complex input and output are four real paths. */
static expr *lru(module m, expr *u, mixer_roles *roles)
{
    enum { PATHS = 4 }; /* from Re and Im of B u to Re s, and from both to -Im s */
    const size_t width = m.stack->width, count = size_of(m, "nu_log", 0);
    expr *rate = op_apply(FN_EXP, weight_of(m, "nu_log", DIMS(count)));
    expr *angle = op_apply(FN_EXP, weight_of(m, "theta_log", DIMS(count)));
    expr *gamma = op_apply(FN_EXP, weight_of(m, "gamma_log", DIMS(count, 1, 1)));
    expr *b = op_multiply(gamma, weight_of(m, "B", DIMS(count, 2, width)));
    expr *c = op_reshape(weight_of(m, "C", DIMS(width, count, 2)), DIMS(width, 2 * count));
    b = op_reshape(op_concat((expr *[]){b, b}, 2, 1), DIMS(PATHS * count, width));

    expr *real = op_expand(op_constant(m.graph, DIMS(PATHS), (double[]){1, 0, 0, -1}), DIMS(count, PATHS));
    expr *imaginary = op_expand(op_constant(m.graph, DIMS(PATHS), (double[]){0, 1, 1, 0}), real->shape);
    const dims column = DIMS(PATHS * count, 1);
    const mode_filter filter = {op_linear(u, b, NULL), op_reshape(op_repeat(rate, -1, PATHS), column),
                                op_reshape(op_repeat(angle, -1, PATHS), column), op_reshape(real, column),
                                op_reshape(imaginary, column)};
    roles->step = op_expand(op_scalar(m.graph, 1), DIMS(expr_size(u, 0), count));
    roles->rate = op_unsqueeze(rate, 1);
    roles->angle = op_unsqueeze(angle, 1);
    return read_out(m, op_linear(run_modes(filter, roles), op_repeat(c, -1, 2), NULL), u);
}

static expr *block(module m, expr *x, mixer_roles *roles)
{
    return op_add(x, mix(m, layer_norm(m, "norm", x), roles));
}

/* What both have. Returns the mixer. */
static module draw_frame(module m, size_t width)
{
    draw_constant(m, "norm.weight", DIMS(width), 1);
    m = inner(m, "mixer");
    draw_normal(m, "D", DIMS(width), 1);
    draw_linear(m, "output_linear.0.weight", DIMS(2 * width, width, 1), 1);
    return m;
}

/* S4D-Lin: A = -1/2 + iπn */
static void draw_s4d(module m, size_t width)
{
    const size_t count = 32;
    m = inner(draw_frame(m, width), "kernel");
    draw_uniform(m, "log_dt", DIMS(width), log(0.001), log(0.1));
    draw_normal(m, "C", DIMS(width, count, 2), M_SQRT1_2);
    draw_constant(m, "log_A_real", DIMS(width, count), log(0.5));
    double *frequency = draw_constant(m, "A_imag", DIMS(width, count), 0);
    for (size_t i = 0; frequency && i < width * count; i++)
        frequency[i] = M_PI * (double)(i % count);
}

/* λ is uniform on the ring between 0.9 and 0.999, and γ² = 1 - |λ|². */
static void draw_lru(module m, size_t width)
{
    m = draw_frame(m, width);
    draw_normal(m, "B", DIMS(width, 2, width), sqrt(0.5 / (double)width));
    draw_normal(m, "C", DIMS(width, width, 2), sqrt(1 / (double)width));
    double *nu = draw_uniform(m, "nu_log", DIMS(width), 0.9 * 0.9, 0.999 * 0.999);
    double *theta = draw_uniform(m, "theta_log", DIMS(width), 0, 2 * M_PI);
    double *gamma = draw_constant(m, "gamma_log", DIMS(width, 1, 1), 0);
    for (size_t i = 0; nu && theta && gamma && i < width; i++) {
        gamma[i] = log(1 - nu[i]) / 2;
        nu[i] = log(-log(nu[i]) / 2);
        theta[i] = log(theta[i]);
    }
}

const stack_kind S4D = {
    .name = "s4d",
    .title = "S4D",
    .blocks = "layers",
    .mixer_name = "mixer",
    .marker = "kernel.log_dt",
    .head_name = "channel",
    .step_name = "Δ",
    .rate_name = "|Re A|",
    .lever = "lower log_A_real",
    .defaults = {.epsilon = 1e-5},
    .mixer = s4d,
    .block = block,
    .draw_block = draw_s4d,
};

const stack_kind LRU = {
    .name = "lru",
    .title = "LRU",
    .blocks = "layers",
    .mixer_name = "mixer",
    .marker = "D",
    .head_name = "mode",
    .rate_name = "-ln|λ|",
    .lever = "lower nu_log",
    .defaults = {.epsilon = 1e-5},
    .mixer = lru,
    .block = block,
    .draw_block = draw_lru,
};

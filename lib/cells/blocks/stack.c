#include "cells/blocks/stack.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "graph/node.h"

const stack_kind *stack_kind_at(size_t index)
{
    static const stack_kind *const kinds[] = {&MAMBA, &MAMBA2, &RWKV, &XLSTM, &LRU, &S4D};
    return index < sizeof kinds / sizeof(stack_kind *) ? kinds[index] : NULL;
}

stack *stack_create(const stack_kind *kind, size_t layers)
{
    stack *s = malloc(sizeof *s);
    if (s)
        *s = (stack){.kind = kind, .settings = kind->defaults, .layers = layers};
    return s;
}

void stack_free(stack *s)
{
    for (size_t i = 0; s && i < s->weight_count; i++)
        free(s->weights[i].values);
    free(s ? s->weights : NULL);
    free(s);
}

bool stack_add(stack *s, const char *name, dims shape, double *values)
{
    weight *grown = values ? realloc(s->weights, (s->weight_count + 1) * sizeof *grown) : NULL;
    if (!grown) {
        free(values);
        return false;
    }
    s->weights = grown;
    weight *added = &grown[s->weight_count++];
    *added = (weight){.shape = shape, .values = values};
    snprintf(added->name, sizeof added->name, "%s", name);
    return true;
}

/* Names and modules */

static module named(module m, const char *name, const char *end)
{
    const size_t used = strlen(m.prefix);
    snprintf(m.prefix + used, sizeof m.prefix - used, "%s%s", name, end);
    return m;
}

module inner(module m, const char *name)
{
    return named(m, name, ".");
}

static module block_of(module top, size_t layer)
{
    top.layer = layer;
    snprintf(top.prefix, sizeof top.prefix, "%s.%zu.", top.stack->kind->blocks, layer);
    return top;
}

static weight *find(module m, const char *name)
{
    m = named(m, name, "");
    for (size_t i = 0; i < m.stack->weight_count; i++)
        if (strcmp(m.stack->weights[i].name, m.prefix) == 0)
            return &m.stack->weights[i];
    return NULL;
}

static weight *require(module m, const char *name)
{
    weight *found = find(m, name);
    if (!found)
        graph_fail(m.graph, VG_UNSUPPORTED, "there is no tensor '%s%s%s', which %s needs", m.stack->origin, m.prefix,
                   name, m.stack->kind->title);
    return found;
}

size_t size_of(module m, const char *name, size_t axis)
{
    const weight *found = require(m, name);
    return found && axis < found->shape.rank ? max_size(found->shape.size[axis], 1) : 1;
}

expr *weight_of(module m, const char *name, dims shape)
{
    weight *found = require(m, name);
    if (!found)
        return nothing(m.graph);
    if (found->shape.rank != shape.rank || memcmp(found->shape.size, shape.size, shape.rank * sizeof(size_t)) != 0)
        return graph_fail(m.graph, VG_UNSUPPORTED, "the tensor '%s%s' has shape %s, where %s would have %s",
                          m.stack->origin, found->name, dims_print(found->shape).text, m.stack->kind->title,
                          dims_print(shape).text);
    if (!m.stack->is_checked)
        found->is_used = true;
    return op_weights(m.graph, shape, found->values);
}

/* Layers */

expr *bias_in(module m, size_t count)
{
    return find(m, "bias") ? weight_of(m, "bias", DIMS(count)) : NULL;
}

expr *linear_part(module m, const char *name, expr *x, size_t outputs, size_t first, size_t count)
{
    m = inner(m, name);
    expr *w = weight_of(m, "weight", DIMS(outputs, expr_size(x, -1))), *bias = bias_in(m, outputs);
    return op_linear(x, op_slice(w, 0, first, count, 1), bias ? op_slice(bias, 0, first, count, 1) : NULL);
}

expr *linear(module m, const char *name, expr *x, size_t outputs)
{
    outputs = outputs ? outputs : size_of(inner(m, name), "weight", 0);
    return linear_part(m, name, x, outputs, 0, outputs);
}

expr *scale_and_shift(module m, const char *name, expr *x)
{
    m = inner(m, name);
    expr *scale = weight_of(m, "weight", DIMS(expr_size(x, -1)));
    return op_scale_shift(x, scale, bias_in(m, expr_size(x, -1)));
}

expr *rms_norm(module m, const char *name, expr *x)
{
    return scale_and_shift(m, name, op_rms_norm(x, expr_axis_bit(x, -1), m.stack->settings.epsilon));
}

expr *layer_norm(module m, const char *name, expr *x)
{
    return scale_and_shift(m, name, op_standardise(x, expr_axis_bit(x, -1), m.stack->settings.epsilon));
}

expr *columns_of(expr *x, size_t first, size_t count)
{
    return op_slice(x, 1, first, count, 1);
}

expr *delayed(expr *x, double before)
{
    return op_pad(x, 0, 1, -1, PAD_CONSTANT, before);
}

expr *mix(module block, expr *x, mixer_roles *roles)
{
    const stack_kind *kind = block.stack->kind;
    *roles = (mixer_roles){.input = x, .step = x, .rate = x, .copies = 1, .write = x, .squares = x};
    roles->output = kind->mixer(block.stack->is_bare ? block : inner(block, kind->mixer_name), x, roles);
    return roles->output;
}

expr *stack_blocks(const stack *s, size_t first, size_t last, expr *x, mixer_roles *roles)
{
    const module top = {.stack = (stack *)s, .graph = x->graph};
    if (s->is_bare)
        return mix(top, x, roles);
    if (first == 0 && s->inputs != s->width)
        x = linear(top, "encoder", x, s->width);
    for (size_t layer = first; layer <= last; layer++)
        x = s->kind->block(block_of(top, layer), x, roles);
    return x;
}

mixer_roles stack_roles(const stack *s, size_t layer, graph *g)
{
    mixer_roles roles;
    stack_blocks(s, layer, layer, op_input(g, DIMS(2, layer ? s->width : s->inputs)), &roles);
    return roles;
}

expr *stack_output(const stack *s, expr *x)
{
    mixer_roles roles;
    x = stack_blocks(s, 0, s->layers - 1, x, &roles);
    return s->is_bare || !s->kind->finish ? x : s->kind->finish((module){.stack = (stack *)s, .graph = x->graph}, x);
}

vg_status stack_check(stack *s, vg_error *error)
{
    const module top = {.stack = s, .graph = graph_create()};
    if (!top.graph)
        return out_of_memory(error, "the graph");
    const module mixer = s->is_bare ? top : inner(block_of(top, 0), s->kind->mixer_name);
    s->width = size_of(mixer, s->kind->marker, s->kind->marker_axis);
    s->inputs = s->inputs ? s->inputs : s->width;
    stack_output(s, op_input(top.graph, DIMS(2, s->inputs)));
    for (const weight *w = s->weights; w < s->weights + s->weight_count; w++)
        if (!w->is_used)
            graph_fail(top.graph, VG_UNSUPPORTED, "the tensor '%s%s' has no place in the equations of %s", s->origin,
                       w->name, s->kind->title);
    s->is_checked = true;
    const vg_status status = graph_status(top.graph, error);
    graph_free(top.graph);
    return status;
}

/* Initialisers */

double *draw_constant(module m, const char *name, dims shape, double value)
{
    if (!check_shape(m.graph, shape) || !graph_count_bytes(m.graph, sizeof(double) * (double)dims_count(shape)))
        return NULL;
    double *values = new_doubles(1, dims_count(shape));
    if (!stack_add(m.stack, named(m, name, "").prefix, shape, values)) {
        graph_fail(m.graph, VG_NO_MEMORY, "not enough memory for the weights");
        return NULL;
    }
    for (size_t i = 0, count = dims_count(shape); i < count; i++)
        values[i] = value;
    return values;
}

double *draw_uniform(module m, const char *name, dims shape, double low, double high)
{
    double *values = draw_constant(m, name, shape, 0);
    if (values)
        vg_random_uniform(m.random, low, high, dims_count(shape), values);
    return values;
}

double *draw_normal(module m, const char *name, dims shape, double deviation)
{
    double *values = draw_constant(m, name, shape, 0);
    if (values)
        vg_random_normal(m.random, deviation, dims_count(shape), values);
    return values;
}

double *draw_linear(module m, const char *name, dims shape, double gain)
{
    const double bound = gain / sqrt((double)dims_count(shape) / (double)shape.size[0]);
    return draw_uniform(m, name, shape, -bound, bound);
}

vg_status stack_draw(const stack_kind *kind, size_t layers, size_t inputs, size_t width, uint64_t seed, stack **result,
                     vg_error *error)
{
    vg_random random = {.seed = seed, .stream = VG_STREAM_WEIGHTS};
    const module top = {.stack = *result = stack_create(kind, layers), .graph = graph_create(), .random = &random};
    vg_status status = top.stack && top.graph ? VG_OK : out_of_memory(error, "the weights");
    if (!status) {
        top.stack->inputs = inputs;
        for (size_t layer = 0; layer < layers; layer++)
            kind->draw_block(block_of(top, layer), width);
        if (kind->draw_finish)
            kind->draw_finish(top, width);
        if (inputs != width)
            draw_normal(top, "encoder.weight", DIMS(width, inputs), 1 / sqrt((double)inputs));
        status = graph_status(top.graph, error);
    }
    graph_free(top.graph);
    return status ? status : stack_check(top.stack, error);
}

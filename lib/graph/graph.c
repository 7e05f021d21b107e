/* A graph's memory, its failures and limits, and its constants. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/arena.h"
#include "base/memory.h"
#include "base/threads.h"
#include "graph/plan.h"

struct graph {
    arena memory;
    size_t node_count;
    double bytes, folding, work;
    vg_status status;
    vg_error error;
    node zero;
    expr nothing;
};

graph *graph_create(void)
{
    static const double zero = 0;
    graph *g = calloc(1, sizeof *g);
    if (!g)
        return NULL;
    g->nothing = (expr){.graph = g, .count = 1, .constant = true, .node = &g->zero};
    g->zero = (node){.id = g->node_count++, .count = 1, .whole = &g->nothing, .values = &zero};
    return g;
}

void graph_free(graph *g)
{
    if (g)
        arena_free(&g->memory);
    free(g);
}

vg_status graph_status(const graph *g, vg_error *error)
{
    return g->status ? VG_FAIL(error, g->status, "%s", g->error.message) : VG_OK;
}

expr *graph_fail(graph *g, vg_status status, const char *format, ...)
{
    if (!g->status) {
        va_list arguments;
        va_start(arguments, format);
        vsnprintf(g->error.message, sizeof g->error.message, format, arguments);
        va_end(arguments);
        g->status = status;
    }
    return nothing(g);
}

void graph_recover(graph *g)
{
    g->status = VG_OK;
}

double graph_work(const graph *g)
{
    return g->work;
}

bool failed(const graph *g)
{
    return g->status != VG_OK;
}

expr *nothing(graph *g)
{
    return &g->nothing;
}

size_t graph_node_count(const graph *g)
{
    return g->node_count;
}

/* Adds to a running total, unless that takes it past its limit. */
static bool spend(graph *g, double *total, double amount, double limit, const char *what)
{
    if (*total + amount > limit) {
        graph_fail(g, VG_LIMIT, "the graph needs more than %.3g %s, which is the limit", limit, what);
        return false;
    }
    *total += amount;
    return true;
}

bool graph_count_bytes(graph *g, double bytes)
{
    return spend(g, &g->bytes, bytes, GRAPH_MAX_BYTES, "bytes");
}

void *graph_allocate(graph *g, size_t count, size_t size)
{
    enum { OVERHEAD = 32 };
    if (!graph_count_bytes(g, (double)count * (double)size + OVERHEAD))
        return NULL;
    void *memory = arena_new(&g->memory, count, size);
    if (!memory)
        graph_fail(g, VG_NO_MEMORY, "not enough memory for the graph");
    return memory;
}

bool graph_adopt(graph *g, void *resource, void (*release)(void *))
{
    const bool kept = arena_adopt(&g->memory, resource, release);
    if (!kept)
        graph_fail(g, VG_NO_MEMORY, "not enough memory for the graph");
    return kept;
}

void *graph_keep(graph *g, const void *data, size_t size)
{
    void *copy = graph_allocate(g, 1, size);
    return copy && size ? memcpy(copy, data, size) : copy;
}

dims_text dims_print(dims shape)
{
    dims_text out = {"("};
    size_t length = 1;
    for (size_t axis = 0; axis < shape.rank; axis++)
        length +=
            (size_t)snprintf(out.text + length, sizeof out.text - length, axis ? ", %zu" : "%zu", shape.size[axis]);
    out.text[length] = ')';
    return out;
}

bool check_shape(graph *g, dims shape)
{
    double count = 1;
    if (shape.rank > GRAPH_MAX_RANK)
        graph_fail(g, VG_LIMIT, "a tensor has more than %d axes, which is the limit", GRAPH_MAX_RANK);
    for (size_t axis = 0; !failed(g) && axis < shape.rank; axis++)
        count *= (double)max_size(shape.size[axis], 1);
    if (count > GRAPH_MAX_ENTRIES)
        graph_fail(g, VG_LIMIT, "a tensor of shape %s is past the limit of %d entries", dims_print(shape).text,
                   GRAPH_MAX_ENTRIES);
    return !failed(g);
}

expr *view_of(expr *x, dims shape, strided at)
{
    if (!check_shape(x->graph, shape))
        return nothing(x->graph);
    const expr result = {x->graph, shape, dims_count(shape), x->constant, x->node, at};
    expr *kept = graph_keep(x->graph, &result, sizeof result);
    return kept ? kept : nothing(x->graph);
}

static void fold(graph *g, node *n)
{
    if (!spend(g, &g->folding, n->work, GRAPH_MAX_FOLDING, "multiplications for its constants"))
        return;
    double *values = graph_allocate(g, n->count + n->memo, sizeof *values);
    if (values && n->count) {
        graph_run run = {0};
        const fenv_t callers = enter_default_arithmetic();
        g->status = n->operation->forward(&run, n, values, &g->error);
        fesetenv(&callers);
        pool_free(&run.pool);
    }
    n->values = values;
    n->fades = 0;
}

static bool all_equal(size_t count, const double *values)
{
    for (size_t i = 1; i < count; i++)
        if (values[i] != values[0])
            return false;
    return true;
}

expr *add_node(graph *g, node n, dims shape, strided at)
{
    if (g->node_count == GRAPH_MAX_TENSORS)
        graph_fail(g, VG_LIMIT, "the graph has more than %d tensors, which is the limit", GRAPH_MAX_TENSORS);
    if (!check_shape(g, shape))
        return nothing(g);
    n.id = g->node_count++;
    n.count = dims_count(shape);
    n.arguments = graph_keep(g, n.arguments, n.argument_count * sizeof(expr *));
    node *kept = graph_keep(g, &n, sizeof n);
    expr *result = view_of(&(expr){.graph = g, .node = kept}, shape, at);
    if (!kept || !n.arguments || failed(g))
        return nothing(g);

    kept->whole = result;
    bool all_constant = true;
    for (size_t i = 0; i < n.argument_count; i++)
        all_constant = all_constant && n.arguments[i]->constant;
    if (n.operation && (all_constant || !n.count))
        fold(g, kept);
    else
        spend(g, &g->work, n.work, GRAPH_MAX_WORK, "multiplications");
    result->constant = kept->values != NULL;
    kept->is_uniform = !failed(g) && kept->values && all_equal(n.count, kept->values);
    return failed(g) ? nothing(g) : result;
}

expr *op_weights(graph *g, dims shape, const double *values)
{
    if (!check_shape(g, shape))
        return nothing(g);
    return add_node(g, (node){.values = dims_count(shape) ? values : g->zero.values}, shape, row_major(shape));
}

expr *op_input(graph *g, dims shape)
{
    return check_shape(g, shape) ? add_node(g, (node){0}, shape, row_major(shape)) : nothing(g);
}

expr *op_constant(graph *g, dims shape, const double *values)
{
    if (!check_shape(g, shape))
        return nothing(g);
    return op_weights(g, shape, graph_keep(g, values, dims_count(shape) * sizeof *values));
}

expr *op_scalar(graph *g, double value)
{
    return op_constant(g, (dims){0}, &value);
}

expr *op_range(graph *g, size_t count)
{
    double *values = check_shape(g, DIMS(count)) ? graph_allocate(g, count, sizeof *values) : NULL;
    for (size_t i = 0; values && i < count; i++)
        values[i] = (double)i;
    return op_weights(g, DIMS(count), values);
}

const double *expr_values(expr *x)
{
    if (!x->constant)
        return NULL;
    x = contiguous(x);
    return failed(x->graph) ? NULL : x->node->values + x->at.offset;
}

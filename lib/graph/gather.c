/* Entries that are chosen by number: gather and argmax. */
#include <assert.h>
#include <math.h>
#include <string.h>

#include "graph/node.h"

/* A tensor as (outer, length, inner), around one of its axes. */
typedef struct {
    size_t outer, length, inner;
} around;

static const double *entries_of(const graph_run *run, const expr *x)
{
    return values_of(run, x->node) + x->at.offset;
}

/* Where stretch number `i` of the result, which has `inner` entries, starts in the argument. */
static ptrdiff_t gathered_from(const graph_run *run, const node *n, size_t i)
{
    const around *a = n->details;
    const size_t count = n->arguments[1]->count;
    assert(count); /* or there would be no stretch */
    const double index = entries_of(run, n->arguments[1])[i % count];
    const size_t row = i / count * a->length + (size_t)(index < 0 ? index + (double)a->length : index);
    return n->arguments[0]->at.offset + (ptrdiff_t)(row * a->inner);
}

static vg_status gather_forward(graph_run *run, const node *n, double *result, vg_error *error)
{
    const around *a = n->details;
    const double *x = values_of(run, n->arguments[0]->node), *index = entries_of(run, n->arguments[1]);
    for (size_t i = 0; i < n->arguments[1]->count; i++)
        if (index[i] < -(double)a->length || index[i] >= (double)a->length || index[i] != floor(index[i]))
            return VG_FAIL(error, VG_BAD_DATA, "%.17g is not an index into %zu entries", index[i], a->length);
    for (size_t i = 0; i * a->inner < n->count; i++)
        memcpy(result + i * a->inner, x + gathered_from(run, n, i), a->inner * sizeof *x);
    return VG_OK;
}

static vg_status gather_carry(graph_run *run, const node *n, direction way, vg_error *error)
{
    (void)error;
    const around *a = n->details;
    edge ends;
    if (edge_of(run, n, 0, way, &ends))
        for (size_t i = 0; i * a->inner < n->count; i++) {
            const passage pass = edge_passage(&ends, gathered_from(run, n, i), 1, (ptrdiff_t)(i * a->inner), 1);
            transfer(pass.to, pass.from, a->inner, NULL);
        }
    return VG_OK;
}

expr *op_gather(expr *x, int64_t axis, expr *indices)
{
    static const operation gather = {gather_forward, gather_carry};
    const size_t along = expr_axis(x, axis);
    dims shape = {.rank = x->shape.rank - 1 + indices->shape.rank};
    if (!check_shape(x->graph, shape))
        return nothing(x->graph);
    size_t *size = shape.size;
    for (size_t i = 0; i < x->shape.rank; i++)
        for (size_t j = 0; j < (i == along ? indices->shape.rank : 1); j++)
            *size++ = i == along ? indices->shape.size[j] : x->shape.size[i];
    if (!check_shape(x->graph, shape))
        return nothing(x->graph);

    const double *only = indices->count == 1 ? expr_values(indices) : NULL;
    if (only && fabs(*only) < GRAPH_MAX_ENTRIES && *only == floor(*only))
        return op_reshape(op_at(x, axis, (int64_t)*only), shape);
    const around split = {dims_count_in(x->shape, 0, along), x->shape.size[along],
                          dims_count_in(x->shape, along + 1, x->shape.rank)};
    const node n = {.operation = &gather,
                    .details = graph_keep(x->graph, &split, sizeof split),
                    .arguments = (expr *[]){contiguous(x), contiguous(indices)},
                    .argument_count = 2,
                    .smooth_count = 1,
                    .work = (double)dims_count(shape)};
    return add_node(x->graph, n, shape, row_major(shape));
}

/* As in NumPy, a NaN is the largest. */
static vg_status argmax_forward(graph_run *run, const node *n, double *result, vg_error *error)
{
    (void)error;
    const expr *x = n->arguments[0];
    const size_t length = x->shape.size[x->shape.rank - 1];
    const ptrdiff_t stride = x->at.stride[x->shape.rank - 1];
    for (size_t i = 0; i < n->count; i++) {
        const double *entries = values_of(run, x->node) + view_offset(x->shape, &x->at, i * length);
        ptrdiff_t best = 0;
        for (ptrdiff_t j = 1; j < (ptrdiff_t)length && !isnan(entries[best * stride]); j++)
            best = entries[j * stride] <= entries[best * stride] ? best : j;
        result[i] = (double)best;
    }
    return VG_OK;
}

expr *op_argmax(expr *x, int64_t axis)
{
    static const operation argmax = {argmax_forward, NULL};
    if (!expr_size(x, axis))
        return graph_fail(x->graph, VG_BAD_DATA, "an empty axis has no largest entry");
    x = op_move_axis(x, axis, -1);
    dims shape = x->shape;
    shape.size[expr_axis(x, -1)] = 1;
    const node n = {.operation = &argmax, .arguments = &x, .argument_count = 1, .work = (double)x->count};
    return op_move_axis(add_node(x->graph, n, shape, row_major(shape)), -1, axis);
}

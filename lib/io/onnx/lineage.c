/* ONNX does not say which axis is time. This follows each axis of the model's input through the nodes, so that a
 * recurrence or a convolution can show it, and so that it can be found again in the output. */
#include "io/onnx/layout.h"

lineage lineage_of_input(const port *input, size_t rank)
{
    lineage made = {.source = input, .rank = rank};
    for (size_t axis = 0; axis < rank; axis++)
        made.holds[axis] = (int)axis;
    return made;
}

static lineage origin_of(const evaluator *e, const onnx_value *value)
{
    return value ? e->slots[value->index].origin : (lineage){0};
}

/* NULL unless it is lowered. */
static const dims *shape_of(const evaluator *e, const onnx_value *value)
{
    const expr *x = value ? e->slots[value->index].it.value : NULL;
    return x ? &x->shape : NULL;
}

/* The last axes are kept, as in broadcasting. */
static lineage with_rank(lineage from, size_t rank)
{
    lineage to = {.source = from.source, .rank = rank};
    for (size_t back = 1; back <= rank; back++)
        to.holds[rank - back] = back <= from.rank ? from.holds[from.rank - back] : AXIS_UNKNOWN;
    return to;
}

static lineage merged(lineage a, lineage b)
{
    if (!a.source || !b.source || a.source != b.source)
        return !a.source || (b.source && b.source < a.source) ? b : a;
    const size_t rank = a.rank > b.rank ? a.rank : b.rank;
    a = with_rank(a, rank);
    b = with_rank(b, rank);
    for (size_t axis = 0; axis < rank; axis++)
        if (a.holds[axis] == AXIS_UNKNOWN)
            a.holds[axis] = b.holds[axis];
    return a;
}

/* An axis lasts through a reshape if its length does, and the number of entries before it. A last axis that takes in
 * others holds features. */
static lineage reshaped(lineage from, const dims *before, const dims *after)
{
    lineage to = with_rank((lineage){.source = from.source}, after->rank);
    if (after->rank && after->rank < before->rank && after->size[after->rank - 1] > 1)
        to.holds[after->rank - 1] = AXIS_FEATURES;
    for (size_t j = 0; j < after->rank; j++)
        for (size_t i = 0; i < before->rank && before->rank == from.rank; i++)
            if (before->size[i] > 1 && before->size[i] == after->size[j] &&
                dims_count_in(*before, 0, i) == dims_count_in(*after, 0, j))
                to.holds[j] = from.holds[i];
    return to;
}

static lineage transposed(lineage from, const onnx_node *node)
{
    onnx_integers order;
    lineage to = from;
    if (!onnx_integer_list(node, "perm", &order) || (order.count && order.count != from.rank))
        return with_rank(from, 0);
    for (size_t i = 0; i < from.rank; i++)
        to.holds[i] = from.holds[order.count ? (size_t)order.items[i] % from.rank : from.rank - 1 - i];
    return to;
}

/* The set of axes that a node lists, among `rank` and, if it `adds` them, themselves. 0 if that is not known. */
static unsigned listed_axes(evaluator *e, const onnx_node *node, size_t rank, bool adds)
{
    onnx_integers list;
    expr *given = onnx_input(node, 1) ? evaluate(e, onnx_input(node, 1))->it.value : NULL;
    const double *values = given ? expr_values(given) : NULL;
    (void)onnx_integer_list(node, "axes", &list);
    const size_t count = values ? given->count : list.count, total = rank + (adds ? count : 0);
    unsigned axes = 0;
    for (size_t i = 0; i < count && count <= total && total <= GRAPH_MAX_RANK; i++) {
        const int64_t axis = onnx_bounded(values ? values[i] : (double)list.items[i]);
        axes |= 1U << (size_t)(axis + (int64_t)total) % total;
    }
    return axes;
}

static lineage without_axes(lineage from, unsigned axes)
{
    lineage to = {.source = from.source};
    for (size_t axis = 0; axes && axis < from.rank; axis++)
        if (!(axes >> axis & 1))
            to.holds[to.rank++] = from.holds[axis];
    return to;
}

static lineage with_axes(lineage from, unsigned axes)
{
    lineage to = {.source = from.source};
    for (size_t used = 0; axes && from.rank && (used < from.rank || axes >> to.rank & 1); to.rank++)
        to.holds[to.rank] = axes >> to.rank & 1 ? AXIS_UNKNOWN : from.holds[used++];
    return to;
}

static lineage marked(lineage from, size_t axis, int what)
{
    if (axis < from.rank)
        from.holds[axis] = what;
    return from;
}

/* Rows of an embedding are features. An index that is one number takes its axis away. */
static lineage gathered(evaluator *e, const onnx_node *node)
{
    const lineage data = origin_of(e, onnx_input(node, 0)), indices = origin_of(e, onnx_input(node, 1));
    if (!data.source && indices.rank < GRAPH_MAX_RANK)
        return marked(with_axes(indices, 1U << indices.rank), indices.rank, AXIS_FEATURES);
    const expr *index = onnx_input(node, 1) && !indices.source ? evaluate(e, onnx_input(node, 1))->it.value : NULL;
    if (!index || !data.rank || index->shape.rank > 1)
        return with_rank(merged(data, indices), 0);
    const size_t axis = ((size_t)onnx_integer(node, "axis", 0) + data.rank) % data.rank;
    return index->shape.rank ? data : without_axes(data, 1U << axis);
}

static lineage of_recurrence(lineage x, const onnx_node *node, size_t output)
{
    const bool batch_first = onnx_integer(node, "layout", 0);
    x = with_rank(x, 3);
    const int batch = x.holds[!batch_first], time = x.holds[batch_first] < 0 ? AXIS_STEPS : x.holds[batch_first];
    if (output)
        return batch_first ? (lineage){x.source, 3, {batch, AXIS_FEATURES, AXIS_FEATURES}}
                           : (lineage){x.source, 3, {AXIS_FEATURES, batch, AXIS_FEATURES}};
    return batch_first ? (lineage){x.source, 4, {batch, time, AXIS_FEATURES, AXIS_FEATURES}}
                       : (lineage){x.source, 4, {time, AXIS_FEATURES, batch, AXIS_FEATURES}};
}

static lineage of_all_inputs(const evaluator *e, const onnx_node *node, size_t output)
{
    lineage all = {0};
    for (size_t i = 0; i < node->inputs.count; i++)
        all = merged(all, origin_of(e, onnx_input(node, i)));
    if (onnx_is(node, "If"))
        all = (lineage){0};
    for (const onnx_body *body = node->branches; body < node->branches + 2; body++)
        if (output < body->outputs.count)
            all = merged(all, origin_of(e, body->outputs.items[output]));
    return all;
}

/* As an unrolled loop stacks its outputs: a piece of length 1 for each step. */
static bool joins_steps(const evaluator *e, const onnx_node *node, const dims *result)
{
    const lowering *l = e->lowering;
    if (!onnx_is(node, "Concat") || !l->fed || l->fed->time_axis == NO_AXIS || !result->rank)
        return false;
    const size_t steps = l->fed_value->shape.size[l->fed->time_axis];
    return node->inputs.count == steps &&
           result->size[((size_t)onnx_integer(node, "axis", 1) + result->rank) % result->rank] == steps;
}

/* A Loop gives what its body carries, and then what it gathers along a new first axis. */
static lineage of_loop(const evaluator *e, const onnx_node *node, size_t output)
{
    const onnx_values *results = &node->branches[0].outputs;
    const lineage last = origin_of(e, output + 1 < results->count ? results->items[output + 1] : NULL);
    if (output + 2 < node->inputs.count || !last.rank || last.rank == GRAPH_MAX_RANK)
        return last;
    return marked(with_rank(last, last.rank + 1), 0, AXIS_STEPS);
}

static lineage trace(evaluator *e, const onnx_node *node, size_t output)
{
    if (onnx_is(node, "Loop"))
        return of_loop(e, node, output);
    const lineage x = origin_of(e, onnx_input(node, 0)), all = of_all_inputs(e, node, output);
    const dims *before = shape_of(e, onnx_input(node, 0)), *after = shape_of(e, onnx_output(node, output));
    if (!all.source || onnx_is(node, "Shape") || onnx_is(node, "Size"))
        return (lineage){0};
    if (e->plans[node->index])
        return of_recurrence(x, node, output);
    if (x.source && before && after && is_word_in(node->operation, "Reshape Flatten Squeeze Unsqueeze"))
        return reshaped(x, before, after);
    if (is_word_in(node->operation, "Reshape Flatten Einsum GatherND OneHot STFT ArgMax ArgMin"))
        return with_rank(all, 0);
    if (onnx_is(node, "Transpose"))
        return transposed(x, node);
    if (onnx_is(node, "Unsqueeze"))
        return with_axes(x, listed_axes(e, node, x.rank, true));
    if (onnx_is(node, "Squeeze") || (starts_with(node->operation, "Reduce") && !onnx_integer(node, "keepdims", 1)))
        return without_axes(x, listed_axes(e, node, x.rank, false));
    if (after && joins_steps(e, node, after))
        return marked(with_rank(all, after->rank), ((size_t)onnx_integer(node, "axis", 1) + after->rank) % after->rank,
                      AXIS_STEPS);
    if (onnx_is(node, "Gather"))
        return gathered(e, node);
    if (onnx_is(node, "MatMul") || onnx_is(node, "Gemm")) {
        const bool has_weights = !origin_of(e, onnx_input(node, 1)).source;
        return x.source ? marked(x, x.rank - 1, has_weights ? AXIS_FEATURES : AXIS_UNKNOWN)
                        : marked(all, all.rank - 2, AXIS_FEATURES);
    }
    if (!starts_with(node->operation, "Conv"))
        return all;
    return marked(all.rank == 3 && all.holds[2] == AXIS_UNKNOWN ? marked(all, 2, AXIS_STEPS) : all, 1, AXIS_FEATURES);
}

void trace_node(evaluator *e, const onnx_node *node)
{
    for (size_t i = 0; i < node->outputs.count; i++) {
        const onnx_value *output = onnx_output(node, i);
        if (!output)
            continue;
        const lineage found = i > 0 && onnx_is(node, "Split") ? origin_of(e, onnx_input(node, 0)) : trace(e, node, i);
        const dims *shape = shape_of(e, output);
        e->slots[output->index].origin = shape ? with_rank(found, shape->rank) : found;
    }
}

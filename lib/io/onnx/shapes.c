/* Operators that make constants, ask for a shape, or give the same entries another one. */
#include <math.h>

#include "io/onnx/operator.h"

static expr *tensor_attribute(call *c, byte_span attribute)
{
    tensor stored;
    vg_error error;
    const vg_status status = onnx_tensor(c->file, pb_bytes(attribute, ATTRIBUTE_TENSOR), &stored, &error);
    c->integers = is_integral(stored.type);
    return status ? graph_fail(c->graph, status, "%s", error.message)
                  : lowering_tensor(c->lowering, &stored, false, NULL);
}

static expr *listed_constant(call *c, pb_numbers numbers)
{
    size_t count = 0;
    uint64_t bits;
    for (pb_numbers rest = numbers; pb_next_number(&rest, &bits);)
        count++;
    double *values = graph_allocate(c->graph, count, sizeof *values);
    for (size_t i = 0; values && pb_next_number(&numbers, &bits); i++)
        values[i] = numbers.encoding == PB_VARINT ? (double)(int64_t)bits : float_from_bits(bits);
    return values ? op_weights(c->graph, DIMS(count), values) : misfit(c);
}

static expr *constant(call *c)
{
    const byte_span value = onnx_attribute(c->node, "value"), floats = onnx_attribute(c->node, "value_floats"),
                    integers = onnx_attribute(c->node, "value_ints");
    if (value.size)
        return tensor_attribute(c, value);
    c->integers = integers.size || onnx_attribute(c->node, "value_int").size;
    if (integers.size)
        return listed_constant(c, (pb_numbers){integers, ATTRIBUTE_INTS, PB_VARINT, {0}});
    if (floats.size)
        return listed_constant(c, (pb_numbers){floats, ATTRIBUTE_FLOATS, PB_FIXED32, {0}});
    return op_scalar(c->graph, c->integers ? (double)integer(c, "value_int", 0) : real(c, "value_float", 0));
}

static expr *constant_of_shape(call *c)
{
    const onnx_integers shape = integers_of(c, "", 0);
    const byte_span value = onnx_attribute(c->node, "value");
    c->integers = false;
    expr *filling = value.size ? op_reshape(tensor_attribute(c, value), (dims){0}) : op_scalar(c->graph, 0);
    return op_expand(filling, dims_of(c, &shape));
}

static expr *range(call *c)
{
    const double start = number_of(c, "", 0, NAN), step = number_of(c, "", 2, NAN);
    const double count = ceil((number_of(c, "", 1, NAN) - start) / step);
    if (!(count <= GRAPH_MAX_ENTRIES))
        return misfit(c);
    return op_affine(op_range(c->graph, (size_t)fmax(count, 0)), step, start);
}

static expr *shape(call *c)
{
    const dims *of = &operand(c, 0)->shape;
    double sizes[GRAPH_MAX_RANK];
    for (size_t axis = 0; axis < of->rank; axis++)
        sizes[axis] = (double)of->size[axis];
    c->integers = true;
    return op_slice_between(op_constant(c->graph, DIMS(of->rank), sizes), 0, integer(c, "start", 0),
                            integer(c, "end", GRAPH_MAX_RANK), 1);
}

static expr *size(call *c)
{
    c->integers = true;
    return op_scalar(c->graph, (double)operand(c, 0)->count);
}

/* A length of 0 repeats the input's, and one of -1 takes what is left. */
static expr *reshape(call *c)
{
    expr *x = operand(c, 0);
    onnx_integers list = integers_of(c, "shape", 1);
    size_t open = SIZE_MAX;
    for (size_t i = 0; i < list.count; i++) {
        if (list.items[i] == 0 && !integer(c, "allowzero", 0))
            list.items[i] = (int64_t)expr_size(x, (int64_t)i);
        if (list.items[i] == -1 && open == SIZE_MAX) {
            list.items[i] = 1;
            open = i;
        }
    }
    dims wanted = dims_of(c, &list);
    const size_t known = dims_count(wanted);
    if (open < wanted.rank && known)
        wanted.size[open] = x->count / known;
    return op_reshape(x, wanted);
}

static expr *flatten(call *c)
{
    expr *x = operand(c, 0);
    const int64_t given = integer(c, "axis", 1);
    const size_t rank = x->shape.rank, axis = given == (int64_t)rank ? rank : expr_axis(x, given);
    return op_reshape(x, DIMS(dims_count_in(x->shape, 0, axis), dims_count_in(x->shape, axis, rank)));
}

static expr *squeeze(call *c)
{
    expr *x = operand(c, 0);
    const onnx_integers list = integers_of(c, "axes", 1);
    unsigned axes = axes_of(c, &list, x->shape.rank);
    for (size_t axis = 0; !list.count && axis < x->shape.rank; axis++)
        axes |= (unsigned)(x->shape.size[axis] == 1) << axis;
    return op_squeeze(x, axes);
}

static expr *unsqueeze(call *c)
{
    expr *x = operand(c, 0);
    const onnx_integers list = integers_of(c, "axes", 1);
    const unsigned axes = axes_of(c, &list, x->shape.rank + list.count);
    for (int64_t axis = 0; axis < GRAPH_MAX_RANK; axis++)
        if (axes >> axis & 1)
            x = op_unsqueeze(x, axis);
    return x;
}

static expr *transpose(call *c)
{
    expr *x = operand(c, 0);
    const onnx_integers list = integers_of(c, "perm", SIZE_MAX);
    size_t order[GRAPH_MAX_RANK];
    if (list.count && list.count != x->shape.rank)
        return misfit(c);
    for (size_t i = 0; i < x->shape.rank; i++)
        order[i] = list.count ? expr_axis(x, list.items[i]) : x->shape.rank - 1 - i;
    return op_transpose(x, order);
}

static expr *expand(call *c)
{
    const onnx_integers list = integers_of(c, "", 1);
    return op_expand(operand(c, 0), dims_of(c, &list));
}

static expr *tile(call *c)
{
    expr *x = operand(c, 0);
    const onnx_integers list = integers_of(c, "", 1);
    const dims repeats = dims_of(c, &list);
    if (repeats.rank != x->shape.rank)
        return misfit(c);
    for (size_t axis = 0; axis < repeats.rank; axis++)
        x = op_tile(x, (int64_t)axis, repeats.size[axis]);
    return x;
}

static expr *concat(call *c)
{
    return c->node->inputs.count ? op_concat(all_operands(c), c->node->inputs.count, integer(c, "axis", 1)) : misfit(c);
}

/* With no sizes given, the pieces are equal, but for a shorter last one. */
static expr *split(call *c)
{
    expr *x = operand(c, 0), *given = optional(c, 1);
    const int64_t axis = integer(c, "axis", 0);
    const size_t pieces = c->node->outputs.count, length = expr_size(x, axis);
    const byte_span listed = onnx_attribute(c->node, "split");
    if (!given && listed.size)
        given = listed_constant(c, (pb_numbers){listed, ATTRIBUTE_INTS, PB_VARINT, {0}});
    const double *sizes = given ? known_values(c, given->count == pieces ? given : misfit(c)) : NULL;
    size_t start = 0;
    for (size_t i = 0; i < pieces && !has_failed(c); i++) {
        const size_t equal = (length + pieces - 1) / pieces;
        const size_t count = sizes ? (size_t)onnx_bounded(sizes[i]) : equal < length - start ? equal : length - start;
        give(c, i, op_slice(x, axis, start, count, 1));
        start += count;
    }
    return start == length && !has_failed(c) ? c->outputs[0] : misfit(c);
}

static expr *slice(call *c)
{
    expr *x = operand(c, 0);
    const onnx_integers starts = integers_of(c, "starts", 1), ends = integers_of(c, "ends", 2),
                        axes = integers_of(c, "axes", 3), steps = integers_of(c, "", 4);
    if (ends.count != starts.count || (axes.count && axes.count != starts.count) ||
        (steps.count && steps.count != starts.count))
        return misfit(c);
    for (size_t i = 0; i < starts.count; i++) {
        const int64_t axis = axes.count ? axes.items[i] : (int64_t)i, step = steps.count ? steps.items[i] : 1;
        /* Unlike Python's, a start before the first entry is the first, also going back. */
        const int64_t start = starts.items[i] < -(int64_t)expr_size(x, axis) ? 0 : starts.items[i];
        x = op_slice_between(x, axis, start, ends.items[i], step);
    }
    return x;
}

/* With a constant, one end may be cropped past the input's other end. */
static expr *pad_axis(expr *x, int64_t axis, int64_t before, int64_t after, padding mode, double value)
{
    if (mode != PAD_CONSTANT || (before < 0) == (after < 0))
        return op_pad(x, axis, before, after, mode, value);
    x = op_pad(x, axis, before < 0 ? 0 : before, after < 0 ? 0 : after, mode, value);
    return op_pad(x, axis, before < 0 ? before : 0, after < 0 ? after : 0, mode, value);
}

static expr *pad(call *c)
{
    static const padding MODES[] = {PAD_CONSTANT, PAD_EDGE, PAD_REFLECT, PAD_WRAP};
    expr *x = operand(c, 0);
    const padding mode = MODES[choice_of(c, "mode", (const char *[]){"constant", "edge", "reflect", "wrap", NULL})];
    const onnx_integers pads = integers_of(c, "pads", 1), axes = integers_of(c, "", 3);
    const size_t count = optional(c, 3) ? axes.count : x->shape.rank;
    const double value = number_of(c, "value", 2, 0);
    if (pads.count != 2 * count)
        return misfit(c);
    for (size_t i = 0; i < count; i++)
        if (pads.items[i] || pads.items[count + i])
            x = pad_axis(x, axes.count ? axes.items[i] : (int64_t)i, pads.items[i], pads.items[count + i], mode, value);
    return x;
}

const onnx_operator SHAPE_OPERATORS[] = {
    {"Constant", constant, 0, "value value_int value_ints value_float value_floats", 0},
    {"ConstantOfShape", constant_of_shape, 1, "value", 0},
    {"Range", range, 3, "stash_type", 0},
    {"Shape", shape, 1, "start end", 0},
    {"Size", size, 1, "", 0},
    {"Reshape", reshape, 2, "shape allowzero", 0},
    {"Flatten", flatten, 1, "axis", 0},
    {"Squeeze", squeeze, 2, "axes", 0},
    {"Unsqueeze", unsqueeze, 2, "axes", 0},
    {"Transpose", transpose, 1, "perm", 0},
    {"Expand", expand, 2, "", 0},
    {"Tile", tile, 2, "", 0},
    {"Concat", concat, SIZE_MAX, "axis", 0},
    {"Split", split, 2, "axis split num_outputs", 0},
    {"Slice", slice, 5, "starts ends axes", 0},
    {"Pad", pad, 4, "mode pads value", 0},
    {0},
};

/* Operators that pick entries, or put them in place. */
#include <math.h>

#include "io/onnx/operator.h"

static expr *gather(call *c)
{
    expr *x = operand(c, 0), *indices = operand(c, 1);
    const int64_t axis = integer(c, "axis", 0);
    if (x->constant && !indices->constant && !c->integers && x->shape.rank == 2 && expr_axis(x, axis) == 0)
        return lowering_embed(c->lowering, x, indices);
    if (indices->constant && indices->shape.rank == 0 && expr_values(indices))
        return op_at(x, axis, onnx_bounded(*expr_values(indices)));
    return op_gather(x, axis, indices);
}

static expr *pick_entries(call *c, expr *x)
{
    return op_gather_entries(x, integer(c, "axis", 0), operand(c, 1));
}

static expr *wrapped(expr *index, size_t length)
{
    expr *is_negative = op_pair(PAIR_LESS, index, op_scalar(index->graph, 0));
    return op_add(index, op_affine(is_negative, (double)length, 0));
}

/* The last axis of the indices holds a place along each of x's first axes. */
static expr *pick_slices(call *c, expr *x)
{
    expr *indices = operand(c, 1), *flat = op_scalar(c->graph, 0);
    const size_t depth = expr_size(indices, -1);
    if (integer(c, "batch_dims", 0))
        return unsupported(c, "its attribute batch_dims");
    if (depth < 1 || depth > x->shape.rank)
        return misfit(c);
    dims rest = DIMS(dims_count_in(x->shape, 0, depth));
    for (size_t axis = 0; axis < x->shape.rank; axis++) {
        const size_t length = x->shape.size[axis];
        if (axis < depth)
            flat = op_add(op_affine(flat, (double)length, 0), wrapped(op_at(indices, -1, (int64_t)axis), length));
        else
            rest.size[rest.rank++] = length;
    }
    return op_gather(op_reshape(x, rest), 0, flat);
}

enum { ENTRIES, SLICES };

static expr *pick(call *c, expr *x)
{
    return c->row->variant == ENTRIES ? pick_entries(c, x) : pick_slices(c, x);
}

static expr *gather_places(call *c)
{
    return pick(c, operand(c, 0));
}

/* Each entry of the result is one of x's or one of the updates, so this is a gather from both. */
static expr *scatter(call *c)
{
    expr *x = operand(c, 0), *updates = operand(c, 2);
    choice_of(c, "reduction", (const char *[]){"none", NULL});
    expr *targets = pick(c, op_reshape(op_range(c->graph, x->count), x->shape));
    const double *places = known_values(c, targets->count == updates->count ? targets : misfit(c));
    double *sources = places ? graph_allocate(c->graph, x->count, sizeof *sources) : NULL;
    if (!sources)
        return misfit(c);
    for (size_t i = 0; i < x->count; i++)
        sources[i] = (double)i;
    for (size_t i = 0; i < updates->count; i++)
        sources[(size_t)places[i]] = (double)(x->count + i);
    expr *both[] = {op_reshape(x, DIMS(x->count)), op_reshape(updates, DIMS(updates->count))};
    return op_gather(op_concat(both, 2, 0), 0, op_weights(c->graph, x->shape, sources));
}

static expr *one_hot(call *c)
{
    const size_t depth = (size_t)onnx_bounded(number_of(c, "", 1, 0));
    expr *index = op_unsqueeze(wrapped(op_apply(FN_TRUNCATE, operand(c, 0)), depth), -1), *values = operand(c, 2);
    expr *hot = op_move_axis(op_pair(PAIR_EQUAL, index, op_range(c->graph, depth)), -1, integer(c, "axis", -1));
    c->integers = optional(c, 2) && c->integral[2];
    return op_where(hot, op_at(values, 0, 1), op_at(values, 0, 0));
}

static expr *triangle(call *c)
{
    expr *x = operand(c, 0), *zero = op_scalar(c->graph, 0);
    const bool upper = integer(c, "upper", 1);
    const int64_t diagonal = onnx_bounded(number_of(c, "", 1, 0)) - upper;
    expr *lower = op_lower_triangle(c->graph, expr_size(x, -2), expr_size(x, -1), diagonal);
    return upper ? op_where(lower, zero, x) : op_where(lower, x, zero);
}

/* Step t of a sequence of length n comes from step n - 1 - t. Its padding stays. */
static expr *reverse_sequence(call *c)
{
    const int64_t time = integer(c, "time_axis", 0);
    expr *x = op_move_axis(operand(c, 0), time, -1), *lengths = operand(c, 1);
    while (lengths->shape.rank < x->shape.rank && !has_failed(c))
        lengths = op_unsqueeze(lengths, -1);
    expr *t = op_range(c->graph, expr_size(x, -1));
    expr *from = op_where(op_pair(PAIR_LESS, t, lengths), op_subtract(op_affine(lengths, 1, -1), t), t);
    return op_move_axis(op_gather_entries(x, -1, op_expand(from, x->shape)), -1, time);
}

/* Where in an axis of this length each of `count` new positions lies. */
static expr *resized_positions(call *c, size_t length, size_t count, double scale)
{
    enum { HALF_PIXEL, PYTORCH, ASYMMETRIC, CORNERS, TENSORFLOW };
    static const char *const MODES[] = {"half_pixel",    "pytorch_half_pixel",   "asymmetric",
                                        "align_corners", "tf_half_pixel_for_nn", NULL};
    const size_t mode = choice_of(c, "coordinate_transformation_mode", MODES);
    expr *i = op_range(c->graph, count);
    if (count == 1 && (mode == PYTORCH || mode == CORNERS))
        return i;
    if (mode == CORNERS)
        return op_pair(PAIR_QUOTIENT, op_affine(i, (double)length - 1, 0), op_scalar(c->graph, (double)count - 1));
    expr *centres = op_pair(PAIR_QUOTIENT, op_affine(i, 1, mode == ASYMMETRIC ? 0 : 0.5), op_scalar(c->graph, scale));
    return op_affine(centres, 1, mode <= PYTORCH ? -0.5 : 0);
}

static expr *resize_axis(call *c, expr *x, int64_t axis, size_t count, double scale)
{
    static const char *const ROUNDINGS[] = {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil", NULL};
    static const function ROUND[] = {FN_CEIL, FN_FLOOR, FN_FLOOR, FN_CEIL};
    static const double SHIFT[] = {-0.5, 0.5, 0, 0};
    const size_t length = expr_size(x, axis), rounding = choice_of(c, "nearest_mode", ROUNDINGS);
    expr *at = op_apply_with(FN_CLIP, resized_positions(c, length, count, scale), 0, (double)length - 1);
    if (!choice_of(c, "mode", (const char *[]){"nearest", "linear", NULL}))
        return op_gather(x, axis, op_apply(ROUND[rounding], op_affine(at, 1, SHIFT[rounding])));
    x = op_move_axis(x, axis, -1);
    expr *left = op_apply(FN_FLOOR, at), *share = op_subtract(at, left);
    expr *y = op_add(op_multiply(op_gather(x, -1, left), op_affine(share, -1, 1)),
                     op_multiply(op_gather(x, -1, op_apply(FN_CEIL, at)), share));
    return op_move_axis(y, -1, axis);
}

static expr *resize(call *c)
{
    expr *x = operand(c, 0);
    const bool by_size = optional(c, 3) && optional(c, 3)->count;
    const onnx_integers axes = integers_of(c, "axes", SIZE_MAX);
    choice_of(c, "keep_aspect_ratio_policy", (const char *[]){"stretch", NULL});
    if (c->opset < 11 || integer(c, "antialias", 0))
        return unsupported(c, "antialiasing, or this operator before opset 11,");
    expr *given = operand(c, by_size ? 3 : 2);
    const double *values =
        known_values(c, given->count == (axes.count ? axes.count : x->shape.rank) ? given : misfit(c));
    for (size_t i = 0; values && i < given->count; i++) {
        const int64_t axis = axes.count ? axes.items[i] : (int64_t)i;
        const double length = (double)expr_size(x, axis), scale = by_size ? values[i] / length : values[i];
        if (scale != 1)
            x = resize_axis(c, x, axis, (size_t)onnx_bounded(by_size ? values[i] : floor(length * scale)), scale);
    }
    return x;
}

const onnx_operator INDEX_OPERATORS[] = {
    {"Gather", gather, 2, "axis", 0},
    {"GatherElements", gather_places, 2, "axis", ENTRIES},
    {"GatherND", gather_places, 2, "batch_dims", SLICES},
    {"ScatterElements", scatter, 3, "axis reduction", ENTRIES},
    {"ScatterND", scatter, 3, "reduction", SLICES},
    {"OneHot", one_hot, 3, "axis", 0},
    {"Trilu", triangle, 2, "upper", 0},
    {"ReverseSequence", reverse_sequence, 2, "batch_axis time_axis", 0},
    {"Resize", resize, 4,
     "antialias axes coordinate_transformation_mode cubic_coeff_a exclude_outside extrapolation_value "
     "keep_aspect_ratio_policy mode nearest_mode",
     0},
    {0},
};

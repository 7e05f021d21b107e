/* What only moves entries about. Each says where the axis of time goes. */
#include "io/keras/lower.h"

int axis_without(int axis, unsigned dropped)
{
    if (axis == NO_AXIS || dropped >> axis & 1)
        return NO_AXIS;
    return axis - __builtin_popcount(dropped & ((1U << axis) - 1));
}

expr *keras_identity(keras_use *c)
{
    return c->in.x;
}

expr *keras_cast(keras_use *c)
{
    const char *type = json_string_value(setting_of(c, "dtype"));
    if (type && strstr(type, "float"))
        return c->in.x;
    if (type && strstr(type, "int"))
        return op_apply(FN_TRUNCATE, c->in.x);
    return same_text(type, "bool") ? op_nonzero(c->in.x) : keras_refuse(c, "its type");
}

expr *keras_flatten(keras_use *c)
{
    expr *x = has_setting(c, "data_format", "channels_first") ? op_move_axis(c->in.x, 1, -1) : c->in.x;
    const size_t batch = expr_size(x, 0);
    c->out->time_axis = NO_AXIS;
    return op_reshape(x, DIMS(batch, batch ? x->count / batch : 0));
}

/* Appends the sizes in `list`. One that is -1 or None takes what is left of `count` entries. */
static dims read_shape(const keras_use *c, dims shape, const json_t *list, size_t count)
{
    if (!json_is_array(list) || shape.rank + json_array_size(list) > GRAPH_MAX_RANK) {
        keras_refuse(c, "a shape that is not a short, fixed list");
        return shape;
    }
    size_t *open = NULL;
    for (size_t i = 0; i < json_array_size(list); i++) {
        const int64_t size = json_is_null(json_array_get(list, i)) ? -1 : integer_at(c, list, i, 0);
        open = size < 0 ? &shape.size[shape.rank] : open;
        shape.size[shape.rank++] = size < 0 ? 1 : (size_t)size;
    }
    for (size_t axis = 0; axis < shape.rank; axis++)
        count /= shape.size[axis] ? shape.size[axis] : 1;
    if (open)
        *open = count;
    return shape;
}

/* Time stays the axis after the batch, which may now count frames of steps, unless all becomes one axis. */
expr *keras_reshape(keras_use *c)
{
    expr *x = c->in.x;
    if (is_kind(c->call, "BroadcastTo"))
        return op_expand(x, read_shape(c, (dims){0}, setting_of(c, "shape"), 1));
    const json_t *target = setting_of(c, setting_of(c, "newshape") ? "newshape" : "shape");
    const dims shape = is_function(c->call)
                           ? read_shape(c, (dims){0}, target, x->count)
                           : read_shape(c, DIMS(expr_size(x, 0)), setting_of(c, "target_shape"), x->count);
    const int time = c->in.time_axis;
    const bool stays = time != NO_AXIS && (size_t)time < shape.rank &&
                       memcmp(shape.size, x->shape.size, ((size_t)time + 1) * sizeof *shape.size) == 0;
    c->out->time_axis = stays ? time : time == 1 && shape.rank > 2 ? 1 + (shape.size[1] == 1) : NO_AXIS;
    return op_reshape(x, shape);
}

expr *keras_permute(keras_use *c)
{
    const bool is_layer = !is_function(c->call);
    const json_t *list = setting_of(c, is_layer ? "dims" : setting_of(c, "perm") ? "perm" : "axes");
    const size_t rank = c->in.x->shape.rank;
    size_t order[GRAPH_MAX_RANK] = {0};
    c->out->time_axis = NO_AXIS;
    for (size_t axis = 0; axis < rank; axis++) {
        if (axis || !is_layer)
            order[axis] = expr_axis(c->in.x, integer_at(c, list, axis - is_layer, (int64_t)(rank - 1 - axis)));
        if ((int)order[axis] == c->in.time_axis)
            c->out->time_axis = (int)axis;
    }
    return op_transpose(c->in.x, order);
}

expr *keras_repeat(keras_use *c)
{
    expr *x = c->in.x;
    require_rank(c, x, 2);
    c->out->time_axis = 1;
    return op_expand(op_unsqueeze(x, 1),
                     DIMS(expr_size(x, 0), (size_t)integer_of(c, setting_of(c, "n")), expr_size(x, 1)));
}

expr *keras_expand(keras_use *c)
{
    const int64_t axis = integer_of(c, setting_of(c, "axis"));
    expr *y = op_unsqueeze(c->in.x, axis);
    c->out->time_axis = c->in.time_axis + (c->in.time_axis >= (int)expr_axis(y, axis));
    return y;
}

/* With no axis given, the batch stays, though it is of one here. */
expr *keras_squeeze(keras_use *c)
{
    const json_t *given = setting_of(c, "axis");
    unsigned axes = given ? axis_set(c, c->in.x, given) : 0;
    for (size_t axis = 1; !given && axis < c->in.x->shape.rank; axis++)
        axes |= (unsigned)(c->in.x->shape.size[axis] == 1) << axis;
    c->out->time_axis = axis_without(c->in.time_axis, axes);
    return op_squeeze(c->in.x, axes);
}

static expr *slice(const keras_use *c, expr *x, int axis, const json_t *range)
{
    const json_t *ends = json_object_get(range, "config") ? json_object_get(range, "config") : range;
    const int64_t step = integer_at(c, json_object_get(ends, "step"), 0, 1), far = step > 0 ? INT32_MAX : -INT32_MAX;
    if (!json_object_get(ends, "start"))
        return keras_refuse(c, "its kind of index");
    return op_slice_between(x, axis, integer_at(c, json_object_get(ends, "start"), 0, -far),
                            integer_at(c, json_object_get(ends, "stop"), 0, far), step);
}

static bool is_ellipsis(const json_t *item)
{
    return same_text(keras_text(item, "class_name"), "__ellipsis__");
}

/* x[...] with numbers, slices, None and an ellipsis. */
expr *keras_index(keras_use *c)
{
    expr *x = c->in.x;
    const json_t *key = argument_of(c, 1, "slice_spec");
    const size_t count = json_is_array(key) ? json_array_size(key) : 1;
    int axis = 0, time = c->in.time_axis, spanned = (int)x->shape.rank;
    for (size_t i = 0; i < count && count <= 2 * (size_t)GRAPH_MAX_RANK; i++) {
        const json_t *item = json_is_array(key) ? json_array_get(key, i) : key;
        spanned -= keras_is_given(item) && !is_ellipsis(item);
    }
    for (size_t i = 0; i < count && !graph_status(c->graph, NULL); i++) {
        const json_t *item = json_is_array(key) ? json_array_get(key, i) : key;
        if (spanned < 0 || count > 2 * (size_t)GRAPH_MAX_RANK)
            return graph_fail(c->graph, VG_BAD_DATA, "it has more indices than axes");
        if (is_ellipsis(item)) {
            axis += spanned;
        } else if (json_is_object(item)) {
            x = slice(c, x, axis++, item);
        } else if (keras_is_given(item)) {
            time = time == axis ? NO_AXIS : time - (time > axis);
            x = op_at(x, axis, integer_of(c, item));
        } else {
            time += time >= axis;
            x = op_unsqueeze(x, axis++);
        }
    }
    c->out->time_axis = time;
    return x;
}

/* Into equal pieces, or at given places. TensorFlow gives the pieces' sizes in place of those. */
expr *keras_split(keras_use *c)
{
    const bool by_sizes = is_kind(c->call, "tf.split");
    const json_t *cuts = setting_of(c, by_sizes ? "num_or_size_splits" : "indices_or_sections");
    const int64_t axis = integer_at(c, setting_of(c, "axis"), 0, 0), length = (int64_t)expr_size(c->in.x, axis);
    const int64_t count = json_is_array(cuts) ? (int64_t)json_array_size(cuts) + !by_sizes : integer_of(c, cuts);
    if (count < 1 || count > KERAS_MAX_OUTPUTS || (!json_is_array(cuts) && length % count))
        return keras_refuse(c, "its number of pieces");
    for (int64_t i = 0, start = 0, end; i < count; i++, start = end) {
        end = i + 1 == count         ? length
              : !json_is_array(cuts) ? start + length / count
                                     : integer_at(c, cuts, (size_t)i, 0) + (by_sizes ? start : 0);
        c->out[i] = (keras_value){.x = op_slice(c->in.x, axis, (size_t)start, (size_t)(end - start), 1),
                                  .time_axis = c->in.time_axis};
    }
    c->out_count = (size_t)count;
    return c->out->x;
}

expr *fold_steps(expr *x)
{
    dims shape = {1, {expr_size(x, 0) * expr_size(x, 1)}};
    for (size_t axis = 2; axis < x->shape.rank; axis++)
        shape.size[shape.rank++] = x->shape.size[axis];
    return op_reshape(x, shape);
}

expr *unfold_steps(expr *x, size_t batch, size_t steps)
{
    dims shape = op_unsqueeze(x, 0)->shape;
    shape.size[0] = batch;
    shape.size[1] = steps;
    return op_reshape(x, shape);
}

expr *keras_fold(keras_use *c)
{
    c->out->mask = c->in.mask ? fold_steps(c->in.mask) : NULL;
    c->out->time_axis = NO_AXIS;
    return fold_steps(c->in.x);
}

/* Keras 2 takes the inner layer's mask, or else keeps a step that has anything kept in it. Keras 3 passed the outer
 * mask on, and since 3.16 drops it. */
expr *keras_unfold(keras_use *c)
{
    const keras_value outer = value_of(c, json_array_get(c->call->arguments, 1));
    const size_t batch = expr_size(outer.x, 0), steps = expr_size(outer.x, 1);
    if (c->version >= 300)
        c->out->mask = c->version < KERAS_RNN_DROPS_MASK ? outer.mask : NULL;
    else if (c->in.mask)
        c->out->mask = unfold_steps(c->in.mask, batch, steps);
    else if (outer.mask)
        c->out->mask = op_any(outer.mask, ((1U << outer.mask->shape.rank) - 1) & ~3U);
    c->out->time_axis = outer.time_axis == 1 ? 1 : NO_AXIS;
    c->out->hidden = c->in.hidden ? unfold_steps(c->in.hidden, batch, steps) : NULL;
    return unfold_steps(c->in.x, batch, steps);
}

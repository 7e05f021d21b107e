#include "graph/loop.h"

#include <math.h>

#include "base/memory.h"

size_t dims_count_in(dims shape, size_t first, size_t end)
{
    size_t count = 1;
    for (size_t axis = first; axis < end && axis < shape.rank; axis++)
        count *= shape.size[axis];
    return count;
}

size_t dims_count(dims shape)
{
    return dims_count_in(shape, 0, shape.rank);
}

strided row_major(dims shape)
{
    strided at = {0};
    ptrdiff_t stride = 1;
    for (size_t axis = shape.rank; axis--; stride *= (ptrdiff_t)shape.size[axis])
        at.stride[axis] = stride;
    return at;
}

ptrdiff_t view_offset(dims shape, const strided *at, size_t index)
{
    ptrdiff_t offset = at->offset;
    for (size_t axis = shape.rank; index && axis--; index /= shape.size[axis])
        offset += (ptrdiff_t)(index % shape.size[axis]) * at->stride[axis];
    return offset;
}

static void swap_axes(loop *l, size_t a, size_t b)
{
    const size_t size = l->shape.size[a];
    l->shape.size[a] = l->shape.size[b];
    l->shape.size[b] = size;
    for (size_t v = 0; v < VIEWS; v++) {
        const ptrdiff_t stride = l->at[v].stride[a];
        l->at[v].stride[a] = l->at[v].stride[b];
        l->at[v].stride[b] = stride;
    }
}

static void move_to_end(loop *l, size_t axis)
{
    for (; axis + 1 < l->shape.rank; axis++)
        swap_axes(l, axis, axis + 1);
}

/* The sum of the views' strides, each counted up to `most`. */
static double distance(const loop *l, size_t axis, double most)
{
    double sum = 0;
    for (size_t v = 0; v < VIEWS; v++)
        sum += fmin(fabs((double)l->at[v].stride[axis]), most);
    return sum;
}

static bool continues_next(const loop *l, size_t axis)
{
    for (size_t v = 0; v < VIEWS; v++)
        if (l->at[v].stride[axis] != l->at[v].stride[axis + 1] * (ptrdiff_t)l->shape.size[axis + 1])
            return false;
    return true;
}

static void drop_axis(loop *l, size_t axis)
{
    move_to_end(l, axis);
    l->shape.rank--;
}

/* Roughly, the time for each entry of strips along this axis. */
static double strip_cost(const loop *l, size_t axis)
{
    return distance(l, axis, 4) + 60 / (double)l->shape.size[axis];
}

void loop_simplify(loop *l)
{
    const size_t count = dims_count(l->shape);
    if (count <= 1) {
        l->shape = DIMS(count);
        for (size_t v = 0; v < VIEWS; v++)
            l->at[v].stride[0] = 1;
        return;
    }
    for (size_t axis = l->shape.rank; axis--;)
        if (l->shape.size[axis] == 1)
            drop_axis(l, axis);
    for (size_t axis = 1; axis < l->shape.rank; axis++)
        for (size_t at = axis; at && distance(l, at - 1, INFINITY) < distance(l, at, INFINITY); at--)
            swap_axes(l, at - 1, at);
    for (size_t axis = l->shape.rank - 1; axis--;)
        if (continues_next(l, axis)) {
            l->shape.size[axis + 1] *= l->shape.size[axis];
            drop_axis(l, axis);
        }
    size_t best = 0;
    for (size_t axis = 1; axis < l->shape.rank; axis++)
        if (strip_cost(l, axis) <= strip_cost(l, best))
            best = axis;
    move_to_end(l, best);
}

loop loop_over(const expr *x)
{
    loop l = {.shape = x->shape, .at = {x->at, [RESULT] = row_major(x->shape)}};
    loop_simplify(&l);
    return l;
}

strip first_strip(const loop *l)
{
    const size_t last = l->shape.rank - 1;
    strip s = {.count = min_size(STRIP, l->shape.size[last])};
    for (size_t v = 0; v < VIEWS; v++) {
        s.offset[v] = l->at[v].offset;
        s.stride[v] = l->at[v].stride[last];
    }
    return s;
}

void next_strip(const loop *l, strip *s)
{
    const size_t last = l->shape.rank - 1;
    for (size_t axis = last + 1, step = s->count; axis--; step = 1) {
        const bool wraps = s->index[axis] + step == l->shape.size[axis];
        const ptrdiff_t move = wraps ? -(ptrdiff_t)s->index[axis] : (ptrdiff_t)step;
        s->index[axis] += (size_t)move;
        for (size_t v = 0; v < VIEWS; v++)
            s->offset[v] += move * l->at[v].stride[axis];
        if (!wraps) {
            s->count = min_size(STRIP, l->shape.size[last] - s->index[last]);
            return;
        }
    }
    s->count = 0;
}

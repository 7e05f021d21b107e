/* Gives a whole model its inputs, lowers it, and takes y from its output. */
#include <stdio.h>

#include "base/memory.h"
#include "io/whole/feed.h"

/* Each open length becomes 1. */
static dims closed(dims shape)
{
    for (size_t axis = 0; axis < shape.rank; axis++)
        shape.size[axis] += !shape.size[axis];
    return shape;
}

/* The shape of one sequence, or one step, with this many entries. The last open axis of features takes the slack. */
static dims shape_for(const feed *f, size_t steps, size_t count)
{
    const port *p = &f->fed;
    dims shape = closed(p->shape);
    int open = f->by_steps && p->time_axis != NO_AXIS && !p->shape.size[p->time_axis] ? p->time_axis : NO_AXIS;
    for (int axis = 0; axis < (int)shape.rank; axis++) {
        if (axis == p->batch_axis)
            shape.size[axis] = 1;
        else if (axis == p->time_axis && !f->by_steps)
            shape.size[axis] = steps;
        else if (!p->shape.size[axis] && axis != p->time_axis)
            open = axis;
    }
    if (open != NO_AXIS && dims_count(shape))
        shape.size[open] = count / dims_count(shape);
    return shape;
}

static expr *as_fed(const feed *f, const wiring *w)
{
    const port *p = &f->fed;
    dims shape = shape_for(f, w->steps, w->input->count);
    expr *x;
    if (f->by_steps || p->time_axis == NO_AXIS) {
        x = op_reshape(w->input, shape);
    } else {
        dims time_first = shape;
        memmove(time_first.size + 1, shape.size, (size_t)p->time_axis * sizeof *shape.size);
        time_first.size[0] = w->steps;
        x = op_move_axis(op_reshape(w->input, time_first), 0, p->time_axis);
    }
    if (p->batch_axis != NO_AXIS)
        shape.size[p->batch_axis] = w->batch;
    return op_expand(x, shape);
}

/* One number fills the shape. An array keeps its own shape if it has the input's rank. */
static lowered held_input(wiring *w, const port *p, const vg_array *held)
{
    graph *g = w->lowering.graph;
    dims shape = closed(p->shape);
    if (p->time_axis != NO_AXIS && !p->time_guessed && !p->shape.size[p->time_axis])
        shape.size[p->time_axis] = w->steps;
    const size_t count = vg_array_count(held);
    if (count > 1 && (held->rank == shape.rank || !p->has_shape) && count != dims_count(shape)) {
        shape.rank = held->rank;
        memcpy(shape.size, held->shape, sizeof held->shape);
    }
    expr *values = op_constant(g, DIMS(count), held->values);
    char where[256];
    snprintf(where, sizeof where, "--set %.200s", p->name);
    return lowering_settle(&w->lowering, count == 1 ? op_expand(op_at(values, 0, 0), shape) : op_reshape(values, shape),
                           where);
}

static lowered open_input(const feed *f, wiring *w, const port *p)
{
    graph_fail(
        w->lowering.graph, VG_BAD_CALL,
        "the model also takes the input '%s', of shape %s. Give it with --set '%s=VALUE', as a number or a file%s",
        p->name, port_shape_text(p).text, p->name,
        f->model->may_carry_state && !p->integers ? "; or, if it is a state, name its output with --carry" : "");
    return lowering_settle(&w->lowering, NULL, NULL);
}

static size_t state_size(const feed *f, size_t input)
{
    const dims shape = closed(f->model->inputs.items[input].shape);
    return f->roles[input].is_state ? dims_count(shape) : 0;
}

static void make_inputs(const feed *f, wiring *w, lowered *inputs)
{
    graph *g = w->lowering.graph;
    size_t total = 0, used = 0;
    for (size_t i = 0; i < f->model->inputs.count; i++)
        total += state_size(f, i);
    w->state = f->by_steps ? op_input(g, DIMS(total)) : NULL;
    for (size_t i = 0; i < f->model->inputs.count; used += state_size(f, i++)) {
        const port *p = &f->model->inputs.items[i];
        if (i == f->input)
            inputs[i] = lowering_settle(&w->lowering, as_fed(f, w), "the input does not fit the model");
        else if (f->roles[i].held.values)
            inputs[i] = held_input(w, p, &f->roles[i].held);
        else if (!f->roles[i].is_state)
            inputs[i] = open_input(f, w, p);
        else
            inputs[i] = lowering_settle(
                &w->lowering,
                w->state ? op_reshape(op_slice(w->state, 0, used, state_size(f, i), 1), closed(p->shape))
                         : op_expand(op_scalar(g, 0), closed(p->shape)),
                p->name);
    }
}

/* One sequence's part of an output, with a row for each of its steps. */
static expr *as_rows(const wiring *w, const lowered_output *output, expr *y)
{
    if (w->batch > 1 && (output->batch_axis == NO_AXIS || expr_size(y, output->batch_axis) != w->batch))
        return graph_fail(y->graph, VG_UNSUPPORTED,
                          "the batch cannot be found in it; export the model with a batch of 1");
    if (w->batch > 1)
        y = op_slice(y, output->batch_axis, 0, 1, 1);
    if (!y->count)
        return graph_fail(y->graph, VG_BAD_DATA, "it is empty for an input of this length");
    const size_t steps = w->has_steps ? expr_size(y, output->time_axis) : 1;
    return op_reshape(w->has_steps ? op_move_axis(y, output->time_axis, 0) : y,
                      DIMS(steps, y->count / max_size(steps, 1)));
}

static lowered next_state(const feed *f, wiring *w)
{
    graph *g = w->lowering.graph;
    expr **parts = graph_allocate(g, f->state_count, sizeof(expr *));
    for (size_t i = 0, count = 0; parts && i < f->model->inputs.count; i++) {
        if (!f->roles[i].is_state)
            continue;
        const lowered next = w->lowering.outputs[f->roles[i].next].result;
        if (!next.value)
            return next;
        if (next.value->count != state_size(f, i))
            graph_fail(g, VG_UNSUPPORTED, "the state '%s' has %zu entries, but its next value '%s' has %zu",
                       f->model->inputs.items[i].name, state_size(f, i), f->model->outputs.items[f->roles[i].next].name,
                       next.value->count);
        parts[count++] = op_reshape(next.value, DIMS(next.value->count));
    }
    return lowering_settle(&w->lowering, parts ? op_concat(parts, f->state_count, 0) : NULL, NULL);
}

static void take_outputs(const feed *f, wiring *w)
{
    const lowered_output *output = &w->lowering.outputs[f->output];
    expr *embedded = w->lowering.embedded;
    w->x = !embedded ? w->input : f->by_steps ? op_reshape(embedded, DIMS(embedded->count)) : embedded;
    const lowered next = f->by_steps ? next_state(f, w) : output->result;
    w->next = f->by_steps ? next.value : NULL;
    w->output = next.value ? output->result : next;
    if (!w->output.value)
        return;
    w->has_steps = !f->by_steps && output->time_axis != NO_AXIS;
    expr *steps = as_rows(w, output, output->result.value);
    w->y = output->hidden ? as_rows(w, output, output->hidden) : steps;
    w->output = lowering_settle(&w->lowering, steps, "the model's output");
}

vg_status wire(const feed *f, watch part, size_t steps, size_t width, wiring *w, vg_error *error)
{
    const whole *model = f->model;
    graph *g = graph_create();
    *w = (wiring){.lowering.graph = g, .steps = f->by_steps ? 1 : steps, .batch = 1};
    if (!g)
        return out_of_memory(error, "the graph");
    if (f->fed.batch_axis != NO_AXIS)
        w->batch = max_size(f->fed.shape.size[f->fed.batch_axis], 1);
    lowered *inputs = graph_allocate(g, model->inputs.count, sizeof *inputs);
    w->input = op_input(g, f->by_steps ? DIMS(width) : DIMS(steps, width));
    w->lowering =
        (lowering){.graph = g,
                   .inputs = inputs,
                   .outputs = graph_allocate(g, model->outputs.count, sizeof(lowered_output)),
                   .watched = part.plan,
                   .network = part.network,
                   .cut = part.cut,
                   .layers = graph_allocate(g, part.plan ? part.plan->layers.count : 1, sizeof(watched_layer)),
                   .fed = &f->fed};
    vg_status status = graph_status(g, error);
    if (status)
        return status;
    make_inputs(f, w, inputs);
    w->lowering.fed_value = inputs[f->input].value;
    if (!w->lowering.fed_value)
        return VG_FAIL(error, inputs[f->input].status, "%s", inputs[f->input].reason);
    model->lower(model, &w->lowering);
    if (!graph_status(g, NULL))
        take_outputs(f, w);
    return graph_status(g, error);
}

vg_status wire_for(const feed *f, watch part, const vg_sequence *sequence, wiring *w, vg_error *error)
{
    if (w->run && (w->state || w->steps == sequence->steps))
        return VG_OK;
    wiring_free(w);
    return wire(f, part, sequence->steps, sequence->width, w, error);
}

vg_status wiring_prepare(wiring *w, expr_list sources, expr_list results, vg_error *error)
{
    graph *g = w->lowering.graph;
    if (w->state && !w->next)
        return VG_FAIL(error, w->output.status, "%s", w->output.reason);
    w->result_count = results.count + (w->state != NULL);
    expr **all = graph_allocate(g, w->result_count, sizeof(expr *));
    w->values = graph_allocate(g, w->result_count, sizeof *w->values);
    w->carried = graph_allocate(g, w->state ? w->state->count + 1 : 1, sizeof *w->carried);
    for (size_t i = 0; all && w->values && i < w->result_count; i++) {
        all[i] = i < results.count ? results.items[i] : w->next;
        w->values[i] = graph_allocate(g, all[i]->count + 1, sizeof(double));
    }
    const graph_ends ends = {.inputs = {(expr *[]){w->input, w->state}, w->state ? 2 : 1},
                             .sources = sources,
                             .results = {all, w->result_count}};
    return graph_run_create(g, ends, &w->run, error);
}

vg_status wiring_run(wiring *w, const vg_sequence *sequence, size_t call, vg_error *error)
{
    const double *before = call ? w->values[w->result_count - 1] : sequence->state;
    for (size_t i = 0; w->state && i < w->state->count; i++)
        w->carried[i] = before ? before[i] : 0;
    return graph_forward(w->run, (const double *[]){sequence->values + call * sequence->width, w->carried}, w->values,
                         error);
}

void wiring_free(wiring *w)
{
    graph_run_free(w->run);
    graph_free(w->lowering.graph);
    *w = (wiring){0};
}

/* A graph's inputs and outputs, and which of an input's axes are the batch and time. */
#include <strings.h>

#include "io/onnx/layout.h"

static port port_of(const onnx_value *value)
{
    const onnx_declaration declared = onnx_declared(value);
    port made = {.name = value->name,
                 .has_shape = declared.has_shape,
                 .shape.rank = declared.rank,
                 .integers = is_integral(declared.type),
                 .batch_axis = NO_AXIS,
                 .time_axis = NO_AXIS};
    memcpy(made.shape.size, declared.shape, sizeof declared.shape);
    return made;
}

/* The first open axis whose name begins with one of these words, or is the letter. */
static int named_axis(const onnx_value *value, const char *letters, const char *const *words)
{
    const onnx_declaration declared = onnx_declared(value);
    for (size_t axis = 0; axis < declared.rank; axis++) {
        const byte_span name = declared.axis_names[axis];
        bool fits = name.size == 1 && *name.data && strchr(letters, *name.data);
        for (const char *const *word = words; *word; word++)
            fits |= name.size >= strlen(*word) && strncasecmp((const char *)name.data, *word, strlen(*word)) == 0;
        if (fits)
            return (int)axis;
    }
    return NO_AXIS;
}

static port *source_of(const evaluator *e, const onnx_value *value)
{
    return value ? (port *)e->slots[value->index].origin.source : NULL;
}

/* A node that takes x with time and the batch at these of its three axes. The first such node counts. */
static void learn_axes(const evaluator *e, const onnx_value *x, size_t time, size_t batch)
{
    port *input = source_of(e, x);
    const lineage *origin = input ? &e->slots[x->index].origin : NULL;
    if (!input || input->time_axis != NO_AXIS || origin->rank != 3 || origin->holds[time] < 0)
        return;
    input->time_axis = origin->holds[time];
    /* A frame's samples, which convolutions have brought down to one, can stand where a node takes its batch. */
    const int axis = origin->holds[batch];
    const bool is_frame = axis + 1 == (int)input->shape.rank && !input->embedding;
    input->batch_axis = axis < 0 || is_frame ? NO_AXIS : axis;
}

static void learn_from_recurrence(const evaluator *e, const onnx_node *node)
{
    const bool batch_first = onnx_integer(node, "layout", 0);
    learn_axes(e, onnx_input(node, ONNX_X), batch_first, !batch_first);
}

/* A spectrogram is reshaped on its way to a recurrence, and only real shapes show which of its axes lasts. */
static void learn_by_trial(const evaluator *constants, port *input, const onnx_value *declared, const onnx_node *node)
{
    enum { OPEN_LENGTH = 256 };
    lowering trial = {.graph = graph_create()};
    evaluator e;
    if (trial.graph && evaluator_start(&e, &trial, constants->file, constants->plans)) {
        dims shape = input->shape;
        for (size_t axis = 0; axis < shape.rank; axis++)
            if (!shape.size[axis])
                shape.size[axis] = axis ? OPEN_LENGTH : 1;
        e.slots[declared->index] = (slot){.it = lowering_settle(&trial, op_input(trial.graph, shape), NULL),
                                          .done = true,
                                          .origin = lineage_of_input(input, shape.rank)};
        evaluate(&e, onnx_input(node, ONNX_X));
        for (size_t i = 0; i < node->index; i++)
            trace_node(&e, e.file->graph->nodes.items[i]);
        learn_from_recurrence(&e, node);
        if (input->time_axis > 0)
            input->batch_axis = 0;
    }
    graph_free(trial.graph);
}

static void learn_embedding(const evaluator *e, const onnx_node *node)
{
    const onnx_value *table = onnx_input(node, 0);
    port *input = source_of(e, onnx_input(node, 1));
    if (input && !input->embedding && table && table->constant.rank == 2 && !is_integral(table->constant.type) &&
        onnx_integer(node, "axis", 0) == 0 && (input->shape.rank <= 2 || input->shape.size[input->shape.rank - 1] == 1))
        input->embedding = table->name;
}

/* As most models have it: [B, T, d], or [T, 1, d], or [1, T], or [T, d]. */
static int usual_time_axis(const port *input, int batch)
{
    const dims *shape = &input->shape;
    if (shape->rank < 2)
        return 0;
    if (shape->rank == 2)
        return input->embedding ? shape->size[1] != 1 && batch != 1 : shape->size[0] == 1 || batch == 0;
    for (size_t axis = 1; axis + 1 < shape->rank; axis++)
        if (shape->size[axis] != 1 && (int)axis != batch)
            return (int)axis;
    return shape->size[0] == 1 || batch == 0 ? 1 + (shape->size[shape->rank - 1] == 0) : 0;
}

static void settle_axes(port *input, const onnx_value *value)
{
    const int batch = named_axis(value, "bB", (const char *[]){"batch", NULL});
    if (input->time_axis != NO_AXIS || !input->shape.rank)
        return;
    input->time_axis = named_axis(value, "tTlL", (const char *[]){"time", "seq", "step", "frame", "len", NULL});
    input->time_guessed = input->time_axis == NO_AXIS && input->shape.rank > 1;
    if (input->time_axis == NO_AXIS)
        input->time_axis = usual_time_axis(input, batch);
    if (batch != NO_AXIS && batch != input->time_axis)
        input->batch_axis = batch;
    else if (input->time_axis > 0 || input->shape.rank > (input->embedding ? 1U : 2U))
        input->batch_axis = input->time_axis == 0;
}

static void describe_reading(const evaluator *e, const whole *model, part_plan *plan)
{
    const onnx_value *value = onnx_input(plan->site, ONNX_X);
    const port *input = source_of(e, value);
    if (input) {
        plan->port = (size_t)(input - model->inputs.items);
        plan_record_steps(plan, input->time_axis == NO_AXIS ? 0 : input->shape.size[input->time_axis]);
    }
    while (value && only_rearranges(value->producer))
        value = onnx_input(value->producer, 0);
    const onnx_node *before = value ? value->producer : NULL;
    vg_front_end *front = &plan->part.front_end;
    if (input && onnx_is(before, "Gather") && onnx_input(before, 0) && onnx_input(before, 0)->name == input->embedding)
        *front = (vg_front_end){.embedding = input->embedding, .embedding_recorded = true};
    else if (before)
        front->other =
            arena_print(&e->file->memory, "%s '%s'", before->operation, *before->name ? before->name : value->name);
}

/* A recurrence is surer evidence than a convolution. */
static void learn_from_nodes(evaluator *e, const whole *model)
{
    const struct onnx_graph *onnx = e->file->graph;
    bool has_tried = false;
    for (size_t i = 0; i < onnx->nodes.count; i++) {
        const onnx_node *node = onnx->nodes.items[i];
        trace_node(e, node);
        port *input = e->plans[i] ? source_of(e, onnx_input(node, ONNX_X)) : NULL;
        if (input)
            learn_from_recurrence(e, node);
        if (input && input->time_axis == NO_AXIS && input->shape.rank > 3 && !has_tried) {
            learn_by_trial(e, input, onnx->inputs.items[input - model->inputs.items], node);
            has_tried = true;
        }
        if (onnx_is(node, "Gather"))
            learn_embedding(e, node);
    }
    for (size_t i = 0; i < onnx->nodes.count; i++)
        if (onnx_is(onnx->nodes.items[i], "Conv"))
            learn_axes(e, onnx_input(onnx->nodes.items[i], 0), 2, 0);
}

void describe_ports(evaluator *e, whole *model)
{
    const struct onnx_graph *onnx = e->file->graph;
    arena *memory = &e->file->memory;
    for (size_t i = 0; i < onnx->inputs.count; i++)
        (void)APPEND(memory, model->inputs, port_of(onnx->inputs.items[i]));
    for (size_t i = 0; i < onnx->main.outputs.count; i++)
        (void)APPEND(memory, model->outputs, port_of(onnx->main.outputs.items[i]));
    for (size_t i = 0; i < model->inputs.count; i++) {
        const port *input = &model->inputs.items[i];
        e->slots[onnx->inputs.items[i]->index].origin = lineage_of_input(input, input->shape.rank);
    }
    learn_from_nodes(e, model);
    for (size_t i = 0; i < model->inputs.count; i++)
        settle_axes(&model->inputs.items[i], onnx->inputs.items[i]);
    for (size_t i = 0; i < onnx->nodes.count; i++)
        if (e->plans[i])
            describe_reading(e, model, e->plans[i]);
}

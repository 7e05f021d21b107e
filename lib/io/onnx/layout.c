/* The ONNX layout: its recurrent parts, and its graph from the inputs to the outputs. */
#include "io/onnx/layout.h"

typedef struct {
    container *file;
    part_plan **plans;
} onnx_model;

/* The axis that descends from this one of the model's input, or else the first of this length that may. */
static int find_axis(const slot *output, const lowering *l, int axis, int other)
{
    const lineage *origin = &output->origin;
    const bool is_time = axis == l->fed->time_axis;
    int found = NO_AXIS;
    for (int i = (int)origin->rank - 1; i >= 0 && axis != NO_AXIS; i--) {
        if (origin->holds[i] == axis || (is_time && origin->holds[i] == AXIS_STEPS))
            return i;
        const bool is_as_long = output->it.value->shape.size[i] == l->fed_value->shape.size[axis];
        if (origin->holds[i] == AXIS_UNKNOWN && is_as_long && i != other && found != axis)
            found = i;
    }
    return found;
}

/* In a language model, what the last product takes. */
static expr *before_vocabulary(const evaluator *e, const onnx_value *value)
{
    dims shape = e->slots[value->index].it.value->shape;
    if (!e->lowering->embedded || !shape.rank || shape.size[shape.rank - 1] != e->lowering->vocabulary)
        return NULL;
    const onnx_node *node = value->producer;
    for (; node && is_word_in(node->operation, "Softmax LogSoftmax Add Reshape Identity Cast");
         node = value->producer) {
        const bool is_second = e->slots[onnx_input(node, 0)->index].it.value->constant;
        if (onnx_is(node, "Add") &&
            !(onnx_input(node, 1) && e->slots[onnx_input(node, !is_second)->index].it.value->constant))
            return NULL;
        value = onnx_input(node, onnx_is(node, "Add") && is_second);
    }
    if (!onnx_is(node, "MatMul") && !onnx_is(node, "Gemm"))
        return NULL;
    expr *hidden = e->slots[onnx_input(node, 0)->index].it.value;
    shape.size[shape.rank - 1] = expr_size(hidden, -1);
    return lowering_settle(e->lowering, op_reshape(hidden, shape), NULL).value;
}

static void explain_loops(evaluator *e)
{
    for (size_t i = 0; i < e->file->graph->nodes.count; i++) {
        const onnx_body *body = e->plans[i] ? e->file->graph->nodes.items[i]->within : NULL;
        while (body && onnx_is(body->owner, "If"))
            body = body->owner->within;
        if (body && onnx_output(body->owner, 0))
            lowering_miss(e->lowering, e->plans[i], evaluate(e, onnx_output(body->owner, 0))->it);
    }
}

static void lower_onnx(const whole *model, lowering *l)
{
    const onnx_model *context = model->context;
    const struct onnx_graph *onnx = context->file->graph;
    evaluator e;
    if (!evaluator_start(&e, l, context->file, context->plans))
        return;
    for (size_t i = 0; i < model->inputs.count; i++) {
        slot *input = &e.slots[onnx->inputs.items[i]->index];
        *input = (slot){.it = l->inputs[i], .integral = model->inputs.items[i].integers, .done = true};
        if (l->fed && input->it.value == l->fed_value)
            input->origin = lineage_of_input(l->fed, l->fed_value->shape.rank);
    }
    for (size_t i = 0; i < model->outputs.count; i++)
        l->outputs[i] = (lowered_output){evaluate(&e, onnx->main.outputs.items[i])->it, NO_AXIS, NO_AXIS, NULL};
    explain_loops(&e);
    for (size_t i = 0; l->fed && i < onnx->nodes.count; i++)
        trace_node(&e, onnx->nodes.items[i]);
    for (size_t i = 0; l->fed && i < model->outputs.count; i++) {
        const onnx_value *value = onnx->main.outputs.items[i];
        lowered_output *output = &l->outputs[i];
        if (!output->result.value)
            continue;
        output->batch_axis = find_axis(&e.slots[value->index], l, l->fed->batch_axis, NO_AXIS);
        output->time_axis = find_axis(&e.slots[value->index], l, l->fed->time_axis, output->batch_axis);
        output->hidden = before_vocabulary(&e, value);
    }
}

static bool are_alternatives(const onnx_node *a, const onnx_node *b)
{
    for (const onnx_body *x = a->within; x; x = x->owner->within)
        for (const onnx_body *y = b->within; y; y = y->owner->within)
            if (x != y && x->owner == y->owner)
                return true;
    return false;
}

/* Of the two branches of an If, only one runs. */
static bool same_input(const part_plan *a, const part_plan *b)
{
    return onnx_input(a->site, ONNX_X) == onnx_input(b->site, ONNX_X) || are_alternatives(a->site, b->site);
}

static void survey_nodes(survey *search, evaluator *constants, const onnx_model *context)
{
    const struct onnx_graph *onnx = search->file->graph;
    for (size_t i = 0; i < onnx->nodes.count; i++) {
        const onnx_node *node = onnx->nodes.items[i];
        context->plans[i] = plan_recurrent_node(search, constants, node);
        if (!onnx_is(node, "Constant"))
            whole_count_layer(search->memory, search->whole, node->operation,
                              !find_operator(node) && !onnx_is(node, "If") && !onnx_is(node, "Loop"));
    }
    describe_ports(constants, search->whole);
    find_stacks(search, context->plans);
}

void find_onnx_parts(survey *search)
{
    if (!search->file->graph)
        return;
    onnx_model *context = arena_new(search->memory, 1, sizeof *context);
    part_plan **plans = arena_new(search->memory, search->file->graph->nodes.count + 1, sizeof(part_plan *));
    search->whole = arena_new(search->memory, 1, sizeof(whole));
    lowering folding = {.graph = graph_create()};
    evaluator constants;
    if (context && plans && search->whole && folding.graph &&
        evaluator_start(&constants, &folding, search->file, plans)) {
        *context = (onnx_model){search->file, plans};
        *search->whole = (whole){.may_carry_state = true, .lower = lower_onnx, .context = context};
        search->same_input = same_input;
        survey_nodes(search, &constants, context);
    } else {
        search->memory->failed = true;
    }
    graph_free(folding.graph);
}

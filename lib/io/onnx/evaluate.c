/* Lowers a value and all that it needs. Only the branch that an If takes is looked at. */
#include <stdio.h>

#include "base/memory.h"
#include "io/onnx/layout.h"

bool evaluator_start(evaluator *e, lowering *l, container *file, part_plan *const *plans)
{
    *e = (evaluator){l, file, plans, graph_allocate(l->graph, file->graph->values.count + 1, sizeof(slot)), 0, 0};
    return e->slots != NULL;
}

static slot *slot_of(const evaluator *e, const onnx_value *value)
{
    return &e->slots[value->index];
}

lowered settle_node(evaluator *e, const onnx_node *node, expr *value)
{
    char where[256] = "";
    const onnx_value *output = onnx_output(node, 0);
    if (graph_status(e->lowering->graph, NULL))
        snprintf(where, sizeof where, "%.60s node '%.160s'", node->operation,
                 *node->name || !output ? node->name : output->name);
    return lowering_settle(e->lowering, value, where);
}

static void check_attributes(call *c)
{
    byte_span rest = c->node->message;
    for (pb_field field; pb_next(&rest, NODE_ATTRIBUTE, &field);) {
        const byte_span name = pb_bytes(field.bytes, ATTRIBUTE_NAME);
        char word[64];
        snprintf(word, sizeof word, "%.*s", (int)min_size(name.size, sizeof word - 1),
                 name.size ? (const char *)name.data : "");
        if (!is_word_in(word, c->row->attributes)) {
            graph_fail(c->graph, VG_UNSUPPORTED, "its attribute %s is not supported",
                       arena_text(&c->file->memory, name));
            return;
        }
    }
    for (size_t i = c->row->most_inputs; i < c->node->inputs.count; i++)
        if (onnx_input(c->node, i))
            graph_fail(c->graph, VG_UNSUPPORTED, "its input number %zu is not supported", i);
}

static expr *refuse_operator(graph *g, const onnx_node *node)
{
    if (onnx_is(node, "Scan"))
        return graph_fail(g, VG_UNSUPPORTED,
                          "vegrad does not run it; export one step, with its state as inputs and outputs");
    return graph_fail(g, VG_UNSUPPORTED, "vegrad does not run this operator%s",
                      node->standard ? ""
                                     : ", which is not ONNX's own; give the model as it was before it was optimised, "
                                       "with any local functions inlined (onnx.inliner)");
}

static bool is_in_loop(const onnx_node *node)
{
    const onnx_body *body = node->within;
    while (body && onnx_is(body->owner, "If"))
        body = body->owner->within;
    return body != NULL;
}

/* Fills the call's outputs, and gives the first of them or else the failure. */
static lowered make_call(evaluator *e, call *c, bool *integral)
{
    const onnx_node *node = c->node;
    if (!c->row)
        return settle_node(e, node, refuse_operator(c->graph, node));
    if (c->plan && is_in_loop(node))
        return settle_node(e, node, unsupported(c, "a recurrent node inside a loop"));
    for (size_t i = 0; i < node->inputs.count; i++) {
        const slot *input = onnx_input(node, i) ? slot_of(e, onnx_input(node, i)) : NULL;
        if (input && !input->it.value)
            return input->it;
        c->inputs[i] = input ? input->it.value : NULL;
        integral[i] = input && input->integral;
    }
    c->integers = integral[0];
    check_attributes(c);
    c->outputs[0] = has_failed(c) ? NULL : c->row->lower(c);
    return settle_node(e, node, c->outputs[0]);
}

static void lower_node(evaluator *e, const onnx_node *node)
{
    graph *g = e->lowering->graph;
    bool *integral = graph_allocate(g, node->inputs.count + 1, sizeof *integral);
    expr **values = graph_allocate(g, node->inputs.count + node->outputs.count + 1, sizeof(expr *));
    call c = {e->lowering,
              g,
              e->file,
              node,
              find_operator(node),
              e->plans[node->index],
              e->file->graph->opset,
              values,
              integral,
              values ? values + node->inputs.count : NULL,
              false};
    const lowered first = values && integral ? make_call(e, &c, integral) : settle_node(e, node, NULL);
    if (!first.value && c.plan)
        lowering_miss(e->lowering, c.plan, first);
    for (size_t i = 0; i < node->outputs.count; i++) {
        slot *output = onnx_output(node, i) ? slot_of(e, onnx_output(node, i)) : NULL;
        if (!output)
            continue;
        output->it = first;
        if (first.value && values)
            output->it = settle_node(e, node, c.outputs[i] ? c.outputs[i] : unsupported(&c, "one of its outputs"));
        output->integral = c.integers;
        output->done = true;
    }
}

/* What an If gives as this value under one branch. NULL if its condition rules that out, or the branch lacks it. */
static const onnx_value *branch_value(const evaluator *e, const onnx_value *value, bool is_else)
{
    const onnx_node *node = value->producer;
    expr *condition = onnx_input(node, 0) ? slot_of(e, onnx_input(node, 0))->it.value : NULL;
    const double *known = condition && condition->count == 1 ? expr_values(condition) : NULL;
    if (!condition || condition->count != 1 || (known && (*known == 0) != is_else))
        return NULL;
    size_t place = 0;
    while (onnx_output(node, place) != value)
        place++;
    const onnx_values *outputs = &node->branches[is_else].outputs;
    return place < outputs->count ? outputs->items[place] : NULL;
}

/* A condition that depends on the input picks between both branches when the graph is run. */
static void lower_choice(evaluator *e, const onnx_value *value, slot *result)
{
    const onnx_node *node = value->producer;
    const onnx_value *yes = branch_value(e, value, false), *no = branch_value(e, value, true);
    const lowered condition = onnx_input(node, 0) ? slot_of(e, onnx_input(node, 0))->it : (lowered){0};
    if (condition.reason) {
        result->it = condition;
        return;
    }
    if (!condition.value || !(condition.value->constant ? yes || no : yes && no)) {
        result->it =
            settle_node(e, node, graph_fail(e->lowering->graph, VG_BAD_DATA, "it lacks a condition or a branch"));
        return;
    }
    const slot *a = slot_of(e, yes ? yes : no), *b = slot_of(e, no ? no : yes);
    result->integral = a->integral;
    result->it = a->it.value ? b->it : a->it;
    if (a == b || !result->it.value)
        return;
    expr *chosen = op_where(op_reshape(condition.value, (dims){0}), a->it.value, b->it.value);
    if (chosen->count != a->it.value->count || chosen->count != b->it.value->count)
        graph_fail(e->lowering->graph, VG_UNSUPPORTED, "the shape of its result depends on the model's input");
    result->it = settle_node(e, node, chosen);
}

static void lower_value(evaluator *e, const onnx_value *value)
{
    slot *result = slot_of(e, value);
    if (onnx_is(value->producer, "If")) {
        lower_choice(e, value, result);
    } else if (onnx_is(value->producer, "Loop")) {
        lower_loop(e, value->producer);
    } else if (value->producer) {
        lower_node(e, value->producer);
    } else {
        expr *stored = is_present(&value->constant)
                           ? lowering_tensor(e->lowering, &value->constant, false, &e->file->memory)
                           : graph_fail(e->lowering->graph, VG_UNSUPPORTED,
                                        "'%s' is an input of the graph, and not stored in it", value->name);
        result->it = lowering_settle(e->lowering, stored, NULL);
        result->integral = is_integral(value->constant.type);
    }
    result->done = true;
}

/* The next value that this one needs, and that is not done; or NULL. */
static const onnx_value *next_need(const evaluator *e, const onnx_value *value)
{
    const onnx_node *node = value->producer;
    const bool is_choice = onnx_is(node, "If");
    const size_t count = is_choice ? 3 : node ? node->inputs.count : 0;
    for (size_t *i = &slot_of(e, value)->waited; *i < count; ++*i) {
        const onnx_value *need = is_choice && *i ? branch_value(e, value, *i == 2) : onnx_input(node, *i);
        if (need && !slot_of(e, need)->done)
            return need;
    }
    return NULL;
}

/* An unrolled loop is far too deep for recursion. */
const slot *evaluate(evaluator *e, const onnx_value *value)
{
    slot *wanted = slot_of(e, value);
    while (!wanted->done) {
        const onnx_value *need = next_need(e, value);
        if (need)
            slot_of(e, need)->asker = value;
        else
            lower_value(e, value);
        value = need ? need : slot_of(e, value)->asker;
    }
    return wanted;
}

static const char *first_source_name(const onnx_value *value)
{
    while (value->producer && onnx_input(value->producer, 0))
        value = onnx_input(value->producer, 0);
    return value->name;
}

vg_status stored_constant(evaluator *e, const onnx_value *value, tensor *result, vg_error *error)
{
    if (!value)
        return VG_FAIL(error, VG_BAD_DATA, "a node lacks an input that it needs");
    *result = value->constant;
    if (is_present(result))
        return VG_OK;
    const lowered found = evaluate(e, value)->it;
    const double *values = found.value ? expr_values(found.value) : NULL;
    if (!values || found.value->shape.rank > VG_MAX_RANK)
        return VG_FAIL(error, found.reason ? found.status : VG_BAD_DATA, "%s",
                       found.reason ? found.reason : "a weight cannot be worked out");
    *result = (tensor){.name = first_source_name(value), .type = NATIVE_DOUBLE, .rank = found.value->shape.rank};
    memcpy(result->shape, found.value->shape.size, result->rank * sizeof *result->shape);
    tensor_make_row_major(result);
    const size_t size = found.value->count * sizeof *values;
    unsigned char *room;
    const vg_status status = container_unpacking_room(e->file, result->name, size, &room, error);
    if (status)
        return status;
    result->storage = container_storage(e->file, (byte_span){memcpy(room, values, size), size});
    return result->storage ? VG_OK : out_of_memory(error, result->name);
}

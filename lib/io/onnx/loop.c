/* A Loop is unrolled: its body is lowered once for each turn. Keras exports every GRU and plain RNN in this form. */
#include "io/onnx/layout.h"

enum { TURNS, CONDITION, FIRST_CARRIED }; /* the inputs of a Loop, and of its body */
enum { MOST_TURNS = 1 << 16 };

typedef struct {
    evaluator *e;
    const onnx_node *node;
    const onnx_body *body; /* its outputs are the condition, what is carried, and what is gathered */
    size_t carried, gathered;
    slot *next;    /* the body's inputs for the next turn */
    expr **pieces; /* (gathered, room): each turn's gathered outputs */
    size_t turns, room;
} loop;

static lowered refuse(const loop *l, vg_status status, const char *why)
{
    return settle_node(l->e, l->node, graph_fail(l->e->lowering->graph, status, "%s", why));
}

static slot given(expr *value, bool integral)
{
    return (slot){.it = {.value = value}, .integral = integral, .done = true};
}

static const double *known_number(const slot *s)
{
    return s->it.value->count == 1 ? expr_values(s->it.value) : NULL;
}

/* Both return a failure, or else no reason. */

static lowered start(loop *l)
{
    graph *g = l->e->lowering->graph;
    l->next = graph_allocate(g, l->node->inputs.count, sizeof *l->next);
    if (!l->next)
        return settle_node(l->e, l->node, NULL);
    for (size_t i = 0; i < l->node->inputs.count; i++) {
        const onnx_value *input = onnx_input(l->node, i);
        if (!input && i >= FIRST_CARRIED)
            return refuse(l, VG_BAD_DATA, "it lacks a first value");
        const slot *first = input ? &l->e->slots[input->index] : NULL;
        if (first && !first->it.value)
            return first->it;
        l->next[i] = first ? given(first->it.value, first->integral) : given(op_scalar(g, MOST_TURNS), true);
    }
    const double *most = known_number(&l->next[TURNS]);
    if (!most)
        return refuse(l, VG_UNSUPPORTED, "its number of turns depends on the input's values");
    l->room = (size_t)(*most > MOST_TURNS ? MOST_TURNS : *most > 0 ? *most : 0);
    l->pieces = graph_allocate(g, l->gathered * l->room + 1, sizeof(expr *));
    return l->pieces ? (lowered){0} : settle_node(l->e, l->node, NULL);
}

static lowered take_turn(loop *l)
{
    evaluator *e = l->e;
    const onnx_body *body = l->body;
    e->unrolled += 1 + body->end_value - body->first_value;
    if (e->unrolled > ONNX_MAX_VALUES || l->turns + 1 == MOST_TURNS)
        return refuse(l, VG_LIMIT, "it takes too many turns to unroll; give shorter sequences");
    for (size_t i = body->first_value; i < body->end_value; i++)
        if (e->file->graph->values.items[i]->producer) /* stored weights are lowered once */
            e->slots[i] = (slot){0};
    l->next[TURNS] = given(op_scalar(e->lowering->graph, (double)l->turns), true);
    for (size_t i = 0; i < body->inputs.count; i++)
        e->slots[body->inputs.items[i]->index] = l->next[i];
    for (size_t i = 0; i < body->outputs.count; i++) {
        const slot *output = evaluate(e, body->outputs.items[i]);
        if (!output->it.value)
            return output->it;
        if (i <= l->carried)
            l->next[CONDITION + i] = given(output->it.value, output->integral);
        else
            l->pieces[(i - 1 - l->carried) * l->room + l->turns] = op_unsqueeze(output->it.value, 0);
    }
    l->turns++;
    return (lowered){0};
}

static lowered unroll(loop *l)
{
    const size_t inputs = l->node->inputs.count, outputs = l->node->outputs.count;
    if (inputs < FIRST_CARRIED || inputs != l->body->inputs.count || outputs + 1 != l->body->outputs.count ||
        outputs < inputs - FIRST_CARRIED)
        return refuse(l, VG_BAD_DATA, "its body does not fit its inputs and outputs");
    if (l->e->loop_depth > MAX_NESTING)
        return refuse(l, VG_LIMIT, "too many loops depend on each other");
    l->carried = inputs - FIRST_CARRIED;
    l->gathered = outputs - l->carried;
    lowered failure = start(l);
    while (!failure.reason && l->turns < l->room) {
        const double *goes_on = known_number(&l->next[CONDITION]);
        if (!goes_on)
            return refuse(l, VG_UNSUPPORTED, "its number of turns depends on the input's values");
        if (*goes_on == 0 && onnx_input(l->node, CONDITION))
            break;
        failure = take_turn(l);
    }
    return failure.reason || l->turns || !l->gathered ? failure : refuse(l, VG_UNSUPPORTED, "it takes no turn");
}

static slot output_of(const loop *l, size_t i)
{
    if (i < l->carried)
        return l->next[FIRST_CARRIED + i];
    expr *joined = op_concat(l->pieces + (i - l->carried) * l->room, l->turns, 0);
    const bool integral = l->e->slots[l->body->outputs.items[1 + i]->index].integral;
    return (slot){.it = settle_node(l->e, l->node, joined), .integral = integral};
}

void lower_loop(evaluator *e, const onnx_node *node)
{
    loop l = {.e = e, .node = node, .body = &node->branches[0]};
    e->loop_depth++;
    const lowered failure = unroll(&l);
    e->loop_depth--;
    for (size_t i = 0; i < node->outputs.count; i++) {
        if (!onnx_output(node, i))
            continue;
        slot *output = &e->slots[onnx_output(node, i)->index];
        const slot made = failure.reason ? (slot){.it = failure} : output_of(&l, i);
        output->it = made.it;
        output->integral = made.integral;
        output->done = true;
    }
}

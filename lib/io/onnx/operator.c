/* Finding an operator, and reading a node's arguments. */
#include "io/onnx/operator.h"

#include <math.h>

const onnx_operator *find_operator(const onnx_node *node)
{
    static const onnx_operator *const FAMILIES[] = {
        ENTRY_OPERATORS,   SHAPE_OPERATORS,  INDEX_OPERATORS,     REDUCING_OPERATORS,
        PRODUCT_OPERATORS, WINDOW_OPERATORS, RECURRENT_OPERATORS, NULL};
    for (size_t i = 0; node->standard && FAMILIES[i]; i++)
        for (const onnx_operator *row = FAMILIES[i]; row->name; row++)
            if (same_text(row->name, node->operation))
                return row;
    return NULL;
}

expr *misfit(call *c)
{
    return graph_fail(c->graph, VG_BAD_DATA, "its arguments do not fit its input");
}

expr *unsupported(call *c, const char *what)
{
    return graph_fail(c->graph, VG_UNSUPPORTED, "%s is not supported", what);
}

expr *optional(const call *c, size_t index)
{
    return index < c->node->inputs.count ? c->inputs[index] : NULL;
}

expr *operand(call *c, size_t index)
{
    expr *x = optional(c, index);
    return x ? x : graph_fail(c->graph, VG_BAD_DATA, "it lacks input number %zu", index);
}

expr *const *all_operands(call *c)
{
    for (size_t i = 0; i < c->node->inputs.count; i++)
        c->inputs[i] = operand(c, i);
    return c->inputs;
}

void give(call *c, size_t index, expr *value)
{
    if (index < c->node->outputs.count)
        c->outputs[index] = value;
}

const double *known_values(call *c, expr *x)
{
    if (!x->constant)
        unsupported(c, "a shape, index or setting that depends on the values of the model's input");
    return expr_values(x);
}

onnx_integers integers_of(call *c, const char *attribute, size_t input)
{
    onnx_integers list;
    expr *x = optional(c, input);
    if (!onnx_integer_list(c->node, attribute, &list) || (x && x->count > ONNX_MAX_INTEGERS)) {
        misfit(c);
        return (onnx_integers){0};
    }
    const double *values = x ? known_values(c, x) : NULL;
    if (values)
        list.count = x->count;
    for (size_t i = 0; i < list.count; i++)
        list.items[i] = onnx_bounded(values ? values[i] : (double)list.items[i]);
    return list;
}

double number_of(call *c, const char *attribute, size_t input, double otherwise)
{
    expr *x = optional(c, input);
    if (!x)
        return onnx_attribute(c->node, attribute).size ? real(c, attribute, 0) : otherwise;
    const double *value = known_values(c, x->count == 1 ? x : misfit(c));
    return value ? *value : otherwise;
}

size_t choice_of(call *c, const char *attribute, const char *const *choices)
{
    const byte_span text = pb_bytes(onnx_attribute(c->node, attribute), ATTRIBUTE_STRING);
    for (size_t i = 0; choices[i]; i++)
        if (!text.size || span_equals(text, choices[i]))
            return i;
    graph_fail(c->graph, VG_UNSUPPORTED, "its %s '%s' is not supported", attribute, arena_text(&c->file->memory, text));
    return 0;
}

dims dims_of(call *c, const onnx_integers *list)
{
    dims shape = {0};
    for (size_t i = 0; i < list->count; i++) {
        if (i == GRAPH_MAX_RANK || list->items[i] < 0) {
            misfit(c);
            return (dims){0};
        }
        shape.size[shape.rank++] = (size_t)list->items[i];
    }
    return shape;
}

unsigned axes_of(call *c, const onnx_integers *list, size_t rank)
{
    unsigned axes = 0;
    for (size_t i = 0; i < list->count; i++) {
        const size_t axis = (size_t)(list->items[i] + (list->items[i] < 0 ? (int64_t)rank : 0));
        if (axis >= rank || axis >= GRAPH_MAX_RANK || axes >> axis & 1) {
            misfit(c);
            return 0;
        }
        axes |= 1U << axis;
    }
    return axes;
}

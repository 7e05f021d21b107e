/* Recurrent nodes that feed each other form a stack. */
#include "io/onnx/layout.h"

static size_t axis_before(const onnx_node *node, size_t axis)
{
    onnx_integers order;
    if (onnx_is(node, "Transpose"))
        return onnx_integer_list(node, "perm", &order) && axis < order.count ? (size_t)order.items[axis] : SIZE_MAX;
    return axis;
}

/* The part whose Y is the node's X, step for step. The subject checks this against the graph when it runs. */
static part_plan *part_below(part_plan *const *plans, const onnx_node *node)
{
    size_t time = onnx_integer(node, "layout", 0) != 0;
    const onnx_value *value = onnx_input(node, ONNX_X);
    for (; value && only_rearranges(value->producer); value = onnx_input(value->producer, 0))
        time = axis_before(value->producer, time);
    const onnx_node *below = value ? value->producer : NULL;
    if (!below || onnx_output(below, 0) != value || time != (onnx_integer(below, "layout", 0) != 0))
        return NULL;
    return plans[below->index];
}

static void put_on_top(survey *search, part_plan *stack, part_plan *member)
{
    const size_t count = stack->layers.count, level = count ? stack->layers.items[count - 1].spec.level + 1 : 0;
    member->stack = stack;
    member->first_layer = count;
    for (size_t i = 0; i < member->layers.count; i++) {
        layer_plan layer = member->layers.items[i];
        layer.spec.level = level;
        (void)APPEND(search->memory, stack->layers, layer);
    }
    const char *name = *member->part.name ? member->part.name : member->part.recurrent_tensor;
    stack->part.name = count ? arena_print(search->memory, "%s+%s", stack->part.name, name) : name;
}

/* The stack that has this part on top, which may be new; NULL if another has been put on it. */
static part_plan *stack_ending_with(survey *search, part_plan *below)
{
    part_plan *stack = (part_plan *)below->stack;
    if (stack)
        return below->first_layer + below->layers.count == stack->layers.count ? stack : NULL;
    stack = survey_add_part(search, "");
    if (stack) {
        *stack = (part_plan){.part = below->part, .port = below->port, .site = below->site, .has_members = true};
        put_on_top(search, stack, below);
    }
    return stack;
}

void find_stacks(survey *search, part_plan *const *plans)
{
    for (size_t i = 0; i < search->file->graph->nodes.count && !search->memory->failed; i++) {
        part_plan *above = plans[i], *below = above ? part_below(plans, above->site) : NULL;
        if (!below || below->part.refusal || above->part.refusal ||
            above->layers.items->spec.inputs != plan_top_width(below) ||
            below->first_layer + below->layers.count + above->layers.count > VG_MAX_LAYERS)
            continue;
        part_plan *stack = stack_ending_with(search, below);
        if (stack)
            put_on_top(search, stack, above);
    }
}

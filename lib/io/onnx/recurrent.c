/* ONNX's RNN, LSTM and GRU operators. Each node is a part, and a layer in the graph. With D directions, W is (D, G·H,
 * d), R is (D, G·H, H), B is (D, 2·G·H) with W's bias first, and P is (D, 3·H). */
#include <math.h>
#include <strings.h>

#include "io/onnx/layout.h"

/* The node's activations, with the parameters that some of them consume in turn. */
typedef struct {
    byte_span names;
    pb_numbers alphas, betas;
} activation_list;

static float next_parameter(pb_numbers *numbers, float otherwise)
{
    uint64_t bits;
    return pb_next_number(numbers, &bits) ? float_from_bits(bits) : otherwise;
}

static vg_activation next_activation(survey *search, part_plan *plan, activation_list *list)
{
    static const char *const PLAIN[] = {[VG_TANH] = "Tanh", [VG_RELU] = "Relu", [VG_SIGMOID] = "Sigmoid"};
    pb_field field;
    if (!pb_next(&list->names, ATTRIBUTE_STRINGS, &field)) {
        plan_refuse(plan, VG_BAD_DATA, "its list of activations is too short");
        return VG_TANH;
    }
    const char *name = arena_text(search->memory, field.bytes);
    for (vg_activation activation = 0; activation < COUNT_OF(PLAIN); activation++)
        if (strcasecmp(name, PLAIN[activation]) == 0)
            return activation;
    bool hard = strcasecmp(name, "HardSigmoid") == 0;
    if (hard || strcasecmp(name, "Affine") == 0) {
        double alpha = next_parameter(&list->alphas, hard ? 0.2F : 1),
               beta = next_parameter(&list->betas, hard ? 0.5F : 0);
        if (!hard && alpha == 1 && beta == 0)
            return VG_LINEAR;
        if (hard && beta == 0.5 && fabs(5 * alpha - 1) < 1e-6)
            return VG_HARD_SIGMOID_FIFTH;
        if (hard && beta == 0.5 && fabs(6 * alpha - 1) < 1e-6)
            return VG_HARD_SIGMOID_SIXTH;
        name = arena_print(search->memory, "%s(alpha=%g, beta=%g)", name, alpha, beta);
    }
    REFUSE(search, plan, VG_UNSUPPORTED, "its activation %s is not supported", name);
    return VG_TANH;
}

/* Each direction lists (φ) for an RNN, (σ, φ) for a GRU, and (σ, φ of the candidate, φ of the output) for an LSTM. */
static void read_activations(survey *search, part_plan *plan, activation_list *list, vg_layer_spec *spec)
{
    if (spec->cell != VG_RNN)
        spec->gate_activation = next_activation(search, plan, list);
    spec->activation = next_activation(search, plan, list);
    if (spec->cell == VG_LSTM && next_activation(search, plan, list) != spec->activation)
        plan_refuse(plan, VG_UNSUPPORTED,
                    "different activations for an LSTM's candidate and its output are not supported");
}

/* One direction of one of the node's weights; absent when the node has none, or is refused. */
static tensor weight(survey *search, evaluator *constants, part_plan *plan, size_t input, size_t direction,
                     size_t directions)
{
    const onnx_node *node = plan->site;
    tensor view = {0};
    if (plan->part.refusal || (input > ONNX_R && !onnx_input(node, input)))
        return view;
    vg_error error;
    vg_status status = stored_constant(constants, onnx_input(node, input), &view, &error);
    if (status)
        REFUSE(search, plan, status, "%s", error.message);
    else if (view.rank != (input > ONNX_R ? 2 : 3) || view.shape[0] != directions ||
             (input == ONNX_B && view.shape[1] % 2))
        REFUSE(search, plan, VG_BAD_DATA, "the shape %s of '%s' does not fit the node", tensor_shape_text(&view).text,
               view.name);
    return plan->part.refusal ? (tensor){0} : tensor_row(view, direction);
}

static layer_plan *add_direction(survey *search, evaluator *constants, part_plan *plan, size_t direction,
                                 size_t directions, bool backward)
{
    const onnx_node *node = plan->site;
    layer_plan layer = {.order = ORDER_ONNX, .records = RECORDS_ALL};
    layer.weights[W_HH] = weight(search, constants, plan, ONNX_R, direction, directions);
    layer.weights[W_XH] = weight(search, constants, plan, ONNX_W, direction, directions);
    layer.weights[PEEPHOLE] = weight(search, constants, plan, ONNX_P, direction, directions);
    plan_split_bias(&layer, weight(search, constants, plan, ONNX_B, direction, directions));
    layer_plan *added = plan->part.refusal ? NULL : plan_add_layer(search, plan, layer, 0, backward);
    if (!added)
        return NULL;
    vg_layer_spec *spec = &added->spec;
    spec->reset_before = spec->cell == VG_GRU && !onnx_integer(node, "linear_before_reset", 0);
    if (strcasecmp(node->operation, vg_cell_name(spec->cell)) != 0 ||
        onnx_integer(node, "hidden_size", (int64_t)spec->hidden) != (int64_t)spec->hidden)
        REFUSE(search, plan, VG_BAD_DATA, "the shape of '%s' does not fit the node", layer.weights[W_HH].name);
    return added;
}

static void refuse_variants(survey *search, part_plan *plan, const onnx_node *node)
{
    if (!node->standard)
        REFUSE(search, plan, VG_UNSUPPORTED,
               "the operator %s is not ONNX's own; give the model as it was before it was quantised or optimised",
               node->operation);
    if (node->in_function)
        plan_refuse(plan, VG_UNSUPPORTED, "it stands in a local function; inline that with onnx.inliner");
    if (onnx_attribute(node, "clip").size)
        plan_refuse(plan, VG_UNSUPPORTED, "its attribute clip is not supported");
    if (onnx_integer(node, "input_forget", 0))
        plan_refuse(plan, VG_UNSUPPORTED, "its attribute input_forget is not supported");
}

part_plan *plan_recurrent_node(survey *search, evaluator *constants, const onnx_node *node)
{
    part_plan *plan = is_word_in(node->operation, "RNN LSTM GRU DynamicQuantizeLSTM AttnLSTM")
                          ? survey_add_part(search, node->name)
                          : NULL;
    if (!plan)
        return NULL;
    plan->site = node;
    if (onnx_input(node, ONNX_R))
        plan_add_alias(search, plan, onnx_input(node, ONNX_R)->name);
    refuse_variants(search, plan, node);
    const char *direction = arena_text(search->memory, pb_bytes(onnx_attribute(node, "direction"), ATTRIBUTE_STRING));
    if (*direction && !is_word_in(direction, "forward reverse bidirectional"))
        REFUSE(search, plan, VG_BAD_DATA, "'%s' is not a direction", direction);
    activation_list list = {onnx_attribute(node, "activations"),
                            {onnx_attribute(node, "activation_alpha"), ATTRIBUTE_FLOATS, PB_FIXED32, {0}},
                            {onnx_attribute(node, "activation_beta"), ATTRIBUTE_FLOATS, PB_FIXED32, {0}}};
    bool listed = pb_bytes(list.names, ATTRIBUTE_STRINGS).size > 0;
    size_t directions = same_text(direction, "bidirectional") ? 2 : 1;
    for (size_t i = 0; i < directions; i++) {
        layer_plan *layer =
            add_direction(search, constants, plan, i, directions, i == 1 || same_text(direction, "reverse"));
        if (layer && listed)
            read_activations(search, plan, &list, &layer->spec);
    }
    return plan;
}

/* One direction's s_0 as (B, state_size), or NULL. The node takes h and c apart, each as (D, B, H). */
static expr *initial_state(call *c, size_t direction, size_t batch)
{
    const vg_layer_spec *spec = &c->plan->layers.items[direction].spec;
    if (!optional(c, ONNX_INITIAL_H) && !optional(c, ONNX_INITIAL_C))
        return NULL;
    expr *halves[2];
    for (size_t i = 0; i < 2; i++) {
        expr *given = optional(c, ONNX_INITIAL_H + i);
        halves[i] = given ? op_at(given, integer(c, "layout", 0) != 0, (int64_t)direction)
                          : op_expand(op_scalar(c->graph, 0), DIMS(batch, spec->hidden));
    }
    return op_concat(halves, spec->cell == VG_LSTM ? 2 : 1, 1);
}

/* Gives Y (T, D, B, H), which is zero past a sequence's length, and the last h and c. Under `layout`, B comes first. */
static expr *lower_recurrent(call *c)
{
    if (!c->plan || c->plan->part.refusal)
        return graph_fail(c->graph, VG_UNSUPPORTED, "%s", c->plan ? c->plan->part.refusal : "it makes a weight");
    const bool batch_first = integer(c, "layout", 0);
    const size_t directions = c->plan->layers.count, hidden = c->plan->layers.items->spec.hidden;
    expr *x = batch_first ? operand(c, ONNX_X) : op_move_axis(operand(c, ONNX_X), 0, 1);
    expr *lengths = optional(c, ONNX_LENGTHS);
    expr *mask = lengths ? op_pair(PAIR_LESS, op_range(c->graph, expr_size(x, 1)), op_unsqueeze(lengths, 1)) : NULL;
    expr *outputs[2], *states[2];
    for (size_t i = 0; i < directions; i++) {
        expr *initial = initial_state(c, i, expr_size(x, 0));
        const recurrence run = lowering_recurrence(c->lowering, c->plan, i, x, initial, mask);
        outputs[i] = op_unsqueeze(mask ? op_multiply(run.outputs, op_unsqueeze(mask, 2)) : run.outputs, 2);
        states[i] = op_unsqueeze(run.last, batch_first);
    }
    expr *y = op_concat(outputs, directions, 2), *last = op_concat(states, directions, batch_first);
    for (size_t i = 0; i < expr_size(last, 2) / hidden; i++)
        give(c, 1 + i, op_slice(last, 2, i * hidden, hidden, 1));
    return batch_first ? y : op_move_axis(y, 0, 2);
}

static const char ATTRIBUTES[] = "activation_alpha activation_beta activations clip direction hidden_size input_forget "
                                 "layout linear_before_reset";

const onnx_operator RECURRENT_OPERATORS[] = {
    {"RNN", lower_recurrent, 6, ATTRIBUTES, 0},
    {"GRU", lower_recurrent, 6, ATTRIBUTES, 0},
    {"LSTM", lower_recurrent, 8, ATTRIBUTES, 0},
    {0},
};

#include "io/containers/onnx.h"

#include "base/memory.h"

enum { MODEL_GRAPH = 7, MODEL_OPSET, MODEL_FUNCTION = 25, FUNCTION_NODE = 7, OPSET_DOMAIN = 1, OPSET_VERSION };
enum { GRAPH_NODE = 1, GRAPH_INITIALIZER = 5, GRAPH_INPUT = 11, GRAPH_OUTPUT };
enum { NODE_INPUT = 1, NODE_OUTPUT, NODE_NAME, NODE_OPERATION, NODE_DOMAIN = 7 };
enum {
    INFO_NAME = 1,
    INFO_TYPE,
    TYPE_TENSOR = 1,
    TYPE_ELEMENT = 1,
    TYPE_SHAPE,
    SHAPE_AXIS = 1,
    AXIS_LENGTH = 1,
    AXIS_NAME
};

/* A graph sees its own names, then those of the graphs around it. */
typedef struct scope {
    const struct scope *outer;
    json_t *positions; /* name → index among the values */
    size_t depth;
    bool in_function;
    onnx_body *body;
} scope;

typedef struct {
    container *file;
    struct onnx_graph *graph;
    vg_error *error;
} reader;

byte_span onnx_attribute(const onnx_node *node, const char *name)
{
    byte_span rest = node->message;
    for (pb_field field; pb_next(&rest, NODE_ATTRIBUTE, &field);)
        if (span_equals(pb_bytes(field.bytes, ATTRIBUTE_NAME), name))
            return field.bytes;
    return (byte_span){0};
}

/* A writer may leave out a value that is zero. */
int64_t onnx_integer(const onnx_node *node, const char *name, int64_t otherwise)
{
    byte_span attribute = onnx_attribute(node, name);
    return attribute.size ? (int64_t)pb_number(attribute, ATTRIBUTE_INT, PB_VARINT, 0) : otherwise;
}

float onnx_float(const onnx_node *node, const char *name, float otherwise)
{
    byte_span attribute = onnx_attribute(node, name);
    return attribute.size ? float_from_bits(pb_number(attribute, ATTRIBUTE_FLOAT, PB_FIXED32, 0)) : otherwise;
}

bool onnx_integer_list(const onnx_node *node, const char *name, onnx_integers *list)
{
    pb_numbers numbers = {onnx_attribute(node, name), ATTRIBUTE_INTS, PB_VARINT, {0}};
    list->count = 0;
    for (uint64_t value; pb_next_number(&numbers, &value); list->items[list->count++] = (int64_t)value)
        if (list->count == ONNX_MAX_INTEGERS)
            return false;
    return true;
}

onnx_declaration onnx_declared(const onnx_value *value)
{
    const byte_span type = pb_bytes(pb_bytes(value->value_info, INFO_TYPE), TYPE_TENSOR);
    onnx_declaration found = {.type = onnx_element_type(pb_number(type, TYPE_ELEMENT, PB_VARINT, 0))};
    byte_span rest = type, axes = pb_bytes(type, TYPE_SHAPE);
    pb_field field;
    found.has_shape = pb_next(&rest, TYPE_SHAPE, &field);
    for (; pb_next(&axes, SHAPE_AXIS, &field); found.rank++) {
        if (found.rank == VG_MAX_RANK)
            return (onnx_declaration){.type = found.type};
        const int64_t length = (int64_t)pb_number(field.bytes, AXIS_LENGTH, PB_VARINT, 0);
        found.shape[found.rank] = length > 0 ? (size_t)length : 0;
        found.axis_names[found.rank] = pb_bytes(field.bytes, AXIS_NAME);
    }
    return found;
}

static vg_status check_whole(const reader *in, byte_span message, const char *what)
{
    if (pb_is_whole(message))
        return VG_OK;
    return VG_FAIL(in->error, VG_BAD_DATA, "the ONNX file is truncated or damaged, in the %s at byte %zu", what,
                   (size_t)(message.data - in->file->bytes.data));
}

static onnx_value *find_value(const reader *in, const scope *names, const char *name)
{
    for (; names; names = names->outer) {
        json_t *position = json_object_get(names->positions, name);
        if (position)
            return in->graph->values.items[json_integer_value(position)];
    }
    return NULL;
}

static vg_status define_value(reader *in, const scope *names, const char *name, onnx_value **value)
{
    if (in->graph->values.count == ONNX_MAX_VALUES)
        return VG_FAIL(in->error, VG_LIMIT, "the ONNX graph has more values than the limit of %d", ONNX_MAX_VALUES);
    *value = arena_new(&in->file->memory, 1, sizeof **value);
    if (!*value || !APPEND(&in->file->memory, in->graph->values, *value) ||
        json_object_set_new_nocheck(names->positions, name, json_integer((json_int_t)in->graph->values.count - 1)))
        return out_of_memory(in->error, "the ONNX graph");
    (*value)->name = name;
    (*value)->index = in->graph->values.count - 1;
    return VG_OK;
}

static vg_status read_initializer(reader *in, const scope *names, byte_span message)
{
    tensor view;
    onnx_value *value;
    vg_status status = onnx_tensor(in->file, message, &view, in->error);
    if (!status)
        status = container_add(in->file, view, in->error);
    if (!status)
        status = define_value(in, names, view.name, &value);
    if (!status)
        value->constant = view;
    return status;
}

/* Old files list their initializers among the inputs too. */
static vg_status read_input(reader *in, const scope *names, byte_span message)
{
    const char *name = arena_text(&in->file->memory, pb_bytes(message, INFO_NAME));
    if (json_object_get(names->positions, name))
        return VG_OK;
    onnx_value *value;
    vg_status status = define_value(in, names, name, &value);
    if (status)
        return status;
    value->value_info = message;
    if (names->outer)
        (void)APPEND(&in->file->memory, names->body->inputs, value);
    else
        (void)APPEND(&in->file->memory, in->graph->inputs, value);
    return VG_OK;
}

/* A name that nothing defines becomes a value with no source. */
static vg_status use_value(reader *in, const scope *names, const char *name, onnx_value **value)
{
    *value = find_value(in, names, name);
    return *value ? VG_OK : define_value(in, names, name, value);
}

static vg_status read_output(reader *in, const scope *names, byte_span message)
{
    onnx_value *value;
    vg_status status = use_value(in, names, arena_text(&in->file->memory, pb_bytes(message, INFO_NAME)), &value);
    if (status)
        return status;
    if (!value->value_info.size)
        value->value_info = message;
    (void)APPEND(&in->file->memory, names->body->outputs, value);
    return VG_OK;
}

/* Nodes stand in topological order, so each input is defined by now, and no path along the values can loop. */
static vg_status connect_node(reader *in, const scope *names, onnx_node *node)
{
    arena *memory = &in->file->memory;
    vg_status status = VG_OK;
    pb_field field;
    for (byte_span rest = node->message; !status && pb_next(&rest, NODE_INPUT, &field);) {
        const char *name = arena_text(memory, field.bytes);
        onnx_value *value = NULL;
        if (*name)
            status = use_value(in, names, name, &value);
        (void)APPEND(memory, node->inputs, value);
    }
    for (byte_span rest = node->message; !status && pb_next(&rest, NODE_OUTPUT, &field);) {
        onnx_value *value = NULL;
        if (field.bytes.size)
            status = define_value(in, names, arena_text(memory, field.bytes), &value);
        if (value)
            value->producer = node;
        (void)APPEND(memory, node->outputs, value);
    }
    return status;
}

static vg_status read_graph(reader *in, const scope *outer, byte_span message, onnx_body *body);

static bool is_standard(byte_span domain)
{
    return domain.size == 0 || span_equals(domain, "ai.onnx");
}

static vg_status read_node(reader *in, const scope *names, byte_span message)
{
    arena *memory = &in->file->memory;
    if (in->graph->nodes.count >= ONNX_MAX_VALUES)
        return VG_FAIL(in->error, VG_LIMIT, "the ONNX graph has more nodes than the limit of %d", ONNX_MAX_VALUES);
    onnx_node *node = arena_new(memory, 1, sizeof *node);
    if (!node)
        return out_of_memory(in->error, "the ONNX graph");
    *node = (onnx_node){.name = arena_text(memory, pb_bytes(message, NODE_NAME)),
                        .operation = arena_text(memory, pb_bytes(message, NODE_OPERATION)),
                        .standard = is_standard(pb_bytes(message, NODE_DOMAIN)),
                        .in_function = names->in_function,
                        .within = names->outer ? names->body : NULL,
                        .branches = {{.owner = node}, {.owner = node}},
                        .message = message};
    vg_status status = VG_OK;
    for (pb_field field; !status && pb_next(&message, NODE_ATTRIBUTE, &field);) {
        byte_span subgraph = pb_bytes(field.bytes, ATTRIBUTE_GRAPH);
        status = check_whole(in, field.bytes, "attribute");
        const bool is_else = span_equals(pb_bytes(field.bytes, ATTRIBUTE_NAME), "else_branch");
        if (!status && subgraph.size)
            status = read_graph(in, names, subgraph, &node->branches[is_else]);
    }
    node->index = in->graph->nodes.count;
    if (!status && !APPEND(memory, in->graph->nodes, node))
        return out_of_memory(in->error, "the ONNX graph");
    return status ? status : connect_node(in, names, node);
}

static vg_status read_each(reader *in, const scope *names, byte_span message, uint64_t number, const char *what,
                           vg_status (*read)(reader *, const scope *, byte_span))
{
    vg_status status = VG_OK;
    for (pb_field field; !status && pb_next(&message, number, &field);)
        if (!(status = check_whole(in, field.bytes, what)))
            status = read(in, names, field.bytes);
    return status;
}

static vg_status read_graph(reader *in, const scope *outer, byte_span message, onnx_body *body)
{
    scope names = {outer, container_keep(in->file, json_object()), outer ? outer->depth + 1 : 0,
                   outer && outer->in_function, body};
    if (names.depth > MAX_NESTING)
        return VG_FAIL(in->error, VG_LIMIT, "its subgraphs are nested deeper than the limit of %d", MAX_NESTING);
    body->first_value = in->graph->values.count;
    vg_status status = check_whole(in, message, "graph");
    if (!status)
        status = read_each(in, &names, message, GRAPH_INITIALIZER, "tensor", read_initializer);
    if (!status)
        status = read_each(in, &names, message, GRAPH_INPUT, "input", read_input);
    if (!status)
        status = read_each(in, &names, message, GRAPH_NODE, "node", read_node);
    if (!status)
        status = read_each(in, &names, message, GRAPH_OUTPUT, "output", read_output);
    body->end_value = in->graph->values.count;
    return status;
}

static vg_status read_function(reader *in, const scope *outer, byte_span message)
{
    scope names = {outer, container_keep(in->file, json_object()), 0, true, NULL};
    return read_each(in, &names, message, FUNCTION_NODE, "node", read_node);
}

vg_status read_onnx(container *file, vg_error *error)
{
    file->format = "ONNX";
    if (!(file->graph = arena_new(&file->memory, 1, sizeof *file->graph)))
        return out_of_memory(error, "the ONNX graph");
    reader in = {file, file->graph, error};
    byte_span graph = pb_bytes(file->bytes, MODEL_GRAPH);
    if (!pb_is_whole(file->bytes))
        return VG_FAIL(error, VG_BAD_DATA, "it begins as an ONNX file does, but is truncated or damaged");
    if (!graph.size)
        return VG_FAIL(
            error, VG_BAD_DATA,
            "it has no ONNX graph: it is truncated, or is TensorFlow's saved_model.pb, which vegrad does not read");
    byte_span rest = file->bytes;
    for (pb_field field; pb_next(&rest, MODEL_OPSET, &field);)
        if (is_standard(pb_bytes(field.bytes, OPSET_DOMAIN)))
            file->graph->opset = pb_number(field.bytes, OPSET_VERSION, PB_VARINT, 0);
    vg_status status = read_graph(&in, NULL, graph, &file->graph->main);
    return status ? status : read_each(&in, NULL, file->bytes, MODEL_FUNCTION, "function", read_function);
}

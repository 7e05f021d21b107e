/* An ONNX model's nodes and the values between them, with every subgraph's in one list. onnx.proto defines the
 * messages and their field numbers. */
#ifndef IO_CONTAINERS_ONNX_H
#define IO_CONTAINERS_ONNX_H

#include "io/containers/container.h"
#include "io/containers/protobuf.h"

enum { ONNX_MAX_VALUES = 1 << 21 }; /* and as many nodes */

typedef struct onnx_node onnx_node;

typedef struct {
    const char *name;
    size_t index;              /* among the graph's values */
    const onnx_node *producer; /* NULL for an initializer, or an input of a graph */
    byte_span value_info;      /* of an input or an output */
    tensor constant;           /* of an initializer; else it has no storage */
} onnx_value;

typedef LIST(onnx_value *) onnx_values; /* NULL where an optional one is left out */

/* A subgraph: a branch of an If, or the body of a loop. */
typedef struct {
    const onnx_node *owner;
    onnx_values inputs, outputs;
    size_t first_value, end_value; /* it defines these among the graph's values */
} onnx_body;

struct onnx_node {
    const char *name, *operation;
    size_t index;     /* among the graph's nodes */
    bool standard;    /* of ONNX's own domain */
    bool in_function; /* so its inputs and attributes depend on the caller */
    onnx_values inputs, outputs;
    const onnx_body *within; /* NULL in the main graph */
    onnx_body branches[2];   /* of an If: then, and else */
    byte_span message;
};

struct onnx_graph {
    uint64_t opset;
    LIST(onnx_node *) nodes; /* each after all that it depends on */
    onnx_values values, inputs;
    onnx_body main;
    json_t *outside_positions; /* location of external data → index */
    LIST(byte_span) outside;
};

static inline onnx_value *onnx_input(const onnx_node *node, size_t index)
{
    return index < node->inputs.count ? node->inputs.items[index] : NULL;
}

static inline onnx_value *onnx_output(const onnx_node *node, size_t index)
{
    return index < node->outputs.count ? node->outputs.items[index] : NULL;
}

/* `node` may be NULL. */
static inline bool onnx_is(const onnx_node *node, const char *operation)
{
    return node && node->standard && same_text(node->operation, operation);
}

/* The fields of an AttributeProto. */
enum {
    ATTRIBUTE_NAME = 1,
    ATTRIBUTE_FLOAT,
    ATTRIBUTE_INT,
    ATTRIBUTE_STRING,
    ATTRIBUTE_TENSOR,
    ATTRIBUTE_GRAPH,
    ATTRIBUTE_FLOATS,
    ATTRIBUTE_INTS,
    ATTRIBUTE_STRINGS
};

enum { NODE_ATTRIBUTE = 5 };

/* An AttributeProto; empty when the node has none of that name. */
byte_span onnx_attribute(const onnx_node *node, const char *name);
int64_t onnx_integer(const onnx_node *node, const char *name, int64_t otherwise);
float onnx_float(const onnx_node *node, const char *name, float otherwise);

/* The type and shape that an input or output is declared with. An open length is 0, and may have a name. */
typedef struct {
    element_type type;
    bool has_shape;
    size_t rank, shape[VG_MAX_RANK];
    byte_span axis_names[VG_MAX_RANK];
} onnx_declaration;

onnx_declaration onnx_declared(const onnx_value *value);

/* The type that a TensorProto.DataType stands for. */
element_type onnx_element_type(uint64_t data_type);
/* A view of a TensorProto. */
vg_status onnx_tensor(container *file, byte_span message, tensor *view, vg_error *error);

/* An integer that is safe to add to and to negate. A NaN is far below 0. */
static inline int64_t onnx_bounded(double value)
{
    return (int64_t)(value > 0x1p60 ? 0x1p60 : value > -0x1p60 ? value : -0x1p60);
}

/* A list of integers, which older opsets give as an attribute and newer ones as an input. */
enum { ONNX_MAX_INTEGERS = 64 };
typedef struct {
    size_t count;
    int64_t items[ONNX_MAX_INTEGERS];
} onnx_integers;

/* False when there are too many. An attribute that is absent gives none. */
bool onnx_integer_list(const onnx_node *node, const char *name, onnx_integers *list);

#endif

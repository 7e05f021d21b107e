/* ONNX's operators, each written in the operations of graph/. A file in this folder holds one family and its table. */
#ifndef IO_ONNX_OPERATOR_H
#define IO_ONNX_OPERATOR_H

#include "graph/layers.h"
#include "io/containers/onnx.h"
#include "io/whole/whole.h"

typedef struct onnx_operator onnx_operator;

/* One node being lowered. */
typedef struct {
    lowering *lowering;
    graph *graph;
    container *file;
    const onnx_node *node;
    const onnx_operator *row;
    const part_plan *plan; /* of a recurrent node */
    uint64_t opset;
    expr **inputs;        /* NULL where one is left out */
    const bool *integral; /* for each input: whether its type is an integer or a boolean */
    expr **outputs;       /* for those after the first */
    bool integers;        /* the same of the outputs; it starts as the first input's */
} call;

/* A node with any other attribute, or more inputs, is refused: they could change what it computes. */
struct onnx_operator {
    const char *name;
    expr *(*lower)(call *c); /* gives the first output */
    size_t most_inputs;
    const char *attributes; /* with spaces between */
    int variant;            /* tells apart operators that share a function */
};

/* Each ends with a row of zeros. */
extern const onnx_operator ENTRY_OPERATORS[], SHAPE_OPERATORS[], INDEX_OPERATORS[], REDUCING_OPERATORS[],
    PRODUCT_OPERATORS[], WINDOW_OPERATORS[], RECURRENT_OPERATORS[];

/* NULL for one that is not supported. */
const onnx_operator *find_operator(const onnx_node *node);

/* These record any failure in the graph, and then give something harmless. */

expr *operand(call *c, size_t index);
/* Every input, with none left out. */
expr *const *all_operands(call *c);
/* NULL if it is left out. */
expr *optional(const call *c, size_t index);
void give(call *c, size_t index, expr *value);

/* The entries of a tensor that must not depend on the model's input; NULL after a failure. */
const double *known_values(call *c, expr *x);
/* What older opsets give as an attribute, and newer ones as an input. With neither, the list is empty. */
onnx_integers integers_of(call *c, const char *attribute, size_t input);
double number_of(call *c, const char *attribute, size_t input, double otherwise);
/* The place of a text attribute among `choices`, which end with NULL. If it is absent, 0. */
size_t choice_of(call *c, const char *attribute, const char *const *choices);
dims dims_of(call *c, const onnx_integers *list);
/* The axes, as a set, of a tensor with this rank. */
unsigned axes_of(call *c, const onnx_integers *list, size_t rank);

expr *misfit(call *c);
expr *unsupported(call *c, const char *what);

static inline int64_t integer(const call *c, const char *name, int64_t otherwise)
{
    return onnx_integer(c->node, name, otherwise);
}

static inline double real(const call *c, const char *name, float otherwise)
{
    return onnx_float(c->node, name, otherwise);
}

static inline bool has_failed(const call *c)
{
    return graph_status(c->graph, NULL) != VG_OK;
}

#endif

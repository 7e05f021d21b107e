/* An ONNX file as a whole model, and as recurrent parts. */
#ifndef IO_ONNX_LAYOUT_H
#define IO_ONNX_LAYOUT_H

#include "io/onnx/operator.h"

/* The inputs of an RNN, LSTM or GRU node. */
enum { ONNX_X, ONNX_W, ONNX_R, ONNX_B, ONNX_LENGTHS, ONNX_INITIAL_H, ONNX_INITIAL_C, ONNX_P };

/* What an axis holds. From 0 up, it is that axis of the model's input. */
enum { AXIS_UNKNOWN = -1, AXIS_FEATURES = -2, AXIS_STEPS = -3 };

/* Where a value comes from. */
typedef struct {
    const port *source; /* the first of the model's inputs that it depends on, or NULL */
    size_t rank;        /* 0 where its axes are lost */
    int holds[GRAPH_MAX_RANK];
} lineage;

typedef struct {
    lowered it;
    bool integral, done;
    lineage origin;
    size_t waited;           /* while it is worked out: how many of the values that it needs are done, */
    const onnx_value *asker; /* and the one that needs it */
} slot;

/* Lowers each value once, when it is asked for. */
typedef struct {
    lowering *lowering;
    container *file;
    part_plan *const *plans; /* for each node; NULL where it is not recurrent */
    slot *slots;             /* for each value */
    size_t loop_depth;
    size_t unrolled; /* values lowered in the turns of loops */
} evaluator;

/* False if memory is short. The slots last as long as the lowering's graph. */
bool evaluator_start(evaluator *e, lowering *l, container *file, part_plan *const *plans);
const slot *evaluate(evaluator *e, const onnx_value *value);
/* lowering_settle, with the node's name for the place. */
lowered settle_node(evaluator *e, const onnx_node *node, expr *value);
/* Gives all its outputs, once its inputs are done. */
void lower_loop(evaluator *e, const onnx_node *node);

/* A value that follows from initializers alone, as a tensor of the file. It takes the name of the first of them. */
vg_status stored_constant(evaluator *e, const onnx_value *value, tensor *result, vg_error *error);

/* Gives the node's outputs their lineage, from its inputs'. Where they are lowered, their shapes help. */
void trace_node(evaluator *e, const onnx_node *node);
lineage lineage_of_input(const port *input, size_t rank);

/* Fills in the model's inputs and outputs, and says of each part what it reads. */
void describe_ports(evaluator *e, whole *model);

/* NULL if the node is not recurrent. */
part_plan *plan_recurrent_node(survey *search, evaluator *constants, const onnx_node *node);

void find_stacks(survey *search, part_plan *const *plans);

/* Nodes that pass their first input on, changing at most its shape. `node` may be NULL. */
static inline bool only_rearranges(const onnx_node *node)
{
    return node && node->standard &&
           is_word_in(node->operation, "Identity Dropout Cast Transpose Reshape Squeeze Unsqueeze") &&
           onnx_input(node, 0);
}

#endif

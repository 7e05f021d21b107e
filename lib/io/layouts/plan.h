/* The second stage of reading a model: a layout looks at names, shapes and configuration, and writes a plan for each
 * recurrent part, which says where each of its weights is. No weight is read until a plan is loaded. */
#ifndef IO_LAYOUTS_PLAN_H
#define IO_LAYOUTS_PLAN_H

#include "io/containers/container.h"
#include "vegrad/model.h"

enum { MAX_PARTS = 1024 };

typedef enum { B_XH, B_HH, PEEPHOLE, W_HH, W_XH, W_HR, TIME_CONSTANTS, ROLE_COUNT } weight_role;

/* LSTM gates run i, f, g, o in PyTorch and Keras, and i, o, f, g in ONNX.
 * GRU gates run r, z, n in PyTorch, and z, r, n in the other two. */
typedef enum { ORDER_PYTORCH, ORDER_KERAS, ORDER_ONNX } gate_order;

enum { RECORDS_ACTIVATIONS = 1, RECORDS_RESET = 2, RECORDS_LEAK = 4, RECORDS_ALL = 7 };

typedef struct {
    vg_layer_spec spec;
    tensor weights[ROLE_COUNT]; /* in vg_layer's shapes, peepholes as (3·H); with no W_xh, it is I */
    bool names_cell;            /* the file says which cell it is, and spec.cell holds that */
    gate_order order;
    bool cudnn;       /* each gate's block of a matrix lies in memory as its transpose would */
    unsigned records; /* what the file says, and so what no option may change */
} layer_plan;

typedef struct {
    tensor weight, bias; /* (outputs, inputs) and (outputs); the bias may be absent */
} linear_map;

typedef struct part_plan part_plan;
struct part_plan {
    vg_part part;
    vg_status refusal_status;
    LIST(layer_plan) layers;
    LIST(linear_map) readout;   /* applied in this order */
    LIST(const char *) aliases; /* what else selects it */
    LIST(const char *) assumptions;
    bool guess_neighbours; /* the file has no graph, so only names and shapes can show an embedding or a head */
    bool old_keras_gates;  /* it was written when Keras's gates were hard_sigmoid by default */
    bool hand_written;     /* nothing says that its equation is that of a framework's cell */
    double fingerprint;    /* for identical.c; 0 until it is needed */

    /* In a whole model */
    size_t port;            /* the model's input that it reads */
    const void *site;       /* the layout's own record of it */
    const part_plan *stack; /* the part that holds its layers too, from `first_layer` on, and is listed in its place */
    size_t first_layer;
    bool has_members;      /* it is such a stack */
    const part_plan *twin; /* the equal part that stands for it */
};

/* The search of one file for its recurrent parts. */
typedef struct {
    container *file;
    arena *memory;
    const vg_model_options *options; /* only while the search runs */
    LIST(part_plan *) parts;
    size_t listed;            /* after survey_run, so many come first, and the rest are within those */
    struct whole *whole;      /* the file's graph, or NULL */
    bool *claimed;            /* for each tensor: whether a part uses it */
    const char *passed_limit; /* which limit stopped the search, or NULL */
    /* Whether two equal parts take the same input, and so count once. NULL if they always do. */
    bool (*same_input)(const part_plan *a, const part_plan *b);
} survey;

static inline bool is_present(const tensor *view)
{
    return view->storage != NULL;
}

/* NULL when memory or MAX_PARTS has run out, which the survey remembers. */
part_plan *survey_add_part(survey *search, const char *name);

/* A copy of one of the file's tensors, now marked as used. NULL gives an absent tensor. */
tensor survey_claim(survey *search, const tensor *view);
bool survey_is_claimed(const survey *search, const tensor *view);

/* Only the first refusal counts. */
#define REFUSE(search, plan, status, ...) plan_refuse(plan, status, arena_print((search)->memory, __VA_ARGS__))
void plan_refuse(part_plan *plan, vg_status status, const char *reason);
void plan_assume(survey *search, part_plan *plan, const char *assumption);
void plan_add_alias(survey *search, part_plan *plan, const char *alias);

/* For a part that the file starts from some other state. */
void plan_assume_zero_state(survey *search, part_plan *plan);
/* Keeps the first length that is given, unless that is one step: a model that streams records no sequence's length. */
void plan_record_steps(part_plan *plan, size_t steps);
/* Sets b_xh and b_hh to the halves of `bias`, unless that is absent. */
void plan_split_bias(layer_plan *layer, tensor bias);

/* Moves the layers of the survey's last part to the top of `below`, and drops that part. False if they do not fit. */
bool plan_stack_last_part(survey *search, part_plan *below);

/* Works out the cell and its sizes from the weights' shapes, with default settings, and appends the layer.
 * Returns it, for its settings to be filled in, or NULL when the part is refused. */
layer_plan *plan_add_layer(survey *search, part_plan *plan, layer_plan layer, size_t level, bool backward);

/* The width of the top level's output, directions side by side. */
size_t plan_top_width(const part_plan *plan);

/* Appends a map to the linear head. When the shapes do not fit, it drops the whole head and returns false. */
bool plan_add_readout(survey *search, part_plan *plan, linear_map map);
/* The same, saying that it is a guess. */
void plan_guess_readout(survey *search, part_plan *plan, linear_map map);
void plan_drop_readout(part_plan *plan);

/* The layouts. Each leaves alone the tensors that an earlier one has claimed. */
void find_onnx_parts(survey *search);
void find_keras_parts(survey *search);
void find_pytorch_stacks(survey *search);
void find_single_cells(survey *search);
void find_bare_matrix(survey *search);
/* `roles` is vg_model_options.tensors. The first runs before the layouts, the second after them. */
vg_status find_named_layer(survey *search, const char *roles, vg_error *error);
vg_status find_named_readout(survey *search, const char *roles, vg_error *error);

/* Keras's kernel (d, G·H), recurrent kernel (H, G·H) and bias as a layer; see plan_add_layer. */
layer_plan *plan_add_keras_layer(survey *search, part_plan *plan, const tensor stored[3], size_t level, bool backward);

/* The tensor that is named as this weight's bias, or NULL. */
const tensor *bias_of(const survey *search, const tensor *weight);

void merge_identical_parts(survey *search);
void guess_neighbours(survey *search, part_plan *plan);

/* Runs all of the above, applies the options, and fills in each plan's vg_part. */
vg_status survey_run(survey *search, container *file, const vg_model_options *options, vg_error *error);

const container *model_file(const vg_model *model);
/* NULL if the file records no graph. */
const struct whole *model_whole(const vg_model *model);
/* For an index that vg_model_select gave. */
const part_plan *model_plan(const vg_model *model, size_t index);

/* A weight is a block for each gate, in vegrad's order; W_hr is one block. */
size_t plan_block_count(const layer_plan *plan, weight_role role);
tensor plan_block(const layer_plan *plan, weight_role role, size_t gate);

vg_status plan_load(const part_plan *plan, vg_network **network, vg_error *error);

/* The array in which a layer keeps that role's weights. */
double *layer_weight(const vg_layer *layer, weight_role role);

#endif

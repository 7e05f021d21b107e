/* Keras's models. A configuration is read as a tree of layers (layers.c) with their variables (variables.c), and then
 * as a list of calls (calls.c). The recurrent calls are the file's parts (parts.c), and all of them its graph
 * (ports.c, evaluate.c).
 *
 * Keras stores weights in two ways. In .keras and .weights.h5 files a path follows the model's structure, and numbers
 * the variables: layers/lstm_1/cell/vars/0. In the older .h5 files each top-level layer has a group, whose attribute
 * weight_names lists its variables in order. */
#ifndef IO_KERAS_KERAS_H
#define IO_KERAS_KERAS_H

#include "io/layouts/plan.h"

enum { KERAS_MAX_LAYERS = 1 << 16, KERAS_MAX_VARIABLES = 4, KERAS_MAX_OUTPUTS = 64, KERAS_NO_TENSOR = -1 };
#define KERAS_LIMITS "its configuration is past the limit of 65536 layers or calls, or of 64 within each other"

/* 100 · major + minor, such as 312; 0 when it is not recorded. */
int keras_version(const container *file);
/* From this version on, recurrent layers and TimeDistributed use a mask, but do not pass it on. */
enum { KERAS_RNN_DROPS_MASK = 316 };

/* A layer of the configuration, or a model, or a cell. */
typedef struct keras_layer keras_layer;
struct keras_layer {
    const char *class, *name; /* fit to print */
    const char *key;          /* its name as the configuration has it */
    const json_t *entry;
    json_t *config;
    const char *path; /* its place in a newer file */
    keras_layer *parent;
    size_t depth;
    /* A model's layers; a wrapper's layer; both directions; an RNN's cell; a stack's cells; attention's projections. */
    LIST(keras_layer *) children;
    bool is_cell; /* the cell of an LSTM, GRU or SimpleRNN has that layer's class and configuration */
    bool frozen;
    const tensor *variables[KERAS_MAX_VARIABLES]; /* in the order of its class; NULL where it or the file has none */
};

/* The model, with every layer's variables. NULL when the file has no configuration that lists layers. */
keras_layer *keras_read_layers(survey *search);
void keras_find_variables(survey *search, keras_layer *model);
/* Whether the layer's settings call for that variable. */
bool keras_has_variable(const keras_layer *layer, size_t index);

/* The entries of a model's layers; NULL for what is not a model. */
json_t *keras_model_layers(const keras_layer *layer);
/* One of Keras's own three cells. */
bool keras_is_cell(const keras_layer *layer);
/* A layer that runs a cell along a sequence, in one direction. */
bool keras_is_rnn(const keras_layer *layer);

/* Kinds of call that are no layer: (x, mask), and the end of TimeDistributed (its layer's output, its own input). */
#define KERAS_SET_MASK "(mask)"
#define KERAS_UNFOLD "(unfold)"

/* Every number that was read from a file is a JSON real. So a JSON integer can stand for a tensor: it is
 * KERAS_MAX_OUTPUTS times the index of the call that makes it, plus the number of the output. */
typedef struct {
    const char *kind; /* the layer's class, or such as "tf.concat" */
    const keras_layer *layer;
    json_t *arguments, *named;     /* a list and a dict; either may be NULL */
    json_t *used;                  /* a flat list of all that is in those two */
    bool folded;                   /* it is inside TimeDistributed */
    bool training;                 /* it is called with training=True */
    size_t port;                   /* the model's input that its first tensor comes from, or SIZE_MAX */
    part_plan *plan;               /* if it is recurrent: the part that has its cells, */
    size_t first_cell, cell_count; /* as these of its layers */
} keras_call;

static inline bool keras_is_input(const keras_call *call)
{
    return same_text(call->kind, "InputLayer") && !call->arguments;
}

typedef struct {
    arena *memory; /* the file's */
    int version;
    LIST(keras_call) calls; /* each after those whose outputs it uses */
    size_t *order;          /* their numbers, in the order that Keras makes them */
    size_t input_count;
    json_t *outputs; /* a list of tensors */
} keras_program;

/* NULL when memory or a limit has run out. */
keras_program *keras_read_calls(survey *search, const keras_layer *model);
void keras_order_calls(keras_program *program);
/* NULL for what is not a tensor, or is one that nothing makes. */
keras_call *keras_maker(const keras_program *program, const json_t *handle);
/* The call whose first output is this one's first tensor, past those that do nothing in inference; or NULL. */
keras_call *keras_source(const keras_program *program, const keras_call *call);

/* Whether it makes a mask, or is given one by name. */
bool keras_makes_mask(const keras_call *call);

/* Sets search->whole, and each call's port. */
void keras_describe_model(survey *search, keras_program *program);

/* The list or number inside what Keras writes for a tuple or an array. Anything else is returned as it is. */
json_t *keras_plain(const json_t *value);

/* "" when the object has no such string. */
static inline const char *keras_text(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

static inline bool keras_flag(const json_t *object, const char *key, bool otherwise)
{
    const json_t *value = json_object_get(object, key);
    return json_is_boolean(value) ? json_is_true(value) : otherwise;
}

static inline bool keras_is_given(const json_t *value)
{
    return value && !json_is_null(value);
}

/* A layer, or the forward half of a Bidirectional one. */
static inline const keras_layer *keras_forward(const keras_layer *layer)
{
    return same_text(layer->class, "Bidirectional") ? layer->children.items[0] : layer;
}

static inline bool keras_is_stateful(const keras_call *call)
{
    return call->plan && keras_flag(keras_forward(call->layer)->config, "stateful", false);
}

/* The name of one of Keras's own activations; NULL for a function of the user's. */
const char *keras_activation_name(const json_t *value);
/* Any activation's name, for messages. */
const char *keras_activation_label(const json_t *value);

/* Refuses a cell that has unclaimed variables beside its recurrent kernel, such as peepholes or a layer norm. */
void keras_refuse_extra_variables(survey *search, part_plan *plan, const tensor *recurrent);

/* The cells that no configuration describes. */
void find_bare_keras_cells(survey *search);

#endif

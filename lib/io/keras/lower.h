/* Writing one call of a Keras model with the operations of graph/. As there, a failure sticks, and nothing is NULL. */
#ifndef IO_KERAS_LOWER_H
#define IO_KERAS_LOWER_H

#include "graph/layers.h"
#include "io/keras/keras.h"
#include "io/whole/whole.h"

typedef struct {
    expr *x;
    expr *mask;    /* or NULL: x's shape without its last axis, and 0 where a step is to be skipped */
    int time_axis; /* or NO_AXIS */
    expr *hidden;  /* as in a lowered_output */
} keras_value;

typedef struct {
    lowered failure;
    size_t count;
    keras_value *values;
} keras_result;

typedef struct {
    lowering *l;
    graph *graph;
    const keras_program *program;
    int version;
    const port *ports; /* the model's inputs */
    const keras_call *call;
    const keras_result *results; /* of the calls before it */
    size_t model_calls;          /* above 1, the batch holds so many calls of a stateful model, in their order */
    keras_value in;              /* its first tensor */
    /* The first has the mask that the table says, and the time axis of `in` if it has its rank, unless they are set. */
    keras_value out[KERAS_MAX_OUTPUTS];
    size_t out_count;
} keras_use;

enum { SAME_AXIS = -2 }; /* a time axis that has not been set */

/* Arguments */

/* The keyword argument, or else the setting in the configuration. NULL if it is absent or None. */
json_t *setting_of(const keras_use *c, const char *key);
/* The same, unless it is given in that position. */
json_t *argument_of(const keras_use *c, size_t position, const char *key);
double real_setting(const keras_use *c, const char *key, double otherwise);
bool flag_of(const keras_use *c, const char *key);
bool has_setting(const keras_use *c, const char *key, const char *text);
/* A whole number that is small enough to compute with. Anything else is a failure. */
int64_t integer_of(const keras_use *c, const json_t *value);
/* Entry `index` of a list, or the one number that stands for them all. */
int64_t integer_at(const keras_use *c, const json_t *value, size_t index, int64_t otherwise);
/* One axis, or a list of them, as a set. NULL means all. */
unsigned axis_set(const keras_use *c, expr *x, const json_t *value);
keras_value *stored_value(const keras_use *c, const json_t *handle);
/* A tensor, or a constant: a number, or lists of them. */
keras_value value_of(const keras_use *c, const json_t *value);
/* The mask that is given under this name, or else the one that comes with the value; or NULL. */
expr *mask_of(const keras_use *c, const char *key, keras_value value);
/* NULL if the layer's settings leave it out. */
expr *variable_in(const keras_use *c, const keras_layer *layer, size_t index);

static inline expr *variable_of(const keras_use *c, size_t index)
{
    return variable_in(c, c->call->layer, index);
}

/* Whether the layer computes in float64. */
bool is_double(const keras_use *c);

/* Fails with "`what` is not supported". */
expr *keras_refuse(const keras_use *c, const char *what);
/* Fails unless x has this rank. */
bool require_rank(const keras_use *c, expr *x, size_t rank);

/* Either may be NULL. */
static inline expr *both_masks(expr *mask, expr *other)
{
    return mask && other ? op_multiply(mask, other) : mask ? mask : other;
}

/* Whether any entry is true along the axes, which go. */
static inline expr *op_any(expr *x, unsigned axes)
{
    return op_nonzero(op_squeeze(op_sum(op_nonzero(x), axes), axes));
}

/* Each returns its first output. */
typedef expr *keras_lowerer(keras_use *c);

/* activations.c */
expr *apply_activation(const keras_use *c, const json_t *activation, expr *x);
/* What Keras does with a masked score. The three differ only in a row that is masked from end to end. */
typedef enum {
    LOWERS_SCORE,   /* by 1e9, which in float32 leaves equal weights; but the gradient passes */
    REPLACES_SCORE, /* equal weights, and no gradient */
    CLEARS_WEIGHT,
} score_masking;
/* `mask` may be NULL. */
expr *masked_softmax(const keras_use *c, expr *x, int64_t axis, expr *mask, score_masking way);
/* Whether a function of keras.ops or of TensorFlow, such as "Relu" or "tf.tanh", is one of those. */
bool is_activation_function(const char *kind);
keras_lowerer keras_activation, keras_function, keras_relu, keras_leaky_relu, keras_elu, keras_prelu, keras_softmax;
/* products.c */
keras_lowerer keras_dense, keras_einsum_dense, keras_embedding, keras_dot, keras_matmul, keras_attention,
    keras_multi_head_attention;
/* windows.c */
keras_lowerer keras_convolution, keras_transposed_convolution, keras_separable_convolution, keras_pooling,
    keras_global_pooling, keras_zero_padding, keras_cropping, keras_upsampling;
/* norms.c */
/* x / √max(Σ x², least) */
expr *unit_length(expr *x, unsigned axes, double least);
keras_lowerer keras_batch_norm, keras_layer_norm, keras_group_norm, keras_rms_norm, keras_unit_norm,
    keras_normalization, keras_rescaling;
/* merges.c */
keras_lowerer keras_merge, keras_concatenate, keras_compare, keras_reduce, keras_where, keras_masking, keras_set_mask;
/* shapes.c */
/* Where an axis is once a set of axes has gone; NO_AXIS if it is among them. */
int axis_without(int axis, unsigned dropped);
/* (batch, steps, ...) as (batch · steps, ...), and back */
expr *fold_steps(expr *x);
expr *unfold_steps(expr *x, size_t batch, size_t steps);
keras_lowerer keras_identity, keras_cast, keras_flatten, keras_reshape, keras_permute, keras_repeat, keras_expand,
    keras_squeeze, keras_index, keras_split, keras_fold, keras_unfold;
/* recurrent.c */
keras_lowerer keras_recurrent;

typedef enum {
    DROPS_MASK,
    KEEPS_MASK,
    KEEPS_MASK_IN_3, /* Keras 2 drops it */
} mask_rule;

typedef struct {
    const char *names; /* with spaces between */
    keras_lowerer *lower;
    mask_rule masks; /* of the layers among them; a function drops it */
} keras_kind;

/* NULL for a kind that is not supported. */
const keras_kind *keras_kind_of(const keras_call *call);
/* Whether the call is of one of these kinds, which have spaces between them. */
static inline bool is_kind(const keras_call *call, const char *names)
{
    return is_word_in(call->kind, names);
}
/* A function of keras.ops or of TensorFlow, which may have the name of a layer. */
bool is_function(const keras_call *call);

/* A whole model's `lower`. */
void keras_lower(const whole *model, lowering *l);

#endif

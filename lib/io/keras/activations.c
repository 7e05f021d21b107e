/* Functions of each entry, and softmax. */
#include <ctype.h>
#include <math.h>

#include "io/keras/lower.h"

static expr *hard_sigmoid(const keras_use *c, expr *x)
{
    return op_hard_sigmoid(x, c->version < 300 ? 0.2 : 1.0 / 6, 0.5);
}

static expr *gelu(const keras_use *c, expr *x)
{
    return is_function(c->call) && flag_of(c, "approximate") ? op_gelu_tanh(x) : op_gelu(x);
}

static expr *softmax(expr *x)
{
    return op_softmax(x, -1);
}

static expr *log_softmax(const keras_use *c, expr *x)
{
    return op_log_softmax(x, is_function(c->call) ? integer_at(c, setting_of(c, "axis"), 0, -1) : -1);
}

/* outer · f(inner · x; a, b), unless it has a function of its own */
typedef struct {
    const char *name;
    function f;
    double a, b, inner, outer;
    const char *parameter; /* the argument that a function takes in place of a */
    expr *(*plain)(expr *x);
    expr *(*own)(const keras_use *c, expr *x);
} formula;

// clang-format off
static const formula FORMULAS[] = {
    {"tanh", FN_TANH, 0, 0, 1, 1, .parameter = NULL},
    {"sigmoid", FN_SIGMOID, 0, 0, 1, 1, .parameter = NULL},
    {"relu", FN_RELU, 0, 0, 1, 1, .parameter = NULL},
    {"leaky_relu", FN_RELU, 0.2, 0, 1, 1, .parameter = "negative_slope"},
    {"relu6", FN_CLIP, 0, 6, 1, 1, .parameter = NULL},
    {"hard_tanh", FN_CLIP, -1, 1, 1, 1, .parameter = NULL},
    {"elu", FN_ELU, 1, 0, 1, 1, .parameter = "alpha"},
    {"selu", FN_ELU, 1.6732632423543772, 0, 1, 1.0507009873554805, .parameter = NULL},
    {"silu", FN_SILU, 0, 0, 1, 1, .parameter = NULL},
    {"swish", FN_SILU, 0, 0, 1, 1, .parameter = NULL},
    {"softplus", FN_SOFTPLUS, 0, 0, 1, 1, .parameter = NULL},
    {"log_sigmoid", FN_SOFTPLUS, 0, 0, -1, -1, .parameter = NULL},
    {"softsign", FN_SOFTSIGN, 0, 0, 1, 1, .parameter = NULL},
    {"exponential", FN_EXP, 0, 0, 1, 1, .parameter = NULL},
    {"exp", FN_EXP, 0, 0, 1, 1, .parameter = NULL},
    {"log", FN_LOG, 0, 0, 1, 1, .parameter = NULL},
    {"sin", FN_SIN, 0, 0, 1, 1, .parameter = NULL},
    {"cos", FN_COS, 0, 0, 1, 1, .parameter = NULL},
    {"abs", FN_ABS, 0, 0, 1, 1, .parameter = NULL},
    {"absolute", FN_ABS, 0, 0, 1, 1, .parameter = NULL},
    {"sqrt", FN_POWER, 0.5, 0, 1, 1, .parameter = NULL},
    {"square", FN_POWER, 2, 0, 1, 1, .parameter = NULL},
    {"negative", FN_POWER, 1, 0, 1, -1, .parameter = NULL},
    {"zeros_like", FN_CLIP, 0, 0, 1, 1, .parameter = NULL},
    {"ones_like", FN_CLIP, 1, 1, 1, 1, .parameter = NULL},
    {"hard_sigmoid", .own = hard_sigmoid},
    {"hard_silu", .plain = op_hard_swish},
    {"hard_swish", .plain = op_hard_swish},
    {"gelu", .own = gelu},
    {"mish", .plain = op_mish},
    {"softmax", .plain = softmax},
    {"log_softmax", .own = log_softmax},
    {"logical_not", .plain = op_not},
};
// clang-format on

/* "LeakyRelu" and "tf.leaky_relu" are both leaky_relu. */
static const formula *formula_named(const char *name)
{
    for (const formula *row = FORMULAS; row < FORMULAS + COUNT_OF(FORMULAS); row++) {
        const char *ours = row->name, *theirs = name + (starts_with(name, "tf.") ? strlen("tf.") : 0);
        for (; *ours && (*ours == '_' || *ours == tolower((unsigned char)*theirs)); ours++)
            theirs += *ours != '_' || *theirs == '_';
        if (!*ours && !*theirs)
            return row;
    }
    return NULL;
}

bool is_activation_function(const char *kind)
{
    return formula_named(kind) != NULL;
}

static expr *apply(const keras_use *c, const formula *row, expr *x, double a)
{
    if (row->plain || row->own)
        return row->plain ? row->plain(x) : row->own(c, x);
    return op_affine(op_apply_with(row->f, op_affine(x, row->inner, 0), a, row->b), row->outer, 0);
}

/* A function of the user's own is an object, and so is one of Keras's in some versions. */
const char *keras_activation_name(const json_t *value)
{
    if (!json_is_object(value))
        return json_is_string(value) ? json_string_value(value) : "linear";
    return starts_with(keras_text(value, "module"), "keras.") ? json_string_value(json_object_get(value, "config"))
                                                              : NULL;
}

const char *keras_activation_label(const json_t *value)
{
    const char *label =
        json_is_object(value)
            ? keras_text(value, json_is_string(json_object_get(value, "config")) ? "config" : "class_name")
            : keras_activation_name(value);
    for (const char *at = label; *at; at++)
        if (!isprint((unsigned char)*at))
            return "?";
    return label;
}

static expr *leaky_relu(const json_t *config, expr *x)
{
    const json_t *slope = json_object_get(config, json_object_get(config, "alpha") ? "alpha" : "negative_slope");
    return op_apply_with(FN_RELU, x, json_number_value(keras_plain(slope)), 0);
}

/* A layer may stand for an activation too, and people often put LeakyReLU there. */
expr *apply_activation(const keras_use *c, const json_t *activation, expr *x)
{
    const char *name = keras_activation_name(activation);
    if (same_text(name, "linear"))
        return x;
    if (same_text(keras_text(activation, "class_name"), "LeakyReLU"))
        return leaky_relu(json_object_get(activation, "config"), x);
    const formula *row = name ? formula_named(name) : NULL;
    if (row)
        return apply(c, row, x, row->a);
    return graph_fail(c->graph, VG_UNSUPPORTED, "its activation '%s' is not supported",
                      keras_activation_label(activation));
}

expr *keras_activation(keras_use *c)
{
    return apply_activation(c, setting_of(c, "activation"), c->in.x);
}

/* Whatever else a function is given, such as TensorFlow's alpha, would change it. */
expr *keras_function(keras_use *c)
{
    const formula *row = formula_named(c->call->kind);
    json_t *named = c->call->named;
    for (void *at = json_object_iter(named); at; at = json_object_iter_next(named, at))
        if (keras_is_given(json_object_iter_value(at)) && !same_text(json_object_iter_key(at), row->parameter) &&
            !is_word_in(json_object_iter_key(at), "name approximate axis dtype alpha"))
            return keras_refuse(c, "a further argument");
    return apply(c, row, c->in.x,
                 row->parameter ? real_setting(c, row->parameter, real_setting(c, "alpha", row->a)) : row->a);
}

/* x above the threshold, up to the greatest value; below it, slope · (x - threshold). */
expr *keras_relu(keras_use *c)
{
    expr *x = c->in.x;
    const double threshold = real_setting(c, "threshold", real_setting(c, "theta", 0)),
                 slope = real_setting(c, "negative_slope", 0);
    const double most = real_setting(c, "max_value", INFINITY);
    if (threshold == 0 && most == INFINITY)
        return op_apply_with(FN_RELU, x, slope, 0);
    return op_where(op_pair(PAIR_LESS, op_scalar(c->graph, threshold), x), op_apply_with(FN_CLIP, x, -INFINITY, most),
                    op_affine(x, slope, -slope * threshold));
}

expr *keras_leaky_relu(keras_use *c)
{
    return leaky_relu(c->call->layer->config, c->in.x);
}

expr *keras_elu(keras_use *c)
{
    return op_apply_with(FN_ELU, c->in.x, real_setting(c, "alpha", 1), 0);
}

expr *keras_prelu(keras_use *c)
{
    expr *x = c->in.x;
    return op_subtract(op_apply(FN_RELU, x), op_multiply(variable_of(c, 0), op_apply(FN_RELU, op_affine(x, -1, 0))));
}

expr *keras_softmax(keras_use *c)
{
    expr *x = c->in.x, *mask = is_function(c->call) ? NULL : mask_of(c, "mask", c->in);
    if (mask && mask->shape.rank != x->shape.rank)
        return keras_refuse(c, "a mask with fewer axes than its input");
    if (json_array_size(setting_of(c, "axis")) > 1)
        return keras_refuse(c, "a softmax over several axes");
    const int64_t axis = integer_at(c, setting_of(c, "axis"), 0, -1);
    return masked_softmax(c, x, axis, mask, c->version >= 310 ? CLEARS_WEIGHT : LOWERS_SCORE);
}

expr *masked_softmax(const keras_use *c, expr *x, int64_t axis, expr *mask, score_masking way)
{
    if (!mask)
        return op_softmax(x, axis);
    expr *masked = op_scalar(c->graph, -1e9);
    if (way == LOWERS_SCORE)
        masked = op_add(x, masked);
    if (way == LOWERS_SCORE && !is_double(c)) /* the rounded value, with a slope of 1 */
        masked = op_add(op_apply(FN_FLOAT32, masked), op_subtract(x, op_apply(FN_DETACH, x)));
    expr *weights = op_softmax(op_where(mask, x, masked), axis);
    return way == CLEARS_WEIGHT ? op_multiply(weights, mask) : weights;
}

/* Dense layers, embeddings and attention. */
#include <math.h>

#include "graph/einsum.h"
#include "io/keras/lower.h"

expr *keras_dense(keras_use *c)
{
    expr *kernel = variable_of(c, 0);
    if (!require_rank(c, kernel, 2))
        return kernel;
    if (c->l->embedded && expr_size(kernel, 1) == c->l->vocabulary)
        c->out->hidden = c->in.x;
    return apply_activation(c, setting_of(c, "activation"),
                            op_scale_shift(op_matmul(c->in.x, kernel), NULL, variable_of(c, 1)));
}

expr *keras_einsum_dense(keras_use *c)
{
    expr *y = op_einsum(keras_text(c->call->layer->config, "equation"), (expr *[]){c->in.x, variable_of(c, 0)}, 2);
    return apply_activation(c, setting_of(c, "activation"), op_scale_shift(y, NULL, variable_of(c, 1)));
}

expr *keras_embedding(keras_use *c)
{
    expr *table = variable_of(c, 0), *tokens = op_apply(FN_TRUNCATE, c->in.x);
    if (!require_rank(c, table, 2))
        return table;
    if (flag_of(c, "mask_zero"))
        c->out->mask = op_nonzero(c->in.x);
    c->out->time_axis = c->in.time_axis;
    const size_t input = c->call->port;
    const bool is_fed = input != SIZE_MAX && c->l->inputs[input].value == c->l->fed_value &&
                        c->ports[input].embedding == c->call->layer->variables[0]->name;
    return is_fed ? lowering_embed(c->l, table, tokens) : op_gather(table, 0, tokens);
}

expr *keras_matmul(keras_use *c)
{
    expr *a = value_of(c, argument_of(c, 0, "a")).x, *b = value_of(c, argument_of(c, 1, "b")).x;
    if (flag_of(c, "transpose_a") || flag_of(c, "adjoint_a"))
        a = op_move_axis(a, -1, -2);
    return op_matmul(a, flag_of(c, "transpose_b") || flag_of(c, "adjoint_b") ? op_move_axis(b, -1, -2) : b);
}

/* As (batch, the rest, the axis that is summed over). The rest's sizes are appended to `shape`. */
static expr *dot_operand(const keras_use *c, size_t index, dims *shape)
{
    expr *x = value_of(c, json_array_get(argument_of(c, 0, "inputs"), index)).x;
    x = op_move_axis(x, integer_at(c, setting_of(c, "axes"), index, -1), -1);
    if (flag_of(c, "normalize"))
        x = unit_length(x, expr_axis_bit(x, -1), c->version < 300 ? 1e-12 : 1e-14);
    size_t rest = 1;
    for (size_t axis = 1; axis + 1 < x->shape.rank && shape->rank < GRAPH_MAX_RANK; axis++) {
        shape->size[shape->rank++] = x->shape.size[axis];
        rest *= x->shape.size[axis];
    }
    return op_reshape(x, DIMS(expr_size(x, 0), rest, expr_size(x, -1)));
}

/* Its time axis is the first of the rest that is left, if that was one. */
expr *keras_dot(keras_use *c)
{
    dims shape = DIMS(expr_size(c->in.x, 0));
    expr *a = dot_operand(c, 0, &shape), *b = dot_operand(c, 1, &shape);
    const size_t summed = expr_axis(c->in.x, integer_at(c, setting_of(c, "axes"), 0, -1));
    c->out->time_axis = axis_without(c->in.time_axis, 1U << summed);
    return op_reshape(op_matmul(a, op_move_axis(b, 1, 2)), shape.rank > 1 ? shape : DIMS(shape.size[0], 1));
}

static expr *along(expr *mask, int64_t new_axis)
{
    return mask ? op_unsqueeze(mask, new_axis) : NULL;
}

/* The weights. A causal mask alone leaves each row a score, so the cheapest way serves. */
static expr *attend(const keras_use *c, expr *scores, expr *mask, score_masking way)
{
    const bool is_causal = flag_of(c, "use_causal_mask") || flag_of(c, "causal");
    expr *past = is_causal ? op_lower_triangle(c->graph, expr_size(scores, -2), expr_size(scores, -1), 0) : NULL;
    return masked_softmax(c, scores, -1, both_masks(mask, past), mask ? way : REPLACES_SCORE);
}

static void put_out_scores(keras_use *c, expr *weights, int time_axis)
{
    if (flag_of(c, "return_attention_scores"))
        c->out[c->out_count++] = (keras_value){.x = weights, .time_axis = time_axis};
}

/* Luong's attention, with scores q · k, and Bahdanau's, with scores Σ scale ∘ tanh(q + k). */
expr *keras_attention(keras_use *c)
{
    const json_t *inputs = argument_of(c, 0, "inputs"), *masks = json_object_get(c->call->named, "mask");
    keras_value query = value_of(c, json_array_get(inputs, 0)), value = value_of(c, json_array_get(inputs, 1));
    expr *key = json_array_size(inputs) > 2 ? value_of(c, json_array_get(inputs, 2)).x : value.x;
    query.mask = mask_of(c, "mask", query);
    if (keras_is_given(json_array_get(masks, 1)))
        value.mask = value_of(c, json_array_get(masks, 1)).x;
    if (has_setting(c, "score_mode", "concat"))
        return keras_refuse(c, "score_mode='concat'");
    if (!require_rank(c, value.x, query.x->shape.rank))
        return query.x;
    expr *scores;
    if (is_kind(c->call, "Attention")) {
        scores = op_scale_shift(op_matmul(query.x, op_move_axis(key, -1, -2)), variable_of(c, 0), NULL);
    } else {
        expr *terms = op_apply(FN_TANH, op_add(op_unsqueeze(query.x, -2), op_unsqueeze(key, -3)));
        terms = op_scale_shift(terms, variable_of(c, 0), NULL);
        scores = op_at(op_sum(terms, expr_axis_bit(terms, -1)), -1, 0);
    }
    expr *weights = attend(c, scores, along(value.mask, -2), c->version >= 316 ? CLEARS_WEIGHT : LOWERS_SCORE);
    put_out_scores(c, weights, query.time_axis);
    c->out->mask = c->version >= 300 && c->version < 304 ? NULL : query.mask;
    return op_scale_shift(op_matmul(weights, value.x), along(query.mask, -1), NULL);
}

/* (batch, steps, features) through a kernel (features, heads, width), as (batch, heads, steps, width). With fewer heads
 * than `heads`, each serves several that stand together. */
static expr *project(const keras_use *c, size_t projection, expr *x, size_t heads)
{
    const keras_layer *dense = c->call->layer->children.items[projection];
    expr *kernel = variable_in(c, dense, 0);
    if (!require_rank(c, kernel, 3) || !require_rank(c, x, 3) || !kernel->count)
        return x;
    const size_t batch = expr_size(x, 0), steps = expr_size(x, 1), own = expr_size(kernel, 1),
                 width = expr_size(kernel, 2);
    expr *y = op_matmul(x, op_reshape(kernel, DIMS(expr_size(kernel, 0), own * width)));
    y = op_scale_shift(op_reshape(y, DIMS(batch, steps, own, width)), NULL, variable_in(c, dense, 1));
    return op_move_axis(heads > own ? op_repeat(y, 2, heads / own) : y, 2, 1);
}

/* (batch, heads, steps, width) through a kernel (heads, width, outputs...) */
static expr *join_heads(const keras_use *c, expr *y)
{
    const keras_layer *dense = c->call->layer->children.items[3];
    expr *kernel = variable_in(c, dense, 0);
    if (kernel->shape.rank < 3 || !kernel->count)
        return graph_fail(c->graph, VG_BAD_DATA, "the kernel of its output has too few axes");
    const size_t inner = expr_size(kernel, 0) * expr_size(kernel, 1);
    dims shape = kernel->shape;
    shape.size[0] = expr_size(y, 0);
    shape.size[1] = expr_size(y, 2);
    y = op_reshape(op_move_axis(y, 1, 2), DIMS(shape.size[0], shape.size[1], inner));
    y = op_matmul(y, op_reshape(kernel, DIMS(inner, kernel->count / inner)));
    return op_scale_shift(op_reshape(y, shape), NULL, variable_in(c, dense, 1));
}

/* Since Keras 3.8 this layer takes the masks off the very tensors that it is given, so that a residual sum after it
 * sees none. A layer that does nothing, such as dropout, gives it the tensor before that. */
static void strip_masks(const keras_use *c, const json_t *handle)
{
    const expr *x = json_is_integer(handle) ? value_of(c, handle).x : NULL;
    for (size_t hops = 0; hops < MAX_NESTING && json_is_integer(handle) && value_of(c, handle).x == x; hops++) {
        stored_value(c, handle)->mask = NULL;
        handle = json_array_get(keras_maker(c->program, handle)->used, 0);
    }
}

/* Since 3.7, Keras goes through its Softmax layer only when it cannot use the backend's attention. */
static score_masking masking_of_heads(const keras_use *c)
{
    if (c->version >= 307 && real_setting(c, "dropout", 0) == 0 && !flag_of(c, "return_attention_scores"))
        return REPLACES_SCORE;
    return c->version >= 310 ? CLEARS_WEIGHT : LOWERS_SCORE;
}

expr *keras_multi_head_attention(keras_use *c)
{
    const keras_value query = value_of(c, argument_of(c, 0, "query")), value = value_of(c, argument_of(c, 1, "value"));
    const json_t *given_key = argument_of(c, 2, "key"), *given_mask = setting_of(c, "attention_mask");
    const keras_value key = given_key ? value_of(c, given_key) : (keras_value){.x = value.x};
    const json_t *axes = setting_of(c, "attention_axes");
    if (query.x->shape.rank != 3 || json_array_size(axes) > 1 || integer_at(c, axes, 0, 1) != 1)
        return keras_refuse(c, "attention along other axes than the one of time");
    if (json_array_size(c->call->arguments) > 3)
        return keras_refuse(c, "a mask that is not given by name");
    expr *q = project(c, 0, query.x, 0), *k = project(c, 1, key.x, expr_size(q, 1));
    expr *scores = op_matmul(op_affine(q, 1 / sqrt((double)expr_size(q, -1)), 0), op_move_axis(k, -1, -2));
    c->out->mask = mask_of(c, "query_mask", query);
    c->out->time_axis = query.time_axis;
    expr *mask = both_masks(along(c->out->mask, -1),
                            along(both_masks(mask_of(c, "value_mask", value), mask_of(c, "key_mask", key)), -2));
    mask = along(mask, 1);
    if (given_mask) {
        expr *own = op_nonzero(value_of(c, given_mask).x);
        mask = both_masks(mask, own->shape.rank == 3 ? along(own, 1) : own);
    }
    if (c->version >= 308 && is_kind(c->call, "MultiHeadAttention")) {
        strip_masks(c, argument_of(c, 0, "query"));
        strip_masks(c, argument_of(c, 1, "value"));
        strip_masks(c, given_key);
    }
    expr *weights = attend(c, scores, mask, masking_of_heads(c));
    put_out_scores(c, weights, 2);
    return join_heads(c, op_matmul(weights, project(c, 2, value.x, expr_size(q, 1))));
}

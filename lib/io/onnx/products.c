/* Matrix products, and attention. */
#include <math.h>

#include "graph/einsum.h"
#include "io/onnx/operator.h"

static expr *matmul(call *c)
{
    return op_matmul(operand(c, 0), operand(c, 1));
}

static expr *gemm(call *c)
{
    expr *a = operand(c, 0), *b = operand(c, 1), *bias = optional(c, 2);
    if (b->shape.rank != 2)
        return misfit(c);
    a = integer(c, "transA", 0) && a->shape.rank > 1 ? op_move_axis(a, -2, -1) : a;
    b = integer(c, "transB", 0) ? op_move_axis(b, 0, 1) : b;
    expr *y = op_affine(op_matmul(a, b), real(c, "alpha", 1), 0);
    return bias && real(c, "beta", 1) != 0 ? op_add(y, op_affine(bias, real(c, "beta", 1), 0)) : y;
}

static expr *einsum(call *c)
{
    const char *equation =
        arena_text(&c->file->memory, pb_bytes(onnx_attribute(c->node, "equation"), ATTRIBUTE_STRING));
    return c->node->inputs.count ? op_einsum(equation, all_operands(c), c->node->inputs.count) : misfit(c);
}

/* (B, T, heads·d) as (B, heads, T, d); one of that shape stays. */
static expr *split_heads(call *c, expr *x, const char *attribute)
{
    const size_t heads = (size_t)integer(c, attribute, 0);
    if (x->shape.rank == 4)
        return x;
    if (!heads)
        return misfit(c);
    return op_move_axis(op_reshape(x, DIMS(expr_size(x, 0), expr_size(x, 1), heads, expr_size(x, 2) / heads)), 2, 1);
}

static expr *join_heads(expr *x)
{
    return op_reshape(op_move_axis(x, 1, 2), DIMS(expr_size(x, 0), expr_size(x, 2), expr_size(x, 1) * expr_size(x, 3)));
}

/* The keys or the values, after any past ones, with a head for each of the queries'. */
static expr *attended(call *c, size_t input, size_t heads)
{
    expr *x = split_heads(c, operand(c, input), "kv_num_heads"), *past = optional(c, input + 3);
    if (past)
        x = op_concat((expr *[]){past, x}, 2, 2);
    give(c, input, x);
    const size_t own = expr_size(x, 1);
    return own && heads % own == 0 ? op_repeat(x, 1, heads / own) : misfit(c);
}

/* What is added to the scores: -inf where a query may not look. */
static expr *attention_bias(call *c, size_t queries, size_t keys)
{
    expr *bias = op_scalar(c->graph, 0), *never = op_scalar(c->graph, -INFINITY), *mask = optional(c, 3);
    if (mask) {
        bias = c->integral[3] ? op_where(mask, bias, never) : mask;
        bias = op_pad(bias, -1, 0, (int64_t)keys - (int64_t)expr_size(bias, -1), PAD_CONSTANT, -INFINITY);
    }
    const int64_t past = optional(c, 4) ? (int64_t)expr_size(operand(c, 4), 2) : 0;
    return integer(c, "is_causal", 0) ? op_where(op_lower_triangle(c->graph, queries, keys, past), bias, never) : bias;
}

static expr *attention(call *c)
{
    if (real(c, "softcap", 0) != 0)
        return unsupported(c, "its attribute softcap");
    expr *q = split_heads(c, operand(c, 0), "q_num_heads");
    expr *k = attended(c, 1, expr_size(q, 1)), *v = attended(c, 2, expr_size(q, 1));
    const double scale = number_of(c, "scale", SIZE_MAX, 1 / sqrt((double)expr_size(q, 3)));
    expr *bias = attention_bias(c, expr_size(q, 2), expr_size(k, 2)), *zero = op_scalar(c->graph, 0);
    /* A query that may look nowhere gives zeros. */
    expr *blind = bias->shape.rank
                      ? op_pair(PAIR_EQUAL, op_max(bias, expr_axis_bit(bias, -1)), op_scalar(c->graph, -INFINITY))
                      : zero;
    expr *y = op_where(blind, zero, op_attention(q, k, v, scale, op_where(blind, zero, bias)));
    return operand(c, 0)->shape.rank == 4 ? y : join_heads(y);
}

/* The cosines or the sines, as (B, 1, T, pairs). */
static expr *rotation(call *c, size_t input)
{
    expr *table = operand(c, input);
    return op_unsqueeze(optional(c, 3) ? op_gather(table, 0, operand(c, 3)) : table, 1);
}

/* Turns pairs of each head's first features: neighbours if they are interleaved, and otherwise halves. */
static expr *rotary_embedding(call *c)
{
    expr *x = split_heads(c, operand(c, 0), "num_heads"), *cosine = rotation(c, 1), *sine = rotation(c, 2);
    const size_t width = expr_size(x, 3), given = (size_t)integer(c, "rotary_embedding_dim", 0);
    const size_t turned = given ? given : width, pairs = turned / 2;
    const bool interleaved = integer(c, "interleaved", 0);
    expr *a = op_slice(x, 3, 0, pairs, 1 + interleaved),
         *b = op_slice(x, 3, interleaved ? 1 : pairs, pairs, 1 + interleaved);
    const int64_t pair_axis = interleaved ? 4 : 3;
    expr *sides[] = {op_unsqueeze(op_subtract(op_multiply(a, cosine), op_multiply(b, sine)), pair_axis),
                     op_unsqueeze(op_add(op_multiply(a, sine), op_multiply(b, cosine)), pair_axis)};
    const dims shape = DIMS(expr_size(x, 0), expr_size(x, 1), expr_size(x, 2), turned);
    expr *parts[] = {op_reshape(op_concat(sides, 2, pair_axis), shape), op_slice(x, 3, turned, width - turned, 1)};
    expr *y = op_concat(parts, 2, 3);
    return operand(c, 0)->shape.rank == 4 ? y : join_heads(y);
}

const onnx_operator PRODUCT_OPERATORS[] = {
    {"MatMul", matmul, 2, "", 0},
    {"Gemm", gemm, 3, "alpha beta transA transB", 0},
    {"Einsum", einsum, SIZE_MAX, "equation", 0},
    {"Attention", attention, 6,
     "is_causal kv_num_heads q_num_heads qk_matmul_output_mode scale softcap softmax_precision", 0},
    {"RotaryEmbedding", rotary_embedding, 4, "interleaved num_heads rotary_embedding_dim", 0},
    {0},
};

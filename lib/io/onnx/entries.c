/* Operators on single entries, and on pairs of them. */
#include <math.h>

#include "io/onnx/operator.h"

static expr *is_below(expr *x, double bound)
{
    return op_pair(PAIR_LESS, x, op_scalar(x->graph, bound));
}

static expr *is_above(expr *x, double bound)
{
    return op_pair(PAIR_LESS, op_scalar(x->graph, bound), x);
}

static expr *plain(call *c)
{
    return op_apply((function)c->row->variant, operand(c, 0));
}

enum { NEG, RECIPROCAL, SQRT, TAN, SINH, COSH, LEAKY, ELU, SELU, CELU, HARD_SIGMOID, HARD_SWISH, MISH, SWISH, GELU };

static expr *composed(call *c)
{
    expr *x = operand(c, 0);
    const double alpha = real(c, "alpha", 1);
    switch (c->row->variant) {
    case NEG:
        return op_affine(x, -1, 0);
    case RECIPROCAL:
        return op_apply_with(FN_POWER, x, -1, 0);
    case SQRT:
        return op_apply_with(FN_POWER, x, 0.5, 0);
    case TAN:
        return op_divide(op_apply(FN_SIN, x), op_apply(FN_COS, x));
    case SINH:
        return op_affine(op_subtract(op_apply(FN_EXPM1, x), op_apply(FN_EXPM1, op_affine(x, -1, 0))), 0.5, 0);
    case COSH:
        return op_affine(op_add(op_apply(FN_EXP, x), op_apply(FN_EXP, op_affine(x, -1, 0))), 0.5, 0);
    case LEAKY:
        return op_apply_with(FN_RELU, x, real(c, "alpha", 0.01F), 0);
    case ELU:
        return op_apply_with(FN_ELU, x, alpha, 0);
    case SELU:
        return op_affine(op_apply_with(FN_ELU, x, real(c, "alpha", 1.6732632F), 0), real(c, "gamma", 1.050701F), 0);
    case CELU:
        return op_affine(op_apply_with(FN_ELU, op_affine(x, 1 / alpha, 0), 1, 0), alpha, 0);
    case HARD_SIGMOID:
        return op_hard_sigmoid(x, real(c, "alpha", 0.2F), real(c, "beta", 0.5F));
    case HARD_SWISH:
        return op_hard_swish(x);
    case MISH:
        return op_mish(x);
    case SWISH:
        return op_multiply(x, op_apply(FN_SIGMOID, op_affine(x, alpha, 0)));
    default:
        return choice_of(c, "approximate", (const char *[]){"none", "tanh", NULL}) ? op_gelu_tanh(x) : op_gelu(x);
    }
}

static expr *prelu(call *c)
{
    expr *x = operand(c, 0);
    return op_where(is_above(x, 0), x, op_multiply(x, operand(c, 1)));
}

static expr *thresholded_relu(call *c)
{
    expr *x = operand(c, 0);
    return op_where(is_above(x, real(c, "alpha", 1)), x, op_scalar(c->graph, 0));
}

/* Where the two cross, the upper bound wins. */
static expr *clip(call *c)
{
    expr *x = operand(c, 0), *low = optional(c, 1), *high = optional(c, 2);
    if ((low && !low->constant) || (high && !high->constant)) {
        x = low ? op_maximum(x, low) : x;
        return high ? op_minimum(x, high) : x;
    }
    const double top = number_of(c, "max", 2, INFINITY);
    return op_apply_with(FN_CLIP, x, fmin(number_of(c, "min", 1, -INFINITY), top), top);
}

static expr *identity(call *c)
{
    return operand(c, 0);
}

static expr *dropout(call *c)
{
    const bool drops = number_of(c, "", 2, 0) != 0 && number_of(c, "ratio", 1, 0.5) != 0;
    return drops ? unsupported(c, "a model that was exported in training mode") : operand(c, 0);
}

/* What depends on the input stays in double, whatever float it is cast to. */
static expr *cast(call *c)
{
    enum { FLOAT = 1, BOOL = 9 };
    const uint64_t to = (uint64_t)integer(c, "to", 0);
    const bool was_integral = c->integers;
    expr *x = operand(c, 0);
    if (onnx_element_type(to).kind == ELEMENT_UNREADABLE)
        return unsupported(c, "the type that it casts to");
    c->integers = is_integral(onnx_element_type(to));
    if (to == BOOL)
        return op_nonzero(x);
    if (c->integers)
        return was_integral ? x : op_apply(FN_TRUNCATE, x);
    return to == FLOAT && x->constant ? op_apply(FN_FLOAT32, x) : x;
}

static expr *cast_like(call *c)
{
    if (optional(c, 1) && c->integral[1] && !c->integers)
        return unsupported(c, "a cast to the type of a tensor of integers");
    c->integers = optional(c, 1) && c->integral[1];
    return operand(c, 0);
}

enum { SUM, MEAN, DIFFERENCE, PRODUCT, MAXIMUM, MINIMUM };

static expr *combine(call *c)
{
    static expr *(*const PAIRS[])(expr *, expr *) = {op_add, op_add, op_subtract, op_multiply, op_maximum, op_minimum};
    expr *y = operand(c, 0);
    const size_t count = c->row->most_inputs == 2 ? 2 : c->node->inputs.count;
    for (size_t i = 1; i < count; i++)
        y = PAIRS[c->row->variant](y, operand(c, i));
    return c->row->variant == MEAN ? op_affine(y, 1 / (double)count, 0) : y;
}

static expr *divide(call *c)
{
    expr *a = operand(c, 0), *b = operand(c, 1);
    if (c->integers)
        return op_apply(FN_TRUNCATE, op_pair(PAIR_QUOTIENT, a, b));
    return a->constant && b->constant ? op_pair(PAIR_QUOTIENT, a, b) : op_divide(a, b);
}

static expr *power(call *c)
{
    expr *a = operand(c, 0), *b = operand(c, 1);
    return c->integers ? op_apply(FN_TRUNCATE, op_pair(PAIR_POWER, a, b)) : op_power(a, b);
}

/* The remainder has the sign of a under `fmod`, and otherwise that of b. */
static expr *modulo(call *c)
{
    expr *a = operand(c, 0), *b = operand(c, 1), *rest = op_pair(PAIR_REMAINDER, a, b);
    if (!c->integers && !rest->constant)
        return unsupported(c, "a remainder of floats that depend on the input");
    return integer(c, "fmod", 0) ? rest : op_where(is_below(op_multiply(rest, b), 0), op_add(rest, b), rest);
}

static expr *where(call *c)
{
    c->integers = optional(c, 1) && c->integral[1];
    return op_where(operand(c, 0), operand(c, 1), operand(c, 2));
}

enum { EQUAL, LESS, GREATER, AT_MOST, AT_LEAST, XOR, NOT, IS_NAN };

static expr *compare(call *c)
{
    const int kind = c->row->variant;
    expr *a = operand(c, 0), *b = operand(c, c->row->most_inputs - 1);
    c->integers = true;
    if (kind == LESS || kind == AT_MOST)
        return op_pair(kind == LESS ? PAIR_LESS : PAIR_LESS_OR_EQUAL, a, b);
    if (kind == GREATER || kind == AT_LEAST)
        return op_pair(kind == GREATER ? PAIR_LESS : PAIR_LESS_OR_EQUAL, b, a);
    if (kind == NOT)
        return op_not(a);
    return kind == EQUAL ? op_pair(PAIR_EQUAL, a, b) : op_not(op_pair(PAIR_EQUAL, a, b));
}

static expr *is_infinite(call *c)
{
    expr *x = operand(c, 0);
    expr *high = op_pair(PAIR_EQUAL, x, op_scalar(c->graph, integer(c, "detect_positive", 1) ? INFINITY : NAN));
    expr *low = op_pair(PAIR_EQUAL, x, op_scalar(c->graph, integer(c, "detect_negative", 1) ? -INFINITY : NAN));
    c->integers = true;
    return op_add(high, low);
}

const onnx_operator ENTRY_OPERATORS[] = {
    {"Abs", plain, 1, "", FN_ABS},
    {"Atan", plain, 1, "", FN_ATAN},
    {"Ceil", plain, 1, "", FN_CEIL},
    {"Cos", plain, 1, "", FN_COS},
    {"Erf", plain, 1, "", FN_ERF},
    {"Erfc", plain, 1, "", FN_ERFC}, /* tf2onnx writes it, though ONNX does not define it */
    {"Exp", plain, 1, "", FN_EXP},
    {"Expm1", plain, 1, "", FN_EXPM1},
    {"Floor", plain, 1, "", FN_FLOOR},
    {"Log", plain, 1, "", FN_LOG},
    {"Relu", plain, 1, "", FN_RELU},
    {"Round", plain, 1, "", FN_ROUND},
    {"Sigmoid", plain, 1, "", FN_SIGMOID},
    {"Sign", plain, 1, "", FN_SIGN},
    {"Sin", plain, 1, "", FN_SIN},
    {"Softplus", plain, 1, "", FN_SOFTPLUS},
    {"Softsign", plain, 1, "", FN_SOFTSIGN},
    {"Tanh", plain, 1, "", FN_TANH},
    {"Neg", composed, 1, "", NEG},
    {"Reciprocal", composed, 1, "", RECIPROCAL},
    {"Sqrt", composed, 1, "", SQRT},
    {"Tan", composed, 1, "", TAN},
    {"Sinh", composed, 1, "", SINH},
    {"Cosh", composed, 1, "", COSH},
    {"LeakyRelu", composed, 1, "alpha", LEAKY},
    {"Elu", composed, 1, "alpha", ELU},
    {"Selu", composed, 1, "alpha gamma", SELU},
    {"Celu", composed, 1, "alpha", CELU},
    {"HardSigmoid", composed, 1, "alpha beta", HARD_SIGMOID},
    {"HardSwish", composed, 1, "", HARD_SWISH},
    {"Mish", composed, 1, "", MISH},
    {"Swish", composed, 1, "alpha", SWISH},
    {"Gelu", composed, 1, "approximate", GELU},
    {"PRelu", prelu, 2, "", 0},
    {"ThresholdedRelu", thresholded_relu, 1, "alpha", 0},
    {"Clip", clip, 3, "min max", 0},
    {"Identity", identity, 1, "", 0},
    {"Dropout", dropout, 3, "ratio seed", 0},
    {"Cast", cast, 1, "to saturate round_mode", 0},
    {"CastLike", cast_like, 2, "saturate round_mode", 0},
    {"Add", combine, 2, "", SUM},
    {"Sum", combine, SIZE_MAX, "", SUM},
    {"Mean", combine, SIZE_MAX, "", MEAN},
    {"Mul", combine, 2, "", PRODUCT},
    {"And", combine, 2, "", PRODUCT},
    {"Max", combine, SIZE_MAX, "", MAXIMUM},
    {"Or", combine, 2, "", MAXIMUM},
    {"Min", combine, SIZE_MAX, "", MINIMUM},
    {"Sub", combine, 2, "", DIFFERENCE},
    {"Div", divide, 2, "", 0},
    {"Pow", power, 2, "", 0},
    {"Mod", modulo, 2, "fmod", 0},
    {"Where", where, 3, "", 0},
    {"Equal", compare, 2, "", EQUAL},
    {"Less", compare, 2, "", LESS},
    {"Greater", compare, 2, "", GREATER},
    {"LessOrEqual", compare, 2, "", AT_MOST},
    {"GreaterOrEqual", compare, 2, "", AT_LEAST},
    {"Xor", compare, 2, "", XOR},
    {"Not", compare, 1, "", NOT},
    {"IsNaN", compare, 1, "", IS_NAN},
    {"IsInf", is_infinite, 1, "detect_negative detect_positive", 0},
    {0},
};

/* Building a graph: write a model's forward equations with these operations and those of layers.h, and run.h gives its
 * values and its derivative.
 *
 * Every shape is known as the graph is built. Every entry is a double: integers are exact up to 2^53, and truth is 0 or
 * 1. An operation on constants gives a constant at once, which settles shape arithmetic. Slices, transposes and most
 * reshapes are strided views, and cost nothing.
 *
 * The builder trusts no argument. The first failure sticks: from then on every operation returns a harmless scalar,
 * never NULL, so a caller looks at graph_status only before it relies on a result. */
#ifndef GRAPH_GRAPH_H
#define GRAPH_GRAPH_H

#include "vegrad/base.h"

enum {
    GRAPH_MAX_RANK = 10,
    GRAPH_MAX_ENTRIES = 1 << 28, /* in one tensor */
    GRAPH_MAX_TENSORS = 1 << 20,
};
#define GRAPH_MAX_BYTES 0x1p32   /* that the graph itself holds, and again that a run does */
#define GRAPH_MAX_FOLDING 0x1p32 /* multiplications spent on constants, while building */
#define GRAPH_MAX_WORK 0x1p42    /* multiplications in one forward pass */

typedef struct {
    size_t rank, size[GRAPH_MAX_RANK];
} dims;

/* DIMS(1, steps, width). A scalar is (dims){0}. */
#define DIMS(...) ((dims){sizeof((size_t[]){__VA_ARGS__}) / sizeof(size_t), {__VA_ARGS__}})

size_t dims_count(dims shape);
/* The same for axes `first` to `end` - 1 alone. */
size_t dims_count_in(dims shape, size_t first, size_t end);

typedef struct graph graph;

/* Entry (i, j, ...) of a view is entry offset + i·stride[0] + j·stride[1] + ... of what it looks at. */
typedef struct {
    ptrdiff_t offset, stride[GRAPH_MAX_RANK];
} strided;

/* A tensor in a graph, which owns it. It never changes. */
typedef struct {
    graph *graph;
    dims shape;
    size_t count; /* of entries; it may be 0 */
    bool constant;
    struct node *node; /* with `at`, where its entries are */
    strided at;
} expr;

/* NULL if memory is short. */
graph *graph_create(void);
void graph_free(graph *g);
/* VG_OK, or the first failure, whose message is then copied into `error`. */
vg_status graph_status(const graph *g, vg_error *error);
/* Records a failure, unless there is one already, and returns the harmless scalar. */
expr *graph_fail(graph *g, vg_status status, const char *format, ...) __attribute__((format(printf, 3, 4)));
/* Forgets the failure, so that other parts of a model can still be built. Use nothing that was returned since. */
void graph_recover(graph *g);
/* The multiplications in a forward pass through all of it. */
double graph_work(const graph *g);
/* Cleared memory that lasts as long as the graph, or NULL after recording a failure. */
void *graph_allocate(graph *g, size_t count, size_t size);
/* Counts memory from elsewhere against the graph's limit. False after recording a failure. */
bool graph_count_bytes(graph *g, double bytes);
/* Has graph_free call release(resource). On failure it calls that at once, and returns false. */
bool graph_adopt(graph *g, void *resource, void (*release)(void *));

/* Inputs and constants. Arrays are row-major. */

expr *op_input(graph *g, dims shape);
/* Copies the values. */
expr *op_constant(graph *g, dims shape, const double *values);
/* Does not: they must outlast the graph. */
expr *op_weights(graph *g, dims shape, const double *values);
expr *op_scalar(graph *g, double value);
/* 0, 1, ..., count - 1 */
expr *op_range(graph *g, size_t count);
/* The x->count entries of a constant. NULL if x is not constant, or after a failure. */
const double *expr_values(expr *x);

/* An axis below 0 counts from the end. This gives it from 0; if x has no such axis, it records a failure and gives 0.
 */
size_t expr_axis(expr *x, int64_t axis);
size_t expr_size(expr *x, int64_t axis);
/* Sets of axes are bit masks: op_sum(x, expr_axis_bit(x, -1)). */
unsigned expr_axis_bit(expr *x, int64_t axis);

/* Functions of each entry. Some take the parameters a and b. */
typedef enum {
    FN_TANH,
    FN_SIGMOID,
    FN_SOFTPLUS,
    FN_SILU,
    FN_EXP, /* exactly 0 below a, if a < 0 */
    FN_EXPM1,
    FN_LOG,
    FN_ERF,
    FN_ERFC,
    FN_SIN,
    FN_COS,
    FN_ATAN,
    FN_SOFTSIGN,
    FN_ABS,
    FN_POWER, /* x^a */
    FN_RELU,  /* x above 0, and a·x elsewhere */
    FN_ELU,   /* x above 0, and a·(e^x - 1) elsewhere */
    FN_CLIP,  /* into [a, b]; the slope is 0 at both ends */
    /* No gradient passes these. */
    FN_DETACH, /* x itself */
    FN_SIGN,
    FN_FLOOR,
    FN_CEIL,
    FN_TRUNCATE,
    FN_ROUND,   /* halves go to the even side */
    FN_FLOAT32, /* the nearest float */
    FN_COUNT
} function;

expr *op_apply(function f, expr *x);
expr *op_apply_with(function f, expr *x, double a, double b);

/* Operations on pairs of entries. They broadcast as NumPy does. */

expr *op_add(expr *a, expr *b);
expr *op_subtract(expr *a, expr *b);
expr *op_multiply(expr *a, expr *b);
expr *op_divide(expr *a, expr *b);
expr *op_power(expr *a, expr *b);
/* scale·x + shift */
expr *op_affine(expr *x, double scale, double shift);
/* a where the condition is not 0, and b elsewhere. The other may be infinite or NaN. */
expr *op_where(expr *condition, expr *a, expr *b);

/* No gradient passes these. "And" is a product, and "not" is equality with 0. */
typedef enum {
    PAIR_LESS,
    PAIR_LESS_OR_EQUAL,
    PAIR_EQUAL,
    PAIR_QUOTIENT,  /* a / b, correctly rounded */
    PAIR_REMAINDER, /* C's fmod */
    PAIR_POWER,
} pairing;

expr *op_pair(pairing kind, expr *a, expr *b);

/* Index maps */

expr *op_reshape(expr *x, dims shape);
/* Inserts an axis of size 1, which is then axis number `axis`. */
expr *op_unsqueeze(expr *x, int64_t axis);
/* Axis i of the result is axis order[i] of x, for each of x's axes. */
expr *op_transpose(expr *x, const size_t *order);
expr *op_move_axis(expr *x, int64_t from, int64_t to);
/* Broadcasts x and the shape against each other. */
expr *op_expand(expr *x, dims shape);
/* Entries first, first + step, ... along an axis, `count` in all. Each must exist. */
expr *op_slice(expr *x, int64_t axis, size_t first, size_t count, int64_t step);
/* One entry along an axis, which goes. An index below 0 counts from the end. */
expr *op_at(expr *x, int64_t axis, int64_t index);
expr *op_flip(expr *x, int64_t axis);
expr *op_concat(expr *const *parts, size_t count, int64_t axis);
/* NumPy's take: the axis is replaced by the axes of `indices`, which need not be constant. An index below 0 counts from
 * the end. One that is out of range is an error, when the graph is built or when it is run. */
expr *op_gather(expr *x, int64_t axis, expr *indices);

/* Sums over a set of axes, which stay with size 1. */
expr *op_sum(expr *x, unsigned axes);
/* Where the first largest entry is along an axis, which stays with size 1. */
expr *op_argmax(expr *x, int64_t axis);

/* NumPy's matmul. Either side may be constant. */
expr *op_matmul(expr *a, expr *b);

#endif

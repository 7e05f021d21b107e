/* C = A B for stacks of matrices. Going forward, and between C and A either way, each row of one tensor is multiplied
 * by a matrix of B. Between C and B it is the same, for the transposes. Rows that share a matrix are collected, across
 * all the steps of a sequence, so that the products are large. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "graph/plan.h"
#include "linalg/vector.h"

enum {
    ROWS_AT_ONCE = 96,
    MOST_PACKED = 1 << 25, /* doubles of weights that a run keeps laid out */
};

/* Within these, no term of a product underflows or overflows, so a vector's columns can share one exponent. */
#define SAFE_SPREAD 400
#define SAFE_WEIGHT 0x1p300

/* to (stack..., m, n) += from (stack..., m, k) · matrix (stack..., k, n) */
typedef struct {
    expr from, matrix, to;
} product;

static expr transposed(expr x)
{
    const size_t last = x.shape.rank - 1;
    const expr old = x;
    for (size_t i = 0; i < 2; i++) {
        x.shape.size[last - i] = old.shape.size[last - 1 + i];
        x.at.stride[last - i] = old.at.stride[last - 1 + i];
    }
    return x;
}

static product product_between(const node *n, size_t argument, direction way)
{
    product p = {*n->arguments[0], *n->arguments[1], *n->whole};
    if (argument == 1)
        p = (product){transposed(p.matrix), transposed(p.from), transposed(p.to)};
    return way == PUSH ? p : (product){p.to, transposed(p.matrix), p.from};
}

/* A product under way, with the vectors that wait to be multiplied together. */
typedef struct {
    product p;
    size_t m, k, n;
    ptrdiff_t from_stride, to_stride;
    const double *matrix_values, *from_values; /* the second only going forward */
    double *to_values;
    rows from_rows, to_rows;
    packing w;
    size_t row_count, most, waiting; /* rows for each vector, and vectors */
    double *a, *c, *exponent;        /* (most · row_count, k), (most · row_count, n) and (n) */
    ptrdiff_t target[ROWS_AT_ONCE];
    double top[ROWS_AT_ONCE];
    scratch scratch;
} job;

static void flush(job *j)
{
    if (j->waiting)
        packed_multiply(j->waiting * j->row_count, j->a, j->k, &j->w.laid_out, false, j->c, j->n);
    for (size_t v = 0; v < j->waiting; v++) {
        const rows c = {j->row_count, j->n, j->n, j->c + v * j->row_count * j->n, j->exponent};
        if (j->to_values) {
            memcpy(j->to_values + j->target[v], c.value, j->n * sizeof(double));
            continue;
        }
        for (size_t column = 0; column < j->n; column++)
            c.exponent[column] = j->top[v];
        rows_settle(c, &j->scratch);
        transfer((columns){j->to_rows, j->target[v], j->to_stride}, (columns){c, 0, 1}, j->n, NULL);
    }
    j->waiting = 0;
}

/* For a vector whose columns are too far apart. */
static void multiply_alone(job *j, columns from, ptrdiff_t target)
{
    scratch s = j->scratch;
    const rows a = scratch_rows(&s, j->row_count, j->k), c = scratch_rows(&s, j->row_count, j->n);
    rows_zero(a);
    transfer((columns){a, 0, 1}, from, j->k, NULL);
    rows_multiply(c, a, &j->w.laid_out, &s);
    transfer((columns){j->to_rows, target, j->to_stride}, (columns){c, 0, 1}, j->n, NULL);
}

static void add_vector(job *j, ptrdiff_t source, ptrdiff_t target)
{
    double *a = j->a + j->waiting * j->row_count * j->k;
    if (j->to_values) {
        for (ptrdiff_t i = 0; i < (ptrdiff_t)j->k; i++)
            a[i] = j->from_values[source + i * j->from_stride];
    } else {
        const columns from = {j->from_rows, source, j->from_stride};
        double lowest;
        const double top = highest_exponent(from, j->k, &lowest);
        if (top == -INFINITY)
            return;
        if (!j->w.safe || top - lowest > SAFE_SPREAD) {
            multiply_alone(j, from, target);
            return;
        }
        columns_align(rows_of(a, j->row_count, j->k), from, top);
        j->top[j->waiting] = top;
    }
    j->target[j->waiting++] = target;
    if (j->waiting == j->most)
        flush(j);
}

static void pack(job *j, ptrdiff_t offset)
{
    const ptrdiff_t *stride = j->p.matrix.at.stride + j->p.matrix.shape.rank - 2;
    const bool by_rows = stride[1] == 1 || (stride[0] != 1 && j->n == 1);
    packed *w = &j->w.laid_out;
    packed_fill(w, j->matrix_values + offset, (size_t)stride[!by_rows], by_rows ? AS_IS : TRANSPOSED);
    j->w.offset = offset;
    j->w.filled = true;
    j->w.safe =
        w->largest < SAFE_WEIGHT && vector_smallest_nonzero(packed_size(j->k, j->n), w->panels) > 1 / SAFE_WEIGHT;
}

static vg_status multiply_all(job *j, vg_error *error)
{
    const product *p = &j->p;
    for (size_t v = 0; v * j->k < p->from.count; v++) {
        const ptrdiff_t matrix = view_offset(p->matrix.shape, &p->matrix.at, v / j->m * j->k * j->n);
        if (!j->w.filled || matrix != j->w.offset) {
            flush(j);
            pack(j, matrix);
        }
        if (!j->to_values && isinf(j->w.laid_out.largest))
            return VG_FAIL(error, VG_NUMERICAL, "a matrix in the model has an entry that is infinite or NaN");
        add_vector(j, view_offset(p->from.shape, &p->from.at, v * j->k), view_offset(p->to.shape, &p->to.at, v * j->n));
    }
    flush(j);
    return VG_OK;
}

static void measure(job *j)
{
    const size_t last = j->p.from.shape.rank - 1;
    j->m = j->p.from.shape.size[last - 1];
    j->k = j->p.from.shape.size[last];
    j->n = j->p.to.shape.size[last];
    j->from_stride = j->p.from.at.stride[last];
    j->to_stride = j->p.to.at.stride[last];
    j->most = min_size(max_size(ROWS_AT_ONCE / j->row_count, 1), j->p.from.count / j->k);
}

/* Whether a constant matrix has room to stay laid out for the next time. `cache` may be NULL. */
static bool has_room(graph_run *run, const job *j, packing *cache)
{
    if (!cache)
        return false;
    const bool fits = run->packed_doubles + packed_size(j->k, j->n) <= MOST_PACKED;
    if (!cache->laid_out.panels && fits && packed_create(&cache->laid_out, j->k, j->n))
        run->packed_doubles += packed_size(j->k, j->n);
    return cache->laid_out.panels != NULL;
}

static vg_status run_job(graph_run *run, job *j, packing *cache, vg_error *error)
{
    measure(j);
    const bool cached = has_room(run, j, cache);
    const size_t panels = cached ? 0 : packed_size(j->k, j->n), widest = max_size(j->k, j->n);
    const size_t block_rows = j->most * j->row_count, scratch_doubles = scratch_size(j->row_count, widest, 2, widest);
    double *memory = pool_take(&run->pool, panels + scratch_doubles + block_rows * (j->k + j->n) + j->n);
    if (!memory)
        return out_of_memory(error, "a matrix product");
    const packed for_once = {.rows = j->k, .columns = j->n, .panels = memory, .panel_stride = j->k * PANEL};
    j->w = cached ? *cache : (packing){.laid_out = for_once};
    j->matrix_values = values_of(run, j->p.matrix.node);
    j->scratch = (scratch){.memory = memory + panels, .size = scratch_doubles, .scaled = true};
    j->a = j->scratch.memory + scratch_doubles;
    j->c = j->a + block_rows * j->k;
    j->exponent = j->c + block_rows * j->n;
    const vg_status status = multiply_all(j, error);
    if (cached)
        *cache = j->w;
    pool_give(&run->pool, memory);
    return status;
}

static packing *cache_for(graph_run *run, const node *n, direction way)
{
    return run->slots && n->arguments[1]->constant ? &run->slots[n->id].packed_for[way] : NULL;
}

// NOLINTNEXTLINE(readability-non-const-parameter): written through the job
static vg_status forward(graph_run *run, const node *n, double *result, vg_error *error)
{
    job j = {.p = product_between(n, 0, PUSH),
             .from_values = values_of(run, n->arguments[0]->node),
             .to_values = result,
             .row_count = 1};
    return run_job(run, &j, cache_for(run, n, PUSH), error);
}

static vg_status carry(graph_run *run, const node *n, direction way, vg_error *error)
{
    vg_status status = VG_OK;
    edge ends;
    for (size_t argument = 0; !status && argument < 2; argument++)
        if (edge_of(run, n, argument, way, &ends)) {
            job j = {.p = product_between(n, argument, way),
                     .from_rows = way == PULL ? ends.result : ends.argument,
                     .to_rows = way == PULL ? ends.argument : ends.result,
                     .row_count = ends.result.count};
            status = run_job(run, &j, argument == 0 ? cache_for(run, n, way) : NULL, error);
        }
    return status;
}

/* x with rows or columns that packed_fill can read */
static expr *packable(expr *x)
{
    const ptrdiff_t *stride = x->at.stride + x->shape.rank - 2;
    return (stride[0] == 1 && stride[1] >= 0) || (stride[1] == 1 && stride[0] >= 0) ? x : op_copy(x);
}

static dims stack_of(const expr *x)
{
    dims stack = x->shape;
    stack.rank -= 2;
    return stack;
}

static dims stacked(dims stack, size_t height, size_t width)
{
    stack.size[stack.rank++] = height;
    stack.size[stack.rank++] = width;
    return stack;
}

static expr *multiply_stacks(expr *a, expr *b)
{
    static const operation matmul = {forward, carry};
    graph *g = a->graph;
    const size_t m = expr_size(a, -2), k = expr_size(a, -1), n = expr_size(b, -1);
    if (failed(g))
        return nothing(g);
    const dims stack = broadcast(g, stack_of(a), stack_of(b)), shape = stacked(stack, m, n);
    if (!k || !check_shape(g, shape))
        return op_expand(op_scalar(g, 0), shape);
    a = b->constant ? a : packable(a);
    expr *arguments[] = {op_expand(a, stacked(stack, m, k)), op_expand(packable(b), stacked(stack, k, n))};
    const node product_node = {.operation = &matmul,
                               .arguments = arguments,
                               .argument_count = 2,
                               .smooth_count = 2,
                               .work = (double)dims_count(shape) * (double)k};
    return add_node(g, product_node, shape, row_major(shape));
}

expr *op_matmul(expr *a, expr *b)
{
    const bool row = a->shape.rank == 1, column = b->shape.rank == 1;
    if (expr_size(a, -1) != expr_size(b, column ? 0 : -2))
        return graph_fail(a->graph, VG_BAD_DATA, "matrices of shapes %s and %s cannot be multiplied",
                          dims_print(a->shape).text, dims_print(b->shape).text);
    a = row ? op_unsqueeze(a, 0) : a;
    b = column ? op_unsqueeze(b, 1) : b;
    /* Weights go on the right, where they are laid out once. */
    expr *c = a->constant && !b->constant
                  ? op_move_axis(multiply_stacks(op_move_axis(b, -1, -2), op_move_axis(a, -1, -2)), -1, -2)
                  : multiply_stacks(a, b);
    c = row ? op_at(c, -2, 0) : c;
    return column ? op_at(c, -1, 0) : c;
}

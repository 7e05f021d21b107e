/* Builds the entrywise operations. A few sums that would cancel, such as 1 - σ(z), are written in a form that does not.
 */
#include <math.h>
#include <string.h>

#include "graph/entrywise.h"

static dims summed(dims shape, unsigned axes)
{
    for (size_t axis = 0; axis < shape.rank; axis++)
        shape.size[axis] = axes >> axis & 1 ? 1 : shape.size[axis];
    return shape;
}

/* The number of x's entries, leaving out those that a broadcast repeats. */
static size_t distinct(const expr *x)
{
    size_t count = 1;
    for (size_t axis = 0; axis < x->shape.rank; axis++)
        count *= x->at.stride[axis] ? x->shape.size[axis] : 1;
    return count;
}

/* Broadcasts the arguments, applies the formula, and sums over a set of axes. Under COPY each argument is a term. */
static expr *combine(entrywise e, expr *const *given, const double *scales, size_t count, unsigned axes)
{
    graph *g = given[0]->graph;
    dims shape = {0};
    for (size_t i = 0; i < count; i++)
        shape = broadcast(g, shape, given[i]->shape);
    expr *arguments[RESULT] = {given[0]};
    size_t largest = 0;
    for (size_t i = 0; i < count; i++) {
        arguments[i] = op_expand(given[i], shape);
        largest = distinct(given[i]) > distinct(given[largest]) ? i : largest;
    }
    if (axes >> shape.rank)
        graph_fail(g, VG_BAD_DATA, "a sum is over an axis that the shape %s does not have", dims_print(shape).text);
    e.aligned = !axes;
    e.term_count = scales ? count : 1;
    e.terms = graph_allocate(g, e.term_count, sizeof *e.terms);
    if (failed(g))
        return nothing(g);

    const dims result = summed(shape, axes);
    const strided at =
        distinct(given[largest]) == dims_count(shape) ? laid_out_like(arguments[largest], result) : row_major(result);
    for (size_t t = 0; t < e.term_count; t++) {
        e.terms[t] = (term){.loop = {.shape = shape, .at[RESULT] = at}, .scale = scales ? scales[t] : 1};
        for (size_t axis = 0; axis < shape.rank; axis++)
            e.terms[t].loop.at[RESULT].stride[axis] *= !(axes >> axis & 1);
    }
    return add_entrywise(e, arguments, result, at);
}

expr *op_apply_with(function f, expr *x, double a, double b)
{
    if (f == FN_POWER && a == 1)
        return x;
    return combine((entrywise){.formula = APPLY, .function = {f, a, b}}, &x, NULL, 1, 0);
}

expr *op_apply(function f, expr *x)
{
    return op_apply_with(f, x, 0, 0);
}

expr *op_pair(pairing kind, expr *a, expr *b)
{
    return combine((entrywise){.formula = COMPARE, .pairing = kind}, (expr *[]){a, b}, NULL, 2, 0);
}

expr *op_where(expr *condition, expr *a, expr *b)
{
    return combine((entrywise){.formula = SELECT}, (expr *[]){a, b, condition}, NULL, 3, 0);
}

expr *op_divide(expr *a, expr *b)
{
    return combine((entrywise){.formula = DIVIDE}, (expr *[]){a, b}, NULL, 2, 0);
}

expr *op_scatter(expr *x, dims shape, strided at)
{
    const term only = {.loop = {.shape = x->shape, .at[RESULT] = at}, .scale = 1};
    const entrywise e = {.formula = COPY, .term_count = 1, .terms = graph_keep(x->graph, &only, sizeof only)};
    return add_entrywise(e, &x, shape, row_major(shape));
}

expr *op_copy(expr *x)
{
    return op_scatter(x, x->shape, row_major(x->shape));
}

expr *op_concat(expr *const *parts, size_t count, int64_t axis)
{
    graph *g = parts[0]->graph;
    const size_t along = expr_axis(parts[0], axis);
    dims shape = parts[0]->shape;
    const expr *largest = parts[0];
    for (size_t i = 1; i < count && !failed(g); i++) {
        dims other = parts[i]->shape;
        other.size[along] = shape.size[along];
        if (other.rank != shape.rank || memcmp(other.size, shape.size, shape.rank * sizeof *shape.size) != 0)
            return graph_fail(g, VG_BAD_DATA, "the shapes %s and %s cannot be joined along axis %zu",
                              dims_print(parts[0]->shape).text, dims_print(parts[i]->shape).text, along);
        shape.size[along] += parts[i]->shape.size[along];
        largest = distinct(parts[i]) > distinct(largest) ? parts[i] : largest;
    }
    term *terms = graph_allocate(g, count, sizeof *terms);
    if (!check_shape(g, shape))
        return nothing(g);
    const strided at = distinct(largest) == largest->count ? laid_out_like(largest, shape) : row_major(shape);
    strided part = at;
    for (size_t i = 0; i < count; i++) {
        terms[i] = (term){.loop = {.shape = parts[i]->shape, .at[RESULT] = part}, .scale = 1};
        part.offset += (ptrdiff_t)parts[i]->shape.size[along] * at.stride[along];
    }
    return add_entrywise((entrywise){.formula = COPY, .joins = true, .term_count = count, .terms = terms}, parts, shape,
                         at);
}

/* Looking at how a tensor was made */

static bool same(const expr *a, const expr *b)
{
    if (a->node != b->node || a->at.offset != b->at.offset || a->shape.rank != b->shape.rank)
        return false;
    for (size_t axis = 0; axis < a->shape.rank; axis++)
        if (a->shape.size[axis] != b->shape.size[axis] ||
            (a->shape.size[axis] > 1 && a->at.stride[axis] != b->at.stride[axis]))
            return false;
    return true;
}

bool expr_find_within(const expr *part, const expr *whole, size_t *first)
{
    if (!is_contiguous(part) || !is_contiguous(whole))
        return false;
    const ptrdiff_t from = part->at.offset - whole->at.offset;
    if (part->node == whole->node) {
        *first = (size_t)from;
        return from >= 0 && *first + part->count <= whole->count;
    }
    const entrywise *e = entrywise_of(whole, COPY);
    if (!e || !e->joins || whole->count != whole->node->count)
        return false;
    for (size_t t = 0; t < e->term_count; t++) {
        const loop *l = &e->terms[t].loop;
        if (l->shape.rank == 1 && l->at[RESULT].stride[0] == 1 &&
            expr_find_within(part, whole->node->arguments[t], first)) {
            *first += (size_t)l->at[RESULT].offset;
            return true;
        }
    }
    return false;
}

/* The arguments, if x is all of a formula of `count` arguments, entry for entry. Otherwise NULL. */
static expr *const *made_by(expr *x, formula wanted, size_t count)
{
    const entrywise *e = entrywise_of(x, wanted);
    return e && e->aligned && x->node->argument_count == count && same(x, x->node->whole) ? x->node->arguments : NULL;
}

/* Whether x is a constant with the same value everywhere. */
static bool is_uniform(const expr *x, double *value)
{
    const bool uniform = x->count && x->node->is_uniform;
    *value = uniform ? x->node->values[0] : NAN;
    return uniform;
}

/* scale · x */
typedef struct {
    double scale;
    expr *x;
} multiple;

static multiple as_multiple(double scale, expr *x)
{
    expr *const *inner = made_by(x, COPY, 1);
    const double product = inner ? scale * entrywise_of(x, COPY)->terms[0].scale : 0;
    return inner && isnormal(product) ? (multiple){product, inner[0]} : (multiple){scale, x};
}

static expr *scaled(double scale, expr *x)
{
    const multiple m = as_multiple(scale, x);
    return m.scale == 1 ? m.x : combine((entrywise){.formula = COPY}, &m.x, &m.scale, 1, 0);
}

/* k + c·f(z) as one function, where the two terms would cancel far out. Otherwise NULL. */
static expr *constant_plus_function(double k, multiple m)
{
    const entrywise *e = entrywise_of(m.x, APPLY);
    if (!e || fabs(k) != fabs(m.scale))
        return NULL;
    expr *z = m.x->node->arguments[0], *sum;
    const double sign = m.scale / k;
    if (e->function.name == FN_SIGMOID && sign < 0)
        sum = scaled(k, op_apply(FN_SIGMOID, scaled(-1, z)));
    else if (e->function.name == FN_TANH)
        sum = scaled(2 * k, op_apply(FN_SIGMOID, scaled(2 * sign, z)));
    else if (e->function.name == FN_ERF)
        sum = scaled(k, op_apply(FN_ERFC, scaled(-sign, z)));
    else if (e->function.name == FN_EXP && sign < 0)
        sum = scaled(-k, op_apply(FN_EXPM1, z));
    else
        return NULL;
    /* m.x may be a slice of f(z), or a reshape. The same view serves if the sum's entries lie as those of f(z) do. */
    expr laid_out = *m.x->node->whole;
    laid_out.node = sum->node;
    return same(&laid_out, sum) ? view_of(sum, m.x->shape, m.x->at) : NULL;
}

/* a + s ∘ (b - a) as (1 - s) ∘ a + s ∘ b, for a gate s = σ(z). Otherwise NULL. */
static expr *gated_mixture(multiple a, multiple step)
{
    expr *const *product = made_by(step.x, MULTIPLY, 2);
    for (size_t i = 0; product && i < 2; i++) {
        const entrywise *gate = entrywise_of(product[i], APPLY), *sum = entrywise_of(product[1 - i], COPY);
        expr *const *ends = made_by(product[1 - i], COPY, 2);
        for (size_t j = 0; gate && gate->function.name == FN_SIGMOID && ends && j < 2; j++)
            if (same(ends[j], a.x) && step.scale * sum->terms[j].scale == -a.scale)
                return op_add(scaled(a.scale, op_multiply(op_affine(product[i], -1, 1), a.x)),
                              scaled(step.scale * sum->terms[1 - j].scale, op_multiply(product[i], ends[1 - j])));
    }
    return NULL;
}

static expr *add_multiples(multiple a, multiple b)
{
    const multiple both[] = {a, b};
    for (size_t i = 0; i < 2; i++) {
        double k;
        expr *stable = is_uniform(both[i].x, &k) ? constant_plus_function(both[i].scale * k, both[1 - i])
                                                 : gated_mixture(both[i], both[1 - i]);
        if (stable)
            return op_expand(stable, both[i].x->shape);
    }
    return combine((entrywise){.formula = COPY}, (expr *[]){a.x, b.x}, (double[]){a.scale, b.scale}, 2, 0);
}

expr *op_add(expr *a, expr *b)
{
    return add_multiples(as_multiple(1, a), as_multiple(1, b));
}

expr *op_subtract(expr *a, expr *b)
{
    return add_multiples(as_multiple(1, a), as_multiple(-1, b));
}

expr *op_affine(expr *x, double scale, double shift)
{
    if (shift == 0)
        return scale == 1 ? x : scaled(scale, x);
    return add_multiples(as_multiple(scale, x), (multiple){1, op_scalar(x->graph, shift)});
}

expr *op_multiply(expr *a, expr *b)
{
    expr *const both[] = {a, b};
    for (size_t i = 0; i < 2; i++) {
        double k;
        if (is_uniform(both[i], &k))
            return op_expand(scaled(k, both[1 - i]), both[i]->shape);
    }
    return same(a, b) ? op_apply_with(FN_POWER, a, 2, 0) : combine((entrywise){.formula = MULTIPLY}, both, NULL, 2, 0);
}

expr *op_power(expr *a, expr *b)
{
    double k;
    if (is_uniform(b, &k))
        return op_expand(op_apply_with(FN_POWER, a, k, 0), b->shape);
    return combine((entrywise){.formula = RAISE}, (expr *[]){a, b}, NULL, 2, 0);
}

/* A product, a square or a selection is summed as it is made, and so is never stored unless something else needs it. */
expr *op_sum(expr *x, unsigned axes)
{
    const entrywise *e = entrywise_of(x, MULTIPLY);
    e = e ? e : entrywise_of(x, SELECT);
    const entrywise *function_of = entrywise_of(x, APPLY);
    if (function_of && function_of->function.name == FN_POWER && function_of->function.a == 2)
        e = function_of;
    if (e && made_by(x, e->formula, x->node->argument_count))
        return combine(*e, x->node->arguments, NULL, x->node->argument_count, axes);
    return combine((entrywise){.formula = COPY}, &x, (double[]){1}, 1, axes);
}

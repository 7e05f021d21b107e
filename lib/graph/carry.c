/* Carrying rows through a graph: from its results back to its sources, or the other way. */
#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "base/threads.h"
#include "graph/plan.h"
#include "linalg/rows_kernels.h"

enum {
    ROWS_AT_ONCE = 16,     /* enough to share the work on slopes and exponents, and few enough to stay in cache */
    ROW_DOUBLES = 1 << 27, /* with more than this under way, fewer rows go at once */
};

/* A node's block, which starts as zero. */
static bool open_rows(graph_run *run, slot *s)
{
    if (s->rows.value)
        return true;
    const size_t width = s->node->count, stride = width < 8 ? width : ((width + 7) / 8 | 1) * 8; /* odd cache lines */
    double *memory = pool_take(&run->pool, (run->row_count + 1) * stride);
    run->short_of_memory |= !memory;
    if (!memory)
        return false;
    s->rows = (rows){run->row_count, width, stride, memory, memory + run->row_count * stride};
    mark_zero(s->rows);
    return true;
}

static void close_rows(graph_run *run, slot *s)
{
    pool_give(&run->pool, s->rows.value);
    s->rows = (rows){0};
}

bool edge_of(graph_run *run, const node *n, size_t argument, direction way, edge *l)
{
    slot *own = &run->slots[n->id], *other = &run->slots[n->arguments[argument]->node->id];
    if (!other->varies || !(way == PULL ? own : other)->rows.value || !open_rows(run, way == PULL ? other : own))
        return false;
    *l = (edge){other->rows, own->rows, way};
    return true;
}

bool hand_over_rows(graph_run *run, const node *n, size_t argument)
{
    slot *own = &run->slots[n->id], *other = &run->slots[n->arguments[argument]->node->id];
    if (own->is_end || !other->varies || other->rows.value)
        return false;
    other->rows = own->rows;
    own->rows = (rows){0};
    return true;
}

/* Adds a caller's block to a tensor's (PULL), or the other way (PUSH). */
static void exchange(graph_run *run, const expr *x, rows block, direction way)
{
    slot *s = &run->slots[x->node->id];
    if (!block.value || !s->varies || !(way == PULL ? open_rows(run, s) : s->rows.value != NULL))
        return;
    const edge ends = {s->rows, block, way};
    const loop l = loop_over(x);
    for (strip at = first_strip(&l); at.count; next_strip(&l, &at)) {
        const passage pass = edge_passage(&ends, at.offset[0], at.stride[0], at.offset[RESULT], at.stride[RESULT]);
        transfer(pass.to, pass.from, at.count, NULL);
    }
}

/* Gives back the blocks that nothing after this node will read. */
static void release_after(graph_run *run, slot *s, direction way)
{
    if (way == PULL && !s->is_end)
        close_rows(run, s);
    for (size_t i = 0; way == PUSH && i < s->node->argument_count; i++) {
        slot *argument = &run->slots[s->node->arguments[i]->node->id];
        if (argument->last_use == s->node->id && !argument->is_end)
            close_rows(run, argument);
    }
}

static vg_status sweep(graph_run *run, direction way, vg_error *error)
{
    vg_status status = VG_OK;
    for (size_t i = 0; !status && i < run->count; i++) {
        slot *s = &run->slots[run->order[way == PULL ? run->count - 1 - i : i]];
        if (s->varies && s->node->smooth_count && (way == PUSH || s->rows.value)) {
            status = enter_segment(run, s->segment, error);
            status = status ? status : s->node->operation->carry(run, s->node, way, error);
        }
        release_after(run, s, way);
    }
    return !status && run->short_of_memory ? out_of_memory(error, "the model's gradients") : status;
}

static rows some_rows(rows a, size_t first, size_t count, double *exponent)
{
    return a.value ? (rows){count, a.width, a.stride, row_at(a, first), exponent} : a;
}

/* The caller's blocks, and the tensors that they belong to. */
typedef struct {
    direction way;
    expr_list starts, finishes;
    const rows *from, *to;
    size_t count, group, groups; /* rows in all and at once, and how many times */
    size_t width;                /* of all the blocks in `to` */
    double *exponents;           /* (groups, width): each group has its own, until all are done */
} journey;

static vg_status carry_group(graph_run *run, const journey *j, size_t group, vg_error *error)
{
    const size_t first = group * j->group;
    run->row_count = min_size(j->group, j->count - first);
    run->short_of_memory = false;
    for (size_t i = 0; i < j->starts.count; i++)
        exchange(run, j->starts.items[i], some_rows(j->from[i], first, run->row_count, j->from[i].exponent), PULL);
    const vg_status status = sweep(run, j->way, error);
    double *exponent = j->exponents + group * j->width;
    for (size_t i = 0; !status && i < j->finishes.count; i++) {
        if (!j->to[i].value)
            continue;
        const rows out = some_rows(j->to[i], first, run->row_count, exponent);
        mark_zero(out);
        exchange(run, j->finishes.items[i], out, PUSH);
        exponent += out.width;
    }
    for (size_t i = 0; i < run->count; i++)
        close_rows(run, &run->slots[run->order[i]]);
    for (size_t i = 0; i < j->starts.count; i++)
        close_rows(run, &run->slots[j->starts.items[i]->node->id]); /* it may be a constant */
    return status;
}

/* Gives each column of a block the highest of its groups' exponents. False if that is unbounded. */
static bool join_groups(const journey *j, rows out, double *exponents)
{
    mark_zero(out);
    for (size_t group = 0; group < j->groups; group++)
        for (size_t column = 0; column < out.width; column++) {
            const double own = exponents[group * j->width + column];
            out.exponent[column] = own > out.exponent[column] ? own : out.exponent[column];
        }
    for (size_t group = 0; group < j->groups; group++) {
        double *own = exponents + group * j->width;
        for (size_t column = 0; column < out.width; column++)
            own[column] -= out.exponent[column];
        const rows part = some_rows(out, group * j->group, min_size(j->group, j->count - group * j->group), own);
        columns_align(part, (columns){part, 0, 1}, 0);
    }
    double lowest;
    return highest_exponent((columns){out, 0, 1}, out.width, &lowest) < UNBOUNDED_EXPONENT / 2;
}

/* Rows go only where a source that has a block makes a difference. */
static void find_what_varies(graph_run *run, const rows *sources)
{
    for (size_t i = 0; i < run->count; i++)
        run->slots[run->order[i]].varies = false;
    for (size_t i = 0; i < run->ends.sources.count; i++)
        if (sources[i].value)
            run->slots[run->ends.sources.items[i]->node->id].varies = true;
    for (size_t i = 0; i < run->count; i++) {
        slot *s = &run->slots[run->order[i]];
        for (size_t argument = 0; argument < s->node->smooth_count; argument++)
            s->varies |= run->slots[s->node->arguments[argument]->node->id].varies;
    }
}

static vg_status carry_all(graph_run *run, journey j, vg_error *error)
{
    for (size_t i = 0; i < j.finishes.count; i++) {
        j.width += j.to[i].value ? j.to[i].width : 0;
        j.count = j.to[i].value ? j.to[i].count : j.count;
    }
    if (!j.count)
        return VG_OK;
    find_what_varies(run, j.way == PULL ? j.to : j.from);
    const size_t most = min_size(ROWS_AT_ONCE, max_size(1, ROW_DOUBLES / (run->widest + 1)));
    j.groups = (j.count + most - 1) / most;
    j.group = (j.count + j.groups - 1) / j.groups;
    j.exponents = pool_take(&run->pool, j.groups * j.width);
    if (!j.exponents)
        return out_of_memory(error, "the model's gradients");

    const fenv_t callers = enter_default_arithmetic();
    vg_status status = VG_OK;
    for (size_t group = 0; !status && group < j.groups; group++)
        status = carry_group(run, &j, group, error);
    for (size_t i = 0, column = 0; !status && i < j.finishes.count; i++) {
        if (j.to[i].value && !join_groups(&j, j.to[i], j.exponents + column))
            status = VG_FAIL(error, VG_NUMERICAL, "the model's derivative is infinite or undefined on this input");
        column += j.to[i].value ? j.to[i].width : 0;
    }
    fesetenv(&callers);
    pool_give(&run->pool, j.exponents);
    return status;
}

vg_status graph_pull(graph_run *run, const rows *results, const rows *sources, vg_error *error)
{
    const journey j = {PULL, run->ends.results, run->ends.sources, .from = results, .to = sources};
    return carry_all(run, j, error);
}

vg_status graph_push(graph_run *run, const rows *sources, const rows *results, vg_error *error)
{
    const journey j = {PUSH, run->ends.sources, run->ends.results, .from = sources, .to = results};
    return carry_all(run, j, error);
}

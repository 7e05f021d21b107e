/* The gradient of y_T through the model's real head, which may read any layer of the part at any step:
 * ∂y/∂s_k = (what the head reads of s_k) + ∂y/∂s_{k+1} J_{k+1}. */
#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "flow/gradient.h"
#include "io/whole/feed.h"
#include "linalg/vector.h"

/* The sources are each cut layer's outputs and last state, and then x. The results are y_T and the mask. */
vg_status prepare_head(wiring *w, vg_error *error)
{
    const lowering *l = &w->lowering;
    const vg_status status = check_watched(w, error);
    if (status || !w->output.value)
        return status ? status : VG_FAIL(error, w->output.status, "%s", w->output.reason);
    expr *sources[2 * VG_MAX_LAYERS + 1];
    const watched_layer *layers = l->layers + l->cut.first;
    for (size_t i = 0; i < l->cut.count; i++) {
        sources[2 * i] = layers[i].result.outputs;
        sources[2 * i + 1] = layers[i].result.last;
    }
    sources[2 * l->cut.count] = w->x;
    expr *mask = layers->mask ? layers->mask : op_expand(op_scalar(l->graph, 1), DIMS(expr_size(layers->x, 1)));
    return wiring_prepare(w, (expr_list){sources, 2 * l->cut.count + 1}, EXPRS(op_at(w->y, 0, -1), mask), error);
}

static vg_status pull_head(wiring *w, rows *reads, vg_error *error)
{
    const lowering *l = &w->lowering;
    const size_t count = expr_size(w->y, 1);
    const rows identity = new_scaled_rows(count, count);
    bool made = identity.value;
    for (size_t i = 0; i < 2 * l->cut.count; i++) {
        const recurrence *layer = &l->layers[l->cut.first + i / 2].result;
        reads[i] = new_scaled_rows(count, (i % 2 ? layer->last : layer->outputs)->count);
        made &= reads[i].value != NULL;
    }
    reads[2 * l->cut.count] = new_scaled_rows(count, w->x->count);
    made &= reads[2 * l->cut.count].value != NULL;
    for (size_t i = 0; made && i < count; i++) {
        row_at(identity, i)[i] = 1;
        identity.exponent[i] = 0;
    }
    const vg_status status =
        made ? graph_pull(w->run, (rows[]){identity, {0}}, reads, error) : out_of_memory(error, "the head's gradient");
    free(identity.value);
    return status;
}

static bool is_zero(rows block)
{
    for (size_t i = 0; i < block.count; i++)
        if (vector_largest(block.width, row_at(block, i)) != 0)
            return false;
    return true;
}

/* Adds what the head reads at step t of the graph, and with `at_end` of the last state. False if that is more than the
 * top layer's h. */
static bool add_reads(const lowering *l, const rows *reads, size_t t, bool at_end, rows state, scratch *s)
{
    bool only_top = true;
    for (size_t i = 0, column = 0; i < l->cut.count; i++) {
        const vg_layer *layer = &l->network->layers[l->cut.first + i];
        const rows own = rows_columns(state, column, layer->state_size);
        const rows h = rows_columns(reads[2 * i], t * layer->outputs, layer->outputs);
        rows_add(rows_columns(own, 0, layer->outputs), h, s);
        if (at_end)
            rows_add(own, rows_columns(reads[2 * i + 1], 0, layer->state_size), s);
        const size_t free_columns = i + 1 == l->cut.count ? layer->outputs : 0;
        only_top &= at_end ? is_zero(rows_columns(own, free_columns, own.width - free_columns)) : is_zero(h);
        column += layer->state_size;
    }
    return only_top;
}

typedef struct {
    const wiring *w;
    const rows *reads;
    size_t steps, back; /* the trajectory's steps, and how many of the graph's have been met */
    bool reads_last;
} head_terms;

/* A masked step repeats the state, so what is read there belongs to the step before it. */
static void add_head_term(void *context, size_t k, rows term, scratch *s)
{
    head_terms *head = context;
    const lowering *l = &head->w->lowering;
    const size_t steps = expr_size(l->layers->x, 1);
    const bool backward = l->network->layers[l->cut.first].spec.backward;
    head->back = k == head->steps ? 0 : head->back;
    for (bool is_masked = true; is_masked && head->back < steps; head->back++) {
        const size_t t = backward ? head->back : steps - 1 - head->back;
        head->reads_last &= add_reads(l, head->reads, t, head->back == 0, term, s);
        is_masked = head->w->values[1][t] == 0;
    }
}

vg_status gradient_through_head(wiring *w, const vg_trajectory *trajectory, vg_gradient *gradient, bool *reads_last,
                                vg_error *error)
{
    const size_t blocks = 2 * w->lowering.cut.count + 1;
    rows *reads = calloc(blocks, sizeof *reads);
    head_terms head = {w, reads, trajectory->steps, .reads_last = *reads_last};
    backward_pass pass = {trajectory, {.count = expr_size(w->y, 1)}, add_head_term, &head, .gradient = gradient};
    vg_status status = reads ? pull_head(w, reads, error) : out_of_memory(error, "the gradient");
    if (!status && w->lowering.cut.count == w->lowering.network->layer_count)
        head.reads_last &= is_zero(reads[blocks - 1]); /* a path that goes round the part */
    if (!status)
        status = pull_back(1, &pass, error);
    *reads_last = head.reads_last;
    for (size_t i = 0; reads && i < blocks; i++)
        free(reads[i].value);
    free(reads);
    return status;
}

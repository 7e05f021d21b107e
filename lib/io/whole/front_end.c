/* A recurrent part gets its input by running the graph in front of it. Meanwhile the graph's own values show whether
 * the part is what it is taken for: a stack whose layers feed each other, with a state that lasts from call to call. */
#include <stdlib.h>

#include "base/memory.h"
#include "io/whole/feed.h"
#include "linalg/vector.h"

/* The results that are read of each layer. */
enum { X, INITIAL, MASK, OUTPUTS, LAST, EACH };

typedef struct {
    wiring wired;
    const vg_network *network;
    vg_batch *own;
    size_t used, capacity; /* of own->values */
    double *ended;         /* (state_size): the part's state after the last call */
} front_run;

vg_status check_watched(const wiring *w, vg_error *error)
{
    const lowering *l = &w->lowering;
    const lowered failure = l->unreached.reason ? l->unreached : w->output;
    for (size_t i = 0; i < l->network->layer_count; i++) {
        const expr *x = l->layers[i].x;
        if (!x && failure.reason)
            return VG_FAIL(error, failure.status, "%s", failure.reason);
        if (!x)
            return VG_FAIL(error, VG_UNSUPPORTED, "with these inputs, the model does not run '%s'",
                           l->watched->part.name);
        if (x->shape.size[0] != w->batch || x->shape.size[1] != l->layers->x->shape.size[1])
            return VG_FAIL(error, VG_UNSUPPORTED, "the model runs '%s' on %zu sequences for each one that it is given",
                           l->watched->part.name, x->shape.size[0] / w->batch);
    }
    return VG_OK;
}

static vg_status prepare(front_run *r, vg_error *error)
{
    const lowering *l = &r->wired.lowering;
    const size_t count = EACH * r->network->layer_count;
    const vg_status status = check_watched(&r->wired, error);
    expr **results = status ? NULL : graph_allocate(l->graph, count, sizeof(expr *));
    if (!results)
        return status ? status : out_of_memory(error, "the front end");
    for (size_t i = 0; i < r->network->layer_count; i++) {
        const watched_layer *layer = &l->layers[i];
        expr **of_layer = results + EACH * i;
        of_layer[X] = layer->x;
        of_layer[INITIAL] =
            layer->initial ? layer->initial : op_expand(op_scalar(l->graph, 0), layer->result.last->shape);
        of_layer[MASK] = layer->mask ? layer->mask : op_expand(op_scalar(l->graph, 1), DIMS(expr_size(layer->x, 1)));
        of_layer[OUTPUTS] = layer->result.outputs;
        of_layer[LAST] = layer->result.last;
    }
    return wiring_prepare(&r->wired, (expr_list){0}, (expr_list){results, count}, error);
}

static const double *read_of(const front_run *r, size_t layer, size_t what)
{
    return r->wired.values[EACH * layer + what];
}

static bool are_equal(size_t count, const double *a, const double *b)
{
    for (size_t i = 0; i < count; i++)
        if (a[i] < b[i] || a[i] > b[i])
            return false;
    return true;
}

/* Whether at step t each layer takes what the network would give it. */
static bool is_stack_at(const front_run *r, size_t t)
{
    const vg_network *network = r->network;
    const bool kept = read_of(r, 0, MASK)[t] != 0;
    bool holds = true;
    for (size_t i = 1; i < network->layer_count; i++) {
        const vg_layer_spec *spec = &network->layers[i].spec;
        const double *x = read_of(r, i, X) + t * spec->inputs;
        holds &= kept == (read_of(r, i, MASK)[t] != 0);
        if (kept && spec->level == 0)
            holds &= are_equal(spec->inputs, x, read_of(r, 0, X) + t * spec->inputs);
        for (size_t below = 0; kept && below < i; below++) {
            const size_t width = network->layers[below].outputs;
            if (network->layers[below].spec.level + 1 != spec->level)
                continue;
            holds &= are_equal(width, x, read_of(r, below, OUTPUTS) + t * width);
            x += width;
        }
    }
    return holds;
}

/* The first call gives the initial state. Each later one must go on from where the last has ended. */
static vg_status follow_state(front_run *r, size_t call, double *initial, vg_error *error)
{
    for (size_t i = 0, column = 0; i < r->network->layer_count; i++) {
        const size_t size = r->network->layers[i].state_size;
        if (!call)
            memcpy(initial + column, read_of(r, i, INITIAL), size * sizeof *initial);
        else if (r->network->layers[i].spec.backward || !are_equal(size, r->ended + column, read_of(r, i, INITIAL)))
            return VG_FAIL(error, VG_UNSUPPORTED,
                           "the model does not carry the state of '%s' from one step to the next",
                           r->wired.lowering.watched->part.name);
        memcpy(r->ended + column, read_of(r, i, LAST), size * sizeof *initial);
        column += size;
    }
    return VG_OK;
}

static vg_status keep_steps(front_run *r, vg_sequence *own, vg_error *error)
{
    const size_t steps = expr_size(r->wired.lowering.layers->x, 1), width = r->network->inputs;
    if (r->used + steps * width > r->capacity) {
        r->capacity = 2 * r->used + steps * width;
        double *more = realloc(r->own->values, r->capacity * sizeof *more);
        if (!more)
            return out_of_memory(error, "the recurrent part's input");
        r->own->values = more;
    }
    for (size_t t = 0; t < steps; t++) {
        if (!is_stack_at(r, t))
            return VG_FAIL(error, VG_UNSUPPORTED, "the layers of '%s' do not feed each other as a stack's do",
                           r->wired.lowering.watched->part.name);
        if (read_of(r, 0, MASK)[t] == 0)
            continue;
        memcpy(r->own->values + r->used, read_of(r, 0, X) + t * width, width * sizeof(double));
        r->used += width;
        own->steps++;
    }
    return VG_OK;
}

static vg_status run_sequence(front_run *r, const vg_sequence *input, size_t index, vg_error *error)
{
    double *initial = r->own->states + index * r->network->state_size;
    vg_sequence *own = &r->own->sequences[index];
    *own = (vg_sequence){.width = r->network->inputs, .state = initial};
    vg_status status = VG_OK;
    for (size_t call = 0; !status && call < call_count(&r->wired, input); call++) {
        status = wiring_run(&r->wired, input, call, error);
        if (!status)
            status = follow_state(r, call, initial, error);
        if (!status)
            status = keep_steps(r, own, error);
    }
    if (!status && !own->steps)
        return VG_FAIL(error, VG_BAD_DATA, "the model masks every step of sequence %zu", index);
    return status;
}

/* Leading padding keeps its share of the steps. */
static void point_at_values(const vg_batch *batch, vg_batch *own, size_t state_size)
{
    const double *values = own->values;
    for (size_t i = 0; i < own->count; i++) {
        vg_sequence *sequence = &own->sequences[i];
        sequence->values = values;
        values += sequence->steps * sequence->width;
        if (vector_largest(state_size, sequence->state) == 0)
            sequence->state = NULL;
        if (batch->padding)
            own->padding[i] = batch->padding[i] * sequence->steps / batch->sequences[i].steps;
    }
}

vg_status run_front_end(const feed *f, watch part, const vg_batch *batch, vg_batch *own, vg_error *error)
{
    *own = (vg_batch){.count = batch->count,
                      .sequences = calloc(batch->count, sizeof *own->sequences),
                      .padding = batch->padding ? calloc(batch->count, sizeof *own->padding) : NULL,
                      .states = new_doubles(batch->count, part.network->state_size)};
    front_run r = {.network = part.network, .own = own, .ended = new_doubles(1, part.network->state_size)};
    const bool made = own->sequences && own->states && r.ended && (own->padding || !batch->padding);
    vg_status status = made ? VG_OK : out_of_memory(error, "the recurrent part's input");
    for (size_t i = 0; !status && i < batch->count; i++) {
        const vg_sequence *input = &batch->sequences[i];
        status = wire_for(f, part, input, &r.wired, error);
        if (!status && !r.wired.run)
            status = prepare(&r, error);
        if (!status)
            status = run_sequence(&r, input, i, error);
    }
    wiring_free(&r.wired);
    free(r.ended);
    if (status)
        vg_batch_free(own);
    else
        point_at_values(batch, own, part.network->state_size);
    return status;
}

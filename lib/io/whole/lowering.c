/* What the lowerings of all formats share. */
#include <stdio.h>

#include "base/errors.h"
#include "base/memory.h"
#include "io/whole/whole.h"

void whole_count_layer(arena *memory, whole *model, const char *name, bool refused)
{
    enum { MOST_KINDS = 1000 };
    for (size_t i = 0; i < model->kinds.count; i++)
        if (same_text(model->kinds.items[i].name, name) && model->kinds.items[i].refused == refused) {
            model->kinds.items[i].count++;
            return;
        }
    if (model->kinds.count < MOST_KINDS)
        (void)APPEND(memory, model->kinds, (vg_layer_kind){name, 1, refused});
}

lowered lowering_settle(lowering *l, expr *value, const char *where)
{
    vg_error error;
    const vg_status status = graph_status(l->graph, &error);
    if (!status)
        return (lowered){.value = value};
    graph_recover(l->graph);
    if (where)
        failure_in(where, status, &error);
    char *reason = graph_allocate(l->graph, strlen(error.message) + 1, 1);
    if (!reason)
        return (lowered){NULL, VG_NO_MEMORY, "not enough memory for the graph"};
    return (lowered){NULL, status, memcpy(reason, error.message, strlen(error.message))};
}

static vg_status widen(graph *g, const tensor *stored, bool is_weight, arena *memory, const double **result,
                       vg_error *error)
{
    const size_t count = tensor_count(stored);
    double *values = memory ? arena_new(memory, count, sizeof *values) : graph_allocate(g, count, sizeof *values);
    if (!values)
        return out_of_memory(error, stored->name);
    const vg_status status = (is_weight ? tensor_read_finite : tensor_read)(stored, values, error);
    *result = status ? NULL : values;
    return status;
}

expr *lowering_tensor(lowering *l, const tensor *stored, bool is_weight, arena *memory)
{
    vg_error error;
    dims shape = {.rank = stored->rank};
    memcpy(shape.size, stored->shape, stored->rank * sizeof *shape.size);
    const double *own = NULL, **values = memory ? &stored->storage->widened : &own;
    vg_status status = tensor_prepare(stored, &error);
    if (!status && memory && !graph_count_bytes(l->graph, sizeof(double) * (double)tensor_count(stored)))
        return op_scalar(l->graph, 0);
    if (!status && !*values)
        status = widen(l->graph, stored, is_weight, memory, values, &error);
    return status ? graph_fail(l->graph, status, "%s", error.message) : op_weights(l->graph, shape, *values);
}

static bool is_watched(const lowering *l, const part_plan *plan)
{
    return plan && l->watched && (plan == l->watched || plan->twin == l->watched);
}

/* The number that a plan's layer has in the watched part, or SIZE_MAX. */
static size_t watched_number(const lowering *l, const part_plan *plan, size_t layer)
{
    if (is_watched(l, plan))
        return layer;
    return is_watched(l, plan->stack) ? plan->first_layer + layer : SIZE_MAX;
}

static void free_network(void *network)
{
    vg_network_free(network);
}

/* NULL after recording a failure. */
static const vg_network *weights_of(lowering *l, const part_plan *plan)
{
    plan = plan->twin ? plan->twin : plan;
    if (l->loaded_plan == plan)
        return l->loaded;
    vg_network *network;
    vg_error error;
    const vg_status status = plan_load(plan, &network, &error);
    if (status)
        graph_fail(l->graph, status, "%s", error.message);
    if (status || !graph_adopt(l->graph, network, free_network))
        return NULL;
    l->loaded_plan = plan;
    l->loaded = network;
    return network;
}

recurrence lowering_recurrence(lowering *l, const part_plan *plan, size_t layer, expr *x, expr *initial, expr *mask)
{
    const size_t number = watched_number(l, plan, layer);
    if (number == SIZE_MAX) {
        const vg_network *network = weights_of(l, plan);
        return network ? op_recurrence(&network->layers[layer], x, initial, mask) : (recurrence){x, x};
    }
    if (number - l->cut.first < l->cut.count) {
        x = op_apply(FN_DETACH, x);
        initial = initial ? op_apply(FN_DETACH, initial) : NULL;
    }
    const recurrence result = op_recurrence(&l->network->layers[number], x, initial, mask);
    if (!graph_status(l->graph, NULL) && !l->layers[number].x)
        l->layers[number] = (watched_layer){x, initial, mask, result};
    return result;
}

void lowering_miss(lowering *l, const part_plan *plan, lowered failure)
{
    if (watched_number(l, plan, 0) != SIZE_MAX && !l->unreached.reason)
        l->unreached = failure;
}

/* Where the file fixes a batch of several, every sequence in it is the same, and so one stands for all. */
expr *lowering_embed(lowering *l, expr *table, expr *tokens)
{
    expr *found = op_gather(table, 0, tokens);
    if (l->embedded || !l->fed || !l->fed->embedding || tokens->count != l->fed_value->count)
        return found;
    const int axis = l->fed->batch_axis;
    const size_t batch = axis == NO_AXIS ? 1 : expr_size(l->fed_value, axis), width = expr_size(table, 1);
    const bool keeps_axes = axis != NO_AXIS && (size_t)axis < tokens->shape.rank && tokens->shape.size[axis] == batch;
    expr *one = batch > 1 ? op_slice(found, keeps_axes ? axis : !axis, 0, 1, 1) : found;
    expr *steps = op_apply(FN_DETACH, op_reshape(one, DIMS(tokens->count / batch, width)));
    if (graph_status(l->graph, NULL))
        return found;
    l->embedded = steps;
    l->vocabulary = expr_size(table, 0);
    return op_expand(op_reshape(steps, one->shape), found->shape);
}

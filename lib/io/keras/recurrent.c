/* RNN, LSTM, GRU, Bidirectional, and a cell that is called as a layer. */
#include "io/keras/lower.h"

/* One call, whose cells take the given states in turn, and put theirs out in the same order. */
typedef struct {
    keras_use *c;
    const json_t *states; /* a list, or NULL */
    size_t taken;
    expr *mask;
    bool returns_states;
    bool continues; /* each sequence of the batch is a call that goes on from the one before */
} running;

static const vg_layer_spec *spec_of(const running *r, size_t cell)
{
    return &r->c->call->plan->layers.items[r->c->call->first_cell + cell].spec;
}

/* They follow the input in a list, or are an argument of their own. */
static void find_states(running *r)
{
    const json_t *inputs = json_array_get(r->c->call->arguments, 0);
    r->states = argument_of(r->c, 1, keras_is_cell(r->c->call->layer) ? "states" : "initial_state");
    if (!r->states && json_array_size(inputs) > 1) {
        r->states = inputs;
        r->taken = 1;
    }
}

/* A stack's states may stand in a list for each cell. */
static const json_t *leaf_at(const json_t *value, size_t *index)
{
    if (!json_is_array(value))
        return (*index)-- == 0 ? value : NULL;
    const json_t *found = NULL;
    for (size_t i = 0; !found && i < json_array_size(value); i++)
        found = leaf_at(json_array_get(value, i), index);
    return found;
}

static size_t state_count(const vg_layer_spec *spec)
{
    return spec->cell == VG_LSTM ? 2 : 1;
}

static expr *take_state(running *r, const vg_layer_spec *spec)
{
    expr *parts[2];
    for (size_t i = 0; r->states && i < state_count(spec); i++) {
        size_t index = r->taken++;
        parts[i] = value_of(r->c, leaf_at(r->states, &index)).x;
    }
    return r->states ? op_concat(parts, state_count(spec), -1) : NULL;
}

static void put_out_state(const running *r, const vg_layer_spec *spec, expr *last)
{
    keras_use *c = r->c;
    for (size_t i = 0; r->returns_states && i < state_count(spec) && c->out_count < KERAS_MAX_OUTPUTS; i++)
        c->out[c->out_count++] =
            (keras_value){.x = op_slice(last, -1, i * spec->hidden, spec->hidden, 1), .time_axis = NO_AXIS};
}

/* A masked step repeats the output before it, which is 0 until a step has been taken, whatever the state. */
static expr *shown_steps(const running *r, bool backward)
{
    expr *taken = op_cumulative_sum(backward ? op_flip(r->mask, 1) : r->mask, 1);
    return op_nonzero(backward ? op_flip(taken, 1) : taken);
}

/* (calls, steps, ...) as one sequence. A backward layer starts from the end, so the first call must stand there. */
static expr *as_one_sequence(expr *x, bool backward)
{
    return x ? op_unsqueeze(fold_steps(backward ? op_flip(x, 0) : x), 0) : NULL;
}

static expr *run_cell(running *r, size_t cell, expr *x)
{
    const keras_call *call = r->c->call;
    const vg_layer_spec *spec = spec_of(r, cell);
    if (!r->continues) {
        const recurrence run =
            lowering_recurrence(r->c->l, call->plan, call->first_cell + cell, x, take_state(r, spec), r->mask);
        put_out_state(r, spec, run.last);
        return run.outputs;
    }
    const recurrence run =
        lowering_recurrence(r->c->l, call->plan, call->first_cell + cell, as_one_sequence(x, spec->backward), NULL,
                            as_one_sequence(r->mask, spec->backward));
    expr *calls = unfold_steps(fold_steps(run.outputs), expr_size(x, 0), expr_size(x, 1));
    return spec->backward ? op_flip(calls, 0) : calls;
}

/* The h of the top cell at each step, in the order of x. */
static expr *run_cells(running *r, size_t first, size_t count, expr *x, bool clears_masked)
{
    for (size_t cell = first; cell < first + count; cell++)
        x = run_cell(r, cell, x);
    if (!r->mask || !(clears_masked || r->states || r->continues))
        return x;
    return op_multiply(x, op_unsqueeze(clears_masked ? r->mask : shown_steps(r, spec_of(r, first)->backward), -1));
}

static expr *merge_directions(keras_use *c, expr *forward, expr *backward)
{
    if (has_setting(c, "merge_mode", "concat"))
        return op_concat((expr *[]){forward, backward}, 2, -1);
    if (has_setting(c, "merge_mode", "sum"))
        return op_add(forward, backward);
    if (has_setting(c, "merge_mode", "ave"))
        return op_affine(op_add(forward, backward), 0.5, 0);
    if (has_setting(c, "merge_mode", "mul"))
        return op_multiply(forward, backward);
    c->out[1] = (keras_value){backward, c->out->mask, c->out->time_axis, NULL};
    return setting_of(c, "merge_mode") ? keras_refuse(c, "its merge_mode") : forward;
}

static expr *run_both_ways(running *r, expr *x, bool returns_steps)
{
    r->c->out_count += !setting_of(r->c, "merge_mode");
    expr *forward = run_cells(r, 0, 1, x, returns_steps), *backward = run_cells(r, 1, 1, x, returns_steps);
    if (returns_steps)
        return merge_directions(r->c, forward, backward);
    return merge_directions(r->c, op_at(forward, 1, -1), op_at(backward, 1, 0));
}

static expr *run_one_way(running *r, expr *x, bool returns_steps)
{
    expr *y = run_cells(r, 0, r->c->call->cell_count, x, flag_of(r->c, "zero_output_for_mask"));
    if (spec_of(r, 0)->backward)
        y = op_flip(y, 1);
    return returns_steps ? y : op_at(y, 1, -1);
}

static void check_model_calls(const running *r)
{
    const keras_use *c = r->c;
    if (r->continues && (r->states || r->returns_states || c->call->folded))
        keras_refuse(c,
                     "a stateful layer that takes or returns its state or is in TimeDistributed, over several calls,");
    if (c->call->plan == c->l->watched && (!r->continues || is_kind(c->call, "Bidirectional")))
        graph_fail(c->graph, VG_UNSUPPORTED,
                   "it is not one recurrence over the stateful model's calls; give --block input for the whole model, "
                   "or --window %zu for single calls",
                   c->l->fed->call_steps);
}

expr *keras_recurrent(keras_use *c)
{
    const part_plan *plan = c->call->plan;
    if (plan->part.refusal)
        return graph_fail(c->graph, plan->refusal_status, "%s", plan->part.refusal);
    const json_t *config = keras_forward(c->call->layer)->config;
    const bool is_step = keras_is_cell(c->call->layer), time_major = keras_flag(config, "time_major", false);
    const bool returns_steps = keras_flag(config, "return_sequences", false);
    if (time_major && same_text(c->call->kind, "Bidirectional"))
        return keras_refuse(c, "time_major");
    running r = {c, .mask = is_step ? NULL : mask_of(c, "mask", c->in),
                 .returns_states = is_step || keras_flag(config, "return_state", false)};
    find_states(&r);
    r.continues = c->model_calls > 1 && keras_is_stateful(c->call);
    if (c->model_calls > 1)
        check_model_calls(&r);
    c->out->mask = returns_steps && c->version < KERAS_RNN_DROPS_MASK ? r.mask : NULL;
    if (r.states && c->version >= 300) /* Keras 3 hands a mask over only to a call that has one argument of tensors */
        r.mask = mask_of(c, "mask", (keras_value){0});
    c->out->time_axis = returns_steps ? !time_major : NO_AXIS;
    expr *x = is_step ? op_unsqueeze(c->in.x, 1) : op_move_axis(c->in.x, !time_major, 1);
    if (r.mask)
        r.mask = op_move_axis(r.mask->shape.rank == 3 ? op_squeeze(r.mask, 4) : r.mask, !time_major, 1);
    if (same_text(c->call->kind, "Bidirectional"))
        return run_both_ways(&r, x, returns_steps);
    expr *y = run_one_way(&r, x, returns_steps);
    return returns_steps ? op_move_axis(y, 1, !time_major) : y;
}

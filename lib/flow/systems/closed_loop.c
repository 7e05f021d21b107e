/* x_t = W s_{t-1}[tap] + b + u_t, where the tap is the part of the loop's state that holds y. */
#include "vegrad/closed_loop.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "flow/systems/history.h"
#include "linalg/vector.h"

typedef struct {
    vg_system base;
    system_type type; /* which has a push if `open` has */
    const vg_system *open;
    packed head, head_transposed; /* W; with no panels, it is I and b is zero */
    const double *bias;
} loop_system;

typedef struct {
    vg_trajectory *step;
    stepper open;
} workspace;

static const loop_system *loop_of(const vg_system *system)
{
    return (const loop_system *)system;
}

static bool appends_output(const loop_system *loop)
{
    return !loop->open->info.output.size;
}

/* The loop's state at the end of a run of the open system. */
static vg_status read_end(const loop_system *loop, const vg_trajectory *open, double *state, vg_error *error)
{
    vg_trajectory_state(open, open->steps, state);
    if (appends_output(loop) && !vg_trajectory_output(open, open->steps, state + loop->base.info.output.first))
        return VG_FAIL(error, VG_BAD_DATA, "the system gave no output to feed back");
    return VG_OK;
}

static vg_status run_step(const loop_system *loop, const vg_trajectory *kept, size_t t, vg_trajectory **step,
                          vg_error *error)
{
    const vg_sequence one = {1, loop->base.info.inputs, input_at(kept, t), state_at(kept, t - 1)};
    return vg_system_run(loop->open, &one, step, error);
}

/* x += W s[tap] + b */
static void feed_back(const loop_system *loop, const double *state, double *x)
{
    const vg_slice tap = loop->base.info.output;
    const size_t d = loop->base.info.inputs;
    if (loop->head.panels)
        packed_multiply(1, state + tap.first, tap.size, &loop->head_transposed, true, x, d);
    vector_add(d, 1, loop->head.panels ? loop->bias : state + tap.first, x);
}

static vg_status advance(const loop_system *loop, const vg_trajectory *kept, size_t t, vg_error *error)
{
    const size_t d = loop->base.info.inputs, n = loop->base.info.state_size;
    double *x = input_at(kept, t), *state = state_at(kept, t);
    feed_back(loop, state_at(kept, t - 1), x);
    vg_trajectory *step = NULL;
    vg_status status = isfinite(vector_largest(d, x)) ? run_step(loop, kept, t, &step, error) : VG_NUMERICAL;
    if (!status)
        status = read_end(loop, step, state, error);
    vg_trajectory_free(step);
    if (status == VG_NUMERICAL || (!status && !isfinite(vector_largest(n, state))))
        return VG_FAIL(error, VG_NUMERICAL, "the closed loop overflows at step %zu; use fewer steps", t);
    return status;
}

static vg_status run(const vg_system *system, const vg_sequence *input, vg_trajectory **trajectory, vg_error *error)
{
    vg_status status = history_create(system, input, false, trajectory, error);
    for (size_t t = 1; !status && t <= input->steps; t++)
        status = advance(loop_of(system), *trajectory, t, error);
    return status;
}

static void release(vg_system *system)
{
    free(loop_of(system)->head.panels);
    free(loop_of(system)->head_transposed.panels);
}

static vg_status prepare(stepper *w, size_t *scratch_doubles, vg_error *error)
{
    *scratch_doubles +=
        scratch_size(w->count, info_of(w->trajectory)->state_size + info_of(w->trajectory)->inputs, 3, 0);
    w->own = calloc(1, sizeof(workspace));
    return w->own ? VG_OK : out_of_memory(error, "the closed loop");
}

static void release_stepper(stepper *w)
{
    workspace *own = w->own;
    stepper_free(&own->open);
    vg_trajectory_free(own->step);
}

/* Makes step t the only step of the open system's stepper. */
static vg_status repeat_step(stepper *w, size_t t, vg_error *error)
{
    workspace *own = w->own;
    vg_trajectory *step;
    const vg_status status = run_step(loop_of(w->trajectory->system), w->trajectory, t, &step, error);
    return status ? status : stepper_move(&own->open, &own->step, step, w->count, error);
}

/* to += from W, or from Wᵀ */
static void add_through(rows to, rows from, const packed *head, scratch *s)
{
    if (head->panels)
        rows_add_multiply(to, from, head, s);
    else
        rows_add(to, from, s);
    rows_settle(to, s);
}

/* Moves the rows at an appended y to where the open system's pull takes them. */
static vg_status pull_output(stepper *open, rows y, step_rows *d, scratch *s, vg_error *error)
{
    const step_rows own = {scratch_rows(s, y.count, d->state.width), d->input, scratch_rows(s, y.count, y.width)};
    rows_copy(own.output, y);
    rows_zero(y);
    if (!type_of(open->trajectory)->pull_readout) {
        d->output = own.output;
        return VG_OK;
    }
    const vg_status status = type_of(open->trajectory)->pull_readout(open, 1, own, error);
    if (!status)
        add_through(d->state, own.state, &(packed){0}, s);
    return status;
}

static vg_status pull(stepper *w, size_t t, step_rows d, vg_error *error)
{
    const loop_system *loop = loop_of(w->trajectory->system);
    stepper *open = &((workspace *)w->own)->open;
    scratch s = w->scratch;
    const rows tap = slice_of(d.state, loop->base.info.output);
    step_rows inner = {.state = rows_columns(d.state, 0, loop->open->info.state_size),
                       .input = scratch_rows(&s, d.state.count, loop->base.info.inputs)};
    rows_zero(inner.input);
    vg_status status = repeat_step(w, t, error);
    if (!status && appends_output(loop))
        status = pull_output(open, tap, &inner, &s, error);
    if (status || (status = pull_step(open, 1, inner, error)))
        return status;
    add_through(tap, inner.input, &loop->head, &s);
    if (d.input.value)
        rows_add(d.input, inner.input, &s);
    return VG_OK;
}

static vg_status push(stepper *w, size_t t, step_rows d, vg_error *error)
{
    const loop_system *loop = loop_of(w->trajectory->system);
    step_function *push_readout = loop->open->type->push_readout;
    stepper *open = &((workspace *)w->own)->open;
    scratch s = w->scratch;
    const rows tap = slice_of(d.state, loop->base.info.output);
    step_rows inner = {.state = rows_columns(d.state, 0, loop->open->info.state_size),
                       .input = scratch_rows(&s, d.state.count, loop->base.info.inputs),
                       .output = appends_output(loop) && !push_readout ? tap : (rows){0}};
    rows_zero(inner.input);
    if (d.input.value)
        rows_copy(inner.input, d.input);
    add_through(inner.input, tap, &loop->head_transposed, &s);
    vg_status status = repeat_step(w, t, error);
    if (!status)
        status = push_step(open, 1, inner, error);
    inner.output = tap;
    return !status && push_readout ? push_readout(open, 1, inner, error) : status;
}

static vg_status check(const vg_system *open, vg_error *error)
{
    const vg_system_info *info = &open->info;
    const vg_network *network = info->network;
    if (!info->inputs || !open->type->state)
        return VG_FAIL(error, VG_UNSUPPORTED, "a closed loop needs a system that steps, with an input and a state");
    if (network && (info->recurrence.count != network->layer_count || network->layers->spec.backward))
        return VG_FAIL(error, VG_UNSUPPORTED, "a closed loop needs all of a network's layers, running forward");
    if (info->sequence_width && info->sequence_width != info->inputs)
        return VG_FAIL(error, VG_UNSUPPORTED, "a closed loop cannot feed back tokens: their choice has no derivative");
    const size_t outputs = network && network->readout_size ? network->readout_size : info->outputs;
    if (outputs != info->inputs)
        return VG_FAIL(error, VG_BAD_DATA, "the output cannot be the next input: it has width %zu, and the input %zu",
                       outputs, info->inputs);
    return VG_OK;
}

static bool take_head(loop_system *loop, const vg_network *network)
{
    if (!packed_create(&loop->head, network->readout_size, network->top_width) ||
        !packed_create(&loop->head_transposed, network->top_width, network->readout_size))
        return false;
    packed_fill(&loop->head, network->w_hy, network->top_width, AS_IS);
    packed_fill(&loop->head_transposed, network->w_hy, network->top_width, TRANSPOSED);
    loop->bias = network->b_y;
    return true;
}

vg_status vg_system_close_loop(const vg_system *open, vg_system **loop, vg_error *error)
{
    *loop = NULL;
    const vg_system_info *info = &open->info;
    const vg_status status = check(open, error);
    loop_system *made = status ? NULL : calloc(1, sizeof *made);
    if (!made)
        return status ? status : out_of_memory(error, "the closed loop");
    const size_t n = info->state_size + (info->output.size ? 0 : info->outputs);
    made->open = open;
    made->type = (system_type){.run = run,
                               .release_trajectory = history_release,
                               .release = release,
                               .state = history_state,
                               .output = history_output,
                               .prepare = prepare,
                               .release_stepper = release_stepper,
                               .pull = pull,
                               .push = open->type->push ? push : NULL};
    made->base = (vg_system){&made->type,
                             {.inputs = info->inputs,
                              .outputs = info->outputs,
                              .state_size = n,
                              .block_size = n,
                              .output = info->output.size ? info->output : (vg_slice){info->state_size, info->outputs},
                              .memory = info->memory,
                              .start = {0, n},
                              .layer_count = 1}};
    if (info->network && info->network->readout_size && !take_head(made, info->network)) {
        vg_system_free(&made->base);
        return out_of_memory(error, "the closed loop");
    }
    *loop = &made->base;
    return VG_OK;
}

vg_status vg_closed_loop_start(const vg_system *loop, const vg_sequence *input, double *state, vg_error *error)
{
    if (loop->type->run != run)
        return VG_FAIL(error, VG_BAD_CALL, "the system is no closed loop");
    vg_trajectory *open;
    vg_status status = vg_system_run(loop_of(loop)->open, input, &open, error);
    if (!status)
        status = read_end(loop_of(loop), open, state, error);
    vg_trajectory_free(open);
    return status;
}

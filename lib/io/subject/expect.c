/* --expect: vegrad's forward pass beside the outputs that the user's framework gave for the same input. */
#include <math.h>
#include <stdlib.h>

#include "base/errors.h"
#include "base/memory.h"
#include "io/subject/whole.h"

/* A framework computes in float. A difference may be these shares of the outputs' range and of their size. */
static const double OF_RANGE = 1e-3, OF_SIZE = 1e-4;

/* How a file may hold the outputs. Where entry (sequence, step, j) is follows from the longest sequence. */
typedef enum { BATCH_FIRST, TIME_FIRST, STEPS_LAST, LAST_STEP, LAYOUT_COUNT } output_layout;

/* The worst entry of one kind of output under one layout. */
typedef struct {
    bool fits;
    double gap, ours, theirs;
    size_t sequence, step;
    const char *what;
} mismatch;

typedef struct {
    vg_array expected;
    size_t sequences;
    mismatch now[LAYOUT_COUNT], best;
    vg_error shapes; /* those that were tried, in words */
} comparison;

/* `ours` is (steps, width). The file's sequences may be padded beyond that. */
static void compare_sequence(comparison *c, size_t sequence, size_t steps, size_t width, const double *ours)
{
    const size_t total = vg_array_count(&c->expected), longest = total / (c->sequences * width);
    for (output_layout layout = 0; layout < LAYOUT_COUNT; layout++) {
        mismatch *worst = &c->now[layout];
        worst->fits &=
            total == longest * c->sequences * width && (layout == LAST_STEP ? longest == 1 : longest >= steps);
        for (size_t i = layout == LAST_STEP ? (steps - 1) * width : 0; worst->fits && i < steps * width; i++) {
            const size_t t = i / width, j = i % width;
            const size_t places[] = {sequence * longest * width + i, (t * c->sequences + sequence) * width + j,
                                     (sequence * width + j) * longest + t, sequence * width + j};
            const double theirs = c->expected.values[places[layout]];
            const double gap = isnan(ours[i]) ? INFINITY : fabs(ours[i] - theirs);
            if (gap > worst->gap)
                *worst = (mismatch){true, gap, ours[i], theirs, sequence, t, worst->what};
        }
    }
}

/* A file that is longer than every sequence is no padded one. */
static void begin_kind(comparison *c, const char *what, size_t steps, size_t width)
{
    const size_t total = vg_array_count(&c->expected);
    for (output_layout layout = 0; layout < LAYOUT_COUNT; layout++)
        c->now[layout] =
            (mismatch){.fits = c->sequences > 1 || layout == LAST_STEP || total == steps * width, .what = what};
    error_append(&c->shapes, "\n  %s: [%zu, %zu, %zu], or [%zu, %zu] at the last step", what, c->sequences, steps,
                 width, c->sequences, width);
}

static void end_kind(comparison *c)
{
    for (const mismatch *found = c->now; found < c->now + LAYOUT_COUNT; found++)
        if (found->fits && (!c->best.fits || found->gap < c->best.gap))
            c->best = *found;
}

static vg_status compare_network(comparison *c, const vg_subject *it, bool of_head, vg_error *error)
{
    const size_t width = of_head ? it->network->readout_size : it->network->top_width;
    vg_status status = VG_OK;
    begin_kind(c, of_head ? "the linear head's output" : "the top layer's h", it->batch.sequences->steps, width);
    for (size_t i = 0; !status && i < c->sequences; i++) {
        const vg_sequence *input = &it->batch.sequences[i];
        double *ours = new_doubles(input->steps, width);
        status = ours ? vg_network_run(it->network, input, of_head ? NULL : ours, of_head ? ours : NULL, error)
                      : out_of_memory(error, "the outputs");
        if (!status)
            compare_sequence(c, i, input->steps, width, ours);
        free(ours);
    }
    end_kind(c);
    return status;
}

static vg_status compare_calls(comparison *c, wiring *w, const vg_sequence *input, size_t index, vg_error *error)
{
    const size_t calls = call_count(w, input), each = w->output.value->count, width = expr_size(w->output.value, 1);
    double *ours = new_doubles(calls, each);
    vg_status status = ours ? VG_OK : out_of_memory(error, "the outputs");
    for (size_t call = 0; !status && call < calls; call++) {
        status = wiring_run(w, input, call, error);
        memcpy(ours + call * each, w->values[0], each * sizeof *ours);
    }
    if (!status && index == 0)
        begin_kind(c, "the model's output", calls * each / width, width);
    if (!status)
        compare_sequence(c, index, calls * each / width, width, ours);
    free(ours);
    return status;
}

/* A head that cannot be run leaves the part to be compared. */
static vg_status compare_graph(comparison *c, const vg_subject *it, vg_error *error)
{
    wiring w = {0};
    vg_status status = VG_OK;
    for (size_t i = 0; !status && i < c->sequences; i++) {
        const vg_sequence *input = &model_batch(it)->sequences[i];
        status = wire_for(&it->graph->feed, watched_part(it), input, &w, error);
        if (!status && !w.output.value)
            break;
        if (!status && !w.run)
            status = wiring_prepare(&w, (expr_list){0}, EXPRS(w.output.value), error);
        if (!status)
            status = compare_calls(c, &w, input, i, error);
    }
    if (w.run)
        end_kind(c);
    wiring_free(&w);
    return status;
}

static vg_status compare_stack(comparison *c, const vg_subject *it, vg_error *error)
{
    if (it->block != VG_BLOCK_INPUT)
        return VG_FAIL(error, VG_BAD_CALL, "a layer's state alone has no output for --expect; use --block input");
    const size_t width = vg_system_describe(it->parts->system)->outputs;
    vg_status status = VG_OK;
    begin_kind(c, "the last hidden state, or the mixer's output", it->batch.sequences->steps, width);
    for (size_t i = 0; !status && i < c->sequences; i++) {
        const size_t steps = it->batch.sequences[i].steps;
        vg_trajectory *trajectory = NULL;
        double *ours = new_doubles(steps, width);
        status = ours ? vg_subject_trajectory(it, 0, i, &trajectory, error) : out_of_memory(error, "the outputs");
        for (size_t t = 0; !status && t < steps; t++)
            vg_trajectory_output(trajectory, t + 1, ours + t * width);
        if (!status)
            compare_sequence(c, i, steps, width, ours);
        vg_trajectory_free(trajectory);
        free(ours);
    }
    end_kind(c);
    return status;
}

static vg_status judge(const comparison *c, const vg_subject_options *s, vg_subject *it, vg_error *error)
{
    const vg_array *expected = &c->expected;
    const mismatch *best = &c->best;
    if (!best->fits)
        return VG_FAIL(error, VG_BAD_DATA, "%s has shape %s, which fits no output for this input:%s", s->expect,
                       vg_format_shape(expected->rank, expected->shape, (char[VG_SHAPE_TEXT]){0}), c->shapes.message);
    double lowest = INFINITY, highest = -INFINITY;
    for (size_t i = 0, count = vg_array_count(expected); i < count; i++) {
        lowest = fmin(lowest, expected->values[i]);
        highest = fmax(highest, expected->values[i]);
    }
    const double allowed = OF_RANGE * (highest - lowest) + OF_SIZE * fmax(highest, -lowest);
    if (best->gap <= allowed) {
        vg_notes_add(&it->description, "checked: %s agrees with %s, within %.2g", best->what, s->expect, best->gap);
        return VG_OK;
    }
    vg_error_set(
        error,
        "%s differs from %s: in sequence %zu, at step %zu, vegrad has %.7g and the file %.7g (%.2g apart would "
        "pass). The input may be prepared otherwise, or the model is not the one that vegrad computes",
        best->what, s->expect, best->sequence, best->step, best->ours, best->theirs, allowed);
    for (size_t i = 0; i < it->assumptions.count; i++)
        error_append(error, "\n  assumed: %s", it->assumptions.items[i]);
    return VG_BAD_DATA;
}

vg_status subject_check_outputs(const vg_subject_options *s, vg_subject *it, vg_error *error)
{
    comparison c = {.sequences = it->batch.count};
    const vg_array_options reading = {.decimal = (vg_decimal)s->decimal, .notes = &it->description};
    vg_status status = array_from(s->expect, NULL, &reading, &c.expected, error);
    if (!status && is_fed(it))
        status = compare_graph(&c, it, error);
    if (!status && it->network && it->network->readout_size)
        status = compare_network(&c, it, true, error);
    if (!status && it->network)
        status = compare_network(&c, it, false, error);
    if (!status && it->stack)
        status = compare_stack(&c, it, error);
    if (!status)
        status = judge(&c, s, it, error);
    vg_array_free(&c.expected);
    return status;
}

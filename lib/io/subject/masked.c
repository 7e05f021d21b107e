/* Padding that a whole model masks. Those steps have no gradient, and as lags they would pass for a vanishing one. So
 * a model that is to be judged runs without them, once that is seen to leave each sequence's output as it was. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "io/subject/whole.h"
#include "io/text.h"
#include "linalg/vector.h"
#include "vegrad/gradient.h"

#define SAME_OUTPUT 1e-10 /* relative */

/* The batch as it was given, and what the model does with it. */
typedef struct {
    const vg_system *system;
    const vg_batch *batch;
    double mask_value;
    vg_gradient *gradients; /* of a random sum of y_T */
    double *outputs;        /* (count + 1, width): each y_T, and room for one more */
    size_t width;
} padded_run;

/* Keras compares in float32. */
static bool holds_mask_value(const vg_sequence *x, size_t t, double mask_value)
{
    for (size_t j = 0; j < x->width; j++)
        if ((float)x->values[t * x->width + j] != (float)mask_value)
            return false;
    return true;
}

static bool may_be_padded(const vg_subject *it)
{
    const port *fed = &it->graph->feed.fed;
    for (const vg_sequence *x = it->batch.sequences; fed->masks && x < it->batch.sequences + it->batch.count; x++)
        for (size_t t = 0; t < x->steps; t++)
            if (holds_mask_value(x, t, fed->mask_value))
                return true;
    return false;
}

static bool is_masked(const padded_run *run, size_t sequence, size_t t)
{
    const vg_sequence *x = &run->batch->sequences[sequence];
    return holds_mask_value(x, t, run->mask_value) &&
           run->gradients[sequence].log10_input[x->steps - 1 - t] == -INFINITY;
}

static size_t count_masked(const padded_run *run, size_t sequence)
{
    size_t count = 0;
    for (size_t t = 0; t < run->batch->sequences[sequence].steps; t++)
        count += is_masked(run, sequence, t);
    return count;
}

/* Copies a sequence's real steps to `values`, after `padding` masked ones. */
static vg_sequence shortened(const padded_run *run, size_t sequence, size_t padding, double *values)
{
    const vg_sequence *x = &run->batch->sequences[sequence];
    vg_sequence kept = {padding, x->width, values, x->state};
    for (size_t i = 0; i < padding * x->width; i++)
        values[i] = run->mask_value;
    for (size_t t = 0; t < x->steps; t++)
        if (!is_masked(run, sequence, t))
            memcpy(values + kept.steps++ * x->width, x->values + t * x->width, x->width * sizeof *values);
    return kept;
}

/* False too where the model cannot run on it. */
static bool gives_same_output(const padded_run *run, size_t sequence, const vg_sequence *x)
{
    const double *expected = run->outputs + sequence * run->width;
    double *y = run->outputs + run->batch->count * run->width;
    vg_trajectory *trajectory;
    const bool has_run =
        !vg_system_run(run->system, x, &trajectory, NULL) && vg_trajectory_output(trajectory, x->steps, y);
    vg_trajectory_free(trajectory);
    return has_run && vector_distance(run->width, expected, y) <= SAME_OUTPUT * vector_largest(run->width, expected);
}

/* Where the model needs its length, as for a table of positions, the masked steps stay in front: they are run, but not
 * judged. One also stays before a lone step, since a graph takes at least two. */
static vg_status drop_from(const padded_run *run, size_t sequence, double *values, vg_sequence *kept, size_t *padding,
                           vg_error *error)
{
    const size_t steps = run->batch->sequences[sequence].steps, masked = count_masked(run, sequence);
    const size_t number = run->batch->first + sequence;
    if (masked == steps)
        return VG_FAIL(error, VG_BAD_DATA, "the model masks every step of sequence %zu", number);
    const size_t tries[] = {masked && masked + 1 == steps, masked};
    for (size_t i = 0; i < COUNT_OF(tries); i++) {
        *padding = tries[i];
        *kept = shortened(run, sequence, *padding, values);
        if (!masked || gives_same_output(run, sequence, kept))
            return VG_OK;
    }
    return VG_FAIL(error, VG_UNSUPPORTED,
                   "sequence %zu has padding that some layers mask and others read, so a lag has no one meaning. Give "
                   "--lengths none to count the padding among the lags, or --select to judge a recurrent part alone",
                   number);
}

static vg_status drop_from_all(const padded_run *run, vg_subject *it, vg_error *error)
{
    vg_batch *batch = &it->batch;
    size_t steps = 0, masked = 0;
    for (size_t i = 0; i < batch->count; i++) {
        steps += batch->sequences[i].steps;
        masked += count_masked(run, i);
    }
    if (!masked)
        return VG_OK;
    vg_batch kept = {.count = batch->count,
                     .sequences = calloc(batch->count, sizeof *kept.sequences),
                     .first = batch->first,
                     .padding = calloc(batch->count, sizeof *kept.padding),
                     .values = new_doubles(steps, batch->sequences->width)};
    vg_status status = kept.sequences && kept.padding && kept.values ? VG_OK : out_of_memory(error, "the input");
    for (size_t i = 0, used = 0; !status && i < batch->count; i++) {
        status = drop_from(run, i, kept.values + used, &kept.sequences[i], &kept.padding[i], error);
        used += kept.sequences[i].steps * kept.sequences[i].width;
    }
    if (status) {
        vg_batch_free(&kept);
        return status;
    }
    kept.states = batch->states;
    batch->states = NULL;
    vg_batch_free(batch);
    *batch = kept;
    vg_notes_add(&it->description, "input: the lags leave out %zu step%s of padding that the model masks", masked,
                 plural(masked));
    return VG_OK;
}

static vg_status run_padded(padded_run *run, size_t threads, vg_error *error)
{
    const vg_batch *batch = run->batch;
    run->gradients = calloc(batch->count, sizeof *run->gradients);
    run->outputs = new_doubles(batch->count + 1, run->width);
    if (!run->gradients || !run->outputs)
        return out_of_memory(error, "the padding");
    double *adjoint = run->outputs + batch->count * run->width;
    vg_random_normal(&(vg_random){.stream = VG_STREAM_PROBE}, 1, run->width, adjoint);
    const vg_gradient_options options = {adjoint, 1, run->width, .threads = threads, .outputs = run->outputs};
    return vg_system_gradients(run->system, batch->sequences, batch->count, &options, run->gradients, error);
}

vg_status subject_drop_masked(const vg_subject_options *s, vg_subject *it, vg_error *error)
{
    if (!is_fed(it) || it->graph->plan || same_text(s->lengths, "none") || !may_be_padded(it))
        return VG_OK;
    if (!s->needs_answer) {
        vg_notes_add(&it->description, "warning: masked padding has no gradient, but counts among these lags; "
                                       "`vegrad diagnose` leaves it out");
        return VG_OK;
    }
    const vg_system *system = it->parts->system;
    padded_run run = {system, &it->batch, it->graph->feed.fed.mask_value, .width = vg_system_describe(system)->outputs};
    vg_status status = run_padded(&run, s->threads, error);
    if (!status)
        status = drop_from_all(&run, it, error);
    for (size_t i = 0; run.gradients && i < it->batch.count; i++)
        vg_gradient_free(&run.gradients[i]);
    free(run.gradients);
    free(run.outputs);
    return status;
}

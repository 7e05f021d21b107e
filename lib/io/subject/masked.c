/* Padding that a whole model masks. Those steps have no gradient, and as lags they would pass for a vanishing one. So
 * a model that is to be judged runs without them, once that is seen to leave its output as it was. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "io/subject/whole.h"
#include "io/text.h"
#include "linalg/vector.h"
#include "vegrad/gradient.h"

enum { FEWEST_STEPS = 2 }; /* of a graph that is run on fewer than it declares */

#define SAME_OUTPUT 1e-10 /* relative */

typedef struct {
    size_t leading, trailing;
} masked_steps;

static const double *step_of(const vg_sequence *x, size_t t)
{
    return x->values + t * x->width;
}

static bool are_equal(const vg_sequence *x, size_t t, size_t other)
{
    return memcmp(step_of(x, t), step_of(x, other), x->width * sizeof(double)) == 0;
}

/* Zeros, or features that the next step repeats or that are all alike. */
static bool is_filler(const port *fed, const vg_sequence *x, size_t t, size_t neighbour)
{
    const double *row = step_of(x, t);
    const bool is_level = x->width > 1 && memcmp(row, row + 1, (x->width - 1) * sizeof *row) == 0;
    return vector_largest(x->width, row) == 0 || (!fed->embedding && (is_level || are_equal(x, t, neighbour)));
}

static bool may_be_padded(const vg_subject *it)
{
    const port *fed = &it->graph->feed.fed;
    for (const vg_sequence *x = it->batch.sequences; fed->masks && x < it->batch.sequences + it->batch.count; x++)
        if (x->steps > FEWEST_STEPS && (is_filler(fed, x, 0, 1) || is_filler(fed, x, x->steps - 1, x->steps - 2)))
            return true;
    return false;
}

/* The equal steps at each end that have no gradient at all. */
static masked_steps find_masked(const vg_sequence *x, const double *log10_by_lag)
{
    const size_t last = x->steps - 1, most = x->steps - min_size(x->steps, FEWEST_STEPS);
    masked_steps masked = {0};
    while (masked.trailing < most && are_equal(x, last - masked.trailing, last) &&
           log10_by_lag[masked.trailing] == -INFINITY)
        masked.trailing++;
    while (masked.leading + masked.trailing < most && are_equal(x, masked.leading, 0) &&
           log10_by_lag[last - masked.leading] == -INFINITY)
        masked.leading++;
    return masked;
}

static vg_status find_all_masked(const vg_subject *it, size_t threads, masked_steps *masked, vg_error *error)
{
    const vg_batch *batch = &it->batch;
    const size_t width = vg_system_describe(it->parts->system)->outputs;
    double *adjoint = new_doubles(1, width);
    vg_gradient *gradients = calloc(batch->count, sizeof *gradients);
    vg_status status = adjoint && gradients ? VG_OK : out_of_memory(error, "the padding");
    if (!status) {
        vg_random_normal(&(vg_random){.stream = VG_STREAM_PROBE}, 1, width, adjoint);
        const vg_gradient_options options = {.adjoint = adjoint, .rows = 1, .width = width, .threads = threads};
        status = vg_system_gradients(it->parts->system, batch->sequences, batch->count, &options, gradients, error);
    }
    for (size_t i = 0; !status && i < batch->count; i++) {
        masked[i] = find_masked(&batch->sequences[i], gradients[i].log10_input);
        vg_gradient_free(&gradients[i]);
    }
    free(gradients);
    free(adjoint);
    return status;
}

static vg_sequence without(vg_sequence x, masked_steps dropped)
{
    x.values = step_of(&x, dropped.leading);
    x.steps -= dropped.leading + dropped.trailing;
    return x;
}

static bool read_last_output(const vg_system *system, vg_sequence x, double *y)
{
    vg_trajectory *trajectory;
    const bool has_run = !vg_system_run(system, &x, &trajectory, NULL) && vg_trajectory_output(trajectory, x.steps, y);
    vg_trajectory_free(trajectory);
    return has_run;
}

/* Tries it on the sequence that has the most masked steps at that end. False too where the model cannot run so. */
static bool may_drop(const vg_subject *it, const masked_steps *masked, bool is_leading)
{
    size_t chosen = 0;
    for (size_t i = 0; i < it->batch.count; i++)
        if (is_leading ? masked[i].leading > masked[chosen].leading : masked[i].trailing > masked[chosen].trailing)
            chosen = i;
    const vg_system *system = it->parts->system;
    const vg_sequence x = it->batch.sequences[chosen];
    const masked_steps dropped = {is_leading ? masked[chosen].leading : 0, masked[chosen].trailing};
    const size_t width = vg_system_describe(system)->outputs;
    double *y = new_doubles(2, width);
    const bool is_same = y && read_last_output(system, x, y) &&
                         read_last_output(system, without(x, dropped), y + width) &&
                         vector_distance(width, y, y + width) <= SAME_OUTPUT * vector_largest(width, y);
    free(y);
    return is_same;
}

/* Leading steps that must stay, as before a table of positions, are run but not judged. */
static vg_status drop_masked(vg_subject *it, const masked_steps *masked, vg_error *error)
{
    vg_batch *batch = &it->batch;
    if (!may_drop(it, masked, false))
        return VG_FAIL(error, VG_UNSUPPORTED,
                       "sequences end in padding that some layers mask and others read, so a lag has no one meaning. "
                       "Give --select to judge a recurrent part (`vegrad inspect` lists them), or --lengths none to "
                       "count the padding among the whole model's lags");
    const bool drops_leading = may_drop(it, masked, true);
    if (!drops_leading && !batch->padding && !(batch->padding = calloc(batch->count, sizeof *batch->padding)))
        return out_of_memory(error, "the padding");
    size_t total = 0;
    for (size_t i = 0; i < batch->count; i++) {
        const masked_steps dropped = {drops_leading ? masked[i].leading : 0, masked[i].trailing};
        batch->sequences[i] = without(batch->sequences[i], dropped);
        if (batch->padding)
            batch->padding[i] = masked[i].leading - dropped.leading;
        total += masked[i].leading + masked[i].trailing;
    }
    if (total)
        vg_notes_add(&it->description, "input: the lags leave out %zu step%s of padding that the model masks", total,
                     plural(total));
    return VG_OK;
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
    masked_steps *masked = calloc(it->batch.count, sizeof *masked);
    vg_status status = masked ? find_all_masked(it, s->threads, masked, error) : out_of_memory(error, "the padding");
    if (!status)
        status = drop_masked(it, masked, error);
    free(masked);
    return status;
}

/* What the forward pass shows: the size of the state, dead and saturated units, and the gates' means. */
#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "diagnose/diagnosis.h"
#include "flow/system.h"
#include "linalg/vector.h"

#define DEAD_SLOPE 0.01
#define FLAT_SLOPE 0.1
#define SATURATED_STEPS 0.9

enum { SEQUENCES_AT_ONCE = 64 };

/* A tally has these rows, with a column for each unit of each signal. Each is a sum over steps. */
enum { LIVE_STEPS, FLAT_STEPS, VALUES, TALLY_ROWS };

typedef struct {
    const analysis *a;
    size_t units, first_sequence;
    double *tallies;         /* (SEQUENCES_AT_ONCE, TALLY_ROWS, units) */
    vg_state_review *states; /* one for each sequence */
} review_job;

static bool is_gate(vg_role role)
{
    return role == VG_ROLE_KEEP || role == VG_ROLE_WRITE || role == VG_ROLE_GATE;
}

static void tally_step(const vg_trajectory *trajectory, size_t t, scratch work, rows tally)
{
    const vg_system_info *info = info_of(trajectory);
    for (size_t i = 0, first = 0; i < info->signal_count; first += info->signals[i++].units) {
        const vg_signal *declared = &info->signals[i];
        if (!is_gate(declared->role) && declared->role != VG_ROLE_ACTIVATION)
            continue;
        scratch s = work;
        const activated signal = type_of(trajectory)->signal(trajectory, i, t, &s);
        for (size_t j = 0; j < declared->units; j++) {
            row_at(tally, LIVE_STEPS)[first + j] += signal.slope.value[j] >= DEAD_SLOPE;
            row_at(tally, FLAT_STEPS)[first + j] += signal.slope.value[j] < FLAT_SLOPE;
            row_at(tally, VALUES)[first + j] += signal.value.value[j];
        }
    }
}

static vg_status review_sequence(void *context, size_t index, vg_error *error)
{
    const review_job *job = context;
    const analysis *a = job->a;
    const size_t sequence = job->first_sequence + index, padding = padding_of(a, sequence);
    const size_t before = runs_backward(a->info) ? 0 : padding, steps = a->inputs[sequence].steps - padding;
    const size_t widest = max_size(job->units, a->info->state_size);
    const scratch work = scratch_create(scratch_size(1, widest, SIGNAL_BLOCKS, widest), false);
    if (!work.memory)
        return out_of_memory(error, "the units' tally");
    vg_trajectory *trajectory;
    const vg_status status = vg_system_run(a->system, &a->inputs[sequence], &trajectory, error);
    const rows tally = rows_of(job->tallies + index * TALLY_ROWS * job->units, TALLY_ROWS, job->units);
    for (size_t t = 1; !status && t <= steps; t++)
        tally_step(trajectory, before + t, work, tally);
    if (!status)
        job->states[sequence] = review_state(trajectory, before, steps, work.memory);
    vg_trajectory_free(trajectory);
    free(work.memory);
    return status;
}

/* Leaves the sum of all sequences in the first tally. Which tally gets a sequence does not depend on the threads. */
static vg_status review_batch(review_job *job, size_t at_once, vg_error *error)
{
    const analysis *a = job->a;
    const size_t size = TALLY_ROWS * job->units;
    vg_status status = VG_OK;
    for (; !status && job->first_sequence < a->count; job->first_sequence += at_once)
        status = vg_parallel_for(a->options->threads, min_size(at_once, a->count - job->first_sequence),
                                 review_sequence, job, error);
    for (size_t i = 1; i < at_once; i++)
        vector_add(size, 1, job->tallies + i * size, job->tallies);
    return status;
}

static double mean_of(rows tally, size_t row, double steps)
{
    double sum = 0;
    for (size_t j = 0; j < tally.width; j++)
        sum += row_at(tally, row)[j];
    return sum / (steps * (double)tally.width);
}

static void count_units(rows tally, double steps, vg_layer_review *review)
{
    review->units = tally.width;
    review->flat_share = mean_of(tally, FLAT_STEPS, steps);
    for (size_t j = 0; j < tally.width; j++)
        if (row_at(tally, LIVE_STEPS)[j] == 0)
            review->dead++;
        else if (row_at(tally, FLAT_STEPS)[j] >= SATURATED_STEPS * steps)
            review->saturated++;
}

static vg_layer_review review_layer(const vg_system_info *info, size_t layer, rows total, double steps)
{
    vg_layer_review review = {.flat_share = NAN, .gate_mean = {NAN, NAN, NAN, NAN}, .rate = NAN};
    for (size_t i = 0, first = 0, gate = 0; i < info->signal_count; first += info->signals[i++].units) {
        const vg_signal *signal = &info->signals[i];
        const rows tally = rows_columns(total, first, signal->units);
        if (i == find_signal(info, layer, VG_ROLE_ACTIVATION))
            count_units(tally, steps, &review);
        if (signal->layer == layer && gate < VG_MAX_GATES)
            review.gate_mean[gate++] = is_gate(signal->role) ? mean_of(tally, VALUES, steps) : NAN;
    }
    return review;
}

vg_status review_runs(const analysis *a, vg_diagnosis *d, vg_error *error)
{
    const size_t at_once = min_size(a->count, SEQUENCES_AT_ONCE);
    review_job job = {.a = a, .states = calloc(a->count, sizeof *job.states)};
    double steps = 0;
    for (size_t i = 0; i < a->info->signal_count; i++)
        job.units += a->info->signals[i].units;
    for (size_t i = 0; i < a->count; i++)
        steps += (double)(a->inputs[i].steps - padding_of(a, i));

    d->layer_count = job.units ? a->info->layer_count : 0;
    d->layers = calloc(max_size(a->info->layer_count, 1), sizeof *d->layers);
    job.tallies = new_zeros(at_once * TALLY_ROWS, job.units);
    vg_status status = d->layers && job.tallies && job.states ? VG_OK : out_of_memory(error, "the units' tally");
    if (!status && (job.units || a->info->state_size))
        status = review_batch(&job, at_once, error);
    for (size_t l = 0; !status && l < d->layer_count; l++)
        d->layers[l] = review_layer(a->info, l, rows_of(job.tallies, TALLY_ROWS, job.units), steps);
    if (!status)
        pool_states(job.states, a->count, &d->state);
    free(job.tallies);
    free(job.states);
    return status;
}

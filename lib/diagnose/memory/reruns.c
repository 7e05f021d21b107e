/* Runs a batch again with its past swapped or cut, and measures how far the last outputs move. */
#include "vegrad/memory.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/threads.h"
#include "diagnose/sequences.h"
#include "vegrad/gradient.h"

enum { FEWEST_SAMPLES = 8, LONE_OUTPUTS = 4 };

/* Outputs that differ by less than this share of their size count as having this spread. */
#define LEAST_SPREAD 1e-6

typedef struct {
    vg_sequence input;
    size_t real_steps;  /* the last ones, which are not padding */
    size_t whole_steps; /* of the sequence that it is the start of */
} sample;

struct vg_memory {
    const vg_system *system;
    size_t threads, longest;
    size_t sequences, count; /* the first samples are whole sequences, in a random order; the others end earlier */
    sample *samples;         /* (count) */
    size_t width;            /* of the system's y */
    vg_array head;           /* (readout_size, width), or rank 0 */
    double *outputs;         /* (count, width); a lone sample has some of its earlier outputs after y_T */
    size_t output_count;
    double spread[2]; /* for each vg_past */
};

/* The row at which steps `first` + 1 to `end` begin, counted in the order in which the system meets them. */
static size_t first_row(const vg_memory *m, size_t steps, size_t first, size_t end)
{
    return runs_backward(vg_system_describe(m->system)) ? steps - end : first;
}

static vg_sequence stretch_of(const vg_memory *m, vg_sequence whole, size_t first, size_t end)
{
    whole.values += first_row(m, whole.steps, first, end) * whole.width;
    whole.steps = end - first;
    return whole;
}

static size_t bytes_of(vg_sequence input)
{
    return input.steps * input.width * sizeof(double);
}

/* y_T, and then `earlier` outputs that are spread over the later half. */
static vg_status run_for_outputs(const vg_memory *m, vg_sequence input, size_t earlier, double *y, vg_error *error)
{
    vg_trajectory *trajectory;
    vg_status status = vg_system_run(m->system, &input, &trajectory, error);
    if (!status && !vg_trajectory_output(trajectory, input.steps, y))
        status = VG_FAIL(error, VG_UNSUPPORTED, "the system has no output to compare");
    for (size_t i = 1; !status && i <= earlier; i++)
        if (!vg_trajectory_output(trajectory, input.steps - i * input.steps / (2 * earlier), y + i * m->width))
            memcpy(y + i * m->width, y, m->width * sizeof *y);
    vg_trajectory_free(trajectory);
    return status;
}

/* Runs `frame` with `window` in place of its last steps. A frame with no values is zeros. */
static vg_status run_spliced(const vg_memory *m, vg_sequence frame, vg_sequence window, double *y, vg_error *error)
{
    double *values = new_zeros(frame.steps, frame.width);
    if (!values)
        return out_of_memory(error, "the changed input");
    if (frame.values)
        memcpy(values, frame.values, bytes_of(frame));
    const size_t row = first_row(m, frame.steps, frame.steps - window.steps, frame.steps);
    memcpy(values + row * frame.width, window.values, bytes_of(window));
    frame.values = values;
    const vg_status status = run_for_outputs(m, frame, 0, y, error);
    free(values);
    return status;
}

/* Runs the last `window` steps alone. */
static vg_status run_cut(const vg_memory *m, const sample *own, size_t window, double *y, vg_error *error)
{
    const vg_sequence last = stretch_of(m, own->input, own->input.steps - window, own->input.steps);
    const vg_status status = run_for_outputs(m, last, 0, y, error);
    const bool is_too_short = status == VG_BAD_DATA || status == VG_UNSUPPORTED;
    if (!is_too_short || window == own->whole_steps || vg_system_describe(m->system)->state_size)
        return status;
    return run_spliced(m, (vg_sequence){own->whole_steps, last.width, NULL, last.state}, last, y, error);
}

/* ‖W_hy (a - b)‖², or ‖a - b‖² with no head. */
static double squared_distance(const vg_memory *m, const double *a, const double *b)
{
    double squares = 0;
    for (size_t j = 0; !m->head.rank && j < m->width; j++)
        squares += (a[j] - b[j]) * (a[j] - b[j]);
    for (size_t i = 0; m->head.rank && i < m->head.shape[0]; i++) {
        double gap = 0;
        for (size_t j = 0; j < m->width; j++)
            gap += m->head.values[i * m->width + j] * (a[j] - b[j]);
        squares += gap * gap;
    }
    return squares;
}

/* Among the first `count` outputs. */
static vg_status measure_spread(const vg_memory *m, size_t count, double *spread, vg_error *error)
{
    double *mean = new_zeros(2, m->width), variance = 0;
    if (!mean)
        return out_of_memory(error, "the outputs");
    for (size_t i = 0; i < count * m->width; i++)
        mean[i % m->width] += m->outputs[i] / (double)count;
    for (size_t i = 0; i < count; i++)
        variance += squared_distance(m, m->outputs + i * m->width, mean) / (double)count;
    const double *zero = mean + m->width;
    *spread = fmax(sqrt(variance), LEAST_SPREAD * sqrt(squared_distance(m, mean, zero)));
    free(mean);
    return VG_OK;
}

/* A backward layer meets the padding last, so its sample ends before that. */
static sample whole_sample(const vg_memory *m, vg_sequence input, size_t real)
{
    if (runs_backward(vg_system_describe(m->system)))
        input = stretch_of(m, input, 0, real);
    return (sample){input, real, input.steps};
}

/* Neighbours swap pasts, and in a file they are often alike: so the order is shuffled. */
static void draw_samples(vg_memory *m, const vg_sequence *inputs, size_t count, const size_t *padding)
{
    vg_random random = {.stream = VG_STREAM_PROBE};
    for (size_t i = 0; i < m->sequences; i++) {
        const size_t index = evenly_spaced(i, m->sequences, count), place = vg_random_below(&random, i + 1);
        m->samples[i] = m->samples[place];
        m->samples[place] = whole_sample(m, inputs[index], real_steps(inputs, padding, index));
        m->longest = max_size(m->longest, m->samples[place].real_steps);
    }
    for (size_t i = m->sequences; i < m->count; i++) {
        sample *early = &m->samples[i];
        *early = m->samples[i % m->sequences];
        const size_t dropped = i / m->sequences * m->sequences * early->real_steps / (2 * m->count);
        early->input = stretch_of(m, early->input, 0, early->input.steps - dropped);
        early->real_steps -= dropped;
    }
}

static vg_status run_sample(void *context, size_t index, vg_error *error)
{
    const vg_memory *m = context;
    const sample *own = &m->samples[index];
    double *y = m->outputs + index * m->width;
    if (m->count == 1)
        return run_for_outputs(m, own->input, m->output_count - 1, y, error);
    return run_cut(m, own, own->input.steps, y, error);
}

static vg_status prepare(vg_memory *m, const vg_sequence *inputs, size_t count, const vg_memory_options *options,
                         vg_error *error)
{
    const vg_system_info *info = vg_system_describe(m->system);
    m->sequences = options->most_sequences ? min_size(count, options->most_sequences) : count;
    m->count = m->sequences * (options->last_step_only ? 1 : (FEWEST_SAMPLES + m->sequences - 1) / m->sequences);
    m->output_count = m->count == 1 ? LONE_OUTPUTS : m->count;
    m->width = info->outputs;
    m->samples = calloc(m->count, sizeof *m->samples);
    m->outputs = new_zeros(m->output_count, m->width);
    if (!m->samples || !m->outputs)
        return out_of_memory(error, "the outputs");
    draw_samples(m, inputs, count, options->padding);
    vg_status status = info->network ? vg_head_adjoint(info->network, info->recurrence, &m->head, error) : VG_OK;
    if (!status || status == VG_UNSUPPORTED)
        status = vg_parallel_for(m->threads, m->count, run_sample, m, error);
    if (!status)
        status = measure_spread(m, m->sequences, &m->spread[VG_PAST_SWAPPED], error);
    return status ? status : measure_spread(m, m->output_count, &m->spread[VG_PAST_CUT], error);
}

vg_status vg_memory_create(const vg_system *system, const vg_sequence *inputs, size_t count,
                           const vg_memory_options *options, vg_memory **memory, vg_error *error)
{
    *memory = NULL;
    bool has_steps = count && vg_system_describe(system)->inputs;
    for (size_t i = 0; i < count; i++)
        has_steps &= inputs[i].steps > 0;
    if (!has_steps)
        return VG_FAIL(error, VG_UNSUPPORTED, "there is no input to take a window of");
    vg_memory *made = calloc(1, sizeof *made);
    if (!made)
        return out_of_memory(error, "the outputs");
    *made = (vg_memory){.system = system, .threads = options->threads};
    const vg_status status = prepare(made, inputs, count, options, error);
    if (status)
        vg_memory_free(made);
    else
        *memory = made;
    return status;
}

void vg_memory_free(vg_memory *memory)
{
    if (!memory)
        return;
    vg_array_free(&memory->head);
    free(memory->samples);
    free(memory->outputs);
    free(memory);
}

typedef struct {
    const vg_memory *memory;
    vg_past past;
    size_t window;
    double *outputs;
} rerun;

/* The next whole sequence that has a past, or NULL if there is no other. */
static const sample *partner_of(const vg_memory *m, size_t index, size_t window)
{
    for (size_t i = 1; i < m->sequences; i++)
        if (m->samples[(index + i) % m->sequences].real_steps > window)
            return &m->samples[(index + i) % m->sequences];
    return NULL;
}

static bool is_rerun(const rerun *job, size_t index)
{
    const vg_memory *m = job->memory;
    return m->samples[index].real_steps > job->window &&
           (job->past == VG_PAST_CUT || (index < m->sequences && partner_of(m, index, job->window)));
}

/* A swap of equal pasts shows nothing. */
static bool changes_past(const rerun *job, size_t index)
{
    const vg_memory *m = job->memory;
    if (job->past == VG_PAST_CUT)
        return true;
    const vg_sequence own = m->samples[index].input, other = partner_of(m, index, job->window)->input;
    const vg_sequence a = stretch_of(m, own, 0, own.steps - job->window);
    const vg_sequence b = stretch_of(m, other, 0, other.steps - job->window);
    const vg_slice start = vg_system_describe(m->system)->start;
    if (a.steps != b.steps || memcmp(a.values, b.values, bytes_of(a)) != 0 || !a.state != !b.state)
        return true;
    return a.state && memcmp(a.state, b.state, (start.first + start.size) * sizeof(double)) != 0;
}

static vg_status rerun_sample(void *context, size_t index, vg_error *error)
{
    const rerun *job = context;
    const vg_memory *m = job->memory;
    const sample *own = &m->samples[index];
    double *y = job->outputs + index * m->width;
    if (!is_rerun(job, index))
        return VG_OK;
    if (job->past == VG_PAST_CUT)
        return run_cut(m, own, job->window, y, error);
    const vg_sequence last = stretch_of(m, own->input, own->input.steps - job->window, own->input.steps);
    return run_spliced(m, partner_of(m, index, job->window)->input, last, y, error);
}

vg_status vg_memory_change(const vg_memory *m, vg_past past, size_t window, double *change, vg_error *error)
{
    *change = NAN;
    if (!window || past > VG_PAST_CUT)
        return VG_FAIL(error, VG_BAD_CALL, "a window has at least one step, and its past is swapped or cut");
    rerun job = {m, past, window, new_doubles(m->count, m->width)};
    if (!job.outputs)
        return out_of_memory(error, "the outputs");
    const vg_status status = vg_parallel_for(team_size() > 1 ? 1 : m->threads, m->count, rerun_sample, &job, error);
    double squares = 0, reruns = 0;
    bool is_test = false;
    for (size_t i = 0; !status && i < m->count; i++)
        if (is_rerun(&job, i)) {
            squares += squared_distance(m, job.outputs + i * m->width, m->outputs + i * m->width);
            reruns++;
            is_test = is_test || changes_past(&job, i);
        }
    if (is_test)
        *change = squares == 0 ? 0 : sqrt(squares / reruns) / m->spread[past];
    free(job.outputs);
    return status;
}

vg_status vg_memory_window(const vg_memory *m, size_t shortest, size_t *window, vg_error *error)
{
    const size_t longest = m->longest - (m->longest + 9) / 10;
    size_t too_short = max_size(shortest, 1) - 1;
    vg_status status = VG_OK;
    *window = 0;
    for (size_t next = too_short + 1; !status && too_short < next && next <= longest;) {
        double change;
        status = vg_memory_change(m, VG_PAST_CUT, next, &change, error);
        if (change < VG_UNCHANGED)
            *window = next;
        else
            too_short = next;
        next = *window ? (too_short + *window) / 2 : min_size(2 * next, longest);
    }
    return status;
}

/* Runs a batch again with its past swapped or cut, and measures how far the last outputs move. */
#include "vegrad/memory.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/threads.h"
#include "diagnose/sequences.h"
#include "flow/together.h"
#include "linalg/gram.h"
#include "linalg/vector.h"
#include "vegrad/gradient.h"

enum { FEWEST_SAMPLES = 8, LONE_OUTPUTS = 4, HEAD_ROWS_AT_ONCE = 256 };

/* Outputs that differ by less than this share of their size count as having this spread. */
#define LEAST_SPREAD 1e-6

typedef struct {
    vg_sequence input;
    size_t real_steps;   /* the last ones, which are not padding */
    size_t whole_steps;  /* of the sequence that it is the start of */
    const double *known; /* its y_T, if the caller has it; or NULL */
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

/* `frame` with `window` in place of its last steps. A frame with no values is zeros. Free the values, which are NULL if
 * memory ran out. */
static vg_sequence spliced(const vg_memory *m, vg_sequence frame, vg_sequence window)
{
    double *values = new_zeros(frame.steps, frame.width);
    const size_t row = first_row(m, frame.steps, frame.steps - window.steps, frame.steps);
    if (values && frame.values)
        memcpy(values, frame.values, bytes_of(frame));
    if (values)
        memcpy(values + row * frame.width, window.values, bytes_of(window));
    frame.values = values;
    return frame;
}

/* Σ ‖W_hy y‖² over the rows y, or Σ ‖y‖² with no head. */
static vg_status sum_squares(const vg_memory *m, rows y, double *squares, vg_error *error)
{
    *squares = m->head.rank ? 0 : rows_squared_norm(y);
    if (!m->head.rank)
        return VG_OK;
    double *read = new_doubles(y.count, HEAD_ROWS_AT_ONCE);
    if (!read)
        return out_of_memory(error, "the outputs");
    for (size_t first = 0; first < m->head.shape[0]; first += HEAD_ROWS_AT_ONCE) {
        const size_t count = min_size(HEAD_ROWS_AT_ONCE, m->head.shape[0] - first);
        matrix_multiply(y.count, count, y.width, y.value, y.stride, AS_IS, m->head.values + first * y.width, y.width,
                        TRANSPOSED, 0, read, count);
        *squares += rows_squared_norm(rows_of(read, y.count, count));
    }
    free(read);
    return VG_OK;
}

/* Among the first `count` outputs. */
static vg_status measure_spread(const vg_memory *m, size_t count, double *spread, vg_error *error)
{
    const rows gaps = rows_of(new_zeros(count + 1, m->width), count, m->width);
    if (!gaps.value)
        return out_of_memory(error, "the outputs");
    const rows mean = rows_part(gaps, count, 1);
    rows_copy(gaps, rows_of(m->outputs, count, m->width));
    for (size_t i = 0; i < count; i++)
        vector_add(m->width, 1 / (double)count, row_at(gaps, i), mean.value);
    for (size_t i = 0; i < count; i++)
        vector_add(m->width, -1, mean.value, row_at(gaps, i));
    double squares = 0, squared_mean = 0;
    vg_status status = sum_squares(m, gaps, &squares, error);
    if (!status)
        status = sum_squares(m, mean, &squared_mean, error);
    *spread = fmax(sqrt(squares / (double)count), LEAST_SPREAD * sqrt(squared_mean));
    free(gaps.value);
    return status;
}

/* A backward layer meets the padding last, so its sample ends before that. */
static sample whole_sample(const vg_memory *m, vg_sequence input, size_t real)
{
    if (runs_backward(vg_system_describe(m->system)))
        input = stretch_of(m, input, 0, real);
    return (sample){input, real, input.steps, NULL};
}

/* Neighbours swap pasts, and in a file they are often alike: so the order is shuffled. */
static void draw_samples(vg_memory *m, const vg_sequence *inputs, size_t count, const vg_memory_options *options)
{
    vg_random random = {.stream = VG_STREAM_PROBE};
    for (size_t i = 0; i < m->sequences; i++) {
        const size_t index = evenly_spaced(i, m->sequences, count), place = vg_random_below(&random, i + 1);
        m->samples[i] = m->samples[place];
        m->samples[place] = whole_sample(m, inputs[index], real_steps(inputs, options->padding, index));
        const double *known = options->outputs ? options->outputs + index * m->width : NULL;
        if (known && !isnan(*known) && m->count > 1 && m->samples[place].input.steps == inputs[index].steps)
            m->samples[place].known = known;
        m->longest = max_size(m->longest, m->samples[place].real_steps);
    }
    for (size_t i = m->sequences; i < m->count; i++) {
        sample *early = &m->samples[i];
        *early = m->samples[i % m->sequences];
        const size_t dropped = i / m->sequences * m->sequences * early->real_steps / (2 * m->count);
        early->input = stretch_of(m, early->input, 0, early->input.steps - dropped);
        early->real_steps -= dropped;
        early->known = NULL;
    }
}

typedef struct {
    const vg_memory *memory;
    vg_past past;
    size_t window;   /* 0 for the first run, of each sample as it is */
    double *outputs; /* as the memory's */
    size_t group;    /* samples in a job */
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
    if (!job->window)
        return !m->samples[index].known;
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

/* False if memory ran out. The values are the caller's to free where the past is swapped. */
static bool changed_input(const rerun *job, size_t index, vg_sequence *input)
{
    const vg_memory *m = job->memory;
    const vg_sequence own = m->samples[index].input;
    *input = job->window ? stretch_of(m, own, own.steps - job->window, own.steps) : own;
    if (job->past == VG_PAST_SWAPPED)
        *input = spliced(m, partner_of(m, index, job->window)->input, *input);
    return input->values != NULL;
}

/* A model with no state may take only one length: then zeros stand for the steps that were cut. */
static vg_status run_padded(const vg_memory *m, const sample *own, vg_sequence cut, vg_trajectory **trajectory,
                            vg_error *error)
{
    const vg_sequence padded = spliced(m, (vg_sequence){own->whole_steps, cut.width, NULL, cut.state}, cut);
    const vg_status status =
        padded.values ? vg_system_run(m->system, &padded, trajectory, error) : out_of_memory(error, "the input");
    free((double *)padded.values);
    return status;
}

/* y_T, and then `earlier` outputs that are spread over the later half. */
static vg_status read_outputs(const vg_memory *m, const vg_trajectory *trajectory, size_t earlier, double *y,
                              vg_error *error)
{
    const size_t steps = vg_trajectory_steps(trajectory);
    if (!vg_trajectory_output(trajectory, steps, y))
        return VG_FAIL(error, VG_UNSUPPORTED, "the system has no output to compare");
    for (size_t i = 1; i <= earlier; i++)
        if (!vg_trajectory_output(trajectory, steps - i * steps / (2 * earlier), y + i * m->width))
            memcpy(y + i * m->width, y, m->width * sizeof *y);
    return VG_OK;
}

static vg_status run_chosen(const rerun *job, size_t count, const size_t *chosen, const vg_sequence *inputs,
                            vg_error *error)
{
    const vg_memory *m = job->memory;
    vg_trajectory *trajectories[MOST_TOGETHER];
    vg_status status = run_together(m->system, count, inputs, trajectories, error);
    const sample *first = &m->samples[*chosen];
    const bool is_too_short = (status == VG_BAD_DATA || status == VG_UNSUPPORTED) && job->past == VG_PAST_CUT &&
                              inputs->steps < first->whole_steps;
    if (is_too_short && count == 1 && !vg_system_describe(m->system)->state_size)
        status = run_padded(m, first, *inputs, trajectories, error);
    const size_t earlier = job->window ? 0 : m->output_count - m->count;
    for (size_t i = 0; !status && i < count; i++)
        status = read_outputs(m, trajectories[i], earlier, job->outputs + chosen[i] * m->width, error);
    trajectories_free(count, trajectories);
    return status;
}

static vg_status run_group(void *context, size_t group, vg_error *error)
{
    const rerun *job = context;
    size_t chosen[MOST_TOGETHER], count = 0;
    vg_sequence inputs[MOST_TOGETHER];
    vg_status status = VG_OK;
    for (size_t i = group * job->group; !status && i < min_size((group + 1) * job->group, job->memory->count); i++) {
        if (!is_rerun(job, i))
            continue;
        if (!changed_input(job, i, &inputs[count]))
            status = out_of_memory(error, "the changed input");
        chosen[count++] = i;
    }
    if (!status && count)
        status = run_chosen(job, count, chosen, inputs, error);
    for (size_t i = 0; job->past == VG_PAST_SWAPPED && i < count; i++)
        free((double *)inputs[i].values);
    return status;
}

static vg_status run_samples(rerun *job, vg_error *error)
{
    const vg_memory *m = job->memory;
    const size_t threads = team_size() > 1 ? 1 : m->threads;
    job->group = group_size(m->system, m->count, m->longest, threads);
    return vg_parallel_for(threads, (m->count + job->group - 1) / job->group, run_group, job, error);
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
    draw_samples(m, inputs, count, options);
    for (size_t i = 0; i < m->count; i++)
        if (m->samples[i].known)
            memcpy(m->outputs + i * m->width, m->samples[i].known, m->width * sizeof(double));
    vg_status status = info->network ? vg_head_adjoint(info->network, info->recurrence, &m->head, error) : VG_OK;
    if (!status || status == VG_UNSUPPORTED)
        status = run_samples(&(rerun){m, VG_PAST_CUT, .outputs = m->outputs}, error);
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

vg_status vg_memory_change(const vg_memory *m, vg_past past, size_t window, double *change, vg_error *error)
{
    *change = NAN;
    if (!window || past > VG_PAST_CUT)
        return VG_FAIL(error, VG_BAD_CALL, "a window has at least one step, and its past is swapped or cut");
    rerun job = {m, past, window, .outputs = new_zeros(m->count, m->width)};
    if (!job.outputs)
        return out_of_memory(error, "the outputs");
    vg_status status = run_samples(&job, error);
    double squares = 0, reruns = 0;
    bool is_test = false;
    for (size_t i = 0; !status && i < m->count; i++)
        if (is_rerun(&job, i)) {
            vector_add(m->width, -1, m->outputs + i * m->width, job.outputs + i * m->width);
            reruns++;
            is_test = is_test || changes_past(&job, i);
        }
    if (is_test && !(status = sum_squares(m, rows_of(job.outputs, m->count, m->width), &squares, error)))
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

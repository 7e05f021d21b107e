/* The change of the output at many windows. */
#include "vegrad/memory.h"

#include <math.h>
#include <stdlib.h>

#include "base/threads.h"
#include "diagnose/diagnosis.h"

enum { FEWEST_WINDOWS = 10, MOST_WINDOWS = 200, STEP_OVERHEAD = 1000, GRAPH_DEPTH = 30 };

/* As step_work counts it: a few seconds. */
#define CURVE_WORK 4e9

double step_work(const vg_system_info *info)
{
    const double width = (double)max_size(info->inputs, info->outputs);
    const double depth = info->state_size ? 1 : GRAPH_DEPTH; /* a whole model shows nothing of its layers */
    return STEP_OVERHEAD + depth * width * width + (double)info->state_size * (double)info->block_size;
}

/* In equal ratios from 1 to `last`, but a step apart at least. Returns how many there are. */
static size_t space_windows(size_t last, size_t most, size_t *windows)
{
    size_t count = 0;
    for (size_t window = 1; window <= last; count++) {
        windows[count] = window;
        const double ratio = pow((double)last / (double)window, 1 / (double)max_size(most - count - 1, 1));
        window = max_size(window + 1, (size_t)round((double)window * ratio));
    }
    return count;
}

static size_t choose_windows(const vg_system *system, const vg_sequence *inputs, size_t count, const size_t *padding,
                             size_t *windows)
{
    size_t longest = 0, second = 0; /* a swap takes two */
    double work = 0;
    for (size_t i = 0; i < count; i++) {
        const size_t steps = real_steps(inputs, padding, i);
        second = max_size(second, min_size(longest, steps));
        longest = max_size(longest, steps);
        work += (double)inputs[i].steps * step_work(vg_system_describe(system));
    }
    const size_t most = (size_t)fmin(fmax(CURVE_WORK / work, FEWEST_WINDOWS), MOST_WINDOWS);
    return space_windows((count > 1 ? second : longest) - 1, most, windows);
}

typedef struct {
    const vg_memory *memory;
    vg_memory_curve *curve;
    meter done;
} curve_job;

static vg_status measure_window(void *context, size_t i, vg_error *error)
{
    curve_job *job = context;
    vg_memory_curve *curve = job->curve;
    vg_status status = vg_memory_change(job->memory, VG_PAST_SWAPPED, curve->windows[i], &curve->change[i], error);
    if (!status)
        status = vg_memory_change(job->memory, VG_PAST_CUT, curve->windows[i], &curve->cut_change[i], error);
    return status ? status : meter_advance(&job->done, 1, error);
}

vg_status vg_memory_curve_compute(const vg_system *system, const vg_sequence *inputs, size_t count,
                                  const size_t *windows, size_t window_count, const vg_memory_options *options,
                                  vg_memory_curve *curve, vg_error *error)
{
    const size_t room = windows ? window_count : MOST_WINDOWS;
    *curve = (vg_memory_curve){.windows = calloc(room + 1, sizeof *curve->windows),
                               .change = new_doubles(1, room),
                               .cut_change = new_doubles(1, room)};
    vg_memory_options own = *options;
    own.last_step_only |= count && (double)inputs->steps * step_work(vg_system_describe(system)) > CURVE_WORK;
    vg_memory *memory = NULL;
    vg_status status = curve->windows && curve->change && curve->cut_change
                           ? vg_memory_create(system, inputs, count, &own, &memory, error)
                           : out_of_memory(error, "the windows");
    if (!status) {
        curve->count = windows ? window_count : choose_windows(system, inputs, count, options->padding, curve->windows);
        for (size_t i = 0; windows && i < window_count; i++)
            curve->windows[i] = windows[i];
        curve_job job = {memory, curve, {.progress = options->progress, .total = (double)curve->count}};
        status = curve->count ? vg_parallel_for(options->threads, curve->count, measure_window, &job, error)
                              : VG_FAIL(error, VG_BAD_DATA, "sequences of one step have no past to test");
    }
    vg_memory_free(memory);
    if (status)
        vg_memory_curve_free(curve);
    return status;
}

void vg_memory_curve_free(vg_memory_curve *curve)
{
    if (!curve)
        return;
    free(curve->windows);
    free(curve->change);
    free(curve->cut_change);
    *curve = (vg_memory_curve){0};
}

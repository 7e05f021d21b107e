/* The gradient of each sequence of a batch, a group of sequences at a time. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/threads.h"
#include "flow/gradient.h"
#include "flow/together.h"

enum { ROWS_TOGETHER = 128 }; /* more would not be faster */

typedef struct {
    const vg_system *system;
    const vg_sequence *inputs;
    size_t count, group;
    rows adjoint;
    bool row_each;
    meter progress;
    vg_gradient *gradients;
    double *outputs;
} gradients_job;

static void keep_output(const vg_trajectory *trajectory, double *output)
{
    if (!vg_trajectory_output(trajectory, trajectory->steps, output))
        for (size_t j = 0; j < info_of(trajectory)->outputs; j++)
            output[j] = NAN;
}

static vg_status measure_group(void *context, size_t index, vg_error *error)
{
    gradients_job *job = context;
    const size_t first = index * job->group, count = min_size(job->group, job->count - first);
    vg_trajectory *trajectories[MOST_TOGETHER];
    backward_pass passes[MOST_TOGETHER];
    vg_status status = run_together(job->system, count, job->inputs + first, trajectories, error);
    for (size_t i = 0; i < count; i++)
        passes[i] = (backward_pass){.trajectory = trajectories[i],
                                    .adjoint = job->row_each ? rows_part(job->adjoint, first + i, 1) : job->adjoint,
                                    .gradient = &job->gradients[first + i]};
    if (!status)
        status = pull_back(count, passes, error);
    for (size_t i = 0; !status && job->outputs && i < count; i++)
        keep_output(trajectories[i], job->outputs + (first + i) * job->adjoint.width);
    trajectories_free(count, trajectories);
    return status ? status : meter_advance(&job->progress, count, error);
}

vg_status vg_system_gradients(const vg_system *system, const vg_sequence *inputs, size_t count,
                              const vg_gradient_options *options, vg_gradient *gradients, vg_error *error)
{
    memset(gradients, 0, count * sizeof *gradients);
    gradients_job job = {.system = system,
                         .inputs = inputs,
                         .count = count,
                         .adjoint = rows_of((double *)options->adjoint, options->rows, options->width),
                         .row_each = options->row_each,
                         .progress = {.progress = options->progress, .total = (double)count},
                         .gradients = gradients,
                         .outputs = options->outputs};
    if (options->row_each && options->rows != count)
        return VG_FAIL(error, VG_BAD_CALL, "there are %zu sequences, but ∂L/∂h_T has %zu rows", count, options->rows);
    double *reduced = NULL;
    vg_status status = check_adjoint(system, job.adjoint, error);
    if (!status && !job.row_each)
        status = reduce_adjoint(&job.adjoint, &reduced, error);

    size_t longest = 0;
    for (size_t i = 0; i < count; i++)
        longest = max_size(longest, inputs[i].steps);
    const size_t rows_each = job.row_each ? 1 : max_size(1, job.adjoint.count);
    job.group = max_size(1, min_size(group_size(system, count, longest, options->threads), ROWS_TOGETHER / rows_each));
    if (!status)
        status = vg_parallel_for(options->threads, (count + job.group - 1) / job.group, measure_group, &job, error);
    for (size_t i = 0; status && i < count; i++)
        vg_gradient_free(&gradients[i]);
    free(reduced);
    return status;
}

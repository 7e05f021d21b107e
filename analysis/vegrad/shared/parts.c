#include "parts.h"

#include <stdatomic.h>

vg_trajectory *first_trajectory(const vg_subject *it, size_t part)
{
    vg_error error;
    vg_trajectory *trajectory;
    check(vg_subject_trajectory(it, part, 0, &trajectory, &error), &error);
    return trajectory;
}

void note_first_sequence(const vg_subject *it)
{
    if (it->batch.count > 1)
        note("this is the first of %zu sequences; --sequence picks another", it->batch.count);
}

typedef struct {
    const vg_subject *it;
    size_t part, count;
    vg_progress progress;
    sequence_job *job;
    void *context;
    atomic_flag reporting;
} batch_run;

static vg_status run_sequence(void *context, size_t sequence, vg_error *error)
{
    batch_run *run = context;
    vg_trajectory *trajectory;
    vg_status status = vg_subject_trajectory(run->it, run->part, sequence, &trajectory, error);
    if (!status)
        status = run->job(run->context, sequence, trajectory, run->count > 1 ? (vg_progress){0} : run->progress, error);
    vg_trajectory_free(trajectory);
    if (run->progress.report && !atomic_flag_test_and_set(&run->reporting)) {
        run->progress.report(run->progress.context, (double)(sequence + 1) / (double)run->count);
        atomic_flag_clear(&run->reporting);
    }
    return status;
}

void for_each_sequence(const vg_subject *it, size_t part, size_t count, size_t threads, vg_progress progress,
                       sequence_job *job, void *context)
{
    vg_error error;
    batch_run run = {it, part, count, progress, job, context, ATOMIC_FLAG_INIT};
    check(vg_parallel_for(threads, count, run_sequence, &run, &error), &error);
}

char *gate_label(const vg_subject *it, size_t part, size_t level, const char *gate)
{
    if (vg_system_describe(it->parts[part].system)->layer_count > 1)
        return text_format("layer %zu %s", level, gate);
    return it->part_count > 1 ? text_format("%s %s", it->parts[part].name, gate) : text_format("%s", gate);
}

void note_fixed_points(const vg_subject *it)
{
    for (size_t part = 0; part < it->part_count; part++) {
        vg_error error;
        bool rests;
        check(vg_system_rests(it->parts[part].system, it->batch.sequences, it->batch.count, &rests, &error), &error);
        if (rests)
            note("warning: the state of %s never leaves the fixed point where it starts, which may be unstable. All "
                 "this holds for that point alone; a little input, such as --input-scale 1e-6, moves it off",
                 it->parts[part].name);
    }
}

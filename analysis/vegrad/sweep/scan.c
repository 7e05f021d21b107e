#include "scan.h"

#include <math.h>
#include <string.h>

#include "common/common.h"

enum { WINDOW = 4096 }; /* runs that are sorted together, so that memory does not grow with the sweep */
enum { ENOUGH_RUNS = 32, MOST_RUNS = 64 }; /* for one drawing of the noise */
#define MOST_WORK 1e11                     /* multiplications, before results reach the journal: a few seconds */

typedef struct {
    size_t family; /* the first run that differs from this one only in gain and input scale */
    size_t gain;   /* the index of its value */
    size_t slot;
} member;

typedef struct {
    const sweep_plan *plan;
    result_keeper *keep;
    void *context;
    member members[WINDOW];
    size_t starts[WINDOW + 1]; /* of each job's members */
} scan_work;

static member member_at(const sweep_plan *plan, size_t slot)
{
    const size_t run = shard_run(plan->shard, slot), point = run / plan->seed_count;
    member m = {.family = run, .slot = slot};
    for (const grid_option *axis = plan->grid.options; axis < plan->grid.options + plan->grid.count; axis++) {
        const size_t index = point / axis->stride % axis->values.count;
        const bool is_gain = strcmp(axis->name, "gain") == 0;
        if (is_gain)
            m.gain = index;
        if (is_gain || strcmp(axis->name, "input-scale") == 0)
            m.family -= index * axis->stride * plan->seed_count;
    }
    return m;
}

static int compare(size_t a, size_t b)
{
    return (a > b) - (a < b);
}

static int by_family_and_gain(const void *first, const void *second)
{
    const member *a = first, *b = second;
    return a->family != b->family ? compare(a->family, b->family)
           : a->gain != b->gain   ? compare(a->gain, b->gain)
                                  : compare(a->slot, b->slot);
}

static vg_subject_options settings_of(const sweep_plan *plan, const member *m)
{
    return plan_settings(plan, shard_run(plan->shard, m->slot));
}

/* Leaves NaN on any failure, which measure_run will meet again and report. */
static void measure_family(const sweep_plan *plan, const member *members, size_t count, vg_scan_point *points)
{
    for (size_t i = 0; i < count; i++) {
        const vg_subject_options own = settings_of(plan, &members[i]);
        points[i] = (vg_scan_point){own.gain, own.input_scale, NAN};
    }
    vg_subject_options settings = settings_of(plan, members);
    if (settings.cell != VG_RNN || settings.samples != 1)
        return;
    settings.gain = 1;
    settings.input_scale = 0;
    const vg_lyapunov_options options = exponent_options(&plan->measuring);
    vg_subject it;
    if (!build_one_recurrence(&settings, &it, NULL))
        vg_lyapunov_scan(it.network, settings.steps, settings.seed, &options, points, count, NULL);
    vg_subject_free(&it);
}

static vg_status run_job(void *context, size_t job, vg_error *error)
{
    const scan_work *work = context;
    const member *members = work->members + work->starts[job];
    const size_t count = work->starts[job + 1] - work->starts[job];
    vg_scan_point points[MOST_RUNS];
    measure_family(work->plan, members, count, points);
    vg_status status = VG_OK;
    for (size_t i = 0; !status && i < count; i++) {
        run_result result = empty_result();
        result.value[MEASURE_LYAPUNOV] = points[i].exponent;
        if (!isnan(points[i].exponent))
            status = work->keep(work->context, members[i].slot, &result, error);
    }
    return status;
}

/* How many of the `count` sorted members make the next job. It ends with a gain, if it can. */
static size_t job_size(const sweep_plan *plan, const member *members, size_t count, size_t fair_share)
{
    const vg_subject_options s = settings_of(plan, members);
    const double work = 2 * (double)s.steps * (double)s.hidden * (double)s.hidden;
    const size_t most = (size_t)fmin(fmin(MOST_RUNS, MOST_WORK / work), (double)fair_share);
    size_t size = 1;
    while (size < count && size < most && members[size].family == members->family &&
           (size < ENOUGH_RUNS || members[size].gain == members[size - 1].gain))
        size++;
    return size;
}

static vg_status scan_window(scan_work *work, size_t count, vg_error *error)
{
    const size_t threads = vg_thread_count(work->plan->settings.threads), fair_share = (count + threads - 1) / threads;
    qsort(work->members, count, sizeof *work->members, by_family_and_gain);
    size_t jobs = 0;
    for (size_t first = 0; first < count; work->starts[++jobs] = first)
        first += job_size(work->plan, work->members + first, count - first, fair_share);
    return vg_parallel_for(threads, jobs, run_job, work, error);
}

/* A generated network on noise, from a zero state. */
static bool may_be_scanned(const sweep_plan *plan)
{
    const vg_subject_options *s = &plan->settings;
    const bool has_files = plan->models.count || s->jacobians || s->input || s->state;
    return plan->column_count == 1 && plan->columns[0] == MEASURE_LYAPUNOV && !has_files &&
           !(option_given("radius") && option_given("gain"));
}

vg_status scan_missing(const sweep_plan *plan, const journal *j, result_keeper *keep, void *context, vg_error *error)
{
    if (!may_be_scanned(plan))
        return VG_OK;
    scan_work *work = allocate(1, sizeof *work);
    work->plan = plan;
    work->keep = keep;
    work->context = context;
    const size_t total = shard_size(plan->shard, plan->identity.runs);
    vg_status status = VG_OK;
    for (size_t slot = 0; !status && slot < total;) {
        size_t count = 0;
        for (run_result stored; slot < total && count < WINDOW; slot++)
            if (!journal_read(j, slot, &stored))
                work->members[count++] = member_at(plan, slot);
        status = scan_window(work, count, error);
    }
    free(work);
    return status;
}

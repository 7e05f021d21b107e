/* vegrad sweep: a run for every combination of options and seed. */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "../commands.h"
#include "common/common.h"
#include "figure.h"
#include "reader.h"
#include "scan.h"
#include "writer.h"

static const command_help HELP = {
    .operands = "[MODEL...]",
    .max_operands = MAX_LIST,
    .summary = "Runs every combination of the options' values, models and seeds, and prints a row for each as CSV:\n"
               "the largest Lyapunov exponent, the horizon, the spectral radius and the verdict.\n"
               "An option marked ',...' takes a list (0.5,1,2); a number also takes ranges (0.5:2:0.1, end included).\n"
               "With -o FILE, finished runs wait in FILE.journal, and the same command does only what is missing.",
    .examples = "vegrad sweep --gain 0.5:3:0.25 --seeds 5 --steps 500 --plot gain.png\n"
                "vegrad sweep --gain 0.5:3:0.1 --input-scale 0.1:2:0.1 --steps 500 -o phases.csv --plot phases.png\n"
                "vegrad sweep --cell lstm --forget-bias 0:5 --seeds 5 --measure horizon --plot horizon.png\n"
                "vegrad sweep checkpoints/*.pt --input batch.npy -o training.csv --plot training.png\n"
                "vegrad sweep --gain 0.5:3:0.01 --seeds 20 --shard 0/4 -o shard-0.csv",
};

typedef struct {
    const sweep_plan *plan;
    const journal *journal;
    size_t finished, total;
    pthread_mutex_t lock; /* of the count and the progress bar */
} sweep_work;

static void show_progress(const sweep_work *work)
{
    char detail[64];
    snprintf(detail, sizeof detail, "%zu of %zu runs", work->finished, work->total);
    progress_detail(detail);
    progress_update((double)work->finished / (double)work->total);
}

static vg_status keep_result(void *context, size_t slot, const run_result *result, vg_error *error)
{
    sweep_work *work = context;
    const vg_status status = journal_write(work->journal, slot, result, error);
    pthread_mutex_lock(&work->lock);
    work->finished += !status;
    show_progress(work);
    pthread_mutex_unlock(&work->lock);
    return status;
}

static vg_status run_slot(void *context, size_t slot, vg_error *error)
{
    sweep_work *work = context;
    run_result result = {0};
    if (journal_read(work->journal, slot, &result) && !result.is_old)
        return VG_OK;
    const size_t run = shard_run(work->plan->shard, slot);
    const vg_subject_options settings = plan_settings(work->plan, run);
    const vg_status status = measure_run(&settings, &work->plan->measuring, &result, error);
    if (status)
        plan_blame(work->plan, run, error);
    return status ? status : keep_result(work, slot, &result, error);
}

static void run_missing(const sweep_plan *plan, journal *j, bool resumable)
{
    sweep_work work = {plan, j, 0, shard_size(plan->shard, plan->identity.runs), PTHREAD_MUTEX_INITIALIZER};
    size_t old = 0;
    run_result stored;
    for (size_t slot = 0; slot < work.total; slot++)
        if (journal_read(j, slot, &stored))
            ++*(stored.is_old ? &old : &work.finished);
    if (work.finished + old)
        note("resuming: %s has %zu of %zu runs", j->path, work.finished + old, work.total);
    if (old)
        note("%zu of them are from vegrad 0.1, whose rules have changed: any verdict or horizon is measured again",
             old);
    progress_start("sweep");
    show_progress(&work);
    vg_error error;
    vg_status status = scan_missing(plan, j, keep_result, &work, &error);
    if (!status)
        status = vg_parallel_for(plan->settings.threads, work.total, run_slot, &work, &error);
    progress_clear();
    if (status && !work.finished && !old)
        journal_remove(j);
    else if (status && resumable)
        vg_error_set(&error, "%s. %zu of %zu runs are kept in %s, and the same command does the rest", error.message,
                     work.finished, work.total, j->path);
    check(status, &error);
}

static void check_plot(const sweep_plan *plan)
{
    size_t axes = plan->models.count > 1;
    for (size_t i = 0; i < plan->grid.count; i++)
        axes += plan->grid.options[i].values.count > 1;
    if (axes > 2)
        usage_error(TOO_MANY_AXES);
    if (plan->column_count == 1 && plan->columns[0] == MEASURE_VERDICT)
        usage_error(NOTHING_TO_DRAW);
    if (plan->shard.count > 1)
        usage_error("a shard is too little to draw; give --plot to 'vegrad merge'");
}

/* Standard output, a pipe or a device has no place beside it for a journal. */
static bool is_lasting_file(const char *path)
{
    struct stat status;
    return !output_is_standard(path) && strncmp(path, "/dev/fd/", 8) != 0 &&
           (stat(path, &status) != 0 || S_ISREG(status.st_mode));
}

/* The journal goes only once the results would survive a power cut. */
static void make_durable(const char *path)
{
    const int descriptor = open(path, O_WRONLY);
    if (descriptor < 0 || (fsync(descriptor) != 0 && errno != EINVAL))
        fail("cannot write to %s: %s", path, strerror(errno));
    close(descriptor);
}

int command_sweep(int argc, char **argv)
{
    static sweep_plan plan;
    bool overwrite = false, dry_run = false;
    plan_options(&plan);
    results_options();
    option_flag("overwrite", &overwrite, "replace results in -o that were made with other settings");
    option_flag("dry-run", &dry_run, "check the options and files, count the runs, and stop");
    plan_complete(&plan, options_parse(argc, argv, &HELP));
    if (results_plot_path())
        check_plot(&plan);
    const char *results = results_path();
    const bool resumable = is_lasting_file(results);
    const holding held = resumable && !overwrite ? results_held(results, plan.identity, plan.shard) : HOLDS_TOO_FEW;
    plan_rehearse(&plan);
    if (dry_run)
        return EXIT_SUCCESS;

    char *path = resumable ? text_format("%s.journal", results) : text_format("%s", scratch_path("journal"));
    journal j = journal_open(path, plan.identity, plan.shard, plan.description, overwrite);
    if (held != HOLDS_TOO_FEW) {
        note("%s already has every run%s", results,
             held == HOLDS_OLD ? ", but from vegrad 0.1, which judged by other rules; --overwrite runs them again"
                               : "");
    } else {
        run_missing(&plan, &j, resumable);
        results = write_results(&plan, &j);
    }
    if (resumable)
        make_durable(results_path());
    journal_remove(&j);
    free(path);
    sweep_draw(results);
    return EXIT_SUCCESS;
}

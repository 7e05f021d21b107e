/* vegrad train: trains a network, and watches the gradient's reach as it learns. */
#include "train.h"

#include <string.h>

#include "../commands.h"

static void describe(const train_run *run)
{
    const train_settings *s = run->settings;
    const vg_layer_spec *spec = &run->network->layers[0].spec;
    char cell[VG_CELL_TEXT];
    note("training: %s of %zu units, %zu weights; %s, %zu steps; %zu updates by %s at %s, in batches of %zu",
         vg_format_cell(spec, cell), spec->hidden, run->network->parameter_count, task_name(s->task), s->steps,
         s->updates, vg_optimizer_name((vg_optimizer_kind)s->optimizer), NUMBER(s->learning_rate), s->batch);
    if (!s->output)
        note("no -o FILE is given, so the trained weights will not be saved");
}

static void start(train_run *run, vg_model *checkpoint)
{
    vg_error error;
    if (checkpoint) {
        checkpoint_read_network(checkpoint, run);
    } else {
        run->network = make_task_and_network(run->settings, &run->task);
        run->start_norm = vg_norm(run->network->parameter_count, run->network->parameters);
    }
    const vg_train_options options = train_options_of(run->settings, run->network);
    check(vg_trainer_create(run->network, &run->task, &options, &run->trainer, &error), &error);
    if (checkpoint)
        checkpoint_read_state(checkpoint, run);
    describe(run);
    if (run->settings->checkpoint)
        interrupt_defer();
    log_open(&run->log, run->settings, run->network, &run->task);
}

static _Noreturn void pause_run(const train_run *run)
{
    checkpoint_write(run);
    note("stopped after update %zu; --resume carries on from %s", vg_trainer_memory(run->trainer)->updates,
         run->settings->checkpoint);
    interrupt_exit();
}

static vg_status take_updates(train_run *run, vg_error *error)
{
    const train_settings *s = run->settings;
    const vg_trainer_state *state = vg_trainer_memory(run->trainer);
    const size_t first = state->updates;
    double saved_at = seconds_now();
    progress_start("train");
    while (state->updates < s->updates) {
        vg_update update;
        const vg_status status = vg_trainer_update(run->trainer, &update, error);
        if (status != VG_NUMERICAL)
            check(status, error);
        log_update(&run->log, &update, status);
        if (status)
            return status;
        if (!progress_update((double)(state->updates - first) / (double)(s->updates - first)))
            pause_run(run);
        if (s->checkpoint && seconds_now() - saved_at >= s->checkpoint_every) {
            checkpoint_write(run);
            saved_at = seconds_now();
        }
    }
    if (s->checkpoint && !s->own_checkpoint)
        checkpoint_write(run);
    return VG_OK;
}

/* This is also the only check on the weights that the last update left. */
static vg_status test(const train_run *run, vg_score *score, vg_error *error)
{
    const train_settings *s = run->settings;
    check(vg_task_evaluate(run->network, &run->task, s->tests, s->steps, s->network.seed, s->network.threads, score,
                           error),
          error);
    if (isfinite(score->loss))
        return VG_OK;
    memcpy(run->network->parameters, vg_trainer_memory(run->trainer)->last_good,
           run->network->parameter_count * sizeof(double));
    return VG_FAIL(error, VG_NUMERICAL, "update %zu: it left weights whose output overflows, so the test loss is %s",
                   s->updates, isnan(score->loss) ? "NaN" : "infinite");
}

static void report(const train_run *run, vg_score score)
{
    const int task = run->settings->task;
    char errors[48] = "";
    if (!isnan(score.error_rate))
        snprintf(errors, sizeof errors, ", %.3g%% errors", 100 * score.error_rate);
    note("test: %s %.6g%s, on %zu held-out sequences; %s gives %.3g",
         run->task.objective.loss == VG_LOSS_CROSS_ENTROPY ? "cross-entropy"
         : task == TASK_SERIES                             ? "MSE/variance"
                                                           : "MSE",
         score.loss, errors, run->settings->tests,
         task == TASK_SERIES ? "repeating the last row"
         : task == TASK_TEXT ? "guessing by frequency"
                             : "guessing",
         run->task.baseline);
}

static void write_shares(const train_run *run)
{
    const train_settings *s = run->settings;
    const vg_bptt_options options = {.truncation = s->truncate, .threads = s->network.threads};
    vg_error error;
    vg_examples examples;
    vg_random random = {.seed = s->network.seed, .stream = VG_STREAM_PROBE};
    check(vg_task_draw(&run->task, &random, true, s->batch, s->steps, &examples, &error), &error);
    double *norms = allocate(s->steps, sizeof *norms);
    table *out = table_open(s->shares, "layer,direction,step,lag,norm");
    for (size_t l = 0; l < run->network->layer_count; l++) {
        const vg_layer_spec *spec = &run->network->layers[l].spec;
        check(vg_bptt_shares(run->network, &examples, &options, l, NULL, norms, &error), &error);
        for (size_t step = 1; step <= s->steps; step++) {
            table_size(out, spec->level);
            table_text(out, spec->backward ? "backward" : "forward");
            TABLE_NUMBERS(out, (double)step, (double)(s->steps - step), norms[step - 1]);
        }
    }
    table_close(out);
    free(norms);
    vg_examples_free(&examples);
}

int command_train(int argc, char **argv)
{
    train_settings settings;
    train_parse(argc, argv, &settings);
    vg_model *checkpoint = checkpoint_open(&settings); /* it holds the text of the options that it sets */
    train_settle(&settings);
    train_run run = {.settings = &settings};
    start(&run, checkpoint);

    vg_error error;
    vg_score score = {0};
    vg_status status = take_updates(&run, &error);
    progress_clear();
    if (!status)
        status = test(&run, &score, &error);
    if (settings.output)
        model_write(&run);
    if (status)
        note("%s: %s", program_name(), error.message);
    if (status && !vg_trainer_memory(run.trainer)->updates)
        note("nothing was learnt: the first weights fail already; try a lower --radius or fewer --steps");
    else if (status && settings.output)
        note("%s has the last weights that gave a finite loss; try a lower --learning-rate or --clip", settings.output);
    if (settings.shares)
        write_shares(&run);
    log_close(&run.log, &run.task);
    if (!status)
        report(&run, score);
    if (settings.own_checkpoint)
        remove(settings.own_checkpoint);

    free(settings.own_checkpoint);
    vg_trainer_free(run.trainer);
    vg_network_free(run.network);
    vg_task_free(&run.task);
    vg_model_free(checkpoint);
    return status ? EXIT_FAILURE : EXIT_SUCCESS;
}

/* The input of a model that `vegrad train` saved: the task that its metadata records. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/errors.h"
#include "base/memory.h"
#include "io/subject/steps.h"
#include "io/text.h"
#include "vegrad/task.h"

enum { EXAMPLES = 16, PATH_TEXT = 4096 };

static const char *const NORMALIZATIONS[] = {"none", "minmax", "zscore", NULL};

static const char *recorded(const vg_subject *it, const char *name)
{
    char key[64];
    snprintf(key, sizeof key, "vegrad.train.%s", name);
    return it->model ? vg_model_metadata(it->model, key) : NULL;
}

/* The place of the recorded word among `choices`, which end with NULL; 0 if it is not there. */
static int recorded_choice(const vg_subject *it, const char *name, const char *const *choices)
{
    for (int i = 0; choices[i]; i++)
        if (same_text(choices[i], recorded(it, name)))
            return i;
    return 0;
}

static size_t recorded_size(const vg_subject *it, const char *name)
{
    return strtoull(name_or(recorded(it, name), "0"), NULL, 10);
}

static size_t steps_wanted(const vg_subject_options *s, const vg_subject *it)
{
    return s->given.steps ? s->steps : recorded_size(it, "steps");
}

static size_t examples_wanted(const vg_subject_options *s)
{
    return s->given.samples ? s->samples : EXAMPLES;
}

static bool is_regular_file(const char *path)
{
    struct stat facts;
    return stat(path, &facts) == 0 && S_ISREG(facts.st_mode);
}

bool subject_has_own_task(const vg_subject_options *s, const vg_subject *it)
{
    if (!has_input(s))
        return recorded(it, "task") && !s->given.input_scale;
    return same_text(recorded(it, "task"), "text") && !s->input_array && is_regular_file(s->input) &&
           !ends_with(s->input, ".npy") && !ends_with(s->input, ".csv");
}

static vg_status draw_examples(const vg_subject_options *s, const vg_task *task, vg_subject *it, vg_error *error)
{
    vg_random random = {.seed = s->seed, .stream = VG_STREAM_INPUT};
    vg_examples examples;
    const vg_status status = vg_task_draw(task, &random, true, examples_wanted(s), task->steps, &examples, error);
    if (status)
        return status;
    vg_array array = {
        .rank = 3, .shape = {examples.count, examples.steps, task->objective.inputs}, .values = examples.inputs};
    free(examples.targets);
    const vg_batch_options preparing = {.width = it->network->inputs, .padding = VG_PADDING_NONE};
    return vg_batch_from_array(&array, &preparing, &it->batch, error);
}

static vg_status draw_synthetic(const vg_subject_options *s, vg_subject *it, vg_error *error)
{
    vg_synthetic kind = 0;
    while (kind < VG_TASK_SYNTHETIC_COUNT && !same_text(vg_synthetic_name(kind), recorded(it, "task")))
        kind++;
    if (kind == VG_TASK_SYNTHETIC_COUNT)
        return VG_FAIL(error, VG_UNSUPPORTED, "%s was trained on a task that this vegrad does not have; give --input",
                       s->model);
    vg_task task;
    vg_status status = vg_task_synthetic(kind, steps_wanted(s, it), 0, &task, error);
    if (!status)
        status = draw_examples(s, &task, it, error);
    vg_task_free(&task);
    return status;
}

/* Turns a batch of one series into windows of it, at random places. */
static vg_status draw_windows(const vg_subject_options *s, size_t steps, vg_batch *batch, vg_error *error)
{
    const vg_sequence whole = batch->sequences[0];
    vg_sequence *windows = calloc(examples_wanted(s), sizeof *windows);
    if (!windows)
        return out_of_memory(error, "the windows");
    vg_random random = {.seed = s->seed, .stream = VG_STREAM_INPUT};
    for (size_t i = 0; i < examples_wanted(s); i++) {
        const size_t start = vg_random_below(&random, whole.steps - steps + 1);
        windows[i] = (vg_sequence){steps, whole.width, whole.values + start * whole.width, NULL};
    }
    free(batch->sequences);
    batch->sequences = windows;
    batch->count = examples_wanted(s);
    return VG_OK;
}

static vg_status read_series(const char *path, vg_subject *it, vg_task *task, vg_error *error)
{
    vg_subject_options as_trained = vg_subject_defaults();
    as_trained.input = path;
    as_trained.columns = recorded(it, "columns");
    as_trained.header = recorded_choice(it, "header", (const char *[]){"auto", "yes", "no", NULL});
    as_trained.totals = recorded_choice(it, "totals", (const char *[]){"auto", "yes", "no", NULL});
    as_trained.decimal = recorded_choice(it, "decimal", (const char *[]){"auto", "point", "comma", NULL});
    as_trained.normalize = recorded_choice(it, "normalize", NORMALIZATIONS);
    for (vg_gaps gaps = 0; gaps < VG_GAPS_COUNT; gaps++)
        if (same_text(vg_gaps_name(gaps), recorded(it, "gaps")))
            as_trained.gaps = (int)gaps;
    const vg_status status = vg_subject_read_series(&as_trained, NULL, &it->batch, error);
    return status ? status : vg_task_series(it->batch.sequences, recorded_size(it, "steps"), task, error);
}

/* Whether this file holds the very data that the model was trained on. A series is left in the batch. */
static bool reads_as_trained(const char *path, vg_subject *it, vg_task *task)
{
    vg_error ignored;
    vg_batch_free(&it->batch);
    vg_task_free(task);
    if (!is_regular_file(path))
        return false;
    const vg_status status =
        same_text(recorded(it, "task"), "series")
            ? read_series(path, it, task, &ignored)
            : vg_task_text(path, recorded(it, "alphabet"), recorded_size(it, "steps"), task, &ignored);
    return !status && task->checksum == recorded_size(it, "checksum") && task->objective.inputs == it->network->inputs;
}

static vg_status ask_for_data(const vg_subject_options *s, const vg_subject *it, vg_error *error)
{
    vg_error advice = {"--input FILE"};
    if (same_text(recorded(it, "task"), "series")) {
        static const char *const NAMES[] = {"columns", "header", "totals", "decimal", "gaps", "normalize"};
        for (size_t i = 0; i < COUNT_OF(NAMES); i++)
            if (recorded(it, NAMES[i]) && !is_word_in(recorded(it, NAMES[i]), "auto refuse none"))
                error_append(&advice, " --%s %s", NAMES[i], recorded(it, NAMES[i]));
        error_append(&advice, " --window %zu", recorded_size(it, "steps"));
    }
    const char *name = recorded(it, "input");
    return VG_FAIL(error, VG_BAD_DATA,
                   "%s was trained on %s, which %s; give that data with %s, or --input-scale 1 for noise", s->model,
                   name_or(name, "a file"), name ? "is gone or has changed" : "it does not name", advice.message);
}

/* The name is as it was typed for training, so it is tried from here, from the model's folder, and in that folder. */
static vg_status find_data(const vg_subject_options *s, vg_subject *it, char path[PATH_TEXT], vg_task *task,
                           vg_error *error)
{
    const char *name = recorded(it, "input");
    const int folder = (int)(last_component(s->model, '/') - s->model);
    for (int place = 0; name && place < 3; place++) {
        snprintf(path, PATH_TEXT, "%.*s%s", place ? folder : 0, s->model,
                 place == 2 ? last_component(name, '/') : name);
        if (reads_as_trained(path, it, task))
            return VG_OK;
    }
    return ask_for_data(s, it, error);
}

static vg_status draw_series(const vg_subject_options *s, const vg_task *task, vg_subject *it, vg_error *error)
{
    if (vg_model_metadata(it->model, "vegrad.checkpoint")) /* its weights read the standardised series */
        vg_network_to_series_units(it->network, task);
    if (steps_wanted(s, it) > it->batch.sequences[0].steps)
        return VG_FAIL(error, VG_BAD_CALL, "the series that %s was trained on has only %zu steps", s->model,
                       it->batch.sequences[0].steps);
    return draw_windows(s, steps_wanted(s, it), &it->batch, error);
}

static vg_status draw_text(const vg_subject_options *s, const char *path, vg_subject *it, vg_error *error)
{
    const bool has_window = s->window && s->window != VG_NO_INDEX;
    vg_task task;
    vg_status status =
        vg_task_text(path, recorded(it, "alphabet"), has_window ? s->window : steps_wanted(s, it), &task, error);
    if (!status)
        status = draw_examples(s, &task, it, error);
    vg_task_free(&task);
    return status;
}

static vg_status draw_from_file(const vg_subject_options *s, vg_subject *it, char path[PATH_TEXT], vg_error *error)
{
    vg_task task = {0};
    vg_status status = s->input ? VG_OK : find_data(s, it, path, &task, error);
    if (!status)
        status = it->batch.count ? draw_series(s, &task, it, error) : draw_text(s, path, it, error);
    vg_task_free(&task);
    return status;
}

vg_status subject_draw_own_task(const vg_subject_options *s, vg_subject *it, vg_error *error)
{
    const char *task = recorded(it, "task");
    char path[PATH_TEXT];
    snprintf(path, sizeof path, "%s", name_or(s->input, ""));
    const bool has_file = same_text(task, "series") || same_text(task, "text");
    const vg_status status = has_file ? draw_from_file(s, it, path, error) : draw_synthetic(s, it, error);
    if (!status)
        vg_notes_add(&it->description, "input: %zu sequence%s of %zu step%s of the model's own task, %s%s%s, seed %zu",
                     it->batch.count, plural(it->batch.count), it->batch.sequences[0].steps,
                     plural(it->batch.sequences[0].steps), task, has_file ? " from " : "", path, s->seed);
    return status;
}

vg_normalize subject_normalization(const vg_subject_options *s, const vg_subject *it)
{
    const bool is_settled = s->given.normalize || s->normalize || s->offset.count || s->scale.count;
    return (vg_normalize)(is_settled ? s->normalize : recorded_choice(it, "normalize", NORMALIZATIONS));
}

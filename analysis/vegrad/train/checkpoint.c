/* The files of `vegrad train`. A checkpoint is a model file with more in it: the options as metadata, and the trainer's
 * memory and the log as vectors. */
#include <jansson.h>
#include <string.h>
#include <sys/stat.h>

#include "train.h"

#define KEY(name) "vegrad.train." name
#define VERSION_KEY "vegrad.checkpoint"
#define VERSION "1"

/* WITH_DATA: in a checkpoint, and in a model trained on a file, which other commands then find and read alike. */
typedef enum { ALWAYS, IF_GENERATED, IN_CHECKPOINT, WITH_DATA } recorded_when;

/* The options that shape a run. */
static const struct {
    const char *key;
    recorded_when when;
} RECORDED[] = {
    {KEY("task"), ALWAYS},
    {KEY("steps"), ALWAYS},
    {KEY("shortest"), ALWAYS},
    {KEY("columns"), ALWAYS},
    {KEY("normalize"), ALWAYS},
    {KEY("batch"), ALWAYS},
    {KEY("optimizer"), ALWAYS},
    {KEY("learning-rate"), ALWAYS},
    {KEY("momentum"), ALWAYS},
    {KEY("clip"), ALWAYS},
    {KEY("clip-value"), ALWAYS},
    {KEY("truncate"), ALWAYS},
    {KEY("omega"), ALWAYS},
    {KEY("omega-form"), ALWAYS},
    {KEY("seed"), ALWAYS},
    {KEY("radius"), ALWAYS},
    {KEY("cell"), IF_GENERATED},
    {KEY("hidden"), IF_GENERATED},
    {KEY("layers"), IF_GENERATED},
    {KEY("init"), IF_GENERATED},
    {KEY("gain"), IF_GENERATED},
    {KEY("forget-bias"), IF_GENERATED},
    {KEY("chrono"), IF_GENERATED},
    {KEY("activation"), IN_CHECKPOINT},
    {KEY("gate-activation"), IN_CHECKPOINT},
    {KEY("gru-reset"), IN_CHECKPOINT},
    {KEY("leak"), IN_CHECKPOINT},
    {KEY("header"), WITH_DATA},
    {KEY("totals"), WITH_DATA},
    {KEY("decimal"), WITH_DATA},
    {KEY("gaps"), WITH_DATA},
    {KEY("log-every"), IN_CHECKPOINT},
    {KEY("updates"), IN_CHECKPOINT},
    {KEY("input"), WITH_DATA},
};

static const char *name_in(const char *key)
{
    return key + strlen(KEY(""));
}

typedef struct {
    size_t count;
    vg_metadata items[COUNT_OF(RECORDED) + 8];
} metadata;

/* Takes over `value`. It is left out if it is NULL, or a file's name that is not UTF-8. */
static void add(metadata *list, const char *key, char *value)
{
    json_t *valid = json_string(value);
    if (valid)
        list->items[list->count++] = (vg_metadata){key, value};
    else
        free(value);
    json_decref(valid);
}

static metadata describe(const train_run *run, bool for_checkpoint)
{
    const bool applies[] = {[ALWAYS] = true,
                            [IF_GENERATED] = run->settings->generated,
                            [IN_CHECKPOINT] = for_checkpoint,
                            [WITH_DATA] = for_checkpoint || run->settings->task >= TASK_SERIES};
    metadata list = {0};
    for (size_t i = 0; i < COUNT_OF(RECORDED); i++) {
        if (applies[RECORDED[i].when])
            add(&list, RECORDED[i].key, option_value(name_in(RECORDED[i].key)));
    }
    add(&list, KEY("updates-done"), text_format("%zu", vg_trainer_memory(run->trainer)->updates));
    if (applies[WITH_DATA])
        add(&list, KEY("checksum"), text_format("%lu", (unsigned long)run->task.checksum));
    if (vg_task_alphabet(&run->task))
        add(&list, ALPHABET_KEY, text_format("%s", vg_task_alphabet(&run->task)));
    return list;
}

static void write_file(const char *path, const vg_network *network, metadata *list, size_t count,
                       const vg_named_vector *vectors)
{
    vg_error error;
    FILE *file = output_open(path);
    const vg_status status =
        vg_network_write(network, &(vg_extras){list->count, list->items, count, vectors}, file, &error);
    for (size_t i = 0; i < list->count; i++)
        free((char *)list->items[i].value);
    if (status)
        fail("%s: %s", path, error.message);
    output_close(file);
}

void model_write(const train_run *run)
{
    vg_error error;
    vg_network *network;
    check(vg_network_copy(run->network, &network, &error), &error);
    vg_network_to_series_units(network, &run->task);
    metadata list = describe(run, false);
    write_file(run->settings->output, network, &list, 0, NULL);
    vg_network_free(network);
}

void checkpoint_write(const train_run *run)
{
    metadata list = describe(run, true);
    add(&list, VERSION_KEY, text_format(VERSION));
    add(&list, KEY("start-norm"), text_format("%s", NUMBER(run->start_norm)));
    const vg_trainer_state *state = vg_trainer_memory(run->trainer);
    const size_t count = run->network->parameter_count;
    const vg_named_vector vectors[] = {{"train.moments", 2 * count, state->moments},
                                       {"train.last_good", count, state->last_good},
                                       {"train.log", run->log.rows.shape[0], run->log.rows.values},
                                       {"train.curves", run->log.curves.shape[0], run->log.curves.values}};
    write_file(run->settings->checkpoint, run->network, &list, COUNT_OF(vectors), vectors);
    output_reserve(run->settings->checkpoint);
}

static double stored_number(const vg_model *checkpoint, const char *path, const char *key)
{
    const char *text = vg_model_metadata(checkpoint, key);
    double value;
    if (!text || !parse_number(text, &value) || value < 0)
        fail("the checkpoint %s is damaged: it has no number for %s", path, key);
    return value;
}

/* Beside a model that is a file, and not a device or a pipe. */
static void choose_path(train_settings *s)
{
    struct stat status;
    if (!s->checkpoint && !output_is_standard(s->output) && (stat(s->output, &status) || S_ISREG(status.st_mode))) {
        s->checkpoint = s->own_checkpoint = text_format("%s.checkpoint", s->output);
        const char *const others[] = {s->network.model, s->network.input, s->log, s->curves, s->shares};
        for (size_t i = 0; i < COUNT_OF(others); i++)
            if (others[i] && output_overwrites(s->checkpoint, others[i]))
                usage_error("the checkpoint would overwrite %s; name another with --checkpoint", others[i]);
    }
    if (s->checkpoint && output_is_standard(s->checkpoint))
        usage_error("--checkpoint needs a file");
    if (!s->checkpoint)
        options_refuse("resume checkpoint-every", "needs -o FILE or --checkpoint FILE");
}

static void restore_options(const vg_model *checkpoint, train_settings *s)
{
    for (size_t i = 0; i < COUNT_OF(RECORDED); i++) {
        const char *name = name_in(RECORDED[i].key), *stored = vg_model_metadata(checkpoint, RECORDED[i].key);
        if (!option_given(name)) {
            if (stored)
                option_assign(name, stored, NULL);
        } else if (strcmp(name, "updates") != 0 && strcmp(name, "input") != 0) { /* the data is checked, not its name */
            char *given = option_value(name);
            const bool same = stored && strcmp(stored, given) == 0;
            free(given);
            if (!same)
                usage_error("%s was made with %s--%s%s%s, and a run cannot change on its way", s->checkpoint,
                            stored ? "" : "no ", name, stored ? " " : "", stored ? stored : "");
        }
    }
    s->generated = vg_model_metadata(checkpoint, KEY("cell")) != NULL;
}

vg_model *checkpoint_open(train_settings *s)
{
    choose_path(s);
    output_reserve(s->output);
    output_reserve(s->checkpoint);
    const char *path = s->checkpoint;
    struct stat status;
    if (!path || stat(path, &status) != 0) {
        if (s->resume && !option_given("task"))
            fail("there is no checkpoint %s: the run has ended, or needs its whole command to start again", path);
        if (s->resume)
            note("there is no checkpoint %s, so the run starts from the beginning", path);
        return NULL;
    }

    vg_error error;
    vg_model *checkpoint;
    check(vg_model_open(path, &(vg_model_options){.may_fork = true}, &checkpoint, &error), &error);
    const char *version = vg_model_metadata(checkpoint, VERSION_KEY);
    if (!version)
        fail("%s exists, and is not a checkpoint", path);
    if (strcmp(version, VERSION) != 0)
        fail("%s is a checkpoint of format %s, and this vegrad reads format " VERSION, path, version);
    const double done = stored_number(checkpoint, path, KEY("updates-done"));
    if (!s->resume) {
        if (done < stored_number(checkpoint, path, KEY("updates")))
            fail("%s holds an unfinished run: carry on with --resume, or remove it to start again", path);
        vg_model_free(checkpoint);
        return NULL;
    }
    restore_options(checkpoint, s);
    if (done > (double)s->updates)
        usage_error("%s is past --updates %zu already, at update %.0f", path, s->updates, done);
    note("resuming from %s, after update %.0f", path, done);
    return checkpoint;
}

void checkpoint_read_network(vg_model *checkpoint, train_run *run)
{
    const train_settings *s = run->settings;
    run->start_norm = stored_number(checkpoint, s->checkpoint, KEY("start-norm"));
    if (s->network.model) {
        vg_network *start = make_task_and_network(s, &run->task);
        const double norm = vg_norm(start->parameter_count, start->parameters);
        vg_network_free(start);
        if (!(fabs(norm - run->start_norm) <= 1e-12 * norm))
            fail("%s did not start from these weights of %s", s->checkpoint, s->network.model);
    } else {
        make_task(s, vg_model_metadata(checkpoint, ALPHABET_KEY), &run->task);
    }
    if (run->task.checksum != stored_number(checkpoint, s->checkpoint, KEY("checksum")))
        fail("the data in %s is not what %s was trained on", s->network.input, s->checkpoint);

    vg_error error;
    size_t part;
    check(vg_model_select(checkpoint, NULL, &part, &error), &error);
    check(vg_model_network(checkpoint, part, &run->network, &error), &error);
}

/* Its size is a multiple of `unit`, or exactly that. */
static vg_array read_vector(vg_model *checkpoint, const char *path, const char *name, size_t unit, bool exactly)
{
    vg_error error;
    size_t index;
    vg_array array;
    check(vg_model_find_tensor(checkpoint, name, &index, &error), &error);
    check(vg_model_read_tensor(checkpoint, index, &array, &error), &error);
    if (array.rank != 1 || !array.shape[0] || array.shape[0] % unit || (exactly && array.shape[0] != unit))
        fail("the checkpoint %s is damaged: %s has the wrong size", path, name);
    return array;
}

static void read_into(vg_model *checkpoint, const char *path, const char *name, size_t count, double *values)
{
    vg_array array = read_vector(checkpoint, path, name, count, true);
    memcpy(values, array.values, count * sizeof *values);
    vg_array_free(&array);
}

void checkpoint_read_state(vg_model *checkpoint, train_run *run)
{
    const char *path = run->settings->checkpoint;
    vg_trainer_state *state = vg_trainer_memory(run->trainer);
    state->updates = (size_t)stored_number(checkpoint, path, KEY("updates-done"));
    read_into(checkpoint, path, "train.moments", 2 * run->network->parameter_count, state->moments);
    read_into(checkpoint, path, "train.last_good", run->network->parameter_count, state->last_good);
    run->log.rows = read_vector(checkpoint, path, "train.log", LOG_COLUMNS, false);
    run->log.curves = read_vector(checkpoint, path, "train.curves", run->settings->steps + 2, false);
}

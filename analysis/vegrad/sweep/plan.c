#include "plan.h"

#include <stdio.h>
#include <string.h>

#include "common/common.h"

void plan_options(sweep_plan *plan)
{
    static int each_column;
    *plan = (sweep_plan){.settings = vg_subject_defaults(),
                         .seed_count = 1,
                         .measuring = {.burn_in = NO_INDEX, .threshold = VG_HORIZON_THRESHOLD}};
    subject_options(&plan->settings, WITH_INPUT | WITH_JACOBIANS | WITH_BLOCK);
    option_remove("closed-loop");
    options_group("The sweep");
    option_size("burn-in=N", &plan->measuring.burn_in, 0, VG_MAX_STEPS,
                "steps at each end that the exponent leaves out (default: a tenth)");
    option_number("threshold=X", &plan->measuring.threshold, ABOVE_ZERO, 1,
                  "the horizon is the last lag whose norm is at least this");
    grid_declare(&plan->grid, &plan->settings, (const char *const[]){"select", "input", "state", "jacobians", NULL},
                 (const char *const[]){"seed", "threads", "header", "totals", "decimal", "burn-in", "threshold", NULL});
    option_make_list("seed", &plan->seeds);
    option_size("seeds=N", &plan->seed_count, 1, MAX_RUNS, "run each combination with N seeds, counting from --seed");
    each_column = NO_CHOICE;
    option_named("measure", &each_column, MEASURE_COUNT, measure_name,
                 "the columns to compute (default: all); --plot draws the first");
    option_make_list("measure", &plan->column_names);
    option_text("shard=I/N", &plan->shard_text, "do only every Nth run, from run I; 'vegrad merge' joins the N shards");
}

static sweep_shard read_shard(const char *text)
{
    if (!text)
        return (sweep_shard){0, 1};
    char first[NUMBER_TEXT] = "", second[NUMBER_TEXT] = "", more;
    double index, count;
    if (sscanf(text, "%31[0-9]/%31[0-9]%c", first, second, &more) != 2 || !parse_number(first, &index) ||
        !parse_number(second, &count) || index >= count || count > MAX_RUNS)
        usage_error("--shard takes I/N, with I from 0 to N - 1, not '%s'", text);
    return (sweep_shard){(size_t)index, (size_t)count};
}

static void choose_columns(sweep_plan *plan)
{
    const text_list names = plan->column_names;
    for (size_t i = 0; i < (names.count ? names.count : MEASURE_COUNT); i++)
        for (measure m = 0; m < MEASURE_COUNT; m++)
            if (!plan->measuring.wanted[m] &&
                (names.count ? strcmp(names.items[i], measure_name((int)m)) == 0 : m == i)) {
                plan->measuring.wanted[m] = true;
                plan->columns[plan->column_count++] = m;
            }
}

static void choose_seeds(sweep_plan *plan)
{
    plan->first_seed = plan->settings.seed;
    if (plan->seeds.count > 1) {
        options_refuse("seeds", "counts from one --seed; give it or a list of seeds, not both");
        plan->seed_count = plan->seeds.count;
    }
    if (plan->seed_count > 1 && plan->models.count && plan->settings.input)
        usage_error("a MODEL on an --input has nothing random in it, so more seeds would repeat the same run");
    if (plan->seed_count > 1 && option_given("jacobians"))
        usage_error("--jacobians has nothing random in it, so more seeds would repeat the same run");
}

static size_t seed_at(const sweep_plan *plan, size_t index)
{
    return plan->seeds.count > 1 ? (size_t)strtod(plan->seeds.items[index], NULL) : plan->first_seed + index;
}

static void describe(sweep_plan *plan, const char *name, const char *text)
{
    const size_t used = strlen(plan->description);
    snprintf(plan->description + used, sizeof plan->description - used, "%s%s%s%s%s", used ? " " : "", name ? "--" : "",
             name ? name : "", name ? " " : "", text);
}

static void add_text(sweep_plan *plan, const char *text)
{
    plan->identity.fingerprint = fingerprint_text(plan->identity.fingerprint, text);
}

static void add_file(sweep_plan *plan, const char *path)
{
    if (output_overwrites(results_path(), path) ||
        (results_plot_path() && output_overwrites(results_plot_path(), path)))
        usage_error("%s is also an input, and would be overwritten; choose another output", path);
    plan->identity.fingerprint = fingerprint_file(plan->identity.fingerprint, path);
}

static bool is_word_for_lengths(const grid_option *option, const char *value)
{
    return strcmp(option->name, "lengths") == 0 && (strcmp(value, "auto") == 0 || strcmp(value, "none") == 0);
}

/* Everything that can change a byte of the results goes into the fingerprint, and nothing else. */
static void identify(sweep_plan *plan)
{
    for (const grid_option *each = plan->grid.options; each < plan->grid.options + plan->grid.count; each++) {
        if (strcmp(each->name, "threads") == 0 || strcmp(each->name, "seed") == 0)
            continue;
        describe(plan, each->name, each->text);
        add_text(plan, each->name);
        for (size_t i = 0; i < each->values.count; i++) {
            add_text(plan, each->values.items[i]);
            if (each->is_file && !is_word_for_lengths(each, each->values.items[i]))
                add_file(plan, each->values.items[i]);
        }
    }
    describe(plan, "seed", NUMBER((double)plan->first_seed));
    describe(plan, "seeds", NUMBER((double)plan->seed_count));
    add_text(plan, NUMBER((double)plan->seed_count));
    for (size_t i = 0; i == 0 || i < plan->seeds.count; i++)
        add_text(plan, NUMBER((double)seed_at(plan, i)));
    for (size_t i = 0; i < plan->column_count; i++)
        add_text(plan, measure_name((int)plan->columns[i]));
    for (size_t i = 0; i < plan->models.count; i++) {
        describe(plan, NULL, plan->models.items[i]);
        add_text(plan, plan->models.items[i]);
        add_file(plan, plan->models.items[i]);
    }
}

void plan_complete(sweep_plan *plan, text_list models)
{
    plan->models = models;
    plan->shard = read_shard(plan->shard_text);
    subject_check_options(&plan->settings, models.count ? models.items[0] : NULL);
    choose_columns(plan);
    choose_seeds(plan);
    grid_collect(&plan->grid, MAX_RUNS);
    const double runs = fmax(1, (double)models.count) * (double)plan->grid.points * (double)plan->seed_count;
    if (runs > MAX_RUNS)
        usage_error("%.0f runs is past the limit of %d", runs, MAX_RUNS);
    plan->identity.runs = (size_t)runs;
    identify(plan);
}

vg_subject_options plan_settings(const sweep_plan *plan, size_t run)
{
    const size_t point = run / plan->seed_count;
    vg_subject_options settings = plan->settings;
    grid_assign(&plan->grid, point, &settings);
    settings.seed = seed_at(plan, run % plan->seed_count);
    settings.model = plan->models.count ? plan->models.items[point / plan->grid.points] : NULL;
    return settings;
}

const char *plan_value(const sweep_plan *plan, const grid_option *axis, size_t run)
{
    return grid_value(axis, run / plan->seed_count);
}

void plan_blame(const sweep_plan *plan, size_t run, vg_error *error)
{
    const vg_subject_options settings = plan_settings(plan, run);
    char *words = text_format("--seed %zu", settings.seed);
    for (size_t i = plan->grid.count; i-- > 0;) {
        const grid_option *axis = &plan->grid.options[i];
        if (axis->is_axis && axis->values.count > 1) {
            char *more = text_format("--%s %s %s", axis->name, plan_value(plan, axis, run), words);
            free(words);
            words = more;
        }
    }
    vg_error_set(error, "run %zu (%s%s%s): %s", run, settings.model ? settings.model : "", settings.model ? " " : "",
                 words, error->message);
    free(words);
}

/* Prints the assumptions that no run before has made. */
static void rehearse_run(const sweep_plan *plan, size_t run, vg_notes *first)
{
    const vg_subject_options settings = plan_settings(plan, run);
    vg_subject it;
    vg_error error;
    const vg_status status = build_one_recurrence(&settings, &it, &error);
    for (size_t i = 0; !status && i < it.assumptions.count; i++)
        if (!strstr(first->text, it.assumptions.items[i])) {
            note("assumed of %s: %s", settings.model ? settings.model : settings.input, it.assumptions.items[i]);
            vg_notes_add(first, "%s", it.assumptions.items[i]);
        }
    vg_subject_free(&it);
    if (status)
        plan_blame(plan, run, &error);
    check(status, &error);
}

void plan_rehearse(const sweep_plan *plan)
{
    const vg_subject_options settings = plan_settings(plan, 0);
    vg_subject it;
    note("sweep: %zu run%s, of which the first is", plan->identity.runs, plural(plan->identity.runs));
    subject_load(&settings, &it);
    vg_notes said = {0};
    for (size_t i = 0; i < it.assumptions.count; i++)
        vg_notes_add(&said, "%s", it.assumptions.items[i]);
    const bool several_recurrences = it.part_count > 1;
    vg_subject_free(&it);
    for (size_t i = several_recurrences ? 0 : 1; i < plan->models.count; i++)
        rehearse_run(plan, i * plan->grid.points * plan->seed_count, &said);
    for (const grid_option *axis = plan->grid.options; axis < plan->grid.options + plan->grid.count; axis++)
        for (size_t i = 1; !axis->is_number && i < axis->values.count; i++)
            rehearse_run(plan, i * axis->stride * plan->seed_count, &said);
}

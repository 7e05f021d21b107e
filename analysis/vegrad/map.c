/* vegrad map: the norm between any two steps, and each unit's saturation or value at each step. */
#include "commands.h"
#include "shared/curve_family.h"
#include "shared/parts.h"
#include "shared/report_figures.h"

static const command_help HELP = {
    .operands = "[MODEL]",
    .max_operands = 1,
    .summary =
        "Prints the norm of ∂h_t/∂s_k for every pair of steps in a window, or each unit's slope, value or state\n"
        "at each step, as CSV. --plot draws a heat map.",
    .examples = "vegrad map --gain 1.5 -o norms.csv --plot norms.png\n"
                "vegrad map --gain 3 --show saturation -o units.csv --plot saturation.png\n"
                "vegrad map model.pt --input series.csv --show gates --from 20 --to 80 --plot gates.png",
};

enum { NORMS, SATURATION, GATES, STATE };
enum { DEFAULT_STEPS = 200, FIGURE_STEPS = 60, FIGURE_SIZE = 512 };

static const char UNIT_COLUMNS[] = "part,sequence,layer,gate,t,unit,value,log10_slope";
static const char *const COLUMNS[] = {[NORMS] = "part,sequence,t,k,lag,log10_norm,norm",
                                      [SATURATION] = UNIT_COLUMNS,
                                      [GATES] = UNIT_COLUMNS,
                                      [STATE] = "part,sequence,layer,t,unit,value"};

/* Steps `first` to `last` of one part. Either table may be NULL. */
typedef struct {
    const vg_subject *it;
    size_t part, first, last;
    const vg_trajectory *trajectory;
    table *rows, *heat;
    size_t skipped; /* steps before the trajectory's own */
} view;

static void begin_row(const view *v)
{
    table_text(v->rows, v->it->parts[v->part].name);
    table_size(v->rows, v->it->batch.first);
}

static void note_missing_steps(const view *v, size_t side, const double *norms)
{
    size_t missing = 0;
    for (size_t i = !v->first; i < side; i++)
        missing += isnan(norms[i * side + i]) != 0;
    if (missing == side - !v->first)
        fail("the model has no output at steps %zu to %zu, as it takes no input so short", v->first, v->last);
    if (missing)
        note("the map leaves out %zu step%s, as the model takes no input that ends there", missing, plural(missing));
}

/* Where an output saturates, its whole row of ∂y_t/∂x_k is small, and would hide how far back each output looks. */
static void scale_rows(size_t side, double *log10_norms)
{
    for (double *row = log10_norms; row < log10_norms + side * side; row += side) {
        double largest = -INFINITY;
        for (size_t k = 0; k < side; k++)
            largest = fmax(largest, row[k]);
        for (size_t k = 0; isfinite(largest) && k < side; k++)
            row[k] -= largest;
    }
}

static void map_norms(const view *v, const vg_curve_options *options)
{
    vg_error error;
    const size_t side = v->last - v->first + 1;
    double *norms = allocate(side * side, sizeof *norms);
    check(vg_norm_map(v->trajectory, options, v->first - v->skipped, v->last - v->skipped, norms, &error), &error);
    if (v->rows && options->block == VG_BLOCK_INPUT)
        note_missing_steps(v, side, norms);
    for (size_t i = 0; v->rows && i < side; i++)
        for (size_t j = 0; j <= i; j++) {
            if (isnan(norms[i * side + j]))
                continue;
            begin_row(v);
            table_size(v->rows, v->first + i);
            table_size(v->rows, v->first + j);
            table_size(v->rows, i - j);
            table_number(v->rows, rounded(norms[i * side + j], 1e-12));
            table_power(v->rows, norms[i * side + j]);
        }
    const heat_axis steps = {side, (double)v->first, 1};
    if (v->heat && options->block == VG_BLOCK_INPUT)
        scale_rows(side, norms);
    if (v->heat)
        heat_panel(v->heat, v->it->parts[v->part].name, steps, steps, norms);
    free(norms);
}

static size_t level_of(const vg_system_info *info, size_t layer)
{
    return layer + (info->network ? info->network->layers[info->recurrence.first].spec.level : 0);
}

static void map_entries(const view *v, size_t layer, vg_slice entries)
{
    const vg_system_info *info = vg_trajectory_describe(v->trajectory);
    const size_t level = level_of(info, layer), steps = v->last - v->first + 1;
    double *state = allocate(info->state_size, sizeof *state);
    double *drawn = allocate(v->heat ? entries.size * steps : 1, sizeof *drawn); /* (entries, steps) */
    for (size_t t = v->first; t <= v->last; t++) {
        if (!vg_trajectory_state(v->trajectory, t - v->skipped, state))
            fail("%s shows no state", v->it->parts[v->part].name);
        for (size_t unit = 0; unit < entries.size; unit++) {
            if (v->heat)
                drawn[unit * steps + t - v->first] = state[entries.first + unit];
            begin_row(v);
            table_size(v->rows, level);
            table_size(v->rows, t);
            table_size(v->rows, unit);
            table_number(v->rows, state[entries.first + unit]);
        }
    }
    char *label = gate_label(v->it, v->part, level, info->memory.size ? "c" : "state");
    if (v->heat)
        heat_panel(v->heat, label, (heat_axis){steps, (double)v->first, 1}, (heat_axis){entries.size, 0, 1}, drawn);
    free(label);
    free(drawn);
    free(state);
}

/* A network's layers stand apart, each with the last of its state: c in an LSTM, and otherwise h. */
static void map_state(const view *v)
{
    const vg_system_info *info = vg_trajectory_describe(v->trajectory);
    if (!info->network)
        map_entries(v, 0, (vg_slice){0, info->state_size});
    for (size_t l = 0, end = 0; info->network && l < info->layer_count; l++) {
        const vg_layer *layer = &info->network->layers[info->recurrence.first + l];
        end += layer->state_size;
        map_entries(v, l, (vg_slice){end - layer->spec.hidden, layer->spec.hidden});
    }
}

static void map_signal(const view *v, size_t index, int show)
{
    const vg_system_info *info = vg_trajectory_describe(v->trajectory);
    const vg_signal *signal = &info->signals[index];
    const size_t level = level_of(info, signal->layer);
    const size_t units = signal->units, first = v->first ? v->first : 1, steps = v->last - first + 1;
    const char *name = signal->name;
    double *values = allocate(2 * units, sizeof *values), *slopes = values + units;
    double *drawn = allocate(v->heat ? units * steps : 1, sizeof *drawn); /* (units, steps) */
    for (size_t t = first; t <= v->last; t++) {
        vg_error error;
        check(vg_trajectory_signal(v->trajectory, index, t - v->skipped, values, slopes, &error), &error);
        for (size_t unit = 0; v->heat && unit < units; unit++)
            drawn[unit * steps + t - first] = show == GATES ? values[unit] : slopes[unit];
        for (size_t unit = 0; v->rows && unit < units; unit++) {
            begin_row(v);
            table_size(v->rows, level);
            table_text(v->rows, name);
            table_size(v->rows, t);
            table_size(v->rows, unit);
            TABLE_NUMBERS(v->rows, values[unit], rounded(slopes[unit], 1e-12));
        }
    }
    char *label = gate_label(v->it, v->part, level, name);
    if (v->heat)
        heat_panel(v->heat, label, (heat_axis){steps, (double)first, 1}, (heat_axis){units, 0, 1}, drawn);
    free(label);
    free(drawn);
    free(values);
}

static void map_part(view v, int show, const vg_curve_options *options)
{
    const size_t signals = vg_trajectory_describe(v.trajectory)->signal_count;
    if (show == NORMS)
        map_norms(&v, options);
    if (show == STATE)
        map_state(&v);
    for (size_t i = 0; show != NORMS && show != STATE && i < signals; i++)
        map_signal(&v, i, show);
}

static figure close_heat(table *heat, const char *path, const vg_subject *it, int show)
{
    static const char *const kinds[] = {
        [NORMS] = "norms", [SATURATION] = "saturation", [GATES] = "gates", [STATE] = "gates"};
    table_close(heat);
    return titled_figure("heat.gp", path, it->title, kinds[show], vg_block_name(it->block));
}

static figure cheap_figure(const vg_subject *it, size_t part, size_t threads, int show)
{
    vg_trajectory *trajectory = first_trajectory(it, part);
    const bool costly = show == NORMS && vg_trajectory_state_size(trajectory) > FIGURE_SIZE / 2; /* steps² · size³ */
    const size_t steps = costly ? FIGURE_STEPS / 3 : FIGURE_STEPS;
    const size_t last = vg_trajectory_steps(trajectory), first = last > steps ? last - steps : 0;
    figure result = {0};
    if (show == NORMS ? vg_trajectory_state_size(trajectory) <= FIGURE_SIZE
                      : vg_trajectory_describe(trajectory)->signal_count > 0) {
        const char *path;
        table *heat = heat_open(&path);
        map_part((view){it, part, first, last, trajectory, NULL, heat, 0}, show,
                 &(vg_curve_options){.block = it->block, .threads = threads});
        result = close_heat(heat, path, it, show);
    }
    vg_trajectory_free(trajectory);
    return result;
}

figure norm_map_figure(const vg_subject *it, size_t part, size_t threads)
{
    return cheap_figure(it, part, threads, NORMS);
}

figure saturation_figure(const vg_subject *it, size_t part, size_t threads)
{
    return cheap_figure(it, part, threads, SATURATION);
}

/* Fills in the ends that were not given. */
static void choose_window(size_t steps, int show, size_t *first, size_t *last)
{
    if (*last != NO_INDEX && *last > steps)
        usage_error("--to %zu is past the last step, %zu", *last, steps);
    *last = *last == NO_INDEX ? steps : *last;
    if (*first == NO_INDEX) {
        *first = *last > DEFAULT_STEPS ? *last - DEFAULT_STEPS : 0;
        if (*first)
            note("the window is steps %zu to %zu; --from and --to move it", *first, *last);
    }
    if (*first + (show == NORMS) > *last)
        usage_error("--from %zu does not come before step %zu, where the window ends", *first, *last);
    if (show == NORMS && *last - *first > VG_MAX_MAP_STEPS)
        usage_error("a window of %zu steps is past the limit of %d", *last - *first, VG_MAX_MAP_STEPS);
}

int command_map(int argc, char **argv)
{
    vg_subject_options settings = vg_subject_defaults();
    int show = NORMS;
    vg_method method = VG_METHOD_FAST;
    view v = {.first = NO_INDEX, .last = NO_INDEX};
    options_group("Map");
    option_choice("show=norms|saturation|gates|state", &show, "norms by pair of steps, or the rest by unit and step");
    option_size("from=K", &v.first, 0, VG_MAX_STEPS, "the window's first step (default: 200 before its last)");
    option_size("to=T", &v.last, 1, VG_MAX_STEPS, "the window's last step (default: the sequence's)");
    subject_options(&settings, WITH_INPUT | WITH_JACOBIANS | WITH_BLOCK);
    method_option(&method);
    results_options();
    subject_parse(argc, argv, &HELP, &settings);
    if (show != NORMS)
        options_refuse("jacobians block method", "applies to --show norms only");

    vg_subject it;
    subject_load(&settings, &it);
    note_first_sequence(&it);
    choose_window(it.batch.sequences->steps, show, &v.first, &v.last);
    const char *path = NULL;
    v.it = &it;
    v.heat = results_plot_path() ? heat_open(&path) : NULL;
    v.rows = table_open(results_path(), COLUMNS[show]);
    const vg_curve_options options = {
        .block = it.block, .method = method, .threads = settings.threads, .progress = progress_start("map")};
    if (show == NORMS)
        advise_estimate(it.parts->system, &options);
    if (method >= VG_METHOD_ESTIMATE && vg_estimate_pays(it.parts->system, it.block))
        note("the norms are estimates, usually less than %g decades below the true ones", VG_ESTIMATE_TOLERANCE);
    for (; v.part < it.part_count; v.part++) {
        progress_part(v.part, it.part_count);
        vg_error error;
        vg_trajectory *trajectory;
        v.skipped = v.first ? v.first - 1 : 0;
        check(
            vg_system_run_window(it.parts[v.part].system, it.batch.sequences, &v.skipped, v.last, &trajectory, &error),
            &error);
        v.trajectory = trajectory;
        map_part(v, show, &options);
        vg_trajectory_free(trajectory);
    }
    progress_clear();
    table_close(v.rows);
    if (v.heat) {
        const figure drawing = close_heat(v.heat, path, &it, show);
        results_draw(&drawing);
    }
    vg_subject_free(&it);
    return EXIT_SUCCESS;
}

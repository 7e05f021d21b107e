/* vegrad gradient: the gradient of one loss, or of the head's output, beside the worst case. */
#include <string.h>

#include "commands.h"
#include "shared/parts.h"
#include "shared/report_figures.h"

static const command_help HELP = {
    .operands = "[MODEL]",
    .max_operands = 1,
    .summary = "Prints the norms of ∂L/∂h_k and ∂L/∂x_k at each lag, beside the worst case, as CSV, and suggests how\n"
               "many past steps of input to keep. --adjoint gives ∂L/∂h_T. Without it L is the output y_T of the\n"
               "model, through its own head, or the sum of h_T where no head is known.",
    .examples = "vegrad gradient model.keras --input windows.npy -o gradient.csv --plot gradient.png\n"
                "vegrad gradient model.pt --input batch.npy --adjoint dloss_dh.npy",
};

static const char COLUMNS[] = "part,sequence,lag,k,log10_hidden,log10_input,log10_state,log10_worst_case";

#define DEFAULT_SHARE 0.99

enum { HIDDEN, INPUT, STATE, WORST_CASE, SERIES };

/* One part's gradients, one for each sequence. */
typedef struct {
    const vg_subject *it;
    size_t part;
    vg_array adjoint; /* (rows, width) */
    bool row_each;    /* each sequence has a row of its own; otherwise each takes all the rows */
    bool by_graph;    /* the gradients have come through the graph, and there is no adjoint */
    bool reads_more;  /* L does not depend on h_T alone, so the curve gives no worst case */
    bool skips_worst_case;
    vg_gradient *gradients;
    double *outputs; /* (sequences, width): h_T, unless `by_graph` */
    vg_curve *curves;
    const vg_curve *known; /* the same curves, if the caller has them already; or NULL */
    vg_window by_gradient;
    bool has_one_length; /* the model takes no shorter input */
    size_t window;       /* that leaves the output unchanged, or 0 */
} study;

static const vg_layer *top_layer(const vg_subject *it, size_t part)
{
    return &it->network->layers[it->parts[part].recurrence.first + it->parts[part].recurrence.count - 1];
}

static bool is_whole_model(const vg_subject *it)
{
    return it->stack || (it->model && !it->network);
}

static size_t output_width(const vg_subject *it, size_t part)
{
    return vg_system_describe(it->parts[part].system)->outputs;
}

static bool is_on_top(const vg_subject *it, size_t part)
{
    return !it->network || top_layer(it, part)->spec.level == top_layer(it, it->part_count - 1)->spec.level;
}

static vg_array new_adjoint(size_t rows, size_t width)
{
    return (vg_array){.rank = 2, .shape = {rows, width}, .values = allocate(rows * width, sizeof(double))};
}

/* The file is [H], or a row for each sequence. Both directions of a level stand side by side in H. */
static void take_given(study *s, const vg_subject_options *settings, const char *path, const vg_array *given)
{
    const vg_subject *it = s->it;
    const size_t width = output_width(it, s->part), count = vg_array_count(given);
    const bool tops_network = it->network && top_layer(it, s->part)->spec.level ==
                                                 it->network->layers[it->network->layer_count - 1].spec.level;
    const size_t level_width = tops_network ? it->network->top_width : width * it->part_count;
    const size_t last = given->rank ? given->shape[given->rank - 1] : 1;
    const bool is_column = last == 1 && width > 1;
    const size_t columns = is_column ? count : last, rows = columns ? count / columns : 0;
    char shape[VG_SHAPE_TEXT];
    vg_format_shape(given->rank, given->shape, shape);
    if (columns != level_width && (columns != width || it->part_count > 1))
        fail("%s: the shape is %s, but h_T has %zu entries", path, shape, it->part_count > 1 ? level_width : width);
    const bool picked = settings->sequence != NO_INDEX && rows > 1;
    if (picked ? rows <= it->batch.first : rows != 1 && rows != it->batch.count)
        fail("%s: the shape is %s, but it takes one row, or one for each of the input's sequences", path, shape);

    s->row_each = rows > 1;
    s->adjoint = new_adjoint(s->row_each ? it->batch.count : 1, width);
    const size_t column = columns > width && top_layer(it, s->part)->spec.backward ? columns - width : 0;
    for (size_t i = 0; i < s->adjoint.shape[0]; i++)
        memcpy(s->adjoint.values + i * width, given->values + (picked ? it->batch.first : i) * columns + column,
               width * sizeof(double));
}

static void free_gradients(study *s)
{
    for (size_t i = 0; s->gradients && i < s->it->batch.count; i++)
        vg_gradient_free(&s->gradients[i]);
    free(s->gradients);
    s->gradients = NULL;
}

static bool take_graph(study *s)
{
    vg_error error;
    bool reads_last;
    s->gradients = allocate(s->it->batch.count, sizeof *s->gradients);
    s->by_graph = !vg_subject_head_gradients(s->it, s->part, s->gradients, &reads_last, &error);
    s->reads_more = s->by_graph && !reads_last;
    if (!s->by_graph) {
        note("the head is left out: %s", error.message);
        free_gradients(s);
    }
    return s->by_graph;
}

/* False where no head is known to read this part. */
static bool take_head(study *s)
{
    const vg_subject *it = s->it;
    if (it->has_head)
        return take_graph(s);
    if (!is_whole_model(it))
        return it->network && !vg_head_adjoint(it->network, it->parts[s->part].recurrence, &s->adjoint, NULL);
    const size_t width = output_width(it, s->part);
    s->adjoint = new_adjoint(width, width);
    for (size_t j = 0; j < width; j++)
        s->adjoint.values[j * width + j] = 1;
    return true;
}

static void take_sum(study *s)
{
    s->adjoint = new_adjoint(1, output_width(s->it, s->part));
    for (size_t j = 0; j < s->adjoint.shape[1]; j++)
        s->adjoint.values[j] = 1;
}

static void measure(study *s, size_t threads, vg_progress progress)
{
    const vg_system *system = s->it->parts[s->part].system;
    const vg_batch *batch = &s->it->batch;
    s->reads_more |= is_whole_model(s->it);
    s->skips_worst_case |= s->reads_more;
    const bool needs_curves = !s->known && !s->skips_worst_case;
    vg_error error;
    if (!s->by_graph) {
        s->outputs = allocate(batch->count * s->adjoint.shape[1], sizeof *s->outputs);
        const vg_gradient_options options = {.outputs = s->outputs,
                                             .adjoint = s->adjoint.values,
                                             .rows = s->adjoint.shape[0],
                                             .width = s->adjoint.shape[1],
                                             .row_each = s->row_each,
                                             .threads = threads,
                                             .progress = needs_curves ? (vg_progress){0} : progress};
        s->gradients = allocate(batch->count, sizeof *s->gradients);
        check(vg_system_gradients(system, batch->sequences, batch->count, &options, s->gradients, &error), &error);
    }
    s->curves = allocate(batch->count, sizeof *s->curves);
    const vg_curve_options options = {.threads = threads, .progress = progress};
    if (needs_curves)
        check(vg_system_curves(system, batch->sequences, batch->count, &options, s->curves, &error), &error);
}

static void free_study(study *s)
{
    for (size_t i = 0; s->curves && i < s->it->batch.count; i++)
        vg_curve_free(&s->curves[i]);
    free_gradients(s);
    free(s->curves);
    free(s->outputs);
    vg_array_free(&s->adjoint);
}

static double value_at(const study *s, size_t sequence, size_t series, size_t lag)
{
    const vg_gradient *g = &s->gradients[sequence];
    if (lag > g->max_lag || (series == WORST_CASE && s->skips_worst_case))
        return NAN;
    if (series == WORST_CASE) { /* ‖∂L/∂h_T‖ ‖P_k‖ */
        const vg_curve *curve = &(s->known ? s->known : s->curves)[sequence];
        const double worst = g->log10_state[0] + curve->log10_norm[lag];
        return curve->uncertainty[lag] > 0 ? vg_right_digits(worst, curve->uncertainty[lag]) : worst;
    }
    return (series == HIDDEN ? g->log10_hidden : series == INPUT ? g->log10_input : g->log10_state)[lag];
}

static void write_gradients(table *rows, const study *s)
{
    const vg_batch *batch = &s->it->batch;
    for (size_t i = 0; i < batch->count; i++)
        for (size_t lag = 0; lag <= s->gradients[i].max_lag; lag++) {
            table_text(rows, s->it->parts[s->part].name);
            table_size(rows, batch->first + i);
            table_size(rows, lag);
            table_size(rows, s->gradients[i].max_lag - lag);
            for (size_t series = 0; series < SERIES; series++)
                table_optional(rows, value_at(s, i, series, lag));
        }
}

static bool reads_the_input(const study *s)
{
    const vg_network *network = s->it->network;
    if (is_whole_model(s->it))
        return true;
    const vg_front_end *front = s->by_graph ? &s->it->source->front_end : NULL;
    if (front && (s->reads_more || (front->other && !front->only_masks)))
        return false;
    return network && network->layers[s->it->parts[s->part].recurrence.first].spec.level == 0;
}

/* Only where the part's input is the model's. A window is one that the model has been run on. */
static void find_window(study *s, double share, size_t threads)
{
    if (!reads_the_input(s))
        return;
    const vg_batch *batch = &s->it->batch;
    vg_error error;
    check(vg_gradient_window(s->gradients, batch->count, share, &s->by_gradient, &error), &error);
    if (!s->by_gradient.steps)
        return;
    vg_memory *memory;
    const vg_memory_options options = {.padding = batch->padding, .threads = threads, .outputs = s->outputs};
    vg_status status =
        vg_memory_create(s->it->parts[s->part].system, batch->sequences, batch->count, &options, &memory, &error);
    if (!status)
        status = vg_memory_window(memory, s->by_gradient.steps, &s->window, &error);
    vg_memory_free(memory);
    s->has_one_length = status == VG_BAD_DATA && is_whole_model(s->it);
    if (!s->has_one_length)
        check(status, &error);
}

static char *window_advice(const study *s, double share)
{
    const size_t steps = s->by_gradient.steps;
    if (s->by_graph && !reads_the_input(s))
        return text_format("x is this part's own input. For the model's, and a window, give --select model.");
    if (!steps)
        return reads_the_input(s) ? text_format("No gradient reaches the input, at any step.") : NULL;
    const char *end = s->it->network && top_layer(s->it, s->part)->spec.backward ? "first" : "last";
    const char *doubt = s->by_gradient.complete
                            ? "But the output still depends on the other steps, so do not cut them off."
                            : "It has not died out by then: try longer sequences too.";
    if (s->has_one_length)
        doubt = "The model takes no shorter input, so no window was tried.";
    char *outcome = s->window ? text_format("On the %s %zu alone the output is unchanged, to %g%% of its spread, which "
                                            "suggests a window of %zu for these weights; the task may need more.",
                                            end, s->window, 100 * VG_UNCHANGED, s->window)
                              : text_format("%s", doubt);
    char *advice = text_format("The %s %zu step%s %g%% of the gradient to the input. %s", end, steps,
                               steps > 1 ? "s hold" : " holds", 100 * share, outcome);
    free(outcome);
    return advice;
}

static double median_at(const study *s, size_t series, size_t lag, double *values)
{
    size_t count = 0;
    for (size_t i = 0; i < s->it->batch.count; i++)
        count += isnan(values[count] = value_at(s, i, series, lag)) ? 0 : 1;
    return vg_median(count, values);
}

static void write_medians(table *rows, const study *s)
{
    const vg_batch *batch = &s->it->batch;
    double *values = allocate(batch->count, sizeof *values);
    size_t last = 0;
    for (size_t i = 0; i < batch->count; i++)
        last = batch->sequences[i].steps > last ? batch->sequences[i].steps : last;
    for (size_t lag = 0; lag <= last; lag = next_drawn_lag(lag, last)) {
        table_text(rows, s->it->parts[s->part].name);
        table_size(rows, lag);
        for (size_t series = 0; series < SERIES; series++)
            table_number(rows, median_at(s, series, lag, values));
        table_size(rows, s->window);
    }
    free(values);
}

/* `target` is "L" or "y_T". */
static figure studies_figure(const study *studies, size_t count, const char *target)
{
    const char *path = scratch_path(NULL);
    table *rows = table_open(path, "part,lag,log10_hidden,log10_input,log10_state,log10_worst_case,window");
    for (size_t i = 0; i < count; i++)
        write_medians(rows, &studies[i]);
    table_close(rows);
    return titled_figure("gradient.gp", path, studies->it->title, target, NUMBER((double)studies->it->batch.count));
}

figure head_gradient_figure(const vg_subject *it, size_t part, const vg_curve *curves, size_t threads, char **advice)
{
    study s = {.it = it, .part = part, .known = curves};
    *advice = NULL;
    if (is_whole_model(it) || !take_head(&s))
        return (figure){0};
    measure(&s, threads, (vg_progress){0});
    find_window(&s, DEFAULT_SHARE, threads);
    *advice = window_advice(&s, DEFAULT_SHARE);
    const figure result = studies_figure(&s, 1, "y_T");
    free_study(&s);
    return result;
}

/* Makes a study of each part that the loss reads, and says what the loss is. Returns their number. */
static size_t plan(const vg_subject *it, const vg_subject_options *settings, const char *path, study *studies,
                   bool *by_head)
{
    vg_error error;
    vg_array given = {0};
    vg_notes notes = {0};
    if (path) {
        vg_array_options options = vg_subject_array_options(settings, &notes);
        options.columns = NULL;
        options.width = output_width(it, it->part_count - 1);
        check(vg_array_read(path, &options, &given, &error), &error);
        notes_print(&notes);
    }
    size_t count = 0;
    for (size_t part = 0; part < it->part_count; part++) {
        if (!is_on_top(it, part)) {
            note("%s is left out, since the loss does not read it; --layer picks it", it->parts[part].name);
            continue;
        }
        study *s = &studies[count++];
        *s = (study){.it = it, .part = part};
        *by_head = !path && take_head(s);
        if (path)
            take_given(s, settings, path, &given);
        else if (!*by_head)
            take_sum(s);
    }
    vg_array_free(&given);
    if (*by_head && (it->has_head || is_whole_model(it)))
        note("L is y_T, the model's output");
    else if (*by_head)
        note("L is y_T, the output of the head%s%s", it->source ? " " : "", it->source ? it->source->readout : "");
    else if (!path)
        note("L is the sum of h_T, since no head is known to read it; --adjoint gives another ∂L/∂h_T");
    return count;
}

int command_gradient(int argc, char **argv)
{
    vg_subject_options settings = vg_subject_defaults();
    const char *adjoint = NULL;
    double share = DEFAULT_SHARE;
    bool worst_case = false;
    options_group("Gradient");
    option_input_file("adjoint=FILE", &adjoint, "∂L/∂h_T as CSV or NPY: [H], or [B, H] for each sequence");
    option_number("share=S", &share, 0.01, 1 - 1e-9, "the share of the input's gradient that the window must hold");
    option_flag("worst-case", &worst_case, "give the worst case for a wide layer too, where it takes far longer");
    subject_options(&settings, WITH_INPUT | WITH_JACOBIANS | WITH_READOUT);
    results_options();
    const text_list operands = options_parse(argc, argv, &HELP);
    if (adjoint) {
        settings.with_readout = false;
        option_remove("header"); /* they apply to the adjoint too, and so no longer need --input */
        option_remove("decimal");
    }
    settings.needs_head = !adjoint;
    subject_check_options(&settings, operands.count ? operands.items[0] : NULL);

    vg_subject it;
    subject_load(&settings, &it);
    study *studies = allocate(it.part_count, sizeof *studies);
    bool by_head = false;
    const size_t count = plan(&it, &settings, adjoint, studies, &by_head);
    const vg_progress progress = progress_start("gradient");
    for (size_t i = 0; i < count; i++) {
        progress_part(i, count);
        studies[i].skips_worst_case =
            !worst_case && vg_estimate_pays(it.parts[studies[i].part].system, VG_BLOCK_OUTPUT);
        if (studies[i].skips_worst_case)
            note("the worst case is left out, since it would take far longer; --worst-case adds it");
        measure(&studies[i], settings.threads, progress);
        find_window(&studies[i], share, settings.threads);
    }
    progress_clear();

    table *rows = table_open(results_path(), COLUMNS);
    for (size_t i = 0; i < count; i++)
        write_gradients(rows, &studies[i]);
    table_close(rows);
    if (results_plot_path()) {
        const figure drawing = studies_figure(studies, count, by_head ? "y_T" : "L");
        results_draw(&drawing);
    }
    for (size_t i = 0; i < count; i++) {
        char *advice = window_advice(&studies[i], share);
        if (advice)
            note("%s: %s", it.parts[studies[i].part].name, advice);
        free(advice);
        free_study(&studies[i]);
    }
    free(studies);
    vg_subject_free(&it);
    return EXIT_SUCCESS;
}

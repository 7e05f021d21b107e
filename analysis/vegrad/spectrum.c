/* vegrad spectrum: eigenvalues, singular values and pseudospectra of each gate's W_hh, or of one step's Jacobian. */
#include "commands.h"
#include "shared/parts.h"
#include "shared/report_figures.h"

static const command_help HELP = {
    .operands = "[MODEL]",
    .max_operands = 1,
    .summary = "Prints the eigenvalues, singular values and departure from normality of each gate's W_hh, as CSV.\n"
               "With --step, or where there is no W_hh, it takes the Jacobian of one step instead. A cell is empty\n"
               "where rounding would decide its value.",
    .examples = "vegrad spectrum --radius 0.9 --plot eigenvalues.png\n"
                "vegrad spectrum model.pt --pseudospectra -o grid.csv --plot pseudospectra.png\n"
                "vegrad spectrum model.pt --input series.csv --step 30",
};

static const char COLUMNS[] = "part,layer,gate,index,real,imaginary,modulus,uncertainty,singular_value,departure";
static const char GRID_COLUMNS[] = "part,layer,gate,real,imaginary,sigma_min,noise_floor";

enum { LARGEST_FOR_FIGURE = 1024, LARGEST_FOR_GRID_FIGURE = 256, FIGURE_POINTS = 61 };

typedef struct {
    const char *part, *gate;
    char *label;
    double layer; /* NaN for a Jacobian */
    size_t size;
    double *values; /* (size, size); of a Jacobian, only for pseudospectra */
    vg_spectrum spectrum;
} matrix;

typedef struct {
    size_t count;
    matrix *items;
} matrix_list;

static matrix *add_matrix(matrix_list *list, matrix added)
{
    list->items = reallocate(list->items, list->count + 1, sizeof *list->items);
    list->items[list->count] = added;
    return &list->items[list->count++];
}

static void add_gates(matrix_list *list, const vg_subject *it, size_t part)
{
    const vg_recurrence recurrence = it->parts[part].recurrence;
    for (size_t l = 0; l < recurrence.count; l++) {
        const vg_layer *layer = &it->network->layers[recurrence.first + l];
        for (size_t gate = 0; gate < vg_cell_gate_count(layer->spec.cell); gate++) {
            const char *name = vg_cell_gate_name(layer->spec.cell, gate);
            const matrix described = {.part = it->parts[part].name,
                                      .gate = name,
                                      .label = gate_label(it, part, layer->spec.level,
                                                          vg_cell_gate_count(layer->spec.cell) == 1 ? "W_hh" : name),
                                      .layer = (double)layer->spec.level,
                                      .size = layer->spec.hidden,
                                      .values = allocate(layer->spec.hidden * layer->spec.hidden, sizeof(double))};
            vg_layer_gate_matrix(layer, gate, add_matrix(list, described)->values);
        }
    }
}

static vg_status write_jacobian(const vg_trajectory *trajectory, size_t step, matrix *m, vg_error *error)
{
    if (vg_trajectory_describe(trajectory)->is_complex)
        return VG_FAIL(error, VG_UNSUPPORTED, "pseudospectra are for real matrices, and this Jacobian is complex");
    if (m->size > VG_MAX_HIDDEN)
        return VG_FAIL(error, VG_LIMIT, "pseudospectra of size %zu are past the limit of %d", m->size, VG_MAX_HIDDEN);
    vg_product *product;
    vg_status status = vg_product_create(trajectory, VG_BLOCK_STATE, step, &product, error);
    if (!status && (vg_product_step(product) || !(status = vg_product_status(product, error)))) {
        m->values = allocate(m->size * m->size, sizeof(double));
        const double scale = exp2(round(vg_product_matrix(product, m->values) / log10(2)));
        for (size_t i = 0; i < m->size * m->size; i++)
            m->values[i] *= scale;
    }
    vg_product_free(product);
    return status;
}

/* J_t of the whole state; a `step` of 0 means T. */
static vg_status add_jacobian(matrix_list *list, const vg_subject *it, size_t part, size_t step, bool grids,
                              vg_error *error)
{
    vg_trajectory *trajectory = first_trajectory(it, part);
    step = step ? step : vg_trajectory_steps(trajectory);
    const char *name = it->parts[part].name;
    char *label =
        text_format("%s%sJacobian of step %zu", it->part_count > 1 ? name : "", it->part_count > 1 ? " " : "", step);
    matrix *added = add_matrix(list, (matrix){.part = name, .gate = "jacobian", .label = label, .layer = NAN});
    vg_status status = vg_step_spectrum(trajectory, step, &added->spectrum, error);
    added->size = added->spectrum.size;
    if (!status && grids)
        status = write_jacobian(trajectory, step, added, error);
    vg_trajectory_free(trajectory);
    return status;
}

static bool has_recurrent_matrix(const vg_subject *it, size_t part)
{
    const vg_system_info *info = vg_system_describe(it->parts[part].system);
    return info->network && info->network->layers[info->recurrence.first].w_hh;
}

static vg_status add_part(matrix_list *list, const vg_subject *it, size_t part, size_t step, bool grids,
                          vg_error *error)
{
    if (step || !has_recurrent_matrix(it, part))
        return add_jacobian(list, it, part, step, grids, error);
    add_gates(list, it, part);
    return VG_OK;
}

static vg_status find_spectrum(void *context, size_t index, vg_error *error)
{
    matrix *m = &((matrix_list *)context)->items[index];
    return m->spectrum.size ? VG_OK : vg_spectrum_compute(m->values, m->size, &m->spectrum, error);
}

static void find_spectra(matrix_list *list, size_t threads)
{
    vg_error error;
    check(vg_parallel_for(threads, list->count, find_spectrum, list, &error), &error);
}

static void free_matrices(matrix_list *list)
{
    for (size_t i = 0; i < list->count; i++) {
        free(list->items[i].label);
        free(list->items[i].values);
        vg_spectrum_free(&list->items[i].spectrum);
    }
    free(list->items);
}

static void write_names(table *rows, const matrix *m)
{
    table_text(rows, m->part);
    table_optional(rows, m->layer);
    table_text(rows, m->gate);
}

static void write_spectra(table *rows, const matrix_list *list)
{
    for (const matrix *m = list->items; m < list->items + list->count; m++) {
        const vg_spectrum *s = &m->spectrum;
        for (size_t i = 0; i < m->size; i++) {
            const double uncertainty = s->uncertainty[i];
            write_names(rows, m);
            table_size(rows, i + 1);
            table_optional(rows, rounded(s->real[i], uncertainty));
            table_optional(rows, rounded(s->imaginary[i], uncertainty));
            table_optional(rows, rounded(hypot(s->real[i], s->imaginary[i]), uncertainty));
            table_number(rows, rounded(uncertainty, uncertainty));
            table_optional(rows, rounded(s->singular_values[i], s->noise_floor));
            table_optional(rows, rounded(s->departure, 1e-6));
        }
    }
}

static const char *spectra_file(const matrix_list *list)
{
    const char *path = scratch_path(NULL);
    table *rows = table_open(path, COLUMNS);
    write_spectra(rows, list);
    table_close(rows);
    return path;
}

static void summarise(const matrix *m)
{
    const vg_spectrum *s = &m->spectrum;
    size_t outside = 0, unknown = 0;
    for (size_t i = 0; i < m->size; i++) {
        outside += hypot(s->real[i], s->imaginary[i]) > 1 + fmax(s->uncertainty[i], 1e-6);
        unknown += isnan(s->real[i]) ? 1 : 0;
    }
    if (unknown)
        note(
            "%s: σ₁ = %.7g; rounding would decide %zu of the %zu eigenvalues, so only the pseudospectra have a meaning",
            m->label, s->singular_values[0], unknown, m->size);
    else
        note("%s: ρ = %.7g, σ₁ = %.7g, departure from normality %.3f; %zu of %zu eigenvalues outside the unit circle",
             m->label, rounded(hypot(s->real[0], s->imaginary[0]), s->uncertainty[0]), s->singular_values[0],
             s->departure, outside, m->size);
}

static void write_grid(table *rows, const matrix *m, const vg_pseudospectrum *grid)
{
    const double spacing = grid->axis[1] - grid->axis[0], noise_floor = rounded(grid->noise_floor, grid->noise_floor);
    for (size_t i = 0; i < grid->points; i++)
        for (size_t j = 0; j < grid->points; j++) {
            const double value = grid->sigma_min[i * grid->points + j];
            write_names(rows, m);
            TABLE_NUMBERS(rows, rounded(grid->axis[j], 1e-12 * spacing), rounded(grid->axis[i], 1e-12 * spacing));
            table_optional(rows, rounded(value, fmax(grid->noise_floor, 1e-6 * value)));
            table_number(rows, noise_floor);
        }
}

/* Overwrites the grid's values by their logarithms. */
static void draw_grid(table *heat, const matrix *m, vg_pseudospectrum *grid)
{
    for (size_t at = 0; at < grid->points * grid->points; at++)
        grid->sigma_min[at] = log10(fmax(grid->sigma_min[at], grid->noise_floor));
    const heat_axis axis = {grid->points, grid->axis[0], grid->axis[1] - grid->axis[0]};
    heat_panel(heat, m->label, axis, axis, grid->sigma_min);
}

/* Writes the table and the summary unless `rows` is NULL, and the figure's data if it is `drawn`. */
static figure survey_grids(table *rows, bool drawn, const vg_subject *it, const matrix_list *list,
                           const vg_pseudospectrum_options *options)
{
    const char *path = NULL;
    table *heat = drawn ? heat_open(&path) : NULL;
    for (size_t i = 0; i < list->count; i++) {
        const matrix *m = &list->items[i];
        vg_error error;
        vg_pseudospectrum grid;
        if (rows)
            progress_part(i, list->count);
        check(vg_pseudospectrum_compute(m->values, m->size, options, &grid, &error), &error);
        if (rows)
            write_grid(rows, m, &grid);
        if (rows && grid.kreiss > 1.005 && !(hypot(m->spectrum.real[0], m->spectrum.imaginary[0]) > 1))
            note("%s: by Kreiss's bound, some power of the matrix has a norm of %.3g or more", m->label, grid.kreiss);
        if (drawn)
            draw_grid(heat, m, &grid);
        vg_pseudospectrum_free(&grid);
    }
    if (!drawn)
        return (figure){0};
    table_close(heat);
    return titled_figure("heat.gp", path, it->title, "pseudospectra", spectra_file(list));
}

static figure cheap_figure(const vg_subject *it, size_t part, size_t threads, bool grids)
{
    matrix_list list = {0};
    const size_t largest = grids ? LARGEST_FOR_GRID_FIGURE : LARGEST_FOR_FIGURE;
    bool cheap =
        (has_recurrent_matrix(it, part) || vg_system_describe(it->parts[part].system)->state_size <= largest) &&
        !add_part(&list, it, part, 0, grids, NULL);
    for (size_t i = 0; i < list.count; i++)
        cheap &= list.items[i].size <= largest;
    figure result = {0};
    if (cheap) {
        find_spectra(&list, threads);
        const vg_pseudospectrum_options options = {.points = FIGURE_POINTS, .threads = threads};
        result = grids ? survey_grids(NULL, true, it, &list, &options)
                       : titled_figure("spectrum.gp", spectra_file(&list), it->title, NULL, NULL);
    }
    free_matrices(&list);
    return result;
}

figure spectrum_figure(const vg_subject *it, size_t part, size_t threads)
{
    return cheap_figure(it, part, threads, false);
}

figure pseudospectrum_figure(const vg_subject *it, size_t part, size_t threads)
{
    return cheap_figure(it, part, threads, true);
}

/* The weights need no input. False for a model with no W_hh, whose Jacobian does. */
static bool build_weights(vg_subject_options settings, vg_subject *it)
{
    vg_error unused;
    settings.without_input = true;
    if (!vg_subject_build(&settings, it, &unused) && has_recurrent_matrix(it, 0))
        return true;
    vg_subject_free(it);
    return false;
}

int command_spectrum(int argc, char **argv)
{
    vg_subject_options settings = vg_subject_defaults();
    size_t step = 0;
    bool grids = false;
    vg_pseudospectrum_options options = {.points = 101, .reach = NAN};
    options_group("Spectrum");
    option_size("step=T", &step, 1, VG_MAX_STEPS,
                "take J_t at this step, from 1 (default where there is no W_hh: the last)");
    option_flag("pseudospectra", &grids, "print σ_min(zI - A) on a grid of points z instead");
    option_size("points=N", &options.points, 2, VG_MAX_GRID_POINTS, "points along each side of that grid");
    option_number("reach=R", &options.reach, 1e-100, 1e100, "the grid spans -R to R (default: 1.3·max(1, ρ))");
    subject_options(&settings, WITH_INPUT | WITH_JACOBIANS);
    option_remove("closed-loop");
    results_options();
    subject_parse(argc, argv, &HELP, &settings);
    if (!grids)
        options_refuse("points reach", "needs --pseudospectra");
    settings.block = VG_BLOCK_STATE;

    vg_subject it;
    if (step || settings.input || settings.jacobians || !build_weights(settings, &it))
        subject_build(&settings, &it);
    subject_print(&it);
    if (step || !has_recurrent_matrix(&it, 0))
        note_first_sequence(&it);
    else if (settings.input)
        note("W_hh does not depend on the input; --step takes the Jacobian of a step, which does");
    vg_error error;
    matrix_list list = {0};
    for (size_t part = 0; part < it.part_count; part++)
        check(add_part(&list, &it, part, step, grids, &error), &error);
    find_spectra(&list, settings.threads);
    for (size_t i = 0; i < list.count; i++)
        summarise(&list.items[i]);
    if (grids) {
        options.reach = isnan(options.reach) ? 0 : options.reach;
        options.threads = settings.threads;
        options.progress = progress_start("pseudospectra");
        table *rows = table_open(results_path(), GRID_COLUMNS);
        const figure drawing = survey_grids(rows, results_plot_path() != NULL, &it, &list, &options);
        progress_clear();
        table_close(rows);
        results_draw(&drawing);
    } else {
        table *rows = results_open(COLUMNS);
        write_spectra(rows, &list);
        results_close(rows, "spectrum.gp", PLOT_ARGUMENTS(it.title));
    }
    free_matrices(&list);
    vg_subject_free(&it);
    return EXIT_SUCCESS;
}

/* vegrad curve: the norm of the Jacobian product at each lag. */
#include "commands.h"
#include "common/common.h"
#include "shared/curve_family.h"
#include "shared/parts.h"

static const command_help HELP = {
    .operands = "[MODEL...]",
    .max_operands = MAX_LIST,
    .summary = "Prints the norm of ∂h_T/∂s_k, the product of the step Jacobians, at each lag T - k, as CSV.\n"
               "MODEL is a safetensors, PyTorch, Keras, ONNX or NPZ file, or a square matrix in CSV or NPY.\n"
               "Without one, a network is generated. Several are compared in one figure, by --block input.",
    .examples = "vegrad curve --radius 0.9 --plot vanishing.png\n"
                "vegrad curve --init orthogonal --input-scale 0.01 --plot stable.png\n"
                "vegrad curve --radius 4 --plot exploding.png\n"
                "vegrad curve --radius 0.9,1,1.1 --activation linear --plot - -o radii.csv\n"
                "vegrad curve model.pt --input batch.npy -o curve.csv --plot curve.png\n"
                "vegrad curve lstm.keras convolution.keras attention.onnx --input batch.npy --plot three.png\n"
                "vegrad curve model.keras --input series.csv --columns price --normalize minmax --window 30",
};

static const char COLUMNS[] =
    "part,sequence,lag,k,log10_norm,norm,log10_frobenius,spectral_radius,log10_radius_power,log10_bound";

/* One model, and its share of the families. */
typedef struct {
    vg_subject it;
    size_t first, count;
} entrant;

/* `rescaled` stands in for the subject's network, unless it is NULL. */
static vg_curve *measure(const vg_subject *it, const vg_network *rescaled, size_t part, const vg_curve_options *options)
{
    vg_error error;
    const vg_batch *batch = &it->batch;
    vg_curve *curves = allocate(batch->count, sizeof *curves);
    const vg_subject_part *own = &it->parts[part];
    const vg_status status =
        rescaled ? vg_curves_compute(rescaled, own->recurrence, batch->sequences, batch->count, options, curves, &error)
                 : vg_system_curves(own->system, batch->sequences, batch->count, options, curves, &error);
    if (status) {
        free(curves);
        fail_with(status, &error);
    }
    vg_subject_skip_padding(it, part, curves);
    return curves;
}

static vg_network *rescaled(const vg_network *network, double radius)
{
    vg_error error;
    vg_network *copy;
    check(vg_network_copy(network, &copy, &error), &error);
    check(vg_network_set_radius(copy, radius, &error), &error);
    return copy;
}

/* One family for each part and, when there are several, for each radius. */
static void measure_all(const entrant *model, number_list radii, const vg_curve_options *options, size_t total,
                        curve_family *families)
{
    const vg_subject *it = &model->it;
    for (size_t first = 0; first < model->count; first += it->part_count) {
        const double radius = radii.count > 1 ? radii.values[first / it->part_count] : NAN;
        vg_network *network = isnan(radius) ? NULL : rescaled(it->network, radius);
        for (size_t part = 0; part < it->part_count; part++) {
            const char *name = it->parts[part].name;
            progress_part(model->first + first + part, total);
            families[model->first + first + part] =
                (curve_family){network ? text_format("%s radius %s", name, NUMBER(radius)) : text_format("%s", name),
                               it->batch.count, measure(it, network, part, options)};
        }
        vg_network_free(network);
    }
}

static void print_curve(table *rows, const char *part, size_t sequence, size_t steps, const vg_curve *curve)
{
    const char *radius = isnan(curve->spectral_radius) ? "" : NUMBER(curve->spectral_radius);
    for (size_t lag = 0; lag <= curve->max_lag + curve->lost_lags; lag++) {
        table_text(rows, part);
        table_size(rows, sequence);
        table_size(rows, lag);
        table_size(rows, steps - lag);
        table_optional(rows, curve->log10_norm[lag]);
        table_rough_power(rows, curve->log10_norm[lag], curve->uncertainty[lag]);
        table_optional(rows, curve->log10_frobenius[lag]);
        table_text(rows, radius);
        table_optional(rows, log10_radius_power(curve, lag));
        table_optional(rows, curve->log10_bound ? curve->log10_bound[lag] : NAN);
    }
}

static void print_all(size_t count, const entrant *models, const curve_family *families)
{
    table *rows = table_open(results_path(), COLUMNS);
    for (const entrant *model = models; model < models + count; model++) {
        const vg_batch *batch = &model->it.batch;
        for (size_t f = model->first; f < model->first + model->count; f++)
            for (size_t i = 0; i < batch->count; i++)
                print_curve(rows, families[f].name, batch->first + i, batch->sequences[i].steps,
                            &families[f].curves[i]);
    }
    table_close(rows);
    for (const entrant *model = models; model < models + count; model++) {
        for (size_t f = model->first; f < model->first + model->count; f++)
            family_summarise(&families[f], model->it.on_noise);
        note_fixed_points(&model->it);
    }
}

/* Returns how many families they have. Several models are compared by ∂y_T/∂x_k, which has no state's units in it. */
static size_t load_all(vg_subject_options settings, text_list paths, number_list radii, size_t count, entrant *models)
{
    size_t families = 0;
    if (count > 1 && !option_given("block"))
        settings.block = VG_BLOCK_INPUT;
    for (size_t i = 0; i < count; i++) {
        vg_subject *it = &models[i].it;
        subject_check_options(&settings, paths.count ? paths.items[i] : NULL);
        if (radii.count == 1)
            settings.radius = radii.values[0];
        subject_load(&settings, it);
        if (radii.count && !it->network)
            usage_error("--radius rescales one recurrent part; name it with --select");
        if (radii.count > 1 && !vg_system_describe(it->parts->system)->network)
            usage_error("with --block input, a list of radii needs one --direction");
        if (it->block != models->it.block)
            usage_error("%s and %s have only --block input in common", paths.items[0], paths.items[i]);
        models[i].first = families;
        models[i].count = it->part_count * (radii.count ? radii.count : 1);
        families += models[i].count;
    }
    return families;
}

static void name_by_file(const char *path, size_t count, curve_family *families)
{
    for (size_t f = 0; f < count; f++) {
        char *own = (char *)families[f].name;
        families[f].name = count > 1 ? text_format("%s %s", path, own) : text_format("%s", path);
        free(own);
    }
}

static void free_family(const curve_family *family)
{
    vg_curve *curves = (vg_curve *)family->curves;
    for (size_t i = 0; i < family->count; i++)
        vg_curve_free(&curves[i]);
    free(curves);
    free((char *)family->name);
}

int command_curve(int argc, char **argv)
{
    vg_subject_options settings = vg_subject_defaults();
    number_list radii = {0};
    vg_method method = VG_METHOD_FAST;
    size_t max_lag = 0;
    subject_options(&settings, WITH_INPUT | WITH_JACOBIANS | WITH_BLOCK);
    method_option(&method);
    option_size("max-lag=N", &max_lag, 1, VG_MAX_STEPS, "stop at this lag (default: the sequence's length)");
    option_remove("radius");
    options_group("Any network");
    option_numbers("radius=R,...", &radii, 0, INFINITY, "rescale W_hh to this spectral radius; a curve for each");
    results_options();
    const text_list operands = options_parse(argc, argv, &HELP);

    const size_t count = operands.count ? operands.count : 1;
    entrant *models = allocate(count, sizeof *models);
    const size_t total = load_all(settings, operands, radii, count, models);
    const vg_curve_options options = {.block = models->it.block,
                                      .method = method,
                                      .max_lag = max_lag,
                                      .threads = settings.threads,
                                      .progress = progress_start("curve")};
    curve_family *families = allocate(total, sizeof *families);
    for (size_t i = 0; i < count; i++) {
        advise_estimate(models[i].it.parts->system, &options);
        measure_all(&models[i], radii, &options, total, families);
        if (count > 1)
            name_by_file(operands.items[i], models[i].count, families + models[i].first);
    }
    progress_clear();
    print_all(count, models, families);
    if (results_plot_path()) {
        const figure drawing = families_figure(count > 1 ? "" : models->it.title, options.block, total, families);
        results_draw(&drawing);
    }

    for (size_t f = 0; f < total; f++)
        free_family(&families[f]);
    free(families);
    for (size_t i = 0; i < count; i++)
        vg_subject_free(&models[i].it);
    free(models);
    return EXIT_SUCCESS;
}

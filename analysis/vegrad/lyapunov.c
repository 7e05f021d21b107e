/* vegrad lyapunov: the Lyapunov exponents, or the singular values of the product at each lag. */
#include "commands.h"
#include "shared/parts.h"
#include "shared/report_figures.h"

static const command_help HELP = {
    .operands = "[MODEL]",
    .max_operands = 1,
    .summary = "Prints the Lyapunov exponents, largest first and in nats a step, with their standard errors, the\n"
               "Kaplan-Yorke dimension and the entropy, as CSV. Several sequences are averaged. A cell is empty where\n"
               "rounding would decide its value.",
    .examples = "vegrad lyapunov --gain 3 --input-scale 0 --steps 2000 --plot exponents.png\n"
                "vegrad lyapunov model.pt --input series.csv --count 5\n"
                "vegrad lyapunov --gain 1.5 --singular-values --plot rank.png",
};

static const char COLUMNS[] = "index,exponent,error,part,kaplan_yorke,entropy";
static const char SINGULAR_COLUMNS[] = "part,sequence,lag,index,log10_singular_value,singular_value,effective_rank";

enum { SINGULAR_VALUES = 6, FIGURE_EXPONENTS = 32, FIGURE_SEQUENCES = 8, FIGURE_LAGS = 200, FIGURE_SIZE = 512 };

typedef struct {
    vg_lyapunov_options options;
    const vg_sequence *inputs;
    vg_lyapunov *results;
} exponent_job;

static vg_status measure_sequence(void *context, size_t sequence, const vg_trajectory *trajectory, vg_progress progress,
                                  vg_error *error)
{
    exponent_job *job = context;
    vg_lyapunov_options options = job->options;
    options.threads = 1;
    options.progress = progress;
    options.input = &job->inputs[sequence];
    return vg_lyapunov_compute(trajectory, &options, &job->results[sequence], error);
}

/* The mean over the first `sequences`. */
static vg_lyapunov measure(const vg_subject *it, size_t part, size_t sequences, const vg_lyapunov_options *options)
{
    vg_error error;
    vg_lyapunov pooled;
    exponent_job job = {*options, it->batch.sequences, allocate(sequences, sizeof *job.results)};
    for_each_sequence(it, part, sequences, options->threads, options->progress, measure_sequence, &job);
    check(vg_lyapunov_pool(job.results, sequences, &pooled, &error), &error);
    for (size_t i = 0; i < sequences; i++)
        vg_lyapunov_free(&job.results[i]);
    free(job.results);
    return pooled;
}

static void write_exponents(table *rows, const char *part, const vg_lyapunov *result)
{
    for (size_t i = 0; i < result->count; i++) {
        table_size(rows, i + 1);
        table_optional(rows, rounded(result->exponents[i], 1e-12));
        table_optional(rows, rounded(result->errors[i], fmax(1e-12, 1e-3 * result->errors[i])));
        table_text(rows, part);
        table_optional(rows, rounded(result->kaplan_yorke, 1e-6));
        table_optional(rows, rounded(result->entropy, 1e-9));
    }
}

static void summarise(const vg_subject *it, size_t part, const vg_lyapunov *result)
{
    size_t unknown = 0;
    for (size_t i = 0; i < result->count; i++)
        unknown += isnan(result->exponents[i]) ? 1 : 0;
    const char *name = it->parts[part].name;
    if (isfinite(result->errors[0]))
        note("%s: λ₁ = %.6g ± %g nats a step", name, result->exponents[0],
             rounded(result->errors[0], result->errors[0] / 10));
    else
        note("%s: λ₁ = %.6g nats a step", name, result->exponents[0]);
    if (it->batch.count > 1)
        note("  measured on %zu steps of %zu sequences", result->measured, it->batch.count);
    else
        note("  measured on steps %zu to %zu", result->burn_in + 1, it->batch.sequences->steps - result->burn_in);
    if (result->nudged)
        note("  from a small random state, since zero is a fixed point that only an undisturbed state stays on; "
             "--state gives another start");
    if (result->exponents[0] == -INFINITY)
        note("  the product becomes exactly zero%s", it->batch.count > 1 ? " in at least one of them" : "");
    if (!isnan(result->kaplan_yorke))
        note("  Kaplan-Yorke dimension %.4g of %zu, entropy %.4g nats a step", result->kaplan_yorke, result->size,
             result->entropy);
    else if (!unknown)
        note("  the Kaplan-Yorke dimension takes more exponents than --count gives");
    if (unknown)
        note("  %zu of the exponents are left empty: double precision does not resolve them", unknown);
}

static void print_exponents(const vg_subject *it, const vg_lyapunov_options *options)
{
    vg_lyapunov *results = allocate(it->part_count, sizeof *results);
    for (size_t part = 0; part < it->part_count; part++) {
        progress_part(part, it->part_count);
        results[part] = measure(it, part, it->batch.count, options);
    }
    progress_clear();
    table *rows = results_open(COLUMNS);
    for (size_t part = 0; part < it->part_count; part++)
        write_exponents(rows, it->parts[part].name, &results[part]);
    results_close(rows, "lyapunov.gp", PLOT_ARGUMENTS(it->title));
    for (size_t part = 0; part < it->part_count; part++) {
        summarise(it, part, &results[part]);
        vg_lyapunov_free(&results[part]);
    }
    free(results);
}

figure lyapunov_figure(const vg_subject *it, size_t part, size_t threads)
{
    const size_t sequences = it->batch.count < FIGURE_SEQUENCES ? it->batch.count : FIGURE_SEQUENCES;
    vg_lyapunov result =
        measure(it, part, sequences, &(vg_lyapunov_options){.count = FIGURE_EXPONENTS, .threads = threads});
    const char *path = scratch_path(NULL);
    table *rows = table_open(path, COLUMNS);
    write_exponents(rows, it->parts[part].name, &result);
    table_close(rows);
    vg_lyapunov_free(&result);
    return titled_figure("lyapunov.gp", path, it->title, NULL, NULL);
}

static void write_singular_values(table *rows, const vg_subject *it, size_t part, const vg_trajectory *trajectory,
                                  size_t count, const vg_curve_options *options)
{
    vg_error error;
    vg_singular_curves curves;
    check(vg_singular_curves_compute(trajectory, options, count, &curves, &error), &error);
    for (size_t lag = 0; lag <= curves.max_lag; lag++) {
        const double *values = curves.log10_values + lag * curves.count;
        for (size_t i = 0; i < curves.count; i++) {
            table_text(rows, it->parts[part].name);
            table_size(rows, it->batch.first);
            table_size(rows, lag);
            table_size(rows, i + 1);
            table_optional(rows, rounded(values[i], fmax(1e-12, 1e-14 * pow(10, values[0] - values[i]))));
            if (isnan(values[i]))
                table_text(rows, "");
            else
                table_power(rows, values[i]);
            table_number(rows, rounded(curves.effective_rank[lag], 1e-6));
        }
    }
    vg_singular_curves_free(&curves);
}

static void print_singular_values(const vg_subject *it, size_t count, const vg_curve_options *options)
{
    note_first_sequence(it);
    table *rows = results_open(SINGULAR_COLUMNS);
    for (size_t part = 0; part < it->part_count; part++) {
        progress_part(part, it->part_count);
        vg_trajectory *trajectory = first_trajectory(it, part);
        write_singular_values(rows, it, part, trajectory, count, options);
        vg_trajectory_free(trajectory);
    }
    progress_clear();
    results_close(rows, "singular_values.gp", PLOT_ARGUMENTS(it->title));
}

figure singular_values_figure(const vg_subject *it, size_t part, size_t threads)
{
    vg_trajectory *trajectory = first_trajectory(it, part);
    figure result = {0};
    if (vg_trajectory_state_size(trajectory) <= FIGURE_SIZE) {
        const char *path = scratch_path(NULL);
        table *rows = table_open(path, SINGULAR_COLUMNS);
        write_singular_values(rows, it, part, trajectory, SINGULAR_VALUES,
                              &(vg_curve_options){.block = it->block, .max_lag = FIGURE_LAGS, .threads = threads});
        table_close(rows);
        result = titled_figure("singular_values.gp", path, it->title, NULL, NULL);
    }
    vg_trajectory_free(trajectory);
    return result;
}

int command_lyapunov(int argc, char **argv)
{
    vg_subject_options settings = vg_subject_defaults();
    size_t count = 0, burn_in = NO_INDEX, max_lag = 0;
    bool by_lag = false;
    options_group("Exponents");
    option_size("count=K", &count, 1, VG_MAX_STEPS,
                "keep the top K (default: all the exponents, or 6 singular values)");
    option_size("burn-in=N", &burn_in, 0, VG_MAX_STEPS, "steps left out at each end (default: a tenth of them)");
    option_flag("singular-values", &by_lag,
                "print the product's singular values and effective rank at each lag instead");
    option_size("max-lag=N", &max_lag, 1, VG_MAX_STEPS,
                "stop the singular values at this lag (default: the sequence's length)");
    subject_options(&settings, WITH_INPUT | WITH_JACOBIANS | WITH_BLOCK);
    results_options();
    subject_parse(argc, argv, &HELP, &settings);
    if (by_lag)
        options_refuse("burn-in", "does not apply to --singular-values");
    else
        options_refuse("max-lag block", "needs --singular-values; the exponents are those of the whole state");
    if (!by_lag)
        settings.block = VG_BLOCK_STATE;

    vg_subject it;
    subject_load(&settings, &it);
    const vg_progress progress = progress_start("lyapunov");
    if (by_lag)
        print_singular_values(
            &it, count ? count : SINGULAR_VALUES,
            &(vg_curve_options){
                .block = it.block, .max_lag = max_lag, .threads = settings.threads, .progress = progress});
    else
        print_exponents(&it, &(vg_lyapunov_options){.count = count,
                                                    .has_burn_in = burn_in != NO_INDEX,
                                                    .burn_in = burn_in,
                                                    .threads = settings.threads,
                                                    .progress = progress});
    if (by_lag || settings.state)
        note_fixed_points(&it);
    vg_subject_free(&it);
    return EXIT_SUCCESS;
}

/* Holds vegrad's advice to an outcome: measures networks at the start, and then trains them. */
#include <string.h>

#include "advice/runs.h"
#include "common/common.h"

static const char ABOUT[] =
    "Trains small networks from several starts. The set `fit` is for choosing rules, and `test` for\n"
    "testing them. In `trained`, each network first learns its task at lag 10. On Ctrl-C the rows\n"
    "so far are written, and --reuse goes on from them.\n\n"
    "Columns: the run; the updates that learning took (empty if it failed); the answer to --need;\n"
    "log10 of four measures at the lag, before training; the share of the units that a repair\n"
    "changed; and in `trained`, the accuracy at lag 10 after that.";
static const char HEADER[] = "cell,task,lag,seed,start,updates,reaches,norm,input_norm,directions,signal,changed,kept";

enum { FIT_SET, TEST_SET, TRAINED_SET };
enum { SHORT_LAG = 10, LINE = 512 };

static const grid TRAINED = {
    .task_count = 2, .lags = {120}, .first_seed = 4, .seeds = 4}; /* 0 to 3 served for fitting */
static const vg_cell CELLS[] = {VG_RNN, VG_LSTM, VG_GRU};

typedef struct {
    table *rows;
    FILE *earlier; /* may be NULL */
} experiment;

/* Each is log10 of a median over the sample. */
typedef struct {
    double norm;       /* ‖∂h_T/∂s_k‖₂ */
    double input_norm; /* ‖∂h_T/∂x_k‖_F */
    double directions; /* ‖P‖_F² / ‖P‖₂², about how many directions survive */
    double signal;     /* input_norm over that of all the steps, which write noise over it */
    bool reaches;
} measures;

static double log10_whole_norm(const vg_curve *curve)
{
    double squares = 0;
    for (size_t lag = 0; lag <= curve->max_lag; lag++)
        squares += pow(100, curve->log10_frobenius[lag]);
    return log10(squares) / 2;
}

static measures measure(problem p, const vg_network *network)
{
    sample given = sample_of(p);
    vg_diagnosis d;
    vg_curve to_input[SAMPLES];
    vg_error error;
    const vg_diagnosis_options options = {.without_remedies = true, .threads = 1};
    const vg_curve_options pass = {.block = VG_BLOCK_INPUT, .threads = 1};
    check(vg_diagnose(network, ONLY_LAYER, given.sequences, SAMPLES, &options, &d, &error), &error);
    check(vg_curves_compute(network, ONLY_LAYER, given.sequences, SAMPLES, &pass, to_input, &error), &error);

    double input_norm[SAMPLES], directions[SAMPLES], signal[SAMPLES];
    for (size_t i = 0; i < SAMPLES; i++) {
        input_norm[i] = to_input[i].log10_frobenius[p.lag];
        directions[i] = 2 * (d.curves[i].log10_frobenius[p.lag] - d.curves[i].log10_norm[p.lag]);
        signal[i] = input_norm[i] - log10_whole_norm(&to_input[i]);
        vg_curve_free(&to_input[i]);
    }
    const vg_reach reach = vg_diagnosis_reach(&d, p.lag);
    vg_diagnosis_free(&d);
    vg_examples_free(&given.examples);
    return (measures){reach.log10_norm, vg_median(SAMPLES, input_norm), vg_median(SAMPLES, directions),
                      vg_median(SAMPLES, signal), reach.reaches};
}

/* The updates of this run in an earlier table, or else from training. */
static double outcome(const experiment *e, problem p, const char *start, vg_network *network)
{
    char key[LINE], line[LINE];
    const size_t length = (size_t)snprintf(key, sizeof key, "%s,%s,%zu,%zu,%s,", vg_cell_name(p.cell),
                                           TASK_NAMES[p.task], p.lag, (size_t)p.seed, start);
    if (e->earlier && fseek(e->earlier, 0, SEEK_SET) == 0)
        while (fgets(line, sizeof line, e->earlier))
            if (strncmp(line, key, length) == 0)
                return line[length] == ',' ? NAN : strtod(line + length, NULL);
    return learn(p, network);
}

static double to_hundredths(double value)
{
    return round(100 * value) / 100;
}

/* Frees the network. */
static void add_run(const experiment *e, problem p, const char *start, vg_network *network, double changed, double kept)
{
    const measures m = measure(p, network);
    table_text(e->rows, vg_cell_name(p.cell));
    table_text(e->rows, TASK_NAMES[p.task]);
    TABLE_NUMBERS(e->rows, (double)p.lag, (double)p.seed);
    table_text(e->rows, start);
    table_optional(e->rows, outcome(e, p, start, network));
    TABLE_NUMBERS(e->rows, m.reaches, to_hundredths(m.norm), to_hundredths(m.input_norm), to_hundredths(m.directions),
                  to_hundredths(m.signal));
    table_optional(e->rows, changed);
    table_optional(e->rows, to_hundredths(kept));
    vg_network_free(network);
    if (interrupt_requested()) {
        table_close(e->rows);
        interrupt_exit();
    }
}

static void run_untrained(const experiment *e, problem p)
{
    for (start_kind start = 0; start < START_COUNT; start++)
        if (vg_cell_has_gates(p.cell) || (start != CHRONO && start != SHORT_CHRONO))
            add_run(e, p, START_NAMES[start], starting_network(p, start), NAN, NAN);
}

/* As it is, repaired, and with every unit changed. A network that fails at the short lag is left out. */
static void run_trained(const experiment *e, problem p)
{
    static const char *const NAMES[] = {"trained", "repaired", "every unit"};
    const problem brief = {p.cell, p.task, SHORT_LAG, p.seed};
    vg_network *trained = starting_network(brief, DEFAULT);
    const bool learnt = !isnan(learn(brief, trained));
    for (size_t way = 0; learnt && way < COUNT_OF(NAMES); way++) {
        vg_network *network;
        vg_error error;
        vg_repair_review review = {0};
        check(vg_network_copy(trained, &network, &error), &error);
        if (way)
            repair(brief, p.lag, way == 1 ? VG_WEIGHTS_UNKNOWN : VG_WEIGHTS_UNTRAINED, network, &review);
        add_run(e, p, NAMES[way], network, review.trials[review.chosen].share, accuracy(brief, network));
    }
    vg_network_free(trained);
}

int main(int argc, char **argv)
{
    int set = TEST_SET;
    const char *path = NULL, *earlier = NULL;
    program_start("advice");
    option_choice("set=fit|test|trained", &set, "the runs");
    option_input_file("reuse=FILE", &earlier, "measure again, but take each outcome that this table has");
    option_output_file("o,output=FILE", &path, "write the table to this file (default: standard output)");
    options_parse(argc, argv, &(command_help){.summary = ABOUT});

    const experiment e = {table_open(path, HEADER), earlier ? fopen(earlier, "r") : NULL};
    if (earlier && !e.earlier)
        fail("cannot read %s", earlier);
    const grid *g = set == FIT_SET ? &FIT : set == TEST_SET ? &TEST : &TRAINED;
    interrupt_defer();
    for (uint64_t seed = g->first_seed; seed < g->first_seed + g->seeds; seed++)
        for (size_t lag = 0; lag < COUNT_OF(g->lags) && g->lags[lag]; lag++)
            for (task_kind task = 0; task < g->task_count; task++)
                for (size_t cell = 0; cell < COUNT_OF(CELLS); cell++)
                    (set == TRAINED_SET ? run_trained
                                        : run_untrained)(&e, (problem){CELLS[cell], task, g->lags[lag], seed});
    table_close(e.rows);
    if (e.earlier)
        fclose(e.earlier);
}

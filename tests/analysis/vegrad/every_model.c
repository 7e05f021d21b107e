/* Every command that analyses a model, on every kind of model. */
#include "support/support.h"

/* A model with a state also has an input. */
typedef enum { HAS_INPUT, HAS_STATE } parts;

static const struct {
    const char *name;
    parts needs;
    const char *column; /* that must hold a number in the first row of its CSV; or else */
    const char *text;   /* that it must print */
} COMMANDS[] = {
    {"curve", HAS_INPUT, "log10_norm", NULL},
    {"diagnose --json", HAS_INPUT, NULL, "\"verdict\""},
    {"report", HAS_INPUT, NULL, "</html>"},
    {"map", HAS_INPUT, "log10_norm", NULL},
    {"gradient", HAS_INPUT, "log10_input", NULL},
    {"memory", HAS_INPUT, "cut_change", NULL},
    {"lyapunov --count 2", HAS_STATE, "exponent", NULL},
    {"spectrum", HAS_STATE, "singular_value", NULL},
    {"fixed-points", HAS_STATE, NULL, "part,point,kind"},
};

/* A command gives its result, or else refuses in words: it lacks what the command needs. */
static void check_commands(const char *model, parts has)
{
    run_ok("ln -sfn '" SOURCE_DIR "'/tests/fixtures/* .");
    for (size_t i = 0; i < sizeof COMMANDS / sizeof *COMMANDS; i++) {
        const char *command = formatted("vegrad %s %s", COMMANDS[i].name, model);
        const run_result result = run("%s", command);
        if (has < COMMANDS[i].needs) {
            cr_expect(result.status <= 2, "%s: exit %d", command, result.status);
            cr_expect(result.status == 0 || strstr(result.err, "state"), "%s: %s", command, result.err);
        } else if (result.status)
            cr_expect_fail("%s: %s", command, result.err);
        else if (COMMANDS[i].column)
            cr_expect(!isnan(sheet_number(sheet_parse(result.out), COMMANDS[i].column, 0)), "%s", command);
        else
            cr_expect(strstr(result.out, COMMANDS[i].text), "%s", command);
    }
}

#define KIND(name, model, has)      \
    Test(every_model, name)         \
    {                               \
        check_commands(model, has); \
    }
#define GENERATED(cell, has) KIND(cell, "--cell " #cell " --hidden 4 --steps 12", has)

GENERATED(rnn, HAS_STATE)
GENERATED(lstm, HAS_STATE)
GENERATED(gru, HAS_STATE)
GENERATED(mingru, HAS_STATE)
GENERATED(rate, HAS_STATE)
GENERATED(mamba, HAS_STATE)
GENERATED(mamba2, HAS_STATE)
GENERATED(rwkv, HAS_STATE)
GENERATED(xlstm, HAS_STATE)
GENERATED(lru, HAS_STATE)
GENERATED(s4d, HAS_STATE)
KIND(bare_matrix, "torch/matrix.npy --steps 12", HAS_STATE)
KIND(pytorch, "torch/one.pt --input x.csv", HAS_STATE)
KIND(keras, "keras3/one.keras --input x.csv", HAS_STATE)
KIND(whole_keras, "keras3/one.keras --input x.csv --select model", HAS_INPUT)
KIND(onnx_with_front_end, "whole/pooled.onnx --input whole/x.npy", HAS_STATE)
KIND(onnx_convolution, "whole/channels_first.onnx", HAS_INPUT)
KIND(onnx_on_tokens, "whole/language.onnx --input whole/tokens.npy --select model", HAS_INPUT)
KIND(step_graph_on_noise, "whole/step.onnx --set gain=1 --steps 12", HAS_STATE)
KIND(step_graph, "whole/step.onnx --input whole/x.npy --set gain=1", HAS_STATE)
KIND(language_model_folder, "stacks/mamba --input stacks/tokens.npy", HAS_STATE)

Test(every_model, jacobians)
{
    double diagonals[24];
    for (size_t i = 0; i < 24; i++)
        diagonals[i] = i % 2 ? 0.5 : 0.9;
    write_npy("steps.npy", "(12, 2)", 24, diagonals);
    const char *const commands[] = {"curve", "diagnose", "report", "map", "gradient", "lyapunov", "spectrum"};
    for (size_t i = 0; i < sizeof commands / sizeof *commands; i++)
        cr_expect_str_not_empty(run_ok("vegrad %s --jacobians steps.npy", commands[i]).out);

    write_npy("square.npy", "(4, 4)", 16, diagonals);
    assert_refused(run("vegrad curve --jacobians square.npy"), 1, "these diagonals as [4, 4, 1, 1]");
    write_npy("blocks.npy", "(4, 4, 1, 1)", 16, diagonals);
    assert_close(sheet_number(sheet_parse(run_ok("vegrad curve --jacobians blocks.npy").out), "log10_norm", 4),
                 4 * log10(0.9), 1e-12);
}

Test(every_model, help_starts_with_the_options_of_its_examples)
{
    const char *help = run_ok("vegrad diagnose --help").out;
    const char *common = strstr(help, "\nCommon options:\n");
    cr_assert(common);
    const char *end = strstr(common, "\n\n"), *input = strstr(help, "\n  --input FILE");
    cr_assert(common < input && input < end);
    cr_assert(strstr(help, "\n  --threads N") > end);
    assert_lacks(end, "\n  --input FILE");
}

/* An LRU's modes do not depend on the input. */
Test(every_model, a_linear_layer_has_the_exponent_of_its_largest_eigenvalue)
{
    const sheet exponents = sheet_parse(run_ok("vegrad lyapunov --cell lru --hidden 4").out);
    const sheet eigenvalues = sheet_parse(run_ok("vegrad spectrum --cell lru --hidden 4").out);
    assert_close(sheet_number(exponents, "exponent", 0), log(sheet_number(eigenvalues, "modulus", 0)), 1e-9);
}

#include <jansson.h>

#include "support/support.h"

static json_t *volatile parsed; /* in reach of the leak checker */

static json_t *diagnosis(const char *arguments)
{
    json_error_t error;
    json_decref(parsed);
    parsed = json_loads(run_ok("vegrad diagnose --json %s", arguments).out, JSON_REJECT_DUPLICATES, &error);
    cr_assert(json_is_object(parsed), "%s", error.text);
    return parsed;
}

/* By a path such as "peak.lag" or "remedies.0.change". */
static json_t *member(json_t *value, const char *path)
{
    for (const char *key = path; *key; key += strspn(key, ".")) {
        const size_t length = strcspn(key, ".");
        value =
            json_is_array(value) ? json_array_get(value, strtoul(key, NULL, 10)) : json_object_getn(value, key, length);
        cr_assert_not_null(value, "there is no %s", path);
        key += length;
    }
    return value;
}

static double number(json_t *object, const char *path)
{
    return json_is_number(member(object, path)) ? json_number_value(member(object, path)) : NAN;
}

static void assert_word(json_t *object, const char *path, const char *expected)
{
    cr_assert_str_eq(json_string_value(member(object, path)), expected);
}

Test(diagnose, a_large_radius_vanishes_from_saturation)
{
    json_t *d = diagnosis("--hidden 24 --radius 2.26 --input-scale 4 --steps 300");
    assert_word(d, "verdict", "vanishing");
    assert_word(d, "cause", "saturation");
    assert_close(number(d, "spectral_radius"), 2.26, 1e-12);
    assert_close(number(d, "shares.weights"), log(2.26), 0.01);
    assert_close(number(d, "shares.weights") + number(d, "shares.saturation") + number(d, "shares.misalignment"),
                 number(d, "rate"), 1e-12);
    cr_assert(json_is_true(member(d, "conclusive")));
}

Test(diagnose, transient_growth_is_reported)
{
    write_text("w.csv", "0.5,10\n0,0.5\n");
    json_t *d = diagnosis("w.csv --activation linear --steps 40");
    assert_word(d, "verdict", "vanishing");
    cr_assert(json_is_true(member(d, "peak.transient")) && number(d, "peak.lag") == 1);
    assert_close(number(d, "peak.log10_norm"), log10(5 + sqrt(25.25)), 1e-9);
    assert_contains(run_ok("vegrad diagnose w.csv --activation linear").out, "first grows, to 10 at lag 1");
}

Test(diagnose, a_complex_pair_is_stable)
{
    write_text("w.csv", "0,2\n-0.5,0\n");
    for (int steps = 1; steps < 24; steps++)
        assert_word(diagnosis(formatted("w.csv --activation linear --steps %d", steps)), "verdict", "stable");
    cr_assert(json_is_null(member(parsed, "cause")) && json_array_size(member(parsed, "remedies")) == 0);
}

Test(diagnose, a_zero_weight_lstm_forgets_by_its_gate)
{
    const char *arguments = "--cell lstm --hidden 4 --gain 0 --input-scale 0 --forget-bias 1";
    json_t *d = diagnosis(arguments);
    assert_word(d, "cause", "gate");
    assert_close(number(d, "shares.gate"), -log1p(exp(-1)), 1e-12);
    assert_close(number(d, "layers.0.gate_means.forget"), 1 / (1 + exp(-1)), 1e-12);
    const char *text = run_ok("vegrad diagnose %s", arguments).out;
    assert_contains(text, "vanishing, from the forget gate");
    assert_contains(text, "forget gate  -0.313  mean 0.731");
    assert_contains(text, "forget bias +3   horizon 100+");
    assert_contains(text, "changes the trained function");
}

Test(diagnose, need_and_threshold)
{
    const char *decay = "--hidden 1 --init identity --gain 0.9 --activation linear";
    assert_contains(run_ok("vegrad diagnose %s --need 65", decay).out, "Yes: the gradient reaches lag 65");
    assert_contains(run_ok("vegrad diagnose %s --need 66", decay).out, "No: the gradient does not reach lag 66");
    assert_contains(run_ok("vegrad diagnose %s --need 66 --steps 20", decay).out, "extrapolated");
    json_t *d = diagnosis(formatted("%s --need 130 --threshold 1e-6 --no-remedies", decay));
    cr_assert(json_is_true(member(d, "need.reaches")) && json_is_true(member(d, "need.measured")));
    cr_assert(number(d, "steps") == 130 && json_array_size(member(d, "remedies")) == 0);
    assert_refused(run("vegrad diagnose --threshold 0"), 2, "threshold");
    assert_refused(run("vegrad diagnose --need 0"), 2, "need");
}

Test(diagnose, the_worst_direction_leads)
{
    vg_layer_spec specs[2] = {vg_layer_spec_default(VG_RNN, 1, 1), vg_layer_spec_default(VG_RNN, 1, 1)};
    specs[1].backward = true;
    vg_network *network;
    vg_error error;
    assert_ok(vg_network_create(specs, 2, 0, &network, &error), &error);
    network->layers[0].w_hh[0] = 1;
    network->layers[1].w_hh[0] = 0.5;
    FILE *file = fopen(write_text("two.safetensors", ""), "wb");
    assert_ok(vg_network_write(network, NULL, file, &error), &error);
    fclose(file);
    vg_network_free(network);

    json_t *d = diagnosis("two.safetensors");
    assert_word(d, "verdict", "vanishing");
    assert_word(d, "parts.0.verdict", "stable");
    assert_word(d, "part", "rnn layer 0 backward");
    assert_close(number(d, "rate"), log(0.5), 1e-12);
    assert_contains(run_ok("vegrad diagnose two.safetensors").out, "\n\nPart       rnn layer 0 backward\n");
    assert_word(diagnosis("two.safetensors --direction forward"), "verdict", "stable");
}

Test(diagnose, unequal_lengths)
{
    write_npy("x.npy", "(2, 20, 1)", 40, (double[40]){0});
    write_text("lengths.csv", "20\n4\n");
    json_t *d = diagnosis("--hidden 1 --init identity --gain 0.5 --input x.npy --lengths lengths.csv --need 6");
    cr_assert(number(d, "horizon") == 9 && number(d, "sequences.shortest_horizon") == 4);
    cr_assert(number(d, "need.sequences_long_enough") == 1);
}

Test(diagnose, jacobians_and_an_exact_zero)
{
    write_npy("j.npy", "(4, 1, 1)", 4, (double[]){30, 30, 30, 30});
    json_t *d = diagnosis("--jacobians j.npy");
    assert_word(d, "verdict", "exploding");
    assert_close(number(d, "shares.steps"), log(30), 1e-12);
    cr_assert(number(d, "precision.fp16.overflow_lag") == 4 && number(d, "truncation") == 1);

    write_npy("j.npy", "(4, 1, 1)", 4, (double[]){1, 0, 1, 1});
    d = diagnosis("--jacobians j.npy");
    cr_assert(json_is_null(member(d, "rate")) && number(d, "zero_lag") == 3);
    assert_contains(run_ok("vegrad diagnose --jacobians j.npy").out, "One of the Jacobians is zero");
    assert_drawn(run("vegrad diagnose --jacobians j.npy --plot zero.png"), "zero.png");
}

Test(diagnose, text_is_short_and_has_no_stray_values)
{
    const char *const subjects[] = {"--steps 1",
                                    "--gain 0",
                                    "--gain 1e30 --activation linear",
                                    "--input-scale 1e5",
                                    "--layers 3",
                                    "--leak 0.001",
                                    "--cell gru --samples 40",
                                    "--cell lstm --block c",
                                    "--cell lstm --block h --gain 0",
                                    "--activation relu --gain 9 --layers 2"};
    for (size_t i = 0; i < sizeof subjects / sizeof *subjects; i++) {
        const char *text = run_ok("vegrad diagnose --hidden 6 --need 50 %s", subjects[i]).out;
        size_t lines = 0;
        for (const char *line = text; *line; line += strcspn(line, "\n") + 1, lines++)
            cr_assert_leq(strcspn(line, "\n"), 100, "%s", line);
        cr_assert_leq(lines, 40);
        assert_lacks(text, "nan");
        assert_lacks(text, "inf");
    }
}

Test(diagnose, files_and_figures)
{
    const run_result result = run("vegrad diagnose --hidden 8 -o why.txt --plot why.svg");
    assert_drawn(result, "why.svg");
    cr_assert_str_empty(result.out);
    assert_contains(read_file("why.txt", NULL), "Verdict");
    assert_contains(read_file("why.svg", NULL), "W_hh orthogonal");
    assert_contains(run_ok("vegrad diagnose --hidden 8 -o why.txt --plot -").out, "measured rate");
}

Test(diagnose, never_advises_a_cut_short_of_the_need)
{
    const char *linear = "vegrad diagnose --hidden 2 --activation linear --init identity --no-remedies";
    assert_contains(run_ok("%s --gain 0.5 --need 3", linear).out, "Truncating it at");
    assert_contains(run_ok("%s --gain 0.5 --need 50", linear).out, "below the 50 steps");
    assert_contains(run_ok("%s --gain 2 --need 50 --input-scale 0", linear).out, "Clip the gradient. No gradient");
    assert_lacks(run_ok("%s --gain 2", linear).out, "Clip the gradient"); /* the state grows too */
}

/* The norm rises only over the steps in which the cells are still filling. */
Test(diagnose, draws_no_conclusion_from_growth_that_may_pass)
{
    const char *lstm =
        "vegrad diagnose --cell lstm --init uniform --forget-bias 4 --hidden 32 --input-width 4 --no-remedies";
    const char *early = run_ok("%s --steps 200", lstm).out;
    assert_contains(early, "stable so far");
    assert_contains(early, "It rises, but not steadily");
    assert_lacks(early, "lip ");
    assert_lacks(early, "overflows");
    assert_contains(run_ok("%s --steps 1600", lstm).out, "is vanishing");
}

Test(diagnose, small_steady_growth_is_named_but_not_acted_on)
{
    write_npy("j.npy", "(8, 1, 1)", 8, (double[]){1.3, 1.3, 1.3, 1.3, 1.3, 1.3, 1.3, 1.3});
    const char *text = run_ok("vegrad diagnose --jacobians j.npy").out;
    assert_contains(text, "exploding so far");
    assert_contains(text, "grows steadily");
    assert_lacks(text, "lip ");
}

Test(diagnose, a_need_past_the_input_is_not_promised)
{
    const char *text = run_ok("vegrad diagnose --hidden 2 --init identity --activation linear --leak 0.5 --gain 0.99 "
                              "--steps 40 --samples 8 --need 400")
                           .out;
    assert_contains(text, "Yes, if its trend holds");
    assert_contains(text, "too short");
    assert_lacks(text, "mending");
}

Test(diagnose, equal_features_are_not_ranked)
{
    enum { VALUES = 40 * 40 };
    static double x[VALUES];
    for (size_t i = 0; i < VALUES; i++)
        x[i] = 1;
    write_npy("x.npy", "(40, 40)", VALUES, x);
    assert_contains(run_ok("vegrad diagnose --hidden 40 --init identity --gain 0.5 --input x.npy --block input").out,
                    "None of the 40 input features");
}

/* Whichever layer keeps its state longest, these blocks pass through the top one alone. */
Test(diagnose, a_block_of_a_stack_is_split_in_its_top_layer)
{
    for (const char *block = "hc"; *block; block++)
        for (int seed = 0; seed < 4; seed++) {
            const char *network = formatted("--cell lstm --hidden 3 --layers 2 --seed %d --block %c", seed, *block);
            const double alone = number(diagnosis(formatted("%s --layer 1", network)), "shares.gate");
            json_t *d = diagnosis(network);
            cr_assert(number(d, "split_layer") == 1);
            assert_close(number(d, "shares.gate"), alone, 1e-9);
            assert_close(alone + number(d, "shares.other_paths"), number(d, "rate"), 1e-9);
        }
}

Test(diagnose, sizes_beyond_a_double_keep_their_digits)
{
    const char *scalar = "vegrad diagnose --hidden 1 --init identity --activation linear --input-scale 0 --no-remedies";
    assert_contains(run_ok("%s --gain 2 --steps 2000", scalar).out, "1.15e+602 at lag 2000");
    assert_contains(run_ok("%s --gain 0.9 --steps 100000", scalar).out, "1.78e-4576 at lag 100000");
    assert_contains(run_ok("%s --gain 0.1 --steps 400", scalar).out, " 1e-400 at lag 400");
}

Test(diagnose, the_commands_agree_on_a_batch_of_unequal_lengths)
{
    /* With W_hh = 0.5, the long sequence halves the gradient at each step, and the other is too short to tell. */
    write_npy("x.npy", "(2, 20, 1)", 40, (double[40]){[20] = 0.1});
    write_text("lengths.csv", "20\n1\n");
    write_npy("w.npy", "(1, 1)", 1, (double[]){0.5});
    const char *batch = "w.npy --input x.npy --lengths lengths.csv";
    assert_word(diagnosis(batch), "verdict", "vanishing");
    assert_contains(run_ok("vegrad diagnose %s", batch).out, "1+ to 9.");
    assert_contains(run_ok("vegrad curve %s", batch).err,
                    "verdict: vanishing; sequence by sequence, 1 vanishing, 1 stable\n");
    const double exponent = log(0.5) - 2 * log(cosh(0.1)) / 21;
    const sheet swept = sheet_parse(run_ok("vegrad sweep %s --burn-in 0", batch).out);
    cr_assert_str_eq(sheet_text(swept, "verdict", 0), "vanishing");
    cr_assert(sheet_number(swept, "horizon", 0) == 9);
    assert_close(sheet_number(swept, "lyapunov_max", 0), exponent, 1e-9);
    assert_close(sheet_number(sheet_parse(run_ok("vegrad lyapunov %s --burn-in 0", batch).out), "exponent", 0),
                 exponent, 1e-9);
}

Test(diagnose, a_model_on_noise_says_so_everywhere)
{
    write_text("w.csv", "0.5\n");
    assert_contains(run_ok("vegrad diagnose w.csv").out, "On noise, the gradient is vanishing");
    assert_contains(run_ok("vegrad curve w.csv").err, "verdict on noise: vanishing");
    json_t *d = diagnosis("w.csv");
    cr_assert(json_is_true(member(d, "on_noise")) && json_is_array(member(d, "warnings")));
    assert_contains(json_string_value(member(d, "assumptions.1")), "the activation is tanh");
    cr_assert(json_is_false(member(diagnosis("--hidden 2"), "on_noise")));
}

Test(diagnose, the_commands_agree_that_growth_is_a_transient)
{
    const char *chain = "w.csv --activation linear --steps 8";
    write_text("w.csv", "0.9,50,0\n0,0.9,50\n0,0,0.9\n");
    assert_contains(run_ok("vegrad diagnose %s", chain).out, "vanishing so far");
    cr_assert(json_is_true(member(diagnosis(chain), "peak.transient")));
    assert_contains(run_ok("vegrad curve %s", chain).err, "vanishing so far");
    assert_contains(run_ok("vegrad sweep %s --measure verdict", chain).out, ",vanishing,0,");
}

Test(diagnose, the_commands_leave_out_leading_padding)
{
    double values[2][40] = {{0}};
    for (size_t t = 30; t < 40; t++)
        values[0][t] = values[1][t] = 1 + (double)(t % 3);
    write_npy("x.npy", "(2, 40, 1)", 80, *values);
    const char *padded = "--hidden 1 --init identity --gain 9 --input x.npy --block state";
    cr_assert(number(diagnosis(padded), "steps") == 10);
    assert_contains(run_ok("vegrad curve %s", padded).err, "norm at lag 10 is");
    assert_close(sheet_number(sheet_parse(run_ok("vegrad sweep %s", padded).out), "log10_change", 0),
                 number(parsed, "log10_change"), 0.01);
}

Test(diagnose, the_input_block_has_a_range)
{
    const char *unit = "--hidden 2 --init identity --gain 0.8 --activation linear --steps 200 --block input";
    json_t *d = diagnosis(unit);
    assert_close(number(d, "influence.temporal_range"), 4, 1e-9);
    assert_close(number(d, "influence.bands.3.features.1"), 0.5, 1e-9);
    assert_contains(run_ok("vegrad diagnose %s", unit).out, "lags 4 to 7");
    assert_close(sheet_number(sheet_parse(run_ok("vegrad sweep %s", unit).out), "temporal_range", 0), 4, 1e-4);
}

Test(diagnose, a_whole_model_with_no_state_is_swept_and_reported)
{
    const char *model = SOURCE_DIR "/tests/fixtures/onnx/one.onnx --block input";
    const sheet swept = sheet_parse(run_ok("vegrad sweep %s", model).out);
    json_t *d = diagnosis(model);
    assert_word(d, "verdict", sheet_text(swept, "verdict", 0));
    assert_close(sheet_number(swept, "temporal_range", 0), number(d, "influence.temporal_range"), 1e-3);
    cr_assert_str_empty(sheet_text(swept, "lyapunov_max", 0));
    assert_contains(run_ok("vegrad report %s", model).out, "The temporal range");
}

/* Whole models, from the command line. tests/fixtures/make_whole.py says what each is. */
#include <jansson.h>

#include "support/models.h"

static void copy_fixtures(void)
{
    run_ok("cp '" FIXTURES "whole/'* .");
}

static const char *text_of(const json_t *facts, const char *key)
{
    return json_string_value(json_object_get(facts, key));
}

static void check_curves(size_t fewest)
{
    json_t *cases = json_load_file("cases.json", 0, NULL), *facts;
    cr_assert_geq(json_array_size(cases), fewest);
    for (size_t i = 0; (facts = json_array_get(cases, i)); i++) {
        const char *command = formatted("vegrad %s %s", text_of(facts, "command"), text_of(facts, "file"));
        const sheet csv = sheet_parse(run_ok("%s", command).out);
        const json_t *values = json_object_get(facts, "values"), *value;
        for (size_t lag = 0; (value = json_array_get(values, lag)); lag++)
            assert_close_at(__FILE__, __LINE__, formatted("lag %zu of %s", lag, command),
                            sheet_number(csv, text_of(facts, "column"), lag),
                            json_is_null(value) ? -INFINITY : json_number_value(value), 1e-6, 0);
    }
    json_decref(cases);
}

Test(whole, agrees_with_autograd)
{
    copy_fixtures();
    check_curves(11);
}

Test(whole, masked_attention_and_stateful_calls_agree_with_keras, .init = need_hdf5)
{
    run_ok("cp '" FIXTURES "keras_curves/'* .");
    check_curves(7);
}

Test(whole, a_stateful_part_runs_on_through_whole_calls, .init = need_hdf5)
{
    run_ok("cp '" FIXTURES "keras_curves/'* .");
    write_text("lengths.csv", "5\n");
    const run_result odd = run_ok("vegrad curve stateful.keras --input x.npy --lengths lengths.csv --select convolved");
    assert_contains(odd.err, "called on 2 steps at a time, with 1 left over");
    cr_assert_eq(sheet_parse(odd.out).rows, 4 + 1);
    assert_contains(run_ok("vegrad curve stateful.keras --input x.npy --window 2 --select both").err,
                    "is reset before each sequence");
    assert_refused(run("vegrad curve stateful.keras --input x.npy --select both"), 1, "--window 2 for single calls");
}

Test(whole, sequences_of_several_lengths_are_each_run_alone)
{
    copy_fixtures();
    double values[2 * 6 * 3];
    for (size_t i = 0; i < 36; i++)
        values[i] = sin((double)(i % 18));
    write_npy("both.npy", "(2, 6, 3)", 36, values);
    write_npy("short.npy", "(4, 3)", 12, values);
    write_text("lengths.csv", "6\n4\n");
    const sheet both =
        sheet_parse(run_ok("vegrad curve pooled.onnx --block input --input both.npy --lengths lengths.csv").out);
    const sheet alone = sheet_parse(run_ok("vegrad curve pooled.onnx --block input --input short.npy").out);
    cr_assert_eq(both.rows, 10);
    for (size_t lag = 0; lag < 4; lag++)
        assert_close(sheet_number(both, "log10_norm", 6 + lag), sheet_number(alone, "log10_norm", lag), 1e-12);
}

Test(whole, what_is_not_run_is_named_and_the_part_stays_usable)
{
    copy_fixtures();
    assert_refused(run("vegrad curve unknown_head.onnx --input x.npy --block input"), 1, "Hardmax node 'last'");
    assert_refused(run("vegrad curve loop.onnx --input x.npy --block input"), 1, "its body does not fit");
    cr_assert_str_eq(run_ok("vegrad curve unknown_head.onnx --input x.npy").out,
                     run_ok("vegrad curve pooled.onnx --input x.npy").out);
    assert_contains(run_ok("vegrad gradient unknown_head.onnx --input x.npy").err, "the head is left out: Hardmax");
    assert_contains(run_ok("vegrad inspect unknown_head.onnx").out, "1 Hardmax (not supported)");
}

Test(whole, it_asks_for_what_it_cannot_know)
{
    copy_fixtures();
    assert_refused(run("vegrad curve siamese.onnx --input x.npy --block input"), 2, "--set 'b=VALUE'");
    assert_refused(run("vegrad curve siamese.onnx --input x.npy"), 1, "has 2 recurrent parts");
    assert_refused(run("vegrad curve step.onnx --input x.npy --set gian=1"), 2, "no input named 'gian'");
    assert_refused(run("vegrad curve channels_first.onnx --radius 1,2"), 2, "one recurrent part");
    assert_contains(run_ok("vegrad gradient channels_first.onnx").err, "a window of 3");
    assert_refused(run("vegrad curve language.onnx"), 2, "takes tokens");
    assert_refused(run("vegrad curve channels_first.onnx --steps 9"), 1, "fixed to sequences of 6 steps");
    assert_refused(run("vegrad curve '" FIXTURES "torch/one.safetensors' --set a=1"), 2, "records its graph");
    assert_contains(run_ok("vegrad curve step.onnx --input x.npy --set gain=1").err, "'h' ← 'next_c'");
}

Test(whole, a_step_graph_is_a_full_system)
{
    copy_fixtures();
    const char *options = "step.onnx --set gain=0.5 --carry h=next_h,c=next_c --steps 30";
    const sheet curve = sheet_parse(run_ok("vegrad curve %s --block state", options).out);
    cr_assert_eq(curve.rows, 31);
    assert_close(sheet_number(curve, "log10_frobenius", 0), log10(sqrt(8)), 1e-12);
    cr_assert_eq(sheet_parse(run_ok("vegrad lyapunov %s --count 3", options).out).rows, 3);
}

Test(whole, expect_stops_at_other_outputs)
{
    copy_fixtures();
    assert_contains(run_ok("vegrad curve pooled.onnx --input x.npy --expect pooled.npy").err, "checked: the model's");
    assert_refused(run("vegrad curve pooled.onnx --input x.npy --scale 2 --expect pooled.npy"), 1, "differs from");
    assert_refused(run("vegrad curve pooled.onnx --input x.npy --expect logits.npy"), 1, "fits no output");
}

/* h_t = relu(h_{t-1} / 2 + x_t) */
Test(whole, expect_settles_what_a_file_of_weights_leaves_open)
{
    write_text("w.csv", "0.5\n");
    write_text("x.csv", "2\n-3\n1\n1\n");
    write_text("h.csv", "2\n0\n1\n1.5\n");
    write_text("last.csv", "1.5\n");
    assert_refused(run("vegrad curve w.csv --input x.csv --expect h.csv"), 1, "assumed: the activation is tanh");
    run_ok("vegrad curve w.csv --input x.csv --expect h.csv --activation relu");
    run_ok("vegrad curve w.csv --input x.csv --expect last.csv --activation relu");
}

Test(whole, inspect_shows_inputs_state_layers_and_output)
{
    copy_fixtures();
    const char *text = run_ok("vegrad inspect step.onnx --set gain=1").out;
    assert_contains(text, "'x' [1, 3] takes one row");
    assert_contains(text, "state     'h' [1, 4], which 'next_c' replaces");
    assert_contains(text, "1 LayerNormalization");
    assert_contains(text, "output    'y' [1, 2] is y");
    json_t *root = json_loads(run_ok("vegrad inspect channels_first.onnx --json").out, 0, NULL);
    int time_axis = -1;
    json_unpack(root, "{s:{s:[{s:i}]}}", "model", "inputs", "time_axis", &time_axis);
    cr_assert_eq(time_axis, 2);
    json_decref(root);
}

Test(whole, several_models_stand_in_one_curve)
{
    copy_fixtures();
    const sheet both = sheet_parse(run_ok("vegrad curve pooled.onnx both_ways.safetensors --input x.npy").out);
    const sheet alone = sheet_parse(run_ok("vegrad curve both_ways.safetensors --input x.npy --block input").out);
    cr_assert(both.rows == 12 && alone.rows == 6);
    cr_assert_str_eq(sheet_text(both, "part", 0), "pooled.onnx");
    cr_assert_str_eq(sheet_text(both, "part", 6), "both_ways.safetensors");
    cr_assert_str_eq(sheet_text(both, "log10_norm", 11), sheet_text(alone, "log10_norm", 5));
}

Test(whole, directions_are_not_joined_from_a_given_state)
{
    copy_fixtures();
    write_text("state.csv", "1\n");
    assert_refused(run("vegrad curve both_ways.safetensors --block input --state state.csv"), 2, "zero state");
}

Test(whole, a_path_round_the_part_leaves_no_window)
{
    copy_fixtures();
    assert_contains(run_ok("vegrad gradient bypass.onnx --input x.npy").err, "give --select model");
}

Test(whole, a_map_has_the_steps_at_which_the_model_has_an_output)
{
    copy_fixtures();
    const sheet fixed = sheet_parse(run_ok("vegrad map bypass.onnx --input x.npy --block input").out);
    cr_assert(fixed.rows == 6 && sheet_number(fixed, "t", 0) == 6);
    assert_refused(run("vegrad map bypass.onnx --input x.npy --block input --to 4"), 1, "no output at steps");
    cr_assert_eq(sheet_parse(run_ok("vegrad map pooled.onnx --input x.npy --block input").out).rows, 2 + 3 + 4 + 5 + 6);
}

/* Its LSTM is causal, so a shorter input gives an earlier row of the map. */
Test(whole, a_keras_model_runs_on_fewer_steps_than_it_declares, .init = need_hdf5)
{
    copy_fixtures();
    const char *options = "'" FIXTURES "keras3/one.h5' --input x.npy --block input";
    write_text("lengths.csv", "4\n");
    const run_result cut = run_ok("vegrad curve %s --lengths lengths.csv", options);
    const sheet map = sheet_parse(run_ok("vegrad map %s --to 4", options).out), curve = sheet_parse(cut.out);
    assert_contains(cut.err, "on 4 steps, where it declares 6");
    assert_close(sheet_number(curve, "log10_norm", 3), sheet_number(map, "log10_norm", 1 + 2 + 3), 1e-10);
}

Test(whole, a_model_that_reaches_round_its_part_is_diagnosed_whole)
{
    copy_fixtures();
    const char *const cases[][2] = {{"bypass.onnx", "reads early steps directly"},
                                    {"pooled.onnx", "its steps are not those of the model's input"}};
    for (size_t i = 0; i < 2; i++) {
        const run_result chosen = run_ok("vegrad diagnose %s --input x.npy", cases[i][0]);
        assert_contains(chosen.err, cases[i][1]);
        assert_contains(chosen.out, "give --select");
        cr_assert_str_eq(chosen.out, run_ok("vegrad diagnose %s --input x.npy --select model", cases[i][0]).out);
        assert_contains(run_ok("vegrad diagnose %s --input x.npy --select GRU --json", cases[i][0]).out, cases[i][1]);
    }
    assert_contains(run_ok("vegrad diagnose siamese.onnx --input x.npy --set a=1").err, "all of siamese.onnx");
    assert_contains(run_ok("vegrad diagnose unknown_head.onnx --input x.npy --json").out, "for this part alone");
    const char *plain = run_ok("vegrad diagnose time_first.onnx --input time_first.npy --json").out;
    cr_assert(strstr(plain, "\"output\"") && !strstr(plain, "for this part alone"), "%s", plain);
}

Test(whole, a_saturating_input_is_noticed_behind_a_front_end)
{
    copy_fixtures();
    for (int whole = 0; whole < 2; whole++) {
        const char *command = formatted("vegrad curve spectrogram.onnx --input x.npy %s", whole ? "--block input" : "");
        assert_contains(run_ok("%s --scale 0.001", command).err, "if the model scales its own input");
        cr_assert_null(strstr(run_ok("%s", command).err, "saturates"));
    }
}

Test(whole, a_column_of_targets_and_rows_of_several_series_are_pointed_out)
{
    copy_fixtures();
    write_text("wide.csv", "a,b,c,target\n.5,.2,.3,.1\n.1,.4,.2,.7\n");
    assert_refused(run("vegrad curve pooled.onnx --input wide.csv"), 1,
                   "--columns; vegrad read 'a', 'b', 'c', 'target'");
    const char *rows = "2024-01-01,7,.5\n2024-01-01,3,.1\n2024-01-02,7,.4\n2024-01-02,3,.2\n";
    write_text("shops.csv", formatted("date,shop,sales\n%s", rows));
    write_text("hours.csv", formatted("date,hour,sales\n%s", rows));
    assert_contains(run_ok("vegrad curve --input shops.csv --columns sales").err, "share a date");
    cr_assert_null(strstr(run_ok("vegrad curve --input hours.csv --columns sales").err, "share a date"));
}

/* The norm at lag 200 is below 1e-25, and rounding alone leaves far more. */
Test(whole, a_gradient_through_the_head_leaves_out_digits_that_are_lost)
{
    copy_fixtures();
    write_npy("zeros.npy", "(200, 1)", 200, (double[200]){0});
    const sheet csv = sheet_parse(run_ok("vegrad gradient cancelling.onnx --input zeros.npy").out);
    cr_assert_gt(sheet_number(csv, "log10_state", 20), 5);
    cr_assert_str_empty(sheet_text(csv, "log10_state", 200));
}

/* The part's own gradient reads the same input through the same head, by steps. */
Test(whole, a_whole_graph_gives_only_right_digits)
{
    copy_fixtures();
    write_npy("zeros.npy", "(200, 1)", 200, (double[200]){0});
    const run_result whole = run_ok("vegrad curve cancelling.onnx --input zeros.npy --block input");
    const sheet csv = sheet_parse(whole.out);
    const sheet by_steps = sheet_parse(run_ok("vegrad gradient cancelling.onnx --input zeros.npy").out);
    assert_close(sheet_number(csv, "log10_norm", 10), sheet_number(by_steps, "log10_input", 10), 1e-9);
    assert_close(sheet_number(csv, "log10_norm", 40), sheet_number(by_steps, "log10_input", 40), 1e-4);
    cr_assert_str_empty(sheet_text(csv, "log10_norm", 199));
    assert_contains(whole.err, "it leaves none");
}

Test(whole, masked_padding_among_the_lags_is_pointed_out, .init = need_hdf5)
{
    write_text("padded.csv", ".1,.2,.3\n.4,.1,.2\n.3,.5,.1\n.2,.1,.6\n-1,-1,-1\n-1,-1,-1\n");
    write_text("lengths.csv", "4\n");
    const char *command = "vegrad curve '" FIXTURES "keras3/variants.keras' --input padded.csv --block input "
                          "--feed padded --read masked --set x=0,tokens=1";
    assert_contains(run_ok("%s", command).err, "masked padding");
    cr_assert_null(strstr(run_ok("%s --lengths lengths.csv", command).err, "masked padding"));
}

Test(whole, a_diagnosis_leaves_out_masked_steps_wherever_they_are, .init = need_hdf5)
{
    const char *real = ".1,.2,.3\n.4,.1,.2\n.3,.5,.1\n.2,.1,.6\n", *masked = "-1,-1,-1\n";
    write_text("real.csv", real);
    write_text("after.csv", formatted("%s%s%s", real, masked, masked));
    write_text("around.csv", formatted("%s%s%s", masked, real, masked));
    write_text("before.csv", formatted("%s%s%s", masked, masked, real));
    write_text("between.csv", formatted(".1,.2,.3\n%s%s", masked, strchr(real, '\n') + 1));
    write_text("empty.csv", formatted("%s%s%s", masked, masked, masked));
    const char *command = "vegrad memory '" FIXTURES "keras3/variants.keras' --feed padded --read masked "
                          "--set x=0,tokens=1 --header no --input";
    const char *expected = run_ok("%s real.csv", command).out;
    cr_assert_str_eq(run_ok("%s after.csv", command).out, expected);
    cr_assert_str_eq(run_ok("%s before.csv", command).out, expected);
    cr_assert_str_eq(run_ok("%s around.csv", command).out, expected);
    cr_assert_str_eq(run_ok("%s between.csv", command).out, expected);
    assert_refused(run("%s empty.csv", command), 1, "masks every step");
}

/* This model flattens its steps, so it cannot run without them. */
Test(whole, masked_padding_that_must_stay_is_not_judged, .init = need_hdf5)
{
    const char *command = "vegrad diagnose '" FIXTURES "keras_curves/masked3.keras' --read heads --input";
    const char *words = run_ok("%s '" FIXTURES "keras_curves/padded.npy'", command).out;
    assert_contains(words, "at lag 4");
    write_text("after.csv", ".1,.2,.3\n.4,.1,.2\n.3,.5,.1\n.2,.1,.6\n0,0,0\n0,0,0\n");
    assert_refused(run("%s after.csv", command), 1, "some layers mask and others read");
}

Test(whole, a_part_behind_a_mask_alone_gets_a_window, .init = need_hdf5)
{
    write_text("padded.csv", ".1,.2,.3\n.4,.1,.2\n.3,.5,.1\n.2,.1,.6\n-1,-1,-1\n-1,-1,-1\n");
    const run_result result = run_ok("vegrad gradient '" FIXTURES "keras3/variants.keras' --input padded.csv "
                                     "--select masked --read masked --set x=0,tokens=1");
    assert_contains(result.err, "of the gradient to the input");
}

/* Inputs, layers and directions, through vegrad curve. */
#include "support/models.h"

static const char *curve(const char *arguments)
{
    return run_ok("vegrad curve %s", arguments).out;
}

/* A safetensors file: `header` describes `count` doubles. */
static void write_model(const char *header, size_t count, const double *values)
{
    write_safetensors("m.safetensors", header, values, count * sizeof *values);
}

#define TENSOR(name, shape, from, to) \
    "\"" name "\":{\"dtype\":\"F64\",\"shape\":" shape ",\"data_offsets\":[" #from "," #to "]}"

/* log10 tanh'(z) */
static double log_slope(double z)
{
    return -2 * log10(cosh(z));
}

Test(subject, starts_from_the_given_state)
{
    write_text("w.csv", "0.5\n");
    write_text("x.csv", "x\n1\n");
    write_text("s.csv", "h\n3\n");
    const sheet csv = sheet_parse(curve("w.csv --input x.csv --state s.csv"));
    assert_close(sheet_number(csv, "log10_norm", 1), log10(0.5) + log_slope(2.5), 1e-14);
    write_text("s.csv", "h,c\n3,4\n");
    assert_refused(run("vegrad curve w.csv --state s.csv"), 1, "s.csv: the initial state has shape [1, 2]");
}

Test(subject, a_padded_batch_gives_the_curves_of_its_sequences)
{
    write_npy("batch.npy", "(2, 4, 1)", 8, (double[]){1, 2, 3, 4, 0.5, -1, 0, 0});
    write_npy("swapped.npy", "(4, 2, 1)", 8, (double[]){1, 0.5, 2, -1, 3, 0, 4, 0});
    write_npy("second.npy", "(2,)", 2, (double[]){0.5, -1});
    write_text("lengths.csv", "4,2\n");
    const char *lstm = "--cell lstm --hidden 3 --input";
    const char *both = curve(formatted("%s batch.npy --lengths lengths.csv", lstm));
    const sheet padded = sheet_parse(both), alone = sheet_parse(curve(formatted("%s second.npy", lstm)));
    cr_assert_eq(padded.rows, 5 + 3);
    for (size_t lag = 0; lag <= 2; lag++)
        cr_assert_str_eq(sheet_text(padded, "log10_norm", 5 + lag), sheet_text(alone, "log10_norm", lag));
    cr_assert_str_eq(curve(formatted("%s swapped.npy --time-first --lengths lengths.csv", lstm)), both);
    assert_refused(run("vegrad curve %s batch.npy", lstm), 1, "--lengths auto");
    cr_assert_str_eq(run_ok("vegrad curve %s batch.npy --lengths auto", lstm).out,
                     run_ok("vegrad curve %s batch.npy --lengths lengths.csv", lstm).out);
    run_ok("vegrad sweep %s batch.npy --lengths none", lstm);
    assert_refused(run("vegrad curve %s batch.npy --lengths none --sequence 2", lstm), 1, "no sequence 2");
}

Test(subject, scales_a_series_and_cuts_it)
{
    write_text("w.csv", "1\n");
    write_text("x.csv", "YEAR,sun\n1700,10\n1701,30\n1702,20\n1703,50\n");
    const run_result raw = run_ok("vegrad curve w.csv --input x.csv");
    assert_contains(raw.err, "left out column 'YEAR'");
    assert_contains(raw.err, "1 sequence of 4 steps of 1 feature");
    assert_contains(raw.err, "between 10 and 50");
    assert_contains(raw.err, "saturates 100%");
    const char *cut = "w.csv --input x.csv --columns sun --window 2 --stride 1 --sequence 1";
    const sheet csv = sheet_parse(curve(formatted("%s --normalize minmax", cut)));
    cr_assert(csv.rows == 3 && sheet_number(csv, "sequence", 0) == 1);
    assert_close(sheet_number(csv, "log10_norm", 2), log_slope(0.5) + log_slope(0.25 + tanh(0.5)), 1e-14);
    cr_assert_str_eq(curve(formatted("%s --offset 10 --scale 40", cut)),
                     curve(formatted("%s --normalize minmax", cut)));
}

Test(subject, refuses_an_input_that_does_not_fit)
{
    write_text("w.csv", "0.5,0\n0,0.5\n");
    write_text("x.csv", "a,b,c\n0.5,2,3\n");
    assert_refused(run("vegrad curve w.csv --input x.csv"), 1, "x.csv: the input has width 3");
    write_npy("x.npy", "(2, 2)", 4, (double[]){1, 2, NAN, 4});
    assert_refused(run("vegrad curve w.csv --input x.npy"), 1, "x.npy: the entry at [1, 0] is NaN");
    assert_refused(run("vegrad curve w.csv --input absent.csv"), 1, "cannot read absent.csv");
}

Test(subject, reads_a_pipe)
{
    write_text("x.csv", "x\n1\n2\n");
    cr_assert_str_eq(run_ok("cat x.csv | vegrad curve --input /dev/stdin").out, curve("--input x.csv"));
}

Test(subject, tokens_go_through_the_embedding)
{
    write_model("{" TENSOR("rnn.weight_hh_l0", "[1,1]", 0, 8) "," TENSOR("rnn.weight_ih_l0", "[1,2]", 8, 24) "," TENSOR(
                    "embed.weight", "[3,2]", 24, 72) "}",
                9, (double[]){0.5, 1, -2, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6});
    write_text("tokens.csv", "token\n2\n0\n");
    write_text("vectors.csv", "0.5,0.6\n0.1,0.2\n");
    const run_result found = run_ok("vegrad curve m.safetensors --input tokens.csv");
    assert_contains(found.err, "embedding 'embed.weight'");
    cr_assert_str_eq(found.out, curve("m.safetensors --input vectors.csv"));
    write_text("either.csv", "0,2\n1,1\n");
    assert_refused(run("vegrad curve m.safetensors --input either.csv"), 1,
                   "--embedding embed.weight or --skip-front-end");
    cr_assert_eq(sheet_parse(curve("m.safetensors --input either.csv --embedding embed.weight")).rows, 6);
    cr_assert_eq(sheet_parse(curve("m.safetensors --input either.csv --skip-front-end")).rows, 3);
}

Test(subject, a_bidirectional_layer_gives_a_curve_for_each_direction)
{
    write_model(
        "{" TENSOR("rnn.weight_hh_l0", "[1,1]", 0, 8) "," TENSOR("rnn.weight_ih_l0", "[1,1]", 8, 16) "," TENSOR(
            "rnn.weight_hh_l0_reverse", "[1,1]", 16, 24) "," TENSOR("rnn.weight_ih_l0_reverse", "[1,1]", 24, 32) "}",
        4, (double[]){0.5, 1, 2, 1});
    write_text("x.csv", "x\n1\n3\n");
    const sheet both = sheet_parse(curve("m.safetensors --input x.csv"));
    cr_assert_str_eq(sheet_text(both, "part", 0), "rnn layer 0 forward");
    assert_close(sheet_number(both, "log10_norm", 1), log10(0.5) + log_slope(3 + 0.5 * tanh(1)), 1e-14);
    const sheet backward = sheet_parse(curve("m.safetensors --input x.csv --direction backward"));
    cr_assert(both.rows == 6 && backward.rows == 3);
    assert_close(sheet_number(backward, "log10_norm", 1), log10(2) + log_slope(1 + 2 * tanh(3)), 1e-14);
}

Test(subject, odd_names_stay_text)
{
    write_model("{" TENSOR("=ক,\\\"`touch x`_<b>.weight_hh_l0", "[1,1]", 0,
                           8) "," TENSOR("=ক,\\\"`touch x`_<b>.weight_ih_l0", "[1,1]", 8, 16) "}",
                2, (double[]){0.5, 1});
    run_ok("mv m.safetensors '<`touch x` \"খ\"_@a|.st'; printf '|`a`=\\n1\\n2\\n' > '<in.csv'");
    const run_result result = run("vegrad curve '<`touch x` \"খ\"_@a|.st' --input '<in.csv' --columns '|`a`=' "
                                  "--radius 1,2 --plot '|touch x.svg'");
    assert_drawn(result, "|touch x.svg");
    cr_assert_str_eq(sheet_text(sheet_parse(result.out), "part", 0), "'=ক,\"`touch x`_<b> radius 1");
    const char *figure = read_file("|touch x.svg", NULL);
    assert_contains(figure, "&lt;`touch x` \"খ\"_@a|.st");
    assert_contains(figure, "`touch x`_&lt;b> radius 2");
    cr_assert(!file_exists("x") && !file_exists("x.svg"));
}

static run_result keras_curve(const char *part, const char *arguments)
{
    return run("vegrad curve '%skeras3/variants.keras' --select %s --input %s", FIXTURES, part, arguments);
}

Test(subject, applies_the_front_end_that_keras_records)
{
    need_zip();
    need_hdf5();
    write_text("x.csv", "0.5,2,3\n1,4,0\n");
    write_text("padded.csv", "0.5,2,3\n-1,-1,-1\n1,4,0\n");
    const run_result masked = keras_curve("masked", "padded.csv");
    cr_assert_eq(sheet_parse(masked.out).rows, 3);
    cr_assert_str_eq(masked.out, keras_curve("masked", "x.csv").out);
    const run_result normalized = keras_curve("given", "x.csv");
    cr_assert_str_eq(normalized.out, keras_curve("given", "x.csv --skip-front-end --offset 1,2,3 --scale 2,1,3").out);
    assert_contains(keras_curve("convolved", "x.csv").err, "has 2 steps of width 2");

    write_text("tokens.csv", "token\n1\n2\n3\n1\n2\n3\n0\n1\n1\n2\n2\n3\n3\n");
    const run_result words = keras_curve("words", "tokens.csv");
    assert_contains(words.err, "2 windows of 6 steps");
    cr_assert_eq(sheet_parse(keras_curve("words", "tokens.csv --window 0").out).rows, 13);

    write_npy("turned.npy", "(6, 2, 1)", 12, (double[]){1, 2, 3, 1, 2, 3, 1, 2, 3, 1, 2, 3});
    assert_refused(keras_curve("words", "turned.npy"), 1, "give --time-first");
    cr_assert_eq(sheet_parse(keras_curve("words", "turned.npy --time-first").out).rows, 2 * 7);
    cr_assert_eq(sheet_parse(keras_curve("words", "turned.npy --batch-first").out).rows, 6 * 3);
}

Test(subject, a_wrong_order_of_axes_is_pointed_out)
{
    const double values[30] = {0.5};
    write_text("w.csv", "0.5,0\n0,0.5\n");
    write_text("lengths.csv", "5\n4\n5\n");
    write_npy("time.npy", "(5, 3, 2)", 30, values);
    write_npy("batch.npy", "(3, 5, 2)", 30, values);
    write_npy("channels.npy", "(3, 2, 5)", 30, values);
    assert_contains(run_ok("vegrad curve w.csv --input time.npy --lengths none").err, "give --time-first");
    assert_lacks(run_ok("vegrad curve w.csv --input time.npy --lengths none --time-first").err, "first axis");
    assert_lacks(run_ok("vegrad curve w.csv --input batch.npy --lengths lengths.csv").err, "first axis");
    assert_refused(run("vegrad curve w.csv --input time.npy --lengths lengths.csv"), 1, "give --time-first");
    assert_refused(run("vegrad curve w.csv --input batch.npy --lengths lengths.csv --time-first"), 1,
                   "no --time-first");
    assert_refused(run("vegrad curve w.csv --input channels.npy"), 1, "swap them");
    write_text("lengths.csv", "5\n9\n5\n");
    assert_refused(run("vegrad curve w.csv --input batch.npy --lengths lengths.csv"), 1, "gives 9 for sequence 1");
}

Test(subject, follows_the_order_of_axes_that_a_module_records, .init = need_zip)
{
    double values[5 * 2 * 3];
    for (size_t i = 0; i < sizeof values / sizeof *values; i++)
        values[i] = sin((double)i + 1);
    write_npy("x.npy", "(5, 2, 3)", sizeof values / sizeof *values, values);
    const char *command = FIXTURES "torch/module.pt --input x.npy";
    cr_assert_eq(sheet_parse(curve(command)).rows, 2 * 6);
    cr_assert_eq(sheet_parse(curve(formatted("%s --batch-first", command))).rows, 5 * 3);
}

#include "support/support.h"

Test(map_command, every_pair_of_a_window_has_its_product)
{
    write_npy("j.npy", "(4, 1, 1)", 4, (double[]){2, 3, 5, 0});
    const run_result result = run("vegrad map --jacobians j.npy --from 1 --plot m.png");
    assert_drawn(result, "m.png");
    const sheet csv = sheet_parse(result.out);
    const double expected[] = {1, 3, 1, 15, 5, 1, 0, 0, 0, 1};
    cr_assert_eq(csv.rows, 10);
    for (size_t row = 0; row < 10; row++)
        assert_close(sheet_number(csv, "log10_norm", row), log10(expected[row]), 1e-12);
    cr_assert(sheet_number(csv, "t", 4) == 3 && sheet_number(csv, "k", 4) == 2);
}

Test(map_command, saturation_far_below_a_double)
{
    write_text("w.csv", "0\n");
    write_text("x.csv", "0\n1000\n");
    const run_result result = run("vegrad map w.csv --input x.csv --header no --show saturation --plot m.svg");
    assert_drawn(result, "m.svg");
    const sheet csv = sheet_parse(result.out);
    assert_close(sheet_number(csv, "log10_slope", 0), 0, 0);
    assert_close(sheet_number(csv, "log10_slope", 1), log10(4) - 2000 / log(10), 1e-10);
}

Test(map_command, a_stack_shows_every_gate)
{
    const run_result result =
        run("vegrad map --cell lstm --layers 2 --hidden 2 --gain 0 --forget-bias 2 --input-scale 0 --steps 3 "
            "--show gates --plot m.svg");
    assert_drawn(result, "m.svg");
    const sheet csv = sheet_parse(result.out);
    cr_assert_eq(csv.rows, 60);
    cr_assert_str_eq(sheet_text(csv, "gate", 36), "forget");
    assert_close(sheet_number(csv, "value", 36), 1 / (1 + exp(-2)), 1e-15);
    cr_assert_str_eq(sheet_text(csv, "gate", 59), "cell");
}

Test(map_command, a_long_window_is_thinned_for_the_figure_only)
{
    const run_result result = run("vegrad map --hidden 1 --steps 900 --from 0 --show gates --plot -  -o m.csv");
    assert_contains(result.out, "from -1 to 1");
    cr_assert_eq(sheet_parse(read_file("m.csv", NULL)).rows, 900);
}

Test(map_command, windows_outside_the_sequence_are_refused)
{
    assert_refused(run("vegrad map --to 101"), 2, "past the last step");
    assert_refused(run("vegrad map --from 50 --to 50"), 2, "does not come before");
    assert_refused(run("vegrad map --hidden 1 --steps 20000 --from 0"), 2, "past the limit");
    assert_refused(run("vegrad map --show gates --block h"), 2, "norms only");
}

Test(map_command, an_exact_zero_has_a_shade_of_its_own)
{
    write_npy("j.npy", "(3, 1, 1)", 3, (double[]){5, 0, 5});
    assert_contains(run_ok("vegrad map --jacobians j.npy -o m.csv --plot -").out, "from 0 to 1e1");
    assert_drawn(run("vegrad map --jacobians j.npy --plot m.svg"), "m.svg");
}

Test(map_command, the_state_of_an_lstm_is_its_c)
{
    const char *lstm = "vegrad map --cell lstm --hidden 2 --layers 2 --steps 9 --from 1 --forget-bias 5";
    const sheet state = sheet_parse(run_ok("%s --show state", lstm).out);
    const sheet squashed = sheet_parse(run_ok("%s --show gates | grep -e ^part -e ,cell,", lstm).out);
    for (size_t row = 0; row < (size_t)2 * 9 * 2; row++)
        assert_close(tanh(sheet_number(state, "value", row)), sheet_number(squashed, "value", row), 1e-12);
}

Test(map_command, the_estimate_of_a_wide_layer_lies_just_below_the_exact_map)
{
    const char *command = "vegrad map --cell gru --hidden 130 --steps 5";
    const run_result estimate = run_ok("%s --method estimate", command);
    const sheet exact = sheet_parse(run_ok("%s", command).out), estimated = sheet_parse(estimate.out);
    cr_assert(strstr(estimate.err, "the norms are estimates") && estimated.rows == exact.rows);
    double worst = 0;
    for (size_t row = 0; row < exact.rows; row++) {
        const double shortfall = sheet_number(exact, "log10_norm", row) - sheet_number(estimated, "log10_norm", row);
        cr_assert_gt(shortfall, -1e-9);
        worst = fmax(worst, shortfall);
    }
    cr_assert(worst > 1e-9 && worst < 0.15);
}

#include "support/support.h"

static const char LATCHES[] = "vegrad fixed-points --init identity --gain 2 --input-scale 2 --threads 1";

Test(fixed_points_command, its_states_rest_and_its_figures_are_drawn)
{
    const run_result square = run("%s --hidden 2 --states s.csv --plot square.svg", LATCHES);
    assert_drawn(square, "square.svg");
    assert_contains(square.err, "4 stable, 0 marginal, 4 saddles, 1 unstable and 0 slow");
    const sheet rows = sheet_parse(square.out), states = sheet_parse(read_file("s.csv", NULL));
    cr_assert(rows.rows == 9 && states.rows == 9);
    for (size_t i = 0; i < 9; i++) {
        const double s = sheet_number(states, "s1", i);
        assert_close(tanh(2 * s), s, 1e-14);
        cr_assert_lt(sheet_number(rows, "residual", i), 1e-14);
        cr_assert_eq(sheet_number(rows, "spectral_radius", i) < 1, i < 4);
    }
    assert_drawn(run("%s --hidden 3 --plot cube.svg", LATCHES), "cube.svg");
}

Test(fixed_points_command, the_input_is_held_at_the_mean_of_a_file)
{
    static const char leak[] = "vegrad fixed-points --hidden 1 --init identity --activation linear --input x.csv";
    write_text("x.csv", "1\n2\n6\n");
    run_ok("%s --gain 0.5 --states s.csv", leak);
    assert_close(sheet_number(sheet_parse(read_file("s.csv", NULL)), "s0", 0), 6, 1e-12);
    run_ok("%s --gain 0.5 --hold -1 --states s.csv", leak);
    assert_close(sheet_number(sheet_parse(read_file("s.csv", NULL)), "s0", 0), -2, 1e-12);
    const run_result drifts = run("%s --gain 1 --plot none.svg", leak);
    assert_drawn(drifts, "none.svg");
    assert_contains(drifts.err, "0 points");
    assert_refused(run("%s --hold 1,2", leak), 2, "--hold has 2 numbers");
}

Test(fixed_points_command, a_closed_loop_adds_the_output_to_the_recurrence)
{
    /* h ← 0.25 h + x, with x = h */
    static const char loop[] = "--hidden 1 --init identity --gain 0.25 --activation linear --steps 5 --closed-loop 10";
    const sheet points = sheet_parse(run_ok("vegrad fixed-points %s", loop).out);
    assert_close(sheet_number(points, "spectral_radius", 0), 1.25, 1e-12);
    assert_close(sheet_number(sheet_parse(run_ok("vegrad curve %s", loop).out), "log10_norm", 10), 10 * log10(1.25),
                 1e-12);
    assert_refused(run("vegrad curve %s --input-width 2", loop), 1, "the output cannot be the next input");
    assert_refused(run("vegrad fixed-points --layers 2 --layer 1"), 1, "an upper layer's input is not constant");
}

/* Its slowest time scale is that of the exponent under the same input. */
Test(fixed_points_command, a_state_space_layer_has_one_point)
{
    char steps[2 * 100 + 1] = "";
    for (size_t t = 0; t < 100; t++)
        memcpy(steps + 2 * t, "2\n", sizeof "2\n");
    write_text("twos.csv", steps);
    const char *const cells[] = {"mamba", "mamba2", "xlstm", "s4d"};
    for (size_t i = 0; i < 4; i++) {
        const char *model = formatted("--cell %s --hidden 8 --input twos.csv", cells[i]);
        const sheet point = sheet_parse(run_ok("vegrad fixed-points %s", model).out);
        const double exponent = sheet_number(sheet_parse(run_ok("vegrad lyapunov %s", model).out), "exponent", 0);
        cr_assert_str_eq(sheet_text(point, "kind", 0), "stable");
        assert_close(sheet_number(point, "spectral_radius", 0), exp(exponent), 1e-10);
    }
    assert_contains(run_ok("vegrad fixed-points --cell mamba --hidden 8 --layers 2 --hold 1").err, "left out from");
    assert_refused(run("vegrad fixed-points --cell mamba --hidden 8 --layers 2 --hold 1 --layer 1"), 1, "not constant");
    assert_refused(run("vegrad fixed-points --cell lru --states s.csv"), 2, "its state is linear");
}

/* What a sweep's rows say. */
#include "support/support.h"

Test(sweep, crosses_lists_in_command_line_order_with_seeds_last)
{
    const char *out =
        run_ok("vegrad sweep --input-scale 1,0.50 --gain 0.1:0.3:0.1,0.2 --hidden 4 --seed 7 --seeds 2").out;
    assert_contains(out, "run,input_scale,gain,hidden,seed,lyapunov_max,lyapunov_mean_field,horizon,horizon_open,"
                         "spectral_radius,verdict,conclusive,rate,log10_change,sweep\n0,1,0.1,4,7,");
    const sheet csv = sheet_parse(out);
    cr_assert_eq(csv.rows, 12);
    for (size_t row = 0; row < csv.rows; row++) {
        assert_close(sheet_number(csv, "run", row), (double)row, 0);
        cr_assert_str_eq(sheet_text(csv, "input_scale", row), row < 6 ? "1" : "0.5");
        cr_assert_str_eq(sheet_text(csv, "gain", row), formatted("0.%zu", row / 2 % 3 + 1));
        assert_close(sheet_number(csv, "seed", row), (double)(7 + row % 2), 0);
    }
    assert_close(sheet_number(sheet_parse(run_ok("vegrad sweep --hidden 4 --seed 9,3").out), "seed", 1), 3, 0);
}

/* The product is gain^lag · I. */
Test(sweep, a_linear_network_has_the_closed_form)
{
    const sheet csv =
        sheet_parse(run_ok("vegrad sweep --gain 0,0.9,1,1.1 --init identity --activation linear --hidden 3").out);
    const double gains[] = {0, 0.9, 1, 1.1}, horizons[] = {0, 65, 100, 100};
    const char *const verdicts[] = {"vanishing", "vanishing", "stable", "exploding"};
    for (size_t row = 0; row < 4; row++) {
        assert_close(sheet_number(csv, "lyapunov_max", row), log(gains[row]), 1e-13);
        assert_close(sheet_number(csv, "horizon", row), horizons[row], 0);
        assert_close(sheet_number(csv, "horizon_open", row), row >= 2, 0);
        assert_close(sheet_number(csv, "spectral_radius", row), gains[row], 1e-14);
        cr_assert_str_eq(sheet_text(csv, "verdict", row), verdicts[row]);
        cr_assert_str_empty(sheet_text(csv, "lyapunov_mean_field", row));
    }
    assert_contains(
        run_ok("vegrad sweep --gain 0.5 --init identity --activation linear --threshold 0.1 --measure horizon").out,
        ",0,3,0,v2-");
}

Test(sweep, a_short_run_is_judged_by_its_trend_and_says_when_it_cannot_tell)
{
    const run_result result = run_ok("vegrad sweep --radius 0.75,1,1.25 --activation linear --steps 10");
    const sheet csv = sheet_parse(result.out);
    const char *const verdicts[] = {"vanishing", "stable", "exploding"};
    for (size_t row = 0; row < 3; row++) {
        cr_assert_str_eq(sheet_text(csv, "verdict", row), verdicts[row]);
        cr_assert_eq(sheet_number(csv, "conclusive", row), row != 1);
    }
    assert_contains(result.err, "In 1 of the runs the input is too short");
    const sheet scalar = sheet_parse(run_ok("vegrad sweep %s --activation linear", write_text("w.csv", "0.5\n")).out);
    assert_close(sheet_number(scalar, "rate", 0), log(0.5), 1e-4);
    assert_close(sheet_number(scalar, "log10_change", 0), 100 * log10(0.5), 1e-3);
    cr_assert_eq(sheet_number(scalar, "on_noise", 0), 1);
}

Test(sweep, a_row_agrees_with_the_curve)
{
    const char *network = "--hidden 12 --steps 300 --leak 0.7";
    const sheet rows = sheet_parse(run_ok("vegrad sweep %s --gain 0.8,1.6 --input-scale 0.3,2 --seeds 2", network).out);
    for (size_t row = 0; row < rows.rows; row++) {
        const char *one = formatted("%s --gain %s --input-scale %s --seed %s", network, sheet_text(rows, "gain", row),
                                    sheet_text(rows, "input_scale", row), sheet_text(rows, "seed", row));
        const sheet curve = sheet_parse(run_ok("vegrad curve %s", one).out);
        size_t horizon = 300;
        while (sheet_number(curve, "log10_norm", horizon) < -3)
            horizon--;
        assert_close(sheet_number(rows, "horizon", row), (double)horizon, 0);
        assert_relative(sheet_number(rows, "spectral_radius", row), sheet_number(curve, "spectral_radius", 0), 1e-12);
        /* The exponent is the curve's slope between the two burn-ins, up to the choice of a first direction. */
        const double rise = sheet_number(curve, "log10_norm", 270) - sheet_number(curve, "log10_norm", 30);
        assert_close(sheet_number(rows, "lyapunov_max", row), M_LN10 * rise / 240, 0.015);
    }
}

Test(sweep, a_batch_is_judged_as_diagnose_judges_it)
{
    const char *network = "--cell lstm --hidden 6 --forget-bias 1 --samples 5 --steps 80";
    const sheet csv = sheet_parse(run_ok("vegrad sweep %s", network).out);
    const char *json = run_ok("vegrad diagnose %s --no-remedies --json | tr -d ' \n'", network).out;
    assert_contains(json, formatted("\"horizon\":%s,", sheet_text(csv, "horizon", 0)));
    assert_contains(json, formatted("\"verdict\":\"%s\"", sheet_text(csv, "verdict", 0)));
    cr_assert_str_empty(sheet_text(csv, "spectral_radius", 0));
}

Test(sweep, the_measurement_is_near_the_theory)
{
    const sheet csv = sheet_parse(
        run_ok("vegrad sweep --gain 0.7,1.5,4 --input-scale 0,0.5,2 --hidden 200 --steps 400 --measure lyapunov_max")
            .out);
    for (size_t row = 0; row < csv.rows; row++)
        assert_close(sheet_number(csv, "lyapunov_max", row), sheet_number(csv, "lyapunov_mean_field", row), 0.07);
    assert_close(sheet_number(csv, "lyapunov_mean_field", 4), -0.01672834287005375, 1e-13);
}

Test(sweep, the_theory_is_left_out_where_it_does_not_apply)
{
    const char *const others[] = {"--cell gru", "--init orthogonal", "--leak 0.5",
                                  "--layers 2", "--input-width 1",   "--activation relu"};
    for (size_t i = 0; i < 6; i++)
        cr_assert_str_empty(
            sheet_text(sheet_parse(run_ok("vegrad sweep --hidden 4 %s", others[i]).out), "lyapunov_mean_field", 0));
}

Test(sweep, measure_picks_the_columns_and_changes_no_value)
{
    const sheet all = sheet_parse(run_ok("vegrad sweep --hidden 8").out);
    const char *some = run_ok("vegrad sweep --hidden 8 --measure spectral_radius,horizon").out;
    assert_contains(some, formatted("run,hidden,seed,spectral_radius,horizon,horizon_open,sweep\n0,8,0,%s,%s,",
                                    sheet_text(all, "spectral_radius", 0), sheet_text(all, "horizon", 0)));
}

/* With another column, each run goes by itself. */
Test(sweep, the_exponent_alone_has_the_same_bytes_in_any_company)
{
    const char *sweep = "vegrad sweep --input-scale 0,0.1,1,1000 --cell rnn,gru --gain 0.5,5 --hidden 20 --steps 200 "
                        "--seeds 2 --measure lyapunov_max";
    const char *together = run_ok("%s --threads 1", sweep).out;
    const sheet found = sheet_parse(together), alone = sheet_parse(run_ok("%s,spectral_radius", sweep).out);
    for (size_t row = 0; row < 32; row++)
        cr_assert_str_eq(sheet_text(found, "lyapunov_max", row), sheet_text(alone, "lyapunov_max", row));
    run_ok("for i in 0 1 2; do %s --threads 5 --shard $i/3 -o $i.csv; done", sweep);
    cr_assert_str_eq(run_ok("vegrad merge 0.csv 1.csv 2.csv").out, together);
}

Test(sweep, crosses_models_with_input_files)
{
    write_text("half.csv", "0.5,0\n0,0.25\n");
    write_text("=a, \"b\".csv", "2,0\n0,1\n");
    write_text("short.csv", "0,0\n0,0\n0,0\n0,0\n");
    write_text("long.csv", "0,0\n0,0\n0,0\n0,0\n0,0\n0,0\n0,0\n0,0\n0,0\n0,0\n0,0\n0,0\n");
    const run_result result = run_ok("vegrad sweep half.csv =a*.csv --input short.csv,long.csv");
    assert_contains(result.err, "tanh");
    const sheet csv = sheet_parse(result.out);
    cr_assert_str_eq(sheet_text(csv, "model", 2), "'=a, \"b\".csv");
    cr_assert_str_eq(sheet_text(csv, "input", 1), "long.csv");
    const double horizons[] = {4, 9, 4, 12};
    for (size_t row = 0; row < 4; row++) {
        assert_close(sheet_number(csv, "horizon", row), horizons[row], 0);
        assert_close(sheet_number(csv, "spectral_radius", row), row < 2 ? 0.5 : 2, 0);
    }
    write_text("a,b.csv", "0,0\n0,0\n");
    cr_assert_eq(sheet_parse(run_ok("vegrad sweep half.csv --input a,b.csv").out).rows, 1);
}

Test(sweep, a_run_that_overflows_does_not_stop_the_rest)
{
    const run_result result = run_ok("vegrad sweep --activation relu --layers 2 --hidden 16 --gain 1e6,0.5");
    const sheet csv = sheet_parse(result.out);
    cr_assert_str_eq(sheet_text(csv, "verdict", 0), "overflow");
    cr_assert_str_empty(sheet_text(csv, "lyapunov_max", 0));
    cr_assert_str_eq(sheet_text(csv, "verdict", 1), "vanishing");
    assert_contains(result.err, "overflowed");
}

Test(sweep, mistakes_are_refused_before_any_work)
{
    write_text("good.csv", "0.5\n");
    write_text("bad.csv", "1,2,3\n4,5,6\n");
    assert_refused(run("vegrad sweep good.csv bad.csv -o out.csv"), 1, "bad.csv");
    assert_refused(run("vegrad sweep good.csv absent.csv -o out.csv"), 1, "absent.csv");
    assert_refused(run("vegrad sweep --cell lstm,rnn --forget-bias 1 -o out.csv"), 2, "--cell rnn");
    assert_refused(run("vegrad sweep good.csv --input good.csv --seeds 2"), 2, "nothing random");
    assert_refused(run("vegrad sweep --input good.csv,bad.csv -o bad.csv"), 2, "would be overwritten");
    assert_refused(run("echo 1 | vegrad sweep --input /dev/stdin"), 1, "regular file");
    assert_refused(run("vegrad sweep ."), 1, "name the files in it");
    assert_refused(run("vegrad sweep --seed 1,2 --seeds 2"), 2, "not both");
    assert_refused(run("vegrad sweep --gain 0:1:1e-5 --input-scale 0:1:1e-5"), 2, "limit");
    assert_refused(run("vegrad sweep --gain 1,2 --seeds 1000000000"), 2, "limit");
    assert_refused(run("vegrad sweep --gain 1,2 --hidden 1,2 --steps 1,2 --plot a.png"), 2, "one or two");
    assert_refused(run("vegrad sweep --measure verdict --plot a.png"), 2, "draws a number");
    assert_refused(run("vegrad sweep --seeds 4 --shard 0/2 --plot a.png"), 2, "vegrad merge");
    const char *const shards[] = {"2/2", "0/0", "1", "-1/2", "0/2/3", "a/b", "0.5/2"};
    for (size_t i = 0; i < 7; i++)
        assert_refused(run("vegrad sweep --shard=%s", shards[i]), 2, "I/N");
    assert_contains(run_ok("vegrad sweep --gain 1:10 --seeds 3 --dry-run -o out.csv").err, "30 runs");
    cr_assert_str_eq(run_ok("ls -A").out, "bad.csv\ngood.csv\n");
}

static const char *drawn_svg(const char *options)
{
    assert_drawn(run("vegrad sweep %s --plot figure.svg", options), "figure.svg");
    return read_file("figure.svg", NULL);
}

Test(sweep, draws_lines_for_one_option)
{
    const char *svg = drawn_svg("--hidden 8 --gain 2,0.5,1 --seeds 3");
    assert_contains(svg, "range over seeds");
    assert_contains(svg, "mean-field theory");
    svg = drawn_svg("--hidden 4 --cell lstm,gru --forget-bias 0:2 --measure verdict,horizon");
    assert_contains(svg, ">gru<");
    assert_contains(svg, "horizon (steps");
    assert_lacks(svg, "mean-field");
    assert_contains(drawn_svg("--hidden 4 --gain 0"), "no run has a finite value");
    assert_contains(run_ok("vegrad sweep --hidden 4 --gain 1,2 --plot -").err, "mean-field");
}

Test(sweep, draws_a_phase_diagram_for_two)
{
    const char *svg = drawn_svg("--hidden 24 --gain 0,1,3,6 --input-scale 1e-6,1,9");
    assert_contains(svg, "exponent 0: measured");
    assert_contains(svg, "mean-field theory");
    assert_lacks(drawn_svg("--hidden 4 --gain 0.1,0.2 --input-scale 1,2"), "exponent 0");
    assert_contains(drawn_svg("--activation relu --layers 2 --hidden 16,17 --gain 1e6,0.5"), "overflow");
    assert_contains(run_ok("vegrad sweep --hidden 4 --gain 1,2 --steps 9,20 --plot -").err, "above 0");
}

Test(sweep, names_of_models_stay_text_in_a_figure)
{
    run_ok("mkdir runs; echo 0.5 > 'runs/a_1 `touch x`.csv'; echo 0.9 > 'runs/b^2,@%%s%%g.csv'");
    const char *svg = drawn_svg("runs/*");
    assert_contains(svg, ">a_1 `touch x`.csv<");
    assert_contains(drawn_svg("runs/* --input-scale 1,2"), ">b^2,@%s%g.csv<");
    run_ok("vegrad sweep runs/* -o done.csv; vegrad sweep runs/* -o done.csv --plot again.svg");
    assert_contains(read_file("again.svg", NULL), ">b^2,@%s%g.csv<");
    cr_assert(!file_exists("x"));
}

Test(sweep, checkpoints_are_drawn_in_the_order_of_their_numbers)
{
    run_ok("for i in 1 2 10; do echo 0.$i > epoch_$i.csv; done");
    const char *svg = drawn_svg("epoch_1.csv epoch_10.csv epoch_2.csv");
    assert_contains(strstr(svg, ">epoch_2.csv<"), ">epoch_10.csv<");
}

Test(sweep, a_flat_line_is_drawn)
{
    write_npy("w.npy", "(1, 1)", 1, (double[]){0.5});
    assert_drawn(run("vegrad sweep w.npy --activation linear --plot one.svg"), "one.svg");
    assert_drawn(run("vegrad sweep w.npy --activation linear --steps 20,30 --seeds 2 --plot two.svg"), "two.svg");
    assert_drawn(run("vegrad sweep --hidden 2 --gain 0.9,1 --steps 2 --measure horizon --plot open.svg"), "open.svg");
}

Test(sweep, takes_files_of_jacobians)
{
    write_npy("a.npy", "(2, 1, 1)", 2, (double[]){1e-2, 1e-2});
    write_npy("b.npy", "(2, 1, 1)", 2, (double[]){20, 20});
    const run_result result = run("vegrad sweep --jacobians a.npy,b.npy --plot j.svg");
    assert_drawn(result, "j.svg");
    const sheet csv = sheet_parse(result.out);
    cr_assert_str_eq(sheet_text(csv, "verdict", 0), "vanishing");
    cr_assert_str_eq(sheet_text(csv, "jacobians", 1), "b.npy");
    assert_close(sheet_number(csv, "lyapunov_max", 1), log(20), 1e-12);
    cr_assert(isnan(sheet_number(csv, "spectral_radius", 1)) && isnan(sheet_number(csv, "lyapunov_mean_field", 1)));
    assert_refused(run("vegrad sweep --jacobians a.npy --seeds 2"), 2, "nothing random");
    assert_refused(run("vegrad sweep --jacobians a.npy --gain 1,2"), 2, "does not apply");
}

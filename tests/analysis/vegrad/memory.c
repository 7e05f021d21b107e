#include "support/support.h"

/* A unit that keeps the sign of its first input, whatever the noise after it. */
static const char *latch(void)
{
    enum { COUNT = 8, STEPS = 60 };
    double x[COUNT * STEPS];
    vg_random_normal(&(vg_random){0}, 0.2, (size_t)COUNT * STEPS, x);
    for (size_t i = 0; i < COUNT; i++)
        x[i * STEPS] = i % 2 ? 2 : -2;
    write_npy("x.npy", "(8, 60, 1)", (size_t)COUNT * STEPS, x);
    return "--hidden 1 --init identity --input x.npy --threads 1";
}

Test(memory_command, a_latch_remembers_and_a_leak_forgets)
{
    const run_result held = run_ok("vegrad memory %s --gain 3", latch());
    const sheet rows = sheet_parse(held.out);
    cr_assert(rows.rows == 59 && sheet_number(rows, "window", 58) == 59);
    cr_assert_gt(sheet_number(rows, "change", 58), 0.9);
    assert_contains(held.err, "it remembers");

    const run_result lost = run("vegrad memory %s --gain 0.5 --activation linear --windows 2,40 --plot m.svg", latch());
    assert_drawn(lost, "m.svg");
    cr_assert_lt(sheet_number(sheet_parse(lost.out), "change", 1), 1e-9);
    assert_contains(lost.err, "it forgets: what lies before the last 40 steps");
}

Test(memory_command, one_sequence_is_cut_and_one_step_is_refused)
{
    const sheet rows = sheet_parse(run_ok("vegrad memory --hidden 4 --samples 1 --steps 9 --threads 1").out);
    cr_assert_gt(sheet_number(rows, "change", 0), 0);
    cr_assert_eq(sheet_number(rows, "change", 3), sheet_number(rows, "cut_change", 3));
    write_text("w.csv", "0.5\n");
    assert_contains(run_ok("vegrad memory w.csv").err, "on noise, it forgets");
    assert_refused(run("vegrad memory --steps 1"), 1, "no past to test");
    assert_refused(run("vegrad memory --windows 2.5"), 2, "whole numbers");
}

Test(memory_command, diagnose_tells_the_three_cases_apart)
{
    const char *held = run_ok("vegrad diagnose %s --gain 3", latch()).out;
    assert_contains(held, "Answer     It remembers, though little gradient reaches that far, as in an attractor");
    assert_lacks(held, "Remedies");
    assert_contains(run_ok("vegrad diagnose %s --gain 3 --json", latch()).out, "\"verdict\": \"attractor\"");
    assert_contains(run_ok("vegrad diagnose %s --gain 3 --sequence 0", latch()).out, "in an attractor");

    const char *lost = run_ok("vegrad diagnose %s --gain 0.5 --need 30", latch()).out;
    assert_contains(lost, "Answer     It forgets");
    assert_contains(lost, "Remedies");

    const char *reached = run_ok("vegrad diagnose %s --gain 0.97 --activation linear", latch()).out;
    assert_contains(reached, "Answer     It remembers, and the gradient reaches that far.");
    assert_lacks(reached, "Remedies");
}

/* Each fault gives a message, and leaves earlier files whole. */
#include <stdlib.h>

#include <signal.h>

#include "support/models.h"

static void assert_only_the_old_file_is_left(void)
{
    cr_assert_str_eq(read_file("out.csv", NULL), "old");
    cr_assert_str_eq(run_ok("ls -A").out, "out.csv\n");
}

Test(faults, full_disk)
{
    write_text("out.csv", "old");
    assert_refused(run("ulimit -f 4; vegrad curve --hidden 2 -o out.csv"), 1, "cannot write to out.csv");
    assert_only_the_old_file_is_left();
    if (!file_exists("/dev/full"))
        return;
    assert_refused(run("vegrad curve --hidden 2 --steps 1 >/dev/full"), 1, "No space left");
    assert_refused(run("vegrad curve --help >/dev/full"), 1, "cannot write to standard output");
    assert_refused(run("ln -s /dev/full c.png; vegrad curve --hidden 2 -o out.csv --plot c.png"), 1, "c.png: No space");
}

Test(faults, closed_pipe)
{
    const run_result result = run("{ vegrad curve --hidden 2 --steps 20000; echo \"exit $?\" >&2; } | head -n 1");
    assert_contains(result.err, "the pipe was closed");
    assert_contains(result.err, "exit 1");
}

Test(faults, closed_pipe_does_not_cost_the_trained_model)
{
    const run_result result = run("mkfifo closed; { : < closed; vegrad train --hidden 2 --updates 3 -o m; } | "
                                  "{ exec <&-; : > closed; }");
    assert_contains(result.err, "the pipe was closed");
    run_ok("vegrad inspect m");
}

Test(faults, two_runs_cannot_train_into_one_file)
{
    const run_result result =
        run("vegrad train --hidden 2 --updates 100000000 --log-every 10 --checkpoint-every 3600 -o m > log 2> notes & "
            "while kill -0 $! && ! test -s log; do sleep 0.01; done; "
            "vegrad train --hidden 2 --updates 1 -o ./m; status=$?; kill -KILL $!; wait; exit $status");
    assert_refused(result, 1, "another vegrad is writing to ./m");
    cr_assert_str_neq(run_ok("find . -name '*.part'").out, "");
    run_ok("rm -f m.checkpoint; vegrad train --hidden 2 --updates 1 -o m");
    cr_assert_str_eq(run_ok("ls -A").out, "log\nm\nnotes\n");
}

/* OpenBLAS retries for ever when it cannot map a buffer. The limit on CPU time turns that into a signal. */
Test(faults, a_cap_on_memory_gives_the_answer_or_an_error)
{
    const char *command = "vegrad curve --hidden 120 --samples 16 --steps 2 --method direct --threads 16";
    if (run("ulimit -v 4000000; vegrad --version").status)
        cr_skip_test("a sanitizer needs more address space than any cap allows");
    const char *right = run_ok("%s", command).out;
    cr_assert_str_eq(run_ok("ulimit -t 20; ulimit -v 600000; %s", command).out, right);
    cr_assert_str_eq(run_ok("ulimit -t 20; ulimit -d 400000; %s", command).out, right);
    if (!getenv("EMULATED")) /* QEMU itself needs more */
        assert_refused(run("ulimit -t 20; ulimit -v 150000; %s", command), 1, "not enough memory");
}

Test(faults, unwritable_path_is_refused_before_the_work)
{
    const run_result result = run("vegrad curve -o absent/out.csv");
    assert_refused(result, 1, "cannot write to absent/out.csv");
    assert_lacks(result.err, "network:");
    assert_refused(run("vegrad curve --plot absent/c.png"), 1, "cannot write to absent/c.png");
    assert_refused(run("vegrad curve -o ."), 1, "directory");
}

Test(faults, output_that_is_also_an_input)
{
    write_text("w.csv", "0.5\n");
    run_ok("ln -s w.csv link.png; ln w.csv hard.csv");
    const char *const commands[] = {"w.csv -o ./w.csv", "--input w.csv -o hard.csv", "w.csv --plot link.png",
                                    "w.csv >> w.csv", "-o c.png --plot c.png"};
    for (size_t i = 0; i < sizeof commands / sizeof *commands; i++)
        assert_refused(run("vegrad curve %s", commands[i]), 2, "would be overwritten");
    cr_assert_str_eq(read_file("w.csv", NULL), "0.5\n");
}

Test(faults, replacing_a_file_keeps_its_link_and_permissions)
{
    run_ok("echo old > real.csv; chmod 640 real.csv; ln -s real.csv out.csv; vegrad curve --hidden 2 -o out.csv");
    cr_assert_eq(sheet_parse(read_file("real.csv", NULL)).rows, 101);
    assert_contains(run_ok("test -L out.csv && ls -l real.csv").out, "-rw-r-----");
}

Test(faults, gnuplot_missing)
{
    assert_refused(run("PATH=\"$0/bin\" vegrad curve --hidden 2 -o out.csv --plot c.png"), 1, "apt install gnuplot");
    cr_assert_eq(sheet_parse(read_file("out.csv", NULL)).rows, 101);
    cr_assert_not(file_exists("c.png"));
}

/* Runs vegrad with a gnuplot that does this. */
static run_result with_gnuplot(const char *body)
{
    write_text("gnuplot", formatted("#!/bin/sh\n%s\n", body));
    write_text("c.png", "old");
    run_ok("chmod +x gnuplot; mkdir -p temporary");
    const run_result result = run(
        "export TMPDIR=\"$PWD/temporary\" PATH=\"$PWD:$PATH\"; exec vegrad curve --hidden 2 -o out.csv --plot c.png");
    cr_assert_str_eq(read_file("c.png", NULL), "old");
    cr_assert_str_eq(run_ok("ls -A . temporary").out, ".:\nc.png\ngnuplot\nout.csv\ntemporary\n\ntemporary:\n");
    return result;
}

Test(faults, gnuplot_failing)
{
    assert_refused(with_gnuplot("echo half a figure; exit 1"), 1, "gnuplot failed");
    assert_refused(with_gnuplot("exit 0"), 1, "gnuplot failed");
}

Test(faults, ctrl_c_while_drawing)
{
    signal(SIGINT, SIG_DFL);
    assert_refused(with_gnuplot("kill -INT $PPID; exec sleep 20"), 128 + SIGINT, "interrupted");
}

Test(faults, termination_while_writing)
{
    write_text("out.csv", "old");
    const run_result result = run("vegrad curve --hidden 1 --steps 400000 -o out.csv & "
                                  "while kill -0 $! && ! test -e .out.csv.vegrad.part; do :; done; kill $!; wait $!");
    assert_refused(result, 128 + SIGTERM, "interrupted");
    assert_only_the_old_file_is_left();
}

Test(faults, an_input_larger_than_memory_is_refused)
{
    assert_refused(run("vegrad curve --hidden 1000 --steps 100000000 --samples 1000"), 1, "not enough memory");
}

static void write_two_directions(const char *name)
{
    const char *listing = "";
    for (size_t i = 0; i < 4; i++)
        listing = formatted("%s%s.weight_%ch_l0%s 2 2, ", listing, name, "ih"[i % 2], i / 2 ? "_reverse" : "");
    write_tensors("m", listing);
}

Test(faults, awkward_names_stay_whole_in_figures)
{
    write_two_directions("=a,1\\\"`b`\\\\n");
    const char *const commands[] = {"curve", "lyapunov", "map", "spectrum"};
    for (size_t i = 0; i < sizeof commands / sizeof *commands; i++) {
        assert_drawn(run("vegrad %s m -o out.csv --plot c.svg", commands[i]), "c.svg");
        assert_contains(read_file("c.svg", NULL), "=a,1\"`b`\\n layer 0 backward");
        assert_contains(read_file("out.csv", NULL), "\"'=a,1\"\"`b`\\n layer 0 backward\"");
    }
}

Test(faults, a_script_run_by_hand_keeps_names_with_commas)
{
    write_two_directions("a,b");
    run_ok("vegrad curve m --steps 3 -o out.csv; gnuplot -c '%s/scripts/gnuplot/curve.gp' out.csv c.svg", SOURCE_DIR);
    assert_contains(read_file("c.svg", NULL), "a,b layer 0 forward");
    assert_contains(read_file("c.svg", NULL), "a,b layer 0 backward");
}

/* Fails each allocation in turn. A run either says so, or gives the right table. */
static void fail_each_allocation(const char *arguments)
{
    if (!file_exists(BUILD_DIR "/tests/vegrad-short-of-memory"))
        cr_skip_test("it needs the GNU linker's --wrap");
    const char *right = run_ok("vegrad curve %s", arguments).out;
    for (size_t failing = 1;; failing++) {
        write_text("out.csv", "old");
        const run_result result = run("FAILING_ALLOCATION=%zu ASAN_OPTIONS=detect_leaks=0 "
                                      "\"$0/tests/vegrad-short-of-memory\" curve %s --threads 1 -o out.csv",
                                      failing, arguments);
        const char *table = read_file("out.csv", NULL);
        cr_assert(result.status ? result.status == 1 && strstr(result.err, "memory") : strcmp(table, right) == 0,
                  "allocation %zu: exit %d\n%s", failing, result.status, result.err);
        cr_assert(strcmp(table, "old") == 0 || strcmp(table, right) == 0);
        if (!strstr(result.err, "an allocation fails")) {
            cr_assert_gt(failing, 20);
            break;
        }
    }
    cr_assert_str_eq(run_ok("find . -name '*.part'").out, "");
}

Test(faults, failed_allocations_with_files)
{
    write_text("w.csv", "0.5,1\n0,0.5\n");
    write_text("x.csv", "a,b\n1,2\n3,5\n4,1\n");
    fail_each_allocation("w.csv --input x.csv --columns a,b --normalize zscore --window 2");
}

Test(faults, failed_allocations_with_a_generated_network)
{
    fail_each_allocation("--cell lstm --hidden 2 --steps 3 --init orthogonal");
}

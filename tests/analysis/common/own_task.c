#include "support/support.h"

#define TRAIN "vegrad train --threads 1 --hidden 3 --updates 2 --tests 2 "

/* The subject of a model file with no input. */
static vg_subject subject_of(const char *model)
{
    vg_subject_options options = vg_subject_defaults();
    options.model = model;
    vg_subject it;
    vg_error error;
    assert_ok(vg_subject_build(&options, &it, &error), &error);
    cr_assert_not(it.on_noise);
    return it;
}

Test(own_task, a_synthetic_task_is_drawn_again)
{
    run_ok(TRAIN "--task adding --steps 12 -o m");
    vg_subject it = subject_of("m");
    cr_assert(it.batch.count == 16 && it.batch.sequences[5].steps == 12);
    double markers = 0;
    for (size_t t = 0; t < 12; t++)
        markers += it.batch.sequences[5].values[2 * t + 1];
    cr_assert_eq(markers, 2);
    vg_subject_free(&it);
    assert_contains(run_ok("vegrad curve m --steps 30 --samples 2").err, "2 sequences of 30 steps of the model's own");
    assert_contains(run_ok("vegrad curve m --input-scale 1").err, "Gaussian noise");
}

Test(own_task, a_series_is_found_and_prepared_as_in_training)
{
    run_ok("(echo a,b; seq 0 40 | sed 's/^/7,/; s/,9$/,NA/') > s.csv");
    run_ok(TRAIN "--task series --input s.csv --columns b --gaps interpolate --normalize minmax --steps 5 -o m");
    run_ok("mkdir moved && mv m s.csv moved");
    vg_subject it = subject_of("moved/m");
    for (const vg_sequence *x = it.batch.sequences; x < it.batch.sequences + it.batch.count; x++)
        assert_close(x->values[4] - x->values[0], 4.0 / 40, 1e-15);
    vg_subject_free(&it);
    const char *given = "vegrad curve moved/m --input moved/s.csv --columns b --gaps skip";
    cr_assert_str_eq(run_ok("%s", given).out, run_ok("%s --normalize minmax", given).out);
    assert_contains(run_ok("%s --normalize none", given).err, "between 0 and 40");
    run_ok("echo 7,41 >> moved/s.csv");
    assert_refused(run("vegrad curve moved/m"), 1, "--columns b --gaps interpolate --normalize minmax --window 5");
}

Test(own_task, a_text_that_is_gone_is_asked_for)
{
    write_text("a.txt", "to be or not to be, that is the question; to be or not to be");
    run_ok(TRAIN "--task text --input a.txt --steps 5 -o m");
    const char *found = run_ok("vegrad curve m").out;
    run_ok("mv a.txt b.txt");
    assert_refused(run("vegrad curve m"), 1, "trained on a.txt, which is gone");
    cr_assert_str_eq(run_ok("vegrad curve m --input b.txt").out, found);
}

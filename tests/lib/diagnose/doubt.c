#include <jansson.h>

#include "support/support.h"

static const char WIDE[] = "--cell gru --hidden 170 --input-width 4 --steps 12 --no-remedies";

static json_t *diagnosis_of(const char *options)
{
    json_t *root = json_loads(run_ok("vegrad diagnose %s --json %s", WIDE, options).out, 0, NULL);
    json_t *part = json_incref(json_array_get(json_object_get(root, "parts"), 0));
    json_decref(root);
    cr_assert_not_null(part);
    return part;
}

static double number_of(const json_t *part, const char *key)
{
    return json_number_value(json_object_get(part, key));
}

Test(doubt, a_wide_layer_is_estimated_and_a_near_answer_takes_more_rounds)
{
    json_t *exact = diagnosis_of("--method fast"), *rough = diagnosis_of("");
    cr_assert_str_eq(json_string_value(json_object_get(exact, "method")), "exact");
    cr_assert_str_eq(json_string_value(json_object_get(rough, "method")), "estimate");
    cr_assert(json_is_false(json_object_get(rough, "too_close")));
    const double truth = number_of(exact, "log10_final_norm");
    assert_close(number_of(rough, "log10_final_norm"), truth, number_of(rough, "log10_shortfall"));

    json_t *near = diagnosis_of(formatted("--need 12 --threshold %.17g", pow(10, truth + 0.001)));
    cr_assert_lt(number_of(near, "log10_shortfall"), number_of(rough, "log10_shortfall"));
    cr_assert(json_is_true(json_object_get(near, "too_close")));
    assert_contains(run_ok("vegrad diagnose %s", WIDE).out, "estimates");
    json_decref(exact);
    json_decref(rough);
    json_decref(near);
}

/* Only a very large model stops so far short, so this one's shortfall is set by hand. */
Test(doubt, the_words_on_a_rough_estimate_are_as_rough)
{
    vg_subject_options options = vg_subject_defaults();
    options.hidden = 4;
    vg_subject it;
    vg_finding finding;
    vg_error error;
    assert_ok(vg_subject_build(&options, &it, &error), &error);
    assert_ok(vg_finding_make(&it, 0, &(vg_finding_options){.need = 20}, &finding, &error), &error);
    vg_diagnosis *d = &finding.diagnosis;
    d->typical.rounds = d->curves->rounds = 2;
    d->typical.log10_shortfall = d->curves->log10_shortfall = 1.2;
    d->too_close = true;
    assert_contains(until_test_ends(vg_finding_topic(&finding, 0)), "may be wrong");
    const char *text = until_test_ends(vg_findings_text(&finding, 1));
    assert_contains(text, "By a rough estimate");
    assert_contains(text, "by an estimate that cannot settle it");
    assert_lacks(text, "Precision");
    assert_contains(until_test_ends(vg_findings_json(&finding, 1)), "the norms are rough estimates");
    vg_finding_free(&finding);
    vg_subject_free(&it);
}

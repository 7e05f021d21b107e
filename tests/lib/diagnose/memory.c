#include "flow/systems/graphs.h"
#include "support/diagnoses.h"

static vg_system *system_of(const vg_network *network)
{
    vg_system *system;
    vg_error error;
    assert_ok(vg_system_from_network(network, (vg_recurrence){0, 1}, &system, &error), &error);
    return system;
}

/* The window that leaves the output unchanged, and the change that a window of 10 makes. */
static size_t window_of(const vg_network *network, const vg_sequence *inputs, size_t count, double *change)
{
    vg_system *system = system_of(network);
    vg_memory *memory;
    vg_error error;
    size_t window;
    assert_ok(vg_memory_create(system, inputs, count, &(vg_memory_options){.threads = 1}, &memory, &error), &error);
    assert_ok(vg_memory_change(memory, VG_PAST_CUT, 10, change, &error), &error);
    assert_ok(vg_memory_window(memory, 1, &window, &error), &error);
    vg_memory_free(memory);
    vg_system_free(system);
    return window;
}

Test(memory, a_linear_unit_has_the_closed_form)
{
    /* The part of y_T that comes from before a window w has λ^w of its spread. */
    static vg_sequence inputs[1000];
    const double *noise = until_test_ends(random_values((size_t)1000 * 60, 1, 0));
    for (size_t i = 0; i < 1000; i++)
        inputs[i] = (vg_sequence){.steps = 60, .width = 1, .values = noise + 60 * i};
    for (int backward = 0; backward < 2; backward++) {
        vg_network *network = plain_network(VG_LINEAR, 1, (double[]){0.8});
        network->layers[0].spec.backward = backward;
        double change;
        cr_assert_eq(window_of(network, inputs, 1000, &change), 21, "0.8^21 is the first below 1%%");
        assert_close(change / pow(0.8, 10), 1, 0.1);
        assert_close((double)window_of(network, inputs, 1, &change), 21, 0.25 * 21);
    }
}

/* Of a unit with h ← 0.8 h + x. */
static vg_memory_curve linear_curve(bool backward, const vg_sequence *inputs, size_t count, const size_t *padding)
{
    vg_network *network = plain_network(VG_LINEAR, 1, (double[]){0.8});
    network->layers[0].spec.backward = backward;
    vg_system *system = system_of(network);
    vg_memory_curve curve;
    vg_error error;
    const vg_memory_options options = {.padding = padding, .threads = 1};
    assert_ok(vg_memory_curve_compute(system, inputs, count, NULL, 0, &options, &curve, &error), &error);
    vg_system_free(system);
    return curve;
}

Test(memory, a_swap_has_the_closed_form_at_any_lengths)
{
    /* The outputs are ±0.8³, and each past is all of that. */
    for (int backward = 0; backward < 2; backward++) {
        const double *a = backward ? (double[]){0, 0, 0, 1} : (double[]){1, 0, 0, 0};
        const double *b = backward ? (double[]){0, 0, 0, -1, 0, 0} : (double[]){0, 0, -1, 0, 0, 0};
        vg_memory_curve curve = linear_curve(backward, (vg_sequence[]){{4, 1, a, NULL}, {6, 1, b, NULL}}, 2, NULL);
        cr_assert_eq(curve.count, 3);
        for (size_t i = 0; i < 3; i++) {
            cr_assert_eq(curve.windows[i], i + 1);
            assert_close(curve.change[i], 2, 1e-12);
        }
        vg_memory_curve_free(&curve);
    }
}

Test(memory, equal_pasts_and_padding_are_no_test)
{
    const vg_sequence inputs[] = {{5, 1, (double[]){0, 3, 1, 0, 0}, NULL}, {5, 1, (double[]){0, 3, 2, 0, 0}, NULL}};
    vg_memory_curve curve = linear_curve(false, inputs, 2, (size_t[]){1, 1});
    cr_assert_eq(curve.count, 3);
    assert_close(curve.change[1], 2, 1e-12);
    cr_assert(isnan(curve.change[2]) && curve.cut_change[2] > 0);
    vg_memory_curve_free(&curve);
}

/* y = x_1 + x_4, for four steps and no other number. */
static vg_status build_fixed(void *context, size_t steps, sequence_graph *model, vg_error *error)
{
    (void)context;
    if (steps != 4)
        return VG_FAIL(error, VG_BAD_DATA, "four steps only");
    graph *g = graph_create();
    expr *x = op_input(g, DIMS(4, 1));
    *model = (sequence_graph){g, x, x, op_add(op_slice(x, 0, 0, 1, 1), op_slice(x, 0, 3, 1, 1))};
    return VG_OK;
}

Test(memory, a_graph_of_one_length_is_cut_with_zeros)
{
    const vg_sequence inputs[] = {{4, 1, (double[]){1, 7, 7, 3}, NULL}, {4, 1, (double[]){-1, 7, 7, -3}, NULL}};
    vg_system *system;
    vg_memory_curve curve;
    vg_error error;
    assert_ok(system_from_sequence_graphs((sequence_builder){.build = build_fixed, .steps = 4}, &system, &error),
              &error);
    const vg_memory_options options = {.last_step_only = true, .threads = 1};
    assert_ok(vg_memory_curve_compute(system, inputs, 2, (size_t[]){3}, 1, &options, &curve, &error), &error);
    assert_close(curve.change[0], 0.5, 1e-14);
    assert_close(curve.cut_change[0], 0.25, 1e-14);
    vg_memory_curve_free(&curve);
    vg_system_free(system);
}

Test(memory, a_latch_has_no_window_though_its_gradient_vanishes)
{
    const vg_network *latch = plain_network(VG_TANH, 1, (double[]){3});
    const vg_sequence inputs[] = {{.steps = 50, .width = 1, .values = (double[50]){1}},
                                  {.steps = 50, .width = 1, .values = (double[50]){-1}}};
    double change;
    cr_assert_eq(window_of(latch, inputs, 2, &change), 0);
    assert_close(change, 1, 1e-9);
    const vg_diagnosis *d = diagnosis_of(latch, inputs, 2, NULL);
    cr_assert(d->summary.verdict == VG_VANISHING && d->truncation);
    assert_close(d->truncation_change, 1, 1e-9);
}

/* A wide layer, all of whose units a last large input saturates. */
Test(memory, one_saturated_output_does_not_show_forgetting)
{
    enum { UNITS = 100, STEPS = 1000 };
    double *w = until_test_ends(calloc((size_t)UNITS * UNITS, sizeof *w));
    double *x = until_test_ends(random_values((size_t)STEPS * UNITS, 0.3, 0));
    for (size_t i = 0; i < UNITS; i++) {
        w[i * UNITS + i] = 0.99;
        x[(size_t)(STEPS - 1) * UNITS + i] = 20;
    }
    const vg_sequence input = {.steps = STEPS, .width = UNITS, .values = x};
    const vg_diagnosis *d =
        diagnosis_of(plain_network(VG_TANH, UNITS, w), &input, 1, &(vg_diagnosis_options){.without_remedies = true});
    cr_assert(d->memory.remembered >= 1 && !d->memory.on_one_output);
}

static double change_of(const vg_system *system, const vg_sequence *inputs, size_t count, const double *outputs)
{
    vg_memory *memory;
    vg_error error;
    double change;
    const vg_memory_options options = {.threads = 1, .outputs = outputs};
    assert_ok(vg_memory_create(system, inputs, count, &options, &memory, &error), &error);
    assert_ok(vg_memory_change(memory, VG_PAST_CUT, 2, &change, &error), &error);
    vg_memory_free(memory);
    return change;
}

Test(memory, a_cut_through_a_tall_head_matches_plain_runs)
{
    enum { COUNT = 40, STEPS = 6, UNITS = 3, WORDS = 300 };
    vg_network *network = random_network(0, 1, UNITS, WORDS, 1);
    const double *x = until_test_ends(random_values((size_t)COUNT * STEPS, 1, 0));
    static double h[STEPS][UNITS], last_h[COUNT][UNITS], y[STEPS][WORDS], cut[2][WORDS], sums[WORDS];
    vg_sequence inputs[COUNT];
    double moved = 0, spread = 0;
    for (size_t i = 0; i < COUNT; i++) {
        inputs[i] = (vg_sequence){STEPS, 1, x + i * STEPS, NULL};
        const vg_sequence window = {2, 1, inputs[i].values + STEPS - 2, NULL};
        cr_assert(!vg_network_run(network, &inputs[i], h[0], y[0], NULL) &&
                  !vg_network_run(network, &window, NULL, cut[0], NULL));
        memcpy(last_h[i], h[STEPS - 1], sizeof last_h[i]);
        for (size_t j = 0; j < WORDS; j++) {
            moved += pow(cut[1][j] - y[STEPS - 1][j], 2);
            spread += pow(y[STEPS - 1][j], 2);
            sums[j] += y[STEPS - 1][j];
        }
    }
    for (size_t j = 0; j < WORDS; j++)
        spread -= sums[j] * sums[j] / COUNT;
    vg_system *system = system_of(network);
    assert_close(change_of(system, inputs, COUNT, NULL), sqrt(moved / spread), 1e-10);
    assert_close(change_of(system, inputs, COUNT, last_h[0]), sqrt(moved / spread), 1e-10);
    vg_system_free(system);
    vg_network_free(network);
}

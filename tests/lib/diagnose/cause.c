/* Networks that are built to have one cause each. */
#include "support/diagnoses.h"

static double sigmoid(double z)
{
    return 1 / (1 + exp(-z));
}

static void assert_only_cause(const vg_diagnosis *d, vg_cause cause, double rate, double tolerance)
{
    cr_assert_eq(d->cause, cause, "the cause is %s", vg_cause_name(d->cause));
    assert_close(d->split.rate, rate, tolerance);
    for (vg_cause other = 0; other < VG_CAUSE_COUNT; other++)
        if (other == cause || !isnan(d->split.share[other]))
            assert_close(d->split.share[other], other == cause ? d->split.rate : 0, tolerance);
}

static vg_network *orthogonal_network(vg_activation activation, double gain, double leak)
{
    vg_layer_spec spec = vg_layer_spec_default(VG_RNN, 24, 24);
    spec.activation = activation;
    spec.leak = leak;
    vg_init_options options = vg_init_defaults();
    options.init = VG_INIT_ORTHOGONAL;
    options.gain = gain;
    return kept_network(generated_network(spec, &options));
}

Test(cause, weights)
{
    assert_only_cause(noise_diagnosis(orthogonal_network(VG_TANH, 0.8, 1), 60, 1e-7), VG_CAUSE_WEIGHTS, log(0.8), 1e-9);
    assert_only_cause(noise_diagnosis(orthogonal_network(VG_LINEAR, 1.3, 1), 60, 1), VG_CAUSE_WEIGHTS, log(1.3), 1e-9);
}

Test(cause, a_leak_counts_with_the_weights)
{
    vg_network *network = orthogonal_network(VG_TANH, 0, 0.25);
    assert_only_cause(noise_diagnosis(network, 60, 1), VG_CAUSE_WEIGHTS, log(0.75), 1e-12);
}

Test(cause, saturation)
{
    /* h settles where h = tanh(h + 1). */
    vg_network *network = plain_network(VG_TANH, 1, (double[]){1});
    network->layers[0].b_xh[0] = 1;
    double h = 0;
    for (int i = 0; i < 100; i++)
        h = tanh(h + 1);
    const vg_sequence settled = {.steps = 40, .width = 1, .values = (double[40]){0}, .state = &h};
    assert_only_cause(diagnosis_of(network, &settled, 1, NULL), VG_CAUSE_SATURATION, log(1 - h * h), 1e-12);

    /* An orthogonal matrix has no favoured direction, so strong input leaves saturation alone. */
    const vg_diagnosis *d = noise_diagnosis(orthogonal_network(VG_TANH, 1, 1), 200, 1);
    assert_only_cause(d, VG_CAUSE_SATURATION, d->summary.rate, 0.005);
}

Test(cause, saturation_past_the_range_of_a_double)
{
    vg_network *network = plain_network(VG_TANH, 1, (double[]){1});
    network->layers[0].b_xh[0] = 999;
    assert_only_cause(noise_diagnosis(network, 2, 0), VG_CAUSE_SATURATION, log(4) - 2 * 999, 1e-9);
}

Test(cause, misalignment)
{
    /* W_hh keeps a direction of the first unit, but that is off: the gradient lives in the second, with slope 1. */
    for (int coupled = 0; coupled < 2; coupled++) {
        vg_network *network = plain_network(VG_RELU, 2, (double[]){1, 0, coupled * 1e-7, 0.5});
        memcpy(network->layers[0].b_xh, (double[]){-1, 1}, 2 * sizeof(double));
        const vg_diagnosis *d = noise_diagnosis(network, 40, 0);
        assert_only_cause(d, coupled ? VG_CAUSE_MISALIGNMENT : VG_CAUSE_SATURATION, log(0.5), 1e-9);
        cr_assert(coupled || isnan(d->split.share[VG_CAUSE_MISALIGNMENT]), "diagonal steps turn nothing");
        cr_assert(d->layers[0].dead == 1 && d->layers[0].saturated == 0);
        assert_close(d->layers[0].flat_share, 0.5, 0);
    }
}

Test(cause, a_mingru_has_only_its_gate)
{
    const vg_network *network = biased_network(VG_MINGRU, 3, 1, (double[]){1});
    const vg_sequence input = noise_for(network, 40, 1, 0);
    const vg_diagnosis *d = diagnosis_of(network, &input, 1, NULL);
    assert_only_cause(d, VG_CAUSE_GATE, log(sigmoid(1)), 1e-12);
    cr_assert(isnan(d->split.share[VG_CAUSE_OTHER_PATHS]) && !d->layers[0].units && d->remedy_count == 4);
    for (size_t i = 1; i < d->remedy_count; i++)
        cr_assert(d->remedies[i].change == (i < 3 ? VG_CHANGE_GATE_BIAS : VG_CHANGE_CHRONO));
}

Test(cause, a_cell_state_that_drifts)
{
    /* The gates are open and the candidate is 1, so c_t = t and tanh is flat. */
    vg_network *network = biased_network(VG_LSTM, 1, 1, (double[]){40});
    network->layers[0].b_xh[0] = network->layers[0].b_xh[2] = 40;
    const vg_diagnosis *d = noise_diagnosis(network, 50, 1);
    cr_assert(d->summary.verdict == VG_VANISHING && d->cause == VG_CAUSE_STATE);
    cr_assert(d->state.course == VG_STATE_DRIFTS && d->state.entry == 1);
    assert_close(d->state.largest, 50, 1e-9);

    network->layers[0].b_xh[1] = 3; /* c settles at 21 */
    cr_assert_eq(noise_diagnosis(network, 400, 1)->state.course, VG_STATE_BOUNDED);
}

Test(cause, a_state_that_overflows_or_never_moves)
{
    vg_network *network = biased_network(VG_GRU, 1, 1, (double[]){0});
    network->layers[0].spec.activation = VG_LINEAR;
    network->layers[0].w_hh[2] = 4e10;
    network->layers[0].w_xh[2] = 1;
    const vg_diagnosis *d = noise_diagnosis(network, 100, 1);
    cr_assert(d->summary.verdict == VG_EXPLODING && d->cause == VG_CAUSE_STATE);
    cr_assert(d->state.course == VG_STATE_OVERFLOWS && d->state.overflows_within == 50 && d->summary.last_lag == 25);
    const vg_network *relu = plain_network(VG_RELU, 1, (double[]){1e10});
    relu->layers[0].b_xh[0] = 10;
    cr_assert_eq(noise_diagnosis(relu, 100, 1)->cause, VG_CAUSE_STATE);
    const vg_network *linear = plain_network(VG_LINEAR, 1, (double[]){1e10});
    cr_assert_eq(noise_diagnosis(linear, 100, 1)->cause, VG_CAUSE_STATE);
    cr_assert_eq(noise_diagnosis(linear, 100, 0)->state.course, VG_STATE_FIXED);
}

Test(cause, forget_and_update_gates)
{
    const double biases[] = {0, 1, -3};
    for (vg_cell cell = VG_LSTM; cell <= VG_GRU; cell++)
        for (const double *bias = biases; bias < biases + 3; bias++) {
            const vg_diagnosis *d = noise_diagnosis(biased_network(cell, 12, 1, bias), 40, 1);
            assert_only_cause(d, VG_CAUSE_GATE, log(sigmoid(*bias)), 1e-12);
            assert_close(d->layers[0].gate_mean[1], sigmoid(*bias), 1e-12);
            cr_assert(isnan(d->layers[0].gate_mean[2]) && isnan(d->layers[0].gate_mean[3]) == (cell == VG_GRU));
        }
}

Test(cause, the_gate_counts_where_the_gradient_is)
{
    vg_network *network = biased_network(VG_LSTM, 2, 1, (double[]){-5});
    network->layers[0].b_xh[2] = 1; /* the first unit's forget gate */
    const vg_diagnosis *d = noise_diagnosis(network, 40, 1);
    assert_only_cause(d, VG_CAUSE_GATE, log(sigmoid(1)), 1e-12);
    assert_close(d->layers[0].gate_mean[1], (sigmoid(1) + sigmoid(-5)) / 2, 1e-12);
}

Test(cause, other_paths)
{
    /* At h = 0, with r = 1/2, a GRU has J = u + (1 - u) w / 2. */
    vg_network *network = biased_network(VG_GRU, 1, 1, (double[]){0});
    network->layers[0].w_hh[2] = 6;
    const vg_diagnosis *d = noise_diagnosis(network, 40, 0);
    cr_assert(d->summary.verdict == VG_EXPLODING && d->cause == VG_CAUSE_OTHER_PATHS);
    assert_close(d->split.share[VG_CAUSE_GATE], log(0.5), 1e-12);
    assert_close(d->split.share[VG_CAUSE_OTHER_PATHS], log(2 / 0.5), 1e-12);

    network->layers[0].spec.gate_activation = VG_HARD_SIGMOID_FIFTH;
    network->layers[0].b_xh[1] = -10; /* u is exactly 0 */
    d = noise_diagnosis(network, 40, 0);
    assert_close(d->split.share[VG_CAUSE_GATE], log(3e-3), 1e-12);
    assert_close(d->split.share[VG_CAUSE_OTHER_PATHS], log(1e3), 1e-12);
}

Test(cause, a_shut_output_gate_decides_early)
{
    vg_network *network = biased_network(VG_LSTM, 1, 1, (double[]){10});
    network->layers[0].b_xh[3] = -15;
    const vg_diagnosis *d = noise_diagnosis(network, 40, 1);
    cr_assert(d->summary.verdict == VG_VANISHING && d->decided_early && d->cause == VG_CAUSE_OTHER_PATHS);
    assert_close(d->early.share[VG_CAUSE_GATE], log(sigmoid(10)), 1e-12);
    assert_close(d->early.share[VG_CAUSE_OTHER_PATHS], log(sigmoid(-15)) / 20, 1e-12);
}

Test(cause, a_stack_is_split_at_its_slowest_layer)
{
    for (size_t slowest = 0; slowest < 2; slowest++) {
        double biases[] = {-2, -2};
        biases[slowest] = 1;
        vg_network *network = biased_network(VG_LSTM, 1, 2, biases);
        network->layers[1].w_xh[2] = 1; /* the candidate reads the layer below */
        const vg_diagnosis *d = noise_diagnosis(network, 60, 0);
        cr_assert_eq(d->split_layer, slowest);
        assert_only_cause(d, VG_CAUSE_GATE, log(sigmoid(1)), 1e-9);
        assert_close(d->layers[1 - slowest].rate, log(sigmoid(-2)), 1e-12);
    }
}

Test(cause, a_layer_that_is_cut_off)
{
    const vg_diagnosis *d = noise_diagnosis(biased_network(VG_GRU, 2, 2, (double[]){40, 0}), 40, 1);
    assert_only_cause(d, VG_CAUSE_LAYERS, log(0.5), 1e-12);
}

Test(cause, exact_zeros)
{
    const vg_diagnosis *d = noise_diagnosis(plain_network(VG_TANH, 2, (double[]){0, 1, 0, 0}), 10, 1);
    assert_only_cause(d, VG_CAUSE_WEIGHTS, -INFINITY, 0);
    cr_assert_eq(d->zero_lag, 2);

    vg_network *off = plain_network(VG_RELU, 1, (double[]){1});
    off->layers[0].b_xh[0] = -100;
    assert_only_cause(noise_diagnosis(off, 10, 1), VG_CAUSE_SATURATION, -INFINITY, 0);
}

Test(cause, given_jacobians)
{
    /* Each step keeps one axis, and the next step the other; or the same with the axes turned. */
    double jacobians[40][4], turned[40][4], scaled[40][4] = {{0}};
    for (size_t t = 0; t < 40; t++) {
        memcpy(jacobians[t], t % 2 ? (double[]){1, 0, 0, 0.25} : (double[]){0.25, 0, 0, 1}, sizeof *jacobians);
        turned[t][0] = turned[t][3] = 0.625;
        turned[t][1] = turned[t][2] = t % 2 ? 0.375 : -0.375;
        scaled[t][1] = scaled[t][2] = 1.5;
    }
    vg_diagnosis d;
    vg_error error;
    assert_ok(vg_diagnose_jacobians(*jacobians, 40, 2, &(vg_diagnosis_options){0}, &d, &error), &error);
    assert_only_cause(&d, VG_CAUSE_STEPS, log(0.5), 1e-12);
    vg_diagnosis_free(&d);
    assert_ok(vg_diagnose_jacobians(*turned, 40, 2, &(vg_diagnosis_options){0}, &d, &error), &error);
    assert_only_cause(&d, VG_CAUSE_MISALIGNMENT, log(0.5), 1e-12);
    vg_diagnosis_free(&d);
    assert_ok(vg_diagnose_jacobians(*scaled, 40, 2, &(vg_diagnosis_options){0}, &d, &error), &error);
    assert_only_cause(&d, VG_CAUSE_STEPS, log(1.5), 1e-12);
    vg_diagnosis_free(&d);
}

Test(cause, a_large_gaussian_network_follows_the_mean_field)
{
    vg_init_options options = vg_init_defaults();
    options.gain = 3;
    vg_network *network = kept_network(generated_network(vg_layer_spec_default(VG_RNN, 128, 128), &options));
    const vg_diagnosis *d = noise_diagnosis(network, 300, 1e-3);
    assert_close(d->split.share[VG_CAUSE_WEIGHTS], log(3), 0.08);
    assert_close(d->split.share[VG_CAUSE_SATURATION], 0.31025 - log(3), 0.08);
    assert_close(d->split.share[VG_CAUSE_MISALIGNMENT], 0, 0.1);
}

Test(cause, shares_add_up_for_every_cell_and_unequal_lengths)
{
    for (size_t kind = 0; kind < NETWORK_KINDS; kind++) {
        const vg_network *network = kept_network(random_network(kind, 3, 10, 0, kind));
        const vg_sequence inputs[] = {noise_for(network, 17, 1, 1), noise_for(network, 40, 1, 2),
                                      noise_for(network, 1, 1, 3), noise_for(network, 31, 1, 4)};
        const vg_diagnosis_options options = {.block = kind % 2 ? VG_BLOCK_STATE : VG_BLOCK_OUTPUT, .threads = 1};
        const vg_diagnosis *d = diagnosis_of(network, inputs, 4, &options);
        double sum = 0, early_sum = 0;
        for (vg_cause cause = 0; cause < VG_CAUSE_COUNT; cause++) {
            sum += isnan(d->split.share[cause]) ? 0 : d->split.share[cause];
            early_sum += isnan(d->early.share[cause]) ? 0 : d->early.share[cause];
        }
        assert_close(sum, d->summary.rate, 1e-12);
        assert_close(15 * early_sum + 16 * sum, M_LN10 * d->typical.log10_norm[31], 1e-10);
    }
}

static double log10_frobenius_of_product(size_t n, const double *a, const double *b)
{
    double squares = 0;
    for (size_t i = 0; i < n * n; i++) {
        double entry = 0;
        for (size_t k = 0; k < n; k++)
            entry += a[i / n * n + k] * b[k * n + i % n];
        squares += entry * entry;
    }
    return log10(squares) / 2;
}

Test(cause, a_few_random_rows_stand_for_the_whole_product)
{
    enum { N = 32, STEPS = 40 };
    for (uint64_t seed = 0; seed < 6; seed++) {
        const vg_network *network = kept_network(random_network(seed % 3, N, N, 0, seed));
        const vg_sequence input = noise_for(network, STEPS, 1, seed);
        const vg_diagnosis *d = diagnosis_of(network, &input, 1, &(vg_diagnosis_options){.without_remedies = true});
        vg_trajectory *trajectory = whole_trajectory(network, &input);
        vg_product *product;
        cr_assert_eq(vg_product_create(trajectory, VG_BLOCK_OUTPUT, 0, &product, NULL), VG_OK);
        double matrix[N * N], halves[2] = {0};
        for (size_t lag = 1; lag <= STEPS; lag++, vg_product_step(product)) {
            const double scale = vg_product_matrix(product, matrix);
            const double linear = scale + log10_frobenius_of_product(N, matrix, network->layers[0].w_hh);
            halves[lag > STEPS / 2] += M_LN10 * (d->curves->log10_frobenius[lag] - linear) * 2 / STEPS;
        }
        assert_close(d->early.share[VG_CAUSE_SATURATION], halves[0], 0.02);
        assert_close(d->split.share[VG_CAUSE_SATURATION], halves[1], 0.02);
        vg_product_free(product);
        vg_trajectory_free(trajectory);
    }
}

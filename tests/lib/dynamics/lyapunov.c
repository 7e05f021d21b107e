/* Lyapunov exponents against closed forms and published values. */
#include <stdlib.h>

#include "linalg/lapack.h"
#include "support/networks.h"
#include "support/support.h"

static vg_lyapunov measure(vg_trajectory *trajectory, vg_lyapunov_options options)
{
    vg_lyapunov result;
    vg_error error;
    assert_ok(vg_lyapunov_compute(trajectory, &options, &result, &error), &error);
    vg_trajectory_free(trajectory);
    until_test_ends(result.exponents);
    until_test_ends(result.errors);
    return result;
}

static vg_trajectory *given(const double *jacobians, size_t steps, size_t size)
{
    vg_trajectory *trajectory;
    cr_assert_eq(vg_trajectory_from_jacobians(jacobians, steps, size, &trajectory, NULL), VG_OK);
    return trajectory;
}

static vg_trajectory *repeated(const double *matrix, size_t steps, size_t size)
{
    double *jacobians = until_test_ends(calloc(steps, size * size * sizeof(double)));
    for (size_t t = 0; t < steps; t++)
        memcpy(jacobians + t * size * size, matrix, size * size * sizeof(double));
    return given(jacobians, steps, size);
}

static vg_trajectory *driven(const vg_network *network, size_t steps, double input_scale)
{
    const double *x = until_test_ends(random_values(steps * network->inputs, input_scale, 1));
    return whole_trajectory(network, &(vg_sequence){steps, network->inputs, x, NULL});
}

static vg_network *gaussian(size_t n, double gain, vg_activation activation)
{
    vg_layer_spec spec = vg_layer_spec_default(VG_RNN, n, n);
    vg_init_options options = vg_init_defaults();
    spec.activation = activation;
    options.gain = gain;
    return generated_network(spec, &options);
}

/* Newman 1986: ½[ln 2 + ψ((d - i + 1)/2)], and each step's variance is ψ'((d - i + 1)/2) / 4. */
Test(lyapunov, gaussian_matrices_have_newmans_exponents_and_errors)
{
    enum { STEPS = 50000 };
    const double exact[] = {0.557966, 0.364819, 0.057966, -0.635181};
    const double trigamma[] = {0.644934, 0.934802, 1.644934, 4.934802};
    const double *jacobians = until_test_ends(random_values(16 * (size_t)STEPS, 1, 0));
    const vg_lyapunov found = measure(given(jacobians, STEPS, 4), (vg_lyapunov_options){0});
    for (size_t i = 0; i < 4; i++) {
        const double error = sqrt(trigamma[i] / 4 / (0.8 * STEPS));
        assert_close(found.exponents[i], exact[i], 4 * error);
        assert_relative(found.errors[i], error, 0.5);
    }
    assert_close(found.kaplan_yorke, 4, 0);
    assert_close(found.entropy, exact[0] + exact[1] + exact[2], 0.02);
}

Test(lyapunov, a_chaotic_network_follows_the_published_spectrum)
{
    enum { N = 150 };
    vg_network *network = gaussian(N, 3, VG_TANH);
    const vg_lyapunov found = measure(driven(network, 400, 1e-6), (vg_lyapunov_options){0});
    double mean = 0;
    for (size_t i = 0; i < N; i++)
        mean += found.exponents[i] / N;
    assert_close(found.exponents[0], 0.309583, 0.06);
    assert_close(mean, -2.273896, 0.2);
    assert_close(found.entropy / N, 0.025106, 0.008);
    assert_close(found.kaplan_yorke / N, 0.287168, 0.05);
    vg_network_free(network);
}

/* ln |det J_t| = ln |det W_hh| + Σ ln sech²(z), here with slopes down to 1e-2000. */
Test(lyapunov, the_sum_is_the_mean_log_determinant_at_any_saturation)
{
    enum { N = 20, STEPS = 60, BURN_IN = 7 };
    const double scales[] = {0.1, 3, 20, 700};
    for (size_t s = 0; s < 4; s++) {
        vg_network *network = gaussian(N, 1.5, VG_TANH);
        vg_trajectory *trajectory = driven(network, STEPS, scales[s]);
        double w[N * N], singular_values[N], expected = 0, sum = 0;
        memcpy(w, network->layers->w_hh, sizeof w);
        cr_assert_eq(matrix_singular_values(N, N, w, singular_values, NULL), VG_OK);
        for (size_t i = 0; i < N; i++) {
            expected += log(singular_values[i]);
            for (size_t t = BURN_IN + 1; t <= STEPS - BURN_IN; t++) {
                const double z = fabs(vg_trajectory_preactivations(trajectory, 0, t)[i]);
                expected += 2 * (log(2) - z - log1p(exp(-2 * z))) / (STEPS - 2 * BURN_IN);
            }
        }
        const vg_lyapunov found = measure(trajectory, (vg_lyapunov_options){.has_burn_in = true, .burn_in = BURN_IN});
        for (size_t i = 0; i < N; i++)
            sum += found.exponents[i];
        assert_relative(sum, expected, 1e-10);
        vg_network_free(network);
    }
}

Test(lyapunov, a_constant_matrix_gives_its_eigenvalues_however_far_apart)
{
    const double nearly_triangular[] = {2, 1, 3, 1e-20, 0.125, -1, 1e-280, 0, 1e-250};
    const vg_lyapunov found = measure(repeated(nearly_triangular, 300, 3), (vg_lyapunov_options){0});
    assert_close(found.exponents[0], log(2), 1e-12);
    assert_close(found.exponents[1], log(0.125), 1e-12);
    assert_relative(found.exponents[2], log(1e-250), 1e-12);
    assert_close(found.kaplan_yorke, 4. / 3, 1e-12);
    assert_close(found.entropy, log(2), 1e-12);
}

Test(lyapunov, a_shuffled_triangular_matrix_gives_its_diagonal_at_once)
{
    enum { N = 60 };
    double *a = until_test_ends(random_values((size_t)N * N, 1, 0));
    for (size_t i = 0; i < N; i++)
        for (size_t j = 0; j <= i; j++)
            a[i * 7 % N * N + j * 7 % N] = i == j ? exp(-0.01 * (double)i) : 0;
    const vg_lyapunov found = measure(repeated(a, 10, N), (vg_lyapunov_options){0});
    for (size_t i = 0; i < N; i++)
        assert_close(found.exponents[i], -0.01 * (double)i, 1e-14);
}

Test(lyapunov, a_direction_far_behind_can_take_the_lead)
{
    enum { STEPS = 40 };
    double jacobians[STEPS][9] = {{0}};
    for (size_t t = 0; t < STEPS; t++) {
        jacobians[t][0] = t < STEPS / 2 ? 1e-60 : 1;
        jacobians[t][4] = t < STEPS / 2 ? 1e-70 : 1;
        jacobians[t][8] = t < STEPS / 2 ? 1 : 1e-50;
    }
    jacobians[0][1] = jacobians[0][5] = jacobians[0][6] = 1e-300; /* one group, with no effect */
    for (size_t count = 1; count <= 3; count++) {
        const vg_lyapunov found =
            measure(given(jacobians[0], STEPS, 3), (vg_lyapunov_options){.count = count, .has_burn_in = true});
        for (size_t i = 0; i < count; i++)
            assert_close(found.exponents[i], -(25 + 5 * (double)i) * log(10), 0.2);
    }
}

/* Rows go back in time. The third direction falls 500 decades behind in their burn-in, and gains 60 a step from then.
 */
Test(lyapunov, a_direction_left_behind_in_the_burn_in_can_take_the_lead)
{
    enum { STEPS = 100, BURN_IN = 10, MEASURED = 80 };
    double jacobians[STEPS][9] = {{0}};
    for (size_t t = 0; t < STEPS; t++) {
        jacobians[t][0] = t < STEPS - BURN_IN ? 1e-60 : 1;
        jacobians[t][4] = t < STEPS - BURN_IN ? 1e-70 : 1;
        jacobians[t][8] = t < STEPS - BURN_IN ? 1 : 1e-50;
    }
    jacobians[0][1] = jacobians[0][5] = jacobians[0][6] = 1;
    const double decades[] = {-500.0 / MEASURED, -60, -70 + 500.0 / MEASURED};
    for (size_t count = 1; count <= 3; count++) {
        const vg_lyapunov found = measure(given(jacobians[0], STEPS, 3), (vg_lyapunov_options){.count = count});
        for (size_t i = 0; i < count; i++)
            assert_close(found.exponents[i], decades[i] * log(10), 0.1);
    }
}

/* Each block is a rotated diag(a, b). Rows that spanned both would keep only one direction of the block behind. */
Test(lyapunov, a_whole_block_far_behind_can_take_the_lead)
{
    enum { STEPS = 200 };
    double jacobians[STEPS][4][4] = {{{0}}};
    for (size_t t = 0; t < STEPS; t++)
        for (size_t first = 0; first < 2; first++) {
            const double a = (t < STEPS / 2) == first ? 1 : first ? 1e-8 : 1e-10, b = a / 4;
            jacobians[t][first][first] = jacobians[t][first + 2][first + 2] = (a + b) / 2;
            jacobians[t][first][first + 2] = jacobians[t][first + 2][first] = (a - b) / 2;
        }
    const vg_lyapunov found = measure(given(jacobians[0][0], STEPS, 4), (vg_lyapunov_options){0});
    const double exact[] = {1e-4, 0.25e-4, 1e-5, 0.25e-5};
    for (size_t i = 0; i < 4; i++)
        assert_close(found.exponents[i], log(exact[i]), 1e-9);
}

Test(lyapunov, a_rotation_has_exponents_of_exactly_zero)
{
    const double rotation[] = {0.6, -0.8, 0.8, 0.6};
    const vg_lyapunov found = measure(repeated(rotation, 100, 2), (vg_lyapunov_options){0});
    cr_assert(found.exponents[0] == 0 && found.exponents[1] == 0 && found.errors[1] == 0);
    cr_assert(found.kaplan_yorke == 2 && found.entropy == 0);
}

Test(lyapunov, what_rounding_would_decide_is_not_given)
{
    const double u[] = {0.3, -0.7, 0.9}, v[] = {1.1, 0.2, 0.6};
    double rank_one[9];
    for (size_t i = 0; i < 9; i++)
        rank_one[i] = u[i / 3] * v[i % 3];
    const vg_lyapunov found = measure(repeated(rank_one, 100, 3), (vg_lyapunov_options){0});
    assert_close(found.exponents[0], log(0.73), 1e-12);
    cr_assert(isnan(found.exponents[1]) && isnan(found.exponents[2]));
    cr_assert(found.kaplan_yorke == 0 && found.entropy == 0);
}

Test(lyapunov, relu_keeps_as_many_directions_as_its_fewest_active_units)
{
    enum { N = 24, STEPS = 50 };
    vg_network *network = gaussian(N, 1, VG_RELU);
    vg_trajectory *trajectory = driven(network, STEPS, 1);
    size_t fewest = N;
    for (size_t t = 1; t <= STEPS; t++) {
        size_t active = 0;
        for (size_t i = 0; i < N; i++)
            active += vg_trajectory_preactivations(trajectory, 0, t)[i] > 0;
        fewest = active < fewest ? active : fewest;
    }
    const vg_lyapunov found = measure(trajectory, (vg_lyapunov_options){.has_burn_in = true});
    for (size_t i = 0; i < N; i++)
        cr_assert(i < fewest ? isfinite(found.exponents[i]) : found.exponents[i] == -INFINITY, "exponent %zu", i + 1);
    vg_network_free(network);
}

Test(lyapunov, an_lstm_without_weights_has_its_forget_gates)
{
    const vg_layer_spec spec = vg_layer_spec_default(VG_LSTM, 1, 2);
    vg_network *network;
    cr_assert_eq(vg_network_create(&spec, 1, 0, &network, NULL), VG_OK);
    network->layers->b_hh[2] = 1;
    const vg_lyapunov found = measure(driven(network, 1000, 1), (vg_lyapunov_options){0});
    assert_close(found.exponents[0], -log1p(exp(-1)), 1e-12);
    assert_close(found.exponents[1], log(0.5), 1e-12);
    cr_assert(found.exponents[2] == -INFINITY && found.exponents[3] == -INFINITY);
    vg_network_free(network);
}

/* For stacks too, whose layers are measured apart while the curve takes them together. */
Test(lyapunov, the_top_exponents_agree_with_all_of_them_and_with_the_curve)
{
    enum { STEPS = 1500 };
    for (size_t kind = 2; kind < NETWORK_KINDS; kind++) {
        vg_network *network = random_network(kind, 2, 4, 0, kind);
        vg_trajectory *trajectory = driven(network, STEPS, 1);
        vg_curve curve;
        cr_assert_eq(vg_curve_compute(trajectory, &(vg_curve_options){.block = VG_BLOCK_STATE}, &curve, NULL), VG_OK);
        const vg_lyapunov all = measure(trajectory, (vg_lyapunov_options){.has_burn_in = true});
        cr_assert_eq(all.count, network->state_size);
        assert_close(all.exponents[0], log(10) * curve.log10_norm[STEPS] / STEPS, 0.01);
        for (size_t count = 1; count <= 3; count += 2) {
            const vg_lyapunov top =
                measure(driven(network, STEPS, 1), (vg_lyapunov_options){.count = count, .has_burn_in = true});
            for (size_t i = 0; i < count; i++)
                assert_close(top.exponents[i], all.exponents[i], 1e-3);
        }
        vg_curve_free(&curve);
        vg_network_free(network);
    }
}

/* A weight of 1e-30 keeps two groups of units together, and changes no volume. */
Test(lyapunov, uncoupled_groups_of_units_have_the_same_sum)
{
    const size_t kinds[] = {0, 4, 5, 7, 8, 9};
    for (size_t trial = 0; trial < 12; trial++) {
        const size_t kind = kinds[trial % 6];
        vg_network *network = random_network(kind, 2, 5, 0, trial);
        const vg_layer *layer = network->layers;
        double sums[2] = {0};
        for (size_t coupled = 0; coupled < 2; coupled++) {
            for (size_t at = 0; at < 5 * layer->gate_rows; at++)
                if (at / 5 % 5 % 2 != at % 5 % 2)
                    layer->w_hh[at] = coupled ? 1e-30 : 0;
            const double input_scale = kind == 7 ? 0.01 : trial < 6 ? 1 : 8;
            const vg_lyapunov found = measure(driven(network, 10, input_scale), (vg_lyapunov_options){0});
            for (size_t i = 0; i < found.count; i++)
                sums[coupled] += found.exponents[i];
        }
        assert_close(sums[0], sums[1], 1e-6);
        vg_network_free(network);
    }
}

Test(lyapunov, too_few_exponents_give_no_dimension_or_entropy)
{
    const double growing[] = {3, 0, 0, 2};
    const vg_lyapunov found = measure(repeated(growing, 50, 2), (vg_lyapunov_options){.count = 1});
    cr_assert(isnan(found.kaplan_yorke) && isnan(found.entropy));
}

Test(lyapunov, threads_change_nothing)
{
    vg_network *network = gaussian(170, 2, VG_TANH);
    const vg_lyapunov one = measure(driven(network, 20, 1), (vg_lyapunov_options){.threads = 1});
    const vg_lyapunov three = measure(driven(network, 20, 1), (vg_lyapunov_options){.threads = 3});
    for (size_t i = 0; i < 170; i++)
        assert_close(three.exponents[i], one.exponents[i], 0);
    vg_network_free(network);
}

Test(lyapunov, pooled_errors_cover_the_spread)
{
    const vg_lyapunov each[] = {measure(repeated(&(double){exp(1)}, 20, 1), (vg_lyapunov_options){0}),
                                measure(repeated(&(double){exp(3)}, 20, 1), (vg_lyapunov_options){0})};
    vg_lyapunov pooled;
    cr_assert_eq(vg_lyapunov_pool(each, 2, &pooled, NULL), VG_OK);
    assert_close(pooled.exponents[0], 2, 1e-12);
    assert_close(pooled.errors[0], 1, 1e-12);
    vg_lyapunov_free(&pooled);
}

Test(lyapunov, a_burn_in_must_leave_a_step)
{
    vg_trajectory *trajectory = repeated(&(double){2}, 4, 1);
    vg_lyapunov result;
    const vg_lyapunov_options options = {.has_burn_in = true, .burn_in = 2};
    cr_assert_eq(vg_lyapunov_compute(trajectory, &options, &result, NULL), VG_BAD_CALL);
    vg_trajectory_free(trajectory);
    result = measure(repeated(&(double){2}, 5, 1), options);
    assert_close(result.exponents[0], log(2), 1e-14);
    cr_assert(isnan(result.errors[0]));
}

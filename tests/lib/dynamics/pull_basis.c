/* Every Lyapunov exponent of a short run, however saturated, against Gram-Schmidt on the whole product in MPFR. */
#include <stdlib.h>

#include "lib/flow/oracle.h"
#include "support/networks.h"
#include "support/support.h"

enum { INPUTS = 2, ONE_LAYER_KINDS = 11 };

static int falling(const void *a, const void *b)
{
    return (*(const double *)a < *(const double *)b) - (*(const double *)a > *(const double *)b);
}

/* Returns how many exponents were given. Each of those must be right. */
static size_t expect_exact_from(size_t kind, size_t hidden, size_t steps, double input_scale, double cell_state,
                                long bits, uint64_t seed)
{
    vg_network *network = random_network(kind, INPUTS, hidden, 0, seed);
    const size_t n = network->state_size;
    double *state = until_test_ends(random_values(n, 0.5, ~seed));
    for (size_t unit = 0; cell_state != 0 && unit < hidden; unit += 2) {
        state[hidden + unit] = cell_state;
        network->layers->b_xh[hidden + unit] = 6; /* of the forget gate */
    }
    const vg_sequence input = {steps, INPUTS, until_test_ends(random_values(steps * INPUTS, input_scale, seed)), state};
    double basis[ORACLE_WIDTH * ORACLE_WIDTH], before[ORACLE_WIDTH], exact[ORACLE_WIDTH];
    for (size_t i = 0; i < n; i++)
        vg_random_normal(&(vg_random){.stream = VG_STREAM_PROBE + i}, 1, n, basis + i * n);
    oracle_distances(network, &input, steps, bits, basis, before);
    oracle_distances(network, &input, 0, bits, basis, exact);
    for (size_t i = 0; i < n; i++)
        exact[i] = (exact[i] - before[i]) / (double)steps;
    qsort(exact, n, sizeof *exact, falling);

    vg_trajectory *trajectory = whole_trajectory(network, &input);
    vg_lyapunov found;
    cr_assert_eq(vg_lyapunov_compute(trajectory, &(vg_lyapunov_options){.has_burn_in = true}, &found, NULL), VG_OK);
    size_t given = 0;
    for (size_t i = 0; i < n; i++) {
        const double exponent = found.exponents[i];
        given += isnan(exponent) ? 0 : 1;
        /* In place of -inf, MPFR has its own rounding. */
        const bool wiped_out = exponent == -INFINITY && exact[i] * (double)steps < -0.3 * (double)bits;
        cr_expect(isnan(exponent) || wiped_out || is_close(exponent, exact[i], 1e-5, 1e-12),
                  "kind %zu, seed %zu, input scale %g: exponent %zu is %.12g, not %.12g", kind, (size_t)seed,
                  input_scale, i + 1, exponent, exact[i]);
    }
    vg_lyapunov_free(&found);
    vg_trajectory_free(trajectory);
    vg_network_free(network);
    return given;
}

static size_t expect_exact(size_t kind, size_t hidden, size_t steps, double input_scale, long bits, uint64_t seed)
{
    return expect_exact_from(kind, hidden, steps, input_scale, 0, bits, seed);
}

/* As in a trained LSTM on a long input: tanh'(c) is near 2^-1000 in every other unit, for the whole run. */
Test(pull_basis, large_cell_states_lose_no_exponent)
{
    for (size_t seed = 0; seed < 3; seed++)
        cr_expect_eq(expect_exact_from(5, 4, 30, 1, 350, 2048, seed), 8);
}

Test(pull_basis, every_cell_matches_mpfr)
{
    for (size_t trial = 0; trial < 2 * ONE_LAYER_KINDS; trial++) {
        const size_t kind = trial % ONE_LAYER_KINDS, size = kind == 6 ? 6 : kind == 5 || kind == 7 ? 8 : 4;
        cr_expect_eq(expect_exact(kind, 4, 12, 1, 1024, trial), size, "kind %zu", kind);
    }
}

/* Slopes near 1e-30, where a QR after each step leaves noise, and then far below the smallest double. */
Test(pull_basis, saturated_plain_cells_lose_no_exponent)
{
    for (size_t seed = 0; seed < 2; seed++)
        for (size_t kind = 0; kind <= 4; kind += 2) {
            cr_expect_eq(expect_exact(kind, 4, 8, 25, 4096, seed), 4);
            cr_expect_eq(expect_exact(kind, 3, 2, 600, 16000, seed), 3);
        }
}

Test(pull_basis, saturated_gated_cells_lose_no_exponent)
{
    for (size_t seed = 1; seed < 4; seed++) {
        cr_expect_eq(expect_exact(5, 3, 4, 25, 3000, seed), 6);
        cr_expect_eq(expect_exact(6, 3, 4, 25, 3000, seed), 5);
        cr_expect_eq(expect_exact(8, 4, 6, 25, 3000, seed), 4);
        cr_expect_eq(expect_exact(9, 4, 6, 25, 3000, seed), 4);
    }
}

/* In doubles c_t rounds to zero here, and a GRU's h_{t-1} - φ(z_n) too. */
Test(pull_basis, gated_cells_far_below_a_double_give_no_false_exponent)
{
    cr_expect_geq(expect_exact(5, 3, 3, 600, 20000, 1), 3);
    cr_expect_geq(expect_exact(8, 3, 3, 600, 8000, 3), 1);
}

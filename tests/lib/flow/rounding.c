/* Far from normal, every digit that is given must be right. The truth is MPFR's. */
#include <criterion/criterion.h>
#include <math.h>
#include <mpfr.h>
#include <stdlib.h>
#include <string.h>

#include "support/networks.h"

enum { N = 12, STEPS = 200 };

static vg_network *linear_network(size_t n, vg_init init, uint64_t seed)
{
    vg_layer_spec spec = vg_layer_spec_default(VG_RNN, 1, n);
    spec.activation = VG_LINEAR;
    vg_init_options options = vg_init_defaults();
    options.init = init;
    options.seed = seed;
    return generated_network(spec, &options);
}

/* W_hh = Q A Qᵀ for a random rotation Q, which hides A's zeros. */
static vg_network *rotated(double a[N][N], uint64_t seed)
{
    vg_network *network = linear_network(N, VG_INIT_ORTHOGONAL, seed);
    double q[N][N], *w = network->layers->w_hh;
    memcpy(q, w, sizeof q);
    memset(w, 0, sizeof q);
    for (size_t at = 0; at < N * N; at++)
        for (size_t k = 0; k < N * N; k++)
            w[at] += q[at / N][k / N] * a[k / N][k % N] * q[at % N][k % N];
    return network;
}

static vg_network *chain(double decay, double link, uint64_t seed)
{
    double a[N][N] = {0};
    for (size_t i = 0; i < N; i++)
        a[i][i] = decay;
    for (size_t i = 1; i < N; i++)
        a[i - 1][i] = link;
    return rotated(a, seed);
}

static vg_curve curve_of(const vg_network *network, vg_method method)
{
    static const double zeros[STEPS];
    vg_curve curve;
    cr_assert_eq(vg_curves_compute(network, (vg_recurrence){0, 1}, &(vg_sequence){STEPS, 1, zeros, NULL}, 1,
                                   &(vg_curve_options){.method = method, .threads = 1}, &curve, NULL),
                 VG_OK);
    return curve;
}

/* log10 ‖W^lag‖_F, a row at a time */
static void exact_frobenius(const double *w, double *log10_norms)
{
    mpfr_t row[2][N], term;
    double squares[STEPS + 1] = {0};
    mpfr_init2(term, 256);
    for (size_t j = 0; j < 2 * N; j++)
        mpfr_init2(row[j / N][j % N], 256);
    for (size_t i = 0; i < N; i++)
        for (size_t lag = 0; lag <= STEPS; lag++)
            for (size_t j = 0; j < N; j++) {
                mpfr_ptr entry = row[lag % 2][j];
                mpfr_set_ui(entry, !lag && i == j, MPFR_RNDN);
                for (size_t k = 0; lag && k < N; k++) {
                    mpfr_mul_d(term, row[(lag - 1) % 2][k], w[k * N + j], MPFR_RNDN);
                    mpfr_add(entry, entry, term, MPFR_RNDN);
                }
                squares[lag] += pow(mpfr_get_d(entry, MPFR_RNDN), 2);
            }
    for (size_t lag = 0; lag <= STEPS; lag++)
        log10_norms[lag] = log10(squares[lag]) / 2;
    for (size_t j = 0; j < 2 * N; j++)
        mpfr_clear(row[j / N][j % N]);
    mpfr_clear(term);
}

/* Returns how many lags were lost. Frees the network. */
static size_t expect_only_right_digits(vg_network *network)
{
    double exact[STEPS + 1];
    exact_frobenius(network->layers->w_hh, exact);
    vg_curve curves[] = {curve_of(network, VG_METHOD_FAST), curve_of(network, VG_METHOD_DIRECT)};
    const size_t lost = curves->lost_lags;
    cr_assert_eq(lost, curves[1].lost_lags);
    cr_assert(!lost || vg_curves_describe_rounding(curves, 1, (char[VG_ROUNDING_TEXT]){0}));
    for (vg_curve *curve = curves; curve < curves + 2; curve++) {
        cr_assert_eq(curve->max_lag + lost, STEPS);
        for (size_t lag = 0; lag <= STEPS; lag++) {
            const double got = curve->log10_frobenius[lag], uncertainty = curve->uncertainty[lag];
            const double last_place = uncertainty > 0 ? pow(10, ceil(log10(2 * uncertainty))) : 1e-9;
            cr_assert(isnan(got) ? lag > curve->max_lag : fabs(got - exact[lag]) <= last_place,
                      "lag %zu: %.12f, not %.12f", lag, got, exact[lag]);
            cr_assert(!(uncertainty > 0 && fabs(remainder(got, last_place)) > 1e-13));
        }
        vg_curve_free(curve);
    }
    vg_network_free(network);
    return lost;
}

Test(rounding, a_hidden_chain_loses_digits_and_then_all)
{
    for (uint64_t seed = 0; seed < 2; seed++) {
        cr_assert_eq(expect_only_right_digits(chain(0.9, 0.5, seed)), 0);
        cr_assert_gt(expect_only_right_digits(chain(0.5, 6, seed)), 0);
    }
}

/* Each step's terms are far larger than their sum, and the next step raises the error of that sum again. */
Test(rounding, steps_that_cancel_twice)
{
    for (int power = 3; power <= 6; power++) {
        double a[N][N] = {0};
        for (size_t i = 0; i < N; i++)
            a[i][i] = 0.6 + 0.03 * (double)i;
        a[0][N - 1] = 3 * pow(10, power);
        cr_assert_eq(expect_only_right_digits(rotated(a, 1)), 0);
    }
}

/* With I for ∂L/∂h_T, the gradient is the product. */
Test(rounding, the_loss_gradient_loses_the_same_digits)
{
    static const double zeros[STEPS];
    double identity[N * N] = {0};
    for (size_t i = 0; i < N; i++)
        identity[i * N + i] = 1;
    vg_network *network = chain(0.5, 3, 0);
    vg_trajectory *trajectory = whole_trajectory(network, &(vg_sequence){STEPS, 1, zeros, NULL});
    vg_curve curve = curve_of(network, VG_METHOD_DIRECT);
    vg_gradient gradient;
    cr_assert_eq(vg_gradient_compute(trajectory, identity, N, N, &gradient, NULL), VG_OK);
    size_t lost = 0;
    for (size_t lag = 0; lag <= STEPS; lag++) {
        const double gap = fabs(gradient.log10_state[lag] - curve.log10_norm[lag]);
        cr_assert(!(gap > 1e-9 + 100 * curve.uncertainty[lag]), "lag %zu", lag);
        lost += isnan(gradient.log10_state[lag]) != 0;
    }
    cr_assert(lost > 0 && lost < STEPS - 10);
    vg_gradient_free(&gradient);
    vg_curve_free(&curve);
    vg_trajectory_free(trajectory);
    vg_network_free(network);
}

static void expect_every_digit(const vg_network *network, double radius)
{
    vg_curve curve = curve_of(network, VG_METHOD_FAST);
    cr_assert_not(vg_curves_describe_rounding(&curve, 1, (char[VG_ROUNDING_TEXT]){0}));
    cr_assert(curve.radius_uncertainty == 0 && fabs(curve.spectral_radius - radius) < 1e-13);
    vg_curve_free(&curve);
}

Test(rounding, a_chain_along_the_units_keeps_every_digit)
{
    for (size_t upper = 0; upper < 2; upper++) {
        vg_network *network = linear_network(N, VG_INIT_IDENTITY, 0);
        expect_every_digit(network, 1);
        for (size_t i = 0; i < N; i++)
            network->layers->w_hh[i * N + i] = 0.7;
        for (size_t i = 1; i < N; i++)
            network->layers->w_hh[i * N + i - (upper ? N : 1)] = 3.1;
        expect_every_digit(network, 0.7);
        vg_network_free(network);
    }
}

Test(rounding, the_radius_has_only_its_right_digits)
{
    /* A Jordan block of size m moves by about ε^(1/m). */
    for (size_t size = 2; size <= N; size++) {
        double a[N][N] = {0}, radius;
        for (size_t i = 0; i < size; i++)
            a[i][i] = 0.9;
        for (size_t i = 1; i < size; i++)
            a[i - 1][i] = 1;
        vg_network *network = rotated(a, size);
        cr_assert_eq(vg_layer_spectrum(network->layers, 0, &radius, NULL, NULL), VG_OK);
        cr_assert(radius == 0.9 || (size > 4 && isnan(radius)), "size %zu: %.17g", size, radius);
        cr_assert_eq(vg_network_set_radius(network, 1, NULL), isnan(radius) ? VG_BAD_DATA : VG_OK);
        vg_network_free(network);
    }
}

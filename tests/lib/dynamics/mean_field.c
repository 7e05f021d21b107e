#include "support/support.h"

/* From the formula of Molgedey, Schuchhardt and Schuster (1992). */
Test(mean_field, without_input_has_the_known_exponents)
{
    const double known[][2] = {{1.2, 0.01648}, {1.5, 0.06522}, {2, 0.15472}, {3, 0.31025}, {5, 0.53243}};
    for (size_t i = 0; i < 5; i++)
        assert_close(vg_mean_field_solve(known[i][0], 0).exponent, known[i][1], 6e-6);
    assert_close(vg_mean_field_solve(0.5, 0).exponent, log(0.5), 0);
    assert_close(vg_mean_field_solve(1, 0).exponent, 0, 0);
}

/* Gain, input scale, q and λ₁, from mpmath's adaptive quadrature and root finder at 25 digits. */
Test(mean_field, with_input_matches_high_precision)
{
    const double known[][4] = {
        {0.5, 1, 1.103041454278641, -1.095676029686582}, {1.5, 0.5, 1.218208334862341, -0.01672834287005375},
        {2, 1, 3.448069091382764, 0.0459750442484903},   {1, 0.001, 0.0007078150621961732, -0.0007065660899438032},
        {3, 10, 108.3126086421335, -0.3890141992000379}, {50, 2, 2463.820636027711, 1.643994925560174},
    };
    for (size_t i = 0; i < 6; i++) {
        const vg_mean_field theory = vg_mean_field_solve(known[i][0], known[i][1]);
        assert_relative(theory.variance, known[i][2], 1e-11);
        assert_close(theory.exponent, known[i][3], 1e-13);
    }
}

Test(mean_field, has_the_right_limits)
{
    assert_close(vg_mean_field_solve(0, 1).exponent, -INFINITY, 0);
    assert_close(vg_mean_field_solve(2, 1e-100).exponent, vg_mean_field_solve(2, 0).exponent, 1e-14);
    for (int decade = 10; decade <= 150; decade += 10)
        for (int tenths = 1; tenths < 10; tenths++) {
            const double gain = tenths / 10.0, scale = pow(10, -decade);
            assert_relative(vg_mean_field_solve(gain, scale).variance, scale * scale / (1 - gain * gain), 1e-12);
        }
    /* A wide Gaussian is flat where sech⁴ lives, and ∫ sech⁴ = 4/3. */
    assert_close(vg_mean_field_solve(1, 1e100).exponent, log(4 / (3e100 * sqrt(2 * M_PI))) / 2, 1e-12);
    cr_assert(isnan(vg_mean_field_solve(INFINITY, 1).exponent) && isnan(vg_mean_field_solve(1, NAN).variance));
}

Test(mean_field, input_moves_the_edge_of_chaos_up)
{
    double previous = vg_mean_field_critical_gain(0);
    assert_close(previous, 1, 0);
    for (int decade = -3; decade <= 3; decade++) {
        const double scale = pow(10, decade), gain = vg_mean_field_critical_gain(scale);
        cr_assert(gain > previous);
        assert_close(vg_mean_field_solve(gain, scale).exponent, 0, 1e-13);
        previous = gain;
    }
    cr_assert(isnan(vg_mean_field_critical_gain(NAN)));
}

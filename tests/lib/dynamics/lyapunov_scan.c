/* A scan gives the bits of runs that are measured one at a time, or nothing. */
#include "support/networks.h"
#include "support/support.h"

enum { STEPS = 150, SEED = 3, GAINS = 3, SCALES = 27, POINTS = GAINS * SCALES };

static vg_network *with_gain(vg_layer_spec spec, double gain)
{
    vg_init_options options = vg_init_defaults();
    options.init = spec.inputs == spec.hidden ? VG_INIT_GAUSSIAN : VG_INIT_UNIFORM; /* which has biases */
    options.gain = gain;
    return generated_network(spec, &options);
}

static double measured_alone(vg_layer_spec spec, vg_scan_point point)
{
    vg_batch noise;
    cr_assert_eq(vg_batch_noise(1, STEPS, spec.inputs, point.input_scale, SEED, &noise, NULL), VG_OK);
    vg_network *network = with_gain(spec, point.gain);
    vg_trajectory *trajectory = whole_trajectory(network, noise.sequences);
    vg_lyapunov result;
    const vg_lyapunov_options options = {.count = 1, .input = noise.sequences};
    cr_assert_eq(vg_lyapunov_compute(trajectory, &options, &result, NULL), VG_OK);
    const double exponent = result.exponents[0];
    vg_lyapunov_free(&result);
    vg_trajectory_free(trajectory);
    vg_network_free(network);
    vg_batch_free(&noise);
    return exponent;
}

/* Returns how many of the points have an exponent. */
static size_t expect_same_bits(vg_layer_spec spec, vg_scan_point *points, size_t count)
{
    const vg_lyapunov_options options = {0};
    vg_network *network = with_gain(spec, 1);
    cr_assert_eq(vg_lyapunov_scan(network, STEPS, SEED, &options, points, count, NULL), VG_OK);
    vg_network_free(network);
    size_t given = 0;
    for (const vg_scan_point *point = points; point < points + count; point++)
        if (!isnan(point->exponent)) {
            cr_expect_eq(point->exponent, measured_alone(spec, *point), "gain %g, scale %g", point->gain,
                         point->input_scale);
            given++;
        }
    return given;
}

Test(lyapunov_scan, chaotic_or_not_a_run_has_the_same_bits)
{
    const double gains[GAINS] = {1e-9, 0.9, 6};
    vg_scan_point points[POINTS];
    for (size_t i = 0; i < POINTS; i++)
        points[i] = (vg_scan_point){gains[i / SCALES], 0.1 * (double)(1 + i % SCALES), 0};
    cr_expect_eq(expect_same_bits(vg_layer_spec_default(VG_RNN, 37, 37), points, POINTS), POINTS);
    cr_expect_gt(points[2 * SCALES].exponent, 0.1);
    cr_expect_eq(expect_same_bits(vg_layer_spec_default(VG_RNN, 3, 131), points + 2 * SCALES - 2, 7), 7);
    for (vg_activation activation = 0; activation < VG_ACTIVATION_COUNT; activation++) {
        vg_layer_spec spec = vg_layer_spec_default(VG_RNN, 20, 20);
        spec.activation = activation;
        cr_expect_geq(expect_same_bits(spec, points + 2 * SCALES - 3, 5), 2);
    }
}

Test(lyapunov_scan, leaves_what_plain_doubles_cannot_hold)
{
    vg_scan_point points[] = {{1, 0, 0}, {1, 1e4, 0}, {1, 1, 0}, {0, 1, 0}, {1e-200, 1, 0}, {1e300, 1, 0}, {1, 40, 0}};
    cr_expect_eq(expect_same_bits(vg_layer_spec_default(VG_RNN, 4, 4), points, 7), 2);
    cr_expect_eq(expect_same_bits(vg_layer_spec_default(VG_GRU, 4, 4), points, 7), 0);
    vg_layer_spec dying = vg_layer_spec_default(VG_RNN, 2, 2);
    dying.activation = VG_RELU;
    cr_expect_eq(expect_same_bits(dying, points + 2, 1), 0);
}

#include "vegrad/fixed_points.h"
#include "support/diagnoses.h"

static vg_fixed_points points_of(const vg_network *network, vg_fixed_point_options options)
{
    vg_system *system;
    vg_error error;
    vg_fixed_points found;
    const vg_sequence input = noise_for(network, 100, 2, 0);
    options.starts = options.starts ? options.starts : 48;
    assert_ok(vg_system_from_network(network, (vg_recurrence){0, network->layer_count}, &system, &error), &error);
    assert_ok(vg_fixed_points_find(system, &input, 1, &options, &found, &error), &error);
    vg_system_free(system);
    return found;
}

Test(fixed_points, three_latches_make_a_cube)
{
    double rest = 1; /* = tanh(2 rest) */
    for (int i = 0; i < 100; i++)
        rest = tanh(2 * rest);
    const double slope = 2 * (1 - rest * rest);
    vg_fixed_points found = points_of(plain_network(VG_TANH, 3, (double[]){2, 0, 0, 0, 2, 0, 0, 0, 2}),
                                      (vg_fixed_point_options){.starts = 128, .threads = 1});
    cr_assert_eq(found.count, 27);
    for (size_t i = 0; i < 27; i++) {
        const vg_fixed_point *point = &found.points[i];
        const size_t unstable = i < 8 ? 0 : i < 20 ? 1 : i < 26 ? 2 : 3;
        cr_assert_eq(point->unstable_directions, unstable);
        cr_assert_eq(point->kind, i < 8 ? VG_POINT_STABLE : i < 26 ? VG_POINT_SADDLE : VG_POINT_UNSTABLE);
        cr_assert_lt(point->residual, 1e-14);
        assert_close(point->spectral_radius, unstable ? 2 : slope, 1e-12);
        assert_close(unstable ? point->escape_time : point->decay_time, unstable ? 1 / log(2) : -1 / log(slope), 1e-12);
        assert_close(hypot(hypot(point->state[0], point->state[1]), point->state[2]), rest * sqrt(3 - (double)unstable),
                     1e-13);
    }
    assert_close(found.variance[0] + found.variance[1] + found.variance[2], 1, 1e-6);
    vg_fixed_points_free(&found);
}

Test(fixed_points, a_linear_spiral_has_one_that_the_input_moves)
{
    const double a = 0.9 * cos(0.5), b = 0.9 * sin(0.5), determinant = (1 - a) * (1 - a) + b * b;
    vg_fixed_points found = points_of(plain_network(VG_LINEAR, 2, (double[]){a, -b, b, a}),
                                      (vg_fixed_point_options){.hold = (double[]){1, 0}, .threads = 1});
    cr_assert_eq(found.count, 1);
    cr_assert_eq(found.points->starts, found.starts);
    assert_close(found.points->state[0], (1 - a) / determinant, 1e-13);
    assert_close(found.points->state[1], b / determinant, 1e-13);
    assert_close(found.points->period, 4 * M_PI, 1e-12);
    vg_fixed_points_free(&found);
}

Test(fixed_points, a_slow_point_is_left_where_two_have_met)
{
    /* tanh(2s + x) - s has a double root where the slope is 1. */
    const double ghost = -sqrt(0.5), x = atanh(ghost) - 2 * ghost + 1e-3;
    vg_fixed_points found =
        points_of(plain_network(VG_TANH, 1, (double[]){2}), (vg_fixed_point_options){.hold = &x, .threads = 1});
    cr_assert_eq(found.count, 2);
    cr_assert(found.points[0].kind == VG_POINT_STABLE && found.points[1].kind == VG_POINT_SLOW);
    assert_close(found.points[1].state[0], ghost - 5e-4, 1e-4);
    assert_relative(found.points[1].residual, 5e-4, 1e-6);
    vg_fixed_points_free(&found);
}

Test(fixed_points, a_triple_root_is_one_point)
{
    vg_fixed_points found = points_of(plain_network(VG_TANH, 1, (double[]){1}), (vg_fixed_point_options){.threads = 1});
    cr_assert(found.count == 1 && found.points->kind == VG_POINT_MARGINAL);
    vg_fixed_points_free(&found);
}

Test(fixed_points, a_line_is_marginal_and_a_drift_has_none)
{
    const vg_network *integrator = plain_network(VG_LINEAR, 2, (double[]){1, 0, 0, 0.5});
    vg_fixed_points found = points_of(integrator, (vg_fixed_point_options){.starts = 8, .threads = 1});
    cr_assert_gt(found.count, 8);
    for (size_t i = 0; i < found.count; i++)
        cr_assert(found.points[i].kind == VG_POINT_MARGINAL && fabs(found.points[i].state[1]) < 1e-12);
    vg_fixed_points_free(&found);
    found = points_of(integrator, (vg_fixed_point_options){.hold = (double[]){1, 0}, .starts = 8, .threads = 1});
    cr_assert_eq(found.count, 0);
    vg_fixed_points_free(&found);
}

/* An LSTM unit with f = σ(b + w h) that counts up: c ← f c + 1/2. Its residual rises while h and f do, and only then
 * falls, to zero at c = 1 / (2 (1 - f)), where h = 1/2. */
Test(fixed_points, an_attractor_is_found_however_slow_the_way_there)
{
    vg_init_options zero = vg_init_defaults();
    zero.gain = zero.input_gain = 0;
    zero.forget_bias = 7;
    vg_network *counter = kept_network(generated_network(vg_layer_spec_default(VG_LSTM, 1, 1), &zero));
    counter->layers->w_hh[1] = 10;
    counter->layers->b_xh[2] = 40;
    vg_fixed_points found = points_of(counter, (vg_fixed_point_options){.starts = 4, .threads = 1});
    cr_assert(found.count && found.points->kind == VG_POINT_STABLE);
    assert_close(found.points->state[1] / (1 + exp(12)), 0.5, 1e-7);
    vg_fixed_points_free(&found);
}

Test(fixed_points, every_cell_rests_at_its_points_with_any_threads)
{
    for (size_t kind = 0; kind < NETWORK_KINDS; kind++) {
        const vg_network *network = kept_network(random_network(kind, 2, 3, 0, kind));
        const double x[] = {0.3, -0.2};
        vg_fixed_points found = points_of(network, (vg_fixed_point_options){.hold = x, .starts = 8, .threads = 1});
        vg_fixed_points again = points_of(network, (vg_fixed_point_options){.hold = x, .starts = 8, .threads = 2});
        cr_assert(found.count && found.count == again.count, "kind %zu", kind);
        for (size_t i = 0; i < found.count; i++) {
            const vg_fixed_point *point = &found.points[i];
            vg_trajectory *step = whole_trajectory(network, &(vg_sequence){1, 2, x, point->state});
            double next[64], residual = 0;
            cr_assert(found.state_size <= 64 && vg_trajectory_state(step, 1, next));
            for (size_t j = 0; j < found.state_size; j++)
                residual = hypot(residual, next[j] - point->state[j]);
            assert_close(residual, point->residual, 1e-15);
            cr_assert(point->kind == VG_POINT_SLOW || residual < 1e-12);
            cr_assert_eq(point->spectral_radius, again.points[i].spectral_radius);
            vg_trajectory_free(step);
        }
        vg_fixed_points_free(&found);
        vg_fixed_points_free(&again);
    }
}

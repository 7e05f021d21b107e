/* A sequence's numbers do not depend on which others are in its group. */
#include <stdlib.h>

#include "support/networks.h"
#include "support/support.h"

enum { INPUTS = 4, COUNT = 5, LONGEST = 9 };

static void expect_same_series(const double *together, const double *alone, size_t max_lag)
{
    cr_assert_arr_eq(together, alone, (max_lag + 1) * sizeof(double));
}

static void expect_as_alone(const vg_system *system, const vg_sequence *inputs, const vg_gradient_options *options)
{
    vg_error error;
    vg_gradient together[COUNT], alone;
    assert_ok(vg_system_gradients(system, inputs, COUNT, options, together, &error), &error);
    for (size_t i = 0; i < COUNT; i++) {
        vg_trajectory *trajectory;
        assert_ok(vg_system_run(system, &inputs[i], &trajectory, &error), &error);
        const double *adjoint = options->adjoint + (options->row_each ? i * options->width : 0);
        const size_t count = options->row_each ? 1 : options->rows;
        assert_ok(vg_gradient_compute(trajectory, adjoint, count, options->width, &alone, &error), &error);
        cr_assert_eq(together[i].max_lag, inputs[i].steps);
        expect_same_series(together[i].log10_state, alone.log10_state, alone.max_lag);
        expect_same_series(together[i].log10_hidden, alone.log10_hidden, alone.max_lag);
        expect_same_series(together[i].log10_input, alone.log10_input, alone.max_lag);
        vg_gradient_free(&together[i]);
        vg_gradient_free(&alone);
        vg_trajectory_free(trajectory);
    }
}

/* Sequences of unequal lengths and scales, some with a state of their own. */
static void expect_network_as_alone(const vg_network *network, vg_recurrence recurrence, bool is_ragged, uint64_t seed)
{
    vg_system *system;
    cr_assert_eq(vg_system_from_network(network, recurrence, &system, NULL), VG_OK);
    vg_sequence inputs[COUNT];
    for (size_t i = 0; i < COUNT; i++)
        inputs[i] = (vg_sequence){LONGEST - (is_ragged ? i * 3 % COUNT : 0), INPUTS,
                                  until_test_ends(random_values((size_t)LONGEST * INPUTS, i == 2 ? 300 : 1, seed + i)),
                                  i % 2 ? until_test_ends(random_values(network->state_size, 0.5, seed + i)) : NULL};
    const size_t width = vg_system_describe(system)->outputs;
    const double *adjoint = until_test_ends(random_values(COUNT * width, 1, seed));
    expect_as_alone(system, inputs, &(vg_gradient_options){adjoint, COUNT, width, .row_each = true, .threads = 1});
    expect_as_alone(system, inputs, &(vg_gradient_options){adjoint, 3, width, .threads = 2});
    vg_system_free(system);
}

Test(together, gradients_of_a_batch_are_those_of_each_sequence_alone)
{
    for (uint64_t seed = 0; seed < (uint64_t)2 * NETWORK_KINDS; seed++) {
        vg_network *network = random_network(seed / 2, INPUTS, seed % 2 ? 93 : 5, 0, seed);
        expect_network_as_alone(network, (vg_recurrence){0, network->layer_count}, true, seed);
        vg_network_free(network);
    }
}

Test(together, a_layer_above_two_directions_reads_each_sequence_from_its_own_end)
{
    enum { UNITS = 50 };
    vg_layer_spec specs[3] = {vg_layer_spec_default(VG_GRU, INPUTS, UNITS),
                              vg_layer_spec_default(VG_GRU, INPUTS, UNITS),
                              vg_layer_spec_default(VG_LSTM, (size_t)2 * UNITS, UNITS)};
    specs[1].backward = true;
    specs[2].level = 1;
    vg_network *network;
    cr_assert_eq(vg_network_create(specs, 3, 0, &network, NULL), VG_OK);
    vg_random_normal(&(vg_random){0}, 0.1, network->parameter_count, network->parameters);
    for (size_t trial = 0; trial < 4; trial++)
        expect_network_as_alone(network, (vg_recurrence){1 + trial / 2, 1}, trial % 2, trial);
    vg_network_free(network);
}

Test(together, a_bad_sequence_in_a_group_is_named_as_it_would_be_alone)
{
    vg_network *network = random_network(0, 1, 3, 0, 1);
    vg_system *system;
    cr_assert_eq(vg_system_from_network(network, (vg_recurrence){0, 1}, &system, NULL), VG_OK);
    const vg_sequence inputs[] = {{2, 1, (double[]){1, 2}, NULL}, {2, 1, (double[]){1, NAN}, NULL}};
    const vg_gradient_options options = {(double[]){1, 1, 1}, 1, 3, .threads = 1};
    vg_error error;
    vg_gradient gradients[2];
    cr_assert_eq(vg_system_gradients(system, inputs, 2, &options, gradients, &error), VG_BAD_DATA);
    cr_assert_str_eq(error.message, "the input has a value that is infinite or NaN");
    cr_assert_null(gradients[0].log10_state);
    vg_system_free(system);
    vg_network_free(network);
}

#include "support/models.h"
#include "support/networks.h"

static vg_status write_to(const char *path, const vg_network *network, const vg_extras *extras, vg_error *error)
{
    test_folder();
    FILE *file = fopen(path, "wb");
    cr_assert_not_null(file);
    const vg_status status = vg_network_write(network, extras, file, error);
    cr_assert_eq(fclose(file), 0);
    return status;
}

Test(write, every_kind_of_network_reads_back_whole_with_nothing_assumed)
{
    for (size_t kind = 0; kind < NETWORK_KINDS; kind++) {
        vg_network *network = random_network(kind, 3, 5, kind % 3, kind), *copy;
        vg_model *model;
        vg_error error;
        assert_ok(write_to("n", network, NULL, &error), &error);
        assert_ok(vg_model_open("n", NULL, &model, &error), &error);
        cr_assert_eq(vg_model_part(model, 0)->assumption_count, 0);
        assert_ok(vg_model_network(model, 0, &copy, &error), &error);
        cr_assert_eq(copy->parameter_count, network->parameter_count);
        cr_assert_arr_eq(copy->parameters, network->parameters, network->parameter_count * sizeof(double));
        const vg_sequence input = {4, 3, until_test_ends(random_values(12, 1, 0)), NULL};
        double expected[64] = {0}, actual[64] = {0};
        assert_ok(vg_network_run(network, &input, expected, NULL, &error), &error);
        assert_ok(vg_network_run(copy, &input, actual, NULL, &error), &error);
        cr_assert_arr_eq(actual, expected, sizeof actual);
        vg_model_free(model);
        vg_network_free(copy);
        vg_network_free(network);
    }
}

Test(write, extras_read_back_and_may_not_take_the_librarys_names)
{
    vg_network *network = random_network(0, 2, 2, 0, 0);
    const vg_extras extras = {1, &(vg_metadata){"task", "\"adding\" ∂"}, 1,
                              &(vg_named_vector){"moment", 2, (double[]){1, -INFINITY}}};
    vg_model *model;
    vg_array moment;
    vg_error error;
    size_t index;
    assert_ok(write_to("n", network, &extras, &error), &error);
    assert_ok(vg_model_open("n", NULL, &model, &error), &error);
    cr_assert_str_eq(vg_model_metadata(model, "task"), "\"adding\" ∂");
    assert_ok(vg_model_find_tensor(model, "moment", &index, &error), &error);
    assert_ok(vg_model_read_tensor(model, index, &moment, &error), &error);
    cr_assert_arr_eq(moment.values, extras.vectors->values, 2 * sizeof(double));
    cr_assert_eq(write_to("o", network, &(vg_extras){1, &(vg_metadata){"vegrad.format", "2"}, 0, NULL}, &error),
                 VG_BAD_CALL);
    vg_array_free(&moment);
    vg_model_free(model);
    vg_network_free(network);
}

static const char *write_version(const char *version)
{
    const char *layers =
        "[{\\\"cell\\\":\\\"rnn\\\",\\\"activation\\\":\\\"relu\\\",\\\"gate_activation\\\":\\\"sigmoid\\\","
        "\\\"leak\\\":0.25,\\\"reset_before\\\":false}]";
    const char *tensors = "\"rnn.weight_ih_l0\":{\"dtype\":\"F64\",\"shape\":[1,1],\"data_offsets\":[0,8]},"
                          "\"rnn.weight_hh_l0\":{\"dtype\":\"F64\",\"shape\":[1,1],\"data_offsets\":[8,16]}";
    const char *header = formatted("{\"__metadata__\":{\"vegrad.format\":\"%s\",\"vegrad.layers\":\"%s\"},%s}", version,
                                   layers, tensors);
    return write_safetensors("n", header, (double[]){1, 2}, 16);
}

Test(write, format_1_stays_readable_and_a_later_one_is_refused)
{
    vg_network *network;
    vg_error error;
    assert_ok(load_network(write_version("1"), NULL, NULL, &network, &error), &error);
    cr_assert(network->layers->spec.activation == VG_RELU && network->layers->spec.leak == 0.25);
    vg_network_free(network);
    assert_load_fails(write_version("2"), NULL, NULL, "a later vegrad");
}

Test(write, every_cell_of_the_table_reads_back_as_itself)
{
    for (vg_cell cell = 0; cell < VG_CELL_COUNT; cell++) {
        const vg_layer_spec spec = vg_layer_spec_default(cell, 2, 3);
        vg_network *network, *copy;
        vg_error error;
        assert_ok(vg_network_create(&spec, 1, 0, &network, &error), &error);
        assert_ok(write_to("n", network, NULL, &error), &error);
        assert_ok(load_network("n", NULL, NULL, &copy, &error), &error);
        cr_assert_eq(copy->layers->spec.cell, cell);
        vg_network_free(copy);
        vg_network_free(network);
    }
}

Test(write, a_cell_is_never_taken_for_another)
{
    write_version("1");
    run_ok("LC_ALL=C sed 's/rnn\\\\/xyz\\\\/' n > unknown; LC_ALL=C sed 's/rnn\\\\/gru\\\\/' n > unfit");
    assert_load_fails("unknown", NULL, NULL, "its cell is 'xyz', which this build");
    assert_load_fails("unfit", NULL, NULL, "the cell that is named");
    assert_load_fails(write_tensors("foreign", "weight_ih_l0 6 2, weight_hh_l0 6 3"), NULL, NULL, "an LSTM or a GRU");
}

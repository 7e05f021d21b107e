/* Files that the frameworks wrote, whole and damaged. */
#include <sys/resource.h>
#include <unistd.h>

#include "support/models.h"

Test(model, reads_what_pytorch_and_numpy_wrote, .init = need_zip)
{
    check_cases("torch");
}

Test(model, reads_onnx)
{
    check_cases("onnx");
}

Test(model, reads_what_keras_2_wrote, .init = need_hdf5)
{
    check_cases("keras2");
    check_cases("keras2_13");
}

Test(model, reads_what_keras_3_wrote, .init = need_hdf5)
{
    check_cases("keras3");
}

static const char *const ONE_NETWORK[] = {"torch/one.pt",     "torch/one_legacy.pt",   "torch/one.safetensors",
                                          "torch/one.npz",    "onnx/one.onnx",         "keras2/one.h5",
                                          "keras2/one.keras", "keras2/one.weights.h5", "keras3/one.h5",
                                          "keras3/one.keras", "keras3/one.weights.h5", NULL};

Test(model, one_network_gives_one_curve_which_is_autograds, .init = need_hdf5)
{
    const sheet expected = sheet_parse(read_file(FIXTURES "one_curve.csv", NULL));
    for (const char *const *file = ONE_NETWORK; *file; file++) {
        const sheet curve = sheet_parse(run_ok("vegrad curve '" FIXTURES "%s' --input '" FIXTURES "x.csv'", *file).out);
        cr_assert_eq(curve.rows, expected.rows);
        for (size_t lag = 0; lag < curve.rows; lag++)
            assert_close(sheet_number(curve, "log10_norm", lag), sheet_number(expected, "log10_norm", lag), 1e-12);
    }
}

Test(model, a_padded_batch_gives_the_curves_of_its_sequences)
{
    const double padded[2][4][3] = {{{.1, .2, .3}, {-.4, .5, .6}, {.7, -.8, .9}, {1, 0, -1}},
                                    {{.3, .1, -.2}, {.9, .8, .4}}};
    const size_t lengths[] = {4, 2};
    write_npy("padded.npy", "(2, 4, 3)", 24, (const double *)padded);
    write_text("lengths.csv", "4\n2\n");
    const char *command = "vegrad curve '" FIXTURES "onnx/unfolded17.onnx' --direction backward";
    const sheet batch = sheet_parse(run_ok("%s --input padded.npy --lengths lengths.csv", command).out);
    size_t row = 0;
    for (size_t i = 0; i < 2; i++) {
        write_npy("alone.npy", formatted("(%zu, 3)", lengths[i]), 3 * lengths[i], (const double *)padded[i]);
        const sheet alone = sheet_parse(run_ok("%s --input alone.npy", command).out);
        for (size_t lag = 0; lag <= lengths[i]; lag++)
            assert_close(sheet_number(batch, "log10_norm", row++), sheet_number(alone, "log10_norm", lag), 1e-14);
    }
    cr_assert_eq(batch.rows, row);
}

Test(model, a_truncated_file_of_each_format_is_refused, .init = need_hdf5)
{
    for (const char *const *file = ONE_NETWORK; *file; file++) {
        size_t size;
        const char *bytes = read_file(formatted(FIXTURES "%s", *file), &size);
        for (size_t kept = 12; kept < size - 8; kept += size / 23)
            assert_bytes_refused(bytes, kept, "truncated");
    }
}

Test(model, a_changed_byte_in_a_zip_member_is_noticed, .init = need_zip)
{
    size_t size;
    char *bytes = (char *)read_file(FIXTURES "torch/one.pt", &size);
    size_t at = 0;
    while (memcmp(bytes + at, "weight_hh", 9) != 0)
        at++;
    bytes[at] = 'W';
    assert_bytes_refused(bytes, size, "'one/data.pkl' is damaged");
}

/* The size of the first string in the global heap, which HDF5 1.10 copies without a check. */
Test(model, damage_that_can_crash_hdf5_is_refused, .init = need_hdf5)
{
    size_t size;
    char *bytes = (char *)read_file(FIXTURES "keras3/one.h5", &size);
    size_t at = 0;
    while (memcmp(bytes + at, "GCOL", 4) != 0)
        at++;
    bytes[at + 16 + 8 + 4] = 1;
    assert_bytes_refused(bytes, size, "damaged");
}

/* The heap holds the configuration's text. The weights alone would still load, with guessed activations. */
Test(model, a_keras_configuration_that_cannot_be_read_is_not_passed_over, .init = need_hdf5)
{
    size_t size;
    char *bytes = (char *)read_file(FIXTURES "keras3/one.h5", &size);
    for (size_t at = 0; at + 4 <= size; at++)
        if (memcmp(bytes + at, "GCOL", 4) == 0)
            bytes[at] = 'X';
    assert_bytes_refused(bytes, size, "damaged");
}

/* Python's json module writes these words, which JSON lacks. */
Test(model, a_keras_configuration_may_hold_nan_and_infinity, .init = need_hdf5)
{
    static const char OLD[] = "\"dropout\": 0.0, \"recurrent_dropout\": 0.0",
                      NEW[] = "\"dropout\": NaN, \"a \\\"NaN\":   -Infinity";
    size_t size;
    char *bytes = (char *)read_file(FIXTURES "keras3/one.h5", &size), *at = bytes;
    while (memcmp(at, OLD, sizeof OLD - 1) != 0)
        at++;
    memset(at, ' ', sizeof OLD - 1);
    memcpy(at, NEW, sizeof NEW - 1);
    vg_model *model;
    vg_error error;
    assert_ok(vg_model_open_bytes(bytes, size, "bytes", NULL, &model, &error), &error);
    cr_assert_eq(vg_model_part(model, 0)->recorded_steps, 6);
    vg_model_free(model);
}

Test(model, what_is_no_model_is_named)
{
    assert_load_fails(write_text("a.pt", "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n"), NULL,
                      NULL, "git lfs pull");
    assert_load_fails(write_text("b.onnx", "<!DOCTYPE html>\n<html>"), NULL, NULL, "web page");
    assert_load_fails(write_text("c.h5", ""), NULL, NULL, "empty");
    assert_load_fails(write_bytes("d", "\1\2\3\4", 4), NULL, NULL, "none of the formats");
    assert_load_fails(test_folder(), NULL, NULL, "is a folder");
    assert_load_fails("absent", NULL, NULL, "No such file");
    assert_load_fails(write_npy("e.npy", "(2, 3)", 6, (double[6]){0}), NULL, NULL, "--jacobians");
}

Test(model, a_format_that_is_not_read_is_named_with_the_way_to_convert_it)
{
    assert_load_fails(write_bytes("a", "\x1c\0\0\0TFL3", 8), NULL, NULL, "tf2onnx");
    assert_load_fails(write_bytes("b", "GGUF\3\0\0\0", 8), NULL, NULL, "GGUFReader");
    assert_load_fails(write_bytes("c", "\x81\xa6params\x81", 9), NULL, NULL, "Flax");
    assert_load_fails(write_bytes("d.index", "\0\0\x57\xfb\x80\x8b\x24\x75\x47\xdb", 10), NULL, NULL,
                      "TensorFlow checkpoint");
    assert_load_fails("d", NULL, NULL, "TensorFlow checkpoint");
    assert_load_fails(write_bytes("d.data-00000-of-00001", "\x80\1\2\3", 4), NULL, NULL, "TensorFlow checkpoint");
    assert_load_fails(write_bytes("saved_model.pb", "\x08\1\x12\0", 4), NULL, NULL, "tf2onnx");
    assert_load_fails(".", NULL, NULL, "SavedModel");
}

Test(model, json_is_read_as_python_writes_it)
{
    vg_network *network;
    vg_error error;
    write_text("a", "\xef\xbb\xbf\n{\"abc\": {\"Whh\": [[1, 2], [3, 4e-1]], \"epoch\": 3}}");
    assert_ok(load_network("a", NULL, NULL, &network, &error), &error);
    cr_assert_eq(network->layers->w_hh[3], 0.4);
    vg_network_free(network);
    assert_load_fails(write_text("b", "{\"Whh\": [[1]], \"bh\": [NaN]}"), NULL, NULL, "NaN");
    assert_load_fails(write_text("c", "{\"Whh\": [[1]], \"alpha\": 0.1}"), NULL, NULL, "--leak");
    assert_load_fails(write_text("d", "{\"units\": [3]}"), NULL, NULL, "holds no weights");
}

Test(model, an_index_must_fit_its_shards)
{
    write_tensors("a", "Whh 2 2");
    assert_load_fails(write_text("i", "{\"weight_map\": {\"Whh\": \"a\", \"bh\": \"a\"}}"), NULL, NULL, "'bh' in a");
    assert_load_fails(write_text("i", "{\"weight_map\": {\"Whh\": \"a\", \"bh\": \"b\"}}"), NULL, NULL,
                      "cannot read b");
    assert_load_fails(write_text("i", "{\"weight_map\": {\"Whh\": \"../a\"}}"), NULL, NULL, "beside it");
    assert_load_fails(write_text("i", "{\"weight_map\": {\"Whh\": \"i\"}}"), NULL, NULL, "neither safetensors");
}

Test(model, a_header_that_claims_a_huge_tensor_is_refused)
{
    assert_load_fails(write_npy("a.npy", "(4000000000, 4000000000)", 1, (double[]){1}), NULL, NULL,
                      "more than the file holds");
    write_safetensors("b", "{\"w\":{\"dtype\":\"F32\",\"shape\":[1000000,1000000],\"data_offsets\":[0,4]}}", "1234", 4);
    assert_load_fails("b", NULL, NULL, "claims the shape [1000000, 1000000]");
    assert_bytes_refused("\xff\xff\xff\xff\xff\xff\xff\x7f{\"a\":1}", 15, "header claims");
}

Test(model, one_layer_of_a_huge_file_is_read_without_the_rest)
{
    const char *header = "{\"weight_hh_l0\":{\"dtype\":\"F64\",\"shape\":[1,1],\"data_offsets\":[0,8]},"
                         "\"weight_ih_l0\":{\"dtype\":\"F64\",\"shape\":[1,1],\"data_offsets\":[8,16]},"
                         "\"rest\":{\"dtype\":\"F32\",\"shape\":[536870912],\"data_offsets\":[16,2147483664]}}";
    write_safetensors("huge", header, (double[]){0.5, 2}, 16);
    cr_assert_eq(truncate("huge", (off_t)(8 + strlen(header)) + 2147483664), 0);
    struct rusage before, after;
    vg_network *network;
    vg_error error;
    getrusage(RUSAGE_SELF, &before);
    assert_ok(load_network("huge", NULL, NULL, &network, &error), &error);
    getrusage(RUSAGE_SELF, &after);
    cr_assert_eq(network->layers->w_hh[0], 0.5);
    cr_assert_lt(after.ru_maxrss, 4 * before.ru_maxrss);
    vg_network_free(network);
}

static const char *selected(const vg_model *model, const char *name)
{
    size_t index;
    vg_error error;
    return vg_model_select(model, name, &index, &error) ? formatted("%s", error.message)
                                                        : vg_model_part(model, index)->name;
}

Test(model, a_part_is_selected_by_its_name_its_end_or_its_tensor)
{
    vg_model *model;
    vg_error error;
    write_tensors(
        "m", "rnn.weight_hh 2 2, a.rnn.weight_hh 2 2, a.top.weight_hh 2 2, b.top.weight_hh 2 2, b.stop.weight_hh 2 2");
    assert_ok(vg_model_open("m", NULL, &model, &error), &error);
    cr_assert_str_eq(selected(model, "rnn"), "rnn");
    cr_assert_str_eq(selected(model, "stop"), "b.stop");
    cr_assert_str_eq(selected(model, "a.top.weight_hh"), "a.top");
    assert_contains(selected(model, "top"), "fits 2 recurrent parts; choose one with --select:\n  a.top\n  b.top");
    assert_contains(selected(model, NULL), "has 5 recurrent parts");
    assert_contains(selected(model, "other"), "it has:\n  rnn\n");
    vg_model_free(model);
}

Test(model, an_option_may_not_contradict_the_file)
{
    const vg_model_options relu = {.has_activation = true, .activation = VG_RELU};
    assert_load_fails(FIXTURES "onnx/one.onnx", &relu, NULL, "--activation contradicts the file, which records tanh");
    vg_network *network;
    vg_error error;
    assert_ok(load_network(FIXTURES "torch/one.safetensors", &relu, NULL, &network, &error), &error);
    cr_assert_eq(network->layers->spec.activation, VG_RELU);
    vg_network_free(network);
}

static vg_status open_keras(void *context, size_t index, vg_error *error)
{
    (void)context;
    vg_network *network;
    vg_status status = load_network(FIXTURES "keras2/cudnn.h5", NULL, index % 2 ? "gru" : "lstm", &network, error);
    vg_network_free(network);
    return status;
}

Test(model, threads_may_read_hdf5_at_once, .init = need_hdf5)
{
    vg_error error;
    assert_ok(vg_parallel_for(4, 24, open_keras, NULL, &error), &error);
}

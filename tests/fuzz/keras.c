/* A Keras configuration, over the weights of the fixtures. The input is [which fixture, configuration]. */
#include "fuzz/fuzz.h"
#include "io/containers/container.h"

static const char *const FIXTURES[] = {"keras2/variants.h5", "keras2/variants.keras", "keras2_13/variants.keras",
                                       "keras3/variants.h5", "keras3/variants.keras", "keras2/whole.keras",
                                       "keras3/whole.keras"};
enum { FIXTURE_COUNT = sizeof FIXTURES / sizeof *FIXTURES };

/* HDF5 would take most of the time, so the linker's --wrap lets each fixture be read only once. */
vg_status __real_container_open(container *file, vg_error *error); /* NOLINT(*-reserved-identifier) */
vg_status __wrap_container_open(container *file, vg_error *error); /* NOLINT(*-reserved-identifier) */

static const container *fixture(size_t index)
{
    static container files[FIXTURE_COUNT];
    container *file = &files[index % FIXTURE_COUNT];
    if (!file->format) {
        file->path = arena_print(&file->memory, SOURCE_DIR "/tests/fixtures/%s", FIXTURES[file - files]);
        require(__real_container_open(file, NULL) == VG_OK);
    }
    return file;
}

static const json_t *current_input;

vg_status __wrap_container_open(container *file, vg_error *error) /* NOLINT(*-reserved-identifier) */
{
    (void)error;
    const arena own = file->memory;
    *file = *fixture(json_size(json_array_get(current_input, 0)));
    file->memory = own;
    for (size_t i = 0; i < file->tensors.count; i++)
        file->tensors.items[i].storage->widened = NULL; /* it lay in the last model's memory */
    file->keras_model = json_array_get(current_input, 1);
    return VG_OK;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    json_t *input = json_loadb((const char *)data, size, JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, NULL);
    current_input = input;
    vg_error error = {""};
    vg_model *model;
    if (input && size % 4) /* most runs save a second opening */
        analyse_on_noise("input", NULL, VG_BLOCK_INPUT);
    else if (input && succeeded(vg_model_open("input", NULL, &model, &error), &error))
        use_model(model, "input", size);
    json_decref(input);
    return 0;
}

/* Most of a configuration is about training. */
static void prune(json_t *value)
{
    for (size_t i = 0; i < json_array_size(value); i++)
        prune(json_array_get(value, i));
    for (void *at = json_object_iter(value), *next; at; at = next) {
        const char *key = json_object_iter_key(at);
        next = json_object_iter_next(value, at);
        if (ends_with(key, "izer") || ends_with(key, "constraint") || ends_with(key, "dropout") ||
            same_text(key, "dtype") || same_text(key, "build_config") || same_text(key, "compile_config"))
            json_object_del(value, key);
        else
            prune(json_object_iter_value(at));
    }
}

static json_t *layers_of(const json_t *input)
{
    return json_object_get(json_object_get(json_array_get(input, 1), "config"), "layers");
}

/* A run's time goes with the number of layers, so this ends the model at one of them. */
static void cut_short(json_t *input, vg_random *random)
{
    json_t *layers = layers_of(input), *config = json_object_get(json_array_get(input, 1), "config");
    const size_t kept = 2 + vg_random_below(random, 1 + vg_random_below(random, json_array_size(layers)));
    while (json_array_size(layers) > kept)
        json_array_remove(layers, kept);
    json_t *name = json_object_get(json_array_get(layers, kept - 1), "name");
    if (name)
        json_object_set_new(config, "output_layers", json_pack("[[O, i, i]]", name, 0, 0));
}

static json_t *new_input(vg_random *random)
{
    const size_t index = vg_random_below(random, FIXTURE_COUNT);
    json_t *input = json_pack("[i, o]", (int)index, json_deep_copy(fixture(index)->keras_model));
    prune(input);
    cut_short(input, random);
    return input;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed)
{
    vg_random random = {.seed = seed};
    if (seed % 8 == 0)
        return LLVMFuzzerMutate(data, size, room);
    json_t *input = seed % 16 == 1 ? NULL : json_loadb((const char *)data, size, 0, NULL);
    if (!layers_of(input)) {
        json_decref(input);
        return dump_json(new_input(&random), data, room);
    }
    mutate_json(vg_random_below(&random, 8) ? layers_of(input) : json_array_get(input, 1), &random);
    return dump_json(input, data, room);
}

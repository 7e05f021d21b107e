#include <stdio.h>

#include "fuzz/fuzz.h"

enum { MOST_TENSORS = 32, MOST_PARTS = 4, STEPS = 4 };

/* A graph may ask for far more memory than a fuzzer has, and must survive being refused it. */
const char *__asan_default_options(void); /* NOLINT(*-reserved-identifier,cert-dcl*): ASan's own name */
__attribute__((visibility("default"))) const char *__asan_default_options(void) /* NOLINT(*-reserved-identifier) */
{
    return "allocator_may_return_null=1:max_allocation_size_mb=32:quarantine_size_mb=16:malloc_context_size=6";
}

void require(bool condition)
{
    if (!condition)
        abort();
}

void require_finite(size_t count, const double *values)
{
    for (size_t i = 0; i < count; i++)
        require(isfinite(values[i]));
}

bool succeeded(vg_status status, vg_error *error)
{
    require(!status || *error->message);
    *error->message = '\0';
    return !status;
}

const char *put_file(const char *name, const void *data, size_t size)
{
    remove(name); /* some file systems write a file out when it is truncated */
    FILE *file = fopen(name, "wb");
    require(file && fwrite(data, 1, size, file) == size && fclose(file) == 0);
    return name;
}

void analyse(const vg_subject_options *options)
{
    vg_error error = {""};
    vg_subject subject;
    vg_curve curve = {0};
    if (succeeded(vg_subject_build(options, &subject, &error), &error)) {
        const vg_curve_options how = {.block = subject.block, .max_lag = STEPS, .threads = 1};
        succeeded(vg_system_curves(subject.parts->system, subject.batch.sequences, 1, &how, &curve, &error), &error);
    }
    vg_curve_free(&curve);
    vg_subject_free(&subject);
}

void analyse_on_noise(const char *path, const char *select, vg_block block)
{
    vg_subject_options options = vg_subject_defaults();
    options.model = path;
    options.select = select;
    options.block = (int)block;
    options.steps = STEPS;
    options.threads = 1;
    analyse(&options);
}

static void read_contents(vg_model *model)
{
    const vg_subject_options options = vg_subject_defaults();
    vg_error error = {""};
    for (size_t i = 0; i < vg_model_tensor_count(model) && i < MOST_TENSORS; i++) {
        vg_array array;
        succeeded(vg_model_read_tensor(model, i, &array, &error), &error);
        vg_array_free(&array);
    }
    for (size_t i = 0; i < vg_model_part_count(model) && i < MOST_PARTS; i++) {
        vg_network *network;
        if (succeeded(vg_model_network(model, i, &network, &error), &error))
            require_finite(network->parameter_count, network->parameters);
        vg_network_free(network);
    }
    vg_outline outline;
    succeeded(vg_model_outline(model, &options, &outline, &error), &error);
    vg_outline_free(&outline);
}

/* The name of a part or a mixer, or else "" for all of the model. */
static void choose_part(const vg_model *model, size_t choice, char name[VG_NAME_TEXT])
{
    vg_mixer_info mixer = {.name = ""};
    size_t next = 0;
    while (vg_model_next_mixer(model, &next, &mixer) && choice % 2)
        choice /= 2;
    const size_t parts = vg_model_part_count(model);
    snprintf(name, VG_NAME_TEXT, "%s", parts ? vg_model_part(model, choice % parts)->name : mixer.name);
}

void use_model(vg_model *model, const char *path, size_t choice)
{
    char name[VG_NAME_TEXT];
    read_contents(model);
    choose_part(model, choice / 3, name);
    vg_model_free(model);
    analyse_on_noise(path, choice % 3 && *name ? name : NULL, choice % 3 == 1 ? VG_BLOCK_OUTPUT : VG_BLOCK_INPUT);
}

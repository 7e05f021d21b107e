/* A folder's config.json, or its index of shards, beside the weights of the fixture that the text names. */
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "fuzz/fuzz.h"

/* Once is enough; later calls find the link there. */
static void link_fixture(const char *parent, const char *folder, const char *name)
{
    char fixture[4096], path[128];
    snprintf(fixture, sizeof fixture, SOURCE_DIR "/tests/fixtures/%s/%s/%s", parent, folder, name);
    snprintf(path, sizeof path, "%s/%s", folder, name);
    mkdir(folder, 0777);
    require(access(path, F_OK) == 0 || symlink(fixture, path) == 0);
}

static const char *put_index(const uint8_t *data, size_t size)
{
    link_fixture("torch", "shards", "model-00001-of-00002.safetensors");
    link_fixture("torch", "shards", "model-00002-of-00002.safetensors");
    put_file("shards/model.safetensors.index.json", data, size);
    return "shards";
}

static const char *put_config(const char *text, const uint8_t *data, size_t size)
{
    const char *folder = strstr(text, "mamba2")  ? "mamba2"
                         : strstr(text, "rwkv")  ? "rwkv"
                         : strstr(text, "xlstm") ? "xlstm"
                                                 : "mamba";
    char path[128];
    snprintf(path, sizeof path, "%s/config.json", folder);
    link_fixture("stacks", folder, "model.safetensors");
    put_file(path, data, size);
    return folder;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = strndup((const char *)data, size);
    const char *folder = strstr(text, "weight_map") ? put_index(data, size) : put_config(text, data, size);
    free(text);
    vg_error error = {""};
    vg_model *model;
    if (succeeded(vg_model_open(folder, NULL, &model, &error), &error))
        use_model(model, folder, size);
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed)
{
    json_t *config = seed % 4 ? json_loadb((const char *)data, size, 0, NULL) : NULL;
    if (!config)
        return LLVMFuzzerMutate(data, size, room);
    mutate_json(config, &(vg_random){.seed = seed});
    return dump_json(config, data, room);
}

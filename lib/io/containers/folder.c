/* A model that lies in several files: a folder with config.json and weights, and weights that are split into shards,
 * which an index lists. */
#include <dirent.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/errors.h"
#include "base/memory.h"
#include "io/containers/container.h"

static vg_status map(container *file, const char *path, byte_span *bytes, vg_error *error)
{
    return APPEND(&file->memory, file->paths, path) ? container_map(file, path, bytes, error)
                                                    : out_of_memory(error, path);
}

/* The first `length` bytes of `start`, then `end`. Unlike arena_print, it keeps every byte. */
static const char *joined(container *file, const char *start, size_t length, const char *end)
{
    char *path = arena_new(&file->memory, length + strlen(end) + 1, 1);
    if (!path)
        return "";
    memcpy(path, start, length);
    memcpy(path + length, end, strlen(end) + 1);
    return path;
}

static const char *beside(container *file, const char *path, const char *name)
{
    return joined(file, path, (size_t)(last_component(path, '/') - path), name);
}

static bool exists(const char *path)
{
    return access(path, F_OK) == 0;
}

static bool is_folder(const char *path)
{
    struct stat facts;
    return stat(path, &facts) == 0 && S_ISDIR(facts.st_mode);
}

static vg_status read_weights(container *file, const char *path, container_reader *read, vg_error *error)
{
    byte_span bytes;
    const vg_status status = map(file, path, &bytes, error);
    if (status)
        return status;
    file->outside_size += bytes.size;
    return failure_in(last_component(path, '/'), container_read_piece(file, bytes, read, error), error);
}

/* A file that is absent leaves `value` alone. */
static vg_status read_json_file(container *file, const char *path, json_t **value, vg_error *error)
{
    if (!exists(path))
        return VG_OK;
    byte_span bytes;
    const vg_status status = map(file, path, &bytes, error);
    return status ? status : container_parse_python_json(file, bytes, last_component(path, '/'), value, error);
}

vg_status read_shards(container *file, const char *index_path, const json_t *index, vg_error *error)
{
    json_t *places = json_object_get(index, "weight_map"), *opened = container_keep(file, json_object());
    if (!json_object_size(places))
        return VG_FAIL(error, VG_BAD_DATA, "the index of the shards lists no tensor in its weight_map");
    for (void *at = json_object_iter(places); at; at = json_object_iter_next(places, at)) {
        const char *name = arena_print(&file->memory, "%s", json_object_iter_key(at));
        const char *shard = json_string_value(json_object_iter_value(at));
        if (!shard || strchr(shard, '/'))
            return VG_FAIL(error, VG_BAD_DATA, "the index does not put tensor '%s' in a file beside it", name);
        const vg_status status = json_object_get(opened, shard)
                                     ? VG_OK
                                     : read_weights(file, beside(file, index_path, shard), read_state_dict, error);
        if (status)
            return status;
        json_object_set_new_nocheck(opened, shard, json_true());
        if (!container_find(file, name))
            return VG_FAIL(error, VG_BAD_DATA, "the index puts tensor '%s' in %s, which does not have it", name,
                           arena_print(&file->memory, "%s", shard));
    }
    if (json_object_size(file->positions) < file->tensors.count)
        return VG_FAIL(error, VG_BAD_DATA, "two of the shards hold a tensor of the same name");
    return read_json_file(file, beside(file, index_path, "config.json"), &file->config, error);
}

static vg_status read_index(container *file, const char *path, vg_error *error)
{
    json_t *index = NULL;
    const vg_status status = read_json_file(file, path, &index, error);
    return status ? status : read_shards(file, path, index, error);
}

/* The index of STEM-00001-of-00002.EXTENSION is STEM.EXTENSION.index.json. NULL for what is not one of several. */
static const char *index_of_shard(container *file, const char *path)
{
    for (const char *at = last_component(path, '/'); (at = strchr(at, '-')); at++) {
        const char *of = skip_digits(at + 1), *end = starts_with(of, "-of-") ? skip_digits(of + 4) : of;
        if (of > at + 1 && end > of + 4 && (same_text(end, ".safetensors") || same_text(end, ".bin")) &&
            !starts_with(of, "-of-00001."))
            return joined(file, path, (size_t)(at - path), joined(file, end, strlen(end), ".index.json"));
    }
    return NULL;
}

/* The one file in the folder whose name has this ending, or NULL. `folder` ends with a slash. */
static const char *sole_file(container *file, const char *folder, const char *ending)
{
    DIR *listing = opendir(folder);
    const char *found = NULL;
    size_t count = 0;
    // NOLINTNEXTLINE(concurrency-mt-unsafe): no other thread has this stream
    for (const struct dirent *entry; listing && (entry = readdir(listing));)
        if (*entry->d_name != '.' && ends_with(entry->d_name, ending) && count++ == 0)
            found = beside(file, folder, entry->d_name);
    if (listing)
        closedir(listing);
    return count == 1 ? found : NULL;
}

/* What Keras writes with zipped=False. */
static vg_status read_keras_folder(container *file, const char *weights, vg_error *error)
{
    vg_status status = read_json_file(file, beside(file, weights, "config.json"), &file->keras_model, error);
    if (!status)
        status = read_json_file(file, beside(file, weights, "metadata.json"), &file->metadata, error);
    return status ? status : read_weights(file, weights, read_keras_hdf5, error);
}

static const char *find_weights(container *file, const char *folder)
{
    static const char *const NAMES[] = {"model.safetensors", "model.safetensors.index.json", "pytorch_model.bin",
                                        "pytorch_model.bin.index.json", "model.weights.h5"};
    for (size_t i = 0; i < COUNT_OF(NAMES); i++)
        if (exists(beside(file, folder, NAMES[i])))
            return beside(file, folder, NAMES[i]);
    const char *index = sole_file(file, folder, ".safetensors.index.json");
    return index ? index : sole_file(file, folder, ".safetensors");
}

static vg_status explain_folder(container *file, const char *folder, vg_error *error)
{
    if (exists(beside(file, folder, "saved_model.pb")))
        return VG_FAIL(error, VG_BAD_DATA, "this is a " SAVED_MODEL_ADVICE);
    if (exists(beside(file, folder, "checkpoint")))
        return VG_FAIL(error, VG_BAD_DATA, CHECKPOINT_ADVICE);
    if (exists(beside(file, folder, "_CHECKPOINT_METADATA")) || exists(beside(file, folder, "_METADATA")))
        return VG_FAIL(error, VG_BAD_DATA,
                       "this is an Orbax checkpoint, which vegrad does not read; restore it, and save its arrays with "
                       "numpy.savez");
    return VG_FAIL(
        error, VG_BAD_DATA,
        "this is a folder with neither one file of safetensors nor an index of shards; give the model's file");
}

static vg_status read_shard(container *file, const char *index, vg_error *error)
{
    if (exists(index))
        return read_index(file, index, error);
    return VG_FAIL(error, VG_BAD_DATA,
                   "this is one shard of a model, and the index of the shards, %s, is not beside it",
                   last_component(index, '/'));
}

static vg_status read_folder(container *file, vg_error *error)
{
    const char *folder = joined(file, file->path, strlen(file->path), "/"), *weights = find_weights(file, folder);
    if (!weights)
        return explain_folder(file, folder, error);
    if (ends_with(weights, ".h5"))
        return read_keras_folder(file, weights, error);
    const char *index = ends_with(weights, ".json") ? weights : index_of_shard(file, weights);
    if (index)
        return read_shard(file, index, error);
    const vg_status status = read_weights(file, weights, read_state_dict, error);
    return status ? status : read_json_file(file, beside(file, folder, "config.json"), &file->config, error);
}

vg_status container_open(container *file, vg_error *error)
{
    const char *path = file->path, *index = index_of_shard(file, path);
    if (is_folder(path))
        return failure_in(path, read_folder(file, error), error);
    if (index && exists(path))
        return failure_in(path, read_shard(file, index, error), error);
    if (!exists(path) && exists(joined(file, path, strlen(path), ".index")))
        return failure_in(path, VG_FAIL(error, VG_BAD_DATA, CHECKPOINT_ADVICE), error);
    const vg_status status = map(file, path, &file->bytes, error);
    return status ? status : failure_in(path, container_read(file, error), error);
}

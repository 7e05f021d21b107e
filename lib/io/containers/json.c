/* A state dict that was saved as JSON: {"rnn.weight_hh_l0": [[...], ...], ...}, perhaps inside other objects. Lists of
 * numbers that are nested evenly are tensors, and are named by their paths. */
#include <math.h>

#include "base/memory.h"
#include "io/containers/container.h"

/* Python's NaN and Infinity arrive as empty lists, and JavaScript writes null for them. */
static bool is_entry(const json_t *value)
{
    return json_is_number(value) || json_is_null(value) || (json_is_array(value) && !json_array_size(value));
}

/* Counts the entries, and writes them unless `values` is NULL. False when the lists do not have the view's shape. */
static bool flatten(const json_t *value, const tensor *view, size_t axis, double *values, size_t *count)
{
    if (axis == view->rank) {
        if (values)
            values[*count] = json_is_number(value) ? json_number_value(value) : NAN;
        ++*count;
        return is_entry(value);
    }
    bool even = json_array_size(value) == view->shape[axis];
    for (size_t i = 0; even && i < view->shape[axis]; i++)
        even = flatten(json_array_get(value, i), view, axis + 1, values, count);
    return even;
}

static bool find_shape(const json_t *list, tensor *view)
{
    for (const json_t *first = list; json_array_size(first) && view->rank < VG_MAX_RANK;
         first = json_array_get(first, 0))
        view->shape[view->rank++] = json_array_size(first);
    size_t count = 0;
    return view->rank && flatten(list, view, 0, NULL, &count);
}

static vg_status add_tensor(container *file, const json_t *list, tensor view, vg_error *error)
{
    double *values = arena_new(&file->memory, tensor_count(&view), sizeof *values);
    if (!values)
        return out_of_memory(error, view.name);
    size_t count = 0;
    flatten(list, &view, 0, values, &count);
    tensor_make_row_major(&view);
    view.storage = container_storage(file, (byte_span){(const unsigned char *)values, count * sizeof *values});
    return container_add(file, view, error);
}

typedef struct {
    container *file;
    size_t setting_count;
    char name[MAX_NAME + 2]; /* a name that was cut to fit is still too long to be accepted */
} walker;

static vg_status walk(walker *w, json_t *value, size_t depth, vg_error *error);

static vg_status walk_entry(walker *w, const char *key, json_t *value, size_t depth, vg_error *error)
{
    if (!json_is_array(value) && !json_is_object(value)) {
        if (!json_is_null(value) && w->setting_count++ < MAX_SETTINGS)
            container_set_attribute(w->file, w->name, key, json_pack("[O]", value));
        return VG_OK;
    }
    const size_t length = strlen(w->name);
    snprintf(w->name + length, sizeof w->name - length, "%s%s", length ? "." : "", key);
    const vg_status status = walk(w, value, depth + 1, error);
    w->name[length] = '\0';
    return status;
}

static vg_status walk(walker *w, json_t *value, size_t depth, vg_error *error)
{
    if (depth > MAX_NESTING)
        return VG_FAIL(error, VG_LIMIT, "the JSON is nested deeper than the limit of %d", MAX_NESTING);
    tensor view = {.name = w->name, .type = NATIVE_DOUBLE};
    if (find_shape(value, &view))
        return add_tensor(w->file, value, view, error);
    vg_status status = VG_OK;
    for (void *at = json_object_iter(value); at && !status; at = json_object_iter_next(value, at))
        status = walk_entry(w, json_object_iter_key(at), json_object_iter_value(at), depth, error);
    for (size_t i = 0; !status && i < json_array_size(value); i++) {
        char key[24];
        snprintf(key, sizeof key, "%zu", i);
        if (json_is_array(json_array_get(value, i)) || json_is_object(json_array_get(value, i)))
            status = walk_entry(w, key, json_array_get(value, i), depth, error);
    }
    return status;
}

static bool has_matrix(const container *file)
{
    for (size_t i = 0; i < file->tensors.count; i++)
        if (file->tensors.items[i].rank > 1)
            return true;
    return false;
}

vg_status read_json(container *file, vg_error *error)
{
    json_t *root;
    vg_status status = container_parse_python_json(file, file->bytes, "the JSON", &root, error);
    if (status)
        return status;
    if (json_object_get(root, "weight_map") && file->path)
        return read_shards(file, file->path, root, error);
    if (json_object_get(root, "weightsManifest"))
        return VG_FAIL(error, VG_BAD_DATA,
                       "this is a TensorFlow.js model, which vegrad does not read; convert it with "
                       "`tensorflowjs_converter --output_format keras`");
    file->format = "JSON";
    status = walk(&(walker){.file = file}, root, 0, error);
    if (!status && !has_matrix(file))
        return VG_FAIL(error, VG_BAD_DATA, "this JSON holds no weights; give the file of weights, or their folder");
    return status;
}

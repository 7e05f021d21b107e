/* Safetensors: eight bytes of length, a JSON header of that length, and the tensors' little-endian bytes.
 * The header maps each name to {"dtype": "F32", "shape": [4, 2], "data_offsets": [0, 32]}. */
#include <inttypes.h>

#include "base/memory.h"
#include "io/containers/container.h"

static element_type type_named(const char *name)
{
    static const struct {
        const char *name;
        element_kind kind;
        size_t size;
    } TYPES[] = {
        {"F64", ELEMENT_FLOAT, 8},     {"F32", ELEMENT_FLOAT, 4},    {"F16", ELEMENT_FLOAT, 2},
        {"BF16", ELEMENT_BFLOAT, 2},   {"I64", ELEMENT_SIGNED, 8},   {"I32", ELEMENT_SIGNED, 4},
        {"I16", ELEMENT_SIGNED, 2},    {"I8", ELEMENT_SIGNED, 1},    {"U64", ELEMENT_UNSIGNED, 8},
        {"U32", ELEMENT_UNSIGNED, 4},  {"U16", ELEMENT_UNSIGNED, 2}, {"U8", ELEMENT_UNSIGNED, 1},
        {"BOOL", ELEMENT_UNSIGNED, 1},
    };
    for (size_t i = 0; i < COUNT_OF(TYPES); i++)
        if (same_text(name, TYPES[i].name))
            return (element_type){TYPES[i].kind, TYPES[i].size, false};
    return (element_type){0};
}

static vg_status add_entry(container *file, const char *key, const json_t *entry, byte_span data, vg_error *error)
{
    const json_t *shape = json_object_get(entry, "shape"), *offsets = json_object_get(entry, "data_offsets");
    size_t begin = json_size(json_array_get(offsets, 0)), end = json_size(json_array_get(offsets, 1));
    tensor view = {.name = arena_print(&file->memory, "%s", key),
                   .type = type_named(json_string_value(json_object_get(entry, "dtype"))),
                   .rank = json_array_size(shape)};
    if (!json_is_array(shape) || begin > end)
        return VG_FAIL(error, VG_BAD_DATA, "the safetensors header's entry for '%s' is damaged", view.name);
    if (end > data.size)
        return VG_FAIL(error, VG_BAD_DATA,
                       "the file is truncated or damaged: tensor '%s' ends past its %zu bytes of data", view.name,
                       data.size);
    if (view.rank > VG_MAX_RANK)
        tensor_make_unreadable(&view);
    for (size_t axis = 0; axis < view.rank; axis++)
        view.shape[axis] = json_size(json_array_get(shape, axis));
    tensor_make_row_major(&view);
    if (view.type.size && (!tensor_fits(&view, end - begin) || tensor_count(&view) * view.type.size != end - begin))
        return VG_FAIL(error, VG_BAD_DATA, "tensor '%s' claims the shape %s, but has %zu bytes", view.name,
                       tensor_shape_text(&view).text, end - begin);
    view.storage = container_storage(file, (byte_span){data.data + begin, end - begin});
    return container_add(file, view, error);
}

vg_status read_safetensors(container *file, vg_error *error)
{
    file->format = "safetensors";
    byte_span data = file->bytes, text;
    uint64_t length = 0;
    if (!span_take_number(&data, 8, &length) || !span_take(&data, length, &text))
        return VG_FAIL(error, VG_BAD_DATA,
                       "the file is truncated or damaged: it has %zu bytes, and its safetensors header claims %" PRIu64,
                       file->bytes.size, length);
    json_t *header;
    vg_status status = container_parse_json(file, text, "the safetensors header", &header, error);
    if (status)
        return status;
    for (void *at = json_object_iter(header); at && !status; at = json_object_iter_next(header, at)) {
        if (same_text(json_object_iter_key(at), "__metadata__"))
            file->metadata = json_object_iter_value(at);
        else
            status = add_entry(file, json_object_iter_key(at), json_object_iter_value(at), data, error);
    }
    return status;
}

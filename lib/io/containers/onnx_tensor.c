/* A TensorProto keeps its entries as raw bytes, in a field for their type, or in a file beside the model. */
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/memory.h"
#include "io/containers/onnx.h"

enum {
    DIMS = 1,
    DATA_TYPE,
    FLOAT_DATA = 4,
    INT32_DATA,
    INT64_DATA = 7,
    NAME,
    RAW_DATA,
    DOUBLE_DATA,
    UINT64_DATA,
    EXTERNAL_DATA = 13,
    DATA_LOCATION
};
enum { ENTRY_KEY = 1, ENTRY_VALUE };

static const struct {
    element_type type;
    uint64_t field;
    pb_encoding encoding;
} TYPES[] = {
    [1] = {{ELEMENT_FLOAT, 4, false}, FLOAT_DATA, PB_FIXED32},
    [2] = {{ELEMENT_UNSIGNED, 1, false}, INT32_DATA, PB_VARINT},
    [3] = {{ELEMENT_SIGNED, 1, false}, INT32_DATA, PB_VARINT},
    [4] = {{ELEMENT_UNSIGNED, 2, false}, INT32_DATA, PB_VARINT},
    [5] = {{ELEMENT_SIGNED, 2, false}, INT32_DATA, PB_VARINT},
    [6] = {{ELEMENT_SIGNED, 4, false}, INT32_DATA, PB_VARINT},
    [7] = {{ELEMENT_SIGNED, 8, false}, INT64_DATA, PB_VARINT},
    [9] = {{ELEMENT_UNSIGNED, 1, false}, INT32_DATA, PB_VARINT},
    [10] = {{ELEMENT_FLOAT, 2, false}, INT32_DATA, PB_VARINT},
    [11] = {{ELEMENT_FLOAT, 8, false}, DOUBLE_DATA, PB_FIXED64},
    [12] = {{ELEMENT_UNSIGNED, 4, false}, UINT64_DATA, PB_VARINT},
    [13] = {{ELEMENT_UNSIGNED, 8, false}, UINT64_DATA, PB_VARINT},
    [16] = {{ELEMENT_BFLOAT, 2, false}, INT32_DATA, PB_VARINT},
};

element_type onnx_element_type(uint64_t data_type)
{
    return TYPES[data_type < COUNT_OF(TYPES) ? data_type : 0].type;
}

typedef struct {
    container *file;
    const char *name;
    size_t element_size;
    pb_numbers numbers; /* for external data, `rest` is the TensorProto */
} pending_tensor;

static storage *pending_storage(container *file, pb_numbers numbers, const tensor *view,
                                vg_status (*load)(storage *, vg_error *))
{
    pending_tensor *source = arena_new(&file->memory, 1, sizeof *source);
    storage *place = source ? container_storage(file, (byte_span){0}) : NULL;
    if (place) {
        *source = (pending_tensor){file, view->name, view->type.size, numbers};
        *place = (storage){.load = load, .source = source};
    }
    return place;
}

/* The low bytes of each number are the element, whatever its type. */
static vg_status load_numbers(storage *place, vg_error *error)
{
    const pending_tensor *source = place->source;
    pb_numbers numbers = source->numbers;
    size_t size = 0;
    uint64_t value;
    while (pb_next_number(&numbers, &value))
        size += source->element_size;
    unsigned char *bytes;
    vg_status status = container_unpacking_room(source->file, source->name, size, &bytes, error);
    if (status)
        return status;
    place->bytes = (byte_span){bytes, size};
    for (numbers = source->numbers; pb_next_number(&numbers, &value);)
        for (size_t i = 0; i < source->element_size; i++)
            *bytes++ = (unsigned char)(value >> 8 * i);
    return VG_OK;
}

/* "" when there is none. */
static const char *external_entry(const pending_tensor *source, const char *key)
{
    byte_span rest = source->numbers.rest;
    for (pb_field field; pb_next(&rest, EXTERNAL_DATA, &field);)
        if (span_equals(pb_bytes(field.bytes, ENTRY_KEY), key))
            return arena_text(&source->file->memory, pb_bytes(field.bytes, ENTRY_VALUE));
    return "";
}

static bool leaves_folder(const char *location)
{
    return *location == '/' || starts_with(location, "../") || strstr(location, "/../");
}

/* Each file is mapped once. */
static vg_status map_beside(container *file, const char *location, byte_span *bytes, vg_error *error)
{
    struct onnx_graph *graph = file->graph;
    json_t *position = json_object_get(graph->outside_positions, location);
    if (position) {
        *bytes = graph->outside.items[json_integer_value(position)];
        return VG_OK;
    }
    char path[2 * PATH_MAX];
    snprintf(path, sizeof path, "%.*s%s", (int)(last_component(file->path, '/') - file->path), file->path, location);
    struct stat facts;
    if (stat(path, &facts) || !S_ISREG(facts.st_mode))
        return VG_FAIL(error, VG_IO, "its weights are in the file '%s', which is not beside it", location);
    const vg_status status = container_map(file, path, bytes, error);
    if (status)
        return status;
    if (span_starts_with(*bytes, LFS_POINTER, strlen(LFS_POINTER)))
        return VG_FAIL(error, VG_BAD_DATA, "'%s' is a Git LFS pointer, not the weights; fetch them with `git lfs pull`",
                       location);
    file->outside_size += bytes->size;
    if (!graph->outside_positions)
        graph->outside_positions = container_keep(file, json_object());
    if (APPEND(&file->memory, graph->outside, *bytes))
        json_object_set_new_nocheck(graph->outside_positions, location,
                                    json_integer((json_int_t)graph->outside.count - 1));
    return VG_OK;
}

static vg_status load_external(storage *place, vg_error *error)
{
    const pending_tensor *source = place->source;
    const char *location = external_entry(source, "location");
    const char *offset = external_entry(source, "offset"), *length = external_entry(source, "length");
    if (!source->file->path)
        return VG_FAIL(error, VG_UNSUPPORTED, "tensor '%s' is in another file, so the model must be opened by its path",
                       source->name);
    if (leaves_folder(location) || strlen(location) > MAX_NAME)
        return VG_FAIL(error, VG_UNSUPPORTED,
                       "tensor '%s' is in '%s', outside the model's folder, which vegrad does not open", source->name,
                       location);
    byte_span rest, before;
    vg_status status = map_beside(source->file, location, &rest, error);
    if (status)
        return status;
    if (*skip_digits(offset) || *skip_digits(length) || !span_take(&rest, strtoull(offset, NULL, 10), &before) ||
        !span_take(&rest, *length ? strtoull(length, NULL, 10) : rest.size, &place->bytes))
        return VG_FAIL(error, VG_BAD_DATA, "'%s' is truncated or damaged: tensor '%s' ends past its end", location,
                       source->name);
    return VG_OK;
}

vg_status onnx_tensor(container *file, byte_span message, tensor *view, vg_error *error)
{
    uint64_t type = pb_number(message, DATA_TYPE, PB_VARINT, 0), length;
    type = type < COUNT_OF(TYPES) ? type : 0;
    *view = (tensor){.name = arena_text(&file->memory, pb_bytes(message, NAME)), .type = TYPES[type].type};
    for (pb_numbers dims = {message, DIMS, PB_VARINT, {0}}; pb_next_number(&dims, &length); view->rank++)
        view->shape[view->rank % VG_MAX_RANK] = (size_t)length;
    if (view->rank > VG_MAX_RANK)
        tensor_make_unreadable(view);
    tensor_make_row_major(view);
    pb_numbers numbers = {message, TYPES[type].field, TYPES[type].encoding, {0}};
    byte_span raw = pb_bytes(message, RAW_DATA);
    if (pb_number(message, DATA_LOCATION, PB_VARINT, 0))
        view->storage = pending_storage(file, numbers, view, load_external);
    else
        view->storage = raw.size ? container_storage(file, raw) : pending_storage(file, numbers, view, load_numbers);
    return view->storage ? VG_OK : out_of_memory(error, "the list of tensors");
}

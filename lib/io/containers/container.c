#include "io/containers/container.h"

#include <inttypes.h>

#include "base/memory.h"

const tensor *container_find(const container *file, const char *name)
{
    json_t *position = json_object_get(file->positions, name);
    return position ? &file->tensors.items[json_integer_value(position)] : NULL;
}

vg_status container_find_by_end(const container *file, const char *name, const tensor **found, vg_error *error)
{
    *found = container_find(file, name);
    if (*found)
        return VG_OK;
    for (size_t i = 0; file->tensors.items && i < file->tensors.count; i++) {
        const tensor *view = &file->tensors.items[i];
        if (!ends_with(view->name, name))
            continue;
        if (*found)
            return VG_FAIL(error, VG_BAD_CALL, "'%s' is the end of several tensors' names, such as '%s' and '%s'", name,
                           (*found)->name, view->name);
        *found = view;
    }
    if (!*found)
        return VG_FAIL(error, VG_BAD_CALL, "no tensor is named '%s'; `vegrad inspect --list-tensors` shows them", name);
    return VG_OK;
}

const char *container_attribute(const container *file, const char *owner, const char *key)
{
    return json_string_value(json_array_get(json_object_get(json_object_get(file->attributes, owner), key), 0));
}

void container_set_attribute(container *file, const char *owner, const char *key, json_t *values)
{
    owner = arena_print(&file->memory, "%s", owner);
    if (!file->attributes)
        file->attributes = container_keep(file, json_object());
    if (!json_object_get(file->attributes, owner))
        json_object_set_new_nocheck(file->attributes, owner, json_object());
    file->memory.failed |= json_object_set_new_nocheck(json_object_get(file->attributes, owner), key, values) != 0;
}

void container_set_text_attribute(container *file, const char *owner, const char *key, byte_span text)
{
    container_set_attribute(
        file, owner, key, json_pack("[o]", json_stringn_nocheck(text.size ? (const char *)text.data : "", text.size)));
}

vg_status container_unpacking_room(container *file, const char *name, uint64_t size, unsigned char **room,
                                   vg_error *error)
{
    enum { MAX_RATIO = 1100 }; /* deflate reaches 1032 */
    const uint64_t most = UINT64_C(1) << 34, packed = file->bytes.size + file->outside_size;
    if (size > (packed < most / MAX_RATIO ? packed * MAX_RATIO : most) - file->unpacked_size)
        return VG_FAIL(error, VG_LIMIT,
                       "'%s' claims %" PRIu64
                       " bytes; the limit for all that is unpacked is %d times the file's size, and 16 GiB",
                       name, size, MAX_RATIO);
    file->unpacked_size += size;
    *room = arena_new(&file->memory, (size_t)size, 1);
    return *room ? VG_OK : out_of_memory(error, name);
}

vg_status container_add(container *file, tensor view, vg_error *error)
{
    if (file->tensors.count == MAX_TENSORS)
        return VG_FAIL(error, VG_LIMIT, "it has more tensors than the limit of %d", MAX_TENSORS);
    if (strlen(view.name) > MAX_NAME)
        return VG_FAIL(error, VG_LIMIT, "a tensor's name is longer than the limit of %d bytes", MAX_NAME);
    view.name = arena_print(&file->memory, "%s", view.name);
    if (!file->positions)
        file->positions = container_keep(file, json_object());
    json_int_t position = (json_int_t)file->tensors.count;
    if (!view.storage || !APPEND(&file->memory, file->tensors, view) ||
        (!container_find(file, view.name) &&
         json_object_set_new_nocheck(file->positions, view.name, json_integer(position))))
        return out_of_memory(error, "the list of tensors");
    return VG_OK;
}

vg_status container_read_piece(container *file, byte_span bytes, container_reader *read, vg_error *error)
{
    const byte_span whole = file->bytes;
    file->bytes = bytes;
    const vg_status status = read(file, error);
    file->bytes = whole;
    return status;
}

storage *container_storage(container *file, byte_span bytes)
{
    storage *place = arena_new(&file->memory, 1, sizeof *place);
    if (place)
        place->bytes = bytes;
    return place;
}

static void unmap(void *mapping)
{
    file_unmap(mapping);
}

vg_status container_map(container *file, const char *path, byte_span *bytes, vg_error *error)
{
    mapped_file *mapping = arena_new(&file->memory, 1, sizeof *mapping);
    if (!mapping || !arena_adopt(&file->memory, mapping, unmap))
        return out_of_memory(error, path);
    const vg_status status = file_map(path, mapping, error);
    *bytes = mapping->bytes;
    return status;
}

static void release_json(void *value)
{
    json_decref(value);
}

json_t *container_keep(container *file, json_t *value)
{
    if (!value)
        file->memory.failed = true;
    return value && arena_adopt(&file->memory, value, release_json) ? value : NULL;
}

vg_status container_parse_json(container *file, byte_span text, const char *what, json_t **value, vg_error *error)
{
    if (text.size > MAX_DESCRIPTION)
        return VG_FAIL(error, VG_LIMIT, "%s is longer than the limit of %d bytes", what, MAX_DESCRIPTION);
    json_error_t problem;
    *value = json_loadb(text.size ? (const char *)text.data : "", text.size, JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL,
                        &problem);
    if (!*value)
        return VG_FAIL(error, VG_BAD_DATA, "%s is damaged: %s, at byte %d of it", what,
                       arena_print(&file->memory, "%s", problem.text), problem.position);
    return container_keep(file, *value) ? VG_OK : out_of_memory(error, what);
}

vg_status container_parse_python_json(container *file, byte_span text, const char *what, json_t **value,
                                      vg_error *error)
{
    static const char *const WORDS[] = {"NaN", "Infinity", "-Infinity"};
    byte_span mark;
    if (span_starts_with(text, UTF8_MARK, strlen(UTF8_MARK)))
        span_take(&text, strlen(UTF8_MARK), &mark);
    unsigned char *copy = text.size && text.size <= MAX_DESCRIPTION ? arena_new(&file->memory, text.size, 1) : NULL;
    if (copy)
        text.data = memcpy(copy, text.data, text.size);
    bool quoted = false;
    for (size_t i = 0; copy && i < text.size; i++) {
        quoted ^= copy[i] == '"';
        i += quoted && copy[i] == '\\';
        for (size_t word = 0; !quoted && word < COUNT_OF(WORDS); word++) {
            size_t length = strlen(WORDS[word]);
            if (span_starts_with((byte_span){copy + i, text.size - i}, WORDS[word], length)) {
                memset(copy + i, ' ', length);
                copy[i] = '[';
                copy[i + 1] = ']';
            }
        }
    }
    return container_parse_json(file, text, what, value, error);
}

#include "io/saving/safetensors.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

static size_t entries_of(const vg_tensor_info *info)
{
    size_t count = 1;
    for (size_t axis = 0; axis < info->rank; axis++)
        count *= info->shape[axis];
    return count;
}

static size_t width_of(const tensor_to_save *item)
{
    return item->single ? sizeof(float) : sizeof(double);
}

void safetensors_add(safetensors_file *file, tensor_to_save item)
{
    const size_t begin = file->bytes;
    file->bytes += entries_of(&item.info) * width_of(&item);
    json_t *shape = json_array();
    for (size_t axis = 0; axis < item.info.rank; axis++)
        file->failed |= json_array_append_new(shape, json_integer((json_int_t)item.info.shape[axis])) != 0;
    json_t *entry = json_pack("{s:s, s:o, s:[I, I]}", "dtype", item.single ? "F32" : "F64", "shape", shape,
                              "data_offsets", (json_int_t)begin, (json_int_t)file->bytes);
    file->failed |= json_object_get(file->header, item.info.name) != NULL;
    file->failed |= json_object_set_new(file->header, item.info.name, entry) != 0;
    file->failed |= !APPEND(&file->memory, file->contents, item);
}

static void put_little_endian(uint64_t bits, size_t width, unsigned char *bytes)
{
    for (size_t byte = 0; byte < width; byte++)
        bytes[byte] = (unsigned char)(bits >> 8 * byte);
}

static uint64_t bits_of(double value, bool single)
{
    const union {
        double value;
        uint64_t bits;
    } wide = {value};
    const union {
        float value;
        uint32_t bits;
    } narrow = {(float)value};
    return single ? narrow.bits : wide.bits;
}

static bool write_values(FILE *stream, const tensor_to_save *item)
{
    enum { BATCH = 512 };
    unsigned char bytes[BATCH * sizeof(double)];
    const size_t count = entries_of(&item->info), width = width_of(item);
    for (size_t done = 0; done < count; done += BATCH) {
        const size_t batch = min_size(BATCH, count - done);
        for (size_t i = 0; i < batch; i++)
            put_little_endian(bits_of(item->values[done + i], item->single), width, bytes + i * width);
        if (fwrite(bytes, width, batch, stream) != batch)
            return false;
    }
    return true;
}

/* Spaces pad the header, so that the values are aligned. */
vg_status safetensors_write(const safetensors_file *file, FILE *stream, vg_error *error)
{
    char *header = file->failed || file->memory.failed ? NULL : json_dumps(file->header, JSON_COMPACT);
    if (!header)
        return VG_FAIL(error, VG_BAD_CALL,
                       "cannot write the model: a name is repeated, some text is not UTF-8, or memory ran out");
    const size_t length = (strlen(header) + 7) / 8 * 8;
    unsigned char start[8];
    put_little_endian(length, sizeof start, start);
    bool written = fwrite(start, sizeof start, 1, stream) == 1 && fprintf(stream, "%-*s", (int)length, header) >= 0;
    for (size_t i = 0; written && i < file->contents.count; i++)
        written = write_values(stream, &file->contents.items[i]);
    const vg_status status = written ? VG_OK : VG_FAIL(error, VG_IO, "cannot write the model: %s", system_error().text);
    free(header);
    return status;
}

void safetensors_free(safetensors_file *file)
{
    json_decref(file->header);
    arena_free(&file->memory);
}

/* The layouts that go by names and shapes. Each line of the input is a tensor, as in "rnn.weight_hh_l0 8 2", and the
 * lines become a safetensors file. */
#include <stdio.h>

#include "fuzz/fuzz.h"

enum { MOST_ENTRIES = 1 << 12, HEADER_ROOM = 1 << 13 };

static struct {
    uint64_t header_size;
    uint8_t header[HEADER_ROOM];
    float entries[MOST_ENTRIES];
} file = {.header_size = HEADER_ROOM};

/* `used` counts the entries so far. A tensor that does not fit is left out. */
static void add_tensor(json_t *header, char *line, size_t *used)
{
    char *next = line + strcspn(line, " ");
    const size_t name_length = (size_t)(next - line);
    json_t *shape = json_array();
    size_t count = 1;
    while (*next && json_array_size(shape) < VG_MAX_RANK && count <= MOST_ENTRIES) {
        const size_t size = strtoull(next, &next, 10) % MOST_ENTRIES;
        json_array_append_new(shape, json_integer((json_int_t)size));
        count *= size;
    }
    line[name_length] = '\0';
    if (*used + count <= MOST_ENTRIES && !json_object_get(header, line)) {
        const int start = (int)(*used * sizeof(float)), end = (int)((*used + count) * sizeof(float));
        json_t *entry = json_pack("{s:s, s:O, s:[i, i]}", "dtype", "F32", "shape", shape, "data_offsets", start, end);
        *used += json_object_set_new(header, line, entry) ? 0 : count;
    }
    json_decref(shape);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = strndup((const char *)data, size), *rest;
    json_t *header = json_object();
    size_t used = 0;
    for (char *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest))
        add_tensor(header, line, &used);
    free(text);
    memset(file.header, ' ', HEADER_ROOM);
    dump_json(header, file.header, HEADER_ROOM);
    for (size_t i = 0; i < used; i++)
        file.entries[i] = (float)(i % 7) / 8 - 0.25F;

    const size_t bytes = sizeof file - (MOST_ENTRIES - used) * sizeof(float);
    vg_error error = {""};
    vg_model *model;
    if (succeeded(vg_model_open_bytes(&file, bytes, "input", NULL, &model, &error), &error))
        use_model(model, put_file("model", &file, bytes), size);
    return 0;
}

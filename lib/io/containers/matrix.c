/* A file that is one array, in NPY or CSV. */
#include <stdlib.h>

#include "base/memory.h"
#include "io/containers/container.h"
#include "io/containers/npy.h"

static const char NAME[] = "matrix";

vg_status read_npy_matrix(container *file, vg_error *error)
{
    file->format = "NPY";
    tensor view = {.name = NAME, .storage = container_storage(file, file->bytes)};
    vg_status status = npy_parse_header(file->bytes, file->bytes.size, &view, error);
    return status ? status : container_add(file, view, error);
}

vg_status read_csv_matrix(container *file, const char *name, vg_array_options options, vg_error *error)
{
    file->format = "CSV";
    options.square = true;
    vg_array array = {0};
    vg_status status =
        vg_array_parse_csv(name, (const char *)file->bytes.data, file->bytes.size, &options, &array, error);
    if (!arena_adopt(&file->memory, array.values, free))
        return out_of_memory(error, name);
    if (status)
        return status;
    byte_span bytes = {(const unsigned char *)array.values, vg_array_count(&array) * sizeof(double)};
    tensor view = {NAME, NATIVE_DOUBLE, 2, {array.shape[0], array.shape[1]}, .storage = container_storage(file, bytes)};
    tensor_make_row_major(&view);
    return container_add(file, view, error);
}

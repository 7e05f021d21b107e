/* A safetensors file before it is written: its header, and where the values are. */
#ifndef IO_SAVING_SAFETENSORS_H
#define IO_SAVING_SAFETENSORS_H

#include <jansson.h>
#include <stdio.h>

#include "io/printable.h"
#include "vegrad/model.h"

typedef struct {
    vg_tensor_info info;
    const double *values; /* row-major; they must last until the file is written */
    bool single;          /* stored as F32, and not F64 */
} tensor_to_save;

/* Start from {.header = json_object()}. */
typedef struct {
    json_t *header;
    arena memory;
    LIST(tensor_to_save) contents; /* in the file's order */
    size_t bytes;
    bool failed; /* out of memory, or a name is repeated or not UTF-8 */
} safetensors_file;

void safetensors_add(safetensors_file *file, tensor_to_save item);
vg_status safetensors_write(const safetensors_file *file, FILE *stream, vg_error *error);
void safetensors_free(safetensors_file *file);

#endif

/* NumPy's NPY format, versions 1 to 3. Messages do not name the file; the caller does. */
#ifndef IO_CONTAINERS_NPY_H
#define IO_CONTAINERS_NPY_H

#include "io/containers/tensor.h"

enum { NPY_MAX_HEADER = 1 << 14 };

bool npy_recognises(byte_span bytes);

/* Fills all of `view` but its name and storage. `head` is the start of a file of `file_size` bytes. */
vg_status npy_parse_header(byte_span head, uint64_t file_size, tensor *view, vg_error *error);

/* A whole file. Its entries need not be finite. */
vg_status npy_read(byte_span bytes, bool accepts_complex, vg_array *array, vg_error *error);

/* The type that NumPy writes as "<f4" or "i8". */
element_type npy_element_type(byte_span description);

#endif

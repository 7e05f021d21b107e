/* A tensor as a file stores it: a strided view of bytes, which are read only on request. */
#ifndef IO_CONTAINERS_TENSOR_H
#define IO_CONTAINERS_TENSOR_H

#include "io/bytes.h"
#include "vegrad/array.h"

typedef enum {
    ELEMENT_UNREADABLE, /* complex, 8-bit floats, strings and so on */
    ELEMENT_FLOAT,      /* IEEE, of 2, 4 or 8 bytes */
    ELEMENT_BFLOAT,
    ELEMENT_SIGNED,
    ELEMENT_UNSIGNED, /* booleans too */
} element_kind;

typedef struct {
    element_kind kind;
    size_t size; /* in bytes */
    bool big_endian;
} element_type;

static inline bool is_integral(element_type type)
{
    return type.kind == ELEMENT_SIGNED || type.kind == ELEMENT_UNSIGNED;
}

/* Doubles as this machine holds them. */
#define NATIVE_DOUBLE ((element_type){ELEMENT_FLOAT, sizeof(double), __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__})

/* Where a tensor's bytes are. One that must be inflated or computed first has a `load`, which sets `bytes`. */
typedef struct storage storage;
struct storage {
    byte_span bytes;
    vg_status (*load)(storage *self, vg_error *error); /* NULL once loaded */
    void *source;                                      /* these two are for `load` */
    uint64_t key;
    const double *widened; /* for lowering_tensor, in formats where a storage holds one tensor */
};

vg_status storage_load(storage *place, vg_error *error);

typedef struct {
    const char *name;
    element_type type;
    size_t rank, shape[VG_MAX_RANK];
    size_t strides[VG_MAX_RANK]; /* in elements */
    size_t offset;               /* of the first element, in bytes */
    storage *storage;
    size_t wrapping; /* the bytes that begin the name and only say where a checkpoint keeps its state dict */
} tensor;

/* Sets the strides of a dense tensor from its shape. */
void tensor_make_row_major(tensor *view);
void tensor_make_column_major(tensor *view);

/* The number of entries; SIZE_MAX when that overflows. */
size_t tensor_count(const tensor *view);

/* Where entry number `index`, in row-major order, lies after the first: in elements. */
size_t tensor_place(const tensor *view, size_t index);
/* Whether every entry lies within the first `size` bytes of its storage, and there are no more entries than
 * those could hold. */
bool tensor_fits(const tensor *view, uint64_t size);

/* Views that share the storage: the axes reversed, a range along one axis, and one index of the first axis. */
tensor tensor_transposed(tensor view);
tensor tensor_slice(tensor view, size_t axis, size_t start, size_t count);
tensor tensor_row(tensor view, size_t index);

/* Loads the storage, and checks that the tensor can be read from it. The next ones begin with this. */
vg_status tensor_prepare(const tensor *view, vg_error *error);

/* Widens the entries to row-major doubles: into `values`, or into a new array. */
vg_status tensor_read(const tensor *view, double *values, vg_error *error);
vg_status tensor_read_finite(const tensor *view, double *values, vg_error *error); /* refuses NaN and infinity */
vg_status tensor_read_array(const tensor *view, vg_array *array, vg_error *error);
/* As tensor_read_array, but of a large table it widens only the rows that `tokens` name. The others are zero. */
vg_status tensor_read_rows(const tensor *view, const vg_array *tokens, vg_array *table, vg_error *error);

/* "[128, 32]", for messages. */
typedef struct {
    char text[VG_SHAPE_TEXT];
} shape_text;
shape_text tensor_shape_text(const tensor *view);

#endif

#include "io/containers/tensor.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"

void tensor_make_row_major(tensor *view)
{
    size_t stride = 1;
    for (size_t axis = view->rank; axis--;) {
        view->strides[axis] = stride;
        stride *= view->shape[axis];
    }
}

void tensor_make_column_major(tensor *view)
{
    tensor reversed = tensor_transposed(*view);
    tensor_make_row_major(&reversed);
    *view = tensor_transposed(reversed);
}

size_t tensor_count(const tensor *view)
{
    size_t count = 1;
    for (size_t axis = 0; axis < view->rank; axis++)
        if (__builtin_mul_overflow(count, view->shape[axis], &count))
            return SIZE_MAX;
    return count;
}

bool tensor_fits(const tensor *view, uint64_t size)
{
    size_t count = tensor_count(view), end = 1, step;
    if (count == 0 || view->type.size == 0)
        return true;
    if (count > size / view->type.size)
        return false;
    for (size_t axis = 0; axis < view->rank; axis++)
        if (__builtin_mul_overflow(view->shape[axis] - 1, view->strides[axis], &step) ||
            __builtin_add_overflow(end, step, &end))
            return false;
    return !__builtin_mul_overflow(end, view->type.size, &end) && view->offset <= size && end <= size - view->offset;
}

tensor tensor_transposed(tensor view)
{
    tensor result = view;
    for (size_t axis = 0; axis < view.rank; axis++) {
        result.shape[axis] = view.shape[view.rank - 1 - axis];
        result.strides[axis] = view.strides[view.rank - 1 - axis];
    }
    return result;
}

tensor tensor_slice(tensor view, size_t axis, size_t start, size_t count)
{
    view.offset += start * view.strides[axis] * view.type.size;
    view.shape[axis] = count;
    return view;
}

tensor tensor_row(tensor view, size_t index)
{
    view = tensor_slice(view, 0, index, 1);
    view.rank--;
    memmove(view.shape, view.shape + 1, view.rank * sizeof *view.shape);
    memmove(view.strides, view.strides + 1, view.rank * sizeof *view.strides);
    return view;
}

static double from_half(uint64_t bits)
{
    int exponent = bits >> 10 & 31;
    double fraction = (double)(bits & 1023);
    double magnitude = exponent == 31 ? (fraction > 0 ? NAN : INFINITY)
                       : exponent     ? ldexp(fraction + 1024, exponent - 25)
                                      : ldexp(fraction, -24);
    return bits >> 15 ? -magnitude : magnitude;
}

static double from_double(uint64_t bits)
{
    union {
        uint64_t bits;
        double value;
    } pun = {bits};
    return pun.value;
}

static double widen(element_type type, const unsigned char *element)
{
    uint64_t bits = type.big_endian ? big_endian(element, type.size) : little_endian(element, type.size);
    switch (type.kind) {
    case ELEMENT_FLOAT:
        return type.size == 2 ? from_half(bits) : type.size == 4 ? float_from_bits(bits) : from_double(bits);
    case ELEMENT_BFLOAT:
        return float_from_bits(bits << 16);
    case ELEMENT_SIGNED:
        return (double)sign_extended(bits, type.size);
    default:
        return (double)bits;
    }
}

/* Nearly all weights are native floats or doubles, so those two have loops of their own. */
static void widen_run(element_type type, const unsigned char *first, size_t stride, size_t count, double *values)
{
    bool native = type.kind == ELEMENT_FLOAT && type.big_endian == NATIVE_DOUBLE.big_endian;
    if (native && type.size == sizeof(double)) {
        for (size_t i = 0; i < count; i++)
            memcpy(&values[i], first + i * stride, sizeof(double));
    } else if (native && type.size == sizeof(float)) {
        for (size_t i = 0; i < count; i++) {
            float value;
            memcpy(&value, first + i * stride, sizeof value);
            values[i] = value;
        }
    } else {
        for (size_t i = 0; i < count; i++)
            values[i] = widen(type, first + i * stride);
    }
}

size_t tensor_place(const tensor *view, size_t index)
{
    size_t place = 0;
    for (size_t axis = view->rank; axis--; index /= view->shape[axis])
        place += index % view->shape[axis] * view->strides[axis];
    return place;
}

/* One run along the last axis at a time. */
static void widen_all(const tensor *view, const unsigned char *first, double *values)
{
    const size_t count = tensor_count(view), size = view->type.size;
    const size_t run = view->rank ? view->shape[view->rank - 1] : 1;
    const size_t stride = view->rank ? view->strides[view->rank - 1] : 0;
    for (size_t i = 0; i < count; i += run)
        widen_run(view->type, first + tensor_place(view, i) * size, stride * size, run, values + i);
}

vg_status storage_load(storage *place, vg_error *error)
{
    vg_status status = place->load ? place->load(place, error) : VG_OK;
    if (!status)
        place->load = NULL;
    return status;
}

vg_status tensor_prepare(const tensor *view, vg_error *error)
{
    if (view->type.kind == ELEMENT_UNREADABLE)
        return VG_FAIL(error, VG_UNSUPPORTED, "tensor '%s' holds neither integers nor floats of 16, 32 or 64 bits",
                       view->name);
    vg_status status = storage_load(view->storage, error);
    if (status)
        return status;
    if (!tensor_fits(view, view->storage->bytes.size))
        return VG_FAIL(error, VG_BAD_DATA, "tensor '%s' claims the shape %s, which is more than the file holds",
                       view->name, tensor_shape_text(view).text);
    return VG_OK;
}

vg_status tensor_read(const tensor *view, double *values, vg_error *error)
{
    vg_status status = tensor_prepare(view, error);
    if (!status && tensor_count(view))
        widen_all(view, view->storage->bytes.data + view->offset, values);
    return status;
}

vg_status tensor_read_finite(const tensor *view, double *values, vg_error *error)
{
    vg_status status = tensor_read(view, values, error);
    for (size_t i = 0, count = tensor_count(view); !status && i < count; i++)
        if (!isfinite(values[i]))
            return VG_FAIL(error, VG_BAD_DATA, "tensor '%s' holds %s", view->name,
                           isnan(values[i]) ? "a NaN" : "an infinite value");
    return status;
}

vg_status tensor_read_array(const tensor *view, vg_array *array, vg_error *error)
{
    *array = (vg_array){0};
    vg_status status = tensor_prepare(view, error);
    if (status)
        return status;
    array->rank = view->rank;
    memcpy(array->shape, view->shape, sizeof array->shape);
    array->integers = is_integral(view->type);
    array->values = new_doubles(tensor_count(view), 1);
    return array->values ? tensor_read(view, array->values, error) : out_of_memory(error, view->name);
}

vg_status tensor_read_rows(const tensor *view, const vg_array *tokens, vg_array *table, vg_error *error)
{
    const size_t count = vg_array_count(tokens);
    if (view->rank != 2 || count >= view->shape[0] || !tensor_count(view))
        return tensor_read_array(view, table, error);
    *table = (vg_array){.rank = 2, .shape = {view->shape[0], view->shape[1]}};
    vg_status status = tensor_prepare(view, error);
    if (!status && !(table->values = calloc(tensor_count(view), sizeof(double)))) /* untouched pages cost nothing */
        return out_of_memory(error, view->name);
    for (size_t i = 0; !status && i < count; i++) {
        const double token = tokens->values[i];
        if (!(token >= 0 && token < (double)view->shape[0]))
            continue;
        const tensor row = tensor_row(*view, (size_t)token);
        status = tensor_read(&row, table->values + (size_t)token * view->shape[1], error);
    }
    return status;
}

shape_text tensor_shape_text(const tensor *view)
{
    shape_text shape;
    vg_format_shape(view->rank, view->shape, shape.text);
    return shape;
}

/* An array from a file, or from memory. */
#include <math.h>
#include <string.h>

#include "base/errors.h"
#include "base/memory.h"
#include "io/arrays/sound.h"
#include "io/batch/draft.h"
#include "io/containers/npy.h"

static const vg_array_options DEFAULTS;

static vg_status check_values(const vg_array *array, const vg_array_options *options, vg_error *error)
{
    const size_t count = vg_array_count(array);
    if (!count)
        return VG_FAIL(error, VG_BAD_DATA, "the array is empty");
    if (array->is_complex && !options->accepts_complex)
        return VG_FAIL(error, VG_BAD_DATA, "the array is complex; give its real and imaginary parts as two features");
    size_t first = 0, place[VG_MAX_RANK];
    while (first < count && (isfinite(array->values[first]) || (options->keep_gaps && isnan(array->values[first]))))
        first++;
    if (first == count)
        return VG_OK;
    for (size_t axis = array->rank, rest = first; axis--; rest /= array->shape[axis])
        place[axis] = rest % array->shape[axis];
    char text[VG_SHAPE_TEXT];
    const bool is_gap = isnan(array->values[first]);
    return VG_FAIL(error, VG_BAD_DATA, "the entry at %s is %s%s", vg_format_shape(array->rank, place, text),
                   is_gap ? "NaN" : "infinite", is_gap && options->series ? GAPS_ADVICE : "");
}

static vg_status read_binary(const char *path, byte_span bytes, const vg_array_options *options, vg_array *array,
                             vg_error *error)
{
    const bool is_npy = npy_recognises(bytes);
    if (options->columns)
        return VG_FAIL(error, VG_BAD_CALL, "%s is %s file, and --columns picks the columns of CSV", path,
                       is_npy ? "an NPY" : "a sound");
    vg_status status = is_npy ? npy_read(bytes, options->accepts_complex, array, error)
                              : sound_read(path, bytes, options, array, error);
    if (!status)
        status = check_values(array, options, error);
    if (status)
        vg_array_free(array);
    return failure_in(path, status, error);
}

vg_status vg_array_read(const char *path, const vg_array_options *options, vg_array *array, vg_error *error)
{
    *array = (vg_array){0};
    mapped_file file;
    vg_status status = file_map(path, &file, error);
    if (status)
        return status;
    if (npy_recognises(file.bytes) || sound_recognises(file.bytes))
        status = read_binary(path, file.bytes, options ? options : &DEFAULTS, array, error);
    else
        status = vg_array_parse_csv(path, (const char *)file.bytes.data, file.bytes.size, options, array, error);
    file_unmap(&file);
    return status;
}

vg_status vg_array_copy(const vg_array *given, const vg_array_options *options, vg_array *array, vg_error *error)
{
    *array = (vg_array){0};
    if (given->rank > VG_MAX_RANK || (options && options->columns))
        return VG_FAIL(error, VG_BAD_CALL, "an array has at most %d axes, and no columns to pick", VG_MAX_RANK);
    double *values = new_doubles(1, vg_array_count(given));
    if (!values)
        return out_of_memory(error, "the array");
    if (vg_array_count(given))
        memcpy(values, given->values, vg_array_count(given) * sizeof *values);
    *array = *given;
    array->values = values;
    const vg_status status = check_values(array, options ? options : &DEFAULTS, error);
    if (status)
        vg_array_free(array);
    return status;
}

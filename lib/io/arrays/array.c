#include "vegrad/array.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

size_t vg_array_count(const vg_array *array)
{
    size_t count = 1;
    for (size_t axis = 0; axis < array->rank; axis++)
        count *= array->shape[axis];
    return count;
}

void vg_array_free(vg_array *array)
{
    if (!array)
        return;
    free(array->values);
    *array = (vg_array){0};
}

char *vg_format_shape(size_t rank, const size_t *shape, char text[VG_SHAPE_TEXT])
{
    char *end = stpcpy(text, "[");
    for (size_t axis = 0; axis < rank && axis < VG_MAX_RANK; axis++)
        end += snprintf(end, VG_SHAPE_TEXT - (size_t)(end - text), "%s%zu", axis ? ", " : "", shape[axis]);
    stpcpy(end, "]");
    return text;
}

void vg_notes_add(vg_notes *notes, const char *format, ...)
{
    if (!notes)
        return;
    size_t used = strlen(notes->text), room = sizeof notes->text - used;
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(notes->text + used, room, format, arguments);
    va_end(arguments);
    if (length >= 0 && (size_t)length + 1 < room)
        stpcpy(notes->text + used + length, "\n");
    else
        notes->text[used] = '\0';
}

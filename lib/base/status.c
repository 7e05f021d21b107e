#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/errors.h"

void vg_error_set(vg_error *error, const char *format, ...)
{
    if (!error)
        return;
    /* Through a copy, so that a caller can quote the old message in the new one. */
    vg_error written;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(written.message, sizeof written.message, format, arguments);
    va_end(arguments);
    *error = written;
}

vg_status failure_in(const char *place, vg_status status, vg_error *error)
{
    if (status && error)
        vg_error_set(error, "%s: %s", place, error->message);
    return status;
}

void error_append(vg_error *error, const char *format, ...)
{
    if (!error)
        return;
    const size_t used = strlen(error->message);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message + used, sizeof error->message - used, format, arguments);
    va_end(arguments);
}

/* Memory and strings. Where memory runs out, the program ends. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/program.h"

void *required(void *memory)
{
    if (!memory)
        fail("not enough memory");
    return memory;
}

void *allocate(size_t count, size_t size)
{
    return required(calloc(count ? count : 1, size));
}

void *reallocate(void *memory, size_t count, size_t size)
{
    size_t bytes;
    return required(__builtin_mul_overflow(count, size, &bytes) ? NULL : realloc(memory, bytes ? bytes : 1));
}

const char *plural(size_t count)
{
    return count == 1 ? "" : "s";
}

__attribute__((format(printf, 2, 0))) static char *lengthened(char *text, const char *format, va_list arguments)
{
    va_list copy;
    va_copy(copy, arguments);
    const size_t used = text ? strlen(text) : 0, more = (size_t)vsnprintf(NULL, 0, format, copy) + 1;
    va_end(copy);
    text = reallocate(text, used + more, 1);
    vsnprintf(text + used, more, format, arguments);
    return text;
}

char *text_format(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = lengthened(NULL, format, arguments);
    va_end(arguments);
    return text;
}

void text_append(char **text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    *text = lengthened(*text, format, arguments);
    va_end(arguments);
}

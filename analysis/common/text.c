/* Memory and strings, for which a program has no use in going on without. */
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "common/program.h"

void *required(void *memory)
{
    if (!memory)
        fail("not enough memory");
    return memory;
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

void text_append(char **text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    *text = lengthened(*text, format, arguments);
    va_end(arguments);
}

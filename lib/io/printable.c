#include "io/printable.h"

#include <jansson.h>
#include <stdarg.h>
#include <stdio.h>

static const char *made_printable(char *text, size_t length)
{
    bool ascii = true;
    for (size_t i = 0; i < length; i++) {
        unsigned char c = (unsigned char)text[i];
        if (c < ' ' || c == 127)
            text[i] = '?';
        ascii = ascii && c < 128;
    }
    if (ascii)
        return text;
    json_t *valid_utf8 = json_stringn(text, length);
    for (size_t i = 0; i < length && !valid_utf8; i++)
        if ((unsigned char)text[i] >= 128)
            text[i] = '?';
    json_decref(valid_utf8);
    return text;
}

const char *arena_print(arena *memory, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    size_t length = (size_t)vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    char *text = length < SIZE_MAX ? arena_new(memory, length + 1, 1) : NULL;
    if (!text)
        return "";
    va_start(arguments, format);
    vsnprintf(text, length + 1, format, arguments);
    va_end(arguments);
    return made_printable(text, length);
}

const char *arena_text(arena *memory, byte_span text)
{
    char *copy = text.size ? arena_new(memory, text.size + 1, 1) : NULL;
    return copy ? made_printable(memcpy(copy, text.data, text.size), text.size) : "";
}

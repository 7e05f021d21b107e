/* Small questions about text, such as tensors' names. */
#ifndef IO_TEXT_H
#define IO_TEXT_H

#include <stdbool.h>
#include <string.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

static inline const char *plural(size_t count)
{
    return count == 1 ? "" : "s";
}

/* Either may be NULL, which equals nothing. */
static inline bool same_text(const char *a, const char *b)
{
    return a && b && strcmp(a, b) == 0;
}

/* Whether the text, which may be NULL, is one of `words`, which have spaces between them. */
static inline bool is_word_in(const char *text, const char *words)
{
    const size_t length = text ? strlen(text) : 0;
    for (const char *at = words; length && !strchr(text, ' ') && (at = strstr(at, text)); at++)
        if ((at == words || at[-1] == ' ') && (!at[length] || at[length] == ' '))
            return true;
    return false;
}

static inline bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

static inline bool ends_with(const char *text, const char *end)
{
    return strlen(text) >= strlen(end) && strcmp(text + strlen(text) - strlen(end), end) == 0;
}

static inline bool is_separator(char c)
{
    return c == '.' || c == '/' || c == '_' || c == '+';
}

/* What follows the last `separator`, or all of the text. */
static inline const char *last_component(const char *text, char separator)
{
    const char *last = strrchr(text, separator);
    return last ? last + 1 : text;
}

static inline const char *skip_digits(const char *text)
{
    return text + strspn(text, "0123456789");
}

#endif

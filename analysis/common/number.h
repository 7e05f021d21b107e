/* Numbers as text, the same in any locale: the programs never leave the C locale. */
#ifndef COMMON_NUMBER_H
#define COMMON_NUMBER_H

#include <stdbool.h>
#include <stddef.h>

enum { NUMBER_TEXT = 32 };

/* Few digits that read back as exactly `value`: "0.9", "-1.2345678901234567e-07", "-inf", "nan". Returns the length. */
size_t format_number(double value, char text[NUMBER_TEXT]);

/* The same inside an expression; the text lasts to the end of the block. */
#define NUMBER(value) number_text(value, (char[NUMBER_TEXT]){0})
const char *number_text(double value, char text[NUMBER_TEXT]);

/* `value` without the digits that lie below `resolution`. */
double rounded(double value, double resolution);

/* True for one finite decimal number and nothing else. */
bool parse_number(const char *text, double *value);

#endif

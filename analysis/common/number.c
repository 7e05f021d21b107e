#include "common/number.h"

#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { DIGITS = 17 }; /* enough for any double */

/* About a microsecond a number, which is as long as a lag of a small network takes. */
static size_t format_with_printf(double value, char text[NUMBER_TEXT])
{
    if (isnan(value))
        return (size_t)(stpcpy(text, "nan") - text);
    for (int digits = 15;; digits++) {
        int length = snprintf(text, NUMBER_TEXT, "%.*g", digits, value);
        if (digits == DIGITS || strtod(text, NULL) == value)
            return (size_t)length;
    }
}

#ifdef __SIZEOF_INT128__
__extension__ typedef unsigned __int128 uint128;

/* Here 128 bits hold every product below exactly. */
static const double FAST_LOW = 1e-10, FAST_HIGH = 1e14;

static uint64_t power_of_five(int exponent)
{
    uint64_t power = 1;
    for (uint64_t base = 5; exponent; exponent /= 2, base *= base)
        if (exponent % 2)
            power *= base;
    return power;
}

/* Returns the roundest integer D of 17 or 18 digits such that D / 10^places reads back as x. */
static uint64_t decimal_digits(double x, int *places)
{
    int exponent;
    uint64_t mantissa = (uint64_t)(frexp(x, &exponent) * 0x1p53);
    *places = DIGITS - 1 - (int)floor((exponent - 1) * (M_LN2 / M_LN10));
    /* x·10^places = exact / 2^shift, and the next double is `gap` further; half as far below a power of two. */
    uint64_t gap = power_of_five(*places);
    uint128 exact = (uint128)mantissa * gap;
    int shift = 53 - exponent - *places;
    uint64_t reach = mantissa == UINT64_C(1) << 52 ? gap / 4 : gap / 2;
    uint64_t whole = (uint64_t)(exact >> shift);
    for (uint64_t unit = 1000; unit > 1; unit /= 10) {
        uint64_t rounded = (whole + unit / 2) / unit * unit;
        uint128 scaled = (uint128)rounded << shift;
        if ((scaled > exact ? scaled - exact : exact - scaled) <= reach)
            return rounded;
    }
    return (uint64_t)((exact + ((uint128)1 << (shift - 1))) >> shift);
}

/* Nine digits, three at a time so that the divisions do not wait for each other. */
static void write_nine(uint32_t value, char *out)
{
    const uint32_t groups[] = {value / 1000000, value / 1000 % 1000, value % 1000};
    for (int i = 0; i < 3; i++) {
        *out++ = (char)('0' + groups[i] / 100);
        *out++ = (char)('0' + groups[i] / 10 % 10);
        *out++ = (char)('0' + groups[i] % 10);
    }
}

/* Lays out digits / 10^places as %g does. */
static char *write_decimal(uint64_t digits, int places, char *out)
{
    char buffer[18], *end = buffer + sizeof buffer, *first = buffer;
    write_nine((uint32_t)(digits / 1000000000), buffer);
    write_nine((uint32_t)(digits % 1000000000), buffer + 9);
    while (*first == '0')
        first++;
    int exponent = (int)(end - first) - 1 - places;
    bool scientific = exponent < -4;
    int before_point = scientific ? 1 : exponent + 1;
    while (end - first > 1 && end - first > before_point && end[-1] == '0')
        end--;
    if (before_point <= 0) {
        memcpy(out, "0.000", sizeof "0.000");
        out += 2 - before_point;
    }
    for (int i = 0; i < before_point; i++)
        *out++ = *first++;
    if (before_point > 0 && first < end)
        *out++ = '.';
    memcpy(out, first, (size_t)(end - first));
    out += end - first;
    if (scientific) {
        out = stpcpy(out, "e-");
        *out++ = (char)('0' - exponent / 10);
        *out++ = (char)('0' - exponent % 10);
    }
    *out = '\0';
    return out;
}
#endif

size_t format_number(double value, char text[NUMBER_TEXT])
{
    if (value == 0)
        return (size_t)(stpcpy(text, "0") - text);
#ifdef __SIZEOF_INT128__
    if (fabs(value) >= FAST_LOW && fabs(value) < FAST_HIGH) {
        int places;
        uint64_t digits = decimal_digits(fabs(value), &places);
        text[0] = '-';
        return (size_t)(write_decimal(digits, places, text + (value < 0)) - text);
    }
#endif
    return format_with_printf(value, text);
}

const char *number_text(double value, char text[NUMBER_TEXT])
{
    format_number(value, text);
    return text;
}

bool parse_number(const char *text, double *value)
{
    char *end;
    *value = strtod(text, &end);
    return end != text && !*end && !text[strspn(text, "+-.0123456789eE")] && isfinite(*value);
}

double rounded(double value, double resolution)
{
    if (!(fabs(value) < 1e15 * resolution))
        return value;
    const double place = floor(log10(resolution)), steps = round(value / pow(10, place));
    char text[2 * NUMBER_TEXT]; /* only a decimal gives the double that prints as these digits */
    snprintf(text, sizeof text, "%llde%d", (long long)steps, (int)place);
    return strtod(text, NULL);
}

/* What one cell holds. Nothing here depends on the locale. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "io/csv/csv.h"

enum { MAX_DIGITS = 400 };
enum { EXACT_DIGITS = 15, EXACT_POWER = 22 }; /* these fit a double */
enum { LONG_DIGITS = 19, LONG_POWER = 27 };   /* and these 64 bits, the second as a power of five */

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static bool is_letter(char c)
{
    return (c | 0x20) >= 'a' && (c | 0x20) <= 'z';
}

bool csv_is_one_of(const char *text, const char *words)
{
    char key[32] = "|";
    size_t length = 1;
    for (; *text && length < sizeof key - 2; text++)
        key[length++] = (char)(is_letter(*text) ? *text | 0x20 : *text);
    key[length] = '|';
    return !*text && strstr(words, key);
}

static bool skip(const char **text, const char *prefix)
{
    const size_t length = strlen(prefix);
    const bool found = strncmp(*text, prefix, length) == 0;
    *text += found ? length : 0;
    return found;
}

/* A number as ±digits·10^exponent. */
typedef struct {
    char digits[MAX_DIGITS + 16];
    size_t count;
    uint64_t whole; /* the digits' value, while they are few */
    int exponent;
} decimal;

static size_t take_digits(const char **text, decimal *number)
{
    const char *c = *text;
    size_t count = number->count;
    uint64_t whole = number->whole;
    for (; is_digit(*c) && count < MAX_DIGITS; c++) {
        number->digits[count++] = *c;
        whole = 10 * whole + (uint64_t)(*c - '0');
    }
    const size_t taken = count - number->count;
    *text = c;
    number->count = count;
    number->whole = whole;
    return taken;
}

/* Takes each separator that three digits follow, and returns how many. */
static size_t take_thousands(const char **text, const char *separator, decimal *number)
{
    size_t groups = 0;
    for (const char *c = *text; skip(&c, separator); *text = c, groups++) {
        if (!is_digit(c[0]) || !is_digit(c[1]) || !is_digit(c[2]) || is_digit(c[3]))
            break;
        take_digits(&c, number);
    }
    return groups;
}

static decimal_mark take_whole_part(const char **text, decimal *number)
{
    static const char *const separators[] = {".", ",", " ", "'", "\u00a0", "\u202f"};
    const size_t count = take_digits(text, number);
    if (!count || count > 3 || number->digits[0] == '0')
        return MARK_NONE;
    for (size_t i = 0; i < sizeof separators / sizeof *separators; i++) {
        const size_t groups = **text == *separators[i] ? take_thousands(text, separators[i], number) : 0;
        if (!groups)
            continue;
        if (i > 1)
            return MARK_NONE;
        if (groups > 1 || **text == '.' || **text == ',')
            return i ? MARK_POINT : MARK_COMMA;
        number->exponent = -3;
        if (**text) /* an exponent follows */
            return i ? MARK_COMMA : MARK_POINT;
        return i ? MARK_COMMA_UNSURE : MARK_POINT_UNSURE;
    }
    return MARK_NONE;
}

static bool take_minus(const char **text)
{
    return !skip(text, "+") && (skip(text, "-") || skip(text, "\u2212"));
}

static bool take_exponent(const char **text, decimal *number)
{
    if (**text != 'e' && **text != 'E')
        return true;
    ++*text;
    const bool negative = take_minus(text), any = is_digit(**text);
    int exponent = 0;
    for (; is_digit(**text); ++*text)
        exponent = exponent < 10000 ? 10 * exponent + (**text - '0') : exponent;
    number->exponent += negative ? -exponent : exponent;
    return any;
}

#ifdef __SIZEOF_INT128__
/* whole / 10^places, for the 17 to 19 digits that programs write. The quotient has at least 64 bits, and its lowest
 * stands for the remainder, so converting it rounds as the exact value would. */
static double long_fraction(uint64_t whole, int places)
{
    __extension__ typedef unsigned __int128 uint128;
    uint64_t fives = 1;
    for (int i = 0; i < places; i++)
        fives *= 5;
    const int shift = 64 + __builtin_clzll(whole);
    const uint128 dividend = (uint128)whole << shift, quotient = dividend / fives;
    return ldexp((double)(quotient | (quotient * fives != dividend)), -shift - places);
}
#endif

/* Correctly rounded: by one operation on exact numbers, or else by strtod, which has no decimal mark to misread. */
static double value_of(decimal *number)
{
    static const double powers[EXACT_POWER + 1] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                                   1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                                   1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    int exponent = abs(number->exponent);
    if (number->count <= EXACT_DIGITS && exponent <= EXACT_POWER)
        return number->exponent < 0 ? (double)number->whole / powers[exponent]
                                    : (double)number->whole * powers[exponent];
#ifdef __SIZEOF_INT128__
    number->digits[number->count] = '\0';
    if (number->whole && number->count <= LONG_DIGITS + strspn(number->digits, "0") && number->exponent <= 0 &&
        exponent <= LONG_POWER)
        return long_fraction(number->whole, exponent);
#endif
    char *end = stpcpy(number->digits + number->count, number->exponent < 0 ? "e-000000" : "e+000000");
    for (; exponent; exponent /= 10)
        *--end = (char)('0' + exponent % 10);
    return strtod(number->digits, NULL);
}

static bool read_number(const char *text, csv_cell *cell)
{
    decimal number;
    number.count = number.whole = 0;
    number.exponent = 0;
    const bool negative = take_minus(&text);
    decimal_mark mark = take_whole_part(&text, &number);
    if (*text == '.' || *text == ',') {
        const decimal_mark found = *text++ == '.' ? MARK_POINT : MARK_COMMA;
        if (mark != MARK_NONE && mark != found)
            return false;
        mark = found;
        number.exponent = -(int)take_digits(&text, &number);
    }
    if (!number.count || !take_exponent(&text, &number) || *text)
        return false;
    const double value = value_of(&number);
    *cell = (csv_cell){negative ? -value : value, .kind = isfinite(value) ? CELL_NUMBER : CELL_MISSING,
                       .mark = (uint8_t)mark};
    return true;
}

static bool is_missing(const char *text)
{
    if (text[0] == '#') /* a spreadsheet's errors */
        return text[1] == '#' || strpbrk(text, "!?") || strcmp(text, "#N/A") == 0;
    return csv_is_one_of(text, "|nan|-nan|na|n/a|n.a.|<na>|null|\\n|none|missing|?|-|--|\u2013|\u2014|.|..|...|");
}

/* Tells 2024-01-31 and 31 Jan 2024 from 12 kg and about 1.5, and those from names such as x0 and PM2.5. */
static cell_kind kind_of_words(const char *text)
{
    const char *wide = text;
    (void)(skip(&wide, "\uff0d") || skip(&wide, "\uff0b") || take_minus(&wide));
    if (strncmp(wide, "\xef\xbc", 2) == 0 && (wide[2] & 0xF0) == 0x90) /* a full-width digit, after any sign */
        return CELL_SPOILT;
    const char *first = text + strcspn(text, "0123456789");
    if (!*first || (first > text && (is_letter(first[-1]) || first[-1] == '_')))
        return CELL_TEXT;
    const char *rest = first + strspn(first, "0123456789");
    const bool fraction = (*rest == '.' || *rest == ',') && is_digit(rest[1]);
    if (fraction)
        rest += 1 + strspn(rest + 1, "0123456789");
    bool leads = true;
    for (const char *c = text; c < first; c++)
        leads &= !is_letter(*c);
    /* Not two numbers side by side, nor 1.5D+03 or 1+2j. */
    const bool may_be_date =
        fraction ? *rest == '.' : *rest != '+' && !(*rest == ' ' && strchr("+-0123456789", rest[1]));
    if (first == text && may_be_date && strpbrk(rest, "0123456789"))
        return CELL_DATE;
    return leads || fraction ? CELL_SPOILT : CELL_TEXT;
}

csv_cell csv_classify(const char *text)
{
    csv_cell cell = {0};
    if (!*text || read_number(text, &cell))
        return cell;
    const bool is_true = csv_is_one_of(text, "|true|wahr|vrai|verdadero|");
    if (is_true || csv_is_one_of(text, "|false|falsch|faux|falso|"))
        return (csv_cell){is_true, .kind = CELL_NUMBER, .is_truth = true};
    if (csv_is_one_of(text, "|inf|+inf|-inf|infinity|-infinity|"))
        return (csv_cell){INFINITY, .kind = CELL_MISSING};
    return (csv_cell){.kind = (uint8_t)(is_missing(text) ? CELL_MISSING : kind_of_words(text))};
}

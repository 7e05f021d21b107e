/* An option's value, from text and back. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/number.h"
#include "common/options/declared.h"
#include "common/program.h"

/* Sizes pass through a double, which holds every whole number up to here. */
static const double LARGEST_SIZE = 0x1p53 - 1;

static bool in_range(const option *entry, double value)
{
    return value >= entry->low && value <= entry->high && (entry->kind != OPTION_SIZE || value <= LARGEST_SIZE);
}

static double read_number(const option *entry, const char *text)
{
    double value;
    bool whole = entry->kind == OPTION_SIZE;
    if (!parse_number(text, &value) || (whole && value != floor(value)))
        usage_error("--%s takes %s number, not '%s'", entry->name, whole ? "a whole" : "a", text);
    if (value < entry->low && entry->low == ABOVE_ZERO)
        usage_error("--%s must be above 0, not %s", entry->name, text);
    if (value < entry->low)
        usage_error("--%s must be at least %s, not %s", entry->name, NUMBER(entry->low), text);
    if (!in_range(entry, value))
        usage_error("--%s %s is past the limit of %s", entry->name, text,
                    NUMBER(whole ? fmin(entry->high, LARGEST_SIZE) : entry->high));
    return value;
}

/* The length of choice `index`, and its start; 0 past the last. */
static size_t choice_at(const option *entry, int index, const char **start)
{
    *start = entry->placeholder;
    for (; index > 0 && **start; index--) {
        *start += strcspn(*start, "|");
        *start += **start == '|';
    }
    return strcspn(*start, "|");
}

static int read_choice(const option *entry, const char *text)
{
    const char *choice;
    size_t length;
    for (int index = 0; (length = choice_at(entry, index, &choice)); index++)
        if (length == strlen(text) && memcmp(choice, text, length) == 0)
            return index;
    usage_error("--%s takes %s, not '%s'", entry->name, entry->placeholder, text);
}

typedef struct {
    size_t count, capacity;
    const char **items;
} growing_list;

static void append(const option *entry, growing_list *list, const char *item)
{
    if (list->count == MAX_LIST)
        usage_error("--%s lists more than the limit of %d values", entry->name, MAX_LIST);
    if (list->count == list->capacity)
        list->items = reallocate(list->items, list->capacity = 2 * list->capacity + 8, sizeof *list->items);
    list->items[list->count++] = item;
}

/* FROM:TO:STEP, where the step may be left out if it is 1. */
static void append_range(const option *entry, growing_list *list, char *range)
{
    char *to_text = strchr(range, ':'), *step_text = strchr(to_text + 1, ':');
    *to_text++ = '\0';
    if (step_text)
        *step_text++ = '\0';
    double from = read_number(entry, range), to = read_number(entry, to_text), step = 1;
    if ((step_text && !parse_number(step_text, &step)) || step == 0 || (to - from) / step < 0)
        usage_error("--%s: a range is FROM:TO:STEP, with a step that leads from %s to %s", entry->name, range, to_text);
    /* Both roundings undo binary error: 0:0.3:0.1 ends at 0.3, and has 0.3 in it rather than 0.30000000000000004. */
    double last = floor((to - from) / step + 1e-9);
    int decimals = (int)fmax(0, 13 - floor(log10(fmax(fmax(fabs(from), fabs(to)), fabs(step)))));
    for (size_t i = 0; (double)i <= last; i++) {
        char *rounded = text_format("%.*f", decimals, from + (double)i * step);
        double value = strtod(rounded, NULL);
        free(rounded);
        append(entry, list, options_keep(text_format("%s", NUMBER(value))));
    }
}

static text_list split_list(const option *entry, const char *text)
{
    bool numeric = entry->kind == OPTION_NUMBER || entry->kind == OPTION_SIZE || entry->kind == OPTION_NUMBERS;
    growing_list list = {0};
    for (char *item = options_keep(text_format("%s", text)), *next; item; item = next) {
        /* A file's name may have a comma in it. */
        next = entry->kind == OPTION_INPUT && access(item, F_OK) == 0 ? NULL : strchr(item, ',');
        if (next)
            *next++ = '\0';
        if (numeric && strchr(item, ':'))
            append_range(entry, &list, item);
        else
            append(entry, &list, item);
    }
    return (text_list){list.count, options_keep(list.items)};
}

static number_list read_numbers(const option *entry, const char *text)
{
    text_list list = split_list(entry, text);
    double *values = options_keep(allocate(list.count, sizeof *values));
    for (size_t i = 0; i < list.count; i++)
        values[i] = read_number(entry, list.items[i]);
    return (number_list){list.count, values};
}

static void store(const option *entry, const char *text)
{
    switch (entry->kind) {
    case OPTION_FLAG:
        *(bool *)entry->value = true;
        break;
    case OPTION_NUMBER:
        *(double *)entry->value = read_number(entry, text);
        break;
    case OPTION_SIZE:
        *(size_t *)entry->value = (size_t)read_number(entry, text);
        break;
    case OPTION_NUMBERS:
        *(number_list *)entry->value = read_numbers(entry, text);
        break;
    case OPTION_CHOICE:
        *(int *)entry->value = read_choice(entry, text);
        break;
    case OPTION_TEXT:
    case OPTION_INPUT:
    case OPTION_OUTPUT:
        if (!text[0])
            usage_error("--%s is empty", entry->name);
        if (entry->check_text)
            entry->check_text(text);
        *(const char **)entry->value = text;
        break;
    }
}

void option_read(option *entry, const char *text)
{
    if (!entry->items) {
        store(entry, text);
        return;
    }
    *entry->items = split_list(entry, text);
    for (size_t i = entry->items->count; i-- > 0;) /* the variable ends up with the first */
        store(entry, entry->items->items[i]);
}

static char *show_numbers(const number_list *list)
{
    char *text = NULL;
    for (size_t i = 0; i < list->count; i++)
        text_append(&text, "%s%s", i ? "," : "", NUMBER(list->values[i]));
    return text;
}

static char *show_number(const option *entry, double value)
{
    return isfinite(value) && in_range(entry, value) ? text_format("%s", NUMBER(value)) : NULL;
}

static char *show_choice(const option *entry, int index)
{
    const char *choice;
    int length = (int)choice_at(entry, index, &choice);
    return index == NO_CHOICE ? NULL : text_format("%.*s", length, choice);
}

char *option_show(const option *entry)
{
    switch (entry->kind) {
    case OPTION_FLAG:
        return NULL;
    case OPTION_NUMBER:
        return show_number(entry, *(double *)entry->value);
    case OPTION_SIZE:
        return show_number(entry, (double)*(size_t *)entry->value);
    case OPTION_NUMBERS:
        return show_numbers(entry->value);
    case OPTION_CHOICE:
        return show_choice(entry, *(int *)entry->value);
    default:
        return *(const char **)entry->value ? text_format("%s", *(const char **)entry->value) : NULL;
    }
}

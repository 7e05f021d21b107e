/* The list of declared options. */
#include <stdio.h>
#include <string.h>

#include "common/options/declared.h"
#include "common/plot.h"
#include "common/program.h"

enum { MAX_OPTIONS = 128 };

static option declared[MAX_OPTIONS];
static size_t declared_count;
static const char *current_group = "Options";

option *options_declared(size_t *count)
{
    *count = declared_count;
    return declared;
}

option *option_find(const char *name)
{
    for (size_t i = 0; i < declared_count; i++)
        if (strcmp(declared[i].name, name) == 0)
            return &declared[i];
    return NULL;
}

static option *existing(const char *name)
{
    option *entry = option_find(name);
    if (!entry)
        fail("internal error: --%s was not declared", name);
    return entry;
}

void *options_keep(void *memory)
{
    static void **kept;
    static size_t count, capacity;
    if (count == capacity)
        kept = reallocate(kept, capacity = 2 * capacity + 16, sizeof *kept);
    return kept[count++] = memory;
}

void options_group(const char *heading)
{
    current_group = heading;
}

static option *declare(option_kind kind, const char *spec, void *value, double low, double high, const char *help)
{
    option entry = {.kind = kind, .group = current_group, .help = help, .value = value, .low = low, .high = high};
    if (spec[1] == ',') {
        entry.letter = spec[0];
        spec += 2;
    }
    int length = (int)strcspn(spec, "=");
    snprintf(entry.name, sizeof entry.name, "%.*s", length, spec);
    snprintf(entry.placeholder, sizeof entry.placeholder, "%s", spec[length] ? spec + length + 1 : "");
    if (option_find(entry.name) || declared_count == MAX_OPTIONS)
        fail("internal error: --%s is declared twice, or is one option too many", entry.name);
    declared[declared_count] = entry;
    return &declared[declared_count++];
}

void option_flag(const char *spec, bool *value, const char *help)
{
    declare(OPTION_FLAG, spec, value, 0, 0, help);
}

void option_text(const char *spec, const char **value, const char *help)
{
    declare(OPTION_TEXT, spec, value, 0, 0, help);
}

void option_input_file(const char *spec, const char **path, const char *help)
{
    declare(OPTION_INPUT, spec, path, 0, 0, help);
}

void option_output_file(const char *spec, const char **path, const char *help)
{
    declare(OPTION_OUTPUT, spec, path, 0, 0, help);
}

void option_figure_file(const char *spec, const char **path, const char *help)
{
    declare(OPTION_OUTPUT, spec, path, 0, 0, help)->check_text = plot_check_name;
}

void option_number(const char *spec, double *value, double low, double high, const char *help)
{
    declare(OPTION_NUMBER, spec, value, low, high, help);
}

void option_size(const char *spec, size_t *value, size_t low, size_t high, const char *help)
{
    declare(OPTION_SIZE, spec, value, (double)low, (double)high, help);
}

void option_numbers(const char *spec, number_list *value, double low, double high, const char *help)
{
    declare(OPTION_NUMBERS, spec, value, low, high, help);
}

void option_choice(const char *spec, int *value, const char *help)
{
    declare(OPTION_CHOICE, spec, value, 0, 0, help);
}

void option_named(const char *spec, int *value, int count, const char *(*name_of)(int), const char *help)
{
    option *entry = declare(OPTION_CHOICE, spec, value, 0, 0, help);
    for (int i = 0; i < count; i++) {
        size_t used = strlen(entry->placeholder);
        snprintf(entry->placeholder + used, sizeof entry->placeholder - used, "%s%s", i ? "|" : "", name_of(i));
    }
}

void option_remove(const char *name)
{
    option *entry = existing(name);
    declared_count--;
    memmove(entry, entry + 1, (size_t)(declared + declared_count - entry) * sizeof *entry);
}

void option_set_help(const char *name, const char *help)
{
    existing(name)->help = help;
}

void option_make_list(const char *name, text_list *items)
{
    existing(name)->items = items;
}

void option_assign(const char *name, const char *item, void *variable)
{
    option single = *existing(name);
    single.items = NULL;
    single.value = variable ? variable : single.value;
    option_read(&single, item);
}

char *option_value(const char *name)
{
    return option_show(existing(name));
}

void option_join_repeats(const char *name)
{
    existing(name)->joins = true;
}

bool option_given(const char *name)
{
    const option *entry = option_find(name);
    return entry && entry->given;
}

void options_refuse(const char *names, const char *reason)
{
    while (*names) {
        char name[sizeof declared->name];
        int length = (int)strcspn(names, " ");
        snprintf(name, sizeof name, "%.*s", length, names);
        if (option_given(name))
            usage_error("--%s %s", name, reason);
        names += length + (names[length] == ' ');
    }
}

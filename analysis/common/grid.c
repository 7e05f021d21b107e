#include "common/grid.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "common/options/declared.h"
#include "common/program.h"

static bool is_among(const char *name, const char *const *names)
{
    while (*names && strcmp(*names, name) != 0)
        names++;
    return *names != NULL;
}

static bool holds_number(const option *entry)
{
    return entry->kind == OPTION_NUMBER || entry->kind == OPTION_SIZE;
}

void grid_declare(grid *g, void *settings, const char *const *also, const char *const *except)
{
    *g = (grid){.settings = settings};
    const option *declared = options_declared(&g->declared_count);
    if (g->declared_count > MAX_GRID_OPTIONS)
        fail("internal error: too many options for a grid");
    for (size_t i = 0; i < g->declared_count; i++) {
        const option *entry = &declared[i];
        if ((holds_number(entry) || entry->kind == OPTION_CHOICE || is_among(entry->name, also)) &&
            !is_among(entry->name, except))
            option_make_list(entry->name, &g->lists[i]);
    }
}

static int by_text(const void *a, const void *b)
{
    return strcmp(a, b);
}

/* Each value once, where it first stands: ranges may overlap, and 0.50 is 0.5. */
static text_list distinct_values(const option *entry)
{
    const char **values = options_keep(allocate(entry->items->count, sizeof *values));
    size_t count = 0;
    void *seen = NULL;
    for (size_t i = 0; i < entry->items->count; i++) {
        option_assign(entry->name, entry->items->items[i], NULL);
        const char *value = options_keep(option_show(entry)), **first = required(tsearch(value, &seen, by_text));
        if (*first == value)
            values[count++] = value;
    }
    for (size_t i = 0; i < count; i++)
        tdelete(values[i], &seen, by_text);
    return (text_list){count, values};
}

static grid_option describe(const option *entry)
{
    return (grid_option){.name = entry->name,
                         .text = entry->given,
                         .values =
                             entry->items ? distinct_values(entry) : (text_list){1, (const char *const *)&entry->given},
                         .is_axis = entry->items != NULL,
                         .is_number = holds_number(entry),
                         .is_file = entry->kind == OPTION_INPUT};
}

static int by_position(const void *a, const void *b)
{
    const size_t first = option_find(((const grid_option *)a)->name)->position;
    const size_t second = option_find(((const grid_option *)b)->name)->position;
    return (first > second) - (first < second);
}

void grid_collect(grid *g, size_t limit)
{
    size_t all;
    const option *declared = options_declared(&all);
    for (size_t i = 0; i < g->declared_count; i++)
        if (declared[i].given)
            g->options[g->count++] = describe(&declared[i]);
    qsort(g->options, g->count, sizeof *g->options, by_position);
    g->points = 1;
    for (size_t i = g->count; i-- > 0;) {
        g->options[i].stride = g->points;
        if (g->options[i].values.count > limit / g->points)
            usage_error("the lists have more than the limit of %zu combinations", limit);
        g->points *= g->options[i].values.count;
    }
    grid_assign(g, 0, g->settings);
}

const char *grid_value(const grid_option *axis, size_t point)
{
    return axis->values.items[point / axis->stride % axis->values.count];
}

void grid_assign(const grid *g, size_t point, void *settings)
{
    for (const grid_option *axis = g->options; axis < g->options + g->count; axis++)
        if (axis->is_axis) {
            const ptrdiff_t field = (char *)option_find(axis->name)->value - (char *)g->settings;
            option_assign(axis->name, grid_value(axis, point), (char *)settings + field);
        }
}

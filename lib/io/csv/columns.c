/* Chooses the columns that hold data: those that the caller names, or all but labels, dates and indices. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/memory.h"
#include "io/csv/csv.h"

static const size_t NO_COLUMN = SIZE_MAX;

const char *csv_column_name(const csv_table *table, size_t column)
{
    return table->names < table->first ? csv_text(table->grid, table->best_names, column) : "";
}

csv_label csv_column_label(const csv_table *table, size_t column)
{
    csv_label label;
    const char *name = csv_column_name(table, column);
    if (*name)
        snprintf(label.text, sizeof label.text, "column '%.60s'", name);
    else
        snprintf(label.text, sizeof label.text, "column %zu (from 0)", column);
    return label;
}

static vg_status no_such_column(const csv_table *table, const char *name, vg_error *error)
{
    char list[1024] = "";
    for (size_t column = 0, used = 0; table->names < table->first && column < table->width && used < 900; column++)
        used += (size_t)snprintf(list + used, sizeof list - used, "%s'%.60s'", column ? ", " : ", named ",
                                 csv_column_name(table, column));
    return VG_FAIL(error, VG_BAD_DATA, "there is no column '%s'; the columns are 0 to %zu%s", name, table->width - 1,
                   list);
}

/* An exact match wins over one in another letter case. Returns how many columns match. */
static size_t find_name(const csv_table *table, const char *name, size_t *found)
{
    int (*const comparisons[])(const char *, const char *) = {strcmp, strcasecmp};
    size_t matches = 0;
    for (size_t pass = 0; pass < 2 && !matches; pass++)
        for (size_t row = table->names; row < table->first && !matches; row++)
            for (size_t column = 0; column < table->width; column++)
                if (comparisons[pass](csv_text(table->grid, row, column), name) == 0) {
                    *found = column;
                    matches++;
                }
    return matches;
}

static size_t take_index(const char **text)
{
    char *end;
    if (**text < '0' || **text > '9')
        return NO_COLUMN;
    const size_t index = strtoull(*text, &end, 10);
    *text = end;
    return index;
}

/* `item` is a name, a number or a range FROM:TO. */
static vg_status choose_item(csv_table *table, const char *item, vg_error *error)
{
    size_t from = NO_COLUMN;
    const size_t matches = find_name(table, item, &from);
    size_t to = from;
    if (matches > 1)
        return VG_FAIL(error, VG_BAD_DATA, "%zu columns are named '%s'; pick one by its number, from 0", matches, item);
    if (!matches) {
        const char *rest = item;
        from = to = take_index(&rest);
        if (*rest == ':') {
            rest++;
            to = take_index(&rest);
        }
        if (*rest || from > to || to >= table->width)
            return no_such_column(table, item, error);
    }
    for (size_t column = from; column <= to; column++) {
        if (table->chosen_count == table->width)
            return VG_FAIL(error, VG_BAD_DATA, "more columns are picked than the %zu that there are", table->width);
        table->chosen[table->chosen_count++] = column;
    }
    return VG_OK;
}

static vg_status choose_listed(csv_table *table, vg_error *error)
{
    size_t found;
    if (find_name(table, table->options->columns, &found)) /* a name may have a comma in it */
        return choose_item(table, table->options->columns, error);
    char *list = strdup(table->options->columns), *position;
    if (!list)
        return out_of_memory(error, "the table");
    vg_status status = VG_OK;
    for (char *item = strtok_r(list, ",", &position); item && !status; item = strtok_r(NULL, ",", &position))
        status = choose_item(table, item + strspn(item, " "), error);
    free(list);
    return status;
}

bool csv_is_named(const csv_table *table, size_t column, const char *words)
{
    for (size_t row = table->names; row < table->first; row++)
        if (csv_is_one_of(csv_text(table->grid, row, column), words))
            return true;
    return false;
}

typedef enum { LIKE_DATA, LIKE_COUNTER, LIKE_TIME, LIKE_INDEX } likeness; /* from the least sure to the most */

/* Whether a column of numbers only labels the rows. */
static likeness likeness_of(const csv_table *table, size_t column)
{
    const char *name = csv_column_name(table, column);
    const size_t rows = table->end - table->first;
    bool whole = true, rising = true, falling = true, even = rows > 2, large = rows > 2;
    double before = 0, step = 0;
    for (size_t i = 0; i < rows && (whole || rising || falling); i++) {
        const csv_cell cell = csv_at(table->grid, table->first + i, column);
        const double value = cell.kind == CELL_NUMBER && !cell.is_truth ? cell.value : NAN;
        whole &= value == floor(value);
        large &= value >= 1e4; /* as dates are in a spreadsheet, and time stamps */
        rising &= !i || value > before;
        falling &= !i || value < before;
        step = i == 1 ? value - before : step;
        even &= i < 2 || fabs(value - before - step) <= 1e-6 * fabs(step);
        before = value;
    }
    const bool unnamed = column == 0 && !*name && table->width > 1 && *csv_column_name(table, 1);
    if (unnamed || strncmp(name, "Unnamed: ", 9) == 0)
        return whole || rising ? LIKE_INDEX : LIKE_COUNTER;
    if (csv_is_named(table, column, "|index|idx|id|row|date|datetime|timestamp|year|") && (whole || rising))
        return LIKE_TIME;
    if (!rising && !falling)
        return LIKE_DATA;
    if (csv_is_named(table, column, "|t|time|step|sample|frame|month|week|day|hour|epoch|n|no|#|"))
        return LIKE_TIME;
    const bool counts_rows = table->options->square && whole && rising && before <= (double)rows;
    return column == 0 && (even || (whole && large) || counts_rows) ? LIKE_COUNTER : LIKE_DATA;
}

static void leave_out(const csv_table *table, size_t column, const char *reason)
{
    vg_notes_add(table->options->notes, "%s: left out %s, which %s", table->name, csv_column_label(table, column).text,
                 reason);
}

/* Only the first few that are left out get a line each, since the notes must keep room for later warnings. */
static void choose_numbers(csv_table *table)
{
    enum { MOST_NAMED = 12 };
    size_t left_out = 0;
    for (size_t column = 0; column < table->width; column++) {
        const cell_kind kind = table->kinds[column];
        if (kind == CELL_NUMBER)
            table->chosen[table->chosen_count++] = column;
        else if ((kind != CELL_EMPTY || *csv_column_name(table, column)) && ++left_out <= MOST_NAMED)
            leave_out(table, column,
                      kind == CELL_EMPTY ? "is empty" : (kind == CELL_DATE ? "holds dates" : "holds text"));
    }
    if (left_out > MOST_NAMED)
        vg_notes_add(table->options->notes, "%s: left out %zu more that hold no numbers", table->name,
                     left_out - MOST_NAMED);
}

/* The expected width settles a doubt. Without one, a name that says so is enough. */
static vg_status leave_out_indices(csv_table *table, vg_error *error)
{
    const size_t wanted = table->options->square ? table->end - table->first : table->options->width;
    size_t kept = 0, left = table->chosen_count;
    for (size_t i = 0; i < table->chosen_count; i++) {
        const size_t column = table->chosen[i];
        const likeness like = left > 1 ? likeness_of(table, column) : LIKE_DATA;
        const bool needed = wanted && left <= wanted;
        if (like == LIKE_DATA || (needed && like != LIKE_INDEX && table->options->square)) {
            table->chosen[kept++] = column;
        } else if (like == LIKE_COUNTER && needed) {
            table->chosen[kept++] = column;
            vg_notes_add(table->options->notes, "warning: %s of %s looks like an index, but is read as data",
                         csv_column_label(table, column).text, table->name);
        } else if (like == LIKE_COUNTER ? !wanted : like == LIKE_TIME && needed) {
            return VG_FAIL(error, VG_BAD_DATA,
                           "%s looks like an index or a time; list the data's columns with --columns",
                           csv_column_label(table, column).text);
        } else {
            leave_out(table, column, "is an index or a time");
            left--;
        }
    }
    table->chosen_count = kept;
    return VG_OK;
}

static void list_chosen(const csv_table *table)
{
    enum { LISTED = 8 };
    char list[LISTED * 48] = "";
    for (size_t i = 0, used = 0; i < min_size(table->chosen_count, LISTED); i++)
        used += (size_t)snprintf(list + used, sizeof list - used, "%s'%.40s'", i ? ", " : "",
                                 csv_column_name(table, table->chosen[i]));
    vg_notes_add(table->options->notes, "%s: read %s%s", table->name, list,
                 table->chosen_count > LISTED ? " and more" : "");
}

vg_status csv_choose_columns(csv_table *table, vg_error *error)
{
    if (!(table->chosen = calloc(table->width, sizeof *table->chosen)))
        return out_of_memory(error, "the table");
    if (!table->options->columns)
        choose_numbers(table);
    const vg_status status = table->options->columns ? choose_listed(table, error) : leave_out_indices(table, error);
    if (!status && table->chosen_count > 1 && table->names < table->first && !table->options->columns)
        list_chosen(table);
    return status || table->chosen_count ? status : VG_FAIL(error, VG_BAD_DATA, "no column of numbers is chosen");
}

/* Whether a table's rows are dated newest first. 01/02/2024 is read in each way, and the most orderly reading counts.
 */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "io/csv/csv.h"

enum { DATE_FIELDS = 3, FIELDS = 7, READINGS = 3, NO_FIELD = FIELDS };

typedef struct {
    double date[DATE_FIELDS]; /* as they are written */
    size_t date_count;
    size_t month; /* the field that is a month's name, or NO_FIELD */
    double seconds;
} moment;

/* From 1; 0 for any other word. */
static size_t month_named(const char *word)
{
    static const char *const MONTHS[] = {"|jan|", "|feb|", "|mar|", "|apr|", "|may|", "|jun|",
                                         "|jul|", "|aug|", "|sep|", "|oct|", "|nov|", "|dec|"};
    char start[4] = "";
    memcpy(start, word, strnlen(word, 3));
    for (size_t i = 0; i < 12; i++)
        if (csv_is_one_of(start, MONTHS[i]))
            return i + 1;
    return 0;
}

static moment read_moment(const char *text)
{
    static const char LETTERS[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
    moment when = {.month = NO_FIELD};
    double clock[3] = {0}; /* hours, minutes, seconds */
    size_t clock_count = 0;
    while (*text) {
        const size_t letters = strspn(text, LETTERS), digits = strspn(text, "0123456789");
        const bool in_date = !clock_count && when.date_count < DATE_FIELDS;
        if (digits && in_date && text[digits] != ':') {
            when.date[when.date_count++] = (double)strtoull(text, NULL, 10);
        } else if (digits && clock_count < 3) {
            clock[clock_count++] = (double)strtoull(text, NULL, 10);
        } else if (digits && text[-1] == '.') {
            clock[2] += (double)strtoull(text, NULL, 10) / pow(10, (double)digits);
        } else if (letters && in_date && month_named(text)) {
            when.month = when.date_count;
            when.date[when.date_count++] = (double)month_named(text);
        } else if (letters && csv_is_one_of(text, "|am|pm|")) {
            clock[0] = fmod(clock[0], 12) + (csv_is_one_of(text, "|pm|") ? 12 : 0);
        }
        text += max_size(letters + digits, 1);
    }
    when.seconds = (clock[0] * 60 + clock[1]) * 60 + clock[2];
    return when;
}

/* A number that grows with time; NaN where the date cannot be read in this way. */
static double time_of(moment when, size_t reading)
{
    static const size_t YEAR_MONTH_DAY[READINGS][DATE_FIELDS] = {{0, 1, 2}, {2, 1, 0}, {2, 0, 1}};
    const size_t *order = YEAR_MONTH_DAY[reading];
    const double *field = when.date, day = 86400;
    if (when.date_count < DATE_FIELDS) { /* 2024-01 or Jan 31; then Jan 2024 or 31 Jan */
        const double major = field[reading != 0], minor = field[reading == 0];
        return minor > 366 ? NAN : (major * 367 + minor) * day + when.seconds;
    }
    if (field[order[1]] > 12 || field[order[2]] > 31 || (when.month != NO_FIELD && when.month != order[1]))
        return NAN;
    return ((field[order[0]] * 13 + field[order[1]]) * 32 + field[order[2]]) * day + when.seconds;
}

/* How often time goes on, and back, from one row to the next. */
typedef struct {
    size_t on, back;
    bool unreadable;
} trend;

static trend trend_of(const csv_table *table, size_t column, size_t reading)
{
    trend found = {0};
    double before = NAN;
    for (size_t row = table->first; row < table->end && !found.unreadable; row++) {
        const csv_cell cell = csv_at(table->grid, row, column);
        if (cell.kind == CELL_EMPTY || cell.kind == CELL_MISSING)
            continue;
        double now = cell.value;
        if (table->kinds[column] != CELL_NUMBER) {
            const moment when = read_moment(csv_text(table->grid, row, column));
            const bool is_date = cell.kind == CELL_DATE || (when.month != NO_FIELD && when.date_count > 1);
            now = is_date ? time_of(when, reading) : NAN;
        }
        found.unreadable = isnan(now);
        found.on += now > before;
        found.back += now < before;
        before = now;
    }
    return found;
}

typedef enum { UNDATED = 0, OLDEST_FIRST = 1, NEWEST_FIRST = 2, EITHER_FIRST = 3, UNSORTED = 4 } row_order;

/* A few steps against the rest are let pass, as where clocks change or a second series follows. */
static row_order order_of(trend found)
{
    if (found.unreadable || found.on + found.back == 0)
        return UNDATED;
    if (4 * min_size(found.on, found.back) > max_size(found.on, found.back))
        return UNSORTED;
    return found.on > found.back ? OLDEST_FIRST : NEWEST_FIRST;
}

static row_order order_of_dates(const csv_table *table, size_t column)
{
    row_order best = UNDATED;
    size_t fewest = SIZE_MAX; /* steps against the rest */
    for (size_t reading = 0; reading < READINGS; reading++) {
        const trend found = trend_of(table, column, reading);
        const size_t against = min_size(found.on, found.back);
        if (order_of(found) == UNDATED || against > fewest)
            continue;
        best = against < fewest ? order_of(found) : best | order_of(found);
        fewest = against;
    }
    return best & UNSORTED ? UNSORTED : best;
}

/* Years, time stamps and the like, known by their name. An index is not one: sorting a table leaves it behind. */
static row_order order_of_numbers(const csv_table *table)
{
    static const char *const NAMES[] = {"|date|datetime|timestamp|year|", "|t|time|step|month|week|day|hour|"};
    for (size_t rank = 0; rank < 2; rank++)
        for (size_t column = 0; column < table->width; column++) {
            if (table->kinds[column] != CELL_NUMBER || !csv_is_named(table, column, NAMES[rank]) || table->width == 1)
                continue;
            const trend found = trend_of(table, column, 0);
            if (!found.on != !found.back)
                return order_of(found);
        }
    return UNDATED;
}

/* As where a table of several stations or shops is sorted by date. A column of hours may tell such rows apart. */
static bool has_rows_at_one_time(const csv_table *table)
{
    size_t repeats = 0;
    for (size_t row = table->first + 1; row < table->end; row++) {
        bool is_dated = false, is_same = true;
        for (size_t column = 0; column < table->width && is_same; column++) {
            const bool is_date = table->kinds[column] == CELL_DATE;
            if (is_date || (is_dated && csv_is_named(table, column, "|time|hour|hr|minute|")))
                is_same = !strcmp(csv_text(table->grid, row, column), csv_text(table->grid, row - 1, column));
            is_dated |= is_date;
        }
        repeats += is_dated && is_same;
    }
    return 3 * repeats > table->end - table->first;
}

vg_status csv_find_order(csv_table *table, vg_error *error)
{
    row_order order = UNDATED;
    for (size_t column = 0; column < table->width; column++)
        if (table->kinds[column] == CELL_DATE || table->kinds[column] == CELL_TEXT)
            order |= order_of_dates(table, column);
    if (order == UNSORTED)
        vg_notes_add(table->options->notes,
                     "warning: the dates in %s are not in order, and its rows are read as they stand", table->name);
    if (order && has_rows_at_one_time(table))
        vg_notes_add(table->options->notes,
                     "warning: many rows of %s share a date, but each is read as the next step; if it holds several "
                     "series, keep the rows of one",
                     table->name);
    order = order ? order & EITHER_FIRST : order_of_numbers(table);
    if (order == EITHER_FIRST)
        return VG_FAIL(error, VG_BAD_DATA,
                       "the dates could run forward or backward; sort the rows by time, and write dates as 2024-01-31");
    table->newest_first = order == NEWEST_FIRST;
    if (table->newest_first)
        vg_notes_add(table->options->notes, "%s: the rows are dated newest first, so they are read from the last up",
                     table->name);
    return VG_OK;
}

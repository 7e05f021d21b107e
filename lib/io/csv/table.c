/* Finds the rows that hold data, among titles, names, units, totals and footnotes. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "io/csv/csv.h"

static bool has_number(const csv_grid *grid, size_t row)
{
    for (size_t column = 0; column < grid->rows[row].count; column++)
        if (csv_at(grid, row, column).kind == CELL_NUMBER)
            return true;
    return false;
}

/* The length of most rows that hold a number, by Boyer and Moore's vote; 0 if there are none. */
static size_t usual_width(const csv_grid *grid)
{
    size_t width = 0, lead = 0;
    for (size_t row = grid->row_count; row--;) {
        if (!has_number(grid, row))
            continue;
        if (!lead)
            width = grid->rows[row].count;
        lead = width == grid->rows[row].count ? lead + 1 : lead - 1;
    }
    return width;
}

/* One word among numbers, however often it stands, is how the file spells a gap. */
static bool has_one_word(const csv_table *table, size_t column)
{
    const char *word = NULL;
    for (size_t row = table->first; row < table->end; row++) {
        const cell_kind kind = csv_at(table->grid, row, column).kind;
        if ((kind != CELL_TEXT && kind != CELL_DATE) || !has_number(table->grid, row))
            continue;
        if (kind == CELL_DATE || (word && strcmp(word, csv_text(table->grid, row, column)) != 0))
            return false;
        word = csv_text(table->grid, row, column);
    }
    return true;
}

/* Numbers and gaps prevail where they are at least as many as words, so that bad cells cannot hide a column. */
static vg_status find_kinds(csv_table *table, vg_error *error)
{
    size_t(*counts)[CELL_KINDS] = calloc(table->width, sizeof *counts);
    if (!counts)
        return out_of_memory(error, "the table");
    for (size_t row = table->first; row < table->end; row++) {
        const size_t cells = has_number(table->grid, row) ? table->grid->rows[row].count : 0;
        for (size_t column = 0; column < min_size(table->width, cells); column++)
            counts[column][csv_at(table->grid, row, column).kind]++;
    }
    for (size_t column = 0; column < table->width; column++) {
        const size_t *count = counts[column];
        const size_t numbers = count[CELL_NUMBER] + count[CELL_SPOILT], words = count[CELL_DATE] + count[CELL_TEXT];
        if (numbers >= words ||
            (count[CELL_NUMBER] && (numbers + count[CELL_MISSING] >= words || has_one_word(table, column))))
            table->kinds[column] = numbers + count[CELL_MISSING] ? CELL_NUMBER : CELL_EMPTY;
        else
            table->kinds[column] = count[CELL_DATE] >= count[CELL_TEXT] ? CELL_DATE : CELL_TEXT;
    }
    free(counts);
    return VG_OK;
}

/* How many cells of this kind a row has in the columns of numbers. */
static size_t among_numbers(const csv_table *table, size_t row, cell_kind kind)
{
    size_t count = 0;
    for (size_t column = 0; column < table->width; column++)
        count += table->kinds[column] == CELL_NUMBER && csv_at(table->grid, row, column).kind == kind;
    return count;
}

/* A dash is a gap among data, but in a row of units it stands for none. */
static bool has_worded_gap(const csv_table *table, size_t row)
{
    for (size_t column = 0; column < table->width; column++)
        if (table->kinds[column] == CELL_NUMBER && csv_at(table->grid, row, column).kind == CELL_MISSING &&
            !csv_is_one_of(csv_text(table->grid, row, column), "|-|--|\u2013|\u2014|...|"))
            return true;
    return false;
}

static bool holds_data(const csv_table *table, size_t row)
{
    if (among_numbers(table, row, CELL_NUMBER))
        return true;
    if (among_numbers(table, row, CELL_TEXT) || among_numbers(table, row, CELL_DATE))
        return false;
    const bool is_blank = !csv_filled(table->grid, row);
    const bool is_dated = table->kinds[0] == CELL_DATE && csv_at(table->grid, row, 0).kind == CELL_DATE;
    return is_blank || (is_dated && table->grid->rows[row].count == table->width) || has_worded_gap(table, row) ||
           (among_numbers(table, row, CELL_SPOILT) && !among_numbers(table, row, CELL_EMPTY));
}

/* As a detail above the table does: "Samples,300". */
static bool begins_with_stray_word(const csv_table *table, size_t row)
{
    return table->kinds[0] != CELL_TEXT && csv_at(table->grid, row, 0).kind == CELL_TEXT;
}

static size_t first_data_row(const csv_table *table)
{
    size_t row = 0;
    while (row < table->end &&
           (!csv_filled(table->grid, row) || !holds_data(table, row) || begins_with_stray_word(table, row)))
        row++;
    while (row && holds_data(table, row - 1) && (table->width == 1 || !among_numbers(table, row - 1, CELL_EMPTY)) &&
           csv_filled(table->grid, row - 1) <= table->width)
        row--;
    return row;
}

static void leave_out_footer(csv_table *table)
{
    const csv_grid *grid = table->grid;
    const size_t all = table->end;
    for (size_t row = all; row-- > table->first + 1 && !holds_data(table, row);)
        if (grid->rows[row].after_gap)
            table->end = row;
    while (table->end > table->first + 1 &&
           csv_is_one_of(csv_text(grid, table->end - 1, 0), "|total|totals|total:|grand total|sum|mean|average|")) {
        table->end--;
        table->had_totals = true;
    }
    if (table->end < all)
        vg_notes_add(table->options->notes, "%s: left out '%.40s' and what follows it, from line %u", table->name,
                     csv_text(grid, table->end, 0), grid->rows[table->end].line);
}

/* Whether the first row is start, start + 1, ... from this column on; without a corner, in plain digits. */
static bool numbers_the_columns(const csv_table *table, size_t from, double start)
{
    const size_t count = csv_filled(table->grid, table->first);
    for (size_t column = from; column < count; column++) {
        const csv_cell cell = csv_at(table->grid, table->first, column);
        if (cell.kind != CELL_NUMBER || cell.is_truth || (cell.mark != MARK_NONE && !from) ||
            cell.value != start + (double)(column - from))
            return false;
    }
    return count > from;
}

static bool has_fractions(const csv_table *table)
{
    for (size_t row = table->first; row < table->end; row++)
        for (size_t column = 0; column < table->width; column++)
            if (csv_at(table->grid, row, column).mark != MARK_NONE)
                return true;
    return false;
}

/* Whether the first row's cell in this column begins an even ramp, or lies among the values below it. */
static bool continues_column(const csv_table *table, size_t column, bool *is_ramp)
{
    const double top = csv_at(table->grid, table->first, column).value,
                 step = csv_at(table->grid, table->first + 1, column).value - top;
    bool reached_from_below = false, reached_from_above = false;
    *is_ramp = table->end - table->first > 3;
    for (size_t row = table->first + 1; row < table->end; row++) {
        const double value = csv_at(table->grid, row, column).value, ramp = step * (double)(row - table->first);
        reached_from_below |= value <= top;
        reached_from_above |= value >= top;
        *is_ramp &= fabs(value - top - ramp) <= 1e-3 * fabs(ramp);
    }
    return *is_ramp || (reached_from_below && reached_from_above);
}

/* Whether a first row of plain digits is of a kind with the rest: in its values, and in how whole numbers are spelt. */
static bool is_like_the_data(const csv_table *table)
{
    bool all_ramps = true, has_plain_digits = false;
    for (size_t column = 0; column < table->width; column++) {
        bool is_ramp;
        if (!continues_column(table, column, &is_ramp))
            return false;
        all_ramps &= is_ramp;
        for (size_t row = table->first + 1; row < table->end; row++) {
            const csv_cell cell = csv_at(table->grid, row, column);
            if (cell.mark != MARK_NONE && cell.value == floor(cell.value))
                return false;
            has_plain_digits |= cell.mark == MARK_NONE;
        }
    }
    return all_ramps || has_plain_digits;
}

/* pandas heads unnamed columns 0, 1, 2, and leaves the corner above its index empty. */
static vg_status is_header_of_numbers(const csv_table *table, bool *is_header, vg_error *error)
{
    const csv_grid *grid = table->grid;
    const size_t columns = csv_filled(grid, table->first), rows = table->end - table->first;
    const cell_kind corner = csv_at(grid, table->first, 0).kind;
    const bool has_corner = corner == CELL_EMPTY || (corner == CELL_TEXT && table->kinds[0] != CELL_TEXT);
    const double start = csv_at(grid, table->first, has_corner).value;
    const bool from_0 = start == 0, like_years = columns > 1 && start >= 1000;
    *is_header = false;
    if (rows < 2 || !numbers_the_columns(table, has_corner, start))
        return VG_OK;
    if (has_corner)
        *is_header = from_0 || (start == 1 && columns > 2);
    else if (table->options->square)
        *is_header = rows == columns + 1;
    else if (from_0 && columns > 2 && has_fractions(table))
        *is_header = true;
    else if (from_0 && is_like_the_data(table))
        vg_notes_add(table->options->notes,
                     "assumed: line %u of %s is data, like the rest; if it is a header, give --header yes",
                     grid->rows[table->first].line, table->name);
    else if (from_0 || ((columns > 2 || like_years) && has_fractions(table)))
        return VG_FAIL(error, VG_BAD_DATA,
                       "line %u could be data, or a header that numbers the columns, as pandas writes it; say which "
                       "with --header no or --header yes",
                       grid->rows[table->first].line);
    if (*is_header)
        vg_notes_add(table->options->notes, "%s: line %u numbers the columns, and is read as the header", table->name,
                     grid->rows[table->first].line);
    return VG_OK;
}

/* A name stands above each column of numbers, but perhaps the first. */
static bool names_the_columns(const csv_table *table, size_t row)
{
    const bool empty_corner = table->kinds[0] == CELL_NUMBER && csv_at(table->grid, row, 0).kind == CELL_EMPTY;
    return csv_filled(table->grid, row) <= table->width && among_numbers(table, row, CELL_EMPTY) <= empty_corner;
}

static vg_status find_header(csv_table *table, vg_error *error)
{
    const csv_grid *grid = table->grid;
    const vg_header header = table->options->header;
    bool named = false;
    table->names = table->first;
    if (header == VG_HEADER_ABSENT)
        return VG_OK;
    while (table->names &&
           grid->rows[table->names - 1].count >= min_size(table->width, csv_filled(grid, table->first)) &&
           !(named && grid->rows[table->names].after_gap))
        named |= names_the_columns(table, --table->names);
    bool takes_first_row = !named && header == VG_HEADER_PRESENT;
    const vg_status status = named || takes_first_row ? VG_OK : is_header_of_numbers(table, &takes_first_row, error);
    if (takes_first_row)
        table->names = table->first++;
    if (status || !table->first || table->names < table->first)
        return status;
    const csv_row *above = &grid->rows[table->first - 1], *first = above + 1;
    if (above->count > 1 && !above->comment && !first->after_gap && grid->delimiter != ' ')
        return VG_FAIL(
            error, VG_BAD_DATA,
            "line %u has %u cells, but line %u has %u; a number with a comma in it needs quotes, and a title "
            "needs --header no",
            above->line, above->count, first->line, first->count);
    return VG_OK;
}

/* Of several rows of names, the highest with the most names: a row of groups has holes or repeats. */
static size_t best_names(const csv_table *table)
{
    size_t best = table->names, most = 0;
    for (size_t row = table->names; row < table->first; row++) {
        size_t names = 0;
        for (size_t column = 0; column < table->width; column++) {
            const char *name = csv_text(table->grid, row, column);
            names += *name && (!column || strcmp(name, csv_text(table->grid, row, column - 1)) != 0);
        }
        best = names > most ? row : best;
        most = max_size(most, names);
    }
    return best;
}

static vg_status check_rows(const csv_table *table, vg_error *error)
{
    const csv_grid *grid = table->grid;
    size_t gaps = 0;
    if (table->first >= table->end)
        return VG_FAIL(error, VG_BAD_DATA, "there are no rows of numbers");
    for (size_t row = table->first; row < table->end; row++) {
        if (csv_filled(grid, row) > table->width)
            return VG_FAIL(error, VG_BAD_DATA, "line %u has %zu cells, where other rows have %zu", grid->rows[row].line,
                           csv_filled(grid, row), table->width);
        if (table->kinds[0] == CELL_DATE && csv_at(grid, row, 0).kind != CELL_DATE &&
            (row == table->first || row + 1 == table->end))
            return VG_FAIL(error, VG_BAD_DATA,
                           "line %u begins with '%.40s', where other rows have a date; if it is not data, remove it%s",
                           grid->rows[row].line, csv_text(grid, row, 0),
                           row == table->first ? " or give --header yes" : "");
        gaps += row > table->first && grid->rows[row].after_gap;
    }
    if (gaps)
        vg_notes_add(table->options->notes,
                     "%s: passed over empty rows in %zu place%s; the rows around them are joined", table->name, gaps,
                     gaps > 1 ? "s" : "");
    return VG_OK;
}

vg_status csv_find_table(csv_table *table, vg_error *error)
{
    const csv_grid *grid = table->grid;
    table->width = usual_width(grid);
    table->end = grid->row_count;
    if (!grid->row_count)
        return VG_FAIL(error, VG_BAD_DATA, "the file is empty");
    if (!table->width)
        return VG_FAIL(error, VG_BAD_DATA, "there are no rows of numbers; line %u begins with '%.40s'",
                       grid->rows[table->end - 1].line, csv_text(grid, table->end - 1, 0));
    if (table->width > VG_MAX_WIDTH)
        return VG_FAIL(error, VG_LIMIT, "%zu columns is past the limit of %d", table->width, VG_MAX_WIDTH);
    if (!(table->kinds = malloc(table->width)))
        return out_of_memory(error, "the table");
    vg_status status = find_kinds(table, error);
    if (status)
        return status;
    table->first = first_data_row(table);
    if (table->first == table->end)
        return VG_FAIL(error, VG_BAD_DATA, "no column holds mostly numbers");
    leave_out_footer(table);
    if ((status = find_header(table, error)) || (status = find_kinds(table, error)))
        return status;
    if (table->options->series && (status = csv_leave_out_totals(table, error)))
        return status;
    table->best_names = best_names(table);
    if (table->first > 1 || table->names)
        vg_notes_add(table->options->notes, "%s: the numbers begin at line %u", table->name,
                     grid->rows[min_size(table->first, table->end - 1)].line);
    return check_rows(table, error);
}

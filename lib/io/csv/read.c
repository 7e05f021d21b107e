/* CSV text to an array. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/errors.h"
#include "base/memory.h"
#include "io/batch/draft.h"
#include "io/bytes.h"
#include "io/csv/csv.h"

static const size_t MAX_CSV_BYTES = ((size_t)1 << 31) - 1;

/* Takes a byte-order mark, and Excel's line "sep=;" but for its end. Returns that delimiter, or 0. */
static char take_prologue(byte_span *text)
{
    byte_span taken;
    if (span_starts_with(*text, "\xef\xbb\xbf", 3))
        span_take(text, 3, &taken);
    if (!span_starts_with(*text, "sep=", 4) || !span_take(text, 5, &taken))
        return 0;
    return (char)taken.data[4];
}

static vg_status check_text(byte_span text, vg_error *error)
{
    if (!text.size)
        return VG_FAIL(error, VG_BAD_DATA, "the file is empty");
    if (text.size > MAX_CSV_BYTES)
        return VG_FAIL(error, VG_LIMIT, "the limit for CSV is 2 GiB; save it as NPY");
    if (span_starts_with(text, "\xff\xfe", 2) || span_starts_with(text, "\xfe\xff", 2))
        return VG_FAIL(error, VG_UNSUPPORTED, "the text is UTF-16; save it as CSV in UTF-8");
    if (span_starts_with(text, "PK\3\4", 4))
        return VG_FAIL(error, VG_UNSUPPORTED, "this is a zip, as .xlsx, .npz and .pt files are; save it as CSV or NPY");
    if (span_starts_with(text, "version https://git-lfs", 23))
        return VG_FAIL(error, VG_BAD_DATA, "this is a Git LFS pointer; fetch the file itself with 'git lfs pull'");
    if (memchr(text.data, 0, text.size))
        return VG_FAIL(error, VG_BAD_DATA, "this is neither CSV text nor an NPY array");
    return VG_OK;
}

/* Whether each row of numbers could be one number that was cut at its decimal comma, and whether one shows it. */
static bool may_be_cut(const csv_grid *grid, size_t first, bool *shown)
{
    bool any = false;
    for (size_t row = first; row < grid->row_count; row++) {
        const csv_cell whole = csv_at(grid, row, 0), fraction = csv_at(grid, row, 1);
        const char *digits = csv_text(grid, row, 1);
        if (whole.kind != CELL_NUMBER && grid->rows[row].count == 1)
            continue;
        if (whole.kind != CELL_NUMBER || whole.mark || whole.is_truth || grid->rows[row].count > 2)
            return false;
        if (grid->rows[row].count == 2 &&
            (fraction.kind != CELL_NUMBER || fraction.mark || *digits < '0' || *digits > '9'))
            return false;
        any |= grid->rows[row].count == 2;
        *shown |= (digits[0] == '0' && digits[1]) || (whole.value == 0 && signbit(whole.value) && fraction.value > 0);
    }
    return any;
}

/* Lines such as 12,5 are one column or two. */
static vg_status is_one_column(const csv_grid *grid, const vg_array_options *options, bool *one, vg_error *error)
{
    size_t first = 0;
    while (first < grid->row_count && csv_at(grid, first, 0).kind != CELL_NUMBER)
        first++;
    bool shown = false;
    *one = false;
    if (grid->delimiter != ',' || options->decimal == VG_DECIMAL_POINT || (first && csv_filled(grid, first - 1) > 1) ||
        !may_be_cut(grid, first, &shown))
        return VG_OK;
    const bool has_one_name = first && !grid->rows[first].after_gap && !grid->rows[first - 1].comment;
    if (options->square)
        *one = first + 1 == grid->row_count;
    else if (options->decimal == VG_DECIMAL_COMMA || (options->width < 2 && (shown || has_one_name)))
        *one = true;
    else if (options->width < 2 && !options->columns)
        return VG_FAIL(error, VG_BAD_DATA,
                       "from line %u, the commas could part two columns or be decimal commas; say which with --decimal "
                       "point or --decimal comma",
                       grid->rows[first].line);
    return VG_OK;
}

static vg_status split(byte_span text, const vg_array_options *options, csv_grid *grid, vg_error *error)
{
    const char stated = take_prologue(&text), *characters = (const char *)text.data;
    bool one_column = false;
    vg_status status = check_text(text, error);
    if (!status)
        status =
            csv_split(characters, text.size, stated ? stated : csv_find_delimiter(characters, text.size), grid, error);
    if (!status && !stated)
        status = is_one_column(grid, options, &one_column, error);
    if (status || !one_column)
        return status;
    csv_grid_free(grid);
    return csv_split(characters, text.size, ';', grid, error);
}

typedef struct {
    size_t row, column;
    bool found;
} place;

static vg_status refuse_cell(const csv_table *table, place at, const char *problem, vg_error *error)
{
    return VG_FAIL(error, VG_BAD_DATA, "line %u, %s: '%.60s' %s", table->grid->rows[at.row].line,
                   csv_column_label(table, at.column).text, csv_text(table->grid, at.row, at.column), problem);
}

/* Where blanks part the cells, a short row does not show which cell it lacks. */
static bool is_gap(const csv_grid *grid, place at)
{
    const csv_cell cell = csv_at(grid, at.row, at.column);
    return cell.kind == CELL_MISSING ? isfinite(cell.value) : cell.kind == CELL_EMPTY && grid->delimiter != ' ';
}

static vg_status refuse_non_number(const csv_table *table, place at, vg_error *error)
{
    const csv_row *row = &table->grid->rows[at.row];
    const cell_kind kind = csv_at(table->grid, at.row, at.column).kind;
    if (at.column >= row->count)
        return VG_FAIL(error, VG_BAD_DATA, "line %u ends after %u of %zu cells", row->line, row->count, table->width);
    const char *problem =
        kind == CELL_MISSING ? "is not a finite number" : "is not a plain number, such as -1.5 or 2e-3";
    const bool may_be_header = at.row == table->first && table->names == table->first;
    refuse_cell(table, at, kind == CELL_EMPTY ? "is empty" : problem, error);
    if (table->options->series && is_gap(table->grid, at))
        error_append(error, GAPS_ADVICE);
    else if (table->options->series && kind == CELL_TEXT && !may_be_header)
        error_append(error, "; mend it or remove the row, or if it marks a gap, write NA and give --gaps");
    else
        error_append(error, "; mend it%s",
                     may_be_header ? ", or give --header yes if the line is a header" : " or remove the row");
    return VG_BAD_DATA;
}

/* Checks that each chosen cell is a number, and that all have one decimal mark. */
static vg_status find_decimal_comma(const csv_table *table, bool *comma, vg_error *error)
{
    place marks[MARK_KINDS] = {0}; /* the first of each */
    for (size_t row = table->first; row < table->end; row++)
        for (size_t i = 0; i < table->chosen_count; i++) {
            const place at = {row, table->chosen[i], true};
            const csv_cell cell = csv_at(table->grid, row, at.column);
            if (cell.kind != CELL_NUMBER && !(table->options->keep_gaps && is_gap(table->grid, at)))
                return refuse_non_number(table, at, error);
            if (!marks[cell.mark].found)
                marks[cell.mark] = at;
        }
    const vg_decimal stated = table->options->decimal;
    *comma = stated ? stated == VG_DECIMAL_COMMA : marks[MARK_COMMA].found && !marks[MARK_POINT].found;
    if (marks[*comma ? MARK_POINT : MARK_COMMA].found)
        return refuse_cell(table, marks[*comma ? MARK_POINT : MARK_COMMA],
                           *comma ? "has a decimal point, where a comma is expected"
                                  : "has a decimal comma, where a point is expected",
                           error);
    const place unsure = marks[MARK_COMMA_UNSURE].found || table->grid->delimiter != ';' ? marks[MARK_COMMA_UNSURE]
                                                                                         : marks[MARK_POINT_UNSURE];
    if (!stated && !marks[MARK_POINT].found && !marks[MARK_COMMA].found && unsure.found)
        return refuse_cell(table, unsure,
                           "could have a decimal mark or a thousands mark; give --decimal point or --decimal comma",
                           error);
    return VG_OK;
}

/* In a file of one column, an empty line is an empty cell, unless the whole file is spaced out. */
static size_t gaps_above(const csv_table *table, size_t row)
{
    const csv_row *rows = table->grid->rows;
    if (!table->options->keep_gaps || table->width > 1 || row == table->first || !rows[row].after_gap)
        return 0;
    const bool is_spaced = table->end - table->first > 2 &&
                           rows[table->end - 1].line - rows[table->first].line == 2 * (table->end - 1 - table->first) &&
                           rows[table->first + 1].after_gap && rows[table->end - 1].after_gap;
    return is_spaced ? 0 : rows[row].line - rows[row - 1].line - 1;
}

static double value_of(csv_cell cell, bool comma)
{
    if (cell.kind != CELL_NUMBER)
        return NAN;
    const bool has_thousands = cell.mark == (comma ? MARK_POINT_UNSURE : MARK_COMMA_UNSURE);
    return has_thousands ? round(1000 * cell.value) : cell.value;
}

static vg_status gather(const csv_table *table, vg_array *array, vg_error *error)
{
    bool comma = false;
    const vg_status status = find_decimal_comma(table, &comma, error);
    if (status)
        return status;
    size_t rows = 0;
    for (size_t row = table->first; row < table->end; row++)
        rows += gaps_above(table, row) + 1;
    double *value = new_doubles(rows, table->chosen_count);
    if (!value)
        return out_of_memory(error, "the table");
    *array = (vg_array){.rank = 2, .shape = {rows, table->chosen_count}, .values = value, .integers = true};
    for (size_t step = table->first; step < table->end; step++) {
        const size_t row = table->newest_first ? table->end - 1 - (step - table->first) : step;
        for (size_t gaps = gaps_above(table, step); gaps; gaps--)
            *value++ = NAN;
        for (size_t i = 0; i < table->chosen_count; i++, value++) {
            *value = value_of(csv_at(table->grid, row, table->chosen[i]), comma);
            array->integers = array->integers && !(*value > floor(*value));
        }
    }
    if (comma)
        vg_notes_add(table->options->notes, "%s: read with decimal commas", table->name);
    return VG_OK;
}

vg_status vg_array_parse_csv(const char *name, const char *text, size_t length, const vg_array_options *options,
                             vg_array *array, vg_error *error)
{
    *array = (vg_array){0};
    const vg_array_options defaults = {0};
    csv_grid grid = {0};
    csv_table table = {.grid = &grid, .name = name, .options = options ? options : &defaults};
    vg_status status = split((byte_span){(const unsigned char *)text, length}, table.options, &grid, error);
    if (!status)
        status = csv_find_table(&table, error);
    if (!status)
        status = csv_choose_columns(&table, error);
    if (!status && table.options->series)
        status = csv_find_order(&table, error);
    if (!status)
        status = gather(&table, array, error);
    free(table.kinds);
    free(table.chosen);
    csv_grid_free(&grid);
    return failure_in(name, status, error);
}

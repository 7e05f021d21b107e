/* CSV as people save it, in stages: text to a grid of cells, the table within the grid, its columns, their values.
 * Messages do not name the file; vg_array_parse_csv does. */
#ifndef IO_CSV_CSV_H
#define IO_CSV_CSV_H

#include "vegrad/array.h"

typedef enum {
    CELL_EMPTY,
    CELL_NUMBER,
    CELL_MISSING, /* nan, n/a, #DIV/0!; and inf, whose value is infinite */
    CELL_SPOILT,  /* a number with something around it: 12 kg, (1.5) */
    CELL_DATE,
    CELL_TEXT,
    CELL_KINDS
} cell_kind;

/* What a number's spelling shows of the file's decimal mark. In 1.234 and 1,234 the mark may part thousands. */
typedef enum { MARK_NONE, MARK_POINT, MARK_COMMA, MARK_POINT_UNSURE, MARK_COMMA_UNSURE, MARK_KINDS } decimal_mark;

typedef struct {
    double value;  /* of a number, with an unsure mark read as decimal */
    uint32_t text; /* where it starts in the grid's `text` */
    uint8_t kind;  /* cell_kind */
    uint8_t mark;  /* decimal_mark */
    bool is_truth; /* a number that is spelt True or False */
} csv_cell;

/* Sets all but `text`. */
csv_cell csv_classify(const char *text);

typedef struct {
    uint32_t first, count; /* its cells */
    uint32_t line;         /* from 1 */
    bool after_gap;        /* an empty row stands above it */
    bool comment;
} csv_row;

/* The rows that are not empty. */
typedef struct {
    char delimiter; /* ' ' stands for any run of blanks */
    size_t row_count;
    csv_row *rows;
    csv_cell *cells;
    char *text;
} csv_grid;

char csv_find_delimiter(const char *text, size_t length);
/* `length` is below 2³¹. */
vg_status csv_split(const char *text, size_t length, char delimiter, csv_grid *grid, vg_error *error);
void csv_grid_free(csv_grid *grid);

/* Past its end, a row has empty cells. */
static inline csv_cell csv_at(const csv_grid *grid, size_t row, size_t column)
{
    return column < grid->rows[row].count ? grid->cells[grid->rows[row].first + column] : (csv_cell){0};
}

static inline const char *csv_text(const csv_grid *grid, size_t row, size_t column)
{
    return grid->text + csv_at(grid, row, column).text;
}

/* How many cells a row has, without the empty ones at its end. */
size_t csv_filled(const csv_grid *grid, size_t row);
/* Whether `text` is one of `words`, which stand between bars ("|nan|inf|"), in any letter case. */
bool csv_is_one_of(const char *text, const char *words);

typedef struct {
    const csv_grid *grid;
    const char *name; /* the file's, for notes */
    const vg_array_options *options;
    size_t names, first, end; /* rows: those from `names` to `first` head the columns, and the rest hold data */
    size_t best_names;        /* the one of those that names them best */
    size_t width;
    uint8_t *kinds; /* (width): the cell_kind that prevails in each column */
    size_t chosen_count, *chosen;
    bool newest_first;
    bool had_totals; /* a row that is labelled so has been left out */
} csv_table;

/* These fill in the rest of a table that has the first three fields; the caller frees `kinds` and `chosen`. */
vg_status csv_find_table(csv_table *table, vg_error *error);
vg_status csv_leave_out_totals(csv_table *table, vg_error *error);
vg_status csv_find_order(csv_table *table, vg_error *error);
vg_status csv_choose_columns(csv_table *table, vg_error *error);

/* A column's name, or "". */
const char *csv_column_name(const csv_table *table, size_t column);

/* Whether one of its names is among `words`, as in csv_is_one_of. */
bool csv_is_named(const csv_table *table, size_t column, const char *words);

/* "column 'load'" or "column 2", for messages. */
typedef struct {
    char text[80];
} csv_label;
csv_label csv_column_label(const csv_table *table, size_t column);

#endif

/* Tells a last row of totals or means from data by its arithmetic, whatever its label. */
#include <math.h>
#include <string.h>

#include "io/csv/csv.h"

#define TOTALS_ADVICE "; give --totals yes to leave it out, or --totals no if it is data"

enum { FEWEST_ROWS = 5, ROWS_FOR_ROUNDING = 8 };
static const double UNLIKELY = 1e-4, SUSPECT = 0.02; /* chances of a coincidence: proof, and cause to ask */
static const double NO_EVIDENCE = 0.5;

static bool is_scaled(csv_cell cell, bool thousands)
{
    return thousands && (cell.mark == MARK_POINT_UNSURE || cell.mark == MARK_COMMA_UNSURE);
}

static double value_at(const csv_table *table, size_t row, size_t column, bool thousands)
{
    const csv_cell cell = csv_at(table->grid, row, column);
    if (cell.kind != CELL_NUMBER)
        return NAN;
    return is_scaled(cell, thousands) ? 1000 * cell.value : cell.value;
}

/* The last decimal place of the column's last rows; 0 for whole numbers, which are exact. */
static double last_place(const csv_table *table, size_t column, bool thousands)
{
    size_t places = 0;
    for (size_t row = table->end; row-- > table->first && row + ROWS_FOR_ROUNDING >= table->end;) {
        const csv_cell cell = csv_at(table->grid, row, column);
        const char *mark = strrchr(csv_text(table->grid, row, column),
                                   cell.mark == MARK_COMMA || cell.mark == MARK_COMMA_UNSURE ? ',' : '.');
        const size_t digits = mark && cell.mark && !is_scaled(cell, thousands) ? strspn(mark + 1, "0123456789") : 0;
        places = digits > places ? digits : places;
    }
    return places ? pow(10, -(double)places) : 0;
}

/* The rows above the last, in one column. */
typedef struct {
    double count, sum, size, lowest, highest;
    double nearest; /* the least distance from the last row's value */
} summary;

static summary summarise(const csv_table *table, size_t column, bool thousands, double last)
{
    summary above = {.lowest = INFINITY, .highest = -INFINITY, .nearest = INFINITY};
    for (size_t row = table->first; row + 1 < table->end; row++) {
        const double value = value_at(table, row, column, thousands);
        if (isnan(value))
            continue;
        above.count++;
        above.sum += value;
        above.size += fabs(value);
        above.lowest = fmin(above.lowest, value);
        above.highest = fmax(above.highest, value);
        above.nearest = fmin(above.nearest, fabs(value - last));
    }
    return above;
}

/* How likely data is to end so near the sum or the mean of the rows above; NaN where it is near neither. */
static double chance_of_match(const csv_table *table, size_t column, bool thousands, bool *has_sum)
{
    const double last = value_at(table, table->end - 1, column, thousands);
    const summary above = summarise(table, column, thousands, last);
    const double count = above.count, range = above.highest - above.lowest;
    const double beyond = fmax(last - above.highest, above.lowest - last);
    const double place = last_place(table, column, thousands), step = place != 0 ? place : 1;
    const double rounding = place * sqrt(count) + 1e-9 * above.size;
    const bool is_sum = fabs(last - above.sum) <= rounding;
    const bool is_mean = fabs(last - above.sum / count) <= place / 2 + rounding / count;
    *has_sum |= is_sum;
    if (is_sum && beyond > range / 2 + rounding)
        return UNLIKELY;
    /* A whole period of a wave ends at its mean, where it has been before, and may sum to zero. */
    const bool may_be_wave = above.nearest <= place / 2 + 1e-9 * range || fabs(last) <= place;
    if ((is_sum && fabs(last) <= rounding) || (!is_sum && is_mean && may_be_wave && table->kinds[0] != CELL_TEXT))
        return range > 0 ? NO_EVIDENCE : 1;
    /* Sums of signed data are spread √count times as widely as the data, which seldom ends on a new extreme. */
    const double of_extreme = beyond > 0 ? fmin(1, 2 / count) : 1;
    if (is_sum)
        return fmin(1, 2 * fmax(2 * fabs(last - above.sum), step) / (range * sqrt(count))) * of_extreme;
    return is_mean ? fmin(1, 4 * step / range) : NAN;
}

static double chance_of_row(const csv_table *table, bool thousands)
{
    double chance = 1;
    bool has_sum = false;
    for (size_t column = 0; column < table->width && !isnan(chance); column++)
        if (table->kinds[column] == CELL_NUMBER && csv_at(table->grid, table->end - 1, column).kind == CELL_NUMBER)
            chance *= chance_of_match(table, column, thousands, &has_sum);
    /* Waves may also come upon their means for the first time, so without labels those are no proof. */
    return chance < SUSPECT && !has_sum && table->kinds[0] != CELL_TEXT ? SUSPECT : chance;
}

/* The first cell is empty in the last row alone. */
static bool lacks_label(const csv_table *table)
{
    for (size_t row = table->first; row < table->end; row++)
        if ((csv_at(table->grid, row, 0).kind == CELL_EMPTY) != (row + 1 == table->end))
            return false;
    return true;
}

vg_status csv_leave_out_totals(csv_table *table, vg_error *error)
{
    const vg_totals stated = table->options->totals;
    if (stated == VG_TOTALS_ABSENT || table->end < table->first + 3 || table->had_totals)
        return VG_OK;
    const bool is_bare = lacks_label(table), has_enough = table->end - table->first >= FEWEST_ROWS;
    const uint32_t line = table->grid->rows[table->end - 1].line;
    const double chance = fmin(chance_of_row(table, false), chance_of_row(table, true));
    if (stated == VG_TOTALS_PRESENT || (is_bare ? chance < 1 : chance <= UNLIKELY && has_enough)) {
        vg_notes_add(table->options->notes, "%s: left out line %u, which holds the totals or means of the rows above",
                     table->name, line);
        table->end--;
    } else if (is_bare && table->kinds[0] == CELL_TEXT) {
        return VG_FAIL(error, VG_BAD_DATA, "line %u alone has no label" TOTALS_ADVICE, line);
    } else if (chance <= SUSPECT && has_enough) {
        return VG_FAIL(error, VG_BAD_DATA,
                       "line %u equals the sum or the mean of the rows above, perhaps by chance" TOTALS_ADVICE, line);
    }
    return VG_OK;
}

/* How much of a product is rounding. Each step adds an error of about ε to every entry, and later steps carry that
 * error as they carry the product. Where they cancel the product but not the error, digits are lost. So *error rows*
 * are pulled along under the product's own, and get random errors of that size at each step.
 *
 * One row shows whether errors grow. To measure them takes several, since each is one sample, and one row more, that
 * starts afresh at each step: once pulled it has the size of the terms that the step summed, which sets its error.
 *
 * A graph that takes a whole sequence has no steps to add errors at. There each error row starts as a random sum of
 * the product's rows. After the pull it would still be that sum, but for rounding, so the difference is the error. */
#ifndef FLOW_ROUNDING_H
#define FLOW_ROUNDING_H

#include "linalg/rows.h"

enum { ROWS_TO_DETECT = 1, ROWS_TO_MEASURE = 7 };

typedef struct {
    size_t count; /* of rows under the product's: 0, or one of those two */
    double *noise;
    uint64_t draws;
    bool has_begun; /* small whole numbers multiply exactly */
    bool compares;  /* the rows are such differences */
} rounding;

/* For products of up to (product_rows, width). False if memory ran out. Free `noise`. */
bool rounding_create(rounding *r, size_t count, size_t product_rows, size_t width);

static inline rows with_error_rows(const rounding *r, rows a)
{
    a.count += a.value ? r->count : 0;
    return a;
}

/* Before each step, adds to the error rows that lie under `a`. */
void rounding_add(rounding *r, rows a);
/* For a pull with no steps: adds those sums of `a` with a `sign` of 1 before it, and of -1 after it. */
void rounding_compare(rounding *r, rows a, double sign);
/* Their mean squared length. */
double rounding_squared_error(const rounding *r, rows a);

/* Below, `error_share` is the error rows' length over a norm. */

/* Whether one error row has grown enough to start again and measure. */
bool rounding_is_suspect(const rounding *r, double error_share, size_t lag, double log10_norm);
/* The uncertainty of the logarithm, as in vg_curve. */
double rounding_uncertainty(double error_share, double at_lag_before, double log10_norm);
/* NaN if not one decimal is right. */
double rounding_digits(double log10_norm, double uncertainty);

#endif

/* Roughly how far the errors in a basis have been magnified.
 *
 * An error that tilts row i towards a later row j grows by row j's growth, over row i's. So it fades while the rows
 * keep their order, and matters only where a later row outgrows an earlier one for long: the QR method's condition of
 * integral separation. Every direction must have its row, or one outside the basis could take the lead unseen.
 *
 * Errors also pass along chains of rows. In nearly triangular networks, that was seen to double the bits. */
#ifndef DYNAMICS_ERROR_GROWTH_H
#define DYNAMICS_ERROR_GROWTH_H

#include "vegrad/base.h"

typedef struct {
    double *bits; /* (count, count), from zero: at (i, j), log2 of that tilt in units of a double's rounding error */
    double worst; /* the most that any has been, or that a pivot has lost */
} error_growth;

/* After a reduction, in which row i grew by 2^pivots[i] and its pivot lay lost[i] bits below its column. */
void error_growth_update(error_growth *e, size_t count, const double *pivots, const double *lost);

#endif

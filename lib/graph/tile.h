/* What scan.c and modes.c share. They take a tile of channels at a time through all the steps, so that its states stay
 * in cache. The states of a channel, in all rows, have one exponent. */
#ifndef GRAPH_TILE_H
#define GRAPH_TILE_H

#include <math.h>

#include "base/exponential.h"
#include "graph/transfer.h"
#include "linalg/rows_kernels.h"

enum { TILE = 64, STEPS_TO_SETTLE = 16 };

/* Returns r, where e^-x = e^-r · 2^shift. The shift is 0 unless a few such factors could underflow. */
INLINE double split_decay(double x, double *shift)
{
    const double bits = x * LOG2_E, whole = (bits + 0x1p52) - 0x1p52;
    *shift = x > 20 ? -whole : 0;
    return x > 20 ? (bits < 0x1p52 ? (bits - whole) * M_LN2 : 0) : x;
}

/* Moves the states' size into their exponents. Those far behind become zero, since subnormal numbers are slow. */
INLINE void settle_states(rows states, scratch s)
{
    rows_normalise(states, &s);
    for (size_t i = 0; i < states.count; i++) {
        double *x = row_at(states, i);
#pragma omp simd
        for (size_t w = 0; w < states.width; w++)
            x[w] = fabs(x[w]) < 0x1p-900 ? 0 : x[w];
    }
}

/* Adds a block, whose values may be of any size, to the columns of `to` from `first` on. `to` may have no memory. */
INLINE void hand_on(rows to, size_t first, rows block, scratch s)
{
    if (!to.value)
        return;
    rows_settle(block, &s);
    transfer((columns){to, (ptrdiff_t)first, 1}, (columns){block, 0, 1}, block.width, NULL);
}

#endif

/* The two changes that give units a long memory. Each takes `count` of a layer's units, or all if `units` is NULL. */
#ifndef DIAGNOSE_REMEDIES_CHANGES_H
#define DIAGNOSE_REMEDIES_CHANGES_H

#include "vegrad/network.h"

/* Chrono (Tallec and Ollivier 2018), for a cell with a gate that keeps: time scales from 2 steps to `longest`. */
void spread_time_scales(vg_layer *layer, const size_t *units, size_t count, double longest);

/* For a plain cell: the units hear no other unit, have no bias, and turn slowly in pairs. Their W_xh is multiplied by
 * `input_factor`, to keep them where φ is nearly linear. */
void rotate_slowly(vg_layer *layer, const size_t *units, size_t count, double input_factor);

#endif

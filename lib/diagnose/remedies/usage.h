/* What a network does with its units on an input, and how far a change moves its outputs. Both take up to
 * VG_REMEDY_SEQUENCES of the sequences, evenly spaced. */
#ifndef DIAGNOSE_REMEDIES_USAGE_H
#define DIAGNOSE_REMEDIES_USAGE_H

#include "vegrad/network.h"

typedef struct {
    size_t *order; /* each layer's units, the least used first; the caller frees it, after a failure too */
    double drive;  /* the rms of W_xh x in the first plain layer, or 0 for none */
} usage;

/* A unit's use is the rms of its output times the norm of the weights that read it. */
vg_status measure_usage(const vg_network *network, vg_recurrence recurrence, const vg_sequence *inputs, size_t count,
                        usage *found, vg_error *error);

/* As in vg_repair_trial. The outputs are the readout's, or the top level's h. Infinite where either overflows. */
vg_status measure_move(const vg_network *before, const vg_network *after, const vg_sequence *inputs, size_t count,
                       double *moved, vg_error *error);

#endif

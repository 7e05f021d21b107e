/* Which of a batch's sequences, and which of their steps, an analysis takes. */
#ifndef DIAGNOSE_SEQUENCES_H
#define DIAGNOSE_SEQUENCES_H

#include "base/memory.h"
#include "vegrad/system.h"

/* Where `taken` of `count` sequences are spaced evenly, the number of the one at `index`. */
static inline size_t evenly_spaced(size_t index, size_t taken, size_t count)
{
    return index * count / taken;
}

/* The steps that are not padding: at least one, if there are any. `paddings` is a vg_batch's, and may be NULL. */
static inline size_t real_steps(const vg_sequence *inputs, const size_t *paddings, size_t sequence)
{
    const size_t steps = inputs[sequence].steps;
    return steps - (paddings && steps ? min_size(paddings[sequence], steps - 1) : 0);
}

/* Such a system meets its input's first steps last. */
static inline bool runs_backward(const vg_system_info *info)
{
    return info->network && info->network->layers[info->recurrence.first].spec.backward;
}

#endif

/* A pull of many rows, with its gates merged into the weights.
 *
 * A gated cell spreads its state's adjoint over G gates, and multiplies each by its own block of weights. But
 *
 *     Σ_g (a ∘ f_g) W_g = a (Σ_g diag(f_g) W_g),
 *
 * and the sum on the right is formed once for all the rows. That saves half of an LSTM's work, and two thirds of a
 * GRU's. No cell has code for it: the factors f_g are found by replaying the cell's own pull on a row of ones. */
#ifndef LINALG_MERGED_H
#define LINALG_MERGED_H

#include "linalg/linear.h"

/* The scaled rows of a pull. The state is one or more parts of `units` columns, and `input.value` may be NULL. */
typedef struct {
    rows state, input;
} pulled_rows;

/* Doubles of scratch for linear_replay_merged, where the widest product has `columns`. */
size_t merged_scratch_size(size_t count, size_t state_size, size_t columns);

/* The scratch's journal holds a pull of `probe`, which has one row. Applies that pull to `d`, and settles the state.
 * False, with `d` as it was, if something follows the pull's products, or a column of the result is too far behind the
 * others to trust. */
bool linear_replay_merged(pulled_rows probe, size_t units, pulled_rows d, scratch s);

#endif

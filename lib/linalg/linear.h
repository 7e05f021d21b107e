/* The operations that a pull is written in. Each is linear in its rows, so the push, which is the pull's transpose,
 * needs no code of its own: run the pull with a journal in the scratch, where the operations are only noted, and then
 * replay their transposes from the last to the first. */
#ifndef LINALG_LINEAR_H
#define LINALG_LINEAR_H

#include "linalg/rows.h"

/* A matrix W, with Wᵀ as `parts` equally wide matrices side by side. */
typedef struct {
    packed as_is;
    const packed *transposed;
    size_t parts;
} linear_map;

enum { JOURNAL_ENTRIES = 32 };

/* out = a M, or out += a M, where M is the map if there is one, else the factor if there is one, else I. */
typedef struct {
    rows out, a, factor;
    linear_map map;
    bool adds;
} linear_operation;

struct journal {
    size_t count;
    linear_operation entries[JOURNAL_ENTRIES];
};

/* As their namesakes in rows.h. Only in linear_times may `out` be `a`. */
void linear_copy(rows out, rows a, scratch *s);
void linear_times(rows out, rows a, rows factor, scratch *s);
void linear_add_times(rows out, rows a, rows factor, scratch *s);
void linear_multiply(rows out, rows a, linear_map w, scratch *s);
void linear_add_multiply(rows out, rows a, linear_map w, scratch *s);

/* A block for rows in between. */
rows linear_rows(scratch *s, size_t count, size_t width);

static inline void linear_begin_journal(scratch *s, struct journal *journal)
{
    journal->count = 0;
    s->journal = journal;
}

/* Carries out a noted operation that has no map. */
void linear_apply_entrywise(const linear_operation *op, scratch *s);

/* Carries out what several scratches' journals have noted, which differ only in their blocks and factors. Each product
 * is made once for all of them, as in rows_multiply_together. */
void linear_replay_together(size_t count, scratch *scratches, double *stacked);

/* Applies the transpose of what the scratch's journal has noted, on the same blocks. */
void linear_replay_transposed(scratch *s);

#endif

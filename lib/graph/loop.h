/* A nest of loops that walks several strided views together, a strip of entries at a time. */
#ifndef GRAPH_LOOP_H
#define GRAPH_LOOP_H

#include "graph/graph.h"

enum {
    RESULT = 3, /* a loop's views are those of up to three arguments, and then the result's */
    VIEWS,
    STRIP = 512, /* the most entries in a strip */
};

typedef struct {
    dims shape;
    strided at[VIEWS];
} loop;

/* Entries offset, offset + stride, ... of each view. */
typedef struct {
    size_t count;
    ptrdiff_t offset[VIEWS], stride[VIEWS];
    size_t index[GRAPH_MAX_RANK];
} strip;

/* Reorders and merges the axes, so that strips are long and their entries close together. */
void loop_simplify(loop *l);

/* The simplified loop over x's entries as its first argument, and over a row-major array as its result. */
loop loop_over(const expr *x);

/* for (strip s = first_strip(l); s.count; next_strip(l, &s)), for a simplified loop */
strip first_strip(const loop *l);
void next_strip(const loop *l, strip *s);

strided row_major(dims shape);
/* The offset of entry number `index`, counted in row-major order. */
ptrdiff_t view_offset(dims shape, const strided *at, size_t index);

#endif

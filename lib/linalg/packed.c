#include "linalg/packed.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "base/simd.h"
#include "base/threads.h"
#include "linalg/strip.h"
#include "linalg/vector.h"

enum {
    BLOCK_ROWS = 96, /* with BLOCK_DEPTH, a block of A that stays in the level 2 cache */
    BLOCK_DEPTH = 512,
    NARROW_DEPTH = 128,       /* for narrow tiles, which need their part of a panel in the level 1 cache */
    STAYS_IN_CACHE = 1 << 16, /* entries of W */
    FEW_COLUMNS = 8,
    WORTH_SKIPPING = 192,    /* columns of W, for looking for zeros in A */
    WORTH_SHARING = 1 << 22, /* multiplications */
    SLOW_TO_READ = 1 << 17,  /* entries of W, which are worth sharing with any number of rows */
};

static size_t panel_count(const packed *w)
{
    return (w->columns + PANEL - 1) / PANEL;
}

static bool is_worth_sharing(size_t a_rows, const packed *w)
{
    return w->rows * w->columns >= SLOW_TO_READ || a_rows * w->rows * w->columns >= WORTH_SHARING;
}

size_t packed_size(size_t rows, size_t columns)
{
    return panel_count(&(packed){.columns = columns}) * rows * PANEL;
}

packed packed_in(double *memory, size_t rows, size_t columns)
{
    return (packed){.rows = rows, .columns = columns, .panels = memory, .panel_stride = rows * PANEL};
}

bool packed_create(packed *w, size_t rows, size_t columns)
{
    *w = packed_in(NULL, rows, columns);
    w->panels = new_doubles(panel_count(w), w->panel_stride);
    return w->panels != NULL;
}

/* Rows `first` to `end` of one panel. */
static void fill_strip(packed *w, size_t panel, size_t first, size_t end, const double *source, size_t down,
                       size_t across)
{
    const size_t width = min_size(PANEL, w->columns - panel * PANEL);
    double *start = w->panels + panel * w->panel_stride + first * PANEL, *out = start;
    for (size_t i = first; i < end; i++, out += PANEL) {
        const double *row = source + i * down + panel * PANEL * across;
        if (across == 1)
            memcpy(out, row, width * sizeof *out);
        else
            for (size_t j = 0; j < width; j++)
                out[j] = row[j * across];
        if (width < PANEL)
            memset(out + width, 0, (PANEL - width) * sizeof *out);
    }
    w->largest = fmax(w->largest, vector_largest((end - first) * PANEL, start));
}

/* The source is read a few of its rows at a time, from end to end. */
void packed_fill(packed *w, const double *source, size_t stride, orientation source_is)
{
    const size_t down = source_is == AS_IS ? stride : 1, across = source_is == AS_IS ? 1 : stride;
    const size_t at_once = source_is == AS_IS ? PANEL : w->rows;
    w->largest = 0;
    for (size_t first = 0; first < w->rows; first += at_once)
        for (size_t panel = 0; panel < panel_count(w); panel++)
            fill_strip(w, panel, first, min_size(first + at_once, w->rows), source, down, across);
}

typedef struct {
    packed *w;
    const packed *terms;
    size_t count;
    const double *factors;
} combination;

/* Where `count` and `width` are constants, the factors stay in registers. */
INLINE void combine_rows(const combination *c, size_t panel, size_t count, size_t width)
{
    const size_t n = c->terms->rows, rows = c->w->rows;
    const double *terms[MOST_TERMS] = {c->terms->panels}, *all_factors = c->factors;
    for (size_t k = 0; k < count; k++)
        terms[k] = c->terms[k].panels + panel * c->terms[k].panel_stride;
    double *out = c->w->panels + panel * c->w->panel_stride;
    for (size_t row = 0; row < n; row++)
        for (size_t i = row; i < rows; i += n) {
            double factors[MOST_TERMS] = {0};
            for (size_t k = 0; k < count; k++)
                factors[k] = all_factors[k * rows + i];
#pragma omp simd
            for (size_t j = 0; j < width; j++) {
                double sum = factors[0] * terms[0][row * PANEL + j];
#pragma GCC unroll 4
                for (size_t k = 1; k < count; k++)
                    sum += factors[k] * terms[k][row * PANEL + j];
                out[i * PANEL + j] = sum;
            }
        }
}

/* A product reads no more of a panel with few columns than its first FEW_COLUMNS. */
VECTORISED static void combine_panel(const combination *c, size_t panel)
{
    const bool has_few = c->w->columns - panel * PANEL <= FEW_COLUMNS;
    if (c->count == 4 && has_few)
        combine_rows(c, panel, 4, FEW_COLUMNS);
    else if (c->count == 4)
        combine_rows(c, panel, 4, PANEL);
    else if (c->count == 3)
        combine_rows(c, panel, 3, PANEL);
    else
        combine_rows(c, panel, c->count, PANEL);
}

static void combine_piece(void *context, size_t panel)
{
    combine_panel(context, panel);
}

void packed_combine(packed *w, const packed *terms, size_t count, const double *factors, size_t a_rows)
{
    combination c = {w, terms, count, factors};
    w->largest = 0;
    for (size_t k = 0; k < count; k++)
        w->largest = fmax(w->largest, terms[k].largest);
    share_pieces_if(is_worth_sharing(a_rows, w), panel_count(w), combine_piece, &c);
}

typedef struct {
    strip whole;
    const packed *w;
    size_t pieces;
} product;

/* Rows in echelon form, and rows behind ReLUs that are off, share many zeros. */
VECTORISED static void find_live_columns(strip *s, uint16_t *live)
{
    const size_t depth = s->depth;
    int64_t used[BLOCK_DEPTH] = {0}, zeros = (int64_t)depth;
    for (size_t i = 0; i < s->count && zeros > (int64_t)depth / 8; i++) {
        const double *a = s->a + i * s->a_stride;
        zeros = 0;
#pragma omp simd reduction(+ : zeros)
        for (size_t k = 0; k < depth; k++) {
            used[k] |= a[k] != 0;
            zeros += 1 - used[k];
        }
    }
    s->live = zeros > (int64_t)depth / 8 ? live : NULL;
    s->live_count = 0;
    for (size_t k = 0; s->live && k < depth; k++)
        if (used[k])
            live[s->live_count++] = (uint16_t)k;
}

/* A piece is a run of panels. Each entry's sum has one order, however the panels are divided. */
static void multiply_piece(void *context, size_t piece)
{
    const product *p = context;
    const size_t panels = panel_count(p->w), first = piece * panels / p->pieces, end = (piece + 1) * panels / p->pieces;
    strip s = p->whole;
    uint16_t live[BLOCK_DEPTH];
    const size_t depth = has_512_bit_vectors() ? BLOCK_DEPTH : NARROW_DEPTH;
    const bool is_large = p->w->rows * p->w->columns > STAYS_IN_CACHE;
    void (*const multiply_strip)(const strip *) = has_512_bit_vectors() ? multiply_strip_wide : multiply_strip_narrow;
    for (size_t row = 0; row < p->whole.count; row += BLOCK_ROWS)
        for (size_t k = 0; k < p->w->rows; k += depth) {
            s.a = p->whole.a + row * s.a_stride + k;
            s.count = min_size(BLOCK_ROWS, p->whole.count - row);
            s.depth = min_size(depth, p->w->rows - k);
            s.add = p->whole.add || k > 0;
            if (p->whole.count >= BLOCK_ROWS && p->w->columns >= WORTH_SKIPPING)
                find_live_columns(&s, live);
            for (size_t panel = first; panel < end; panel++) {
                s.b = p->w->panels + panel * p->w->panel_stride + k * PANEL;
                s.c = p->whole.c + row * s.c_stride + panel * PANEL;
                s.width = min_size(PANEL, p->w->columns - panel * PANEL);
                s.next_b = is_large && panel + 1 < end ? s.b + p->w->panel_stride : NULL;
                multiply_strip(&s);
            }
        }
}

// NOLINTNEXTLINE(readability-non-const-parameter): written through the strip
void packed_multiply(size_t count, const double *a, size_t a_stride, const packed *w, bool add, double *c,
                     size_t c_stride)
{
    product p = {.whole = {.a = a, .c = c, .a_stride = a_stride, .c_stride = c_stride, .count = count, .add = add},
                 .w = w,
                 .pieces = is_worth_sharing(count, w) ? min_size(panel_count(w), team_size()) : 1};
    share_pieces(p.pieces, multiply_piece, &p);
}

#include "linalg/gram.h"

#include <string.h>

#include "base/memory.h"
#include "base/simd.h"
#include "base/threads.h"
#include "linalg/vector.h"

enum { GROUP = 4, AT_ONCE = 2 * LANE_COUNT, PIECE_ENTRIES = 1 << 15 };

/* d_i = m_i · x for GROUP rows from `first`. Each sum has many parts, so that no addition waits for the one before. */
INLINE void dot_group(rows m, size_t first, const double *x, double d[GROUP])
{
    const double *row = row_at(m, first);
    const size_t whole = m.width - m.width % AT_ONCE;
    lanes sums[GROUP][2] = {0};
    for (size_t j = 0; j < whole; j += AT_ONCE) {
#pragma GCC unroll 4
        for (size_t i = 0; i < GROUP; i++) {
            const lanes *own = (const lanes *)(row + i * m.stride + j), *by = (const lanes *)(x + j);
            sums[i][0] += own[0] * by[0];
            sums[i][1] += own[1] * by[1];
        }
    }
#pragma GCC unroll 4
    for (size_t i = 0; i < GROUP; i++) {
        const lanes sum = sums[i][0] + sums[i][1];
        d[i] = lanes_sum(&sum);
    }
    for (size_t j = whole; j < m.width; j++)
#pragma GCC unroll 4
        for (size_t i = 0; i < GROUP; i++)
            d[i] += row[i * m.stride + j] * x[j];
}

/* y += sign · Σ d_i m_i over the same rows */
INLINE void add_group(rows m, size_t first, const double d[GROUP], double sign, double *y)
{
    const double *m0 = row_at(m, first), *m1 = m0 + m.stride, *m2 = m1 + m.stride, *m3 = m2 + m.stride;
    const double d0 = sign * d[0], d1 = sign * d[1], d2 = sign * d[2], d3 = sign * d[3];
#pragma omp simd
    for (size_t j = 0; j < m.width; j++)
        y[j] = y[j] + d0 * m0[j] + d1 * m1[j] + d2 * m2[j] + d3 * m3[j];
}

/* y += sign · Σ (m_i · x) m_i; y may be x. */
VECTORISED static void add_projections(rows m, const double *x, bool upwards, double sign, double *y)
{
    const size_t groups = m.count / GROUP;
    for (size_t g = 0; g < groups; g++) {
        const size_t first = GROUP * (upwards ? groups - 1 - g : g);
        double d[GROUP];
        dot_group(m, first, x, d);
        add_group(m, first, d, sign, y);
    }
    for (size_t i = GROUP * groups; i < m.count; i++)
        vector_add(m.width, sign * vector_dot(m.width, row_at(m, i), x), row_at(m, i), y);
}

typedef struct {
    rows m;
    const double *x;
    bool upwards;
    double *partial;
    size_t pieces;
} gram_job;

static void gram_piece(void *context, size_t index)
{
    const gram_job *job = context;
    const size_t piece = job->upwards && team_size() == 1 ? job->pieces - 1 - index : index;
    const size_t groups = (job->m.count + GROUP - 1) / GROUP, first = piece * groups / job->pieces * GROUP;
    const size_t end = min_size(job->m.count, (piece + 1) * groups / job->pieces * GROUP);
    const rows part = {end - first, job->m.width, job->m.stride, row_at(job->m, first), NULL};
    double *y = job->partial + piece * part.width;
    memset(y, 0, part.width * sizeof *y);
    add_projections(part, job->x, job->upwards, 1, y);
}

void gram_times(rows m, const double *x, bool upwards, double *y, double *partial)
{
    memset(y, 0, m.width * sizeof *y);
    const size_t pieces = min_size(GRAM_PIECES, m.count * m.width / PIECE_ENTRIES / 2 * 2);
    if (!pieces) {
        add_projections(m, x, upwards, 1, y);
        return;
    }
    share_pieces(pieces, gram_piece, &(gram_job){m, x, upwards, partial, pieces});
    for (size_t piece = 0; piece < pieces; piece++)
        vector_add(m.width, 1, partial + piece * m.width, y);
}

void remove_components(rows q, double *x)
{
    add_projections(q, x, false, -1, x);
}

VECTORISED static void add_rows(rows m, const double *u, double *y)
{
    const size_t whole = m.count - m.count % GROUP;
    for (size_t first = 0; first < whole; first += GROUP)
        add_group(m, first, u + first, 1, y);
    for (size_t i = whole; i < m.count; i++)
        vector_add(m.width, u[i], row_at(m, i), y);
}

void rows_combine(rows m, const double *u, double *y)
{
    memset(y, 0, m.width * sizeof *y);
    add_rows(m, u, y);
}

VECTORISED static void dot_rows(rows m, const double *x, double *u)
{
    const size_t whole = m.count - m.count % GROUP;
    for (size_t first = 0; first < whole; first += GROUP)
        dot_group(m, first, x, u + first);
    for (size_t i = whole; i < m.count; i++)
        u[i] = vector_dot(m.width, row_at(m, i), x);
}

void rows_dot(rows m, const double *x, double *u)
{
    dot_rows(m, x, u);
}

double rows_squared_norm(rows m)
{
    if (m.stride == m.width)
        return vector_dot(m.count * m.width, m.value, m.value);
    double sum = 0;
    for (size_t i = 0; i < m.count; i++)
        sum += vector_dot(m.width, row_at(m, i), row_at(m, i));
    return sum;
}

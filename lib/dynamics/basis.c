#include "dynamics/basis.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "linalg/eliminate.h"
#include "linalg/rows_kernels.h"
#include "linalg/vector.h"

#define SHARED_DEPTH 280.0  /* bits that a column with one exponent keeps: see rows.h */
#define SMALL_ENTRY 0x1p-46 /* beside its column, an entry this small may be noise */
#define DOUBTFUL_LOSS 30.0  /* bits */
#define TWIN_UNIT 0.7
#define TWIN_NOISE 0x1p-220  /* beside its column: far above what is dropped */
#define HARMLESS_GROWTH 80.0 /* bits of error_growth: twice as many leave that noise below rounding */

static vg_status allocate(basis *b, size_t count, size_t stride, vg_error *error)
{
    b->errors.bits = calloc(count * count + 1, sizeof(double));
    b->values = new_doubles(count + 4, stride);
    b->exponent = new_doubles(count + 1, stride);
    b->growth = new_zeros(3, count);
    b->work = new_doubles(count + 4, stride);
    b->saved = new_doubles(count + 1, stride);
    b->room = new_doubles(ELIMINATION_ROWS, stride);
    b->noise = new_doubles(1, count + stride);
    b->columns = malloc((count + stride) * sizeof(size_t));
    b->scratch = scratch_create(scratch_size(1, stride, 1, stride), true);
    if (!b->errors.bits || !b->values || !b->exponent || !b->growth || !b->work || !b->saved || !b->room || !b->noise ||
        !b->columns || !b->scratch.memory)
        return out_of_memory(error, "the Lyapunov vectors");
    b->pivots = b->growth + count;
    b->lost = b->pivots + count;
    return VG_OK;
}

vg_status basis_create(basis *b, size_t count, size_t width, size_t stride, tiny_entries tiny, vg_error *error)
{
    *b = (basis){.count = count, .width = width, .stride = stride, .unit = 1, .tiny = tiny};
    const vg_status status = allocate(b, count, stride, error);
    if (status)
        return status;
    for (size_t i = 0; i < count; i++)
        vg_random_normal(&(vg_random){.stream = VG_STREAM_PROBE + i}, 1, width, b->values + i * stride);
    memset(b->exponent, 0, stride * sizeof(double));
    return VG_OK;
}

vg_status basis_create_twin(basis *twin, const basis *b, vg_error *error)
{
    *twin = *b;
    twin->unit = TWIN_UNIT;
    twin->is_twin = true;
    twin->is_dropping = b->has_dropped;
    const vg_status status = allocate(twin, b->count, b->stride, error);
    if (status)
        return status;
    for (size_t i = 0; i < basis_block_count(b); i++)
        rows_copy(basis_block(twin, i), basis_block(b, i));
    for (size_t i = 0; i < b->count; i++) {
        double *row = twin->values + i * b->stride;
        vector_scale(b->width, TWIN_UNIT, row, row);
        twin->growth[i] = b->growth[i] - log2(TWIN_UNIT);
    }
    vg_random_normal(&(vg_random){.seed = 2, .stream = VG_STREAM_PROBE}, TWIN_NOISE, b->count + b->stride, twin->noise);
    return VG_OK;
}

void basis_free(basis *b)
{
    free(b->errors.bits);
    free(b->values);
    free(b->exponent);
    free(b->growth);
    free(b->work);
    free(b->saved);
    free(b->room);
    free(b->noise);
    free(b->columns);
    free(b->scratch.memory);
    *b = (basis){0};
}

size_t basis_block_count(const basis *b)
{
    return b->split ? b->count : min_size(b->count, 1);
}

rows basis_block(const basis *b, size_t index)
{
    return (rows){b->split ? 1 : b->count, b->width, b->stride, b->values + index * b->stride,
                  b->exponent + index * b->stride};
}

static void split(basis *b)
{
    for (size_t i = 1; !b->split && i < b->count; i++)
        memcpy(b->exponent + i * b->stride, b->exponent, b->width * sizeof(double));
    b->split = true;
}

/* Reduced rows as plain doubles, in which entries far below the pivots are zero. */
static void write_plain(const basis *b, double *out, size_t stride)
{
    for (size_t i = 0; i < b->count; i++) {
        const double *value = b->values + i * b->stride, *exponent = b->exponent + (b->split ? i * b->stride : 0);
        for (size_t j = 0; j < b->width; j++)
            out[i * stride + j] = 2 * value[j] * fading_power_of_two(exponent[j] - 1);
    }
}

/* The largest exponent in each column of a split basis. */
static void column_tops(const basis *b, double *tops)
{
    memcpy(tops, b->exponent, b->width * sizeof *tops);
    for (size_t i = 1; i < b->count; i++) {
        const double *exponent = b->exponent + i * b->stride;
        for (size_t j = 0; j < b->width; j++)
            tops[j] = exponent[j] > tops[j] ? exponent[j] : tops[j];
    }
}

static void join(basis *b)
{
    if (!b->split)
        return;
    double *tops = b->work;
    column_tops(b, tops);
    for (size_t i = 0; i < b->count; i++) {
        const rows row = basis_block(b, i);
        for (size_t j = 0; j < row.width; j++)
            row.value[j] *= fading_power_of_two(row.exponent[j] - tops[j]);
    }
    memcpy(b->exponent, tops, b->width * sizeof *tops);
    b->split = false;
}

VECTORISED static void perturb_entries(rows a, const double *noise)
{
    for (size_t i = 0; i < a.count; i++) {
        double *x = row_at(a, i);
#pragma omp simd
        for (size_t j = 0; j < a.width; j++)
            x[j] += a.exponent[j] > -INFINITY ? noise[i + j] : 0;
    }
}

/* Books an elimination, whose `pivots` and `lost` are set. */
static void record_growth(basis *b)
{
    for (size_t i = 0; i < b->count; i++)
        b->growth[i] += b->pivots[i];
    if (b->has_dropped && !b->is_twin && !basis_may_miss_entries(b))
        error_growth_update(&b->errors, b->count, b->pivots, b->lost);
}

bool basis_may_miss_entries(const basis *b)
{
    return b->has_dropped && (b->count < b->width || b->errors.worst > HARMLESS_GROWTH);
}

/* Multiplies column j by 2^(sign·weights[j]). A weight of -inf clears its column. */
static void weigh(basis *b, const double *weights, double sign)
{
    for (size_t i = 0; weights && i < basis_block_count(b); i++) {
        const rows block = basis_block(b, i);
        for (size_t j = 0; j < block.width; j++)
            if (weights[j] > -INFINITY)
                block.exponent[j] += sign * weights[j];
            else if (sign > 0)
                rows_zero(rows_columns(block, j, 1));
    }
}

/* The shared path: elimination in plain doubles. */

/* The sizes of each column's entries. */
typedef struct {
    double *largest, *smallest, *smallest_nonzero;
} extremes;

/* out = a ∘ scale */
VECTORISED static void align(rows a, const double *scale, double *out, extremes e)
{
    for (size_t j = 0; j < a.width; j++) {
        e.largest[j] = 0;
        e.smallest[j] = e.smallest_nonzero[j] = INFINITY;
    }
    for (size_t i = 0; i < a.count; i++, out += a.width) {
        const double *x = row_at(a, i);
#pragma omp simd
        for (size_t j = 0; j < a.width; j++) {
            const double size = fabs(x[j] * scale[j]), unless_zero = size > 0 ? size : INFINITY;
            out[j] = x[j] * scale[j];
            e.largest[j] = size > e.largest[j] ? size : e.largest[j];
            e.smallest[j] = size < e.smallest[j] ? size : e.smallest[j];
            e.smallest_nonzero[j] = unless_zero < e.smallest_nonzero[j] ? unless_zero : e.smallest_nonzero[j];
        }
    }
}

/* An elimination whose U waits in the basis's workspace. */
typedef struct {
    double top;       /* column j was multiplied by 2^(exponent[j] - top), but by no less than 2^-SHARED_DEPTH */
    double lost_bits; /* the most that a pivot lies below its column; infinite where plain doubles do not suffice */
    bool has_small_entry, has_zero_entry; /* beside the rest of its column */
} factorisation;

/* What is left of a column's exponent after that, which is 0 or less. Such a column must not hold a pivot. */
static double exponent_left(const basis *b, const factorisation *lu, size_t j)
{
    const double left = b->exponent[j] - lu->top + SHARED_DEPTH;
    return left < 0 ? left : 0;
}

static factorisation factorise(basis *b)
{
    const size_t n = b->width;
    factorisation lu = {.top = -INFINITY, .lost_bits = INFINITY};
    for (size_t j = 0; j < n; j++)
        lu.top = b->exponent[j] > lu.top ? b->exponent[j] : lu.top;
    if (b->split || b->count < 2 || lu.top == -INFINITY)
        return lu;
    double *scale = b->work + b->count * n;
    size_t candidates = 0;
    for (size_t j = 0; j < n; j++) {
        scale[j] = fading_power_of_two(b->exponent[j] - lu.top - exponent_left(b, &lu, j));
        candidates += exponent_left(b, &lu, j) == 0;
    }
    if (candidates < b->count)
        return lu;
    const extremes e = {scale + n, scale + 2 * n, scale + 3 * n};
    align(basis_block(b, 0), scale, b->work, e);
    for (size_t j = 0; j < n; j++) {
        lu.has_small_entry |= e.smallest_nonzero[j] < SMALL_ENTRY * e.largest[j];
        lu.has_zero_entry |= e.smallest[j] == 0 && e.largest[j] > 0;
    }
    if (!eliminate(rows_of(b->work, b->count, n), b->unit, b->pivots, b->columns, b->room))
        return lu;
    double most = 0;
    for (size_t i = 0; i < b->count; i++) {
        if (exponent_left(b, &lu, b->columns[i]) < 0)
            return lu;
        b->lost[i] = log2(e.largest[b->columns[i]] / b->pivots[i]);
        b->pivots[i] = lu.top + log2(b->pivots[i]);
        most = b->lost[i] > most ? b->lost[i] : most;
    }
    lu.lost_bits = most;
    return lu;
}

/* Replaces the rows by U. Returns its depth: the bits from a pivot down to the smallest entry. */
static double adopt(basis *b, const factorisation *lu)
{
    double *u = b->work, lowest = 0;
    if (b->stride == b->width) {
        b->work = b->values;
        b->values = u;
    } else {
        rows_copy(basis_block(b, 0), rows_of(u, b->count, b->width));
    }
    for (size_t j = 0; j < b->width; j++) {
        b->exponent[j] = exponent_left(b, lu, j);
        lowest = b->exponent[j] > -INFINITY && b->exponent[j] < lowest ? b->exponent[j] : lowest;
    }
    b->doubtful |= lu->has_small_entry || lu->lost_bits > DOUBTFUL_LOSS;
    record_growth(b);
    return -log2(vector_smallest_nonzero(b->count * b->width, u)) - lowest;
}

/* The split path: the same elimination with an exponent for each entry. */

/* y += factor · 2^shift · x. A sum that cancels exactly is noise like any other, and must not pass for a true zero. */
VECTORISED static void add_row(rows y, rows x, double factor, double shift)
{
#pragma omp simd
    for (size_t j = 0; j < y.width; j++) {
        const double old = y.exponent[j], added = x.exponent[j] + shift, larger = old > added ? old : added;
        const double sum =
            y.value[j] * fading_power_of_two(old - larger) + factor * x.value[j] * fading_power_of_two(added - larger);
        y.value[j] = sum == 0 && larger > -INFINITY ? 0x1p-53 : sum;
        y.exponent[j] = larger;
    }
}

/* Divides row i by its largest entry, and returns that column; or the width, if the row is zero. */
static size_t take_pivot(basis *b, size_t i)
{
    const rows row = basis_block(b, i);
    rows_normalise(row, &b->scratch);
    size_t pivot = 0;
    for (size_t j = 1; j < row.width; j++)
        if (row.exponent[j] > row.exponent[pivot] ||
            (row.exponent[j] == row.exponent[pivot] && fabs(row.value[j]) > fabs(row.value[pivot])))
            pivot = j;
    const double value = row.value[pivot], exponent = row.exponent[pivot];
    if (value == 0)
        return row.width;
    b->pivots[i] = exponent + log2(fabs(value) / b->unit);
    vector_scale(row.width, b->unit / value, row.value, row.value);
    for (size_t j = 0; j < row.width; j++)
        row.exponent[j] -= exponent;
    return pivot;
}

/* Returns the depth, as above. */
static double eliminate_split(basis *b)
{
    split(b);
    for (size_t i = 0; i < b->count; i++)
        rows_normalise(basis_block(b, i), &b->scratch);
    double *tops = b->work, lowest = 0;
    column_tops(b, tops);
    for (size_t i = 0; i < b->count; i++) {
        const size_t pivot = take_pivot(b, i);
        if (pivot == b->width) {
            b->count = i; /* the rows are random, so the later ones lie in the same span */
            break;
        }
        b->lost[i] = tops[pivot] - b->pivots[i];
        const rows row = basis_block(b, i);
        for (size_t j = 0; j < row.width; j++)
            lowest = row.value[j] != 0 && row.exponent[j] < lowest ? row.exponent[j] : lowest;
        for (size_t r = i + 1; r < b->count; r++) {
            const rows later = basis_block(b, r);
            if (later.value[pivot] == 0)
                continue;
            int shift;
            const double factor = frexp(-later.value[pivot] / row.value[pivot], &shift);
            add_row(later, row, factor, later.exponent[pivot] + shift);
            later.value[pivot] = 0;
            later.exponent[pivot] = -INFINITY;
        }
    }
    b->doubtful |= b->count > 1;
    record_growth(b);
    return 2 - lowest;
}

/* Gives reduced rows the kind of exponents that this depth calls for. */
static void fit_exponents(basis *b, double depth)
{
    b->is_dropping = depth >= SHARED_DEPTH && b->count > 1 && b->tiny == TINY_DROPPED;
    b->has_dropped |= b->is_dropping;
    b->doubtful |= b->is_dropping;
    if (depth < SHARED_DEPTH || b->is_dropping)
        join(b);
    else
        split(b);
    const bool settled = !b->split && b->count == b->width; /* each column holds a pivot */
    for (size_t i = 0; !settled && i < basis_block_count(b); i++)
        rows_settle(basis_block(b, i), &b->scratch);
}

void basis_reduce(basis *b, const double *weights, double depth)
{
    if (b->is_dropping && b->is_twin)
        perturb_entries(basis_block(b, 0), b->noise);
    weigh(b, weights, 1);
    const factorisation lu = factorise(b);
    fit_exponents(b, depth + (isfinite(lu.lost_bits) ? adopt(b, &lu) : eliminate_split(b)));
    weigh(b, weights, -1);
}

static rows saved_rows(const basis *b)
{
    return (rows){b->count, b->width, b->width, b->saved, b->saved + b->count * b->width};
}

void basis_save(basis *b)
{
    rows_copy(saved_rows(b), basis_block(b, 0));
}

double basis_reduce_or_restore(basis *b, double tolerated_bits)
{
    const factorisation lu = factorise(b);
    const double lost_bits = lu.has_small_entry || lu.has_zero_entry ? INFINITY : lu.lost_bits;
    if (lost_bits <= tolerated_bits)
        fit_exponents(b, adopt(b, &lu));
    else
        rows_copy(basis_block(b, 0), saved_rows(b));
    return lost_bits;
}

vg_status basis_measure(basis *b, double *log2_distances, vg_error *error)
{
    basis_reduce(b, NULL, 0);
    if (!b->count)
        return VG_OK;
    write_plain(b, b->work, b->width);
    const vg_status status = matrix_row_distances(b->count, b->width, b->work, log2_distances, error);
    for (size_t i = 0; i < b->count; i++)
        log2_distances[i] = b->growth[i] + log2(log2_distances[i]);
    return status;
}

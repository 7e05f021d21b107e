/* Each point's stability and time scales, and the principal components in which to draw them. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "dynamics/fixed_points.h"
#include "linalg/vector.h"

enum { POWER_STEPS = 40 };

/* An eigenvalue this near to the unit circle lies on it. */
#define ON_CIRCLE 1e-7
/* A slow point always has an eigenvalue of 1, but its place is known less well. */
#define ON_CIRCLE_IF_SLOW 1e-4

const char *vg_point_kind_name(vg_point_kind kind)
{
    static const char *const names[VG_POINT_KIND_COUNT] = {"stable", "marginal", "saddle", "unstable", "slow"};
    return kind < VG_POINT_KIND_COUNT ? names[kind] : NULL;
}

static int compare(double a, double b)
{
    return (a > b) - (a < b);
}

static int by_falling_modulus(const void *a, const void *b)
{
    const double *x = a, *y = b;
    const int order = compare(hypot(y[0], y[1]), hypot(x[0], x[1]));
    return order ? order : compare(y[1], x[1]);
}

static vg_status find_eigenvalues(const step_map *map, double *jacobian, vg_fixed_point *point, vg_error *error)
{
    const size_t n = map->n, b = map->block;
    double *pairs = new_doubles(n, 2);
    vg_status status = pairs ? VG_OK : out_of_memory(error, "the eigenvalues");
    for (size_t i = 0; i < n; i++)
        jacobian[i * b + i % b] += 1;
    for (size_t first = 0; !status && first < n; first += b)
        status = matrix_eigenvalues(b, jacobian + first * b, point->real + first, point->imaginary + first, error);
    for (size_t i = 0; !status && i < n; i++) {
        pairs[2 * i] = point->real[i];
        pairs[2 * i + 1] = point->imaginary[i];
    }
    if (!status)
        qsort(pairs, n, 2 * sizeof *pairs, by_falling_modulus);
    for (size_t i = 0; !status && i < n; i++) {
        point->real[i] = pairs[2 * i];
        point->imaginary[i] = pairs[2 * i + 1];
    }
    free(pairs);
    return status;
}

static vg_point_kind kind_of(size_t count, const vg_fixed_point *point)
{
    if (point->kind == VG_POINT_SLOW)
        return VG_POINT_SLOW;
    if (point->unstable_directions)
        return point->unstable_directions < count ? VG_POINT_SADDLE : VG_POINT_UNSTABLE;
    return point->spectral_radius < 1 - ON_CIRCLE ? VG_POINT_STABLE : VG_POINT_MARGINAL;
}

void classify(size_t count, const double *real, const double *imaginary, vg_fixed_point *point)
{
    point->spectral_radius = hypot(real[0], imaginary[0]);
    point->decay_time = NAN;
    const double margin = point->kind == VG_POINT_SLOW ? ON_CIRCLE_IF_SLOW : ON_CIRCLE;
    for (size_t i = 0; i < count && isnan(point->decay_time); i++) {
        const double modulus = hypot(real[i], imaginary[i]);
        point->unstable_directions += modulus > 1 + margin;
        if (modulus < 1 - margin)
            point->decay_time = -1 / log(modulus);
    }
    const double angle = fabs(atan2(imaginary[0], real[0]));
    point->escape_time = point->unstable_directions ? 1 / log(point->spectral_radius) : NAN;
    point->period = angle > 0 && point->spectral_radius > 0 ? 2 * M_PI / angle : NAN;
    point->kind = kind_of(count, point);
}

vg_status characterise(const step_map *map, double *jacobian, vg_fixed_point *point, vg_error *error)
{
    const vg_status status = find_eigenvalues(map, jacobian, point, error);
    if (!status)
        classify(map->n, point->real, point->imaginary, point);
    return status;
}

/* Orthogonal iteration, Q ← orthonormalised Q XᵀX, for centred states X (count, n). */
static vg_status find_components(const double *x, size_t count, vg_fixed_points *found, vg_error *error)
{
    const size_t n = found->state_size, k = min_size(n, VG_COMPONENTS);
    const double total = vector_dot(count * n, x, x);
    double *q = found->components, *places = new_doubles(k, count);
    vg_status status = places ? VG_OK : out_of_memory(error, "the components");
    vg_random_normal(&(vg_random){.stream = VG_STREAM_PROBE}, 1, k * n, q);
    for (size_t step = 0; !status && step < POWER_STEPS; step++) {
        matrix_multiply(k, count, n, q, n, AS_IS, x, n, TRANSPOSED, 0, places, count);
        matrix_multiply(k, n, count, places, count, AS_IS, x, n, AS_IS, 0, q, n);
        status = matrix_orthonormalise_rows(k, n, q, found->variance, error);
    }
    for (size_t i = 0; i < k; i++)
        found->variance[i] = total > 0 ? found->variance[i] / total : 0;
    free(places);
    return status;
}

typedef struct {
    vg_fixed_point point;
    double place[VG_COMPONENTS];
} placed_point;

static int by_kind(const void *a, const void *b)
{
    const placed_point *x = a, *y = b;
    int order = compare(x->point.kind, y->point.kind);
    order = order ? order : compare((double)x->point.unstable_directions, (double)y->point.unstable_directions);
    return order ? order : compare(x->place[0], y->place[0]);
}

static vg_status sort_points(vg_fixed_points *found, vg_error *error)
{
    placed_point *placed = calloc(found->count + 1, sizeof *placed);
    if (!placed)
        return out_of_memory(error, "the points");
    for (size_t i = 0; i < found->count; i++) {
        placed[i].point = found->points[i];
        vg_fixed_points_project(found, found->points[i].state, placed[i].place);
    }
    qsort(placed, found->count, sizeof *placed, by_kind);
    for (size_t i = 0; i < found->count; i++)
        found->points[i] = placed[i].point;
    free(placed);
    return VG_OK;
}

vg_status arrange_points(const double *visited, size_t count, vg_fixed_points *found, vg_error *error)
{
    const size_t n = found->state_size, all = count + found->count;
    double *x = new_doubles(all, n);
    found->mean = new_zeros(1, n);
    found->components = new_zeros(VG_COMPONENTS, n);
    if (!x || !found->mean || !found->components) {
        free(x);
        return out_of_memory(error, "the components");
    }
    for (size_t i = 0; i < all; i++) {
        memcpy(x + i * n, i < count ? visited + i * n : found->points[i - count].state, n * sizeof *x);
        vector_add(n, 1 / (double)all, x + i * n, found->mean);
    }
    for (size_t i = 0; i < all; i++)
        vector_add(n, -1, found->mean, x + i * n);
    const double largest = vector_largest(all * n, x);
    vector_scale(all * n, largest > 1 ? 1 / largest : 1, x, x); /* so that no square overflows */
    const vg_status status = find_components(x, all, found, error);
    free(x);
    return status ? status : sort_points(found, error);
}

void vg_fixed_points_project(const vg_fixed_points *found, const double *state, double place[VG_COMPONENTS])
{
    const size_t n = found->state_size;
    for (size_t i = 0; i < VG_COMPONENTS; i++) {
        const double *component = found->components + i * n;
        place[i] = vector_dot(n, component, state) - vector_dot(n, component, found->mean);
    }
}

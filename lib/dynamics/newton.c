/* Levenberg and Marquardt's method: (AᵀA + μI) move = -Aᵀr. As the damping μ falls, that becomes Newton's step. */
#include "dynamics/newton.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "linalg/vector.h"

enum { MOST_TRIALS = 200, VECTORS = 5, MATRICES = 3 };

#define FIRST_DAMPING 1e-3
#define AT_REST 1e-13   /* a residual, as a share of the state's size */
#define STALLED 1e-9    /* the share by which a step at a minimum lowers ‖r‖² */
#define FAR_AWAY 1e6    /* times the scale */
#define FIRST_LEAP 16.0 /* steps of F */
#define CAPTURED 0.25   /* the share of the distance to a landmark that its own Newton step may leave */

vg_status newton_create(newton *w, const step_map *map, vg_error *error)
{
    const vg_system_info *info = &map->system->info;
    const size_t n = map->n, start_size = info->network ? info->network->state_size : n;
    *w = (newton){.map = map,
                  .pulled = new_scaled_rows(map->block, n),
                  .start = new_zeros(1, start_size),
                  .r = new_zeros(VECTORS + MATRICES * map->block, n)};
    if (!w->pulled.value || !w->start || !w->r)
        return out_of_memory(error, "the Jacobian");
    w->trial = w->r + n;
    w->trial_r = w->trial + n;
    w->move = w->trial_r + n;
    w->slope = w->move + n;
    w->jacobian = w->slope + n;
    w->gram = w->jacobian + n * map->block;
    w->root = w->gram + n * map->block;
    return VG_OK;
}

void newton_free(newton *w)
{
    stepper_free(&w->stepper);
    vg_trajectory_free(w->step);
    free(w->pulled.value);
    free(w->start);
    free(w->r);
}

static double length_of(size_t n, const double *v)
{
    return sqrt(vector_dot(n, v, v));
}

bool is_at_rest(const step_map *map, const double *state, double residual)
{
    return residual <= AT_REST * fmax(length_of(map->n, state), map->scale);
}

/* next = F(state). An overflow is VG_NUMERICAL. The caller frees `step`. */
static vg_status take_step(newton *w, const double *state, double *next, vg_trajectory **step, vg_error *error)
{
    const step_map *map = w->map;
    *step = NULL;
    if (!isfinite(vector_largest(map->n, state)))
        return VG_FAIL(error, VG_NUMERICAL, "the state overflows");
    memcpy(w->start + map->system->info.start.first, state, map->n * sizeof *state);
    vg_sequence input = map->input;
    input.state = w->start;
    const vg_status status = vg_system_run(map->system, &input, step, error);
    if (!status)
        vg_trajectory_state(*step, 1, next);
    return status;
}

vg_status newton_settle(newton *w, size_t steps, double *state, vg_error *error)
{
    vg_status status = VG_OK;
    for (size_t t = 0; !status && t < steps; t++) {
        vg_trajectory *step;
        status = take_step(w, state, state, &step, error);
        vg_trajectory_free(step);
    }
    return status == VG_NUMERICAL ? VG_OK : status;
}

/* Sets r, and makes this the state to linearise at if ‖r‖ is below `limit`. `size` is ‖r‖, or infinite. */
static vg_status try_state(newton *w, const double *state, double limit, double *size, vg_error *error)
{
    const size_t n = w->map->n;
    vg_trajectory *step;
    const vg_status status = take_step(w, state, w->trial_r, &step, error);
    *size = INFINITY;
    if (status)
        return status == VG_NUMERICAL ? VG_OK : status;
    vector_add(n, -1, state, w->trial_r);
    *size = fmin(length_of(n, w->trial_r), INFINITY);
    if (!(*size < limit)) {
        vg_trajectory_free(step);
        return VG_OK;
    }
    memcpy(w->r, w->trial_r, n * sizeof *w->r);
    return stepper_move(&w->stepper, &w->step, step, w->map->block, error);
}

/* Row i of every block at once, since the blocks do not mix. */
static vg_status pull_jacobian(newton *w, vg_error *error)
{
    const size_t n = w->map->n, b = w->map->block;
    const rows pulled = w->pulled;
    memset(pulled.exponent, 0, n * sizeof(double));
    for (size_t i = 0; i < b; i++) {
        memset(row_at(pulled, i), 0, n * sizeof(double));
        for (size_t j = i; j < n; j += b)
            row_at(pulled, i)[j] = 1;
    }
    const vg_status status = pull_step(&w->stepper, 1, (step_rows){.state = pulled}, error);
    for (size_t j = 0; !status && j < n; j++)
        w->move[j] = exp2(pulled.exponent[j]);
    for (size_t first = 0; !status && first < n; first += b)
        for (size_t i = 0; i < b; i++) {
            double *row = w->jacobian + (first + i) * b;
            for (size_t j = 0; j < b; j++)
                row[j] = row_at(pulled, i)[first + j] * w->move[first + j];
            row[i] -= 1;
        }
    if (!status && !isfinite(vector_largest(n * b, w->jacobian)))
        return VG_FAIL(error, VG_NUMERICAL, "the Jacobian overflows");
    return status;
}

vg_status newton_linearise(newton *w, const double *state, vg_error *error)
{
    double size;
    const vg_status status = try_state(w, state, INFINITY, &size, error);
    if (!status && !isfinite(size))
        return VG_FAIL(error, VG_NUMERICAL, "the state overflows");
    return status ? status : pull_jacobian(w, error);
}

/* inverse = (A - shift·I)⁻¹, or false if there is none */
static bool invert_shifted(const newton *w, double shift, double *inverse)
{
    const size_t n = w->map->n, b = w->map->block;
    memcpy(inverse, w->jacobian, n * b * sizeof *inverse);
    for (size_t i = 0; i < n; i++)
        inverse[i * b + i % b] -= shift;
    bool is_regular = true;
    for (size_t first = 0; is_regular && first < n; first += b)
        is_regular = matrix_invert(b, inverse + first * b);
    return is_regular;
}

double *newton_inverse(newton *w)
{
    double *inverse = new_doubles(w->map->n, w->map->block);
    if (inverse && invert_shifted(w, 0, inverse))
        return inverse;
    free(inverse);
    return NULL;
}

/* to = from - inverse · r */
static void newton_step(const step_map *map, const double *inverse, const double *r, const double *from, double *to)
{
    const size_t b = map->block;
    for (size_t i = 0; i < map->n; i++)
        to[i] = from[i] - vector_dot(b, inverse + i * b, r + i - i % b);
}

/* The nearest one, if it has an inverse. `distance` gets how far it is. */
static const landmark *nearest_landmark(size_t n, const landmark *landmarks, size_t count, const double *state,
                                        double *distance)
{
    const landmark *nearest = NULL;
    *distance = INFINITY;
    for (const landmark *mark = landmarks; mark < landmarks + count; mark++) {
        const double own = vector_distance(n, state, mark->state);
        if (own < *distance) {
            nearest = mark;
            *distance = own;
        }
    }
    return nearest && nearest->inverse ? nearest : NULL;
}

/* Newton's steps with the nearest landmark's A⁻¹, which cost no Jacobian, for as long as each halves the residual. One
 * that leads most of the way to the landmark ends the search there, with a residual of 0. At another fixed point the
 * step is zero, so none hides behind a landmark. */
static vg_status follow_landmarks(newton *w, const landmark *landmarks, size_t count, double *state, double *residual,
                                  vg_error *error)
{
    const size_t n = w->map->n;
    double distance;
    for (const landmark *mark; (mark = nearest_landmark(n, landmarks, count, state, &distance));) {
        newton_step(w->map, mark->inverse, w->r, state, w->trial);
        if (vector_distance(n, w->trial, mark->state) <= CAPTURED * distance) {
            memcpy(state, mark->state, n * sizeof *state);
            *residual = 0;
            break;
        }
        double size;
        const vg_status status = try_state(w, w->trial, *residual / 2, &size, error);
        if (status || !(size < *residual / 2))
            return status;
        memcpy(state, w->trial, n * sizeof *state);
        *residual = size;
    }
    return VG_OK;
}

/* gram = AᵀA and slope = Aᵀr */
static void form_equations(newton *w)
{
    const size_t n = w->map->n, b = w->map->block;
    memset(w->slope, 0, n * sizeof *w->slope);
    for (size_t i = 0; i < n; i++)
        vector_add(b, w->r[i], w->jacobian + i * b, w->slope + i - i % b);
    for (size_t first = 0; first < n; first += b)
        matrix_gram(b, w->jacobian + first * b, w->gram + first * b);
}

/* trial = state + move. Returns the fall in ‖r‖² that the linear model expects, or NaN if μ is too small to solve. */
static double propose(newton *w, const double *state, double damping)
{
    const size_t n = w->map->n, b = w->map->block;
    memcpy(w->root, w->gram, n * b * sizeof *w->root);
    for (size_t i = 0; i < n; i++)
        w->root[i * b + i % b] += damping;
    vector_scale(n, -1, w->slope, w->move);
    for (size_t first = 0; first < n; first += b)
        if (!matrix_solve_positive(b, w->root + first * b, w->move + first))
            return NAN;
    for (size_t i = 0; i < n; i++)
        w->trial[i] = state[i] + w->move[i];
    return damping * vector_dot(n, w->move, w->move) - vector_dot(n, w->move, w->slope);
}

typedef struct {
    double residual, damping;
    size_t trials;
    bool is_over; /* at a minimum */
} descent;

/* Raises the damping until a step lowers the residual, and then sets it by how well that fall was foreseen. */
static vg_status descend(newton *w, double *state, descent *d, vg_error *error)
{
    const double squares = d->residual * d->residual;
    const bool was_at_rest = is_at_rest(w->map, state, d->residual);
    form_equations(w);
    for (; !d->is_over && d->trials < MOST_TRIALS; d->trials++) {
        const double expected = propose(w, state, d->damping);
        double size = INFINITY;
        const vg_status status = isnan(expected) ? VG_OK : try_state(w, w->trial, d->residual, &size, error);
        const bool has_stalled = expected <= STALLED * squares && fabs(squares - size * size) <= STALLED * squares;
        d->is_over = has_stalled || (was_at_rest && !isnan(expected) && !(size < d->residual / 2));
        if (status || size < d->residual) {
            const double gain = (squares - size * size) / expected;
            d->damping = fmax(d->damping * fmax(0.1, 1 - pow(2 * gain - 1, 3)), DBL_EPSILON * DBL_EPSILON);
            d->residual = size;
            d->trials++;
            memcpy(state, w->trial, w->map->n * sizeof *state);
            return status;
        }
        d->damping *= 8;
    }
    return VG_OK;
}

vg_status newton_search(newton *w, const landmark *landmarks, size_t count, double *state, double *residual,
                        vg_error *error)
{
    const step_map *map = w->map;
    const double farthest = FAR_AWAY * fmax(map->scale, length_of(map->n, state));
    descent d = {.damping = FIRST_DAMPING};
    *residual = INFINITY;
    vg_status status = try_state(w, state, INFINITY, &d.residual, error);
    while (!status && isfinite(d.residual) && d.trials < MOST_TRIALS && length_of(map->n, state) < farthest) {
        status = follow_landmarks(w, landmarks, count, state, &d.residual, error);
        d.is_over |= d.residual <= DBL_EPSILON * AT_REST * map->scale;
        if (status || d.is_over)
            break;
        if (!(status = pull_jacobian(w, error)))
            status = descend(w, state, &d, error);
    }
    if (!status && (d.is_over || is_at_rest(map, state, d.residual)))
        *residual = d.residual;
    return status == VG_NUMERICAL ? VG_OK : status;
}

/* trial = state + move, by an implicit Euler step that stands for `leap` steps of F: move = leap · r(trial). That takes
 * two Newton steps. `doubt` is the second's length over the first's, or infinite. */
static vg_status try_leap(newton *w, const double *state, double leap, double *doubt, vg_error *error)
{
    const size_t n = w->map->n;
    *doubt = INFINITY;
    if (!invert_shifted(w, 1 / leap, w->root))
        return VG_OK;
    newton_step(w->map, w->root, w->r, state, w->move);
    double size;
    const vg_status status = try_state(w, w->move, 0, &size, error);
    if (status || !isfinite(size))
        return status;
    for (size_t i = 0; i < n; i++)
        w->trial_r[i] -= (w->move[i] - state[i]) / leap;
    newton_step(w->map, w->root, w->trial_r, w->move, w->trial);
    *doubt = vector_distance(n, w->trial, w->move) / vector_distance(n, w->move, state);
    return VG_OK;
}

/* Pseudo-transient continuation: leaps that grow while they are accurate, until they are Newton's steps. On the way to
 * an attractor that is 10⁵ steps off, the residual can rise, and a descent crawls. */
vg_status newton_relax(newton *w, const landmark *landmarks, size_t count, double *state, double *residual,
                       vg_error *error)
{
    const step_map *map = w->map;
    const double farthest = FAR_AWAY * fmax(map->scale, length_of(map->n, state));
    double size, leap = FIRST_LEAP;
    *residual = INFINITY;
    vg_status status = try_state(w, state, INFINITY, &size, error);
    for (size_t trial = 0; !status && isfinite(size) && trial < MOST_TRIALS / 2; trial++) {
        if (length_of(map->n, state) > farthest ||
            (status = follow_landmarks(w, landmarks, count, state, &size, error)))
            break;
        if (is_at_rest(map, state, size))
            return newton_search(w, landmarks, count, state, residual, error);
        double doubt = INFINITY;
        if (!(status = pull_jacobian(w, error)))
            status = try_leap(w, state, leap, &doubt, error);
        leap *= doubt < 0.05 ? 4 : doubt < 0.2 ? 1.5 : doubt < 0.5 ? 1 : 0.25;
        if (doubt < 0.5) {
            memcpy(state, w->trial, map->n * sizeof *state);
            status = try_state(w, state, INFINITY, &size, error);
        }
    }
    return status == VG_NUMERICAL ? VG_OK : status;
}

/* Lanczos on A = MᵀM builds an orthonormal basis q_0, q_1, ... in which A is tridiagonal: T, with α on its diagonal
 * and β beside it. T's largest eigenvalue θ is at most λ₁ = σ₁². A small residual does not show that θ is the largest
 * eigenvalue of A, so the iteration stops only when one of two rules shows that nothing lies above it:
 *
 * By the trace. Outside the basis, A has the trace ‖M‖_F² - Σα, which bounds every eigenvalue there. Extend T by that
 * number: its largest eigenvalue is then at least λ₁. This is a proof, and succeeds when few singular values matter.
 *
 * By the start. q_k = p_k(A) q_0 for a known polynomial that rises from θ on, so an eigenvector with an eigenvalue of x
 * or more has a component of at most 1/p_k(x) in q_0. But q_0 has a random part, which gives it a component along
 * every direction. This rule ends clusters, and fails with a probability of at most RISK even on the worst matrix. */
#include "linalg/lanczos.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "linalg/gram.h"
#include "linalg/vector.h"

#define TRACE_TOLERANCE 2e-12 /* on λ₁, relative */
#define START_TOLERANCE 4e-9  /* likewise; in log10 σ₁ it is 9e-10, and is reached only by a near tie */
#define RISK 1e-3
#define WARM_NOISE 1e-7 /* the random part of a warm start */

enum { CHECK_ALWAYS_UNTIL = 4, CHECK_EVERY = 3 };

typedef struct {
    size_t size;
    double alpha[MAX_LANCZOS_STEPS], beta[MAX_LANCZOS_STEPS], inverse_beta[MAX_LANCZOS_STEPS];
} tridiagonal;

vg_status lanczos_create(lanczos *l, size_t count, size_t width, vg_error *error)
{
    const size_t vectors = min_size(count + 2, MAX_LANCZOS_STEPS) + 1;
    *l = (lanczos){.basis = new_doubles(vectors + GRAM_PIECES + 2, max_size(count, width))};
    if (!l->basis)
        return out_of_memory(error, "the norm's workspace");
    l->partial = l->basis + vectors * width;
    l->random = l->partial + GRAM_PIECES * width;
    l->left = l->random + width;
    vg_random_normal(&(vg_random){.stream = VG_STREAM_PROBE}, 1, width, l->random);
    return VG_OK;
}

void lanczos_free(lanczos *l)
{
    free(l->basis);
    *l = (lanczos){0};
}

/* β_{k-1} p_k(x), which is zero at T's eigenvalues, and its derivative. Sets p[j] = p_j(x) for j < k. */
static double polynomial(const tridiagonal *t, double x, double *p, double *derivative)
{
    double before = 0, slope_before = 0, slope = 0, next = 0;
    p[0] = 1;
    for (size_t j = 0; j < t->size; j++) {
        const double coupling = j ? t->beta[j - 1] : 0;
        next = (x - t->alpha[j]) * p[j] - coupling * before;
        *derivative = (x - t->alpha[j]) * slope + p[j] - coupling * slope_before;
        before = p[j];
        slope_before = slope;
        p[j + 1] = next * t->inverse_beta[j];
        slope = *derivative * t->inverse_beta[j];
    }
    return next;
}

/* Whether x lies above all of T's eigenvalues. */
static bool is_above(const tridiagonal *t, double x)
{
    double p[MAX_LANCZOS_STEPS + 1], derivative;
    bool above = polynomial(t, x, p, &derivative) > 0;
    for (size_t j = 1; j < t->size; j++)
        above &= p[j] > 0;
    return above;
}

/* Newton's method descends to the largest root from any point above it. `below` is at most that root. */
static double largest_eigenvalue(const tridiagonal *t, double below, double last_rise)
{
    double rise = fmax(last_rise, 1e-15 * below), p[MAX_LANCZOS_STEPS + 1], derivative = 1;
    while (isfinite(rise) && !is_above(t, below + rise))
        rise *= 8;
    double x = below + rise, step = x;
    while (step > 0x1p-52 * x) {
        step = fmax(0, polynomial(t, x, p, &derivative) / derivative);
        x -= step;
    }
    return x;
}

static bool proved_by_trace(const tridiagonal *t, double theta, double outside)
{
    /* The last pivot of xI - (T extended) is positive. */
    const double x = theta * (1 + TRACE_TOLERANCE), beta = t->beta[t->size - 1];
    double p[MAX_LANCZOS_STEPS + 1], derivative;
    return outside < x && (x - outside) * polynomial(t, x, p, &derivative) >= beta * beta * p[t->size - 1];
}

/* `noise` is the deviation of q_0's random part in each direction. */
static bool proved_by_start(const tridiagonal *t, double theta, double noise)
{
    double p[MAX_LANCZOS_STEPS + 1], derivative;
    return polynomial(t, theta * (1 + START_TOLERANCE), p, &derivative) * RISK * noise >= t->beta[t->size - 1];
}

/* Sets q_0, and returns the deviation of its random part. */
static double start(lanczos *l, rows m)
{
    double *q = l->basis, noise = 1;
    vector_scale(m.width, 1, l->random, q);
    if (l->warm) {
        double *guess = l->partial; /* Mᵀu */
        rows_combine(m, l->left, guess);
        const double length = sqrt(vector_dot(m.width, guess, guess));
        if (length > 1e-100) {
            vector_scale(m.width, noise = WARM_NOISE, q, q);
            vector_add(m.width, 1 / length, guess, q);
        }
    }
    const double length = sqrt(vector_dot(m.width, q, q));
    vector_scale(m.width, 1 / length, q, q);
    return noise / length;
}

/* Adds a row and column to T, and the next vector to the basis. A is scaled by `unit`, to a trace of 1. */
static void extend(lanczos *l, rows m, double unit, tridiagonal *t)
{
    const size_t k = t->size++, n = m.width;
    double *q = l->basis + k * n, *next = q + n;
    gram_times(m, q, k % 2, next, l->partial);
    vector_scale(n, unit, next, next);
    t->alpha[k] = vector_dot(n, q, next);
    vector_add(n, -t->alpha[k], q, next);
    if (k)
        vector_add(n, -t->beta[k - 1], q - n, next);
    remove_components(rows_of(l->basis, k + 1, n), next);
    t->beta[k] = sqrt(vector_dot(n, next, next));
    t->inverse_beta[k] = t->beta[k] > 1e-100 ? 1 / t->beta[k] : 0;
    vector_scale(n, t->inverse_beta[k], next, next);
}

/* u = M v, where v = Σ p_j(θ) q_j is θ's eigenvector. */
static void keep_left_vector(lanczos *l, rows m, const tridiagonal *t, double theta)
{
    double p[MAX_LANCZOS_STEPS + 1], derivative, *v = l->partial;
    polynomial(t, theta, p, &derivative);
    rows_combine(rows_of(l->basis, t->size, m.width), p, v);
    rows_dot(m, v, l->left);
    const double largest = vector_largest(m.count, l->left);
    l->warm = largest > 1e-100 && largest < 1e100;
    if (l->warm)
        vector_scale(m.count, 1 / largest, l->left, l->left);
}

bool lanczos_squared_norm(lanczos *l, rows m, double squared_frobenius, double *result)
{
    const double noise = start(l, m);
    const size_t most = min_size(m.count + 2, MAX_LANCZOS_STEPS);
    const bool was_warm = l->warm;
    tridiagonal t;
    t.size = 0;
    double theta = 0, rise = 1, outside = 1;
    l->warm = false;
    while (t.size < most) {
        extend(l, m, 1 / squared_frobenius, &t);
        outside -= t.alpha[t.size - 1];
        const bool exhausted = t.size == most || t.inverse_beta[t.size - 1] == 0;
        if (!exhausted && !was_warm && t.size > CHECK_ALWAYS_UNTIL && t.size % CHECK_EVERY)
            continue;
        const double before = theta;
        theta = t.size == 1 ? t.alpha[0] : largest_eigenvalue(&t, theta, rise);
        rise = t.size == 1 ? t.beta[0] : theta - before;
        *result = theta * squared_frobenius;
        l->steps = t.size;
        if (proved_by_trace(&t, theta, outside)) {
            keep_left_vector(l, m, &t, theta);
            return true;
        }
        if (theta > 0 && proved_by_start(&t, theta, noise))
            return true;
        if (exhausted)
            break;
    }
    return false;
}

/* The stationary variance and largest Lyapunov exponent of a large Gaussian tanh network. */
#include "vegrad/mean_field.h"

#include <math.h>

#include "base/threads.h"

enum { INTERVALS = 128, MAX_ITERATIONS = 200 };

typedef struct {
    double tanh2, sech2, sech4;
} moments;

/* Means over z from N(0, q), by the trapezoid rule, which converges geometrically on these integrands. The range ends
 * where the Gaussian or sech² has fallen below rounding. */
static moments gaussian_moments(double q)
{
    const double reach = 9, widest = 20, deviation = sqrt(q);
    const bool whole_gaussian = reach * deviation <= widest;
    const double step = (whole_gaussian ? reach : widest / deviation) / INTERVALS; /* in deviations */
    moments sum = {0};
    for (int i = INTERVALS; i >= 0; i--) {
        const double u = i * step, weight = (i ? 2 : 1) * step * exp(-u * u / 2) / sqrt(2 * M_PI);
        const double t = tanh(deviation * u), sech2 = 1 - t * t;
        sum.tanh2 += weight * t * t;
        sum.sech2 += weight * sech2;
        sum.sech4 += weight * sech2 * sech2;
    }
    if (!whole_gaussian)
        sum.tanh2 = 1 - sum.sech2;
    return sum;
}

/* Newton's method on gain² E[tanh²] + input_variance - q, where d E[tanh²]/dq = E[3 sech⁴ - 2 sech²]. That function is
 * concave, so from above the steps fall to its largest root, until rounding stops them. */
static double stationary_variance(double gain2, double input_variance)
{
    if (input_variance == 0 && gain2 <= 1)
        return 0;
    double q = gain2 + input_variance;
    if (gain2 < 1) /* since tanh² z ≤ z²; from far above a tiny root, a step would cancel and could land below it */
        q = fmin(q, input_variance / (1 - gain2));
    for (int i = 0; i < MAX_ITERATIONS; i++) {
        const moments m = gaussian_moments(q);
        const double slope = gain2 * (3 * m.sech4 - 2 * m.sech2);
        const double next = (gain2 * m.tanh2 - slope * q + input_variance) / (1 - slope);
        if (!(next < q && next >= 0))
            break;
        q = next;
    }
    return q;
}

vg_mean_field vg_mean_field_solve(double gain, double input_scale)
{
    const fenv_t callers = enter_default_arithmetic();
    vg_mean_field result = {NAN, NAN};
    if (isfinite(gain * gain + input_scale * input_scale)) {
        result.variance = stationary_variance(gain * gain, input_scale * input_scale);
        result.exponent =
            log(fabs(gain)) + (result.variance > 0 ? log(gaussian_moments(result.variance).sech4) / 2 : 0);
    }
    fesetenv(&callers);
    return result;
}

double vg_mean_field_critical_gain(double input_scale)
{
    if (!isfinite(input_scale * input_scale))
        return NAN;
    double low = 1, high = input_scale == 0 ? 1 : 2;
    while (vg_mean_field_solve(high, input_scale).exponent < 0)
        high *= 2;
    while (high - low > 1e-15 * high) {
        const double middle = (low + high) / 2;
        *(vg_mean_field_solve(middle, input_scale).exponent < 0 ? &low : &high) = middle;
    }
    return high;
}

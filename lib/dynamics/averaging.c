#include "dynamics/averaging.h"

#include <math.h>

#include "base/memory.h"

enum { MOST_BATCHES = 20 };

vg_status averaging_choose(size_t steps, const vg_lyapunov_options *options, averaging *a, vg_error *error)
{
    const size_t burn_in = options->has_burn_in ? options->burn_in : steps / 10;
    if (burn_in >= (steps + 1) / 2)
        return VG_FAIL(error, VG_BAD_CALL, "a burn-in of %zu steps at each end leaves none of %zu", burn_in, steps);
    const size_t measured = steps - 2 * burn_in;
    *a = (averaging){burn_in, measured, min_size(MOST_BATCHES, (size_t)sqrt((double)measured))};
    return VG_OK;
}

size_t step_of_mark(const averaging *a, size_t mark)
{
    return a->burn_in + a->measured - mark * a->measured / a->batches;
}

estimate estimate_from(const averaging *a, const double *marks, size_t stride)
{
    const double last = marks[a->batches * stride], steps = (double)a->measured;
    if (last == -INFINITY)
        return (estimate){-INFINITY, NAN, false};
    const double mean = (last - marks[0]) / steps;
    double squares = 0;
    for (size_t b = 0; b < a->batches; b++) {
        const double length = (double)(step_of_mark(a, b) - step_of_mark(a, b + 1));
        const double deviation = (marks[(b + 1) * stride] - marks[b * stride]) / length - mean;
        squares += length * deviation * deviation;
    }
    const double error = a->batches > 1 ? sqrt(squares / (double)(a->batches - 1) / steps) : NAN;
    return (estimate){log(2) * mean, log(2) * error, false};
}

double snapped(double value)
{
    return fabs(value) < RESOLUTION ? 0 : value;
}

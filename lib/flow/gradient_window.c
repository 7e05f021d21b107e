/* How many of the last inputs hold a given share of the gradient. */
#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "vegrad/gradient.h"

/* A norm that is lost to rounding has fallen far behind the others. */
static double size_beside(double log10_norm, double top)
{
    return isnan(log10_norm) ? 0 : pow(10, log10_norm - top);
}

/* Adds each lag's share of Σ_k ‖∂L/∂x_k‖. False if that sum is zero. */
static bool add_shares(const vg_gradient *gradient, double *shares)
{
    double top = -INFINITY, sum = 0;
    for (size_t lag = 0; lag < gradient->max_lag; lag++)
        top = fmax(top, gradient->log10_input[lag]);
    if (top == -INFINITY)
        return false;
    for (size_t lag = 0; lag < gradient->max_lag; lag++)
        sum += size_beside(gradient->log10_input[lag], top);
    for (size_t lag = 0; lag < gradient->max_lag; lag++)
        shares[lag] += size_beside(gradient->log10_input[lag], top) / sum;
    return true;
}

vg_status vg_gradient_window(const vg_gradient *gradients, size_t count, double share, vg_window *window,
                             vg_error *error)
{
    *window = (vg_window){0};
    if (!count || !(share > 0 && share < 1))
        return VG_FAIL(error, VG_BAD_CALL, "a window needs a gradient, and a share between 0 and 1");
    size_t longest = 0;
    for (size_t i = 0; i < count; i++) {
        if (isnan(gradients[i].log10_input[0]))
            return VG_FAIL(error, VG_UNSUPPORTED, "there is no input to take a window of");
        longest = max_size(longest, gradients[i].max_lag);
    }
    double *shares = new_zeros(1, longest), total = 0;
    if (!shares)
        return out_of_memory(error, "the window");
    for (size_t i = 0; i < count; i++)
        total += add_shares(&gradients[i], shares);
    double held = 0;
    while (window->steps < longest && held < share * total)
        held += shares[window->steps++];
    /* What lies before the sequence is unknown. It is taken to be small if the earliest fifth is. */
    double earliest = 0;
    for (size_t lag = longest - (longest + 4) / 5; lag < longest; lag++)
        earliest += shares[lag];
    window->complete = earliest <= (1 - share) / 2 * total;
    free(shares);
    return VG_OK;
}

/* The one fixed point of a state-space layer, from J_t at the end of a constant input. */
#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "dynamics/fixed_points.h"
#include "vegrad/spectrum.h"

enum { HELD_STEPS = 128 }; /* far past a convolution's window */

#define SETTLED 1e-12 /* the change in an eigenvalue over the second half of those steps */

static vg_status run_held(const vg_system *system, const double *hold, vg_trajectory **trajectory, vg_error *error)
{
    const size_t width = system->info.sequence_width;
    double *x = new_zeros(HELD_STEPS, width);
    if (!x)
        return out_of_memory(error, "the input");
    for (size_t i = 0; hold && i < HELD_STEPS * width; i++)
        x[i] = hold[i % width];
    const vg_status status = vg_system_run(system, &(vg_sequence){HELD_STEPS, width, x, NULL}, trajectory, error);
    free(x);
    return status;
}

static bool has_settled(const vg_spectrum *early, const vg_spectrum *late)
{
    bool settled = true;
    for (size_t i = 0; i < late->size; i++)
        settled &= hypot(late->real[i] - early->real[i], late->imaginary[i] - early->imaginary[i]) <= SETTLED;
    return settled;
}

vg_status vg_linear_fixed_point(const vg_system *system, const double *hold, vg_fixed_point *point, vg_error *error)
{
    *point = (vg_fixed_point){0};
    if (system->type->state || !system->type->pull || !system->info.sequence_width)
        return VG_FAIL(error, VG_BAD_CALL, "this system is not the state of a state-space layer");
    vg_trajectory *trajectory = NULL;
    vg_spectrum early = {0}, late = {0};
    vg_status status = run_held(system, hold, &trajectory, error);
    if (!status)
        status = vg_step_spectrum(trajectory, HELD_STEPS / 2, &early, error);
    if (!status)
        status = vg_step_spectrum(trajectory, HELD_STEPS, &late, error);
    if (!status && !has_settled(&early, &late))
        status = VG_FAIL(error, VG_UNSUPPORTED,
                         "its decay depends on its input, which is not constant until the layers below come to rest");
    if (!status)
        classify(late.size, late.real, late.imaginary, point);
    vg_spectrum_free(&early);
    vg_spectrum_free(&late);
    vg_trajectory_free(trajectory);
    return status;
}

/* The size of the state, and its course. */
#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "diagnose/diagnosis.h"
#include "flow/system.h"
#include "linalg/vector.h"

/* A state drifts if it grows all along, and ends larger than this. */
#define LARGE_STATE 10
#define QUARTER_GROWTH 1.1
#define WHOLE_GROWTH 2

/* A ReLU layer holds a state that has overflowed somewhere above this. */
#define OVERFLOWED 0x1p960

const char *vg_state_course_name(vg_state_course course)
{
    static const char *const names[VG_STATE_COUNT] = {NULL, "fixed", "bounded", "drifts", "overflows"};
    return course < VG_STATE_COUNT ? names[course] : NULL;
}

bool grows_all_along(const double size[QUARTERS])
{
    bool grows = size[QUARTERS - 1] >= WHOLE_GROWTH * size[0];
    for (size_t q = 1; q < QUARTERS; q++)
        grows &= size[q] > QUARTER_GROWTH * size[q - 1];
    return grows;
}

vg_state_review review_state(const vg_trajectory *trajectory, size_t before, size_t steps, double *states)
{
    const size_t width = info_of(trajectory)->state_size;
    double *start = states + width, size[QUARTERS] = {0}, counts[QUARTERS] = {0};
    vg_state_review review = {0};
    if (!width || !vg_trajectory_state(trajectory, 0, start))
        return review;
    bool moved = false;
    for (size_t t = 0; t < steps; t++) {
        vg_trajectory_state(trajectory, before + 1 + t, states);
        const double largest = vector_largest(width, states);
        const size_t q = t * QUARTERS / steps;
        size[q] += (largest - size[q]) / ++counts[q];
        for (size_t j = 0; j < width && (!moved || largest > review.largest); j++) {
            moved |= states[j] != start[j];
            review.entry = largest > review.largest && fabs(states[j]) == largest ? j : review.entry;
        }
        review.largest = fmax(review.largest, largest);
    }
    const bool drifts = size[QUARTERS - 1] > LARGE_STATE && grows_all_along(size);
    review.course = !moved ? VG_STATE_FIXED : drifts ? VG_STATE_DRIFTS : VG_STATE_BOUNDED;
    return review;
}

void pool_states(const vg_state_review *states, size_t count, vg_state_review *all)
{
    size_t fixed = 0;
    for (const vg_state_review *own = states; own < states + count; own++) {
        fixed += own->course == VG_STATE_FIXED;
        all->sequences_drifting += own->course == VG_STATE_DRIFTS;
        all->entry = own->largest > all->largest ? own->entry : all->entry;
        all->largest = fmax(all->largest, own->largest);
    }
    all->largest = all->largest < OVERFLOWED ? all->largest : INFINITY;
    if (all->overflows_within || isinf(all->largest)) /* the Jacobians of a linear or ReLU network do not mind */
        all->course = VG_STATE_OVERFLOWS;
    else if (2 * all->sequences_drifting >= count)
        all->course = VG_STATE_DRIFTS;
    else if (states->course != VG_STATE_UNKNOWN)
        all->course = fixed == count ? VG_STATE_FIXED : VG_STATE_BOUNDED;
}

static bool is_linear(const vg_system_info *info)
{
    const vg_layer *layer = layer_weights(info, 0);
    return layer && vg_cell_describe(layer->spec.cell)->has_leak && layer->spec.activation == VG_LINEAR;
}

vg_status vg_system_rests(const vg_system *system, const vg_sequence *inputs, size_t count, bool *rests,
                          vg_error *error)
{
    *rests = count && system->type->state && system->info.state_size && !is_linear(&system->info);
    double *states = new_doubles(2, system->info.state_size);
    vg_status status = states ? VG_OK : out_of_memory(error, "the state");
    for (size_t i = 0; !status && *rests && i <= count; i++) { /* the first step alone usually tells */
        vg_sequence input = inputs[i ? i - 1 : 0];
        input.steps = i ? input.steps : min_size(input.steps, 1);
        vg_trajectory *trajectory;
        status = vg_system_run(system, &input, &trajectory, error);
        *rests = !status && review_state(trajectory, 0, input.steps, states).course == VG_STATE_FIXED;
        vg_trajectory_free(trajectory);
    }
    free(states);
    return status;
}

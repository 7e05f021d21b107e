#include "dynamics/pull_basis.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"

enum { RANDOM_ROWS = 2 };
enum { TOLERATED_LOSS = 22, INTENDED_LOSS = 17 }; /* bits */
enum { SHORTEST_STRETCH = 2, LONGEST_STRETCH = 32, LONGEST_WAIT = 256 };

vg_status basis_puller_create(basis_puller *p, const vg_trajectory *trajectory, size_t count, vg_error *error)
{
    const system_type *type = type_of(trajectory);
    const size_t n = info_of(trajectory)->state_size,
                 inner = type->inner_size ? type->inner_size(trajectory->system) : 0;
    const size_t most_rows = max_size(count, RANDOM_ROWS), widest = max_size(n, inner);
    *p = (basis_puller){.inner = inner,
                        .widest = widest,
                        .random = rows_of(new_doubles(RANDOM_ROWS, n), RANDOM_ROWS, n),
                        .pushed = new_scaled_rows(RANDOM_ROWS, n),
                        .between = new_scaled_rows(most_rows, inner ? widest : 0),
                        .stretch = SHORTEST_STRETCH};
    if (!p->random.value || !p->pushed.value || !p->between.value)
        return out_of_memory(error, "the Lyapunov vectors");
    vg_random_normal(&(vg_random){.seed = 1, .stream = VG_STREAM_PROBE}, 1, RANDOM_ROWS * n, p->random.value);
    return stepper_create(&p->stepper, trajectory, most_rows, error);
}

void basis_puller_free(basis_puller *p)
{
    stepper_free(&p->stepper);
    free(p->random.value);
    free(p->pushed.value);
    free(p->between.value);
    *p = (basis_puller){0};
}

/* The bits between the largest and the smallest column that is not zero. */
static double spread_of(rows a)
{
    double highest = -INFINITY, lowest = INFINITY;
    for (size_t j = 0; j < a.width; j++)
        if (a.exponent[j] > -INFINITY) {
            highest = fmax(highest, a.exponent[j]);
            lowest = fmin(lowest, a.exponent[j]);
        }
    return fmax(0, highest - lowest);
}

static vg_status pull_rows(basis_puller *p, size_t t, basis *b, vg_error *error)
{
    vg_status status = VG_OK;
    for (size_t i = 0; !status && i < basis_block_count(b); i++)
        status = pull_step(&p->stepper, t, (step_rows){.state = basis_block(b, i)}, error);
    return status;
}

static vg_status pull_reduced(basis_puller *p, size_t t, basis *b, vg_error *error)
{
    const system_type *type = type_of(p->stepper.trajectory);
    rows_from_plain(p->pushed, p->random, &p->stepper.scratch);
    const vg_status status = type->push ? push_step(&p->stepper, t, (step_rows){.state = p->pushed}, error) : VG_OK;
    rows_normalise(p->pushed, &p->stepper.scratch);
    basis_reduce(b, type->push ? p->pushed.exponent : NULL,
                 type->depth ? type->depth(p->stepper.trajectory, t, false) : spread_of(p->pushed));
    return status ? status : pull_rows(p, t, b, error);
}

static rows room_between(const basis_puller *p, size_t count, size_t width)
{
    return rows_columns(rows_part(p->between, 0, count), 0, width);
}

/* The basis's width becomes `width`. */
static void pull_stage(basis_puller *p, size_t t, step_stage stage, size_t width, basis *b)
{
    const size_t width_before = b->width;
    b->width = width;
    for (size_t i = 0; i < basis_block_count(b); i++) {
        const rows block = basis_block(b, i), before = room_between(p, block.count, width_before);
        rows_copy(before, block);
        type_of(p->stepper.trajectory)->through_stage(&p->stepper, t, stage, before, block);
    }
}

static void pull_in_stages(basis_puller *p, size_t t, basis *b)
{
    const system_type *type = type_of(p->stepper.trajectory);
    basis_reduce(b, NULL, type->depth(p->stepper.trajectory, t, true));
    pull_stage(p, t, PULL_TO_INNER, p->inner, b);

    const rows sizes = room_between(p, RANDOM_ROWS, p->inner);
    rows_from_plain(p->pushed, p->random, &p->stepper.scratch);
    type->through_stage(&p->stepper, t, PUSH_TO_INNER, p->pushed, sizes);
    rows_normalise(sizes, &p->stepper.scratch);
    basis_reduce(b, sizes.exponent, type->depth(p->stepper.trajectory, t, false));
    pull_stage(p, t, PULL_FROM_INNER, p->pushed.width, b);
}

static vg_status try_stretch(basis_puller *p, size_t *t, size_t length, basis *b, vg_error *error)
{
    basis_save(b);
    for (size_t step = 0; step < length; step++) {
        const vg_status status = pull_rows(p, *t - step, b, error);
        if (status)
            return status;
    }
    const double lost_bits = basis_reduce_or_restore(b, TOLERATED_LOSS);
    if (lost_bits <= TOLERATED_LOSS) {
        p->penalty -= p->penalty / 4;
        *t -= length;
    } else if (length == SHORTEST_STRETCH) {
        p->wait = p->penalty = min_size(4 * p->penalty + 4, LONGEST_WAIT);
    }
    const size_t suited = (size_t)((double)length * fmin(2, INTENDED_LOSS / fmax(lost_bits, 1)));
    p->stretch = max_size(SHORTEST_STRETCH, min_size(suited, LONGEST_STRETCH));
    return VG_OK;
}

vg_status pull_basis(basis_puller *p, size_t *t, size_t most, basis *b, vg_error *error)
{
    if (b->count == 1) /* a single row has an exponent for each entry, and nothing to be told apart from */
        return pull_rows(p, (*t)--, b, error);
    if (!p->wait && !b->split && most >= SHORTEST_STRETCH)
        return try_stretch(p, t, min_size(p->stretch, most), b, error);
    p->wait -= p->wait > 0 ? 1 : 0;
    if (!p->inner)
        return pull_reduced(p, (*t)--, b, error);
    pull_in_stages(p, (*t)--, b);
    return VG_OK;
}

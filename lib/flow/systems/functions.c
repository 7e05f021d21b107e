/* A caller's own functions. They work in plain doubles, so scaled rows go through them in bands: the columns that lie
 * near the largest first, then those near the largest of the rest, and so on. The results are added. */
#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "flow/systems/history.h"
#include "linalg/vector.h"

enum { DOUBLE_BAND_BITS = 500, SINGLE_BAND_BITS = 60 };

typedef struct {
    vg_system base;
    system_type type; /* which depends on the functions that there are */
    vg_functions own;
} function_system;

static const vg_functions *functions_of(const vg_system *system)
{
    return &((const function_system *)system)->own;
}

static vg_status run(const vg_system *system, const vg_sequence *input, vg_trajectory **trajectory, vg_error *error)
{
    const vg_functions *own = functions_of(system);
    vg_status status = history_create(system, input, false, trajectory, error);
    for (size_t t = 1; !status && t <= input->steps; t++) {
        double *state = state_at(*trajectory, t);
        status = own->step.apply(own->context, state_at(*trajectory, t - 1), input_at(*trajectory, t), state, error);
        if (!status && !isfinite(vector_largest(own->state_size, state)))
            return VG_FAIL(error, VG_NUMERICAL, "the state overflows at step %zu; use fewer steps", t);
    }
    return status;
}

static bool read_output(const vg_trajectory *trajectory, size_t t, double *output)
{
    const vg_functions *own = functions_of(trajectory->system);
    if (!own->outputs)
        return history_output(trajectory, t, output);
    return !own->readout.apply(own->context, state_at(trajectory, t), input_at(trajectory, t), output, NULL);
}

static vg_status prepare(stepper *w, size_t *scratch_doubles, vg_error *error)
{
    (void)error;
    const vg_system_info *info = info_of(w->trajectory);
    const size_t widest = max_size(info->state_size, max_size(info->inputs, info->outputs));
    *scratch_doubles += scratch_size(w->count, widest, 7, 0);
    return VG_OK;
}

/* Moves the leading band of each `group` columns of `rest` into `band`, whose exponents become the groups' largest.
 * False if nothing was left. */
static bool take_band(rows rest, size_t group, const vg_functions *own, rows band, scratch s)
{
    const double bits = own->is_single ? SINGLE_BAND_BITS : DOUBLE_BAND_BITS;
    double *scale = scratch_rows(&s, 1, rest.width).value;
    bool any = false;
    for (size_t first = 0; first < rest.width; first += group) {
        double top = -INFINITY;
        for (size_t j = first; j < first + group; j++)
            top = fmax(top, rest.exponent[j]);
        for (size_t j = first; j < first + group; j++) {
            const bool taken = rest.exponent[j] > top - bits;
            scale[j] = taken ? exp2(rest.exponent[j] - top) : 0;
            band.exponent[j] = top;
            rest.exponent[j] = taken ? -INFINITY : rest.exponent[j];
            any |= taken;
        }
    }
    for (size_t i = 0; any && i < rest.count; i++)
        for (size_t j = 0; j < rest.width; j++)
            row_at(band, i)[j] = scale[j] * row_at(rest, i)[j];
    return any;
}

/* sum += result, which the caller's function wrote from this band. */
static vg_status add_result(rows sum, rows result, rows band, size_t group, scratch s, vg_error *error)
{
    if (!isfinite(vector_largest(result.count * result.width, result.value)))
        return VG_FAIL(error, VG_NUMERICAL, "a derivative of the system's own function is infinite or NaN");
    for (size_t j = 0; j < result.width; j++)
        result.exponent[j] = band.exponent[group < band.width ? j : 0];
    rows_settle(result, &s);
    rows_add(sum, result, &s);
    rows_settle(sum, &s);
    return VG_OK;
}

/* r = f(s, x) at one place. Columns of different groups do not mix, between s and r. */
typedef struct {
    const vg_function *f;
    const vg_functions *own;
    const double *state, *input;
    size_t group;
} call_site;

static call_site step_site(const stepper *w, size_t t)
{
    const vg_functions *own = functions_of(w->trajectory->system);
    return (call_site){&own->step, own, state_at(w->trajectory, t - 1), input_at(w->trajectory, t),
                       info_of(w->trajectory)->block_size};
}

static call_site readout_site(const stepper *w, size_t t)
{
    const vg_functions *own = functions_of(w->trajectory->system);
    return (call_site){&own->readout, own, state_at(w->trajectory, t), input_at(w->trajectory, t), SIZE_MAX};
}

static rows copy_of(rows a, scratch *s)
{
    const rows copy = scratch_rows(s, a.count, a.width);
    rows_copy(copy, a);
    return copy;
}

/* state = result ∂r/∂s, and input += result ∂r/∂x. `result` may be `state`. */
static vg_status pull_call(call_site site, rows result, rows state, rows input, scratch s, vg_error *error)
{
    const size_t count = result.count, group = input.value ? result.width : min_size(site.group, result.width);
    const rows rest = copy_of(result, &s), band = scratch_rows(&s, count, result.width);
    const rows d_state = scratch_rows(&s, count, state.width), d_input = scratch_rows(&s, count, input.width);
    const vg_derivative at = {count,     site.state, site.input, d_state.value, input.value ? d_input.value : NULL,
                              band.value};
    rows_normalise(rest, &s);
    rows_zero(state);
    vg_status status = VG_OK;
    while (!status && take_band(rest, group, site.own, band, s))
        if (!(status = site.f->pull(site.own->context, &at, error)) &&
            !(status = add_result(state, d_state, band, group, s, error)) && input.value)
            status = add_result(input, d_input, band, group, s, error);
    return status;
}

/* result = state (∂r/∂s)ᵀ + input (∂r/∂x)ᵀ. `result` may be `state`. */
static vg_status push_call(call_site site, rows state, rows input, rows result, scratch s, vg_error *error)
{
    const size_t count = state.count, inputs = input.value ? input.width : 0, width = state.width + inputs;
    const size_t group = inputs ? width : min_size(site.group, width);
    const rows rest = scratch_rows(&s, count, width), band = scratch_rows(&s, count, width);
    const rows d_state = scratch_rows(&s, count, state.width), d_input = scratch_rows(&s, count, inputs);
    const rows d_result = scratch_rows(&s, count, result.width);
    const vg_derivative at = {count,         site.state, site.input, d_state.value, inputs ? d_input.value : NULL,
                              d_result.value};
    rows_copy(rows_columns(rest, 0, state.width), state);
    if (inputs)
        rows_copy(rows_columns(rest, state.width, inputs), input);
    rows_normalise(rest, &s);
    rows_zero(result);
    vg_status status = VG_OK;
    while (!status && take_band(rest, group, site.own, band, s)) {
        rows_copy(d_state, band);
        rows_copy(d_input, rows_columns(band, state.width, inputs));
        if (!(status = site.f->push(site.own->context, &at, error)))
            status = add_result(result, d_result, band, group, s, error);
    }
    return status;
}

static vg_status pull(stepper *w, size_t t, step_rows d, vg_error *error)
{
    return pull_call(step_site(w, t), d.state, d.state, d.input, w->scratch, error);
}

static vg_status push(stepper *w, size_t t, step_rows d, vg_error *error)
{
    return push_call(step_site(w, t), d.state, d.input, d.state, w->scratch, error);
}

static vg_status pull_readout(stepper *w, size_t t, step_rows d, vg_error *error)
{
    return pull_call(readout_site(w, t), d.output, d.state, d.input, w->scratch, error);
}

static vg_status push_readout(stepper *w, size_t t, step_rows d, vg_error *error)
{
    return push_call(readout_site(w, t), d.state, d.input, d.output, w->scratch, error);
}

static bool fits(vg_slice slice, size_t size)
{
    return slice.size <= size && slice.first <= size - slice.size;
}

static vg_status check_functions(const vg_functions *functions, size_t block, vg_error *error)
{
    const size_t n = functions->state_size;
    const bool reads_out = functions->outputs > 0;
    if (!n || !functions->step.apply || !functions->step.pull ||
        (reads_out && (!functions->readout.apply || !functions->readout.pull)))
        return VG_FAIL(error, VG_BAD_CALL, "a system needs a state, and each of its functions an `apply` and a `pull`");
    if (max_size(n, max_size(functions->inputs, functions->outputs)) > VG_MAX_DIAGONAL)
        return VG_FAIL(error, VG_LIMIT, "a system's state, input or output is past the limit of %d", VG_MAX_DIAGONAL);
    if (n % block)
        return VG_FAIL(error, VG_BAD_CALL, "a state of %zu does not divide into blocks of %zu", n, block);
    if (functions->is_complex && block % 2)
        return VG_FAIL(error, VG_BAD_CALL, "a complex state's blocks hold whole pairs, so none has %zu entries", block);
    if (!fits(functions->output, reads_out ? 0 : n) || !fits(functions->memory, n))
        return VG_FAIL(error, VG_BAD_CALL, "`output` and `memory` lie within the state, and a readout has no `output`");
    return VG_OK;
}

vg_status vg_system_from_functions(const vg_functions *functions, vg_system **system, vg_error *error)
{
    *system = NULL;
    const size_t n = functions->state_size, block = functions->block_size ? functions->block_size : n;
    const bool reads_out = functions->outputs > 0;
    const vg_slice output = reads_out || functions->output.size ? functions->output : (vg_slice){0, n};
    const vg_status status = check_functions(functions, block, error);
    if (status)
        return status;
    function_system *made = malloc(sizeof *made);
    if (!made)
        return out_of_memory(error, "the system");
    const bool pushes = functions->step.push && (!reads_out || functions->readout.push);
    made->own = *functions;
    made->type = (system_type){.run = run,
                               .release_trajectory = history_release,
                               .state = history_state,
                               .output = read_output,
                               .prepare = prepare,
                               .pull = pull,
                               .push = pushes ? push : NULL,
                               .pull_readout = reads_out ? pull_readout : NULL,
                               .push_readout = reads_out && pushes ? push_readout : NULL};
    made->base = (vg_system){&made->type,
                             {.inputs = functions->inputs,
                              .outputs = reads_out ? functions->outputs : output.size,
                              .state_size = n,
                              .block_size = block,
                              .is_complex = functions->is_complex,
                              .output = output,
                              .memory = functions->memory,
                              .start = {0, n},
                              .layer_count = 1}};
    *system = &made->base;
    return VG_OK;
}

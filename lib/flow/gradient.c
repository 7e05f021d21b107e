/* ∂L/∂s_{k-1} = ∂L/∂s_k J_k, from a given ∂L/∂h_T. */
#include "flow/gradient.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/threads.h"
#include "cells/network.h"
#include "linalg/vector.h"

/* Leaves only the digits that are right. */
static double judge(backward_pass *pass, rows aligned, double norm, double log10_norm, size_t lag)
{
    const rounding *errors = &pass->product->rounding;
    if (!errors->count || norm == 0)
        return log10_norm;
    const double error_share = sqrt(rounding_squared_error(errors, aligned)) / norm;
    pass->is_suspect |= rounding_is_suspect(errors, error_share, lag + 1, log10_norm);
    pass->uncertainty = rounding_uncertainty(error_share, pass->uncertainty, log10_norm);
    return rounding_digits(log10_norm, pass->uncertainty);
}

/* Sets series[lag]. */
static vg_status measure_block(backward_pass *pass, rows block, size_t lag, double *series, vg_error *error)
{
    double exponent, norm = 0;
    scratch s = pass->product->stepper.scratch;
    const rows with_errors = with_error_rows(&pass->product->rounding, block);
    rows_settle(with_errors, &s);
    rows aligned = rows_aligned(with_errors, &exponent, &s);
    aligned.count = block.count;
    vg_status status = VG_OK;
    if (block.count == 1) {
        norm = sqrt(vector_dot(aligned.width, aligned.value, aligned.value));
    } else {
        const rows copy = rows_of(scratch_rows(&s, block.count, block.width).value, block.count, block.width);
        rows_copy(copy, aligned);
        status = matrix_norm(copy.count, copy.width, copy.value, &norm, error);
    }
    series[lag] = judge(pass, aligned, norm, log10(2) * (exponent + log2(norm)), lag);
    return status;
}

/* Of an A with more rows than columns, Q A, where the orthonormal rows of Q span A's columns: every later norm is the
 * same. `square` is (width, width). */
static vg_status reduce_rows(rows a, double *square, vg_error *error)
{
    double *q = new_doubles(a.width, a.count);
    if (!q)
        return out_of_memory(error, "the gradient");
    for (size_t i = 0; i < a.count; i++)
        for (size_t j = 0; j < a.width; j++)
            q[j * a.count + i] = row_at(a, i)[j];
    const vg_status status = matrix_orthonormalise_rows(a.width, a.count, q, NULL, error);
    matrix_multiply(a.width, a.width, a.count, q, a.count, AS_IS, a.value, a.stride, AS_IS, 0, square, a.width);
    free(q);
    return status;
}

vg_status reduce_adjoint(rows *adjoint, double **reduced, vg_error *error)
{
    const rows tall = *adjoint;
    *reduced = NULL;
    if (tall.count <= tall.width)
        return VG_OK;
    if (!(*reduced = new_doubles(tall.width, tall.width)))
        return out_of_memory(error, "the gradient");
    *adjoint = rows_of(*reduced, tall.width, tall.width);
    const fenv_t callers = enter_default_arithmetic();
    const vg_status status = reduce_rows(tall, *reduced, error);
    fesetenv(&callers);
    return status;
}

vg_status check_adjoint(const vg_system *system, rows adjoint, vg_error *error)
{
    if (!adjoint.count || adjoint.width != system->info.outputs)
        return VG_FAIL(error, VG_BAD_DATA, "h_T has %zu entries, but ∂L/∂h_T is %zu by %zu", system->info.outputs,
                       adjoint.count, adjoint.width);
    if (!isfinite(vector_largest(adjoint.count * adjoint.width, adjoint.value)))
        return VG_FAIL(error, VG_BAD_DATA, "∂L/∂h_T has an entry that is infinite or NaN");
    return VG_OK;
}

/* Every entry starts as NaN. */
static bool allocate_gradient(vg_gradient *gradient, size_t steps)
{
    *gradient = (vg_gradient){steps, new_doubles(1, steps + 1), new_doubles(1, steps + 1), new_doubles(1, steps + 1)};
    const bool made = gradient->log10_state && gradient->log10_hidden && gradient->log10_input;
    for (size_t lag = 0; made && lag <= steps; lag++)
        gradient->log10_state[lag] = gradient->log10_hidden[lag] = gradient->log10_input[lag] = NAN;
    return made;
}

static vg_status measure_state(backward_pass *pass, size_t lag, vg_error *error)
{
    vg_gradient *gradient = pass->gradient;
    const rows state = product_rows(pass->product);
    const vg_slice output = info_of(pass->trajectory)->output;
    const vg_status status = measure_block(pass, state, lag, gradient->log10_state, error);
    if (output.size == state.width)
        gradient->log10_hidden[lag] = gradient->log10_state[lag];
    else if (!status && output.size)
        return measure_block(pass, slice_of(state, output), lag, gradient->log10_hidden, error);
    return status;
}

/* The error rows share the adjoint's exponents, and gain nothing. */
static void add_term(const backward_pass *pass)
{
    const vg_product *product = pass->product;
    const rows state = with_error_rows(&product->rounding, product->state),
               term = rows_part(pass->term, 0, state.count);
    scratch s = product->stepper.scratch;
    rows_zero(term);
    pass->terms(pass->context, product->k, rows_part(term, 0, product->state.count), &s);
    rows_add(state, term, &s);
    rows_settle(state, &s);
}

static vg_status begin_pass(backward_pass *pass, size_t error_rows, vg_error *error)
{
    const size_t size = info_of(pass->trajectory)->state_size;
    product_request request = {.block = size ? VG_BLOCK_OUTPUT : VG_BLOCK_INPUT,
                               .seeds = pass->adjoint,
                               .with_input = true,
                               .error_rows = error_rows};
    if (pass->terms) {
        if (!(pass->term = new_scaled_rows(pass->adjoint.count + error_rows, size)).value)
            return out_of_memory(error, "the gradient");
        request.block = VG_BLOCK_STATE;
        request.seeds = rows_of(pass->term.value, pass->adjoint.count, size);
    }
    pass->uncertainty = 0;
    const vg_status status = product_create(pass->trajectory, &request, &pass->product, error);
    if (!status && pass->terms)
        add_term(pass);
    return status;
}

static void end_pass(backward_pass *pass)
{
    vg_product_free(pass->product);
    free(pass->term.value);
    pass->product = NULL;
    pass->term = (rows){0};
}

/* A step has given the input's adjoint at this lag, and the state's at the next. */
static vg_status finish_step(backward_pass *pass, size_t lag, vg_error *error)
{
    if (pass->terms)
        add_term(pass);
    const rows input = pass->product->input;
    return input.value ? measure_block(pass, input, lag, pass->gradient->log10_input, error) : VG_OK;
}

/* One lag of every pass that has it. Sets `*stepped` to how many have another. */
static vg_status pull_one_lag(size_t count, backward_pass *passes, size_t lag, size_t *stepped, vg_error *error)
{
    const bool has_state = info_of(passes->trajectory)->state_size > 0;
    vg_product *products[MOST_TOGETHER];
    vg_status status = VG_OK;
    *stepped = 0;
    for (backward_pass *pass = passes; !status && pass < passes + count; pass++) {
        if (has_state && lag <= pass->gradient->max_lag)
            status = measure_state(pass, lag, error);
        if (lag < pass->gradient->max_lag)
            products[(*stepped)++] = pass->product;
    }
    if (!status && (has_state || lag)) /* a product of inputs starts with its first step taken */
        status = products_step(*stepped, products, error);
    for (backward_pass *pass = passes; !status && pass < passes + count; pass++)
        if (lag < pass->gradient->max_lag)
            status = finish_step(pass, lag, error);
    return status;
}

static vg_status pull_with_error_rows(size_t count, backward_pass *passes, size_t error_rows, vg_error *error)
{
    vg_status status = VG_OK;
    for (size_t i = 0; !status && i < count; i++)
        status = begin_pass(&passes[i], error_rows, error);
    for (size_t lag = 0, stepped = count; !status && stepped; lag++)
        status = pull_one_lag(count, passes, lag, &stepped, error);
    for (size_t i = 0; i < count; i++)
        end_pass(&passes[i]);
    return status;
}

vg_status pull_back(size_t count, backward_pass *passes, vg_error *error)
{
    const fenv_t callers = enter_default_arithmetic();
    bool made = true;
    for (size_t i = 0; i < count; i++)
        made &= allocate_gradient(passes[i].gradient, passes[i].trajectory->steps);
    vg_status status =
        made ? pull_with_error_rows(count, passes, ROWS_TO_DETECT, error) : out_of_memory(error, "the gradient");
    for (size_t i = 0; !status && i < count; i++)
        if (passes[i].is_suspect)
            status = pull_with_error_rows(1, &passes[i], ROWS_TO_MEASURE, error);
    for (size_t i = 0; status && i < count; i++)
        vg_gradient_free(passes[i].gradient);
    fesetenv(&callers);
    return status;
}

vg_status vg_gradient_compute(const vg_trajectory *trajectory, const double *adjoint, size_t count, size_t width,
                              vg_gradient *gradient, vg_error *error)
{
    *gradient = (vg_gradient){0};
    backward_pass pass = {
        .trajectory = trajectory, .adjoint = rows_of((double *)adjoint, count, width), .gradient = gradient};
    double *reduced = NULL;
    vg_status status = check_adjoint(trajectory->system, pass.adjoint, error);
    if (!status)
        status = reduce_adjoint(&pass.adjoint, &reduced, error);
    if (!status)
        status = pull_back(1, &pass, error);
    free(reduced);
    return status;
}

static void add_given_term(void *terms, size_t k, rows term, scratch *s)
{
    if (k)
        rows_from_plain(term, rows_of((double *)terms + (k - 1) * term.width, 1, term.width), s);
}

vg_status vg_gradient_of_terms(const vg_trajectory *trajectory, const double *terms, vg_gradient *gradient,
                               vg_error *error)
{
    *gradient = (vg_gradient){0};
    const size_t steps = trajectory->steps, size = info_of(trajectory)->state_size;
    if (!steps || !size)
        return VG_FAIL(error, VG_BAD_CALL, "a loss with terms at each step needs a step and a state");
    if (!isfinite(vector_largest(steps * size, terms)))
        return VG_FAIL(error, VG_BAD_DATA, "the loss's gradient has an entry that is infinite or NaN");
    backward_pass pass = {trajectory, {.count = 1}, add_given_term, (void *)terms, .gradient = gradient};
    return pull_back(1, &pass, error);
}

void vg_gradient_free(vg_gradient *gradient)
{
    if (!gradient)
        return;
    free(gradient->log10_state);
    free(gradient->log10_hidden);
    free(gradient->log10_input);
    *gradient = (vg_gradient){0};
}

vg_status vg_head_adjoint(const vg_network *network, vg_recurrence recurrence, vg_array *adjoint, vg_error *error)
{
    *adjoint = (vg_array){0};
    const vg_status status = check_recurrence(network, recurrence, error);
    if (status)
        return status;
    if (!network->readout_size)
        return VG_FAIL(error, VG_UNSUPPORTED, "the network has no linear head");
    const vg_layer *top = &network->layers[recurrence.first + recurrence.count - 1];
    if (top->spec.level != network->layers[network->layer_count - 1].spec.level)
        return VG_FAIL(error, VG_UNSUPPORTED, "the head does not read layer %zu", top->spec.level);
    const size_t column = output_column(network, recurrence.first + recurrence.count - 1);
    double *values = new_doubles(network->readout_size, top->outputs);
    if (!values)
        return out_of_memory(error, "the head");
    rows_copy(rows_of(values, network->readout_size, top->outputs),
              rows_columns(rows_of(network->w_hy, network->readout_size, network->top_width), column, top->outputs));
    *adjoint = (vg_array){.rank = 2, .shape = {network->readout_size, top->outputs}, .values = values};
    return VG_OK;
}

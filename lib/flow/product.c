/* P_T = I, and P_{k-1} = P_k J_k. */
#include "flow/product.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/threads.h"
#include "flow/together.h"
#include "linalg/vector.h"

/* The request's rows or else I, which with fewer rows than columns is folded. */
static void sow(rows start, const product_request *request, scratch *s)
{
    if (request->seeds.value) {
        rows_from_plain(start, request->seeds, s);
        return;
    }
    for (size_t j = 0; j < start.width; j++) {
        row_at(start, j % start.count)[j] = 1;
        start.exponent[j] = 0;
    }
}

/* These columns of the state, which is always scaled. */
static rows state_columns(const vg_product *p, vg_slice columns)
{
    rows block = p->state;
    block.width = columns.size;
    block.value += columns.first;
    block.exponent += columns.first;
    return block;
}

static rows new_block(const vg_product *p, size_t count, size_t width)
{
    rows block = new_scaled_rows(count + p->rounding.count, width);
    block.count = count;
    return block;
}

static vg_status pull_whole_sequence(vg_product *p, vg_error *error)
{
    const vg_trajectory *trajectory = p->stepper.trajectory;
    p->all_inputs = new_block(p, p->output.count, (p->end - p->last_k) * info_of(trajectory)->inputs);
    if (!p->all_inputs.value)
        return out_of_memory(error, "the Jacobian at every lag");
    rounding_compare(&p->rounding, p->output, 1);
    const sequence_rows d = {p->last_k + 1, p->end, with_error_rows(&p->rounding, p->all_inputs),
                             with_error_rows(&p->rounding, p->output)};
    const vg_status status = type_of(trajectory)->pull_sequence(trajectory, d, error);
    if (!status)
        rounding_compare(&p->rounding, p->all_inputs, -1);
    return status;
}

static vg_status start(vg_product *p, const product_request *request, size_t count, vg_error *error)
{
    const vg_system *system = p->stepper.trajectory->system;
    const vg_system_info *info = &system->info;
    const vg_slice from = layout_of(info, p->block).rows;
    const bool with_input = info->inputs && system->type->pull && (request->with_input || p->block == VG_BLOCK_INPUT);
    if (!(p->state = new_block(p, count, info->state_size)).value ||
        (with_input && !(p->input = new_block(p, count, info->inputs)).value) ||
        (!from.size && !(p->output = new_block(p, count, info->outputs)).value))
        return out_of_memory(error, "the Jacobian product");
    sow(from.size ? state_columns(p, from) : p->output, request, &p->stepper.scratch);

    if (!system->type->pull)
        return pull_whole_sequence(p, error);
    if (from.size || !system->type->pull_readout)
        return VG_OK;
    const vg_status status =
        system->type->pull_readout(&p->stepper, p->end, (step_rows){p->state, p->input, p->output}, error);
    free(p->output.value);
    p->output = (rows){0};
    p->is_identity = false;
    return status;
}

size_t fold_of(const vg_system_info *info, const product_request *request)
{
    const bool is_square = request->block != VG_BLOCK_INPUT && !request->with_input &&
                           layout_of(info, request->block).rows.size == info->state_size;
    const bool has_blocks = info->block_size < info->state_size;
    return request->may_fold && !request->seeds.value && is_square && has_blocks ? info->block_size : 0;
}

vg_status product_create(const vg_trajectory *trajectory, const product_request *request, vg_product **product,
                         vg_error *error)
{
    *product = NULL;
    const vg_system_info *info = info_of(trajectory);
    const size_t end = request->end ? request->end : trajectory->steps, fold = fold_of(info, request);
    const bool of_input = request->block == VG_BLOCK_INPUT;
    if (end > trajectory->steps)
        return VG_FAIL(error, VG_BAD_CALL, "step %zu is past the last, %zu", end, trajectory->steps);
    if (!end && (of_input || !info->output.size))
        return VG_FAIL(error, VG_BAD_DATA, "a sequence of no steps has no output");
    size_t count, columns;
    vg_status status = block_shape(trajectory->system, request->block, &count, &columns, error);
    if (status)
        return status;
    count = request->seeds.value ? request->seeds.count : fold ? fold : count;
    if (min_size(count, info->state_size) > MOST_DENSE_ROWS)
        return VG_FAIL(error, VG_LIMIT, "this needs a dense matrix of %zu rows, which is past the limit of %d", count,
                       MOST_DENSE_ROWS);

    vg_product *made = malloc(sizeof *made);
    if (!made)
        return out_of_memory(error, "the Jacobian product");
    *made = (vg_product){.block = request->block,
                         .end = end,
                         .k = end,
                         .last_k = end - last_lag(end, request->block, end, request->max_lag) - of_input,
                         .columns = layout_of(info, request->block).columns,
                         .fold = fold,
                         .is_identity = !request->seeds.value};
    const bool may_cancel = type_of(trajectory)->pull ? fold != reals_each(info) : type_of(trajectory)->is_in_double;
    if (request->error_rows && may_cancel &&
        !rounding_create(&made->rounding, request->error_rows, count, info->state_size))
        status = out_of_memory(error, "the Jacobian product");
    if (!status && !(status = stepper_create(&made->stepper, trajectory, count + made->rounding.count, error)) &&
        !(status = start(made, request, count, error)) && of_input)
        status = product_step(made, error);
    if (status)
        vg_product_free(made);
    else
        *product = made;
    return status;
}

vg_status vg_product_create(const vg_trajectory *trajectory, vg_block block, size_t end, vg_product **product,
                            vg_error *error)
{
    const fenv_t callers = enter_default_arithmetic();
    const vg_status status = product_create(trajectory, &(product_request){.block = block, .end = end}, product, error);
    fesetenv(&callers);
    return status;
}

void vg_product_free(vg_product *product)
{
    if (!product)
        return;
    free(product->state.value);
    free(product->all_inputs.value ? product->all_inputs.value : product->input.value);
    free(product->output.value);
    free(product->rounding.noise);
    stepper_free(&product->stepper);
    free(product);
}

/* Moves on to the next lag, and returns the pull that is then due. It has no stepper where none is. */
static step_call next_pull(vg_product *p)
{
    const size_t t = p->k--, inputs = info_of(p->stepper.trajectory)->inputs;
    p->is_identity = false;
    if (p->all_inputs.value) {
        p->input = rows_columns(p->all_inputs, (p->k - p->last_k) * inputs, inputs);
        return (step_call){0};
    }
    rounding_add(&p->rounding, p->state);
    p->input.count = p->state.count;
    step_rows d = {.state = with_error_rows(&p->rounding, p->state), .input = with_error_rows(&p->rounding, p->input)};
    if (t == p->end) /* a readout may have added to the input already */
        d.output = with_error_rows(&p->rounding, p->output);
    else if (d.input.value)
        rows_zero(d.input);
    return (step_call){&p->stepper, t, d};
}

vg_status product_step(vg_product *product, vg_error *error)
{
    return products_step(1, &product, error);
}

vg_status products_step(size_t count, vg_product *const *products, vg_error *error)
{
    step_call calls[MOST_TOGETHER];
    size_t due = 0;
    for (size_t i = 0; i < count; i++) {
        calls[due] = next_pull(products[i]);
        due += calls[due].w != NULL;
    }
    return due ? pull_together(due, calls, error) : VG_OK;
}

bool vg_product_step(vg_product *product)
{
    if (product->k == product->last_k || product->status)
        return false;
    const fenv_t callers = enter_default_arithmetic();
    product->status = product_step(product, &product->error);
    fesetenv(&callers);
    return !product->status;
}

vg_status vg_product_status(const vg_product *product, vg_error *error)
{
    return product->status ? VG_FAIL(error, product->status, "%s", product->error.message) : VG_OK;
}

/* Where y_T is made within the last step, it is no function of s_T, and lag 0 is ∂y_T/∂y_T. */
rows product_rows(const vg_product *product)
{
    if (product->block == VG_BLOCK_INPUT)
        return product->input;
    return product->k == product->end && product->output.value ? product->output
                                                               : state_columns(product, product->columns);
}

rows product_block(const vg_product *product, double *exponent)
{
    scratch s = product->stepper.scratch;
    const rows own = product_rows(product), block = with_error_rows(&product->rounding, own);
    if (product->block == VG_BLOCK_INPUT) /* a pull only adds to these */
        rows_settle(block, &s);
    rows aligned = rows_aligned(block, exponent, &s);
    aligned.count = own.count;
    return aligned;
}

/* An orthogonal change of rows keeps the singular values of P R for every R, so P may become its triangular factor.
 * The rows E to be dropped are small within each column, and not merely beside σ₁: a block of columns that is far
 * behind keeps rows of its own, and can still take the lead. Where later steps R cancel by a factor κ, rounding alone
 * changes ‖P R‖ by εκ, and dropping E by (negligible·κ)²/2, which at 2e-12 is less while εκ is below 1e-8. */
vg_status product_shed(vg_product *product, double negligible, vg_error *error)
{
    rows *state = &product->state;
    if (product->fold || !state->width || state->count < 2 || product->k == product->end)
        return VG_OK;
    const size_t before = state->count;
    rows_normalise(with_error_rows(&product->rounding, *state), &product->stepper.scratch);
    const vg_status status =
        matrix_reveal_rank(state->count, state->width, state->value, negligible, &state->count, error);
    memmove(row_at(*state, state->count), row_at(*state, before),
            product->rounding.count * state->width * sizeof(double));
    rows_settle(with_error_rows(&product->rounding, *state), &product->stepper.scratch);
    return status;
}

void vg_product_shape(const vg_product *product, size_t *row_count, size_t *columns)
{
    *row_count = product_rows(product).count;
    *columns = product_rows(product).width;
}

double vg_product_matrix(const vg_product *product, double *matrix)
{
    const fenv_t callers = enter_default_arithmetic();
    double exponent;
    const rows block = product_block(product, &exponent);
    rows_copy(rows_of(matrix, block.count, block.width), block);
    const size_t size = block.count * block.width;
    int shift;
    frexp(vector_largest(size, matrix), &shift);
    vector_scale(size, ldexp(1, -shift), matrix, matrix);
    const double log10_scale = (exponent + shift) * log10(2);
    fesetenv(&callers);
    return log10_scale;
}

void vg_product_columns(const vg_product *product, double *matrix, double *exponents)
{
    const rows block = product_rows(product);
    rows_copy(rows_of(matrix, block.count, block.width), block);
    memcpy(exponents, block.exponent, block.width * sizeof *exponents);
}

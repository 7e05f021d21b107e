/* The norm of the Jacobian product at every lag, by the direct method or the fast one. */
#include "flow/curve.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "flow/estimate.h"
#include "flow/norm.h"

enum {
    REPORT_AFTER = 1 << 20 /* multiplications, roughly */,
    FEW_COLUMNS = 8,
    LONGEST_WAIT = 512,
    WORTH_SHEDDING = 24 /* lags to go */
};

#define SHEDDING_MATTERS 1e-9 /* steps that raise rounding to this share may raise the dropped rows as far */

/* A curve starts again with more care when it finds that it needs it. */
typedef enum { DETECT_LOSS, MEASURE_LOSS, KEEP_ALL_ROWS } care;

typedef struct {
    care taken, needed;
    meter *progress;
    size_t reported; /* lags, of this attempt or one before */
} attempt;

const char *vg_method_name(vg_method method)
{
    static const char *const names[VG_METHOD_COUNT] = {"fast", "direct", "estimate", "auto"};
    return method < VG_METHOD_COUNT ? names[method] : NULL;
}

/* The rank falls about as 1/lag, and shedding costs as much as 1 + 8·rows/columns steps. This wait balances the cost
 * of shedding against that of carrying needless rows; after a fruitless try it doubles the lag. */
static size_t wait_to_shed(rows matrix, size_t lag, bool fruitless)
{
    const double cost = 4 + 8 * (double)matrix.count / (double)matrix.width;
    return min_size(LONGEST_WAIT, max_size((size_t)sqrt(2 * cost * (double)lag), fruitless ? lag / 2 : 0));
}

static vg_status shed(vg_product *product, lanczos *fast, size_t lag, size_t *next, vg_error *error)
{
    const size_t before = product->state.count;
    const vg_status status = product_shed(product, NEGLIGIBLE_FOR_NORMS, error);
    fast->warm &= product->state.count == before;
    *next = lag + wait_to_shed(product->state, lag, product->state.count == before);
    return status;
}

static care care_needed(const vg_product *product, bool has_shed, size_t lag, product_norms norms)
{
    if (has_shed && norms.error_share > SHEDDING_MATTERS)
        return KEEP_ALL_ROWS;
    return rounding_is_suspect(&product->rounding, norms.error_share, lag, norms.log10_norm) &&
                   !product_is_zero(product)
               ? MEASURE_LOSS
               : DETECT_LOSS;
}

static double uncertainty_of(const vg_product *product, product_norms norms, double at_lag_before)
{
    if (isinf(norms.log10_norm)) /* zero, or too far behind its errors for a double */
        return product_is_zero(product) ? 0 : 1;
    return rounding_uncertainty(norms.error_share, at_lag_before, norms.log10_norm);
}

static void record(vg_curve *curve, size_t lag, product_norms norms, double uncertainty)
{
    curve->uncertainty[lag] = uncertainty;
    curve->log10_norm[lag] = rounding_digits(norms.log10_norm, uncertainty);
    curve->log10_frobenius[lag] = rounding_digits(norms.log10_frobenius, uncertainty);
}

static void end_at_first_loss(vg_curve *curve)
{
    size_t last = 0;
    while (last < curve->max_lag && !isnan(curve->log10_norm[last + 1]))
        last++;
    curve->lost_lags = curve->max_lag - last;
    curve->max_lag = last;
}

/* The direct method has no `fast` workspace. */
static vg_status follow_product(vg_product *product, lanczos *fast, attempt *a, vg_curve *curve, vg_error *error)
{
    const size_t count = product->state.count, width = product->state.width, lag_work = count * max_size(width, 1);
    size_t shed_at = fast && a->taken != KEEP_ALL_ROWS && width > FEW_COLUMNS ? 12 : SIZE_MAX;
    vg_status status = VG_OK;
    for (size_t lag = 0; !status && lag <= curve->max_lag; lag++) {
        product_norms norms;
        if ((lag && (status = product_step(product, error))) || (status = measure_norms(product, fast, &norms, error)))
            break;
        if ((a->needed = care_needed(product, product->state.count < count, lag, norms)) > a->taken)
            break;
        const bool is_measured = lag && a->taken != DETECT_LOSS;
        record(curve, lag, norms, is_measured ? uncertainty_of(product, norms, curve->uncertainty[lag - 1]) : 0);
        if (lag >= shed_at && lag + WORTH_SHEDDING < curve->max_lag)
            status = shed(product, fast, lag, &shed_at, error);
        if (!status && lag >= a->reported &&
            (lag == curve->max_lag || (lag - a->reported) * lag_work >= REPORT_AFTER)) {
            status = meter_advance(a->progress, lag - a->reported, error);
            a->reported = lag;
        }
    }
    return status;
}

static vg_status attempt_curve(const vg_trajectory *trajectory, const vg_curve_options *options, attempt *a,
                               vg_curve *curve, vg_error *error)
{
    const bool is_fast = options->method != VG_METHOD_DIRECT;
    const product_request request = {.block = options->block,
                                     .end = options->end,
                                     .max_lag = options->max_lag,
                                     .may_fold = is_fast,
                                     .error_rows = a->taken == DETECT_LOSS ? ROWS_TO_DETECT : ROWS_TO_MEASURE};
    vg_product *product;
    vg_status status = product_create(trajectory, &request, &product, error);
    if (status)
        return status;
    lanczos workspace = {0}, *fast = is_fast && !product->fold ? &workspace : NULL;
    if (fast)
        status = lanczos_create(fast, product->state.count,
                                options->block == VG_BLOCK_INPUT ? product->input.width : product->columns.size, error);
    if (!status)
        status = follow_product(product, fast, a, curve, error);
    lanczos_free(&workspace);
    vg_product_free(product);
    return status;
}

size_t curve_lags(size_t steps, const vg_curve_options *options)
{
    return last_lag(steps, options->block, options->end, options->max_lag);
}

vg_status measure_curve(const vg_trajectory *trajectory, const vg_curve_options *options, meter *progress,
                        vg_curve *curve, vg_error *error)
{
    *curve = (vg_curve){.max_lag = curve_lags(trajectory->steps, options),
                        .block = options->block,
                        .spectral_radius = NAN,
                        .largest_singular_value = NAN};
    if (options->method >= VG_METHOD_COUNT)
        return VG_FAIL(error, VG_BAD_CALL, "unknown method");
    curve->log10_norm = new_doubles(1, curve->max_lag + 1);
    curve->log10_frobenius = new_zeros(2, curve->max_lag + 1);
    curve->uncertainty = curve->log10_frobenius ? curve->log10_frobenius + curve->max_lag + 1 : NULL;
    vg_status status = curve->log10_norm && curve->log10_frobenius ? VG_OK : out_of_memory(error, "the curve");
    const bool may_estimate = options->method == VG_METHOD_ESTIMATE || options->method == VG_METHOD_AUTO;
    if (!status && may_estimate && vg_estimate_pays(trajectory->system, options->block))
        status = estimate_curve(trajectory, options, progress, curve, error);
    attempt a = {.progress = progress};
    while (!status && !curve->rounds && !(status = attempt_curve(trajectory, options, &a, curve, error)) &&
           a.needed > a.taken)
        a.taken = a.needed;
    if (status)
        vg_curve_free(curve);
    else
        end_at_first_loss(curve);
    return status;
}

size_t threads_worth_starting(const vg_curve_options *options, size_t lags, const vg_system_info *info)
{
    const bool is_small = info->state_size && (double)lags * (double)info->state_size * (double)info->block_size < 2e5;
    return is_small ? 1 : options->threads;
}

typedef struct {
    const vg_trajectory *trajectory;
    const vg_curve_options *options;
    meter progress;
    vg_curve *curve;
} curve_job;

static vg_status run_curve_job(void *context, size_t index, vg_error *error)
{
    (void)index;
    curve_job *job = context;
    return measure_curve(job->trajectory, job->options, &job->progress, job->curve, error);
}

vg_status vg_curve_compute(const vg_trajectory *trajectory, const vg_curve_options *options, vg_curve *curve,
                           vg_error *error)
{
    const size_t lags = curve_lags(trajectory->steps, options);
    curve_job job = {trajectory, options, {.progress = options->progress, .total = (double)lags}, curve};
    return vg_parallel_for(threads_worth_starting(options, lags, info_of(trajectory)), 1, run_curve_job, &job, error);
}

void vg_curve_free(vg_curve *curve)
{
    if (!curve)
        return;
    free(curve->log10_norm);
    free(curve->log10_frobenius);
    free(curve->log10_bound);
    *curve = (vg_curve){0};
}

bool vg_curves_describe_rounding(const vg_curve *curves, size_t count, char text[VG_ROUNDING_TEXT])
{
    size_t first_rough = SIZE_MAX, first_lost = SIZE_MAX;
    for (const vg_curve *curve = curves; curve < curves + count; curve++) {
        for (size_t lag = 0; curve->uncertainty && lag <= curve->max_lag + curve->lost_lags && lag < first_rough; lag++)
            first_rough = curve->uncertainty[lag] > 0 ? lag : first_rough;
        if (curve->lost_lags)
            first_lost = min_size(first_lost, curve->max_lag + 1);
    }
    if (first_rough == SIZE_MAX)
        return false;
    const int length = snprintf(text, VG_ROUNDING_TEXT,
                                "The steps cancel, as they do with weights far from normal, so from lag %zu rounding "
                                "leaves fewer digits of the norm right.",
                                first_rough);
    if (first_lost < SIZE_MAX)
        snprintf(text + length, VG_ROUNDING_TEXT - (size_t)length,
                 " At lag %zu it leaves none, so %s is judged only up to there.", first_lost,
                 count > 1 ? "such a sequence" : "the curve");
    return true;
}

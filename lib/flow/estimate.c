/* One subspace serves every lag. For orthonormal rows Q, σ₁(Q P_k) is at most ‖P_k‖₂, and comes close once Q holds
 * P_k's leading left singular vector. Each round pulls some new rows back, and each lag keeps the best few combinations
 * of all that it has seen, with their leading right singular vector v_k.
 *
 * What Q still lacks is the part of P_k v_k outside it. A few random rows measure how large that is at each lag. One
 * push then gives random sums of those parts over the lags, weighted by their sizes, and these are the next round's
 * rows. */
#include "flow/estimate.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "flow/product.h"
#include "linalg/gram.h"
#include "linalg/vector.h"

enum {
    PUSHED = 8,
    RANDOM = 4,
    NEW = PUSHED + RANDOM, /* rows in a round */
    KEPT = 4,              /* rows that a lag keeps */
    ALL = KEPT + NEW,
    FEWEST_ROUNDS = 3,
    ROUNDS_IN_DOUBT = 7,
    FEWEST_ROWS = FEWEST_ROUNDS * (NEW + PUSHED),
    ROW_COST = 2, /* of one row among so few, beside one in a large product */
};

/* The error is judged from three signs. These factors were set on other networks than those that it is tested on. */
#define BY_MISSING 2.5 /* times the decades that the missing part of P_k v_k would add */
#define BY_RISE 1.25   /* times the decades by which a round after the second raised the norm */
#define BY_CLUSTER 0.3 /* over the rounds: among many near-equal singular values, neither sign shows */

#define AUTO_BUDGET 0x1p42     /* multiplications */
#define ROUNDING_MATTERS 1e-10 /* of the squared norm */

typedef struct {
    double exponent; /* of the lag's kept rows, and of the next three */
    double norm;     /* σ₁ so far */
    double squares;  /* ‖Q P_k‖_F² */
    double missing;  /* ‖(I - QᵀQ) P_k v_k‖² / σ₁² */
} lag_estimate;

typedef struct {
    const vg_trajectory *trajectory;
    product_request request;
    size_t height, width; /* of P_k */
    rows basis;           /* Q, whose last NEW rows are this round's */
    lag_estimate *lags;
    double *kept;      /* (lags, KEPT, width), the leading one first */
    double *merged;    /* (ALL, width) */
    double exact_rows; /* about how many the exact method would pull, summed over the lags */
    bool loses_digits;
    vg_random random;
    vg_curve *curve;
} estimator;

bool vg_estimate_pays(const vg_system *system, vg_block block)
{
    const vg_system_info *info = &system->info;
    size_t height, width;
    const bool folds = fold_of(info, &(product_request){.block = block, .may_fold = true}) > 0;
    const size_t fewest = system->type->pull ? ROW_COST * FEWEST_ROWS : FEWEST_ROWS;
    return has_push(system) && !folds && !block_shape(system, block, &height, &width, NULL) && height > fewest;
}

static rows kept_rows(const estimator *e, size_t lag)
{
    return rows_of(e->kept + lag * KEPT * e->width, KEPT, e->width);
}

/* Stacks a lag's kept rows on the new ones, with one exponent for both. */
static rows merge(estimator *e, size_t lag, rows block, double exponent)
{
    lag_estimate *at = &e->lags[lag];
    const double common = fmax(at->exponent, exponent), old_scale = exp2(at->exponent - common);
    const rows merged = rows_of(e->merged, ALL, e->width);
    vector_scale(KEPT * e->width, old_scale, kept_rows(e, lag).value, merged.value);
    for (size_t i = 0; i < NEW; i++)
        vector_scale(e->width, exp2(exponent - common), row_at(block, i), row_at(merged, KEPT + i));
    *at = (lag_estimate){common, old_scale * at->norm, old_scale * old_scale * at->squares, at->missing};
    return merged;
}

/* The random rows Z stand for the `unseen` directions: Z P v = G_Z u / σ, where G u = σ² u for the other rows. */
static vg_status find_missing(double gram[ALL][ALL], size_t unseen, double *missing, vg_error *error)
{
    enum { CHOSEN = KEPT + PUSHED };
    double vectors[CHOSEN][CHOSEN], values[CHOSEN];
    rows_copy(rows_of(vectors[0], CHOSEN, CHOSEN), rows_of(gram[0], CHOSEN, ALL));
    const vg_status status = matrix_symmetric_eigenvectors(CHOSEN, vectors[0], values, error);
    *missing = 0;
    for (size_t i = CHOSEN; !status && values[CHOSEN - 1] > 0 && i < ALL; i++)
        *missing +=
            pow(vector_dot(CHOSEN, gram[i], vectors[CHOSEN - 1]) / values[CHOSEN - 1], 2) * (double)unseen / RANDOM;
    return status;
}

/* The exact method keeps the rows down to 2e-12. Singular values are taken to go on falling as these do. */
static double rows_worth_keeping(const double *squared_values, size_t height)
{
    const double decades =
        log10(squared_values[ALL - 1] / fmax(squared_values[ALL - NEW], 1e-16 * squared_values[ALL - 1])) / 2;
    return fmin((double)height, NEW * -log10(NEGLIGIBLE_FOR_NORMS) / decades);
}

static vg_status take_in(estimator *e, size_t lag, rows block, double exponent, vg_error *error)
{
    lag_estimate *at = &e->lags[lag];
    const size_t unseen = e->height - e->basis.count + RANDOM;
    const rows merged = merge(e, lag, block, exponent);
    double gram[ALL][ALL], values[ALL], leading[KEPT][ALL], random_squares = 0;
    matrix_multiply(ALL, ALL, e->width, merged.value, e->width, AS_IS, merged.value, e->width, TRANSPOSED, 0, gram[0],
                    ALL);
    for (size_t i = KEPT; i < ALL; i++)
        *(i < KEPT + PUSHED ? &at->squares : &random_squares) += gram[i][i];
    const double squared_frobenius = at->squares + random_squares * (double)unseen / RANDOM;
    at->squares += random_squares;

    vg_status status = find_missing(gram, unseen, &at->missing, error);
    if (status || (status = matrix_symmetric_eigenvectors(ALL, gram[0], values, error)))
        return status;
    for (size_t i = 0; i < KEPT; i++)
        memcpy(leading[i], gram[ALL - 1 - i], sizeof leading[i]);
    matrix_multiply(KEPT, e->width, ALL, leading[0], ALL, AS_IS, merged.value, e->width, AS_IS, 0,
                    kept_rows(e, lag).value, e->width);

    const double norm = sqrt(values[ALL - 1]), rise = e->curve->rounds > 2 ? log10(norm / at->norm) : 0;
    at->norm = norm;
    e->exact_rows += rows_worth_keeping(values, e->height);
    e->curve->log10_shortfall =
        fmax(e->curve->log10_shortfall, fmax(BY_MISSING * log10(1 + at->missing) / 2, BY_RISE * rise));
    e->curve->log10_norm[lag] = log10(2) * at->exponent + log10(norm);
    e->curve->log10_frobenius[lag] = log10(2) * at->exponent + log10(squared_frobenius) / 2;
    return VG_OK;
}

/* Where P_k is some rows of I, every singular value is 1. */
static bool is_identity(const estimator *e, size_t lag)
{
    return !lag && starts_as_identity(e->trajectory->system, e->request.block);
}

static vg_status pull_round(estimator *e, meter *progress, vg_error *error)
{
    vg_curve *curve = e->curve;
    e->request.seeds = rows_part(e->basis, e->basis.count - NEW, NEW);
    curve->rounds++;
    curve->log10_shortfall = curve->rounds < FEWEST_ROUNDS ? BY_CLUSTER : BY_CLUSTER / (double)curve->rounds;
    vg_product *product;
    vg_status status = product_create(e->trajectory, &e->request, &product, error);
    for (size_t lag = 0; !status && lag <= curve->max_lag; lag++) {
        if (lag && (status = product_step(product, error)))
            break;
        double exponent;
        const rows block = product_block(product, &exponent);
        if (is_identity(e, lag)) {
            curve->log10_norm[0] = 0;
            curve->log10_frobenius[0] = log10((double)e->height) / 2;
        } else if (exponent > -INFINITY) {
            e->loses_digits |=
                rounding_squared_error(&product->rounding, block) > ROUNDING_MATTERS * rows_squared_norm(block);
            status = take_in(e, lag, block, exponent, error);
        }
        if (!status)
            status = meter_advance(progress, lag && lag % FEWEST_ROUNDS + 1 == curve->rounds, error);
    }
    vg_product_free(product);
    return status;
}

/* Each row gets a random multiple of v_k / σ₁, as large as the lag's missing part. */
static void write_lag(void *context, size_t lag, rows out)
{
    estimator *e = context;
    const lag_estimate *at = &e->lags[lag];
    rows_zero(out);
    if (at->norm == 0)
        return;
    double multiples[PUSHED];
    vg_random_normal(&e->random, e->curve->rounds > 1 ? sqrt(at->missing) : 1, PUSHED, multiples);
    for (size_t i = 0; i < PUSHED; i++)
        vector_scale(out.width, multiples[i] / at->norm / at->norm, kept_rows(e, lag).value, row_at(out, i));
    for (size_t j = 0; j < out.width; j++)
        out.exponent[j] = -at->exponent;
}

/* The next round's rows. A little noise in the pushed ones keeps them apart where fewer directions are missing. */
static vg_status extend_basis(estimator *e, vg_error *error)
{
    const size_t known = e->basis.count, height = e->height;
    double *grown = realloc(e->basis.value, (known + NEW) * height * sizeof *grown);
    if (!grown)
        return out_of_memory(error, "the estimate");
    e->basis = rows_of(grown, known + NEW, height);
    vg_random_normal(&e->random, 1e-9, NEW * height, row_at(e->basis, known));
    const rows pushed = new_scaled_rows(known ? PUSHED : 0, height);
    vg_status status = pushed.value ? VG_OK : out_of_memory(error, "the estimate");
    if (!status && known)
        status = product_push(e->trajectory, &e->request, write_lag, e, pushed, error);
    for (size_t i = 0; !status && i < pushed.count; i++)
        for (size_t j = 0; j < height; j++)
            row_at(e->basis, known + i)[j] += scaled_entry(pushed, i, j);
    free(pushed.value);
    return status ? status : matrix_orthonormalise_rows(e->basis.count, height, e->basis.value, NULL, error);
}

/* Whether another round would take a very large model past some minutes. Its shortfall is then stated as it is. */
static bool is_over_budget(const estimator *e)
{
    const double passes = (double)((e->curve->rounds + 1) * (NEW + PUSHED));
    return passes * info_of(e->trajectory)->step_work * (double)e->trajectory->steps > AUTO_BUDGET;
}

static bool wants_more(const estimator *e, const vg_curve_options *options)
{
    const vg_curve *curve = e->curve;
    const double tolerance = options->tolerance > 0 ? options->tolerance : VG_ESTIMATE_TOLERANCE;
    if (options->method == VG_METHOD_AUTO && curve->rounds >= 2 && is_over_budget(e))
        return false;
    if (curve->rounds < 2 || e->loses_digits || curve->log10_shortfall > tolerance)
        return true;
    return curve->rounds < ROUNDS_IN_DOUBT && options->doubt.ask && options->doubt.ask(options->doubt.context, curve);
}

static vg_status run_rounds(estimator *e, const vg_curve_options *options, meter *progress, vg_error *error)
{
    vg_curve *curve = e->curve;
    const bool may_shed = type_of(e->trajectory)->pull && options->method == VG_METHOD_AUTO;
    vg_status status = VG_OK;
    while (!status && wants_more(e, options)) {
        const bool sheds_enough =
            may_shed && curve->rounds == 1 && e->exact_rows < ROW_COST * (FEWEST_ROWS - NEW) * (double)curve->max_lag;
        if (sheds_enough || e->loses_digits || (curve->rounds + 1) * (NEW + PUSHED) > e->height) {
            curve->rounds = 0;
            curve->log10_shortfall = 0;
            break;
        }
        if (!(status = extend_basis(e, error)))
            status = pull_round(e, progress, error);
    }
    return status;
}

vg_status estimate_curve(const vg_trajectory *trajectory, const vg_curve_options *options, meter *progress,
                         vg_curve *curve, vg_error *error)
{
    const size_t lags = curve->max_lag + 1;
    estimator e = {.trajectory = trajectory,
                   .request = {.block = options->block,
                               .end = options->end,
                               .max_lag = options->max_lag,
                               .error_rows = ROWS_TO_DETECT},
                   .random = {.seed = 2, .stream = VG_STREAM_PROBE},
                   .curve = curve};
    vg_status status = block_shape(trajectory->system, options->block, &e.height, &e.width, error);
    if (status)
        return status;
    e.lags = calloc(lags, sizeof *e.lags);
    e.kept = new_zeros(lags * KEPT, e.width);
    e.merged = new_doubles(ALL, e.width);
    for (size_t lag = 0; e.lags && lag < lags; lag++)
        e.lags[lag].exponent = curve->log10_norm[lag] = curve->log10_frobenius[lag] = -INFINITY;
    status =
        e.lags && e.kept && e.merged ? run_rounds(&e, options, progress, error) : out_of_memory(error, "the estimate");
    free(e.basis.value);
    free(e.lags);
    free(e.kept);
    free(e.merged);
    return status;
}

bool vg_curves_describe_estimate(const vg_curve *curves, size_t count, char text[VG_ESTIMATE_TEXT])
{
    size_t rounds = 0;
    double shortfall = 0;
    for (size_t i = 0; i < count; i++) {
        rounds = max_size(rounds, curves[i].rounds);
        shortfall = fmax(shortfall, curves[i].log10_shortfall);
    }
    snprintf(text, VG_ESTIMATE_TEXT,
             "the norms are %sestimates, from %zu rounds: the true ones are no smaller, and probably within %.2g times "
             "them (%.2f decades)",
             shortfall > VG_ESTIMATE_TOLERANCE ? "rough " : "", rounds, pow(10, shortfall), shortfall);
    return rounds > 0;
}

/* A system's derivative over a whole sequence: rows go from y_T back to every s_k or x_k, one lag at a time, and
 * forward again from all of them. It works alike for a system that steps and for one that takes the sequence at once.
 */
#ifndef FLOW_PRODUCT_H
#define FLOW_PRODUCT_H

#include "flow/rounding.h"
#include "flow/system.h"
#include "vegrad/curve.h"

enum { MOST_DENSE_ROWS = 4 * VG_MAX_HIDDEN };

typedef struct {
    vg_block block;
    size_t end, max_lag; /* as in vg_curve_options */
    rows seeds;          /* plain rows Q, for Q P in place of P; `value` is NULL for P itself */
    bool may_fold;       /* see `fold` below */
    bool with_input;     /* fill `input` at each step, whatever the block */
    size_t error_rows;   /* see flow/rounding.h; a product that cannot cancel gets none */
} product_request;

struct vg_product {
    vg_block block;
    size_t end, k, last_k; /* the state's rows are those of P_k, and k falls from `end` to `last_k` */
    vg_slice columns;      /* of s, that the block has */
    /* A block diagonal P needs only as many rows as a block has: folded, the blocks stand side by side. This is their
     * size, or 0 where P is not folded. */
    size_t fold;
    bool is_identity;  /* the rows are still those of I */
    rows state;        /* with all the columns of s; fewer rows once shed */
    rows input;        /* those of x_{k+1} */
    rows output;       /* the rows at y_T, where y is no slice of s */
    rows all_inputs;   /* those of every x, from a system that does not step */
    rounding rounding; /* its rows lie under those of each block, and are not in their count */
    stepper stepper;
    vg_status status; /* of vg_product_step */
    vg_error error;
};

/* The entries of s_T that a block differentiates, and those of s_k that it differentiates by. `rows` is empty where
 * they are a y_T that is no slice of s. */
typedef struct {
    vg_slice rows, columns;
} block_layout;

block_layout layout_of(const vg_system_info *info, vg_block block);
/* The size of P_k. Refuses a block that the system does not have. */
vg_status block_shape(const vg_system *system, vg_block block, size_t *row_count, size_t *columns, vg_error *error);
/* The last lag that there is, or that is asked for. */
size_t last_lag(size_t steps, vg_block block, size_t end, size_t max_lag);

/* Whether P at lag 0 is rows of I. */
bool starts_as_identity(const vg_system *system, vg_block block);
/* The size of the blocks that this request folds P into, or 0. */
size_t fold_of(const vg_system_info *info, const product_request *request);

/* It starts at lag 0. */
vg_status product_create(const vg_trajectory *trajectory, const product_request *request, vg_product **product,
                         vg_error *error);
/* Goes to the next lag, in the arithmetic of the caller. */
vg_status product_step(vg_product *product, vg_error *error);
/* The same for up to MOST_TOGETHER products of one system and request: see together.h. */
vg_status products_step(size_t count, vg_product *const *products, vg_error *error);

/* The block at this lag; and the same as plain doubles times 2^exponent. Each lasts until the product is next used. */
rows product_rows(const vg_product *product);
rows product_block(const vg_product *product, double *exponent);

/* Replaces the rows by as few as have the same norms at every later lag. The dropped rows hold at most the share
 * `negligible` of any column. */
#define NEGLIGIBLE_FOR_NORMS 2e-12
vg_status product_shed(vg_product *product, double negligible, vg_error *error);

/* Writes the rows V of one lag, as wide as P. */
typedef void lag_source(void *context, size_t lag, rows out);
/* result = Σ_lag V_lag P_lagᵀ, for a system that has a push. Only the request's block, end and max_lag count, and a
 * lag 0 that is ∂y_T/∂y_T is left out. */
vg_status product_push(const vg_trajectory *trajectory, const product_request *request, lag_source *write,
                       void *context, rows result, vg_error *error);

#endif

/* The backward pass under vegrad/gradient.h, for a batch of them or for a loss that reads the states in another way. */
#ifndef FLOW_GRADIENT_H
#define FLOW_GRADIENT_H

#include "flow/product.h"
#include "vegrad/gradient.h"

vg_status check_adjoint(const vg_system *system, rows adjoint, vg_error *error);
/* Replaces an adjoint of more rows than columns by a square one that gives the same norms. Free `*reduced`. */
vg_status reduce_adjoint(rows *adjoint, double **reduced, vg_error *error);

/* Adds to `term`, which is zero, what the loss reads of s_k itself. It is called for k from T down to 0, maybe twice.
 */
typedef void term_source(void *context, size_t k, rows term, scratch *s);

typedef struct {
    const vg_trajectory *trajectory;
    rows adjoint;       /* of y_T; with `terms`, only its count matters */
    term_source *terms; /* or NULL */
    void *context;
    vg_gradient *gradient;

    /* The rest starts as zero. */
    vg_product *product;
    rows term;
    double uncertainty; /* of the last norm */
    bool is_suspect;    /* of having lost digits */
} backward_pass;

/* Makes the gradients of up to MOST_TOGETHER passes, along one system and with adjoints of one shape. */
vg_status pull_back(size_t count, backward_pass *passes, vg_error *error);

#endif

/* A basis of rows that are pulled back step by step, and reduced in between so that they do not all collapse onto the
 * fastest direction. The Lyapunov exponents are the growth rates of the volumes that the first 1, 2, ... rows span.
 *
 * The textbook reduces by QR. Adding a multiple of one row to a later one changes none of those volumes, so Gaussian
 * elimination serves as well. It takes far less work, and never mixes columns of different scales. */
#ifndef DYNAMICS_BASIS_H
#define DYNAMICS_BASIS_H

#include "dynamics/error_growth.h"
#include "linalg/rows.h"

/* Usually the rows share an exponent for each column. When entries of one column lie too far apart for that, the tiny
 * ones are dropped, or else the basis is `split`: each row is a block of its own, which gives every entry an exponent
 * and takes three times as long. */
typedef enum { TINY_DROPPED, TINY_KEPT } tiny_entries;

typedef struct {
    size_t count; /* falls when a step wipes out a direction */
    size_t width, stride;
    double unit; /* each pivot's value: another gives the same results with other rounding errors */
    tiny_entries tiny;
    bool split;
    bool is_twin;
    bool doubtful;                 /* an entry may have been dropped, or has come close to rounding noise */
    bool is_dropping, has_dropped; /* since the last reduction, and ever */
    error_growth errors;           /* followed once it has */

    double *values, *exponent; /* (count, stride) each; unless split, one row of exponents serves all */
    double *growth;            /* (count) log2 of all that has been divided out of each row */
    double *pivots, *lost;     /* (count) the last reduction's share of that, and each pivot's bits below its column */
    double *work;              /* (count + 4, stride); it trades places with `values` */
    double *saved;             /* (count + 1, stride) */
    double *room;              /* for the elimination */
    double *noise;             /* (count + stride), in a twin */
    size_t *columns;           /* (count + stride) those of its pivots come first */
    scratch scratch;
} basis;

/* Random rows, the same whatever the count. Later the caller may change `width`, up to `stride`. */
vg_status basis_create(basis *b, size_t count, size_t width, size_t stride, tiny_entries tiny, vg_error *error);
/* A copy that will make other errors: it rounds otherwise, and puts far larger noise in place of what is dropped. */
vg_status basis_create_twin(basis *twin, const basis *b, vg_error *error);
/* Call it even after a failure. It accepts one that is all zero. */
void basis_free(basis *b);

/* The rows as scaled blocks. */
size_t basis_block_count(const basis *b);
rows basis_block(const basis *b, size_t index);

/* Reduces the rows, ahead of a linear map that will multiply column j by about 2^weights[j] and then mix the columns.
 * Light columns are thus cleared of heavy ones while they can still be told apart. `weights` are whole numbers or
 * -inf, or NULL for zeros. The map's terms lie at most `depth` bits apart. */
void basis_reduce(basis *b, const double *weights, double depth);

/* For a basis that is not split. After basis_save, the rows may go through several steps with no reduction between.
 * The second call returns the bits that this has cost. It reduces the rows or, if that is too many, restores them. */
void basis_save(basis *b);
double basis_reduce_or_restore(basis *b, double tolerated_bits);

/* log2 of each row's distance from those above it, had the rows never been reduced. Writes b->count values. */
vg_status basis_measure(basis *b, double *log2_distances, vg_error *error);

/* Whether a dropped entry may since have grown to matter. */
bool basis_may_miss_entries(const basis *b);

#endif

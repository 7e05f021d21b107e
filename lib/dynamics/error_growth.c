#include "dynamics/error_growth.h"

#include "base/simd.h"

/* Each reduction also brings fresh errors, of rounding's size beside each column's largest entry. */
VECTORISED static double magnify_errors(size_t count, const double *pivots, const double *lost, double *bits)
{
    double worst = 0;
    for (size_t i = 0; i < count; i++, bits += count) {
        worst = lost[i] > worst ? lost[i] : worst;
#pragma omp simd reduction(max : worst)
        for (size_t j = i + 1; j < count; j++) {
            bits[j] = (bits[j] > lost[j] ? bits[j] : lost[j]) + pivots[j] - pivots[i];
            worst = bits[j] > worst ? bits[j] : worst;
        }
    }
    return worst;
}

void error_growth_update(error_growth *e, size_t count, const double *pivots, const double *lost)
{
    const double worst = magnify_errors(count, pivots, lost, e->bits);
    e->worst = worst > e->worst ? worst : e->worst;
}

/* Normal numbers for more than one deviation. */
#ifndef BASE_RANDOM_H
#define BASE_RANDOM_H

#include "vegrad/base.h"

/* What vg_random_normal would draw, before it multiplies: its value i is (deviation · radii[i]) · points[i], to the
 * bit. */
void random_normal_factors(vg_random *random, size_t count, double *radii, double *points);

#endif

/* What the programs that time the C API share. */
#ifndef BENCH_TIMER_H
#define BENCH_TIMER_H

#include <math.h>

#include "common/progress.h"

/* The fastest of as many runs as start within `budget` seconds. */
static inline double best_time(void (*work)(void *context), void *context, double budget)
{
    const double end = seconds_now() + budget;
    double best = INFINITY;
    do {
        const double began = seconds_now();
        work(context);
        best = fmin(best, seconds_now() - began);
    } while (seconds_now() < end);
    return best;
}

#endif

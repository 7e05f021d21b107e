/* Threads inside one job, and progress across many. Jobs themselves start with vg_parallel_for. */
#ifndef BASE_THREADS_H
#define BASE_THREADS_H

#include <fenv.h>
#include <stdatomic.h>

#include "vegrad/base.h"

/* Runs piece(context, i) for each i below `count`. Threads of the enclosing vg_parallel_for that have no job left take
 * a share. Divide the work so that the result does not depend on the number of threads. */
void share_pieces(size_t count, void (*piece)(void *context, size_t index), void *context);
/* The same, but on this thread alone unless the work `is_large` enough to pay for sharing it. */
void share_pieces_if(bool is_large, size_t count, void (*piece)(void *context, size_t index), void *context);

/* The number of threads in the enclosing vg_parallel_for. */
size_t team_size(void);

/* Work done so far, out of `total`, by any number of threads. */
typedef struct {
    vg_progress progress;
    double total;
    atomic_size_t done;
    atomic_bool reporting, cancelled;
} meter;

/* Counts `work` as done and tells the caller's callback. VG_CANCELLED once that has asked to stop. */
vg_status meter_advance(meter *m, size_t work, vg_error *error);

/* Sets round-to-nearest, no traps and gradual underflow. Give the result to fesetenv afterwards. */
static inline fenv_t enter_default_arithmetic(void)
{
    fenv_t callers;
    fegetenv(&callers);
    fesetenv(FE_DFL_ENV);
    return callers;
}

#endif

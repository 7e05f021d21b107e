/* A faster way to `lyapunov_max` alone, for runs that differ only in their gain and input scale. It gives the bytes
 * that measure_run would, so it does not matter which runs it takes. */
#ifndef SWEEP_SCAN_H
#define SWEEP_SCAN_H

#include "journal.h"
#include "plan.h"

/* Many threads call it at once. */
typedef vg_status result_keeper(void *context, size_t slot, const run_result *result, vg_error *error);

/* Measures those that it can of the runs that the journal lacks. It fails only if `keep` does. */
vg_status scan_missing(const sweep_plan *plan, const journal *j, result_keeper *keep, void *context, vg_error *error);

#endif

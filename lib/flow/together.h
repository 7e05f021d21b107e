/* Several sequences at once. A step of one sequence spends its time on reading the weights, so a group of them costs
 * little more than one. Each sequence's numbers are the same, bit for bit, in any group. */
#ifndef FLOW_TOGETHER_H
#define FLOW_TOGETHER_H

#include "flow/system.h"

/* How many of `count` sequences, of at most `steps` steps, to take in one job. At most MOST_TOGETHER. */
size_t group_size(const vg_system *system, size_t count, size_t steps, size_t threads);

/* vg_system_run for each. After a failure, all the trajectories are NULL. */
vg_status run_together(const vg_system *system, size_t count, const vg_sequence *inputs, vg_trajectory **trajectories,
                       vg_error *error);
void trajectories_free(size_t count, vg_trajectory **trajectories);

/* pull_step for each. The trajectories are of one system, and the blocks have the same shapes. */
vg_status pull_together(size_t count, const step_call *calls, vg_error *error);

#endif

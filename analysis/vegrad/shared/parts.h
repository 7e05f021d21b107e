/* Runs a subject's parts on its sequences, and speaks of them. */
#ifndef VEGRAD_PARTS_H
#define VEGRAD_PARTS_H

#include "common/common.h"
#include "drawing.h"

/* The forward pass of one part on the batch's first sequence. */
vg_trajectory *first_trajectory(const vg_subject *it, size_t part);
/* Says so, if the batch has others. */
void note_first_sequence(const vg_subject *it);
/* Warns of each part whose state never moves. */
void note_fixed_points(const vg_subject *it);

/* Runs a job on the trajectory of each of the first `count` sequences, in parallel. The job passes `progress` on, and
 * asks the library for one thread: the idle ones then help. */
typedef vg_status sequence_job(void *context, size_t sequence, const vg_trajectory *trajectory, vg_progress progress,
                               vg_error *error);
void for_each_sequence(const vg_subject *it, size_t part, size_t count, size_t threads, vg_progress progress,
                       sequence_job *job, void *context);

/* "forget", with "layer 1" before it in a stack and the part's name where there are several. The caller frees it. */
char *gate_label(const vg_subject *it, size_t part, size_t level, const char *gate);

#endif

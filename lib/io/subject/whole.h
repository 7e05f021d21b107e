/* The steps of vg_subject_build for a file that records its graph. */
#ifndef IO_SUBJECT_WHOLE_H
#define IO_SUBJECT_WHOLE_H

#include "io/subject/steps.h"
#include "io/whole/feed.h"

struct vg_subject_graph {
    feed feed;
    const part_plan *plan; /* the part that is analysed, or NULL for the whole model */
    bool is_fed;           /* the sequences are the model's own input, not the part's */
    size_t width;          /* of those */
    vg_batch given;        /* the same, where the subject's batch is what they have become at the part */
    wiring first;          /* the whole model for the first sequence, until its system takes that over */
};

/* Whether the options ask for the whole of the open model, and not for a recurrent part. */
bool subject_wants_whole(const vg_subject_options *options, const vg_subject *it);
/* Sets `graph` if the file records one. Otherwise it refuses the options that need one. */
vg_status subject_open_graph(const vg_subject_options *options, const part_plan *plan, vg_subject *it, vg_error *error);
/* Sets the source and network. */
vg_status subject_read_part(const vg_subject_options *options, vg_subject *it, vg_error *error);

/* Settles whether the array is the model's input or the part's. The model's is put in the order (B, T, d). */
vg_status subject_claim_input(const vg_subject_options *options, vg_subject *it, vg_array *input,
                              vg_batch_options *preparing, vg_error *error);
/* The same for noise: gives its width, and may change its length. */
size_t subject_claim_noise(const vg_subject_options *options, vg_subject *it, size_t *steps);

/* For a whole model: the share of its first recurrent layer that the first sequence saturates, or 0. */
double subject_saturated_share(const vg_subject *it);

/* For a whole model that masks padding, once its system is made. */
vg_status subject_drop_masked(const vg_subject_options *options, vg_subject *it, vg_error *error);

/* --expect, for a file with a graph or without. */
vg_status subject_check_outputs(const vg_subject_options *options, vg_subject *it, vg_error *error);

static inline bool is_fed(const vg_subject *it)
{
    return it->graph && it->graph->is_fed;
}

/* The sequences as the model takes them, if it is fed. */
static inline const vg_batch *model_batch(const vg_subject *it)
{
    return it->graph->plan ? &it->graph->given : &it->batch;
}

static inline watch watched_part(const vg_subject *it)
{
    return (watch){.plan = it->graph->plan, .network = it->network};
}

#endif

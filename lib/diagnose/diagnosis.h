/* The stages of a diagnosis. Each fills its own fields, once the curves and their summary are there. */
#ifndef DIAGNOSE_DIAGNOSIS_H
#define DIAGNOSE_DIAGNOSIS_H

#include "diagnose/sequences.h"
#include "vegrad/diagnosis.h"

/* The blocks of scratch that reading a signal takes. */
enum { SIGNAL_BLOCKS = 4 };

/* A system on a batch. */
typedef struct {
    const vg_system *system;
    const vg_system_info *info;
    const vg_sequence *inputs;
    size_t count;
    const vg_diagnosis_options *options;
    double passes, passes_done, passes_in_hand; /* over the batch, for the progress callback */
} analysis;

/* The options of the next work, which is worth `passes` and reports its progress as a part of the whole. */
vg_curve_options begin_pass(analysis *a, double passes);

static inline size_t padding_of(const analysis *a, size_t sequence)
{
    return a->inputs[sequence].steps - real_steps(a->inputs, a->options->padding, sequence);
}

/* The weights of one of the system's layers, or NULL where it declares none. */
static inline const vg_layer *layer_weights(const vg_system_info *info, size_t layer)
{
    return info->network ? &info->network->layers[info->recurrence.first + layer] : NULL;
}

/* The index of a layer's first signal with this role, or signal_count. */
size_t find_signal(const vg_system_info *info, size_t layer, vg_role role);

/* expected_horizon, ranges and truncation */
void find_limits(vg_diagnosis *diagnosis);

/* Whether a size grows all along: by a tenth from each quarter of the steps to the next, and twofold in all. */
enum { QUARTERS = 4 };
bool grows_all_along(const double size[QUARTERS]);

/* Of one run, over the `steps` steps after step `before`; `states` has room for two. And of a batch, from those. */
vg_state_review review_state(const vg_trajectory *trajectory, size_t before, size_t steps, double *states);
void pool_states(const vg_state_review *states, size_t count, vg_state_review *all);

/* The norm at a lag from which training tends to learn across it. */
double learning_threshold(const vg_system_info *info, vg_block block);

/* state, and layers but for their rates */
vg_status review_runs(const analysis *a, vg_diagnosis *diagnosis, vg_error *error);

/* split, early, decided_early, cause, split_layer and the layers' rates */
vg_status find_cause(analysis *a, vg_diagnosis *diagnosis, vg_error *error);
/* A rough count of the products in one step of a forward pass, from the system's widths alone. */
double step_work(const vg_system_info *info);
/* memory and truncation_change */
vg_status test_memory(const analysis *a, vg_diagnosis *diagnosis, vg_error *error);
/* Whether that test shows that there is nothing to mend. */
bool remembers_enough(const vg_diagnosis *diagnosis, size_t need);
/* remedies */
vg_status try_remedies(analysis *a, vg_diagnosis *diagnosis, vg_error *error);
/* What vg_network_repair would do to every unit, or VG_CHANGE_NONE; and whether the weights look trained. */
vg_status propose_repair(const analysis *a, size_t need, vg_remedy *remedy, bool *trained, vg_error *error);
/* Their work, in passes over the batch. */
double cause_passes(const analysis *a);
double remedy_passes(const analysis *a);

#endif

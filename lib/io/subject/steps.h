/* The steps of vg_subject_build. Each writes what it did into the description, where a line that begins "assumed: " or
 * "warning: " stays until subject_sort_notes moves it to its list. */
#ifndef IO_SUBJECT_STEPS_H
#define IO_SUBJECT_STEPS_H

#include "vegrad/subject.h"

/* Sets the title and network, and for a file the model and source. */
vg_status subject_open_model(const vg_subject_options *options, vg_subject *it, vg_error *error);
/* Sets the title and network. */
vg_status subject_read_jacobians(const vg_subject_options *s, vg_subject *it, vg_system **system, vg_error *error);
vg_status subject_make_network(const vg_subject_options *options, size_t inputs, vg_subject *it, vg_error *error);

/* Sets the batch: from the input, or else noise. `width` is what the network takes, or 0 for any. */
vg_status subject_make_batch(const vg_subject_options *options, size_t width, vg_subject *it, vg_error *error);
/* Applies --state and --sequence, and looks for signs that the input is the wrong one. */
vg_status subject_finish_batch(const vg_subject_options *options, vg_subject *it, vg_error *error);

/* Last of all: the part becomes a closed loop, and the batch its free runs. */
vg_status subject_close_loop(const vg_subject_options *options, vg_subject *it, vg_error *error);

/* After the batch is made: runs the part's front end, or makes the whole model the one part. */
vg_status subject_run_graph(const vg_subject_options *options, vg_subject *it, vg_error *error);
void subject_free_graph(vg_subject *it);

/* A stack of blocks, from the open model or generated. Its parts are chosen once the batch is made. */
bool subject_is_stack(const vg_subject_options *options, const vg_subject *it);
vg_status subject_open_stack(const vg_subject_options *options, vg_subject *it, vg_error *error);
vg_status subject_draw_stack(const vg_subject_options *options, size_t inputs, vg_subject *it, vg_error *error);
vg_status subject_choose_stack_parts(const vg_subject_options *options, vg_subject *it, vg_error *error);
bool stack_takes_tokens(const vg_subject_options *options, const vg_subject *it);
/* Leaves `table` empty for an input that is not tokens. */
vg_status stack_read_embedding(const vg_subject_options *options, vg_subject *it, const vg_array *input,
                               vg_array *table, vg_error *error);

/* Whether the input is to be drawn from the task that `vegrad train` recorded, and the batch that this gives. */
bool subject_has_own_task(const vg_subject_options *options, const vg_subject *it);
vg_status subject_draw_own_task(const vg_subject_options *options, vg_subject *it, vg_error *error);
/* As the options say, or else as `vegrad train` did; doing that twice changes nothing. */
vg_normalize subject_normalization(const vg_subject_options *options, const vg_subject *it);

vg_status subject_sort_notes(vg_subject *it, vg_error *error);
vg_status sentences_add(vg_sentences *list, const char *text, size_t length, vg_error *error);
void sentences_free(vg_sentences *list);

/* A copy of `given`, or if that is NULL the file at `path`. */
vg_status array_from(const char *path, const vg_array *given, const vg_array_options *reading, vg_array *array,
                     vg_error *error);

/* Whole numbers, or gaps, in a shape that has no axis of features. */
bool could_be_tokens(const vg_array *array);

/* The width of a step, if the last axis holds the features. */
static inline size_t last_length(const vg_array *array)
{
    return array->rank > 1 ? array->shape[array->rank - 1] : 1;
}

static inline bool has_input(const vg_subject_options *options)
{
    return options->input || options->input_array;
}

static inline const char *name_or(const char *path, const char *otherwise)
{
    return path ? path : otherwise;
}

#endif

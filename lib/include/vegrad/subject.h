/* The subject of an analysis: a model, its prepared input, and every assumption made on the way.
 *
 *     vg_subject_options options = vg_subject_defaults();
 *     options.model = "lstm.pt";
 *     options.input = "series.csv";
 *     vg_subject subject;
 *     vg_status status = vg_subject_build(&options, &subject, &error);
 */
#ifndef VEGRAD_SUBJECT_H
#define VEGRAD_SUBJECT_H

#include "vegrad/batch.h"
#include "vegrad/curve.h"
#include "vegrad/gradient.h"

VG_API_BEGIN

#define VG_NO_INDEX SIZE_MAX
enum { VG_NO_CHOICE = -1 };

typedef struct {
    size_t count;
    const double *values;
} vg_numbers;

/* Each field is the command line's option of that name. One that is not given is NULL, NaN, VG_NO_CHOICE or
 * VG_NO_INDEX. With no model, network or Jacobians, a network is generated; with no input, it runs on noise, or
 * on its own task if `vegrad train` saved it. */
typedef struct {
    const char *model, *jacobians;

    /* A generated network */
    int cell, init; /* as in vg_subject_cell_name; vg_init */
    size_t hidden, layers, seed;
    size_t input_width; /* 0: the input's, or else `hidden` */
    double gain, forget_bias, chrono;

    /* Any network */
    double radius, leak;
    int activation, gate_activation; /* vg_activation */
    int gru_reset;                   /* 0 after, 1 before */
    const char *select, *tensors;
    size_t layer;
    int direction; /* 0 forward, 1 backward */

    /* A file that records its graph */
    const char *set, *carry; /* "INPUT=VALUE,..." and "INPUT=OUTPUT,..." */
    const char *feed, *read;
    size_t time_axis;

    /* An input file */
    const char *input, *columns, *embedding, *expect;
    const char *lengths;         /* a file, "auto" or "none" */
    int header, totals, decimal; /* vg_header, vg_totals, vg_decimal */
    int normalize;               /* vg_normalize */
    int gaps;                    /* vg_gaps */
    size_t frame, hop;           /* 0 where not given */
    size_t window, stride;
    vg_numbers offset, scale;
    bool time_first, batch_first, skip_front_end;

    /* Noise */
    size_t steps, samples;
    double input_scale;
    struct {
        bool steps, samples, input_scale, normalize;
    } given; /* for a model with its own task: the first two replace the task's, and the third asks for noise. Unless
                the last is set or the input is scaled otherwise, it is normalized as in that training. */

    /* Any input */
    const char *state;
    size_t sequence;
    size_t closed_loop; /* after the input, run on the output for so many steps, and analyse those; 0 for none */

    /* In place of files. Each is copied, and the path of the same name, if given, only stands for it in messages. */
    const vg_network *network;
    const vg_array *jacobians_array, *input_array, *lengths_array, *state_array;

    int block;        /* vg_block. A whole model with no recurrent part takes VG_BLOCK_INPUT for VG_BLOCK_OUTPUT, */
    bool keeps_block; /* unless this is set */
    size_t threads;
    bool without_input; /* make no sequences */
    bool with_readout;  /* also read the model's linear head */
    bool needs_head;   /* y_T matters more than a part: a step graph is taken whole, and noise goes through the graph */
    bool needs_state;  /* a step graph is taken whole */
    bool needs_answer; /* it is to be judged: masked padding is dropped, `bypass` is looked for, */
    bool keeps_part;   /* and unless this is set, or options name a part, a graph that has one is taken whole */
    bool may_fork;     /* as in vg_model_options */
} vg_subject_options;

vg_subject_options vg_subject_defaults(void);
/* What can be generated: each vg_cell, and then the stacks "mamba", "mamba2", "rwkv", "xlstm", "lru" and "s4d". */
enum { VG_SUBJECT_CELL_COUNT = VG_CELL_COUNT + 6 };
const char *vg_subject_cell_name(int cell);
/* What the options say about reading a model file, and about reading an array. */
vg_model_options vg_subject_model_options(const vg_subject_options *options, vg_notes *notes);
vg_array_options vg_subject_array_options(const vg_subject_options *options, vg_notes *notes);

enum { VG_NAME_TEXT = 320 };

typedef struct {
    char name[VG_NAME_TEXT];  /* the `part` column: "rnn", "encoder.lstm layer 1 backward", "jacobians" */
    vg_system *system;        /* what every analysis works on */
    vg_recurrence recurrence; /* the layers of `network` or `stack`, where there is one */
} vg_subject_part;

/* Each has no capital and no full stop, like an error's message. */
typedef struct {
    size_t count;
    char **items;
} vg_sentences;

typedef struct {
    char title[VG_NAME_TEXT];       /* for figures: the file's name, or "tanh rnn, 64 units, gaussian" */
    vg_model *model;                /* NULL unless the network comes from a file */
    const vg_part *source;          /* the model's selected part, likewise */
    vg_network *network;            /* NULL for given Jacobians, and for a whole model */
    struct vg_subject_graph *graph; /* the library's own */
    struct vg_stack *stack;         /* likewise; NULL unless the model has state-space or linear layers */
    bool has_head;                  /* the graph leads from the parts to y_T; see vg_subject_head_gradients */
    const char *bypass;             /* why the part's memory is not the model's, as a clause; see `needs_answer` */
    vg_array jacobians;             /* as they were read, or rank 0 */
    size_t part_count;              /* at least 1 */
    vg_subject_part *parts;
    vg_batch batch; /* for given Jacobians, one sequence of T steps with no values */
    bool on_noise;  /* the network is the user's own, but its input is noise: findings hold only for noise */
    vg_block block;
    vg_notes description;     /* what was read or generated */
    vg_sentences assumptions; /* what neither the files nor the options settle */
    vg_sentences warnings;    /* signs that the input is the wrong one */

    /* In a closed loop, what the one part wraps; `network` and `source` are then NULL. */
    vg_system *open_system;
    vg_network *open_network;
} vg_subject;

/* Many threads may call it at once. Call vg_subject_free even after a failure. */
vg_status vg_subject_build(const vg_subject_options *options, vg_subject *it, vg_error *error);
void vg_subject_free(vg_subject *it);

/* The forward pass of one part on batch.sequences[sequence], or the given Jacobians. */
vg_status vg_subject_trajectory(const vg_subject *it, size_t part, size_t sequence, vg_trajectory **trajectory,
                                vg_error *error);

/* For each sequence, the gradient of y_T at one part, through all that the graph puts after it. `reads_last` says
 * whether y_T reads the part's h_T alone. The caller frees the gradients, which start as all zero, in any case. */
vg_status vg_subject_head_gradients(const vg_subject *subject, size_t part, vg_gradient *gradients, bool *reads_last,
                                    vg_error *error);

/* What a file has of state-space and linear layers: the whole model of a folder, or else each mixer. */
typedef struct {
    char name[VG_NAME_TEXT]; /* for `select` */
    const char *kind;        /* such as "Mamba-2" */
    size_t layers, width;    /* 0 if it is refused */
    vg_error refusal;
} vg_mixer_info;

/* Start with `*next` at 0. False after the last. */
bool vg_model_next_mixer(const vg_model *model, size_t *next, vg_mixer_info *info);

/* Just the input, as one series to train on: the CSV options, `gaps` and `normalize` apply. */
vg_status vg_subject_read_series(const vg_subject_options *options, vg_notes *notes, vg_batch *batch, vg_error *error);

/* Just the generated network of these options, `radius` included, for a task that fixes its widths. */
vg_status vg_subject_generate(const vg_subject_options *options, size_t inputs, size_t readout_size,
                              vg_network **network, vg_error *error);

VG_API_END
#endif

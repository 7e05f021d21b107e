/* How a whole model is used: which input takes the sequence, what its other inputs hold, and which output is y. */
#ifndef IO_WHOLE_FEED_H
#define IO_WHOLE_FEED_H

#include "graph/run.h"
#include "io/whole/whole.h"
#include "vegrad/gradient.h"
#include "vegrad/subject.h"

typedef struct {
    vg_array held; /* from --set; or it has no values */
    bool is_state;
    size_t next; /* the output that is the state's next value */
} input_role;

typedef struct {
    const whole *model;
    size_t input, output;
    port fed;          /* that input, with the time axis that the options give */
    input_role *roles; /* for each input */
    size_t state_count;
    bool by_steps; /* each call of the graph is one step; otherwise it is a whole sequence, and any state is zero */
} feed;

/* `preferred` is the input to feed unless the options name one. Call feed_free even after a failure. */
vg_status feed_create(feed *f, const whole *model, const vg_subject_options *options, size_t preferred,
                      vg_error *error);
void feed_free(feed *f);

/* The entries in one step of a sequence, and in one call's input. 0 where the file leaves that open. */
size_t feed_features(const feed *f);
size_t feed_call_size(const feed *f);

static inline size_t feed_width(const feed *f)
{
    return f->by_steps ? feed_call_size(f) : feed_features(f);
}

/* The length of the time axis, where the file fixes it; or 0. */
size_t feed_recorded_steps(const feed *f);

/* How many of these steps make whole calls of a stateful model. Fewer than one call's are a short call. */
size_t feed_usable_steps(const feed *f, size_t steps);

/* "[1, ?, 3]" */
shape_text port_shape_text(const port *p);

/* A recurrent part to look for in the graph. */
typedef struct {
    const part_plan *plan; /* or NULL */
    const vg_network *network;
    vg_recurrence cut; /* as in a lowering */
} watch;

/* The model as a graph, for one length of sequence. */
typedef struct {
    lowering lowering;
    size_t steps, batch; /* a file may fix a batch of several, and then each of its sequences is the same */
    expr *input;         /* (T, width), or (width) for a step */
    expr *x;             /* the same, or its embedding */
    expr *state, *next;  /* (n), for a step; `next` is NULL where `output` is */
    lowered output;      /* (steps of the output, its width) */
    expr *y;             /* the same, or a language model's hidden state */
    bool has_steps;      /* the output has an axis of time */

    /* After wiring_prepare */
    graph_run *run;
    double **values; /* of each result, at the last call */
    double *carried; /* (n): the state for the next call */
    size_t result_count;
} wiring;

/* A failure that spoils only part of the graph is in `output`, or in the lowering. Call wiring_free in any case. */
vg_status wire(const feed *f, watch part, size_t steps, size_t width, wiring *w, vg_error *error);
/* The same, unless `w` is ready to run this sequence already. A new one has no `run`, and is yet to be prepared. */
vg_status wire_for(const feed *f, watch part, const vg_sequence *sequence, wiring *w, vg_error *error);
void wiring_free(wiring *w);

/* Readies the graph to give these results, and their derivative with respect to these sources. */
vg_status wiring_prepare(wiring *w, expr_list sources, expr_list results, vg_error *error);
/* Makes call number `call` of a sequence, from 0: one step, or else the whole of it. */
vg_status wiring_run(wiring *w, const vg_sequence *sequence, size_t call, vg_error *error);

static inline size_t call_count(const wiring *w, const vg_sequence *sequence)
{
    return w->state ? sequence->steps : 1;
}

/* Fails, with the reason, unless the graph runs each layer of the watched part on one sequence. */
vg_status check_watched(const wiring *w, vg_error *error);

/* Runs the model on `batch` as far as the part, and gives the part's own input and initial state. Steps that the model
 * masks are left out. */
vg_status run_front_end(const feed *f, watch part, const vg_batch *batch, vg_batch *own, vg_error *error);

/* Why the part's memory is not the model's, as a clause; or NULL. For a graph that takes whole sequences. */
const char *find_bypass(const feed *f, watch part, const vg_sequence *input);

/* ∂y_T/∂s_k and the rest, for a trajectory of the layers that the wiring cuts. It has been run on this sequence.
 * `reads_last` is cleared if y_T reads more of them than the top h_T, or reads x by a path round the part. */
vg_status prepare_head(wiring *w, vg_error *error);
vg_status gradient_through_head(wiring *w, const vg_trajectory *trajectory, vg_gradient *gradient, bool *reads_last,
                                vg_error *error);

#endif

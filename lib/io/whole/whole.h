/* A whole model: the graph that a file records, from its real input to its real output. A layout that knows the graph
 * describes its ends, and gives one function that writes its equations with the operations of graph/. */
#ifndef IO_WHOLE_WHOLE_H
#define IO_WHOLE_WHOLE_H

#include "cells/recurrence.h"
#include "io/layouts/plan.h"
#include "vegrad/outline.h"

enum { NO_AXIS = -1 };

/* One of the model's inputs or outputs, as the file declares it. */
typedef struct {
    const char *name;
    bool has_shape;
    dims shape; /* 0 where a length is left open */
    bool integers;
    /* Of an input only. Every other axis holds features. */
    int batch_axis, time_axis; /* or NO_AXIS */
    bool masks;                /* the model itself skips padding */
    double mask_value;         /* of every feature of such a step */
    bool time_guessed;         /* nothing in the file shows which axis is time */
    bool stateful;         /* the model keeps its state from one call to the next, so a long sequence is many calls */
    size_t call_steps;     /* the steps in each of them, where that makes a difference; or 0 */
    const char *embedding; /* the name of the table that it picks rows from, if it is tokens; or NULL */
} port;

/* A tensor, or why there is none. What cannot be lowered spoils only what depends on it. */
typedef struct {
    expr *value; /* NULL after a failure */
    vg_status status;
    const char *reason;
} lowered;

typedef struct {
    lowered result;
    int time_axis;  /* NO_AXIS if there is one output for the sequence */
    int batch_axis; /* it counts only where the file fixes a batch of several */
    expr *hidden;   /* in a language model, what the product with the vocabulary takes; otherwise NULL */
} lowered_output;

/* One layer of the watched part, as it stands in the graph; see op_recurrence. */
typedef struct {
    expr *x, *initial, *mask;
    recurrence result;
} watched_layer;

/* One call of a whole model's `lower`. */
typedef struct {
    graph *graph;
    const lowered *inputs;   /* one for each input port, with the batch axis that it declares */
    lowered_output *outputs; /* to be filled: one for each output port */

    /* The rest is for the functions below. */
    const part_plan *watched;     /* the part that is analysed, or NULL */
    const vg_network *network;    /* its weights */
    vg_recurrence cut;            /* no gradient passes through these layers of it */
    watched_layer *layers;        /* one for each of its layers; x stays NULL in one that is not run */
    lowered unreached;            /* why its lowest layer is not run, if that is known */
    const port *fed;              /* the input that takes the sequence, */
    expr *fed_value;              /* and its tensor */
    const part_plan *loaded_plan; /* the last part whose weights were read, */
    const vg_network *loaded;     /* and those */
    size_t vocabulary;            /* the rows of the embedding */
    expr *embedded;               /* (T, width): the tokens' embedding */
} lowering;

typedef struct whole whole;
struct whole {
    LIST(port) inputs, outputs;
    LIST(vg_layer_kind) kinds; /* see whole_count_layer */
    bool may_carry_state;      /* further inputs and outputs can pair up as the state of a step graph */
    bool takes_fewer_steps;    /* its layers hold no trace of the length that an input declares */
    /* Fills `outputs`. It leaves the graph with no failure, unless memory ran out. */
    void (*lower)(const whole *model, lowering *l);
    void *context; /* the layout's */
};

/* For `vegrad inspect`. `name` must outlive the model. */
void whole_count_layer(arena *memory, whole *model, const char *name, bool refused);

/* `value`, unless the graph has failed. Then it recovers the graph, and gives the failure with `where`, such as
 * "Conv node 'conv1'", in front of its message. */
lowered lowering_settle(lowering *l, expr *value, const char *where);

/* A file's tensor as a constant. A mask, unlike a weight, may hold infinities. A model is lowered again for each length
 * and each thread, so the doubles stay in the file's `memory` for all those graphs, unless that is NULL. */
expr *lowering_tensor(lowering *l, const tensor *stored, bool is_weight, arena *memory);

/* op_recurrence for layer `layer` of a part's plan. Every recurrent layer goes through this. */
recurrence lowering_recurrence(lowering *l, const part_plan *plan, size_t layer, expr *x, expr *initial, expr *mask);
/* In its place, where the layer's input has failed. */
void lowering_miss(lowering *l, const part_plan *plan, lowered failure);

/* The rows of `table` (vocabulary, width) that `tokens` pick. Where those are the sequence, these are its x_k. */
expr *lowering_embed(lowering *l, expr *table, expr *tokens);

#endif

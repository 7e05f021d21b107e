/* A stack of residual blocks, each around a *mixer*: a layer with a linear recurrence, such as Mamba's. Its weights are
 * named as in its authors' checkpoints, whether they were read or drawn, and their shapes give its sizes. */
#ifndef CELLS_BLOCKS_STACK_H
#define CELLS_BLOCKS_STACK_H

#include "graph/layers.h"
#include "graph/scan.h"

enum { WEIGHT_NAME = 256 };

/* What a mixer declares. It has H heads, each with M modes, and at step t a mode keeps exp(-step_t[h] rate[h, m]) of
 * its state. Tensors with a width of H·k have each head's entries side by side. */
typedef struct {
    expr *input, *output; /* (T, width): the mixer's own */
    expr *step;           /* (T, H) */
    expr *rate, *angle;   /* (H, M), constant. A complex mode also turns by its angle; otherwise that is NULL. */
    size_t copies;        /* the entries of the state that each mode stands for */
    expr *write;          /* (T, H·k): what each step adds to the state */
    expr *squares;        /* (T, H·k): these add up to the square of a head's state, as its authors store it */
} mixer_roles;

typedef struct {
    char name[WEIGHT_NAME];
    dims shape;
    double *values;
    bool is_used;
} weight;

/* What shapes cannot show. */
typedef struct {
    double epsilon;             /* of the norms */
    double groups;              /* Mamba-2: sets of heads that share B and C */
    double step_low, step_high; /* Mamba-2: the limits of Δ */
    double halve_every;         /* RWKV: the residual stream is halved after so many blocks; 0 for never */
    double gate_cap, floor;     /* xLSTM: the gates' soft cap or 0, and what is added to the normaliser */
} stack_settings;

typedef struct stack_kind stack_kind;

typedef struct vg_stack {
    const stack_kind *kind;
    stack_settings settings;
    size_t layers, inputs, width;
    bool is_bare;             /* one mixer, with no block around it */
    bool is_checked;          /* and from then on only read */
    char origin[WEIGHT_NAME]; /* what stands before the weights' names in their file */
    size_t weight_count;
    weight *weights;
} stack;

/* One module of a stack: where its weights are found, for a graph; or where they are put, as they are drawn. */
typedef struct {
    stack *stack;
    graph *graph; /* which also records a failure to draw */
    vg_random *random;
    size_t layer;
    char prefix[WEIGHT_NAME];
} module;

struct stack_kind {
    const char *name, *title;
    const char *blocks, *mixer_name; /* layer 3's mixer is the module "<blocks>.3.<mixer_name>" */
    const char *marker;              /* a weight of the mixer, one axis of which is its width */
    size_t marker_axis;
    /* The authors' words: for a head, for `step` and `rate` (NULL where that is 1), and for what slows the decay. */
    const char *head_name, *step_name, *rate_name, *lever;
    stack_settings defaults;

    expr *(*mixer)(module m, expr *x, mixer_roles *roles);
    expr *(*block)(module m, expr *x, mixer_roles *roles);
    expr *(*finish)(module m, expr *x); /* after the last block; may be NULL */
    /* The paper's initialiser, for one block; and for what `finish` needs. */
    void (*draw_block)(module m, size_t width);
    void (*draw_finish)(module m, size_t width);
};

extern const stack_kind MAMBA, MAMBA2, RWKV, XLSTM, LRU, S4D;
/* NULL past the last. */
const stack_kind *stack_kind_at(size_t index);

/* NULL if memory is short. */
stack *stack_create(const stack_kind *kind, size_t layers);
void stack_free(stack *s);
/* Takes over `values`, even on failure. */
bool stack_add(stack *s, const char *name, dims shape, double *values);
/* Once all weights are added: finds the width, and refuses a weight that is missing, of another shape, or left over. */
vg_status stack_check(stack *s, vg_error *error);
/* Where `inputs` is not `width`, a random linear map stands in front. Free the stack even after a failure. */
vg_status stack_draw(const stack_kind *kind, size_t layers, size_t inputs, size_t width, uint64_t seed, stack **result,
                     vg_error *error);

/* Blocks `first` to `last`, for x (T, inputs or width). `roles` are those of the last. */
expr *stack_blocks(const stack *s, size_t first, size_t last, expr *x, mixer_roles *roles);
/* A layer's roles on an input that is never given, for their sizes and constants. */
mixer_roles stack_roles(const stack *s, size_t layer, graph *g);
/* The whole stack, with its last norm. */
expr *stack_output(const stack *s, expr *x);

/* For the kinds' equations. */

module inner(module m, const char *name);
/* The block's mixer, on x. */
expr *mix(module block, expr *x, mixer_roles *roles);
expr *weight_of(module m, const char *name, dims shape);
/* The module's "bias", or NULL if it has none. */
expr *bias_in(module m, size_t count);
/* The length of an axis of a weight. It is 1 after a failure. */
size_t size_of(module m, const char *name, size_t axis);
/* The modules of torch.nn, with a bias if there is one. `outputs` may be 0 for any number. */
expr *linear(module m, const char *name, expr *x, size_t outputs);
/* Only `count` of the outputs. A gradient that reaches one part at few steps then costs little there. */
expr *linear_part(module m, const char *name, expr *x, size_t outputs, size_t first, size_t count);
expr *scale_and_shift(module m, const char *name, expr *x);
expr *rms_norm(module m, const char *name, expr *x);
expr *layer_norm(module m, const char *name, expr *x);
/* Columns of x (T, any), and x a step later, with `before` in its first row. */
expr *columns_of(expr *x, size_t first, size_t count);
expr *delayed(expr *x, double before);

/* For their initialisers. Each adds a weight and returns its values, or NULL after a failure. */

double *draw_constant(module m, const char *name, dims shape, double value);
double *draw_uniform(module m, const char *name, dims shape, double low, double high);
double *draw_normal(module m, const char *name, dims shape, double deviation);
/* As torch.nn.Linear does, times `gain`. */
double *draw_linear(module m, const char *name, dims shape, double gain);

/* The largest power of two that divides n, up to `most`, which is one too. */
static inline size_t power_of_two_in(size_t n, size_t most)
{
    return (n | most) & -(n | most);
}

#endif

/* Whether a recurrent part stands for its model. It does if the only way from the distant past to y_T is the part's
 * state, and its steps are the input's. Otherwise the model may remember what the part forgets. */
#include <stdlib.h>

#include "base/memory.h"
#include "io/whole/feed.h"
#include "linalg/vector.h"

enum { MOST_SOURCES = 2 * VG_MAX_LAYERS + 1 };

/* A tensor of the graph, whose first `early` entries belong to the distant past. */
typedef struct {
    expr *value;
    size_t early;
} past;

/* A convolution's few steps are no way round the recurrence. A quarter of the input is. */
static past past_of(expr *value, size_t steps, size_t width)
{
    const size_t recent = 1 + max_size(steps / 4, 1);
    return (past){value, steps > recent ? (steps - recent) * width : 0};
}

/* Pulls one mixture of the result's entries back to the sources. Their weights differ, as a softmax's sum is constant.
 */
static bool reads_far_back(wiring *w, const vg_sequence *input, expr *result, const past *sources, size_t count)
{
    expr *values[MOST_SOURCES];
    rows reads[MOST_SOURCES];
    const rows mixture = new_scaled_rows(1, result->count);
    bool pulled = mixture.value;
    for (size_t i = 0; i < count; i++) {
        values[i] = sources[i].value;
        reads[i] = new_scaled_rows(1, values[i]->count);
        pulled &= reads[i].value != NULL;
    }
    for (size_t i = 0; pulled && i < mixture.width; i++)
        mixture.value[i] = 1 / (double)(i + 1);
    if (pulled)
        mixture.exponent[0] = 0;
    pulled = pulled && !wiring_prepare(w, (expr_list){values, count}, EXPRS(result), NULL) &&
             !wiring_run(w, input, 0, NULL) && !graph_pull(w->run, &mixture, reads, NULL);
    bool found = false;
    for (size_t i = 0; i < count; i++) {
        found |= pulled && vector_largest(sources[i].early, reads[i].value) != 0;
        free(reads[i].value);
    }
    free(mixture.value);
    return found;
}

static const char *bypass_in_front(wiring *w, const vg_sequence *input)
{
    expr *x = w->lowering.layers->x;
    const size_t steps = expr_size(x, 1);
    if (steps > input->steps || (steps < input->steps && 2 * steps <= input->steps + 1))
        return "its steps are not those of the model's input";
    const past source = past_of(w->x, w->steps, expr_size(w->x, 1));
    return reads_far_back(w, input, op_at(x, 1, -1), &source, 1) ? "the layers in front of it also reach far back"
                                                                 : NULL;
}

/* The wiring cuts every layer of the part. */
static const char *bypass_behind(wiring *w, const vg_sequence *input)
{
    if (!w->output.value)
        return "vegrad cannot run what comes after it";
    const lowering *l = &w->lowering;
    const size_t steps = expr_size(l->layers->x, 1);
    past sources[MOST_SOURCES] = {past_of(w->x, w->steps, expr_size(w->x, 1))};
    size_t count = 1;
    for (size_t i = 0; i < l->network->layer_count; i++) {
        const vg_layer *layer = &l->network->layers[i];
        const recurrence *result = &l->layers[i].result;
        sources[count++] = past_of(result->outputs, steps, layer->outputs);
        if (layer->spec.backward) /* it ends at the first step */
            sources[count++] = (past){result->last, layer->state_size};
    }
    return reads_far_back(w, input, op_at(w->y, 0, -1), sources, count)
               ? "the model's output also reads early steps directly"
               : NULL;
}

const char *find_bypass(const feed *f, watch part, const vg_sequence *input)
{
    const char *found = NULL;
    for (int behind = 0; behind < 2 && !found; behind++) {
        wiring w;
        part.cut = (vg_recurrence){0, behind ? part.network->layer_count : 0};
        if (!wire(f, part, input->steps, input->width, &w, NULL) && !check_watched(&w, NULL))
            found = behind ? bypass_behind(&w, input) : bypass_in_front(&w, input);
        wiring_free(&w);
    }
    return found;
}

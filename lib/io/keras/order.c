/* The order in which Keras makes calls that do not depend on each other. It matters, since attention takes the masks
 * off its inputs, also for the other layers that read them. A configuration lists the calls by their depth, which is
 * the longest way to an output. Keras makes those of equal depth as it meets them, on its way back from the outputs. */
#include <stdlib.h>

#include "base/memory.h"
#include "io/keras/keras.h"

typedef struct {
    size_t call, depth, level; /* a level is a run of calls with the same depth, in the same model */
    size_t met;                /* from 1 */
    size_t searched, asker;    /* for the search: how many of its arguments are done, and the call that needs it */
    bool found;
} place;

/* `places` has one entry more, for what no call makes. */
static size_t maker_of(const keras_program *program, const json_t *tensors, size_t index)
{
    const keras_call *maker = keras_maker(program, json_array_get(tensors, index));
    return maker ? (size_t)(maker - program->calls.items) : program->calls.count;
}

/* Lists the calls in `order` as a depth-first search from the outputs finishes them, and returns their number. */
static size_t search_from_outputs(keras_program *program, place *places)
{
    const size_t root = program->calls.count;
    size_t count = 0;
    places[root].found = true;
    for (size_t at = root; at != root || places[root].searched < json_array_size(program->outputs);) {
        const json_t *needs = at == root ? program->outputs : program->calls.items[at].used;
        if (places[at].searched == json_array_size(needs)) {
            program->order[count++] = at;
            at = places[at].asker;
            continue;
        }
        const size_t need = maker_of(program, needs, places[at].searched++);
        if (!places[need].found) {
            places[need] = (place){.found = true, .asker = at};
            at = need;
        }
    }
    return count;
}

static void walk_back(const keras_program *program, place *places, size_t count)
{
    for (size_t met = 0; count--;) {
        place *own = &places[program->order[count]];
        const json_t *used = program->calls.items[program->order[count]].used;
        own->met = own->met ? own->met : ++met;
        for (size_t i = 0; i < json_array_size(used); i++) {
            place *maker = &places[maker_of(program, used, i)];
            maker->met = maker->met ? maker->met : ++met;
            maker->depth = max_size(maker->depth, own->depth + 1);
        }
    }
}

static int by_turn(const void *first, const void *second)
{
    const place *a = first, *b = second;
    return a->level != b->level ? (a->level > b->level) - (a->level < b->level) : (a->met > b->met) - (a->met < b->met);
}

void keras_order_calls(keras_program *program)
{
    const size_t count = program->calls.count;
    const keras_call *calls = program->calls.items;
    place *places = arena_new(program->memory, count + 1, sizeof *places);
    program->order = arena_new(program->memory, count + 1, sizeof *program->order);
    if (!places || !program->order)
        return;
    walk_back(program, places, search_from_outputs(program, places));
    for (size_t i = 1; i < count; i++) {
        const bool is_beside = places[i].found && places[i - 1].found && places[i].depth == places[i - 1].depth &&
                               calls[i].layer->parent == calls[i - 1].layer->parent;
        places[i].call = i;
        places[i].level = places[i - 1].level + !is_beside;
    }
    qsort(places, count, sizeof *places, by_turn);
    for (size_t i = 0; i < count; i++)
        program->order[i] = places[i].call;
}

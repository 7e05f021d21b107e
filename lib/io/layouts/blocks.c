#include "io/layouts/blocks.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "linalg/vector.h"

enum { MOST_WEIGHTS = 32 * VG_MAX_LAYERS };

static const tensor *find_within(const container *file, const char *prefix, const char *name)
{
    char whole[2 * WEIGHT_NAME];
    snprintf(whole, sizeof whole, "%s%s", prefix, name);
    return container_find(file, whole);
}

/* Whether `name` is `end`, or a module's name and then `end`. If so, `prefix` gets all before `end`. */
static bool split_name(const char *name, const char *end, char prefix[WEIGHT_NAME])
{
    const size_t length = strlen(name) - strlen(end);
    if (!ends_with(name, end) || length >= WEIGHT_NAME || (length && name[length - 1] != '.'))
        return false;
    snprintf(prefix, WEIGHT_NAME, "%.*s", (int)length, name);
    return true;
}

static vg_status read_weight(const tensor *view, stack *s, vg_error *error)
{
    if (s->weight_count == MOST_WEIGHTS)
        return VG_FAIL(error, VG_LIMIT, "the model has more than %d tensors, which is the limit", MOST_WEIGHTS);
    vg_array array;
    const vg_status status = tensor_read_array(view, &array, error);
    if (status)
        return status;
    dims shape = {.rank = view->rank};
    memcpy(shape.size, view->shape, view->rank * sizeof(size_t));
    if (!stack_add(s, view->name + strlen(s->origin), shape, array.values))
        return out_of_memory(error, "the weights");
    if (view->type.kind != ELEMENT_FLOAT && view->type.kind != ELEMENT_BFLOAT)
        return VG_FAIL(error, VG_UNSUPPORTED, "the tensor '%s' holds integers, as in a quantised model", view->name);
    if (!isfinite(vector_largest(tensor_count(view), array.values)))
        return VG_FAIL(error, VG_BAD_DATA, "the tensor '%s' has an entry that is infinite or NaN", view->name);
    return VG_OK;
}

/* All that lie within the stack's origin. */
static vg_status read_weights(const container *file, stack *s, vg_error *error)
{
    vg_status status = VG_OK;
    for (const tensor *view = file->tensors.items; !status && view < file->tensors.items + file->tensors.count;
         view++) {
        const char *name = starts_with(view->name, s->origin) ? view->name + strlen(s->origin) : NULL;
        if (name && (s->is_bare || !is_word_in(name, "embeddings.weight embedding.weight lm_head.weight head.weight")))
            status = read_weight(view, s, error);
    }
    return status;
}

const tensor *stack_embedding(const container *file, const stack *s)
{
    if (s->is_bare)
        return NULL;
    const tensor *found = find_within(file, s->origin, "embeddings.weight");
    return found ? found : find_within(file, s->origin, "embedding.weight");
}

static const char *marker_of(const stack_kind *kind, size_t layer, char name[WEIGHT_NAME])
{
    snprintf(name, WEIGHT_NAME, "%s.%zu.%s.%s", kind->blocks, layer, kind->mixer_name, kind->marker);
    return name;
}

vg_status read_stack(const container *file, stack **result, vg_error *error)
{
    stack *s = *result = stack_create(configured_kind(file), 1);
    if (!s)
        return out_of_memory(error, "the weights");
    char name[WEIGHT_NAME];
    marker_of(s->kind, 0, name);
    for (size_t i = 0; i < file->tensors.count && !split_name(file->tensors.items[i].name, name, s->origin);)
        i++;
    while (s->layers < VG_MAX_LAYERS && find_within(file, s->origin, marker_of(s->kind, s->layers, name)))
        s->layers++;
    vg_status status = apply_config(file, s, error);
    if (!status)
        status = read_weights(file, s, error);
    return status ? status : stack_check(s, error);
}

bool next_mixer(const container *file, size_t *next, mixer_site *site)
{
    while (*next < file->tensors.count) {
        const tensor *view = &file->tensors.items[(*next)++];
        if (split_name(view->name, "A_log", site->name))
            site->kind = view->rank == 1 ? &MAMBA2 : &MAMBA;
        else if (split_name(view->name, "kernel.C", site->name))
            site->kind = &S4D;
        else
            continue;
        site->name[*site->name ? strlen(site->name) - 1 : 0] = '\0';
        return true;
    }
    return false;
}

vg_status read_mixer(const container *file, const mixer_site *site, stack **result, vg_error *error)
{
    stack *s = *result = stack_create(site->kind, 1);
    if (!s)
        return out_of_memory(error, "the weights");
    s->is_bare = true;
    snprintf(s->origin, sizeof s->origin, "%.*s%s", WEIGHT_NAME - 2, site->name, *site->name ? "." : "");
    vg_status status = apply_config(file, s, error);
    if (!status)
        status = read_weights(file, s, error);
    return status ? status : stack_check(s, error);
}

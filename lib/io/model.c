/* The two stages behind the public interface, and the choice of a part. */
#include "vegrad/model.h"

#include <stdlib.h>

#include "base/errors.h"
#include "base/memory.h"
#include "io/layouts/plan.h"

struct vg_model {
    const char *name;
    container file;
    survey search;
};

static vg_status read_model(vg_model *model, const vg_model_options *options, vg_error *error)
{
    container *file = &model->file;
    file->may_fork = options->may_fork;
    vg_status status =
        file->path ? container_open(file, error) : failure_in(model->name, container_read(file, error), error);
    if (status)
        return status;
    if (!file->format && (status = read_csv_matrix(file, model->name, options->csv, error)))
        return status;
    status = survey_run(&model->search, file, options, error);
    if (file->memory.failed)
        status = out_of_memory(error, "its table of contents");
    return failure_in(model->name, status, error);
}

/* With no `bytes`, the name is a path. */
static vg_status open_model(const char *name, const byte_span *bytes, const vg_model_options *options,
                            vg_model **result, vg_error *error)
{
    vg_model *model = calloc(1, sizeof *model);
    char *copy = model ? arena_new(&model->file.memory, strlen(name) + 1, 1) : NULL;
    vg_status status = copy ? VG_OK : out_of_memory(error, name);
    if (!status) {
        model->name = memcpy(copy, name, strlen(name) + 1);
        model->file.path = bytes ? NULL : model->name;
        model->file.bytes = bytes ? *bytes : (byte_span){0};
        status = read_model(model, options ? options : &(vg_model_options){0}, error);
    }
    if (status)
        vg_model_free(model);
    *result = status ? NULL : model;
    return status;
}

vg_status vg_model_open(const char *path, const vg_model_options *options, vg_model **model, vg_error *error)
{
    return open_model(path, NULL, options, model, error);
}

vg_status vg_model_open_bytes(const void *bytes, size_t size, const char *name, const vg_model_options *options,
                              vg_model **model, vg_error *error)
{
    return open_model(name, &(byte_span){bytes, size}, options, model, error);
}

void vg_model_free(vg_model *model)
{
    if (!model)
        return;
    arena_free(&model->file.memory);
    free(model);
}

const char *vg_model_format(const vg_model *model)
{
    return model->file.format;
}

const char *vg_model_path(const vg_model *model, size_t index)
{
    return index < model->file.paths.count ? model->file.paths.items[index] : NULL;
}

size_t vg_model_part_count(const vg_model *model)
{
    return model->search.listed;
}

const part_plan *model_plan(const vg_model *model, size_t index)
{
    return model->search.parts.items[index];
}

const container *model_file(const vg_model *model)
{
    return &model->file;
}

const struct whole *model_whole(const vg_model *model)
{
    return model->search.whole;
}

const vg_part *vg_model_part(const vg_model *model, size_t index)
{
    return index < model->search.parts.count ? &model->search.parts.items[index]->part : NULL;
}

typedef enum { NO_MATCH, ANY_END, WHOLE_END, ALIAS, EXACT } match;

/* "rnn" is a whole end of "encoder.rnn", and just any end of "birnn". */
static match match_end(const char *text, const char *end)
{
    if (!ends_with(text, end))
        return NO_MATCH;
    size_t start = strlen(text) - strlen(end);
    return start == 0 ? ALIAS : is_separator(text[start - 1]) ? WHOLE_END : ANY_END;
}

static match match_part(const part_plan *plan, const char *name)
{
    if (!name)
        return plan->stack ? NO_MATCH : EXACT;
    if (same_text(plan->part.name, name))
        return EXACT;
    /* The end of a stack's name is that of its top layer, which may be a part too. */
    match best = plan->has_members ? NO_MATCH : match_end(plan->part.name, name);
    for (size_t i = 0; i < plan->aliases.count; i++)
        if (match_end(plan->aliases.items[i], name) > best)
            best = match_end(plan->aliases.items[i], name);
    return best;
}

/* Appends to the message the names of the parts that match this well. */
static void list_parts(const vg_model *model, const char *name, match quality, vg_error *error)
{
    for (size_t i = 0; error && i < model->search.parts.count; i++) {
        const part_plan *plan = model->search.parts.items[i];
        if (match_part(plan, name) != quality)
            continue;
        if (strlen(error->message) + strlen(plan->part.name) + 100 > sizeof error->message) {
            error_append(error, "\n  and more, which `vegrad inspect` lists");
            return;
        }
        error_append(error, "\n  %s", plan->part.name);
    }
}

static vg_status explain_no_parts(const vg_model *model, vg_error *error)
{
    const container *file = &model->file;
    if (model->search.whole)
        return VG_FAIL(error, VG_BAD_DATA, "%s has no RNN, LSTM or GRU layer, so it can only be analysed whole",
                       model->name);
    if (file->tensors.count == 1)
        return VG_FAIL(error, VG_BAD_DATA,
                       "%s has no recurrent part: it is one array of shape %s, and W_hh would be square. Give a "
                       "sequence with --input, and [T, n, n] Jacobians with --jacobians",
                       model->name, tensor_shape_text(file->tensors.items).text);
    return VG_FAIL(error, VG_BAD_DATA,
                   "%s has no recurrent part that vegrad recognises among its %zu tensors. If it is a plain RNN, an "
                   "LSTM or a GRU, name the weights with --tensors w_hh=NAME,w_xh=NAME,b_xh=NAME (`vegrad inspect "
                   "--list-tensors` shows the names). For any other cell, give its step Jacobians with --jacobians",
                   model->name, file->tensors.count);
}

vg_status vg_model_select(const vg_model *model, const char *name, size_t *index, vg_error *error)
{
    if (model->search.parts.count == 0)
        return explain_no_parts(model, error);
    match best = NO_MATCH;
    size_t ties = 0;
    for (size_t i = 0; i < model->search.parts.count; i++) {
        match quality = match_part(model->search.parts.items[i], name);
        if (quality > best) {
            best = quality;
            ties = 0;
            *index = i;
        }
        ties += quality == best;
    }
    if (best != NO_MATCH && ties == 1)
        return VG_OK;
    if (!name)
        vg_error_set(error, "%s has %zu recurrent parts; choose one with --select:", model->name, ties);
    else if (best == NO_MATCH)
        vg_error_set(error, "%s has no recurrent part named '%s'; it has:", model->name, name);
    else
        vg_error_set(error, "%s: '%s' fits %zu recurrent parts; choose one with --select:", model->name, name, ties);
    list_parts(model, name, best, error);
    if (model->search.whole)
        error_append(error, "\n  model (all of it, from its input to its output)");
    return VG_BAD_DATA;
}

vg_status vg_model_network(vg_model *model, size_t index, vg_network **network, vg_error *error)
{
    *network = NULL;
    if (index >= model->search.parts.count)
        return VG_FAIL(error, VG_BAD_CALL, "%s has no part number %zu", model->name, index);
    return failure_in(model->name, plan_load(model->search.parts.items[index], network, error), error);
}

size_t vg_model_tensor_count(const vg_model *model)
{
    return model->file.tensors.count;
}

vg_tensor_info vg_model_tensor(const vg_model *model, size_t index)
{
    vg_tensor_info info = {0};
    if (index < model->file.tensors.count) {
        const tensor *view = &model->file.tensors.items[index];
        info.name = view->name;
        info.rank = view->rank;
        memcpy(info.shape, view->shape, sizeof info.shape);
    }
    return info;
}

vg_status vg_model_find_tensor(const vg_model *model, const char *name, size_t *index, vg_error *error)
{
    const tensor *found;
    vg_status status = container_find_by_end(&model->file, name, &found, error);
    if (!status)
        *index = (size_t)(found - model->file.tensors.items);
    return failure_in(model->name, status, error);
}

vg_status vg_model_read_tensor(vg_model *model, size_t index, vg_array *array, vg_error *error)
{
    *array = (vg_array){0};
    if (index >= model->file.tensors.count)
        return VG_FAIL(error, VG_BAD_CALL, "%s has no tensor number %zu", model->name, index);
    return failure_in(model->name, tensor_read_array(&model->file.tensors.items[index], array, error), error);
}

const char *vg_model_metadata(const vg_model *model, const char *key)
{
    return json_string_value(json_object_get(model->file.metadata, key));
}

/* A stack of blocks, or one mixer, as a subject. */
#include <math.h>
#include <stdlib.h>

#include "base/errors.h"
#include "base/memory.h"
#include "flow/systems/stacks.h"
#include "io/layouts/blocks.h"
#include "io/subject/whole.h"

enum { MOST_LISTED = 48 };

static const stack_kind *kind_of(int cell)
{
    return cell >= VG_CELL_COUNT ? stack_kind_at((size_t)(cell - VG_CELL_COUNT)) : NULL;
}

const char *vg_subject_cell_name(int cell)
{
    return kind_of(cell) ? kind_of(cell)->name : vg_cell_name((vg_cell)cell);
}

static bool is_named(const char *name, const char *select)
{
    return !select || (ends_with(name, select) &&
                       (same_text(name, select) || is_separator(name[strlen(name) - strlen(select) - 1])));
}

/* Returns how many of the file's mixers have this name, and gives the last. An exact match wins. */
static size_t find_mixers(const container *file, const char *select, mixer_site *found)
{
    size_t count = 0;
    mixer_site site;
    for (size_t next = 0; next_mixer(file, &next, &site);) {
        const char *name = *site.name ? site.name : site.kind->name;
        if (!is_named(name, select))
            continue;
        *found = site;
        if (same_text(name, select))
            return 1;
        count++;
    }
    return count;
}

bool subject_is_stack(const vg_subject_options *s, const vg_subject *it)
{
    if (!it->model)
        return !s->network && kind_of(s->cell);
    const container *file = model_file(it->model);
    if (s->tensors || model_whole(it->model))
        return false;
    const bool has_others = vg_model_part_count(it->model) > 0;
    return configured_kind(file) ||
           ((s->select || !has_others) && find_mixers(file, has_others ? s->select : NULL, &(mixer_site){0}));
}

static vg_status refuse_options(const vg_subject_options *s, vg_error *error)
{
    const struct {
        bool is_given;
        const char *name;
    } options[] = {{!isnan(s->radius), "radius"},
                   {!isnan(s->leak), "leak"},
                   {!isnan(s->forget_bias), "forget-bias"},
                   {!isnan(s->chrono), "chrono"},
                   {s->gain != 1, "gain"},
                   {s->init != VG_INIT_GAUSSIAN, "init"},
                   {s->activation != VG_NO_CHOICE, "activation"},
                   {s->gate_activation != VG_NO_CHOICE, "gate-activation"},
                   {s->gru_reset != VG_NO_CHOICE, "gru-reset"},
                   {s->closed_loop, "closed-loop"},
                   {s->direction == 1, "direction backward"},
                   {s->state || s->state_array, "state"},
                   {s->block == VG_BLOCK_H, "block h"},
                   {s->block == VG_BLOCK_C, "block c"},
                   {s->block == VG_BLOCK_OUTPUT && s->keeps_block, "block output"}};
    for (size_t i = 0; i < COUNT_OF(options); i++)
        if (options[i].is_given)
            return VG_FAIL(error, VG_BAD_CALL, "--%s does not apply to a state-space or linear layer", options[i].name);
    if (s->without_input)
        return VG_FAIL(
            error, VG_UNSUPPORTED,
            "a state-space or linear layer has no recurrent matrix; `vegrad diagnose` gives its time scales");
    return VG_OK;
}

static vg_status list_mixers(const vg_subject_options *s, const container *file, size_t count, vg_error *error)
{
    if (count)
        vg_error_set(error, "%zu mixers fit; choose one with --select:", count);
    else
        vg_error_set(error, "there is no mixer named '%s'; it has:", s->select);
    mixer_site site;
    for (size_t next = 0, listed = 0; listed < MOST_LISTED && next_mixer(file, &next, &site); listed++)
        error_append(error, "\n  %s", *site.name ? site.name : site.kind->name);
    return VG_BAD_DATA;
}

static vg_status open_mixer(const vg_subject_options *s, vg_subject *it, vg_error *error)
{
    const container *file = model_file(it->model);
    mixer_site site;
    const size_t count = find_mixers(file, s->select, &site);
    const bool is_foreign = count && json_is_string(json_object_get(file->config, "model_type"));
    if (count != 1 && !is_foreign) /* read_mixer refuses such a model, whichever mixer is chosen */
        return list_mixers(s, file, count, error);
    const vg_status status = read_mixer(file, &site, &it->stack, error);
    if (!status)
        vg_notes_add(&it->description, "assumed: the layer is its authors' %s%s (the file records no equation)",
                     site.kind->title,
                     site.kind == &MAMBA2 ? ", with ngroups = 1, no limit on Δ, and its norm after the gate" : "");
    return status;
}

static const char *mixer_name(const stack *s, size_t layer, char name[VG_NAME_TEXT])
{
    if (s->is_bare && *s->origin)
        snprintf(name, VG_NAME_TEXT, "%.*s", (int)strlen(s->origin) - 1, s->origin);
    else if (s->is_bare)
        snprintf(name, VG_NAME_TEXT, "%s", s->kind->name);
    else
        snprintf(name, VG_NAME_TEXT, "%s%s.%zu.%s", s->origin, s->kind->blocks, layer, s->kind->mixer_name);
    return name;
}

/* The layer that the options name, or ALL_LAYERS. */
static vg_status choose_layer(const vg_subject_options *s, const stack *model, size_t *layer, vg_error *error)
{
    *layer = s->layer == VG_NO_INDEX ? ALL_LAYERS : s->layer;
    if (s->layer != VG_NO_INDEX && s->layer >= model->layers)
        return VG_FAIL(error, VG_BAD_CALL, "there is no layer %zu: layers count from 0, and the last is %zu", s->layer,
                       model->layers - 1);
    if (!s->select || model->is_bare || same_text(s->select, "model"))
        return VG_OK;
    char name[VG_NAME_TEXT];
    size_t count = 0;
    for (size_t l = 0; l < model->layers; l++)
        if (is_named(mixer_name(model, l, name), s->select) && (s->layer == VG_NO_INDEX || s->layer == l)) {
            *layer = l;
            count++;
        }
    if (count == 1)
        return VG_OK;
    return VG_FAIL(error, VG_BAD_DATA, "'%s' names %zu of the model's %zu mixers; the first is %s", s->select, count,
                   model->layers, mixer_name(model, 0, name));
}

/* Vectors are the own input of a mixer that is selected, so that nothing else of the model counts. */
static vg_status isolate_mixer(const vg_subject_options *s, vg_subject *it, vg_error *error)
{
    size_t layer;
    const vg_status status = choose_layer(s, it->stack, &layer, error);
    if (status || it->stack->is_bare || layer == ALL_LAYERS || !(s->select || s->skip_front_end))
        return status;
    char name[VG_NAME_TEXT];
    mixer_site site = {.kind = it->stack->kind};
    snprintf(site.name, sizeof site.name, "%.*s", WEIGHT_NAME - 1, mixer_name(it->stack, layer, name));
    stack_free(it->stack);
    return read_mixer(model_file(it->model), &site, &it->stack, error);
}

vg_status subject_open_stack(const vg_subject_options *s, vg_subject *it, vg_error *error)
{
    const container *file = model_file(it->model);
    vg_status status = refuse_options(s, error);
    if (status || (status = subject_open_graph(s, NULL, it, error)))
        return status;
    status = configured_kind(file) ? read_stack(file, &it->stack, error) : open_mixer(s, it, error);
    if (!status && !has_input(s))
        status = isolate_mixer(s, it, error);
    if (status)
        return failure_in(s->model, status, error);
    const stack *model = it->stack;
    char name[VG_NAME_TEXT];
    if (model->is_bare)
        vg_notes_add(&it->description, "network: '%s' in %s (%s): one %s mixer of width %zu",
                     mixer_name(model, 0, name), s->model, file->format, model->kind->title, model->width);
    else
        vg_notes_add(&it->description, "network: %s (%s): %s, %zu layer%s of width %zu", s->model, file->format,
                     model->kind->title, model->layers, plural(model->layers), model->width);
    return VG_OK;
}

vg_status subject_draw_stack(const vg_subject_options *s, size_t inputs, vg_subject *it, vg_error *error)
{
    const stack_kind *kind = kind_of(s->cell);
    if (!s->layers || s->layers > VG_MAX_LAYERS || !s->hidden || s->hidden > VG_MAX_HIDDEN)
        return VG_FAIL(error, VG_LIMIT, "a stack has from 1 to %d layers, of width 1 to %d", VG_MAX_LAYERS,
                       VG_MAX_HIDDEN);
    snprintf(it->title, sizeof it->title, "%s, %zu layer%s of width %zu", kind->title, s->layers, plural(s->layers),
             s->hidden);
    vg_notes_add(&it->description, "network: generated %s%s, seed %zu", it->title,
                 inputs == s->hidden ? "" : ", behind a random linear map", s->seed);
    const vg_status status = refuse_options(s, error);
    return status ? status : stack_draw(kind, s->layers, inputs, s->hidden, s->seed, &it->stack, error);
}

bool stack_takes_tokens(const vg_subject_options *s, const vg_subject *it)
{
    return it->stack && it->model && !s->skip_front_end && stack_embedding(model_file(it->model), it->stack);
}

/* What cannot be vectors is taken for tokens, so that the message names the first that is not one. */
static bool are_tokens(const vg_array *input, size_t width)
{
    if (last_length(input) == 1)
        return width > 1 || could_be_tokens(input);
    return input->rank < 3 && input->integers;
}

vg_status stack_read_embedding(const vg_subject_options *s, vg_subject *it, const vg_array *input, vg_array *table,
                               vg_error *error)
{
    const container *file = model_file(it->model);
    const tensor *view = stack_takes_tokens(s, it) ? stack_embedding(file, it->stack) : NULL;
    const vg_status status = s->embedding ? container_find_by_end(file, s->embedding, &view, error) : VG_OK;
    if (status)
        return status;
    if (view && (s->embedding || are_tokens(input, it->stack->inputs))) {
        vg_notes_add(&it->description, "input: tokens go through the embedding '%s'", view->name);
        return tensor_read_rows(view, input, table, error);
    }
    return isolate_mixer(s, it, error);
}

static vg_status add_part(vg_subject *it, size_t layer, vg_error *error)
{
    vg_subject_part *part = &it->parts[it->part_count++];
    const bool is_whole = layer == ALL_LAYERS;
    part->recurrence = is_whole ? (vg_recurrence){0, it->stack->layers} : (vg_recurrence){layer, 1};
    if (is_whole)
        snprintf(part->name, sizeof part->name, "%s", it->model ? "model" : it->stack->kind->name);
    else
        mixer_name(it->stack, layer, part->name);
    if (it->block == VG_BLOCK_STATE)
        return system_from_mixer_state(it->stack, layer, &part->system, error);
    vg_notes_add(&it->description, "network: %s",
                 is_whole ? "x is the input of the first block, and y_T the last hidden state"
                          : "x and y are the mixer's own input and output");
    return system_from_stack(it->stack, layer, it->batch.sequences->steps, &part->system, error);
}

vg_status subject_choose_stack_parts(const vg_subject_options *s, vg_subject *it, vg_error *error)
{
    size_t layer = 0;
    const bool was_isolated = it->model && it->stack->is_bare && configured_kind(model_file(it->model));
    vg_status status = was_isolated ? VG_OK : choose_layer(s, it->stack, &layer, error);
    if (status)
        return status;
    it->parts = calloc(it->stack->layers + 1, sizeof *it->parts);
    if (!it->parts)
        return out_of_memory(error, "the parts");
    it->block = it->block == VG_BLOCK_STATE ? VG_BLOCK_STATE : VG_BLOCK_INPUT;
    if (layer != ALL_LAYERS || (it->block == VG_BLOCK_INPUT && !it->stack->is_bare))
        return add_part(it, layer, error);
    for (layer = 0; !status && layer < it->stack->layers; layer++)
        status = add_part(it, layer, error);
    return status;
}

bool vg_model_next_mixer(const vg_model *model, size_t *next, vg_mixer_info *info)
{
    const container *file = model_file(model);
    const stack_kind *kind = configured_kind(file);
    mixer_site site = {kind, "model"};
    if (model_whole(model) || (kind ? (*next)++ > 0 : !next_mixer(file, next, &site)))
        return false;
    *info = (vg_mixer_info){.kind = site.kind->title};
    snprintf(info->name, sizeof info->name, "%s", *site.name ? site.name : site.kind->name);
    stack *s;
    if (!(kind ? read_stack(file, &s, &info->refusal) : read_mixer(file, &site, &s, &info->refusal))) {
        info->layers = s->layers;
        info->width = s->width;
    }
    stack_free(s);
    return true;
}

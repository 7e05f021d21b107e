#include "io/whole/feed.h"

#include <math.h>
#include <stdlib.h>

#include "base/errors.h"
#include "base/memory.h"

shape_text port_shape_text(const port *p)
{
    vg_error text = {"["};
    for (size_t axis = 0; axis < p->shape.rank; axis++)
        error_append(&text, p->shape.size[axis] ? "%s%zu" : "%s?", axis ? ", " : "", p->shape.size[axis]);
    shape_text made;
    snprintf(made.text, sizeof made.text, "%.180s]", p->has_shape ? text.message : "[not recorded");
    return made;
}

static vg_status find_port(const port *ports, size_t count, const char *kind, const char *name, size_t *index,
                           vg_error *error)
{
    for (*index = 0; *index < count; ++*index)
        if (same_text(ports[*index].name, name))
            return VG_OK;
    vg_error_set(error, "the model has no %s named '%s'; it has:", kind, name);
    for (size_t i = 0; i < count; i++)
        error_append(error, "\n  %s", ports[i].name);
    return VG_BAD_CALL;
}

static vg_status find_input(const feed *f, const char *name, size_t *index, vg_error *error)
{
    return find_port(f->model->inputs.items, f->model->inputs.count, "input", name, index, error);
}

static vg_status find_output(const feed *f, const char *name, size_t *index, vg_error *error)
{
    return find_port(f->model->outputs.items, f->model->outputs.count, "output", name, index, error);
}

static vg_status hold(feed *f, input_role *role, const char *value, vg_error *error)
{
    (void)f;
    char *end;
    const double number = strtod(value, &end);
    if (*end || end == value || !isfinite(number))
        return vg_array_read(value, NULL, &role->held, error);
    role->held = (vg_array){.values = new_doubles(1, 1)};
    if (!role->held.values)
        return out_of_memory(error, "--set");
    *role->held.values = number;
    return VG_OK;
}

static vg_status carry(feed *f, input_role *role, const char *output, vg_error *error)
{
    role->is_state = true;
    f->state_count++;
    return find_output(f, output, &role->next, error);
}

/* `list` is "INPUT=VALUE,...". */
static vg_status assign_roles(feed *f, const char *option, const char *list,
                              vg_status (*assign)(feed *, input_role *, const char *, vg_error *), vg_error *error)
{
    char *copy = strdup(list), *rest;
    vg_status status = copy ? VG_OK : out_of_memory(error, option);
    for (char *item = copy ? strtok_r(copy, ",", &rest) : NULL; !status && item; item = strtok_r(NULL, ",", &rest)) {
        char *sign = strchr(item, '=');
        size_t index;
        if (sign)
            *sign = '\0';
        status = sign ? find_input(f, item, &index, error)
                      : VG_FAIL(error, VG_BAD_CALL, "%s takes NAME=VALUE, not '%s'", option, item);
        if (!status && (f->roles[index].held.values || f->roles[index].is_state))
            status = VG_FAIL(error, VG_BAD_CALL, "the input '%s' is given twice", item);
        if (!status)
            status = assign(f, &f->roles[index], sign + 1, error);
    }
    free(copy);
    return status;
}

static bool could_follow(const port *state, const port *next)
{
    if (!state->has_shape || !next->has_shape)
        return state->integers == next->integers;
    bool fits = state->shape.rank == next->shape.rank && state->integers == next->integers;
    for (size_t axis = 0; fits && axis < state->shape.rank; axis++)
        fits = !state->shape.size[axis] || !next->shape.size[axis] || state->shape.size[axis] == next->shape.size[axis];
    return fits;
}

/* Pairs the free inputs with the outputs in order, if they all fit. Otherwise it pairs none. */
static bool try_pairing(feed *f, bool with_integers, bool with_y)
{
    const whole *model = f->model;
    size_t next = 0, count = 0;
    bool fits = true;
    for (size_t i = 0; i < model->inputs.count; i++) {
        input_role *role = &f->roles[i];
        role->is_state = i != f->input && !role->held.values && (with_integers || !model->inputs.items[i].integers);
        if (!role->is_state)
            continue;
        next += !with_y && next == f->output;
        role->next = next++;
        fits &= role->next < model->outputs.count &&
                could_follow(&model->inputs.items[i], &model->outputs.items[role->next]);
        count++;
    }
    f->state_count = fits && count + !with_y == model->outputs.count ? count : 0;
    for (size_t i = 0; !f->state_count && i < model->inputs.count; i++)
        f->roles[i].is_state = false;
    return f->state_count > 0;
}

/* Integers are more often settings than state. A bare cell returns its state alone, which is then y as well. */
static void pair_states(feed *f)
{
    if (!try_pairing(f, true, false) && !try_pairing(f, false, false) && f->fed.shape.rank <= 2)
        try_pairing(f, false, true);
}

static vg_status choose_input(feed *f, const vg_subject_options *options, size_t preferred, vg_error *error)
{
    const size_t count = f->model->inputs.count;
    f->input = preferred;
    for (size_t i = 0; i < count && (f->roles[f->input].held.values || f->roles[f->input].is_state); i++)
        f->input = i;
    const vg_status status = options->feed ? find_input(f, options->feed, &f->input, error) : VG_OK;
    if (status)
        return status;
    f->fed = f->model->inputs.items[f->input];
    if (f->roles[f->input].held.values || f->roles[f->input].is_state)
        return VG_FAIL(error, VG_BAD_CALL, "the input '%s' must stay free, to take the sequence", f->fed.name);
    if (!f->fed.has_shape) { /* [B, T, d] */
        f->fed.shape = f->fed.embedding ? DIMS(0, 0) : DIMS(0, 0, 0);
        f->fed.batch_axis = 0;
        f->fed.time_axis = 1;
        f->fed.time_guessed = true;
    }
    if (options->time_axis == VG_NO_INDEX)
        return VG_OK;
    if (options->time_axis >= f->fed.shape.rank)
        return VG_FAIL(error, VG_BAD_CALL, "the input '%s' has shape %s, so --time-axis must be below %zu", f->fed.name,
                       port_shape_text(&f->fed).text, f->fed.shape.rank);
    if ((int)options->time_axis == f->fed.batch_axis)
        f->fed.batch_axis = f->fed.shape.rank > 2 || f->fed.embedding ? f->fed.time_axis : NO_AXIS;
    else if (f->fed.time_axis == 0 && options->time_axis > 0)
        f->fed.batch_axis = 0;
    f->fed.time_axis = (int)options->time_axis;
    f->fed.time_guessed = false;
    return VG_OK;
}

vg_status feed_create(feed *f, const whole *model, const vg_subject_options *options, size_t preferred, vg_error *error)
{
    *f = (feed){.model = model, .roles = calloc(model->inputs.count + 1, sizeof *f->roles)};
    if (!f->roles)
        return out_of_memory(error, "the model's inputs");
    if (preferred >= model->inputs.count || !model->outputs.count)
        return VG_FAIL(error, VG_BAD_DATA, "the model has no input, or no output");
    vg_status status = options->set ? assign_roles(f, "--set", options->set, hold, error) : VG_OK;
    if (!status && options->carry)
        status = assign_roles(f, "--carry", options->carry, carry, error);
    if (!status && options->read)
        status = find_output(f, options->read, &f->output, error);
    if (!status)
        status = choose_input(f, options, preferred, error);
    if (!status && !options->carry && model->may_carry_state)
        pair_states(f);
    f->by_steps = f->state_count > 0;
    if (f->by_steps || f->fed.time_axis != model->inputs.items[f->input].time_axis)
        f->fed.call_steps = 0;
    return status;
}

void feed_free(feed *f)
{
    for (size_t i = 0; f->roles && i < f->model->inputs.count; i++)
        vg_array_free(&f->roles[i].held);
    free(f->roles);
}

static size_t entries_without(const port *p, int first, int second)
{
    size_t product = 1;
    for (int axis = 0; axis < (int)p->shape.rank; axis++)
        if (axis != first && axis != second && __builtin_mul_overflow(product, p->shape.size[axis], &product))
            return SIZE_MAX;
    return product;
}

size_t feed_features(const feed *f)
{
    return entries_without(&f->fed, f->fed.batch_axis, f->fed.time_axis);
}

/* An open time axis beside features holds one step. Alone, it holds a frame of any length. */
size_t feed_call_size(const feed *f)
{
    const size_t size = entries_without(&f->fed, f->fed.batch_axis, NO_AXIS), features = feed_features(f);
    return size || (features == 1 && !f->fed.embedding) ? size : features;
}

size_t feed_recorded_steps(const feed *f)
{
    return f->by_steps || f->fed.time_axis == NO_AXIS ? 0 : f->fed.shape.size[f->fed.time_axis];
}

size_t feed_usable_steps(const feed *f, size_t steps)
{
    return f->fed.call_steps && steps > f->fed.call_steps ? steps - steps % f->fed.call_steps : steps;
}

/* Whose input an array is: the whole model's, in any layout that it fits, or else the recurrent part's own. */
#include <math.h>

#include "base/memory.h"
#include "io/subject/whole.h"

static size_t entries_from(const vg_array *array, size_t first)
{
    size_t product = 1;
    for (size_t axis = first; axis < array->rank; axis++)
        product *= array->shape[axis];
    return product;
}

/* Axis `last` takes in all that come after it. */
static void flatten_from(vg_array *array, size_t last)
{
    array->shape[last] = entries_from(array, last);
    array->rank = last + 1;
}

bool could_be_tokens(const vg_array *array)
{
    for (size_t i = 0, count = vg_array_count(array); i < count; i++)
        if (array->values[i] > floor(array->values[i]))
            return false;
    return array->rank < 3 || last_length(array) == 1;
}

/* Whether the array has the axes that the file declares. That is preferred to (B, T, d), unless it has the wrong
 * length, or one step, where (B, T, d) fits. */
static bool has_own_layout(const feed *f, const vg_array *array)
{
    const port *p = &f->fed;
    if (array->rank != p->shape.rank || array->rank < 2 || p->time_axis == NO_AXIS)
        return false;
    for (int axis = 0; axis < (int)array->rank; axis++)
        if (axis != p->batch_axis && axis != p->time_axis && p->shape.size[axis] &&
            p->shape.size[axis] != array->shape[axis])
            return false;
    const size_t steps = array->shape[p->time_axis], recorded = feed_recorded_steps(f);
    const bool has_its_length = recorded ? steps == recorded : steps > 1;
    if (array->rank == 2 && !p->embedding && !has_its_length)
        return false;
    return has_its_length || array->rank > 3 || last_length(array) != feed_features(f);
}

static vg_status put_in_order(const port *p, vg_array *array, vg_error *error)
{
    storage place = {.bytes = {(const unsigned char *)array->values, vg_array_count(array) * sizeof(double)}};
    tensor stored = {.name = "the input", .type = NATIVE_DOUBLE, .rank = array->rank, .storage = &place};
    memcpy(stored.shape, array->shape, sizeof stored.shape);
    tensor_make_row_major(&stored);
    size_t order[VG_MAX_RANK], count = 0;
    if (p->batch_axis != NO_AXIS)
        order[count++] = (size_t)p->batch_axis;
    order[count++] = (size_t)p->time_axis;
    const size_t leading = count;
    for (int axis = 0; axis < (int)array->rank; axis++)
        if (axis != p->batch_axis && axis != p->time_axis)
            order[count++] = (size_t)axis;
    tensor moved = stored;
    for (size_t i = 0; i < count; i++) {
        moved.shape[i] = stored.shape[order[i]];
        moved.strides[i] = stored.strides[order[i]];
    }
    vg_array ordered;
    const vg_status status = tensor_read_array(&moved, &ordered, error);
    if (status)
        return status;
    ordered.integers = array->integers;
    vg_array_free(array);
    *array = ordered;
    flatten_from(array, leading);
    return VG_OK;
}

/* A graph with a state may take whole sequences too. One that has recurrent nodes then needs no stepping, which would
 * be wrong if anything in it looked ahead. */
static bool takes_whole_sequences(const vg_subject_options *s, const vg_subject *it, size_t width)
{
    const feed *f = &it->graph->feed;
    const port *p = &f->fed;
    if (p->time_axis == NO_AXIS || width != feed_features(f) || s->carry)
        return false;
    const bool needs_state = !it->graph->plan && it->block != VG_BLOCK_INPUT;
    const bool is_open = !p->shape.size[p->time_axis] && (p->shape.rank > 2 || p->embedding) && !p->time_guessed;
    return p->shape.size[p->time_axis] > 1 || (is_open && !needs_state && vg_model_part_count(it->model));
}

/* Where a step graph's first axis is fixed and longer than 1, the width of a row shows whether that is a batch. */
static void settle_batch(feed *f, size_t width)
{
    port *p = &f->fed;
    if (!p->time_guessed || p->shape.size[0] < 2)
        return;
    if (p->batch_axis == 0 && width == feed_call_size(f) * p->shape.size[0]) {
        p->batch_axis = NO_AXIS;
    } else if (p->time_axis == 0 && p->shape.rank == 2 && width == feed_features(f)) {
        p->batch_axis = 0;
        p->time_axis = 1;
    }
}

static vg_status arrange(const vg_subject_options *s, vg_subject *it, vg_array *input, vg_error *error)
{
    feed *f = &it->graph->feed;
    const bool is_ordered = s->time_first || s->batch_first || s->frame;
    if (f->by_steps) {
        settle_batch(f, s->frame ? s->frame : last_length(input));
        f->by_steps = false;
        const bool is_own = !is_ordered && input->rank > 2 && has_own_layout(f, input);
        const size_t width = f->fed.embedding ? 1 : is_own ? feed_features(f) : last_length(input);
        f->by_steps = !takes_whole_sequences(s, it, s->frame ? s->frame : width);
    }
    if (f->by_steps && input->rank > 2 && entries_from(input, 1) == feed_width(f))
        flatten_from(input, 1);
    if (!f->by_steps && !is_ordered && has_own_layout(f, input))
        return put_in_order(&f->fed, input, error);
    if (f->fed.embedding && input->rank == 2 && input->shape[1] > 1 && feed_width(f) == 1)
        input->shape[input->rank++] = 1;
    if (input->rank > 3)
        flatten_from(input, entries_from(input, 1) == feed_width(f) ? 1 : 2);
    return VG_OK;
}

/* Where the file leaves the width open, only lowering the graph shows whether this one fits. */
static bool lowers_with(const vg_subject *it, size_t steps, size_t width)
{
    wiring w;
    const bool fits = !wire(&it->graph->feed, watched_part(it), steps, width, &w, NULL) &&
                      (it->graph->plan ? !check_watched(&w, NULL) : w.output.value != NULL);
    wiring_free(&w);
    return fits;
}

/* The width that the part takes, or the model's only part; 0 if there is none. */
static size_t part_width(const vg_subject_options *s, const vg_subject *it)
{
    const vg_part *part = it->source;
    if (!part && !s->select && vg_model_part_count(it->model) == 1)
        part = vg_model_part(it->model, 0);
    return part && !part->refusal ? part->layers->inputs : 0;
}

static bool fits_only_part(const vg_subject_options *s, const vg_subject *it, const vg_array *input)
{
    const feed *f = &it->graph->feed;
    const size_t width = s->frame ? s->frame : last_length(input);
    if (width != part_width(s, it) || input->rank > 3)
        return false;
    if (f->fed.embedding)
        return !could_be_tokens(input);
    if (!feed_width(f) || !feed_features(f))
        return !lowers_with(it, input->shape[input->rank > 2 && !s->time_first], width);
    const bool is_layout_sure = input->rank > 2 || feed_recorded_steps(f);
    return width != feed_width(f) && width != feed_features(f) &&
           !(!f->by_steps && is_layout_sure && has_own_layout(f, input));
}

vg_status subject_claim_input(const vg_subject_options *s, vg_subject *it, vg_array *input, vg_batch_options *preparing,
                              vg_error *error)
{
    const feed *f = &it->graph->feed;
    if (s->skip_front_end || s->embedding || fits_only_part(s, it, input)) {
        const vg_status status = it->source ? VG_OK : subject_read_part(s, it, error);
        preparing->width = status ? 0 : it->network->inputs;
        return status;
    }
    it->graph->is_fed = true;
    if (f->fed.embedding && (s->normalize || s->offset.count || s->scale.count))
        return VG_FAIL(error, VG_BAD_CALL, "the input is tokens, which cannot be scaled");
    if (f->fed.embedding && !could_be_tokens(input))
        return VG_FAIL(error, VG_BAD_DATA, "the model takes tokens: whole numbers, as [T] or [B, T]");
    const double *given = input->values;
    const vg_status status = arrange(s, it, input, error);
    if (input->values != given)
        preparing->batch_first = true;
    preparing->width = feed_width(f);
    preparing->recorded_steps = s->window == 0 ? 0 : feed_recorded_steps(f);
    if (f->fed.masks && preparing->padding == VG_PADDING_DETECT)
        preparing->padding = VG_PADDING_NONE;
    return status;
}

/* Noise goes straight to a part, since a front end would expect its own scale. Only a head needs the whole graph. */
size_t subject_claim_noise(const vg_subject_options *s, vg_subject *it, size_t *steps)
{
    feed *f = &it->graph->feed;
    if (f->by_steps && feed_features(f) > 1 && vg_model_part_count(it->model))
        f->by_steps = !takes_whole_sequences(s, it, feed_features(f));
    const size_t recorded = feed_recorded_steps(f), usual = recorded ? recorded : max_size(*steps, f->fed.call_steps);
    const size_t length = feed_usable_steps(f, s->given.steps ? *steps : usual);
    const bool has_head = it->graph->plan && s->needs_head && !f->by_steps && !f->fed.embedding && feed_width(f) &&
                          (!recorded || length == recorded) && lowers_with(it, length, feed_width(f));
    it->graph->is_fed = !it->graph->plan || has_head;
    if (!it->graph->is_fed) {
        vg_notes_add(&it->description, "input: the noise is the part's own input, and nothing in front of it is run");
        return it->network->inputs;
    }
    *steps = length;
    return f->fed.embedding ? 0 : feed_width(f);
}

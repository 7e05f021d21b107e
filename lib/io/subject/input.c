/* A subject's input sequences. */
#include <math.h>
#include <stdio.h>

#include "base/errors.h"
#include "io/subject/whole.h"
#include "io/text.h"

static const double SATURATED_SHARE = 0.2; /* more than this gets a warning */

vg_array_options vg_subject_array_options(const vg_subject_options *s, vg_notes *notes)
{
    return (vg_array_options){.columns = s->columns,
                              .header = (vg_header)s->header,
                              .totals = (vg_totals)s->totals,
                              .decimal = (vg_decimal)s->decimal,
                              .notes = notes};
}

vg_status array_from(const char *path, const vg_array *given, const vg_array_options *reading, vg_array *array,
                     vg_error *error)
{
    return given ? failure_in(path, vg_array_copy(given, reading, array, error), error)
                 : vg_array_read(path, reading, array, error);
}

static vg_status make_noise(const vg_subject_options *s, size_t width, vg_subject *it, vg_error *error)
{
    it->on_noise = s->model || s->network;
    size_t steps = s->steps;
    if (it->graph && !(width = subject_claim_noise(s, it, &steps)))
        return VG_FAIL(error, VG_BAD_CALL, "%s takes %s, so noise cannot stand for its input; give --input", s->model,
                       it->graph->feed.fed.embedding ? "tokens" : "an input of any width");
    char size[80];
    const int used = s->samples > 1 ? snprintf(size, sizeof size, "%zu sequences of ", s->samples) : 0;
    snprintf(size + used, sizeof size - (size_t)used, "%zu step%s", steps, plural(steps));
    if (s->input_scale == 0)
        vg_notes_add(&it->description, "input: %s of zeros", size);
    else
        vg_notes_add(&it->description, "input: %s of Gaussian noise, deviation %.15g, seed %zu%s", size, s->input_scale,
                     s->seed, it->on_noise ? "; a trained network may act otherwise on its real input (--input)" : "");
    return vg_batch_noise(s->samples, steps, width, s->input_scale, s->seed, &it->batch, error);
}

/* Whole numbers that are not just signs or truth values. */
static bool looks_like_indices(const vg_array *array)
{
    bool any_negative = false, any_large = false;
    for (size_t i = 0, count = vg_array_count(array); i < count; i++) {
        any_negative |= array->values[i] < 0;
        any_large |= array->values[i] > 1;
    }
    return array->integers && any_large && !any_negative;
}

/* Whole numbers are tokens if the model records an embedding, or if they cannot be the layer's own input. Sets `name`
 * to the embedding's, or to NULL for an input that is not tokens. */
static vg_status choose_embedding(const vg_subject_options *s, const vg_subject *it, const vg_array *input,
                                  const char **name, vg_error *error)
{
    const vg_front_end *front = &it->source->front_end;
    const bool fits_layer = last_length(input) == it->network->inputs;
    *name = s->embedding;
    if (*name || s->skip_front_end || !front->embedding || !could_be_tokens(input))
        return VG_OK;
    if (front->embedding_recorded || (input->integers && !fits_layer))
        *name = front->embedding;
    else if (looks_like_indices(input))
        return VG_FAIL(error, VG_BAD_DATA,
                       "the whole numbers could be tokens or the layer's own input; say which with --embedding %s or "
                       "--skip-front-end",
                       front->embedding);
    return VG_OK;
}

/* Leaves `table` empty for an input that is not tokens. */
static vg_status read_embedding(const vg_subject_options *s, vg_subject *it, const vg_array *input, vg_array *table,
                                vg_error *error)
{
    const char *name;
    size_t index;
    vg_status status = choose_embedding(s, it, input, &name, error);
    if (status || !name || (status = vg_model_find_tensor(it->model, name, &index, error)))
        return status;
    const bool is_guess = !s->embedding && !it->source->front_end.embedding_recorded;
    vg_notes_add(&it->description, "%s: tokens go through the embedding '%s'%s", is_guess ? "assumed" : "input",
                 vg_model_tensor(it->model, index).name,
                 is_guess ? ", the only tensor that fits (see --embedding)" : "");
    status = tensor_read_rows(&model_file(it->model)->tensors.items[index], input, table, error);
    return failure_in(name_or(s->model, "the model"), status, error);
}

static vg_padding padding_of(const vg_subject_options *s)
{
    if (same_text(s->lengths, "auto"))
        return VG_PADDING_ZEROS;
    return same_text(s->lengths, "none") ? VG_PADDING_NONE : VG_PADDING_DETECT;
}

static bool has_lengths(const vg_subject_options *s)
{
    return s->lengths_array || (s->lengths && padding_of(s) == VG_PADDING_DETECT);
}

static vg_batch_options batch_options(const vg_subject_options *s, size_t width, vg_subject *it)
{
    return (vg_batch_options){.width = width,
                              .time_first = s->time_first,
                              .batch_first = s->batch_first,
                              .padding = padding_of(s),
                              .gaps = (vg_gaps)s->gaps,
                              .frame = s->frame,
                              .hop = s->hop,
                              .normalize = subject_normalization(s, it),
                              .offset_count = s->offset.count,
                              .offset = s->offset.values,
                              .scale_count = s->scale.count,
                              .scale = s->scale.values,
                              .window = s->window == VG_NO_INDEX ? 0 : s->window,
                              .stride = s->stride == VG_NO_INDEX ? 0 : s->stride,
                              .recorded_steps = it->source && s->window != 0 ? it->source->recorded_steps : 0,
                              .notes = &it->description};
}

/* What to add to the news that the input has the wrong width. A column that the reader left out may be the cause. */
static void advise_on_width(const vg_subject *it, size_t width, bool whole_numbers, vg_error *error)
{
    const vg_front_end *front = it->source && width > 1 ? &it->source->front_end : NULL;
    if (is_fed(it))
        error_append(error, ". The model's input '%s' has shape %s", it->graph->feed.fed.name,
                     port_shape_text(&it->graph->feed.fed).text);
    else if (front && front->other)
        error_append(error, ". The model has %s in front: give the recurrent layer's own input", front->other);
    else if (front && whole_numbers)
        error_append(error, ". If these are tokens, name their embedding with --embedding TENSOR");
    else if (front)
        error_append(error, ". The recurrent layer's own input is wanted, after any layers in front of it");
    for (const char *note = it->description.text; (note = strstr(note, ": left out column")); note++)
        error_append(error, ". The reader%.*s", (int)strcspn(note + 1, "\n"), note + 1);
}

/* A table often holds the target too. */
static void offer_columns(const vg_subject *it, vg_error *error)
{
    const char *read = strstr(it->description.text, ": read '");
    if (read)
        error_append(error, ".\nName the model's features, in order, with --columns; vegrad%.*s",
                     (int)strcspn(read + 1, "\n"), read + 1);
}

/* Whether the array is a batch whose first axis could be time. Sequences of one step are never what is meant. */
static bool may_be_time_first(const vg_array *input, const vg_batch_options *options)
{
    const bool has_scalars =
        options->embedding || (options->width == 1 && (options->lengths || options->padding == VG_PADDING_ZEROS));
    return input->shape[0] > 1 && (input->rank == 3 || (input->rank == 2 && input->shape[1] > 1 && has_scalars));
}

/* Takes over `input`. */
static vg_status prepare(const vg_subject_options *s, vg_array *input, const vg_batch_options *options, vg_subject *it,
                         vg_error *error)
{
    const bool whole_numbers = input->integers;
    const bool fits = options->embedding || s->frame || !options->width || last_length(input) == options->width;
    const bool is_too_wide = !fits && last_length(input) > options->width;
    const vg_status status = vg_batch_from_array(input, options, &it->batch, error);
    if (status && !fits)
        advise_on_width(it, options->width, whole_numbers, error);
    if (status && is_too_wide)
        offer_columns(it, error);
    return failure_in(name_or(s->input, "the input"), status, error);
}

/* The same where no graph runs in front of the part, so that tokens are embedded here. */
static vg_status prepare_for_part(const vg_subject_options *s, vg_array *input, vg_batch_options options,
                                  vg_subject *it, vg_error *error)
{
    vg_array embedding = {0};
    vg_status status = it->source ? read_embedding(s, it, input, &embedding, error) : VG_OK;
    if (it->stack)
        status = stack_read_embedding(s, it, input, &embedding, error);
    options.embedding = embedding.rank ? &embedding : NULL;
    if (it->source && it->source->time_first && !s->time_first && !s->batch_first &&
        may_be_time_first(input, &options)) {
        options.time_first = true;
        vg_notes_add(&it->description, "input: time is the first axis, as the model records (see --batch-first)");
    }
    status =
        status ? failure_in(name_or(s->input, "the input"), status, error) : prepare(s, input, &options, it, error);
    if (!status && it->source && it->source->front_end.other)
        vg_notes_add(&it->description, "assumed: the input is the recurrent layer's own, after %s",
                     it->source->front_end.other);
    vg_array_free(&embedding);
    return status;
}

static vg_array_options reading_options(const vg_subject_options *s, size_t width, vg_subject *it)
{
    vg_array_options reading = vg_subject_array_options(s, &it->description);
    const feed *graph_feed = it->graph && !s->skip_front_end ? &it->graph->feed : NULL;
    const bool takes_tokens = s->embedding || stack_takes_tokens(s, it) || (graph_feed && graph_feed->fed.embedding) ||
                              (it->source && it->source->front_end.embedding_recorded);
    width = graph_feed ? feed_width(graph_feed) : width;
    reading.width = takes_tokens ? 0 : (s->frame ? 1 : width);
    if (takes_tokens && !reading.decimal)
        reading.decimal = VG_DECIMAL_POINT;
    reading.keep_gaps = s->gaps || has_lengths(s) || padding_of(s) == VG_PADDING_ZEROS; /* padding may be NaN */
    return reading;
}

static vg_status read_input(const vg_subject_options *s, size_t width, vg_subject *it, vg_error *error)
{
    vg_array input = {0}, lengths = {0};
    vg_batch_options options = batch_options(s, width, it);
    vg_status status = VG_OK;
    if (has_lengths(s)) {
        const vg_array_options column = {.decimal = VG_DECIMAL_POINT, .width = 1, .notes = &it->description};
        status = array_from(name_or(s->lengths, "the lengths"), s->lengths_array, &column, &lengths, error);
        options.lengths = &lengths;
    }
    vg_array_options reading = reading_options(s, width, it);
    reading.series = !options.lengths || vg_array_count(&lengths) == 1 ||
                     s->time_first; /* with more lengths, each row is a sequence */
    if (!status)
        status = array_from(name_or(s->input, "the input"), s->input_array, &reading, &input, error);
    if (!status && it->graph)
        status = subject_claim_input(s, it, &input, &options, error);
    if (!status)
        status = is_fed(it) ? prepare(s, &input, &options, it, error) : prepare_for_part(s, &input, options, it, error);
    vg_array_free(&input);
    vg_array_free(&lengths);
    return status;
}

vg_status vg_subject_read_series(const vg_subject_options *s, vg_notes *notes, vg_batch *batch, vg_error *error)
{
    vg_array_options reading = vg_subject_array_options(s, notes);
    reading.series = true;
    reading.keep_gaps = s->gaps;
    const vg_batch_options preparing = {
        .padding = VG_PADDING_NONE, .gaps = (vg_gaps)s->gaps, .normalize = (vg_normalize)s->normalize, .notes = notes};
    vg_array array;
    *batch = (vg_batch){0};
    vg_status status = vg_array_read(s->input, &reading, &array, error);
    if (status)
        return status;
    status = vg_batch_from_array(&array, &preparing, batch, error);
    if (!status && batch->count > 1) {
        status = VG_FAIL(error, VG_BAD_DATA, "a series is [T] or [T, d], not %zu sequences", batch->count);
        vg_batch_free(batch);
    }
    return failure_in(s->input, status, error);
}

vg_status subject_make_batch(const vg_subject_options *s, size_t width, vg_subject *it, vg_error *error)
{
    if (subject_has_own_task(s, it))
        return subject_draw_own_task(s, it, error);
    return has_input(s) ? read_input(s, width, it, error) : make_noise(s, width, it, error);
}

static vg_status read_state(const vg_subject_options *s, vg_subject *it, vg_error *error)
{
    const size_t size = it->network ? it->network->state_size : vg_system_describe(it->parts->system)->state_size;
    if (!size)
        return VG_FAIL(error, VG_BAD_CALL, "the model takes whole sequences, and has no state to give; see --set");
    const char *name = name_or(s->state, "the given state");
    vg_array states;
    vg_status status =
        array_from(name, s->state_array, &(vg_array_options){.width = size, .notes = &it->description}, &states, error);
    if (!status)
        status = failure_in(name, vg_batch_set_states(&it->batch, &states, size, error), error);
    vg_notes_add(&it->description, "input: the initial state is from %s", name);
    vg_array_free(&states);
    return status;
}

static void warn_of_saturation(const vg_subject_options *s, vg_subject *it, double share)
{
    const bool is_scaled = subject_normalization(s, it) || s->offset.count || s->scale.count;
    if (share > SATURATED_SHARE)
        vg_notes_add(&it->description, "warning: the input alone saturates %.0f%% of the first layer; %s", 100 * share,
                     is_scaled ? "scale it as in training, and not at all if the model scales its own input"
                               : "if the network was trained on scaled data, scale this alike (--normalize, or "
                                 "--offset and --scale)");
}

static void review_input(const vg_subject_options *s, vg_subject *it)
{
    const bool is_whole = is_fed(it) && !it->source;
    const bool has_front_end =
        is_fed(it) && it->source && (it->source->front_end.other || it->source->front_end.embedding);
    const vg_batch_review own = vg_batch_examine(&it->batch, it->network);
    const vg_batch_review review = has_front_end ? vg_batch_examine(model_batch(it), NULL) : own;
    vg_notes_add(&it->description, "input: the values lie between %.6g and %.6g", review.lowest, review.highest);
    if (!is_fed(it) || !it->graph->feed.fed.embedding)
        warn_of_saturation(s, it, is_whole ? subject_saturated_share(it) : own.saturated);
    if (review.padded_sequences && !(is_fed(it) && it->graph->feed.fed.masks) && !s->lengths && !s->lengths_array)
        vg_notes_add(
            &it->description,
            "warning: %zu of %zu sequences end in constant rows, up to %zu; if those are padding, give --lengths",
            review.padded_sequences, it->batch.count, review.longest_padding);
}

vg_status subject_finish_batch(const vg_subject_options *s, vg_subject *it, vg_error *error)
{
    vg_status status = s->state || s->state_array ? read_state(s, it, error) : VG_OK;
    if (!status && s->expect)
        status = subject_check_outputs(s, it, error);
    if (!status && s->sequence != VG_NO_INDEX) {
        vg_notes_add(&it->description, "input: only sequence %zu is used", s->sequence);
        status = vg_batch_select(&it->batch, s->sequence, error);
    }
    if (!status && has_input(s))
        review_input(s, it);
    return status || !has_input(s) ? status : subject_drop_masked(s, it, error);
}

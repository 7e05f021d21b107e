/* A subject's input sequences. */
#include <math.h>
#include <stdio.h>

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
    if (!given)
        return vg_array_read(path, reading, array, error);
    const vg_status status = vg_array_copy(given, reading, array, error);
    if (status)
        vg_error_set(error, "%s: %s", path, error->message);
    return status;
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

static bool is_all_whole(const vg_array *array, double *lowest, double *highest)
{
    *lowest = *highest = array->values[0];
    for (size_t i = 0, count = vg_array_count(array); i < count; i++) {
        if (array->values[i] > floor(array->values[i])) /* a gap passes */
            return false;
        *lowest = fmin(*lowest, array->values[i]);
        *highest = fmax(*highest, array->values[i]);
    }
    return true;
}

/* Whole numbers are tokens if the model records an embedding, or if they cannot be the layer's own input. Sets `name`
 * to the embedding's, or to NULL for an input that is not tokens. */
static vg_status choose_embedding(const vg_subject_options *s, const vg_subject *it, const vg_array *input,
                                  const char **name, vg_error *error)
{
    const vg_front_end *front = &it->source->front_end;
    const size_t last = input->rank > 1 ? input->shape[input->rank - 1] : 1;
    const bool fits_layer = last == it->network->inputs;
    double lowest, highest;
    *name = s->embedding;
    if (*name || s->skip_front_end || !front->embedding || (input->rank > 2 && last != 1) ||
        !is_all_whole(input, &lowest, &highest))
        return VG_OK;
    if (front->embedding_recorded || (input->integers && !fits_layer))
        *name = front->embedding;
    else if (lowest >= 0 && highest > 1 && input->integers)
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
    return status ? VG_FAIL(error, status, "%s: %s", name_or(s->model, "the model"), error->message) : VG_OK;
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

/* What to add to the news that the input has the wrong width. */
static void advise(const vg_subject *it, bool whole_numbers, vg_error *error)
{
    if (it->source->front_end.other)
        vg_error_set(error, "%s. The model has %s in front: give the recurrent layer's own input", error->message,
                     it->source->front_end.other);
    else if (whole_numbers)
        vg_error_set(error, "%s. If these are tokens, name their embedding with --embedding TENSOR", error->message);
    else
        vg_error_set(error, "%s. The recurrent layer's own input is wanted, after any layers in front of it",
                     error->message);
}

/* A column that the reader left out may be why the input is too narrow. */
static void recall_left_out(const vg_subject *it, vg_error *error)
{
    for (const char *note = it->description.text; (note = strstr(note, ": left out column")); note++)
        vg_error_set(error, "%s. The reader%.*s", error->message, (int)strcspn(note + 1, "\n"), note + 1);
}

/* Whether the array is a batch whose first axis could be time. Sequences of one step are never what is meant. */
static bool may_be_time_first(const vg_array *input, const vg_batch_options *options)
{
    const bool has_scalars =
        options->embedding || (options->width == 1 && (options->lengths || options->padding == VG_PADDING_ZEROS));
    return input->shape[0] > 1 && (input->rank == 3 || (input->rank == 2 && input->shape[1] > 1 && has_scalars));
}

/* Takes over `input`. */
static vg_status prepare_for_graph(const vg_subject_options *s, vg_array *input, vg_batch_options options,
                                   vg_subject *it, vg_error *error)
{
    const bool fits =
        s->frame || !options.width || (input->rank > 1 ? input->shape[input->rank - 1] : 1) == options.width;
    const vg_status status = vg_batch_from_array(input, &options, &it->batch, error);
    if (status && !fits) {
        const port *fed = &it->graph->feed.fed;
        vg_error_set(error, "%s. The model's input '%s' has shape %s", error->message, fed->name,
                     port_shape_text(fed).text);
        recall_left_out(it, error);
    }
    if (status)
        vg_error_set(error, "%s: %s", name_or(s->input, "the input"), error->message);
    return status;
}

/* The same for the recurrent part's own input. */
static vg_status prepare(const vg_subject_options *s, vg_array *input, vg_batch_options options, vg_subject *it,
                         vg_error *error)
{
    vg_array embedding = {0};
    vg_status status = it->source ? read_embedding(s, it, input, &embedding, error) : VG_OK;
    if (it->stack)
        status = stack_read_embedding(s, it, input, &embedding, error);
    const vg_front_end *front = it->source ? &it->source->front_end : NULL;
    const bool whole_numbers = input->integers;
    const bool fits =
        embedding.rank || s->frame || (input->rank > 1 ? input->shape[input->rank - 1] : 1) == options.width;
    options.embedding = embedding.rank ? &embedding : NULL;
    if (it->source && it->source->time_first && !s->time_first && !s->batch_first &&
        may_be_time_first(input, &options)) {
        options.time_first = true;
        vg_notes_add(&it->description, "input: time is the first axis, as the model records (see --batch-first)");
    }
    if (!status && (status = vg_batch_from_array(input, &options, &it->batch, error)) == VG_BAD_DATA && front &&
        !fits && options.width > 1)
        advise(it, whole_numbers, error);
    if (status && !fits && options.width)
        recall_left_out(it, error);
    if (status)
        vg_error_set(error, "%s: %s", name_or(s->input, "the input"), error->message);
    else if (front && front->other)
        vg_notes_add(&it->description, "assumed: the input is the recurrent layer's own, after %s", front->other);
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
        status = (is_fed(it) ? prepare_for_graph : prepare)(s, &input, options, it, error);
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
    if (status && error)
        vg_error_set(error, "%s: %s", s->input, error->message);
    return status;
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
    if (!status && (status = vg_batch_set_states(&it->batch, &states, size, error)))
        vg_error_set(error, "%s: %s", name, error->message);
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
    return status;
}

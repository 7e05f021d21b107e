/* From an array to the sequences that the network saw in training. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "io/batch/draft.h"
#include "io/text.h"
#include "linalg/vector.h"

enum { SHORTEST_FRAME = 16 }; /* that a message suggests */

/* (B, T) would hide a wrong width, so something else must show that it is meant. */
static bool is_batch_of_scalars(const vg_array *array, const vg_batch_options *o)
{
    if (array->rank != 2 || array->shape[1] == 1)
        return false;
    return o->embedding ||
           ((o->width == 1 || o->frame) && (o->lengths || o->padding == VG_PADDING_ZEROS || o->time_first ||
                                            array->shape[0] == 1 || array->shape[1] == o->recorded_steps));
}

/* What to add to the news that the input has the wrong width. */
static const char *width_advice(const vg_array *array, size_t wanted)
{
    if (array->rank == 2 && wanted == 1)
        return "; pick a column, or save a batch as [B, T, 1]";
    if (array->rank > 1 && array->shape[array->rank - 2] == wanted)
        return "; if the last two axes are features and then time, swap them";
    const bool is_signal = array->rank < 3 && vg_array_count(array) == array->shape[0] && !array->integers;
    if (is_signal && wanted >= SHORTEST_FRAME && array->shape[0] > wanted)
        return "; --frame cuts a signal into steps of several samples";
    return "";
}

static vg_status read_shape(const vg_array *array, draft *d, vg_error *error)
{
    const vg_batch_options *o = d->options;
    const size_t *shape = array->shape, wanted = o->embedding || o->frame ? 1 : o->width;
    char text[VG_SHAPE_TEXT];
    vg_format_shape(array->rank, shape, text);
    if (array->rank < 1 || array->rank > 3 || !vg_array_count(array))
        return VG_FAIL(error, VG_BAD_DATA, "the input has shape %s, but should be [T], [T, d] or [B, T, d]", text);
    const bool batched = array->rank == 3 || is_batch_of_scalars(array, o);
    d->batch->count = batched ? shape[o->time_first] : 1;
    d->steps = batched ? shape[!o->time_first] : shape[0];
    d->width = array->rank > 1U + batched ? shape[array->rank - 1] : 1;
    if (o->frame && (d->width != 1 || o->embedding))
        return VG_FAIL(error, VG_BAD_DATA, "--frame cuts a signal of one feature, not tokens or the shape %s", text);
    if (wanted && d->width != wanted)
        return VG_FAIL(error, VG_BAD_DATA,
                       "the input has width %zu (its shape is %s), but the network takes width %zu%s", d->width, text,
                       wanted, width_advice(array, wanted));
    if (d->steps > VG_MAX_STEPS)
        return VG_FAIL(error, VG_LIMIT, "%zu steps is past the limit of %d", d->steps, VG_MAX_STEPS);
    vg_notes_add(o->notes, "input: shape %s, read as %zu sequence%s of %zu step%s of %zu %s%s", text, d->batch->count,
                 plural(d->batch->count), d->steps, plural(d->steps), d->width, o->embedding ? "token" : "feature",
                 plural(d->width));
    const bool order_is_shown = d->batch->count != d->steps && (o->lengths || d->steps == o->recorded_steps);
    if (d->batch->count > 1 && !o->time_first && !o->batch_first && !order_is_shown)
        vg_notes_add(o->notes, "assumed: the first axis is the batch; if it is time, give --time-first");
    return VG_OK;
}

static vg_status put_batch_first(draft *d, vg_error *error)
{
    const size_t count = d->batch->count;
    if (!d->options->time_first || count == 1)
        return VG_OK;
    double *old = d->batch->values, *values = new_doubles(count * d->steps, d->width);
    if (!values)
        return out_of_memory(error, "the input");
    d->batch->values = values;
    for (size_t i = 0; i < count; i++)
        for (size_t t = 0; t < d->steps; t++)
            memcpy(row_of(d, i, t), old + (t * count + i) * d->width, d->width * sizeof *old);
    free(old);
    return VG_OK;
}

/* x ← (x - offset) / scale. A count of 0 leaves that part out, and a count of 1 serves every feature. */
static vg_status rescale(const draft *d, size_t offset_count, const double *offset, size_t scale_count,
                         const double *scale, vg_error *error)
{
    for (size_t i = 0; i < d->batch->count; i++) {
        for (size_t t = 0; t < d->batch->sequences[i].steps; t++) {
            double *x = row_of(d, i, t);
            for (size_t j = 0; j < d->width; j++)
                x[j] = (x[j] - (offset_count ? offset[offset_count > 1 ? j : 0] : 0)) /
                       (scale_count ? scale[scale_count > 1 ? j : 0] : 1);
        }
        if (!isfinite(vector_largest(d->batch->sequences[i].steps * d->width, row_of(d, i, 0))))
            return VG_FAIL(error, VG_BAD_DATA, "the input is not finite after scaling; is a scale 0?");
    }
    return VG_OK;
}

/* Each feature's range and its sum, or its sum of squares about `centre`. Returns the number of steps. */
static size_t measure(const draft *d, const double *centre, double *lowest, double *highest, double *sum)
{
    size_t steps = 0;
    memset(sum, 0, d->width * sizeof *sum);
    for (size_t i = 0; i < d->batch->count; i++)
        for (size_t t = 0; t < d->batch->sequences[i].steps; t++, steps++) {
            const double *x = row_of(d, i, t);
            for (size_t j = 0; j < d->width; j++) {
                lowest[j] = steps && lowest[j] < x[j] ? lowest[j] : x[j];
                highest[j] = steps && highest[j] > x[j] ? highest[j] : x[j];
                sum[j] += centre ? (x[j] - centre[j]) * (x[j] - centre[j]) : x[j];
            }
        }
    return steps;
}

/* As scikit-learn's MinMaxScaler and StandardScaler do; a constant feature becomes 0. */
static vg_status normalize(const draft *d, vg_error *error)
{
    const bool minmax = d->options->normalize == VG_NORMALIZE_MINMAX;
    double *lowest = new_zeros(4, d->width);
    if (!lowest)
        return out_of_memory(error, "the input");
    double *highest = lowest + d->width, *offset = highest + d->width, *scale = offset + d->width;
    const double steps = (double)measure(d, NULL, lowest, highest, offset);
    for (size_t j = 0; j < d->width; j++)
        offset[j] = minmax || lowest[j] == highest[j] ? lowest[j] : offset[j] / steps;
    if (!minmax)
        measure(d, offset, lowest, highest, scale);
    for (size_t j = 0; j < d->width; j++)
        scale[j] = lowest[j] == highest[j] ? 1 : (minmax ? highest[j] - lowest[j] : sqrt(scale[j] / steps));
    vg_notes_add(d->options->notes, "input: each feature is scaled to %s, by this input's own statistics",
                 minmax ? "[0, 1]" : "mean 0 and deviation 1");
    const vg_status status = isfinite(vector_largest(d->width, scale))
                                 ? rescale(d, d->width, offset, d->width, scale, error)
                                 : VG_FAIL(error, VG_NUMERICAL, "the input is too large to normalize");
    free(lowest);
    return status;
}

static vg_status apply_scaling(const draft *d, vg_error *error)
{
    const vg_batch_options *o = d->options;
    const bool is_explicit = o->offset_count || o->scale_count;
    if (o->embedding && (o->normalize || is_explicit))
        return VG_FAIL(error, VG_BAD_CALL, "the input is tokens, which cannot be scaled");
    if ((o->offset_count > 1 && o->offset_count != d->width) || (o->scale_count > 1 && o->scale_count != d->width))
        return VG_FAIL(error, VG_BAD_DATA, "an offset or a scale is one number, or one for each of the %zu features",
                       d->width);
    const vg_status status = o->normalize ? normalize(d, error) : VG_OK;
    if (status || !is_explicit)
        return status;
    vg_notes_add(o->notes, "input: scaled as (x - offset) / scale");
    return rescale(d, o->offset_count, o->offset, o->scale_count, o->scale, error);
}

static vg_status cut_frames(draft *d, vg_error *error)
{
    const vg_batch_options *o = d->options;
    const size_t frame = o->frame, hop = o->hop ? o->hop : frame;
    vg_batch *batch = d->batch;
    if (o->width && frame != o->width)
        return VG_FAIL(error, VG_BAD_DATA, "a frame has %zu samples, but the network takes width %zu", frame, o->width);
    for (size_t i = 0; i < batch->count; i++)
        if (batch->sequences[i].steps < frame)
            return VG_FAIL(error, VG_BAD_DATA, "sequence %zu has %zu sample%s, fewer than a frame of %zu", i,
                           batch->sequences[i].steps, plural(batch->sequences[i].steps), frame);
    const size_t most = (d->steps - frame) / hop + 1;
    double *frames = new_doubles(batch->count * most, frame);
    if (!frames)
        return out_of_memory(error, "the frames");
    for (size_t i = 0; i < batch->count; i++) {
        const size_t steps = (batch->sequences[i].steps - frame) / hop + 1;
        for (size_t t = 0; t < steps; t++)
            memcpy(frames + (i * most + t) * frame, row_of(d, i, t * hop), frame * sizeof *frames);
        batch->sequences[i].steps = steps;
        if (batch->padding)
            batch->padding[i] =
                batch->padding[i] < frame ? 0 : min_size((batch->padding[i] - frame) / hop + 1, steps - 1);
    }
    free(batch->values);
    batch->values = frames;
    d->steps = most;
    d->width = frame;
    vg_notes_add(o->notes, "input: cut into %zu frame%s of %zu samples, %zu apart; a frame is a step", most,
                 plural(most), frame, hop);
    return VG_OK;
}

static vg_status embed(draft *d, vg_error *error)
{
    const vg_array *table = d->options->embedding;
    if (table->rank != 2 || (d->options->width && table->shape[1] != d->options->width))
        return VG_FAIL(error, VG_BAD_DATA, "the embedding has shape %s, but should be [tokens, %zu]",
                       vg_format_shape(table->rank, table->shape, (char[VG_SHAPE_TEXT]){0}), d->options->width);
    const size_t width = table->shape[1];
    double *vectors = new_doubles(d->batch->count * d->steps, width);
    if (!vectors)
        return out_of_memory(error, "the embedded input");
    vg_status status = VG_OK;
    for (size_t i = 0; i < d->batch->count; i++)
        for (size_t t = 0; !status && t < d->batch->sequences[i].steps; t++) {
            const double token = *row_of(d, i, t);
            if (!(token >= 0 && token < (double)table->shape[0]) || token != floor(token))
                status =
                    VG_FAIL(error, VG_BAD_DATA,
                            "token %zu of sequence %zu is not a whole number from 0 to %zu, the embedding's last row",
                            t, i, table->shape[0] - 1);
            else if (!isfinite(vector_largest(width, table->values + (size_t)token * width)))
                status = VG_FAIL(error, VG_BAD_DATA, "row %zu of the embedding is not finite", (size_t)token);
            else
                memcpy(vectors + (i * d->steps + t) * width, table->values + (size_t)token * width,
                       width * sizeof *vectors);
        }
    free(d->batch->values);
    d->batch->values = vectors;
    d->width = width;
    return status;
}

/* Windows are views, so overlapping ones cost no memory. */
static vg_status cut_windows(vg_batch *batch, size_t window, const vg_batch_options *o, vg_error *error)
{
    const size_t stride = o->stride ? o->stride : window;
    size_t count = 0, unused = 0;
    for (size_t i = 0; i < batch->count; i++) {
        const size_t steps = batch->sequences[i].steps;
        if (steps < window)
            return VG_FAIL(error, VG_BAD_DATA, "sequence %zu has %zu step%s, fewer than a window of %zu", i, steps,
                           plural(steps), window);
        count += (steps - window) / stride + 1;
        unused += (steps - window) % stride;
    }
    vg_sequence *windows = calloc(count + 1, sizeof *windows);
    size_t *padding = batch->padding ? calloc(count + 1, sizeof *padding) : NULL;
    if (!windows || (batch->padding && !padding)) {
        free(windows);
        free(padding);
        return out_of_memory(error, "the windows");
    }
    for (size_t i = 0, next = 0; i < batch->count; i++) {
        const vg_sequence whole = batch->sequences[i];
        for (size_t start = 0; start + window <= whole.steps; start += stride, next++) {
            windows[next] = (vg_sequence){window, whole.width, whole.values + start * whole.width, NULL};
            if (padding && batch->padding[i] > start)
                padding[next] = min_size(batch->padding[i] - start, window - 1);
        }
    }
    free(batch->sequences);
    free(batch->padding);
    batch->padding = padding;
    batch->sequences = windows;
    batch->count = count;
    vg_notes_add(o->notes, "input: cut into %zu window%s of %zu step%s%s, %zu apart, with %zu step%s left over", count,
                 plural(count), window, plural(window),
                 o->window ? "" : " (the length that the model records; --window 0 keeps it whole)", stride, unused,
                 plural(unused));
    return VG_OK;
}

static vg_status finish(const draft *d, bool is_series, vg_error *error)
{
    vg_batch *batch = d->batch;
    const vg_batch_options *o = d->options;
    for (size_t i = 0; i < batch->count; i++)
        batch->sequences[i] = (vg_sequence){batch->sequences[i].steps, d->width, row_of(d, i, 0), NULL};
    if (o->window)
        return cut_windows(batch, o->window, o, error);
    /* A model that records one step is meant for streaming. */
    const size_t recorded = o->recorded_steps > 1 ? o->recorded_steps : 0;
    if (recorded && (o->stride || (is_series && batch->sequences[0].steps >= 2 * recorded)))
        return cut_windows(batch, recorded, o, error);
    if (o->stride)
        return VG_FAIL(error, VG_BAD_CALL, "--stride needs --window, since no length is recorded");
    if (!recorded || d->steps == recorded)
        return VG_OK;
    if (batch->count == recorded && !o->time_first && !o->batch_first && !o->lengths)
        return VG_FAIL(error, VG_BAD_DATA,
                       "the model records sequences of %zu steps, and the input has %zu sequences of %zu; give "
                       "--time-first if it is [T, B, d], and otherwise --batch-first",
                       recorded, batch->count, d->steps);
    vg_notes_add(o->notes, "warning: the model records sequences of %zu steps, not %zu", recorded, d->steps);
    return VG_OK;
}

vg_status vg_batch_from_array(vg_array *array, const vg_batch_options *options, vg_batch *batch, vg_error *error)
{
    const vg_batch_options defaults = {0};
    *batch = (vg_batch){.values = array->values};
    draft d = {batch, options ? options : &defaults, 0, 0};
    vg_status status = read_shape(array, &d, error);
    const bool is_series = array->rank < 3 && batch->count == 1;
    *array = (vg_array){0};
    if (status || (status = put_batch_first(&d, error)) || (status = draft_set_lengths(&d, error)) ||
        (status = draft_close_gaps(&d, error)) || (status = draft_find_padding(&d, error)) ||
        (status = apply_scaling(&d, error)) || (status = d.options->frame ? cut_frames(&d, error) : VG_OK) ||
        (status = d.options->embedding ? embed(&d, error) : VG_OK) || (status = finish(&d, is_series, error)))
        vg_batch_free(batch);
    return status;
}

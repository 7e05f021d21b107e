#include "cells/step.h"

#include <stdlib.h>

#include "base/memory.h"
#include "linalg/merged.h"

enum {
    WORTH_MERGING = 12,     /* rows */
    SLOW_TO_READ = 1 << 13, /* weights, which do not fit in the level 1 cache */
};

static bool merging_pays(const vg_layer *layer, size_t count)
{
    return layer->gate_rows > layer->state_size && !layer->w_hr && count >= WORTH_MERGING;
}

size_t layer_scratch_size(const vg_layer *layer, size_t count)
{
    const size_t widest = max_size(layer->state_size, layer->spec.inputs);
    const size_t columns = max_size(layer->w_hh ? layer->outputs : 0, layer->spec.inputs);
    return scratch_size(count, record_width(layer), 1, widest) + cell_scratch_size(layer, count, 1) +
           (merging_pays(layer, count) ? merged_scratch_size(count, layer->state_size, columns) : 0);
}

static void through_layer(const cell_weights *w, const cell_step *at, rows state, rows input, scratch *s)
{
    const bool needs_record = input.value || w->layer->w_hh;
    const rows record = needs_record ? linear_rows(s, state.count, at->record.width) : (rows){0};
    pull_cell(w, at, state, record, s);
    if (input.value)
        pull_cell_input(w, record, input, s);
}

static bool pull_merged(const cell_weights *w, const cell_step *at, pulled_rows d, scratch s)
{
    pulled_rows probe = {.state = scratch_rows(&s, 1, d.state.width)};
    if (d.input.value)
        probe.input = scratch_rows(&s, 1, d.input.width);
    struct journal journal;
    linear_begin_journal(&s, &journal);
    through_layer(w, at, probe.state, probe.input, &s);
    return linear_replay_merged(probe, w->layer->spec.hidden, d, s);
}

void pull_layer(const cell_weights *w, const cell_step *at, rows state, rows input, scratch s)
{
    const bool has_products = input.value || w->layer->w_hh;
    if (!has_products || !merging_pays(w->layer, state.count) || !pull_merged(w, at, (pulled_rows){state, input}, s)) {
        through_layer(w, at, state, input, &s);
        rows_settle(state, &s);
    }
}

vg_status pull_layer_together(const cell_weights *w, size_t count, const layer_pull *pulls, vg_error *error)
{
    const vg_layer *layer = w->layer;
    const size_t widest = max_size(layer->spec.hidden, max_size(layer->outputs, layer->spec.inputs));
    if (merging_pays(layer, pulls->state.count) || layer->gate_rows * widest < SLOW_TO_READ) {
        for (size_t i = 0; i < count; i++)
            pull_layer(w, &pulls[i].at, pulls[i].state, pulls[i].input, pulls[i].s);
        return VG_OK;
    }
    struct journal *journals = malloc(count * sizeof *journals);
    double *stacked = new_doubles(count * pulls->state.count, layer->gate_rows + 2 * widest);
    const bool made = journals && stacked;
    scratch scratches[MOST_TOGETHER];
    for (size_t i = 0; made && i < count; i++) {
        scratches[i] = pulls[i].s;
        linear_begin_journal(&scratches[i], &journals[i]);
        through_layer(w, &pulls[i].at, pulls[i].state, pulls[i].input, &scratches[i]);
    }
    if (made)
        linear_replay_together(count, scratches, stacked);
    for (size_t i = 0; made && i < count; i++)
        rows_settle(pulls[i].state, &scratches[i]);
    free(journals);
    free(stacked);
    return made ? VG_OK : out_of_memory(error, "a step of the batch");
}

void push_layer(const cell_weights *w, const cell_step *at, rows state, rows input, scratch s)
{
    struct journal journal;
    linear_begin_journal(&s, &journal);
    through_layer(w, at, state, input, &s);
    linear_replay_transposed(&s);
    rows_settle(state, &s);
}

/* The parts of the state and the record that `inner` holds. */
typedef struct {
    rows gate, cell;
} inner_parts;

static inner_parts parts_of_inner(rows inner)
{
    return (inner_parts){rows_columns(inner, 0, inner.width / 2),
                         rows_columns(inner, inner.width / 2, inner.width / 2)};
}

static inner_parts parts_in_step(const vg_layer *layer, rows state, rows record)
{
    return (inner_parts){gate_columns(layer, record, cell_of(layer)->traits.gate_count - 1),
                         rows_columns(state, layer->outputs, layer->spec.hidden)};
}

static void copy_parts(inner_parts to, inner_parts from, scratch *s)
{
    linear_copy(to.gate, from.gate, s);
    linear_copy(to.cell, from.cell, s);
}

void pull_layer_to_inner(const cell_weights *w, const cell_step *at, rows state, rows inner, scratch s)
{
    const rows record = scratch_rows(&s, state.count, at->record.width);
    cell_of(w->layer)->pull_output_gate(w, at, state, record, &s);
    copy_parts(parts_of_inner(inner), parts_in_step(w->layer, state, record), &s);
    rows_settle(inner, &s);
}

static void from_inner(const cell_weights *w, const cell_step *at, rows inner, rows state, scratch *s)
{
    const rows record = linear_rows(s, state.count, at->record.width);
    copy_parts(parts_in_step(w->layer, state, record), parts_of_inner(inner), s);
    cell_of(w->layer)->pull(w, at, state, record, s);
}

void pull_layer_from_inner(const cell_weights *w, const cell_step *at, rows inner, rows state, scratch s)
{
    from_inner(w, at, inner, state, &s);
    rows_settle(state, &s);
}

void push_layer_to_inner(const cell_weights *w, const cell_step *at, rows state, rows inner, scratch s)
{
    struct journal journal;
    linear_begin_journal(&s, &journal);
    rows_zero(inner);
    from_inner(w, at, inner, state, &s);
    linear_replay_transposed(&s);
    rows_settle(inner, &s);
}

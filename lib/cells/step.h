/* Scaled rows through one step of one layer. */
#ifndef CELLS_STEP_H
#define CELLS_STEP_H

#include "cells/cell.h"

/* input += state ∂s_t/∂x_t, unless `input.value` is NULL; then state ← state J_t. */
void pull_layer(const cell_weights *w, const cell_step *at, rows state, rows input, scratch s);
/* The transpose: state ← state J_tᵀ + input (∂s_t/∂x_t)ᵀ. */
void push_layer(const cell_weights *w, const cell_step *at, rows state, rows input, scratch s);

/* pull_layer for up to MOST_TOGETHER sequences, with blocks of one shape. */
typedef struct {
    cell_step at;
    rows state, input;
    scratch s;
} layer_pull;

vg_status pull_layer_together(const cell_weights *w, size_t count, const layer_pull *pulls, vg_error *error);

/* For a cell with a cell state, J_t = A B, where A takes (dh, dc) to `inner`, which is (dz_o, dc). */
void pull_layer_to_inner(const cell_weights *w, const cell_step *at, rows state, rows inner, scratch s);
void pull_layer_from_inner(const cell_weights *w, const cell_step *at, rows inner, rows state, scratch s);
void push_layer_to_inner(const cell_weights *w, const cell_step *at, rows state, rows inner, scratch s);

/* Doubles of scratch for any of these on `count` rows. */
size_t layer_scratch_size(const vg_layer *layer, size_t count);

#endif

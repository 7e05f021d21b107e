/* Changed weights, for the framework that a model file came from. `part` is one of the model's. */
#ifndef IO_SAVING_REWRITE_H
#define IO_SAVING_REWRITE_H

#include "vegrad/model.h"

/* Whether every layer of the part has a bias in the file. */
bool part_has_biases(const vg_part *part);

/* Writes safetensors: the tensors of the part, with the values of `network`, and its embedding and head as they are.
 * Each keeps its name, shape and order of gates. A checkpoint's names are those of its state dict. */
vg_status rewrite_part(const vg_model *model, const vg_part *part, const vg_network *network, FILE *stream,
                       vg_error *error);

/* The lines of Python that load that file from `path`. False if the model's file can no longer be read. */
bool write_loading_lines(FILE *stream, const vg_model *model, const vg_part *part, const char *path);

#endif

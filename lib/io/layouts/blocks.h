/* Stacks of blocks and their mixers in a file: a folder that `transformers` saved, or any state dict. Messages do not
 * name the file. The caller frees a stack even after a failure. */
#ifndef IO_LAYOUTS_BLOCKS_H
#define IO_LAYOUTS_BLOCKS_H

#include "cells/blocks/stack.h"
#include "io/containers/container.h"

/* The kind that the file's config.json names, or NULL. */
const stack_kind *configured_kind(const container *file);
/* Sets what shapes cannot show, and refuses by its name a setting that is not implemented or that the weights belie. */
vg_status apply_config(const container *file, stack *s, vg_error *error);

/* The whole model of that kind, after its embedding. */
vg_status read_stack(const container *file, stack **result, vg_error *error);
/* NULL if the file has none for this stack. */
const tensor *stack_embedding(const container *file, const stack *s);

typedef struct {
    const stack_kind *kind;
    char name[WEIGHT_NAME]; /* of its module; empty where the file is the mixer's own */
} mixer_site;

/* Finds the next mixer by its authors' names, from tensor `*next` on. */
bool next_mixer(const container *file, size_t *next, mixer_site *site);
vg_status read_mixer(const container *file, const mixer_site *site, stack **result, vg_error *error);

#endif

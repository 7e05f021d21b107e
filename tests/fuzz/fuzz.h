/* What the libFuzzer targets share. Besides staying in bounds, a reader must explain each refusal, must give only
 * finite weights, and must give only what can be analysed or refused in turn. */
#ifndef FUZZ_FUZZ_H
#define FUZZ_FUZZ_H

#include <jansson.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <vegrad.h>

/* libFuzzer's names */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed);

/* support/analyse.c */

void require(bool condition);
void require_finite(size_t count, const double *values);
/* Whether the status is VG_OK. Otherwise it requires a message, and clears it. */
bool succeeded(vg_status status, vg_error *error);

/* Writes a file in the working folder, which `make fuzz` makes for each target. Returns `name`. */
const char *put_file(const char *name, const void *data, size_t size);

/* Builds the subject, and computes the curve of its first part. */
void analyse(const vg_subject_options *options);
void analyse_on_noise(const char *path, const char *select, vg_block block);
/* Reads an open model's tensors, parts and outline, and frees it. Then analyses it from `path`, on noise. */
void use_model(vg_model *model, const char *path, size_t choice);

/* support/mutate_json.c */

/* Random bytes are seldom JSON, so this drops, copies and changes a few whole values below `root`. */
void mutate_json(json_t *root, vg_random *random);
/* Takes over `value`, and returns the size of its text, or 0 if there is no room. */
size_t dump_json(json_t *value, uint8_t *data, size_t room);

#endif

/* Model files: safetensors, PyTorch, Keras, ONNX, NPZ and bare matrices, each known by its bytes. */
#ifndef VEGRAD_MODEL_H
#define VEGRAD_MODEL_H

#include <stdio.h>

#include "vegrad/array.h"
#include "vegrad/network.h"

VG_API_BEGIN

/* What a file may leave unsaid. All zero is the default. A value that contradicts the file is refused. */
typedef struct {
    bool has_activation, has_gate_activation, has_reset_before, has_leak; /* which of the next four are given */
    vg_activation activation;
    vg_activation gate_activation;
    bool reset_before;
    double leak;
    bool is_rate; /* what looks like a plain RNN is a rate network */
    /* Names one layer's tensors by hand: "w_hh=NAME,w_xh=NAME,b_xh=NAME". The other roles are b_hh, w_hr, tau, w_hy and
     * b_y, and "layout=keras" reads them as Keras stores them. With w_hy and b_y alone, it names only the head. */
    const char *tensors;
    bool without_readout; /* look for no linear head, which can be far larger than the recurrent part */
    bool may_fork; /* try an HDF5 file in a child process first, since a damaged one can crash the HDF5 library */
    vg_array_options csv; /* how to read a bare matrix in CSV, and where its notes go */
} vg_model_options;

/* What the file puts between the model's input and a recurrent part. */
typedef struct {
    const char *embedding;   /* the (tokens, inputs) tensor that integer tokens go through, or NULL */
    bool embedding_recorded; /* false where it is merely the only tensor that fits */
    const char *other;       /* any other front end, such as "Conv1D 'conv1d'", or NULL; a subject runs it */
    bool only_masks;         /* that is a Masking layer on the input, which leaves the other steps as they are */
} vg_front_end;

/* One recurrent part of a model: a layer or a stack, in one direction or both. The model owns all of it. */
typedef struct {
    const char *name;             /* never empty */
    const char *recurrent_tensor; /* the name of its first W_hh */
    const char *refusal;          /* why vegrad cannot compute it, or NULL; when set, it may have no layers */
    size_t layer_count;
    const vg_layer_spec *layers;
    size_t assumption_count;
    const char *const *assumptions; /* such as "the activation is tanh (the file does not record it; ...)" */
    size_t recorded_steps;          /* the length of the input that the file records, or 0 */
    bool time_first;                /* the file records that its input is (T, B, d) */
    vg_front_end front_end;
    size_t readout_size; /* the outputs of its linear head, or 0 for none */
    const char *readout; /* where that head comes from, in words, or NULL */
} vg_part;

/* An open file. Weights are read only when they are asked for. One thread at a time may use one model. */
typedef struct vg_model vg_model;

/* `path` may also be a folder of weights, or the index or any shard of weights that are split among files.
 * `options` may be NULL. A file with tensors but no recurrent part opens, and has no parts. */
vg_status vg_model_open(const char *path, const vg_model_options *options, vg_model **model, vg_error *error);
/* The same from memory, which must outlive the model. `name` is for messages. */
vg_status vg_model_open_bytes(const void *bytes, size_t size, const char *name, const vg_model_options *options,
                              vg_model **model, vg_error *error);
void vg_model_free(vg_model *model);

/* Such as "safetensors" or "PyTorch zip". */
const char *vg_model_format(const vg_model *model);
/* Each file that was read for it, as a folder or shards have several; NULL past the last. */
const char *vg_model_path(const vg_model *model, size_t index);

/* Identical parts count once. */
size_t vg_model_part_count(const vg_model *model);
const vg_part *vg_model_part(const vg_model *model, size_t index);

/* Finds a part by its name, the end of its name, or the name of a recurrent weight tensor; an exact match wins.
 * NULL picks the only part. A failure's message lists the parts, or says how to go on when there are none. */
vg_status vg_model_select(const vg_model *model, const char *name, size_t *index, vg_error *error);

/* Reads a part's weights, with its linear head where it has one. Every weight is finite. */
vg_status vg_model_network(vg_model *model, size_t index, vg_network **network, vg_error *error);

typedef struct {
    const char *name;
    size_t rank, shape[VG_MAX_RANK];
} vg_tensor_info;

size_t vg_model_tensor_count(const vg_model *model);
vg_tensor_info vg_model_tensor(const vg_model *model, size_t index);
/* Finds a tensor by its name, or by an end of it that no other has. */
vg_status vg_model_find_tensor(const vg_model *model, const char *name, size_t *index, vg_error *error);
/* Its entries, which need not be finite. */
vg_status vg_model_read_tensor(vg_model *model, size_t index, vg_array *array, vg_error *error);

/* A string of a safetensors file's __metadata__, or NULL. */
const char *vg_model_metadata(const vg_model *model, const char *key);

typedef struct {
    const char *key, *value; /* UTF-8; "format", "vegrad.format" and "vegrad.layers" are the library's */
} vg_metadata;

typedef struct {
    const char *name;
    size_t count;
    const double *values;
} vg_named_vector;

/* What a checkpoint holds beside the network. */
typedef struct {
    size_t metadata_count;
    const vg_metadata *metadata;
    size_t vector_count;
    const vg_named_vector *vectors;
} vg_extras;

/* Writes safetensors in F64: rnn.* as torch.nn.RNN, LSTM and GRU name them, and readout.* as torch.nn.Linear does.
 * What names cannot say goes into __metadata__, so the file reads back whole. The same arguments give the same bytes.
 * `extras` may be NULL. The caller flushes and closes `file`. */
vg_status vg_network_write(const vg_network *network, const vg_extras *extras, FILE *file, vg_error *error);

VG_API_END
#endif

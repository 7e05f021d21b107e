/* The first stage of reading a model: bytes become named tensors, and whatever configuration the file records.
 * Nothing here knows about cells. Messages do not name the file; model.c adds that. */
#ifndef IO_CONTAINERS_CONTAINER_H
#define IO_CONTAINERS_CONTAINER_H

#include <jansson.h>
#include <stdio.h>

#include "io/containers/tensor.h"
#include "io/printable.h"
#include "io/text.h"

enum {
    MAX_TENSORS = 1 << 20,
    MAX_NAME = 1024,             /* bytes in a tensor's name */
    MAX_NESTING = 64,            /* of groups, subgraphs, models and folded operations */
    MAX_SETTINGS = 1 << 16,      /* numbers and words that are kept from beside the tensors */
    MAX_DESCRIPTION = 100000000, /* bytes of JSON or source text */
};

/* How the stand-in for a file that Git LFS has not fetched begins. */
#define LFS_POINTER "version https://git-lfs"

#define UTF8_MARK "\xef\xbb\xbf"

#define CHECKPOINT_ADVICE                                                                                         \
    "this belongs to a TensorFlow checkpoint, which vegrad does not read; restore the model in Keras and save a " \
    ".keras or .h5 file, or save the arrays of tf.train.load_checkpoint with numpy.savez"
#define SAVED_MODEL_ADVICE                                                                                           \
    "TensorFlow SavedModel, which vegrad does not read; load it in Keras and save a .keras or .h5 file, or convert " \
    "it with tf2onnx"

typedef struct {
    arena memory; /* owns all that follows */
    byte_span bytes;
    const char *path;         /* NULL for bytes in memory */
    LIST(const char *) paths; /* of each file that container_open has read */
    bool may_fork;            /* as in vg_model_options */
    const char *format;
    LIST(tensor) tensors;
    uint64_t outside_size;  /* bytes of other files that it refers to, once they are opened */
    uint64_t unpacked_size; /* bytes that were inflated, decoded or computed */
    json_t *positions;      /* tensor name → index */

    /* Configuration; NULL where the format has none. */
    json_t *metadata;    /* safetensors, and a .keras archive's metadata.json: key → string */
    json_t *attributes;  /* name of an HDF5 group, a module or a dict → key → array of strings, or of one number */
    json_t *config;      /* the config.json of a folder of weights */
    json_t *keras_model; /* as Keras's to_json writes it */
    struct onnx_graph *graph; /* containers/onnx.h */
} container;

/* Recognises the format of `file->bytes`, and reads its table of contents. Text is left alone, with no `format`. */
vg_status container_read(container *file, vg_error *error);

/* The same for the file or folder at `file->path`. These messages do name it. */
vg_status container_open(container *file, vg_error *error);

/* NULL when there is none. */
const tensor *container_find(const container *file, const char *name);
/* By its name, or by an end of it that no other has. */
vg_status container_find_by_end(const container *file, const char *name, const tensor **found, vg_error *error);

/* The first string of an attribute of a group or module, or NULL. */
const char *container_attribute(const container *file, const char *owner, const char *key);

/* For the readers in containers/. */

/* Copies the name. Of two tensors with one name, container_find gives the first. */
vg_status container_add(container *file, tensor view, vg_error *error);
/* The bytes of a file, which last as long as the container. A failure's message names the path. */
vg_status container_map(container *file, const char *path, byte_span *bytes, vg_error *error);
/* A storage that is these bytes, or NULL. */
storage *container_storage(container *file, byte_span bytes);
/* Memory for `size` bytes that are inflated, decoded or computed from the file. The total is limited by the file's own
 * size, so that a small file cannot claim a large memory. `name` is for messages. */
vg_status container_unpacking_room(container *file, const char *name, uint64_t size, unsigned char **room,
                                   vg_error *error);
/* The first takes over `values`, a JSON array. */
void container_set_attribute(container *file, const char *owner, const char *key, json_t *values);
void container_set_text_attribute(container *file, const char *owner, const char *key, byte_span text);
/* Hands a new JSON value to the container, and returns it; NULL, given or returned, counts as a failed allocation. */
json_t *container_keep(container *file, json_t *value);
/* Every number becomes a real, since Python writes integers of any size. `what` names the text in messages. */
vg_status container_parse_json(container *file, byte_span text, const char *what, json_t **value, vg_error *error);

/* The same, but Python's NaN and Infinity are allowed, and become empty arrays. */
vg_status container_parse_python_json(container *file, byte_span text, const char *what, json_t **value,
                                      vg_error *error);

/* A JSON number that is a size; SIZE_MAX for anything else. */
static inline size_t json_size(const json_t *value)
{
    double number = json_is_number(value) ? json_number_value(value) : -1;
    return number >= 0 && number < 0x1p62 && number == (double)(size_t)number ? (size_t)number : SIZE_MAX;
}

/* Marks a tensor of more than VG_MAX_RANK axes, so that it is listed but never read. */
static inline void tensor_make_unreadable(tensor *view)
{
    view->rank = 0;
    view->type = (element_type){0};
}

typedef vg_status container_reader(container *file, vg_error *error);
/* Adds the contents of a file within the model, such as a shard. The bytes must last as long as the container. */
vg_status container_read_piece(container *file, byte_span bytes, container_reader *read, vg_error *error);

vg_status read_json(container *file, vg_error *error);
/* `index` is a parsed *.index.json, which lies at `index_path`. */
vg_status read_shards(container *file, const char *index_path, const json_t *index, vg_error *error);
/* Safetensors or PyTorch, and nothing else. */
vg_status read_state_dict(container *file, vg_error *error);
vg_status read_torch_zip(container *file, vg_error *error);
vg_status read_safetensors(container *file, vg_error *error);
vg_status read_archive(container *file, vg_error *error);
vg_status read_torch_legacy(container *file, vg_error *error);
vg_status read_keras_hdf5(container *file, vg_error *error);
vg_status read_hdf5(container *file, byte_span image, vg_error *error);
vg_status read_onnx(container *file, vg_error *error);
vg_status read_npy_matrix(container *file, vg_error *error);
/* This one's messages do name the file. */
vg_status read_csv_matrix(container *file, const char *name, vg_array_options options, vg_error *error);

#endif

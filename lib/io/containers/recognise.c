/* Tells formats apart by their first bytes. File names mislead. */
#include <ctype.h>

#include "base/memory.h"
#include "io/containers/container.h"

typedef struct {
    size_t offset;
    const char *magic;
    container_reader *read;
    const char *refusal; /* where there is no reader */
} signature;

#define FLAX_ADVICE                                                                   \
    "this is a Flax checkpoint in msgpack, which vegrad does not read; flatten what " \
    "flax.serialization.msgpack_restore returns, save it with numpy.savez, and name the weights with --tensors"

/* Safetensors comes first: its first eight bytes are a length, which can look like any other signature. */
static const signature SIGNATURES[] = {
    {8, "{\"", read_safetensors, NULL},
    {8, "{}", read_safetensors, NULL},
    {0, "\x93NUMPY", read_npy_matrix, NULL},
    {0, "PK\3\4", read_archive, NULL},
    {0, "PK\5\6", read_archive, NULL},
    {0, "\x89HDF\r\n\x1a\n", read_keras_hdf5, NULL},
    {0, LFS_POINTER, NULL, "this is a Git LFS pointer, not the model itself; fetch that with `git lfs pull`"},
    {0, "/annex/objects/", NULL, "this is a git-annex pointer, not the model itself; fetch that with `git annex get`"},
    {0, "<!DOCTYPE", NULL, "this is a web page, not a model; download the raw file"},
    {0, "<!doctype", NULL, "this is a web page, not a model; download the raw file"},
    {0, "<html", NULL, "this is a web page, not a model; download the raw file"},
    {0, "\x1f\x8b\x08", NULL, "this is compressed with gzip; unpack it first"},
    {257, "ustar", NULL, "this is a tar archive; unpack it first"},
    {0,
     "\xfd"
     "7zXZ",
     NULL, "this is compressed with xz; unpack it first"},
    {0, "\x28\xb5\x2f\xfd", NULL, "this is compressed with Zstandard; unpack it first"},
    {4, "1AY&SY", NULL, "this is compressed with bzip2; unpack it first"},
    {0, "GGUF", NULL,
     "this is a GGUF file, which vegrad does not read; give the safetensors or PyTorch model that it was made from, or "
     "save the tensors of Python's gguf.GGUFReader with numpy.savez"},
    {4, "TFL3", NULL,
     "this is a TensorFlow Lite (TFLite) file, which vegrad does not read; give the Keras model that it was made from, "
     "or "
     "convert it with `python -m tf2onnx.convert --tflite FILE --output model.onnx`"},
    {4, "ET12", NULL, "this is an ExecuTorch program, which vegrad does not read; export the model to ONNX"},
    {0, "model_checkpoint_path:", NULL, CHECKPOINT_ADVICE},
    {4, "ORTM", NULL, "this is an ONNX Runtime file, which vegrad does not read; give the ONNX model"},
    {0, "MATLAB ", NULL, "this is a MATLAB file, which vegrad does not read; save the matrices as NPZ or CSV"},
    {8, "{\n", read_safetensors, NULL},
    {8, "{ ", read_safetensors, NULL},
    {0, "\x80", read_torch_legacy, NULL},
    {0, "\x08\x01\x12", NULL, "this is a " SAVED_MODEL_ADVICE}, /* ONNX begins with a later version than 1 */
    {0, "\x08", read_onnx, NULL},
};

static bool matches(byte_span bytes, const signature *format)
{
    byte_span skipped;
    return span_take(&bytes, format->offset, &skipped) && span_starts_with(bytes, format->magic, strlen(format->magic));
}

/* UTF-16, which spreadsheets write, is full of zeros but begins with its mark. */
static bool is_text(byte_span bytes)
{
    if (span_starts_with(bytes, "\xff\xfe", 2) || span_starts_with(bytes, "\xfe\xff", 2))
        return true;
    for (size_t i = 0; i < min_size(bytes.size, 256); i++)
        if (bytes.data[i] < '\t')
            return false;
    return true;
}

static bool is_json_object(byte_span bytes)
{
    size_t at = span_starts_with(bytes, UTF8_MARK, strlen(UTF8_MARK)) ? strlen(UTF8_MARK) : 0;
    while (at < bytes.size && isspace(bytes.data[at]))
        at++;
    return at < bytes.size && bytes.data[at] == '{' && is_text(bytes);
}

/* A map with at least one entry, whose first key is a string. */
static bool is_msgpack(byte_span bytes)
{
    if (bytes.size < 8)
        return false;
    const size_t key = bytes.data[0] == 0xde ? 3 : bytes.data[0] > 0x80 && bytes.data[0] <= 0x8f;
    return key && ((bytes.data[key] & 0xe0) == 0xa0 || bytes.data[key] == 0xd9);
}

/* A checkpoint's index is a LevelDB table, which is marked at its end. */
static bool is_checkpoint_index(byte_span bytes)
{
    return bytes.size >= 8 && little_endian(bytes.data + bytes.size - 8, 8) == UINT64_C(0xdb4775248b80fb57);
}

static const signature *signature_of(byte_span bytes)
{
    for (const signature *format = SIGNATURES; format < SIGNATURES + COUNT_OF(SIGNATURES); format++)
        if (matches(bytes, format))
            return format;
    return NULL;
}

/* Some formats have no signature. A file's name is asked only about bytes that could not be read. */
static const char *refusal_by_name(const char *path)
{
    const char *name = last_component(path ? path : "", '/');
    if (strstr(name, ".data-0") || ends_with(name, ".meta"))
        return CHECKPOINT_ADVICE;
    if (ends_with(name, ".pb"))
        return "this seems to be a TensorFlow graph, which vegrad does not read; convert it with tf2onnx";
    if (ends_with(name, ".mlmodel"))
        return "this is a Core ML model, which vegrad does not read; give the model that it was made from";
    return NULL;
}

static vg_status read_by_signature(container *file, vg_error *error)
{
    if (is_json_object(file->bytes))
        return read_json(file, error);
    const signature *format = signature_of(file->bytes);
    if (format)
        return format->read ? format->read(file, error) : VG_FAIL(error, VG_BAD_DATA, "%s", format->refusal);
    if (is_checkpoint_index(file->bytes))
        return VG_FAIL(error, VG_BAD_DATA, CHECKPOINT_ADVICE);
    if (is_msgpack(file->bytes))
        return VG_FAIL(error, VG_BAD_DATA, FLAX_ADVICE);
    if (is_text(file->bytes))
        return VG_OK;
    return VG_FAIL(error, VG_BAD_DATA,
                   "this is in none of the formats that vegrad reads: safetensors, PyTorch, Keras, ONNX, NPZ, JSON, "
                   "and a square matrix in NPY or CSV");
}

vg_status container_read(container *file, vg_error *error)
{
    if (file->bytes.size == 0)
        return VG_FAIL(error, VG_BAD_DATA, "the file is empty");
    const vg_status status = read_by_signature(file, error);
    const char *refusal = status == VG_BAD_DATA || !file->format ? refusal_by_name(file->path) : NULL;
    return refusal ? VG_FAIL(error, VG_BAD_DATA, "%s", refusal) : status;
}

vg_status read_state_dict(container *file, vg_error *error)
{
    const signature *format = signature_of(file->bytes);
    if (format && format->read == read_archive)
        return read_torch_zip(file, error);
    if (format && !format->read)
        return VG_FAIL(error, VG_BAD_DATA, "%s", format->refusal);
    if (format && (format->read == read_safetensors || format->read == read_torch_legacy))
        return format->read(file, error);
    return VG_FAIL(error, VG_BAD_DATA, "the weights are neither safetensors nor PyTorch's");
}

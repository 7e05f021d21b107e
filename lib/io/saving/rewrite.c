/* The way back from a network to its file's tensors. A plan's weights are strided views of those, so each tensor is
 * copied as it lies in memory, and the new values are stored through the same strides. */
#include "io/saving/rewrite.h"

#include <ctype.h>

#include "base/memory.h"
#include "io/layouts/plan.h"
#include "io/saving/safetensors.h"
#include "io/text.h"

static const part_plan *plan_of(const vg_part *part)
{
    return (const part_plan *)part; /* its first member */
}

static bool has_bias(const layer_plan *layer)
{
    return is_present(&layer->weights[B_XH]) || is_present(&layer->weights[B_HH]);
}

bool part_has_biases(const vg_part *part)
{
    bool all = true;
    for (size_t l = 0; l < plan_of(part)->layers.count; l++)
        all &= has_bias(&plan_of(part)->layers.items[l]);
    return all;
}

/* One of the file's tensors, as doubles with the same strides. */
typedef struct {
    const tensor *whole;
    double *entries;
    size_t extent;
} copy;

typedef struct {
    const container *file;
    safetensors_file result;
    LIST(copy) copies;
    vg_error *error;
} rewriting;

/* Where the view's entry number `index`, in row-major order, lies in the copy. */
static size_t place_of(const copy *c, const tensor *view, size_t index)
{
    return (view->offset - c->whole->offset) / view->type.size + tensor_place(view, index);
}

static void store(const copy *c, const tensor *view, const double *values)
{
    for (size_t i = 0, count = tensor_count(view); i < count; i++)
        c->entries[place_of(c, view, i)] = values[i];
}

/* The copy of the tensor that `view` is part of, which is made at the first call. */
static vg_status copy_of(rewriting *r, const tensor *view, copy *found)
{
    const tensor *whole = container_find(r->file, view->name);
    if (!whole || whole->storage != view->storage)
        return VG_FAIL(r->error, VG_UNSUPPORTED,
                       "'%s' is computed from the file's tensors, so it cannot be written back", view->name);
    for (size_t i = 0; i < r->copies.count; i++)
        if (r->copies.items[i].whole == whole) {
            *found = r->copies.items[i];
            return VG_OK;
        }
    vg_array values;
    vg_status status = tensor_read_array(whole, &values, r->error);
    *found = (copy){.whole = whole};
    if (!status && tensor_count(whole))
        found->extent = place_of(found, whole, tensor_count(whole) - 1) + 1;
    found->entries = arena_new(&r->result.memory, found->extent + 1, sizeof(double));
    if (!status && !(found->entries && APPEND(&r->result.memory, r->copies, *found)))
        status = out_of_memory(r->error, view->name);
    if (!status)
        store(found, whole, values.values);
    vg_array_free(&values);
    return status;
}

static vg_status put_weight(rewriting *r, const layer_plan *layer, weight_role role, const double *values)
{
    copy target;
    const vg_status status = copy_of(r, &layer->weights[role], &target);
    for (size_t block = 0; !status && block < plan_block_count(layer, role); block++) {
        const tensor view = plan_block(layer, role, block);
        store(&target, &view, values + block * tensor_count(&view));
    }
    return status;
}

/* What a file lacks was read as W_xh = I and no bias. */
static bool needs_what_is_absent(const layer_plan *plan, const vg_layer *layer)
{
    bool needs = false;
    for (size_t i = 0; !is_present(&plan->weights[W_XH]) && i < layer->spec.hidden; i++)
        needs |= layer->w_xh[i * layer->spec.inputs + i] != 1;
    for (size_t i = 0; !has_bias(plan) && i < layer->gate_rows; i++)
        needs |= layer->b_xh[i] != 0;
    return needs;
}

static vg_status put_layer(rewriting *r, const layer_plan *plan, const vg_layer *layer)
{
    if (needs_what_is_absent(plan, layer))
        return VG_FAIL(r->error, VG_UNSUPPORTED, "the change is also to W_xh or a bias, which the file does not have");
    double *sum = arena_new(&r->result.memory, layer->gate_rows, sizeof *sum);
    if (!sum)
        return out_of_memory(r->error, "the biases");
    for (size_t i = 0; i < layer->gate_rows; i++)
        sum[i] = layer->b_xh[i] + (layer->b_hh ? layer->b_hh[i] : 0);
    const bool has_both = is_present(&plan->weights[B_XH]) && is_present(&plan->weights[B_HH]);
    vg_layer stored = *layer;
    if (!has_both)
        stored.b_xh = stored.b_hh = sum;
    vg_status status = VG_OK;
    for (weight_role role = 0; !status && role < ROLE_COUNT; role++)
        if (is_present(&plan->weights[role]))
            status = put_weight(r, plan, role, layer_weight(&stored, role));
    return status;
}

/* So that vegrad reads the new file as it read the old. */
static vg_status keep_neighbours(rewriting *r, const part_plan *plan)
{
    const char *name = plan->part.front_end.embedding;
    const tensor *embedding = name ? container_find(r->file, name) : NULL;
    copy unchanged;
    vg_status status = embedding ? copy_of(r, embedding, &unchanged) : VG_OK;
    for (size_t i = 0; !status && i < plan->readout.count; i++) {
        const linear_map *map = &plan->readout.items[i];
        status = copy_of(r, &map->weight, &unchanged);
        if (!status && is_present(&map->bias))
            status = copy_of(r, &map->bias, &unchanged);
    }
    return status;
}

static void add_copy(safetensors_file *result, const copy *c)
{
    const size_t count = tensor_count(c->whole);
    double *values = arena_new(&result->memory, count + 1, sizeof *values);
    for (size_t i = 0; values && i < count; i++)
        values[i] = c->entries[place_of(c, c->whole, i)];
    tensor_to_save item = {.info = {.name = c->whole->name + c->whole->wrapping, .rank = c->whole->rank},
                           .values = values,
                           .single = c->whole->type.size < sizeof(double)};
    memcpy(item.info.shape, c->whole->shape, sizeof item.info.shape);
    safetensors_add(result, item);
}

/* The new file is no checkpoint of `vegrad train`, whatever the old one was. */
static void keep_metadata(rewriting *r)
{
    json_t *metadata = json_pack("{s:s}", "format", "pt");
    if (same_text(r->file->format, "safetensors"))
        json_object_update(metadata, r->file->metadata);
    json_object_del(metadata, "vegrad.checkpoint");
    r->result.failed |= json_object_set_new(r->result.header, "__metadata__", metadata) != 0;
}

vg_status rewrite_part(const vg_model *model, const vg_part *part, const vg_network *network, FILE *stream,
                       vg_error *error)
{
    const part_plan *plan = plan_of(part);
    if (model_file(model)->graph)
        return VG_FAIL(error, VG_UNSUPPORTED,
                       "an ONNX file does not keep the names and layout of the weights that you train; repair the "
                       "model that it was exported from");
    rewriting r = {.file = model_file(model), .result = {.header = json_object()}, .error = error};
    keep_metadata(&r);
    vg_status status = keep_neighbours(&r, plan);
    for (size_t l = 0; !status && l < plan->layers.count; l++)
        status = put_layer(&r, &plan->layers.items[l], &network->layers[l]);
    for (size_t i = 0; !status && i < r.copies.count; i++)
        add_copy(&r.result, &r.copies.items[i]);
    if (!status)
        status = safetensors_write(&r.result, stream, error);
    safetensors_free(&r.result);
    return status;
}

static void write_python_string(FILE *stream, const char *text)
{
    fputc('"', stream);
    for (const unsigned char *c = (const unsigned char *)text; *c; c++)
        fprintf(stream, *c == '"' || *c == '\\' ? "\\%c" : iscntrl(*c) ? "\\x%02x" : "%c", *c);
    fputc('"', stream);
}

/* Keras's names for variables differ between versions and repeat in nested models, but their order within a cell is
 * always the same. So a cell is found by a value, which also shows that the model is the one in the file. */
static bool write_keras_cell(FILE *stream, const layer_plan *layer)
{
    const tensor corner = tensor_slice(tensor_slice(layer->weights[W_XH], 0, 0, 1), 1, 0, 1);
    double first;
    if (tensor_read(&corner, &first, NULL))
        return false;
    fprintf(stream, "i = [float(w.flat[0]) for w in weights].index(%.17g)  # finds the kernel\n", first);
    static const weight_role ORDER[] = {W_XH, W_HH, B_XH};
    for (size_t i = 0; i < COUNT_OF(ORDER) && is_present(&layer->weights[ORDER[i]]); i++) {
        fprintf(stream, "weights[i + %zu] = new[", i);
        write_python_string(stream, layer->weights[ORDER[i]].name);
        fputs("]\n", stream);
    }
    return true;
}

bool write_loading_lines(FILE *stream, const vg_model *model, const vg_part *part, const char *path)
{
    const part_plan *plan = plan_of(part);
    const bool is_keras = plan->layers.items[0].order == ORDER_KERAS && !plan->hand_written;
    const bool is_torch = !is_keras && !is_word_in(vg_model_format(model), "NPZ JSON");
    const char *kind = is_torch ? "torch" : "numpy";
    fprintf(stream, "import safetensors.%s\nnew = safetensors.%s.load_file(", kind, kind);
    write_python_string(stream, path);
    fputs(is_torch || is_keras ? ")\n" : ")  # each array by its name\n", stream);
    if (is_torch)
        fputs("assert not model.load_state_dict(new, strict=False).unexpected_keys\n", stream);
    if (!is_keras)
        return true;
    bool complete = true;
    fputs("weights = model.get_weights()\n", stream);
    for (size_t l = 0; l < plan->layers.count; l++)
        complete &= write_keras_cell(stream, &plan->layers.items[l]);
    fputs("model.set_weights(weights)\n", stream);
    return complete;
}

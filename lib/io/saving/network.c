/* Writes a network as safetensors. */
#include <stdlib.h>

#include "io/layouts/pytorch.h"
#include "io/saving/safetensors.h"

/* With no columns, it is a vector. */
static void add_tensor(safetensors_file *file, const char *name, const double *values, size_t rows, size_t columns)
{
    safetensors_add(file, (tensor_to_save){{name, columns ? 2 : 1, {rows, columns}}, .values = values});
}

static void add_layer(safetensors_file *file, const vg_layer *layer)
{
    const vg_layer_spec *spec = &layer->spec;
    const struct {
        weight_role role;
        const double *values;
        size_t rows, columns;
    } weights[] = {
        {W_XH, layer->w_xh, layer->gate_rows, spec->inputs},
        {W_HH, layer->w_hh, layer->gate_rows, layer->outputs},
        {B_XH, layer->b_xh, layer->gate_rows, 0},
        {B_HH, layer->b_hh, layer->gate_rows, 0},
        {W_HR, layer->w_hr, layer->outputs, spec->hidden},
        {PEEPHOLE, layer->peephole, 3 * spec->hidden, 0},
        {TIME_CONSTANTS, layer->time_constants, spec->hidden, 0},
    };
    for (size_t i = 0; i < COUNT_OF(weights); i++) {
        const char *name = arena_print(&file->memory, OWN_MODULE ".%s_l%zu%s", pytorch_stem(weights[i].role),
                                       spec->level, spec->backward ? "_reverse" : "");
        if (weights[i].values)
            add_tensor(file, name, weights[i].values, weights[i].rows, weights[i].columns);
    }
}

/* The text of a JSON array, for the caller to free; NULL on failure. */
static char *describe_layers(const vg_network *network)
{
    json_t *layers = json_array();
    for (size_t i = 0; i < network->layer_count; i++) {
        const vg_layer_spec *spec = &network->layers[i].spec;
        json_array_append_new(layers, json_pack("{s:s, s:s, s:s, s:f, s:b}", "cell", vg_cell_name(spec->cell),
                                                "activation", vg_activation_name(spec->activation), "gate_activation",
                                                vg_activation_name(spec->gate_activation), "leak", spec->leak,
                                                "reset_before", spec->reset_before));
    }
    char *text = json_array_size(layers) == network->layer_count ? json_dumps(layers, JSON_COMPACT) : NULL;
    json_decref(layers);
    return text;
}

static void add_metadata(safetensors_file *file, const vg_network *network, const vg_extras *extras)
{
    char *layers = describe_layers(network);
    json_t *metadata =
        json_pack("{s:s, s:s, s:s}", "format", "pt", OWN_VERSION_KEY, OWN_VERSION, OWN_LAYERS_KEY, layers);
    free(layers);
    for (size_t i = 0; i < extras->metadata_count; i++) {
        const vg_metadata *item = &extras->metadata[i];
        file->failed |=
            json_object_get(metadata, item->key) || json_object_set_new(metadata, item->key, json_string(item->value));
    }
    file->failed |= json_object_set_new(file->header, "__metadata__", metadata) != 0;
}

vg_status vg_network_write(const vg_network *network, const vg_extras *extras, FILE *file, vg_error *error)
{
    static const vg_extras NONE = {0};
    extras = extras ? extras : &NONE;
    safetensors_file plan = {.header = json_object()};
    add_metadata(&plan, network, extras);
    for (size_t i = 0; i < network->layer_count; i++)
        add_layer(&plan, &network->layers[i]);
    if (network->readout_size) {
        add_tensor(&plan, OWN_READOUT ".weight", network->w_hy, network->readout_size, network->top_width);
        add_tensor(&plan, OWN_READOUT ".bias", network->b_y, network->readout_size, 0);
    }
    for (size_t i = 0; i < extras->vector_count; i++)
        add_tensor(&plan, extras->vectors[i].name, extras->vectors[i].values, extras->vectors[i].count, 0);

    const vg_status status = safetensors_write(&plan, file, error);
    safetensors_free(&plan);
    return status;
}

/* A Keras configuration as a tree of layers, each with the place of its variables in a newer file. */
#include <ctype.h>
#include <stdlib.h>

#include "base/memory.h"
#include "io/keras/keras.h"

int keras_version(const container *file)
{
    const char *text = container_attribute(file, "", "keras_version");
    if (!text)
        text = keras_text(file->metadata, "keras_version");
    if (!isdigit((unsigned char)text[0]) || text[1] != '.')
        return 0;
    return 100 * (text[0] - '0') + (int)min_size(strtoul(text + 2, NULL, 10), 99);
}

/* Keras 2 before 2.2.3 gave a Sequential's layers as its whole configuration. */
json_t *keras_model_layers(const keras_layer *layer)
{
    json_t *layers = json_is_array(layer->config) ? layer->config : json_object_get(layer->config, "layers");
    return json_is_array(layers) && is_word_in(layer->class, "Sequential Functional Model") ? layers : NULL;
}

bool keras_is_cell(const keras_layer *layer)
{
    return is_word_in(layer->class, "SimpleRNNCell LSTMCell GRUCell");
}

/* Subclasses of RNN, such as ConvLSTM2D, inherit its settings. */
bool keras_is_rnn(const keras_layer *layer)
{
    return !layer->is_cell &&
           (json_object_get(layer->config, "go_backwards") || is_word_in(layer->class, "SimpleRNN LSTM GRU"));
}

/* Keras 2.13 and 2.14 saved a model's layers from this list, where each layer that has weights stands twice. */
static const char DOUBLED_LIST[] = "_layer_checkpoint_dependencies";

typedef struct {
    survey *search;
    json_t *folders; /* every path that has a tensor under it → true */
    json_t *paths;   /* the name of each model's layer so far → its path */
    size_t count;
} reading;

static void list_folders(reading *in)
{
    for (size_t i = 0; i < in->search->file->tensors.count; i++) {
        char folder[MAX_NAME + 1];
        snprintf(folder, sizeof folder, "%s", in->search->file->tensors.items[i].name);
        for (char *slash; (slash = strrchr(folder, '/')) && (*slash = '\0', !json_object_get(in->folders, folder));)
            json_object_set_new_nocheck(in->folders, folder, json_true());
    }
}

/* The name that a newer file gives the next object of this class in a list: "simple_rnn", then "simple_rnn_1".
 * A word begins at a capital that follows a small letter, or that precedes one: "CuDNNLSTM" is "cu_dnnlstm". */
static const char *place_name(const reading *in, json_t *counts, const char *class)
{
    if (same_text(class, "GroupQueryAttention")) /* it is exported under another name than its own */
        class = "GroupedQueryAttention";
    char name[256];
    size_t length = 0;
    for (const unsigned char *c = (const unsigned char *)last_component(class, '>'); *c && length + 2 < sizeof name;
         c++) {
        if (length && isupper(*c) && (islower(c[-1]) || islower(c[1])))
            name[length++] = '_';
        name[length++] = (char)tolower(*c);
    }
    name[length] = '\0';
    const json_int_t count = json_integer_value(json_object_get(counts, name));
    json_object_set_new_nocheck(counts, name, json_integer(count + 1));
    arena *memory = in->search->memory;
    return count ? arena_print(memory, "%s_%d", name, (int)count) : arena_print(memory, "%s", name);
}

/* A class of the user's own may have the name of one of Keras's. A model that was built from layers keeps them. */
static const char *class_of(const reading *in, const json_t *entry)
{
    const char *class = keras_text(entry, "class_name"), *module = keras_text(entry, "module");
    const bool is_own =
        *module && !starts_with(module, "keras.") && !starts_with(module, "tf_keras") && !same_text(module, "keras");
    return arena_print(in->search->memory, "%.200s%s%.200s", is_own ? module : "", is_own ? "." : "", class);
}

/* `place` follows the parent's path. NULL when memory or a limit has run out. */
static keras_layer *add_layer(reading *in, keras_layer *parent, const json_t *entry, const char *place)
{
    arena *memory = in->search->memory;
    if (++in->count > KERAS_MAX_LAYERS || (parent && parent->depth == MAX_NESTING)) {
        in->search->passed_limit = KERAS_LIMITS;
        return NULL;
    }
    keras_layer *layer = arena_new(memory, 1, sizeof *layer);
    if (!layer || (parent && !APPEND(memory, parent->children, layer)))
        return NULL;
    layer->parent = parent;
    layer->depth = parent ? parent->depth + 1 : 0;
    layer->entry = entry;
    layer->config = json_object_get(entry, "config");
    layer->class = class_of(in, entry);
    layer->key = keras_text(*keras_text(entry, "name") ? entry : layer->config, "name");
    layer->name = arena_print(memory, "%.1024s", layer->key);
    layer->path =
        arena_print(memory, "%.1024s%s%s", parent ? parent->path : "", parent && *parent->path ? "/" : "", place);
    layer->frozen = (parent && parent->frozen) || !keras_flag(layer->config, "trainable", true);
    return layer;
}

static void add_children(reading *in, keras_layer *layer);

static void add_child(reading *in, keras_layer *parent, const json_t *entry, const char *place, bool is_cell)
{
    keras_layer *child = add_layer(in, parent, entry, place);
    if (!child)
        return;
    child->is_cell = is_cell && !same_text(child->class, "StackedRNNCells");
    add_children(in, child);
}

/* A layer that several models share is saved in the first. Keras 2 then gives it no number in the others. */
static void add_member(reading *in, keras_layer *model, const json_t *entry, json_t *counts)
{
    arena *memory = in->search->memory;
    const char *class = keras_text(entry, "class_name");
    const char *key = keras_text(json_object_get(entry, "config"), "name");
    const char *saved =
        json_object_get(entry, "shared_object_id") ? json_string_value(json_object_get(in->paths, key)) : NULL;
    const bool doubled = json_object_get(in->folders, DOUBLED_LIST) != NULL;
    const char *name = saved && keras_version(in->search->file) < 300 ? "" : place_name(in, counts, class);
    keras_layer *layer =
        add_layer(in, model, entry, arena_print(memory, "%s/%s", doubled ? DOUBLED_LIST : "layers", name));
    if (!layer)
        return;
    if (saved)
        layer->path = saved;
    else
        json_object_set_new_nocheck(in->paths, key, json_string_nocheck(layer->path));
    if (doubled && !saved && json_object_get(in->folders, layer->path))
        place_name(in, counts, class);
    add_children(in, layer);
}

static void add_directions(reading *in, keras_layer *layer)
{
    const json_t *forward = json_object_get(layer->config, "layer");
    const json_t *backward = json_object_get(layer->config, "backward_layer");
    add_child(in, layer, forward, "forward_layer", false);
    add_child(in, layer, json_is_object(backward) ? backward : forward, "backward_layer", false);
}

/* Attention's four projections are not in its configuration. */
static void add_projections(reading *in, keras_layer *layer)
{
    static const char *const NAMES[][2] = {
        {"query", "query"}, {"key", "key"}, {"value", "value"}, {"attention_output", "output"}};
    for (size_t i = 0; i < COUNT_OF(NAMES); i++) {
        arena *memory = in->search->memory;
        const char *hidden = arena_print(memory, "_%s_dense", NAMES[i][1]);
        const bool is_hidden = json_object_get(in->folders, arena_print(memory, "%s/%s", layer->path, hidden));
        keras_layer *child = add_layer(in, layer, layer->entry, hidden + (*hidden && !is_hidden));
        if (!child)
            return;
        child->class = "Dense";
        child->name = NAMES[i][0];
    }
}

static void add_children(reading *in, keras_layer *layer)
{
    const json_t *members = keras_model_layers(layer), *cell = json_object_get(layer->config, "cell");
    const json_t *cells = same_text(layer->class, "StackedRNNCells") ? json_object_get(layer->config, "cells") : NULL;
    json_t *counts = members || cells ? container_keep(in->search->file, json_object()) : NULL;
    for (size_t i = 0; i < json_array_size(members) && !in->search->passed_limit; i++)
        add_member(in, layer, json_array_get(members, i), counts);
    for (size_t i = 0; i < json_array_size(cells) && !in->search->passed_limit; i++) {
        const json_t *entry = json_array_get(cells, i);
        const char *name = place_name(in, counts, keras_text(entry, "class_name"));
        add_child(in, layer, entry, arena_print(in->search->memory, "cells/%s", name), true);
    }
    layer->is_cell |= keras_is_cell(layer);
    if (layer->is_cell || members || cells)
        return;
    if (same_text(layer->class, "Bidirectional"))
        add_directions(in, layer);
    else if (same_text(layer->class, "TimeDistributed"))
        add_child(in, layer, json_object_get(layer->config, "layer"), "layer", false);
    else if (keras_is_rnn(layer))
        add_child(in, layer, same_text(layer->class, "RNN") ? cell : layer->entry, "cell", true);
    else if (is_word_in(layer->class, "MultiHeadAttention GroupQueryAttention GroupedQueryAttention"))
        add_projections(in, layer);
}

keras_layer *keras_read_layers(survey *search)
{
    container *file = search->file;
    if (!file->keras_model)
        return NULL;
    reading in = {search, container_keep(file, json_object()), container_keep(file, json_object()), 0};
    list_folders(&in);
    keras_layer *model = add_layer(&in, NULL, file->keras_model, "");
    if (!model || !keras_model_layers(model))
        return NULL;
    model->frozen = false; /* an older file lists each of its layers' variables apart */
    add_children(&in, model);
    if (search->passed_limit || search->memory->failed)
        return NULL;
    keras_find_variables(search, model);
    return model;
}

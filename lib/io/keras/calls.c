/* A Keras model as a flat list of calls, in an order in which they can be made. Nested models are written out in it. */
#include <stdlib.h>

#include "io/keras/keras.h"

enum { MAX_VISITS = 1 << 22 }; /* of JSON values, which a shared model has visited at each of its calls */

typedef struct {
    survey *search;
    keras_program *program;
    size_t visits;
    bool folded, training; /* of the calls that are being added */
} reading;

/* One call of a model. */
typedef struct {
    reading *in;
    json_t *made;    /* a layer's name → for each of its calls so far, its outputs: a list of tensors, or the first */
    json_t *skipped; /* a layer's name → how many calls its numbering passes over */
    bool is_waiting; /* a tensor was asked for that has not been made yet */
} scope;

static json_t *kept(const reading *in, json_t *value)
{
    return container_keep(in->search->file, value);
}

static bool goes_on(reading *in, size_t depth)
{
    if (++in->visits > MAX_VISITS || depth > MAX_NESTING || in->program->calls.count > KERAS_MAX_LAYERS)
        in->search->passed_limit = KERAS_LIMITS;
    return !in->search->passed_limit && !in->search->memory->failed;
}

json_t *keras_plain(const json_t *value)
{
    if (!is_word_in(keras_text(value, "class_name"), "__tuple__ __numpy__ __tensor__ __keras_tensor__"))
        return (json_t *)value;
    json_t *config = json_object_get(value, json_object_get(value, "items") ? "items" : "config");
    if (!json_is_object(config))
        return config;
    return json_object_get(config, json_object_get(config, "keras_history") ? "keras_history" : "value");
}

/* Every version writes a tensor as [layer's name, call, output]. Keras 2 puts the call's keywords after that. */
static bool is_reference(const json_t *value)
{
    return json_is_string(json_array_get(value, 0)) && json_is_number(json_array_get(value, 1)) &&
           json_array_get(value, 2);
}

static json_t *resolve_reference(scope *s, const json_t *reference)
{
    const char *name = json_string_value(json_array_get(reference, 0));
    const size_t skipped = (size_t)json_integer_value(json_object_get(s->skipped, name));
    const size_t call = json_size(json_array_get(reference, 1)), output = json_size(json_array_get(reference, 2));
    const json_t *outputs = json_array_get(json_object_get(s->made, name), call - skipped);
    s->is_waiting |= !outputs;
    if (json_is_integer(outputs) && output < KERAS_MAX_OUTPUTS)
        return json_integer(json_integer_value(outputs) + (json_int_t)output);
    return json_array_get(outputs, output) ? json_incref(json_array_get(outputs, output))
                                           : json_integer(KERAS_NO_TENSOR);
}

/* A new copy, in which tensors are numbers, and tuples and arrays are lists. */
static json_t *resolve(scope *s, json_t *value, size_t depth)
{
    value = keras_plain(value);
    if (!value || !goes_on(s->in, depth))
        return json_null();
    if (is_reference(value) && same_text(json_string_value(json_array_get(value, 0)), "_CONSTANT_VALUE"))
        return resolve(s, json_array_get(value, 2), depth + 1);
    if (is_reference(value))
        return resolve_reference(s, value);
    if (!json_is_array(value) && !json_is_object(value))
        return json_incref(value);
    json_t *copy = json_is_array(value) ? json_array() : json_object();
    int failed = 0;
    for (size_t i = 0; i < json_array_size(value); i++)
        failed |= json_array_append_new(copy, resolve(s, json_array_get(value, i), depth + 1));
    for (void *at = json_object_iter(value); at; at = json_object_iter_next(value, at))
        failed |= json_object_set_new_nocheck(copy, json_object_iter_key(at),
                                              resolve(s, json_object_iter_value(at), depth + 1));
    s->in->search->memory->failed |= failed != 0;
    return copy;
}

static int by_text(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* Appends what is not a list or a dict, in Keras's order: a dict's keys are sorted. */
static void flatten(const reading *in, json_t *value, json_t *leaves)
{
    const size_t count = json_object_size(value);
    const char **keys = count ? arena_new(in->search->memory, count, sizeof(char *)) : NULL;
    if (!json_is_array(value) && !json_is_object(value))
        json_array_append(leaves, value);
    for (size_t i = 0; i < json_array_size(value); i++)
        flatten(in, json_array_get(value, i), leaves);
    if (!keys)
        return;
    size_t i = 0;
    for (void *at = json_object_iter(value); at; at = json_object_iter_next(value, at))
        keys[i++] = json_object_iter_key(at);
    qsort(keys, count, sizeof *keys, by_text);
    for (i = 0; i < count; i++)
        flatten(in, json_object_get(value, keys[i]), leaves);
}

static json_t *leaves_of(const reading *in, json_t *value)
{
    json_t *leaves = kept(in, json_array());
    flatten(in, value, leaves);
    return leaves;
}

/* Returns its first output. */
static json_t *add_call(reading *in, keras_call call)
{
    const size_t index = in->program->calls.count;
    call.folded = in->folded;
    call.training = in->training || keras_flag(call.named, "training", false);
    call.used = leaves_of(in, call.arguments);
    flatten(in, call.named, call.used);
    if (!goes_on(in, 0) || !APPEND(in->search->memory, in->program->calls, call))
        return NULL;
    return kept(in, json_integer((json_int_t)index * KERAS_MAX_OUTPUTS));
}

static json_t *add_own_call(reading *in, const char *kind, const keras_layer *layer, json_t *first, json_t *second)
{
    return add_call(in, (keras_call){kind, layer, .arguments = kept(in, json_pack("[O?, O?]", first, second))});
}

static json_t *first_of(json_t *outputs)
{
    return json_is_array(outputs) ? json_array_get(outputs, 0) : outputs;
}

static json_t *call_model(reading *in, const keras_layer *model, json_t *inputs);
static json_t *call_layer(reading *in, const keras_layer *layer, json_t *arguments, json_t *named);

static json_t *call_nested(reading *in, const keras_layer *model, json_t *arguments, json_t *named)
{
    json_t *inputs =
        leaves_of(in, json_array_size(arguments) ? json_array_get(arguments, 0) : json_object_get(named, "inputs"));
    json_t *masks = leaves_of(in, json_object_get(named, "mask"));
    for (size_t i = 0; i < json_array_size(inputs); i++)
        if (json_is_integer(json_array_get(masks, i)))
            json_array_set(
                inputs, i,
                add_own_call(in, KERAS_SET_MASK, model, json_array_get(inputs, i), json_array_get(masks, i)));
    const bool training = in->training;
    in->training |= keras_flag(named, "training", false);
    json_t *outputs = call_model(in, model, inputs);
    in->training = training;
    return outputs;
}

/* TimeDistributed makes each step a sequence of its own in the batch, for the time of the call. */
static json_t *call_each_step(reading *in, const keras_layer *wrapper, json_t *arguments, json_t *named)
{
    json_t *whole = json_array_get(arguments, 0);
    if (json_is_integer(json_object_get(named, "mask")))
        whole = add_own_call(in, KERAS_SET_MASK, wrapper, whole, json_object_get(named, "mask"));
    json_t *steps = add_own_call(in, "TimeDistributed", wrapper, whole, NULL);
    const reading outside = *in;
    in->folded = true;
    in->training |= keras_flag(named, "training", false);
    json_t *outputs = call_layer(in, wrapper->children.items[0], kept(in, json_pack("[O?]", steps)), NULL);
    in->folded = outside.folded;
    in->training = outside.training;
    return add_own_call(in, KERAS_UNFOLD, wrapper, first_of(outputs), whole);
}

/* Returns a list of its outputs, or the first. Keras 2 wraps each of TensorFlow's functions in one class. */
static json_t *call_layer(reading *in, const keras_layer *layer, json_t *arguments, json_t *named)
{
    if (keras_model_layers(layer))
        return call_nested(in, layer, arguments, named);
    if (same_text(layer->class, "TimeDistributed") && layer->children.count)
        return call_each_step(in, layer, arguments, named);
    const char *kind = layer->class;
    if (is_word_in(kind, "TFOpLambda SlicingOpLambda"))
        kind = arena_print(in->search->memory, "tf.%.200s", last_component(keras_text(layer->config, "function"), '.'));
    return add_call(in, (keras_call){kind, layer, arguments, named, .port = SIZE_MAX});
}

/* Keras 2 lists the tensors of a call's first argument, and repeats the keywords in each. */
static json_t *keywords_of(json_t *node)
{
    for (size_t depth = 0; node && !is_reference(node) && depth < MAX_NESTING; depth++)
        node = json_is_array(node) ? json_array_get(node, 0) : json_object_iter_value(json_object_iter(node));
    return json_array_get(node, 3);
}

/* False if the call must wait for a tensor, and `may_wait`. */
static bool try_call(scope *s, const keras_layer *layer, json_t *node, bool may_wait)
{
    const bool is_newer = json_is_array(json_object_get(node, "args"));
    s->is_waiting = false;
    json_t *arguments = kept(s->in, resolve(s, is_newer ? json_object_get(node, "args") : node, 0));
    json_t *named = kept(s->in, resolve(s, is_newer ? json_object_get(node, "kwargs") : keywords_of(node), 0));
    if (s->is_waiting && may_wait)
        return false;
    if (!is_newer) {
        const bool is_alone = json_array_size(arguments) == 1 && !is_reference(node);
        arguments = is_alone ? arguments : kept(s->in, json_pack("[O?]", arguments));
    }
    json_t *outputs = call_layer(s->in, layer, arguments, named);
    return json_array_append(json_object_get(s->made, layer->key), outputs ? outputs : json_null()) == 0;
}

/* A layer's calls are made in their order. Once nothing more can be made, the rest are made without what they lack. */
static void call_all(scope *s, const keras_layer *model)
{
    for (bool may_wait = true, waits = true; waits && goes_on(s->in, 0);) {
        bool advanced = false;
        waits = false;
        for (size_t i = 0; i < model->children.count && goes_on(s->in, 0); i++) {
            const keras_layer *layer = model->children.items[i];
            const json_t *nodes = json_object_get(layer->entry, "inbound_nodes"),
                         *made = json_object_get(s->made, layer->key);
            while (json_array_size(made) < json_array_size(nodes) && goes_on(s->in, 0) &&
                   try_call(s, layer, json_array_get(nodes, json_array_size(made)), may_wait))
                advanced = true;
            waits |= json_array_size(made) < json_array_size(nodes);
        }
        may_wait = advanced;
    }
}

/* Some versions count a nested model's own construction as its first call. Each call's output is used, so the highest
 * number that is asked for shows whether they do. */
static void find_skipped(scope *s, const json_t *counts, json_t *value, size_t depth)
{
    if (!goes_on(s->in, depth))
        return;
    const char *name = is_reference(value) ? json_string_value(json_array_get(value, 0)) : NULL;
    const json_t *count = name ? json_object_get(counts, name) : NULL;
    if (count && json_size(json_array_get(value, 1)) == (size_t)json_integer_value(count))
        json_object_set_new_nocheck(s->skipped, name, json_integer(1));
    for (size_t i = 0; i < json_array_size(value); i++)
        find_skipped(s, counts, json_array_get(value, i), depth + 1);
    for (void *at = json_object_iter(value); at; at = json_object_iter_next(value, at))
        find_skipped(s, counts, json_object_iter_value(at), depth + 1);
}

static json_t *add_input(reading *in, const keras_layer *layer)
{
    return add_call(in, (keras_call){"InputLayer", layer, .port = in->program->input_count++});
}

/* Each input layer first stands for its own position, so that input_layers can be resolved to give their order. */
static void bind_inputs(scope *s, const keras_layer *model, const json_t *inputs)
{
    for (size_t i = 0; i < model->children.count; i++)
        json_object_set_new_nocheck(s->made, model->children.items[i]->key, json_pack("[[I]]", (json_int_t)i));
    json_t *order = leaves_of(s->in, kept(s->in, resolve(s, json_object_get(model->config, "input_layers"), 0)));
    for (size_t i = 0; i < model->children.count; i++)
        json_array_clear(json_object_get(s->made, model->children.items[i]->key));
    for (size_t i = 0; i < json_array_size(order); i++) {
        const size_t position = (size_t)json_integer_value(json_array_get(order, i));
        if (position >= model->children.count)
            continue;
        const keras_layer *layer = model->children.items[position];
        json_t *given = inputs ? json_array_get(inputs, i) : add_input(s->in, layer);
        json_array_append_new(json_object_get(s->made, layer->key), json_pack("[O?]", given));
    }
}

static json_t *call_functional(reading *in, const keras_layer *model, json_t *inputs)
{
    scope s = {in, kept(in, json_object()), kept(in, json_object()), false};
    json_t *counts = kept(in, json_object()), *outputs = json_object_get(model->config, "output_layers");
    bind_inputs(&s, model, inputs);
    for (size_t i = 0; i < model->children.count; i++) {
        const keras_layer *layer = model->children.items[i];
        const size_t count = json_array_size(json_object_get(layer->entry, "inbound_nodes"));
        if (keras_model_layers(layer))
            json_object_set_new_nocheck(counts, layer->key, json_integer((json_int_t)count));
    }
    find_skipped(&s, counts, outputs, 0);
    for (size_t i = 0; i < model->children.count; i++)
        find_skipped(&s, counts, json_object_get(model->children.items[i]->entry, "inbound_nodes"), 0);
    call_all(&s, model);
    return leaves_of(in, kept(in, resolve(&s, outputs, 0)));
}

/* `inputs` is NULL for the top model. In a Sequential with no input layer, the first layer has the input's shape. */
static json_t *call_model(reading *in, const keras_layer *model, json_t *inputs)
{
    if (json_object_get(model->config, "output_layers"))
        return call_functional(in, model, inputs);
    json_t *last = inputs || !model->children.count ? first_of(inputs) : add_input(in, model->children.items[0]);
    for (size_t i = 0; i < model->children.count && goes_on(in, 0); i++)
        if (!same_text(model->children.items[i]->class, "InputLayer"))
            last = first_of(call_layer(in, model->children.items[i], kept(in, json_pack("[O?]", last)), NULL));
    return kept(in, json_pack("[O?]", last));
}

keras_program *keras_read_calls(survey *search, const keras_layer *model)
{
    keras_program *program = arena_new(search->memory, 1, sizeof *program);
    if (!program)
        return NULL;
    program->memory = search->memory;
    program->version = keras_version(search->file);
    program->outputs = call_model(&(reading){.search = search, .program = program}, model, NULL);
    keras_order_calls(program);
    return search->passed_limit || search->memory->failed ? NULL : program;
}

keras_call *keras_maker(const keras_program *program, const json_t *handle)
{
    const size_t index = (size_t)json_integer_value(handle) / KERAS_MAX_OUTPUTS;
    return json_is_integer(handle) && index < program->calls.count ? &program->calls.items[index] : NULL;
}

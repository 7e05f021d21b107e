/* Keras's recurrent layers, as its configuration describes them. */
#include "io/keras/keras.h"

static const char STANDARD_LAYERS[] = "SimpleRNN LSTM GRU CuDNNLSTM CuDNNGRU";

/* One recurrent layer being read. */
typedef struct {
    survey *search;
    part_plan *plan;
} reading;

static void read_activation(const reading *in, const json_t *config, const char *key, vg_activation *activation)
{
    const json_t *value = json_object_get(config, key);
    if (!value)
        return;
    const char *name = keras_activation_name(value);
    const int version = keras_version(in->search->file);
    for (vg_activation plain = VG_TANH; plain <= VG_LINEAR; plain++) {
        if (same_text(name, vg_activation_name(plain))) {
            *activation = plain;
            return;
        }
    }
    if (same_text(name, "hard_sigmoid") && version)
        *activation = version < 300 ? VG_HARD_SIGMOID_FIFTH : VG_HARD_SIGMOID_SIXTH;
    else
        REFUSE(in->search, in->plan, VG_UNSUPPORTED, "its %s '%s' is not supported", key,
               keras_activation_label(value));
}

static void add_cell(const reading *in, const keras_layer *cell, size_t level, bool backward)
{
    const json_t *config = cell->config;
    const char *class = cell->class;
    if (!is_word_in(class, STANDARD_LAYERS) && !keras_is_cell(cell))
        REFUSE(in->search, in->plan, VG_UNSUPPORTED,
               "the class %s is not supported; give its Jacobians with --jacobians", class);
    tensor stored[3];
    for (size_t i = 0; i < COUNT_OF(stored); i++) {
        stored[i] = survey_claim(in->search, cell->variables[i]);
        if (keras_has_variable(cell, i) && !cell->variables[i])
            plan_refuse(in->plan, VG_BAD_DATA, "its weights are not where the file's configuration puts them");
    }
    layer_plan *layer =
        in->plan->part.refusal ? NULL : plan_add_keras_layer(in->search, in->plan, stored, level, backward);
    if (!layer)
        return;
    vg_layer_spec *spec = &layer->spec;
    read_activation(in, config, "activation", &spec->activation);
    if (spec->cell != VG_RNN)
        read_activation(in, config, "recurrent_activation", &spec->gate_activation);
    if (spec->cell == VG_GRU && !(layer->records & RECORDS_RESET))
        spec->reset_before = !keras_flag(config, "reset_after", false);
    layer->records = RECORDS_ALL;
    if (spec->cell != (strstr(class, "LSTM") ? VG_LSTM : strstr(class, "GRU") ? VG_GRU : VG_RNN))
        REFUSE(in->search, in->plan, VG_BAD_DATA, "the shape of '%s' does not fit the class %s", stored[1].name, class);
}

/* The class RNN wraps one cell, or a stack of them. A model that streams may use a cell as a layer. */
static void add_direction(const reading *in, const keras_layer *layer, bool backward)
{
    const keras_layer *cell = keras_is_rnn(layer) ? layer->children.items[0] : layer;
    if (!same_text(cell->class, "StackedRNNCells")) {
        add_cell(in, cell, 0, backward);
        return;
    }
    if (same_text(layer->parent->class, "Bidirectional"))
        plan_refuse(in->plan, VG_UNSUPPORTED, "StackedRNNCells inside Bidirectional is not supported");
    for (size_t level = 0; level < cell->children.count; level++)
        add_cell(in, cell->children.items[level], level, backward);
}

static const json_t *settings(const keras_call *call)
{
    return keras_forward(call->layer)->config;
}

static bool is_recurrent(const keras_call *call)
{
    return same_text(call->kind, call->layer->class) && json_array_size(call->used) &&
           (keras_is_rnn(keras_forward(call->layer)) || keras_is_cell(call->layer));
}

static size_t tensor_count_of(const json_t *values)
{
    size_t count = json_is_integer(values);
    for (size_t i = 0; i < json_array_size(values); i++)
        count += tensor_count_of(json_array_get(values, i));
    return count;
}

static bool is_given_state(const keras_call *call)
{
    return tensor_count_of(call->used) > 1 + tensor_count_of(json_object_get(call->named, "mask"));
}

static void add_part(survey *search, keras_call *call)
{
    const keras_layer *layer = call->layer;
    const bool is_wrapped = same_text(layer->parent->class, "TimeDistributed");
    const reading in = {search, survey_add_part(search, is_wrapped ? layer->parent->name : layer->name)};
    if (!(call->plan = in.plan))
        return;
    in.plan->site = call;
    const bool backward = keras_flag(settings(call), "go_backwards", false);
    if (keras_version(search->file) / 100 == 1)
        plan_refuse(in.plan, VG_UNSUPPORTED, "Keras 1 wrote it; load it in Keras 2, and save it again");
    add_direction(&in, keras_forward(layer), backward);
    if (same_text(layer->class, "Bidirectional")) {
        if (backward)
            plan_refuse(in.plan, VG_UNSUPPORTED, "go_backwards inside Bidirectional is not supported");
        add_direction(&in, layer->children.items[1], true);
    }
    for (size_t i = 0; i < in.plan->layers.count; i++)
        keras_refuse_extra_variables(search, in.plan, &in.plan->layers.items[i].weights[W_HH]);
    if (!in.plan->layers.count)
        plan_refuse(in.plan, VG_BAD_DATA, "its configuration has no cell");
    call->cell_count = in.plan->layers.count;
    in.plan->part.time_first = keras_flag(settings(call), "time_major", false);
    if (is_given_state(call) || keras_is_stateful(call))
        plan_assume_zero_state(search, in.plan);
}

/* Whether it takes (batch, steps, features), and puts steps out in their order; go_backwards reverses them. */
static bool runs_in_order(const keras_call *call)
{
    return !keras_is_cell(call->layer) && !keras_flag(settings(call), "go_backwards", false) &&
           !keras_flag(settings(call), "time_major", false);
}

/* Whether it is the top of its part, and puts out what vegrad's layers do: each direction's h, side by side. */
static bool is_plain_top(const keras_call *call)
{
    const json_t *merge = json_object_get(call->layer->config, "merge_mode");
    return call->plan && !call->plan->part.refusal && call->first_cell + call->cell_count == call->plan->layers.count &&
           (!merge || same_text(json_string_value(merge), "concat"));
}

/* Joins the call to the part that feeds it, where the two are one recurrence. */
static void stack(survey *search, const keras_program *program, keras_call *call, bool may_be_masked)
{
    const keras_call *below = keras_source(program, call);
    const json_t *mask = json_object_get(call->named, "mask");
    if (!below || !is_plain_top(below) || !keras_flag(settings(below), "return_sequences", false) ||
        !runs_in_order(below) || !runs_in_order(call))
        return;
    const keras_call *masker = keras_maker(program, mask);
    if (masker && masker != below && !json_equal(mask, json_object_get(below->named, "mask")))
        return;
    if (!masker && may_be_masked && program->version >= KERAS_RNN_DROPS_MASK)
        return;
    const size_t first_cell = below->plan->layers.count;
    if (!plan_stack_last_part(search, below->plan))
        return;
    call->plan = below->plan;
    call->first_cell = first_cell;
}

/* The Dense layer that makes the call's output, also as TimeDistributed wraps it; or NULL. Sets `call` to its source.
 */
static const keras_layer *dense_of(const keras_program *program, const keras_call **call)
{
    const bool wrapped = *call && same_text((*call)->kind, KERAS_UNFOLD);
    const keras_call *dense = wrapped ? keras_source(program, *call) : *call;
    if (!dense || !same_text(dense->kind, "Dense") ||
        json_is_number(json_object_get(dense->layer->config, "lora_rank")))
        return NULL;
    *call = keras_source(program, dense);
    if (wrapped && *call)
        *call = same_text((*call)->kind, "TimeDistributed") ? keras_source(program, *call) : NULL;
    return dense->layer;
}

/* Where an output is linear in a part's h, but for a last activation, the part's network gets that map as its head. */
static void add_head(survey *search, const keras_program *program, const json_t *output)
{
    const keras_layer *maps[MAX_NESTING], *dense;
    const keras_call *call = keras_maker(program, output);
    const bool is_activated = call && is_word_in(call->kind, "Activation Softmax");
    size_t count = 0;
    for (call = is_activated ? keras_source(program, call) : call;
         count < MAX_NESTING && (dense = dense_of(program, &call));) {
        if ((count || is_activated) &&
            !same_text(keras_activation_name(json_object_get(dense->config, "activation")), "linear"))
            return;
        maps[count++] = dense;
    }
    for (bool fits = call && is_plain_top(call) && !call->plan->readout.count; fits && count--;) {
        const tensor *const *variables = maps[count]->variables;
        const linear_map map = {tensor_transposed(survey_claim(search, variables[0])),
                                survey_claim(search, variables[1])};
        fits = plan_add_readout(search, call->plan, map);
    }
}

static bool same_input(const part_plan *a, const part_plan *b)
{
    const keras_call *x = a->site, *y = b->site;
    return !x || !y || json_equal(x->used, y->used);
}

void find_keras_parts(survey *search)
{
    const keras_layer *model = keras_read_layers(search);
    keras_program *program = model ? keras_read_calls(search, model) : NULL;
    bool may_be_masked = false;
    for (size_t i = 0; program && i < program->calls.count; i++) {
        keras_call *call = &program->calls.items[i];
        may_be_masked |= keras_makes_mask(call);
        if (is_recurrent(call))
            add_part(search, call);
        if (call->plan && !call->plan->part.refusal)
            stack(search, program, call, may_be_masked);
    }
    for (size_t i = 0; program && i < json_array_size(program->outputs); i++)
        add_head(search, program, json_array_get(program->outputs, i));
    if (program) {
        search->same_input = same_input;
        keras_describe_model(search, program);
    }
    find_bare_keras_cells(search);
}

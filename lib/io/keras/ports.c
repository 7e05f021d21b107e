/* The ends of a Keras model's graph, and where its recurrent parts stand in it. */
#include "io/keras/lower.h"

/* Kinds that leave the steps as they are. */
static const char STEPWISE[] = "Masking Embedding Dense Normalization Rescaling BatchNormalization LayerNormalization "
                               "Activation ReLU Add Concatenate TimeDistributed " KERAS_UNFOLD;

static const json_t *first_tensor(const keras_call *call)
{
    for (size_t i = 0; i < json_array_size(call->used); i++)
        if (json_is_integer(json_array_get(call->used, i)))
            return json_array_get(call->used, i);
    return NULL;
}

static bool does_nothing(const keras_call *call)
{
    const keras_kind *kind = keras_kind_of(call);
    if (kind && kind->lower == keras_activation)
        return same_text(keras_activation_name(json_object_get(call->layer->config, "activation")), "linear");
    return kind && (kind->lower == keras_identity || kind->lower == keras_set_mask);
}

/* TimeDistributed around what does nothing does nothing. */
keras_call *keras_source(const keras_program *program, const keras_call *call)
{
    size_t unfolds = 0;
    keras_call *outermost = NULL;
    for (size_t hops = 0; hops < MAX_NESTING; hops++) {
        const json_t *handle = first_tensor(call);
        keras_call *source = json_integer_value(handle) % KERAS_MAX_OUTPUTS ? NULL : keras_maker(program, handle);
        if (source && same_text(source->kind, KERAS_UNFOLD))
            outermost = unfolds++ ? outermost : source;
        else if (source && unfolds && same_text(source->kind, "TimeDistributed"))
            unfolds--;
        else if (!source || !does_nothing(source))
            return unfolds ? outermost : source;
        call = source;
    }
    return NULL;
}

static const json_t *recorded_shape(const keras_layer *layer)
{
    const json_t *places[] = {json_object_get(layer->config, "batch_shape"),
                              json_object_get(layer->config, "batch_input_shape"),
                              json_object_get(json_object_get(layer->entry, "build_config"), "input_shape"),
                              json_object_get(layer->parent->config, "build_input_shape")};
    for (size_t i = 0; i < sizeof places / sizeof(json_t *); i++)
        if (json_is_array(keras_plain(places[i])))
            return keras_plain(places[i]);
    return NULL;
}

/* Each sequence is run alone, so the batch is left open. */
static port input_port(const keras_call *call)
{
    const json_t *shape = recorded_shape(call->layer);
    const bool is_named = same_text(call->layer->class, "InputLayer");
    port made = {.name = is_named ? call->layer->name : "input",
                 .has_shape = shape && json_array_size(shape) <= GRAPH_MAX_RANK,
                 .integers = is_named && strstr(keras_text(call->layer->config, "dtype"), "int")};
    made.shape.rank = made.has_shape ? json_array_size(shape) : 0;
    for (size_t axis = 1; axis < made.shape.rank; axis++) {
        const size_t size = json_size(json_array_get(shape, axis));
        made.shape.size[axis] = size <= GRAPH_MAX_ENTRIES ? size : 0;
    }
    made.batch_axis = made.shape.rank || !made.has_shape ? 0 : NO_AXIS;
    made.time_axis = made.shape.rank > 1 || !made.has_shape ? 1 : NO_AXIS;
    made.time_guessed = true;
    return made;
}

bool keras_makes_mask(const keras_call *call)
{
    return is_kind(call, "Masking") || keras_flag(call->layer->config, "mask_zero", false) ||
           json_is_integer(json_object_get(call->named, "mask"));
}

/* Whether every call between this one and the model's input is of one of these kinds, or does nothing. */
static bool follows_input(const keras_program *program, const keras_call *call, const char *kinds)
{
    for (size_t hops = 0; call && hops < MAX_NESTING; hops++) {
        call = keras_source(program, call);
        if (call && !is_kind(call, kinds))
            return keras_is_input(call);
    }
    return false;
}

static bool masks_input(const keras_program *program, const keras_call *call)
{
    return call && is_kind(call, "Masking") && follows_input(program, call, "Masking");
}

/* The first layer that works along one axis of the input shows that that is time. */
static void find_time_axis(const keras_program *program, const keras_call *call, port *input)
{
    const json_t *config = keras_forward(call->layer)->config;
    const bool is_along_time = (call->plan && !keras_is_cell(call->layer)) || strstr(call->kind, "Attention") ||
                               strstr(call->kind, "1D") || same_text(call->kind, "TimeDistributed");
    if (!input->time_guessed || input->shape.rank < 2 || call->folded || !is_along_time ||
        !follows_input(program, call, STEPWISE))
        return;
    input->time_guessed = false;
    if (same_text(keras_text(config, "data_format"), "channels_first") && input->shape.rank == 3)
        input->time_axis = 2;
    if (keras_flag(config, "time_major", false)) {
        input->time_axis = 0;
        input->batch_axis = 1;
        input->shape.size[1] = 0;
    }
}

/* Whether the call gives the same steps wherever a stateful model's sequence is cut into calls. */
static bool ignores_cuts(const keras_call *call)
{
    if (call->plan)
        return call->folded || (keras_is_stateful(call) && !is_kind(call, "Bidirectional") &&
                                !keras_flag(call->layer->config, "go_backwards", false));
    const bool is_along_time = json_number_value(json_object_get(call->layer->config, "axis")) == 1;
    return keras_is_input(call) || call->folded || does_nothing(call) || (is_kind(call, STEPWISE) && !is_along_time);
}

/* A stateful model takes a sequence of any length, in calls of the length that it declares. */
static void open_stateful_inputs(const keras_program *program, whole *model)
{
    bool is_stateful = false, heeds_cuts = false;
    for (size_t i = 0; i < program->calls.count; i++) {
        const keras_call *call = &program->calls.items[i];
        if (keras_is_stateful(call) && call->port < model->inputs.count)
            is_stateful = model->inputs.items[call->port].stateful = true;
        heeds_cuts |= !ignores_cuts(call);
    }
    for (size_t i = 0; is_stateful && i < model->inputs.count; i++) {
        port *input = &model->inputs.items[i];
        if (input->time_axis == NO_AXIS || (input->time_guessed && !input->stateful))
            continue;
        input->call_steps = heeds_cuts ? input->shape.size[input->time_axis] : 0;
        input->shape.size[input->time_axis] = 0;
    }
}

/* Whether the call takes one step from a state that is among the model's inputs. */
static bool takes_one_step(const keras_program *program, const keras_call *call, const port *input)
{
    if (!keras_is_cell(call->layer) && (input->time_axis == NO_AXIS || input->shape.size[input->time_axis] != 1))
        return false;
    for (size_t i = 0; i < json_array_size(call->used); i++) {
        const keras_call *maker = keras_maker(program, json_array_get(call->used, i));
        if (maker && maker->port != call->port)
            return true;
    }
    return false;
}

static void place_part(survey *search, const keras_program *program, const keras_call *call, const port *input)
{
    vg_part *part = &call->plan->part;
    const keras_call *source = keras_source(program, call);
    call->plan->port = call->port;
    if (source && is_kind(source, "Embedding") && input->embedding && source->layer->variables[0] &&
        input->embedding == source->layer->variables[0]->name) {
        part->front_end.embedding = input->embedding;
        part->front_end.embedding_recorded = true;
    } else if (!source || !keras_is_input(source)) {
        part->front_end.other =
            source ? arena_print(search->memory, "%s '%s'", source->layer->class, source->layer->name) : "other layers";
        part->front_end.only_masks = masks_input(program, source);
    }
    if (call->folded || keras_is_cell(call->layer) || keras_is_stateful(call))
        return;
    plan_record_steps(call->plan, json_size(json_array_get(recorded_shape(call->layer), !part->time_first)));
    if (input->time_axis != NO_AXIS && follows_input(program, call, STEPWISE))
        plan_record_steps(call->plan, input->shape.size[input->time_axis]);
}

static void learn_from(const keras_program *program, const keras_call *call, port *input)
{
    const tensor *table = call->layer->variables[0];
    if (is_kind(call, "Embedding") && table && !input->embedding &&
        follows_input(program, call, "Reshape Flatten Masking Cast tf.cast TimeDistributed"))
        input->embedding = table->name;
    input->masks |= keras_makes_mask(call);
    if (masks_input(program, call))
        input->mask_value = json_number_value(json_object_get(call->layer->config, "mask_value"));
    find_time_axis(program, call, input);
}

static void add_inputs(survey *search, keras_program *program, whole *model)
{
    for (size_t i = 0; i < program->calls.count && !search->memory->failed; i++) {
        keras_call *call = &program->calls.items[i];
        if (keras_is_input(call)) {
            (void)APPEND(search->memory, model->inputs, input_port(call));
            continue;
        }
        const keras_call *maker = keras_maker(program, first_tensor(call));
        call->port = maker ? maker->port : SIZE_MAX;
        if (call->port < model->inputs.count)
            learn_from(program, call, &model->inputs.items[call->port]);
        if (!is_kind(call, KERAS_SET_MASK " " KERAS_UNFOLD))
            whole_count_layer(search->memory, model, call->kind, !keras_kind_of(call));
    }
    open_stateful_inputs(program, model);
}

void keras_describe_model(survey *search, keras_program *program)
{
    whole *model = arena_new(search->memory, 1, sizeof *model);
    if (!model)
        return;
    *model = (whole){.takes_fewer_steps = true, .lower = keras_lower, .context = program};
    add_inputs(search, program, model);
    for (size_t i = 0; i < json_array_size(program->outputs); i++) {
        const keras_call *maker = keras_maker(program, json_array_get(program->outputs, i));
        const int number = (int)(json_integer_value(json_array_get(program->outputs, i)) % KERAS_MAX_OUTPUTS);
        const char *name = maker ? maker->layer->name : "output";
        (void)APPEND(search->memory, model->outputs,
                     (port){.name = number > 0 ? arena_print(search->memory, "%s:%d", name, number) : name});
    }
    for (size_t i = 0; i < program->calls.count; i++) {
        const keras_call *call = &program->calls.items[i];
        if (!call->plan || call->first_cell)
            continue;
        const port *input =
            call->port < model->inputs.count ? &model->inputs.items[call->port] : &(port){.time_axis = NO_AXIS};
        place_part(search, program, call, input);
        model->may_carry_state |= takes_one_step(program, call, input);
    }
    search->whole = model;
}

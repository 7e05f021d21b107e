/* Lowers a Keras model, call by call. One that fails spoils only those that use its outputs. */
#include <stdio.h>

#include "io/keras/lower.h"

/* Why the tensor cannot be used; its reason is NULL if it can. */
static lowered failure_of(const keras_result *results, size_t call_count, const json_t *handle)
{
    const size_t number = (size_t)json_integer_value(handle), index = number / KERAS_MAX_OUTPUTS;
    if (json_is_integer(handle) && index < call_count && results[index].failure.reason)
        return results[index].failure;
    if (json_is_integer(handle) && index < call_count && number % KERAS_MAX_OUTPUTS < results[index].count)
        return (lowered){0};
    return (lowered){NULL, VG_BAD_DATA, "the model's configuration uses a tensor that none of its layers puts out"};
}

static const char *policy_of(const json_t *config)
{
    const json_t *type = json_object_get(config, "dtype");
    return json_is_string(type) ? json_string_value(type) : keras_text(json_object_get(type, "config"), "name");
}

bool is_double(const keras_use *c)
{
    return same_text(policy_of(c->call->layer->config), "float64");
}

/* Settings that any of several layers may have, and that change what it computes. */
static void check_settings(const keras_use *c)
{
    static const char *const KEYS[] = {"lora_rank",      "quantization_config", "rms_scaling",     "use_gate",
                                       "sliding_window", "constants",           "renorm_clipping", "adjustment"};
    for (size_t i = 0; i < COUNT_OF(KEYS); i++)
        if (setting_of(c, KEYS[i]) && !json_is_false(setting_of(c, KEYS[i])))
            graph_fail(c->graph, VG_UNSUPPORTED, "its setting %s is not supported", KEYS[i]);
    const json_t *config = keras_forward(c->call->layer)->config;
    if (strstr(keras_text(json_object_get(config, "dtype"), "class_name"), "Quantized") ||
        strstr(policy_of(config), "_from_"))
        keras_refuse(c, "quantisation");
    static const char *const NOISES[] = {"rate", "stddev", "dropout", "recurrent_dropout"};
    bool differs = starts_with(c->call->kind, "BatchNormalization") && !c->call->layer->frozen;
    for (size_t i = 0; i < COUNT_OF(NOISES); i++)
        differs |= json_number_value(json_object_get(config, NOISES[i])) > 0;
    if (c->call->training && differs)
        keras_refuse(c, "a call with training=True, which is random or depends on the batch,");
}

static expr *apply_kind(keras_use *c)
{
    const keras_kind *kind = keras_kind_of(c->call);
    if (!kind)
        return graph_fail(c->graph, VG_UNSUPPORTED, "vegrad does not run this kind of layer");
    if (!c->in.x)
        return graph_fail(c->graph, VG_BAD_DATA, "it is called with no tensor");
    const bool keeps = kind->masks == KEEPS_MASK || (kind->masks == KEEPS_MASK_IN_3 && c->version >= 300);
    const bool shares_row = is_kind(c->call, "Softmax tf.softmax tf.identity") && is_function(c->call);
    c->out->mask = keeps && !shares_row ? c->in.mask : NULL;
    c->out->hidden = kind->lower == keras_activation || kind->lower == keras_softmax ? c->in.hidden : NULL;
    c->out->time_axis = SAME_AXIS;
    check_settings(c);
    expr *y = kind->lower(c);
    if (c->out->time_axis == SAME_AXIS)
        c->out->time_axis = y->shape.rank == c->in.x->shape.rank ? c->in.time_axis : NO_AXIS;
    return y;
}

static keras_result finish(keras_use *c, expr *y)
{
    keras_result result = {.count = c->out_count};
    c->out->x = y;
    result.values = graph_allocate(c->graph, result.count, sizeof *result.values);
    if (result.values)
        memcpy(result.values, c->out, result.count * sizeof *result.values);
    char where[512];
    snprintf(where, sizeof where, "%.200s '%.200s'", c->call->layer->class, c->call->layer->name);
    result.failure = lowering_settle(c->l, y, where);
    return result;
}

/* A stateful model's calls are made side by side, as a batch. Only its stateful layers join them again. */
static size_t count_model_calls(const lowering *l)
{
    const size_t each = l->fed ? l->fed->call_steps : 0;
    const size_t steps = each ? expr_size(l->fed_value, l->fed->time_axis) : 0;
    return steps > each ? (steps + each - 1) / each : 1;
}

static expr *cut_into_calls(const keras_use *c, expr *x, int time_axis)
{
    const size_t each = c->l->fed->call_steps;
    if (c->l->fed->batch_axis != 0)
        return keras_refuse(c, "a stateful model whose first axis is not the batch, over several calls,");
    if (time_axis != NO_AXIS && expr_size(x, time_axis) == c->model_calls * each)
        return op_move_axis(unfold_steps(fold_steps(op_move_axis(x, time_axis, 1)), c->model_calls, each), 1,
                            time_axis);
    if (x == c->l->fed_value)
        return graph_fail(c->graph, VG_BAD_DATA, "the stateful model takes whole calls of %zu steps", each);
    return op_tile(x, 0, c->model_calls);
}

/* An output that has no steps gets one for each call. */
static expr *join_calls(keras_value y, expr *x)
{
    return op_unsqueeze(y.time_axis == NO_AXIS ? x : fold_steps(op_move_axis(x, y.time_axis, 1)), 0);
}

static lowered_output output_of(const keras_use *c, keras_value y)
{
    if (c->model_calls == 1)
        return (lowered_output){.result.value = y.x, .time_axis = y.time_axis, .hidden = y.hidden};
    expr *hidden = y.hidden ? join_calls(y, y.hidden) : NULL;
    return (lowered_output){lowering_settle(c->l, join_calls(y, y.x), NULL), .time_axis = 1, .hidden = hidden};
}

static keras_result lower_call(keras_use *c, size_t index)
{
    if (keras_is_input(c->call)) {
        const lowered input = c->l->inputs[c->call->port];
        c->out->time_axis = c->ports[c->call->port].time_axis;
        if (input.value && input.value == c->l->fed_value)
            c->out->time_axis = c->l->fed->time_axis;
        if (!input.value)
            return (keras_result){.failure = input};
        return finish(c, c->model_calls > 1 ? cut_into_calls(c, input.value, c->out->time_axis) : input.value);
    }
    for (size_t i = 0; i < json_array_size(c->call->used); i++) {
        const json_t *used = json_array_get(c->call->used, i);
        const lowered failure = json_is_integer(used) ? failure_of(c->results, index, used) : (lowered){0};
        if (failure.reason)
            return (keras_result){.failure = failure};
        if (json_is_integer(used) && !c->in.x)
            c->in = value_of(c, used);
    }
    return finish(c, apply_kind(c));
}

void keras_lower(const whole *model, lowering *l)
{
    const keras_program *program = model->context;
    keras_result *results = graph_allocate(l->graph, program->calls.count + 1, sizeof *results);
    if (!results)
        return;
    const size_t model_calls = count_model_calls(l);
    keras_use c = {.results = results};
    for (size_t turn = 0; turn < program->calls.count; turn++) {
        const size_t i = program->order[turn];
        const keras_call *call = &program->calls.items[i];
        c = (keras_use){l,    l->graph, program,     program->version, model->inputs.items,
                        call, results,  model_calls, .out_count = 1};
        results[i] = lower_call(&c, i);
        if (call->plan && results[i].failure.reason)
            lowering_miss(l, call->plan, results[i].failure);
    }
    for (size_t i = 0; i < model->outputs.count; i++) {
        const json_t *handle = json_array_get(program->outputs, i);
        l->outputs[i] =
            (lowered_output){.result = failure_of(results, program->calls.count, handle), .time_axis = NO_AXIS};
        if (!l->outputs[i].result.reason)
            l->outputs[i] = output_of(&c, value_of(&c, handle));
    }
}

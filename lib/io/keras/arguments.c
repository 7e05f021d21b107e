/* A call's arguments, settings and variables. None is trusted. */
#include <math.h>

#include "io/keras/lower.h"

json_t *setting_of(const keras_use *c, const char *key)
{
    json_t *value = json_object_get(c->call->named, key);
    if (!keras_is_given(value))
        value = keras_plain(json_object_get(c->call->layer->config, key));
    return keras_is_given(value) ? value : NULL;
}

json_t *argument_of(const keras_use *c, size_t position, const char *key)
{
    json_t *value = json_array_get(c->call->arguments, position);
    return keras_is_given(value) ? value : setting_of(c, key);
}

double real_setting(const keras_use *c, const char *key, double otherwise)
{
    const json_t *value = setting_of(c, key);
    if (value && !json_is_real(value))
        graph_fail(c->graph, VG_UNSUPPORTED, "its %s is not a number", key);
    return json_is_real(value) ? json_real_value(value) : otherwise;
}

bool flag_of(const keras_use *c, const char *key)
{
    return json_is_true(setting_of(c, key));
}

bool has_setting(const keras_use *c, const char *key, const char *text)
{
    return same_text(json_string_value(setting_of(c, key)), text);
}

int64_t integer_of(const keras_use *c, const json_t *value)
{
    const double number = json_real_value(value);
    if (json_is_real(value) && number == floor(number) && fabs(number) <= GRAPH_MAX_ENTRIES)
        return (int64_t)number;
    graph_fail(c->graph, VG_UNSUPPORTED, "one of its sizes or axes is not a fixed whole number below 2^28");
    return 1;
}

int64_t integer_at(const keras_use *c, const json_t *value, size_t index, int64_t otherwise)
{
    value = keras_plain(value);
    return keras_is_given(value) ? integer_of(c, json_is_array(value) ? json_array_get(value, index) : value)
                                 : otherwise;
}

unsigned axis_set(const keras_use *c, expr *x, const json_t *value)
{
    unsigned axes = value ? 0 : (1U << x->shape.rank) - 1;
    for (size_t i = 0; value && i < (json_is_array(value) ? json_array_size(value) : 1); i++)
        axes |= expr_axis_bit(x, integer_at(c, value, i, 0));
    return axes;
}

/* Python's Infinity is read as an empty list, and so is refused here. */
static expr *constant_of(const keras_use *c, const json_t *value, size_t depth)
{
    value = keras_plain(value);
    if (json_is_real(value) || json_is_boolean(value))
        return op_scalar(c->graph, json_is_true(value) + json_real_value(value));
    const size_t count = depth < GRAPH_MAX_RANK ? json_array_size(value) : 0;
    expr **rows = count ? graph_allocate(c->graph, count, sizeof(expr *)) : NULL;
    if (!rows)
        return graph_fail(c->graph, VG_UNSUPPORTED, "one of its arguments is neither a tensor nor finite numbers");
    for (size_t i = 0; i < count; i++)
        rows[i] = op_unsqueeze(constant_of(c, json_array_get(value, i), depth + 1), 0);
    return op_concat(rows, count, 0);
}

/* Every tensor that the call uses has been found to exist. */
keras_value *stored_value(const keras_use *c, const json_t *handle)
{
    const size_t number = (size_t)json_integer_value(handle);
    return &c->results[number / KERAS_MAX_OUTPUTS].values[number % KERAS_MAX_OUTPUTS];
}

keras_value value_of(const keras_use *c, const json_t *value)
{
    return json_is_integer(value) ? *stored_value(c, value)
                                  : (keras_value){.x = constant_of(c, value, 0), .time_axis = NO_AXIS};
}

expr *mask_of(const keras_use *c, const char *key, keras_value value)
{
    const json_t *given = json_object_get(c->call->named, key);
    if (json_is_array(given))
        given = json_array_get(given, 0);
    return keras_is_given(given) ? op_nonzero(value_of(c, given).x) : value.mask;
}

expr *variable_in(const keras_use *c, const keras_layer *layer, size_t index)
{
    const tensor *stored = layer->variables[index];
    if (!keras_has_variable(layer, index))
        return NULL;
    if (!stored)
        return graph_fail(c->graph, VG_BAD_DATA, "its weights are not where the file's configuration puts them");
    if (stored->type.size == 1)
        return keras_refuse(c, "a quantised weight");
    return lowering_tensor(c->l, stored, true, c->program->memory);
}

expr *keras_refuse(const keras_use *c, const char *what)
{
    return graph_fail(c->graph, VG_UNSUPPORTED, "%s is not supported", what);
}

bool require_rank(const keras_use *c, expr *x, size_t rank)
{
    if (x->shape.rank != rank)
        graph_fail(c->graph, VG_BAD_DATA, "it has a tensor of %zu axes, where it takes one of %zu", x->shape.rank,
                   rank);
    return x->shape.rank == rank;
}

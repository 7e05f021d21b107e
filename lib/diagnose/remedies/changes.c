/* The changes to a network that a diagnosis tries, and that a repair makes. */
#include "diagnose/remedies/changes.h"

#include <math.h>
#include <string.h>

#include "linalg/lapack.h"
#include "linalg/vector.h"
#include "vegrad/diagnosis.h"

/* Radians a step. Of the values from 0.02 to π that were tried, this learnt most often. */
#define FASTEST_TURN 0.3

static size_t unit_at(const size_t *units, size_t index)
{
    return units ? units[index] : index;
}

/* The middle of one of `count` equal parts of [0, 1]. */
static double middle_of(size_t part, size_t count)
{
    return ((double)part + 0.5) / (double)count;
}

/* The z at which a gate is open by this much. */
static double gate_input(vg_activation gate, double open)
{
    if (gate == VG_HARD_SIGMOID_FIFTH)
        return 5 * (open - 0.5);
    if (gate == VG_HARD_SIGMOID_SIXTH)
        return 6 * (open - 0.5);
    return log(open / (1 - open));
}

/* The cell sees the sum of two biases, so one takes the value and the other is zero. */
static void set_total_bias(vg_layer *layer, size_t row, double value)
{
    layer->b_xh[row] = value;
    if (layer->b_hh)
        layer->b_hh[row] = 0;
}

void spread_time_scales(vg_layer *layer, const size_t *units, size_t count, double longest)
{
    const vg_layer_spec *spec = &layer->spec;
    for (size_t gate = 0; gate < vg_cell_gate_count(spec->cell); gate++) {
        const vg_role role = vg_cell_describe(spec->cell)->gates[gate].role;
        for (size_t i = 0; (role == VG_ROLE_KEEP || role == VG_ROLE_WRITE) && i < count; i++) {
            const double renewed = 1 / (2 + middle_of(i, count) * (longest - 2)); /* of the state, at each step */
            const double open = role == VG_ROLE_KEEP ? 1 - renewed : renewed;
            set_total_bias(layer, gate * spec->hidden + unit_at(units, i), gate_input(spec->gate_activation, open));
        }
    }
}

/* The step is (1 - a) I + a W_hh, with the leak a. This sets one of its entries. */
static void set_step_entry(vg_layer *layer, size_t row, size_t column, double value)
{
    const double identity = row == column;
    layer->w_hh[row * layer->outputs + column] = identity + (value - identity) / layer->spec.leak;
}

void rotate_slowly(vg_layer *layer, const size_t *units, size_t count, double input_factor)
{
    for (size_t i = 0; i < count; i++) {
        const size_t unit = unit_at(units, i);
        double *from_input = layer->w_xh + unit * layer->spec.inputs;
        vector_scale(layer->spec.inputs, input_factor, from_input, from_input);
        set_total_bias(layer, unit, 0);
        memset(layer->w_hh + unit * layer->outputs, 0, layer->outputs * sizeof(double));
        set_step_entry(layer, unit, unit, 1);
    }
    /* A ReLU would cut off whatever turns negative, so it keeps the identity (Le, Jaitly and Hinton 2015). */
    const size_t pairs = layer->spec.activation == VG_RELU ? 0 : count / 2;
    for (size_t pair = 0; pair < pairs; pair++) {
        const size_t a = unit_at(units, 2 * pair), b = unit_at(units, 2 * pair + 1);
        const double angle = FASTEST_TURN * middle_of(pair, pairs);
        set_step_entry(layer, a, a, cos(angle));
        set_step_entry(layer, a, b, -sin(angle));
        set_step_entry(layer, b, a, sin(angle));
        set_step_entry(layer, b, b, cos(angle));
    }
}

const char *vg_change_name(vg_change change)
{
    static const char *const names[VG_CHANGE_COUNT] = {"none",        "radius",    "scale_weights", "orthogonal",
                                                       "scale_input", "gate_bias", "chrono",        "rotation"};
    return change < VG_CHANGE_COUNT ? names[change] : NULL;
}

static vg_status change_layer(vg_layer *layer, vg_change change, double amount, vg_error *error)
{
    const size_t hidden = layer->spec.hidden, block = hidden * layer->outputs;
    vg_status status = VG_OK;
    size_t keep_gate;
    if (change == VG_CHANGE_WEIGHTS)
        vector_scale(layer->gate_rows * layer->outputs, amount, layer->w_hh, layer->w_hh);
    for (size_t gate = 0; change == VG_CHANGE_ORTHOGONAL && !status && gate * hidden < layer->gate_rows; gate++)
        status = matrix_nearest_orthogonal(hidden, layer->outputs, layer->w_hh + gate * block, error);
    if (change == VG_CHANGE_GATE_BIAS && vg_cell_find_gate(layer->spec.cell, VG_ROLE_KEEP, &keep_gate))
        for (size_t unit = 0; unit < hidden; unit++)
            layer->b_xh[keep_gate * hidden + unit] += amount;
    if (change == VG_CHANGE_CHRONO)
        spread_time_scales(layer, NULL, hidden, amount);
    if (change == VG_CHANGE_ROTATION && vg_cell_describe(layer->spec.cell)->is_plain)
        rotate_slowly(layer, NULL, hidden, amount);
    return status;
}

vg_status vg_network_change(vg_network *network, vg_recurrence recurrence, vg_change change, double amount,
                            vg_error *error)
{
    if (recurrence.first > network->layer_count || recurrence.count > network->layer_count - recurrence.first)
        return VG_FAIL(error, VG_BAD_CALL, "the network has no such layers");
    if (change >= VG_CHANGE_COUNT || !isfinite(amount))
        return VG_FAIL(error, VG_BAD_CALL, "unknown change, or an amount that is not finite");
    if (change == VG_CHANGE_CHRONO && amount <= 2)
        return VG_FAIL(error, VG_BAD_CALL, "chrono needs more than 2 steps");
    vg_network part = {.layer_count = recurrence.count, .layers = network->layers + recurrence.first};
    if (change == VG_CHANGE_RADIUS)
        return vg_network_set_radius(&part, amount, error);

    /* W_xh (a x) = (a W_xh) x */
    for (size_t l = 0; change == VG_CHANGE_INPUT && l < network->layer_count; l++) {
        vg_layer *layer = &network->layers[l];
        if (layer->spec.level == 0)
            vector_scale(layer->gate_rows * layer->spec.inputs, amount, layer->w_xh, layer->w_xh);
    }
    vg_status status = VG_OK;
    for (size_t l = 0; !status && l < part.layer_count; l++)
        status = change_layer(&part.layers[l], change, amount, error);
    return status;
}

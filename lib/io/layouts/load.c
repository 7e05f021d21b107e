/* A plan becomes a network: its weights are read, with the gates in vegrad's order. */
#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "io/layouts/plan.h"

/* Where the file keeps the block that vegrad calls `gate`. */
static size_t stored_block(const layer_plan *plan, weight_role role, size_t gate)
{
    static const size_t UPDATE_FIRST[] = {1, 0, 2}, ONNX_LSTM[] = {0, 2, 3, 1}, ONNX_PEEPHOLES[] = {0, 2, 1};
    if (plan->spec.cell == VG_GRU && plan->order != ORDER_PYTORCH)
        return UPDATE_FIRST[gate % 3];
    if (plan->spec.cell == VG_LSTM && plan->order == ORDER_ONNX)
        return role == PEEPHOLE ? ONNX_PEEPHOLES[gate % 3] : ONNX_LSTM[gate % 4];
    return gate;
}

size_t plan_block_count(const layer_plan *plan, weight_role role)
{
    return role == W_HR ? 1 : plan->weights[role].shape[0] / plan->spec.hidden;
}

tensor plan_block(const layer_plan *plan, weight_role role, size_t gate)
{
    if (role == W_HR)
        return plan->weights[role];
    const size_t hidden = plan->spec.hidden;
    const tensor block = tensor_slice(plan->weights[role], 0, stored_block(plan, role, gate) * hidden, hidden);
    return plan->cudnn ? tensor_transposed(block) : block;
}

static vg_status read_weight(const layer_plan *plan, weight_role role, double *values, vg_error *error)
{
    vg_status status = VG_OK;
    for (size_t gate = 0; !status && gate < plan_block_count(plan, role); gate++) {
        const tensor block = plan_block(plan, role, gate);
        status = tensor_read_finite(&block, values + gate * tensor_count(&block), error);
    }
    return status;
}

static vg_status read_layer(const layer_plan *plan, const vg_layer *layer, vg_error *error)
{
    vg_status status = VG_OK;
    for (weight_role role = 0; !status && role < ROLE_COUNT; role++)
        if (is_present(&plan->weights[role]))
            status = read_weight(plan, role, layer_weight(layer, role), error);
    for (size_t unit = 0; !status && layer->time_constants && unit < plan->spec.hidden; unit++)
        if (layer->time_constants[unit] <= 0)
            return VG_FAIL(error, VG_BAD_DATA, "entry %zu of tensor '%s' is not above 0, so it is no time constant",
                           unit, plan->weights[TIME_CONSTANTS].name);
    if (!is_present(&plan->weights[W_XH]))
        for (size_t unit = 0; unit < plan->spec.hidden; unit++)
            layer->w_xh[unit * plan->spec.hidden + unit] = 1;
    return status;
}

/* `bias` starts as zeros. */
static vg_status read_map(const linear_map *map, double *weight, double *bias, vg_error *error)
{
    vg_status status = tensor_read_finite(&map->weight, weight, error);
    return status || !is_present(&map->bias) ? status : tensor_read_finite(&map->bias, bias, error);
}

/* The first `count` maps as one: y = A (B h + b) + a has the weight A B and the bias A b + a.
 * `weight` (outputs, width) and `bias` (outputs) start as zeros. */
static vg_status compose(const linear_map *maps, size_t count, double *weight, double *bias, vg_error *error)
{
    if (count == 1)
        return read_map(maps, weight, bias, error);
    const linear_map *last = &maps[count - 1];
    size_t outputs = last->weight.shape[0], inner = last->weight.shape[1], width = maps->weight.shape[1];
    double *outer = new_doubles(outputs, inner), *inner_weight = new_zeros(inner, width),
           *inner_bias = new_zeros(inner, 1);
    vg_status status = outer && inner_weight && inner_bias ? read_map(last, outer, bias, error)
                                                           : out_of_memory(error, "the linear head");
    if (!status)
        status = compose(maps, count - 1, inner_weight, inner_bias, error);
    for (size_t i = 0; !status && i < outputs; i++) {
        for (size_t k = 0; k < inner; k++) {
            bias[i] += outer[i * inner + k] * inner_bias[k];
            for (size_t j = 0; j < width; j++)
                weight[i * width + j] += outer[i * inner + k] * inner_weight[k * width + j];
        }
    }
    free(outer);
    free(inner_weight);
    free(inner_bias);
    return status;
}

/* Before the network is allocated, the file must really hold what its shapes claim. */
static vg_status prepare_weights(const part_plan *plan, vg_error *error)
{
    vg_status status = VG_OK;
    for (size_t i = 0; i < plan->layers.count; i++)
        for (weight_role role = 0; !status && role < ROLE_COUNT; role++)
            if (is_present(&plan->layers.items[i].weights[role]))
                status = tensor_prepare(&plan->layers.items[i].weights[role], error);
    for (size_t i = 0; !status && i < plan->readout.count; i++)
        status = tensor_prepare(&plan->readout.items[i].weight, error);
    return status;
}

vg_status plan_load(const part_plan *plan, vg_network **network, vg_error *error)
{
    const vg_part *part = &plan->part;
    *network = NULL;
    if (part->refusal)
        return VG_FAIL(error, plan->refusal_status, "part '%s': %s", part->name, part->refusal);
    vg_status status = prepare_weights(plan, error);
    if (!status)
        status = vg_network_create(part->layers, part->layer_count, part->readout_size, network, error);
    for (size_t i = 0; !status && i < part->layer_count; i++)
        status = read_layer(&plan->layers.items[i], &(*network)->layers[i], error);
    if (!status && part->readout_size)
        status = compose(plan->readout.items, plan->readout.count, (*network)->w_hy, (*network)->b_y, error);
    if (status) {
        vg_network_free(*network);
        *network = NULL;
    }
    return status;
}

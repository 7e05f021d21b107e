/* One layer of a stack, or some of its units, as a trajectory of its own. */
#include <stdlib.h>

#include "base/memory.h"
#include "flow/systems/layers.h"

/* The layer of a group of units, with the weights that J_t depends on. */
static vg_status pick_units(const tape *whole, unit_group group, layers_run *part, vg_error *error)
{
    vg_layer_spec spec = whole->layer->spec;
    spec.hidden = group.count;
    spec.inputs = 1;
    spec.level = 0;
    vg_network *network;
    vg_status status = vg_network_create(&spec, 1, 0, &network, error);
    if (status)
        return status;
    const vg_layer *layer = network->layers;
    pick_blocks(group, recurrent_gates(layer), whole->layer->w_hh, layer->w_hh);
    pick_entries(group, layer->time_constants ? 1 : 0, whole->layer->time_constants, layer->time_constants);
    pick_entries(group, layer->peephole ? 3 : 0, whole->layer->peephole, layer->peephole);
    if ((status = vg_system_from_network(network, (vg_recurrence){0, 1}, &part->base.owned, error))) {
        vg_network_free(network);
        return status;
    }
    ((layers_system *)part->base.owned)->owned = network;
    part->base.system = part->base.owned;
    part->tapes = &part->picked;

    /* Everything on a tape is made of vectors with an entry for each unit. */
    const size_t steps = whole->steps, refined = whole->refined ? 2 * steps * cell_of(layer)->refined_blocks : 0;
    if ((status = tape_create(&part->picked, layer, steps, 1, whole->keeps_states, error)))
        return status;
    if (refined && !(part->picked.refined = new_doubles(refined, group.count)))
        return out_of_memory(error, "a block of the layer");
    pick_entries(group, steps * record_width(layer) / group.count, whole->records, part->picked.records);
    pick_entries(group, (whole->keeps_states ? steps + 1 : 1) * layer->state_size / group.count, whole->states,
                 part->picked.states);
    pick_entries(group, refined, whole->refined, part->picked.refined);
    return VG_OK;
}

static vg_status view_layer(const vg_trajectory *whole, size_t layer, layers_run *part, vg_error *error)
{
    const vg_system_info *info = info_of(whole);
    layers_system *view = layers_declare(info->network, (vg_recurrence){info->recurrence.first + layer, 1});
    if (!view)
        return out_of_memory(error, "a layer");
    view->weights = ((const layers_system *)whole->system)->weights;
    view->borrows_weights = true;
    part->base.system = part->base.owned = &view->base;
    part->tapes = tape_of(whole, layer);
    return VG_OK;
}

vg_status layers_part(const vg_trajectory *whole, unit_group group, vg_trajectory **part, vg_error *error)
{
    layers_run *made = calloc(1, sizeof *made);
    if (!made)
        return out_of_memory(error, "a layer");
    made->base.steps = whole->steps;
    *part = &made->base;
    return group.units ? pick_units(tape_of(whole, group.layer), group, made, error)
                       : view_layer(whole, group.layer, made, error);
}

size_t layers_link(const vg_trajectory *trajectory, bool *linked)
{
    const vg_layer *layer = tape_of(trajectory, 0)->layer;
    if (layer->w_hr)
        return 0;
    if (linked)
        link_entries(layer->spec.hidden, recurrent_gates(layer), layer->w_hh, linked);
    return layer->spec.hidden;
}

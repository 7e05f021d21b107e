/* A network from a model file, or from memory. */
#include <math.h>
#include <stdio.h>

#include "io/subject/whole.h"
#include "io/text.h"

vg_model_options vg_subject_model_options(const vg_subject_options *s, vg_notes *notes)
{
    vg_model_options options = {.has_activation = s->activation != VG_NO_CHOICE,
                                .has_gate_activation = s->gate_activation != VG_NO_CHOICE,
                                .has_reset_before = s->gru_reset != VG_NO_CHOICE,
                                .has_leak = !isnan(s->leak),
                                .reset_before = s->gru_reset == 1,
                                .is_rate = s->cell == VG_RATE,
                                .tensors = s->tensors,
                                .may_fork = s->may_fork,
                                .without_readout = !s->with_readout && !s->expect && !s->closed_loop,
                                .csv = vg_subject_array_options(s, notes)};
    if (s->input) /* the CSV options are then the input's */
        options.csv = (vg_array_options){.notes = notes};
    if (options.has_activation)
        options.activation = (vg_activation)s->activation;
    if (options.has_gate_activation)
        options.gate_activation = (vg_activation)s->gate_activation;
    if (options.has_leak)
        options.leak = s->leak;
    return options;
}

static void describe(const vg_subject_options *s, vg_subject *it)
{
    const vg_network *network = it->network;
    const vg_layer_spec *first = &network->layers[0].spec;
    const size_t levels = network->layers[network->layer_count - 1].spec.level + 1;
    char cell[VG_CELL_TEXT], layers[64] = "";
    if (network->layer_count > 1)
        snprintf(layers, sizeof layers, ", %zu%s layer%s", levels,
                 levels < network->layer_count ? " bidirectional" : "", plural(levels));
    vg_error origin = {"given"};
    if (it->source)
        vg_error_set(&origin, "'%s' in %s (%s)", it->source->name, s->model, vg_model_format(it->model));
    vg_notes_add(&it->description, "network: %s: %s, %zu unit%s%s, input width %zu", origin.message,
                 vg_format_cell(first, cell), first->hidden, plural(first->hidden), layers, network->inputs);
    if (!isnan(s->radius))
        vg_notes_add(&it->description, "network: W_hh is rescaled to spectral radius %.15g", s->radius);
}

static vg_status finish_network(const vg_subject_options *s, vg_subject *it, vg_error *error)
{
    describe(s, it);
    return isnan(s->radius) ? VG_OK : vg_network_set_radius(it->network, s->radius, error);
}

vg_status subject_read_part(const vg_subject_options *s, vg_subject *it, vg_error *error)
{
    size_t index;
    vg_status status = vg_model_select(it->model, s->select, &index, error);
    if (status || (status = vg_model_network(it->model, index, &it->network, error)))
        return status;
    it->source = vg_model_part(it->model, index);
    for (size_t i = 0; !status && i < it->source->assumption_count; i++)
        status = sentences_add(&it->assumptions, it->source->assumptions[i], strlen(it->source->assumptions[i]), error);
    if (!status)
        status = subject_open_graph(s, model_plan(it->model, index), it, error);
    return status ? status : finish_network(s, it, error);
}

vg_status subject_open_model(const vg_subject_options *s, vg_subject *it, vg_error *error)
{
    snprintf(it->title, sizeof it->title, "%s", last_component(name_or(s->model, "network"), '/'));
    const vg_model_options options = vg_subject_model_options(s, &it->description);
    const vg_status status = s->network ? vg_network_copy(s->network, &it->network, error)
                                        : vg_model_open(s->model, &options, &it->model, error);
    if (status)
        return status;
    if (s->network)
        return finish_network(s, it, error);
    if (subject_is_stack(s, it))
        return subject_open_stack(s, it, error);
    return subject_wants_whole(s, it) ? subject_open_graph(s, NULL, it, error) : subject_read_part(s, it, error);
}

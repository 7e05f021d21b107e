#include "vegrad/outline.h"

#include <stdlib.h>

#include "base/memory.h"
#include "io/whole/feed.h"

enum { TRIAL_STEPS = 64 };

static vg_port outline_of(const port *p, const char *role)
{
    vg_port made = {.name = p->name, .role = role, .time_axis = NO_AXIS};
    memcpy(made.shape, port_shape_text(p).text, sizeof made.shape);
    return made;
}

static void describe_ports(const feed *f, vg_outline *outline)
{
    const whole *model = f->model;
    for (size_t i = 0; i < model->outputs.count; i++)
        outline->outputs[i] = outline_of(&model->outputs.items[i], "other");
    for (size_t i = 0; i < model->inputs.count; i++) {
        const input_role *role = &f->roles[i];
        outline->inputs[i] = outline_of(&model->inputs.items[i], role->is_state      ? "state"
                                                                 : role->held.values ? "set"
                                                                                     : "other");
        if (role->is_state) {
            outline->inputs[i].next = model->outputs.items[role->next].name;
            outline->outputs[role->next].role = "state";
        }
    }
    outline->outputs[f->output].role = "y";
    outline->inputs[f->input].role = f->fed.embedding ? "tokens" : f->by_steps ? "step" : "sequence";
    outline->inputs[f->input].time_axis = f->by_steps ? NO_AXIS : f->fed.time_axis;
}

/* A length that does not fit is this trial's fault, not the model's. */
static void try_lowering(const feed *f, vg_outline *outline)
{
    const size_t recorded = f->fed.call_steps ? f->fed.call_steps : feed_recorded_steps(f);
    wiring w = {0};
    if (feed_width(f) && !wire(f, (watch){0}, recorded ? recorded : TRIAL_STEPS, feed_width(f), &w, NULL) &&
        w.output.reason && (recorded || f->by_steps || w.output.status != VG_BAD_DATA))
        vg_error_set(&outline->problem, "%s", w.output.reason);
    wiring_free(&w);
}

vg_status vg_model_outline(vg_model *model, const vg_subject_options *options, vg_outline *outline, vg_error *error)
{
    const whole *found = model_whole(model);
    *outline = (vg_outline){0};
    if (!found || !found->inputs.count || !found->outputs.count)
        return VG_OK;
    *outline = (vg_outline){.input_count = found->inputs.count,
                            .output_count = found->outputs.count,
                            .kind_count = found->kinds.count,
                            .inputs = calloc(found->inputs.count, sizeof(vg_port)),
                            .outputs = calloc(found->outputs.count, sizeof(vg_port)),
                            .kinds = calloc(found->kinds.count + 1, sizeof(vg_layer_kind))};
    if (!outline->inputs || !outline->outputs || !outline->kinds)
        return out_of_memory(error, "the outline");
    for (size_t i = 0; i < found->kinds.count; i++)
        outline->kinds[i] = found->kinds.items[i];
    feed f;
    const vg_status status = feed_create(&f, found, options, 0, error);
    if (!status) {
        describe_ports(&f, outline);
        try_lowering(&f, outline);
    }
    feed_free(&f);
    return status;
}

void vg_outline_free(vg_outline *outline)
{
    free(outline->inputs);
    free(outline->outputs);
    free(outline->kinds);
    *outline = (vg_outline){0};
}

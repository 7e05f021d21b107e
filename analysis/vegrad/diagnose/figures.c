/* The figures of a finding: a bar for each share and remedy, or a point for each head of a state-space model. */
#include "../shared/drawing.h"
#include "finding.h"

enum { MOST_HEADS = 48, LEADERS = 4 };

static void add_bar(table *rows, const char *panel, size_t position, const char *label, double value, const char *kind)
{
    table_text(rows, panel);
    table_size(rows, position);
    table_text(rows, label);
    table_number(rows, value);
    table_text(rows, kind);
}

static const char *write_bars(const vg_finding *f)
{
    const vg_diagnosis *d = &f->diagnosis;
    const vg_split *split = vg_diagnosis_split(&f->diagnosis);
    const char *path = scratch_path(NULL);
    table *rows = table_open(path, "panel,position,label,value,kind");
    char phrase[VG_PHRASE_TEXT];
    size_t position = 0;
    for (vg_cause cause = 0; cause < VG_CAUSE_COUNT; cause++)
        if (!isnan(split->share[cause]))
            add_bar(rows, "share", position++, vg_cause_phrase(f, cause, phrase), split->share[cause],
                    cause == d->cause ? "cause" : "other");
    add_bar(rows, "share", position, "measured rate", split->rate, "total");
    for (size_t i = 0; i < d->remedy_count; i++) {
        const vg_summary *s = &d->remedies[i].summary;
        add_bar(rows, s->horizon_open ? "open remedy" : "remedy", i, vg_remedy_phrase(f, &d->remedies[i], phrase),
                (double)s->horizon, vg_verdict_name(s->verdict));
    }
    table_close(rows);
    return path;
}

figure finding_figure(const vg_finding *f, const char *title)
{
    const vg_split *split = vg_diagnosis_split(&f->diagnosis);
    return titled_figure("diagnosis.gp", write_bars(f), title, NUMBER((double)split->from), NUMBER((double)split->to));
}

/* Of a layer with many heads, an even sample is drawn, and the few that lead by each measure. */
static bool is_drawn(const vg_layer_scales *layer, size_t index)
{
    const vg_head_scales *own = &layer->heads[index];
    int slower = 0, farther = 0, larger = 0;
    for (const vg_head_scales *head = layer->heads; head < layer->heads + layer->head_count; head++) {
        slower += head < own ? !(head->time_scale < own->time_scale) : head->time_scale > own->time_scale;
        farther += head < own ? !(head->recall.far < own->recall.far) : head->recall.far > own->recall.far;
        larger += head->accumulates && head->size > own->size;
    }
    return index % (1 + (layer->head_count - 1) / MOST_HEADS) == 0 || slower < LEADERS || farther < LEADERS ||
           (own->accumulates && larger < LEADERS);
}

figure scales_figure(const vg_finding *f, const char *title)
{
    const vg_time_scales *r = &f->scales;
    const char *path = scratch_path(NULL);
    table *rows = table_open(path, "layer,position,time_scale,far,growth,accumulates");
    for (const vg_layer_scales *layer = r->layers; layer < r->layers + r->layer_count; layer++)
        for (size_t h = 0; h < layer->head_count; h++)
            if (is_drawn(layer, h)) {
                table_size(rows, layer->layer);
                table_number(rows, ((double)h + 0.5) / (double)layer->head_count);
                table_number(rows, layer->heads[h].time_scale);
                table_number(rows, layer->heads[h].recall.far);
                table_number(rows, layer->heads[h].growth);
                table_size(rows, layer->heads[h].accumulates);
            }
    table_close(rows);
    return titled_figure("time_scales.gp", path, title, NUMBER((double)(r->need ? r->need : r->steps)),
                         NUMBER((double)r->far_lag));
}

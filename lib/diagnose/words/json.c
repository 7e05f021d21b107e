/* A diagnosis as JSON. docs/outputs.md lists the keys. */
#include <jansson.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "diagnose/words/words.h"

/* JSON has no infinity or NaN. */
static json_t *real(double value)
{
    return isfinite(value) ? json_real(value) : json_null();
}

static json_t *whole(size_t value)
{
    return json_integer((json_int_t)value);
}

static json_t *unless_zero(size_t value)
{
    return value ? whole(value) : json_null();
}

static void put(json_t *object, const char *key, json_t *value)
{
    json_object_set_new(object, key, value ? value : json_null());
}

/* A name from a file need not be UTF-8. */
static json_t *text_of(const char *text)
{
    json_t *valid = json_string(text);
    char *ascii = valid ? NULL : strdup(text);
    for (char *c = ascii; c && *c; c++)
        *c = (char)(*c & 0x80 ? '?' : *c);
    valid = valid ? valid : json_string(ascii);
    free(ascii);
    return valid;
}

static json_t *sentences_of(const vg_sentences *sentences)
{
    json_t *list = json_array();
    for (size_t i = 0; i < sentences->count; i++)
        json_array_append_new(list, text_of(sentences->items[i]));
    return list;
}

static json_t *warnings_of(const vg_finding *findings, size_t count)
{
    json_t *list = sentences_of(&findings->subject->warnings);
    char loss[VG_ROUNDING_TEXT], estimate[VG_ESTIMATE_TEXT];
    for (size_t i = 0; i < count; i++) {
        const vg_diagnosis *d = &findings[i].diagnosis;
        if (vg_curves_describe_rounding(d->curves, d->sequence_count, loss))
            json_array_append_new(list, text_of(loss));
        if ((d->too_close || is_rough(d)) && vg_curves_describe_estimate(&d->typical, 1, estimate))
            json_array_append_new(list, text_of(estimate));
    }
    return list;
}

static json_t *state_of(const vg_state_review *s)
{
    if (s->course == VG_STATE_UNKNOWN)
        return NULL;
    return json_pack("{ss so so so so}", "course", vg_state_course_name(s->course), "largest", real(s->largest),
                     "entry", whole(s->entry), "sequences_drifting", whole(s->sequences_drifting), "overflows_within",
                     unless_zero(s->overflows_within));
}

static json_t *memory_of(const vg_memory_review *r)
{
    if (r->verdict == VG_MEMORY_UNTESTED)
        return NULL;
    return json_pack("{ss ss so so so sb sb}", "verdict", vg_memory_verdict_name(r->verdict), "past",
                     r->past == VG_PAST_CUT ? "cut" : "swapped", "remembered", unless_zero(r->remembered), "forgotten",
                     unless_zero(r->forgotten), "change", real(r->change), "gradient_reaches", r->gradient_reaches,
                     "on_one_output", r->on_one_output);
}

/* The first topic, on one line. */
static json_t *answer_of(const vg_finding *f)
{
    char *text = vg_finding_topic(f, 0);
    for (char *end = text; end && (end = strchr(end, '\n'));)
        *end = end[1] ? ' ' : '\0';
    json_t *answer = json_string(text);
    free(text);
    return answer;
}

static json_t *influence_of(const vg_diagnosis *d)
{
    const vg_influence *r = &d->influence;
    if (!r->bands)
        return NULL;
    json_t *bands = json_array();
    for (size_t band = 0; band < r->bands; band++) {
        json_t *features = json_array();
        for (size_t j = 0; j < r->features; j++)
            json_array_append_new(features, real(r->shares[band * r->features + j]));
        const size_t end = (size_t)1 << band;
        json_array_append_new(bands, json_pack("{so so so so}", "from_lag", whole(end / 2), "to_lag",
                                               whole(min_size(end - 1, r->last_lag)), "weight", real(r->weights[band]),
                                               "features", features));
    }
    return json_pack("{so so so so sb so so}", "tail_from_lag", whole(d->summary.first_lag), "log10_tail_start",
                     real(d->summary.log10_start), "temporal_range", real(r->temporal_range), "half_range",
                     real(r->half_range), "range_settled", r->range_settled, "last_steps", whole(r->last_steps),
                     "bands", bands);
}

static json_t *shares_of(const vg_split *split)
{
    json_t *shares = json_object();
    for (vg_cause cause = 0; cause < VG_CAUSE_COUNT; cause++)
        if (!isnan(split->share[cause]))
            put(shares, vg_cause_name(cause), real(split->share[cause]));
    return shares;
}

static json_t *need_of(const vg_finding *f)
{
    if (!f->need)
        return NULL;
    const vg_reach reach = vg_diagnosis_reach(&f->diagnosis, f->need);
    return json_pack("{so so sb sb sb so so so}", "lag", whole(f->need), "threshold", real(f->diagnosis.need_threshold),
                     "reaches", reach.reaches, "exploded", reach.exploded, "measured", reach.measured, "log10_norm",
                     real(reach.log10_norm), "sequences_long_enough", whole(reach.long_enough), "sequences_reaching",
                     whole(reach.reaching));
}

static json_t *sequences_of(const vg_diagnosis *d)
{
    json_t *sequences = json_pack("{so}", "count", whole(d->sequence_count));
    for (vg_verdict verdict = 0; verdict < VG_VERDICT_COUNT; verdict++)
        put(sequences, vg_verdict_name(verdict), whole(d->verdict_counts[verdict]));
    put(sequences, "shortest_horizon", whole(d->shortest_horizon));
    put(sequences, "longest_horizon", whole(d->longest_horizon));
    return sequences;
}

static json_t *precisions_of(const vg_diagnosis *d)
{
    json_t *precisions = json_object();
    for (vg_precision p = 0; p < VG_PRECISION_COUNT; p++)
        put(precisions, vg_precision_name(p),
            json_pack("{so so}", "underflow_lag", unless_zero(d->ranges[p].underflow), "overflow_lag",
                      unless_zero(d->ranges[p].overflow)));
    return precisions;
}

static json_t *layer_of(const vg_finding *f, size_t layer)
{
    const vg_system_info *info = system_of(f);
    const vg_layer_review *review = &f->diagnosis.layers[layer];
    const vg_layer *weights = layer_weights(info, layer);
    const size_t first = first_signal(info, layer);
    json_t *object = json_object(), *gates = json_object();
    for (size_t gate = 0; gate < VG_MAX_GATES; gate++)
        if (!isnan(review->gate_mean[gate]))
            put(gates, info->signals[first + gate].name, real(review->gate_mean[gate]));
    put(object, "layer", whole(layer_number(f, layer)));
    put(object, "cell", weights ? json_string(vg_cell_name(weights->spec.cell)) : NULL);
    put(object, "rate", real(review->rate));
    put(object, "units", first < info->signal_count ? whole(info->signals[first].units) : NULL);
    put(object, "dead", review->units ? whole(review->dead) : NULL);
    put(object, "saturated", review->units ? whole(review->saturated) : NULL);
    put(object, "flat_share", real(review->flat_share));
    put(object, "gate_means", gates);
    return object;
}

static json_t *layers_of(const vg_finding *f)
{
    json_t *layers = json_array();
    for (size_t l = 0; l < f->diagnosis.layer_count; l++)
        json_array_append_new(layers, layer_of(f, l));
    return layers;
}

static json_t *remedies_of(const vg_diagnosis *d)
{
    json_t *remedies = json_array();
    for (size_t i = 0; i < d->remedy_count; i++) {
        const vg_remedy *remedy = &d->remedies[i];
        const vg_summary *s = &remedy->summary;
        json_array_append_new(remedies,
                              json_pack("{ss so ss sb so sb so so sb}", "change", vg_change_name(remedy->change),
                                        "amount", real(remedy->amount != 0 ? remedy->amount : NAN), "verdict",
                                        vg_verdict_name(s->verdict), "conclusive", s->conclusive, "horizon",
                                        whole(s->horizon), "horizon_open", s->horizon_open, "rate", real(s->rate),
                                        "log10_final_norm", real(remedy->log10_end), "best", i == d->best_remedy));
    }
    return remedies;
}

static void put_measures(json_t *object, const vg_diagnosis *d)
{
    const vg_summary *s = &d->summary;
    put(object, "verdict", json_string(vg_verdict_name(s->verdict)));
    put(object, "conclusive", json_boolean(s->conclusive));
    put(object, "method", json_string(d->typical.log10_shortfall > 0 ? "estimate" : "exact"));
    put(object, "log10_shortfall", real(d->typical.log10_shortfall));
    put(object, "too_close", json_boolean(d->too_close));
    put(object, "stable_factor", real(VG_STABLE_FACTOR));
    put(object, "trend_factor", real(VG_TREND_FACTOR));
    put(object, "block", json_string(vg_block_name(d->typical.block)));
    put(object, "steps", whole(d->typical.max_lag));
    put(object, "log10_final_norm", real(d->typical.log10_norm[d->typical.max_lag]));
    put(object, "log10_change", real(s->log10_change));
    put(object, "zero_lag", unless_zero(d->zero_lag));
    put(object, "horizon", whole(s->horizon));
    put(object, "horizon_open", json_boolean(s->horizon_open));
    put(object, "expected_horizon", unless_zero(d->expected_horizon));
    put(object, "threshold", real(d->threshold));
    put(object, "rate", real(s->rate));
    put(object, "rate_interval", json_pack("[oo]", real(s->rate_low), real(s->rate_high)));
    put(object, "rate_from_lag", whole(s->rate_from));
    put(object, "peak",
        json_pack("{sb so so}", "transient", s->transient, "lag", whole(s->peak_lag), "log10_norm",
                  real(s->log10_peak)));
    put(object, "spectral_radius", real(d->curves->spectral_radius));
    put(object, "largest_singular_value", real(d->curves->largest_singular_value));
    put(object, "sequences", sequences_of(d));
    put(object, "precision", precisions_of(d));
    put(object, "truncation", unless_zero(d->truncation));
    put(object, "truncation_change", real(d->truncation_change));
}

static json_t *head_of(const vg_head_scales *head)
{
    return json_pack("{so so so so so so so sb}", "time_scale", real(head->time_scale), "step", real(head->step),
                     "rate", real(head->rate), "mean_lag", real(head->recall.mean_lag), "far", real(head->recall.far),
                     "size", real(head->size), "growth", real(head->growth), "accumulates", head->accumulates);
}

static json_t *scales_of(const vg_time_scales *r)
{
    if (!r->layer_count)
        return NULL;
    json_t *layers = json_array();
    for (const vg_layer_scales *layer = r->layers; layer < r->layers + r->layer_count; layer++) {
        json_t *heads = json_array(), *quantiles = json_array();
        for (size_t h = 0; h < layer->head_count; h++)
            json_array_append_new(heads, head_of(&layer->heads[h]));
        for (size_t i = 0; i < VG_SCALE_QUANTILES; i++)
            json_array_append_new(quantiles, real(layer->quantiles[i]));
        json_array_append_new(layers,
                              json_pack("{so so so so so so so so so so so so}", "layer", whole(layer->layer),
                                        "quantiles", quantiles, "step", real(layer->step), "rate", real(layer->rate),
                                        "modes", whole(layer->modes), "lasting", whole(layer->lasting), "reaching",
                                        r->need ? whole(layer->reaching) : json_null(), "accumulating",
                                        whole(layer->accumulating), "mean_lag", real(layer->recall.mean_lag), "far",
                                        real(layer->recall.far), "growth", real(layer->growth), "heads", heads));
    }
    return json_pack("{so so so}", "steps", whole(r->steps), "far_lag", whole(r->far_lag), "layers", layers);
}

static json_t *object_of(const vg_finding *f)
{
    const vg_diagnosis *d = &f->diagnosis;
    json_t *object = json_object();
    put(object, "part", text_of(f->subject->parts[f->part].name));
    put(object, "answer", answer_of(f));
    put(object, "memory", memory_of(&d->memory));
    put_measures(object, d);
    put(object, "on_noise", json_boolean(f->subject->on_noise));
    put(object, "influence", influence_of(d));
    put(object, "time_scales", scales_of(&f->scales));
    put(object, "state", state_of(&d->state));
    put(object, "need", need_of(f));
    put(object, "cause", json_string(vg_cause_name(d->cause)));
    put(object, "shares", shares_of(&d->split));
    put(object, "early",
        json_pack("{sb so so}", "decides", d->decided_early, "rate", real(d->early.rate), "shares",
                  shares_of(&d->early)));
    put(object, "split_layer", d->layer_count ? whole(layer_number(f, d->split_layer)) : NULL);
    put(object, "layers", layers_of(f));
    put(object, "remedies", remedies_of(d));
    put(object, "remedy_sequences", whole(d->remedy_sequences));
    return object;
}

char *vg_findings_json(const vg_finding *findings, size_t count)
{
    json_t *root = object_of(vg_findings_worst(findings, count)), *parts = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(parts, object_of(&findings[i]));
    put(root, "parts", parts);
    put(root, "assumptions", sentences_of(&findings->subject->assumptions));
    put(root, "warnings", warnings_of(findings, count));
    put(root, "version", json_string(VG_VERSION));
    char *text = json_dumps(root, JSON_INDENT(2) | JSON_REAL_PRECISION(15));
    json_decref(root);
    return text;
}

/* A finding in words. The terminal and the report show the same ones. */
#ifndef DIAGNOSE_WORDS_WORDS_H
#define DIAGNOSE_WORDS_WORDS_H

#include <stdio.h>

#include "diagnose/diagnosis.h"
#include "vegrad/finding.h"

/* Writes lines as vg_finding_topic gives them. */
typedef void topic_writer(FILE *file, const vg_finding *f);

/* answer.c: for a newcomer */
topic_writer write_answer, write_terms;
/* curve.c: what the curve does */
topic_writer write_verdict, write_need, write_horizon, write_rate, write_peak, write_range, write_features;
topic_writer write_precision;
/* cause.c: why, and what to do about it */
topic_writer write_cause, write_state, write_units, write_remedies, write_truncation;
/* time_scales.c: the layers and heads of a stack */
topic_writer write_scales, write_recall, write_growth;

/* layout.c: lays out such lines under a label, and frees them. False if they are NULL. */
bool print_labelled(FILE *file, const char *label, char *text);
void print_part_name(FILE *file, const vg_subject *subject, size_t part);
/* Closes a stream from open_memstream, and returns the `text` that it was given; NULL unless that is complete. */
char *close_text(FILE *file, char *const *text, bool complete);

/* 10^log10_value at any magnitude, with three digits, or as few as rounding has left. */
const char *size_text(double log10_value, double uncertainty, char text[VG_PHRASE_TEXT]);
#define ROUGH_SIZE_OF(log10_value, uncertainty) size_text(log10_value, uncertainty, (char[VG_PHRASE_TEXT]){0})
#define SIZE_OF(log10_value) ROUGH_SIZE_OF(log10_value, 0)

/* Three decimals, or more where a small rate needs them. */
int decimals_for(double rate);
/* So that rounding noise does not print as -0.000. */
double shown(double value, int decimals);

static inline const vg_system_info *system_of(const vg_finding *f)
{
    return vg_system_describe(f->subject->parts[f->part].system);
}

/* Whether the estimate was stopped short of its usual tolerance, as on a very large model. */
static inline bool is_rough(const vg_diagnosis *d)
{
    return d->typical.log10_shortfall > VG_ESTIMATE_TOLERANCE;
}

/* As the user counts it: a network's level. */
static inline size_t layer_number(const vg_finding *f, size_t layer)
{
    const vg_layer *weights = layer_weights(system_of(f), layer);
    return weights ? weights->spec.level : layer;
}

/* The index of a layer's first signal, from which its review counts the gates. */
static inline size_t first_signal(const vg_system_info *info, size_t layer)
{
    size_t index = 0;
    while (index < info->signal_count && info->signals[index].layer != layer)
        index++;
    return index;
}

#endif

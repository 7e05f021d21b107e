/* A stack's time scales in words, in the terms that its kind declares. */
#include <math.h>

#include "cells/blocks/stack.h"
#include "diagnose/words/words.h"
#include "io/text.h"

enum { MOST_NAMED = 3 };

typedef struct {
    const vg_layer_scales *layer;
    const vg_head_scales *head;
} place;

typedef double merit(const vg_head_scales *head);

static double by_far(const vg_head_scales *head)
{
    return head->recall.far;
}

static double by_time_scale(const vg_head_scales *head)
{
    return head->time_scale;
}

static double by_accumulated(const vg_head_scales *head)
{
    return head->accumulates ? head->size : 0;
}

/* The head with the highest merit that is under `below` and above 0. It is NULL if there is none. */
static place best(const vg_time_scales *r, merit *of, double below)
{
    place found = {0};
    for (const vg_layer_scales *layer = r->layers; layer < r->layers + r->layer_count; layer++)
        for (const vg_head_scales *head = layer->heads; head < layer->heads + layer->head_count; head++)
            if (of(head) > (found.head ? of(found.head) : 0) && !(of(head) >= below))
                found = (place){layer, head};
    return found;
}

static const stack_kind *kind_of(const vg_finding *f)
{
    return f->subject->stack->kind;
}

static void print_place(FILE *file, const vg_finding *f, place at)
{
    fprintf(file, "%s %td of layer %zu", kind_of(f)->head_name, at.head - at.layer->heads, at.layer->layer);
}

static void print_steps(FILE *file, double steps)
{
    fprintf(file, steps >= 100 && steps < 1e7 ? "%.0f" : "%.3g", steps);
}

static void print_terms(FILE *file, const vg_finding *f, double step, double rate)
{
    const stack_kind *kind = kind_of(f);
    if (kind->step_name)
        fprintf(file, "%s averages %.3g%s", kind->step_name, step, kind->rate_name ? " and " : "");
    if (kind->rate_name)
        fprintf(file, "%s is %.3g", kind->rate_name, rate);
}

static void print_row(FILE *file, const vg_time_scales *r, const vg_layer_scales *layer)
{
    fprintf(file, "%zu\t", layer->layer);
    for (size_t i = 1; i < VG_SCALE_QUANTILES; i++) {
        print_steps(file, layer->quantiles[i]);
        fputc('\t', file);
    }
    if (r->need)
        fprintf(file, "%zu\t", layer->reaching);
    print_steps(file, isnan(layer->recall.mean_lag) ? 0 : layer->recall.mean_lag);
    fprintf(file, "\t%.2g\t%.2g\n", layer->recall.far, isnan(layer->growth) ? 1 : layer->growth);
}

static void print_need(FILE *file, const vg_finding *f, place slowest)
{
    const vg_time_scales *r = &f->scales;
    size_t reaching = 0, modes = 0;
    for (size_t l = 0; l < r->layer_count; l++) {
        reaching += r->layers[l].reaching;
        modes += r->layers[l].modes;
    }
    if (reaching)
        fprintf(file, " Of the %zu modes, %zu last%s the %zu steps that you need.", modes, reaching,
                reaching == 1 ? "s" : "", r->need);
    else
        fprintf(file, " No mode lasts the %zu steps that you need. For that one to, %s by about %.2g.", r->need,
                kind_of(f)->lever, log((double)r->need / slowest.head->time_scale));
}

void write_scales(FILE *file, const vg_finding *f)
{
    const vg_time_scales *r = &f->scales;
    const place slowest = best(r, by_time_scale, NAN);
    if (!slowest.head)
        return;
    fprintf(file,
            "A mode of the state falls to 1/e in its time scale. Each layer's own recurrence recalls a mean lag; "
            "\"far\" is the share of its output from %zu or more steps back, and \"growth\" is its state's, from the "
            "first quarter of the input to the last.\n",
            r->far_lag);
    fprintf(file, "layer\ttime scales: 10%%\tmedian\t90%%\tlongest\t%smean lag\tfar\tgrowth\n",
            r->need ? "reaching\t" : "");
    for (size_t l = 0; l < r->layer_count; l++)
        print_row(file, r, &r->layers[l]);
    fputs("The slowest mode is in ", file);
    print_place(file, f, slowest);
    fputs(", where ", file);
    print_terms(file, f, slowest.head->step, slowest.head->rate);
    fputs(". At that layer's median, ", file);
    print_terms(file, f, slowest.layer->step, slowest.layer->rate);
    fputc('.', file);
    if (r->need)
        print_need(file, f, slowest);
    fputc('\n', file);
}

void write_recall(FILE *file, const vg_finding *f)
{
    const vg_time_scales *r = &f->scales;
    place at = best(r, by_far, NAN);
    if (!at.head)
        return;
    double squares = 0;
    size_t heads = 0;
    for (size_t l = 0; l < r->layer_count; l++) {
        squares += pow(r->layers[l].recall.far, 2);
        heads += r->layers[l].head_count;
    }
    fprintf(file, "Of the %zu %s%s, these bring the most from %zu or more steps back:\n", heads, kind_of(f)->head_name,
            plural(heads), r->far_lag);
    for (size_t i = 0; i < MOST_NAMED && at.head; i++, at = best(r, by_far, at.head->recall.far)) {
        print_place(file, f, at);
        fprintf(file, "\t%.0f%%\ttime scale ", 100 * pow(at.head->recall.far, 2) / squares);
        print_steps(file, at.head->time_scale);
        fputs("; ", file);
        print_terms(file, f, at.head->step, at.head->rate);
        fputc('\n', file);
    }
}

void write_growth(FILE *file, const vg_finding *f)
{
    const vg_time_scales *r = &f->scales;
    size_t lasting = 0, accumulating = 0;
    for (size_t l = 0; l < r->layer_count; l++) {
        lasting += r->layers[l].lasting;
        accumulating += r->layers[l].accumulating;
    }
    if (!lasting) {
        if (r->layer_count)
            fprintf(file, "Every mode forgets within the %zu steps of the input.\n", r->steps);
        return;
    }
    fprintf(file, "%zu mode%s not forget within the %zu steps of the input. ", lasting, lasting == 1 ? " does" : "s do",
            r->steps);
    const place at = best(r, by_accumulated, NAN);
    if (!at.head) {
        fputs("No state with such a mode grows all along it.\n", file);
        return;
    }
    fprintf(file, "The state of %zu %s%s grows all along it. The largest is ", accumulating, kind_of(f)->head_name,
            plural(accumulating));
    print_place(file, f, at);
    fprintf(file, ", which grows %.2g times to %.3g, and may go on for about ", at.head->growth, at.head->size);
    print_steps(file, at.head->time_scale);
    fputs(" steps. A model that was trained on shorter input has not seen such states.\n", file);
}

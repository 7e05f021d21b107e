/* Reruns the user's input on changed copies of the network. */
#include <math.h>

#include "base/memory.h"
#include "diagnose/diagnosis.h"
#include "diagnose/verdict/summary.h"
#include "flow/curve.h"

enum { CHANGES_TRIED = 7 };

_Static_assert((int)CHANGES_TRIED < (int)VG_MAX_REMEDIES, "there is room for every change, and for none");

/* In a wider gated cell, its SVDs would take longer than all the other changes. */
enum { WIDEST_ORTHOGONAL = 512 };
/* With more weights than this, the changed copies are made only as they are needed. */
enum { MANY_WEIGHTS = 1 << 20 };
/* Decades. A remedy's estimate only has to tell it from the others. */
#define REMEDY_TOLERANCE 0.3

/* The factor that would cancel the rate if the slopes stayed as they are, to two decimals. */
static double cancelling_factor(double rate)
{
    return round(100 * fmin(fmax(exp(-rate), 0.1), 4)) / 100;
}

static size_t propose(const analysis *a, const vg_diagnosis *d, vg_remedy *changes)
{
    const vg_layer *layer = layer_weights(a->info, d->split_layer);
    const bool explodes = d->summary.verdict == VG_STABLE ? d->summary.trend > 0 : d->summary.verdict == VG_EXPLODING;
    const bool gated = find_signal(a->info, d->split_layer, VG_ROLE_KEEP) < a->info->signal_count;
    size_t count = 0;
    if (gated) {
        changes[count++] = (vg_remedy){.change = VG_CHANGE_GATE_BIAS, .amount = 1};
        changes[count++] = (vg_remedy){.change = VG_CHANGE_GATE_BIAS, .amount = 3};
    }
    if (layer->w_hh && gated) {
        changes[count++] = (vg_remedy){.change = VG_CHANGE_WEIGHTS, .amount = explodes ? 0.5 : 2};
    } else if (layer->w_hh) {
        const double factor = cancelling_factor(vg_diagnosis_split(d)->rate);
        changes[count++] = (vg_remedy){.change = VG_CHANGE_RADIUS, .amount = 1};
        if (factor != 1 && !d->zero_lag) { /* the slopes move against the change, so also try it twice over */
            changes[count++] = (vg_remedy){.change = VG_CHANGE_WEIGHTS, .amount = factor};
            changes[count++] = (vg_remedy){.change = VG_CHANGE_WEIGHTS, .amount = round(100 * factor * factor) / 100};
        }
    }
    if (layer->w_hh && !(gated && layer->spec.hidden > WIDEST_ORTHOGONAL))
        changes[count++] = (vg_remedy){.change = VG_CHANGE_ORTHOGONAL};
    if ((layer->spec.activation != VG_LINEAR || gated) && d->state.course != VG_STATE_FIXED) /* or it is ignored */
        changes[count++] = (vg_remedy){.change = VG_CHANGE_INPUT, .amount = explodes ? 3 : 0.1};
    if (!explodes && d->layers[0].flat_share > 0.7) /* perhaps the input was never scaled */
        changes[count++] = (vg_remedy){.change = VG_CHANGE_INPUT, .amount = 0.01};
    return count;
}

/* A changed copy of the network. */
typedef struct {
    vg_network *network;
    vg_system *system;                    /* NULL where the change cannot be made */
    double radius;                        /* of a linear one */
    vg_curve curves[VG_REMEDY_SEQUENCES]; /* empty where the state overflows */
} trial;

/* Every change on every sequence of the sample is a job of its own. */
typedef struct {
    const analysis *a;
    bool linear;
    size_t need, sampled, count;
    size_t first;       /* of the changes in hand */
    vg_change favoured; /* the repair of an untrained network, or VG_CHANGE_COUNT */
    vg_remedy changes[CHANGES_TRIED];
    trial each[CHANGES_TRIED];
    vg_curve_options pass;
    meter progress;
} trials;

static size_t sequence_of(const trials *t, size_t sample)
{
    return evenly_spaced(sample, t->sampled, t->a->count);
}

static vg_status make_change(void *context, size_t index, vg_error *error)
{
    trials *t = context;
    index += t->first;
    trial *own = &t->each[index];
    const vg_recurrence recurrence = t->a->info->recurrence;
    vg_status status = vg_network_copy(t->a->info->network, &own->network, error);
    if (!status)
        status = vg_network_change(own->network, recurrence, t->changes[index].change, t->changes[index].amount, error);
    if (!status && t->linear)
        status = vg_layer_leaky_radius(&own->network->layers[recurrence.first], &own->radius, error);
    if (!status)
        status = vg_system_from_network(own->network, recurrence, &own->system, error);
    return status == VG_BAD_DATA ? VG_OK : status; /* W_hh has no radius to rescale, or a weight overflows */
}

static vg_status rerun(void *context, size_t index, vg_error *error)
{
    trials *t = context;
    trial *own = &t->each[t->first + index / t->sampled];
    vg_curve *curve = &own->curves[index % t->sampled];
    const size_t sequence = sequence_of(t, index % t->sampled);
    if (!own->system)
        return VG_OK;
    vg_trajectory *trajectory;
    vg_status status = vg_system_run(own->system, &t->a->inputs[sequence], &trajectory, error);
    if (!status)
        status = measure_curve(trajectory, &t->pass, &t->progress, curve, error);
    vg_trajectory_free(trajectory);
    vg_curve_skip_padding(curve, own->system, t->a->inputs[sequence].steps, padding_of(t->a, sequence));
    curve->linear = t->linear;
    curve->spectral_radius = own->radius;
    return status == VG_NUMERICAL ? VG_OK : status;
}

static bool blows_up(const vg_summary *s)
{
    return s->verdict == VG_EXPLODING || s->log10_peak - s->log10_start > log10(VG_STABLE_FACTOR);
}

/* Not to explode comes first, and then to reach the lag needed. Of two that do, the repair learns more often. Then come
 * the horizon, a stable verdict, a sure one, and to end clearly nearer to the start. */
static bool is_better(const trials *t, const vg_remedy *remedy, const vg_remedy *other)
{
    const vg_summary *a = &remedy->summary, *b = &other->summary;
    if (blows_up(a) || blows_up(b))
        return !blows_up(a);
    if (remedy->reaches != other->reaches)
        return remedy->reaches;
    if (remedy->reaches && (remedy->change == t->favoured || other->change == t->favoured))
        return remedy->change == t->favoured;
    if (a->horizon != b->horizon)
        return a->horizon > b->horizon;
    if (a->verdict != b->verdict)
        return a->verdict == VG_STABLE;
    if (a->verdict == VG_STABLE && a->conclusive != b->conclusive)
        return a->conclusive;
    return a->horizon_open && fabs(a->log10_change) < fabs(b->log10_change) - log10(2);
}

/* Leaves out a change that lacks any of its curves. */
static vg_status add_remedy(const trials *t, vg_diagnosis *d, vg_remedy remedy, const vg_curve *curves, vg_error *error)
{
    for (size_t i = 0; i < d->remedy_sequences; i++)
        if (!curves[i].log10_norm)
            return VG_OK;
    vg_curve typical;
    const vg_status status =
        summarize_batch(curves, d->remedy_sequences, d->threshold, &typical, &remedy.summary, error);
    if (status)
        return status;
    remedy.log10_end = typical.log10_norm[typical.max_lag];
    remedy.uncertainty = typical.uncertainty[typical.max_lag];
    remedy.reaches = typical_reach(&typical, &remedy.summary, d->need_threshold, t->need).reaches;
    vg_curve_free(&typical);
    if (d->remedy_count && is_better(t, &remedy, &d->remedies[d->best_remedy]))
        d->best_remedy = d->remedy_count;
    d->remedies[d->remedy_count++] = remedy;
    return VG_OK;
}

static vg_status choose_changes(trials *t, const vg_diagnosis *d, vg_error *error)
{
    t->count = propose(t->a, d, t->changes);
    vg_remedy repair;
    bool trained;
    const vg_status status = propose_repair(t->a, t->need, &repair, &trained, error);
    if (!status && repair.change != VG_CHANGE_NONE)
        t->changes[t->count++] = repair;
    t->favoured = !status && !trained && repair.change != VG_CHANGE_NONE ? repair.change : VG_CHANGE_COUNT;
    return status;
}

static vg_status run_changes(trials *t, vg_error *error)
{
    const size_t threads = t->pass.threads, for_every_thread = (vg_thread_count(threads) + t->sampled - 1) / t->sampled;
    const size_t at_once = t->a->info->network->parameter_count > MANY_WEIGHTS ? for_every_thread : t->count;
    vg_status status = VG_OK;
    for (; !status && t->first < t->count; t->first += at_once) {
        const size_t count = min_size(at_once, t->count - t->first);
        if (!(status = vg_parallel_for(threads, count, make_change, t, error)))
            status = vg_parallel_for(threads, count * t->sampled, rerun, t, error);
        for (trial *own = t->each + t->first; own < t->each + t->first + count; own++) {
            vg_system_free(own->system);
            vg_network_free(own->network);
        }
    }
    return status;
}

vg_status try_remedies(analysis *a, vg_diagnosis *d, vg_error *error)
{
    trials t = {.a = a,
                .linear = d->typical.linear,
                .need = a->options->need ? a->options->need : max_size(d->typical.max_lag, 1),
                .sampled = min_size(a->count, VG_REMEDY_SEQUENCES),
                .pass = begin_pass(a, remedy_passes(a))};
    vg_status status = choose_changes(&t, d, error);
    if (status)
        return status;
    t.progress.progress = t.pass.progress;
    vg_curve unchanged[VG_REMEDY_SEQUENCES] = {0}; /* views of the diagnosis's curves */
    for (size_t i = 0; i < t.sampled; i++) {
        unchanged[i] = d->curves[sequence_of(&t, i)];
        t.progress.total += (double)(t.count * a->inputs[sequence_of(&t, i)].steps);
    }
    d->remedy_sequences = t.sampled;

    t.pass.tolerance = REMEDY_TOLERANCE;
    status = run_changes(&t, error);
    if (!status)
        status = add_remedy(&t, d, (vg_remedy){.change = VG_CHANGE_NONE}, unchanged, error);
    for (size_t change = 0; change < t.count; change++) {
        if (!status)
            status = add_remedy(&t, d, t.changes[change], t.each[change].curves, error);
        for (size_t i = 0; i < t.sampled; i++)
            vg_curve_free(&t.each[change].curves[i]);
    }
    return status;
}

double remedy_passes(const analysis *a)
{
    const double sampled = (double)min_size(a->count, VG_REMEDY_SEQUENCES) / (double)a->count;
    return a->options->without_remedies || !a->info->network ? 0 : CHANGES_TRIED * sampled;
}

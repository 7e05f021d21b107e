/* Why the gradient does what it does, and what to do about it, in words. */
#include <math.h>

#include "diagnose/verdict/summary.h"
#include "diagnose/words/words.h"
#include "io/text.h"
#include "vegrad/memory.h"

/* The index of the split layer's gate that keeps, or signal_count. */
static size_t keep_gate(const vg_finding *f)
{
    return find_signal(system_of(f), f->diagnosis.split_layer, VG_ROLE_KEEP);
}

static const char *keep_gate_name(const vg_finding *f)
{
    return keep_gate(f) < system_of(f)->signal_count ? system_of(f)->signals[keep_gate(f)].name : "keep";
}

const char *vg_cause_phrase(const vg_finding *f, vg_cause cause, char text[VG_PHRASE_TEXT])
{
    static const char *const phrases[VG_CAUSE_COUNT] = {[VG_CAUSE_STEPS] = "step size",
                                                        [VG_CAUSE_OTHER_PATHS] = "other paths",
                                                        [VG_CAUSE_LAYERS] = "other layers",
                                                        [VG_CAUSE_DETACHED] = "detached state"};
    if (cause == VG_CAUSE_GATE)
        snprintf(text, VG_PHRASE_TEXT, "%s gate", keep_gate_name(f));
    else
        snprintf(text, VG_PHRASE_TEXT, "%s", phrases[cause] ? phrases[cause] : vg_cause_name(cause));
    return text;
}

const char *vg_remedy_phrase(const vg_finding *f, const vg_remedy *remedy, char text[VG_PHRASE_TEXT])
{
    switch (remedy->change) {
    case VG_CHANGE_RADIUS:
        snprintf(text, VG_PHRASE_TEXT, "W_hh at radius %g", remedy->amount);
        break;
    case VG_CHANGE_WEIGHTS:
    case VG_CHANGE_INPUT:
        snprintf(text, VG_PHRASE_TEXT, "%s x %g", remedy->change == VG_CHANGE_INPUT ? "input" : "W_hh", remedy->amount);
        break;
    case VG_CHANGE_GATE_BIAS:
        snprintf(text, VG_PHRASE_TEXT, "%s bias %+g", keep_gate_name(f), remedy->amount);
        break;
    case VG_CHANGE_CHRONO:
        snprintf(text, VG_PHRASE_TEXT, "chrono %g", remedy->amount);
        break;
    case VG_CHANGE_ROTATION:
        snprintf(text, VG_PHRASE_TEXT, "rotation, input x %g", remedy->amount);
        break;
    default:
        snprintf(text, VG_PHRASE_TEXT, "%s", remedy->change == VG_CHANGE_ORTHOGONAL ? "W_hh orthogonal" : "unchanged");
    }
    return text;
}

static void explain_share(FILE *file, const vg_finding *f, vg_cause cause, double share)
{
    static const char *const meanings[VG_CAUSE_COUNT] = {
        [VG_CAUSE_WEIGHTS] = "W_hh, if every slope were 1",
        [VG_CAUSE_SATURATION] = "slopes below 1",
        [VG_CAUSE_STEPS] = "how each step alone scales the gradient",
        [VG_CAUSE_MISALIGNMENT] = "how successive steps line up",
        [VG_CAUSE_OTHER_PATHS] = "through the weights and other gates",
        [VG_CAUSE_LAYERS] = "the whole stack against this layer",
    };
    const vg_diagnosis *d = &f->diagnosis;
    if (cause == VG_CAUSE_GATE) {
        const size_t gate = keep_gate(f) - first_signal(system_of(f), d->split_layer);
        if (gate < VG_MAX_GATES)
            fprintf(file, "mean %.3f; ", d->layers[d->split_layer].gate_mean[gate]);
        fprintf(file, "%.3f where the gradient flows", exp(share));
    } else {
        fputs(meanings[cause], file);
    }
    if (cause == VG_CAUSE_WEIGHTS && !isnan(d->curves->spectral_radius))
        fprintf(file, " (radius %.3g)", d->curves->spectral_radius);
}

static const char *why_zero(vg_cause cause)
{
    switch (cause) {
    case VG_CAUSE_WEIGHTS:
        return "That power of W_hh is zero.";
    case VG_CAUSE_SATURATION:
        return "Every path meets a unit whose slope is zero, such as a ReLU that is off.";
    case VG_CAUSE_STEPS:
        return "One of the Jacobians is zero.";
    case VG_CAUSE_GATE:
        return "Shut gates cut every path.";
    case VG_CAUSE_LAYERS:
        return "The layers that keep a memory are cut off from the output.";
    default:
        return "What one step passes on, the next one drops.";
    }
}

/* A whole model has no cause of its own, but its recurrent parts have. */
static void point_to_parts(FILE *file, const vg_subject *it)
{
    const size_t count = it->graph && !it->network && !it->open_network ? vg_model_part_count(it->model) : 0;
    if (count)
        fprintf(file, "For the cause in a recurrent part, and remedies, give --select %s%s.\n",
                vg_model_part(it->model, 0)->name, count > 1 ? ", or another part that `vegrad inspect` lists" : "");
}

/* Of an exact zero, in a model whose cells vegrad does not know. */
static void write_dead_end(FILE *file, const vg_diagnosis *d, bool is_explained)
{
    if (d->cause == VG_CAUSE_DETACHED)
        fputs("The model detaches its state from the graph, as truncated BPTT does. To learn from further back, detach "
              "it less often.\n",
              file);
    else if (d->memory.remembered >= d->zero_lag)
        fputs("Older inputs still move the output, but pass no gradient. The state may be detached from the graph "
              "(detach, stop_gradient), or go through a step with no slope, such as rounding.\n",
              file);
    else if (!is_explained)
        fputs("Every path ends there: the model's window may end, or its state be reset, or detached from the graph.\n",
              file);
}

void write_cause(FILE *file, const vg_finding *f)
{
    point_to_parts(file, f->subject);
    const vg_diagnosis *d = &f->diagnosis;
    const vg_split *split = vg_diagnosis_split(&f->diagnosis);
    bool has_shares = false;
    for (vg_cause cause = 0; cause < VG_CAUSE_COUNT; cause++) {
        has_shares |= !isnan(split->share[cause]);
        if (split->share[cause] == -INFINITY)
            fprintf(file, "%s\n", why_zero(cause));
    }
    if (d->zero_lag && system_of(f)->inputs && !system_of(f)->network)
        write_dead_end(file, d, has_shares);
    if (!has_shares || !isfinite(split->rate))
        return;
    const int decimals = decimals_for(split->rate);
    if (d->layer_count > 1)
        fprintf(file, "%s layer %zu. ",
                isnan(split->share[VG_CAUSE_LAYERS]) ? "This block lies in" : "The gradient lasts longest in",
                layer_number(f, d->split_layer));
    if (d->decided_early)
        fprintf(file, "Most of the change comes by lag %zu, at %+.*f nats a step. Its shares:\n", split->to, decimals,
                split->rate);
    else
        fputs("Shares of the rate, in nats:\n", file);
    for (vg_cause cause = 0; cause < VG_CAUSE_COUNT; cause++)
        if (!isnan(split->share[cause])) {
            fprintf(file, "%s\t%+.*f\t", vg_cause_phrase(f, cause, (char[VG_PHRASE_TEXT]){0}), decimals,
                    shown(split->share[cause], decimals));
            explain_share(file, f, cause, split->share[cause]);
            fputc('\n', file);
        }
}

void write_state(FILE *file, const vg_finding *f)
{
    const vg_state_review *s = &f->diagnosis.state;
    const vg_slice memory = system_of(f)->memory;
    if (s->course == VG_STATE_UNKNOWN)
        return;
    if (s->course == VG_STATE_FIXED) {
        fputs("It never leaves the fixed point where it starts, so all this holds for that point alone.\n", file);
        return;
    }
    if (s->overflows_within)
        fprintf(file, "It overflows within %zu steps, so all this is about the first %zu.", s->overflows_within,
                s->overflows_within / 2);
    else if (isinf(s->largest))
        fputs("It overflows.", file);
    else if (s->entry >= memory.first && s->entry < memory.first + memory.size)
        fprintf(file, "The cell state of unit %zu reaches %.4g.", s->entry - memory.first, s->largest);
    else
        fprintf(file, "Its largest entry reaches %.4g.", s->largest);
    if (s->sequences_drifting && s->course != VG_STATE_OVERFLOWS && f->diagnosis.sequence_count > 1)
        fprintf(file, " It drifts, growing all along, in %zu of the %zu sequences.", s->sequences_drifting,
                f->diagnosis.sequence_count);
    else if (s->sequences_drifting && s->course != VG_STATE_OVERFLOWS)
        fputs(" It drifts: it grows all along the sequence.", file);
    if (s->course >= VG_STATE_DRIFTS)
        fputs(" Clipping the gradient is no remedy for that: make the state decay, normalise it, or reset it.", file);
    fputc('\n', file);
}

void write_units(FILE *file, const vg_finding *f)
{
    const vg_diagnosis *d = &f->diagnosis;
    for (size_t l = 0; l < d->layer_count; l++) {
        const vg_layer_review *review = &d->layers[l];
        const vg_layer *weights = layer_weights(system_of(f), l);
        if (!review->units || (weights && weights->spec.activation == VG_LINEAR))
            continue;
        if (d->layer_count > 1)
            fprintf(file, "Layer %zu: ", layer_number(f, l));
        fprintf(file, "%zu dead and %zu saturated, of %zu; %s is flat %.0f%% of the time.\n", review->dead,
                review->saturated, review->units,
                weights ? vg_activation_name(weights->spec.activation) : "the activation", 100 * review->flat_share);
    }
}

void write_remedies(FILE *file, const vg_finding *f)
{
    const vg_diagnosis *d = &f->diagnosis;
    if (!d->remedy_count)
        return;
    if (d->remedy_sequences < d->sequence_count)
        fprintf(file, "Rerun on %zu of the %zu sequences:\n", d->remedy_sequences, d->sequence_count);
    else
        fputs("Rerun on the same input:\n", file);
    for (size_t i = 0; i < d->remedy_count; i++) {
        const vg_summary *s = &d->remedies[i].summary;
        fprintf(file, "%s\thorizon %zu%s\tends at %s\t%s%s\n",
                vg_remedy_phrase(f, &d->remedies[i], (char[VG_PHRASE_TEXT]){0}), s->horizon, s->horizon_open ? "+" : "",
                ROUGH_SIZE_OF(d->remedies[i].log10_end, d->remedies[i].uncertainty), vg_verdict_phrase(s),
                i && i == d->best_remedy ? " (best)" : "");
    }
    fputs(d->best_remedy ? "Each changes the trained function: use one as a start for more training.\n"
                         : "None of these helps, and each changes the trained function.\n",
          file);
    const vg_remedy *last = &d->remedies[d->remedy_count - 1];
    if (last->reaches && (last->change == VG_CHANGE_CHRONO || last->change == VG_CHANGE_ROTATION))
        fprintf(file,
                "`vegrad repair --need %zu` makes the last change; in a trained model, to as few units as will do.\n",
                f->need ? f->need : d->typical.max_lag);
}

static void write_cut(FILE *file, const vg_diagnosis *d)
{
    fprintf(file, "Truncating it at %zu step%s keeps 99%% of the norm, summed over lags.", d->truncation,
            plural(d->truncation));
    if (d->truncation_change >= VG_UNCHANGED)
        fprintf(file,
                " Carry the state across each cut: on so few steps alone, the output moves by %.0f%% of its spread.",
                100 * fmin(d->truncation_change, 99.99));
    fputc('\n', file);
}

void write_truncation(FILE *file, const vg_finding *f)
{
    const vg_diagnosis *d = &f->diagnosis;
    const size_t steps = d->truncation;
    const bool explodes = d->summary.verdict == VG_EXPLODING;
    if (d->typical.block == VG_BLOCK_INPUT || (explodes && d->state.course >= VG_STATE_DRIFTS))
        return;
    if (steps && steps < f->need)
        fprintf(file,
                "%sNo gradient crosses a cut, so avoid one below the %zu steps that you need. A truncated network can "
                "still learn to latch, but less surely.\n",
                explodes ? "Clip the gradient. " : "", f->need);
    else if (explodes && steps)
        fprintf(file, "Clip the gradient, or truncate at %zu step%s, before the norm passes %g.\n", steps,
                plural(steps), VG_STABLE_FACTOR);
    else if (explodes && growth_may_pass(&d->summary))
        fputs("Growth this small may still pass. Measure longer sequences before you act on it.\n", file);
    else if (explodes)
        fputs("Clip the gradient.\n", file);
    else if (steps)
        write_cut(file, d);
    else
        fputs("The gradient still counts where the curve ends, so any truncation drops some of it.\n", file);
}

/* The plain answer that leads a finding, and the terms that the rest of it uses. */
#include <math.h>

#include "diagnose/verdict/summary.h"
#include "diagnose/words/words.h"
#include "io/text.h"

static void write_evidence(FILE *file, const vg_memory_review *r)
{
    fprintf(file, " %s all before the last %zu step%s moves its output by ",
            r->past == VG_PAST_CUT ? "Cutting off" : "Swapping", r->remembered, plural(r->remembered));
    if (r->change < 1)
        fprintf(file, "%.0f%% of its usual spread.", 100 * r->change);
    else
        fputs("more than its usual spread.", file);
}

static void write_forgetting(FILE *file, const vg_finding *f)
{
    const vg_diagnosis *d = &f->diagnosis;
    const vg_memory_review *r = &d->memory;
    const vg_reach reach = vg_diagnosis_reach(d, f->need);
    fprintf(file, "forgets: what lies more than %zu step%s back moves its output by under %g%% of its usual spread.",
            r->forgotten, plural(r->forgotten), 100 * VG_REMEMBERED);
    if (r->remembered && r->remembered + 1 < r->forgotten)
        fprintf(file, " At %zu step%s, the past still counts.", r->remembered, plural(r->remembered));
    if (!f->need && d->summary.horizon_open && d->summary.verdict != VG_EXPLODING)
        fputs(" The gradient still reaches the input's start, so training may teach it a longer memory.", file);
    else if (!f->need)
        fputs(" That is a fault only if your task needs a longer memory: say how long with --need.", file);
    else if (reach.reaches)
        fprintf(file, " But the gradient %s the %zu steps that you need, so training may teach it.",
                reach.measured ? "reaches" : "looks set to reach", f->need);
    else if (d->summary.verdict != VG_EXPLODING)
        fprintf(file,
                " Training is unlikely to teach it the %zu steps that you need, as too little gradient gets there.%s",
                f->need, d->best_remedy ? " Start from the best remedy below." : "");
}

static void write_attractor(FILE *file, const vg_finding *f)
{
    const bool has_state = system_of(f)->state_size > 0;
    fprintf(file, "remembers, though little gradient reaches that far%s.",
            has_state ? ", as in an attractor: the state settles where small changes die out" : "");
    write_evidence(file, &f->diagnosis.memory);
    fputs(" If it does its task, change nothing. It will be slow to learn anything new from that far back.", file);
    if (has_state)
        fputs(" `vegrad fixed-points` looks for what holds the memory.", file);
}

static bool accumulates(const vg_finding *f)
{
    bool any = false;
    for (size_t l = 0; l < f->scales.layer_count; l++)
        any |= f->scales.layers[l].accumulating > 0;
    return any;
}

static void write_remembering(FILE *file, const vg_finding *f)
{
    const vg_diagnosis *d = &f->diagnosis;
    if (d->summary.verdict == VG_EXPLODING)
        fputs("depends on the distant past, but on tiny changes to it too.", file);
    else if (d->memory.gradient_reaches)
        fputs("remembers, and the gradient reaches that far.", file);
    else if (d->zero_lag && d->zero_lag <= d->memory.remembered)
        fputs("remembers, but no gradient at all reaches that far: see Cause.", file);
    else
        fprintf(file, "remembers, but little gradient reaches that far%s.",
                d->state.course >= VG_STATE_DRIFTS ? ": the memory is in a state that keeps growing" : "");
    write_evidence(file, &d->memory);
    if (remembers_enough(d, f->need) && !accumulates(f) && !d->too_close && f->need <= d->summary.last_lag)
        fputs(f->need ? " Nothing needs mending." : " Nothing needs mending at this length; for more, give --need.",
              file);
    else if (f->need && !vg_diagnosis_reach(d, f->need).reaches && d->summary.verdict != VG_EXPLODING)
        fprintf(file, " To learn from %zu steps back, it needs more gradient.", f->need);
}

static void write_untested(FILE *file, const vg_summary *s)
{
    fprintf(file, "passes a gradient %s %zu step%s back. What it remembers was not tested.",
            s->horizon_open ? "at least" : "only", s->horizon, plural(s->horizon));
}

static void write_explosion(FILE *file, const vg_finding *f)
{
    const vg_diagnosis *d = &f->diagnosis;
    fputs(f->subject->on_noise ? "On noise, the gradient " : "The gradient ", file);
    if (d->state.course >= VG_STATE_DRIFTS)
        fputs("explodes, which makes training unstable: stop the state from growing.\n", file);
    else if (growth_may_pass(&d->summary))
        fputs("grows steadily. That would make training unstable on longer sequences, but it often stops: measure "
              "some.\n",
              file);
    else
        fputs("explodes, which makes training unstable: clip it.\n", file);
}

/* What the answer could not take into account. */
static void write_caveats(FILE *file, const vg_finding *f)
{
    const vg_diagnosis *d = &f->diagnosis;
    if (d->memory.verdict > VG_MEMORY_FORGETS && d->memory.past == VG_PAST_CUT)
        fputs(" A cut also changes how long it has run, so several sequences would be a surer test.", file);
    else if (d->memory.verdict == VG_MEMORY_FORGETS && d->memory.on_one_output)
        fputs(" That rests on its last output alone, so several sequences would be a surer test.", file);
    if (f->need > d->summary.last_lag)
        fprintf(file, " The input is too short to test %zu steps.", f->need);
    if (d->too_close || is_rough(d))
        fputs(" What is said of the gradient rests on an estimate, and may be wrong: see Verdict.", file);
}

void write_answer(FILE *file, const vg_finding *f)
{
    const vg_diagnosis *d = &f->diagnosis;
    const vg_memory_verdict verdict = d->memory.verdict;
    const bool explodes = d->summary.verdict == VG_EXPLODING;
    if (explodes)
        write_explosion(file, f);
    if (explodes && verdict == VG_MEMORY_UNTESTED)
        return;
    fputs(f->subject->on_noise && !explodes ? "On noise, it " : "It ", file);
    if (verdict == VG_MEMORY_FORGETS)
        write_forgetting(file, f);
    else if (verdict == VG_MEMORY_ATTRACTOR)
        write_attractor(file, f);
    else if (verdict == VG_MEMORY_REMEMBERS)
        write_remembering(file, f);
    else
        write_untested(file, &d->summary);
    write_caveats(file, f);
    if (accumulates(f))
        fputs(" Part of its state grows all along this input, so it may fail on a longer one: see Growth.", file);
    if (f->subject->bypass)
        fprintf(file, " That holds for this part alone, and may not for the model, since %s.", f->subject->bypass);
    fputc('\n', file);
}

void write_terms(FILE *file, const vg_finding *f)
{
    const vg_block block = f->diagnosis.typical.block;
    fprintf(file,
            "The gradient is the signal that training learns from. Its norm is how far the last %s can move for each "
            "unit of a small change in %s at an earlier step k. The lag is how many steps back that is. A rate in nats "
            "is the natural logarithm of a factor: -0.69 halves the norm at each step.\n",
            block == VG_BLOCK_OUTPUT || block == VG_BLOCK_INPUT ? "output" : "state",
            block == VG_BLOCK_INPUT ? "x_k, the input," : "s_k, the state (all that is carried from step to step),");
}

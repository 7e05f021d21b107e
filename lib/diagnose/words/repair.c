/* A repair in words. */
#include "vegrad/repair.h"
#include "diagnose/words/words.h"
#include "io/saving/rewrite.h"

typedef struct {
    const vg_repair *repair;
    const vg_repair_review *review;
    const vg_repair_trial *chosen;
} repaired_part;

static const char *units_phrase(double share)
{
    if (share >= 1)
        return "every unit";
    return share >= 0.5 ? "half of the units" : share >= 0.25 ? "a quarter of the units" : "an eighth of the units";
}

static void write_change(FILE *file, const repaired_part *p)
{
    if (p->review->remembers) {
        fprintf(file,
                "None: the output already depends on the input %zu steps back. If the model still fails at that lag, "
                "give --weights untrained to change every unit.\n",
                p->repair->need);
        return;
    }
    if (p->chosen->share == 0) {
        fprintf(file, "None: the model can already learn at lag %zu.\n", p->repair->need);
        return;
    }
    fprintf(file, "In %s%s, ", units_phrase(p->chosen->share), p->chosen->share < 1 ? " (the least used)" : "");
    if (p->review->change == VG_CHANGE_CHRONO)
        fprintf(file, "the gates' biases now give time scales of up to %g steps (chrono).\n", p->review->amount);
    else
        fprintf(file, "W_hh now keeps the state's size, the biases are 0, and W_xh is multiplied by %g (rotation).\n",
                p->review->amount);
}

static void write_choice(FILE *file, const repaired_part *p)
{
    if (p->repair->subject->bypass)
        fprintf(file, "The lag and the gradient are this part's and not the model's, since %s.\n",
                p->repair->subject->bypass);
    fputs(p->review->trained ? "The model is taken as trained (see --weights), so its outputs should move little.\n"
                             : "The model is taken as untrained (see --weights), so it has nothing to lose.\n",
          file);
    if (p->review->trained && p->repair->subject->on_noise)
        fputs("The units' use and the moves below hold for noise alone: give its own data with --input.\n", file);
    fprintf(file, "change\tgradient at lag %zu\toutputs move by\tlikely to learn\n", p->repair->need);
    for (const vg_repair_trial *trial = p->review->trials; trial < p->review->trials + p->review->trial_count; trial++)
        fprintf(file, "%s\t%s\t%.0f%%\t%s%s\n", trial->share > 0 ? units_phrase(trial->share) : "none",
                SIZE_OF(trial->reach.log10_norm), 100 * trial->moved,
                trial->learns          ? "yes"
                : trial->reach.reaches ? "no: in one direction only"
                                       : "no",
                trial == p->chosen ? " (chosen)" : "");
    fprintf(file, "Learning takes a norm between %g and %g. A move is a share of the outputs' spread.\n",
            p->review->threshold, VG_STABLE_FACTOR);
}

static void write_next(FILE *file, const repaired_part *p)
{
    if (p->chosen->share == 0)
        return;
    if (!p->chosen->learns)
        fputs("Even so it is unlikely to learn at that lag: check that the input is scaled, or add units. ", file);
    fputs("Train from the new weights, with a new optimiser state.", file);
    if (p->chosen->share < 1)
        fputs(" If it does not learn, --weights untrained changes every unit, which is surer.", file);
    fputs(p->review->change == VG_CHANGE_ROTATION ? " Keep Adam's learning rate to 0.001 or less.\n" : "\n", file);
}

static char *lines_of(void (*write)(FILE *, const repaired_part *), const repaired_part *p)
{
    char *text = NULL;
    size_t size;
    FILE *file = open_memstream(&text, &size);
    if (file)
        write(file, p);
    return file ? close_text(file, &text, true) : NULL;
}

char *vg_repair_text(const vg_repair *repair, const char *path)
{
    const vg_subject *subject = repair->subject;
    char *text = NULL;
    size_t size;
    FILE *file = open_memstream(&text, &size);
    if (!file)
        return NULL;
    bool complete = true;
    for (size_t part = 0; part < subject->part_count; part++) {
        const vg_repair_review *review = &repair->reviews[part];
        const repaired_part p = {repair, review, &review->trials[review->chosen]};
        if (subject->part_count > 1)
            print_part_name(file, subject, part);
        complete &= print_labelled(file, "Change", lines_of(write_change, &p));
        complete &= print_labelled(file, "Choice", lines_of(write_choice, &p));
        complete &= print_labelled(file, "Next", lines_of(write_next, &p));
    }
    if (path && subject->source) {
        fputs("\nTo load the weights into `model`:\n\n", file);
        complete &= write_loading_lines(file, subject->model, subject->source, path);
    }
    return close_text(file, &text, complete);
}

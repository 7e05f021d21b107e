/* The curves of a batch, summed up in words and as a figure. */
#ifndef VEGRAD_CURVE_FAMILY_H
#define VEGRAD_CURVE_FAMILY_H

#include "common/plot.h"
#include "common/subject.h"

/* One part's curves, one for each sequence. */
typedef struct {
    const char *name;
    size_t count;
    const vg_curve *curves;
} curve_family;

/* log10 of the textbook's prediction ρ^lag, or NaN where the curve has no ρ. */
double log10_radius_power(const vg_curve *curve, size_t lag);

/* A few lines on standard error. */
void family_summarise(const curve_family *family, bool on_noise);

/* These write the figure's data to a scratch file. Its arguments last until the next call. */
figure families_figure(const char *title, vg_block block, size_t count, const curve_family *families);
/* `curves` has one for each sequence of the subject's batch. */
figure curve_figure(const vg_subject *it, size_t part, const vg_curve *curves);

/* Names the estimate beside the time left, if the method is exact and the estimate would be quicker. */
void advise_estimate(const vg_system *system, const vg_curve_options *options);

#endif

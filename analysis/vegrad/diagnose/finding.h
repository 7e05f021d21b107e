/* What `vegrad diagnose` and `vegrad report` share. */
#ifndef DIAGNOSE_FINDING_H
#define DIAGNOSE_FINDING_H

#include "common/common.h"

/* Sets the defaults, and declares the options. */
void finding_options(vg_finding_options *settings);
/* After options_parse: noise is made long enough to measure --need. */
void finding_fit_noise(const vg_finding_options *settings, vg_subject_options *of_subject);

/* Fills one finding for each of the subject's parts. */
void findings_make(const vg_subject *it, const vg_subject_options *of_subject, const vg_finding_options *settings,
                   vg_finding *findings);
/* Frees each, and the array. */
void findings_free(vg_finding *findings, size_t count);

/* The subject's title, and the part's name if there are several. The caller frees it. */
char *finding_title(const vg_finding *f);

/* figures.c: the shares, beside the horizon after each remedy. The title may be empty. */
figure finding_figure(const vg_finding *f, const char *title);
/* Each head's time scale, recall and growth, for a finding that has them. */
figure scales_figure(const vg_finding *f, const char *title);

#endif

/* The command line's side of a vg_subject: its options, and its description on standard error.
 *
 *     vg_subject_options settings = vg_subject_defaults();
 *     subject_options(&settings, WITH_INPUT | WITH_JACOBIANS | WITH_BLOCK);
 *     subject_parse(argc, argv, &help, &settings);
 *     vg_subject it;
 *     subject_load(&settings, &it);
 */
#ifndef COMMON_SUBJECT_H
#define COMMON_SUBJECT_H

#include <vegrad.h>

#include "common/options.h"

enum { WITH_INPUT = 1, WITH_JACOBIANS = 2, WITH_BLOCK = 4, WITH_READOUT = 8, WITH_GRAPH = 16 };

/* Declares the network's options and --threads, and those of `groups`. Defaults may be changed before this call. */
void subject_options(vg_subject_options *settings, unsigned groups);
/* Just --columns, --header, --totals, --decimal and --gaps, for a command that reads a CSV file of its own. */
void subject_csv_options(vg_subject_options *settings);
/* Declares --method. */
void method_option(vg_method *method);
/* After options_parse: stores `model`, which may be NULL, and refuses options that make no sense together. */
void subject_check_options(vg_subject_options *settings, const char *model);
/* Both of those, for a command with at most one MODEL. */
void subject_parse(int argc, char **argv, const command_help *help, vg_subject_options *settings);

/* The description, then a line for each assumption and each warning. The caller frees it. */
char *subject_text(const vg_subject *it);
/* Builds the subject or fails, and prints that text. */
void subject_load(const vg_subject_options *settings, vg_subject *it);
/* Its two halves. */
void subject_build(const vg_subject_options *settings, vg_subject *it);
void subject_print(const vg_subject *it);

#endif

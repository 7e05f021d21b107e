/* One progress bar with the time left. It shows only on a terminal, and only once the work has taken a moment. */
#ifndef COMMON_PROGRESS_H
#define COMMON_PROGRESS_H

#include <vegrad.h>

/* Returns the callback for the library's options. `label` must outlive the bar. */
vg_progress progress_start(const char *label);
/* From now on, reported fractions are of part `index` among `count` equal parts. */
void progress_part(size_t index, size_t count);
/* For a loop of your own, from one thread at a time. False once a deferred interrupt has come. */
bool progress_update(double fraction_done);
/* Short text beside the bar, such as "loss 0.031"; it is copied. */
void progress_detail(const char *text);
/* Says this once, as soon as more than ten seconds of the work seem to be left. */
void progress_advise(const char *advice);
/* Wipes the bar. Messages do so themselves, and the next update draws it again. */
void progress_clear(void);

/* Since some fixed moment. */
double seconds_now(void);

#endif

/* What one run of a sweep measures. */
#ifndef SWEEP_MEASURE_H
#define SWEEP_MEASURE_H

#include "common/subject.h"

typedef enum { MEASURE_LYAPUNOV, MEASURE_HORIZON, MEASURE_RADIUS, MEASURE_VERDICT, MEASURE_COUNT } measure;

/* Its column's name. */
const char *measure_name(int which);

typedef struct {
    bool wanted[MEASURE_COUNT];
    size_t burn_in;   /* of the exponent, or NO_INDEX for the library's choice */
    double threshold; /* of the horizon */
} measure_options;

/* NaN stands for what was not wanted, or has no value. */
typedef struct {
    double value[MEASURE_COUNT]; /* the verdict is a vg_verdict */
    bool horizon_open;           /* the gradient reaches the sequence's start, so the true horizon may be longer */
    bool overflowed;             /* the state left the range of a double, so there is no product to measure */
    bool conclusive, on_noise;   /* of the verdict */
    double rate, log10_change;
    double range; /* the temporal range, of --block input */
    bool range_settled;
    bool is_old; /* read from a journal of format 1 */
} run_result;

/* With nothing measured. */
run_result empty_result(void);
/* Those of `lyapunov_max`. */
vg_lyapunov_options exponent_options(const measure_options *options);

/* Many threads may call it at once. Of a `result` that is old, it keeps what would come out the same today. */
vg_status measure_run(const vg_subject_options *settings, const measure_options *options, run_result *result,
                      vg_error *error);

/* vg_subject_build, for settings that must choose a single recurrence. */
vg_status build_one_recurrence(const vg_subject_options *settings, vg_subject *it, vg_error *error);

/* The exponent that mean-field theory predicts for such a run, or NaN where it does not apply. */
double predicted_exponent(const vg_subject_options *settings);

#endif

/* From curves to a vg_summary. */
#ifndef DIAGNOSE_VERDICT_SUMMARY_H
#define DIAGNOSE_VERDICT_SUMMARY_H

#include "vegrad/diagnosis.h"

/* A norm that equals a level has not passed it. */
#define ROUNDING 1e-9

/* A view of the lags that do not land in padding, counted from the first of them. */
vg_curve without_padding(const vg_curve *curve);

/* The mean growth of ln ‖P‖ a step between two lags. */
double rate_between(const vg_curve *curve, size_t from, size_t to);

/* Half the 95% interval of the mean of `count` values with this standard deviation. */
double margin_of_mean(size_t count, double deviation);

/* The three stages of a summary, in order, on a curve with no padding: the rate and the whole change; the horizon and
 * the peak; and the verdict with all that depends on it. */
vg_summary measure_rate(const vg_curve *curve);
void measure_reach(const vg_curve *curve, double threshold, vg_summary *summary);
void judge(const vg_curve *curve, vg_summary *summary);
/* Whether growth is still so small and unsure that it may belong to the first steps, before the state has settled. */
bool growth_may_pass(const vg_summary *summary);

/* The typical curve of a batch, which the caller frees even after a failure, and its summary. */
vg_status summarize_batch(const vg_curve *curves, size_t count, double threshold, vg_curve *typical,
                          vg_summary *summary, vg_error *error);

/* vg_diagnosis_reach but for its counts. */
vg_reach typical_reach(const vg_curve *typical, const vg_summary *summary, double threshold, size_t lag);

/* Whether an estimate's verdict could be another within its shortfall; or, unless `need` is 0, its reach there. */
bool is_in_doubt(const vg_curve *curve, size_t need, double threshold);
/* Widens an estimate's interval, and takes away `conclusive` where its verdict is in doubt. */
void allow_for_shortfall(const vg_curve *curve, vg_summary *summary);

/* Frees each curve, and the array. */
void free_curves(vg_curve *curves, size_t count);

#endif

#include "diagnose/causes/shares.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "diagnose/causes/gains.h"
#include "diagnose/verdict/summary.h"

static vg_status run_linear(share_plan *plan, const vg_layer *layer, vg_method method, size_t steps, vg_error *error)
{
    vg_layer_spec spec = layer->spec;
    spec.activation = VG_LINEAR;
    spec.inputs = 1;
    spec.level = 0;
    spec.backward = false;
    vg_status status = vg_network_create(&spec, 1, 0, &plan->linear_network, error);
    if (status)
        return status;
    memcpy(plan->linear_network->layers[0].w_hh, layer->w_hh, layer->gate_rows * layer->outputs * sizeof(double));
    if (layer->time_constants)
        memcpy(plan->linear_network->layers[0].time_constants, layer->time_constants, spec.hidden * sizeof(double));
    double *silence = new_zeros(1, steps);
    if (!silence)
        return out_of_memory(error, "the causes");
    const vg_sequence input = {.steps = steps, .width = 1, .values = silence};
    status = vg_trajectory_run(plan->linear_network, (vg_recurrence){0, 1}, &input, &plan->linear, error);
    free(silence);
    return status ? status
                  : vg_curve_compute(plan->linear, &(vg_curve_options){.method = method, .threads = 1},
                                     &plan->linear_curve, error);
}

vg_status share_plan_create(share_plan *plan, const vg_system_info *info, size_t layer, vg_block block,
                            vg_method method, size_t steps, vg_error *error)
{
    const vg_layer *weights = layer_weights(info, layer);
    *plan = (share_plan){.measured = VG_CAUSE_COUNT, .remainder = VG_CAUSE_MISALIGNMENT, .block = block};
    if (find_signal(info, layer, VG_ROLE_KEEP) < info->signal_count) {
        const bool has_other_paths = weights ? weights->w_hh != NULL : info->block_size > 1;
        plan->measured = VG_CAUSE_GATE;
        plan->remainder = has_other_paths ? VG_CAUSE_OTHER_PATHS : VG_CAUSE_GATE;
    } else if (weights && vg_cell_describe(weights->spec.cell)->has_leak) {
        plan->measured = VG_CAUSE_SATURATION;
        return run_linear(plan, weights, method, steps, error);
    } else if (info->state_size && info->output.size == info->state_size) { /* or ‖J_t‖ has arbitrary units */
        plan->measured = VG_CAUSE_STEPS;
    }
    return VG_OK;
}

void share_plan_free(share_plan *plan)
{
    vg_curve_free(&plan->linear_curve);
    vg_trajectory_free(plan->linear);
    vg_network_free(plan->linear_network);
}

vg_status gather_evidence(const share_plan *plan, const vg_trajectory *layer, size_t threads, evidence *e,
                          vg_error *error)
{
    e->gains = new_zeros(1, vg_trajectory_steps(layer) + 1);
    if (!e->gains)
        return out_of_memory(error, "the causes");
    if (plan->measured == VG_CAUSE_GATE)
        return plan->remainder == VG_CAUSE_GATE ? VG_OK : gate_gains(layer, plan->block, e->gains, error);
    const vg_status status = has_diagonal_steps(layer, &e->diagonal, error);
    if (status || e->diagonal)
        return status;
    return plan->linear ? slope_gains(layer, plan->linear, plan->block, e->gains, error)
                        : step_gains(layer, threads, e->gains, error);
}

/* Diagonal steps never turn the gradient, so nothing is left for misalignment. */
static vg_cause remainder_of(const share_plan *plan, const evidence *e)
{
    return e->diagonal ? plan->measured : plan->remainder;
}

/* A product that is exactly zero at `lag` has one culprit. */
static vg_cause culprit_of_zero(const share_plan *plan, const evidence *e, size_t lag)
{
    while (lag > 1 && isinf(e->whole->log10_norm[lag - 1]))
        lag--;
    if (e->layer && isfinite(e->layer->log10_norm[lag]))
        return VG_CAUSE_LAYERS;
    if (plan->linear && isinf(plan->linear_curve.log10_norm[lag]))
        return VG_CAUSE_WEIGHTS;
    return plan->measured == VG_CAUSE_STEPS && isfinite(e->gains[lag]) ? remainder_of(plan, e) : plan->measured;
}

vg_split split_between(const share_plan *plan, const evidence *e, size_t from, size_t to)
{
    vg_split split = {.from = from, .to = to};
    double *share = split.share;
    for (vg_cause cause = 0; cause < VG_CAUSE_COUNT; cause++) {
        const bool applies = cause == plan->measured || cause == remainder_of(plan, e) ||
                             (cause == VG_CAUSE_WEIGHTS && plan->linear) || (cause == VG_CAUSE_LAYERS && e->layer);
        share[cause] = applies ? 0 : NAN;
    }
    from += e->whole->skip_first;
    to += e->whole->skip_first;
    if (isinf(e->whole->log10_norm[to])) {
        split.rate = -INFINITY;
        share[culprit_of_zero(plan, e, to)] = -INFINITY;
        return split;
    }
    split.rate = rate_between(e->whole, from, to);
    double left = split.rate;
    if (e->layer && isfinite(rate_between(e->layer, from, to))) {
        left = rate_between(e->layer, from, to);
        share[VG_CAUSE_LAYERS] = split.rate - left;
    }
    for (size_t lag = from + 1; lag <= to; lag++)
        share[plan->measured] += e->gains[lag] / (double)(to - from);
    left -= share[plan->measured];
    if (plan->linear) {
        const double weights = rate_between(&plan->linear_curve, from, to);
        share[VG_CAUSE_WEIGHTS] = isfinite(weights) ? weights : left; /* a power of W_hh can be zero */
        left -= share[VG_CAUSE_WEIGHTS];
    }
    share[remainder_of(plan, e)] += left;
    return split;
}

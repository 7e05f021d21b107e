#include "vegrad/finding.h"

vg_status vg_finding_make(const vg_subject *subject, size_t part, const vg_finding_options *options,
                          vg_finding *finding, vg_error *error)
{
    *finding = (vg_finding){.subject = subject, .part = part, .need = options->need};
    if (part >= subject->part_count)
        return VG_FAIL(error, VG_BAD_CALL, "the subject has no part %zu", part);
    const vg_batch *batch = &subject->batch;
    const vg_diagnosis_options full = {.block = subject->block,
                                       .threshold = options->threshold,
                                       .need = options->need,
                                       .padding = batch->padding,
                                       .method = options->has_method ? options->method : VG_METHOD_AUTO,
                                       .without_remedies = options->without_remedies,
                                       .threads = options->threads,
                                       .progress = options->progress};
    vg_status status = vg_system_diagnose(subject->parts[part].system, batch->sequences, batch->count, &full,
                                          &finding->diagnosis, error);
    if (!status)
        status = vg_time_scales_compute(subject, part, options->need, options->threads, &finding->scales, error);
    if (status)
        vg_finding_free(finding);
    else if (options->detaches && finding->diagnosis.zero_lag)
        finding->diagnosis.cause = VG_CAUSE_DETACHED;
    return status;
}

void vg_finding_free(vg_finding *finding)
{
    if (!finding)
        return;
    vg_diagnosis_free(&finding->diagnosis);
    vg_time_scales_free(&finding->scales);
}

static bool is_worse(const vg_summary *a, const vg_summary *b)
{
    static const int gravity[VG_VERDICT_COUNT] = {[VG_STABLE] = 0, [VG_VANISHING] = 1, [VG_EXPLODING] = 2};
    return a->verdict == b->verdict ? a->horizon < b->horizon : gravity[a->verdict] > gravity[b->verdict];
}

const vg_finding *vg_findings_worst(const vg_finding *findings, size_t count)
{
    const vg_finding *worst = findings;
    for (size_t i = 1; i < count; i++)
        if (is_worse(&findings[i].diagnosis.summary, &worst->diagnosis.summary))
            worst = &findings[i];
    return worst;
}

void vg_subject_skip_padding(const vg_subject *subject, size_t part, vg_curve *curves)
{
    const vg_batch *batch = &subject->batch;
    for (size_t i = 0; batch->padding && i < batch->count; i++)
        vg_curve_skip_padding(&curves[i], subject->parts[part].system, batch->sequences[i].steps, batch->padding[i]);
}

#include "finding.h"

enum { LONGEST_FITTED_NOISE = 10000 };

void finding_options(vg_finding_options *settings)
{
    *settings = (vg_finding_options){.has_method = true, .method = VG_METHOD_AUTO};
    options_group("Diagnosis");
    option_size("need=LAG", &settings->need, 1, VG_MAX_STEPS,
                "say whether training can be expected to learn this far back");
    option_number("threshold=X", &settings->threshold, ABOVE_ZERO, 1,
                  "the least norm that counts (default: 0.001, and for --need the cell's own)");
    method_option(&settings->method);
    option_flag("no-remedies", &settings->without_remedies, "do not rerun the input on changed weights");
}

void finding_fit_noise(const vg_finding_options *settings, vg_subject_options *of_subject)
{
    if (!option_given("steps") && settings->need > of_subject->steps && settings->need <= LONGEST_FITTED_NOISE)
        of_subject->steps = settings->need;
}

void findings_make(const vg_subject *it, const vg_subject_options *of_subject, const vg_finding_options *settings,
                   vg_finding *findings)
{
    vg_finding_options options = *settings;
    options.threads = of_subject->threads;
    options.progress = progress_start("diagnose");
    for (size_t part = 0; part < it->part_count; part++) {
        vg_error error;
        progress_part(part, it->part_count);
        check(vg_finding_make(it, part, &options, &findings[part], &error), &error);
    }
    progress_clear();
}

void findings_free(vg_finding *findings, size_t count)
{
    for (size_t i = 0; i < count; i++)
        vg_finding_free(&findings[i]);
    free(findings);
}

char *finding_title(const vg_finding *f)
{
    const vg_subject *it = f->subject;
    return it->part_count > 1 ? text_format("%s: %s", it->title, it->parts[f->part].name)
                              : text_format("%s", it->title);
}

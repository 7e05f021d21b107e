/* vegrad diagnose: the verdict, its cause and measured remedies, as text or JSON. */
#include "../commands.h"
#include "finding.h"

static const command_help HELP = {
    .operands = "[MODEL]",
    .max_operands = 1,
    .summary = "Says whether the gradient vanishes or explodes, how far back it reaches, and why. It then reruns the\n"
               "input with a few changes to the weights, and shows how far the gradient reaches after each.",
    .examples = "vegrad diagnose model.pt --input batch.npy\n"
                "vegrad diagnose model.keras --input batch.npy --need 200 --json\n"
                "vegrad diagnose --cell lstm --forget-bias 1 --plot why.png\n"
                "vegrad diagnose --jacobians jacobians.npy",
};

int command_diagnose(int argc, char **argv)
{
    vg_subject_options of_subject = vg_subject_defaults();
    of_subject.needs_answer = true;
    vg_finding_options settings;
    bool json = false;
    finding_options(&settings);
    option_flag("json", &json, "print one JSON object in place of the text");
    subject_options(&of_subject, WITH_INPUT | WITH_JACOBIANS | WITH_BLOCK);
    results_options();
    option_set_help("output", "write the diagnosis to this file (default: standard output)");
    subject_parse(argc, argv, &HELP, &of_subject);
    finding_fit_noise(&settings, &of_subject);

    vg_subject it;
    subject_load(&of_subject, &it);
    vg_finding *findings = allocate(it.part_count, sizeof *findings);
    findings_make(&it, &of_subject, &settings, findings);

    char *text = required((json ? vg_findings_json : vg_findings_text)(findings, it.part_count));
    FILE *file = output_open(results_path());
    fprintf(file, "%s%s", text, json ? "\n" : "");
    output_close(file);
    free(text);
    if (results_plot_path()) {
        const vg_finding *worst = vg_findings_worst(findings, it.part_count);
        char *title = finding_title(worst);
        const figure drawing = (worst->scales.layer_count ? scales_figure : finding_figure)(worst, title);
        results_draw(&drawing);
        free(title);
    }
    findings_free(findings, it.part_count);
    vg_subject_free(&it);
    return EXIT_SUCCESS;
}

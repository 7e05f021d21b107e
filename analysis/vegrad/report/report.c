/* vegrad report: one self-contained page about one model, or several side by side. */
#include "report.h"

#include <string.h>
#include <unistd.h>

#include "../commands.h"

enum { MOST_MODELS = 64 };

static const command_help HELP = {
    .operands = "[MODEL...]",
    .max_operands = MOST_MODELS,
    .summary = "Writes one self-contained HTML page: the diagnosis, the figures behind it, and the command that made\n"
               "it. Several models get the same options and input, and stand side by side.",
    .examples = "vegrad report model.pt --input batch.npy -o report.html\n"
                "vegrad report rnn.keras lstm.keras --input batch.npy --need 30 -o compare.html\n"
                "vegrad report --cell gru --hidden 32 -o gru.html",
};

/* As a shell would read it back. The caller frees it. */
static char *command_line(int argc, char **argv)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789+,-./:=@_";
    char *line = text_format("vegrad");
    for (int i = 0; i < argc; i++) {
        const char *quote = argv[i][0] && !argv[i][strspn(argv[i], plain)] ? "" : "'";
        text_append(&line, " %s", quote);
        for (const char *c = argv[i]; *c; c++)
            text_append(&line, "%s", *c == '\'' ? "'\\''" : (char[]){*c, '\0'});
        text_append(&line, "%s", quote);
    }
    return line;
}

/* Files of one name in different folders, such as two runs' model.pt, are told apart by the ends of their paths. */
static void tell_apart(vg_subject *subjects, text_list paths)
{
    bool alike = false;
    for (size_t i = 0; i < paths.count; i++)
        for (size_t j = 0; j < i; j++)
            alike |= strcmp(subjects[i].title, subjects[j].title) == 0;
    for (size_t i = 0; alike && i < paths.count; i++) {
        const size_t length = strlen(paths.items[i]);
        snprintf(subjects[i].title, VG_NAME_TEXT, "%s",
                 paths.items[i] + (length < VG_NAME_TEXT ? 0 : length + 1 - VG_NAME_TEXT));
    }
}

static void write_page(report page, const char *path)
{
    page.titles = (char **)allocate(page.count, sizeof *page.titles);
    for (size_t i = 0; i < page.count; i++)
        page.titles[i] = finding_title(&page.findings[i]);
    FILE *file = output_open(path);
    report_write(file, &page);
    output_close(file);
    for (size_t i = 0; i < page.count; i++) {
        const vg_finding *f = &page.findings[i];
        note("%s: %s%s", page.titles[i], vg_verdict_phrase(&f->diagnosis.summary),
             f->subject->on_noise ? " on noise" : "");
        free(page.titles[i]);
    }
    free((void *)page.titles);
}

int command_report(int argc, char **argv)
{
    char *command = command_line(argc, argv);
    vg_subject_options of_subject = vg_subject_defaults();
    of_subject.needs_answer = true;
    vg_finding_options settings;
    const char *path = NULL;
    options_group("Output");
    option_output_file("o,output=FILE", &path, "the page (default: standard output)");
    finding_options(&settings);
    subject_options(&of_subject, WITH_INPUT | WITH_JACOBIANS | WITH_BLOCK | WITH_READOUT);
    const text_list models = options_parse(argc, argv, &HELP);
    subject_check_options(&of_subject, models.count ? models.items[0] : NULL);
    finding_fit_noise(&settings, &of_subject);
    if (!path && isatty(STDOUT_FILENO))
        usage_error("name the page with -o FILE.html");

    /* Every model is read before the first is measured, so that a bad one fails at once. */
    const size_t subject_count = models.count ? models.count : 1;
    vg_subject *subjects = allocate(subject_count, sizeof *subjects);
    size_t count = 0;
    for (size_t i = 0; i < subject_count; count += subjects[i++].part_count) {
        of_subject.model = models.count ? models.items[i] : NULL;
        subject_load(&of_subject, &subjects[i]);
    }
    tell_apart(subjects, models);
    vg_finding *findings = allocate(count, sizeof *findings);
    for (size_t i = 0, done = 0; i < subject_count; done += subjects[i++].part_count)
        findings_make(&subjects[i], &of_subject, &settings, findings + done);

    write_page((report){count, findings, NULL, command, of_subject.seed, of_subject.threads}, path);
    findings_free(findings, count);
    for (size_t i = 0; i < subject_count; i++)
        vg_subject_free(&subjects[i]);
    free(subjects);
    free(command);
    return EXIT_SUCCESS;
}

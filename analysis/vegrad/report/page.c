/* The words and the style of a report. It has no scripts, and fetches nothing. */
#include <string.h>

#include "html.h"
#include "report.h"

static const char HEAD[] =
    "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
    "<meta http-equiv=\"Content-Security-Policy\" "
    "content=\"default-src 'none'; style-src 'unsafe-inline'; img-src data:\">\n"
    "<style>\n"
    "body { margin: 0 auto; padding: 1.5rem; max-width: 56rem; font: 16px/1.45 system-ui, sans-serif; color: #222;"
    " background: white; }\n"
    "body.several { max-width: 88rem; }\n"
    "h1 { font-size: 1.6rem; margin: 0 0 1rem; }\n"
    "h2 { font-size: 1.2rem; margin: 2.2rem 0 0.4rem; }\n"
    "h1, figcaption, .verdicts th, thead th, pre, footer { overflow-wrap: anywhere; }\n"
    "p { margin: 0 0 0.3rem; max-width: 56rem; }\n"
    ".scroll { overflow-x: auto; }\n"
    "table { border-collapse: collapse; }\n"
    "th, td { text-align: left; vertical-align: baseline; padding: 0.45rem 1.4rem 0.3rem 0; }\n"
    ".verdicts tr, .topics > * > tr { border-bottom: 1px solid #e4e4e4; }\n"
    ".verdicts tbody th { font-weight: normal; min-width: 8rem; }\n"
    ".topics { width: 100%; }\n"
    ".topics > tbody > tr:first-child { font-size: 1.15rem; }\n"
    ".topics > tbody > tr > th { width: 5.5rem; }\n"
    ".several .topics > tbody > tr > td { min-width: 22rem; width: calc(92% / var(--columns)); }\n"
    ".values { margin: 0.2rem 0 0.4rem 1rem; font-variant-numeric: tabular-nums; }\n"
    ".values td { padding: 0.05rem 1.2rem 0.05rem 0; }\n"
    ".values td:not(:last-child) { white-space: nowrap; }\n"
    ".badge { padding: 0.1em 0.55em 0.15em; border-radius: 0.3em; color: white; font-weight: 600;"
    " display: inline-block;"
    " print-color-adjust: exact; }\n"
    ".vanishing { background: #0072b2; } .stable { background: #007a59; } .exploding { background: #b84f00; }\n"
    ".unsure { background: #666; }\n"
    ".figures { display: grid; gap: 1rem; grid-template-columns: repeat(auto-fit, minmax(min(26rem, 100%), 1fr)); }\n"
    "figure { margin: 0.5rem 0 0; max-width: 35rem; break-inside: avoid; }\n"
    "figcaption { color: #555; font-size: 0.9rem; }\n"
    "svg { display: block; width: 100%; height: auto; }\n"
    "svg image { image-rendering: pixelated; }\n"
    "pre { padding: 0.7rem; background: #f4f4f4; white-space: pre-wrap; }\n"
    "@media (max-width: 40rem) {\n"
    " body { padding: 1rem 0.75rem; }\n"
    " body:not(.several) .topics > tbody > tr > * { display: block; padding-right: 0; }\n"
    " .values { margin-left: 0; font-size: 0.875rem; }\n"
    " .values td, .values td:not(:last-child) { padding-right: 0.5rem; white-space: normal; }\n"
    "}\n"
    "</style>\n";

static void write_badge(FILE *file, const vg_finding *f)
{
    const vg_summary *s = &f->diagnosis.summary;
    fprintf(file, "<span class=\"badge %s%s\">%s%s%s</span>", vg_verdict_name(s->verdict),
            s->conclusive && !f->subject->on_noise ? "" : " unsure", vg_verdict_phrase(s),
            f->subject->on_noise ? " on noise" : "",
            f->diagnosis.memory.verdict == VG_MEMORY_ATTRACTOR ? ", but it remembers" : "");
}

static void write_verdicts(FILE *file, const report *page)
{
    fputs("<div class=\"scroll\"><table class=\"verdicts\">\n<thead><tr><th>Model</th><th>Gradient</th>"
          "<th>Horizon</th><th>Rate, nats a step</th><th>Whole change</th>",
          file);
    if (page->findings->need)
        fprintf(file, "<th>Reaches lag %zu</th>", page->findings->need);
    fputs("</tr></thead>\n<tbody>\n", file);
    for (size_t i = 0; i < page->count; i++) {
        const vg_finding *f = &page->findings[i];
        const vg_diagnosis *d = &f->diagnosis;
        fputs("<tr>", file);
        html_element(file, "th", page->titles[i]);
        fputs("<td>", file);
        write_badge(file, f);
        if (d->cause < VG_CAUSE_COUNT)
            fprintf(file, " %s", vg_cause_phrase(f, d->cause, (char[VG_PHRASE_TEXT]){0}));
        fprintf(file, "</td><td>%zu%s</td><td>%+.3f</td><td>%+.1f decades</td>", d->summary.horizon,
                d->summary.horizon_open ? "+" : "", d->summary.rate, d->summary.log10_change);
        if (f->need)
            html_element(file, "td", vg_diagnosis_reach(d, f->need).reaches ? "yes" : "no");
        fputs("</tr>\n", file);
    }
    fputs("</tbody></table></div>\n", file);
}

/* After the library's topics comes what was read, generated and assumed. */
static char *topic_text(const vg_finding *f, size_t topic)
{
    const bool is_own = !vg_topic_label(topic);
    char *text = is_own ? subject_text(f->subject) : required(vg_finding_topic(f, topic));
    for (char *tab = text; is_own && (tab = strchr(tab, '\t'));)
        *tab = ' ';
    return text;
}

/* A row with a cell for each finding, unless all are empty. */
static void write_topic(FILE *file, const report *page, size_t topic)
{
    char **texts = (char **)allocate(page->count, sizeof *texts);
    bool any = false;
    for (size_t i = 0; i < page->count; i++) {
        texts[i] = topic_text(&page->findings[i], topic);
        any |= texts[i][0] != '\0';
    }
    if (any)
        fprintf(file, "<tr><th>%s</th>", vg_topic_label(topic) ? vg_topic_label(topic) : "Measured");
    for (size_t i = 0; i < page->count; i++) {
        if (any) {
            fputs("<td>", file);
            html_lines(file, texts[i]);
            fputs(i + 1 < page->count ? "</td>" : "</td></tr>\n", file);
        }
        free(texts[i]);
    }
    free((void *)texts);
}

static void write_topics(FILE *file, const report *page)
{
    fprintf(file, "<div class=\"scroll\"><table class=\"topics\" style=\"--columns: %zu\">\n", page->count);
    if (page->count > 1) {
        fputs("<thead><tr><td></td>", file);
        for (size_t i = 0; i < page->count; i++)
            html_element(file, "th", page->titles[i]);
        fputs("</tr></thead>\n", file);
    }
    fputs("<tbody>\n", file);
    for (size_t topic = 0; !topic || vg_topic_label(topic - 1); topic++)
        write_topic(file, page, topic);
    fputs("</tbody></table></div>\n", file);
}

void report_write(FILE *file, const report *page)
{
    const bool several = page->count > 1;
    fprintf(file, "%s<title>vegrad report: ", HEAD);
    html_text(file, page->titles[0]);
    fprintf(file, "%s</title>\n</head>\n<body%s>\n<h1>", several ? " and others" : "",
            several ? " class=\"several\"" : "");
    if (several) {
        fputs("How far back the gradient reaches</h1>\n", file);
        write_verdicts(file, page);
        html_element(file, "h2", "Side by side");
    } else {
        write_badge(file, page->findings);
        fputc(' ', file);
        html_text(file, page->titles[0]);
        fputs("</h1>\n", file);
    }
    write_topics(file, page);
    plot_set_narrow();
    report_write_figures(file, page);
    fprintf(file, "<footer>\n<h2>How this page was made</h2>\n<p>By vegrad %s, with seed %zu, from this command:</p>\n",
            VG_VERSION, page->seed);
    html_element(file, "pre", page->command);
    fputs("</footer>\n</body>\n</html>\n", file);
}

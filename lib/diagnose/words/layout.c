/* Lays out the topics of a finding for a terminal. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "diagnose/words/words.h"
#include "io/text.h"

static const struct {
    const char *label;
    topic_writer *write;
} TOPICS[] = {
    {"Answer", write_answer},     {"Verdict", write_verdict},   {"Need", write_need},
    {"Horizon", write_horizon},   {"Rate", write_rate},         {"Peak", write_peak},
    {"Range", write_range},       {"Features", write_features}, {"Cause", write_cause},
    {"Scales", write_scales},     {"Recall", write_recall},     {"Growth", write_growth},
    {"State", write_state},       {"Units", write_units},       {"Precision", write_precision},
    {"Remedies", write_remedies}, {"BPTT", write_truncation},   {"Terms", write_terms},
};

const char *vg_topic_label(size_t topic)
{
    return topic < COUNT_OF(TOPICS) ? TOPICS[topic].label : NULL;
}

char *close_text(FILE *file, char *const *text, bool complete)
{
    complete &= !ferror(file);
    if (fclose(file) == 0 && complete)
        return *text;
    free(*text);
    return NULL;
}

char *vg_finding_topic(const vg_finding *finding, size_t topic)
{
    char *text = NULL;
    size_t size;
    FILE *file = open_memstream(&text, &size);
    if (file && topic < COUNT_OF(TOPICS))
        TOPICS[topic].write(file, finding);
    return file ? close_text(file, &text, true) : NULL;
}

enum { LABEL_WIDTH = 11, LINE_WIDTH = 100, MOST_CELLS = 9 };

/* Breaks a sentence at spaces, to go on under its start. */
static void print_sentence(FILE *file, const char *line)
{
    for (size_t column = LABEL_WIDTH; *line != '\n';) {
        const size_t length = strcspn(line, " \n");
        if (column > LABEL_WIDTH && column + 1 + length > LINE_WIDTH)
            column = (size_t)fprintf(file, "\n%*s", LABEL_WIDTH, "") - 1;
        column += (size_t)fprintf(file, "%s%.*s", column > LABEL_WIDTH ? " " : "", (int)length, line);
        line += length + (line[length] == ' ');
    }
}

static void print_row(FILE *file, const char *line, const int widths[MOST_CELLS])
{
    for (size_t cell = 0;; cell++) {
        const int length = (int)strcspn(line, "\t\n");
        fprintf(file, "  %-*.*s", line[length] == '\t' ? widths[cell] : 0, length, line);
        if (line[length] == '\n')
            return;
        line += length + 1;
    }
}

/* The widest text of each column, among the cells that have another after them. */
static void measure_columns(const char *text, int widths[MOST_CELLS])
{
    for (size_t cell = 0; *text;) {
        const int length = (int)strcspn(text, "\t\n");
        if (text[length] == '\t' && length > widths[cell])
            widths[cell] = length;
        cell = text[length] == '\t' ? cell + 1 : 0;
        text += length + 1;
    }
}

bool print_labelled(FILE *file, const char *label, char *text)
{
    if (!text)
        return false;
    int widths[MOST_CELLS] = {0};
    measure_columns(text, widths);
    for (const char *line = text; *line; line += strcspn(line, "\n") + 1) {
        fprintf(file, "%-*s", LABEL_WIDTH, line == text ? label : "");
        if (line[strcspn(line, "\t\n")] == '\t')
            print_row(file, line, widths);
        else
            print_sentence(file, line);
        fputc('\n', file);
    }
    free(text);
    return true;
}

/* A part's name comes from a file, and may hold control characters. */
void print_part_name(FILE *file, const vg_subject *subject, size_t part)
{
    fprintf(file, "%-*s", LABEL_WIDTH, "Part");
    for (const char *name = subject->parts[part].name; *name; name++)
        fputc(iscntrl((unsigned char)*name) ? '?' : *name, file);
    fputc('\n', file);
}

char *vg_findings_text(const vg_finding *findings, size_t count)
{
    char *text = NULL;
    size_t size;
    FILE *file = open_memstream(&text, &size);
    bool complete = true;
    for (size_t i = 0; file && i < count; i++) {
        if (i)
            fputc('\n', file);
        if (count > 1)
            print_part_name(file, findings[i].subject, findings[i].part);
        for (size_t topic = 0; topic < COUNT_OF(TOPICS); topic++)
            complete &= print_labelled(file, TOPICS[topic].label, vg_finding_topic(&findings[i], topic));
    }
    return file ? close_text(file, &text, complete) : NULL;
}

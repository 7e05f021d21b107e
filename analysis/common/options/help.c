/* --help. popt's own would drop the examples, the defaults and the group's order. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/options/declared.h"
#include "common/program.h"

enum { HELP_COLUMN = 28, LINE_WIDTH = 100 };

/* Counts the characters of UTF-8. */
static int width_of(const char *text, int length)
{
    int width = 0;
    for (int i = 0; i < length; i++)
        width += (text[i] & 0xC0) != 0x80;
    return width;
}

static void print_wrapped(int column, const char *text)
{
    while (*text) {
        int length = (int)strcspn(text, " "), width = width_of(text, length);
        if (column + 1 + width > LINE_WIDTH) {
            putchar('\n');
            column = 0;
        }
        int gap = column < HELP_COLUMN ? HELP_COLUMN - column : 1;
        printf("%*s%.*s", gap, "", length, text);
        column += gap + width;
        text += length + (text[length] == ' ');
    }
    putchar('\n');
}

static void print_option(const option *entry)
{
    int column = entry->letter ? printf("  -%c, ", entry->letter) : printf("  ");
    column += printf("--%s%s%s%s", entry->name, entry->placeholder[0] ? " " : "", entry->placeholder,
                     entry->items ? ",..." : "");
    char *value = option_show(entry);
    char *text = value ? text_format("%s (default: %s)", entry->help, value) : text_format("%s", entry->help);
    print_wrapped(column + 2 > HELP_COLUMN ? LINE_WIDTH : column, text);
    free(text);
    free(value);
}

static void print_lines(const char *indent, const char *text)
{
    while (*text) {
        int length = (int)strcspn(text, "\n");
        printf("%s%.*s\n", length ? indent : "", length, text);
        text += length + (text[length] == '\n');
    }
}

/* Whether `word`, which ends at a blank or a line's end, is this option as it is typed. */
static bool names(const char *word, const option *entry)
{
    const size_t length = strcspn(word, " \n");
    if (length == 2)
        return word[0] == '-' && word[1] == entry->letter;
    return length == 2 + strlen(entry->name) && strncmp(word, "--", 2) == 0 &&
           strncmp(word + 2, entry->name, length - 2) == 0;
}

/* Where this program's examples first use the option, or NULL. */
static const char *first_use(const option *entry, const char *examples)
{
    for (const char *line = examples; line && *line;) {
        const char *end = line + strcspn(line, "\n");
        const bool is_ours = strncmp(line, program_name(), strlen(program_name())) == 0;
        for (const char *at = line; is_ours && at < end; at++)
            if (*at == ' ' && names(at + 1, entry))
                return at + 1;
        line = end + (*end == '\n');
    }
    return NULL;
}

/* The common options are those that the examples use, in that order. */
static void print_common(const char *examples)
{
    size_t count, printed = 0;
    const option *options = options_declared(&count);
    for (const char *at = examples; at && *at; at++)
        for (size_t i = 0; *at == '-' && i < count; i++)
            if (first_use(&options[i], examples) == at) {
                if (!printed++)
                    puts("\nCommon options:");
                print_option(&options[i]);
            }
}

static void print_others(const char *group, const char *examples)
{
    size_t count, printed = 0;
    const option *options = options_declared(&count);
    for (size_t i = 0; i < count; i++)
        if (strcmp(options[i].group, group) == 0 && !first_use(&options[i], examples)) {
            if (!printed++)
                printf("\n%s:\n", group);
            print_option(&options[i]);
        }
}

void options_print_help(const command_help *help)
{
    printf("Usage: %s [OPTION...]%s%s\n\n", program_name(), help->operands ? " " : "",
           help->operands ? help->operands : "");
    print_lines("", help->summary);
    if (help->examples) {
        puts("\nExamples:");
        print_lines("  ", help->examples);
    }
    print_common(help->examples);
    size_t count;
    const option *options = options_declared(&count);
    for (size_t i = 0; i < count; i++) {
        size_t first = 0;
        while (strcmp(options[first].group, options[i].group) != 0)
            first++;
        if (first == i)
            print_others(options[i].group, help->examples);
    }
}

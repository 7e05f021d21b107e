/* Reads the command line with popt, which hands over every value as text. */
#include <popt.h>
#include <stdlib.h>
#include <string.h>

#include "common/options/declared.h"
#include "common/output.h"
#include "common/program.h"
#include "common/spelling.h"

static poptContext open_context(int argc, char **argv, const option *options, size_t count)
{
    struct poptOption *table = options_keep(allocate(count + 1, sizeof *table));
    for (size_t i = 0; i < count; i++)
        table[i] = (struct poptOption){.longName = options[i].name,
                                       .shortName = options[i].letter,
                                       .argInfo = options[i].kind == OPTION_FLAG ? POPT_ARG_NONE : POPT_ARG_STRING,
                                       .val = (int)i + 1};
    return options_keep(required(poptGetContext(NULL, argc, (const char **)argv, table, POPT_CONTEXT_NO_EXEC)));
}

static _Noreturn void refuse_word(const char *word, int problem)
{
    size_t count;
    const option *options = options_declared(&count);
    const char *name = word + strspn(word, "-");
    for (size_t i = 0; problem == POPT_ERROR_BADOPT && i < count; i++)
        if (is_misspelling(name, strcspn(name, "="), options[i].name))
            usage_error("%s: %s; did you mean --%s?", word, poptStrerror(problem), options[i].name);
    usage_error("%s: %s", word, poptStrerror(problem));
}

/* Fills in each option's `given`, and returns the operands. */
static text_list collect(poptContext context, option *options)
{
    int found;
    for (size_t position = 0; (found = poptGetNextOpt(context)) > 0; position++) {
        option *entry = &options[found - 1];
        char *text = entry->kind == OPTION_FLAG ? text_format("%s", entry->name) : required(poptGetOptArg(context));
        options_keep(text);
        if (entry->given && entry->joins)
            text = options_keep(text_format("%s,%s", entry->given, text));
        else if (entry->given && strcmp(entry->given, text) != 0)
            usage_error("--%s is given twice, as '%s' and '%s'", entry->name, entry->given, text);
        if (entry->kind != OPTION_FLAG && strncmp(text, "--", 2) == 0 && option_find(text + 2))
            usage_error("--%s needs a value before %s", entry->name, text);
        entry->given = text;
        entry->position = position;
    }
    if (found != -1)
        refuse_word(poptBadOption(context, POPT_BADOPTION_NOALIAS), found);
    text_list operands = {0, poptGetArgs(context)};
    while (operands.items && operands.items[operands.count])
        operands.count++;
    return operands;
}

static const char *path_of(const option *entry)
{
    return *(const char **)entry->value;
}

/* `output` is an option, or NULL for standard output. */
static void refuse_overwriting(const option *output, const option *options, size_t count, text_list operands)
{
    const char *path = output ? path_of(output) : NULL, *name = output ? path : "standard output";
    for (size_t i = 0; i < operands.count; i++)
        if (output_overwrites(path, operands.items[i]))
            usage_error("%s is also an input, and would be overwritten; choose another output", name);
    for (const option *other = options; other < options + count; other++) {
        bool is_file = other->kind == OPTION_INPUT || other->kind == OPTION_OUTPUT;
        if (!is_file || other == output || output_is_standard(path_of(other)))
            continue;
        if (output_overwrites(path, path_of(other)))
            usage_error("%s is also the %s of --%s, and would be overwritten; choose another output", name,
                        other->kind == OPTION_INPUT ? "input" : "output", other->name);
    }
}

static void check_files(const option *options, size_t count, text_list operands)
{
    const option *data = option_find("output");
    if (!data || output_is_standard(path_of(data)))
        refuse_overwriting(NULL, options, count, operands);
    for (size_t i = 0; i < count; i++)
        if (options[i].kind == OPTION_OUTPUT && !output_is_standard(path_of(&options[i]))) {
            refuse_overwriting(&options[i], options, count, operands);
            output_check(path_of(&options[i]));
        }
}

text_list options_parse(int argc, char **argv, const command_help *help)
{
    static bool flag;
    options_group("Help");
    option_flag("h,help", &flag, "show this text");
    option_flag("version", &flag, "show the version");
    size_t count;
    option *options = options_declared(&count);
    text_list operands = collect(open_context(argc, argv, options, count), options);
    if (option_given("help")) {
        options_print_help(help);
        exit(EXIT_SUCCESS);
    }
    if (option_given("version")) {
        puts("vegrad " VG_VERSION);
        exit(EXIT_SUCCESS);
    }
    for (size_t i = 0; i < count; i++)
        if (options[i].given)
            option_read(&options[i], options[i].given);
    if (operands.count < help->min_operands)
        usage_error("missing %s", help->operands);
    if (operands.count > help->max_operands)
        usage_error("unexpected argument '%s'", operands.items[help->max_operands]);
    check_files(options, count, operands);
    return operands;
}

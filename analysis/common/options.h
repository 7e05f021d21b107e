/* Typed options. Declare each with its variable, which holds the default, then call options_parse.
 *
 * A `spec` is the name and the word that stands for the value in --help: "gain=G", or "o,output=FILE" with a letter.
 * --help shows the default, unless that is NULL, NaN or outside the allowed range. */
#ifndef COMMON_OPTIONS_H
#define COMMON_OPTIONS_H

#include <float.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <vegrad.h>

#define ABOVE_ZERO DBL_MIN   /* as the lowest allowed value */
#define NO_INDEX VG_NO_INDEX /* as the default of an index that was not given */
enum { NO_CHOICE = VG_NO_CHOICE, MAX_LIST = 1000000 };

typedef vg_numbers number_list;

typedef struct {
    size_t count;
    const char *const *items;
} text_list;

/* number_list gains = NUMBER_LIST(0.9, 1, 1.1); */
#define NUMBER_LIST(...) \
    ((number_list){sizeof((double[]){__VA_ARGS__}) / sizeof(double), (const double[]){__VA_ARGS__}})

/* The heading in --help of the options that follow. */
void options_group(const char *heading);

void option_flag(const char *spec, bool *value, const char *help);
void option_text(const char *spec, const char **value, const char *help);
/* Numbers are finite, and lie in [low, high]. */
void option_number(const char *spec, double *value, double low, double high, const char *help);
void option_size(const char *spec, size_t *value, size_t low, size_t high, const char *help);
/* A list, whose items may be ranges with the end included: 0.1,0.5:2:0.1. */
void option_numbers(const char *spec, number_list *value, double low, double high, const char *help);
/* The spec lists the choices, as in "method=fast|direct", and the value is the position of one, from 0. */
void option_choice(const char *spec, int *value, const char *help);
/* The same for choices 0 to count - 1 that a function names; `spec` is the bare name. */
void option_named(const char *spec, int *value, int count, const char *(*name_of)(int), const char *help);

/* Before any work starts, options_parse refuses an output that cannot be written, or that is also an input, an operand
 * or another output. As an output, "-" is standard output. */
void option_input_file(const char *spec, const char **path, const char *help);
void option_output_file(const char *spec, const char **path, const char *help);

/* An output that plot_to_file can draw. */
void option_figure_file(const char *spec, const char **path, const char *help);

/* These adapt an option that a shared group declared. */
void option_remove(const char *name);
void option_set_help(const char *name, const char *help);
/* A text option may then be given several times, as if once with commas between. */
void option_join_repeats(const char *name);
/* The option now takes a list, and ranges if it is a number. Each item is checked, and kept as text in `items`. */
void option_make_list(const char *name, text_list *items);
/* Stores one such item in `variable`, or if that is NULL in the option's own. */
void option_assign(const char *name, const char *item, void *variable);

typedef struct {
    const char *operands; /* "[MODEL]", "FILE..."; NULL for none. They are input files */
    size_t min_operands, max_operands;
    const char *summary;  /* a paragraph, with its own line breaks */
    const char *examples; /* lines, or NULL; --help lists the options that they use first */
} command_help;

/* Also answers --help and --version. Returns the operands. They, and all texts and lists, last until the end. */
text_list options_parse(int argc, char **argv, const command_help *help);

/* The option's value as it could be typed, for the caller to free; NULL when it has none. */
char *option_value(const char *name);
/* False too for an option that was never declared. */
bool option_given(const char *name);
/* A usage error if one of `names` was given: options_refuse("hidden init", "does not apply to a MODEL"). */
void options_refuse(const char *names, const char *reason);

#endif

/* One declared option. For this layer's own use; programs include options.h. */
#ifndef COMMON_OPTIONS_DECLARED_H
#define COMMON_OPTIONS_DECLARED_H

#include "common/options.h"

typedef enum {
    OPTION_FLAG,
    OPTION_TEXT,
    OPTION_INPUT,
    OPTION_OUTPUT,
    OPTION_NUMBER,
    OPTION_SIZE,
    OPTION_NUMBERS,
    OPTION_CHOICE,
} option_kind;

typedef struct {
    option_kind kind;
    char letter;
    char name[32];
    char placeholder[256]; /* of a choice: the choices, with | between */
    const char *group, *help;
    void *value;
    double low, high;
    void (*check_text)(const char *text); /* may be NULL */
    text_list *items;                     /* set by option_make_list */
    bool joins;                           /* set by option_join_repeats */
    char *given;                          /* the user's text, or NULL */
    size_t position;                      /* among the options on the command line, from 0 */
} option;

/* All of them, in the order of declaration. */
option *options_declared(size_t *count);
/* NULL if there is none. */
option *option_find(const char *name);

/* Checks the user's text, and stores its value or its list. */
void option_read(option *entry, const char *text);
/* The variable's value as text, for the caller to free; NULL when it holds none that could be typed. */
char *option_show(const option *entry);

void options_print_help(const command_help *help);

/* Keeps memory until the program ends. */
void *options_keep(void *memory);

#endif

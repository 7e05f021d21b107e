/* A program's start, messages and end. Exit 0 is success, 1 bad data or a failed run, and 2 bad usage. */
#ifndef COMMON_PROGRAM_H
#define COMMON_PROGRAM_H

#include <vegrad.h>

#define PRINTF_LIKE(position) __attribute__((format(printf, position, (position) + 1)))
#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

enum { EXIT_USAGE = 2 };

/* Call it first. `name`, such as "vegrad curve", begins each error message. */
void program_start(const char *name);
const char *program_name(void);

/* One line on standard error. Control characters, which a file's names may hold, are shown as '?'. */
void note(const char *format, ...) PRINTF_LIKE(1);
void notes_print(const vg_notes *notes);

/* These remove unfinished files, and exit with 1 and 2. */
_Noreturn void fail(const char *format, ...) PRINTF_LIKE(1);
_Noreturn void usage_error(const char *format, ...) PRINTF_LIKE(1);

/* check(vg_network_init(network, &options, &error), &error); VG_BAD_CALL counts as bad usage. */
_Noreturn void fail_with(vg_status status, const vg_error *error);
static inline void check(vg_status status, const vg_error *error)
{
    if (status)
        fail_with(status, error);
}

/* Zeroed memory, a resized array and a formatted string, for the caller to free. Never NULL. */
void *allocate(size_t count, size_t size) __attribute__((returns_nonnull));
void *reallocate(void *memory, size_t count, size_t size) __attribute__((returns_nonnull));
char *text_format(const char *format, ...) PRINTF_LIKE(1) __attribute__((returns_nonnull));

/* Lengthens such a string, which may start as NULL. */
void text_append(char **text, const char *format, ...) PRINTF_LIKE(2);
/* What another allocator returned, unless that is NULL. */
void *required(void *memory) __attribute__((returns_nonnull));

/* "s", or nothing for a count of one. */
const char *plural(size_t count);

/* Ctrl-C, SIGTERM and SIGHUP remove unfinished files and end the program. After interrupt_defer the first of them only
 * makes interrupt_requested true and the progress callback false; save the work, then call interrupt_exit. */
void interrupt_defer(void);
bool interrupt_requested(void);
_Noreturn void interrupt_exit(void);

#endif

#include "common/program.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#ifdef __GLIBC__
#include <malloc.h>
#include <sys/auxv.h>
#include <unistd.h>
#endif

#include "common/cleanup.h"
#include "common/progress.h"

static const char *name_in_messages = "vegrad";

/* Each run of a batch or sweep frees a few megabytes. Kept for the next run, they need no new pages, whose
 * faults cost a tenth of a small run's time and make the threads wait for each other. */
static void keep_freed_memory(void)
{
#ifdef __GLIBC__
    mallopt(M_MMAP_THRESHOLD, 32 << 20);
    mallopt(M_TRIM_THRESHOLD, 64 << 20);
#endif
}

#ifdef __GLIBC__
/* As it loads, OpenBLAS starts a thread for each core. Each wants a buffer, and under a cap on memory waits for it for
 * ever. Only the environment prevents that, so this runs before any library starts, and runs the program anew. */
static void restart_under_a_memory_cap(int argc, char **argv, char **environment)
{
    static char setting[] = "OPENBLAS_NUM_THREADS=1";
    (void)argc;
    vg_error error;
    check(vg_check_memory_cap(&error), &error);
    if (!vg_memory_cap())
        return;
    size_t count = 0, kept = 0;
    while (environment[count])
        count++;
    char **changed = allocate(count + 2, sizeof *changed);
    bool is_set = false;
    for (size_t i = 0; i < count; i++) { /* in any order, since an emulator or a shell may change that */
        is_set |= strcmp(environment[i], setting) == 0;
        if (strncmp(environment[i], setting, strlen(setting) - 1) != 0)
            changed[kept++] = environment[i];
    }
    changed[kept] = setting;
    if (!is_set)
        execve((const char *)getauxval(AT_EXECFN), argv, changed); /* NOLINT(performance-no-int-to-ptr) */
    free(changed);
}

static void (*const before_libraries)(int, char **, char **)
    __attribute__((section(".preinit_array"), used)) = restart_under_a_memory_cap;
#endif

static void fit_memory_cap(void)
{
#ifdef __GLIBC__
    if (vg_memory_cap())
        mallopt(M_ARENA_MAX, 1); /* each thread's own arena would count as 64 MB */
#endif
    size_t threads = 1;
    vg_error error;
    check(vg_fit_memory_cap(&threads, &error), &error);
}

void program_start(const char *name)
{
    static bool started; /* a subcommand calls it again, with its own name */
    name_in_messages = name;
    if (started)
        return;
    started = true;
    cleanup_install();
    keep_freed_memory();
    vg_use_one_blas_thread();
    fit_memory_cap();
    if (!vg_avoid_slow_blas_kernels())
        note("OpenBLAS is using its Prescott kernels, which are slow on this CPU; set OPENBLAS_CORETYPE=Haswell");
}

const char *program_name(void)
{
    return name_in_messages;
}

/* Allocates nothing, since it also reports that memory ran out. */
__attribute__((format(printf, 2, 0))) static void print_line(bool named, const char *format, va_list arguments)
{
    char line[2 * sizeof(vg_error)];
    vsnprintf(line, sizeof line, format, arguments);
    for (char *c = line; *c; c++)
        if ((unsigned char)*c < ' ' && *c != '\n' && *c != '\t')
            *c = '?';
    progress_clear();
    fprintf(stderr, "%s%s%s\n", named ? name_in_messages : "", named ? ": " : "", line);
}

void note(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_line(false, format, arguments);
    va_end(arguments);
}

void notes_print(const vg_notes *notes)
{
    if (notes->text[0])
        note("%.*s", (int)strlen(notes->text) - 1, notes->text);
}

void fail(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_line(true, format, arguments);
    va_end(arguments);
    exit(EXIT_FAILURE);
}

void usage_error(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_line(true, format, arguments);
    va_end(arguments);
    note("See '%s --help'.", name_in_messages);
    exit(EXIT_USAGE);
}

void fail_with(vg_status status, const vg_error *error)
{
    if (status == VG_CANCELLED && interrupt_requested())
        interrupt_exit();
    if (status == VG_BAD_CALL)
        usage_error("%s", error->message);
    fail("%s", error->message);
}

#include "common/plot.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/cleanup.h"
#include "common/output.h"
#include "common/program.h"
#include "common/progress.h"
#include "common/scripts.h"

extern char **environ;

enum { FIXED_WORDS = 8, MAX_ARGUMENTS = 7, CHUNK = 1 << 16 };

static char language[8] = "en";
static bool is_narrow;

void plot_set_language(const char *code)
{
    snprintf(language, sizeof language, "%s", code);
}

void plot_set_narrow(void)
{
    is_narrow = true;
}

static const char *format_of(const char *path)
{
    static const char *const formats[] = {".png", ".svg", ".pdf", ".gif"};
    if (strcmp(path, "-") == 0)
        return "-";
    const char *extension = strrchr(path, '.');
    for (size_t i = 0; extension && i < COUNT_OF(formats); i++)
        if (strcasecmp(extension, formats[i]) == 0)
            return formats[i];
    usage_error("cannot draw %s: name a .png, .svg or .pdf file, or - for the terminal", path);
}

void plot_check_name(const char *path)
{
    format_of(path);
}

/* Writes a script into the scratch folder, with those that it mentions and so may load. */
static const char *unpack(const embedded_script *script)
{
    const char *path = scratch_path(script->name), *text = (const char *)script->text;
    if (access(path, F_OK) == 0)
        return path;
    FILE *file = output_open(path);
    output_write(file, text, strlen(text));
    output_close(file);
    for (const embedded_script *other = embedded_scripts; other->name; other++)
        if (strstr(text, other->name))
            unpack(other);
    return path;
}

static const embedded_script *script_named(const char *name)
{
    for (const embedded_script *script = embedded_scripts; script->name; script++)
        if (strcmp(script->name, name) == 0)
            return script;
    fail("internal error: there is no script named %s", name);
}

const char *plot_script_text(const char *name)
{
    return (const char *)script_named(name)->text;
}

static _Noreturn void fail_without_gnuplot(void)
{
    fail("cannot draw: gnuplot is not installed. Install it with 'sudo apt install gnuplot-nox' (Debian, Ubuntu) or "
         "'brew install gnuplot' (macOS)");
}

/* Returns the read end of gnuplot's standard output. gnuplot ignores errors when it writes a file itself. */
static int start_gnuplot(const char **words, pid_t *child)
{
    int ends[2];
    posix_spawn_file_actions_t actions;
    if (pipe(ends) != 0 || posix_spawn_file_actions_init(&actions) != 0 ||
        posix_spawn_file_actions_addclose(&actions, ends[0]) != 0 ||
        posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO) != 0 ||
        posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0) != 0)
        fail("cannot start gnuplot: %s", strerror(errno));
    setenv("LC_ALL", "C.UTF-8", true); /* the scripts are UTF-8, and in the plain C locale gnuplot warns of that */
    int problem = posix_spawnp(child, words[0], &actions, NULL, (char *const *)words, environ);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    if (problem == ENOENT)
        fail_without_gnuplot();
    if (problem)
        fail("cannot start gnuplot: %s", strerror(problem));
    return ends[0];
}

static char *read_to_end(int descriptor, size_t *size)
{
    char *bytes = NULL;
    size_t capacity = 0;
    for (*size = 0;;) {
        if (capacity - *size < CHUNK)
            bytes = reallocate(bytes, capacity = 2 * capacity + CHUNK, 1);
        ssize_t count = read(descriptor, bytes + *size, capacity - *size);
        if (count < 0)
            fail("cannot read from gnuplot: %s", strerror(errno));
        if (count == 0)
            break;
        *size += (size_t)count;
    }
    bytes[*size] = '\0';
    return bytes;
}

char *plot_to_memory(const figure *drawing, const char *format, size_t *size)
{
    char *data = text_format("%s%s", drawing->data[0] == '/' ? "" : "./", drawing->data);
    const char *script = unpack(script_named(drawing->script));
    char settings[64];
    snprintf(settings, sizeof settings, "language = '%s'%s", language, is_narrow ? "; narrow = 1" : "");
    const char *words[FIXED_WORDS + MAX_ARGUMENTS + 1] = {"gnuplot", "-d", "-e", settings, "-c", script, data, format};
    for (size_t i = 0; drawing->arguments && i < MAX_ARGUMENTS && drawing->arguments[i]; i++)
        words[FIXED_WORDS + i] = drawing->arguments[i];

    progress_clear();
    pid_t child;
    int descriptor = start_gnuplot(words, &child), status = 0;
    cleanup_set_child(child);
    size_t length;
    char *bytes = read_to_end(descriptor, &length);
    close(descriptor);
    waitpid(child, &status, 0);
    cleanup_set_child(0);
    free(data);
    if (status != 0 || length == 0) {
        free(bytes);
        if (WIFEXITED(status) && WEXITSTATUS(status) == 127) /* how some systems' posix_spawnp says ENOENT */
            fail_without_gnuplot();
        fail("gnuplot failed on %s, so there is no figure", drawing->script);
    }
    if (strcmp(format, "-") == 0 && bytes[length - 1] == ' ')
        bytes[length - 1] = '\n'; /* gnuplot leaves the last line open */
    if (size)
        *size = length;
    return bytes;
}

void plot_to_file(const figure *drawing, const char *path)
{
    size_t size;
    char *bytes = plot_to_memory(drawing, format_of(path), &size);
    FILE *file = output_open(path);
    output_write(file, bytes, size);
    output_close(file);
    free(bytes);
}

#include "io/containers/child_process.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

/* Small enough to pass through a pipe in one piece. A program that ignores SIGCHLD would get no exit status. */
typedef struct {
    vg_status status;
    char message[500];
} outcome;

/* The child leaves no core file, runs none of the program's handlers, and prints nothing. */
static void try_quietly(child_work *work, void *context, size_t seconds, int report)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    setrlimit(RLIMIT_CPU, &(struct rlimit){seconds, seconds});
    if (report != STDERR_FILENO)
        close(STDERR_FILENO);
    vg_error error = {""};
    outcome result = {work(context, &error), ""};
    memcpy(result.message, error.message, sizeof result.message - 1);
    while (write(report, &result, sizeof result) < 0 && errno == EINTR)
        continue;
    kill(getpid(), SIGKILL);
}

vg_status try_in_child(child_work *work, void *context, size_t seconds, const char *crash_message, vg_error *error)
{
    int ends[2];
    if (pipe(ends))
        return VG_OK;
    pid_t child = fork();
    if (child == 0)
        try_quietly(work, context, seconds, ends[1]);
    close(ends[1]);
    outcome result = {0};
    ssize_t count;
    while ((count = read(ends[0], &result, sizeof result)) < 0 && errno == EINTR)
        continue;
    close(ends[0]);
    while (child > 0 && waitpid(child, NULL, 0) < 0 && errno == EINTR)
        continue;
    if (child > 0 && count != sizeof result)
        return VG_FAIL(error, VG_BAD_DATA, "%s", crash_message);
    return result.status ? VG_FAIL(error, result.status, "%s", result.message) : VG_OK;
}

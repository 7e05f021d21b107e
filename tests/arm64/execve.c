/* Criterion runs each test by starting its own program again, which under QEMU is NAME.arm64. The kernel cannot run
 * that, so this execve, linked in front of the C library's, starts the script NAME instead. */
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

long syscall(long number, ...);

int execve(const char *path, char *const argv[], char *const envp[])
{
    char script[PATH_MAX];
    snprintf(script, sizeof script, "%s", path);
    char *ending = strrchr(script, '.');
    if (ending && strcmp(ending, ".arm64") == 0)
        *ending = '\0';
    return (int)syscall(SYS_execve, script, argv, envp);
}

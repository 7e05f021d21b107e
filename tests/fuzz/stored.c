/* What the programs store and read back: checkpoints, the results of a sweep, and its journal. A program exits when it
 * refuses a file, so each runs in a child, which hands libFuzzer's counters back through a file. */
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/program.h"
#include "fuzz/fuzz.h"
#include "vegrad/commands.h"

enum { FINISHED = 42 /* no sanitizer exits with this */, MOST_SECONDS = 50, MOST_WORDS = 32 };

/* The sweep that wrote the seeds. */
#define SWEEP "sweep --radius 0.5:1.5:0.25 --activation linear --hidden 8 --steps 10 --seeds 3 --threads 1 -o out.csv"

extern char __start___sancov_cntrs[], __stop___sancov_cntrs[]; /* NOLINT(*-reserved-identifier): the linker's names */

static size_t counter_count(void)
{
    return (uintptr_t)__stop___sancov_cntrs - (uintptr_t)__start___sancov_cntrs;
}

static void finish(void)
{
    put_file("counters", __start___sancov_cntrs, counter_count());
    _exit(FINISHED);
}

static _Noreturn void run_as_child(int (*command)(int, char **), const char *line)
{
    static char text[256];
    char *words[MOST_WORDS] = {0}, *rest;
    int count = 0;
    snprintf(text, sizeof text, "%s", line);
    while ((words[count] = strtok_r(count ? NULL : text, " ", &rest)))
        count++;
    signal(SIGALRM, SIG_DFL);
    alarm(MOST_SECONDS);
    atexit(finish);
    program_start("vegrad");
    exit(command(count, words));
}

static void run(int (*command)(int, char **), const char *line)
{
    const pid_t child = fork();
    if (child == 0)
        run_as_child(command, line);
    int status = 0;
    while (child > 0 && waitpid(child, &status, 0) != child) /* libFuzzer's timer interrupts it */
        continue;
    require(WIFEXITED(status) && WEXITSTATUS(status) == FINISHED);
    FILE *file = fopen("counters", "rb");
    require(file && fread(__start___sancov_cntrs, 1, counter_count(), file) == counter_count() && fclose(file) == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    remove("out.csv");
    remove("out.csv.journal");
    if (size > 8 && data[8] == '{') {
        put_file("checkpoint", data, size);
        run(command_train, "train --resume --checkpoint checkpoint --updates 6 --tests 2 --threads 1");
    } else if (size && data[0] == 'v') {
        put_file("out.csv.journal", data, size);
        run(command_sweep, SWEEP);
    } else {
        put_file("out.csv", data, size);
        run(command_merge, "merge out.csv");
        run(command_sweep, SWEEP);
    }
    return 0;
}

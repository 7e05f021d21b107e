#include "common/progress.h"

#include <math.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "common/program.h"

enum { BAR_WIDTH = 20 };
static const double FIRST_DRAW = 0.5, REDRAW = 0.1, LONG_WAIT = 10; /* seconds */

static struct progress_bar {
    const char *label, *advice;
    char detail[32];
    bool on_terminal, visible;
    size_t part, part_count;
    double next_draw;
    double first_time, first_fraction; /* of the first update: resumed work does not start from 0 */
} bar;

double seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static void draw(double fraction, double seconds)
{
    char left[40] = "";
    if (seconds >= 0 && seconds < 1e9) {
        long whole = (long)seconds;
        snprintf(left, sizeof left, "%ld:%02ld:%02ld left", whole / 3600, whole / 60 % 60, whole % 60);
    }
    int filled = (int)(fraction * BAR_WIDTH);
    fprintf(stderr, "\r%s [%.*s%*s] %3d%% %s  %s\033[K", bar.label, filled, "####################", BAR_WIDTH - filled,
            "", (int)(100 * fraction), left, bar.detail);
    bar.visible = true;
}

static void show(double fraction)
{
    const double now = seconds_now();
    if (isnan(bar.first_time)) {
        bar.first_time = now;
        bar.first_fraction = fraction;
    }
    if (now < bar.next_draw)
        return;
    bar.next_draw = now + REDRAW;
    const double seconds_left = ceil((now - bar.first_time) * (1 - fraction) / (fraction - bar.first_fraction));
    if (bar.advice && seconds_left > LONG_WAIT && isfinite(seconds_left)) {
        note("up to %.0f seconds are left; %s", seconds_left, bar.advice);
        bar.advice = NULL;
    }
    if (bar.on_terminal)
        draw(fraction, seconds_left);
}

bool progress_update(double fraction_done)
{
    if (bar.on_terminal || bar.advice)
        show(((double)bar.part + fmin(fmax(fraction_done, 0), 1)) / (double)bar.part_count);
    return !interrupt_requested();
}

static bool report(void *context, double fraction_done)
{
    (void)context;
    return progress_update(fraction_done);
}

vg_progress progress_start(const char *label)
{
    progress_clear();
    bar = (struct progress_bar){.label = label,
                                .on_terminal = isatty(STDERR_FILENO),
                                .part_count = 1,
                                .next_draw = seconds_now() + FIRST_DRAW,
                                .first_time = NAN};
    return (vg_progress){.report = report};
}

void progress_part(size_t index, size_t count)
{
    bar.part = index;
    bar.part_count = count;
}

void progress_advise(const char *advice)
{
    bar.advice = advice;
}

void progress_detail(const char *text)
{
    snprintf(bar.detail, sizeof bar.detail, "%s", text);
}

void progress_clear(void)
{
    if (bar.visible) {
        fputs("\r\033[K", stderr);
        bar.visible = false;
    }
}

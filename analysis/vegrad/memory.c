/* vegrad memory: how far the last output moves when the past is swapped, or cut off. */
#include "commands.h"
#include "shared/parts.h"

static const command_help HELP = {
    .operands = "[MODEL]",
    .max_operands = 1,
    .summary =
        "Tests what the model remembers, with whole changes where a gradient has only small ones. For each window of\n"
        "last steps it prints, as CSV, how far the last output moves when all before the window is swapped for\n"
        "another sequence's past (change), or cut off (cut_change). Both are in units of the output's spread among\n"
        "sequences: 0 means forgotten, and about 1 or more means remembered.",
    .examples = "vegrad memory model.pt --input batch.npy --plot memory.png\n"
                "vegrad memory model.onnx --input batch.npy --windows 10:200:10\n"
                "vegrad memory --cell lstm --forget-bias 3",
};

enum { NOISE_SEQUENCES = 16 };

/* With nothing to swap, the cut stands in. */
static const double *changes_of(const vg_subject *it, const vg_memory_curve *curve)
{
    return it->batch.count > 1 ? curve->change : curve->cut_change;
}

/* The shortest window from which every change is below `level`, or 0. */
static size_t window_below(const vg_memory_curve *curve, const double *changes, double level)
{
    size_t longest_above = 0, window = 0;
    for (size_t i = 0; i < curve->count; i++)
        if (changes[i] >= level && curve->windows[i] > longest_above)
            longest_above = curve->windows[i];
    for (size_t i = 0; i < curve->count; i++)
        if (changes[i] < level && curve->windows[i] > longest_above && (!window || curve->windows[i] < window))
            window = curve->windows[i];
    return window;
}

static void summarise(const vg_subject *it, size_t part, const vg_memory_curve *curve)
{
    const char *name = it->parts[part].name, *on = it->on_noise ? "on noise, " : "";
    const double *changes = changes_of(it, curve);
    size_t last = curve->count;
    for (size_t i = 0; i < curve->count; i++)
        if (!isnan(changes[i]) && (last == curve->count || curve->windows[i] > curve->windows[last]))
            last = i;
    const size_t forgotten = window_below(curve, changes, VG_REMEMBERED);
    const size_t warm_up = window_below(curve, curve->cut_change, VG_UNCHANGED);
    if (last == curve->count)
        note("%s: the sequences have no past that differs before these windows, so nothing was tested", name);
    else if (forgotten)
        note("%s: %sit forgets: what lies before the last %zu step%s moves the output by under %g%% of its spread",
             name, on, forgotten, plural(forgotten), 100 * VG_REMEMBERED);
    else
        note("%s: %sit remembers: what lies before the last %zu step%s still moves the output by %.2g times its spread",
             name, on, curve->windows[last], plural(curve->windows[last]), changes[last]);
    if (warm_up)
        note("  on the last %zu step%s alone, the output is the same to within %g%%", warm_up, plural(warm_up),
             100 * VG_UNCHANGED);
}

static void print_curves(const vg_subject *it, const vg_memory_curve *curves)
{
    table *rows = results_open("part,window,change,cut_change");
    for (size_t part = 0; part < it->part_count; part++)
        for (size_t i = 0; i < curves[part].count; i++) {
            table_text(rows, it->parts[part].name);
            table_size(rows, curves[part].windows[i]);
            table_optional(rows, changes_of(it, &curves[part])[i]);
            table_optional(rows, curves[part].cut_change[i]);
        }
    results_close(rows, "memory.gp", PLOT_ARGUMENTS(it->title, it->batch.count > 1 ? "both" : "cut"));
    if (it->batch.count == 1)
        note("one sequence has no other past to swap in, so `change` is that of a cut; --window makes several of it");
    for (size_t part = 0; part < it->part_count; part++)
        summarise(it, part, &curves[part]);
}

/* NULL for an empty list. */
static size_t *whole_numbers(number_list list)
{
    size_t *sizes = list.count ? allocate(list.count, sizeof *sizes) : NULL;
    for (size_t i = 0; i < list.count; i++) {
        if (list.values[i] != floor(list.values[i]))
            usage_error("--windows takes whole numbers, not %s", NUMBER(list.values[i]));
        sizes[i] = (size_t)list.values[i];
    }
    return sizes;
}

int command_memory(int argc, char **argv)
{
    vg_subject_options settings = vg_subject_defaults();
    number_list listed = {0};
    settings.samples = NOISE_SEQUENCES;
    settings.needs_answer = true;
    settings.block = VG_BLOCK_INPUT; /* y_T is the whole model's, where the file records that */
    options_group("The test");
    option_numbers("windows=N,...", &listed, 1, VG_MAX_STEPS,
                   "how many last steps to keep (default: from 1 to T - 1, in wider strides for a large model)");
    subject_options(&settings, WITH_INPUT);
    results_options();
    subject_parse(argc, argv, &HELP, &settings);
    size_t *windows = whole_numbers(listed);

    vg_subject it;
    subject_load(&settings, &it);
    const vg_memory_options options = {
        .padding = it.batch.padding, .threads = settings.threads, .progress = progress_start("memory")};
    vg_memory_curve *curves = allocate(it.part_count, sizeof *curves);
    for (size_t part = 0; part < it.part_count; part++) {
        vg_error error;
        progress_part(part, it.part_count);
        check(vg_memory_curve_compute(it.parts[part].system, it.batch.sequences, it.batch.count, windows, listed.count,
                                      &options, &curves[part], &error),
              &error);
    }
    progress_clear();
    print_curves(&it, curves);
    for (size_t part = 0; part < it.part_count; part++)
        vg_memory_curve_free(&curves[part]);
    free(curves);
    free(windows);
    vg_subject_free(&it);
    return EXIT_SUCCESS;
}

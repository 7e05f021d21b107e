/* vegrad merge: joins the shards of a sweep. */
#include <string.h>

#include "commands.h"
#include "common/common.h"
#include "sweep/figure.h"
#include "sweep/reader.h"

static const command_help HELP = {
    .operands = "FILE...",
    .min_operands = 1,
    .max_operands = MAX_LIST,
    .summary = "Joins the -o files of 'vegrad sweep --shard I/N', in any order, into the bytes that the whole sweep\n"
               "would print. It names any shard that is missing, doubled or of another sweep, and then writes nothing.",
    .examples = "vegrad merge shard-*.csv -o phases.csv --plot phases.png",
};

enum { MOST_NAMED = 20 };

typedef struct {
    size_t run, file;
    text_row row;
} stored_run;

typedef struct {
    text_list files;
    text_row header;
    sweep_identity identity;
    size_t count, capacity;
    stored_run *runs;
    size_t shards; /* the least step between the runs in a file; 0 while no file has had two */
} gathered;

static bool same_row(text_row a, text_row b)
{
    bool same = a.count == b.count;
    for (size_t i = 0; same && i < a.count; i++)
        same = strcmp(a.cells[i], b.cells[i]) == 0;
    return same;
}

static bool has_judgements(text_row header)
{
    return text_row_find(header, "verdict") < header.count || text_row_find(header, "horizon") < header.count;
}

static void require_one_rule(const gathered *all, const sweep_reader *reader)
{
    if (reader->identity.is_old == all->identity.is_old ||
        (!has_judgements(reader->header) && same_row(reader->header, all->header)))
        return;
    const char *first = all->files.items[all->runs[0].file];
    fail("%s is from vegrad 0.1, which judged by other rules than those of %s; run its shard again, with --overwrite",
         all->identity.is_old ? first : reader->path, all->identity.is_old ? reader->path : first);
}

static void gather(gathered *all, size_t file)
{
    const char *path = all->files.items[file];
    sweep_reader reader;
    if (!reader_open(&reader, path))
        fail("%s is not a file as 'vegrad sweep' writes it: its first line should name the columns, from run to sweep",
             path);
    for (size_t rows = 0; reader_next(&reader); rows++) {
        if (!all->count)
            all->identity = reader.identity;
        if (!identity_equal(reader.identity, all->identity))
            fail("%s (line %zu) was made with other settings or files than %s", path, reader.line,
                 all->files.items[all->runs[0].file]);
        require_one_rule(all, &reader);
        const size_t before = rows ? all->runs[all->count - 1].run : reader.run;
        if (reader.run > before && (!all->shards || reader.run - before < all->shards))
            all->shards = reader.run - before;
        if (all->count == all->capacity)
            all->runs = reallocate(all->runs, all->capacity = 2 * all->capacity + 64, sizeof *all->runs);
        all->runs[all->count++] = (stored_run){reader.run, file, reader.row};
        reader.row = (text_row){0};
    }
    if (file == 0) {
        all->header = reader.header;
        reader.header = (text_row){0};
    } else if (!same_row(reader.header, all->header)) {
        fail("%s has other columns than %s", path, all->files.items[0]);
    }
    reader_close(&reader);
}

static int by_run(const void *first, const void *second)
{
    const stored_run *a = first, *b = second;
    return a->run != b->run ? (a->run > b->run) - (a->run < b->run) : (a->file > b->file) - (a->file < b->file);
}

/* The shards that a kind of fault has been reported for. */
typedef struct {
    size_t count, shards[MOST_NAMED];
    bool has_more;
} named_shards;

static bool is_new(named_shards *named, size_t shard)
{
    for (size_t i = 0; i < named->count; i++)
        if (named->shards[i] == shard)
            return false;
    named->has_more = named->count == MOST_NAMED;
    if (!named->has_more)
        named->shards[named->count++] = shard;
    return !named->has_more;
}

/* Where every file has a single run, N cannot be known, and a run's number is taken for its shard's. */
static void name_shard(const gathered *all, size_t run, const char *fault)
{
    if (all->shards)
        note("shard %zu/%zu %s", run % all->shards, all->shards, fault);
    else
        note("the shard of run %zu %s", run, fault);
}

static void name_missing(const gathered *all, size_t run)
{
    bool has_others = false;
    for (size_t i = 0; all->shards && i < all->count; i++)
        has_others |= all->runs[i].run % all->shards == run % all->shards;
    char *fault = has_others ? text_format("is incomplete: run %zu is missing", run) : text_format("is missing");
    name_shard(all, run, fault);
    free(fault);
}

static void name_doubled(const gathered *all, const stored_run *second)
{
    char *fault = text_format("is doubled: run %zu is in both %s and %s", second->run,
                              all->files.items[second[-1].file], all->files.items[second->file]);
    name_shard(all, second->run, fault);
    free(fault);
}

static void require_each_run_once(const gathered *all)
{
    if (!all->count)
        fail("the files hold no runs, so shard 0 is missing");
    const size_t modulus = all->shards ? all->shards : SIZE_MAX;
    named_shards missing = {0}, doubled = {0};
    size_t expected = 0, repeats = 0;
    for (size_t i = 0; i <= all->count; i++) {
        const size_t run = i < all->count ? all->runs[i].run : all->identity.runs;
        for (size_t absent = expected; absent < run && absent - expected < modulus && !missing.has_more; absent++)
            if (is_new(&missing, absent % modulus))
                name_missing(all, absent);
        repeats += run < expected;
        if (run < expected && is_new(&doubled, run % modulus))
            name_doubled(all, &all->runs[i]);
        expected = run + 1;
    }
    if (missing.has_more || doubled.has_more)
        note("and more");
    const size_t absent = all->identity.runs - (all->count - repeats);
    if (absent || repeats)
        fail("nothing was written: the files have %zu different runs of %zu%s", all->count - repeats,
             all->identity.runs, repeats ? ", and repeat some" : "");
}

static const char *write_merged(const gathered *all)
{
    char *header = text_format("%s", all->header.cells[0]);
    for (size_t c = 1; c < all->header.count; c++)
        text_append(&header, ",%s", all->header.cells[c]);
    table *rows = table_open(results_path(), header);
    free(header);
    const char *copy = results_plot_path() ? table_keep_copy(rows) : NULL;
    for (size_t i = 0; i < all->count; i++)
        for (size_t c = 0; c < all->header.count; c++) {
            const char *cell = all->runs[i].row.cells[c];
            if (strcmp(cell, "-inf") == 0) /* as text, it would be marked as no formula */
                table_number(rows, -INFINITY);
            else
                table_text(rows, cell);
        }
    table_close(rows);
    return copy;
}

int command_merge(int argc, char **argv)
{
    static gathered all;
    bool overwrite = false;
    results_options();
    option_flag("overwrite", &overwrite, "replace results in -o that were made with other settings");
    all.files = options_parse(argc, argv, &HELP);
    for (size_t file = 0; file < all.files.count; file++)
        gather(&all, file);
    if (all.count)
        qsort(all.runs, all.count, sizeof *all.runs, by_run);
    require_each_run_once(&all);
    const holding held = overwrite ? HOLDS_TOO_FEW : results_held(results_path(), all.identity, (sweep_shard){0, 1});
    if (has_judgements(all.header) && held == (all.identity.is_old ? HOLDS_ALL : HOLDS_OLD))
        fail("%s holds this sweep as another release judged it; choose another -o, or give --overwrite",
             results_path());
    if (has_judgements(all.header) && all.identity.is_old)
        note("These runs are from vegrad 0.1, and keep the verdicts and horizons that its rules gave.");
    sweep_draw(write_merged(&all));
    return EXIT_SUCCESS;
}

#include "linalg/linear.h"

#include <assert.h>

void linear_apply_entrywise(const linear_operation *op, scratch *s)
{
    assert(!op->map.parts);
    if (!op->factor.value)
        rows_copy(op->out, op->a);
    else if (op->adds)
        rows_add_times(op->out, op->a, op->factor, s);
    else
        rows_times(op->out, op->a, op->factor);
}

static void note(scratch *s, linear_operation operation)
{
    assert(s->journal->count < JOURNAL_ENTRIES);
    s->journal->entries[s->journal->count++] = operation;
}

void linear_copy(rows out, rows a, scratch *s)
{
    if (s->journal)
        note(s, (linear_operation){.out = out, .a = a});
    else
        rows_copy(out, a);
}

void linear_times(rows out, rows a, rows factor, scratch *s)
{
    if (s->journal)
        note(s, (linear_operation){.out = out, .a = a, .factor = factor});
    else
        rows_times(out, a, factor);
}

void linear_add_times(rows out, rows a, rows factor, scratch *s)
{
    if (s->journal)
        note(s, (linear_operation){.out = out, .a = a, .factor = factor, .adds = true});
    else
        rows_add_times(out, a, factor, s);
}

void linear_multiply(rows out, rows a, linear_map w, scratch *s)
{
    if (s->journal)
        note(s, (linear_operation){.out = out, .a = a, .map = w});
    else
        rows_multiply(out, a, &w.as_is, s);
}

void linear_add_multiply(rows out, rows a, linear_map w, scratch *s)
{
    if (s->journal)
        note(s, (linear_operation){.out = out, .a = a, .map = w, .adds = true});
    else
        rows_add_multiply(out, a, &w.as_is, s);
}

rows linear_rows(scratch *s, size_t count, size_t width)
{
    const rows block = scratch_rows(s, count, width);
    if (s->journal)
        rows_zero(block);
    return block;
}

void linear_replay_together(size_t count, scratch *scratches, double *stacked)
{
    for (size_t entry = 0; entry < scratches->journal->count; entry++) {
        const linear_operation *first = &scratches->journal->entries[entry];
        rows out[MOST_TOGETHER] = {first->out}, a[MOST_TOGETHER] = {first->a};
        for (size_t i = 0; i < count; i++) {
            const linear_operation *op = &scratches[i].journal->entries[entry];
            out[i] = op->out;
            a[i] = op->a;
            if (!op->map.parts)
                linear_apply_entrywise(op, &scratches[i]);
        }
        if (first->map.parts)
            rows_multiply_together(count, out, a, &first->map.as_is, first->adds, stacked, *scratches);
    }
}

/* a += out Mᵀ, and what `out` held before an operation that overwrote it has no effect. */
static void apply_transposed(const linear_operation *op, scratch *s)
{
    if (op->out.value == op->a.value) {
        rows_times(op->a, op->a, op->factor);
        return;
    }
    const size_t width = op->map.parts ? op->a.width / op->map.parts : 0;
    for (size_t part = 0; part < op->map.parts; part++)
        rows_add_multiply(rows_columns(op->a, part * width, width), op->out, &op->map.transposed[part], s);
    if (op->factor.value)
        rows_add_times(op->a, op->out, op->factor, s);
    else if (!op->map.parts)
        rows_add(op->a, op->out, s);
    if (!op->adds)
        rows_zero(op->out);
}

void linear_replay_transposed(scratch *s)
{
    while (s->journal->count)
        apply_transposed(&s->journal->entries[--s->journal->count], s);
}

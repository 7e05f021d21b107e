#include "base/arena.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

struct arena_block {
    struct arena_block *previous;
    void (*release)(void *); /* may be NULL */
    void *resource;
    max_align_t data[];
};

void arena_free(arena *memory)
{
    while (memory->last) {
        struct arena_block *block = memory->last;
        memory->last = block->previous;
        if (block->release)
            block->release(block->resource);
        free(block);
    }
}

void *arena_new(arena *memory, size_t count, size_t size)
{
    struct arena_block *block = NULL;
    size_t bytes;
    if (!__builtin_mul_overflow(count, size, &bytes) && bytes < SIZE_MAX / 4)
        block = calloc(1, sizeof *block + bytes);
    if (!block) {
        memory->failed = true;
        return NULL;
    }
    block->previous = memory->last;
    memory->last = block;
    return block->data;
}

bool arena_adopt(arena *memory, void *resource, void (*release)(void *))
{
    if (!arena_new(memory, 0, 0)) {
        release(resource);
        return false;
    }
    memory->last->resource = resource;
    memory->last->release = release;
    return true;
}

bool arena_make_room(arena *memory, void *items_pointer, size_t count, size_t *capacity, size_t size)
{
    if (count < *capacity)
        return true;
    size_t larger = max_size(2, 2 * count);
    void *old, *items = arena_new(memory, larger, size);
    if (!items)
        return false;
    memcpy(&old, items_pointer, sizeof old);
    if (count)
        memcpy(items, old, count * size);
    memcpy(items_pointer, &items, sizeof items);
    *capacity = larger;
    return true;
}

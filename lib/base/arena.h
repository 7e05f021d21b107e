/* Memory and handles that are released together. A failed allocation is remembered, so that something can be put
 * together without a check at each step: the owner looks at `failed` before it trusts the result. */
#ifndef BASE_ARENA_H
#define BASE_ARENA_H

#include "vegrad/base.h"

/* Start from all zero. */
typedef struct {
    struct arena_block *last;
    bool failed;
} arena;

/* Releases everything, the newest first. */
void arena_free(arena *memory);

/* Cleared memory, or NULL. */
void *arena_new(arena *memory, size_t count, size_t size);

/* Has arena_free call release(resource). On failure it calls that at once, and returns false. */
bool arena_adopt(arena *memory, void *resource, void (*release)(void *));

/* A growing array. Start from all zero. APPEND is false on failure. */
#define LIST(type)                                                         \
    struct {                                                               \
        type *items; /* NOLINT(bugprone-macro-parentheses): a type name */ \
        size_t count, capacity;                                            \
    }
#define APPEND(memory, list, ...)                                                                                      \
    (arena_make_room(memory, &(list).items, (list).count, &(list).capacity, sizeof(__typeof__((list).items[0])[1])) && \
     ((list).items[(list).count] = (__VA_ARGS__), ++(list).count))

bool arena_make_room(arena *memory, void *items_pointer, size_t count, size_t *capacity, size_t size);

#endif

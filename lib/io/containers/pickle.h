/* Python's pickle, protocols 2 to 5, as inert data. A call is written down, and never made. */
#ifndef IO_CONTAINERS_PICKLE_H
#define IO_CONTAINERS_PICKLE_H

#include "io/printable.h"

enum { PICKLE_MAX_OPCODES = 1 << 25 };

typedef enum {
    PICKLE_OTHER,   /* None, and integers past 64 bits */
    PICKLE_INTEGER, /* booleans too */
    PICKLE_REAL,
    PICKLE_TEXT,     /* str and bytes */
    PICKLE_SEQUENCE, /* tuples, lists and sets */
    PICKLE_DICT,
    PICKLE_GLOBAL,     /* a class or function, by name */
    PICKLE_CALL,       /* what a global would return or construct */
    PICKLE_PERSISTENT, /* a reference to something outside the pickle */
} pickle_kind;

typedef struct pickled pickled;
typedef LIST(pickled *) pickled_list;

/* Values may be shared, and may contain themselves. */
struct pickled {
    pickle_kind kind;
    bool keyed;         /* `items` are keys and values in turn */
    bool visited;       /* for whoever walks the values */
    pickled_list items; /* of a sequence or dict, or added to a call's result */
    union {
        int64_t integer;
        double real;
        struct {
            byte_span text;
            void *meaning; /* for whoever reads the text, so that it is read once */
        };
        struct {
            byte_span module, name;
        } global;
        struct {
            pickled *callee, *arguments, *state; /* the state may be NULL */
        } call;
        pickled *id;
    };
};

/* Takes one pickle from the front of `rest`. Text stays in those bytes. Each persistent reference is also appended to
 * `references`. */
vg_status pickle_read(arena *memory, byte_span *rest, pickled **value, pickled_list *references, vg_error *error);

/* These accept NULL, and a value of the wrong kind. */

static inline bool pickled_is(const pickled *value, pickle_kind kind)
{
    return value && value->kind == kind;
}

static inline pickled *pickled_item(const pickled *value, size_t index)
{
    return value && index < value->items.count ? value->items.items[index] : NULL;
}

static inline byte_span pickled_text(const pickled *value)
{
    return value && value->kind == PICKLE_TEXT ? value->text : (byte_span){0};
}

/* SIZE_MAX for what is not a size. */
static inline size_t pickled_size(const pickled *value)
{
    return pickled_is(value, PICKLE_INTEGER) && value->integer >= 0 ? (size_t)value->integer : SIZE_MAX;
}

/* A global's name without its module. */
static inline byte_span pickled_name(const pickled *value)
{
    return pickled_is(value, PICKLE_GLOBAL) ? value->global.name : (byte_span){0};
}

static inline bool pickled_calls(const pickled *value, const char *name)
{
    return pickled_is(value, PICKLE_CALL) && span_equals(pickled_name(value->call.callee), name);
}

#endif

/* A file's text, made fit to print: control characters and broken UTF-8 become '?'. On failure it is "", never NULL. */
#ifndef IO_PRINTABLE_H
#define IO_PRINTABLE_H

#include "base/arena.h"
#include "io/bytes.h"

const char *arena_print(arena *memory, const char *format, ...) __attribute__((format(printf, 2, 3)));
const char *arena_text(arena *memory, byte_span text);

#endif

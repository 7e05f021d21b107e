/* A first try, in a child process, of work that a damaged file could make crash or never end. */
#ifndef IO_CONTAINERS_CHILD_PROCESS_H
#define IO_CONTAINERS_CHILD_PROCESS_H

#include "vegrad/base.h"

typedef vg_status child_work(void *context, vg_error *error);

/* Only the work's status and message reach the caller. When it crashes, or uses more than `seconds` of processor time,
 * that is VG_BAD_DATA with `crash_message`. Where no child can be started, it is VG_OK. */
vg_status try_in_child(child_work *work, void *context, size_t seconds, const char *crash_message, vg_error *error);

#endif

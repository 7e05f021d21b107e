/* Adding to a message on its way up to the caller. `error` may be NULL. */
#ifndef BASE_ERRORS_H
#define BASE_ERRORS_H

#include "vegrad/base.h"

/* Returns `status`. If that is a failure, the message now begins "place: ". */
vg_status failure_in(const char *place, vg_status status, vg_error *error);
void error_append(vg_error *error, const char *format, ...) __attribute__((format(printf, 2, 3)));

#endif

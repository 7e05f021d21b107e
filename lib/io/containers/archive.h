/* The members of a zip archive, through libzip. The container owns all of it. */
#ifndef IO_CONTAINERS_ARCHIVE_H
#define IO_CONTAINERS_ARCHIVE_H

#include "io/containers/container.h"

typedef struct {
    const char *name;
    uint64_t size;
    storage contents; /* read on request */
} member;

typedef struct {
    size_t count;
    member *members;
    json_t *positions; /* name → index */
} archive;

vg_status archive_open(container *file, archive *zip, vg_error *error);

/* The member named folder + name, or NULL. */
static inline member *archive_find(const archive *zip, const char *folder, const char *name)
{
    char path[2 * MAX_NAME];
    snprintf(path, sizeof path, "%s%s", folder, name);
    json_t *position = json_object_get(zip->positions, path);
    return position ? &zip->members[json_integer_value(position)] : NULL;
}

/* The first `size` bytes of a member that has as many. */
vg_status member_peek(const member *item, void *buffer, size_t size, vg_error *error);

/* torch.c: what torch.save or torch.jit.save put under `folder`. */
vg_status read_torch_archive(container *file, const archive *zip, const char *folder, vg_error *error);

#endif

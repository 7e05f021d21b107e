/* OpenBLAS maps a buffer for each thread that is inside it at once, and keeps it for later calls. If the mapping fails,
 * it tries again for ever. So under a cap on memory the buffers are mapped beforehand, once there is seen to be room.
 */
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "base/memory.h"

enum { BUFFER_MEGABYTES = 130, SHARE_OF_CAP = 3 /* the buffers take at most a third */ };

/* OpenBLAS exports these, though no header has them. Weak, since a static library may not. */
void *blas_memory_alloc(int position) __attribute__((weak));
void blas_memory_free(void *buffer) __attribute__((weak));

size_t vg_memory_cap(void)
{
    struct rlimit space, data;
    if (getrlimit(RLIMIT_AS, &space) != 0 || getrlimit(RLIMIT_DATA, &data) != 0)
        return 0;
    const rlim_t cap = space.rlim_cur < data.rlim_cur ? space.rlim_cur : data.rlim_cur;
    return cap == RLIM_INFINITY ? 0 : (size_t)cap;
}

static bool has_room_for_a_buffer(void)
{
    double *trial = new_doubles(BUFFER_MEGABYTES, (1 << 20) / sizeof(double));
    const bool found = trial != NULL;
    free(trial);
    return found;
}

static vg_status no_room(vg_error *error)
{
    return VG_FAIL(error, VG_NO_MEMORY, "not enough memory: OpenBLAS needs %d MB more, under a cap of %zu MB (ulimit)",
                   BUFFER_MEGABYTES, vg_memory_cap() >> 20);
}

vg_status vg_check_memory_cap(vg_error *error)
{
    return !vg_memory_cap() || has_room_for_a_buffer() ? VG_OK : no_room(error);
}

/* Holds up to `wanted` buffers at once, of which `mapped` exist already. Returns how many. */
static size_t map_buffers(size_t wanted, size_t mapped)
{
    void *buffers[VG_MAX_THREADS];
    size_t held = 0;
    while (held < wanted && (held < mapped || has_room_for_a_buffer()))
        buffers[held++] = blas_memory_alloc(0);
    for (size_t i = 0; i < held; i++)
        blas_memory_free(buffers[i]);
    return held;
}

vg_status vg_fit_memory_cap(size_t *threads, vg_error *error)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static atomic_size_t mapped;
    const size_t megabytes = *threads > mapped && blas_memory_alloc ? vg_memory_cap() >> 20 : 0;
    if (!megabytes)
        return VG_OK;
    const size_t affordable = max_size(1, megabytes / SHARE_OF_CAP / BUFFER_MEGABYTES);
    const size_t wanted = min_size(min_size(*threads, VG_MAX_THREADS), affordable);
    pthread_mutex_lock(&lock);
    if (wanted > mapped)
        mapped = map_buffers(wanted, mapped);
    *threads = min_size(*threads, mapped);
    pthread_mutex_unlock(&lock);
    return *threads ? VG_OK : no_room(error);
}

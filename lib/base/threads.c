#include "base/threads.h"

#include <cblas.h>
#include <pthread.h>
#ifdef _OPENMP
#include <omp.h>
#endif

#include "base/memory.h"

size_t vg_thread_count(size_t threads)
{
#ifdef _OPENMP
    /* OpenBLAS's serial build shares its buffers without a lock. */
    if (openblas_get_parallel() != OPENBLAS_SEQUENTIAL)
        return min_size(threads ? threads : (size_t)omp_get_num_procs(), VG_MAX_THREADS);
#endif
    (void)threads;
    return 1;
}

typedef struct {
    vg_job *job;
    void *context;
    size_t count;
    atomic_size_t next;
    pthread_mutex_t lock; /* of the rest */
    size_t first_failure;
    vg_status status;
    vg_error *error;
} job_queue;

static void record_failure(job_queue *queue, size_t index, vg_status status, const vg_error *error)
{
    atomic_store(&queue->next, queue->count);
    pthread_mutex_lock(&queue->lock);
    if (!queue->status || index < queue->first_failure) {
        queue->first_failure = index;
        queue->status = status;
        vg_error_set(queue->error, "%s", error->message);
    }
    pthread_mutex_unlock(&queue->lock);
}

static void take_jobs(job_queue *queue)
{
    const fenv_t callers = enter_default_arithmetic();
    vg_error error;
    for (size_t index; (index = atomic_fetch_add(&queue->next, 1)) < queue->count;) {
        error.message[0] = '\0';
        const vg_status status = queue->job(queue->context, index, &error);
        if (status)
            record_failure(queue, index, status, &error);
    }
    fesetenv(&callers);
}

vg_status vg_parallel_for(size_t threads, size_t count, vg_job *job, void *context, vg_error *error)
{
    job_queue queue = {
        .job = job, .context = context, .count = count, .lock = PTHREAD_MUTEX_INITIALIZER, .error = error};
    threads = vg_thread_count(threads);
    const vg_status status = team_size() > 1 ? VG_OK : vg_fit_memory_cap(&threads, error);
    if (status)
        return status;
    if (threads == 1) {
        take_jobs(&queue);
        return queue.status;
    }
#pragma omp parallel num_threads((int)threads)
    {
        take_jobs(&queue);
        /* Here a thread with no job left runs the others' pieces. */
#pragma omp barrier
    }
    return queue.status;
}

size_t team_size(void)
{
#ifdef _OPENMP
    return (size_t)omp_get_num_threads();
#else
    return 1;
#endif
}

static void run_pieces(size_t first, size_t end, void (*piece)(void *context, size_t index), void *context)
{
    for (size_t index = first; index < end; index++)
        piece(context, index);
}

void share_pieces(size_t count, void (*piece)(void *context, size_t index), void *context)
{
    const size_t tasks = count > 1 ? min_size(count, team_size()) : 1;
    if (tasks == 1) {
        run_pieces(0, count, piece, context);
        return;
    }
    for (size_t task = 1; task < tasks; task++) {
#pragma omp task
        run_pieces(task * count / tasks, (task + 1) * count / tasks, piece, context);
    }
    run_pieces(0, count / tasks, piece, context);
#pragma omp taskwait
}

void share_pieces_if(bool is_large, size_t count, void (*piece)(void *context, size_t index), void *context)
{
    if (is_large)
        share_pieces(count, piece, context);
    else
        run_pieces(0, count, piece, context);
}

vg_status meter_advance(meter *m, size_t work, vg_error *error)
{
    if (!m || !m->progress.report)
        return VG_OK;
    atomic_fetch_add(&m->done, work);
    if (!atomic_exchange(&m->reporting, true)) {
        if (!m->progress.report(m->progress.context, (double)atomic_load(&m->done) / m->total))
            atomic_store(&m->cancelled, true);
        atomic_store(&m->reporting, false);
    }
    return atomic_load(&m->cancelled) ? VG_FAIL(error, VG_CANCELLED, "cancelled") : VG_OK;
}

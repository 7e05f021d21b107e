/* Status codes, limits, random numbers and threads. */
#ifndef VEGRAD_BASE_H
#define VEGRAD_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define VG_VERSION "0.2.0"

/* The library exports what stands between these two, and nothing else. */
#ifdef __cplusplus
#define VG_API_BEGIN                                   \
    _Pragma("GCC visibility push(default)") extern "C" \
    {
#define VG_API_END \
    }              \
    _Pragma("GCC visibility pop")
#else
#define VG_API_BEGIN _Pragma("GCC visibility push(default)")
#define VG_API_END _Pragma("GCC visibility pop")
#endif

VG_API_BEGIN

/* Larger requests are refused at once, as is any array larger than the machine's memory. */
enum {
    VG_MAX_HIDDEN = 16384,     /* units in a layer */
    VG_MAX_DIAGONAL = 1 << 24, /* the same, where no unit feeds another */
    VG_MAX_WIDTH = 1 << 20,    /* inputs of a layer, outputs of a readout */
    VG_MAX_LAYERS = 256,       /* in a network, each direction counted */
    VG_MAX_STEPS = 100000000,  /* in a sequence */
    VG_MAX_THREADS = 1024,
};

typedef enum {
    VG_OK,
    VG_BAD_CALL,    /* the arguments make no sense, whatever the data */
    VG_BAD_DATA,    /* a file or array is damaged, or does not fit the network */
    VG_UNSUPPORTED, /* well formed, but not something that vegrad computes */
    VG_LIMIT,       /* past a stated limit */
    VG_NO_MEMORY,
    VG_IO,        /* the system could not read or write a file */
    VG_NUMERICAL, /* a computation overflowed or did not converge */
    VG_CANCELLED, /* a progress callback asked to stop */
} vg_status;

/* What went wrong, in words for the user: no capital, no full stop. */
typedef struct {
    char message[4096];
} vg_error;

/* Writes a message into `error`, unless that is NULL. */
void vg_error_set(vg_error *error, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* return VG_FAIL(error, VG_BAD_DATA, "%s: line %zu is empty", path, line); */
#define VG_FAIL(error, status, ...) (vg_error_set(error, __VA_ARGS__), (vg_status)(status))

/* Writes 10^log10_value with six digits and an exponent of any size: "2.65614e-05", "1.78215e-4576", "0". */
enum { VG_POWER_TEXT = 40 };
char *vg_format_power(double log10_value, char text[VG_POWER_TEXT]);
/* The same with only the digits that are right, where the logarithm may be off by `uncertainty`: "3.1e-03". */
char *vg_format_rough_power(double log10_value, double uncertainty, char text[VG_POWER_TEXT]);
/* `value`, rounded to the last decimal place that is at least twice `uncertainty`. */
double vg_right_digits(double value, double uncertainty);

/* Called now and then during long work, by one thread at a time. Returning false cancels the work. */
typedef struct {
    bool (*report)(void *context, double fraction_done); /* may be NULL */
    void *context;
} vg_progress;

/* A counter-based generator (Philox): what it draws depends on (seed, stream, position) alone. */
typedef struct {
    uint64_t seed, stream, position;
} vg_random;

/* One seed feeds several independent streams. Add an index, such as a sequence's, for more of a kind. */
#define VG_STREAM_WEIGHTS (UINT64_C(1) << 56)
#define VG_STREAM_INPUT (UINT64_C(2) << 56)
#define VG_STREAM_TASK (UINT64_C(3) << 56)
#define VG_STREAM_PROBE (UINT64_C(4) << 56)

/* Uniform in [low, high). */
void vg_random_uniform(vg_random *random, double low, double high, size_t count, double *values);
/* N(0, deviation²). */
void vg_random_normal(vg_random *random, double deviation, size_t count, double *values);
/* One of 0 to bound - 1. */
size_t vg_random_below(vg_random *random, size_t bound);

/* Runs job(context, i, error) for i = 0 to count - 1, started in that order, on up to `threads` threads (0: every core
 * that the process may use). After a failure no more jobs start, and the failure with the lowest i is returned. */
typedef vg_status vg_job(void *context, size_t index, vg_error *error);
vg_status vg_parallel_for(size_t threads, size_t count, vg_job *job, void *context, vg_error *error);

/* How many threads a request for `threads` gets. */
size_t vg_thread_count(size_t threads);

/* The bytes that `ulimit -v` and `ulimit -d` allow the process, or 0 for no cap. */
size_t vg_memory_cap(void);
/* Under a cap, sets OpenBLAS's buffers aside and lowers `threads` to their number; VG_NO_MEMORY if none fits. Without
 * its buffer OpenBLAS would wait for ever. vg_parallel_for calls this; call it for 1 thread at the start of a program.
 */
vg_status vg_fit_memory_cap(size_t *threads, vg_error *error);
/* Only whether one buffer would fit. It may be called before OpenBLAS starts, since newer ones take a buffer then. */
vg_status vg_check_memory_cap(vg_error *error);

/* These two change OpenBLAS for the whole process. Call them at the start of a program, before it has other threads. */

/* vegrad spreads its work itself. If OpenBLAS does so too, it is slower, and last bits can depend on the threads. */
void vg_use_one_blas_thread(void);
/* On a CPU newer than itself, OpenBLAS falls back to its slowest kernels (Prescott). This picks ones that fit. False if
 * the slow ones stay, as they do when OPENBLAS_CORETYPE asks for them. */
bool vg_avoid_slow_blas_kernels(void);

VG_API_END
#endif

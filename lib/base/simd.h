/* VECTORISED compiles a static function for several vector widths; the loader picks the widest that the CPU has.
 * Give each a name of its own: clang 14 exports their resolvers. */
#ifndef BASE_SIMD_H
#define BASE_SIMD_H

#include <limits.h> /* defines __GLIBC__ */
#include <stdbool.h>

#if !defined(__x86_64__) || !defined(__GLIBC__) || defined(__SANITIZE_THREAD__) || defined(__clang_analyzer__)
#define VECTORISED
#elif defined(__clang__) || __GNUC__ < 12
#define VECTORISED __attribute__((target_clones("avx512f", "avx2", "default")))
#else
#define VECTORISED __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#endif

/* For a function that is called only where has_512_bit_vectors. */
#if defined(__x86_64__) && (defined(__clang__) || __GNUC__ < 12)
#define WIDEST __attribute__((target("avx512f")))
#elif defined(__x86_64__)
#define WIDEST __attribute__((target("avx512f,avx512vl,avx512dq,fma")))
#else
#define WIDEST
#endif

/* For the helpers of a VECTORISED function, which take its width only when inlined. */
#define INLINE static inline __attribute__((always_inline))

/* For sums that must stay in registers: gcc keeps a vector in memory if it is wider than one. A pointer to `lanes` may
 * point to any doubles in a row. */
#ifdef __x86_64__
enum { LANE_COUNT = 4 };
#else
enum { LANE_COUNT = 2 };
#endif
typedef double lanes __attribute__((vector_size(LANE_COUNT * sizeof(double)), aligned(sizeof(double)), may_alias));

INLINE double lanes_sum(const lanes *parts)
{
    const double first_two = (*parts)[0] + (*parts)[1];
    return LANE_COUNT == 2 ? first_two : first_two + ((*parts)[LANE_COUNT - 2] + (*parts)[LANE_COUNT - 1]);
}

INLINE bool has_512_bit_vectors(void)
{
#ifdef __x86_64__
    return __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512dq");
#else
    return false;
#endif
}

#endif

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

/* For sums that must stay in registers. It may point to any four doubles in a row. */
typedef double four_doubles __attribute__((vector_size(4 * sizeof(double)), aligned(sizeof(double)), may_alias));

INLINE bool has_512_bit_vectors(void)
{
#ifdef __x86_64__
    return __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512dq");
#else
    return false;
#endif
}

#endif

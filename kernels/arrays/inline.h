// What lets one header serve both the C compiler and nvcc.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __CUDACC__
#define RB_INLINE static __host__ __device__ __forceinline__
#else
#define RB_INLINE static inline __attribute__((always_inline))
#endif

#ifdef __cplusplus
#define RB_BEGIN_C extern "C" {
#define RB_END_C }
#else
#define RB_BEGIN_C
#define RB_END_C
#endif

#define RB_COUNT(array) (sizeof(array) / sizeof((array)[0]))

// From `begin` up to `end`.
typedef struct rb_range {
    int64_t begin, end;
} rb_range;

RB_INLINE int64_t rb_min(int64_t a, int64_t b) { return a < b ? a : b; }
RB_INLINE int64_t rb_max(int64_t a, int64_t b) { return a > b ? a : b; }
RB_INLINE int64_t rb_clamp(int64_t x, int64_t low, int64_t high) {
    return rb_min(rb_max(x, low), high);
}
RB_INLINE int64_t rb_abs(int64_t x) { return x < 0 ? -x : x; }
RB_INLINE int64_t rb_ceil_div(int64_t x, int64_t step) { return (x + step - 1) / step; }
RB_INLINE int64_t rb_round_up(int64_t x, int64_t step) { return rb_ceil_div(x, step) * step; }

// SplitMix64's output function.
RB_INLINE uint64_t rb_mix(uint64_t x) {
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
    x = (x ^ x >> 27) * 0x94d049bb133111eb;
    return x ^ x >> 31;
}

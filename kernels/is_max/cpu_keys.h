// Keys on the CPU: of one element, and with AVX2 of a vector of them. `bytes` is the size of an
// element, and a constant wherever these are inlined.
#pragma once

#include "kernels/is_max/winner.h"

// A lane's key, at the top of 64 bits.
RB_INLINE int64_t key_at(const char *element, rb_ordering ordering, int bytes) {
    const int spare = 64 - 8 * bytes;
    return (int64_t)(rb_key(rb_load_bits(element, bytes, 0) << spare, ordering) >> spare << spare);
}

#ifdef __AVX2__
#include <immintrin.h>

typedef __m256i lanes;

// The intrinsic `name` for lanes of this size, or `widest` where AVX2 has none for 64 bits.
#define PER_SIZE(bytes, name, widest, ...)                                                         \
    ((bytes) == 1   ? _mm256_##name##_epi8(__VA_ARGS__)                                            \
     : (bytes) == 2 ? _mm256_##name##_epi16(__VA_ARGS__)                                           \
     : (bytes) == 4 ? _mm256_##name##_epi32(__VA_ARGS__)                                           \
                    : (widest))

RB_INLINE lanes load_lanes(const void *from) { return _mm256_loadu_si256(from); }

RB_INLINE lanes all_lanes(int64_t value, int bytes) {
    return PER_SIZE(bytes, set1, _mm256_set1_epi64x(value), value);
}

RB_INLINE lanes greater(lanes a, lanes b, int bytes) {
    return PER_SIZE(bytes, cmpgt, _mm256_cmpgt_epi64(a, b), a, b);
}

RB_INLINE lanes equal(lanes a, lanes b, int bytes) {
    return PER_SIZE(bytes, cmpeq, _mm256_cmpeq_epi64(a, b), a, b);
}

RB_INLINE lanes choose(lanes where, lanes chosen, lanes otherwise) {
    return _mm256_blendv_epi8(otherwise, chosen, where);
}

RB_INLINE lanes greatest(lanes a, lanes b, int bytes) {
    return PER_SIZE(bytes, max, choose(greater(a, b, 8), a, b), a, b);
}

// The greatest of the lanes, in every lane.
RB_INLINE lanes greatest_lane(lanes keys, int bytes) {
    keys = greatest(keys, _mm256_permute2x128_si256(keys, keys, 1), bytes);
    keys = greatest(keys, _mm256_alignr_epi8(keys, keys, 8), bytes);
    keys = bytes > 4 ? keys : greatest(keys, _mm256_alignr_epi8(keys, keys, 4), bytes);
    keys = bytes > 2 ? keys : greatest(keys, _mm256_alignr_epi8(keys, keys, 2), bytes);
    return bytes > 1 ? keys : greatest(keys, _mm256_alignr_epi8(keys, keys, 1), bytes);
}

// A bit for each byte of the lanes that are set.
RB_INLINE uint32_t set_bytes(lanes where) { return (uint32_t)_mm256_movemask_epi8(where); }

RB_INLINE lanes top_of(uint64_t mask, int bytes) {
    return all_lanes((int64_t)mask >> (64 - 8 * bytes), bytes);
}

RB_INLINE lanes least_keys(int bytes) { return top_of(INT64_MIN, bytes); }

// rb_key, lane by lane.
RB_INLINE lanes keys_of(lanes bits, rb_ordering ordering, int bytes) {
    const lanes zero = {0}, most = top_of(INT64_MAX, bytes);
    if (bytes == 1 && ordering.highest == 0) {
        return _mm256_andnot_si256(equal(bits, zero, 1), most);
    }
    if (bytes == 1 || !ordering.negates) {
        return bits ^ top_of(ordering.flip, bytes);
    }
    lanes value = bits & most, is_nan = greater(value, top_of(ordering.highest, bytes), bytes);
    lanes number =
        PER_SIZE(bytes, sign, choose(greater(zero, bits, 8), -value, value), value, bits);
    return choose(is_nan, most, number);
}

RB_INLINE lanes keys_at(const char *elements, rb_ordering ordering, int bytes) {
    return keys_of(load_lanes(elements), ordering, bytes);
}
#endif

// What the is-max kernels share. Each is a template on T, the unsigned type of an element's size.
#pragma once

#include <type_traits>

#include "kernels/is_max/cuda_team.cuh"
#include "kernels/is_max/is_max.h"

// Each regime's part length and first pass, in a file each.
int64_t rb_row_part_length(const rb_device *device, const rb_groups &groups);
int64_t rb_column_part_length(const rb_device *device, const rb_groups &groups);
int64_t rb_segment_part_length(const rb_device *device, const rb_groups &groups);
rowbin_status rb_search_rows(rb_call *call, const rb_groups &groups);
rowbin_status rb_search_columns(rb_call *call, const rb_groups &groups);
rowbin_status rb_search_tiles(rb_call *call, const rb_groups &groups);
rowbin_status rb_search_segments(rb_call *call, const rb_groups &groups);

// Gives pick(T{}) for elements of this size.
template <class Pick> auto for_size(int bytes, Pick pick) {
    return bytes == 1   ? pick(uint8_t{})
           : bytes == 2 ? pick(uint16_t{})
           : bytes == 4 ? pick(uint32_t{})
                        : pick(uint64_t{});
}

template <class T> using Word = std::conditional_t<sizeof(T) == 8, uint64_t, uint32_t>;
template <class T> using Key = std::make_signed_t<Word<T>>;

// N elements that move in one access.
template <class T, int N> struct alignas(sizeof(T) * N < VECTOR ? sizeof(T) * N : VECTOR) Pack {
    static constexpr int PER_WORD = N * sizeof(T) < 4 ? 1 : sizeof(Word<T>) / sizeof(T);
    std::conditional_t<PER_WORD == 1, T, Word<T>> words[N / PER_WORD];

    __device__ Key<T> key(int i, const rb_ordering &ordering) const {
        constexpr int BITS = 8 * sizeof(T), SPARE = 8 * sizeof(Word<T>) - BITS;
        Word<T> bits = Word<T>{words[i / PER_WORD]} >> (i % PER_WORD * BITS) << SPARE;
        return static_cast<Key<T>>(rb_key(bits, ordering));
    }
};

// The best that one thread has seen. It starts as the thread's first step with the least key, and
// steps must challenge it in order.
template <class T> struct Leader {
    Key<T> key;
    int step;

    static __device__ Leader from(int step) {
        return {static_cast<Key<T>>(sizeof(T) == 8 ? INT64_MIN : INT32_MIN), step};
    }

    __device__ void challenge(Key<T> challenger, int at) {
        if (challenger > key) {
            *this = {challenger, at};
        }
    }
};

// For leaders in any order.
template <class T> __device__ Leader<T> rb_better(Leader<T> a, Leader<T> b) {
    return a.key > b.key || (a.key == b.key && a.step < b.step) ? a : b;
}

// Leads a thread through every `gap`th of `count` packs from its `first`. address(i) says where
// pack i is, and visit(pack, i) takes it once several are on their way.
template <class P, int LOADS, class Address, class Visit>
__device__ void read_packs(int first, int count, int gap, Address address, Visit visit) {
#pragma unroll 1
    for (int i = first; i < count; i += LOADS * gap) {
        P packs[LOADS];
#pragma unroll
        for (int k = 0; k < LOADS; k++) {
            if (i + k * gap < count) {
                packs[k] = *reinterpret_cast<const P *>(address(i + k * gap));
            }
        }
#pragma unroll
        for (int k = 0; k < LOADS; k++) {
            if (i + k * gap < count) {
                visit(packs[k], i + k * gap);
            }
        }
    }
}

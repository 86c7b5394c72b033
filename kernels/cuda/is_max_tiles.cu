// Is-max of short groups in compact arrays. A thread to a group would scatter its accesses, so a
// block moves a tile of x in and of the mask out through shared memory, in whole vectors.
#include "kernels/cuda/is_max.cuh"

namespace {

constexpr int THREADS = 128;
constexpr int TILE_BYTES = THREADS * IN_FLIGHT * VECTOR;
constexpr int BANK_ROW = 128; // bytes

// A tile of x in shared memory, at the alignment that it has in global memory. Where slabs are
// whole vectors, all would start in a few banks, so each row of banks is followed by a word's gap.
template <class T> struct Tile {
    static constexpr int WORD = sizeof(Word<T>);
    static constexpr int BYTES = TILE_BYTES + VECTOR + TILE_BYTES / BANK_ROW * WORD + WORD;
    char *memory;
    unsigned shift, gap;

    __device__ char *at(unsigned byte) const {
        return memory + byte + shift + (byte + shift) / BANK_ROW * gap;
    }

    __device__ void load(const char *x, int bytes) const {
        using Words = Pack<Word<T>, VECTOR / WORD>;
        Stretch stretch(x, bytes);
        read_packs<Words, IN_FLIGHT>(
            threadIdx.x, stretch.vectors, THREADS, [&](int i) { return x + stretch.vector_at(i); },
            [&](Words pack, int i) {
#pragma unroll
                for (int k = 0; k < VECTOR / WORD; k++) {
                    reinterpret_cast<Word<T> *>(at(stretch.vector_at(i)))[k] = pack.words[k];
                }
            });
        if (int loose = threadIdx.x; loose < stretch.loose) {
            *at(stretch.loose_at(loose)) = x[stretch.loose_at(loose)];
        }
    }

    __device__ int winner(int first, int length, int stride, const rb_ordering &ordering) const {
        auto best = Leader<T>::from(0);
#pragma unroll 4
        for (int step = 0; step < length; step++) {
            auto element = reinterpret_cast<Pack<T, 1> *>(at((first + step * stride) * sizeof(T)));
            best.challenge(element->key(0, ordering), step);
        }
        return best.step;
    }
};

__device__ unsigned misalignment(const char *address) {
    return reinterpret_cast<uintptr_t>(address) % VECTOR;
}

__device__ void store_tile(char *to, const char *from, int bytes) {
    Stretch stretch(to, bytes);
#pragma unroll 1
    for (int i = threadIdx.x; i < stretch.vectors; i += THREADS) {
        *reinterpret_cast<uint4 *>(to + stretch.vector_at(i)) =
            *reinterpret_cast<const uint4 *>(from + stretch.vector_at(i));
    }
    if (int loose = threadIdx.x; loose < stretch.loose) {
        to[stretch.loose_at(loose)] = from[stretch.loose_at(loose)];
    }
}

template <class T>
__global__ __launch_bounds__(THREADS) void search_tiles(const __grid_constant__ rb_groups groups,
                                                        int tile_slabs) {
    __shared__ alignas(VECTOR) char x_memory[Tile<T>::BYTES];
    __shared__ uint4 mask_memory[TILE_BYTES / VECTOR + 1];
    const rb_axis &columns = groups.axes[0], &slabs = groups.axes[1];
    const unsigned width = columns.length, slab_length = width * groups.length;
    const int64_t first = int64_t{blockIdx.x} * tile_slabs;
    const int count = rb_min(tile_slabs, slabs.length - first);

    const char *x = groups.x + first * slab_length * sizeof(T);
    bool banks_clash = slab_length * sizeof(T) % VECTOR == 0;
    const Tile<T> tile = {x_memory, misalignment(x), banks_clash ? Tile<T>::WORD : 0U};
    tile.load(x, count * slab_length * sizeof(T));

    char *mask = groups.mask.data + first * slab_length * groups.mask.bytes;
    const int mask_bytes = count * slab_length * groups.mask.bytes;
    rb_mask staged = groups.mask;
    staged.data = reinterpret_cast<char *>(mask_memory) + misalignment(mask);
#pragma unroll 1
    for (int i = threadIdx.x; i * VECTOR < mask_bytes + VECTOR; i += THREADS) {
        mask_memory[i] = {};
    }
    __syncthreads();

    for (unsigned group = threadIdx.x; group < count * width; group += THREADS) {
        unsigned slab = width > 1 ? group / width : group, column = group - slab * width;
        int start = slab * slab_length + column;
        int position = tile.winner(start, groups.length, width, groups.ordering);
        if (groups.index) {
            rb_store_index(&groups,
                           (first + slab) * slabs.stride.index + column * columns.stride.index,
                           position);
        }
        if (groups.mask.data) {
            rb_mark(staged, start + position * width);
        }
    }
    __syncthreads();
    store_tile(mask, staged.data, mask_bytes);
}

} // namespace

rowbin_status rb_search_tiles(rb_call *call, const rb_groups &groups) {
    int64_t slab_length = groups.axes[0].length * groups.length;
    int tile_slabs = TILE_BYTES / (slab_length * rb_max(groups.x_bytes, groups.mask.bytes));
    return launch(call, for_size(groups.x_bytes, [](auto t) { return search_tiles<decltype(t)>; }),
                  {rb_ceil_div(groups.axes[1].length, tile_slabs), THREADS}, groups, tile_slabs);
}

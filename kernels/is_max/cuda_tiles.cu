// Is-max of short groups in compact arrays. A thread to a group would scatter its accesses, so a
// block moves a tile of x in and of the mask out through shared memory, in whole vectors.
#include "kernels/is_max/cuda.cuh"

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

// What the kernel needs of the groups. Small calls come here, and all of rb_groups takes a tenth
// longer to launch.
struct Slabs {
    const char *x;
    rb_ordering ordering;
    rb_mask mask;
    rb_index index;
    int64_t count, index_per_slab, index_per_column;
    unsigned length, width;
    int per_tile;
};

template <class T> __global__ __launch_bounds__(THREADS) void search_tiles(const Slabs slabs) {
    __shared__ alignas(VECTOR) char x_memory[Tile<T>::BYTES];
    __shared__ uint4 mask_memory[TILE_BYTES / VECTOR + 1];
    const unsigned width = slabs.width, slab_length = width * slabs.length;
    const int64_t first = int64_t{blockIdx.x} * slabs.per_tile;
    const int count = rb_min(slabs.per_tile, slabs.count - first);

    const char *x = slabs.x + first * slab_length * sizeof(T);
    bool banks_clash = slab_length * sizeof(T) % VECTOR == 0;
    const Tile<T> tile = {x_memory, misalignment(x), banks_clash ? Tile<T>::WORD : 0U};
    tile.load(x, count * slab_length * sizeof(T));

    char *mask = slabs.mask.data + first * slab_length * slabs.mask.bytes;
    const int mask_bytes = count * slab_length * slabs.mask.bytes;
    rb_mask staged = slabs.mask;
    staged.data = reinterpret_cast<char *>(mask_memory) + misalignment(mask);
#pragma unroll 1
    for (int i = threadIdx.x; i * VECTOR < mask_bytes + VECTOR; i += THREADS) {
        mask_memory[i] = {};
    }
    __syncthreads();

    for (unsigned group = threadIdx.x; group < count * width; group += THREADS) {
        unsigned slab = width > 1 ? group / width : group, column = group - slab * width;
        int start = slab * slab_length + column;
        int position = tile.winner(start, slabs.length, width, slabs.ordering);
        if (slabs.index.data) {
            int64_t offset =
                (first + slab) * slabs.index_per_slab + column * slabs.index_per_column;
            rb_store_index(slabs.index, offset, position);
        }
        if (slabs.mask.data) {
            rb_put_one(staged, start + position * width);
        }
    }
    __syncthreads();
    store_tile(mask, staged.data, mask_bytes);
}

} // namespace

rowbin_status rb_search_tiles(rb_call *call, const rb_groups &groups) {
    const rb_axis &columns = groups.axes[0], &outer = groups.axes[1];
    const unsigned length = groups.length, width = columns.length;
    const int per_tile = TILE_BYTES / (length * width * rb_max(groups.x_bytes, groups.mask.bytes));
    const Slabs slabs = {
        groups.x,           groups.ordering,      groups.mask, groups.index, outer.length,
        outer.stride.index, columns.stride.index, length,      width,        per_tile};
    return launch(call, for_size(groups.x_bytes, [](auto t) { return search_tiles<decltype(t)>; }),
                  {rb_ceil_div(slabs.count, per_tile), THREADS}, slabs);
}

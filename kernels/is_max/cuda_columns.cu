// Is-max of groups that lie side by side. A thread walks down a pack of N neighbouring groups, so a
// warp reads along memory. With N = 1 this takes any layout.
#include "kernels/is_max/cuda.cuh"

namespace {

constexpr int LEAST_STEPS = 16; // for a thread, to be worth merging with others
constexpr int BLOCKS_PER_MULTIPROCESSOR = 8;

constexpr int widest_pack(int bytes) { return bytes == 1 ? 8 : VECTOR / bytes; }

// A thread's share of its pack's part: every `gap`th of `count` steps, from its `first`.
struct Share {
    rb_offsets start; // of the pack's first group
    int64_t begin;    // the part's first position
    int first, count, gap;
};

// Where the steps of a share lie, relative to `origin`. Along one axis that takes no division.
template <bool ONE_AXIS> struct Path {
    const rb_groups &groups;
    int64_t begin;
    rb_offsets origin;

    __device__ Path(const rb_groups &groups, const Share &share)
        : groups(groups), begin(share.begin),
          origin(rb_advance(share.start, rb_reduced_axes(&groups)->stride, ONE_AXIS ? begin : 0)) {}

    __device__ rb_offsets at(unsigned step) const {
        return rb_walk(rb_reduced_axes(&groups), ONE_AXIS ? 1 : groups.reduced_rank,
                       ONE_AXIS ? step : begin + step);
    }
};

// Gives each thread the best of the `down` threads that walk its pack.
template <class T, int N> __device__ void merge_down(Leader<T> (&best)[N], int down) {
    __shared__ Leader<T> leaders[N][BLOCK];
    for (int gap = BLOCK / 2; gap * down >= BLOCK; gap /= 2) {
#pragma unroll
        for (int k = 0; k < N; k++) {
            leaders[k][threadIdx.x] = best[k];
        }
        __syncthreads();
#pragma unroll
        for (int k = 0; k < N; k++) {
            best[k] = rb_better(best[k], leaders[k][threadIdx.x ^ gap]);
        }
        __syncthreads();
    }
}

// Short groups have many 1s, so they go out with the zeros. M is the mask's element.
template <class M, class T, int N, class Path>
__device__ void write_mask(const rb_groups &groups, const Share &share, const Path &path,
                           const Leader<T> (&best)[N]) {
    using P = Pack<M, N>;
    const Word<M> one = groups.parts == 1 ? groups.mask.one : 0;
    M *mask = reinterpret_cast<M *>(groups.mask.data) + path.origin.mask;
#pragma unroll 1
    for (int step = share.first; step < share.count; step += share.gap) {
        P pack = {};
#pragma unroll
        for (int k = 0; k < N; k++) {
            if (best[k].step == step) {
                pack.words[k / P::PER_WORD] |= one << (k % P::PER_WORD * 8 * sizeof(M));
            }
        }
        *reinterpret_cast<P *>(mask + path.at(step).mask) = pack;
    }
}

// Finds the best of each of the pack's groups in the part, and writes the part's mask.
template <bool ONE_AXIS, class T, int N>
__device__ void search(const rb_groups &groups, const Share &share, Leader<T> (&best)[N]) {
    const Path<ONE_AXIS> path(groups, share);
    const T *x = reinterpret_cast<const T *>(groups.x) + path.origin.x;
#pragma unroll
    for (int k = 0; k < N; k++) {
        best[k] = Leader<T>::from(0);
    }
    read_packs<Pack<T, N>, N == 1 && ONE_AXIS ? 2 * IN_FLIGHT : IN_FLIGHT>(
        share.first, share.count, share.gap, [&](int step) { return x + path.at(step).x; },
        [&](Pack<T, N> pack, int step) {
#pragma unroll
            for (int k = 0; k < N; k++) {
                best[k].challenge(pack.key(k, groups.ordering), step);
            }
        });
    merge_down(best, share.gap);
    switch (groups.clears ? groups.mask.bytes : 0) {
    case 1: write_mask<uint8_t>(groups, share, path, best); break;
    case 2: write_mask<uint16_t>(groups, share, path, best); break;
    case 4: write_mask<uint32_t>(groups, share, path, best); break;
    case 8: write_mask<uint64_t>(groups, share, path, best); break;
    }
}

// A block is 2^across_bits packs wide, and its other threads share the steps of one part.
template <class T, int N>
__global__ __launch_bounds__(BLOCK, 4) void search_columns(const __grid_constant__ rb_groups groups,
                                                           int across_bits,
                                                           unsigned blocks_across) {
    const int across = 1 << across_bits, down = threadIdx.x >> across_bits;
    const int64_t part = blockIdx.x / blocks_across, begin = part * groups.part_length;
    const int64_t group =
        (int64_t{blockIdx.x % blocks_across} * across + (threadIdx.x & (across - 1))) * N;
    const int count = group < groups.count ? rb_min(groups.part_length, groups.length - begin) : 0;
    const Share share = {rb_group_start(&groups, group), begin, down, count, BLOCK >> across_bits};
    Leader<T> best[N];
    if (N > 1 || groups.reduced_rank == 1) {
        search<true>(groups, share, best);
    } else {
        search<false>(groups, share, best);
    }
    if (groups.clears_transposed) {
        int64_t first = int64_t{blockIdx.x} * across * N;
        clear_run(Team(BLOCK_BITS), groups.mask, first * groups.length,
                  rb_min(across * N, groups.count - first) * groups.length, 1);
        __syncthreads();
    }
    if (down > 0 || count == 0) {
        return;
    }
#pragma unroll
    for (int k = 0; k < N; k++) {
        rb_offsets start = rb_advance(share.start, groups.axes[0].stride, k);
        if (groups.clears && groups.parts == 1) {
            rb_store_index(groups.index, start.index, best[k].step);
        } else {
            rb_report_part(&groups, group + k, start, part, {best[k].key, begin + best[k].step});
        }
    }
}

// Whether the strides of x, and of the mask if asked, keep packs of `n` whole and aligned.
bool strides_suit(const rb_groups &groups, int n, bool mask_too) {
    const rb_axis &across = groups.axes[0];
    bool suit = groups.reduced_rank == 1 && across.length % n == 0 && across.stride.x == 1 &&
                (!mask_too || across.stride.mask == 1);
    for (int axis = 1; axis <= groups.kept_rank; axis++) {
        const rb_offsets &stride = groups.axes[axis].stride;
        suit = suit && stride.x % n == 0 && (!mask_too || stride.mask % n == 0);
    }
    return suit;
}

bool is_aligned(const char *address, int bytes) {
    return reinterpret_cast<uintptr_t>(address) % rb_min(bytes, VECTOR) == 0;
}

int pack_length(const rb_groups &groups) {
    int n = widest_pack(groups.x_bytes);
    bool suits = strides_suit(groups, n, groups.clears) &&
                 is_aligned(groups.x, n * groups.x_bytes) &&
                 (!groups.clears || is_aligned(groups.mask.data, n * groups.mask.bytes));
    return suits ? n : 1;
}

// As wide as a warp if the columns are, and wider while that leaves a thread too few steps.
int across_bits_for(const rb_groups &groups, int n, int64_t steps) {
    int bits = team_bits_for(rb_min(groups.axes[0].length / n, WARP));
    while (bits < BLOCK_BITS && steps < LEAST_STEPS * (BLOCK >> bits)) {
        bits++;
    }
    return bits;
}

} // namespace

// Every part leaves a candidate for every group, so there are only as many as fill the device.
int64_t rb_column_part_length(const rb_device *device, const rb_groups &groups) {
    int n = widest_pack(groups.x_bytes);
    n = strides_suit(groups, n, false) ? n : 1;
    int across_bits = across_bits_for(groups, n, groups.length);
    int64_t blocks_across = rb_ceil_div(groups.count, n << across_bits);
    int64_t parts = rb_max(BLOCKS_PER_MULTIPROCESSOR * device->multiprocessors / blocks_across, 1);
    return rb_max(rb_ceil_div(groups.length, parts), 32 * (BLOCK >> across_bits));
}

rowbin_status rb_search_columns(rb_call *call, const rb_groups &groups) {
    int n = pack_length(groups);
    int across_bits = across_bits_for(groups, n, rb_min(groups.length, groups.part_length));
    int64_t blocks_across = rb_ceil_div(groups.count, n << across_bits);
    auto kernel = for_size(groups.x_bytes, [n](auto t) {
        using T = decltype(t);
        return n == 1 ? search_columns<T, 1> : search_columns<T, widest_pack(sizeof(T))>;
    });
    return launch(call, kernel, {blocks_across * groups.parts, BLOCK}, groups, across_bits,
                  static_cast<unsigned>(blocks_across));
}

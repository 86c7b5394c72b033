// A team reading along a group, as rows and segments do. It writes the zeros while other teams
// read, so the traffic is that of a copy.
#pragma once

#include "kernels/is_max/cuda.cuh"

constexpr int NO_STEP = INT32_MAX;

inline int elements_per_load(const rb_groups &groups) {
    return rb_reduced_axes(&groups)->stride.x == 1 ? VECTOR / groups.x_bytes : 1;
}

// The best of this thread's share of a run.
template <class T>
__device__ Leader<T> scan_run(Team team, const T *x, int length, int64_t stride,
                              const rb_ordering &ordering) {
    constexpr int SIZE = sizeof(T), N = VECTOR / SIZE;
    Stretch stretch(x, length * SIZE);
    int vectors = stride == 1 ? stretch.vectors : 0, head = stretch.head / SIZE;
    int loose = length - vectors * N;
    auto loose_step = [&](int i) { return i < head ? i : i + vectors * N; };

    const auto *packs = reinterpret_cast<const Pack<T, N> *>(x + head);
    auto best = Leader<T>::from(team.rank < vectors ? head + team.rank * N : NO_STEP);
    read_packs<Pack<T, N>, IN_FLIGHT>(
        team.rank, vectors, team.size, [&](int i) { return packs + static_cast<unsigned>(i); },
        [&](Pack<T, N> pack, int i) {
#pragma unroll
            for (int k = 0; k < N; k++) {
                best.challenge(pack.key(k, ordering), head + i * N + k);
            }
        });
    read_packs<Pack<T, 1>, IN_FLIGHT>(
        team.rank, loose, team.size, [&](int i) { return x + loose_step(i) * stride; },
        [&](Pack<T, 1> pack, int i) {
            best = rb_better(best, {pack.key(0, ordering), loose_step(i)});
        });
    return best;
}

// The best of this thread's share of a run, whose zeros it writes too. In place, it clears just the
// elements that it has read.
template <class T>
__device__ rb_candidate search_run(Team team, const rb_groups &groups, rb_offsets start,
                                   int length) {
    const rb_offsets &stride = rb_reduced_axes(&groups)->stride;
    const T *x = reinterpret_cast<const T *>(groups.x) + start.x;
    Leader<T> best = scan_run(team, x, length, stride.x, groups.ordering);
    if (groups.clears) {
        clear_run(team, groups.mask, start.mask, length, stride.mask);
    }
    return best.step == NO_STEP ? rb_nobody()
                                : rb_candidate{best.key, start.index + best.step * stride.index};
}

// Is-max where a group is read along its own elements: rows, tiles and segments.
#include "kernels/is_max/cpu.h"

#include "kernels/is_max/cpu_clear.h"
#include "kernels/is_max/cpu_keys.h"
#include "kernels/is_max/segments.h"

enum {
    TILE_BYTES = 1024, // in x and in the mask. Small, so that reading and clearing overlap
    RUN_BYTES = 4096,
    READ_AHEAD = 2048, // the hardware's prefetcher stops at each page, and while zeros are written
};

// Each first_greatest gives the step to the winner of at least one element.
RB_INLINE int64_t first_greatest_spaced(const char *x, int64_t length, int64_t stride,
                                        rb_ordering ordering, int bytes) {
    int64_t best = INT64_MIN, winner = 0;
    for (int64_t i = 0; i < length; i++) {
        int64_t key = key_at(x + i * stride * bytes, ordering, bytes);
        winner = key > best ? i : winner;
        best = rb_max(key, best);
    }
    return winner;
}

#ifdef __AVX2__
enum { VECTOR = sizeof(lanes), BLOCK = 8 * VECTOR, LONGEST_SIDE_BY_SIDE = 32 };

// For `size` bytes, at most a vector, where a whole vector may be read.
RB_INLINE int64_t first_greatest_in_vector(const char *x, int64_t size, rb_ordering ordering,
                                           int bytes) {
    const lanes byte_numbers = {0x0706050403020100, 0x0f0e0d0c0b0a0908, 0x1716151413121110,
                                0x1f1e1d1c1b1a1918};
    lanes keys = choose(greater(all_lanes(size, 1), byte_numbers, 1), keys_at(x, ordering, bytes),
                        least_keys(bytes));
    return _tzcnt_u32(set_bytes(equal(keys, greatest_lane(keys, bytes), bytes))) / bytes;
}

// Four words from each of eight groups that start `gap` bytes apart. Each group gets a lane.
RB_INLINE void load_across(const char *x, int64_t gap, lanes words[4]) {
    lanes rows[4];
    for (int i = 0; i < 4; i++) {
        rows[i] =
            _mm256_loadu2_m128i((const void *)(x + (i + 4) * gap), (const void *)(x + i * gap));
    }
    const lanes front[] = {_mm256_unpacklo_epi32(rows[0], rows[1]),
                           _mm256_unpacklo_epi32(rows[2], rows[3])};
    const lanes back[] = {_mm256_unpackhi_epi32(rows[0], rows[1]),
                          _mm256_unpackhi_epi32(rows[2], rows[3])};
    words[0] = _mm256_unpacklo_epi64(front[0], front[1]);
    words[1] = _mm256_unpackhi_epi64(front[0], front[1]);
    words[2] = _mm256_unpacklo_epi64(back[0], back[1]);
    words[3] = _mm256_unpackhi_epi64(back[0], back[1]);
}

// Short groups of words go side by side, which spares each a reduction across a vector. At least
// four words are read from each.
RB_INLINE void first_greatest_of_eight(const char *x, int64_t length, int64_t gap,
                                       rb_ordering ordering, int64_t *positions) {
    lanes best = least_keys(4), winners = {0};
    for (int64_t next = 0; next < length; next += 4) {
        const int64_t first = rb_clamp(length - 4, 0, next);
        lanes words[4];
        __builtin_prefetch(x + next * VECTOR + READ_AHEAD);
        __builtin_prefetch(x + next * VECTOR + READ_AHEAD + 64);
        load_across(x + 4 * first, 4 * gap, words);
        for (int i = 0; i < 4 && i < length; i++) {
            const lanes keys = keys_of(words[i], ordering, 4);
            winners = greatest(winners, greater(keys, best, 4) & all_lanes(first + i, 4), 4);
            best = greatest(best, keys, 4);
        }
    }
    _mm256_storeu_si256((void *)positions, _mm256_cvtepi32_epi64(_mm256_castsi256_si128(winners)));
    _mm256_storeu_si256((void *)(positions + 4),
                        _mm256_cvtepi32_epi64(_mm256_extracti128_si256(winners, 1)));
}

// The next three take `size` bytes, at least a vector: the last overlaps the one before. None
// branches on the data.
RB_INLINE lanes greatest_key(const char *x, int64_t size, rb_ordering ordering, int bytes) {
    lanes keys = keys_at(x + size - VECTOR, ordering, bytes);
    for (int64_t at = 0; at < size - VECTOR; at += VECTOR) {
        __builtin_prefetch(x + at + READ_AHEAD);
        keys = greatest(keys, keys_at(x + at, ordering, bytes), bytes);
    }
    return greatest_lane(keys, bytes);
}

RB_INLINE int64_t first_equal(const char *x, int64_t size, lanes key, rb_ordering ordering,
                              int bytes) {
    int64_t first = size - bytes; // in case the key is no longer there
    for (int64_t next = 0; next < size; next += VECTOR) {
        int64_t at = rb_min(next, size - VECTOR);
        uint64_t found = set_bytes(equal(keys_at(x + at, ordering, bytes), key, bytes));
        // With nothing found, the count of trailing zeros says 64: push it past every real place.
        uint64_t zeros = _tzcnt_u64(found);
        first = rb_min(first, at + (int64_t)(zeros + (zeros & 64) * BLOCK));
    }
    return first;
}

// Only the first block that holds the greatest key is read twice.
RB_INLINE int64_t first_greatest_in_blocks(const char *x, int64_t size, rb_ordering ordering,
                                           int bytes) {
    const int64_t block_size = rb_min(size, BLOCK);
    lanes best = greatest_key(x, block_size, ordering, bytes);
    int64_t best_block = 0;
    for (int64_t next = BLOCK; next < size; next += BLOCK) {
        int64_t block = rb_min(next, size - BLOCK);
        lanes key = greatest_key(x + block, BLOCK, ordering, bytes);
        best_block = set_bytes(greater(key, best, bytes)) ? block : best_block;
        best = greatest(best, key, bytes);
    }
    return (uint64_t)(best_block + first_equal(x + best_block, block_size, best, ordering, bytes)) /
           bytes;
}
#endif

RB_INLINE int64_t first_greatest(const char *x, int64_t length, int64_t stride,
                                 rb_ordering ordering, int bytes) {
#ifdef __AVX2__
    if (stride == 1 && length * bytes >= VECTOR) {
        return first_greatest_in_blocks(x, length * bytes, ordering, bytes);
    }
#endif
    return first_greatest_spaced(x, length, stride, ordering, bytes);
}

// The best in some steps of the group at `start`, whose zeros it writes too.
RB_INLINE rb_candidate search_as(int bytes, const rb_groups *groups, rb_offsets start,
                                 rb_range steps) {
    const rb_offsets stride = rb_reduced_axes(groups)->stride;
    rb_candidate best = rb_nobody();
    for (rb_run run; steps.begin < steps.end; steps.begin += run.length) {
        run = rb_group_run(groups, steps.begin, rb_min(steps.end, steps.begin + RUN_BYTES / bytes));
        const char *x = groups->x + (start.x + run.start.x) * bytes;
        int64_t i = first_greatest(x, run.length, stride.x, groups->ordering, bytes);
        int64_t key = key_at(x + i * stride.x * bytes, groups->ordering, bytes);
        best = rb_better(best, (rb_candidate){key, run.start.index + i * stride.index});
        if (groups->clears) {
            clear_run_early(groups->mask, start.mask + run.start.mask, run.length, stride.mask,
                            2 * READ_AHEAD);
        }
    }
    return best;
}

static rb_candidate search(const rb_groups *restrict groups, rb_offsets start, rb_range steps) {
    switch (groups->x_bytes) {
    case 1: return search_as(1, groups, start, steps);
    case 2: return search_as(2, groups, start, steps);
    case 4: return search_as(4, groups, start, steps);
    default: return search_as(8, groups, start, steps);
    }
}

void RB_ISA(rb_search_rows)(void *job, int64_t begin, int64_t end, int worker) {
    const rb_groups *groups = job;
    for (int64_t item = begin; item < end; item++) {
        int64_t group = groups->parts > 1 ? item / groups->parts : item;
        int64_t part = item - group * groups->parts, first = part * groups->part_length;
        rb_offsets start = rb_group_start(groups, group);
        rb_range steps = {first, rb_min(first + groups->part_length, groups->length)};
        rb_report_part(groups, group, start, part, search(groups, start, steps));
    }
}

void RB_ISA(rb_search_leads)(void *job, int64_t begin, int64_t end, int worker) {
    const rb_groups *groups = job;
    for (int64_t segment = begin; segment < end; segment++) {
        rb_range span = rb_segment_span(groups, segment);
        rb_candidate best = search(groups, (rb_offsets){0}, rb_lead_of(groups, span));
        rb_report_lead(groups, segment, span, best);
    }
}

void RB_ISA(rb_search_rests)(void *job, int64_t begin, int64_t end, int worker) {
    const rb_groups *groups = job;
    for (int64_t part = begin; part < end; part++) {
        rb_relay *relay = &rb_relays(groups)[part];
        relay->rest = search(groups, (rb_offsets){0}, rb_rest_in(groups, part, &relay->segment));
    }
}

// The winning positions of `count` groups that start `gap` elements apart. `readable` counts the
// elements from `x` on that no other task writes: a short group fills its vector from those.
RB_INLINE void find_positions_as(int bytes, const rb_groups *groups, const char *x, int64_t count,
                                 int64_t gap, int64_t readable, int64_t *restrict positions) {
    const rb_ordering ordering = groups->ordering;
    const int64_t length = groups->length, stride = groups->axes[0].length;
    int64_t i = 0;
#ifdef __AVX2__
    if (stride == 1 && bytes == 4 && length <= LONGEST_SIDE_BY_SIDE) {
        for (; i + 8 <= count && (i + 7) * gap + 4 <= readable; i += 8) {
            first_greatest_of_eight(x + i * gap * bytes, length, gap, ordering, positions + i);
        }
    }
    if (stride == 1 && length * bytes <= VECTOR) {
        int64_t whole = rb_min(count, (readable + gap - VECTOR / bytes) / gap);
        for (; i < whole; i++) {
            __builtin_prefetch(x + i * gap * bytes + READ_AHEAD);
            positions[i] =
                first_greatest_in_vector(x + i * gap * bytes, length * bytes, ordering, bytes);
        }
    }
#endif
    for (; i < count; i++) {
        __builtin_prefetch(x + i * gap * bytes + READ_AHEAD);
        positions[i] = first_greatest(x + i * gap * bytes, length, stride, ordering, bytes);
    }
}

static void find_positions(const rb_groups *groups, int64_t first, int64_t count, int64_t gap,
                           int64_t readable, int64_t *positions) {
    const char *x = groups->x + first * groups->x_bytes;
    switch (groups->x_bytes) {
    case 1: find_positions_as(1, groups, x, count, gap, readable, positions); break;
    case 2: find_positions_as(2, groups, x, count, gap, readable, positions); break;
    case 4: find_positions_as(4, groups, x, count, gap, readable, positions); break;
    default: find_positions_as(8, groups, x, count, gap, readable, positions); break;
    }
}

// Short groups are taken a tile at a time, so that each step is a tight loop and they share a
// memset.
void RB_ISA(rb_search_tiles)(void *job, int64_t begin, int64_t end, int worker) {
    const rb_groups *groups = job;
    const int64_t columns = groups->axes[0].length, slab = columns * groups->length;
    const int64_t fitting = TILE_BYTES / (slab * rb_max(groups->x_bytes, groups->mask.bytes));
    const int64_t tile_slabs = fitting > 8 ? fitting / 8 * 8 : fitting;
    int64_t positions[TILE_BYTES];
    for (int64_t first = begin; first < end; first += tile_slabs) {
        int64_t count = rb_min(tile_slabs, end - first);
        for (int64_t column = 0; column < columns; column++) {
            find_positions(groups, first * slab + column, count, slab, (end - first) * slab,
                           positions + column * count);
        }
        if (groups->clears) {
            clear_run_early(groups->mask, first * slab, count * slab, 1, READ_AHEAD);
        }
        for (int64_t column = 0; column < columns; column++) {
            crown_along(groups, rb_group_start(groups, first * columns + column),
                        groups->axes[1].stride, count, positions + column * count);
        }
    }
}

// Is-max where a group is read along its own elements: rows, tiles and segments.
#include "kernels/cpu/is_max.h"

#include "kernels/common/segments.h"
#include "kernels/cpu/clear.h"
#include "kernels/cpu/keys.h"

enum {
    TILE_BYTES = 2048, // in x and in the mask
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
enum { VECTOR = sizeof(lanes), BLOCK = 8 * VECTOR };

// For `size` bytes, at most a vector, where a whole vector may be read.
RB_INLINE int64_t first_greatest_in_vector(const char *x, int64_t size, rb_ordering ordering,
                                           int bytes) {
    const lanes byte_numbers = {0x0706050403020100, 0x0f0e0d0c0b0a0908, 0x1716151413121110,
                                0x1f1e1d1c1b1a1918};
    lanes keys = choose(greater(all_lanes(size, 1), byte_numbers, 1), keys_at(x, ordering, bytes),
                        least_keys(bytes));
    return _tzcnt_u32(set_bytes(equal(keys, greatest_lane(keys, bytes), bytes))) / bytes;
}

// For `size` bytes, at least a vector. Finds the first block that holds the greatest key and then
// the key in it, with no branch on the data. The last vector overlaps the one before.
RB_INLINE int64_t first_greatest_in_blocks(const char *x, int64_t size, rb_ordering ordering,
                                           int bytes) {
    const int64_t last = size - VECTOR;
    lanes best = least_keys(bytes);
    int64_t best_block = 0;
    for (int64_t block = 0; block < size; block += BLOCK) {
        lanes keys = keys_at(x + rb_min(block + BLOCK - VECTOR, last), ordering, bytes);
        for (int64_t at = block; at < rb_min(block + BLOCK - VECTOR, last); at += VECTOR) {
            __builtin_prefetch(x + at + READ_AHEAD);
            keys = greatest(keys, keys_at(x + at, ordering, bytes), bytes);
        }
        keys = greatest_lane(keys, bytes);
        best_block = set_bytes(greater(keys, best, bytes)) ? block : best_block;
        best = greatest(best, keys, bytes);
    }
    int64_t winner = INT64_MAX;
    for (int64_t next = best_block; next < rb_min(best_block + BLOCK, size); next += VECTOR) {
        int64_t at = rb_min(next, last);
        uint32_t found = set_bytes(equal(keys_at(x + at, ordering, bytes), best, bytes));
        winner = rb_min(winner, (at + _tzcnt_u32(found)) | (int64_t)!found << 62);
    }
    return winner / bytes;
}
#endif

// `readable` counts the elements from `x` on that no other task writes.
RB_INLINE int64_t first_greatest(const char *x, int64_t length, int64_t stride, int64_t readable,
                                 rb_ordering ordering, int bytes) {
#ifdef __AVX2__
    if (stride == 1 && readable * bytes >= VECTOR) {
        return length * bytes <= VECTOR
                   ? first_greatest_in_vector(x, length * bytes, ordering, bytes)
                   : first_greatest_in_blocks(x, length * bytes, ordering, bytes);
    }
#endif
    return first_greatest_spaced(x, length, stride, ordering, bytes);
}

// The best in some steps of the group at `start`, whose zeros it writes too.
RB_INLINE rb_candidate search_as(int bytes, const rb_groups *groups, rb_offsets start,
                                 rb_span steps) {
    const rb_offsets stride = rb_reduced_axes(groups)->stride;
    rb_candidate best = rb_nobody();
    for (rb_run run; steps.begin < steps.end; steps.begin += run.length) {
        run = rb_group_run(groups, steps.begin, rb_min(steps.end, steps.begin + 4096));
        const char *x = groups->x + (start.x + run.start.x) * bytes;
        int64_t i = first_greatest(x, run.length, stride.x, run.length, groups->ordering, bytes);
        int64_t key = key_at(x + i * stride.x * bytes, groups->ordering, bytes);
        best = rb_better(best, (rb_candidate){key, run.start.index + i * stride.index});
        if (groups->clears) {
            clear_run(groups->mask, start.mask + run.start.mask, run.length, stride.mask);
        }
    }
    return best;
}

static rb_candidate search(const rb_groups *groups, rb_offsets start, rb_span steps) {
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
        rb_span steps = {first, rb_min(first + groups->part_length, groups->length)};
        rb_report_part(groups, group, start, part, search(groups, start, steps));
    }
}

void RB_ISA(rb_search_leads)(void *job, int64_t begin, int64_t end, int worker) {
    const rb_groups *groups = job;
    for (int64_t segment = begin; segment < end; segment++) {
        rb_span span = rb_segment_span(groups, segment);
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

RB_INLINE void mark_all(rb_mask mask, int bytes, const uint16_t *offsets, int64_t count) {
    mask.bytes = bytes;
    for (int64_t i = 0; i < count; i++) {
        rb_mark(mask, offsets[i]);
    }
}

static void write_tile(rb_mask mask, int64_t first, int64_t length, const uint16_t *winners,
                       int64_t count) {
    mask.data += first * mask.bytes;
    clear_run(mask, 0, length, 1);
    switch (mask.bytes) {
    case 1: mark_all(mask, 1, winners, count); break;
    case 2: mark_all(mask, 2, winners, count); break;
    case 4: mark_all(mask, 4, winners, count); break;
    default: mark_all(mask, 8, winners, count); break;
    }
}

// Short groups share one memset, and may read into their neighbours to fill a vector.
RB_INLINE void search_tiles_as(int bytes, const rb_groups *groups, int64_t begin, int64_t end) {
    const rb_axis columns = groups->axes[0], slabs = groups->axes[1];
    const rb_ordering ordering = groups->ordering;
    const int64_t length = groups->length, slab_length = length * columns.length;
    const int64_t tile_slabs = TILE_BYTES / (slab_length * rb_max(bytes, groups->mask.bytes));
    uint16_t winners[TILE_BYTES];
    for (int64_t first = begin; first < end; first += tile_slabs) {
        const char *tile = groups->x + first * slab_length * bytes;
        int64_t count = rb_min(tile_slabs, end - first), readable = (end - first) * slab_length;
        for (int64_t column = 0; column < columns.length; column++) {
            for (int64_t slab = 0, at = column; slab < count; slab++, at += slab_length) {
                __builtin_prefetch(tile + at * bytes + READ_AHEAD);
                int64_t position = first_greatest(tile + at * bytes, length, columns.length,
                                                  readable - at, ordering, bytes);
                winners[column * count + slab] = at + position * columns.length;
                rb_store_index(groups,
                               (first + slab) * slabs.stride.index + column * columns.stride.index,
                               position);
            }
        }
        if (groups->mask.data) {
            write_tile(groups->mask, first * slab_length, count * slab_length, winners,
                       count * columns.length);
        }
    }
}

void RB_ISA(rb_search_tiles)(void *job, int64_t begin, int64_t end, int worker) {
    const rb_groups *groups = job;
    switch (groups->x_bytes) {
    case 1: search_tiles_as(1, groups, begin, end); break;
    case 2: search_tiles_as(2, groups, begin, end); break;
    case 4: search_tiles_as(4, groups, begin, end); break;
    default: search_tiles_as(8, groups, begin, end); break;
    }
}

// Is-max of groups that lie side by side: a strip of them is read row by row, in logical order.
#include "kernels/cpu/is_max.h"

#include "kernels/cpu/clear.h"
#include "kernels/cpu/keys.h"

typedef struct strip {
    rb_offsets start;
    int64_t width;
    int64_t keys[STRIP_COLUMNS], positions[STRIP_COLUMNS]; // of each column's leader
} strip;

RB_INLINE void challenge(strip *strip, int64_t column, int64_t key, int64_t position) {
    strip->positions[column] = key > strip->keys[column] ? position : strip->positions[column];
    strip->keys[column] = rb_max(key, strip->keys[column]);
}

RB_INLINE void clear_row(const rb_groups *groups, const strip *strip, int64_t offset) {
    if (groups->clears) {
        int64_t next_row = rb_reduced_axes(groups)->stride.mask * groups->mask.bytes;
        clear_run_early(groups->mask, strip->start.mask + offset, strip->width,
                        groups->axes[0].stride.mask, next_row);
    }
}

RB_INLINE void search_run_spaced(int bytes, const rb_groups *groups, strip *strip, rb_run run) {
    const rb_offsets down = rb_reduced_axes(groups)->stride;
    const rb_ordering ordering = groups->ordering;
    const int64_t across = groups->axes[0].stride.x * bytes, width = strip->width;
    for (int64_t i = 0; i < run.length; i++) {
        rb_offsets row = rb_advance(run.start, down, i);
        const char *x = groups->x + (strip->start.x + row.x) * bytes;
        for (int64_t column = 0; column < width; column++) {
            int64_t key = key_at(x + column * across, ordering, bytes);
            if (key > strip->keys[column]) { // seldom, and a narrow strip would wait on the stores
                challenge(strip, column, key, row.index);
            }
        }
        clear_row(groups, strip, row.mask);
    }
}

#ifdef __AVX2__
// A lane holds the number of the row that leads its column, so a run must be short enough for that.
// The last vector of a row overlaps the one before.
RB_INLINE void search_run_in_lanes(int bytes, const rb_groups *groups, strip *strip, rb_run run) {
    enum { VECTOR = sizeof(lanes) };
    const rb_offsets down = rb_reduced_axes(groups)->stride;
    const rb_ordering ordering = groups->ordering;
    const int64_t last = strip->width * bytes - VECTOR, vectors = rb_ceil_div(last, VECTOR) + 1;
    lanes keys[STRIP_COLUMNS * 8 / VECTOR], rows[STRIP_COLUMNS * 8 / VECTOR];
    for (int64_t v = 0; v < vectors; v++) {
        keys[v] = least_keys(bytes);
        rows[v] = (lanes){0};
    }
    for (int64_t i = 0; i < run.length; i++) {
        rb_offsets row = rb_advance(run.start, down, i);
        const char *x = groups->x + (strip->start.x + row.x) * bytes;
        for (int64_t v = 0; v < vectors; v++) {
            __builtin_prefetch(x + v * VECTOR + down.x * bytes);
            lanes challengers = keys_at(x + rb_min(v * VECTOR, last), ordering, bytes);
            rows[v] = choose(greater(challengers, keys[v], bytes), all_lanes(i, bytes), rows[v]);
            keys[v] = greatest(challengers, keys[v], bytes);
        }
        clear_row(groups, strip, row.mask);
    }
    memmove((char *)keys + last, &keys[vectors - 1], VECTOR);
    memmove((char *)rows + last, &rows[vectors - 1], VECTOR);
    for (int64_t column = 0; column < strip->width; column++) {
        uint64_t key = 0, row = 0;
        memcpy(&key, (char *)keys + column * bytes, bytes);
        memcpy(&row, (char *)rows + column * bytes, bytes);
        challenge(strip, column, (int64_t)(key << (64 - 8 * bytes)),
                  run.start.index + (int64_t)row);
    }
}
#endif

RB_INLINE void search_as(int bytes, const rb_groups *groups, strip *strip, int64_t begin,
                         int64_t end) {
    for (int64_t column = 0; column < strip->width; column++) {
        strip->keys[column] = INT64_MIN;
        strip->positions[column] = begin;
    }
    const int64_t longest_run = bytes == 1 ? 1 << 8 : 1 << 16;
    for (rb_run run; begin < end; begin += run.length) {
        run = rb_group_run(groups, begin, rb_min(end, begin + longest_run));
#ifdef __AVX2__
        if (groups->axes[0].stride.x == 1 && strip->width * bytes >= (int64_t)sizeof(lanes)) {
            search_run_in_lanes(bytes, groups, strip, run);
            continue;
        }
#endif
        search_run_spaced(bytes, groups, strip, run);
    }
}

static void search(const rb_groups *restrict groups, strip *restrict strip, int64_t begin,
                   int64_t end) {
    switch (groups->x_bytes) {
    case 1: search_as(1, groups, strip, begin, end); break;
    case 2: search_as(2, groups, strip, begin, end); break;
    case 4: search_as(4, groups, strip, begin, end); break;
    default: search_as(8, groups, strip, begin, end); break;
    }
}

static void report(const rb_groups *groups, const strip *strip, int64_t group, int64_t part) {
    if (groups->parts == 1) {
        crown_along(groups, strip->start, groups->axes[0].stride, strip->width, strip->positions);
        return;
    }
    for (int64_t i = 0; i < strip->width; i++) {
        rb_candidates_of(groups, group + i)[part] =
            (rb_candidate){strip->keys[i], strip->positions[i]};
    }
}

void RB_ISA(rb_search_columns)(void *job, int64_t begin, int64_t end, int worker) {
    const rb_groups *groups = job;
    const rb_axis across = groups->axes[0];
    const int64_t strips = strips_across(groups);
    // Equal widths, so that the last strip is no sliver.
    const int64_t width = rb_ceil_div(across.length, strips);
    strip strip;
    for (int64_t item = begin; item < end; item++) {
        int64_t number = item / groups->parts, part = item % groups->parts;
        int64_t column = number % strips * width, group = number / strips * across.length + column;
        int64_t first = part * groups->part_length;
        strip.start = rb_group_start(groups, group);
        strip.width = rb_min(width, across.length - column);
        search(groups, &strip, first, rb_min(first + groups->part_length, groups->length));
        report(groups, &strip, group, part);
    }
}

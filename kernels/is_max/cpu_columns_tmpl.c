// Is-max of groups that lie side by side: a strip of them is read row by row, in logical order.
#include "kernels/is_max/cpu.h"

#include "kernels/is_max/cpu_clear.h"
#include "kernels/is_max/cpu_keys.h"

typedef struct strip {
    rb_offsets start;
    int64_t width;
    int64_t keys[STRIP_COLUMNS], positions[STRIP_COLUMNS]; // of each column's leader
} strip;

RB_INLINE void challenge(strip *strip, int64_t column, int64_t key, int64_t position) {
    int64_t best = strip->keys[column], holder = strip->positions[column];
    strip->positions[column] =
        (key > best) | ((key == best) & (position < holder)) ? position : holder;
    strip->keys[column] = rb_max(key, best);
}

RB_INLINE void clear_row(const rb_groups *groups, const strip *strip, int64_t offset) {
    int64_t next_row = rb_reduced_axes(groups)->stride.mask * groups->mask.bytes;
    clear_run_early(groups->mask, strip->start.mask + offset, strip->width,
                    groups->axes[0].stride.mask, next_row);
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
        if (groups->clears) {
            clear_row(groups, strip, row.mask);
        }
    }
}

#ifdef __AVX2__
enum { VECTOR = sizeof(lanes), FOLDED_BYTES = 8 * VECTOR };

// How many of a run's rows to read as one: narrow ones that adjoin are folded to fill the lanes.
RB_INLINE int64_t fold_for(int bytes, const rb_groups *groups, const strip *strip, rb_run run) {
    int64_t fold = FOLDED_BYTES / (strip->width * bytes);
    bool adjoin = rb_reduced_axes(groups)->stride.x == strip->width;
    return adjoin && fold > 2 ? rb_clamp(run.length / 4, 1, fold) : 1;
}

// A lane holds the number of the row that leads its column, so a run must be short enough for that.
// The last vector of a row overlaps the one before.
RB_INLINE void search_run_in_lanes(int bytes, const rb_groups *groups, strip *strip, rb_run run,
                                   int64_t fold) {
    const rb_offsets down = rb_reduced_axes(groups)->stride;
    const rb_ordering ordering = groups->ordering;
    const int64_t last = fold * strip->width * bytes - VECTOR,
                  vectors = rb_ceil_div(last, VECTOR) + 1;
    const int64_t ahead = fold > 1 ? 8 * FOLDED_BYTES : down.x * bytes;
    lanes keys[STRIP_COLUMNS * 8 / VECTOR], rows[STRIP_COLUMNS * 8 / VECTOR];
    for (int64_t v = 0; v < vectors; v++) {
        keys[v] = least_keys(bytes);
        rows[v] = (lanes){0};
    }
    for (int64_t i = 0; i * fold < run.length; i++) {
        rb_offsets row = rb_advance(run.start, down, i * fold);
        const char *x = groups->x + (strip->start.x + row.x) * bytes;
        for (int64_t v = 0; v < vectors; v++) {
            __builtin_prefetch(x + v * VECTOR + ahead);
            lanes challengers = keys_at(x + rb_min(v * VECTOR, last), ordering, bytes);
            rows[v] = choose(greater(challengers, keys[v], bytes), all_lanes(i, bytes), rows[v]);
            keys[v] = greatest(challengers, keys[v], bytes);
        }
        for (int64_t f = 0; groups->clears && f < fold; f++) {
            clear_row(groups, strip, row.mask + f * down.mask);
        }
    }
    memmove((char *)keys + last, &keys[vectors - 1], VECTOR);
    memmove((char *)rows + last, &rows[vectors - 1], VECTOR);
    for (int64_t f = 0, byte = 0; f < fold; f++) {
        for (int64_t column = 0; column < strip->width; column++, byte += bytes) {
            uint64_t key = 0, row = 0;
            memcpy(&key, (char *)keys + byte, bytes);
            memcpy(&row, (char *)rows + byte, bytes);
            challenge(strip, column, (int64_t)(key << (64 - 8 * bytes)),
                      run.start.index + (int64_t)row * fold + f);
        }
    }
}
#endif

// Searches a run, or as much of it as suits the lanes, and returns how much that was.
RB_INLINE int64_t search_run(int bytes, const rb_groups *groups, strip *strip, rb_run run) {
#ifdef __AVX2__
    int64_t fold = fold_for(bytes, groups, strip, run);
    if (groups->axes[0].stride.x == 1 && fold * strip->width * bytes >= VECTOR) {
        run.length = rb_min(run.length / fold, bytes == 1 ? 1 << 8 : 1 << 16) * fold;
        search_run_in_lanes(bytes, groups, strip, run, fold);
        return run.length;
    }
#endif
    search_run_spaced(bytes, groups, strip, run);
    return run.length;
}

RB_INLINE void search_as(int bytes, const rb_groups *groups, strip *strip, int64_t begin,
                         int64_t end) {
    for (int64_t column = 0; column < strip->width; column++) {
        strip->keys[column] = INT64_MIN;
        strip->positions[column] = begin;
    }
    while (begin < end) {
        begin += search_run(bytes, groups, strip, rb_group_run(groups, begin, end));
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
    if (groups->clears_transposed) {
        clear_run(groups->mask, strip->start.mask, strip->width * groups->length, 1);
    }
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

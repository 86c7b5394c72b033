#include "kernels/best_first/cpu.h"

#ifdef __AVX2__
enum { RUN = 64 };
#else
enum { RUN = 16 };
#endif
enum { AT_ONCE = 16, ROWS_BETWEEN_LOOKS = 1 << 16 };

static void order_run(const rb_segment_sort *sort, int64_t first, int count, rb_sort_side to) {
    int64_t keys[RUN] = {0};
    uint8_t tied[RUN] = {0};
    for (int i = 0; i < count; i++) {
        keys[i] = rb_sort_key(sort, first + i);
    }
    for (int group = 0; group < count; group += AT_ONCE) {
        int64_t better[AT_ONCE] = {0};
        for (int other = 0; other < count; other++) {
            for (int i = 0; i < AT_ONCE; i++) {
                better[i] += keys[other] > keys[group + i];
            }
        }
        for (int i = 0; i < AT_ONCE && group + i < count; i++) {
            const int64_t place = first + better[i] + tied[better[i]]++;
            to.keys[place] = keys[group + i];
            to.rows[place] = (int32_t)(first + group + i);
        }
    }
}

// Looking at the watch costs as much as sorting a few rows.
RB_INLINE bool must_stop(rb_watch *watch, int64_t place) {
    return place % ROWS_BETWEEN_LOOKS == 0 && rb_is_stopped(watch);
}

// False if the call was cancelled.
static bool merge(rb_sort_side from, rb_sort_side to, rb_range left, rb_range right,
                  rb_watch *watch) {
    int64_t place = left.begin;
    for (; left.begin < left.end && right.begin < right.end; place++) {
        if (must_stop(watch, place)) {
            return false;
        }
        const int64_t right_wins = from.keys[right.begin] > from.keys[left.begin];
        const int64_t winner = left.begin + (-right_wins & (right.begin - left.begin));
        to.keys[place] = from.keys[winner];
        to.rows[place] = from.rows[winner];
        left.begin += 1 - right_wins;
        right.begin += right_wins;
    }
    const rb_range rest = left.begin < left.end ? left : right;
    memcpy(to.keys + place, from.keys + rest.begin, (rest.end - rest.begin) * sizeof *to.keys);
    memcpy(to.rows + place, from.rows + rest.begin, (rest.end - rest.begin) * sizeof *to.rows);
    return true;
}

// Depth first, so that all but the last merges work in the cache. False if the call was cancelled.
// NOLINTNEXTLINE(misc-no-recursion): under 32 deep
static bool sort_into(const rb_sorting *job, rb_range rows, int side) {
    const rb_sort_side *sides = job->sort->sides;
    const int64_t count = rows.end - rows.begin;
    if (count <= RUN) {
        order_run(job->sort, rows.begin, (int)count, sides[side]);
        return true;
    }
    const rb_range left = {rows.begin, rows.begin + count / 2}, right = {left.end, rows.end};
    return sort_into(job, left, !side) && sort_into(job, right, !side) &&
           merge(sides[!side], sides[side], left, right, job->watch) &&
           (count < ROWS_BETWEEN_LOOKS || !rb_is_stopped(job->watch));
}

void RB_ISA(rb_sort_each_segment)(void *argument, int64_t begin, int64_t end, int worker) {
    const rb_sorting *job = argument;
    for (int64_t segment = begin; segment < end; segment++) {
        if (!sort_into(job, rb_rows_of(job->sort, segment), 0)) {
            return;
        }
    }
}

#include "kernels/partition/partition.h"

enum { GRAIN = 1 << 14, PREFETCHED_ROWS = 24 };

// Padding costs nothing then.
static rb_route without_padding(rb_route route) {
    while (route.width > 0 && route.left_bins[(route.width - 1) * route.stride] < 0) {
        route.width--;
    }
    return route;
}

// Takes a copy, in which the compiler may find constants.
RB_INLINE void mark_run(rb_partition p, rb_node_run run, int64_t feature, rb_route route) {
    const rb_vector rows = p.list.rows;
    for (int64_t position = run.begin; position < run.end;) {
        const int64_t word = position / RB_MARKS_PER_WORD, first = word * RB_MARKS_PER_WORD;
        uint32_t marks = 0;
        for (; position < rb_min(first + RB_MARKS_PER_WORD, run.end); position++) {
            if (!p.bins.row_ptr && position + PREFETCHED_ROWS < run.end) {
                int64_t later = rb_row_at(rows, position + PREFETCHED_ROWS, p.bins.rows, NULL);
                __builtin_prefetch((const char *)p.bins.values +
                                   (later * p.bins.features + feature) * p.bins.value_bytes);
            }
            int64_t row = rb_row_at(rows, position, p.bins.rows, NULL);
            bool goes_right = !rb_goes_left(route, rb_bin_of(&p.bins, row, feature));
            marks |= (uint32_t)goes_right << (position - first);
        }
        p.marks[word] |= marks;
    }
}

static void mark_node(rb_partition p, rb_node_run run) {
    const int64_t feature = rb_feature_at(&p.splits, &p.bins, 0, run.node);
    if (feature < 0) {
        return;
    }
    const rb_route route = without_padding(rb_route_at(&p.splits, 0, run.node));
    if (!p.bins.row_ptr && p.bins.value_bytes == 1) { // NOLINT(bugprone-branch-clone)
        mark_run(p, run, feature, route);
    } else {
        mark_run(p, run, feature, route);
    }
}

static void mark_words(void *job, int64_t begin, int64_t end, int worker) {
    const rb_partition *p = job;
    memset(p->marks + begin, 0, (end - begin) * sizeof *p->marks);
    const int64_t limit = rb_min(end * RB_MARKS_PER_WORD, p->list.rows.length);
    for (int64_t position = begin * RB_MARKS_PER_WORD; position < limit;) {
        const rb_node_run run = rb_node_run_from(&p->list, position, limit);
        mark_node(*p, run);
        position = run.end;
    }
    for (int64_t word = begin; word < end; word++) {
        p->counts[word] = rb_count_marks(p->marks[word]);
    }
}

static void place_rows(void *job, int64_t begin, int64_t end, int worker) {
    const rb_partition p = *(const rb_partition *)job;
    while (begin < end) {
        const rb_node_run run = rb_node_run_from(&p.list, begin, end);
        rb_destinations to = rb_destinations_at(&p, run.node, begin);
        for (; begin < run.end; begin++) {
            const int64_t goes_right = rb_is_marked(&p, begin);
            RB_AT(int32_t, p.out_rows, to.left + ((to.right - to.left) & -goes_right), 0) =
                (int32_t)rb_row_at(p.list.rows, begin, p.bins.rows, p.fault);
            to.left += 1 - goes_right;
            to.right += goes_right;
        }
    }
}

static void store_offsets(void *job, int64_t begin, int64_t end, int worker) {
    for (int64_t i = begin; i < end; i++) {
        rb_store_child_offset(job, i);
    }
}

size_t rb_partition_workspace_bytes(const rb_partition *partition) { return 0; }

rowbin_status rb_partition_rows(rb_call *call, const rb_partition *p) {
    const int64_t words = rb_mark_words(p);
    RB_TRY(rb_parallel(call, words, GRAIN / RB_MARKS_PER_WORD, mark_words, (void *)p));
    uint32_t before = 0;
    for (int64_t word = 0; word < words; word++) {
        uint32_t count = p->counts[word];
        p->counts[word] = before;
        before += count;
    }
    RB_TRY(rb_parallel(call, p->list.rows.length, GRAIN, place_rows, (void *)p));
    return rb_parallel(call, 2 * p->list.nodes + 1, GRAIN, store_offsets, (void *)p);
}

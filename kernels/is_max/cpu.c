// Sharing is-max out among threads. The loops over elements are in the two _tmpl.c files.
#include "kernels/is_max/is_max.h"

#include "kernels/is_max/cpu.h"
#include "kernels/is_max/segments.h"

enum { TASK_ELEMENTS = 1 << 17, LONGEST_TASK = 1 << 25, TASKS_PER_THREAD = 16 };

const bool rb_clears_long_columns = true;

static int64_t strip_width(const rb_groups *groups) {
    return rb_min(groups->axes[0].length, STRIP_COLUMNS);
}

int64_t rb_is_max_part_length(const rb_device *device, const rb_groups *groups) {
    if (groups->regime == RB_SEGMENTS) {
        return TASK_ELEMENTS;
    }
    bool in_strips = groups->regime == RB_COLUMNS;
    int64_t parts = rb_ceil_div(TASKS_PER_THREAD * rb_pool_threads(device->pool),
                                in_strips ? strip_count(groups) : groups->count);
    int64_t width = in_strips ? strip_width(groups) : 1;
    return rb_clamp(rb_ceil_div(groups->length, parts), TASK_ELEMENTS / width,
                    LONGEST_TASK / width);
}

// Runs a task on items that hold `elements` between them.
static rowbin_status share_out(rb_call *call, rb_task *task, const rb_groups *groups, int64_t items,
                               int64_t elements) {
    int64_t grain = rb_ceil_div(TASK_ELEMENTS, elements / items + 1);
    return rb_parallel(call, items, grain, task, (void *)groups);
}

static void crown_groups(void *job, int64_t begin, int64_t end, int worker) {
    const rb_groups *groups = job;
    for (int64_t group = begin; group < end; group++) {
        rb_candidate best = rb_nobody();
        for (int64_t part = 0; part < groups->parts; part++) {
            best = rb_better(best, rb_candidates_of(groups, group)[part]);
        }
        rb_crown(groups, rb_group_start(groups, group), best.position);
    }
}

static rowbin_status search_segments(rb_call *call, const rb_groups *groups) {
    RB_TRY(
        share_out(call, RB_PICK_ISA(call, rb_search_leads), groups, groups->count, groups->length));
    if (groups->parts == 1) {
        return ROWBIN_OK;
    }
    RB_TRY(
        share_out(call, RB_PICK_ISA(call, rb_search_rests), groups, groups->parts, groups->length));
    for (int64_t part = 0; part < groups->parts; part++) {
        int64_t segment = rb_relays(groups)[part].segment;
        if (segment >= 0) {
            rb_crown(groups, rb_group_start(groups, segment),
                     rb_best_relayed(groups, part, 0, 1).position);
        }
    }
    return ROWBIN_OK;
}

rowbin_status rb_find_winners(rb_call *call, const rb_groups *groups) {
    if (groups->regime == RB_SEGMENTS) {
        return search_segments(call, groups);
    }
    int64_t elements = groups->count * groups->length, candidates = groups->count * groups->parts;
    if (groups->regime == RB_TILES) {
        RB_TRY(share_out(call, RB_PICK_ISA(call, rb_search_tiles), groups, groups->axes[1].length,
                         elements));
    } else if (groups->regime == RB_ROWS) {
        RB_TRY(share_out(call, RB_PICK_ISA(call, rb_search_rows), groups, candidates, elements));
    } else {
        RB_TRY(share_out(call, RB_PICK_ISA(call, rb_search_columns), groups,
                         strip_count(groups) * groups->parts, elements));
    }
    if (groups->parts > 1) {
        RB_TRY(share_out(call, crown_groups, groups, groups->count, candidates));
    }
    return ROWBIN_OK;
}

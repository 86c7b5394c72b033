#include "plugin/ranking/queries.h"

#include "plugin/contents.h"
#include "plugin/element.h"

enum { DEFAULT_LEVELS = 31 };

rowbin_status rb_plan_sort(rb_plan *plan, const rowbin_array *offsets, rb_segment_sort *sort) {
    const int64_t rows = sort->x.length;
    RB_REQUIRE_WITHIN(plan->error, "rows", rows, ROWBIN_MAX_ROWS);
    RB_TRY(rb_input_offsets(plan, offsets, "offsets", rows, &sort->offsets));
    sort->segments = sort->offsets.length - 1;
    RB_REQUIRE_WITHIN(plan->error, "segments", sort->segments, ROWBIN_MAX_ROWS);
    RB_REQUIRE(plan->error, sort->segments > 0 || rows == 0,
               "offsets has one element, but must run from 0 to %" PRId64, rows);
    sort->ordering = rb_ordering_of(sort->x.dtype);
    RB_RESERVE(plan, sort->segments + 1, &sort->starts);
    RB_RESERVE(plan, 1, &sort->longest);
    for (int side = 0; side < 2; side++) {
        RB_RESERVE(plan, rows, &sort->sides[side].keys);
        RB_RESERVE(plan, rows, &sort->sides[side].rows);
    }
    rb_reserve(plan, rb_segment_sort_workspace_bytes(rows, sort->segments), &sort->workspace);
    return ROWBIN_OK;
}

rowbin_status rb_run_sort(rb_call *call, const rb_segment_sort *sort, uint32_t flags) {
    if (!(flags & ROWBIN_UNCHECKED)) {
        RB_TRY(rb_check_offsets(call, sort->offsets, "offsets", sort->x.length));
    }
    return rb_sort_segments(call, sort);
}

static rowbin_status read_gains(rb_judged given, rb_ranked *ranked, rowbin_error *error) {
    RB_REQUIRE(error, given.gain_count >= 0, "gain_count is %" PRId64, given.gain_count);
    RB_REQUIRE(error, given.gains || given.gain_count == 0,
               "gains is NULL, but gain_count is %" PRId64, given.gain_count);
    RB_REQUIRE_WITHIN(error, "gains", given.gain_count, ROWBIN_MAX_GAINS);
    ranked->level_count = given.gain_count ? (int)given.gain_count : DEFAULT_LEVELS;
    for (int level = 0; level < ranked->level_count; level++) {
        const double gain = given.gain_count ? given.gains[level] : (1 << level) - 1;
        RB_REQUIRE(error, gain >= 0 && gain <= 1e100,
                   "gains[%d] is %s, but must be from 0 to 1e100", level, rb_element_of(gain).text);
        RB_REQUIRE(error, level == 0 || gain >= ranked->gains[level - 1],
                   "gains[%d] is %s after %s, but must never fall", level, rb_element_of(gain).text,
                   rb_element_of(ranked->gains[level - 1]).text);
        ranked->gains[level] = gain;
    }
    return ROWBIN_OK;
}

rowbin_status rb_plan_ranked(rb_plan *plan, rb_judged given, rb_ranked *ranked) {
    RB_TRY(rb_input_vector(plan, given.scores, "scores", RB_REALS, RB_ANY, &ranked->sort.x));
    const int64_t rows = ranked->sort.x.length;
    RB_TRY(rb_input_vector(plan, given.labels, "labels", RB_ANY_DTYPE, rows, &ranked->labels));
    RB_TRY(rb_plan_sort(plan, given.offsets, &ranked->sort));
    RB_RESERVE(plan, rows, &ranked->scores);
    RB_RESERVE(plan, rows, &ranked->levels);
    RB_RESERVE(plan, rows, &ranked->discounts);
    return read_gains(given, ranked, plan->error);
}

static rowbin_status refuse_infinite(rb_call *call, rb_vector vector, const char *name, int64_t i) {
    rb_element value;
    RB_TRY(rb_fetch(call, vector, i, &value));
    return RB_FAIL(call->error, ROWBIN_BAD_ARGUMENT, "%s[%" PRId64 "] is %s, but must be finite",
                   name, i, value.text);
}

static rowbin_status refuse_label(rb_call *call, const rb_ranked *ranked, int64_t row) {
    rb_element value;
    RB_TRY(rb_fetch(call, ranked->labels, row, &value));
    return RB_FAIL(call->error, ROWBIN_BAD_ARGUMENT,
                   "labels[%" PRId64 "] is %s, but must be a whole number from 0 to %d", row,
                   value.text, ranked->level_count - 1);
}

rowbin_status rb_run_ranked(rb_call *call, rb_ranked *ranked, rb_vector weights,
                            const char *weights_name, uint32_t flags) {
    const int64_t rows = ranked->labels.length;
    RB_TRY(rb_run_sort(call, &ranked->sort, flags));
    if (!(flags & ROWBIN_UNCHECKED)) {
        RB_TRY(rb_fault_create(call, &ranked->fault));
        RB_TRY(rb_find_infinite(call, weights, 2 * rows, ranked->fault));
    }
    RB_TRY(rb_lay_out_places(call, ranked));
    int64_t bad;
    RB_TRY(rb_fault_read(call, ranked->fault, &bad));
    return bad < 0          ? ROWBIN_OK
           : bad < rows     ? refuse_infinite(call, ranked->sort.x, "scores", bad)
           : bad < 2 * rows ? refuse_label(call, ranked, bad - rows)
                            : refuse_infinite(call, weights, weights_name, bad - 2 * rows);
}

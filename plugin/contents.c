#include "plugin/contents.h"

#include "kernels/contents/contents.h"
#include "plugin/element.h"
#include "plugin/pieces.h"

static int64_t find_bad_on_host(rb_vector vector, rb_index_rule rule) {
    rule.holds_start = rule.holds_end = true;
    for (int64_t i = 0; i < vector.length; i++) {
        if (rb_breaks_rule(vector, i, rule)) {
            return i;
        }
    }
    return -1;
}

static rowbin_status find_bad(rb_call *call, rb_vector vector, rb_index_rule rule, int64_t *bad) {
    if (!call->device) {
        *bad = find_bad_on_host(vector, rule);
        return ROWBIN_OK;
    }
    const struct rb_held *mark = call->held;
    rb_fault *fault;
    RB_TRY(rb_fault_create(call, &fault));
    rb_pieces pieces = rb_pieces_of_matrix(rb_vector_as_column(vector));
    pieces.overlap = 1; // so that every two neighbours meet in a piece
    while (rb_next_piece(call, &pieces)) {
        const int64_t first = pieces.piece.first_row;
        const rb_vector piece = rb_matrix_column(pieces.piece.dense, 0);
        rule.holds_start = first == 0;
        rule.holds_end = first + piece.length == vector.length;
        RB_TRY(rb_find_bad_index(call, piece, rule, first, fault));
    }
    RB_TRY(pieces.status);
    RB_TRY(rb_fault_read(call, fault, bad));
    rb_call_release_to(call, mark);
    return ROWBIN_OK;
}

rowbin_status rb_check_range(rb_call *call, rb_vector vector, const char *name, int64_t low,
                             int64_t high) {
    int64_t bad;
    RB_TRY(find_bad(call, vector, (rb_index_rule){.low = low, .high = high}, &bad));
    if (bad < 0) {
        return ROWBIN_OK;
    }
    rb_element value;
    RB_TRY(rb_fetch(call, vector, bad, &value));
    return RB_FAIL(call->error, ROWBIN_BAD_ARGUMENT,
                   "%s[%" PRId64 "] is %s, but must be at least %" PRId64 " and below %" PRId64,
                   name, bad, value.text, low, high + 1);
}

rowbin_status rb_check_offsets(rb_call *call, rb_vector offsets, const char *name, int64_t total) {
    RB_REQUIRE(call->error, offsets.length > 0, "%s is empty, but must run from 0 to %" PRId64,
               name, total);
    int64_t bad;
    RB_TRY(find_bad(call, offsets, (rb_index_rule){.high = total, .are_offsets = true}, &bad));
    if (bad < 0) {
        return ROWBIN_OK;
    }
    rb_element value, before;
    RB_TRY(rb_fetch(call, offsets, bad, &value));
    RB_TRY(rb_fetch(call, offsets, rb_max(bad - 1, 0), &before));
    RB_REQUIRE(call->error, value.real >= before.real,
               "%s[%" PRId64 "] is %s after %s, but must never fall", name, bad, value.text,
               before.text);
    return RB_FAIL(call->error, ROWBIN_BAD_ARGUMENT,
                   "%s[%" PRId64 "] is %s, but %s must run from 0 to %" PRId64, name, bad,
                   value.text, name, total);
}

#include "plugin/histogram/values.h"

#include <stdio.h>

#include "plugin/element.h"

rowbin_status rb_input_values(rb_plan *plan, const rowbin_array *array, const char *name,
                              rb_view *values) {
    RB_TRY(rb_input(plan, array, name, RB_ANY_SHAPE(RB_ONLY(RB_FLOAT32)), values));
    RB_REQUIRE(plan->error, values->rank == 1 || (values->rank == 2 && values->shape[1] > 0),
               "%s has shape %s, but must be [rows], or [rows, channels] with a channel", name,
               rb_shape_text(values).text);
    RB_REQUIRE_WITHIN(plan->error, "rows", values->shape[0], ROWBIN_MAX_ROWS);
    RB_REQUIRE_WITHIN(plan->error, "channels", rb_view_matrix(values).columns, ROWBIN_MAX_CHANNELS);
    return ROWBIN_OK;
}

rowbin_status rb_choose_bits(int64_t total_rows, int64_t rows, int *bits, rowbin_error *error) {
    enum { FLOAT64_BITS = 53 };
    int64_t total = total_rows ? total_rows : rb_max(rows, 1);
    RB_REQUIRE(error, total > 0 && total <= (int64_t)1 << FLOAT64_BITS,
               "total_rows is %" PRId64 ", but must be from 1 to 2^%d", total, FLOAT64_BITS);
    *bits = RB_MOST_QUANTUM_BITS;
    while (total > (int64_t)1 << (FLOAT64_BITS - *bits)) {
        --*bits;
    }
    return ROWBIN_OK;
}

rowbin_status rb_refuse_values(rb_call *call, const rb_view *values, rb_vector bound,
                               int64_t fault) {
    rb_element value, limit;
    if (fault < RB_BAD_VALUE) {
        RB_TRY(rb_fetch(call, bound, fault - RB_BAD_BOUND, &limit));
        return RB_FAIL(call->error, ROWBIN_BAD_ARGUMENT,
                       "bound[%" PRId64 "] is %s, but must be finite and not negative",
                       fault - RB_BAD_BOUND, limit.text);
    }
    int64_t row = (fault - RB_BAD_VALUE) / ROWBIN_MAX_CHANNELS;
    int channel = (int)((fault - RB_BAD_VALUE) % ROWBIN_MAX_CHANNELS);
    char column[16] = "";
    if (values->rank == 2) {
        snprintf(column, sizeof column, ", %d", channel);
    }
    RB_TRY(rb_fetch(call, rb_matrix_column(rb_view_matrix(values), values->rank == 2 ? channel : 0),
                    row, &value));
    RB_REQUIRE(call->error, isfinite(value.real) && bound.data,
               "%s[%" PRId64 "%s] is %s, but must be finite", values->name, row, column,
               value.text);
    RB_TRY(rb_fetch(call, bound, channel, &limit));
    return RB_FAIL(call->error, ROWBIN_BAD_ARGUMENT,
                   "%s[%" PRId64 "%s] is %s, but its magnitude must not exceed bound[%d], "
                   "which is %s",
                   values->name, row, column, value.text, channel, limit.text);
}

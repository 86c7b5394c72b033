#include "plugin/columns/order.h"

#include <stdio.h>

enum { NONE = -1, MOST_LISTED = 4 };

static rowbin_status refuse_missing(rowbin_strings names, const int32_t *found,
                                    rowbin_error *error) {
    char list[(sizeof(rb_quote) + 2) * (MOST_LISTED + 1)] = "", *end = list;
    for (int64_t f = 0, listed = 0; f < names.count && listed <= MOST_LISTED; f++) {
        if (found[f] == NONE) {
            end = stpcpy(end, listed++ ? ", " : "");
            end = stpcpy(end, listed > MOST_LISTED ? "..." : RB_QUOTED(rb_string_at(names, f)));
        }
    }
    return RB_FAIL(error, ROWBIN_BAD_ARGUMENT, "the table lacks the binner's columns [%s]", list);
}

// A column whose name is a feature's as written comes before one that is so only when tidied.
static rowbin_status find_by_name(rb_call *call, const rowbin_arrow_schema *schema,
                                  const rb_name_index *index, int32_t *found) {
    const rowbin_strings names = index->names;
    memset(found, NONE, names.count * sizeof *found);
    for (int32_t c = 0; c < schema->n_children; c++) {
        RB_TRY(rb_check_stop_at(call, c));
        const rb_span name = rb_child_name(schema, c);
        const int64_t f = rb_find_text(index, name);
        if (f < 0) {
            continue;
        }
        RB_REQUIRE(call->error,
                   found[f] == NONE || !rb_span_equals(name, rb_child_name(schema, found[f])),
                   "the table has two columns of one name, %s", RB_QUOTED(name));
        found[f] = found[f] == NONE || rb_span_equals(name, rb_string_at(names, f)) ? c : found[f];
    }
    for (int64_t f = 0; f < names.count; f++) {
        if (found[f] == NONE) {
            RB_REQUIRE(call->error, rb_find_text(index, rb_string_at(names, f)) == f,
                       "the binner has two columns of one name, %s, so it takes only matrices",
                       RB_QUOTED(rb_string_at(names, f)));
            return refuse_missing(names, found, call->error);
        }
    }
    return ROWBIN_OK;
}

rowbin_status rb_order_columns(rb_call *call, const rb_batches *batches, const rb_name_index *names,
                               int64_t features, rb_arrow_column **columns) {
    int32_t *found = NULL;
    if (names->names.count > 0) {
        RB_TRY(RB_HOST_SCRATCH(call, features, &found));
        RB_TRY(find_by_name(call, batches->schema, names, found));
    }
    RB_REQUIRE(call->error, found || batches->schema->n_children == features,
               "the table has %" PRId64 " columns, but the binner has %" PRId64,
               batches->schema->n_children, features);
    RB_TRY(RB_HOST_SCRATCH(call, features, columns));
    for (int64_t f = 0; f < features; f++) {
        RB_TRY(rb_check_stop_at(call, f));
        RB_TRY(rb_batch_column(batches, found ? found[f] : f, &(*columns)[f], call->error));
    }
    return ROWBIN_OK;
}

rowbin_status rb_dictionary_memory(rb_call *call, const rb_arrow_column *column, int32_t **memory) {
    *memory = NULL;
    if (column->is_coded && column->values.length < column->codes.length) {
        RB_TRY(RB_HOST_SCRATCH(call, column->values.length, memory));
        for (int64_t i = 0; i < column->values.length; i++) {
            (*memory)[i] = RB_UNSEEN;
        }
    }
    return ROWBIN_OK;
}

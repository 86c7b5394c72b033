// The one rule by which a fit numbers a column's categories, whatever the order of its rows.
#pragma once

#include "kernels/call/watch.h"
#include "kernels/names/dictionary.h"
#include "kernels/names/number.h"

// The distinct values of a column. Each has a ticket, which is given as it first comes and is
// exchanged for its category once all have come. Zeroed, it is empty.
typedef struct rb_census {
    rb_dictionary texts, numbers;
    bool has_float64, has_non_bool; // set by the caller, for how numbers are spelled
    RB_LIST(int32_t) categories;    // by ticket
    RB_LIST(int32_t) order;
    rb_dictionary composed;
    rb_chars room;
} rb_census;

rowbin_status rb_count_text(rb_census *census, rb_span text, int32_t *ticket, rowbin_error *error);
rowbin_status rb_count_number(rb_census *census, rb_number number, int32_t *ticket,
                              rowbin_error *error);

// Fills `categories`, and appends their names. Numbers alone are ordered by value, and with
// `may_be_ids` get no names if each can be its own category. Anything else is ordered by code
// point, and texts that are the same once composed share the shortest's name.
rowbin_status rb_close_census(rb_census *census, bool may_be_ids, rb_name_list *names,
                              rb_watch *watch, rowbin_error *error);

void rb_census_free(rb_census *census);

static inline bool rb_census_is_empty(const rb_census *census) {
    return census->texts.count + census->numbers.count == 0;
}

// Metadata's contents, and how each field is built from a caller's array.
//
// A change is made to a copy of the struct, whose new buffers only the call holds. The object takes
// them over once all is well, so a failed call leaves it as it was.
#pragma once

#include "plugin/state.h"
#include "plugin/view.h"

enum { RB_FIELDS = ROWBIN_FIELD_INIT_SCORE + 1 };

typedef struct rb_fields {
    int64_t rows, queries, classes;
    bool query_weight_is_given;
    rb_buffer *buffers[RB_FIELDS]; // by ROWBIN_FIELD_; NULL if absent
} rb_fields;

struct rowbin_metadata {
    rowbin_context *context;
    rb_fields fields;
};

extern const char *const RB_FIELD_NAMES[RB_FIELDS];

// A field as it lies in memory: row-major, so init scores are [classes, rows].
rb_state_entry rb_stored_field(const rb_fields *fields, int field);

// In each, a NULL array clears the field.
rowbin_status rb_build_per_row(rb_call *call, rb_fields *fields, int field,
                               const rowbin_array *array);
rowbin_status rb_build_init_score(rb_call *call, rb_fields *fields, const rowbin_array *array);
rowbin_status rb_build_queries(rb_call *call, rb_fields *fields, const rowbin_array *queries,
                               int32_t form, const rowbin_array *weight);

// Brings derived query weights up to date; given ones stay.
rowbin_status rb_derive_query_weight(rb_call *call, rb_fields *fields);

// A vector, which may come as a single column.
rowbin_status rb_column_view(rb_call *call, const rowbin_array *array, const char *name,
                             rb_view *view);

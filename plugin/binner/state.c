// A binner as named arrays, and back. Each array's length is held against what has been read so far
// before it is copied, and its contents are checked in the copy.
#include "plugin/state.h"

#include <stdlib.h>

#include "plugin/binner/names.h"
#include "plugin/contents.h"
#include "plugin/element.h"
#include "plugin/slots.h"
#include "plugin/view.h"

enum { VERSION = 1 };
static const char VERSION_NAME[] = "binner_version";
static const char ABSENT_NAME[] = "binner_absent_is_missing";

static rowbin_status get_state(rb_call *call, const rowbin_binner *binner, rowbin_state **state) {
    rb_state_entry entries[2 + RB_PARTS];
    RB_TRY(rb_state_number(call, VERSION_NAME, VERSION, &entries[0]));
    RB_TRY(rb_state_number(call, ABSENT_NAME, (binner->flags & ROWBIN_ABSENT_IS_MISSING) != 0,
                           &entries[1]));
    for (rb_part part = 0; part < RB_PARTS; part++) {
        entries[2 + part] = (rb_state_entry){.name = RB_PART_FORMATS[part].name,
                                             .buffer = binner->parts[part],
                                             .dtype = RB_PART_FORMATS[part].dtype,
                                             .rank = 1,
                                             .shape = {rb_part_length(binner, part)}};
    }
    return rb_state_create(entries, RB_COUNT(entries), state, call->error);
}

rowbin_status rb_binner_get_state(const rowbin_binner *binner, rowbin_state **state,
                                  rowbin_error *error) {
    RB_REQUIRE_GIVEN(error, binner);
    rb_call call;
    RB_TRY(rb_call_begin(&call, NULL, NULL, error));
    return rb_call_end(&call, get_state(&call, binner, state));
}

static rowbin_status view_part(rb_call *call, rb_saved saved, rb_part part, rb_view *view) {
    const rowbin_array *array;
    RB_TRY(rb_saved_require(saved, RB_PART_FORMATS[part].name, &array, call->error));
    RB_TRY(rb_ingest_view(call, array, RB_PART_FORMATS[part].name, view));
    RB_TRY(rb_require_dtype(view, RB_PART_FORMATS[part].dtype, call->error));
    return rb_require_rank(view, 1, call->error);
}

static rowbin_status copy_part(rb_call *call, rb_saved saved, rb_part part, int64_t length,
                               rowbin_binner *draft) {
    rb_view view;
    void *copy;
    RB_TRY(view_part(call, saved, part, &view));
    RB_TRY(rb_require_shape(&view, 1, &length, call->error));
    RB_TRY(rb_add_part(call, draft, part, length, &copy));
    int bytes = rb_dtype_bytes(view.dtype);
    for (int64_t i = 0; i < length; i++) {
        rb_store_bits(copy, bytes, i, rb_load_bits(view.data, bytes, i * view.strides[0]));
    }
    return ROWBIN_OK;
}

// Copies a part that holds offsets, and gives the length of the part after it, which they span.
static rowbin_status copy_offsets(rb_call *call, rb_saved saved, rb_part part, const char *what,
                                  int64_t most, rowbin_binner *draft, int64_t *spanned_length) {
    rb_view offsets, spanned;
    RB_TRY(view_part(call, saved, part, &offsets));
    RB_TRY(view_part(call, saved, part + 1, &spanned));
    RB_REQUIRE_WITHIN(call->error, what, offsets.count - 1, most);
    RB_TRY(rb_check_offsets(call, rb_view_vector(&offsets), offsets.name, spanned.count));
    *spanned_length = spanned.count;
    RB_TRY(copy_part(call, saved, part, offsets.count, draft));
    rb_vector copy = rb_vector_of(rb_part_data(draft, part), offsets.dtype, offsets.count);
    return rb_check_offsets(call, copy, offsets.name, spanned.count);
}

static bool has_part(rb_saved saved, rb_part part) {
    return rb_saved_find(saved, RB_PART_FORMATS[part].name) != NULL;
}

static rowbin_status read_names(rb_call *call, rb_saved saved, rowbin_binner *draft) {
    rowbin_binner unchecked = {0};
    for (rb_part part = RB_COLUMN_NAME_OFFSETS; part < RB_FIRST_CATEGORY; part += 2) {
        if (has_part(saved, part) || has_part(saved, part + 1)) {
            int64_t bytes;
            RB_TRY(copy_offsets(call, saved, part, "names", ROWBIN_MAX_SLOTS, &unchecked, &bytes));
            RB_TRY(copy_part(call, saved, part + 1, bytes, &unchecked));
        }
    }
    if (has_part(saved, RB_FIRST_CATEGORY)) {
        RB_TRY(copy_part(call, saved, RB_FIRST_CATEGORY, draft->features + 1, &unchecked));
    }
    rowbin_names names = rb_names_of(&unchecked);
    return rb_add_names(call, draft, &names);
}

static rowbin_status check_numeric(const double *edges, int64_t bins, int64_t f,
                                   rowbin_error *error) {
    int64_t bounds = bins > 1 && isnan(edges[bins - 1]) ? bins - 1 : bins;
    RB_TRY(rb_check_bounds(edges, bounds, f, error));
    RB_REQUIRE(error, edges[bounds - 1] == INFINITY,
               "the last edge of feature %" PRId64 " is %s, but must be inf", f,
               rb_element_of(edges[bounds - 1]).text);
    return ROWBIN_OK;
}

static int by_value(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

// `sorted` has room for any feature's bins.
static rowbin_status check_categories(const double *categories, int64_t bins, int64_t f,
                                      double *sorted, rowbin_error *error) {
    for (int64_t bin = 0; bin < bins; bin++) {
        double category = sorted[bin] = categories[bin];
        bool is_category = category >= 0 && category <= INT32_MAX && category == trunc(category);
        RB_REQUIRE(error, bin == 0 ? category == -1 : is_category,
                   "bin %" PRId64 " of feature %" PRId64 " has category %s, but must have %s", bin,
                   f, rb_element_of(category).text,
                   bin == 0 ? "-1" : "a whole number from 0 to 2147483647");
    }
    qsort(sorted, bins, sizeof *sorted, by_value);
    for (int64_t i = 1; i < bins; i++) {
        RB_REQUIRE(error, sorted[i] != sorted[i - 1], "feature %" PRId64 " has category %.0f twice",
                   f, sorted[i]);
    }
    return ROWBIN_OK;
}

static rowbin_status check_feature(const rowbin_binner *draft, int64_t f, double *sorted,
                                   rowbin_error *error) {
    const int32_t *offsets = rb_part_data(draft, RB_FEATURE_OFFSETS);
    const double *edges = (const double *)rb_part_data(draft, RB_EDGES) + offsets[f];
    int is_categorical = ((const uint8_t *)rb_part_data(draft, RB_IS_CATEGORICAL))[f];
    int32_t omitted = ((const int32_t *)rb_part_data(draft, RB_OMITTED_BINS))[f];
    int32_t bins = offsets[f + 1] - offsets[f];
    RB_REQUIRE(error, is_categorical <= 1, "%s[%" PRId64 "] is %d, but must be 0 or 1",
               RB_PART_FORMATS[RB_IS_CATEGORICAL].name, f, is_categorical);
    RB_REQUIRE(error, omitted >= 0 && omitted < bins,
               "%s[%" PRId64 "] is %" PRId32 ", but the feature has %" PRId32 " bins",
               RB_PART_FORMATS[RB_OMITTED_BINS].name, f, omitted, bins);
    return is_categorical ? check_categories(edges, bins, f, sorted, error)
                          : check_numeric(edges, bins, f, error);
}

static rowbin_status read_edges(rb_call *call, rb_saved saved, rowbin_binner *draft) {
    int64_t slots;
    RB_TRY(copy_offsets(call, saved, RB_FEATURE_OFFSETS, "features", ROWBIN_MAX_FEATURES, draft,
                        &slots));
    draft->features = rb_part_length(draft, RB_FEATURE_OFFSETS) - 1;
    RB_REQUIRE(call->error, draft->features > 0, "the state's binner has no features");
    const int32_t *offsets = rb_part_data(draft, RB_FEATURE_OFFSETS);
    for (int64_t f = 0; f < draft->features; f++) {
        RB_REQUIRE(call->error, offsets[f + 1] > offsets[f], "feature %" PRId64 " has no bins", f);
        RB_TRY(rb_check_bin_count(offsets[f + 1] - offsets[f], f, call->error));
    }
    return copy_part(call, saved, RB_EDGES, slots, draft);
}

static rowbin_status read_bins(rb_call *call, rb_saved saved, rowbin_binner *draft) {
    RB_TRY(read_edges(call, saved, draft));
    RB_TRY(copy_part(call, saved, RB_IS_CATEGORICAL, draft->features, draft));
    RB_TRY(copy_part(call, saved, RB_OMITTED_BINS, draft->features, draft));
    double *sorted;
    RB_TRY(RB_HOST_SCRATCH(call, ROWBIN_MAX_BINS, &sorted));
    for (int64_t f = 0; f < draft->features; f++) {
        RB_TRY(check_feature(draft, f, sorted, call->error));
    }
    return ROWBIN_OK;
}

static rowbin_status from_state(rb_call *call, const rowbin_named_array *arrays, int64_t count,
                                rowbin_binner **binner) {
    rb_saved saved;
    int64_t absent_is_missing;
    RB_TRY(rb_saved_open(call, arrays, count, VERSION_NAME, VERSION, &saved));
    RB_TRY(rb_saved_number(call, saved, ABSENT_NAME, &absent_is_missing));
    RB_REQUIRE(call->error, absent_is_missing == 0 || absent_is_missing == 1,
               "%s is %" PRId64 ", but must be 0 or 1", ABSENT_NAME, absent_is_missing);
    rowbin_binner draft = {.flags = absent_is_missing ? ROWBIN_ABSENT_IS_MISSING : 0};
    RB_TRY(read_bins(call, saved, &draft));
    RB_TRY(read_names(call, saved, &draft));
    return rb_publish_binner(call, &draft, binner);
}

rowbin_status rb_binner_from_state(const rowbin_named_array *arrays, int64_t count,
                                   rowbin_binner **binner, rowbin_error *error) {
    RB_REQUIRE_GIVEN(error, binner);
    rb_call call;
    RB_TRY(rb_call_begin(&call, NULL, NULL, error));
    return rb_call_end(&call, from_state(&call, arrays, count, binner));
}

#include "plugin/binner/binner.h"

#include <stdlib.h>

#include "plugin/arguments.h"
#include "plugin/binner/names.h"
#include "plugin/element.h"
#include "plugin/slots.h"

const struct rb_part_format RB_PART_FORMATS[RB_PARTS] = {
    [RB_FEATURE_OFFSETS] = {"binner_feature_offsets", RB_INT32},
    [RB_EDGES] = {"binner_edges", RB_FLOAT64},
    [RB_IS_CATEGORICAL] = {"binner_is_categorical", RB_UINT8},
    [RB_OMITTED_BINS] = {"binner_omitted_bins", RB_INT32},
    [RB_COLUMN_NAME_OFFSETS] = {"binner_column_name_offsets", RB_INT64},
    [RB_COLUMN_NAMES] = {"binner_column_names", RB_UINT8},
    [RB_CLASS_NAME_OFFSETS] = {"binner_class_name_offsets", RB_INT64},
    [RB_CLASS_NAMES] = {"binner_class_names", RB_UINT8},
    [RB_CATEGORY_NAME_OFFSETS] = {"binner_category_name_offsets", RB_INT64},
    [RB_CATEGORY_NAMES] = {"binner_category_names", RB_UINT8},
    [RB_FIRST_CATEGORY] = {"binner_first_category", RB_INT64},
};

rowbin_status rb_add_part(rb_call *call, rowbin_binner *draft, rb_part part, int64_t length,
                          void *data) {
    size_t bytes = (size_t)length * rb_dtype_bytes(RB_PART_FORMATS[part].dtype);
    RB_TRY(rb_host_buffer_create(call, bytes, &draft->parts[part]));
    memcpy(data, &draft->parts[part]->data, sizeof(void *));
    return ROWBIN_OK;
}

const void *rb_part_data(const rowbin_binner *binner, rb_part part) {
    return binner->parts[part] ? binner->parts[part]->data : NULL;
}

int64_t rb_part_length(const rowbin_binner *binner, rb_part part) {
    const rb_buffer *buffer = binner->parts[part];
    return buffer ? (int64_t)buffer->bytes / rb_dtype_bytes(RB_PART_FORMATS[part].dtype) : 0;
}

rowbin_status rb_check_bounds(const double *bounds, int64_t count, int64_t feature,
                              rowbin_error *error) {
    for (int64_t i = 0; i < count; i++) {
        RB_REQUIRE(error, !isnan(bounds[i]), "edge %" PRId64 " of feature %" PRId64 " is NaN", i,
                   feature);
        RB_REQUIRE(error, i == 0 || bounds[i] > bounds[i - 1] || bounds[i] == INFINITY,
                   "edge %" PRId64 " of feature %" PRId64 " is %s after %s, but edges must rise", i,
                   feature, rb_element_of(bounds[i]).text, rb_element_of(bounds[i - 1]).text);
    }
    return ROWBIN_OK;
}

static rowbin_status find_missing_bins(rb_call *call, const rowbin_binner *binner,
                                       int32_t *missing_bins) {
    const int32_t *offsets = rb_part_data(binner, RB_FEATURE_OFFSETS);
    const double *edges = rb_part_data(binner, RB_EDGES);
    const uint8_t *is_categorical = rb_part_data(binner, RB_IS_CATEGORICAL);
    for (int64_t f = 0; f < binner->features; f++) {
        RB_TRY(rb_check_stop_at(call, f));
        int32_t last = offsets[f + 1] - 1;
        missing_bins[f] = is_categorical[f] ? 0 : isnan(edges[last]) ? last - offsets[f] : -1;
    }
    return ROWBIN_OK;
}

rowbin_status rb_publish_binner(rb_call *call, const rowbin_binner *draft, rowbin_binner **binner) {
    RB_TRY(rb_check_categories_are_named(draft, call->error));
    rb_buffer *missing_bins;
    RB_TRY(rb_host_buffer_create(call, draft->features * sizeof(int32_t), &missing_bins));
    RB_TRY(find_missing_bins(call, draft, missing_bins->data));

    rowbin_binner *published = malloc(sizeof *published);
    RB_REQUIRE_ALLOCATED(call->error, published, sizeof *published);
    *published = *draft;
    for (int part = 0; part < RB_PARTS; part++) {
        rb_buffer_retain(published->parts[part]);
    }
    published->missing_bins = rb_buffer_retain(missing_bins);
    published->names = rb_names_of(draft);
    *binner = published;
    return ROWBIN_OK;
}

static bool are_alike(const rb_memo *a, const rb_memo *b) {
    return a->kind == b->kind && rb_same_memory(a->memory, b->memory) &&
           memcmp(&a->allocator, &b->allocator, sizeof a->allocator) == 0;
}

const void *rb_recall(const rowbin_binner *binner, const rb_memo *wanted) {
    const rb_memo *memo = __atomic_load_n(&binner->memos, __ATOMIC_ACQUIRE);
    while (memo && !are_alike(memo, wanted)) {
        memo = memo->earlier;
    }
    return memo;
}

void rb_leave_memo(const rowbin_binner *binner, rb_memo *memo) {
    rb_memo **latest = &((rowbin_binner *)binner)->memos;
    memo->earlier = NULL;
    while (!__atomic_compare_exchange_n(latest, &memo->earlier, memo, false, __ATOMIC_ACQ_REL,
                                        __ATOMIC_ACQUIRE)) {
    }
}

void rb_binner_destroy(rowbin_binner *binner) {
    if (!binner) {
        return;
    }
    for (rb_memo *memo; (memo = binner->memos);) {
        binner->memos = memo->earlier;
        memo->destroy(memo);
    }
    for (int part = 0; part < RB_PARTS; part++) {
        rb_buffer_release(binner->parts[part]);
    }
    rb_buffer_release(binner->missing_bins);
    free(binner);
}

rowbin_status rb_binner_get_info(const rowbin_binner *binner, rowbin_binner_info *info,
                                 rowbin_error *error) {
    RB_REQUIRE_GIVEN(error, binner);
    rowbin_binner_info ours = {.flags = binner->flags,
                               .features = binner->features,
                               .slots = rb_part_length(binner, RB_EDGES),
                               .feature_offsets = rb_part_data(binner, RB_FEATURE_OFFSETS),
                               .edges = rb_part_data(binner, RB_EDGES),
                               .is_categorical = rb_part_data(binner, RB_IS_CATEGORICAL),
                               .missing_bins = binner->missing_bins->data,
                               .omitted_bins = rb_part_data(binner, RB_OMITTED_BINS),
                               .names = &binner->names};
    return rb_write_sized(info, &ours, sizeof ours, "info", error);
}

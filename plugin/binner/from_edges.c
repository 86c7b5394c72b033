// A binner from numeric edges that were decided elsewhere.
#include "plugin/arguments.h"
#include "plugin/binner/names.h"
#include "plugin/contents.h"
#include "plugin/slots.h"

typedef struct given_feature {
    const double *bounds;
    int64_t count;
    bool lacks_infinity, has_missing;
} given_feature;

static given_feature feature_of(const rowbin_edges *given, int64_t f) {
    int64_t count = given->offsets[f + 1] - given->offsets[f];
    const double *bounds = count > 0 ? given->edges + given->offsets[f] : NULL;
    return (given_feature){bounds, count, count <= 0 || bounds[count - 1] != INFINITY,
                           (given->flags & ROWBIN_ABSENT_IS_MISSING) ||
                               (given->has_missing && given->has_missing[f])};
}

// Points `given` to a copy of its offsets, which no other thread can rewrite once it is checked.
static rowbin_status read_layout(rb_call *call, rowbin_edges *given) {
    rowbin_error *error = call->error;
    RB_TRY(rb_check_flags(given->flags, ROWBIN_ABSENT_IS_MISSING, error));
    RB_REQUIRE(error, given->features >= 1, "features is %" PRId64 ", but must be at least 1",
               given->features);
    RB_REQUIRE_WITHIN(error, "features", given->features, ROWBIN_MAX_FEATURES);
    RB_REQUIRE(error, given->offsets, "edges.offsets is NULL");
    int64_t *offsets;
    RB_TRY(RB_HOST_SCRATCH(call, given->features + 1, &offsets));
    given->offsets = memcpy(offsets, given->offsets, (given->features + 1) * sizeof *offsets);
    int64_t total = rb_max(given->offsets[given->features], 0);
    RB_REQUIRE_WITHIN(error, "slots", total, ROWBIN_MAX_SLOTS);
    RB_REQUIRE(error, given->edges || total == 0, "edges.edges is NULL");
    return rb_check_offsets(call, rb_vector_of(given->offsets, RB_INT64, given->features + 1),
                            "offsets", total);
}

static rowbin_status count_bins(const rowbin_edges *given, int32_t *offsets, rowbin_error *error) {
    int64_t slots = offsets[0] = 0;
    for (int64_t f = 0; f < given->features; f++) {
        given_feature feature = feature_of(given, f);
        int64_t bins = feature.count + feature.lacks_infinity + feature.has_missing;
        RB_TRY(rb_check_bin_count(bins, f, error));
        slots += bins;
        offsets[f + 1] = (int32_t)slots;
    }
    RB_REQUIRE_WITHIN(error, "slots", slots, ROWBIN_MAX_SLOTS);
    return ROWBIN_OK;
}

// Checks what it has written, which may not be what was counted.
static rowbin_status write_edges(given_feature feature, int64_t f, double *edges, int64_t bins,
                                 rowbin_error *error) {
    const int64_t bounds = bins - feature.has_missing;
    for (int64_t bin = 0; bin < bins; bin++) {
        edges[bin] = bin >= bounds ? NAN : bin < feature.count ? feature.bounds[bin] : INFINITY;
    }
    RB_TRY(rb_check_bounds(edges, bounds, f, error));
    RB_REQUIRE_UNCHANGED(error, bounds > 0 && edges[bounds - 1] == INFINITY, "edges");
    return ROWBIN_OK;
}

static rowbin_status from_edges(rb_call *call, const rowbin_edges *theirs, rowbin_binner **binner) {
    rowbin_edges given;
    RB_TRY(RB_READ_SIZED(call->error, &given, theirs, "edges"));
    RB_TRY(read_layout(call, &given));

    rowbin_binner draft = {.flags = given.flags, .features = given.features};
    int32_t *offsets, *omitted_bins;
    uint8_t *is_categorical;
    double *edges;
    RB_TRY(rb_add_names(call, &draft, given.names));
    RB_TRY(rb_add_part(call, &draft, RB_FEATURE_OFFSETS, given.features + 1, &offsets));
    RB_TRY(count_bins(&given, offsets, call->error));
    RB_TRY(rb_add_part(call, &draft, RB_EDGES, offsets[given.features], &edges));
    RB_TRY(rb_add_part(call, &draft, RB_IS_CATEGORICAL, given.features, &is_categorical));
    RB_TRY(rb_add_part(call, &draft, RB_OMITTED_BINS, given.features, &omitted_bins));
    for (int64_t f = 0; f < given.features; f++) {
        int32_t bins = offsets[f + 1] - offsets[f];
        RB_TRY(write_edges(feature_of(&given, f), f, edges + offsets[f], bins, call->error));
        is_categorical[f] = false;
        omitted_bins[f] = given.flags & ROWBIN_ABSENT_IS_MISSING
                              ? bins - 1
                              : rb_bin_holding(edges + offsets[f], 0);
    }
    return rb_publish_binner(call, &draft, binner);
}

rowbin_status rb_binner_from_edges(const rowbin_edges *edges, rowbin_binner **binner,
                                   rowbin_error *error) {
    RB_REQUIRE_GIVEN(error, binner);
    rb_call call;
    RB_TRY(rb_call_begin(&call, NULL, NULL, error));
    return rb_call_end(&call, from_edges(&call, edges, binner));
}

#include "plugin/grower/grower.h"

#include <stdlib.h>

#include "kernels/device/device.h"
#include "plugin/binner/binner.h"
#include "plugin/context.h"
#include "plugin/element.h"
#include "plugin/slots.h"

static void fill_in_defaults(rowbin_grower_options *options) {
#define DEFAULT(name) (options->name = options->name ? options->name : ROWBIN_GROWER_DEFAULTS.name)
    DEFAULT(num_leaves);
    DEFAULT(learning_rate);
    DEFAULT(feature_fraction_bynode);
    DEFAULT(max_cat_threshold);
    DEFAULT(cat_smooth);
}

static rowbin_status check_option(const char *name, double value, double low, double high,
                                  rowbin_error *error) {
    RB_REQUIRE(error, high < INFINITY || (value >= low && value < high),
               "%s is %s, but must be finite and not negative", name, rb_element_of(value).text);
    RB_REQUIRE(error, value >= low && value <= high, "%s is %s, but must be from %g to %g", name,
               rb_element_of(value).text, low, high);
    return ROWBIN_OK;
}

static rowbin_status check_options(const rowbin_grower_options *options, rowbin_error *error) {
#define CHECK(name, low, high) RB_TRY(check_option(#name, (double)options->name, low, high, error))
    RB_TRY(rb_check_flags(options->flags, ROWBIN_COUNTS, error));
    CHECK(num_leaves, 2, ROWBIN_MAX_LEAVES);
    CHECK(max_depth, 0, INFINITY);
    CHECK(learning_rate, 0, INFINITY);
    CHECK(min_data_in_leaf, 0, INFINITY);
    CHECK(min_sum_hessian_in_leaf, 0, INFINITY);
    CHECK(min_gain_to_split, 0, INFINITY);
    CHECK(lambda_l1, 0, INFINITY);
    CHECK(lambda_l2, 0, INFINITY);
    CHECK(max_delta_step, 0, INFINITY);
    CHECK(feature_fraction_bynode, 0, 1);
    CHECK(max_cat_to_onehot, 0, INFINITY);
    CHECK(max_cat_threshold, 1, ROWBIN_MAX_BINS);
    CHECK(cat_smooth, 0, INFINITY);
    CHECK(cat_l2, 0, INFINITY);
    CHECK(min_data_per_group, 0, INFINITY);
    return ROWBIN_OK;
}

static rb_criterion criterion_of(const rowbin_grower_options *options) {
    return (rb_criterion){.lambda_l1 = options->lambda_l1,
                          .lambda_l2 = options->lambda_l2,
                          .max_delta_step = options->max_delta_step,
                          .min_gain_to_split = options->min_gain_to_split,
                          .min_data_in_leaf = (double)options->min_data_in_leaf,
                          .min_sum_hessian_in_leaf = options->min_sum_hessian_in_leaf,
                          .cat_smooth = options->cat_smooth,
                          .cat_l2 = options->cat_l2,
                          .min_data_per_group = (double)options->min_data_per_group,
                          .max_cat_to_onehot = options->max_cat_to_onehot,
                          .max_cat_threshold = options->max_cat_threshold};
}

static rowbin_status list_kinds(const rowbin_binner_info *binner, rowbin_grower *draft,
                                rb_feature_kind *kinds, rowbin_error *error) {
    const rowbin_grower_options *options = &draft->options;
    rb_splitter *splitter = &draft->splitter;
    RB_REQUIRE(error, options->monotone_count == 0 || options->monotone_count == binner->features,
               "monotone_constraints has length %" PRId64 ", but there are %" PRId64 " features",
               options->monotone_count, binner->features);
    RB_REQUIRE(error, options->monotone_count == 0 || options->monotone_constraints,
               "monotone_constraints is NULL, but monotone_count is not 0");
    for (int64_t f = 0; f < binner->features; f++) {
        const int32_t monotone = options->monotone_count ? options->monotone_constraints[f] : 0;
        const bool is_categorical = binner->is_categorical[f];
        RB_REQUIRE(error, monotone >= -1 && monotone <= 1 && !(monotone && is_categorical),
                   "monotone_constraints[%" PRId64 "] is %" PRId32 ", but must be %s", f, monotone,
                   is_categorical ? "0 for a categorical feature" : "-1, 0 or 1");
        kinds[f] = (rb_feature_kind){
            is_categorical, !is_categorical && binner->missing_bins[f] >= 0, (int16_t)monotone};
        draft->is_monotone |= monotone != 0;
        const int32_t bins = binner->feature_offsets[f + 1] - binner->feature_offsets[f];
        splitter->most_bins = (int32_t)rb_max(splitter->most_bins, bins);
        if (is_categorical) {
            splitter->has_categories = true;
            splitter->left_bins_width = options->max_cat_threshold;
            splitter->most_ranked =
                (int32_t)rb_clamp(bins / 2, splitter->most_ranked, options->max_cat_threshold);
        }
    }
    return ROWBIN_OK;
}

static rowbin_status create(rb_call *call, const rowbin_context *context,
                            const rowbin_binner *binner, const rowbin_grower_options *options,
                            rowbin_grower **grower) {
    rowbin_binner_info info = {.size = sizeof info};
    rowbin_grower draft = {0};
    RB_TRY(rb_binner_get_info(binner, &info, call->error));
    RB_REQUIRE(call->error, info.features > 0, "the binner has no features");
    RB_TRY(RB_READ_OPTIONS(call->error, &draft.options, options));
    fill_in_defaults(&draft.options);
    RB_TRY(check_options(&draft.options, call->error));
    draft.splitter = (rb_splitter){.criterion = criterion_of(&draft.options),
                                   .features = info.features,
                                   .slots = info.slots,
                                   .left_bins_width = 1};
    rb_feature_kind *kinds;
    RB_TRY(RB_HOST_SCRATCH(call, info.features, &kinds));
    RB_TRY(list_kinds(&info, &draft, kinds, call->error));
    draft.options.monotone_constraints = NULL;
    RB_TRY(rb_buffer_copy(call, kinds, info.features * sizeof *kinds, &draft.kinds));
    RB_TRY(rb_buffer_copy(call, info.feature_offsets, (info.features + 1) * sizeof(int32_t),
                          &draft.feature_offsets));
    draft.splitter.kinds = draft.kinds->data;
    draft.splitter.feature_offsets = draft.feature_offsets->data;

    rowbin_grower *made = malloc(sizeof *made);
    RB_REQUIRE_ALLOCATED(call->error, made, sizeof *made);
    *made = draft;
    made->context = rb_context_retain(context);
    rb_buffer_retain(made->kinds);
    rb_buffer_retain(made->feature_offsets);
    *grower = made;
    return ROWBIN_OK;
}

rowbin_status rb_grower_create(const rowbin_context *context, const rowbin_binner *binner,
                               const rowbin_grower_options *options, void *stream,
                               rowbin_grower **grower, rowbin_error *error) {
    RB_REQUIRE_GIVEN(error, grower);
    rb_call call;
    RB_TRY(rb_begin_ingest(&call, context, stream, error));
    return rb_call_end(&call, create(&call, context, binner, options, grower));
}

void rb_grower_destroy(rowbin_grower *grower) {
    if (grower) {
        rb_buffer_release(grower->kinds);
        rb_buffer_release(grower->feature_offsets);
        rb_context_destroy(grower->context);
        free(grower);
    }
}

rowbin_status rb_grower_get_info(const rowbin_grower *grower, rowbin_grower_info *info,
                                 rowbin_error *error) {
    RB_REQUIRE_GIVEN(error, grower);
    rowbin_grower_info ours = {.num_leaves = grower->options.num_leaves,
                               .left_bins_width = grower->splitter.left_bins_width,
                               .features = grower->splitter.features,
                               .slots = grower->splitter.slots};
    return rb_write_sized(info, &ours, sizeof ours, "info", error);
}

rowbin_status rb_check_outputs(const rowbin_grower *grower, int64_t outputs, rowbin_error *error) {
    RB_REQUIRE_WITHIN(error, "outputs", outputs, ROWBIN_MAX_OUTPUTS);
    RB_REQUIRE(error, outputs == 1 || !grower->is_monotone,
               "monotone_constraints need leaves of one output, but there are %" PRId64, outputs);
    return ROWBIN_OK;
}

void rb_reserve_searchers(rb_plan *plan, const rowbin_grower *grower, rb_channels channels,
                          int64_t items, rb_searchers *searchers) {
    searchers->bytes = rb_round_up((int64_t)rb_search_bytes(&grower->splitter, channels), 64);
    searchers->count = rb_searcher_count(plan->call->device, items, searchers->bytes);
    RB_RESERVE(plan, searchers->count * searchers->bytes, &searchers->memory);
}

rowbin_status rb_output_routes(rb_plan *plan, const rowbin_grower *grower,
                               const rowbin_array *feature, const rowbin_array *threshold,
                               const rowbin_array *left_bins, int64_t nodes, rb_routes *routes) {
    const rb_dtypes int32 = RB_ONLY(RB_INT32);
    routes->width = grower->splitter.left_bins_width;
    RB_TRY(rb_output_table(plan, feature, "feature", RB_FORM(int32, nodes), &routes->feature));
    RB_TRY(
        rb_output_table(plan, threshold, "threshold", RB_FORM(int32, nodes), &routes->threshold));
    return rb_output_table(plan, left_bins, "left_bins", RB_FORM(int32, nodes, routes->width),
                           &routes->left_bins);
}

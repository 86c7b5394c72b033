// Bins from a binner and a feature matrix: the choice of layout and widths.
#include "plugin/arguments.h"
#include "plugin/binner/binner.h"
#include "plugin/bins/bin_table.h"
#include "plugin/bins/bins.h"
#include "plugin/bins/pass.h"
#include "plugin/context.h"
#include "plugin/slots.h"

// Sparse values get 1/50 more room than their estimate, and keep it if at most 1/25 goes unused.
enum { MARGIN = 50, MOST_UNUSED = 25 };

// What the caller asks for. A width of 0 is left to us.
typedef struct request {
    int32_t layout;
    int value_bytes, row_ptr_bytes;
} request;

static rowbin_status read_request(const rowbin_transform_options *given, request *wanted,
                                  rowbin_error *error) {
    rowbin_transform_options options;
    RB_TRY(RB_READ_OPTIONS(error, &options, given));
    int32_t layout = options.layout, value = options.value_bits, pointer = options.row_ptr_bits;
    RB_REQUIRE(error, layout >= ROWBIN_LAYOUT_AUTO && layout <= ROWBIN_LAYOUT_DENSE,
               "layout is %" PRId32 ", but must be 0 (auto), 1 (sparse) or 2 (dense)", layout);
    RB_REQUIRE(error, value == 0 || value == 8 || value == 16 || value == 32,
               "value_bits is %" PRId32 ", but must be 8, 16 or 32", value);
    RB_REQUIRE(error, pointer == 0 || pointer == 16 || pointer == 32 || pointer == 64,
               "row_ptr_bits is %" PRId32 ", but must be 16, 32 or 64", pointer);
    if (layout == ROWBIN_LAYOUT_DENSE) {
        RB_REQUIRE(error, value != 32, "value_bits is 32, but the dense layout has 8 or 16");
        RB_REQUIRE(error, pointer == 0,
                   "row_ptr_bits is %" PRId32 ", but the dense layout has no row_ptr", pointer);
    }
    *wanted =
        (request){value == 32 || pointer ? ROWBIN_LAYOUT_SPARSE : layout, value / 8, pointer / 8};
    return ROWBIN_OK;
}

// Refuses values that are too narrow, unless the choice is ours and the dense layout fits them.
static rowbin_status fit_value_width(const rb_row_wise *data, request *wanted,
                                     rowbin_error *error) {
    if (wanted->value_bytes == 0 || wanted->value_bytes >= rb_least_value_bytes(data, true)) {
        return ROWBIN_OK;
    }
    RB_REQUIRE(error, wanted->layout != ROWBIN_LAYOUT_SPARSE,
               "value_bits is %d, but %" PRId64 " slots need %d", 8 * wanted->value_bytes,
               data->slots, 8 * rb_least_value_bytes(data, true));
    RB_REQUIRE(error, wanted->value_bytes >= rb_least_value_bytes(data, false),
               "value_bits is %d, but a feature with %" PRId64 " bins needs %d",
               8 * wanted->value_bytes, data->max_bins, 8 * rb_least_value_bytes(data, false));
    wanted->layout = ROWBIN_LAYOUT_DENSE;
    return ROWBIN_OK;
}

static rb_row_wise as_dense(rb_row_wise data, request wanted) {
    data.value_count = data.rows * data.features;
    data.value_bytes = wanted.value_bytes ? wanted.value_bytes : rb_least_value_bytes(&data, false);
    data.row_ptr_bytes = 0;
    return data;
}

static rb_row_wise as_sparse(rb_row_wise data, request wanted, int64_t stored) {
    data.value_count = stored;
    data.value_bytes = wanted.value_bytes ? wanted.value_bytes : rb_least_value_bytes(&data, true);
    data.row_ptr_bytes =
        wanted.row_ptr_bytes ? wanted.row_ptr_bytes : rb_least_row_ptr_bytes(stored);
    return data;
}

static int64_t bytes_of(rb_row_wise data) {
    return data.value_count * data.value_bytes + (data.rows + 1) * data.row_ptr_bytes;
}

// The layout and widths for rows that store this many values if they are sparse.
static rb_row_wise plan_for(rb_row_wise data, request wanted, int64_t stored) {
    rb_row_wise dense = as_dense(data, wanted), sparse = as_sparse(data, wanted, stored);
    bool is_dense = wanted.layout == ROWBIN_LAYOUT_AUTO ? bytes_of(dense) <= bytes_of(sparse)
                                                        : wanted.layout == ROWBIN_LAYOUT_DENSE;
    return is_dense ? dense : sparse;
}

// Whether rows that were written to one plan will do for another, which is exact.
static bool serves(rb_row_wise written, rb_row_wise exact) {
    int64_t unused = written.value_count - exact.value_count;
    return written.row_ptr_bytes == exact.row_ptr_bytes && unused >= 0 &&
           unused <= exact.value_count / MOST_UNUSED;
}

// The layout and widths follow from an exact count, which would take a pass of its own. So rows are
// written as an estimate suggests and counted on the way, and again only if it was too far off.
static rowbin_status fill_draft(rb_call *call, rb_passes passes, request wanted,
                                rowbin_bins *draft) {
    int64_t stored = 0;
    bool is_exact = true;
    if (wanted.layout != ROWBIN_LAYOUT_DENSE) {
        RB_TRY(rb_estimate_stored(call, &passes, &stored, &is_exact));
    }
    rb_row_wise plan = plan_for(draft->data, wanted, stored);
    if (plan.row_ptr_bytes && !is_exact) {
        plan.value_count += stored / MARGIN;
    }
    const struct rb_held *mark = call->held;
    for (bool is_again = false;; is_again = true) {
        rb_passes attempt = passes; // whose scratch goes with it
        rb_destination to;
        draft->data = plan;
        RB_TRY(rb_draft_rows(call, draft, &to));
        RB_TRY(rb_write_rows(call, &attempt, to, plan.value_count, &stored));
        RB_REQUIRE(call->error,
                   !wanted.row_ptr_bytes || wanted.row_ptr_bytes >= rb_least_row_ptr_bytes(stored),
                   "row_ptr_bits is %d, but %" PRId64 " stored values need %d",
                   8 * wanted.row_ptr_bytes, stored, 8 * rb_least_row_ptr_bytes(stored));
        plan = plan_for(draft->data, wanted, stored);
        if (serves(draft->data, plan)) {
            draft->data.value_count = plan.value_count;
            return ROWBIN_OK;
        }
        RB_REQUIRE_UNCHANGED(call->error, !is_again, "features");
        rb_call_release_to(call, mark);
    }
}

static rowbin_status transform(rb_call *call, const rowbin_binner *binner,
                               const rowbin_features *features, request wanted,
                               rowbin_bins *draft) {
    rb_features x;
    RB_TRY(rb_read_features(call, features, &x));
    RB_REQUIRE(call->error, x.features == binner->features,
               "the matrix has %" PRId64 " features, but the binner has %" PRId64, x.features,
               binner->features);
    draft->data.rows = x.rows;
    RB_TRY(rb_draft_features(call, draft, binner->parts[RB_FEATURE_OFFSETS],
                             binner->parts[RB_OMITTED_BINS]));
    RB_TRY(fit_value_width(&draft->data, &wanted, call->error));
    rb_passes passes = {.pieces = rb_pieces_of(x)};
    RB_TRY(rb_make_bin_table(call, binner, draft->data.feature_offsets,
                             x.is_csr ? x.values.dtype : x.dense.dtype, &passes.table));
    return fill_draft(call, passes, wanted, draft);
}

rowbin_status rb_binner_transform(const rowbin_binner *binner, const rowbin_context *context,
                                  const rowbin_features *features,
                                  const rowbin_transform_options *options, void *stream,
                                  rowbin_bins **bins, rowbin_error *error) {
    RB_REQUIRE_GIVEN(error, bins);
    RB_REQUIRE_GIVEN(error, binner);
    request wanted;
    RB_TRY(read_request(options, &wanted, error));
    rb_call call;
    RB_TRY(rb_begin_ingest(&call, context, stream, error));
    rowbin_bins draft = {0};
    rowbin_status status = transform(&call, binner, features, wanted, &draft);
    return rb_call_end(&call, status ? status : rb_publish_bins(context, &draft, bins, error));
}

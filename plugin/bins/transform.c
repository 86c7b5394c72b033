// Bins from a binner and a feature matrix: the choice of layout and widths.
#include "kernels/backend/device.h"
#include "plugin/arguments.h"
#include "plugin/bins/bin_table.h"
#include "plugin/bins/bins.h"
#include "plugin/bins/pass.h"
#include "plugin/context.h"
#include "plugin/slots.h"

enum { SAMPLE_VALUES = 1 << 17, LEAST_SAMPLE_ROWS = 16 };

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

static bool dense_wins(rb_row_wise data, request wanted, int64_t stored) {
    return wanted.layout == ROWBIN_LAYOUT_AUTO
               ? bytes_of(as_dense(data, wanted)) <= bytes_of(as_sparse(data, wanted, stored))
               : wanted.layout == ROWBIN_LAYOUT_DENSE;
}

// Judges a matrix by evenly spaced rows. One too small to sample is cheap to bin twice.
static rowbin_status guess_stored(rb_call *call, rb_passes sample, int64_t *stored) {
    const int64_t rows = sample.x.rows, features = sample.x.features;
    const int64_t step = rows / rb_max(SAMPLE_VALUES / features, LEAST_SAMPLE_ROWS);
    *stored = rows * features;
    if (step < 2) {
        return ROWBIN_OK;
    }
    sample.x.rows = sample.x.dense.rows = rows / step;
    sample.x.dense.row_stride *= step;
    const struct rb_held *mark = call->held;
    RB_TRY(rb_run_pass(call, &sample, NULL, stored));
    rb_call_release_to(call, mark);
    *stored *= step;
    return ROWBIN_OK;
}

static rowbin_status write_rows(rb_call *call, rb_passes *passes, rowbin_bins *draft,
                                int64_t *stored) {
    rb_destination to;
    RB_TRY(rb_draft_rows(call, draft, &to));
    RB_TRY(rb_run_pass(call, passes, &to, stored));
    return rb_synchronize(call);
}

// Sparse rows need an exact count first, which takes a pass of its own. Dense rows do not, so where
// they are likely to win they are written at once and counted on the way.
static rowbin_status fill_draft(rb_call *call, rb_passes passes, request wanted,
                                rowbin_bins *draft) {
    int64_t stored = 0;
    if (wanted.layout == ROWBIN_LAYOUT_AUTO && !passes.x.is_csr) {
        RB_TRY(guess_stored(call, passes, &stored));
    }
    if (dense_wins(draft->data, wanted, stored)) {
        const struct rb_held *mark = call->held;
        rb_passes attempt = passes;
        draft->data = as_dense(draft->data, wanted);
        RB_TRY(write_rows(call, &attempt, draft, &stored));
        if (dense_wins(draft->data, wanted, stored)) {
            return ROWBIN_OK;
        }
        rb_call_release_to(call, mark);
    } else {
        RB_TRY(rb_run_pass(call, &passes, NULL, &stored));
    }
    RB_REQUIRE(call->error,
               !wanted.row_ptr_bytes || wanted.row_ptr_bytes >= rb_least_row_ptr_bytes(stored),
               "row_ptr_bits is %d, but %" PRId64 " stored values need %d",
               8 * wanted.row_ptr_bytes, stored, 8 * rb_least_row_ptr_bytes(stored));
    draft->data = dense_wins(draft->data, wanted, stored) ? as_dense(draft->data, wanted)
                                                          : as_sparse(draft->data, wanted, stored);
    return write_rows(call, &passes, draft, &stored);
}

static rowbin_status transform(rb_call *call, const rowbin_binner_info *binner,
                               const rowbin_features *features, request wanted,
                               rowbin_bins *draft) {
    rb_features x;
    RB_TRY(rb_read_features(call, features, &x));
    RB_REQUIRE(call->error, x.features == binner->features,
               "the matrix has %" PRId64 " features, but the binner has %" PRId64, x.features,
               binner->features);
    draft->data.rows = x.rows;
    RB_TRY(
        rb_draft_features(call, draft, x.features, binner->feature_offsets, binner->omitted_bins));
    RB_TRY(fit_value_width(&draft->data, &wanted, call->error));
    rb_passes passes = {.x = x};
    RB_TRY(
        rb_make_bin_table(call, binner, x.is_csr ? x.values.dtype : x.dense.dtype, &passes.table));
    return fill_draft(call, passes, wanted, draft);
}

rowbin_status rb_binner_transform(const rowbin_binner *binner, const rowbin_context *context,
                                  const rowbin_features *features,
                                  const rowbin_transform_options *options, void *stream,
                                  rowbin_bins **bins, rowbin_error *error) {
    RB_REQUIRE_GIVEN(error, bins);
    rowbin_binner_info info = {.size = sizeof info};
    request wanted;
    RB_TRY(rb_binner_get_info(binner, &info, error));
    RB_TRY(read_request(options, &wanted, error));
    rb_call call;
    RB_TRY(rb_begin_ingest(&call, context, stream, error));
    rowbin_bins draft = {0};
    rowbin_status status = transform(&call, &info, features, wanted, &draft);
    return rb_call_end(&call, status ? status : rb_publish_bins(context, &draft, bins, error));
}

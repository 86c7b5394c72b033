#include "plugin/bins/layout.h"

#include "plugin/arguments.h"
#include "plugin/bins/bins.h"

rowbin_status rb_read_request(const rowbin_transform_options *given, rb_request *wanted,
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
    *wanted = (rb_request){value == 32 || pointer ? ROWBIN_LAYOUT_SPARSE : layout, value / 8,
                           pointer / 8};
    return ROWBIN_OK;
}

rowbin_status rb_fit_value_width(const rb_row_wise *data, rb_request *wanted, rowbin_error *error) {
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

static rb_row_wise as_dense(rb_row_wise data, rb_request wanted) {
    data.value_count = data.rows * data.features;
    data.value_bytes = wanted.value_bytes ? wanted.value_bytes : rb_least_value_bytes(&data, false);
    data.row_ptr_bytes = 0;
    return data;
}

static rb_row_wise as_sparse(rb_row_wise data, rb_request wanted, int64_t stored) {
    data.value_count = stored;
    data.value_bytes = wanted.value_bytes ? wanted.value_bytes : rb_least_value_bytes(&data, true);
    data.row_ptr_bytes =
        wanted.row_ptr_bytes ? wanted.row_ptr_bytes : rb_least_row_ptr_bytes(stored);
    return data;
}

int64_t rb_bytes_of(rb_row_wise data) {
    return data.value_count * data.value_bytes + (data.rows + 1) * data.row_ptr_bytes;
}

rb_row_wise rb_plan_layout(rb_row_wise data, rb_request wanted, int64_t stored) {
    rb_row_wise dense = as_dense(data, wanted), sparse = as_sparse(data, wanted, stored);
    bool is_dense = wanted.layout == ROWBIN_LAYOUT_AUTO ? rb_bytes_of(dense) <= rb_bytes_of(sparse)
                                                        : wanted.layout == ROWBIN_LAYOUT_DENSE;
    return is_dense ? dense : sparse;
}

rowbin_status rb_check_row_ptr_width(rb_request wanted, int64_t stored, rowbin_error *error) {
    RB_REQUIRE(error,
               !wanted.row_ptr_bytes || wanted.row_ptr_bytes >= rb_least_row_ptr_bytes(stored),
               "row_ptr_bits is %d, but %" PRId64 " stored values need %d",
               8 * wanted.row_ptr_bytes, stored, 8 * rb_least_row_ptr_bytes(stored));
    return ROWBIN_OK;
}

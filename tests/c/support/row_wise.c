#include "tests/c/support/row_wise.h"

#include <math.h>

double *test_numbers(int64_t count) { return test_memory((count + 1) * sizeof(double)); }

rowbin_dtype unsigned_dtype(int bits) { return (rowbin_dtype){ROWBIN_CODE_UINT, bits, 1}; }

static void destroy_bins(void *bins) { api->bins_destroy(bins); }

rowbin_bins *remember_bins(rowbin_bins *bins) { return remember(bins, destroy_bins); }

rowbin_status made_bins(rowbin_status status, rowbin_bins *const *bins) {
    CHECK((status == ROWBIN_OK) == (*bins != NULL), "%s", error.message);
    if (*bins) {
        remember_bins(*bins);
    }
    return status;
}

rowbin_row_wise_data row_wise_data_of(const rowbin_bins *bins) {
    rowbin_row_wise_data data = {.size = sizeof data};
    OK(api->bins_get_row_wise_data(bins, &data, &error));
    kept(data.values);
    kept(data.feature_offsets);
    kept(data.omitted_bins);
    if (data.row_ptr) {
        kept(data.row_ptr);
    }
    return data;
}

static void check_export(const rowbin_export *exported, rowbin_dtype dtype, int64_t count,
                         const double *wanted) {
    CHECK(exported->flags == ROWBIN_EXPORT_READ_ONLY && same_dtype(exported->array.dtype, dtype));
    CHECK(exported->array.device.type == context_memory.type);
    check_elements(__FILE__, __LINE__, copy_of(&exported->array), count, wanted);
}

void check_row_wise(const rowbin_bins *bins, const plain_rows *wanted, int value_bits,
                    int row_ptr_bits) {
    const rowbin_row_wise_data data = row_wise_data_of(bins);
    const int64_t features = wanted->features;
    CHECK(data.is_sparse == (wanted->row_ptr != NULL));
    CHECK(data.value_bits == value_bits && data.row_ptr_bits == row_ptr_bits,
          "The widths are %d and %d, not %d and %d", data.value_bits, data.row_ptr_bits, value_bits,
          row_ptr_bits);
    CHECK(data.rows == wanted->rows && data.features == features);
    CHECK(data.value_count == wanted->value_count, "%" PRId64 ", not %" PRId64, data.value_count,
          wanted->value_count);
    double max_bins = 0;
    for (int64_t f = 0; f < features; f++) {
        max_bins = fmax(max_bins, wanted->feature_offsets[f + 1] - wanted->feature_offsets[f]);
    }
    CHECK(data.max_bins == max_bins && data.slots == wanted->feature_offsets[features]);

    check_export(data.feature_offsets, ROWBIN_INT32, features + 1, wanted->feature_offsets);
    check_export(data.omitted_bins, ROWBIN_INT32, features, wanted->omitted_bins);
    if (wanted->row_ptr) {
        CHECK(data.values->array.ndim == 1);
        check_export(data.row_ptr, unsigned_dtype(row_ptr_bits), data.rows + 1, wanted->row_ptr);
    } else {
        CHECK(!data.row_ptr && data.values->array.ndim == 2);
        CHECK(data.values->array.shape[0] == data.rows && data.values->array.shape[1] == features);
    }
    check_export(data.values, unsigned_dtype(value_bits), data.value_count, wanted->values);
}

#include "tests/c/support/tensor.h"

SUITE(bins_import);

Test(bins_import, takes_lightgbms_arrays) {
    rowbin_row_wise_arrays arrays = {.size = sizeof arrays,
                                     .values = VECTOR(ON_HOST, ROWBIN_UINT8, 3, 1, 2, 5),
                                     .row_ptr = VECTOR(ON_HOST, ROWBIN_UINT16, 0, 1, 2, 3, 4),
                                     .feature_offsets = VECTOR(ON_HOST, ROWBIN_UINT32, 1, 3, 6),
                                     .omitted_bins = VECTOR(ON_HOST, ROWBIN_INT32, -1, 1)};
    rowbin_bins *bins;
    rowbin_row_wise_data data = {.size = sizeof data};
    OK(api->bins_import(context, &arrays, NULL, &bins, &error));
    OK(api->bins_get_row_wise_data(bins, &data, &error));
    api->bins_destroy(bins);
    CHECK_ELEMENTS(copy_of(kept(data.values)), 3, 1, 2, 5);
    CHECK_ELEMENTS(copy_of(kept(data.row_ptr)), 0, 1, 2, 3, 4);
    CHECK_ELEMENTS(copy_of(kept(data.feature_offsets)), 1, 3, 6);
    CHECK_ELEMENTS(copy_of(kept(data.omitted_bins)), -1, 1);
}

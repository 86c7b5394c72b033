#include "tests/fuzz/fuzz.h"

const rowbin_api *api;
rowbin_error error;

rowbin_context *fuzz_context(bool simd) {
    static rowbin_context *contexts[2];
    if (!contexts[simd]) {
        api = rowbin_get_api(ROWBIN_ABI_VERSION);
        rowbin_context_options options = {
            .size = sizeof options, .flags = simd ? 0 : ROWBIN_NO_SIMD, .threads = 1};
        MUST(api->context_create(&options, &contexts[simd], &error));
    }
    return contexts[simd];
}

bool accepted(rowbin_status status) {
    ENSURE(status == ROWBIN_OK || (error.status == status && error.message[0]),
           "status %d came with no description", status);
    error = (rowbin_error){0};
    return status == ROWBIN_OK;
}

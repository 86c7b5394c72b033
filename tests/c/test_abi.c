// Hosts built against an older or a newer header. tests/abi/ holds the layout itself to its record.
#include <dlfcn.h>
#include <string.h>

#include "tests/c/support/tensor.h"

SUITE(abi);

Test(abi, a_table_is_given_for_any_minor_version_and_no_other_major) {
    void *plugin = dlopen(built(formatted("lib/librowbin_%s.so", api->backend)), RTLD_NOW);
    CHECK(plugin, "%s", dlerror());
    rowbin_get_api_function *get_api = (rowbin_get_api_function *)dlsym(plugin, "rowbin_get_api");
    CHECK(get_api(ROWBIN_ABI_MAJOR << 16) == api && get_api(ROWBIN_ABI_VERSION + 9) == api);
    CHECK(!get_api((ROWBIN_ABI_MAJOR + 1) << 16) && !get_api(0));
    CHECK(api->size == sizeof *api && api->version == ROWBIN_ABI_VERSION);
}

// Each struct is on the heap at its stated size, so that a sanitizer sees any access past it.
static void *resized(const void *given, size_t given_size, uint32_t size) {
    void *copy = test_memory(size - 1);
    memcpy(copy, given, size < given_size ? size : given_size);
    return memcpy(copy, &size, sizeof size);
}

static int64_t sampled_rows(uint32_t size) {
    rowbin_fit_options options = {.sample_rows = 10};
    int64_t count;
    OK(api->binner_sample_rows(1000000, resized(&options, sizeof options, size), NULL, &count,
                               &error));
    return count;
}

Test(abi, a_shorter_struct_gets_defaults_and_a_longer_one_of_zeros_is_taken) {
    CHECK(sampled_rows(offsetof(rowbin_fit_options, sample_rows)) == 200000);
    CHECK(sampled_rows(offsetof(rowbin_fit_options, seed)) == 10);
    CHECK(sampled_rows(sizeof(rowbin_fit_options) + 64) == 10);
}

Test(abi, an_unknown_field_that_is_set_is_refused) {
    rowbin_context_options known = {0};
    char *newer = resized(&known, sizeof known, sizeof known + 8);
    newer[sizeof known + 7] = 1;
    rowbin_context *other;
    REFUSED(api->context_create((void *)newer, &other, &error), ROWBIN_UNSUPPORTED,
            formatted("sets byte %zu", sizeof known + 7), formatted("first %zu", sizeof known));
}

Test(abi, an_output_struct_is_filled_up_to_its_size) {
    rowbin_context_info older = {.size = offsetof(rowbin_context_info, description),
                                 .description = "unwritten"};
    OK(api->context_get_info(context, &older, &error));
    CHECK(older.device.type == context_memory.type && strcmp(older.description, "unwritten") == 0);
    struct {
        rowbin_context_info known;
        int64_t appended;
    } newer = {.known.size = sizeof newer, .appended = -1};
    OK(api->context_get_info(context, &newer.known, &error));
    CHECK(newer.known.size == sizeof newer && newer.known.description && newer.appended == 0);
}

Test(abi, an_older_host_is_not_handed_exports_that_it_cannot_release) {
    rowbin_row_wise_arrays arrays = {
        .size = sizeof arrays,
        .values = filled(compact_tensor(ON_HOST, ROWBIN_UINT8, SHAPE(2, 1)), (double[]){1, 0}),
        .feature_offsets = VECTOR(ON_HOST, ROWBIN_INT32, 0, 2)};
    rowbin_bins *bins;
    OK(api->bins_import(context, &arrays, NULL, &bins, &error));
    rowbin_row_wise_data *data =
        resized(&(rowbin_row_wise_data){0}, sizeof *data, offsetof(rowbin_row_wise_data, row_ptr));
    OK(api->bins_get_row_wise_data(bins, data, &error));
    api->bins_destroy(bins);
    CHECK_ELEMENTS(copy_of(kept(data->values)), 1, 0); // LeakSanitizer would see the other three
}

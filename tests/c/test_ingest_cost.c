// What ingest calls cost: memory for wide data, and time until they heed a wish to stop.
#include <math.h>
#include <sys/resource.h>
#include <time.h>

#include "tests/c/support/fit.h"
#include "tests/c/support/random.h"

SUITE(ingest_cost);

static void needs_true_costs(void) {
#ifndef __SANITIZE_ADDRESS__
    if (effort(true, false)) {
        return;
    }
#endif
    cr_skip_test("a sanitizer changes what calls cost");
}

// ---- Wide data ----------------------------------------------------------------------------------

static int64_t peak_bytes(void) {
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss * 1024;
}

static int64_t stored_bytes(rowbin_state *state) {
    int64_t bytes = 0;
    for (int64_t i = 0; i < state->count; i++) {
        const rowbin_array *array = &state->arrays[i].array;
        bytes += array->ndim == 1 ? array->shape[0] * array->dtype.bits / 8 : 0;
    }
    state->release(state);
    return bytes;
}

// Two rows: one has the first feature, and one the last. Gives the bytes that a file would store.
static int64_t stage_two_entries(int64_t features, uint32_t flags) {
    const rowbin_features x = {sizeof x,
                               0,
                               VECTOR(ON_HOST, ROWBIN_FLOAT64, 1, 1),
                               VECTOR(ON_HOST, ROWBIN_INT32, 0, 1, 2),
                               VECTOR(ON_HOST, ROWBIN_INT32, 0, features - 1),
                               features};
    const rowbin_fit_options options = {sizeof options, flags, .min_data_in_bin = 1};
    plain_binner binner;
    rowbin_bins *bins;
    OK(api->binner_fit(context, &x, &options, NULL, &binner.made, &error));
    const rowbin_binner_info info = kept_binner(binner.made);
    OK(transform(&bins, &binner, x, SPARSE, 0, 0));
    CHECK_ELEMENTS(copy_of(&row_wise_data_of(bins).values->array), 1,
                   info.feature_offsets[features - 1] + 1);
    rowbin_state *of_binner, *of_bins;
    OK(api->binner_get_state(binner.made, &of_binner, &error));
    OK(api->bins_get_state(bins, &of_bins, &error));
    return stored_bytes(of_binner) + stored_bytes(of_bins);
}

static void check_peak(uint32_t flags) {
    needs_true_costs();
    stage_two_entries(1 << 19, flags); // so that threads and a GPU's buffers are there already
    const int64_t before = peak_bytes(), stored = stage_two_entries(12000000, flags);
    CHECK(peak_bytes() - before <= 1.3 * stored, "%" PRId64 " bytes for %" PRId64,
          peak_bytes() - before, stored);
}

Test(ingest_cost, wide_data_takes_little_more_memory_than_is_stored) { check_peak(0); }

Test(ingest_cost, so_it_does_where_absent_entries_are_missing) {
    check_peak(ROWBIN_ABSENT_IS_MISSING);
}

// ---- Cancelling ---------------------------------------------------------------------------------

// Time is the calling thread's own, so that a busy machine does not count.
static struct {
    bool wants_stop;
    double last_asked, longest_wait;
} host;

static int32_t should_stop(void *data) {
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    double now = (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
    host.longest_wait = host.last_asked > 0 ? fmax(host.longest_wait, now - host.last_asked) : 0;
    host.last_asked = now;
    return host.wants_stop;
}

static void start_watching(bool wants_stop) {
    needs_true_costs();
    const rowbin_context_options options = {sizeof options, .threads = 1,
                                            .should_stop = should_stop};
    api->context_destroy(context);
    OK(api->context_create(&options, &context, &error));
    host.wants_stop = wants_stop;
    should_stop(NULL);
}

static void check_waits(void) {
    should_stop(NULL);
    CHECK(host.longest_wait < 0.3, "%.2f s passed unasked", host.longest_wait);
}

static const rowbin_array *all_ones(rowbin_dtype dtype, int64_t rows, int64_t features) {
    tensor *x = strided_tensor(ON_HOST, dtype, SHAPE(rows, features), (int64_t[2]){0}, 0);
    set(x, 0, 1);
    return &x->array;
}

Test(ingest_cost, long_calls_stop_soon_and_make_nothing) {
    const rowbin_features x = {sizeof x, .values = all_ones(ROWBIN_INT32, 1 << 29, 2)};
    const rowbin_fit_options every_row = {sizeof every_row, .sample_rows = -1};
    const rowbin_fit_options most_rows = {sizeof most_rows, .sample_rows = 1 << 28};
    const rowbin_row_wise_arrays arrays = {sizeof arrays, .values = x.values,
                                           .feature_offsets =
                                               VECTOR(ON_HOST, ROWBIN_INT32, 0, 2, 4)};
    const plain_binner given = even_binner(2, 2);
    rowbin_binner *binner = NULL;
    rowbin_bins *bins = NULL;
    start_watching(true);
    REFUSED(api->binner_fit(context, &x, &every_row, NULL, &binner, &error), ROWBIN_CANCELLED,
            "cancelled");
    REFUSED(api->binner_fit(context, &x, &most_rows, NULL, &binner, &error), ROWBIN_CANCELLED,
            "cancelled");
    REFUSED(api->bins_import(context, &arrays, NULL, &bins, &error), ROWBIN_CANCELLED, "cancelled");
    CHECK(!binner && !bins);
    REFUSED(transform(&bins, &given, x, SPARSE, 8, 0), ROWBIN_CANCELLED, "cancelled");
    REFUSED(transform(&bins, &given, x, DENSE, 0, 0), ROWBIN_CANCELLED, "cancelled");
    check_waits();
}

Test(ingest_cost, the_host_is_asked_all_through_the_fit_of_a_long_feature_of_ids) {
    enum { ROWS = 1 << 24 };
    tensor *x = compact_tensor(ON_HOST, ROWBIN_INT32, SHAPE(ROWS, 1));
    uint32_t *values = element(x, 0);
    for (int64_t row = 0; row < ROWS; row++) {
        values[row] = (uint32_t)random_bits() >> 1;
    }
    start_watching(false);
    fitted((rowbin_features){sizeof(rowbin_features), .values = &x->array},
           (rowbin_fit_options){.sample_rows = -1,
                                .min_data_in_bin = 10,
                                .categorical = (int32_t[]){0},
                                .categorical_count = 1});
    check_waits();
}

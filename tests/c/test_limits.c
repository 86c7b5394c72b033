// Each limit refuses before any large allocation. The inputs repeat one element through strides of
// 0, and the process has too little memory to store what they describe.
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "tests/c/support/tensor.h"

enum { HEADROOM = 64 << 20 };

// AddressSanitizer and CUDA map address space as they go.
static bool can_cap(void) {
#ifdef __SANITIZE_ADDRESS__
    return false;
#else
    return !on_gpu();
#endif
}

static void open_capped(void) {
    open_fixture();
    if (can_cap()) {
        long pages;
        FILE *usage = fopen("/proc/self/statm", "r");
        CHECK(usage && fscanf(usage, "%ld", &pages) == 1 && fclose(usage) == 0);
        rlim_t cap = pages * sysconf(_SC_PAGESIZE) + HEADROOM;
        CHECK(setrlimit(RLIMIT_AS, &(struct rlimit){cap, cap}) == 0);
        REFUSED(api->allocate(context, &ROWBIN_UINT8, SHAPE(2 * HEADROOM), &(rowbin_export *){NULL},
                              &error),
                ROWBIN_OUT_OF_MEMORY, "host memory");
    }
}

TestSuite(limits, .init = open_capped, .fini = close_fixture, .timeout = 900);

#define OVER(call, limit) REFUSED(call, ROWBIN_OVER_LIMIT, formatted("%lld", (long long)(limit)))

static const rowbin_array *zeros(rowbin_dtype dtype, int rank, const int64_t *shape) {
    tensor *t = strided_tensor(IN_CONTEXT, dtype, rank, shape, (int64_t[]){0, 0}, 0);
    set(t, 0, 0);
    return sent(t);
}

static rowbin_status fit(rowbin_features features, int32_t max_bin) {
    features.size = sizeof features;
    rowbin_fit_options options = {.size = sizeof options, .max_bin = max_bin};
    return api->binner_fit(context, &features, &options, NULL, &(rowbin_binner *){NULL}, &error);
}

static rowbin_status from_edges(int64_t features, const int64_t *offsets, const double *edges,
                                rowbin_binner **binner) {
    rowbin_edges given = {
        .size = sizeof given, .features = features, .offsets = offsets, .edges = edges};
    return api->binner_from_edges(&given, binner, &error);
}

static rowbin_status import(const rowbin_array *values, const rowbin_array *row_ptr,
                            const rowbin_array *feature_offsets, rowbin_bins **bins) {
    rowbin_row_wise_arrays arrays = {.size = sizeof arrays,
                                     .values = values,
                                     .row_ptr = row_ptr,
                                     .feature_offsets = feature_offsets};
    return api->bins_import(context, &arrays, NULL, bins, &error);
}

static rowbin_binner *binner;
static rowbin_bins *bins;

static void import_one_value(void) {
    OK(import(zeros(ROWBIN_UINT8, SHAPE(1, 1)), NULL, VECTOR(ON_HOST, ROWBIN_INT32, 0, 1), &bins));
}

Test(limits, rows) {
    const int64_t rows = ROWBIN_MAX_ROWS + 1LL;
    rowbin_metadata *metadata;
    OK(api->metadata_create(context, &metadata, &error));
    rowbin_metadata_fields fields = {
        .size = sizeof fields, .rows = rows, .label = zeros(ROWBIN_FLOAT32, SHAPE(rows))};
    OVER(api->metadata_init(metadata, &fields, NULL, &error), ROWBIN_MAX_ROWS);
    api->metadata_destroy(metadata);

    const rowbin_array *column = zeros(ROWBIN_UINT8, SHAPE(rows, 1)),
                       *none = zeros(ROWBIN_INT32, SHAPE(0));
    const rowbin_array *row_ptr = zeros(ROWBIN_INT64, SHAPE(rows + 1));
    const rowbin_features forms[] = {{.size = sizeof *forms, .values = column},
                                     {.size = sizeof *forms,
                                      .values = none,
                                      .row_ptr = row_ptr,
                                      .columns = none,
                                      .features = 1}};
    OVER(api->binner_sample_rows(rows, NULL, NULL, &(int64_t){0}, &error), ROWBIN_MAX_ROWS);
    OK(from_edges(1, (int64_t[]){0, 1}, (double[]){0.5}, &binner));
    for (int i = 0; i < COUNT(forms); i++) {
        OVER(fit(forms[i], 0), ROWBIN_MAX_ROWS);
        OVER(api->binner_transform(binner, context, &forms[i], NULL, NULL, &bins, &error),
             ROWBIN_MAX_ROWS);
    }
    api->binner_destroy(binner);

    const rowbin_array *offsets = VECTOR(ON_HOST, ROWBIN_INT32, 0, 1);
    OVER(import(column, NULL, offsets, &bins), ROWBIN_MAX_ROWS);
    OVER(import(none, row_ptr, offsets, &bins), ROWBIN_MAX_ROWS);
    import_one_value();
    OVER(api->bins_take(bins, zeros(ROWBIN_INT32, SHAPE(rows)), NULL, &(rowbin_bins *){NULL},
                        &error),
         ROWBIN_MAX_ROWS);
    api->bins_destroy(bins);
}

Test(limits, features) {
    const int64_t features = ROWBIN_MAX_FEATURES + 1;
    const rowbin_array *row = zeros(ROWBIN_UINT8, SHAPE(1, features)),
                       *none = zeros(ROWBIN_INT32, SHAPE(0));
    const rowbin_array *row_ptr = zeros(ROWBIN_INT32, SHAPE(2)),
                       *offsets = zeros(ROWBIN_INT32, SHAPE(features + 1));
    OVER(fit((rowbin_features){.values = row}, 0), ROWBIN_MAX_FEATURES);
    OVER(fit(
             (rowbin_features){
                 .values = none, .row_ptr = row_ptr, .columns = none, .features = features},
             0),
         ROWBIN_MAX_FEATURES);
    OVER(from_edges(features, (int64_t[]){0}, (double[]){0}, &binner), ROWBIN_MAX_FEATURES);
    OVER(import(row, NULL, offsets, &bins), ROWBIN_MAX_FEATURES);
    OVER(import(none, row_ptr, offsets, &bins), ROWBIN_MAX_FEATURES);
}

Test(limits, slots) {
    const int64_t features = ROWBIN_MAX_SLOTS / ROWBIN_MAX_BINS + 1;
    tensor *offsets = compact_tensor(ON_HOST, ROWBIN_INT64, SHAPE(features + 1));
    for (int64_t i = 0; i <= features; i++) {
        set(offsets, i, (double)(i * ROWBIN_MAX_BINS));
    }
    OVER(import(zeros(ROWBIN_UINT16, SHAPE(1, features)), NULL, sent(offsets), &bins),
         ROWBIN_MAX_SLOTS);
}

Test(limits, bins_of_a_feature) {
    const rowbin_array *one = zeros(ROWBIN_UINT16, SHAPE(1, 1));
    OVER(fit((rowbin_features){.values = one}, ROWBIN_MAX_BINS + 1), ROWBIN_MAX_BINS);
    OVER(import(one, NULL, VECTOR(ON_HOST, ROWBIN_INT32, 0, ROWBIN_MAX_BINS + 1), &bins),
         ROWBIN_MAX_BINS);
    double *edges = test_memory(ROWBIN_MAX_BINS * sizeof *edges);
    for (int i = 0; i < ROWBIN_MAX_BINS; i++) {
        edges[i] = i;
    }
    OVER(from_edges(1, (int64_t[]){0, ROWBIN_MAX_BINS}, edges, &binner), ROWBIN_MAX_BINS);
}

Test(limits, channels) {
    const int64_t channels = ROWBIN_MAX_CHANNELS + 1;
    import_one_value();
    rowbin_histogram_args args = {
        .size = sizeof args,
        .values = zeros(ROWBIN_FLOAT32, SHAPE(1, channels)),
        .out = sent(compact_tensor(IN_CONTEXT, ROWBIN_FLOAT64, SHAPE(1, 1, channels)))};
    OVER(api->bins_histogram(bins, &args, NULL, &error), ROWBIN_MAX_CHANNELS);
    OVER(api->bins_histogram_scratch_bytes(bins, &args, &(uint64_t){0}, &error),
         ROWBIN_MAX_CHANNELS);
    const rowbin_array *bound = sent(compact_tensor(IN_CONTEXT, ROWBIN_FLOAT32, SHAPE(channels)));
    OVER(api->histogram_bound(context, args.values, bound, 0, NULL, &error), ROWBIN_MAX_CHANNELS);
    api->bins_destroy(bins);
}

Test(limits, rank) {
    rowbin_array out = *zeros(ROWBIN_UINT8, SHAPE(1));
    out.ndim = ROWBIN_MAX_RANK + 1;
    OVER(api->fill_is_max(context, &out, 0, NULL, 0, NULL, &error), ROWBIN_MAX_RANK);
    rowbin_is_max_args args = {.size = sizeof args, .x = &out, .mask = &out};
    OVER(api->is_max(context, &args, NULL, &error), ROWBIN_MAX_RANK);
}

// The command, under a cap of its own, on what `producer` prints.
static void check_command_refuses(const char *producer, int cap_mib, const char *limit) {
    int status;
    const char *output = run_command(
        formatted("%s | (%s exec '%s' stage --threads 2 - 2>&1)", producer,
                  can_cap() ? formatted("ulimit -v %d;", cap_mib << 10) : "", built("bin/rowbin")),
        &status);
    CHECK(status == 1 && strstr(output, limit), "Status %d: %s", status, output);
}

SUITE(file_limits);

Test(file_limits, features) { check_command_refuses("echo 1 134217728:1", 128, "134217728"); }

Test(file_limits, a_line_that_never_ends) {
    check_command_refuses("yes 1, | tr -d '\\n'", 1024, "256 MiB");
}

// A whole rowbin host: loads a plugin, stores labels and queries, and prints each query's best row.
// The same program runs on either build:
//
//     cc -I abi best_rows.c -o best_rows -ldl && ./best_rows build/lib/librowbin_cpu.so
#include <dlfcn.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "rowbin.h"

static rowbin_error error;

static void check(rowbin_status status) {
    if (status != ROWBIN_OK) {
        fprintf(stderr, "best_rows: %s\n", error.message);
        exit(1);
    }
}

static const rowbin_api *load(const char *path) {
    void *plugin = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    rowbin_get_api_function *get_api =
        plugin ? (rowbin_get_api_function *)dlsym(plugin, "rowbin_get_api") : NULL;
    const rowbin_api *api = get_api ? get_api(ROWBIN_ABI_VERSION) : NULL;
    if (!api) {
        fprintf(stderr, "best_rows: %s\n", get_api ? "another ABI version" : dlerror());
        exit(1);
    }
    return api;
}

static rowbin_array host_vector(void *data, rowbin_dtype dtype, const int64_t *length) {
    return (rowbin_array){
        .data = data, .device = {ROWBIN_DEVICE_CPU, 0}, .ndim = 1, .dtype = dtype, .shape = length};
}

int main(int argc, char **argv) {
    if (argc != 2) {
        fprintf(stderr, "usage: best_rows PLUGIN.so\n");
        return 2;
    }
    const rowbin_api *api = load(argv[1]);
    rowbin_context *context;
    check(api->context_create(NULL, &context, &error));

    // Ingest takes host memory of any dtype, validates it and stores it in the context's memory.
    const int64_t rows = 7;
    rowbin_array grades = host_vector((double[]){0, 2, 1, 3, 3, 0, 1}, ROWBIN_FLOAT64, &rows);
    rowbin_array ids = host_vector((int64_t[]){10, 10, 10, 42, 42, 7, 7}, ROWBIN_INT64, &rows);
    rowbin_metadata_fields fields = {.size = sizeof fields,
                                     .rows = rows,
                                     .label = &grades,
                                     .queries = &ids,
                                     .query_form = ROWBIN_QUERY_AS_IDS};
    rowbin_metadata *metadata;
    check(api->metadata_create(context, &metadata, &error));
    check(api->metadata_init(metadata, &fields, NULL, &error));

    // Compute works in that memory, so exports go straight in.
    rowbin_export *label, *boundaries, *winners;
    check(api->metadata_get(metadata, ROWBIN_FIELD_LABEL, &label, &error));
    check(api->metadata_get(metadata, ROWBIN_FIELD_QUERY_BOUNDARIES, &boundaries, &error));
    const int64_t queries = boundaries->array.shape[0] - 1;
    check(api->allocate(context, &ROWBIN_INT64, 1, &queries, &winners, &error));
    rowbin_is_max_args args = {.size = sizeof args,
                               .x = &label->array,
                               .offsets = &boundaries->array,
                               .index = &winners->array};
    check(api->is_max(context, &args, NULL, &error));

    int64_t best[queries];
    check(api->copy(context, best, winners->array.data, sizeof best, NULL, &error));
    for (int64_t query = 0; query < queries; query++) {
        printf("query %" PRId64 ": row %" PRId64 "\n", query, best[query]);
    }

    rowbin_release(winners);
    rowbin_release(boundaries);
    rowbin_release(label);
    api->metadata_destroy(metadata);
    api->context_destroy(context);
    return 0;
}

#include "host/files/save.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#include "host/files/replace.h"
#include "kernels/names/hash.h"

enum { CHUNK_BYTES = 8 << 20 };

int64_t rb_array_bytes(const rowbin_array *array) {
    int64_t bytes = array->dtype.bits / 8;
    for (int axis = 0; axis < array->ndim; axis++) {
        bytes *= array->shape[axis];
    }
    return bytes;
}

// Shows `visit` an array's bytes in host memory, a chunk at a time.
static rowbin_status visit_bytes(rb_arrays arrays, const rowbin_array *array,
                                 void (*visit)(void *user, const char *bytes, int64_t count),
                                 void *user, rowbin_error *error) {
    int64_t bytes = rb_array_bytes(array);
    bool needs_copy = bytes > 0 && array->device.type != ROWBIN_DEVICE_CPU;
    char *chunk = needs_copy ? malloc(CHUNK_BYTES) : NULL;
    RB_REQUIRE_ALLOCATED(error, chunk || !needs_copy, CHUNK_BYTES);
    rowbin_status status = ROWBIN_OK;
    for (int64_t done = 0; done < bytes && status == ROWBIN_OK; done += CHUNK_BYTES) {
        const char *data = (const char *)array->data + array->byte_offset + done;
        int64_t count = rb_min(bytes - done, CHUNK_BYTES);
        if (chunk) {
            status = arrays.api->copy(arrays.context, chunk, data, count, NULL, error);
        }
        if (status == ROWBIN_OK) {
            visit(user, chunk ? chunk : data, count);
            status = rb_watch_status(arrays.watch);
        }
    }
    free(chunk);
    return status;
}

static void hash_chunk(void *hash, const char *bytes, int64_t count) {
    *(uint64_t *)hash = rb_hash_bytes(*(uint64_t *)hash, bytes, count);
}

static bool holds_names(const char *name) {
    return strstr(name, "_name") || strstr(name, "first_category");
}

rowbin_status rb_digest(rb_arrays arrays, rb_digests *digests, rowbin_error *error) {
    uint64_t sums[2] = {0, 0};
    for (int64_t i = 0; i < arrays.count; i++) {
        const char *name = arrays.items[i].name;
        const rowbin_array *array = &arrays.items[i].array;
        uint64_t hash = rb_hash_bytes(0, name, (int64_t)strlen(name));
        hash = rb_hash_word(hash, array->ndim << 16 | array->dtype.code << 8 | array->dtype.bits);
        for (int axis = 0; axis < array->ndim; axis++) {
            hash = rb_hash_word(hash, array->shape[axis]);
        }
        RB_TRY(visit_bytes(arrays, array, hash_chunk, &hash, error));
        sums[holds_names(name)] += rb_hash_word(hash, 0);
    }
    snprintf(digests->data, sizeof digests->data, "%016" PRIx64, sums[0]);
    snprintf(digests->names, sizeof digests->names, "%016" PRIx64, sums[1]);
    return ROWBIN_OK;
}

// safetensors allows no gaps, so only this order keeps every array aligned.
static int widest_first(const void *first, const void *second) {
    const rowbin_named_array *a = first, *b = second;
    int order = b->array.dtype.bits - a->array.dtype.bits;
    return order ? order : strcmp(a->name, b->name);
}

static void write_header(FILE *file, rb_arrays arrays, const rb_digests *digests) {
    static const char letters[] = {
        [ROWBIN_CODE_INT] = 'I', [ROWBIN_CODE_UINT] = 'U', [ROWBIN_CODE_FLOAT] = 'F'};
    uint64_t length = 0;
    fwrite(&length, sizeof length, 1, file);
    fprintf(
        file,
        "{\"__metadata__\":{\"rowbin_format\":\"%d\",\"digest\":\"%s\",\"names_digest\":\"%s\"}",
        RB_STAGED_FORMAT_VERSION, digests->data, digests->names);
    for (int64_t i = 0, offset = 0; i < arrays.count; i++) {
        const rowbin_array *array = &arrays.items[i].array;
        fprintf(file, ",\"%s\":{\"dtype\":\"%c%d\",\"shape\":[", arrays.items[i].name,
                letters[array->dtype.code], array->dtype.bits);
        for (int axis = 0; axis < array->ndim; axis++) {
            fprintf(file, "%s%" PRId64, axis ? "," : "", array->shape[axis]);
        }
        int64_t end = offset + rb_array_bytes(array);
        fprintf(file, "],\"data_offsets\":[%" PRId64 ",%" PRId64 "]}", offset, end);
        offset = end;
    }
    fprintf(file, "}%*s", (int)(7 - ftell(file) % 8), "");
    length = ftell(file) - sizeof length;
    fseek(file, 0, SEEK_SET);
    fwrite(&length, sizeof length, 1, file);
    fseek(file, 0, SEEK_END);
}

// The disk starts on each chunk at once, because nothing can cut the last sync short.
static void write_chunk(void *file, const char *bytes, int64_t count) {
    if (!ferror(file) && fwrite(bytes, 1, count, file) == CHUNK_BYTES) {
        sync_file_range(fileno(file), 0, 0, SYNC_FILE_RANGE_WRITE);
    }
}

typedef struct contents {
    rb_arrays arrays;
    const rb_digests *digests;
} contents;

static rowbin_status write_arrays(FILE *file, const void *argument, rowbin_error *error) {
    const contents *contents = argument;
    const rb_arrays arrays = contents->arrays;
    write_header(file, arrays, contents->digests);
    for (int64_t i = 0; i < arrays.count; i++) {
        RB_TRY(visit_bytes(arrays, &arrays.items[i].array, write_chunk, file, error));
    }
    return ROWBIN_OK;
}

rowbin_status rb_save(rb_arrays arrays, const char *path, rb_digests *digests,
                      rowbin_error *error) {
    RB_TRY(rb_digest(arrays, digests, error));
    size_t bytes = arrays.count * sizeof *arrays.items;
    rowbin_named_array *sorted = malloc(bytes);
    RB_REQUIRE_ALLOCATED(error, sorted, bytes);
    qsort(memcpy(sorted, arrays.items, bytes), arrays.count, sizeof *sorted, widest_first);
    arrays.items = sorted;
    rowbin_status status =
        rb_replace_file(path, write_arrays, &(contents){arrays, digests}, arrays.watch, error);
    free(sorted);
    return status;
}

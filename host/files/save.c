#include "host/files/save.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "host/files/hash.h"

enum { CHUNK_BYTES = 8 << 20, MOST_LINKS = 40 };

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

static rowbin_status refuse_path(const char *path, rowbin_error *error) {
    int cause = errno;
    rb_describe(error, RB_FILE_FAILURE, "cannot write %s: %s", path, strerror(cause));
    errno = cause;
    return RB_FILE_FAILURE;
}

static rowbin_status write_file(FILE *file, rb_arrays arrays, const rb_digests *digests,
                                const char *path, rowbin_error *error) {
    write_header(file, arrays, digests);
    for (int64_t i = 0; i < arrays.count; i++) {
        RB_TRY(visit_bytes(arrays, &arrays.items[i].array, write_chunk, file, error));
    }
    bool is_on_disk = !ferror(file) && fflush(file) == 0 && fsync(fileno(file)) == 0;
    return is_on_disk ? rb_watch_status(arrays.watch) : refuse_path(path, error);
}

// Makes the rename itself last. Not every file system can, and the file is whole either way.
static void sync_folder_of(char *path) {
    int folder = open(dirname(path), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder >= 0) {
        fsync(folder);
        close(folder);
    }
}

static int folder_length(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? (int)(slash + 1 - path) : 0;
}

// A link stays a link. Unlike realpath, this also finds a target that is not there yet.
static bool follow_links(const char *path, char target[PATH_MAX]) {
    char link[PATH_MAX];
    int length = snprintf(target, PATH_MAX, "%s", path), hops = 0;
    for (ssize_t got;
         length < PATH_MAX && hops < MOST_LINKS && (got = readlink(target, link, sizeof link)) > 0;
         hops++) {
        int kept = *link == '/' ? 0 : folder_length(target);
        length = kept + snprintf(target + kept, PATH_MAX - kept, "%.*s", (int)got, link);
    }
    errno = hops < MOST_LINKS ? ENAMETOOLONG : ELOOP;
    return length < PATH_MAX && hops < MOST_LINKS;
}

static rowbin_status replace_file(rb_arrays arrays, const rb_digests *digests, const char *path,
                                  rowbin_error *error) {
    static atomic_uint serial;
    char target[PATH_MAX], temporary[PATH_MAX + 40];
    if (!follow_links(path, target)) {
        return refuse_path(path, error);
    }
    struct stat old;
    bool exists = stat(target, &old) == 0;
    RB_REQUIRE(error, !exists || S_ISREG(old.st_mode), "cannot write %s: it is not a plain file",
               path);
    FILE *file;
    do {
        snprintf(temporary, sizeof temporary, "%.*srowbin-%d-%u.tmp", folder_length(target), target,
                 getpid(), serial++);
    } while (!(file = fopen(temporary, "wxe")) && errno == EEXIST);
    if (!file) {
        return refuse_path(path, error);
    }
    if (exists) {
        fchmod(fileno(file), old.st_mode & 0777);
    }
    rowbin_status status = write_file(file, arrays, digests, path, error);
    int cause = errno;
    bool closed = fclose(file) == 0;
    if (status == ROWBIN_OK && closed && rename(temporary, target) == 0) {
        sync_folder_of(temporary);
        return ROWBIN_OK;
    }
    cause = status == ROWBIN_OK ? errno : cause;
    unlink(temporary);
    errno = cause;
    return status == ROWBIN_OK ? refuse_path(path, error) : status;
}

rowbin_status rb_save(rb_arrays arrays, const char *path, rb_digests *digests,
                      rowbin_error *error) {
    RB_TRY(rb_digest(arrays, digests, error));
    size_t bytes = arrays.count * sizeof *arrays.items;
    rowbin_named_array *sorted = malloc(bytes);
    RB_REQUIRE_ALLOCATED(error, sorted, bytes);
    qsort(memcpy(sorted, arrays.items, bytes), arrays.count, sizeof *sorted, widest_first);
    arrays.items = sorted;
    rowbin_status status = replace_file(arrays, digests, path, error);
    free(sorted);
    return status;
}

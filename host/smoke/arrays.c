#include "host/smoke/arrays.h"

#include <inttypes.h>
#include <string.h>

static int64_t bytes_of(const rowbin_array *array) {
    int64_t bytes = array->dtype.bits / 8;
    for (int axis = 0; axis < array->ndim; axis++) {
        bytes *= array->shape[axis];
    }
    return bytes;
}

static void *duplicate(const void *data, size_t bytes) {
    return memcpy(zeroed(bytes), data, bytes);
}

const rowbin_array *shaped(const rowbin_array *vector, int32_t rank, const int64_t *shape) {
    rowbin_array *array = duplicate(vector, sizeof *vector);
    array->ndim = rank;
    array->shape = duplicate(shape, rank * sizeof *shape);
    array->strides = NULL;
    return array;
}

const rowbin_array *host_vector(rowbin_dtype dtype, const void *elements, size_t bytes) {
    rowbin_array array = {
        .data = duplicate(elements, bytes), .device = {ROWBIN_DEVICE_CPU, 0}, .dtype = dtype};
    return SHAPED(&array, (int64_t)bytes / (dtype.bits / 8));
}

const rowbin_array *stored(const rowbin_array *vector) {
    rowbin_export *exported = NULL;
    CALL(allocate, context, &vector->dtype, 1, vector->shape, &exported);
    const rowbin_array *array = keep_export(exported);
    CALL(copy, context, array->data, vector->data, bytes_of(vector), NULL);
    return array;
}

const rowbin_array *blank(rowbin_dtype dtype, int64_t length) {
    size_t bytes = length * dtype.bits / 8;
    return stored(host_vector(dtype, memset(zeroed(bytes), 0x5a, bytes), bytes));
}

void expect_values(const char *name, const void *values, const rowbin_array *answer) {
    if (!values) {
        fail("%s is NULL", name);
    }
    int64_t size = answer->dtype.bits / 8;
    for (int64_t i = 0; i < answer->shape[0]; i++) {
        if (memcmp((const char *)values + i * size, (const char *)answer->data + i * size, size) !=
            0) {
            fail("element %" PRId64 " of %s is wrong", i, name);
        }
    }
}

void expect_array(const char *name, const rowbin_array *array, const rowbin_array *answer) {
    int64_t bytes = bytes_of(answer);
    if (memcmp(&array->dtype, &answer->dtype, sizeof answer->dtype) != 0 ||
        bytes_of(array) != bytes) {
        fail("%s has the wrong dtype or size", name);
    }
    void *values = zeroed(bytes);
    CALL(copy, context, values, (const char *)array->data + array->byte_offset, bytes, NULL);
    expect_values(name, values, answer);
}

const rowbin_array *named(const rowbin_state *state, const char *name) {
    for (int64_t i = 0; i < state->count; i++) {
        if (strcmp(state->arrays[i].name, name) == 0) {
            return &state->arrays[i].array;
        }
    }
    fail("the state has no %s", name);
}

rowbin_scratch scratch_of(uint64_t bytes) {
    EXPECT(bytes < 1 << 30);
    return (rowbin_scratch){blank(ROWBIN_UINT8, (int64_t)bytes + 1)->data, bytes};
}

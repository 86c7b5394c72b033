// fill_is_max.
#include <string.h>

#include "tests/c/support/random.h"
#include "tests/c/support/tensor.h"

SUITE(is_max_fill);

static const rowbin_array *scalar(rowbin_dtype dtype, double value) {
    return filled(compact_tensor(IN_CONTEXT, dtype, 0, NULL), &value);
}

static void check_one_at(tensor *out, int64_t index) {
    fetched(out);
    for (int64_t i = 0; i < out->count; i++) {
        bool is_zero = memcmp(element(out, i), &(uint64_t){0}, out->array.dtype.bits / 8) == 0;
        CHECK(i == index ? get(out, i) == 1 : is_zero, "out[%" PRId64 "] is %g with index %" PRId64,
              i, get(out, i), index);
    }
}

// The index is on the host or in an array, checked or not.
static void check_fill(tensor *out) {
    int64_t index = RANDOM_OF(((int64_t[]){-1, 0, out->count - 1, random_between(0, out->count) - 1,
                                           random_between(0, out->count) - 1}));
    rowbin_dtype dtype = random_between(0, 1) ? ROWBIN_INT32 : ROWBIN_INT64;
    const rowbin_array *array = random_between(0, 1) ? scalar(dtype, (double)index) : NULL;
    OK(api->fill_is_max(context, sent(out), array ? -7 : index, array,
                        random_between(0, 1) ? ROWBIN_UNCHECKED : 0, NULL, &error));
    check_one_at(out, index);
    forget_all();
}

Test(is_max_fill, random_dtypes_shapes_and_strides) {
    for (int64_t round = 0; round < effort(800, 60); round++) {
        int rank = round % 20 ? (int)random_between(0, 4) : ROWBIN_MAX_RANK;
        int64_t shape[ROWBIN_MAX_RANK], room = 4000;
        for (int axis = 0; axis < rank; axis++) {
            int64_t most = rank > 4 ? 2 : RANDOM_OF(((int64_t[]){3, 20, 300}));
            shape[axis] = random_between(random_between(0, 60) > 0, most < room ? most : room);
            room /= shape[axis] ? shape[axis] : 1;
        }
        check_fill(scattered_tensor(IN_CONTEXT, EVERY_DTYPE[round % 13], rank, shape));
    }
}

Test(is_max_fill, runs_of_every_alignment_and_of_many_tasks) {
    static const int64_t LENGTHS[] = {1, 15, 16, 17, 127, 1024, 4097, 20000};
    for (int64_t round = 0; round < effort(128, 16); round++) {
        int64_t length = LENGTHS[round % 8];
        check_fill(strided_tensor(IN_CONTEXT, RANDOM_OF(EVERY_DTYPE), SHAPE(3, length),
                                  (int64_t[]){length + random_between(0, 2), 1}, (int)round / 8));
    }
    for (int64_t round = 0; round < effort(3, 1); round++) {
        check_fill(
            strided_tensor(IN_CONTEXT, ROWBIN_INT64, SHAPE(1 << 14, 64), (int64_t[]){67, 1}, 1));
    }
    check_fill(strided_tensor(IN_CONTEXT, ROWBIN_FLOAT64, SHAPE((1 << 20) + 5), (int64_t[]){1}, 3));
    check_fill(
        strided_tensor(IN_CONTEXT, ROWBIN_INT64, SHAPE(7, 40001), (int64_t[]){80003, -2}, 1));
}

Test(is_max_fill, an_unchecked_index_out_of_range_writes_only_zeros) {
    static const double INDICES[] = {-2, 12, 0x1p32, 0x1p62, -0x1p63};
    for (int i = 0; i < COUNT(INDICES); i++) {
        tensor *out = scattered_tensor(IN_CONTEXT, ROWBIN_FLOAT32, SHAPE(3, 4));
        OK(api->fill_is_max(context, sent(out), 0, scalar(ROWBIN_INT64, INDICES[i]),
                            ROWBIN_UNCHECKED, NULL, &error));
        check_one_at(out, -1);
    }
}

static rowbin_status fill(const rowbin_array *out, int64_t index, const rowbin_array *array) {
    return api->fill_is_max(context, out, index, array, 0, NULL, &error);
}

Test(is_max_fill, bad_arguments_are_named_and_nothing_is_written) {
    tensor *t = compact_tensor(IN_CONTEXT, ROWBIN_INT32, SHAPE(3));
    const rowbin_array *out = filled(t, (double[]){4, 5, 6});
    REFUSED(fill(out, 3, NULL), ROWBIN_BAD_ARGUMENT, "index is 3", "3 elements");
    REFUSED(fill(out, -2, NULL), ROWBIN_BAD_ARGUMENT, "index is -2");
    REFUSED(fill(out, 0, scalar(ROWBIN_INT64, 0x1p32)), ROWBIN_BAD_ARGUMENT, "index is 4294967296");
    REFUSED(fill(out, 0, scalar(ROWBIN_FLOAT32, 1)), ROWBIN_BAD_TYPE, "index is float32");
    REFUSED(fill(out, 0, VECTOR(IN_CONTEXT, ROWBIN_INT32, 1, 2)), ROWBIN_BAD_ARGUMENT,
            "index has shape [2]");
    REFUSED(fill(NULL, 0, NULL), ROWBIN_BAD_ARGUMENT, "out is NULL");
    REFUSED(api->fill_is_max(context, out, 0, NULL, ROWBIN_NO_AXES, NULL, &error),
            ROWBIN_BAD_ARGUMENT, "flags");
    rowbin_array other = *out;
    other.ndim = 0;
    REFUSED(fill(out, 0, &other), ROWBIN_BAD_ARGUMENT, "out overlaps index");
    other = *out;
    other.strides = (int64_t[]){0};
    REFUSED(fill(&other, 0, NULL), ROWBIN_BAD_ARGUMENT, "out has shape [3] and strides [0]");
    CHECK_ELEMENTS(fetched(t), 4, 5, 6);
}

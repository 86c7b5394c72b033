// Is-max by example: who wins, faults reported against other libraries, and refused arguments.
#include <float.h>
#include <math.h>
#include <string.h>

#include "tests/c/support/tensor.h"

SUITE(is_max_rules);

static rowbin_status is_max(rowbin_is_max_args args) {
    args.size = sizeof args;
    return api->is_max(context, &args, NULL, &error);
}

#define IS_MAX(...) is_max((rowbin_is_max_args){__VA_ARGS__})
#define AXES(...) .axes = (int32_t[]){__VA_ARGS__}, .axis_count = COUNT(((int32_t[]){__VA_ARGS__}))
#define FLOATS(...) VECTOR(IN_CONTEXT, ROWBIN_FLOAT32, __VA_ARGS__)
#define INTEGERS(...) VECTOR(IN_CONTEXT, ROWBIN_INT32, __VA_ARGS__)

static tensor *int32_tensor(int rank, const int64_t *shape) {
    return compact_tensor(IN_CONTEXT, ROWBIN_INT32, rank, shape);
}

static double winner_of(const rowbin_array *x) {
    tensor *index = int32_tensor(0, NULL);
    OK(IS_MAX(.x = x, .index = sent(index)));
    return get(fetched(index), 0);
}

static double winner_of_bits(rowbin_dtype dtype, const void *bits, int64_t count) {
    tensor *x = compact_tensor(IN_CONTEXT, dtype, 1, &count);
    memcpy(element(x, 0), bits, count * dtype.bits / 8);
    return winner_of(sent(x));
}

Test(is_max_rules, ties_zeros_and_nans_in_every_float) {
    const rowbin_dtype floats[] = {ROWBIN_FLOAT16, ROWBIN_BFLOAT16, ROWBIN_FLOAT32, ROWBIN_FLOAT64};
    const double denormals[] = {0x1p-24, 0x1p-133, FLT_TRUE_MIN, DBL_TRUE_MIN};
    for (int i = 0; i < COUNT(floats); i++) {
        CHECK(winner_of(VECTOR(IN_CONTEXT, floats[i], 1, 3, 3, 2)) == 1);
        CHECK(winner_of(VECTOR(IN_CONTEXT, floats[i], INFINITY, -NAN, 3, NAN)) == 1);
        CHECK(winner_of(VECTOR(IN_CONTEXT, floats[i], NAN, -NAN)) == 0);
        CHECK(winner_of(VECTOR(IN_CONTEXT, floats[i], -0.0, 0.0)) == 0);
        CHECK(winner_of(VECTOR(IN_CONTEXT, floats[i], 0.0, -0.0)) == 0);
        CHECK(winner_of(VECTOR(IN_CONTEXT, floats[i], -INFINITY, -INFINITY)) == 0);
        CHECK(winner_of(VECTOR(IN_CONTEXT, floats[i], 0, denormals[i])) == 1);
    }
}

Test(is_max_rules, integers_compare_exactly_and_any_byte_is_true) {
    const uint64_t wide[] = {1, (uint64_t)1 << 63, UINT64_MAX - 1, UINT64_MAX};
    CHECK(winner_of_bits(ROWBIN_UINT64, wide, 4) == 3);
    CHECK(winner_of_bits(ROWBIN_INT64, (int64_t[]){INT64_MIN, INT64_MIN}, 2) == 0);
    CHECK(winner_of_bits(ROWBIN_UINT8, (uint8_t[]){0, 1}, 2) == 1);
    CHECK(winner_of_bits(ROWBIN_BOOL, (uint8_t[]){0, 1, 2}, 3) == 1);
}

// deeplearning4j/nd4j#787
Test(is_max_rules, storage_order_does_not_break_a_tie) {
    tensor *x = strided_tensor(IN_CONTEXT, ROWBIN_FLOAT32, SHAPE(2, 2), (int64_t[]){1, 2}, 0);
    const rowbin_array *array = filled(x, (double[]){1, 7, 7, 2});
    OK(IS_MAX(.x = array, .mask = array));
    CHECK_ELEMENTS(fetched(x), 0, 1, 0, 0);
}

// pytorch/pytorch#17738, jax-ml/jax#6762 and rusty1s/pytorch_scatter#59
Test(is_max_rules, the_device_does_not_change_a_winner) {
    CHECK(winner_of(FLOATS(4, 9, 9, 9)) == 1);
    CHECK(winner_of(FLOATS(5, NAN, 8)) == 1);
    tensor *index = int32_tensor(SHAPE(2));
    OK(IS_MAX(.x = FLOATS(6, 6, 2), .offsets = INTEGERS(0, 2, 3), .index = sent(index)));
    CHECK_ELEMENTS(fetched(index), 0, 2);
}

// microsoft/onnxruntime#1814 and numpy/numpy#25846
Test(is_max_rules, the_first_axis_by_either_number) {
    tensor *mask = int32_tensor(SHAPE(2, 2)), *index = int32_tensor(SHAPE(2));
    OK(IS_MAX(.x = filled(int32_tensor(SHAPE(2, 2)), (double[]){1, 5, 3, 2}), AXES(-2),
              .mask = sent(mask)));
    CHECK_ELEMENTS(fetched(mask), 0, 1, 1, 0);
    OK(IS_MAX(.x = filled(int32_tensor(SHAPE(3, 2)), (double[]){1, 6, 4, 2, 3, 5}), AXES(0),
              .index = sent(index)));
    CHECK_ELEMENTS(fetched(index), 1, 0);
}

Test(is_max_rules, scalars_and_empty_groups) {
    for (int32_t axis = -1; axis <= 0; axis++) {
        tensor *x = int32_tensor(0, NULL);
        const rowbin_array *array = filled(x, (double[]){-5});
        OK(IS_MAX(.x = array, AXES(axis), .mask = array));
        CHECK_ELEMENTS(fetched(x), 1);
    }
    tensor *index = int32_tensor(SHAPE(2));
    rowbin_array empty = int32_tensor(SHAPE(2, 0))->array;
    empty.data = NULL;
    OK(IS_MAX(.x = &empty, AXES(1), .mask = &empty, .index = sent(index)));
    CHECK_ELEMENTS(fetched(index), -1, -1);
}

Test(is_max_rules, bad_axes_and_outputs_are_named) {
    const rowbin_array *x = sent(int32_tensor(SHAPE(2, 3))),
                       *mask = sent(int32_tensor(SHAPE(2, 3)));
    const rowbin_status bad = ROWBIN_BAD_ARGUMENT;
    REFUSED(api->is_max(context, NULL, NULL, &error), bad, "args is NULL");
    REFUSED(IS_MAX(.mask = mask), bad, "x is NULL");
    REFUSED(IS_MAX(.x = x), bad, "mask and index are both NULL");
    REFUSED(IS_MAX(.x = x, .mask = mask, .flags = ROWBIN_COUNTS), bad, "flags");
    REFUSED(IS_MAX(.x = x, .mask = mask, AXES(0, 2)), bad, "axes[1] is 2", "[2, 3]");
    REFUSED(IS_MAX(.x = x, .mask = mask, AXES(-3)), bad, "axes[0] is -3");
    REFUSED(IS_MAX(.x = x, .mask = mask, AXES(1, -1)), bad, "axes[1] is -1", "repeats axis 1");
    REFUSED(IS_MAX(.x = x, .mask = mask, .axis_count = 1), bad, "axes is NULL");
    REFUSED(IS_MAX(.x = x, .mask = mask, .axis_count = -1), bad, "axis_count is -1");
    REFUSED(IS_MAX(.x = x, .mask = mask, AXES(0), .flags = ROWBIN_NO_AXES), bad, "only one of");
    REFUSED(IS_MAX(.x = x, .mask = INTEGERS(0, 0)), bad, "mask has shape [2]", "[2, 3]");
    REFUSED(IS_MAX(.x = x, AXES(0), .index = INTEGERS(0, 0)), bad, "index has shape [2]", "[3]");
    REFUSED(IS_MAX(.x = x, AXES(0), .index = mask), bad, "index has shape [2, 3]", "[1, 3]");
    REFUSED(IS_MAX(.x = x, AXES(1), .index = FLOATS(0, 0)), ROWBIN_BAD_TYPE, "index is float32");

    rowbin_array wide = *x;
    wide.shape = (int64_t[]){1 << 16, (1 << 15) + 1};
    wide.strides = (int64_t[]){0, 0};
    REFUSED(IS_MAX(.x = &wide, .index = sent(int32_tensor(0, NULL))), ROWBIN_BAD_TYPE,
            "index is int32", "2147549183");
}

Test(is_max_rules, only_the_same_view_may_overlap) {
    const rowbin_array *x = sent(int32_tensor(SHAPE(2, 2))), *row = INTEGERS(0, 2);
    const rowbin_status bad = ROWBIN_BAD_ARGUMENT;
    rowbin_array other = *x;
    other.strides = (int64_t[]){1, 2};
    REFUSED(IS_MAX(.x = x, .mask = &other), bad, "mask overlaps x");
    other = *x;
    other.dtype = ROWBIN_BOOL;
    REFUSED(IS_MAX(.x = x, .mask = &other), bad, "mask overlaps x");
    REFUSED(IS_MAX(.x = row, .flags = ROWBIN_NO_AXES, .index = row), bad, "index overlaps x");
    REFUSED(IS_MAX(.x = FLOATS(1, 2), .flags = ROWBIN_NO_AXES, .mask = row, .index = row), bad,
            "index overlaps mask");
    REFUSED(IS_MAX(.x = FLOATS(1, 2), .offsets = row, .mask = row), bad, "mask overlaps offsets");
    other = *row;
    other.shape = (int64_t[]){1};
    REFUSED(IS_MAX(.x = FLOATS(1, 2), .offsets = row, .index = &other), bad,
            "index overlaps offsets");
}

Test(is_max_rules, bad_offsets_are_named_and_nothing_is_written) {
    tensor *t = int32_tensor(SHAPE(3));
    const rowbin_array *x = filled(t, (double[]){4, 5, 6}),
                       *square = sent(int32_tensor(SHAPE(1, 1)));
    const rowbin_status bad = ROWBIN_BAD_ARGUMENT;
    REFUSED(IS_MAX(.x = x, .mask = x, .offsets = INTEGERS(1, 3)), bad, "offsets[0] is 1");
    REFUSED(IS_MAX(.x = x, .mask = x, .offsets = INTEGERS(0, 2)), bad, "offsets[1] is 2", "to 3");
    REFUSED(IS_MAX(.x = x, .mask = x, .offsets = INTEGERS(0, 2, 1, 3)), bad, "offsets[2] is 1");
    REFUSED(IS_MAX(.x = x, .mask = x, .offsets = INTEGERS(0)), bad, "offsets[0] is 0");
    REFUSED(IS_MAX(.x = x, .mask = x, .offsets = FLOATS(0, 3)), ROWBIN_BAD_TYPE,
            "offsets is float");
    REFUSED(IS_MAX(.x = x, .mask = x, .offsets = square), bad, "offsets has shape [1, 1]");
    REFUSED(IS_MAX(.x = square, .mask = square, .offsets = INTEGERS(0, 1)), bad, "x has shape");
    REFUSED(IS_MAX(.x = x, .mask = x, .offsets = sent(int32_tensor(SHAPE(0))),
                   .flags = ROWBIN_UNCHECKED),
            bad, "offsets is empty");
    CHECK_ELEMENTS(fetched(t), 4, 5, 6);
}

Test(is_max_rules, the_size_query_needs_no_data_and_less_scratch_is_refused) {
    const rowbin_array *x = sent(compact_tensor(IN_CONTEXT, ROWBIN_FLOAT32, SHAPE(1 << 19)));
    rowbin_array layout = {.ndim = 1, .dtype = x->dtype, .shape = x->shape};
    rowbin_is_max_args args = {.size = sizeof args, .x = &layout, .mask = &layout};
    uint64_t bytes;
    OK(api->is_max_scratch_bytes(context, &args, &bytes, &error));
    REFUSED(IS_MAX(.x = x, .mask = x, .scratch = {INTEGERS(0)->data, bytes - 1}),
            ROWBIN_BAD_ARGUMENT, formatted("needs %" PRIu64, bytes));

    for (int64_t columns = 10; columns < 256; columns += 7) {
        layout = (rowbin_array){.ndim = 2, .dtype = x->dtype, .shape = (int64_t[]){32, columns}};
        OK(api->is_max_scratch_bytes(context, &args, &bytes, &error));
        CHECK(bytes == 0, "[32, %" PRId64 "] needs scratch", columns);
    }
}

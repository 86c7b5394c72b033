// The shapeInfo adapter, and ND4J's own is-max cases through it.
#include <jansson.h>
#include <string.h>

#include "rowbin_shape_info.h"
#include "tests/c/support/tensor.h"

SUITE(is_max_nd4j);

enum { EMPTY = 8, FLOAT32 = 8192, INT8 = 32768, BOOL = 524288, UNSIGNED = 8388608 };

static const struct {
    const char *name;
    int64_t flags;
    rowbin_dtype dtype;
} DTYPES[] = {
    {"bfloat16", 2048, {4, 16, 1}},
    {"float16", 4096, {2, 16, 1}},
    {"float32", FLOAT32, {2, 32, 1}},
    {"float64", 16384, {2, 64, 1}},
    {"int8", INT8, {0, 8, 1}},
    {"int16", 65536, {0, 16, 1}},
    {"int32", 131072, {0, 32, 1}},
    {"int64", 262144, {0, 64, 1}},
    {"bool", BOOL, {6, 8, 1}},
    {"uint8", UNSIGNED + INT8, {1, 8, 1}},
    {"uint16", UNSIGNED + 65536, {1, 16, 1}},
    {"uint32", UNSIGNED + 131072, {1, 32, 1}},
    {"uint64", UNSIGNED + 262144, {1, 64, 1}},
};

static rowbin_array adapted;

#define ADAPT(...)                                                                                 \
    rowbin_array_from_shape_info((const int64_t[]){__VA_ARGS__}, &adapted, context_memory,         \
                                 &adapted, &error)

Test(is_max_nd4j, the_adapter_reads_every_dtype_and_passes_over_bookkeeping) {
    const int64_t bookkeeping = 1 << 21 | (((int64_t)1 << 38) - (1 << 25));
    for (int i = 0; i < COUNT(DTYPES); i++) {
        const int64_t info[] = {2, 2, 3, 1, 2, DTYPES[i].flags | (i % 2 ? bookkeeping : 0), 1, 'f'};
        OK(rowbin_array_from_shape_info(info, &error, context_memory, &adapted, &error));
        CHECK(same_dtype(adapted.dtype, DTYPES[i].dtype) && adapted.dtype.lanes == 1);
        CHECK(adapted.ndim == 2 && adapted.shape == info + 1 && adapted.strides == info + 3);
        CHECK(adapted.data == &error && adapted.byte_offset == 0);
        CHECK(adapted.device.type == context_memory.type);
    }
}

Test(is_max_nd4j, the_adapter_reads_scalars_of_both_versions_and_empty_arrays) {
    OK(ADAPT(0, FLOAT32, 1, 'c'));
    CHECK(adapted.ndim == 0 && same_dtype(adapted.dtype, ROWBIN_FLOAT32));
    OK(ADAPT(0, 0, 1, BOOL, 1, 'c'));
    CHECK(adapted.ndim == 0 && same_dtype(adapted.dtype, ROWBIN_BOOL));
    OK(ADAPT(0, FLOAT32 | EMPTY, 1, 'c'));
    CHECK(adapted.ndim == 1 && adapted.shape[0] == 0);
    const int64_t info[] = {2, 3, 0, 0, 0, FLOAT32 | EMPTY, 1, 'c'};
    OK(rowbin_array_from_shape_info(info, NULL, context_memory, &adapted, &error));
    CHECK(adapted.ndim == 2 && adapted.shape[0] == 3);
    OK(api->fill_is_max(context, &adapted, 0, NULL, 0, NULL, &error));
}

Test(is_max_nd4j, the_adapter_names_what_it_refuses) {
    static const int64_t FOREIGN[] = {2,    4,       16,      32,      64,   128,     512,
                                      1024, 1 << 20, 1 << 22, 1 << 24, INT8, UNSIGNED};
    for (int i = 0; i < COUNT(FOREIGN); i++) {
        REFUSED(ADAPT(1, 5, 1, FLOAT32 | FOREIGN[i], 1, 'c'), ROWBIN_BAD_TYPE, "shape_info[3]",
                formatted("0x%" PRIx64, FLOAT32 | FOREIGN[i]));
    }
    REFUSED(ADAPT(1, 5, 1, 0, 1, 'c'), ROWBIN_BAD_TYPE, "flags 0x0");
    REFUSED(ADAPT(33), ROWBIN_OVER_LIMIT, "shape_info[0] is 33", "32");
    REFUSED(ADAPT(-1), ROWBIN_BAD_ARGUMENT, "shape_info[0] is -1");
    REFUSED(ADAPT(2, 4, -5, 1, 1, FLOAT32, 1, 'c'), ROWBIN_BAD_ARGUMENT, "shape_info[2] is -5");
    CHECK(rowbin_array_from_shape_info(NULL, NULL, context_memory, &adapted, NULL) ==
          ROWBIN_BAD_ARGUMENT);
    CHECK(adapted.data == NULL);
}

static const char *text_in(const json_t *one_case, const char *key) {
    const char *text = json_string_value(json_object_get(one_case, key));
    CHECK(text, "%s", key);
    return text;
}

static int dtype_in(const json_t *one_case, const char *key) {
    const char *name = text_in(one_case, key);
    int i = 0;
    while (strcmp(DTYPES[i].name, name) != 0) {
        i++;
        CHECK(i < COUNT(DTYPES), "%s", name);
    }
    return i;
}

typedef struct list {
    int length;
    double *at;
} list;

// Empty if the key is absent.
static list list_in(const json_t *one_case, const char *key) {
    const json_t *array = json_object_get(one_case, key);
    list numbers = {.length = (int)json_array_size(array)};
    numbers.at = test_memory(numbers.length * sizeof(double));
    for (int i = 0; i < numbers.length; i++) {
        const json_t *item = json_array_get(array, i);
        numbers.at[i] = json_is_true(item) ? 1 : json_number_value(item);
    }
    return numbers;
}

// A tensor whose array is what the adapter makes of its shapeInfo.
static tensor *nd4j_tensor(int dtype, char order, list shape, list strides) {
    int rank = shape.length;
    int64_t *info = test_memory((2 * rank + 4) * sizeof *info), step = 1;
    info[0] = rank;
    for (int i = 0; i < rank; i++) {
        int axis = order == 'f' ? i : rank - 1 - i;
        info[1 + axis] = (int64_t)shape.at[axis];
        info[1 + rank + axis] = strides.length ? (int64_t)strides.at[axis] : step;
        step *= info[1 + axis];
    }
    info[2 * rank + 1] = DTYPES[dtype].flags;
    info[2 * rank + 3] = (unsigned char)order;
    tensor *t = strided_tensor(IN_CONTEXT, DTYPES[dtype].dtype, rank, info + 1, info + 1 + rank, 0);
    uint64_t guard_bytes = t->array.byte_offset;
    OK(rowbin_array_from_shape_info(info, t->array.data, context_memory, &t->array, &error));
    t->array.byte_offset = guard_bytes;
    return t;
}

static void check_case(const json_t *one_case, int number) {
    char order = *text_in(one_case, "order");
    int dtype = dtype_in(one_case, "dtype"), out_dtype = dtype_in(one_case, "out_dtype");
    list shape = list_in(one_case, "shape"), strides = list_in(one_case, "strides");
    list axes = list_in(one_case, "axes");
    list values = list_in(one_case, "values"), expected = list_in(one_case, "expected");
    int32_t axis_list[ROWBIN_MAX_RANK];
    for (int i = 0; i < axes.length; i++) {
        axis_list[i] = (int32_t)axes.at[i];
    }
    for (const char *out_order = "cf"; *out_order; out_order++) {
        tensor *mask = nd4j_tensor(out_dtype, *out_order, shape, (list){0});
        CHECK(values.length == mask->count);
        rowbin_is_max_args args = {.size = sizeof args,
                                   .x =
                                       filled(nd4j_tensor(dtype, order, shape, strides), values.at),
                                   .axes = axis_list,
                                   .axis_count = axes.length,
                                   .mask = sent(mask)};
        OK(api->is_max(context, &args, NULL, &error));
        check_elements("case", number, fetched(mask), expected.length, expected.at);
    }
}

Test(is_max_nd4j, upstream_cases) {
    json_t *cases = json_load_file(public_data("nd4j/is_max_cases.json"), 0, NULL);
    CHECK(json_array_size(cases) == 33, "%zu cases", json_array_size(cases));
    for (int i = 0; i < (int)json_array_size(cases); i++) {
        check_case(json_array_get(cases, i), i + 1);
    }
    json_decref(cases);
}

// Arrow arrays whose lengths, offsets, indices and bytes are the fuzzer's. Each buffer is just as
// large as Arrow says it must be for them, so a read that they do not allow is a finding.
#include <stdlib.h>
#include <string.h>

#include "tests/fuzz/fuzz.h"
#include "tests/workload/arrow.h"

static const struct {
    const char *format;
    int bits;
} TYPES[] = {{"u", 32},
             {"U", 64},
             {"vu", 128},
             {"c", 8},
             {"S", 16},
             {"i", 32},
             {"L", 64},
             {"e", 16},
             {"f", 32},
             {"g", 64},
             {"b", 1},
             {"n", 0},
             {"tdD", 32},
             {"tsn:", 64},
             {"d:9,3,32", 32},
             {"d:38,-30", 128},
             {"d:76,40,256", 256},
             {"+l", 32}};

static const uint8_t *next, *past;
static void *blocks[128];
static int block_count;

static int8_t take(void) { return (int8_t)(next < past ? *next++ : 0); }

static void *block(int64_t bytes) {
    return blocks[block_count++] = calloc(bytes > 0 ? bytes : 0, 1);
}

// With a stride, only every so many bytes are set, which makes small and likely numbers.
static void *buffer(int64_t bytes, int stride) {
    int8_t *made = block(bytes);
    for (int64_t i = 0; i < bytes; i += stride) {
        made[i] = take();
        memset(made + i + 1, made[i] < 0 ? -1 : 0, bytes - i >= stride ? stride - 1 : 0);
    }
    return made;
}

static void add_text(arrow *column, int type, int64_t elements) {
    const int bytes = TYPES[type].bits / 8;
    if (bytes == 16) {
        int64_t *size = block(sizeof *size);
        *size = take() % 128;
        column->buffers[1] = buffer(elements * bytes, 4);
        column->buffers[2] = buffer(*size, 1);
        column->buffers[3] = size;
        return;
    }
    const int8_t *offsets = column->buffers[1] = buffer((elements + 1) * bytes, bytes);
    column->buffers[2] = buffer(elements >= 0 ? offsets[elements * bytes] : 0, 1);
}

// With `wants_dictionary`, the array may be one of codes, and it says whether it is.
static arrow *any_array(const char *name, bool *wants_dictionary) {
    arrow *column = block(sizeof *column);
    const int type = (uint8_t)take() % COUNT(TYPES), shape = (uint8_t)take(),
              bits = TYPES[type].bits;
    const int64_t length = take() % 24, offset = take() % 10, elements = length + offset;
    const bool is_text = type < 3, is_coded = wants_dictionary && shape & 1;
    column->buffers[0] = shape & 2 ? buffer((elements + 7) / 8, 1) : NULL;
    if (is_text) {
        add_text(column, type, elements);
    } else {
        column->buffers[1] = buffer((elements * bits + 7) / 8, is_coded && bits > 8 ? bits / 8 : 1);
    }
    lay_out(column, name, TYPES[type].format, length, 2 + is_text + (type == 2));
    column->array.offset = offset;
    column->array.null_count = shape & 4 ? take() : column->array.null_count;
    if (is_coded) {
        *wants_dictionary = true;
    }
    return column;
}

static arrow *any_column(const char *name) {
    bool is_coded = false;
    arrow *column = any_array(name, &is_coded);
    return is_coded ? with_dictionary(column, any_array("", NULL)) : column;
}

static void transform(const rowbin_context *context, const rowbin_binner *binner,
                      const arrow *table) {
    rowbin_bins *whole = NULL, *joined = NULL;
    slicer slices = slices_of(table, 1 + (take() & 3));
    const bool takes_whole = accepted(api->binner_transform_columns(
        binner, context, AS_BATCH(table), NULL, NULL, &whole, &error));
    const bool takes_slices = accepted(api->binner_transform_columns(
        binner, context, AS_STREAM(slices, 0), NULL, NULL, &joined, &error));
    ENSURE(slices.lent == 0, "a batch was not released");
    ENSURE(takes_slices || !takes_whole, "slices of a sound table were refused");
    api->bins_destroy(whole);
    api->bins_destroy(joined);
}

static arrow *any_table(void) {
    arrow *table = lay_out(block(sizeof *table), "", "+s", take() % 12, 1);
    table->array.offset = take() % 3;
    arrow *first = any_column("a");
    return with_children(table, (arrow *[]){first, take() & 1 ? any_column("b") : NULL, NULL});
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    next = data;
    past = data + size;
    const rowbin_context *context = fuzz_context(true);
    const rowbin_fit_options options = {sizeof options, .min_data_in_bin = 1,
                                        .sample_rows = take() & 7, .categorical = &(int32_t){0},
                                        .categorical_count = size & 1};
    const arrow *table = any_table();
    slicer slices = slices_of(table, 5);
    rowbin_binner *binner = NULL;
    if (accepted(api->binner_fit_columns(context, size & 2 ? AS_BATCH(table) : AS_STREAM(slices, 0),
                                         &options, NULL, &binner, &error))) {
        transform(context, binner, table);
        transform(context, binner, any_table());
    }
    ENSURE(slices.lent == 0, "a batch was not released");
    api->binner_destroy(binner);
    while (block_count > 0) {
        free(blocks[--block_count]);
    }
    return 0;
}

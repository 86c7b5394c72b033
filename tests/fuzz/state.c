// Fuzzes import, borrow and the three from_state slots. An input is a list of edits to a sound
// state, so nearly every one gets past the first checks. What is accepted must then work.
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "tests/fuzz/fuzz.h"

enum { MOST_ARRAYS = 32, MOST_ELEMENTS = 64 };

// An array in a form that is easy to edit.
typedef struct draft {
    const char *name;
    rowbin_dtype dtype;
    int32_t rank;
    int64_t shape[3];
    bool reversed;
    double elements[MOST_ELEMENTS]; // repeated, if the shape has more
} draft;

#define NUMBER(name, value)                                                                        \
    {                                                                                              \
        name, ROWBIN_INT64, 0, {0}, false, { value }                                               \
    }
#define VECTOR(name, dtype, ...)                                                                   \
    {                                                                                              \
        name, dtype, 1, {sizeof((double[]){__VA_ARGS__}) / sizeof(double)}, false, { __VA_ARGS__ } \
    }

static int sound_state(draft *drafts, bool dense) {
    const draft sound[] = {
        dense ? (draft){"values", ROWBIN_UINT8, 2, {4, 2}, false, {1, 0, 0, 2, 3, 1, 0, 0}}
              : (draft)VECTOR("values", ROWBIN_UINT8, 1, 6, 3, 5),
        VECTOR(dense ? "unused" : "row_ptr", ROWBIN_UINT16, 0, 1, 2, 4, 4),
        VECTOR("feature_offsets", ROWBIN_INT32, 0, 4, 7),
        VECTOR("omitted_bins", ROWBIN_INT32, 0, 0),
        NUMBER("bins_version", 1),
        NUMBER("binner_version", 1),
        NUMBER("binner_absent_is_missing", 0),
        VECTOR("binner_feature_offsets", ROWBIN_INT32, 0, 4, 7),
        VECTOR("binner_edges", ROWBIN_FLOAT64, 0.5, 2, INFINITY, NAN, -1, 1, 0),
        VECTOR("binner_is_categorical", ROWBIN_UINT8, 0, 1),
        VECTOR("binner_omitted_bins", ROWBIN_INT32, 0, 2),
        VECTOR("binner_column_name_offsets", ROWBIN_INT64, 0, 1, 3),
        VECTOR("binner_column_names", ROWBIN_UINT8, 'a', 0xc3, 0xa9),
        VECTOR("binner_class_name_offsets", ROWBIN_INT64, 0, 1, 2),
        VECTOR("binner_class_names", ROWBIN_UINT8, 'n', 'y'),
        VECTOR("binner_category_name_offsets", ROWBIN_INT64, 0, 1, 2),
        VECTOR("binner_category_names", ROWBIN_UINT8, 'f', 'm'),
        VECTOR("binner_first_category", ROWBIN_INT64, 0, 0, 2),
        NUMBER("metadata_version", 1),
        NUMBER("metadata_rows", 4),
        NUMBER("query_weight_is_given", 1),
        VECTOR("label", ROWBIN_FLOAT32, 0, 1, 2, 1),
        VECTOR("weight", ROWBIN_FLOAT32, 1, 1, 2, 0.5),
        VECTOR("query_boundaries", ROWBIN_INT32, 0, 3, 4),
        VECTOR("query_weight", ROWBIN_FLOAT32, 1, 2),
        {"init_score", ROWBIN_FLOAT64, 2, {2, 4}, false, {1, 2, 3, 4, 5, 6, 7, 8}}};
    memcpy(drafts, sound, sizeof sound);
    return COUNT(sound);
}

static void edit(draft *drafts, int count, const uint8_t bytes[4]) {
    static const double extremes[] = {
        255,        256,           65535,   65536, 65537,   0x1p31 - 1, 0x1p31,   -0x1p31,   0x1p32,
        0x1p32 + 1, 0x1p63 - 1024, -0x1p63, 1e300, -1e-300, 0.5,        INFINITY, -INFINITY, NAN};
    const rowbin_dtype dtypes[] = {ROWBIN_BOOL,   ROWBIN_INT8,    ROWBIN_INT16,   ROWBIN_INT32,
                                   ROWBIN_INT64,  ROWBIN_UINT8,   ROWBIN_UINT16,  ROWBIN_UINT32,
                                   ROWBIN_UINT64, ROWBIN_FLOAT16, ROWBIN_FLOAT32, ROWBIN_FLOAT64};
    draft *draft = &drafts[bytes[0] % count];
    uint8_t place = bytes[2], value = bytes[3];
    switch (bytes[1] % 8) {
    case 0: draft->elements[place % MOST_ELEMENTS] = extremes[value % COUNT(extremes)]; break;
    case 1: draft->dtype = dtypes[value % COUNT(dtypes)]; break;
    case 2: draft->shape[place % 3] = value % 20; break;
    case 3: draft->rank = value % 4; break;
    case 4: draft->reversed = !draft->reversed; break;
    case 5: draft->name = value < count ? drafts[value].name : "unused"; break;
    default: draft->elements[place % MOST_ELEMENTS] = (int8_t)value;
    }
}

static void store(void *to, rowbin_dtype dtype, double value) {
    int64_t bits = value >= -0x1p63 && value < 0x1p63 ? (int64_t)value : INT64_MAX;
    if (dtype.code == ROWBIN_CODE_FLOAT && dtype.bits == 64) {
        memcpy(&bits, &value, sizeof value);
    } else if (dtype.code == ROWBIN_CODE_FLOAT && dtype.bits == 32) {
        memcpy(&bits, &(float){(float)value}, sizeof(float));
    }
    memcpy(to, &bits, dtype.bits / 8);
}

// On the heap at its exact size, so that AddressSanitizer sees a read past either end.
static rowbin_array realize(const draft *draft) {
    static const int64_t backward = -1;
    int64_t count = 1, size = draft->dtype.bits / 8;
    for (int axis = 0; axis < draft->rank; axis++) {
        count *= draft->shape[axis];
    }
    bool reversed = draft->reversed && draft->rank == 1 && count > 0;
    char *data = count ? malloc(count * size) : NULL;
    for (int64_t i = 0; data && i < count; i++) {
        store(data + (reversed ? count - 1 - i : i) * size, draft->dtype,
              draft->elements[i % MOST_ELEMENTS]);
    }
    return (rowbin_array){data,
                          {ROWBIN_DEVICE_CPU, 0},
                          draft->rank,
                          draft->dtype,
                          draft->shape,
                          reversed ? &backward : NULL,
                          reversed ? (count - 1) * size : 0};
}

// ---- Using what was accepted --------------------------------------------------------------------

static rowbin_context *context;

static rowbin_export *ones(rowbin_dtype dtype, int rank, const int64_t *shape) {
    rowbin_export *array;
    MUST(api->allocate(context, &dtype, rank, shape, &array, &error));
    for (int64_t i = 0; i < shape[0] * array->array.strides[0] && (rank < 2 || shape[1]); i++) {
        store((char *)array->array.data + i * dtype.bits / 8, dtype, 1);
    }
    return array;
}

// The histogram of ones must count what the lookups find, if the bins are sound.
static void compute_on(const rowbin_bins *bins, int64_t rows, int64_t features, int64_t slots,
                       const int32_t *sound_offsets) {
    if (slots > 1000) {
        return; // too slow, and no different
    }
    rowbin_export *ids = ones(ROWBIN_INT32, 2, (int64_t[]){rows, features});
    rowbin_export *values = ones(ROWBIN_FLOAT32, 1, &rows);
    rowbin_export *sums = ones(ROWBIN_FLOAT64, 3, (int64_t[]){1, slots, 1});
    rowbin_histogram_args args = {
        .size = sizeof args, .values = &values->array, .out = &sums->array};
    MUST(api->bins_to_dense(bins, &ids->array, NULL, &error));
    MUST(api->bins_histogram(bins, &args, NULL, &error));
    double *left = sums->array.data;
    for (int64_t i = 0; sound_offsets && i < rows * features; i++) {
        int32_t bin = ((const int32_t *)ids->array.data)[i];
        const int32_t *offset = &sound_offsets[i % features];
        ENSURE(bin >= -1 && bin < offset[1] - offset[0], "bin %d", bin);
        if (bin >= 0) {
            left[*offset + bin]--;
        }
    }
    for (int64_t slot = 0; sound_offsets && slot < slots; slot++) {
        ENSURE(left[slot] == 0, "slot %d is off by %g", (int)slot, left[slot]);
    }
    rowbin_release(ids);
    rowbin_release(values);
    rowbin_release(sums);
}

// Destroys them.
static void use_bins(rowbin_bins *bins) {
    rowbin_row_wise_data data = {.size = sizeof data};
    MUST(api->bins_get_row_wise_data(bins, &data, &error));
    compute_on(bins, data.rows, data.features, data.slots, data.feature_offsets->array.data);
    rowbin_release(data.values);
    rowbin_release(data.row_ptr);
    rowbin_release(data.feature_offsets);
    rowbin_release(data.omitted_bins);

    rowbin_state *state;
    MUST(api->bins_get_state(bins, &state, &error));
    api->bins_destroy(bins);
    MUST(api->bins_from_state(context, state->arrays, state->count, NULL, &bins, &error));
    api->bins_destroy(bins);
    state->release(state);
}

static void try_bins(const rowbin_named_array *arrays, int count, bool dense, uint8_t choice) {
    rowbin_bins *bins;
    if (accepted(api->bins_from_state(context, arrays, count, NULL, &bins, &error))) {
        use_bins(bins);
    }
    rowbin_row_wise_arrays given = {.size = sizeof given,
                                    .values = &arrays[0].array,
                                    .row_ptr = dense ? NULL : &arrays[1].array,
                                    .feature_offsets = &arrays[2].array};
    if (accepted(api->bins_import(context, &given, NULL, &bins, &error))) {
        use_bins(bins);
    }
    given.omitted_bins = &arrays[3].array;
    given.slots = choice % 16;
    given.max_bins = choice / 16;
    if (accepted(api->bins_borrow(context, &given, &bins, &error))) {
        int64_t rows = dense ? given.values->shape[0] : given.row_ptr->shape[0] - 1;
        compute_on(bins, rows, given.feature_offsets->shape[0] - 1, given.slots, NULL);
        api->bins_destroy(bins);
    }
}

static void try_binner(const rowbin_named_array *arrays, int count, bool dense) {
    rowbin_binner *binner;
    if (!accepted(api->binner_from_state(arrays, count, &binner, &error))) {
        return;
    }
    rowbin_binner_info info = {.size = sizeof info};
    MUST(api->binner_get_info(binner, &info, &error));
    double column[] = {0, 1, 2, 0.5, 100, 1e9, NAN, -1};
    rowbin_array matrix = {column,
                           {ROWBIN_DEVICE_CPU, 0},
                           2,
                           ROWBIN_FLOAT64,
                           (int64_t[]){COUNT(column), info.features},
                           (int64_t[]){1, 0},
                           0};
    rowbin_features features = {.size = sizeof features, .values = &matrix};
    rowbin_transform_options options = {
        .size = sizeof options, .layout = dense ? ROWBIN_LAYOUT_DENSE : ROWBIN_LAYOUT_SPARSE};
    rowbin_bins *bins;
    MUST(api->binner_transform(binner, context, &features, &options, NULL, &bins, &error));
    use_bins(bins);
    api->binner_destroy(binner);
}

static void try_metadata(const rowbin_named_array *arrays, int count) {
    rowbin_metadata *metadata;
    if (!accepted(api->metadata_from_state(context, arrays, count, NULL, &metadata, &error))) {
        return;
    }
    rowbin_state *state;
    MUST(api->metadata_get_state(metadata, &state, &error));
    api->metadata_destroy(metadata);
    MUST(api->metadata_from_state(context, state->arrays, state->count, NULL, &metadata, &error));
    api->metadata_destroy(metadata);
    state->release(state);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size < 2) {
        return 0;
    }
    bool dense = data[0] & 1;
    context = fuzz_context(data[0] & 2);
    static draft drafts[MOST_ARRAYS];
    int drafted = sound_state(drafts, dense), count = 0;
    for (size_t at = 2; at + 4 <= size; at += 4) {
        edit(drafts, drafted, data + at);
    }
    rowbin_named_array arrays[MOST_ARRAYS];
    for (; count < drafted; count++) {
        arrays[count] = (rowbin_named_array){drafts[count].name, realize(&drafts[count])};
    }
    try_bins(arrays, count, dense, data[1]);
    try_binner(arrays, count, dense);
    try_metadata(arrays, count);
    for (int i = 0; i < count; i++) {
        free(arrays[i].array.data);
    }
    return 0;
}

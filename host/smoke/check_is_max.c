#include <math.h>

#include "host/smoke/arrays.h"

CHECK_SLOT(fill_is_max, "PAlafpe") {
    const rowbin_array *out = blank(ROWBIN_FLOAT32, 4);
    CALL(fill_is_max, context, out, (int64_t)2, NULL, 0, NULL);
    EXPECT_ARRAY(out, float, 0, 0, 1, 0);
    CALL(fill_is_max, context, out, (int64_t)0, STORED(int64_t, -1), 0, NULL);
    EXPECT_ARRAY(out, float, 0, 0, 0, 0);
    REFUSE(fill_is_max, context, out, (int64_t)4, NULL, 0, NULL);
}

// Along the rows of a matrix: a tie, a NaN, and zeros of both signs.
static rowbin_is_max_args example(void) {
    static const int32_t last_axis = -1;
    return (rowbin_is_max_args){.size = sizeof(rowbin_is_max_args),
                                .x = SHAPED(STORED(float, 1, 5, 5, 9, 2, NAN, -0.0F, 0, -1), 3, 3),
                                .axes = &last_axis,
                                .axis_count = 1,
                                .mask = SHAPED(blank(ROWBIN_UINT8, 9), 3, 3),
                                .index = blank(ROWBIN_INT64, 3)};
}

static void expect_example(const rowbin_is_max_args *args) {
    CALL(is_max, context, args, NULL);
    EXPECT_ARRAY(args->mask, uint8_t, 0, 1, 0, 0, 0, 1, 1, 0, 0);
    EXPECT_ARRAY(args->index, int64_t, 1, 2, 0);
}

CHECK_SLOT(is_max, "PSpe") {
    rowbin_is_max_args args = example();
    expect_example(&args);
    rowbin_is_max_args segments = {.size = sizeof segments,
                                   .x = STORED(int32_t, 3, 4, -2, -1, -5),
                                   .offsets = STORED(int32_t, 0, 2, 2, 5),
                                   .index = blank(ROWBIN_INT32, 3)};
    CALL(is_max, context, &segments, NULL);
    EXPECT_ARRAY(segments.index, int32_t, 1, -1, 3);
    segments.offsets = STORED(int32_t, 0, 3, 2, 5);
    REFUSE(is_max, context, &segments, NULL);
}

CHECK_SLOT(is_max_scratch_bytes, "PSPe") {
    rowbin_is_max_args args = example();
    uint64_t bytes = UINT64_MAX;
    CALL(is_max_scratch_bytes, context, &args, &bytes);
    args.scratch = scratch_of(bytes);
    expect_example(&args);
}

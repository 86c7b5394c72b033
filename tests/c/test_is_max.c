// Is-max over axes and segments, against the reference in support/is_max.c.
#include "tests/c/support/is_max.h"
#include "tests/c/support/random.h"

SUITE(is_max);

static tensor *laid_out_like(const tensor *x, rowbin_dtype dtype) {
    int misalign = random_between(0, 2) ? 0 : (int)random_between(1, 15);
    return strided_tensor(IN_CONTEXT, dtype, x->array.ndim, x->shape, x->strides, misalign);
}

// No mask, x itself, or a mask of any dtype in x's layout or another.
static tensor *any_mask(tensor *x) {
    rowbin_dtype dtype = RANDOM_OF(EVERY_DTYPE);
    switch (random_between(0, 5)) {
    case 0: return NULL;
    case 1: return x;
    case 2: return scattered_tensor(IN_CONTEXT, dtype, x->array.ndim, x->shape);
    case 3: return laid_out_like(x, x->array.dtype);
    default: return laid_out_like(x, dtype);
    }
}

static void check_any_outputs(tensor *x, uint32_t axes) {
    tensor *mask = any_mask(with_random_values(x));
    check_is_max(x, axes, mask, !mask || random_between(0, 2) ? index_for(x, axes) : NULL);
    forget_all();
}

// Row-major, and now and then off the alignment that vectors want.
static tensor *row_major(rowbin_dtype dtype, int rank, const int64_t *shape) {
    return laid_out_like(compact_tensor(ON_HOST, dtype, rank, shape), dtype);
}

static tensor *any_layout(int rank, const int64_t *shape) {
    rowbin_dtype dtype = RANDOM_OF(EVERY_DTYPE);
    return random_between(0, 1) ? row_major(dtype, rank, shape)
                                : scattered_tensor(IN_CONTEXT, dtype, rank, shape);
}

Test(is_max, every_input_dtype_with_every_mask_dtype) {
    static const int64_t SHAPES[][3] = {{9, 10, 1}, {2, 150, 1}, {1, 7, 144}};
    for (int64_t pair = 0; pair < 13 * 13; pair += effort(1, 14)) {
        for (int i = 0; i < COUNT(SHAPES); i++) {
            tensor *x = compact_tensor(IN_CONTEXT, EVERY_DTYPE[pair / 13], 3, SHAPES[i]);
            tensor *mask = compact_tensor(IN_CONTEXT, EVERY_DTYPE[pair % 13], 3, SHAPES[i]);
            check_is_max(with_random_values(x), 2, mask, index_for(x, 2));
            forget_all();
        }
    }
}

Test(is_max, random_shapes_strides_and_axes) {
    for (int64_t round = 0; round < effort(1500, 60); round++) {
        int rank = (int)random_between(0, 5);
        int64_t shape[5], room = 3000;
        for (int axis = 0; axis < rank; axis++) {
            int64_t most = RANDOM_OF(((int64_t[]){2, 6, 40, 300}));
            shape[axis] = random_between(random_between(0, 30) > 0, most < room ? most : room);
            room /= shape[axis] ? shape[axis] : 1;
        }
        check_any_outputs(any_layout(rank, shape), (uint32_t)random_bits());
    }
}

Test(is_max, rank_32) {
    for (int64_t round = 0; round < effort(40, 4); round++) {
        int64_t shape[ROWBIN_MAX_RANK];
        for (int axis = 0; axis < ROWBIN_MAX_RANK; axis++) {
            shape[axis] = 1;
        }
        for (int i = 0; i < 11; i++) {
            shape[random_between(0, ROWBIN_MAX_RANK - 1)] = 2;
        }
        check_any_outputs(any_layout(ROWBIN_MAX_RANK, shape), (uint32_t)random_bits());
    }
}

Test(is_max, broadcast_input) {
    for (uint32_t axes = 0; axes < 8; axes++) {
        for (int still = 0; still < 3; still++) {
            int64_t strides[] = {100, 20, 1};
            strides[still] = 0;
            tensor *x = strided_tensor(IN_CONTEXT, ROWBIN_INT16, SHAPE(3, 5, 20), strides, 0);
            tensor *mask = compact_tensor(IN_CONTEXT, ROWBIN_BOOL, 3, x->shape);
            check_is_max(with_random_values(x), axes, mask, index_for(x, axes));
        }
    }
}

// Vectors, teams, tiles, blocks and strips all change at powers of two.
Test(is_max, lengths_around_each_power_of_two) {
    for (int64_t power = 2; power <= 1 << 14; power *= effort(2, 8)) {
        for (int64_t round = 0; round < effort(12, 3); round++) {
            int64_t length = power - 1 + round % 3, few = random_between(2, 3 + 4000 / length);
            check_any_outputs(row_major(RANDOM_OF(EVERY_DTYPE), SHAPE(few, length)), 2);
            check_any_outputs(row_major(RANDOM_OF(EVERY_DTYPE), SHAPE(few, length)), 1);
            check_any_outputs(row_major(RANDOM_OF(EVERY_DTYPE), SHAPE(length, few)), 1);
        }
    }
}

// The CPU takes these eight at a time.
Test(is_max, short_rows_of_words) {
    for (int64_t length = 1; length <= 33; length += effort(1, 8)) {
        check_any_outputs(row_major(ROWBIN_FLOAT32, SHAPE(random_between(8, 200), length)), 2);
        check_any_outputs(row_major(ROWBIN_INT32, SHAPE(random_between(1, 3) * 8, length)), 2);
    }
}

// Enough elements for many tiles and threads, for groups cut into parts, and for a separate fill.
Test(is_max, large_arrays) {
    static const struct {
        int64_t shape[3];
        uint32_t axes;
    } CASES[] = {
        {{1, 1, 270001}, 7}, {{2, 1, 140000}, 4}, {{30, 70, 70}, 7},   {{70, 2, 1000}, 5},
        {{1, 70001, 3}, 2},  {{1, 300, 1040}, 2}, {{1, 66000, 8}, 2},  {{3, 21, 2400}, 2},
        {{50000, 3, 1}, 2},  {{9000, 4, 4}, 2},   {{150, 1, 1000}, 4}, {{300, 150, 4}, 5},
    };
    for (int64_t round = 0; round < effort(3, 1); round++) {
        for (int64_t i = 0; i < COUNT(CASES); i += effort(1, 5)) {
            check_any_outputs(round == 0 ? row_major(RANDOM_OF(EVERY_DTYPE), 3, CASES[i].shape)
                                         : any_layout(3, CASES[i].shape),
                              CASES[i].axes);
        }
    }
}

Test(is_max, short_columns_into_a_row_major_mask) {
    for (int64_t round = 0; round < effort(6, 2); round++) {
        int64_t length = random_between(2, 40), width = 36000 / length / 8 * 8 + 8 + round % 2;
        tensor *x = strided_tensor(IN_CONTEXT, RANDOM_OF(EVERY_DTYPE), SHAPE(2, width, length),
                                   (int64_t[]){width * length, 1, width}, 0);
        tensor *mask = row_major(RANDOM_OF(EVERY_DTYPE), 3, x->shape);
        check_is_max(with_random_values(x), 4, mask, index_for(x, 4));
        forget_all();
    }
}

static void check_segments_of(const int64_t *sizes, int64_t segments) {
    rowbin_dtype dtype = random_between(0, 1) ? ROWBIN_INT32 : ROWBIN_INT64;
    tensor *offsets = scattered_tensor(IN_CONTEXT, dtype, SHAPE(segments + 1));
    int64_t length = 0;
    for (int64_t i = 0; i <= segments; i++) {
        set(offsets, i, (double)length);
        length += i < segments ? sizes[i] : 0;
    }
    tensor *x = with_random_values(any_layout(1, &length));
    tensor *index = scattered_tensor(IN_CONTEXT, dtype, 1, &segments);
    tensor *mask = any_mask(x);
    check_segments(x, offsets, mask, !mask || random_between(0, 2) ? index : NULL);
    forget_all();
}

Test(is_max, segments_of_random_sizes) {
    for (int64_t round = 0; round < effort(200, 15); round++) {
        int64_t sizes[300], most = RANDOM_OF(((int64_t[]){0, 3, 20, 150, 700}));
        int64_t segments = random_between(0, most > 20 ? 30 : 300);
        for (int64_t i = 0; i < segments; i++) {
            sizes[i] = random_between(0, random_between(0, 100) ? most : 3000);
        }
        check_segments_of(sizes, segments);
    }
}

Test(is_max, long_segments_among_short_ones) {
    const int64_t part = on_gpu() ? 1 << 14 : 1 << 17;
    for (int64_t round = 0; round < effort(2, 1); round++) {
        check_segments_of((int64_t[]){5, 0, 2 * part + 77, 0, 1, 9}, 6);
        check_segments_of((int64_t[]){part, part + 1, part - 1, 0}, 4);
        check_segments_of((int64_t[]){part - 1, part + 1, 0, part + 2}, 4);
        check_segments_of((int64_t[]){2 * part}, 1);
    }
}

Test(is_max, unchecked_bad_offsets_stay_in_bounds) {
    for (int64_t round = 0; round < effort(24, 6); round++) {
        int64_t length = round % 3 ? 500 : 300000, segments = random_between(0, 12);
        tensor *x = compact_tensor(IN_CONTEXT, ROWBIN_UINT8, 1, &length);
        tensor *mask = compact_tensor(IN_CONTEXT, ROWBIN_INT16, 1, &length);
        tensor *index = compact_tensor(IN_CONTEXT, ROWBIN_INT64, 1, &segments);
        tensor *offsets = compact_tensor(IN_CONTEXT, ROWBIN_INT64, SHAPE(segments + 1));
        for (int64_t i = 0; i <= segments; i++) {
            int64_t near = random_between(-9, length + 9);
            *(int64_t *)element(offsets, i) =
                RANDOM_OF(((int64_t[]){near, near, 0, length, INT64_MIN, INT64_MAX}));
        }
        rowbin_is_max_args args = {.size = sizeof args,
                                   .flags = ROWBIN_UNCHECKED,
                                   .x = sent(with_random_values(x)),
                                   .offsets = sent(offsets),
                                   .mask = sent(mask),
                                   .index = sent(index)};
        OK(api->is_max(context, &args, NULL, &error));
        fetched(mask);
        fetched(index);
        forget_all();
    }
}

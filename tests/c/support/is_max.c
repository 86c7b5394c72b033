#include "tests/c/support/is_max.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "tests/c/support/random.h"

static bool is_float(rowbin_dtype dtype) {
    return dtype.code == ROWBIN_CODE_FLOAT || dtype.code == ROWBIN_CODE_BFLOAT;
}

// A few values to draw from. Any bits are a value of every dtype.
static void fill_palette(tensor *palette) {
    static const double FLOATS[] = {0.0, -0.0, INFINITY, -INFINITY, NAN, -NAN, 1, -1, FLT_TRUE_MIN};
    int bits = palette->array.dtype.bits;
    uint64_t top = (uint64_t)1 << (bits - 1), edges[] = {0, 1, top - 1, top, top + 1, UINT64_MAX};
    for (int64_t i = 0; i < palette->count; i++) {
        uint64_t value = random_between(0, 1) ? RANDOM_OF(edges) : random_bits();
        memcpy(element(palette, i), &value, bits / 8);
        if (is_float(palette->array.dtype) && random_between(0, 1)) {
            set(palette, i, RANDOM_OF(FLOATS));
        }
    }
}

tensor *with_random_values(tensor *t) {
    int64_t colours = random_between(1, 5), size = t->array.dtype.bits / 8;
    tensor *palette = compact_tensor(ON_HOST, t->array.dtype, 1, &colours);
    fill_palette(palette);
    // Mostly one colour or mostly noise, so that winners fall anywhere in a long group.
    int64_t rarity = RANDOM_OF(((int64_t[]){1, 8, t->count / 4 + 1}));
    bool noisy = random_between(0, 1);
    for (int64_t i = 0; i < t->count; i++) {
        uint64_t noise = random_bits() & ~((uint64_t)1 << (8 * size - 2)); // never NaN
        const void *common = noisy ? &noise : element(palette, 0);
        bool rare = random_between(1, rarity) == 1;
        memcpy(element(t, i), rare ? element(palette, random_between(0, colours - 1)) : common,
               size);
    }
    return t;
}

// long double holds every 64-bit integer.
static long double exact_value(const tensor *t, int64_t i) {
    if (t->array.dtype.bits < 64 || is_float(t->array.dtype)) {
        return get(t, i);
    }
    return t->array.dtype.code == ROWBIN_CODE_INT ? (long double)*(int64_t *)element(t, i)
                                                  : (long double)*(uint64_t *)element(t, i);
}

typedef struct winner {
    bool exists;
    long double value;
    int64_t element, position;
} winner;

// Elements must challenge in logical order.
static void challenge(winner *holder, const tensor *x, int64_t i, int64_t position) {
    long double value = exact_value(x, i);
    if (!holder->exists || value > holder->value || (isnan(value) && !isnan(holder->value))) {
        *holder = (winner){true, value, i, position};
    }
}

static void check_mask(tensor *mask, const winner *winners, int64_t groups) {
    tensor *one = compact_tensor(ON_HOST, mask->array.dtype, SHAPE(1));
    set(one, 0, 1);
    bool *won = test_memory(mask->count);
    for (int64_t group = 0; group < groups; group++) {
        won[winners[group].element] |= winners[group].exists;
    }
    fetched(mask);
    for (int64_t i = 0; i < mask->count; i++) {
        const void *wanted = won[i] ? element(one, 0) : &(uint64_t){0};
        CHECK(memcmp(element(mask, i), wanted, mask->array.dtype.bits / 8) == 0,
              "mask[%" PRId64 "] of %" PRId64 " is %g", i, mask->count, get(mask, i));
    }
}

// Half the time the call gets exactly the scratch that it asks for, dirty and guarded.
static void run_with_any_scratch(rowbin_is_max_args args) {
    uint64_t bytes;
    OK(api->is_max_scratch_bytes(context, &args, &bytes, &error));
    tensor *scratch = NULL;
    if (bytes > 0 && random_between(0, 1)) {
        scratch = compact_tensor(IN_CONTEXT, ROWBIN_UINT8, SHAPE((int64_t)bytes));
        const rowbin_array *array = sent(scratch);
        args.scratch = (rowbin_scratch){(char *)array->data + array->byte_offset, bytes};
    }
    OK(api->is_max(context, &args, NULL, &error));
    if (scratch) {
        fetched(scratch);
    }
}

static void run_and_compare(rowbin_is_max_args args, tensor *x, tensor *mask, tensor *index,
                            const winner *winners, int64_t groups) {
    const void *before = memcpy(test_memory(x->bytes), x->mirror, x->bytes);
    args.size = sizeof args;
    args.x = sent(x);
    args.mask = mask ? sent(mask) : NULL;
    args.index = index ? sent(index) : NULL;
    run_with_any_scratch(args);
    if (index) {
        fetched(index);
    }
    for (int64_t group = 0; index && group < groups; group++) {
        int64_t wanted = winners[group].exists ? winners[group].position : -1;
        CHECK(get(index, group) == wanted, "index[%" PRId64 "] is %.0f, not %" PRId64, group,
              get(index, group), wanted);
    }
    if (mask) {
        check_mask(mask, winners, groups);
    }
    if (mask != x) {
        CHECK(memcmp(fetched(x)->mirror, before, x->bytes) == 0, "x was written to");
    }
}

void check_is_max(tensor *x, uint32_t axes, tensor *mask, tensor *index) {
    int rank = x->array.ndim, listed = 0;
    int32_t list[ROWBIN_MAX_RANK] = {0};
    int64_t groups = 1;
    for (int axis = 0; axis < rank; axis++) {
        if (axes >> axis & 1) {
            int place = (int)random_between(0, listed);
            list[listed++] = list[place];
            list[place] = random_between(0, 1) ? axis : axis - rank;
        } else {
            groups *= x->shape[axis];
        }
    }
    winner *winners = test_memory(groups * sizeof *winners);
    for (int64_t i = 0; i < x->count; i++) {
        int64_t number[2] = {0, 0}, weight[2] = {1, 1}, rest = i; // the group, and the position
        for (int axis = rank - 1; axis >= 0; rest /= x->shape[axis--]) {
            number[axes >> axis & 1] += rest % x->shape[axis] * weight[axes >> axis & 1];
            weight[axes >> axis & 1] *= x->shape[axis];
        }
        challenge(&winners[number[0]], x, i, number[1]);
    }
    bool left_implied = listed == rank && random_between(0, 1);
    rowbin_is_max_args args = {.flags = listed == 0 ? ROWBIN_NO_AXES : 0,
                               .axes = list,
                               .axis_count = left_implied ? 0 : listed};
    run_and_compare(args, x, mask, index, winners, groups);
}

void check_segments(tensor *x, tensor *offsets, tensor *mask, tensor *index) {
    int64_t segments = offsets->count - 1;
    winner *winners = test_memory(segments * sizeof *winners);
    for (int64_t segment = 0; segment < segments; segment++) {
        int64_t end = (int64_t)get(offsets, segment + 1);
        for (int64_t i = (int64_t)get(offsets, segment); i < end; i++) {
            challenge(&winners[segment], x, i, i);
        }
    }
    rowbin_is_max_args args = {.flags = random_between(0, 1) ? ROWBIN_UNCHECKED : 0,
                               .offsets = sent(offsets)};
    run_and_compare(args, x, mask, index, winners, segments);
}

tensor *index_for(const tensor *x, uint32_t axes) {
    bool keeps_axes = random_between(0, 1);
    int64_t shape[ROWBIN_MAX_RANK];
    int rank = 0;
    for (int axis = 0; axis < x->array.ndim; axis++) {
        if (keeps_axes || !(axes >> axis & 1)) {
            shape[rank++] = axes >> axis & 1 ? 1 : x->shape[axis];
        }
    }
    rowbin_dtype dtype = random_between(0, 1) ? ROWBIN_INT32 : ROWBIN_INT64;
    return (random_between(0, 1) ? scattered_tensor : compact_tensor)(IN_CONTEXT, dtype, rank,
                                                                      shape);
}

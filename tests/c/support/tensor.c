#include "tests/c/support/tensor.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "tests/c/support/random.h"

enum { GUARD = 0xa5, GUARD_BYTES = 128 };

const rowbin_dtype EVERY_DTYPE[13] = {
    {ROWBIN_CODE_BOOL, 8, 1},    {ROWBIN_CODE_INT, 8, 1},    {ROWBIN_CODE_INT, 16, 1},
    {ROWBIN_CODE_INT, 32, 1},    {ROWBIN_CODE_INT, 64, 1},   {ROWBIN_CODE_UINT, 8, 1},
    {ROWBIN_CODE_UINT, 16, 1},   {ROWBIN_CODE_UINT, 32, 1},  {ROWBIN_CODE_UINT, 64, 1},
    {ROWBIN_CODE_BFLOAT, 16, 1}, {ROWBIN_CODE_FLOAT, 16, 1}, {ROWBIN_CODE_FLOAT, 32, 1},
    {ROWBIN_CODE_FLOAT, 64, 1}};

bool same_dtype(rowbin_dtype a, rowbin_dtype b) { return a.code == b.code && a.bits == b.bits; }

static void release_export(void *exported) { rowbin_release(exported); }

const rowbin_array *kept(rowbin_export *exported) {
    remember(exported, release_export);
    return &exported->array;
}

tensor *strided_tensor(place where, rowbin_dtype dtype, int rank, const int64_t *shape,
                       const int64_t *strides, int misalign) {
    tensor *t = test_memory(sizeof *t);
    int64_t before = misalign, after = 1, size = dtype.bits / 8;
    t->count = 1;
    for (int axis = 0; axis < rank; axis++) {
        t->shape[axis] = shape[axis];
        t->strides[axis] = strides[axis];
        t->count *= shape[axis];
        int64_t reach = shape[axis] > 0 ? llabs(strides[axis]) * (shape[axis] - 1) : 0;
        *(strides[axis] < 0 ? &before : &after) += reach;
    }
    t->bytes = (before + after) * size + 2 * GUARD_BYTES;
    void *mirror;
    CHECK(posix_memalign(&mirror, 64, t->bytes) == 0);
    t->mirror = memset(remember(mirror, free), GUARD, t->bytes);
    t->array = (rowbin_array){mirror,     {ROWBIN_DEVICE_CPU, 0},     rank, dtype, t->shape,
                              t->strides, GUARD_BYTES + before * size};
    if (where == IN_CONTEXT) {
        rowbin_export *memory;
        OK(api->allocate(context, &ROWBIN_UINT8, SHAPE((int64_t)t->bytes), &memory, &error));
        t->array.data = kept(memory)->data;
        t->array.device = context_memory;
    }
    return t;
}

tensor *compact_tensor(place where, rowbin_dtype dtype, int rank, const int64_t *shape) {
    int64_t strides[ROWBIN_MAX_RANK], step = 1;
    for (int axis = rank - 1; axis >= 0; axis--) {
        strides[axis] = step;
        step *= shape[axis];
    }
    return strided_tensor(where, dtype, rank, shape, strides, 0);
}

tensor *scattered_tensor(place where, rowbin_dtype dtype, int rank, const int64_t *shape) {
    int order[ROWBIN_MAX_RANK] = {0};
    for (int i = 0; i < rank; i++) {
        int j = (int)random_between(0, i);
        order[i] = order[j];
        order[j] = i;
    }
    int64_t strides[ROWBIN_MAX_RANK] = {0}, step = 1;
    for (int i = 0; i < rank; i++) {
        if (i < 4 && random_between(0, 3) == 0) {
            step += random_between(1, 3);
        }
        strides[order[i]] = random_between(0, 3) == 0 ? -step : step;
        step *= shape[order[i]] > 0 ? shape[order[i]] : 1;
    }
    return strided_tensor(where, dtype, rank, shape, strides, (int)random_between(0, 15));
}

static int64_t byte_position(const tensor *t, int64_t i) {
    int64_t offset = 0;
    for (int axis = t->array.ndim - 1; axis > 0; axis--) {
        offset += i % t->shape[axis] * t->strides[axis];
        i /= t->shape[axis];
    }
    return (int64_t)t->array.byte_offset + (offset + i * t->strides[0]) * (t->array.dtype.bits / 8);
}

void *element(const tensor *t, int64_t i) { return t->mirror + byte_position(t, i); }

// The 16-bit floats differ only in where the exponent ends.
static int fraction_bits(rowbin_dtype dtype) { return dtype.code == ROWBIN_CODE_BFLOAT ? 7 : 10; }

static double decode_short_float(unsigned bits, int fraction) {
    int top = 0x7fff >> fraction, exponent = (int)(bits >> fraction) & top;
    double part = ldexp(bits & ((1U << fraction) - 1), -fraction);
    double magnitude = exponent == top ? (part != 0 ? NAN : INFINITY)
                       : exponent == 0 ? ldexp(part, 1 - top / 2)
                                       : ldexp(1 + part, exponent - top / 2);
    return bits & 0x8000 ? -magnitude : magnitude;
}

static unsigned encode_short_float(double value, int fraction) {
    unsigned bits = isnan(value) ? 0x7fff : 0;
    for (unsigned bit = 0x4000; bit && !isnan(value); bit >>= 1) {
        if (decode_short_float(bits | bit, fraction) <= fabs(value)) {
            bits |= bit;
        }
    }
    return bits | (signbit(value) ? 0x8000 : 0);
}

double get(const tensor *t, int64_t i) {
    rowbin_dtype dtype = t->array.dtype;
    const void *at = element(t, i);
    uint64_t bits = 0;
    memcpy(&bits, at, dtype.bits / 8);
    switch (dtype.code) {
    case ROWBIN_CODE_BOOL: return bits != 0;
    case ROWBIN_CODE_UINT: return (double)bits;
    case ROWBIN_CODE_INT:
        return (double)((int64_t)(bits << (64 - dtype.bits)) >> (64 - dtype.bits));
    default:
        return dtype.bits == 64   ? *(const double *)at
               : dtype.bits == 32 ? *(const float *)at
                                  : decode_short_float(bits, fraction_bits(dtype));
    }
}

void set(tensor *t, int64_t i, double value) {
    rowbin_dtype dtype = t->array.dtype;
    uint64_t bits = 0;
    if (dtype.code == ROWBIN_CODE_BOOL) {
        bits = value != 0;
    } else if (dtype.code == ROWBIN_CODE_INT || dtype.code == ROWBIN_CODE_UINT) {
        bits = value < 0 ? (uint64_t)(int64_t)value : (uint64_t)value;
    } else if (dtype.bits == 64) {
        memcpy(&bits, &value, sizeof value);
    } else if (dtype.bits == 32) {
        memcpy(&bits, &(float){(float)value}, sizeof(float));
    } else {
        bits = encode_short_float(value, fraction_bits(dtype));
    }
    memcpy(element(t, i), &bits, dtype.bits / 8);
}

const rowbin_array *filled(tensor *t, const double *values) {
    for (int64_t i = 0; i < t->count; i++) {
        set(t, i, values[i]);
    }
    return sent(t);
}

const rowbin_array *sent(tensor *t) {
    if (t->array.data != t->mirror) {
        OK(api->copy(context, t->array.data, t->mirror, t->bytes, NULL, &error));
    }
    return &t->array;
}

tensor *fetched(tensor *t) {
    if (t->array.data != t->mirror) {
        OK(api->copy(context, t->mirror, t->array.data, t->bytes, NULL, &error));
    }
    uint8_t *guards = malloc(t->bytes);
    CHECK(guards);
    memcpy(guards, t->mirror, t->bytes);
    for (int64_t i = 0; i < t->count; i++) {
        memset(guards + byte_position(t, i), GUARD, t->array.dtype.bits / 8);
    }
    size_t intact = 0;
    while (intact < t->bytes && guards[intact] == GUARD) {
        intact++;
    }
    free(guards);
    CHECK(intact == t->bytes, "The guard at byte %" PRId64 " was overwritten",
          (int64_t)intact - (int64_t)t->array.byte_offset);
    return t;
}

tensor *copy_of(const rowbin_array *array) {
    CHECK(array && array->byte_offset == 0 && (uintptr_t)array->data % 64 == 0);
    tensor *t = strided_tensor(ON_HOST, array->dtype, array->ndim, array->shape, array->strides, 0);
    OK(api->copy(context, t->mirror + t->array.byte_offset, array->data,
                 t->count * (array->dtype.bits / 8), NULL, &error));
    return t;
}

void check_elements(const char *file, int line, const tensor *t, int64_t count,
                    const double *wanted) {
    if (t->count != count) {
        fail_test(file, line, "equal", " %" PRId64 " elements, not %" PRId64, t->count, count);
    }
    for (int64_t i = 0; i < count; i++) {
        if (get(t, i) != wanted[i] && !(isnan(get(t, i)) && isnan(wanted[i]))) {
            fail_test(file, line, "equal", " Element %" PRId64 " is %.17g, not %.17g", i, get(t, i),
                      wanted[i]);
        }
    }
}

// A histogram's default bound.
#include "kernels/histogram/histogram.h"

enum { GRAIN = 1 << 16, CACHED_VALUES = 4096, LANES = ROWBIN_MAX_CHANNELS };

typedef struct bound_search {
    rb_matrix values;
    rb_fault *fault;
    uint32_t largest[ROWBIN_MAX_CHANNELS];
} bound_search;

static void raise_to(uint32_t *shared, uint32_t value) {
    uint32_t seen = __atomic_load_n(shared, __ATOMIC_RELAXED);
    while (value > seen && !__atomic_compare_exchange_n(shared, &seen, value, true,
                                                        __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
    }
}

// Compact values are taken as rows of many lanes, which is vector code for any number of channels.
// Gives how many rows are done: none if a value is not finite.
static int64_t search_in_lanes(bound_search *search, int64_t begin, int64_t end) {
    const int64_t channels = search->values.columns, step = LANES / channels;
    const int64_t lanes = step * channels, rows = (end - begin) / step * step;
    const float *values = (const float *)search->values.data + begin * channels;
    int32_t largest[LANES] = {0};
    for (int64_t first = 0; first < rows * channels; first += lanes) {
        for (int64_t lane = 0; lane < lanes; lane++) {
            const int32_t bits = (int32_t)rb_float_bits(fabsf(values[first + lane]));
            largest[lane] = bits > largest[lane] ? bits : largest[lane];
        }
    }
    for (int64_t lane = 0; lane < lanes; lane++) {
        if (!rb_is_finite(rb_float_from_bits(largest[lane]))) {
            return 0;
        }
        raise_to(&search->largest[lane % channels], largest[lane]);
    }
    return rows;
}

// The rest a channel at a time, over few enough rows that the next channel finds them in the cache.
static void search_rows(void *job, int64_t begin, int64_t end, int worker) {
    bound_search *search = job;
    const rb_matrix values = search->values;
    const bool is_compact =
        values.row_stride == values.columns && (values.column_stride == 1 || values.columns == 1);
    if (is_compact && (end - begin) * values.columns >= CACHED_VALUES) {
        begin += search_in_lanes(search, begin, end);
    }
    const int64_t step = CACHED_VALUES / values.columns;
    for (; begin < end; begin += step) {
        for (int64_t channel = 0; channel < values.columns; channel++) {
            uint32_t largest = 0;
            for (int64_t row = begin; row < rb_min(begin + step, end); row++) {
                uint32_t bits = rb_magnitude_bits(values, row, channel, search->fault);
                largest = bits > largest ? bits : largest;
            }
            raise_to(&search->largest[channel], largest);
        }
    }
}

rowbin_status rb_find_bound(rb_call *call, rb_matrix values, float *bound, int64_t stride,
                            rb_fault *fault) {
    bound_search search = {.values = values, .fault = fault};
    RB_TRY(rb_parallel(call, values.rows, GRAIN / values.columns, search_rows, &search));
    for (int64_t channel = 0; channel < values.columns; channel++) {
        bound[channel * stride] = rb_float_from_bits(search.largest[channel]);
    }
    return ROWBIN_OK;
}

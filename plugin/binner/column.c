#include "plugin/binner/column.h"

int64_t rb_count_up_to(rb_keys keys, double bound) {
    int64_t low = 0, high = keys.count;
    while (low < high) {
        int64_t middle = (low + high) / 2;
        if (rb_value_at(keys, middle) <= bound) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

static rb_keys slice(rb_keys keys, int64_t begin, int64_t end) {
    return (rb_keys){(char *)keys.data + begin * keys.bytes, keys.bytes, end - begin};
}

rb_column rb_column_of(rb_keys keys, int64_t rows, bool others_are_nan) {
    int64_t first_zero = rb_count_up_to(keys, nextafter(-RB_ZERO_BOUND, -1));
    int64_t first_positive = rb_count_up_to(keys, RB_ZERO_BOUND);
    int64_t first_nan = rb_count_up_to(keys, INFINITY);
    int64_t others = rows - keys.count;
    return (rb_column){.negatives = slice(keys, 0, first_zero),
                       .positives = slice(keys, first_positive, first_nan),
                       .rows = rows,
                       .zeros = first_positive - first_zero + (others_are_nan ? 0 : others),
                       .nans = keys.count - first_nan + (others_are_nan ? others : 0)};
}

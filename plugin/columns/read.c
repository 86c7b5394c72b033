// An Arrow column's values as numbers and text.
#include <stdio.h>
#include <stdlib.h>

#include "plugin/columns/column.h"

typedef struct text_view {
    int32_t length, prefix, buffer, offset; // short text lies in the last three
} text_view;

static bool find_viewed_text(const rb_values *values, int64_t i, rb_span *text) {
    text_view view;
    const char *at = values->data + (values->first + i) * sizeof view;
    memcpy(&view, at, sizeof view);
    if (view.length >= 0 && view.length <= 12) {
        *text = (rb_span){at + 4, at + 4 + view.length};
        return true;
    }
    if (view.length < 0 || view.offset < 0 || view.buffer < 0 ||
        view.buffer >= values->text_count) {
        return false;
    }
    int64_t size;
    const char *sizes = values->texts[values->text_count], *buffer = values->texts[view.buffer];
    memcpy(&size, sizes + view.buffer * sizeof size, sizeof size);
    if (!buffer || (int64_t)view.offset + view.length > size) {
        return false;
    }
    *text = (rb_span){buffer + view.offset, buffer + view.offset + view.length};
    return true;
}

int rb_text_at(const rb_values *values, int64_t i, rb_span *text) {
    const bool is_valid = rb_bit_at(values->valid, i);
    if (values->storage == RB_TEXT_VIEWS) {
        return !is_valid ? RB_NULL : find_viewed_text(values, i, text) ? 0 : RB_BROKEN;
    }
    const int64_t begin = rb_integer_at(values, i), end = rb_integer_at(values, i + 1);
    if (begin < values->text_range.begin || begin > end || end > values->text_range.end) {
        return RB_BROKEN;
    }
    const char *bytes = values->texts[0];
    *text = begin == end ? rb_span_of("") : (rb_span){bytes + begin, bytes + end};
    return is_valid ? 0 : RB_NULL;
}

// As its digits would be read. `limbs` are its size, lowest first, and are used up.
static rb_number read_digits(uint64_t limbs[4], bool is_negative, int64_t scale) {
    enum { DIGITS = 78 };
    char text[1 + DIGITS + 24];
    char *first = text + 1 + DIGITS, *end = first;
    do {
        unsigned __int128 rest = 0;
        for (int i = 3; i >= 0; i--) {
            rest = rest << 64 | limbs[i];
            limbs[i] = (uint64_t)(rest / 10);
            rest %= 10;
        }
        if (rest == 0 && first == end && scale > 0) { // so that 1.00 is the whole number 1
            scale--;
        } else {
            *--first = (char)('0' + rest);
        }
    } while (limbs[0] | limbs[1] | limbs[2] | limbs[3] || first == end);
    *--first = is_negative ? '-' : '+';
    end += scale ? snprintf(end, 24, "e%" PRId64, -scale) : 0;
    rb_number number = {NAN, 0};
    rb_read_name((rb_span){first, end}, &number);
    return number;
}

static rb_number decimal_at(const rb_values *values, int64_t i) {
    static const double POWERS[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                    1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                    1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    const char *at = values->data + (values->first + i) * values->bytes;
    const bool is_negative = at[values->bytes - 1] & 0x80;
    uint64_t limbs[4];
    memset(limbs, is_negative ? 0xff : 0, sizeof limbs);
    memcpy(limbs, at, values->bytes);
    for (int limb = 0, carry = 1; is_negative && limb < 4; limb++) {
        limbs[limb] = ~limbs[limb] + carry;
        carry &= limbs[limb] == 0;
    }
    if (!(limbs[0] >> 53 | limbs[1] | limbs[2] | limbs[3]) && values->scale >= 0 &&
        values->scale < (int64_t)RB_COUNT(POWERS)) { // both are exact, so only the quotient rounds
        return rb_number_of((is_negative ? -1.0 : 1.0) * (double)limbs[0] / POWERS[values->scale]);
    }
    return read_digits(limbs, is_negative, values->scale);
}

RB_INLINE double plain_at(const char *data, rb_dtype dtype, int64_t i) {
    float narrow;
    double wide;
    const int bytes = rb_dtype_bytes(dtype);
    if (dtype == RB_FLOAT32) {
        return memcpy(&narrow, data + i * bytes, sizeof narrow), narrow;
    }
    if (dtype == RB_FLOAT64) {
        return memcpy(&wide, data + i * bytes, sizeof wide), wide;
    }
    const int64_t bits =
        rb_integer_at(&(rb_values){.dtype = dtype, .bytes = bytes, .data = data}, i);
    return dtype == RB_FLOAT16  ? rb_widen_float16((uint16_t)bits)
           : dtype == RB_UINT64 ? (double)(uint64_t)bits
                                : (double)bits;
}

rb_number rb_number_at(const rb_values *values, int64_t i) {
    if (values->storage == RB_NULLS || !rb_bit_at(values->valid, i)) {
        return rb_number_of(NAN);
    }
    switch (values->storage) {
    case RB_BITS:
        return rb_number_of(
            rb_bit_at((rb_bitmap){(const uint8_t *)values->data, values->first}, i));
    case RB_DAYS: return rb_number_of((double)rb_integer_at(values, i) * 86400);
    case RB_TICKS: { // seconds and their fraction apart, so that every unit rounds alike
        const int64_t ticks = rb_integer_at(values, i), seconds = ticks / values->scale;
        return rb_number_of((double)seconds +
                            (double)(ticks % values->scale) / (double)values->scale);
    }
    case RB_DECIMALS: return decimal_at(values, i);
    default: break;
    }
    if (rb_is_float(values->dtype)) {
        return rb_number_of(plain_at(values->data, values->dtype, values->first + i));
    }
    const int64_t bits = rb_integer_at(values, i);
    return values->dtype == RB_UINT64 ? rb_whole_number((uint64_t)bits) : rb_whole_number(bits);
}

RB_INLINE void convert_as(const rb_values *values, rb_dtype dtype, int64_t first, int64_t count,
                          bool is_wide, void *restrict to) {
    const char *data = values->data + (values->first + first) * rb_dtype_bytes(dtype);
    if (dtype == (is_wide ? RB_FLOAT64 : RB_FLOAT32)) {
        memcpy(to, data, count * rb_dtype_bytes(dtype));
        return;
    }
    for (int64_t i = 0; is_wide && i < count; i++) {
        ((double *)to)[i] = plain_at(data, dtype, i);
    }
    for (int64_t i = 0; !is_wide && i < count; i++) {
        ((float *)to)[i] = (float)plain_at(data, dtype, i);
    }
}

static void convert(const rb_values *values, int64_t first, int64_t count, bool is_wide, void *to) {
    switch (values->dtype) {
    case RB_FLOAT64: convert_as(values, RB_FLOAT64, first, count, is_wide, to); break;
    case RB_FLOAT32: convert_as(values, RB_FLOAT32, first, count, is_wide, to); break;
    case RB_INT64: convert_as(values, RB_INT64, first, count, is_wide, to); break;
    case RB_INT32: convert_as(values, RB_INT32, first, count, is_wide, to); break;
    case RB_INT16: convert_as(values, RB_INT16, first, count, is_wide, to); break;
    case RB_INT8: convert_as(values, RB_INT8, first, count, is_wide, to); break;
    case RB_UINT8: convert_as(values, RB_UINT8, first, count, is_wide, to); break;
    default: convert_as(values, values->dtype, first, count, is_wide, to); break;
    }
}

// Sampled rows lie in a cache line each, which is asked for so many rows before it is read. It goes
// to the second level, which can wait for more lines at once than the first.
enum { ROWS_AHEAD = 96 };

RB_INLINE void prefetch_row(const rb_arrow_column *column, int64_t row) {
    const rb_values *values = column->is_coded ? &column->codes : &column->values;
    if (values->storage >= RB_PLAIN) {
        __builtin_prefetch(values->data + (values->first + row) * values->bytes, 0, 2);
    }
}

static void blank_nulls(rb_bitmap valid, int64_t first, int64_t count, bool is_wide, void *to) {
    const int64_t begin = valid.first + first, end = begin + count;
    for (int64_t byte = begin >> 3; valid.bits && byte * 8 < end; byte++) {
        for (unsigned nulls = (uint8_t)~valid.bits[byte]; nulls; nulls &= nulls - 1) {
            const int64_t at = byte * 8 + __builtin_ctz(nulls);
            if (at >= begin && at < end) {
                rb_put_real(to, is_wide, at - begin, NAN);
            }
        }
    }
}

int64_t rb_read_numbers(const rb_arrow_column *column, int64_t first, int64_t step, int64_t count,
                        bool is_wide, void *to) {
    if (step == 1 && !column->is_coded && column->values.storage == RB_PLAIN) {
        convert(&column->values, first, count, is_wide, to);
        blank_nulls(column->values.valid, first, count, is_wide, to);
        blank_nulls(column->valid_rows, first, count, is_wide, to);
        return -1;
    }
    for (int64_t i = 0; i < count; i++) {
        prefetch_row(column, first + rb_min(i + ROWS_AHEAD, count - 1) * step);
        const int64_t at = rb_locate_value(column, first + i * step);
        if (at == RB_BROKEN) {
            return first + i * step;
        }
        rb_put_real(to, is_wide, i, at == RB_NULL ? NAN : rb_number_at(&column->values, at).value);
    }
    return -1;
}

RB_INLINE void pick_as(const rb_arrow_column column, rb_dtype dtype, const rb_pick *picks,
                       int64_t count, bool is_wide, void *to, int64_t first_place) {
    for (int64_t i = 0; i < count; i++) {
        const rb_pick *pick = &picks[i];
        const rb_values *values = &column.values;
        prefetch_row(&column, picks[rb_min(i + ROWS_AHEAD, count - 1)].row);
        const double value = values->storage == RB_PLAIN
                                 ? plain_at(values->data, dtype, values->first + pick->row)
                                 : rb_number_at(values, pick->row).value;
        const bool is_valid =
            rb_bit_at(column.valid_rows, pick->row) && rb_bit_at(values->valid, pick->row);
        rb_put_real(to, is_wide, pick->place - first_place, is_valid ? value : NAN);
    }
}

void rb_pick_numbers(const rb_arrow_column *column, const rb_pick *picks, int64_t count,
                     bool is_wide, void *to, int64_t first_place) {
    switch (column->values.dtype) {
    case RB_FLOAT64: pick_as(*column, RB_FLOAT64, picks, count, is_wide, to, first_place); break;
    case RB_FLOAT32: pick_as(*column, RB_FLOAT32, picks, count, is_wide, to, first_place); break;
    default: pick_as(*column, column->values.dtype, picks, count, is_wide, to, first_place); break;
    }
}

bool rb_has_values(const rb_arrow_column *column, int64_t rows) {
    const rb_values *values = &column->values;
    for (int64_t row = 0; values->storage != RB_NULLS && row < rows; row++) {
        const int64_t at = rb_locate_value(column, row);
        if (at >= 0 && (rb_holds_text(column) ? rb_bit_at(values->valid, at)
                                              : !isnan(rb_number_at(values, at).value))) {
            return true;
        }
    }
    return false;
}

rowbin_status rb_refuse_row(const rb_arrow_column *column, int64_t row, rowbin_error *error) {
    RB_REQUIRE(error, rb_locate_value(column, row) != RB_BROKEN,
               "column %s has index %" PRId64 " in row %" PRId64 ", but its dictionary has %" PRId64
               " values",
               RB_QUOTED(column->name), rb_integer_at(&column->codes, row), column->first_row + row,
               column->values.length);
    return RB_FAIL(error, ROWBIN_BAD_ARGUMENT,
                   "column %s has text in row %" PRId64
                   " whose offsets fall, or lead out of its buffer",
                   RB_QUOTED(column->name), column->first_row + row);
}

// One Arrow column of a batch, read where it lies. Its sizes are checked when it is opened, and
// each offset or index as it is used.
#pragma once

#include "kernels/arrays/dtype.h"
#include "kernels/names/characters.h"
#include "kernels/names/number.h"

typedef enum rb_storage {
    RB_NULLS,
    RB_BITS,
    RB_PLAIN,
    RB_DAYS,
    RB_TICKS,
    RB_DECIMALS,
    RB_TEXT_OFFSETS,
    RB_TEXT_VIEWS,
} rb_storage;

typedef struct rb_bitmap {
    const uint8_t *bits; // NULL means all ones
    int64_t first;
} rb_bitmap;

// An array with no dictionary.
typedef struct rb_values {
    rb_storage storage;
    rb_dtype dtype; // of plain numbers, days, ticks and offsets
    int bytes;
    int64_t scale; // ticks in a second, or digits after a decimal's point
    int64_t first, length;
    rb_bitmap valid;
    const char *data;
    const void *const *texts; // the buffers that offsets or views point into
    int64_t text_count;
    rb_range text_range; // that offsets span
} rb_values;

typedef struct rb_arrow_column {
    rb_span name;
    int64_t first_row; // of the batch in its table, for errors
    rb_bitmap valid_rows;
    bool is_coded;
    rb_values codes, values; // if it is coded, the indices and the dictionary
} rb_arrow_column;

// Checks what all arrays have in common, and gives the validity bitmap.
rowbin_status rb_check_arrow_array(const rowbin_arrow_array *array, int64_t least_buffers,
                                   const char *title, rb_bitmap *valid, rowbin_error *error);

// Child `c` of a batch whose own array has been checked.
rowbin_status rb_open_column(const rowbin_arrow_schema *schema, const rowbin_arrow_array *batch,
                             int64_t c, rb_arrow_column *column, rowbin_error *error);

static inline rb_span rb_child_name(const rowbin_arrow_schema *schema, int64_t c) {
    return rb_span_of(schema->children[c]->name ? schema->children[c]->name : "");
}

static inline bool rb_holds_text(const rb_arrow_column *column) {
    return column->values.storage >= RB_TEXT_OFFSETS;
}

// Whether float32 holds each of its numbers.
static inline bool rb_fits_float32(const rb_arrow_column *column) {
    const rb_values *values = &column->values;
    return values->storage < RB_PLAIN ||
           (values->storage == RB_PLAIN && (values->bytes <= 2 || values->dtype == RB_FLOAT32));
}

RB_INLINE bool rb_bit_at(rb_bitmap bitmap, int64_t i) {
    return !bitmap.bits || bitmap.bits[(bitmap.first + i) >> 3] >> ((bitmap.first + i) & 7) & 1;
}

// ---- Reading. No buffer need be aligned ---------------------------------------------------------

RB_INLINE int64_t rb_integer_at(const rb_values *values, int64_t i) {
    const char *at = values->data + (values->first + i) * values->bytes;
    union {
        int8_t i8;
        int16_t i16;
        int32_t i32;
        int64_t i64;
    } raw;
    switch (values->bytes) {
    case 1: return memcpy(&raw, at, 1), values->dtype == RB_INT8 ? raw.i8 : (uint8_t)raw.i8;
    case 2: return memcpy(&raw, at, 2), values->dtype == RB_INT16 ? raw.i16 : (uint16_t)raw.i16;
    case 4:
        return memcpy(&raw, at, 4),
               values->dtype == RB_INT32 ? raw.i32 : (int64_t)(uint32_t)raw.i32;
    default: return memcpy(&raw, at, 8), raw.i64;
    }
}

enum { RB_NULL = -1, RB_BROKEN = -2 };

// Where a row's value is among `values`, or one of those two.
RB_INLINE int64_t rb_locate_value(const rb_arrow_column *column, int64_t row) {
    if (!rb_bit_at(column->valid_rows, row)) {
        return RB_NULL;
    }
    if (!column->is_coded) {
        return row;
    }
    if (!rb_bit_at(column->codes.valid, row)) {
        return RB_NULL;
    }
    const int64_t code = rb_integer_at(&column->codes, row);
    return code >= 0 && code < column->values.length ? code : RB_BROKEN;
}

// Gives 0, RB_NULL or RB_BROKEN.
int rb_text_at(const rb_values *values, int64_t i, rb_span *text);

// A null is NaN, and times are seconds.
rb_number rb_number_at(const rb_values *values, int64_t i);

// Writes `count` rows that are `step` apart, as float64 or else float32. Gives the first broken
// row, or -1.
int64_t rb_read_numbers(const rb_arrow_column *column, int64_t first, int64_t step, int64_t count,
                        bool is_wide, void *to);

// A row of a batch, and its place in the sample. A later pick may take an earlier one's place.
typedef struct rb_pick {
    int32_t row, place;
} rb_pick;

// For a column that is neither coded nor text. `to` is the sample's column from `first_place` on.
void rb_pick_numbers(const rb_arrow_column *column, const rb_pick *picks, int64_t count,
                     bool is_wide, void *to, int64_t first_place);

// Whether any of the first `rows` is neither null nor NaN.
bool rb_has_values(const rb_arrow_column *column, int64_t rows);

// Words the error for a row that was found broken.
rowbin_status rb_refuse_row(const rb_arrow_column *column, int64_t row, rowbin_error *error);

RB_INLINE int rb_real_bytes(bool is_wide) { return is_wide ? sizeof(double) : sizeof(float); }

RB_INLINE void rb_put_real(void *to, bool is_wide, int64_t i, double value) {
    if (is_wide) {
        ((double *)to)[i] = value;
    } else {
        ((float *)to)[i] = (float)value;
    }
}

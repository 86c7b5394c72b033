// From Arrow's format strings and structs to a column that is safe to read.
#include <stdio.h>
#include <stdlib.h>

#include "plugin/columns/column.h"

#define MOST_ELEMENTS ((int64_t)1 << 48)

// A format that ends in a colon goes on with a time zone, which changes no instant.
static const struct format {
    const char *text;
    rb_storage storage;
    rb_dtype dtype;
    int64_t scale;
} FORMATS[] = {
    {"g", RB_PLAIN, RB_FLOAT64, 0},        {"f", RB_PLAIN, RB_FLOAT32, 0},
    {"e", RB_PLAIN, RB_FLOAT16, 0},        {"l", RB_PLAIN, RB_INT64, 0},
    {"i", RB_PLAIN, RB_INT32, 0},          {"s", RB_PLAIN, RB_INT16, 0},
    {"c", RB_PLAIN, RB_INT8, 0},           {"L", RB_PLAIN, RB_UINT64, 0},
    {"I", RB_PLAIN, RB_UINT32, 0},         {"S", RB_PLAIN, RB_UINT16, 0},
    {"C", RB_PLAIN, RB_UINT8, 0},          {"b", RB_BITS, RB_BOOL, 0},
    {"n", RB_NULLS, RB_BOOL, 0},           {"u", RB_TEXT_OFFSETS, RB_INT32, 0},
    {"U", RB_TEXT_OFFSETS, RB_INT64, 0},   {"vu", RB_TEXT_VIEWS, RB_INT32, 0},
    {"tdD", RB_DAYS, RB_INT32, 0},         {"tdm", RB_TICKS, RB_INT64, 1000},
    {"tts", RB_TICKS, RB_INT32, 1},        {"ttm", RB_TICKS, RB_INT32, 1000},
    {"ttu", RB_TICKS, RB_INT64, 1000000},  {"ttn", RB_TICKS, RB_INT64, 1000000000},
    {"tss:", RB_TICKS, RB_INT64, 1},       {"tsm:", RB_TICKS, RB_INT64, 1000},
    {"tsu:", RB_TICKS, RB_INT64, 1000000}, {"tsn:", RB_TICKS, RB_INT64, 1000000000},
    {"tDs", RB_TICKS, RB_INT64, 1},        {"tDm", RB_TICKS, RB_INT64, 1000},
    {"tDu", RB_TICKS, RB_INT64, 1000000},  {"tDn", RB_TICKS, RB_INT64, 1000000000},
};

// "d:PRECISION,SCALE", and then the bits unless they are 128.
static bool read_decimal_format(const char *format, rb_values *values) {
    char *end = strchr(format, ',');
    if (strncmp(format, "d:", 2) != 0 || !end) {
        return false;
    }
    const long scale = strtol(end + 1, &end, 10),
               bits = *end == ',' ? strtol(end + 1, &end, 10) : 128;
    *values = (rb_values){.storage = RB_DECIMALS, .bytes = (int)(bits / 8), .scale = scale};
    return !*end && scale > -1000 && scale < 1000 &&
           (bits == 32 || bits == 64 || bits == 128 || bits == 256);
}

static bool read_format(const char *format, rb_values *values) {
    for (const struct format *known = FORMATS; known < FORMATS + RB_COUNT(FORMATS); known++) {
        const size_t length = strlen(known->text);
        if (*format == *known->text && !strncmp(format, known->text, length) &&
            (!format[length] || format[length - 1] == ':')) {
            *values = (rb_values){.storage = known->storage,
                                  .dtype = known->dtype,
                                  .bytes = rb_dtype_bytes(known->dtype),
                                  .scale = known->scale};
            return true;
        }
    }
    return read_decimal_format(format, values);
}

rowbin_status rb_check_arrow_array(const rowbin_arrow_array *array, int64_t least_buffers,
                                   const char *title, rb_bitmap *valid, rowbin_error *error) {
    RB_REQUIRE(error, array && array->release, "%s is NULL or has been released", title);
    RB_REQUIRE(error,
               array->length >= 0 && array->length <= MOST_ELEMENTS && array->offset >= 0 &&
                   array->offset <= MOST_ELEMENTS,
               "%s has length %" PRId64 " and offset %" PRId64, title, array->length,
               array->offset);
    *valid = (rb_bitmap){NULL, array->offset};
    if (least_buffers == 0) {
        return ROWBIN_OK;
    }
    RB_REQUIRE(error, array->n_buffers >= least_buffers && array->buffers,
               "%s has %" PRId64 " buffers, but its type needs %" PRId64, title,
               array->buffers ? array->n_buffers : 0, least_buffers);
    RB_REQUIRE(error, array->null_count >= -1 && array->null_count <= array->length,
               "%s has %" PRId64 " nulls among %" PRId64 " values", title, array->null_count,
               array->length);
    RB_REQUIRE(error, array->null_count <= 0 || array->buffers[0],
               "%s has %" PRId64 " nulls, but no validity bitmap", title, array->null_count);
    valid->bits = array->null_count != 0 ? array->buffers[0] : NULL;
    return ROWBIN_OK;
}

// Arrow gives no buffer's size, except that the last offset is that of the text.
static rowbin_status open_text(const rowbin_arrow_array *array, const char *title,
                               rb_values *values, rowbin_error *error) {
    values->texts = array->buffers + 2;
    if (values->storage == RB_TEXT_VIEWS) {
        values->text_count = array->n_buffers - 3;
        RB_REQUIRE(error, values->text_count == 0 || values->texts[values->text_count],
                   "%s lacks the sizes of its text buffers", title);
        return ROWBIN_OK;
    }
    const rb_range range = {rb_integer_at(values, 0), rb_integer_at(values, values->length)};
    RB_REQUIRE(error, range.begin >= 0 && range.begin <= range.end && range.end <= MOST_ELEMENTS,
               "%s has offsets that run from %" PRId64 " to %" PRId64, title, range.begin,
               range.end);
    RB_REQUIRE(error, values->texts[0] || range.begin == range.end, "%s has offsets, but no text",
               title);
    values->text_range = range;
    return ROWBIN_OK;
}

static rowbin_status open_values(const rowbin_arrow_schema *schema, const rowbin_arrow_array *array,
                                 const char *title, rb_values *values, rowbin_error *error) {
    RB_REQUIRE(error, schema->format, "%s has no format", title);
    RB_REQUIRE_AS(ROWBIN_BAD_TYPE, error, read_format(schema->format, values),
                  "%s has the Arrow type %s, but must hold numbers, times, text or categories",
                  title, RB_QUOTED(rb_span_of(schema->format)));
    const bool is_text = values->storage >= RB_TEXT_OFFSETS;
    RB_TRY(rb_check_arrow_array(array, values->storage == RB_NULLS ? 0 : 2 + is_text, title,
                                &values->valid, error));
    values->first = array->offset;
    values->length = array->length;
    if (values->storage == RB_NULLS || values->length == 0) {
        return ROWBIN_OK;
    }
    values->data = array->buffers[1];
    RB_REQUIRE(error, values->data, "%s has %" PRId64 " values, but no buffer of them", title,
               values->length);
    return is_text ? open_text(array, title, values, error) : ROWBIN_OK;
}

static rowbin_status open_dictionary(const rowbin_arrow_schema *schema,
                                     const rowbin_arrow_array *array, const char *title,
                                     rb_arrow_column *column, rowbin_error *error) {
    const rb_values *codes = &column->codes;
    RB_REQUIRE_AS(ROWBIN_BAD_TYPE, error,
                  codes->storage == RB_PLAIN && rb_is_integer(codes->dtype) &&
                      !schema->dictionary->dictionary,
                  "%s must have integer indices into a dictionary of plain values", title);
    char its_title[sizeof(rb_quote) + 32];
    snprintf(its_title, sizeof its_title, "the dictionary of column %s", RB_QUOTED(column->name));
    return open_values(schema->dictionary, array->dictionary, its_title, &column->values, error);
}

rowbin_status rb_open_column(const rowbin_arrow_schema *schema, const rowbin_arrow_array *batch,
                             int64_t c, rb_arrow_column *column, rowbin_error *error) {
    const rowbin_arrow_schema *type = schema->children[c];
    const rowbin_arrow_array *array = batch->children[c];
    *column = (rb_arrow_column){.name = rb_child_name(schema, c), .is_coded = type->dictionary};
    char title[sizeof(rb_quote) + 8];
    stpcpy(stpcpy(title, "column "), RB_QUOTED(column->name));
    rb_values *own = column->is_coded ? &column->codes : &column->values;
    RB_TRY(open_values(type, array, title, own, error));
    RB_REQUIRE(error, own->length >= batch->offset + batch->length,
               "%s has %" PRId64 " values, but its batch needs %" PRId64, title, own->length,
               batch->offset + batch->length);
    own->first += batch->offset;
    own->valid.first += batch->offset;
    own->length = batch->length;
    return column->is_coded ? open_dictionary(type, array, title, column, error) : ROWBIN_OK;
}

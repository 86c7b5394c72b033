#include "plugin/binner/names.h"

#include "plugin/arguments.h"
#include "plugin/contents.h"
#include "plugin/view.h"

// The length of the UTF-8 character that starts `text`, or 0 if there is none.
static int character_length(const uint8_t *text, int64_t available) {
    static const uint32_t LEAST_OF_LENGTH[] = {0, 0, 0x80, 0x800, 0x10000};
    if (text[0] < 0x80) {
        return 1;
    }
    int length = __builtin_clz(~((uint32_t)text[0] << 24)); // the leading ones
    if (length < 2 || length > 4 || length > available) {
        return 0;
    }
    uint32_t code = text[0] & (0x7f >> length);
    for (int i = 1; i < length; i++) {
        if ((text[i] & 0xc0) != 0x80) {
            return 0;
        }
        code = code << 6 | (text[i] & 0x3f);
    }
    bool is_surrogate = code >= 0xd800 && code <= 0xdfff;
    return code >= LEAST_OF_LENGTH[length] && code <= 0x10ffff && !is_surrogate ? length : 0;
}

static rowbin_status check_text(rowbin_strings list, const char *kind, rowbin_error *error) {
    const uint8_t *bytes = (const uint8_t *)list.bytes;
    for (int64_t i = 0; bytes && i < list.count; i++) {
        for (int64_t at = list.offsets[i], length; at < list.offsets[i + 1]; at += length) {
            length = character_length(bytes + at, list.offsets[i + 1] - at);
            RB_REQUIRE(error, length > 0,
                       "%s name %" PRId64 " is not UTF-8: its byte %" PRId64 " is 0x%02x", kind, i,
                       at - list.offsets[i], bytes[at]);
        }
    }
    return ROWBIN_OK;
}

// Names are in host memory even where the call has a GPU.
static rowbin_status check_offsets(const int64_t *offsets, int64_t count, const char *name,
                                   int64_t total, rowbin_error *error) {
    rb_call on_host = {.error = error};
    return rb_check_offsets(&on_host, rb_vector_of(offsets, RB_INT64, count + 1), name, total);
}

static rowbin_status add_copy(rb_call *call, rowbin_binner *draft, rb_part part, const void *from,
                              int64_t length) {
    void *to;
    RB_TRY(rb_add_part(call, draft, part, length, &to));
    if (length > 0) {
        memcpy(to, from, draft->parts[part]->bytes);
    }
    return ROWBIN_OK;
}

static rowbin_status add_list(rb_call *call, rowbin_binner *draft, rb_part offsets_part,
                              rowbin_strings list, const char *kind) {
    rowbin_error *error = call->error;
    if (list.count == 0) {
        return ROWBIN_OK;
    }
    RB_REQUIRE(error, list.count > 0, "the count of %s names is %" PRId64, kind, list.count);
    RB_REQUIRE_WITHIN(error, "names", list.count, ROWBIN_MAX_SLOTS);
    RB_REQUIRE(error, list.offsets, "the offsets of the %s names are NULL", kind);
    int64_t bytes = rb_clamp(list.offsets[list.count], 0, RB_MAX_BYTES);
    RB_TRY(
        check_offsets(list.offsets, list.count, RB_PART_FORMATS[offsets_part].name, bytes, error));
    RB_REQUIRE(error, list.bytes || bytes == 0, "the bytes of the %s names are NULL", kind);
    RB_TRY(check_text(list, kind, error));
    RB_TRY(add_copy(call, draft, offsets_part, list.offsets, list.count + 1));
    return add_copy(call, draft, offsets_part + 1, list.bytes, bytes);
}

rowbin_status rb_add_names(rb_call *call, rowbin_binner *draft, const rowbin_names *given) {
    rowbin_error *error = call->error;
    rowbin_names names;
    RB_TRY(rb_read_sized(&names, sizeof names, given, "names", error));
    RB_TRY(rb_check_flags(names.flags, 0, error));
    RB_REQUIRE(error, names.columns.count == 0 || names.columns.count == draft->features,
               "there are %" PRId64 " column names for %" PRId64 " features", names.columns.count,
               draft->features);
    RB_TRY(add_list(call, draft, RB_COLUMN_NAME_OFFSETS, names.columns, "column"));
    RB_TRY(add_list(call, draft, RB_CLASS_NAME_OFFSETS, names.classes, "class"));
    RB_TRY(add_list(call, draft, RB_CATEGORY_NAME_OFFSETS, names.categories, "category"));
    if (names.first_category) {
        RB_TRY(check_offsets(names.first_category, draft->features, "first_category",
                             names.categories.count, error));
    }
    if (names.categories.count == 0) {
        return ROWBIN_OK;
    }
    RB_REQUIRE(error, names.first_category, "there are category names, but no first_category");
    return add_copy(call, draft, RB_FIRST_CATEGORY, names.first_category, draft->features + 1);
}

static rowbin_strings list_of(const rowbin_binner *binner, rb_part offsets_part) {
    return (rowbin_strings){rb_max(rb_part_length(binner, offsets_part) - 1, 0),
                            rb_part_data(binner, offsets_part),
                            rb_part_data(binner, offsets_part + 1)};
}

rowbin_names rb_names_of(const rowbin_binner *binner) {
    return (rowbin_names){.size = sizeof(rowbin_names),
                          .columns = list_of(binner, RB_COLUMN_NAME_OFFSETS),
                          .categories = list_of(binner, RB_CATEGORY_NAME_OFFSETS),
                          .first_category = rb_part_data(binner, RB_FIRST_CATEGORY),
                          .classes = list_of(binner, RB_CLASS_NAME_OFFSETS)};
}

rowbin_status rb_check_categories_are_named(const rowbin_binner *binner, rowbin_error *error) {
    const int64_t *first = rb_part_data(binner, RB_FIRST_CATEGORY);
    const int32_t *offsets = rb_part_data(binner, RB_FEATURE_OFFSETS);
    const uint8_t *is_categorical = rb_part_data(binner, RB_IS_CATEGORICAL);
    const double *categories = rb_part_data(binner, RB_EDGES);
    for (int64_t f = 0; first && f < binner->features; f++) {
        int64_t named = is_categorical[f] ? first[f + 1] - first[f] : 0;
        for (int32_t slot = offsets[f]; named > 0 && slot < offsets[f + 1]; slot++) {
            RB_REQUIRE(error, categories[slot] < (double)named,
                       "feature %" PRId64 " has category %.0f, but only %" PRId64 " category names",
                       f, categories[slot], named);
        }
    }
    return ROWBIN_OK;
}

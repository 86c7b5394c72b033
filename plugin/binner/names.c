#include "plugin/binner/names.h"

#include "kernels/call/text.h"
#include "plugin/arguments.h"
#include "plugin/contents.h"
#include "plugin/view.h"

static rowbin_status check_text(rowbin_strings list, const char *kind, rowbin_error *error) {
    iconv_t checker;
    RB_TRY(rb_open_utf8_checker(&checker, error));
    rowbin_status status = ROWBIN_OK;
    int64_t sound = list.bytes ? rb_utf8_length(checker, list.bytes, list.offsets[list.count]) : 0;
    for (int64_t i = 0; list.bytes && i < list.count && status == ROWBIN_OK; i++) {
        int64_t end = list.offsets[i + 1];
        if (end == sound || (end < sound && (list.bytes[end] & 0xC0) != 0x80)) {
            continue; // it ends between two sound characters
        }
        const char *name = list.bytes + list.offsets[i];
        int64_t bytes = end - list.offsets[i];
        int64_t good = rb_utf8_length(checker, name, bytes);
        if (good < bytes) {
            status = RB_FAIL(error, ROWBIN_BAD_ARGUMENT,
                             "%s name %" PRId64 " is not UTF-8: its byte %" PRId64 " is 0x%02x",
                             kind, i, good, (uint8_t)name[good]);
        }
    }
    iconv_close(checker);
    return status;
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

// Names are in host memory even where the call has a GPU.
static rowbin_status check_offsets(const int64_t *offsets, int64_t count, const char *name,
                                   int64_t total, rowbin_error *error) {
    rb_call on_host = {.error = error};
    return rb_check_offsets(&on_host, rb_vector_of(offsets, RB_INT64, count + 1), name, total);
}

static rowbin_strings list_of(const rowbin_binner *binner, rb_part offsets_part) {
    return (rowbin_strings){rb_max(rb_part_length(binner, offsets_part) - 1, 0),
                            rb_part_data(binner, offsets_part),
                            rb_part_data(binner, offsets_part + 1)};
}

// It is the copies that are checked, since the caller's memory may be rewritten.
static rowbin_status add_list(rb_call *call, rowbin_binner *draft, rb_part offsets_part,
                              rowbin_strings list, const char *kind) {
    rowbin_error *error = call->error;
    if (list.count == 0) {
        return ROWBIN_OK;
    }
    RB_REQUIRE(error, list.count > 0, "the count of %s names is %" PRId64, kind, list.count);
    RB_REQUIRE_WITHIN(error, "names", list.count, ROWBIN_MAX_SLOTS);
    RB_REQUIRE(error, list.offsets, "the offsets of the %s names are NULL", kind);
    RB_TRY(add_copy(call, draft, offsets_part, list.offsets, list.count + 1));
    const int64_t *offsets = rb_part_data(draft, offsets_part);
    int64_t bytes = rb_clamp(offsets[list.count], 0, RB_MAX_BYTES);
    RB_TRY(check_offsets(offsets, list.count, RB_PART_FORMATS[offsets_part].name, bytes, error));
    RB_REQUIRE(error, list.bytes || bytes == 0, "the bytes of the %s names are NULL", kind);
    RB_TRY(add_copy(call, draft, offsets_part + 1, list.bytes, bytes));
    return check_text(list_of(draft, offsets_part), kind, error);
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
    if (!names.first_category) {
        RB_REQUIRE(error, names.categories.count == 0,
                   "there are category names, but no first_category");
        return ROWBIN_OK;
    }
    RB_TRY(add_copy(call, draft, RB_FIRST_CATEGORY, names.first_category, draft->features + 1));
    RB_TRY(check_offsets(rb_part_data(draft, RB_FIRST_CATEGORY), draft->features, "first_category",
                         names.categories.count, error));
    if (names.categories.count == 0) {
        draft->parts[RB_FIRST_CATEGORY] = NULL;
    }
    return ROWBIN_OK;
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

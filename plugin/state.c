#include "plugin/state.h"

#include <stdlib.h>
#include <string.h>

#include "plugin/element.h"
#include "plugin/view.h"

enum { MOST_ARRAYS = 16 };

typedef struct lent_state {
    rowbin_state state;
    rowbin_named_array arrays[MOST_ARRAYS];
    rowbin_export *exports[MOST_ARRAYS];
} lent_state;

static void release_state(rowbin_state *state) {
    lent_state *lent = (lent_state *)state;
    for (int64_t i = 0; i < state->count; i++) {
        rowbin_release(lent->exports[i]);
    }
    free(lent);
}

static rowbin_status add_entry(lent_state *lent, const rb_state_entry *entry, rowbin_error *error) {
    int64_t i = lent->state.count;
    RB_REQUIRE_WITHIN(error, "arrays of state", i + 1, MOST_ARRAYS);
    RB_TRY(rb_export(entry->buffer, entry->dtype, entry->rank, entry->shape, NULL,
                     &lent->exports[i], error));
    lent->arrays[i] = (rowbin_named_array){entry->name, lent->exports[i]->array};
    lent->state.count++;
    return ROWBIN_OK;
}

rowbin_status rb_state_create(const rb_state_entry *entries, size_t count, rowbin_state **state,
                              rowbin_error *error) {
    RB_REQUIRE_GIVEN(error, state);
    lent_state *lent = malloc(sizeof *lent);
    RB_REQUIRE_ALLOCATED(error, lent, sizeof *lent);
    lent->state = (rowbin_state){.arrays = lent->arrays, .release = release_state};
    for (size_t i = 0; i < count; i++) {
        rowbin_status status = entries[i].buffer ? add_entry(lent, &entries[i], error) : ROWBIN_OK;
        if (status != ROWBIN_OK) {
            release_state(&lent->state);
            return status;
        }
    }
    *state = &lent->state;
    return ROWBIN_OK;
}

rowbin_status rb_state_number(rb_call *call, const char *name, int64_t value,
                              rb_state_entry *entry) {
    *entry = (rb_state_entry){.name = name, .dtype = RB_INT64};
    RB_TRY(rb_host_buffer_create(call, sizeof value, &entry->buffer));
    *(int64_t *)entry->buffer->data = value;
    return ROWBIN_OK;
}

rowbin_status rb_saved_open(rb_call *call, const rowbin_named_array *arrays, int64_t count,
                            const char *version_name, int64_t newest, rb_saved *saved) {
    RB_REQUIRE(call->error, count >= 0, "count is %" PRId64 ", but must not be negative", count);
    RB_REQUIRE(call->error, arrays || count == 0, "arrays is NULL");
    for (int64_t i = 0; i < count; i++) {
        RB_REQUIRE(call->error, arrays[i].name, "arrays[%" PRId64 "].name is NULL", i);
    }
    *saved = (rb_saved){arrays, count};
    int64_t version;
    RB_TRY(rb_saved_number(call, *saved, version_name, &version));
    RB_REQUIRE(call->error, version >= 1, "%s is %" PRId64 ", but versions start at 1",
               version_name, version);
    RB_REQUIRE_AS(ROWBIN_UNSUPPORTED, call->error, version <= newest,
                  "%s is %" PRId64 ", but rowbin " ROWBIN_RELEASE " reads up to version %" PRId64
                  ": upgrade rowbin",
                  version_name, version, newest);
    return ROWBIN_OK;
}

const rowbin_array *rb_saved_find(rb_saved saved, const char *name) {
    for (int64_t i = 0; i < saved.count; i++) {
        if (strcmp(saved.arrays[i].name, name) == 0) {
            return &saved.arrays[i].array;
        }
    }
    return NULL;
}

rowbin_status rb_saved_require(rb_saved saved, const char *name, const rowbin_array **array,
                               rowbin_error *error) {
    *array = rb_saved_find(saved, name);
    RB_REQUIRE(error, *array, "the state has no array named %s", name);
    return ROWBIN_OK;
}

rowbin_status rb_saved_number(rb_call *call, rb_saved saved, const char *name, int64_t *value) {
    const rowbin_array *array;
    rb_view view;
    RB_TRY(rb_saved_require(saved, name, &array, call->error));
    RB_TRY(rb_ingest_view(call, array, name, &view));
    RB_TRY(rb_require_integers(&view, call->error));
    RB_REQUIRE(call->error, view.count == 1, "%s has shape %s, but must hold one number", name,
               rb_shape_text(&view).text);
    rb_element element;
    RB_TRY(rb_fetch(call, rb_view_vector(&view), 0, &element));
    *value = element.integer;
    return ROWBIN_OK;
}

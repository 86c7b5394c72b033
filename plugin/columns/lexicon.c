#include "plugin/columns/lexicon.h"

#include "plugin/slots.h"

static void destroy_lexicon(rb_memo *memo) {
    rb_lexicon *lexicon = (rb_lexicon *)memo;
    for (int64_t f = 0; f < lexicon->features; f++) {
        if (lexicon->categories[f]) {
            rb_name_index_free(lexicon->categories[f]);
            free(lexicon->categories[f]);
        }
    }
    rb_name_index_free(&lexicon->columns);
    free(lexicon->categories);
    free(lexicon);
}

static rowbin_status fill_lexicon(rb_call *call, const rowbin_binner *binner, rb_lexicon *lexicon) {
    rowbin_binner_info info = {.size = sizeof info};
    RB_TRY(rb_binner_get_info(binner, &info, call->error));
    RB_TRY(rb_index_names(&lexicon->columns, info.names->columns, &call->watch, call->error));
    lexicon->categories = calloc(info.features, sizeof(rb_name_index *));
    RB_REQUIRE_ALLOCATED(call->error, lexicon->categories, info.features * sizeof(void *));
    lexicon->features = info.features;
    for (int64_t f = 0; f < info.features; f++) {
        if (info.is_categorical[f]) {
            lexicon->categories[f] = calloc(1, sizeof(rb_name_index));
            RB_REQUIRE_ALLOCATED(call->error, lexicon->categories[f], sizeof(rb_name_index));
            RB_TRY(
                rb_index_categories(lexicon->categories[f], &info, f, &call->watch, call->error));
        }
    }
    return ROWBIN_OK;
}

rowbin_status rb_get_lexicon(rb_call *call, const rowbin_binner *binner,
                             const rb_lexicon **lexicon) {
    const rb_memo memo = {RB_LEXICON, {ROWBIN_DEVICE_CPU, 0}, .destroy = destroy_lexicon};
    *lexicon = rb_recall(binner, &memo);
    if (*lexicon) {
        return ROWBIN_OK;
    }
    rb_lexicon *made = calloc(1, sizeof *made);
    RB_REQUIRE_ALLOCATED(call->error, made, sizeof *made);
    made->memo = memo;
    const rowbin_status status = fill_lexicon(call, binner, made);
    if (status != ROWBIN_OK) {
        destroy_lexicon(&made->memo);
        return status;
    }
    rb_leave_memo(binner, &made->memo);
    *lexicon = made;
    return ROWBIN_OK;
}

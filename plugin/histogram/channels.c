#include "plugin/histogram/channels.h"

#include <stdio.h>

// Any two arrays of one stride are the columns of a matrix, however far apart. Whether more are
// would depend on their addresses, which a size query does not have.
static bool are_a_matrix(const rb_channel_list *channels) {
    return channels->count == 1 ||
           (channels->count == 2 && channels->each[0].stride == channels->each[1].stride);
}

static rb_view view_of(const rb_channel_list *channels, int64_t i) {
    const struct rb_channel *channel = &channels->each[i];
    return (rb_view){channel->name,
                     channel->data,
                     RB_FLOAT32,
                     .rank = 1,
                     .count = channels->rows,
                     .shape = {channels->rows},
                     .strides = {channel->stride}};
}

rowbin_status rb_input_channels(rb_plan *plan, const rowbin_array *const *arrays, int64_t count,
                                int64_t rows, rb_channel_list *channels) {
    RB_REQUIRE(plan->error, arrays, "channels is NULL, but channel_count is %" PRId64, count);
    RB_REQUIRE(plan->error, count > 0, "channel_count is %" PRId64 ", but must be at least 1",
               count);
    RB_REQUIRE_WITHIN(plan->error, "channels", count, ROWBIN_MAX_CHANNELS);
    channels->count = (int)count;
    channels->rows = rows;
    channels->copy = NULL;
    for (int i = 0; i < count; i++) {
        struct rb_channel *channel = &channels->each[i];
        snprintf(channel->name, sizeof channel->name, "channels[%d]", (uint8_t)i);
        rb_view view;
        RB_TRY(rb_input(plan, arrays[i], channel->name, RB_FORM(RB_ONLY(RB_FLOAT32), rows), &view));
        channel->data = view.data;
        channel->stride = view.strides[0];
    }
    if (!are_a_matrix(channels)) {
        RB_RESERVE(plan, count * rows, &channels->copy);
    }
    return ROWBIN_OK;
}

rowbin_status rb_join_channels(rb_call *call, const rb_channel_list *channels, rb_matrix *values) {
    const int64_t rows = channels->rows, count = channels->count;
    if (!channels->copy) {
        const struct rb_channel *first = channels->each, *last = &channels->each[count - 1];
        const int64_t apart = (intptr_t)last->data - (intptr_t)first->data;
        *values = (rb_matrix){first->data,
                              RB_FLOAT32,
                              false,
                              rows,
                              count,
                              first->stride,
                              apart / (int64_t)sizeof(float)};
        return ROWBIN_OK;
    }
    for (int64_t i = 0; i < count; i++) {
        const rb_view view = view_of(channels, i);
        RB_TRY(rb_copy_channel(call, rb_view_matrix(&view), channels->copy + i * rows));
    }
    *values = (rb_matrix){channels->copy, RB_FLOAT32, false, rows, count, 1, rows};
    return ROWBIN_OK;
}

rowbin_status rb_refuse_channels(rb_call *call, const rb_channel_list *channels, rb_vector bound,
                                 int64_t fault) {
    const rb_view view =
        view_of(channels, fault < RB_BAD_VALUE ? 0 : (fault - RB_BAD_VALUE) % ROWBIN_MAX_CHANNELS);
    return rb_refuse_values(call, &view, bound, fault);
}

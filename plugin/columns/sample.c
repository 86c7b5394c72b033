#include "plugin/columns/sample.h"

#include <stdlib.h>

#include "kernels/device/device.h"
#include "plugin/binner/options.h"
#include "plugin/buffer.h"
#include "plugin/columns/column.h"
#include "plugin/pieces.h"

rowbin_status rb_open_row_sample(rb_call *call, rb_row_sample *sample) {
    const int64_t total = sample->total_rows;
    sample->size = rb_sample_size(sample->options, total ? total : ROWBIN_MAX_ROWS);
    if (sample->size >= total) {
        return ROWBIN_OK;
    }
    RB_TRY(RB_HOST_SCRATCH(call, sample->size, &sample->drawn));
    return rb_draw_rows(call, sample->options->seed, total, sample->size, sample->drawn);
}

static rowbin_status make_room(rb_call *call, rb_row_sample *sample, int64_t count, bool is_wide) {
    if (count <= sample->capacity && is_wide == sample->is_wide) {
        return ROWBIN_OK;
    }
    rb_row_sample next = *sample;
    next.is_wide = is_wide;
    next.capacity = sample->total_rows ? sample->size : rb_min(4 * count, sample->size);
    RB_TRY(rb_host_allocate(next.capacity * next.features * rb_real_bytes(is_wide), &next.data,
                            call->error));
    const rb_dtype dtype = sample->is_wide ? RB_FLOAT64 : RB_FLOAT32;
    for (int64_t f = 0; sample->count > 0 && f < next.features && !rb_is_stopped(&call->watch);
         f++) {
        const void *from = rb_sample_column(sample, f);
        void *to = rb_sample_column(&next, f);
        for (int64_t i = 0; i < sample->count; i++) {
            rb_put_real(to, is_wide, i, rb_load_real(from, dtype, i));
        }
    }
    free(sample->data);
    *sample = next;
    return rb_check_stop(call);
}

static rb_pick pick_of(int64_t row, int64_t place) {
    return (rb_pick){(int32_t)row, (int32_t)place};
}

rowbin_status rb_pick_rows(rb_call *call, rb_row_sample *sample, int64_t first_row,
                           bool needs_float64, rb_range *rows, rb_pick *picks, int64_t *count) {
    int64_t kept = sample->count, picked = 0;
    if (sample->drawn) {
        for (; kept < sample->size && sample->drawn[kept] - first_row < rows->end &&
               picked < RB_MOST_PICKS;
             kept++) {
            picks[picked++] = pick_of(sample->drawn[kept] - first_row, kept);
        }
    } else {
        for (int64_t row = rows->begin; row < rows->end && picked < RB_MOST_PICKS; row++) {
            RB_TRY(rb_check_stop_at(call, row));
            int64_t place =
                rb_reservoir_place(sample->options->seed, first_row + row, sample->size);
            picks[picked] = pick_of(row, place);
            picked += place >= 0;
        }
        kept = rb_min(kept + picked, sample->size);
    }
    rows->end = picked == RB_MOST_PICKS ? picks[picked - 1].row + 1 : rows->end;
    *count = picked;
    RB_TRY(make_room(call, sample, rb_max(kept, 1), sample->is_wide || needs_float64));
    sample->count = kept;
    return ROWBIN_OK;
}

static int64_t bytes_of(const rb_row_sample *sample) {
    return sample->count * sample->features * rb_real_bytes(sample->is_wide);
}

bool rb_goes_up_whole(const rb_call *call, const rb_row_sample *sample) {
    return rb_uploads(call->device) && bytes_of(sample) <= call->device->piece_bytes;
}

typedef struct picking {
    const rb_row_sample *sample;
    const rb_arrow_column *columns;
    const rb_pick *picks;
} picking;

static void pick_piece(void *job, void *piece, size_t offset, size_t piece_bytes) {
    const picking *picking = job;
    const int64_t rows = picking->sample->count, bytes = rb_real_bytes(picking->sample->is_wide);
    const int64_t begin = (int64_t)offset / bytes, end = begin + (int64_t)piece_bytes / bytes;
    for (int64_t at = begin, run; at < end; at += run) {
        const int64_t place = at % rows;
        run = rb_min(rows - place, end - at);
        rb_pick_numbers(&picking->columns[at / rows], picking->picks + place, run,
                        picking->sample->is_wide, (char *)piece + (at - begin) * bytes, place);
    }
}

rowbin_status rb_upload_picks(rb_call *call, rb_row_sample *sample, const rb_arrow_column *columns,
                              const rb_pick *picks) {
    free(sample->data);
    sample->data = NULL;
    RB_TRY(rb_scratch(call, bytes_of(sample), &sample->uploaded));
    return rb_upload(call, sample->uploaded, bytes_of(sample), pick_piece,
                     &(picking){sample, columns, picks});
}

// A sample that is one piece goes up at once, so that the fit can use its host memory again.
rowbin_status rb_finish_row_sample(rb_call *call, rb_row_sample *sample, rb_matrix *matrix) {
    *matrix = (rb_matrix){sample->uploaded ? sample->uploaded : sample->data,
                          sample->is_wide ? RB_FLOAT64 : RB_FLOAT32,
                          rb_uploads(call->device) && !sample->uploaded,
                          sample->count,
                          sample->features,
                          1,
                          sample->capacity};
    if (sample->uploaded || !rb_goes_up_whole(call, sample)) {
        return ROWBIN_OK;
    }
    rb_pieces pieces = rb_pieces_of_matrix(*matrix);
    if (rb_next_piece(call, &pieces)) {
        *matrix = pieces.piece.dense;
        free(sample->data);
        sample->data = NULL;
    }
    return pieces.status;
}

// Values that keep their form are copied where they are. Others are rewritten by the host.
#include "plugin/bins/concatenate.h"

#include "kernels/device/device.h"
#include "plugin/arguments.h"
#include "plugin/context.h"
#include "plugin/slots.h"

enum { PIECE_VALUES = 1 << 22, TASK_VALUES = 1 << 16 };

// Some rows of a part on their way to another form, all in host memory.
typedef struct rewriting {
    rb_row_wise from;
    int64_t first_row;
    int64_t *starts; // [rows + 1] in the new values
    bool is_sparse;
    int value_bytes;
    void *values;
} rewriting;

static rowbin_status view_features(rb_call *call, rb_row_wise *data) {
    RB_TRY(rb_host_view(call, data->feature_offsets, (data->features + 1) * sizeof(int32_t),
                        &data->feature_offsets));
    return rb_host_view(call, data->omitted_bins, data->features * sizeof(int32_t),
                        &data->omitted_bins);
}

static rowbin_status view_values(rb_call *call, rb_row_wise *data) {
    RB_TRY(view_features(call, data));
    return rb_host_view(call, data->values, data->value_count * data->value_bytes, &data->values);
}

static int64_t sparse_length(const rb_row_wise *from, int64_t row) {
    if (from->row_ptr) {
        const rb_range span = rb_row_span(from, row);
        return span.end - span.begin;
    }
    int64_t length = 0;
    for (int64_t f = 0; f < from->features; f++) {
        length += rb_stored_value(from, row * from->features + f) != from->omitted_bins[f];
    }
    return length;
}

static void measure_rows(void *rewriting, int64_t begin, int64_t end, int worker) {
    const struct rewriting job = *(const struct rewriting *)rewriting;
    for (int64_t i = begin; i < end; i++) {
        job.starts[i + 1] =
            job.is_sparse ? sparse_length(&job.from, job.first_row + i) : job.from.features;
    }
}

static void rewrite_dense_row(const rewriting *job, int64_t row, int64_t at) {
    const rb_row_wise *from = &job->from;
    for (int64_t f = 0; f < from->features; f++) {
        const int64_t bin = rb_stored_value(from, row * from->features + f);
        if (!job->is_sparse || bin != from->omitted_bins[f]) {
            rb_store_bits(job->values, job->value_bytes, at++,
                          job->is_sparse ? from->feature_offsets[f] + bin : bin);
        }
    }
}

static void rewrite_sparse_row(const rewriting *job, int64_t row, int64_t at) {
    const rb_row_wise *from = &job->from;
    rb_range span = rb_row_span(from, row);
    for (int64_t f = 0; !job->is_sparse && f < from->features; f++) {
        const bool is_stored = span.begin < span.end &&
                               rb_stored_value(from, span.begin) < from->feature_offsets[f + 1];
        rb_store_bits(job->values, job->value_bytes, at++,
                      is_stored ? rb_stored_value(from, span.begin++) - from->feature_offsets[f]
                                : from->omitted_bins[f]);
    }
    while (span.begin < span.end) {
        rb_store_bits(job->values, job->value_bytes, at++, rb_stored_value(from, span.begin++));
    }
}

static void rewrite_rows(void *rewriting, int64_t begin, int64_t end, int worker) {
    const struct rewriting job = *(const struct rewriting *)rewriting;
    for (int64_t i = begin; i < end; i++) {
        (job.from.row_ptr ? rewrite_sparse_row : rewrite_dense_row)(&job, job.first_row + i,
                                                                    job.starts[i]);
    }
}

static int64_t rows_holding(int64_t values, const rewriting *job) {
    const rb_row_wise *from = &job->from;
    return job->is_sparse ? rb_rows_holding(values, from->rows, from->value_count)
                          : rb_rows_holding(values, 1, from->features);
}

static rowbin_status measure_piece(rb_call *call, rewriting *job, int64_t rows) {
    RB_TRY(RB_HOST_SCRATCH(call, rows + 1, &job->starts));
    RB_TRY(rb_parallel(call, rows, rows_holding(TASK_VALUES, job), measure_rows, job));
    job->starts[0] = 0;
    for (int64_t i = 0; i < rows; i++) {
        job->starts[i + 1] += job->starts[i];
    }
    return ROWBIN_OK;
}

static rowbin_status put_values(rb_call *call, const rb_destination *to, const void *values,
                                int64_t count) {
    return count == 0 ? ROWBIN_OK
                      : rb_copy(call, (char *)to->values + to->values_before * to->value_bytes,
                                values, count * to->value_bytes);
}

static rowbin_status put_row_ends(rb_call *call, const rb_destination *to, const int64_t *starts,
                                  int64_t rows) {
    void *ends;
    RB_TRY(rb_host_scratch(call, rows * to->row_ptr_bytes, &ends));
    for (int64_t i = 0; i < rows; i++) {
        rb_store_bits(ends, to->row_ptr_bytes, i, to->values_before + starts[i + 1]);
    }
    return rb_copy(call, (char *)to->row_ptr + (to->rows_before + 1) * to->row_ptr_bytes, ends,
                   rows * to->row_ptr_bytes);
}

// Moves `to` past the part's rows, and writes what it has arrays for.
static rowbin_status walk_rows(rb_call *call, rewriting job, rb_destination *to, bool has_values) {
    const struct rb_held *mark = call->held;
    for (int64_t rows; job.first_row < job.from.rows; job.first_row += rows) {
        rows = rb_min(rows_holding(PIECE_VALUES, &job), job.from.rows - job.first_row);
        RB_TRY(measure_piece(call, &job, rows));
        if (!has_values) {
            RB_TRY(rb_host_scratch(call, job.starts[rows] * job.value_bytes, &job.values));
            RB_TRY(rb_parallel(call, rows, rows_holding(TASK_VALUES, &job), rewrite_rows, &job));
            RB_TRY(put_values(call, to, job.values, job.starts[rows]));
        }
        RB_TRY(to->row_ptr ? put_row_ends(call, to, job.starts, rows) : ROWBIN_OK);
        to->rows_before += rows;
        to->values_before += job.starts[rows];
        rb_call_release_to(call, mark);
    }
    return ROWBIN_OK;
}

static rowbin_status append(rb_call *call, rb_row_wise part, rb_destination *to) {
    const bool is_sparse = to->row_ptr;
    const bool keeps_form =
        is_sparse == (part.row_ptr != NULL) && part.value_bytes == to->value_bytes;
    RB_TRY(keeps_form ? put_values(call, to, part.values, part.value_count)
                      : view_values(call, &part));
    if (keeps_form && !is_sparse) {
        to->rows_before += part.rows;
        to->values_before += part.value_count;
        return ROWBIN_OK;
    }
    if (part.row_ptr) {
        RB_TRY(
            rb_host_view(call, part.row_ptr, (part.rows + 1) * part.row_ptr_bytes, &part.row_ptr));
    }
    return walk_rows(call,
                     (rewriting){part, .is_sparse = is_sparse, .value_bytes = to->value_bytes}, to,
                     keeps_form);
}

static void release_bins(rb_call *call, void *bins) { rb_bins_destroy(bins); }

rowbin_status rb_concatenate(rb_call *call, rb_bins_part *parts, int64_t count, rb_request wanted,
                             rowbin_bins *draft) {
    int64_t rows = 0, stored = 0;
    for (int64_t i = 0; i < count; i++) {
        rows += parts[i].bins->data.rows;
        stored += parts[i].stored;
        RB_REQUIRE_WITHIN(call->error, "rows", rows, ROWBIN_MAX_ROWS);
    }
    *draft = *parts[0].bins;
    const rb_row_wise first = draft->data;
    draft->data.rows = rows;
    RB_TRY(rb_fit_value_width(&first, &wanted, call->error));
    RB_TRY(rb_check_row_ptr_width(wanted, stored, call->error));
    draft->data = rb_plan_layout(draft->data, wanted, stored);
    if (count == 1 && draft->data.value_bytes == first.value_bytes &&
        draft->data.row_ptr_bytes == first.row_ptr_bytes) {
        return ROWBIN_OK;
    }
    rb_destination to;
    RB_TRY(rb_hold_buffer(call, draft->feature_offsets));
    RB_TRY(rb_hold_buffer(call, draft->omitted_bins));
    RB_TRY(rb_draft_rows(call, draft, &to));
    for (const struct rb_held *mark = call->held; count-- > 0; parts++) {
        rowbin_bins *part = parts->bins;
        if (parts->is_spent) {
            parts->bins = NULL;
            RB_TRY(rb_call_hold(call, release_bins, part));
        }
        RB_TRY(append(call, part->data, &to));
        rb_call_release_to(call, mark);
    }
    return rb_synchronize(call);
}

// ---- The slot -----------------------------------------------------------------------------------

// `features` is the first part, with those arrays in host memory.
static rowbin_status check_features(rb_call *call, const rb_row_wise *features, rb_row_wise part,
                                    int64_t i) {
    const size_t bytes = part.features * sizeof(int32_t);
    RB_REQUIRE(call->error, part.features == features->features,
               "parts[%" PRId64 "] has %" PRId64 " features, but parts[0] has %" PRId64, i,
               part.features, features->features);
    RB_TRY(view_features(call, &part));
    RB_REQUIRE(call->error,
               !memcmp(part.feature_offsets, features->feature_offsets, bytes + sizeof(int32_t)) &&
                   !memcmp(part.omitted_bins, features->omitted_bins, bytes),
               "parts[%" PRId64 "] has other feature offsets or omitted bins than parts[0]: bin "
               "all parts with one binner",
               i);
    return ROWBIN_OK;
}

static rowbin_status count_stored(rb_call *call, rb_row_wise part, int64_t *stored) {
    rb_destination nowhere = {.values_before = part.row_ptr ? part.value_count : 0};
    if (!part.row_ptr) {
        RB_TRY(view_values(call, &part));
        RB_TRY(walk_rows(call, (rewriting){part, .is_sparse = true}, &nowhere, true));
    }
    *stored = nowhere.values_before;
    return ROWBIN_OK;
}

// An absent entry that counts nowhere has no dense form.
static rowbin_status keep_absences(const rb_row_wise *features, rb_request *wanted,
                                   rowbin_error *error) {
    for (int64_t f = 0; f < features->features; f++) {
        if (features->omitted_bins[f] < 0) {
            RB_REQUIRE(error, wanted->layout != ROWBIN_LAYOUT_DENSE,
                       "feature %" PRId64 " has no omitted bin, so sparse rows cannot become dense",
                       f);
            wanted->layout = ROWBIN_LAYOUT_SPARSE;
        }
    }
    return ROWBIN_OK;
}

static rowbin_status concatenate(rb_call *call, const rowbin_bins *const *given, int64_t count,
                                 rb_request wanted, rowbin_bins **bins) {
    rb_bins_part *parts;
    rb_row_wise features = given[0]->data;
    RB_TRY(RB_HOST_SCRATCH(call, count, &parts));
    RB_TRY(view_features(call, &features));
    const struct rb_held *mark = call->held;
    bool has_sparse = false;
    for (int64_t i = 0; i < count; i++) {
        parts[i] = (rb_bins_part){.bins = (rowbin_bins *)given[i]};
        const rowbin_bins *part = parts[i].bins;
        RB_TRY(rb_require_owned(part, call->error));
        RB_REQUIRE_AS(ROWBIN_WRONG_DEVICE, call->error,
                      rb_same_memory(part->context->device.memory, call->device->memory),
                      "parts[%" PRId64 "] is on another device than parts[0]", i);
        RB_TRY(check_features(call, &features, part->data, i));
        if (wanted.layout != ROWBIN_LAYOUT_DENSE) {
            RB_TRY(count_stored(call, part->data, &parts[i].stored));
        }
        has_sparse |= part->data.row_ptr != NULL;
        rb_call_release_to(call, mark);
    }
    RB_TRY(has_sparse ? keep_absences(&features, &wanted, call->error) : ROWBIN_OK);
    rowbin_bins draft;
    RB_TRY(rb_concatenate(call, parts, count, wanted, &draft));
    return rb_publish_bins(given[0]->context, &draft, bins, call->error);
}

rowbin_status rb_bins_concatenate(const rowbin_bins *const *parts, int64_t count,
                                  const rowbin_transform_options *options, void *stream,
                                  rowbin_bins **bins, rowbin_error *error) {
    RB_REQUIRE_GIVEN(error, bins);
    RB_TRY(rb_check_parts(parts, count, error));
    RB_TRY(rb_require_owned(parts[0], error));
    rb_request wanted;
    RB_TRY(rb_read_request(options, &wanted, error));
    rb_call call;
    RB_TRY(rb_begin_ingest(&call, parts[0]->context, stream, error));
    return rb_call_end(&call, concatenate(&call, parts, count, wanted, bins));
}

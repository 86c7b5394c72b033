#include "plugin/columns/matched.h"

#include "kernels/device/device.h"
#include "plugin/columns/order.h"
#include "plugin/slots.h"

enum { UNKNOWN = -3, TASK_ENTRIES = 1 << 14, EXACT_IN_FLOAT32 = 1 << 24 };

// A category, RB_NULL, RB_BROKEN or UNKNOWN. With no index, nothing is known.
static int32_t category_at(const rb_arrow_column *column, const rb_name_index *index, int64_t i) {
    int64_t category;
    if (rb_holds_text(column)) {
        rb_span text;
        const int outcome = rb_text_at(&column->values, i, &text);
        if (outcome != 0 || !index) {
            return outcome ? outcome : RB_NULL;
        }
        category = (index->names.count ? rb_find_text : rb_find_text_or_number)(index, text);
    } else {
        const rb_number number = rb_number_at(&column->values, i);
        if (isnan(number.value)) {
            return RB_NULL;
        }
        category = rb_find_number(index, number);
    }
    return category < 0 ? UNKNOWN : (int32_t)category;
}

// Rows of the batch on their way into a column-major matrix.
typedef struct filling {
    const rb_matched *matched;
    int64_t first, step, count;
    bool is_wide, is_counted;
    char *to;
    int64_t stride;
    uint64_t broken; // the least feature << 32 | row that is
} filling;

// An id that has no bin stays itself, as it would in a matrix.
static double unknown_value(const rb_arrow_column *column, const rb_name_index *index, int64_t i) {
    return index->names.count || rb_holds_text(column) ? NAN
                                                       : rb_number_at(&column->values, i).value;
}

static void add_count(int64_t *counts, int64_t f, int64_t count) {
    if (counts) {
        __atomic_fetch_add(&counts[f], count, __ATOMIC_RELAXED);
    }
}

// As rb_read_numbers.
static int64_t read_categories(const filling *job, int64_t f, int64_t first, int64_t count,
                               void *to) {
    const rb_arrow_column column = job->matched->columns[f];
    const rb_name_index *index = job->matched->lexicon->categories[f];
    int32_t *memory = job->matched->memories[f];
    int64_t present = 0, unknown = 0;
    for (int64_t i = 0, row = first; i < count; i++, row += job->step) {
        const int64_t at = rb_locate_value(&column, row);
        int32_t category = at < 0   ? (int32_t)at
                           : memory ? __atomic_load_n(&memory[at], __ATOMIC_RELAXED)
                                    : RB_UNSEEN;
        if (category == RB_UNSEEN) {
            category = category_at(&column, index, at);
            if (memory) {
                __atomic_store_n(&memory[at], category, __ATOMIC_RELAXED);
            }
        }
        if (category == RB_BROKEN) {
            return row;
        }
        present += category != RB_NULL;
        unknown += category == UNKNOWN;
        rb_put_real(to, job->is_wide, i,
                    category >= 0         ? (double)category
                    : category == RB_NULL ? NAN
                                          : unknown_value(&column, index, at));
    }
    if (job->is_counted) {
        add_count(job->matched->batches->given.present_counts, f, present);
        add_count(job->matched->batches->given.unknown_counts, f, unknown);
    }
    return -1;
}

static void note_broken(filling *job, uint64_t place) {
    uint64_t least = __atomic_load_n(&job->broken, __ATOMIC_RELAXED);
    while (place < least && !__atomic_compare_exchange_n(&job->broken, &least, place, false,
                                                         __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
    }
}

// Entries are numbered column by column. `gap` is how many to skip in `to` between columns.
static void fill(filling *job, int64_t begin, int64_t end, char *to, int64_t gap) {
    const int bytes = rb_real_bytes(job->is_wide);
    for (int64_t at = begin, run; at < end; at += run) {
        const int64_t f = at / job->count, i = at % job->count, row = job->first + i * job->step;
        const rb_arrow_column *column = &job->matched->columns[f];
        run = rb_min(job->count - i, end - at);
        char *out = to + (at - begin + (f - begin / job->count) * gap) * bytes;
        const int64_t broken =
            job->matched->lexicon->categories[f] || rb_holds_text(column)
                ? read_categories(job, f, row, run, out)
                : rb_read_numbers(column, row, job->step, run, job->is_wide, out);
        if (broken >= 0) {
            note_broken(job, (uint64_t)f << 32 | (uint64_t)broken);
        }
    }
}

static void fill_in_place(void *filling, int64_t begin, int64_t end, int worker) {
    struct filling *job = filling;
    const int64_t offset = begin / job->count * job->stride + begin % job->count;
    fill(job, begin, end, job->to + offset * rb_real_bytes(job->is_wide), job->stride - job->count);
}

static void fill_upload(void *filling, void *piece, size_t offset, size_t piece_bytes) {
    struct filling *job = filling;
    const size_t bytes = rb_real_bytes(job->is_wide);
    fill(job, (int64_t)(offset / bytes), (int64_t)((offset + piece_bytes) / bytes), piece, 0);
}

static rowbin_status run_filling(rb_call *call, rb_matched *matched, filling job, bool uploads) {
    const int64_t entries = job.count * matched->x.features;
    job.matched = matched;
    job.broken = UINT64_MAX;
    job.is_counted = job.step == 1 && job.first == matched->counted_rows;
    RB_TRY(uploads
               ? rb_upload(call, job.to, entries * rb_real_bytes(job.is_wide), fill_upload, &job)
               : rb_parallel(call, entries, TASK_ENTRIES, fill_in_place, &job));
    matched->counted_rows += job.is_counted ? job.count : 0;
    return job.broken == UINT64_MAX ? ROWBIN_OK
                                    : rb_refuse_row(&matched->columns[job.broken >> 32],
                                                    (uint32_t)job.broken, call->error);
}

static rowbin_status make_rows(rb_call *call, rb_row_maker *maker, int64_t first, int64_t step,
                               int64_t count, void *to) {
    rb_matched *matched = (rb_matched *)maker;
    const filling job = {.first = first,
                         .step = step,
                         .count = count,
                         .is_wide = matched->x.dense.dtype == RB_FLOAT64,
                         .to = to,
                         .stride = count};
    return run_filling(call, matched, job, rb_uploads(call->device));
}

rowbin_status rb_write_matched(rb_call *call, rb_matched *matched, double *to, int64_t stride) {
    const filling job = {
        .step = 1, .count = matched->x.rows, .is_wide = true, .to = (char *)to, .stride = stride};
    return run_filling(call, matched, job, false);
}

rowbin_status rb_open_matched(rb_call *call, const rowbin_binner *binner,
                              const rowbin_columns *given, rb_matched *matched) {
    *matched = (rb_matched){.maker.make = make_rows, .binner = binner};
    RB_TRY(rb_open_batches(call, given, &matched->batches));
    int64_t *counts[] = {matched->batches->given.present_counts,
                         matched->batches->given.unknown_counts};
    for (size_t i = 0; i < RB_COUNT(counts); i++) {
        if (counts[i]) {
            memset(counts[i], 0, binner->features * sizeof(int64_t));
        }
    }
    return rb_get_lexicon(call, binner, &matched->lexicon);
}

// Plain numbers go by the name that frames give their type, such as Int64.
static const char *kind_of(const rb_arrow_column *column) {
    static const char *const PLAIN[] = {
        [RB_INT8] = "Int8",       [RB_INT16] = "Int16",    [RB_INT32] = "Int32",
        [RB_INT64] = "Int64",     [RB_UINT8] = "UInt8",    [RB_UINT16] = "UInt16",
        [RB_UINT32] = "UInt32",   [RB_UINT64] = "UInt64",  [RB_FLOAT16] = "Float16",
        [RB_FLOAT32] = "Float32", [RB_FLOAT64] = "Float64"};
    return column->values.storage == RB_PLAIN ? PLAIN[column->values.dtype]
           : rb_holds_text(column)            ? "text"
                                              : "numbers";
}

// A column with no values, and a feature that saw none, go with anything.
static rowbin_status check_kind(const rb_matched *matched, const rowbin_binner_info *binner,
                                int64_t f, rowbin_error *error) {
    const rb_arrow_column *column = &matched->columns[f];
    const rb_name_index *index = matched->lexicon->categories[f];
    const bool is_text = rb_holds_text(column);
    const bool fits =
        is_text ? index != NULL : !index || !index->names.count || rb_has_numbers(index);
    RB_REQUIRE_AS(ROWBIN_BAD_TYPE, error,
                  fits || rb_takes_anything(binner, f) ||
                      !rb_has_values(column, matched->batches->rows),
                  "column %s is %s, but the binner was fitted on %s", RB_QUOTED(column->name),
                  kind_of(column), is_text ? "numbers" : "text");
    return ROWBIN_OK;
}

static bool fits_float32(const rb_arrow_column *column, const rb_name_index *index) {
    return index && index->names.count
               ? index->names.count <= EXACT_IN_FLOAT32
               : rb_fits_float32(column) || (!index && rb_holds_text(column));
}

rowbin_status rb_match_batch(rb_call *call, rb_matched *matched) {
    rowbin_binner_info binner = {.size = sizeof binner};
    RB_TRY(rb_binner_get_info(matched->binner, &binner, call->error));
    const int64_t rows = matched->batches->rows, features = binner.features;
    RB_TRY(rb_order_columns(call, matched->batches, &matched->lexicon->columns, features,
                            &matched->columns));
    RB_TRY(RB_HOST_SCRATCH(call, features, &matched->memories));
    rb_dtype dtype = RB_FLOAT32;
    for (int64_t f = 0; f < features; f++) {
        const rb_arrow_column *column = &matched->columns[f];
        RB_TRY(check_kind(matched, &binner, f, call->error));
        RB_TRY(rb_dictionary_memory(call, column, &matched->memories[f]));
        dtype = fits_float32(column, matched->lexicon->categories[f]) ? dtype : RB_FLOAT64;
    }
    matched->counted_rows = 0;
    matched->x = (rb_features){.rows = rows,
                               .features = features,
                               .dense = {NULL, dtype, true, rows, features, 1, rows},
                               .maker = &matched->maker};
    return ROWBIN_OK;
}

// Each form is a running scan whose result is small, so both builds do it on the host.
#include "plugin/metadata/boundaries.h"

#include "kernels/arrays/convert.h"
#include "kernels/device/device.h"
#include "kernels/metadata/metadata.h"
#include "kernels/names/hash.h"
#include "plugin/element.h"
#include "plugin/metadata/fields.h"

enum { PIECE = 1 << 20 };

// Reads a vector, from first to last, as whole numbers in host memory.
typedef struct reader {
    rb_call *call;
    const char *name;
    rb_vector source;
    int64_t *piece;
    int64_t *device_piece; // NULL if the host can read the source
} reader;

// The complaint is completed with the row count, unless that is negative.
static rowbin_status refuse(const reader *in, int64_t i, const char *complaint, int64_t rows) {
    rb_element value;
    RB_TRY(rb_fetch(in->call, in->source, i, &value));
    RB_REQUIRE(in->call->error, rows >= 0, "%s[%" PRId64 "] is %s, but %s", in->name, i, value.text,
               complaint);
    return RB_FAIL(in->call->error, ROWBIN_BAD_ARGUMENT,
                   "%s[%" PRId64 "] is %s, but %s %" PRId64 " rows", in->name, i, value.text,
                   complaint, rows);
}

static rowbin_status open_reader(rb_call *call, const rb_view *view, reader *in) {
    *in = (reader){call, view->name, rb_view_vector(view), NULL, NULL};
    int64_t length = rb_min(view->count, PIECE);
    if (call->device->memory.type != ROWBIN_DEVICE_CPU && !view->needs_upload) {
        RB_TRY(RB_SCRATCH(call, length, &in->device_piece));
    }
    return RB_HOST_SCRATCH(call, length, &in->piece);
}

static rowbin_status read_piece(const reader *in, int64_t first) {
    rb_vector part = rb_vector_slice(in->source, first, PIECE);
    int64_t bad = -1;
    RB_TRY(rb_check_stop(in->call));
    if (in->device_piece) {
        rb_conversion whole = {rb_vector_as_column(part), 0, in->device_piece, RB_INT64, 0, NULL};
        RB_TRY(rb_fault_create(in->call, &whole.fault));
        RB_TRY(rb_convert(in->call, whole));
        RB_TRY(rb_fault_read(in->call, whole.fault, &bad));
        RB_TRY(rb_copy(in->call, in->piece, in->device_piece, part.length * sizeof(int64_t)));
    } else {
        for (int64_t i = 0; i < part.length && bad < 0; i++) {
            if (!rb_convert_element(part.data, part.dtype, i * part.stride, in->piece, RB_INT64,
                                    i)) {
                bad = i;
            }
        }
    }
    return bad < 0 ? ROWBIN_OK : refuse(in, first + bad, "must be a whole number of 64 bits", -1);
}

// Element `i`, which must come straight after the last one read.
RB_INLINE rowbin_status read_number(const reader *in, int64_t i, int64_t *number) {
    if (i % PIECE == 0) {
        RB_TRY(read_piece(in, i));
    }
    *number = in->piece[i % PIECE];
    return ROWBIN_OK;
}

typedef struct found {
    int32_t *boundaries; // in host memory
    int64_t queries;
} found;

static rowbin_status from_boundaries(const reader *in, int64_t rows, found *out) {
    RB_REQUIRE(in->call->error, in->source.length > 0,
               "query_boundaries is empty, but must run from 0 to %" PRId64, rows);
    out->queries = in->source.length - 1;
    RB_TRY(RB_HOST_SCRATCH(in->call, out->queries + 1, &out->boundaries));
    for (int64_t i = 0, last = 0, boundary; i <= out->queries; i++, last = boundary) {
        RB_TRY(read_number(in, i, &boundary));
        if (i > 0 && boundary < last) {
            return refuse(in, i, "boundaries must never fall", -1);
        }
        if ((i == 0 && boundary != 0) || boundary > rows ||
            (i == out->queries && boundary < rows)) {
            return refuse(in, i, "boundaries must run from 0 to", rows);
        }
        out->boundaries[i] = (int32_t)boundary;
    }
    return ROWBIN_OK;
}

static rowbin_status from_sizes(const reader *in, int64_t rows, found *out) {
    out->queries = in->source.length;
    RB_TRY(RB_HOST_SCRATCH(in->call, out->queries + 1, &out->boundaries));
    int64_t total = out->boundaries[0] = 0;
    for (int64_t i = 0, size; i < out->queries; i++) {
        RB_TRY(read_number(in, i, &size));
        if (size < 0 || size > rows - total) {
            return refuse(in, i, "sizes must not be negative and must add up to", rows);
        }
        total += size;
        out->boundaries[i + 1] = (int32_t)total;
    }
    RB_REQUIRE(in->call->error, total == rows,
               "query_sizes add up to %" PRId64 ", but there are %" PRId64 " rows", total, rows);
    return ROWBIN_OK;
}

typedef struct run {
    int64_t id, first_row;
} run;

// The first row at which an id comes back, or -1.
static rowbin_status find_return(rb_call *call, const run *runs, int64_t count, int64_t *row) {
    int64_t rising = 1;
    while (rising < count && runs[rising - 1].id < runs[rising].id) {
        rising++;
    }
    *row = -1;
    if (rising >= count) {
        return ROWBIN_OK;
    }
    const uint64_t length = 2 * count;
    int32_t *seen; // a hash table of runs
    RB_TRY(RB_HOST_SCRATCH(call, length, &seen));
    for (uint64_t at = 0; at < length; at += PIECE) {
        RB_TRY(rb_check_stop(call));
        memset(seen + at, 0xff, rb_min(PIECE, length - at) * sizeof *seen);
    }
    for (int64_t i = 0; i < count && *row < 0; i++) {
        RB_TRY(rb_check_stop_at(call, i));
        uint64_t at = (rb_hash_word(rb_hash_word(0, runs[i].id), 0) >> 32) * length >> 32;
        while (seen[at] >= 0 && runs[seen[at]].id != runs[i].id) {
            at = (at + 1) % length;
        }
        *row = seen[at] >= 0 ? runs[i].first_row : -1;
        seen[at] = (int32_t)i;
    }
    return ROWBIN_OK;
}

static rowbin_status find_runs(const reader *in, run **runs, int64_t *count) {
    int64_t capacity = 1024;
    RB_TRY(RB_HOST_SCRATCH(in->call, capacity, runs));
    *count = 0;
    for (int64_t row = 0, last = 0, id; row < in->source.length; row++, last = id) {
        RB_TRY(read_number(in, row, &id));
        if (row > 0 && id == last) {
            continue;
        }
        if (*count == capacity) {
            const run *full = *runs;
            capacity *= 4;
            RB_TRY(RB_HOST_SCRATCH(in->call, capacity, runs));
            for (int64_t at = 0; at < *count; at += PIECE) {
                RB_TRY(rb_check_stop(in->call));
                memcpy(*runs + at, full + at, rb_min(PIECE, *count - at) * sizeof *full);
            }
        }
        (*runs)[(*count)++] = (run){id, row};
    }
    return ROWBIN_OK;
}

static rowbin_status from_ids(const reader *in, int64_t rows, found *out) {
    RB_REQUIRE(in->call->error, in->source.length == rows,
               "query_ids has %" PRId64 " values, but there are %" PRId64 " rows",
               in->source.length, rows);
    run *runs;
    RB_TRY(find_runs(in, &runs, &out->queries));
    RB_TRY(RB_HOST_SCRATCH(in->call, out->queries + 1, &out->boundaries));
    for (int64_t i = 0; i <= out->queries; i++) {
        out->boundaries[i] = (int32_t)(i < out->queries ? runs[i].first_row : rows);
    }
    int64_t row;
    RB_TRY(find_return(in->call, runs, out->queries, &row));
    return row < 0 ? ROWBIN_OK
                   : refuse(in, row, "that query ended earlier: sort the rows by query", -1);
}

static const struct {
    const char *name;
    rowbin_status (*read)(const reader *in, int64_t rows, found *out);
} FORMS[] = {
    [ROWBIN_QUERY_AS_BOUNDARIES] = {"query_boundaries", from_boundaries},
    [ROWBIN_QUERY_AS_SIZES] = {"query_sizes", from_sizes},
    [ROWBIN_QUERY_AS_IDS] = {"query_ids", from_ids},
};

rowbin_status rb_find_boundaries(rb_call *call, const rowbin_array *given, int32_t form,
                                 int64_t rows, rb_buffer **boundaries, int64_t *queries) {
    RB_REQUIRE(call->error, form >= 0 && form < (int)RB_COUNT(FORMS),
               "query_form is %" PRId32 ", which is no ROWBIN_QUERY_AS_ constant", form);
    rb_view view;
    RB_TRY(rb_column_view(call, given, FORMS[form].name, &view));
    RB_REQUIRE_WITHIN(call->error, "queries", view.count - (form == ROWBIN_QUERY_AS_BOUNDARIES),
                      ROWBIN_MAX_ROWS);
    reader in;
    found found;
    RB_TRY(open_reader(call, &view, &in));
    RB_TRY(FORMS[form].read(&in, rows, &found));
    size_t bytes = (found.queries + 1) * sizeof(int32_t);
    RB_TRY(rb_buffer_create(call, bytes, boundaries));
    *queries = found.queries;
    return rb_copy(call, (*boundaries)->data, found.boundaries, bytes);
}

#include "host/files/libsvm/lines.h"

static const char NOT_LIBSVM[] = "if this is not a LibSVM file, pass --format table";

static bool ends_token(char c) { return c == ' ' || c == '\n' || c == '\t' || c == '#'; }

static rowbin_status read_value(const rb_reader *reader, const char *what, rb_span written,
                                double *value, rowbin_error *error) {
    if (written.begin < written.end && rb_read_value(written, &reader->notation, value)) {
        return ROWBIN_OK;
    }
    const char *hint = rb_notation_hint(written, &reader->notation);
    return RB_FAIL_AT(&reader->text, written.begin, error, ROWBIN_BAD_ARGUMENT,
                      "the %s %s is not a number; %s", what, RB_SHOWN(written),
                      hint ? hint : NOT_LIBSVM);
}

static rowbin_status read_field(const rb_reader *reader, const char *field, rb_span written,
                                float *rounded, rowbin_error *error) {
    double value;
    RB_TRY(read_value(reader, field, written, &value, error));
    return rb_round_field(reader, field, written, value, rounded, error);
}

// Each part of a line is read by a function that moves `at` past it.
static rowbin_status parse_label(const rb_reader *reader, const char **at, rb_libsvm_row *row,
                                 rowbin_error *error) {
    rb_span head = rb_token_at(*at);
    const char *colon = memchr(head.begin, ':', rb_span_length(head));
    rb_span label = {head.begin, colon ? colon : head.end};
    RB_REQUIRE_AT(&reader->text, *at, error, !rb_is_qid(*at),
                  "no label comes before qid:; if the file has none, pass --no-labels");
    RB_REQUIRE_AT(&reader->text, *at, error,
                  reader->options->decimal.text || !memchr(label.begin, ',', rb_span_length(label)),
                  "the label %s has a comma, but multi-label files are not supported: a row takes "
                  "one label. If that is a decimal mark, pass --decimal comma",
                  RB_SHOWN(label));
    RB_TRY(read_field(reader, "label", label, &row->label, error));
    if (colon) {
        row->has_weight = true;
        RB_TRY(read_field(reader, "weight", (rb_span){colon + 1, head.end}, &row->weight, error));
    }
    *at = rb_skip_blanks(head.end);
    return ROWBIN_OK;
}

static rowbin_status parse_query(const rb_reader *reader, const char **at, rb_libsvm_row *row,
                                 rowbin_error *error) {
    if (rb_is_qid(*at)) {
        row->query = rb_token_at(*at + 4);
        RB_REQUIRE_AT(&reader->text, *at, error, rb_span_length(row->query) > 0,
                      "no id follows qid:");
        *at = rb_skip_blanks(row->query.end);
    }
    return ROWBIN_OK;
}

// The entries that the quick path leaves: words such as nan, and mistakes.
static rowbin_status parse_odd_entry(const rb_reader *reader, rb_span entry, uint64_t *index,
                                     double *value, rowbin_error *error) {
    const char *at = entry.begin;
    for (*index = 0; rb_is_digit(*at); at++) {
        *index = rb_min((int64_t)*index * 10 + (*at - '0'), ROWBIN_MAX_FEATURES);
    }
    RB_REQUIRE_AT(&reader->text, at, error, at > entry.begin && *at == ':',
                  "%s is not index:value with a whole index from 0; %s", RB_SHOWN(entry),
                  rb_is_qid(at) ? "qid: goes right after the label" : NOT_LIBSVM);
    if (*index == ROWBIN_MAX_FEATURES) {
        return RB_FAIL_AT(&reader->text, at, error, ROWBIN_OVER_LIMIT,
                          "the index of %s is over the limit of %d features", RB_SHOWN(entry),
                          ROWBIN_MAX_FEATURES);
    }
    return read_value(reader, "value", (rb_span){at + 1, entry.end}, value, error);
}

static int compare_columns(const void *a, const void *b) {
    return *(const int32_t *)a - *(const int32_t *)b;
}

static rowbin_status refuse_repeats(const rb_reader *reader, rb_piece *piece, const char *line,
                                    int64_t first) {
    int64_t count = piece->columns.count - first;
    RB_RESIZE(piece->sorted, count, &piece->error);
    int32_t *sorted = memcpy(piece->sorted.items, piece->columns.items + first, count * 4);
    qsort(sorted, count, sizeof *sorted, compare_columns);
    for (int64_t i = 1; i < count; i++) {
        RB_REQUIRE_AT(&reader->text, line, &piece->error, sorted[i] != sorted[i - 1],
                      "index %d appears twice", sorted[i]);
    }
    return ROWBIN_OK;
}

// Reads a line's entries, and moves `cursor` to its end or its comment.
static rowbin_status parse_entries(const rb_reader *reader, rb_piece *piece, const char **cursor) {
    const char decimal = reader->notation.decimal, *at = *cursor;
    const bool quick = !reader->notation.missing; // which may list numbers, such as -999
    int32_t *columns = piece->columns.items;
    double *values = piece->values.items;
    int64_t first = piece->columns.count, count = first, previous = -1;
    bool ascending = true;
    while (!rb_ends_line(*at)) {
        uint64_t index = 0;
        const char *colon = rb_scan_digits(at, &index), *end = NULL;
        if (quick && *colon == ':' && (uint64_t)(colon - at - 1) < 8) {
            end = rb_scan_number(colon + 1, decimal, &values[count]);
        }
        if (__builtin_expect(!end || !ends_token(*end), 0)) {
            uint64_t odd_index;
            end = rb_token_at(at).end;
            RB_TRY(parse_odd_entry(reader, (rb_span){at, end}, &odd_index, &values[count],
                                   &piece->error));
            index = odd_index;
        }
        ascending &= (int64_t)index > previous;
        previous = (int64_t)index;
        columns[count++] = (int32_t)index;
        at = rb_skip_blanks(end + (*end == ' '));
    }
    piece->columns.count = count;
    *cursor = at;
    return ascending ? ROWBIN_OK : refuse_repeats(reader, piece, at, first);
}

static void drop_entries_beyond(rb_piece *piece, int64_t first, int64_t features) {
    int64_t kept = first;
    for (int64_t i = first; i < piece->columns.count; i++) {
        piece->columns.items[kept] = piece->columns.items[i];
        piece->values.items[kept] = piece->values.items[i];
        kept += piece->columns.items[i] < features;
    }
    piece->dropped += piece->columns.count - kept;
    piece->columns.count = kept;
}

static void measure_entries(rb_piece *piece) {
    int32_t largest = -1;
    for (int64_t i = 0; i < piece->columns.count; i++) {
        largest = piece->columns.items[i] > largest ? piece->columns.items[i] : largest;
    }
    piece->features = largest + 1;
    for (int64_t i = 0; i < piece->columns.count && !piece->needs_float64; i++) {
        double value = piece->values.items[i];
        piece->needs_float64 = value < (float)value || value > (float)value;
    }
}

rowbin_status rb_parse_piece(const rb_reader *reader, rb_piece *piece) {
    int64_t most_entries = rb_span_length(piece->lines) / 4 + 1; // as short as " 1:1"
    piece->rows.count = piece->columns.count = piece->dropped = 0;
    RB_MAKE_ROOM(piece->columns, most_entries, &piece->error);
    RB_MAKE_ROOM(piece->values, most_entries, &piece->error);
    for (const char *at = piece->lines.begin; at < piece->lines.end; at = rb_next_line(at)) {
        at = rb_skip_blanks(at);
        if (rb_ends_line(*at)) {
            continue;
        }
        rb_libsvm_row row = {.line = at};
        int64_t first = piece->columns.count;
        if (rb_expects_labels(reader->options)) {
            RB_TRY(parse_label(reader, &at, &row, &piece->error));
        }
        RB_TRY(parse_query(reader, &at, &row, &piece->error));
        RB_TRY(parse_entries(reader, piece, &at));
        if (reader->like) {
            drop_entries_beyond(piece, first, reader->like->features);
        }
        row.entries_end = piece->columns.count;
        RB_PUSH(piece->rows, row, &piece->error);
    }
    measure_entries(piece);
    return ROWBIN_OK;
}

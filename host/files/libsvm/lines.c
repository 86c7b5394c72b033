#include "host/files/libsvm/lines.h"

enum { VOTING_LINES = 100 };

static bool ends_token(char c) { return c == ' ' || c == '\n' || c == '\t' || c == '#'; }
static bool ends_line(char c) { return c == '\n' || c == '#'; }

static rb_span token_at(const char *at) { return (rb_span){at, at + strcspn(at, " \t\n#")}; }

static bool is_qid(const char *at) {
    return (at[0] | 0x20) == 'q' && (at[1] | 0x20) == 'i' && (at[2] | 0x20) == 'd' && at[3] == ':';
}

static bool is_pair(const char *at) {
    uint64_t index = 0;
    const char *end = rb_scan_digits(at, &index);
    return (end > at && *end == ':') || is_qid(at);
}

bool rb_looks_like_libsvm(rb_span lines) {
    int with_pairs = 0, others = 0;
    for (const char *line = lines.begin; line < lines.end && with_pairs + others < VOTING_LINES;
         line = rb_next_line(line)) {
        rb_span first = token_at(rb_skip_blanks(line));
        const char *second = rb_skip_blanks(first.end);
        // The first fields of a table, as in `1,2024-05-01 12:30`, are not a list of labels.
        bool has_fields = first.begin + strcspn(first.begin, ",;|\n") < first.end &&
                          first.begin + strspn(first.begin, "0123456789,") < first.end;
        if (is_pair(second) && !has_fields) {
            with_pairs++;
        } else {
            others += has_fields || !ends_line(*second);
        }
    }
    return with_pairs > 0 && 2 * with_pairs >= others;
}

static rowbin_status read_value(const rb_reader *reader, const char *what, rb_span written,
                                double *value, rowbin_error *error) {
    if (written.begin < written.end && rb_read_value(written, &reader->notation, value)) {
        return ROWBIN_OK;
    }
    const char *hint = rb_notation_hint(written, &reader->notation);
    return RB_FAIL_AT(&reader->text, written.begin, error, ROWBIN_BAD_ARGUMENT,
                      "the %s %s is not a number%s%s", what, RB_SHOWN(written), hint ? "; " : "",
                      hint ? hint : "");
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
    rb_span head = token_at(*at);
    const char *colon = memchr(head.begin, ':', rb_span_length(head));
    rb_span label = {head.begin, colon ? colon : head.end};
    RB_REQUIRE_AT(&reader->text, *at, error, !is_qid(*at),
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
    if (is_qid(*at)) {
        row->query = token_at(*at + 4);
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
                  "%s is not index:value with a whole index from 0%s", RB_SHOWN(entry),
                  is_qid(at) ? "; qid: goes right after the label"
                             : "; if this is not a LibSVM file, pass --format table");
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
    while (!ends_line(*at)) {
        uint64_t index = 0;
        const char *colon = rb_scan_digits(at, &index), *end = NULL;
        if (quick && *colon == ':' && (uint64_t)(colon - at - 1) < 8) {
            end = rb_scan_number(colon + 1, decimal, &values[count]);
        }
        if (__builtin_expect(!end || !ends_token(*end), 0)) {
            uint64_t odd_index;
            end = token_at(at).end;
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
    RB_RESERVE(piece->columns, most_entries, &piece->error);
    RB_RESERVE(piece->values, most_entries, &piece->error);
    for (const char *at = piece->lines.begin; at < piece->lines.end; at = rb_next_line(at)) {
        at = rb_skip_blanks(at);
        if (ends_line(*at)) {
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

// A title is a line of words above the first row. One with an index:value is a row gone wrong.
static bool is_title(const rb_reader *reader, const char *line) {
    rb_span token = token_at(line);
    double value;
    return rb_span_length(token) > 0 && !strchr("0123456789+-.", *line) &&
           !rb_read_value(token, &reader->notation, &value) && !is_qid(line) &&
           !is_pair(rb_skip_blanks(token.end));
}

void rb_skip_libsvm_titles(rb_reader *reader) {
    rb_text *text = &reader->text;
    const char *line = text->lines.begin;
    for (; line < text->lines.end && !reader->options->skip.text; line = rb_next_line(line)) {
        const char *first = rb_skip_blanks(line);
        if (is_title(reader, first)) {
            rb_text_note(text, line, "skipped as a title");
        } else if (!ends_line(*first)) {
            break;
        }
    }
    rb_text_drop(text, line);
}

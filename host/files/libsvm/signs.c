#include "host/files/libsvm/signs.h"

#include "host/files/libsvm/lines.h"

enum { VOTING_LINES = 100, VOTING_TOKENS = 8, MORE_BYTES = 256 << 10 };

typedef struct votes {
    int rows, others;
    int pairs, times; // in those rows; a time such as 12:30 is a pair too
    bool has_padded_time;
    int64_t first_row; // its offset in the text
} votes;

// A second colon makes it a time, a duration or an address.
static bool is_pair(rb_span token) {
    const char *colon = token.begin + strspn(token.begin, "0123456789");
    return rb_is_qid(token.begin) ||
           (colon > token.begin && *colon == ':' && !memchr(colon + 1, ':', token.end - colon - 1));
}

static bool is_like_a_time(rb_span pair) {
    uint64_t hours = 0, minutes = 0;
    const char *colon = rb_scan_digits(pair.begin, &hours);
    return *colon == ':' && colon - pair.begin <= 2 && hours < 24 &&
           rb_scan_digits(colon + 1, &minutes) == colon + 3 && minutes < 60 && colon[3] != '.';
}

// A row is a label and then mostly pairs. A comment or a bare label says nothing.
static void vote(votes *votes, const char *line, int64_t offset) {
    rb_span label = rb_token_at(rb_skip_blanks(line));
    // The first fields of a table, as in `1,2024-05-01 12:30`, are not a list of labels.
    bool has_fields = label.begin + strcspn(label.begin, ",;|\n") < label.end &&
                      label.begin + strspn(label.begin, "0123456789,") < label.end;
    int tokens = 0, pairs = 0, times = 0;
    bool is_padded = false;
    for (rb_span token = rb_token_at(rb_skip_blanks(label.end));
         token.begin < token.end && tokens < VOTING_TOKENS;
         token = rb_token_at(rb_skip_blanks(token.end)), tokens++) {
        if (is_pair(token)) {
            pairs++;
            times += is_like_a_time(token);
            is_padded |= token.begin[0] == '0' && token.begin[1] != ':';
        }
    }
    double value;
    const char *end = tokens ? rb_scan_number(label.begin, '.', &value) : NULL;
    bool is_number = end && (end == label.end || *end == ':' || *end == ',');
    if (has_fields || 2 * pairs <= tokens || (times == pairs && !is_number)) {
        votes->others += has_fields || tokens > 0;
        return;
    }
    votes->first_row = votes->rows++ ? votes->first_row : offset;
    votes->pairs += pairs;
    votes->times += times;
    votes->has_padded_time |= is_padded;
}

rowbin_status rb_recognize_libsvm(rb_text *text, bool *is_libsvm, rowbin_error *error) {
    votes votes = {0};
    for (int64_t at = 0;
         at < rb_span_length(text->lines) && votes.rows + votes.others < VOTING_LINES;) {
        vote(&votes, text->lines.begin + at, at);
        at = rb_next_line(text->lines.begin + at) - text->lines.begin;
        if (at == rb_span_length(text->lines) && votes.rows == 0) {
            RB_TRY(rb_text_fetch(text, at + MORE_BYTES, error));
        }
    }
    bool all_times = votes.times == votes.pairs;
    *is_libsvm =
        votes.rows > 0 && 2 * votes.rows >= votes.others && !(all_times && votes.has_padded_time);
    if (*is_libsvm && all_times) {
        const char *line = text->lines.begin + votes.first_row;
        RB_NOTE_AT(
            text, line,
            "%s is read as a label and index:value; if it holds a time of day, pass --format table",
            RB_SHOWN(rb_line_at(line)));
    }
    return ROWBIN_OK;
}

// A title is a line of words above the first row. One with an index:value is a row gone wrong.
static bool is_title(const rb_reader *reader, const char *line) {
    rb_span token = rb_token_at(line);
    double value;
    return rb_span_length(token) > 0 && !strchr("0123456789+-.", *line) &&
           !rb_read_value(token, &reader->notation, &value) && !rb_is_qid(line) &&
           !is_pair(rb_token_at(rb_skip_blanks(token.end)));
}

void rb_skip_libsvm_titles(rb_reader *reader) {
    rb_text *text = &reader->text;
    const char *line = text->lines.begin;
    for (; line < text->lines.end && !reader->options->skip.text; line = rb_next_line(line)) {
        const char *first = rb_skip_blanks(line);
        if (is_title(reader, first)) {
            RB_NOTE_AT(text, line, "skipped as a title");
        } else if (!rb_ends_line(*first)) {
            break;
        }
    }
    rb_text_drop(text, line);
}

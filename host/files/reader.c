#include "host/files/reader.h"

#include <math.h>

enum { HEAD_BYTES = 256 << 10 };

static rowbin_status skip_lines(rb_text *text, int64_t count, rowbin_error *error) {
    do {
        const char *at = text->lines.begin;
        for (; count > 0 && at < text->lines.end; count--) {
            at = rb_next_line(at);
        }
        rb_text_drop(text, at);
        RB_TRY(rb_text_fetch(text, HEAD_BYTES, error));
    } while (count > 0 && rb_span_length(text->lines) > 0);
    return ROWBIN_OK;
}

rowbin_status rb_reader_open(rb_reader *reader, const rb_read_request *request, rb_dataset *dataset,
                             rowbin_error *error) {
    const rb_file_options *options = request->options;
    *reader = (rb_reader){.options = options,
                          .like = request->like,
                          .notation = {.decimal = options->decimal.value == ',' ? ',' : '.',
                                       .grouped = options->decimal.text != NULL,
                                       .missing = options->missing.text},
                          .dataset = dataset};
    RB_TRY(rb_text_open(&reader->text, request, error));
    return skip_lines(&reader->text, options->skip.value, error);
}

rowbin_status rb_join_query(rb_reader *reader, const char *line, int64_t row, rb_span id,
                            rowbin_error *error) {
    rb_dataset *dataset = reader->dataset;
    int64_t known = dataset->query_ids.count, query;
    RB_TRY(rb_dictionary_add(&dataset->query_ids, id, &query, error));
    RB_REQUIRE_AT(&reader->text, line, error, query >= known - 1,
                  "query %s comes back after other queries; sort the rows so that each query's "
                  "stand together",
                  RB_SHOWN(id));
    if (query == known) {
        RB_PUSH(dataset->query_starts, row, error);
    }
    return ROWBIN_OK;
}

rowbin_status rb_round_field(const rb_reader *reader, const char *field, rb_span written,
                             double value, float *rounded, rowbin_error *error) {
    RB_REQUIRE_AT(&reader->text, written.begin, error, fabs(value) < 0x1.ffffffp127,
                  "the %s is %s, but every row needs one that is a finite float32", field,
                  RB_SHOWN(written));
    *rounded = (float)value;
    return ROWBIN_OK;
}

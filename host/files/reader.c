#include "host/files/reader.h"

#include <math.h>

enum { HEAD_BYTES = 256 << 10 }; // enough to tell the format by

void rb_dataset_free(rb_dataset *dataset) {
    free(dataset->row_ptr.items);
    free(dataset->columns.items);
    free(dataset->narrow_values.items);
    free(dataset->values.items);
    free(dataset->labels.items);
    free(dataset->weights.items);
    free(dataset->query_starts.items);
    rb_dictionary_free(&dataset->query_ids);
    free(dataset->init_scores.items);
    free(dataset->categorical.items);
    rb_name_list_free(&dataset->column_names);
    rb_name_list_free(&dataset->category_names);
    rb_name_list_free(&dataset->class_names);
    free(dataset->first_category.items);
    *dataset = (rb_dataset){0};
}

int64_t rb_read_memory(void *span, char *to, int64_t bytes) {
    rb_span *rest = span;
    bytes = rb_min(bytes, rb_span_length(*rest));
    memcpy(to, rest->begin, bytes);
    rest->begin += bytes;
    return bytes;
}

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
    RB_TRY(rb_pool_create((int)options->threads.value, &reader->pool, error));
    return skip_lines(&reader->text, options->skip.value, error);
}

void rb_reader_close(rb_reader *reader) {
    rb_pool_destroy(reader->pool);
    rb_text_close(&reader->text);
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

static rowbin_status read_dataset(rb_reader *reader, rowbin_error *error) {
    int64_t format = reader->options->format.value;
    const char *first = reader->text.lines.begin;
    RB_REQUIRE_AT(&reader->text, first, error,
                  format != RB_FORMAT_AUTO || rb_span_length(reader->text.lines) == 0 ||
                      (*first != '{' && strncmp(first, "[{", 2) != 0),
                  "this looks like JSON, which is not read; if it is a table, pass --format table");
    bool is_libsvm = format == RB_FORMAT_AUTO ? rb_looks_like_libsvm(reader->text.lines)
                                              : format == RB_FORMAT_LIBSVM;
    RB_TRY(is_libsvm ? rb_read_libsvm(reader, error) : rb_read_table(reader, error));
    rb_dataset *dataset = reader->dataset;
    dataset->file_bytes = reader->text.bytes_read;
    if (dataset->query_starts.count > 0) {
        RB_PUSH(dataset->query_starts, dataset->rows, error);
    }
    return rb_read_side_files(reader, error);
}

rowbin_status rb_read_dataset(const rb_read_request *request, rb_dataset *dataset,
                              rowbin_error *error) {
    rb_reader reader;
    rowbin_status status = rb_reader_open(&reader, request, dataset, error);
    if (status == ROWBIN_OK) {
        status = read_dataset(&reader, error);
    }
    rb_reader_close(&reader);
    return status;
}

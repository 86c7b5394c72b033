#include "host/files/read.h"

#include "host/files/libsvm/blocks.h"
#include "host/files/libsvm/signs.h"
#include "host/files/side_files.h"
#include "host/files/table/steps.h"

int64_t rb_read_memory(void *span, char *to, int64_t bytes) {
    rb_span *rest = span;
    bytes = rb_min(bytes, rb_span_length(*rest));
    memcpy(to, rest->begin, bytes);
    rest->begin += bytes;
    return bytes;
}

static rowbin_status read_dataset(rb_reader *reader, rowbin_error *error) {
    int64_t format = reader->options->format.value;
    const char *first = reader->text.lines.begin;
    RB_REQUIRE_AT(&reader->text, first, error,
                  format != RB_FORMAT_AUTO || rb_span_length(reader->text.lines) == 0 ||
                      (*first != '{' && strncmp(first, "[{", 2) != 0),
                  "this looks like JSON, which is not read; if it is a table, pass --format table");
    bool is_libsvm = format == RB_FORMAT_LIBSVM;
    if (format == RB_FORMAT_AUTO) {
        RB_TRY(rb_recognize_libsvm(&reader->text, &is_libsvm, error));
    }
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
    rb_text_close(&reader.text);
    return status;
}

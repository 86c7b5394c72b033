// A LibSVM file streams through in blocks. Threads parse the pieces of a block into their own
// lists, which are then appended in order, so memory holds the result and little else.
#include "host/files/libsvm/blocks.h"

#include <math.h>

#include "host/files/libsvm/lines.h"
#include "host/files/libsvm/signs.h"

enum { PIECE_BYTES = 128 << 10, PIECES_PER_THREAD = 8, MAX_PIECES = 256, FEW_ROWS = 3 };
enum { MANY_FEATURES = 1 << 20 };

typedef struct libsvm {
    rb_reader *reader;
    rb_piece *pieces;
    int64_t dropped;     // entries beyond the training set's features
    int64_t widest_line; // which has the largest index, if that makes many features
} libsvm;

static void parse_task(void *job, int64_t begin, int64_t end, int worker) {
    libsvm *file = job;
    rb_piece *piece = &file->pieces[begin];
    piece->error.status = rb_parse_piece(file->reader, piece);
}

static rowbin_status append_row(rb_reader *reader, const rb_libsvm_row *row, int64_t first_entry,
                                rowbin_error *error) {
    rb_dataset *dataset = reader->dataset;
    bool is_first = dataset->rows == 0, has_query = row->query.begin != NULL;
    RB_REQUIRE_WITHIN(error, "rows", dataset->rows + 1, ROWBIN_MAX_ROWS);
    RB_REQUIRE_AT(&reader->text, row->line, error,
                  is_first || has_query == (dataset->query_ids.count > 0),
                  "this row has %s qid:, unlike the rows before it", has_query ? "a" : "no");
    RB_REQUIRE_AT(&reader->text, row->line, error,
                  is_first || row->has_weight == (dataset->weights.count > 0),
                  "this row starts with %s, unlike the rows before it: every row needs a label, "
                  "and all or none a weight",
                  row->has_weight ? "label:weight" : "a bare label");
    if (has_query) {
        RB_TRY(rb_join_query(reader, row->line, dataset->rows, row->query, error));
    }
    if (row->has_weight) {
        RB_PUSH(dataset->weights, row->weight, error);
    }
    if (rb_expects_labels(reader->options)) {
        RB_PUSH(dataset->labels, row->label, error);
    }
    RB_PUSH(dataset->row_ptr, first_entry + row->entries_end, error);
    dataset->rows++;
    return ROWBIN_OK;
}

// In place and from the end, so that both forms are never held at once.
static rowbin_status widen_values(rb_dataset *dataset, rowbin_error *error) {
    int64_t count = dataset->narrow_values.count;
    RB_MAKE_ROOM(dataset->narrow_values, count + 2, error);
    char *memory = (char *)dataset->narrow_values.items;
    for (int64_t i = count - 1; i >= 0; i--) {
        float narrow;
        memcpy(&narrow, memory + i * sizeof(float), sizeof(float));
        memcpy(memory + i * sizeof(double), &(double){narrow}, sizeof(double));
    }
    dataset->values = (rb_doubles){(void *)memory, count, dataset->narrow_values.capacity / 2};
    memset(&dataset->narrow_values, 0, sizeof dataset->narrow_values);
    return ROWBIN_OK;
}

static void copy_task(void *job, int64_t begin, int64_t end, int worker) {
    const libsvm *file = job;
    const rb_piece *piece = &file->pieces[begin];
    rb_dataset *dataset = file->reader->dataset;
    int64_t first = piece->first_entry, count = piece->columns.count;
    memcpy(dataset->columns.items + first, piece->columns.items, count * sizeof(int32_t));
    if (dataset->values.items) {
        memcpy(dataset->values.items + first, piece->values.items, count * sizeof(double));
        return;
    }
    for (int64_t i = 0; i < count; i++) {
        dataset->narrow_values.items[first + i] = (float)piece->values.items[i];
    }
}

static const char *widest_row_of(const rb_piece *piece) {
    const rb_libsvm_row *row = piece->rows.items;
    int64_t entry = 0;
    while (piece->columns.items[entry] + 1 < piece->features) {
        entry++;
    }
    while (row->entries_end <= entry) {
        row++;
    }
    return row->line;
}

static rowbin_status append_pieces(libsvm *file, int64_t count, rowbin_error *error) {
    rb_dataset *dataset = file->reader->dataset;
    int64_t entries = dataset->columns.count;
    const rb_piece *widest = NULL;
    for (rb_piece *piece = file->pieces; piece < file->pieces + count; piece++) {
        for (int64_t i = 0; i < piece->rows.count; i++) {
            RB_TRY(append_row(file->reader, &piece->rows.items[i], entries, error));
        }
        RB_REQUIRE_AS(piece->error.status, error, piece->error.status == ROWBIN_OK, "%s",
                      piece->error.message);
        if (piece->needs_float64 && !dataset->values.items) {
            RB_TRY(widen_values(dataset, error));
        }
        piece->first_entry = entries;
        entries += piece->columns.count;
        widest = piece->features > rb_max(dataset->features, MANY_FEATURES) ? piece : widest;
        dataset->features = rb_max(dataset->features, piece->features);
        file->dropped += piece->dropped;
    }
    if (widest) {
        file->widest_line = rb_line_number(&file->reader->text, widest_row_of(widest));
    }
    RB_RESIZE(dataset->columns, entries, error);
    if (dataset->values.items) {
        RB_RESIZE(dataset->values, entries, error);
    } else {
        RB_RESIZE(dataset->narrow_values, entries, error);
    }
    return rb_text_share_out(&file->reader->text, count, 1, copy_task, file);
}

static int64_t cut_pieces(rb_span lines, rb_piece *pieces, int64_t most) {
    int64_t count = 0, share = rb_max(rb_ceil_div(rb_span_length(lines), most), PIECE_BYTES);
    for (const char *at = lines.begin; at < lines.end; count++) {
        const char *end = lines.end - at <= share ? lines.end : rb_next_line(at + share);
        pieces[count].lines = (rb_span){at, end};
        at = end;
    }
    return count;
}

static rowbin_status read_blocks(libsvm *file, int64_t pieces, rowbin_error *error) {
    rb_reader *reader = file->reader;
    RB_PUSH(reader->dataset->row_ptr, 0, error);
    do {
        RB_TRY(rb_text_fetch(&reader->text, pieces * PIECE_BYTES, error));
        int64_t count = cut_pieces(reader->text.lines, file->pieces, pieces);
        RB_TRY(rb_text_share_out(&reader->text, count, 1, parse_task, file));
        RB_TRY(append_pieces(file, count, error));
        rb_text_drop(&reader->text, reader->text.lines.end);
    } while (!reader->text.finished);
    return ROWBIN_OK;
}

static rowbin_status list_categorical(rb_reader *reader, rowbin_error *error) {
    const char *list = reader->like ? NULL : reader->options->categorical.text;
    for (const char *at = list, *end; at; at = *end ? end + 1 : NULL) {
        uint64_t index = 0;
        at = rb_skip_blanks(at);
        end = rb_scan_digits(at, &index);
        RB_REQUIRE_AT(&reader->text, NULL, error,
                      end > at && end - at < 10 && (!*end || *end == ',') &&
                          (int64_t)index < reader->dataset->features,
                      "--categorical is %s, but must list feature indices below %" PRId64,
                      RB_SHOWN(rb_span_of(list)), reader->dataset->features);
        RB_PUSH(reader->dataset->categorical, (int32_t)index, error);
    }
    return ROWBIN_OK;
}

// In a file with no labels, each row's first entry reads as label:weight. Real labels soon break
// the order of the indices, unless they are just 0 and 1.
static bool labels_could_be_indices(const rb_dataset *dataset) {
    bool is_possible = dataset->weights.count > FEW_ROWS && dataset->query_ids.count == 0;
    float least = INFINITY, greatest = 0;
    for (int64_t row = 0; is_possible && row < dataset->rows; row++) {
        float label = dataset->labels.items[row];
        const int64_t *entries = dataset->row_ptr.items + row;
        is_possible =
            label >= 0 && label == floorf(label) &&
            (entries[0] == entries[1] || label < (float)dataset->columns.items[entries[0]]);
        least = fminf(least, label);
        greatest = fmaxf(greatest, label);
    }
    return is_possible && !(least == 0 && greatest == 1);
}

static rowbin_status finish(const libsvm *file, rowbin_error *error) {
    rb_reader *reader = file->reader;
    rb_dataset *dataset = reader->dataset;
    RB_REQUIRE_AT(&reader->text, NULL, error, dataset->rows > 0, "there are no rows");
    RB_REQUIRE_AT(&reader->text, NULL, error,
                  reader->options->labels.text || !labels_could_be_indices(dataset),
                  "every row starts with what could be label:weight or index:value; pass --labels "
                  "or --no-labels");
    if (file->widest_line && !reader->like && dataset->features > dataset->columns.count) {
        rb_note_on_line(&reader->text, file->widest_line,
                        "index %" PRId64 " makes %" PRId64 " features, for just %" PRId64
                        " entries. Empty "
                        "features take memory too, so correct it or number the features closely",
                        dataset->features - 1, dataset->features, dataset->columns.count);
    }
    RB_NOTE_AT(&reader->text, NULL, "read as LibSVM%s%s",
               dataset->query_ids.count ? ", with queries from qid:" : "",
               dataset->weights.count ? ", with weights from label:weight" : "");
    if (reader->like) {
        dataset->features = reader->like->features;
    }
    if (file->dropped > 0) {
        RB_NOTE_AT(&reader->text, NULL,
                   "entries beyond the training set's %" PRId64 " features dropped: %" PRId64,
                   dataset->features, file->dropped);
    }
    return list_categorical(reader, error);
}

rowbin_status rb_read_libsvm(rb_reader *reader, rowbin_error *error) {
    const rb_file_options *options = reader->options;
    RB_REQUIRE_AT(&reader->text, NULL, error,
                  !options->label.text && !options->weight.text && !options->query.text &&
                      !options->ignore.text && !options->footer.text,
                  "this reads as LibSVM, but --label, --weight, --query, --ignore and "
                  "--footer are for tables; if it is one, pass --format table");
    rb_skip_libsvm_titles(reader);
    int64_t count = rb_min(PIECES_PER_THREAD * rb_pool_threads(reader->text.pool), MAX_PIECES);
    rb_piece *pieces = aligned_alloc(_Alignof(rb_piece), count * sizeof *pieces);
    RB_REQUIRE_ALLOCATED(error, pieces, count * sizeof *pieces);
    libsvm file = {.reader = reader, .pieces = memset(pieces, 0, count * sizeof *pieces)};
    rowbin_status status = read_blocks(&file, count, error);
    for (int64_t i = 0; i < count; i++) {
        free(pieces[i].rows.items);
        free(pieces[i].columns.items);
        free(pieces[i].sorted.items);
        free(pieces[i].values.items);
    }
    free(pieces);
    return status == ROWBIN_OK ? finish(&file, error) : status;
}

// Each side file is read as a table.
#include "host/files/side_files.h"

#include <limits.h>
#include <math.h>
#include <sys/stat.h>

#include "host/files/table/steps.h"

// Checks the numbers of `side`, and moves them to where they belong.
typedef rowbin_status side_file_use(const rb_table *side, int64_t rows, void *to,
                                    rowbin_error *error);

static rowbin_status read_numbers(const rb_read_request *given, side_file_use *use, int64_t rows,
                                  void *to, rowbin_error *error) {
    rb_file_options options = {.encoding = given->options->encoding,
                               .decimal = given->options->decimal,
                               .threads = given->options->threads};
    rb_read_request request = *given;
    request.options = &options;
    request.like = NULL;
    rb_dataset numbers = {0};
    rb_reader reader;
    rb_table table = {.reader = &reader, .is_side_file = true};
    rowbin_status status = rb_reader_open(&reader, &request, &numbers, error);
    status = status ? status : rb_table_read_cells(&table, error);
    status = status ? status : use(&table, rows, to, error);
    rb_table_free(&table);
    rb_text_close(&reader.text);
    rb_dataset_free(&numbers);
    return status;
}

static rb_span row_text(const rb_table *side, int64_t row) { return rb_line_at(side->rows[row]); }

static rowbin_status require_one_column(const rb_table *side, rowbin_error *error) {
    RB_REQUIRE_AT(&side->reader->text, side->rows[0], error, side->reader->dataset->features == 1,
                  "%s is not one number; this file takes one a line%s", RB_SHOWN(row_text(side, 0)),
                  side->separator == ',' ? ". If that is a decimal mark, pass --decimal comma"
                                         : "");
    return ROWBIN_OK;
}

// A count that falls short may be due to a line that was passed over.
static rowbin_status require_total(const rb_table *side, const char *what, int64_t total,
                                   int64_t rows, rowbin_error *error) {
    const char *line = side->header, *cause = line ? "; this line was taken for a header" : "";
    for (int64_t row = side->row_count - 1; row >= 0; row--) {
        const char *above = row > 0 ? side->rows[row - 1] : side->header;
        if (above && side->rows[row] != rb_next_line(above)) {
            line = rb_next_line(above);
            cause = "; this line has no number";
        }
    }
    if (total > rows || side->row_count == rows) {
        line = NULL;
        cause =
            side->row_count == rows ? "; this file takes a size per query, not an id per row" : "";
    }
    RB_REQUIRE_AT(&side->reader->text, line, error, total == rows,
                  "the %s %" PRId64 ", but the data has %" PRId64 " rows%s", what, total, rows,
                  cause);
    return ROWBIN_OK;
}

static rowbin_status require_rows(const rb_table *side, int64_t rows, rowbin_error *error) {
    return require_total(side, "lines of numbers come to", side->row_count, rows, error);
}

static rowbin_status take_numbers(const rb_table *side, int64_t rows, rb_doubles *to,
                                  rowbin_error *error) {
    RB_TRY(require_rows(side, rows, error));
    *to = side->reader->dataset->values;
    side->reader->dataset->values = (rb_doubles){0};
    return ROWBIN_OK;
}

static rowbin_status use_as_scores(const rb_table *side, int64_t rows, void *to,
                                   rowbin_error *error) {
    RB_TRY(require_one_column(side, error));
    for (int64_t row = 0; row < side->row_count; row++) {
        RB_REQUIRE_AT(&side->reader->text, side->rows[row], error,
                      !isnan(side->reader->dataset->values.items[row]),
                      "the score is %s, but every row needs a number",
                      RB_SHOWN(row_text(side, row)));
    }
    return take_numbers(side, rows, to, error);
}

static rowbin_status use_as_init_scores(const rb_table *side, int64_t rows, void *to,
                                        rowbin_error *error) {
    const rb_dataset *numbers = side->reader->dataset;
    for (int64_t i = 0; i < numbers->values.count; i++) {
        rb_span row = row_text(side, i / numbers->features);
        RB_REQUIRE_AT(&side->reader->text, row.begin, error, isfinite(numbers->values.items[i]),
                      "%s has an init score that is not a finite number", RB_SHOWN(row));
    }
    return take_numbers(side, rows, &((rb_dataset *)to)->init_scores, error);
}

static rowbin_status use_as_weights(const rb_table *side, int64_t rows, void *to,
                                    rowbin_error *error) {
    rb_dataset *dataset = to;
    RB_TRY(require_one_column(side, error));
    RB_TRY(require_rows(side, rows, error));
    RB_RESIZE(dataset->weights, rows, error);
    for (int64_t row = 0; row < rows; row++) {
        RB_TRY(rb_round_field(side->reader, "weight", row_text(side, row),
                              side->reader->dataset->values.items[row],
                              &dataset->weights.items[row], error));
    }
    return ROWBIN_OK;
}

static rowbin_status use_as_query_sizes(const rb_table *side, int64_t rows, void *to,
                                        rowbin_error *error) {
    rb_dataset *dataset = to;
    const rb_text *text = &side->reader->text;
    int64_t total = 0;
    RB_TRY(require_one_column(side, error));
    RB_PUSH(dataset->query_starts, 0, error);
    for (int64_t query = 0; query < side->row_count; query++) {
        double size = side->reader->dataset->values.items[query];
        RB_REQUIRE_AT(text, side->rows[query], error,
                      size >= 0 && size <= ROWBIN_MAX_ROWS && size == (int32_t)size,
                      "%s is not a query's size, which is a whole number of rows",
                      RB_SHOWN(row_text(side, query)));
        total += (int64_t)size;
        RB_PUSH(dataset->query_starts, total, error);
    }
    return require_total(side, "query sizes add up to", total, rows, error);
}

rowbin_status rb_read_scores(const rb_read_request *request, int64_t rows, rb_doubles *scores,
                             rowbin_error *error) {
    return read_numbers(request, use_as_scores, rows, scores, error);
}

typedef struct side_file {
    const char *what;
    side_file_use *use;
    const char *named;       // by an option
    bool is_in_the_data;     // which wins over a file that is merely found
    const char *suffixes[5]; // ends with NULL
} side_file;

static rowbin_status read_side_file(const rb_reader *reader, const side_file *side,
                                    const char *path, rowbin_error *error) {
    rb_read_request request = *reader->text.request;
    request.name = path;
    request.read = NULL;
    RB_TRY(read_numbers(&request, side->use, reader->dataset->rows, reader->dataset, error));
    RB_NOTE_AT(&reader->text, NULL, "the %s come from %s", side->what, path);
    return ROWBIN_OK;
}

static rowbin_status look_beside(const rb_reader *reader, const side_file *side,
                                 rowbin_error *error) {
    const char *excuse = !side->use             ? "are not supported"
                         : side->is_in_the_data ? "are in the data"
                                                : NULL;
    ino_t last = 0; // where letter case does not count, two suffixes find one file
    for (const char *const *suffix = side->suffixes; *suffix; suffix++) {
        char path[PATH_MAX];
        struct stat about;
        int length = snprintf(path, sizeof path, "%s%s", reader->text.name, *suffix);
        if (length >= (int)sizeof path || stat(path, &about) != 0 ||
            (last && about.st_ino == last)) {
            continue;
        }
        last = about.st_ino;
        if (excuse) {
            RB_NOTE_AT(&reader->text, NULL, "the %s %s, so %s is not read", side->what, excuse,
                       path);
        } else {
            RB_TRY(read_side_file(reader, side, path, error));
            excuse = "have been read";
        }
    }
    return ROWBIN_OK;
}

rowbin_status rb_read_side_files(const rb_reader *reader, rowbin_error *error) {
    const rb_file_options *options = reader->options;
    const rb_dataset *dataset = reader->dataset;
    const side_file sides[] = {
        {"queries", use_as_query_sizes, options->query_file.text, dataset->query_starts.count > 0,
         .suffixes = {".query", ".QUERY", ".group", ".GROUP"}},
        {"weights", use_as_weights, options->weight_file.text, dataset->weights.count > 0,
         .suffixes = {".weight", ".WEIGHT"}},
        {"init scores", use_as_init_scores, options->init_file.text,
         .suffixes = {".init", ".INIT"}},
        {"positions", .suffixes = {".position", ".POSITION"}},
    };
    for (const side_file *side = sides; side < sides + RB_COUNT(sides); side++) {
        if (side->named) {
            RB_REQUIRE_AT(&reader->text, NULL, error, !side->is_in_the_data,
                          "the %s are in the data, so they cannot also come from %s", side->what,
                          side->named);
            RB_TRY(read_side_file(reader, side, side->named, error));
        } else if (!reader->text.request->read) {
            RB_TRY(look_beside(reader, side, error));
        }
    }
    return ROWBIN_OK;
}

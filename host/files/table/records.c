// Finds a table's separator, and cuts its text into records.
#include "host/files/table/table.h"

enum { TRIAL_RECORDS = 100, TRIAL_BYTES = 1 << 20 };

// What the first records look like under one separator.
typedef struct trial {
    int64_t width;     // the commonest number of fields
    int64_t numbers;   // the most in a record of that width
    bool numbers_stop; // a record with none follows one with some
    char separator;
} trial;

// Bare separators, as a spreadsheet leaves for an empty row, count as empty.
static bool is_empty(const char *line) { return line[strspn(line, " \t,;|\"")] == '\n'; }

static trial try_separator(const rb_reader *reader, const char *at, char separator) {
    rb_span lines = reader->text.lines;
    trial records[TRIAL_RECORDS], commonest = {.separator = separator};
    int count = 0;
    while (at < lines.end && count < TRIAL_RECORDS &&
           (count < 8 || at - lines.begin < TRIAL_BYTES)) {
        if (is_empty(at) || *at == '#') {
            at = rb_next_line(at);
            continue;
        }
        rb_cells cells = {.at = at, .limit = lines.end, .separator = separator};
        trial record = {.separator = separator};
        for (rb_cell cell; rb_next_cell(&cells, &cell); record.width++) {
            // The comma of `2,` is a separator rather than a decimal mark.
            record.numbers += rb_cell_kind_of(cell.text, &reader->notation) == RB_CELL_NUMBER &&
                              cell.text.end[-1] != ',';
        }
        records[count++] = record;
        at = cells.at;
    }
    for (int i = 0, most = 0; i < count; i++) {
        int alike = 0;
        for (int j = 0; j < count; j++) {
            alike += records[j].width == records[i].width;
        }
        if (alike > most || (alike == most && records[i].numbers > commonest.numbers)) {
            commonest = records[i];
            most = alike;
        }
    }
    for (int i = 1; i < count; i++) {
        commonest.numbers_stop |= records[i - 1].numbers > 0 && records[i].numbers == 0;
    }
    return commonest;
}

// Whether the last rows start with 7, 8 and 9, say: `9,5` is then a row number and a value.
static bool ends_with_row_numbers(rb_span lines) {
    uint64_t later = 0;
    for (int i = 0; i < 3; i++) {
        const char *end = lines.end > lines.begin ? lines.end - 1 : lines.begin;
        const char *before = memrchr(lines.begin, '\n', end - lines.begin);
        uint64_t number = 0;
        lines.end = before ? before + 1 : lines.begin;
        if (!rb_is_digit(*lines.end) || *rb_scan_digits(lines.end, &number) != ',' ||
            (i > 0 && number + 1 != later)) {
            return false;
        }
        later = number;
    }
    return true;
}

// The separator that yields the most numbers wins, and then the most fields.
static trial choose_separator(const rb_table *table, const char *at) {
    const rb_reader *reader = table->reader;
    trial best = try_separator(reader, at, '\n');
    bool comma_is_decimal = best.numbers > 0 && !best.numbers_stop &&
                            (reader->notation.decimal == ',' ||
                             (table->is_side_file && !reader->options->decimal.text &&
                              !ends_with_row_numbers(reader->text.lines)));
    for (const char *separator = comma_is_decimal ? "\t;| " : "\t;,| "; *separator; separator++) {
        trial next = try_separator(reader, at, *separator);
        bool is_better = next.numbers > best.numbers ||
                         (next.numbers == best.numbers && next.width > best.width);
        if (*separator == ' ') { // text has spaces too
            is_better = next.numbers > best.numbers && next.numbers == next.width;
        }
        if (next.width > 1 && (is_better || best.width == 1)) {
            best = next;
        }
    }
    return best;
}

// Spreadsheets take the separator from a first line such as `sep=;`.
static char announced_separator(rb_span lines) {
    const char *at = lines.begin;
    bool announced = rb_span_length(lines) >= 6 &&
                     rb_find_word((rb_span){at, at + 4}, "sep=") == 0 && strchr(",;\t| ", at[4]) &&
                     at[5] == '\n';
    return announced ? at[4] : '\0';
}

static int64_t count_fields(const rb_table *table, const char *line) {
    rb_cells cells = {.at = line, .limit = rb_next_line(line), .separator = table->separator};
    return rb_pass_cells(&cells);
}

// A row may start with # too, as `#N/A,1,2` and `#,name,age` do.
static bool is_comment(const rb_table *table, const char *line) {
    return *line == '#' && (line[1] == ' ' || count_fields(table, line) != table->width);
}

static rowbin_status pass_record(const rb_table *table, const char **at, rowbin_error *error) {
    const char *next_line = rb_next_line(*at);
    if (!memchr(*at, '"', next_line - *at)) {
        *at = next_line;
        return ROWBIN_OK;
    }
    rb_cells cells = rb_cells_of(table, *at);
    rb_pass_cells(&cells);
    // Tab-separated files are often written with no quoting at all.
    RB_REQUIRE_AT(&table->reader->text, cells.open_quote, error,
                  !cells.open_quote || table->separator == '\t',
                  "a field opens with a quote that is never closed");
    *at = cells.at;
    return ROWBIN_OK;
}

static rowbin_status list_records(rb_table *table, const char *at, rowbin_error *error) {
    const rb_text *text = &table->reader->text;
    int64_t comments = 0, spanning = 0;
    const char *first_comment = NULL, *first_spanning = NULL;
    while (at < text->lines.end) {
        const char *line = at, *next_line = at = rb_next_line(line);
        RB_TRY(rb_text_go_on(text));
        if (is_comment(table, line)) {
            if (table->records.count == 0) {
                table->commented_header =
                    count_fields(table, line + 1) == table->width ? line + 1 : NULL;
            } else if (comments++ == 0) {
                first_comment = line;
            }
        } else if (!is_empty(line)) {
            RB_PUSH(table->records, line, error);
            at = line;
            RB_TRY(pass_record(table, &at, error));
            first_spanning = at != next_line && spanning++ == 0 ? line : first_spanning;
        } else if (table->width == 1 || count_fields(table, line) > 1) {
            RB_PUSH(table->empty_rows, line, error);
        }
    }
    if (comments > 0) {
        RB_NOTE_AT(text, first_comment, "skipped as a comment (%" PRId64 " in all)", comments);
    }
    if (spanning > 0) {
        RB_NOTE_AT(text, first_spanning,
                   "a quoted field goes on to the next line (%" PRId64 " such rows)", spanning);
    }
    return ROWBIN_OK;
}

rowbin_status rb_table_split(rb_table *table, rowbin_error *error) {
    rb_reader *reader = table->reader;
    RB_TRY(rb_text_fetch(&reader->text, INT64_MAX, error));
    char announced = announced_separator(reader->text.lines);
    const char *start =
        announced ? rb_next_line(reader->text.lines.begin) : reader->text.lines.begin;
    char given =
        reader->options->separator.text ? (char)reader->options->separator.value : announced;
    trial chosen = given ? try_separator(reader, start, given) : choose_separator(table, start);
    table->separator = chosen.separator;
    table->width = chosen.width;
    RB_REQUIRE_AT(&reader->text, NULL, error, table->width > 0, "there are no rows");
    RB_REQUIRE_WITHIN(error, "columns", table->width, ROWBIN_MAX_FEATURES);
    RB_TRY(list_records(table, start, error));
    RB_REQUIRE_WITHIN(error, "rows", table->records.count, ROWBIN_MAX_ROWS);
    return ROWBIN_OK;
}

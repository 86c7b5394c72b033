#include "host/files/table/steps.h"

// A test set's names stay with the training set's binner.
static rowbin_status name_feature(const rb_table *table, const rb_column *column,
                                  rowbin_error *error) {
    rb_dataset *dataset = table->reader->dataset;
    if (table->header) {
        rb_span name = rb_string_at(rb_strings_of(&table->names), column - table->columns.items);
        RB_TRY(rb_name_list_add(&dataset->column_names, name, error));
    }
    if (column->cells) {
        RB_PUSH(dataset->categorical, (int32_t)column->feature, error);
    }
    RB_PUSH(dataset->first_category, rb_strings_of(&dataset->category_names).count, error);
    return ROWBIN_OK;
}

static void note_layout(const rb_table *table) {
    static const char separators[] = ",\t;| \n";
    static const char *const names[] = {"commas", "tabs",   "semicolons",
                                        "pipes",  "spaces", "one column"};
    const rb_reader *reader = table->reader;
    const rb_column *label = rb_column_for(table, RB_ROLE_LABEL);
    char header[48] = "no header";
    if (table->header) {
        snprintf(header, sizeof header, "a header on line %" PRId64,
                 rb_line_number(&reader->text, table->header));
    }
    RB_NOTE_AT(&reader->text, NULL, "read as a table with %s%s, %s and %s%s",
               names[strchr(separators, table->separator) - separators],
               reader->notation.decimal == ',' ? ", decimal commas" : "", header,
               label ? "the labels in " : "no labels", label ? RB_TITLE(table, label) : "");
}

rowbin_status rb_table_read_cells(rb_table *table, rowbin_error *error) {
    RB_TRY(rb_table_split(table, error));
    RB_TRY(rb_table_survey(table, error));
    RB_TRY(rb_table_assign_roles(table, error));
    if (!table->is_side_file || table->header || table->reader->notation.decimal == ',') {
        note_layout(table);
    }
    return rb_table_parse_rows(table, error);
}

static rowbin_status read_table(rb_table *table, rowbin_error *error) {
    RB_TRY(rb_table_read_cells(table, error));
    RB_PUSH(table->reader->dataset->first_category, 0, error);
    for (int64_t c = 0; c < table->width; c++) {
        rb_column *column = &table->columns.items[c];
        if (column->cells) {
            RB_TRY(rb_table_encode(table, column, error));
        }
        if (column->role == RB_ROLE_FEATURE && !table->reader->like) {
            RB_TRY(name_feature(table, column, error));
        }
    }
    return ROWBIN_OK;
}

rowbin_status rb_read_table(rb_reader *reader, rowbin_error *error) {
    rb_table table = {.reader = reader};
    rowbin_status status = read_table(&table, error);
    rb_table_free(&table);
    return status;
}

// A CSV or TSV file, whose whole text is held, and the steps that it goes through in turn.
#pragma once

#include "host/files/reader.h"
#include "host/files/table/cells.h"

typedef enum rb_role {
    RB_ROLE_NONE,
    RB_ROLE_IGNORED,
    RB_ROLE_FEATURE,
    RB_ROLE_LABEL,
    RB_ROLE_WEIGHT,
    RB_ROLE_QUERY,
} rb_role;

typedef struct rb_column {
    int64_t numbers, words, filled; // among the cells that were sampled
    rb_span a_word;
    rb_role role;
    int64_t feature;
    bool is_categorical; // because --categorical says so
    rb_cell *cells;      // [rows], if the column holds text
} rb_column;

typedef struct rb_table {
    rb_reader *reader;
    bool is_side_file; // all numbers, and seldom more than one column
    char separator;
    int64_t width;
    RB_LIST(const char *) records;    // neither empty nor comments
    RB_LIST(const char *) empty_rows; // whose fields are all empty
    const char *commented_header;     // as NumPy writes one; may be NULL
    const char *header;               // may be NULL
    const char **rows;                // the records that hold data
    int64_t row_count;
    RB_LIST(rb_column) columns;
    rb_name_list names; // of the columns, if there is a header
} rb_table;

// records.c: the separator, the width and the records.
rowbin_status rb_table_split(rb_table *table, rowbin_error *error);
// layout.c: titles, the header, the rows, the decimal mark, and what each column seems to hold.
rowbin_status rb_table_survey(rb_table *table, rowbin_error *error);
// roles.c: what each column is for, and which hold text.
rowbin_status rb_table_assign_roles(rb_table *table, rowbin_error *error);
// rows.c: numbers into the dataset, and text into the columns' cells.
rowbin_status rb_table_parse_rows(const rb_table *table, rowbin_error *error);
// categories.c: that text as categories, classes and queries.
rowbin_status rb_table_encode(rb_table *table, rb_column *column, rowbin_error *error);

void rb_table_free(rb_table *table);

const rb_column *rb_column_for(const rb_table *table, rb_role role); // the first, or NULL

static inline rb_cells rb_cells_of(const rb_table *table, const char *record) {
    return (rb_cells){
        .at = record, .limit = table->reader->text.lines.end, .separator = table->separator};
}

// For messages: `column 3 ("year")`. It lasts to the end of the expression.
typedef struct rb_column_title {
    char text[128];
} rb_column_title;
rb_column_title rb_title_of(const rb_table *table, const rb_column *column);
#define RB_TITLE(table, column) (rb_title_of(table, column).text)

#include "host/files/table/table.h"

rb_column_title rb_title_of(const rb_table *table, const rb_column *column) {
    rb_column_title title;
    int64_t c = column - table->columns.items;
    if (table->header) {
        snprintf(title.text, sizeof title.text, "column %" PRId64 " (%s)", c,
                 RB_SHOWN(rb_string_at(rb_strings_of(&table->names), c)));
    } else {
        snprintf(title.text, sizeof title.text, "column %" PRId64, c);
    }
    return title;
}

const rb_column *rb_column_for(const rb_table *table, rb_role role) {
    for (int64_t c = 0; c < table->width; c++) {
        if (table->columns.items[c].role == role) {
            return &table->columns.items[c];
        }
    }
    return NULL;
}

void rb_table_free(rb_table *table) {
    for (int64_t c = 0; c < table->columns.count; c++) {
        free(table->columns.items[c].cells);
    }
    free(table->columns.items);
    free(table->records.items);
    free(table->empty_rows.items);
    rb_name_list_free(&table->names);
}

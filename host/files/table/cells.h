// The fields of one record of a table.
#pragma once

#include "host/files/number.h"
#include "kernels/names/list.h"

// A space as the separator stands for any run of spaces and tabs, and a line end for none at all.
typedef struct rb_cells {
    const char *at;    // the next field; once `done`, the next record
    const char *limit; // the end of the text
    char separator;
    bool done;
    const char *open_quote; // the last quote that opened a field and was never closed
} rb_cells;

typedef struct rb_cell {
    rb_span text; // without its quotes and the blanks around it
    bool quoted;
} rb_cell;

bool rb_next_cell(rb_cells *cells, rb_cell *cell);

// Passes the fields that are left, and counts them.
int64_t rb_pass_cells(rb_cells *cells);

// The cell's text, in `room`, with its doubled quotes made single.
rowbin_status rb_cell_name(rb_cell cell, rb_chars *room, rb_span *name, rowbin_error *error);

typedef enum rb_cell_kind {
    RB_CELL_MISSING,
    RB_CELL_NUMBER,  // with either decimal mark
    RB_CELL_DRESSED, // a number with something around it, such as $12, 12 kg or (12)
    RB_CELL_WORD,
} rb_cell_kind;

rb_cell_kind rb_cell_kind_of(rb_span text, const rb_notation *notation);

// The lines of LibSVM, SVMlight and LETOR: `label[:weight] [qid:id] index:value ... [# comment]`.
#pragma once

#include "host/files/reader.h"

static inline bool rb_ends_line(char c) { return c == '\n' || c == '#'; }

static inline rb_span rb_token_at(const char *at) {
    return (rb_span){at, at + strcspn(at, " \t\n#")};
}

static inline bool rb_is_qid(const char *at) {
    return (at[0] | 0x20) == 'q' && (at[1] | 0x20) == 'i' && (at[2] | 0x20) == 'd' && at[3] == ':';
}

typedef struct rb_libsvm_row {
    const char *line;
    int64_t entries_end;
    rb_span query; // NULL without a qid
    float label, weight;
    bool has_weight;
} rb_libsvm_row;

// Some lines, and what one thread makes of them. Its lists are used again for the next block.
typedef struct rb_piece {
    _Alignas(64) rb_span lines;
    RB_LIST(rb_libsvm_row) rows;
    RB_LIST(int32_t) columns, sorted;
    rb_doubles values;
    int64_t features, dropped;
    bool needs_float64;
    int64_t first_entry; // in the dataset
    rowbin_error error;
} rb_piece;

// After a failure, which `piece->error` describes, `rows` has those before the bad line.
rowbin_status rb_parse_piece(const rb_reader *reader, rb_piece *piece);

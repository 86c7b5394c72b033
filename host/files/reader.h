// What the readers of the formats share.
#pragma once

#include "host/files/dataset.h"
#include "host/files/number.h"
#include "host/files/text.h"

typedef struct rb_reader {
    rb_text text;
    const rb_file_options *options;
    const rowbin_binner_info *like;
    rb_notation notation;
    rb_dataset *dataset;
} rb_reader;

// Opens the text and passes the lines that --skip names. Close the text even if this fails.
rowbin_status rb_reader_open(rb_reader *reader, const rb_read_request *request, rb_dataset *dataset,
                             rowbin_error *error);

// Puts `row` in the query that `id` names: the one of the row before, or a new one.
rowbin_status rb_join_query(rb_reader *reader, const char *line, int64_t row, rb_span id,
                            rowbin_error *error);

// Rounds a label or a weight, which `written` spells, to the float32 that is stored.
rowbin_status rb_round_field(const rb_reader *reader, const char *field, rb_span written,
                             double value, float *rounded, rowbin_error *error);

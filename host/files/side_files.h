// Files of numbers that go with a data file: query sizes, weights, init scores and scores.
#pragma once

#include "host/files/reader.h"

// Adds those that the options name, or that lie beside the data, to the reader's dataset.
rowbin_status rb_read_side_files(const rb_reader *reader, rowbin_error *error);

// Reads a number for each of `rows` into an empty list, which the caller frees.
rowbin_status rb_read_scores(const rb_read_request *request, int64_t rows, rb_doubles *scores,
                             rowbin_error *error);

// Reads LibSVM, LETOR, CSV and TSV files, with their side files.
#pragma once

#include "host/files/dataset.h"
#include "host/files/request.h"

// A `read` for bytes in memory. Its source is an rb_span, which it uses up.
int64_t rb_read_memory(void *span, char *to, int64_t bytes);

// Fills a zeroed dataset, which the caller frees even after a failure.
rowbin_status rb_read_dataset(const rb_read_request *request, rb_dataset *dataset,
                              rowbin_error *error);

// Tells LibSVM from a table, and its rows from the titles above them.
#pragma once

#include "host/files/reader.h"

// Fetches as many lines as it takes to tell.
rowbin_status rb_recognize_libsvm(rb_text *text, bool *is_libsvm, rowbin_error *error);

void rb_skip_libsvm_titles(rb_reader *reader);

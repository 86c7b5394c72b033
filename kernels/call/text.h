// What the plugin and the file code both ask of the C library about text.
#pragma once

#include <iconv.h>

#include "kernels/call/error.h"

// A checker serves one thread at a time, and goes to iconv_close.
rowbin_status rb_open_utf8_checker(iconv_t *checker, rowbin_error *error);

// The length of the longest start of `text` that is UTF-8.
int64_t rb_utf8_length(iconv_t checker, const char *text, int64_t bytes);

// A number with the fewest digits that read back as the same float32 or float64.
typedef struct rb_digits {
    char text[40];
} rb_digits;
rb_digits rb_shortest(double value, bool is_float32);

#include "kernels/call/text.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LAST_CHARACTER = 0x10FFFF };

// Wide characters are iconv's own form, and so take a third of the time of any other.
rowbin_status rb_open_utf8_checker(iconv_t *checker, rowbin_error *error) {
    *checker = iconv_open("WCHAR_T", "UTF-8");
    RB_REQUIRE_AS(ROWBIN_OUT_OF_MEMORY, error, (intptr_t)*checker != -1, "iconv cannot start: %s",
                  strerror(errno));
    return ROWBIN_OK;
}

// glibc decodes past the last character, so from a stretch that may hold such a code we go on
// one character at a time.
int64_t rb_utf8_length(iconv_t checker, const char *text, int64_t bytes) {
    wchar_t wide[1024];
    int64_t length = 0;
    for (size_t stretch = sizeof wide; length < bytes;) {
        char *from = (char *)text + length, *to = (char *)wide;
        size_t left = bytes - length, room = stretch;
        iconv(checker, &from, &left, &to, &room);
        wchar_t bits = 0;
        for (size_t i = 0; i < (stretch - room) / sizeof *wide; i++) {
            bits |= wide[i];
        }
        bool beyond = bits > LAST_CHARACTER;
        if (room == stretch || (beyond && stretch == sizeof *wide)) {
            break;
        }
        stretch = beyond ? sizeof *wide : stretch;
        length = beyond ? length : from - text;
    }
    return length;
}

rb_digits rb_shortest(double value, bool is_float32) {
    rb_digits shortest = {"NaN"};
    for (int digits = is_float32 ? 6 : 15; digits <= 17 && !isnan(value); digits++) {
        snprintf(shortest.text, sizeof shortest.text, "%.*g", digits, value);
        if ((is_float32 ? strtof(shortest.text, NULL) : strtod(shortest.text, NULL)) == value) {
            break;
        }
    }
    return shortest;
}

#include "kernels/names/number.h"

#include <locale.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

static locale_t c_locale;

static void load_c_locale(void) { c_locale = newlocale(LC_ALL_MASK, "C", NULL); }

// Gives the host's locale, to go back to.
static locale_t use_decimal_points(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_c_locale);
    return uselocale(c_locale);
}

static bool read_text(const char *text, size_t length, rb_number *number) {
    const char *digits = text + (*text == '-' || *text == '+'), *past = text + length;
    const size_t count = strspn(digits, "0123456789");
    if (!strcasecmp(text, "true") || !strcasecmp(text, "false")) {
        *number = rb_number_of(length == strlen("true"));
        return true;
    }
    if (count > 0 && count < 30 && (digits + count == past || !strcmp(digits + count, ".0"))) {
        __int128 whole = 0;
        for (size_t i = 0; i < count; i++) {
            whole = whole * 10 + (digits[i] - '0');
        }
        *number = rb_whole_number(*text == '-' ? -whole : whole);
        return true;
    }
    char *end;
    *number = rb_number_of(strtod(text, &end));
    return end == past && (strspn(text, "0123456789+-.eE") == length || !strcasecmp(digits, "inf"));
}

bool rb_read_name(rb_span name, rb_number *number) {
    char text[96];
    const size_t length = rb_span_length(name);
    if (length == 0 || length >= sizeof text || memchr(name.begin, 0, length)) {
        return false;
    }
    *(char *)mempcpy(text, name.begin, length) = '\0';
    const locale_t hosts = use_decimal_points();
    const bool is_number = read_text(text, length, number);
    uselocale(hosts);
    return is_number;
}

bool rb_is_padded(rb_span name) {
    return rb_span_length(name) > 1 && name.begin[0] == '0' && rb_is_digit(name.begin[1]);
}

rb_digits rb_spell(rb_number number, bool is_float32) {
    rb_digits digits;
    if (fabs(number.value) <= 0x1p64 && number.value == trunc(number.value)) {
        const __int128 whole = (__int128)number.value + (__int128)number.rest;
        const __int128 size = whole < 0 ? -whole : whole;
        if (size <= UINT64_MAX) {
            snprintf(digits.text, sizeof digits.text, "%s%" PRIu64, whole < 0 ? "-" : "",
                     (uint64_t)size);
            return digits;
        }
    }
    const locale_t hosts = use_decimal_points();
    digits = rb_shortest(number.value, is_float32);
    uselocale(hosts);
    return digits;
}

#include "host/files/number.h"

#include <math.h>
#include <stdlib.h>

enum { SHORT_TEXT = 128, LONG_TEXT = 1100 }; // every double, written out in full, is shorter

const double rb_powers[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,  1e10, 1e11,
                            1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};

// `at` is at an e. Adds what follows to `exponent` and returns its end, or `at` if no number does.
static const char *scan_exponent(const char *at, int64_t *exponent) {
    const char *digit = at + 1 + (at[1] == '-' || at[1] == '+');
    if (!rb_is_digit(*digit)) {
        return at;
    }
    int64_t magnitude = 0;
    for (; rb_is_digit(*digit); digit++) {
        magnitude = rb_min(magnitude * 10 + (*digit - '0'), INT32_MAX);
    }
    *exponent += at[1] == '-' ? -magnitude : magnitude;
    return digit;
}

const char *rb_finish_number(rb_span digits, char decimal, uint64_t mantissa, int64_t decimals,
                             double *value) {
    int64_t exponent = -decimals;
    const char *end =
        (*digits.end | 0x20) == 'e' ? scan_exponent(digits.end, &exponent) : digits.end;
    if (rb_span_length(digits) <= 19 && mantissa >> 53 == 0 &&
        rb_abs(exponent) < (int64_t)RB_COUNT(rb_powers)) {
        double exact = (double)(int64_t)mantissa, power = rb_powers[rb_abs(exponent)];
        *value = exponent > 0 ? exact * power : exact / power;
    } else if (decimal == '.') {
        *value = strtod_l(digits.begin, NULL, rb_text_locale());
    } else if (end - digits.begin <= LONG_TEXT) {
        char copy[LONG_TEXT + 1];
        *(char *)mempcpy(copy, digits.begin, end - digits.begin) = '\0';
        char *mark = strchrnul(copy, ',');
        *mark = *mark ? '.' : '\0';
        *value = strtod_l(copy, NULL, rb_text_locale());
    } else {
        *value = NAN;
        return NULL;
    }
    return end;
}

static bool is_listed(rb_span text, const char *list) {
    for (const char *end; list; list = *end ? end + 1 : NULL) {
        end = strchrnul(list, ',');
        if (rb_span_equals(text, (rb_span){rb_skip_blanks(list), end})) {
            return true;
        }
    }
    return false;
}

bool rb_is_missing(rb_span text, const rb_notation *notation, bool among_numbers) {
    return rb_find_word(text, "|na|n/a|nan|null|?|#n/a|<na>|\\n") >= 0 ||
           (among_numbers && rb_find_word(text, "none|nil|-nan|+nan|n.a.|#na|-|--|.|–|—") >= 0) ||
           is_listed(text, notation->missing);
}

static bool is_group_mark(uint32_t code, char decimal) {
    return code == (decimal == '.' ? ',' : '.') || code == ' ' || code == '\'' || code == 0xA0 ||
           code == 0x202F || code == 0x2019;
}

static bool starts_with_three_digits(rb_span text) {
    int64_t digits = 0;
    while (digits < rb_span_length(text) && rb_is_digit(text.begin[digits])) {
        digits++;
    }
    return digits == 3;
}

// Reads a number with a typographic minus, no-break spaces around it, or marks after its thousands.
static bool read_typeset(rb_span text, const rb_notation *notation, double *value) {
    char plain[SHORT_TEXT], *end = plain;
    bool may_group = notation->grouped;
    for (int run = 0; text.begin < text.end;) {
        uint32_t code =
            rb_is_digit(*text.begin) ? (uint8_t)*text.begin++ : rb_take_character(&text);
        if (code == 0xA0 && (end == plain || text.begin == text.end)) {
            continue;
        }
        code = code == 0x2212 ? '-' : code;
        if (may_group && is_group_mark(code, notation->decimal) && run >= 1 && run <= 3 &&
            starts_with_three_digits(text)) {
            run = 0;
            continue;
        }
        if (code > 0x7F || end == plain + SHORT_TEXT - 1) {
            return false;
        }
        bool is_digit = rb_is_digit((char)code), leads = end == plain || !rb_is_digit(end[-1]);
        may_group &=
            is_digit ? !(leads && code == '0') : end == plain && code != ',' && code != '.';
        run += is_digit;
        *end++ = (char)code;
    }
    *end = '\0';
    return rb_scan_number(plain, notation->decimal, value) == end;
}

bool rb_read_value(rb_span text, const rb_notation *notation, double *value) {
    static const double meanings[] = {0,        1,        INFINITY,  INFINITY,
                                      INFINITY, INFINITY, -INFINITY, -INFINITY};
    if (!is_listed(text, notation->missing) &&
        rb_scan_number(text.begin, notation->decimal, value) == text.end) {
        return true;
    }
    if (rb_is_missing(text, notation, true)) {
        *value = NAN;
        return true;
    }
    int word = rb_find_word(text, "false|true|inf|+inf|infinity|+infinity|-inf|-infinity");
    if (word >= 0) {
        *value = meanings[word];
        return true;
    }
    return read_typeset(text, notation, value);
}

bool rb_could_be_thousands(rb_span text, char mark) {
    rb_notation other = {.decimal = mark == ',' ? '.' : ',', .grouped = true};
    double value;
    return memchr(text.begin, mark, rb_span_length(text)) && read_typeset(text, &other, &value);
}

const char *rb_notation_hint(rb_span text, const rb_notation *notation) {
    double value;
    bool as_point = read_typeset(text, &(rb_notation){.decimal = '.', .grouped = true}, &value);
    bool as_comma = read_typeset(text, &(rb_notation){.decimal = ',', .grouped = true}, &value);
    if (as_point && as_comma) {
        return "--decimal point or --decimal comma says how to read it";
    }
    return as_point   ? "--decimal point would read it"
           : as_comma ? "--decimal comma would read it"
                      : NULL;
}

#include "host/files/number.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

enum { SHORT_TEXT = 128, DECISIVE_DIGITS = 768 };

const char *rb_scan_exponent(const char *at, int64_t *exponent) {
    if ((*at | 0x20) != 'e') {
        return at;
    }
    const char *digit = at + 1 + (at[1] == '-' || at[1] == '+');
    if (!rb_is_digit(*digit)) {
        return at;
    }
    int64_t magnitude = 0;
    for (; rb_is_digit(*digit); digit++) {
        magnitude = rb_min(magnitude * 10 + (*digit - '0'), INT32_MAX);
    }
    *exponent = at[1] == '-' ? -magnitude : magnitude;
    return digit;
}

static int64_t significant_digits(rb_span digits) {
    int64_t count = 0;
    for (const char *at = digits.begin; at < digits.end && (*at | 0x20) != 'e'; at++) {
        count += rb_is_digit(*at) && (count > 0 || *at != '0');
    }
    return count;
}

// x86's long double holds 19 digits and 10^27 exactly. Rounding its product again is right unless
// that lies just halfway between two doubles.
static bool round_through_long_double(uint64_t mantissa, int64_t exponent, double *value) {
    if (LDBL_MANT_DIG != 64 || rb_abs(exponent) > 27) {
        return false;
    }
    long double power = 1, square = 10;
    for (int64_t rest = rb_abs(exponent); rest; rest >>= 1, square *= square) {
        power *= rest & 1 ? square : 1;
    }
    long double wide = exponent < 0 ? mantissa / power : mantissa * power;
    uint64_t bits;
    memcpy(&bits, &wide, sizeof bits);
    *value = (double)wide;
    return (bits & 0x7FF) != 0x400;
}

// strtod gets digits and an exponent, which every locale reads alike. 768 digits, and whether any
// later one is not zero, always decide a double.
static double round_through_strtod(rb_span digits, int64_t exponent) {
    char copy[DECISIVE_DIGITS + 32] = "0", *end = copy + 1;
    bool has_more = false;
    for (const char *at = digits.begin; at < digits.end && (*at | 0x20) != 'e'; at++) {
        if (!rb_is_digit(*at) || (*at == '0' && end == copy + 1)) {
            continue;
        }
        if (end <= copy + DECISIVE_DIGITS) {
            *end++ = *at;
        } else {
            has_more |= *at != '0';
            exponent++;
        }
    }
    snprintf(end, copy + sizeof copy - end, "%de%" PRId64, has_more, exponent - 1);
    return strtod(copy, NULL);
}

double rb_round_decimal(rb_span digits, uint64_t mantissa, int64_t exponent) {
    bool whole_mantissa = rb_span_length(digits) <= 19 || significant_digits(digits) <= 19;
    double value;
    return whole_mantissa && round_through_long_double(mantissa, exponent, &value)
               ? value
               : round_through_strtod(digits, exponent);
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
        uint32_t code = rb_take_character(&text);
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

// Decimal numbers, correctly rounded whatever the locale.
#pragma once

#include "host/files/span.h"

// The powers of ten that a double holds exactly.
extern const double rb_powers[23];

// Reads any exponent after `digits` and rounds the number, which without it is `mantissa` over ten
// to the `decimals`. Returns its end, or NULL for over 1,100 characters with a decimal comma.
const char *rb_finish_number(rb_span digits, char decimal, uint64_t mantissa, int64_t decimals,
                             double *value);

RB_INLINE const char *rb_scan_digits(const char *at, uint64_t *number) {
    for (; rb_is_digit(*at); at++) {
        *number = *number * 10 + (*at - '0');
    }
    return at;
}

// Reads digits with a sign, a decimal mark and an exponent, all optional. Returns their end, or
// NULL if there are none. Something other than a number, such as a line end, must follow.
RB_INLINE const char *rb_scan_number(const char *at, char decimal, double *value) {
    static const double signs[] = {1, -1};
    bool negative = *at == '-';
    const char *first = at + (negative | (*at == '+'));
    uint64_t mantissa = 0;
    at = rb_scan_digits(first, &mantissa);
    int64_t digits = at - first, decimals = 0;
    if (*at == decimal) {
        const char *fraction = at + 1;
        at = rb_scan_digits(fraction, &mantissa);
        decimals = at - fraction;
        digits += decimals;
    }
    if (digits == 0) {
        return NULL;
    }
    double magnitude;
    if (digits <= 15 && (*at | 0x20) != 'e') {
        // Both are exact, so the division rounds once.
        magnitude = (double)(int64_t)mantissa / rb_powers[decimals];
    } else {
        at = rb_finish_number((rb_span){first, at}, decimal, mantissa, decimals, value);
        magnitude = *value;
    }
    *value = magnitude * signs[negative];
    return at;
}

// How one file writes its values.
typedef struct rb_notation {
    char decimal;
    bool grouped;        // thousands may be set apart, as in 1,234.5
    const char *missing; // more spellings of a missing value, with commas between; may be NULL
} rb_notation;

// Whether `text` says "no value". Words such as None and - do so only among numbers.
bool rb_is_missing(rb_span text, const rb_notation *notation, bool among_numbers);

// Reads the whole of `text`: a number, inf, true, false, or a missing value as NaN.
bool rb_read_value(rb_span text, const rb_notation *notation, double *value);

// Whether `text` could be a whole number with `mark` after its thousands, such as 12,345.
bool rb_could_be_thousands(rb_span text, char mark);

// For a value that was refused: the option that would read it, as the end of a sentence, or NULL.
const char *rb_notation_hint(rb_span text, const rb_notation *notation);

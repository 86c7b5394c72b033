#include "host/files/table/cells.h"

static bool is_padding(char c, char separator) {
    return c == ' ' || (c == '\t' && separator != '\t');
}

static const char *skip_padding(const char *at, char separator) {
    while (is_padding(*at, separator)) {
        at++;
    }
    return at;
}

static bool ends_field(char c, char separator) {
    return c == separator || c == '\n' || (separator == ' ' && c == '\t');
}

static rb_span trimmed(rb_span text) {
    while (text.begin < text.end && rb_is_blank(*text.begin)) {
        text.begin++;
    }
    while (text.begin < text.end && rb_is_blank(text.end[-1])) {
        text.end--;
    }
    return text;
}

// The quote that closes the one at `open`, or NULL. The text ends in \n, so close[1] exists.
static const char *closing_quote(const char *open, const char *limit) {
    for (const char *close = open + 1; (close = memchr(close, '"', limit - close)); close += 2) {
        if (close[1] != '"') {
            return close;
        }
    }
    return NULL;
}

// Returns the field's end, or NULL if its quote is mere text, as in `"5" nails`.
static const char *scan_quoted(rb_cells *cells, const char *open, rb_cell *cell) {
    const char *close = closing_quote(open, cells->limit);
    const char *end = !close                    ? NULL
                      : cells->separator == ' ' ? close + 1
                                                : skip_padding(close + 1, cells->separator);
    if (end && ends_field(*end, cells->separator)) {
        *cell = (rb_cell){trimmed((rb_span){open + 1, close}), true};
        return end;
    }
    if (!close || memchr(open, '\n', close - open)) {
        cells->open_quote = open;
    }
    return NULL;
}

bool rb_next_cell(rb_cells *cells, rb_cell *cell) {
    if (cells->done) {
        return false;
    }
    const char *begin = skip_padding(cells->at, cells->separator);
    const char *end = *begin == '"' ? scan_quoted(cells, begin, cell) : NULL;
    if (!end) {
        for (end = begin; !ends_field(*end, cells->separator); end++) {
        }
        *cell = (rb_cell){trimmed((rb_span){begin, end}), false};
    }
    if (cells->separator == ' ') {
        end = rb_skip_blanks(end);
        end -= *end != '\n';
    }
    cells->done = *end == '\n';
    cells->at = end + 1;
    return true;
}

int64_t rb_pass_cells(rb_cells *cells) {
    int64_t count = 0;
    for (rb_cell cell; rb_next_cell(cells, &cell);) {
        count++;
    }
    return count;
}

// U+00C0 to U+00DF, and their lower case from U+00E0: the plain letter, and its accent as the
// second byte of a combining character.
static const char PLAIN_LETTERS[] = "aaaaaa_ceeeeiiii_nooooo_ouuuuy__";
static const char ACCENTS[] = "\x80\x81\x82\x83\x88\x8A_\xA7\x80\x81\x82\x88\x80\x81\x82\x88"
                              "_\x83\x80\x81\x82\x83\x88__\x80\x81\x82\x88\x81__";
static const char COMBINING = '\xCC'; // the first byte of each

// The second byte of the one character that means the three bytes at `at`, or 0.
static char composed(const char *at) {
    for (int i = 0; at[1] == COMBINING && ACCENTS[i]; i++) {
        if (ACCENTS[i] == at[2] && PLAIN_LETTERS[i] == (at[0] | 0x20)) {
            return (char)(0x80 | (at[0] & 0x20) | i);
        }
    }
    return 0;
}

rowbin_status rb_cell_name(rb_cell cell, rb_chars *room, rb_span *name, rowbin_error *error) {
    RB_RESIZE(*room, rb_span_length(cell.text), error);
    char *end = room->items, letter;
    for (const char *at = cell.text.begin; at < cell.text.end; at++) {
        if (cell.text.end - at >= 3 && (letter = composed(at))) {
            *end++ = '\xC3';
            *end++ = letter;
            at += 2;
        } else {
            *end++ = *at;
            at += cell.quoted && *at == '"';
        }
    }
    *name = (rb_span){room->items, end};
    return ROWBIN_OK;
}

// Full-width letters and digits as ASCII, and any space as a space.
static uint32_t narrowed(uint32_t code) {
    return code >= 0xFF01 && code <= 0xFF5E                   ? code - 0xFEE0
           : code == 0xA0 || code == 0x202F || code == 0x3000 ? ' '
                                                              : code;
}

static bool is_among(uint32_t code, const char *ascii) {
    return code < 0x80 && strchr(ascii, (int)code);
}

// Currencies, and the typographic minus.
static bool is_number_sign(uint32_t code) {
    return code == '$' || (code >= 0xA2 && code <= 0xA5) || (code >= 0x20A0 && code <= 0x20CF) ||
           code == 0x2212;
}

// What follows a number is its unit if it is a common one, or one word after a space.
static bool is_unit(rb_span rest, uint32_t previous) {
    if (rb_find_word(rest,
                     "mg|g|kg|lb|lbs|mm|cm|m|km|ft|in|ml|l|ms|sec|min|h|k|kb|mb|gb|°|°c|°f") >= 0) {
        return true;
    }
    while (rest.begin < rest.end && *rest.begin != ' ' && !rb_is_digit(*rest.begin)) {
        rest.begin++;
    }
    return previous == ' ' && rest.begin == rest.end;
}

// Dates, times, ranges, addresses and codes such as 1st or 4WD are words.
static bool is_dressed_number(rb_span text) {
    bool has_digits = false, has_fraction = false;
    for (uint32_t previous = 0, code; text.begin < text.end; previous = code) {
        rb_span rest = text;
        code = narrowed(rb_take_character(&text));
        bool is_sign = is_among(code, "+-") && (!has_digits || text.begin == text.end);
        bool is_pair = code == ':' && strspn(text.begin, "0123456789") != 2;
        if (is_among(code, "0123456789")) {
            has_fraction |= has_digits && previous == '.';
            has_digits = true;
        } else if (!is_among(code, " .,'()%") && !is_number_sign(code) && !is_sign && !is_pair) {
            return has_fraction || (has_digits && is_unit(rest, previous));
        }
    }
    return has_digits;
}

rb_cell_kind rb_cell_kind_of(rb_span text, const rb_notation *notation) {
    double value;
    if (rb_is_missing(text, notation, true)) {
        return RB_CELL_MISSING;
    }
    if (rb_read_value(text, notation, &value) ||
        rb_scan_number(text.begin, notation->decimal == '.' ? ',' : '.', &value) == text.end) {
        return RB_CELL_NUMBER;
    }
    return is_dressed_number(text) ? RB_CELL_DRESSED : RB_CELL_WORD;
}

static uint32_t folded(uint32_t code) {
    code = code == 0x2019 ? '\'' : code == 0x2013 ? '-' : narrowed(code);
    if (code >= 0xC0 && code <= 0xFF && PLAIN_LETTERS[code & 31] != '_') {
        return PLAIN_LETTERS[code & 31];
    }
    bool is_capital = (code >= 'A' && code <= 'Z') || (code >= 0x391 && code <= 0x3A9) ||
                      (code >= 0x410 && code <= 0x42F);
    return is_capital ? code + 32 : code;
}

rowbin_status rb_name_key(rb_span name, const char *ignored, rb_chars *room, rb_span *key,
                          rowbin_error *error) {
    RB_RESIZE(*room, 3 * rb_span_length(name), error);
    char *end = room->items;
    while (name.begin < name.end) {
        uint32_t code = folded(rb_take_character(&name));
        bool is_accent = code >= 0x300 && code <= 0x36F;
        bool is_closing = code == '.' && name.begin == name.end;
        if (is_accent || is_closing || code == 0xFEFF || is_among(code, ignored)) {
            continue;
        }
        if (code >= 0x80) { // a key is only ever compared, so it need not be UTF-8
            *end++ = (char)(0x80 | code >> 14);
            *end++ = (char)(0x80 | code >> 7);
            code |= 0x80;
        }
        *end++ = (char)code;
    }
    *key = trimmed((rb_span){room->items, end});
    return ROWBIN_OK;
}

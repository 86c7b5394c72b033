#include "host/files/table/cells.h"

#include "host/files/table/likeness.h"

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

rowbin_status rb_cell_name(rb_cell cell, rb_chars *room, rb_span *name, rowbin_error *error) {
    RB_RESIZE(*room, rb_span_length(cell.text), error);
    char *end = room->items;
    for (const char *at = cell.text.begin; at < cell.text.end;
         at += 1 + (cell.quoted && *at == '"')) {
        *end++ = *at;
    }
    *name = (rb_span){room->items, end};
    return ROWBIN_OK;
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

// As in 04.03.2021, 4. 3. 2021 or 10.0.0.1, but not 1.234.567.
static bool has_dotted_parts(rb_span text) {
    int64_t points = 0, thousands = 0;
    for (const char *at = text.begin; at + 1 < text.end; at++) {
        int64_t digits = *at == '.' ? (int64_t)strspn(at + 1 + (at[1] == ' '), "0123456789") : 0;
        points += digits > 0;
        thousands += digits == 3;
    }
    return points >= 2 && thousands < points;
}

// Dates, times, ranges, addresses and codes such as 1st or 4WD are words.
static bool is_dressed_number(rb_span text) {
    bool has_digits = false, has_fraction = false;
    for (uint32_t previous = 0, code; text.begin < text.end; previous = code) {
        rb_span rest = text;
        code = rb_narrowed(rb_take_character(&text));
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
    return is_dressed_number(text) && !has_dotted_parts(text) ? RB_CELL_DRESSED : RB_CELL_WORD;
}

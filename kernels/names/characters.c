#include "kernels/names/characters.h"

#include "kernels/names/compositions.h"
#include "kernels/names/hash.h"

enum { FIRST_MARK = 0x300, STRAY = 0x200000 }; // STRAY plus a byte is that byte alone

static uint32_t take(rb_span *text) {
    const uint8_t *at = (const uint8_t *)text->begin++;
    if (*at < 0x80) {
        return *at;
    }
    const int more = *at >= 0xF0 ? 3 : *at >= 0xE0 ? 2 : 1;
    uint32_t code = *at & (0x3F >> more);
    bool is_sound = *at >= 0xC2 && *at <= 0xF4 && rb_span_length(*text) >= more;
    for (int i = 1; is_sound && i <= more; i++) {
        is_sound = (at[i] & 0xC0) == 0x80;
        code = code << 6 | (at[i] & 0x3F);
    }
    if (!is_sound || code < (uint32_t[]){0, 0x80, 0x800, 0x10000}[more]) {
        return STRAY + *at;
    }
    text->begin += more;
    return code;
}

// Unicode's White_Space.
static bool is_space(uint32_t code) {
    return code == ' ' || (code >= '\t' && code <= '\r') || code == 0x85 || code == 0xA0 ||
           code == 0x1680 || (code >= 0x2000 && code <= 0x200A) || code == 0x2028 ||
           code == 0x2029 || code == 0x202F || code == 0x205F || code == 0x3000;
}

rb_span rb_trimmed(rb_span text) {
    rb_span kept = {text.end, text.end};
    for (bool is_first = true; text.begin < text.end;) {
        const char *at = text.begin;
        if (!is_space(take(&text))) {
            kept = (rb_span){is_first ? at : kept.begin, text.begin};
            is_first = false;
        }
    }
    return kept;
}

// Hangul syllables are composed by arithmetic. Gives 0 if the two make none.
static uint32_t syllable_of(uint32_t first, uint32_t second) {
    enum { SYLLABLE = 0xAC00, LEAD = 0x1100, VOWEL = 0x1161, TAIL = 0x11A8 };
    enum { LEADS = 19, VOWELS = 21, TAILS = 28 };
    if (first - LEAD < LEADS && second - VOWEL < VOWELS) {
        return SYLLABLE + ((first - LEAD) * VOWELS + second - VOWEL) * TAILS;
    }
    bool lacks_tail = first - SYLLABLE < LEADS * VOWELS * TAILS && (first - SYLLABLE) % TAILS == 0;
    return lacks_tail && second - TAIL < TAILS - 1 ? first + 1 + second - TAIL : 0;
}

// Or 0.
static uint32_t composition_of(uint32_t first, uint32_t second) {
    if (second < FIRST_MARK || (first | second) > UINT16_MAX) {
        return 0;
    }
    const uint64_t pair = (uint64_t)first << 16 | second, *at = RB_COMPOSITIONS;
    for (size_t left = RB_COUNT(RB_COMPOSITIONS); left > 1; left -= left / 2) {
        at += at[left / 2] >> 16 <= pair ? left / 2 : 0;
    }
    return *at >> 16 == pair ? (uint16_t)*at : syllable_of(first, second);
}

static uint32_t take_composed(rb_span *text) {
    uint32_t code = take(text);
    for (rb_span rest = *text; rest.begin < rest.end; *text = rest) {
        uint32_t both = composition_of(code, take(&rest));
        if (!both) {
            break;
        }
        code = both;
    }
    return code;
}

bool rb_same_composed(rb_span a, rb_span b) {
    while (a.begin < a.end && b.begin < b.end) {
        if (take_composed(&a) != take_composed(&b)) {
            return false;
        }
    }
    return a.begin == a.end && b.begin == b.end;
}

uint64_t rb_hash_composed(rb_span text) {
    uint64_t hash = 0;
    while (text.begin < text.end) {
        hash = rb_hash_word(hash, take_composed(&text));
    }
    return hash;
}

static char *put(uint32_t code, char *to) {
    const int more = code >= STRAY ? 0 : (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    *to++ = (char)(more ? 0xFF80 >> more | code >> 6 * more : code);
    for (int i = more - 1; i >= 0; i--) {
        *to++ = (char)(0x80 | (code >> 6 * i & 0x3F));
    }
    return to;
}

char *rb_compose(rb_span text, char *to) {
    while (text.begin < text.end) {
        to = put(take_composed(&text), to);
    }
    return to;
}

rb_quote rb_quote_of(rb_span text) {
    rb_quote quote = {"'"};
    char *to = quote.text + 1;
    while (text.begin < text.end && to < quote.text + sizeof quote.text - sizeof "four...'") {
        uint32_t code = take(&text);
        to = put(code < ' ' || (code >= 0x7F && code < 0xA0) || code >= STRAY ? '?' : code, to);
    }
    const char *ending = text.begin < text.end ? "...'" : "'";
    memcpy(to, ending, strlen(ending) + 1);
    return quote;
}

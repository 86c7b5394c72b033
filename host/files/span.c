#include "host/files/span.h"

#include <pthread.h>
#include <wchar.h>

enum { REPLACEMENT = 0xFFFD, ESCAPE_BYTES = 8 };

static char lower(char c) { return c >= 'A' && c <= 'Z' ? (char)(c + 'a' - 'A') : c; }

int rb_find_word(rb_span span, const char *words) {
    for (int place = 0;; place++, words++) {
        const char *at = span.begin;
        for (; at < span.end && *words && *words != '|' && lower(*at) == *words; at++) {
            words++;
        }
        if (at == span.end && (!*words || *words == '|')) {
            return place;
        }
        if (!(words = strchr(words, '|'))) {
            return -1;
        }
    }
}

static locale_t text_locale;

static void load_text_locale(void) { text_locale = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL); }

locale_t rb_text_locale(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_text_locale);
    return text_locale;
}

uint32_t rb_take_character(rb_span *span) {
    wchar_t code;
    locale_t hosts = uselocale(rb_text_locale());
    ssize_t length = (ssize_t)mbrtowc(&code, span->begin, rb_span_length(*span), &(mbstate_t){0});
    uselocale(hosts);
    span->begin += rb_max(length, 1);
    return length < 0 || code > 0x10FFFF ? REPLACEMENT : code;
}

// Controls, and the characters that are invisible, break a line or turn its direction.
static bool is_hidden(uint32_t code) {
    return code < 0x20 || (code >= 0x7F && code <= 0xA0) || (code >= 0x200B && code <= 0x200F) ||
           (code >= 0x2028 && code <= 0x202F) || (code >= 0x2066 && code <= 0x2069) ||
           code == 0xFEFF || code == REPLACEMENT;
}

// Takes one character and spells it, with a backslash before it if it is among `special`.
static int spell_next(rb_span *span, const char *special, char *spelling) {
    const char *first = span->begin;
    uint32_t code = rb_take_character(span);
    if (code == '\t' || code == '\n') {
        return snprintf(spelling, ESCAPE_BYTES, code == '\t' ? "\\t" : "\\n");
    }
    if (is_hidden(code)) {
        return snprintf(spelling, ESCAPE_BYTES, "\\u%04x", code);
    }
    return snprintf(spelling, ESCAPE_BYTES, "%s%.*s", strchr(special, *first) ? "\\" : "",
                    (int)(span->begin - first), first);
}

static void print_escaped(FILE *to, rb_span span, const char *special) {
    while (span.begin < span.end) {
        char spelling[ESCAPE_BYTES];
        spell_next(&span, special, spelling);
        fputs(spelling, to);
    }
}

void rb_print_text(FILE *to, rb_span span) { print_escaped(to, span, ""); }

void rb_print_json(FILE *to, rb_span span) {
    fputc('"', to);
    print_escaped(to, span, "\"\\");
    fputc('"', to);
}

rb_excerpt rb_excerpt_of(rb_span span) {
    rb_excerpt excerpt = {"\""};
    int length = 1;
    while (span.begin < span.end && length <= 48) {
        length += spell_next(&span, "\"", excerpt.text + length);
    }
    snprintf(excerpt.text + length, ESCAPE_BYTES, span.begin < span.end ? "...\"" : "\"");
    return excerpt;
}

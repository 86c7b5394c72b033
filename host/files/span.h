// Pieces of text, and how to show them whatever they hold.
#pragma once

#include <locale.h>
#include <stdio.h>
#include <string.h>

#include "kernels/call/error.h"

typedef struct rb_span {
    const char *begin, *end;
} rb_span;

static inline rb_span rb_span_of(const char *text) { return (rb_span){text, text + strlen(text)}; }
static inline int64_t rb_span_length(rb_span span) { return span.end - span.begin; }
static inline bool rb_is_digit(char c) { return (unsigned char)(c - '0') < 10; }
static inline bool rb_is_blank(char c) { return c == ' ' || c == '\t'; }

static inline const char *rb_skip_blanks(const char *at) {
    while (rb_is_blank(*at)) {
        at++;
    }
    return at;
}

static inline bool rb_span_equals(rb_span a, rb_span b) {
    return rb_span_length(a) == rb_span_length(b) && !memcmp(a.begin, b.begin, rb_span_length(a));
}

// The place of `span` among lower-case words such as "yes|no", in any letter case, or -1.
int rb_find_word(rb_span span, const char *words);

// UTF-8 and decimal points, whatever the host has chosen. NULL if the system lacks C.UTF-8.
locale_t rb_text_locale(void);

// Takes one character off the front. A byte that is not UTF-8 comes as U+FFFD.
uint32_t rb_take_character(rb_span *span);

// These escape all that a terminal would act on. JSON comes with its quotes.
void rb_print_text(FILE *to, rb_span span);
void rb_print_json(FILE *to, rb_span span);

// For a message: escaped, in quotes, and cut short. It lasts to the end of the expression.
typedef struct rb_excerpt {
    char text[96];
} rb_excerpt;
rb_excerpt rb_excerpt_of(rb_span span);
#define RB_SHOWN(span) (rb_excerpt_of(span).text)

// How to scan pieces of text, and to show them whatever they hold.
#pragma once

#include <locale.h>
#include <stdio.h>

#include "kernels/names/span.h"

static inline bool rb_is_blank(char c) { return c == ' ' || c == '\t'; }

static inline const char *rb_skip_blanks(const char *at) {
    while (rb_is_blank(*at)) {
        at++;
    }
    return at;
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

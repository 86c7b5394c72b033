// Names as Unicode, whatever the locale. A byte that is not UTF-8 is a character of its own.
#pragma once

#include "kernels/names/span.h"

// Less its outer white space.
rb_span rb_trimmed(rb_span text);

// The other three see a letter and the accents after it as the one character that means them.
bool rb_same_composed(rb_span a, rb_span b);
uint64_t rb_hash_composed(rb_span text);
// Gives the end of what it wrote, which is no longer than `text`.
char *rb_compose(rb_span text, char *to);

// For a message: in quotes, cut short, and with a ? for each control character or stray byte. It
// lasts to the end of the expression.
typedef struct rb_quote {
    char text[80];
} rb_quote;
rb_quote rb_quote_of(rb_span text);
#define RB_QUOTED(span) (rb_quote_of(span).text)

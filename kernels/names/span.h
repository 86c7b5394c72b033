// A piece of text that lies elsewhere.
#pragma once

#include <string.h>

#include "kernels/call/error.h"

typedef struct rb_span {
    const char *begin, *end;
} rb_span;

static inline rb_span rb_span_of(const char *text) { return (rb_span){text, text + strlen(text)}; }
static inline int64_t rb_span_length(rb_span span) { return span.end - span.begin; }
static inline bool rb_is_digit(char c) { return (unsigned char)(c - '0') < 10; }

static inline bool rb_span_equals(rb_span a, rb_span b) {
    return rb_span_length(a) == rb_span_length(b) && !memcmp(a.begin, b.begin, rb_span_length(a));
}

// Bytewise, which for UTF-8 is by code point.
static inline int rb_compare_spans(rb_span a, rb_span b) {
    int order = memcmp(a.begin, b.begin, rb_min(rb_span_length(a), rb_span_length(b)));
    return order ? order : (int)rb_clamp(rb_span_length(a) - rb_span_length(b), -1, 1);
}

// The bytes of a value, as a key.
#define RB_BYTES_OF(value) ((rb_span){(const char *)&(value), (const char *)(&(value) + 1)})

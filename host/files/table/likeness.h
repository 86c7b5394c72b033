// When two names are the same name. Names are kept as written, and compared by their keys.
#pragma once

#include "host/files/span.h"
#include "kernels/call/watch.h"
#include "kernels/names/dictionary.h"

// From the closest to the loosest.
typedef enum rb_likeness {
    RB_AS_WRITTEN,
    RB_COMPOSED, // a letter whose accent stands apart, as macOS writes it, is that letter
    RB_ALIKE,    // letter case, accents, width and a closing period do not count
    RB_UNLIKE,
} rb_likeness;

// Where keys are made. A key lasts until the next one.
typedef struct rb_keys {
    const wchar_t *ignored; // more characters that RB_ALIKE passes over; may be NULL
    rb_chars bytes;
    RB_LIST(wchar_t) wide;
} rb_keys;

rowbin_status rb_key_of(rb_keys *keys, rb_span name, rb_likeness likeness, rb_span *key,
                        rowbin_error *error);
void rb_keys_free(rb_keys *keys);

// Finds names in a list, in constant time however many repeat. Zeroed, it is empty.
typedef struct rb_matcher {
    rb_keys keys;
    rb_watch *watch; // may be NULL
    struct rb_chains {
        rb_dictionary keys;
        RB_LIST(int32_t) first, next; // a place for each key, and after each place; -1 is none
    } by[RB_UNLIKE];
    RB_LIST(bool) is_taken; // for each place; once it is set, no search finds the place
} rb_matcher;

typedef struct rb_match {
    int64_t place; // of the first among the closest names, or -1
    rb_likeness likeness;
    bool has_rival; // which is just as close, though it may be taken
} rb_match;

rowbin_status rb_matcher_fill(rb_matcher *matcher, rowbin_strings names, rowbin_error *error);
rowbin_status rb_matcher_find(rb_matcher *matcher, rb_span name, rb_match *match,
                              rowbin_error *error);
void rb_matcher_free(rb_matcher *matcher);

// Full-width letters and digits as ASCII, and any space as a space.
static inline uint32_t rb_narrowed(uint32_t code) {
    return code >= 0xFF01 && code <= 0xFF5E                   ? code - 0xFEE0
           : code == 0xA0 || code == 0x202F || code == 0x3000 ? ' '
                                                              : code;
}

// The one rule by which a value finds its name, for files, frames and C hosts alike.
#pragma once

#include "kernels/call/watch.h"
#include "kernels/names/dictionary.h"
#include "kernels/names/number.h"

// From each key to the first name that has it.
typedef struct rb_places {
    rb_dictionary keys;
    RB_LIST(int32_t) places;
} rb_places;

// Zeroed, it is empty. Once it is filled, any number of threads may search it.
typedef struct rb_name_index {
    rowbin_strings names; // borrowed
    rb_places written, tidied, spelled;
} rb_name_index;

rowbin_status rb_index_names(rb_name_index *index, rowbin_strings names, rb_watch *watch,
                             rowbin_error *error);
// A categorical feature's names, or if it has none the numbers that have a bin, each at its own
// place.
rowbin_status rb_index_categories(rb_name_index *index, const rowbin_binner_info *binner,
                                  int64_t feature, rb_watch *watch, rowbin_error *error);
void rb_name_index_free(rb_name_index *index);

// The place of the name that equals the text, else of the first that does once both are trimmed
// and composed, else -1.
int64_t rb_find_text(const rb_name_index *index, rb_span text);

// The place of the name that spells the number, or -1. "7" comes before "7.0", and that before
// "007".
int64_t rb_find_number(const rb_name_index *index, rb_number number);

// For text that may stand for a number, as a file's cells do: by either way, unless it is padded.
int64_t rb_find_text_or_number(const rb_name_index *index, rb_span text);

static inline bool rb_has_numbers(const rb_name_index *index) {
    return index->spelled.keys.count > 0;
}

// A feature with one bin for all values, as one that was empty at the fit has.
static inline bool rb_takes_anything(const rowbin_binner_info *binner, int64_t feature) {
    const int32_t *offsets = binner->feature_offsets + feature;
    return offsets[1] - offsets[0] == 1 || binner->edges[offsets[0]] == INFINITY;
}

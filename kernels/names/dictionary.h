// Lists of names, in the form that a binner carries them, and a list that can be searched.
#pragma once

#include "kernels/names/list.h"
#include "kernels/names/span.h"

typedef struct rb_name_list {
    RB_LIST(int64_t) offsets;
    rb_chars bytes;
} rb_name_list;

rowbin_status rb_name_list_add(rb_name_list *list, rb_span name, rowbin_error *error);
void rb_name_list_free(rb_name_list *list);

static inline rowbin_strings rb_strings_of(const rb_name_list *list) {
    return (rowbin_strings){rb_max(list->offsets.count - 1, 0), list->offsets.items,
                            list->bytes.items};
}

static inline rb_span rb_string_at(rowbin_strings strings, int64_t i) {
    return (rb_span){strings.bytes + strings.offsets[i], strings.bytes + strings.offsets[i + 1]};
}

// Distinct names, numbered in the order of their arrival.
typedef struct rb_dictionary {
    rb_name_list names;
    int64_t count;
    int64_t slot_count; // a power of two
    int32_t *slots;     // a name's number plus one, or 0
} rb_dictionary;

int64_t rb_dictionary_find(const rb_dictionary *dictionary, rb_span name); // or -1
rowbin_status rb_dictionary_add(rb_dictionary *dictionary, rb_span name, int64_t *number,
                                rowbin_error *error);
void rb_dictionary_free(rb_dictionary *dictionary);

static inline rb_span rb_dictionary_name(const rb_dictionary *dictionary, int64_t number) {
    return rb_string_at(rb_strings_of(&dictionary->names), number);
}

#include "kernels/names/dictionary.h"

#include "kernels/names/hash.h"

rowbin_status rb_name_list_add(rb_name_list *list, rb_span name, rowbin_error *error) {
    if (list->offsets.count == 0) {
        RB_PUSH(list->offsets, 0, error);
    }
    RB_MAKE_ROOM(list->bytes, rb_span_length(name), error);
    RB_PUSH(list->offsets, list->bytes.count + rb_span_length(name), error);
    memcpy(list->bytes.items + list->bytes.count, name.begin, rb_span_length(name));
    list->bytes.count += rb_span_length(name);
    return ROWBIN_OK;
}

void rb_name_list_free(rb_name_list *list) {
    free(list->offsets.items);
    free(list->bytes.items);
}

static uint64_t hash_of(rb_span name) {
    return rb_hash_word(rb_hash_bytes(0, name.begin, rb_span_length(name)), 0);
}

// The slot that holds `name`, or else the free one where it belongs.
static int32_t *slot_of(const rb_dictionary *dictionary, rb_span name) {
    for (uint64_t i = hash_of(name);; i++) {
        int32_t *slot = &dictionary->slots[i & (dictionary->slot_count - 1)];
        if (!*slot || rb_span_equals(name, rb_dictionary_name(dictionary, *slot - 1))) {
            return slot;
        }
    }
}

int64_t rb_dictionary_find(const rb_dictionary *dictionary, rb_span name) {
    return dictionary->slots ? *slot_of(dictionary, name) - 1 : -1;
}

static rowbin_status double_slots(rb_dictionary *dictionary, rowbin_error *error) {
    int64_t count = rb_max(2 * dictionary->slot_count, 64);
    int32_t *slots = calloc(count, sizeof *slots);
    RB_REQUIRE_ALLOCATED(error, slots, count * sizeof *slots);
    free(dictionary->slots);
    dictionary->slots = slots;
    dictionary->slot_count = count;
    for (int64_t number = 0; number < dictionary->count; number++) {
        uint64_t i = hash_of(rb_dictionary_name(dictionary, number));
        while (slots[i & (count - 1)]) {
            i++;
        }
        slots[i & (count - 1)] = (int32_t)(number + 1);
    }
    return ROWBIN_OK;
}

rowbin_status rb_dictionary_add(rb_dictionary *dictionary, rb_span name, int64_t *number,
                                rowbin_error *error) {
    if (2 * dictionary->count >= dictionary->slot_count) {
        RB_REQUIRE_WITHIN(error, "names", dictionary->count, 1 << 29);
        RB_TRY(double_slots(dictionary, error));
    }
    int32_t *slot = slot_of(dictionary, name);
    if (!*slot) {
        RB_TRY(rb_name_list_add(&dictionary->names, name, error));
        *slot = (int32_t)++dictionary->count;
    }
    *number = *slot - 1;
    return ROWBIN_OK;
}

void rb_dictionary_free(rb_dictionary *dictionary) {
    rb_name_list_free(&dictionary->names);
    free(dictionary->slots);
}

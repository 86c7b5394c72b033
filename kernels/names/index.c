#include "kernels/names/index.h"

#include <float.h>

#include "kernels/names/characters.h"

static int64_t place_of(const rb_places *map, rb_span key) {
    int64_t number = rb_dictionary_find(&map->keys, key);
    return number < 0 ? -1 : map->places.items[number];
}

static rowbin_status add_place(rb_places *map, rb_span key, int64_t place, rowbin_error *error) {
    int64_t number;
    RB_TRY(rb_dictionary_add(&map->keys, key, &number, error));
    if (number == map->places.count) {
        RB_PUSH(map->places, (int32_t)place, error);
    }
    return ROWBIN_OK;
}

// A search may not allocate, so the key is a hash, or the next free number if another name has it.
static int64_t find_tidied(const rb_name_index *index, rb_span text, uint64_t *key) {
    text = rb_trimmed(text);
    for (*key = rb_hash_composed(text);; ++*key) {
        int64_t place = place_of(&index->tidied, RB_BYTES_OF(*key));
        if (place < 0 || rb_same_composed(text, rb_trimmed(rb_string_at(index->names, place)))) {
            return place;
        }
    }
}

static rowbin_status add_number(rb_name_index *index, rb_number number, int64_t place,
                                rowbin_error *error) {
    return add_place(&index->spelled, RB_BYTES_OF(number), place, error);
}

// The ways in which a name can spell a number, best first. The last lets float32's 0.1 find "0.1".
enum { IN_DIGITS, UNPADDED, ANYHOW, AS_FLOAT32, SPELLINGS };

static bool spells(rb_span name, int way, rb_number *number) {
    if ((way < ANYHOW && rb_is_padded(name)) || !rb_read_name(name, number)) {
        return false;
    }
    if (way == AS_FLOAT32 && number->value != trunc(number->value) &&
        fabs(number->value) >= FLT_MIN) {
        *number = rb_number_of((float)number->value);
    }
    for (const char *at = name.begin; way == IN_DIGITS && at < name.end; at++) {
        if (!rb_is_digit(*at) && *at != '-') {
            return false;
        }
    }
    return true;
}

rowbin_status rb_index_names(rb_name_index *index, rowbin_strings names, rb_watch *watch,
                             rowbin_error *error) {
    index->names = names;
    for (int64_t place = 0; place < names.count; place++) {
        uint64_t key;
        RB_TRY(rb_watch_status(watch));
        RB_TRY(add_place(&index->written, rb_string_at(names, place), place, error));
        find_tidied(index, rb_string_at(names, place), &key);
        RB_TRY(add_place(&index->tidied, RB_BYTES_OF(key), place, error));
    }
    for (int way = 0; way < SPELLINGS && (way <= ANYHOW || rb_has_numbers(index)); way++) {
        for (int64_t place = 0; place < names.count; place++) {
            rb_number number;
            RB_TRY(rb_watch_status(watch));
            if (spells(rb_trimmed(rb_string_at(names, place)), way, &number)) {
                RB_TRY(add_number(index, number, place, error));
            }
        }
    }
    return ROWBIN_OK;
}

rowbin_status rb_index_categories(rb_name_index *index, const rowbin_binner_info *binner,
                                  int64_t feature, rb_watch *watch, rowbin_error *error) {
    const int64_t *first = binner->names->first_category;
    if (first && first[feature + 1] > first[feature]) {
        const rowbin_strings all = binner->names->categories;
        const rowbin_strings own = {first[feature + 1] - first[feature],
                                    all.offsets + first[feature], all.bytes};
        return rb_index_names(index, own, watch, error);
    }
    const int32_t *slots = binner->feature_offsets + feature;
    for (int32_t slot = slots[0] + 1; slot < slots[1]; slot++) {
        const double id = binner->edges[slot];
        RB_TRY(add_number(index, rb_number_of(id), (int64_t)id, error));
    }
    return rb_watch_status(watch);
}

void rb_name_index_free(rb_name_index *index) {
    rb_places *maps[] = {&index->written, &index->tidied, &index->spelled};
    for (size_t i = 0; i < RB_COUNT(maps); i++) {
        rb_dictionary_free(&maps[i]->keys);
        free(maps[i]->places.items);
    }
}

int64_t rb_find_text(const rb_name_index *index, rb_span text) {
    uint64_t key;
    int64_t place = place_of(&index->written, text);
    return place >= 0 ? place : find_tidied(index, text, &key);
}

int64_t rb_find_number(const rb_name_index *index, rb_number number) {
    return place_of(&index->spelled, RB_BYTES_OF(number));
}

int64_t rb_find_text_or_number(const rb_name_index *index, rb_span text) {
    rb_number number;
    int64_t place = rb_find_text(index, text);
    if (place >= 0 || !spells(rb_trimmed(text), UNPADDED, &number)) {
        return place;
    }
    place = rb_find_number(index, number);
    bool is_code = place >= 0 && index->names.count > 0 &&
                   rb_is_padded(rb_trimmed(rb_string_at(index->names, place)));
    return is_code ? -1 : place;
}

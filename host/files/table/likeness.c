#include "host/files/table/likeness.h"

#include <wchar.h>
#include <wctype.h>

#include "kernels/names/characters.h"

// The C library knows letter case, but nothing of accents. These are the plain letters of U+00C0 to
// U+00DF, and of their lower case from U+00E0.
static const char PLAIN_LETTERS[] = "aaaaaa_ceeeeiiii_nooooo_ouuuuy__";

static wchar_t folded(wchar_t code) {
    uint32_t lower = towlower(code == 0x2019 ? '\'' : code == 0x2013 ? '-' : rb_narrowed(code));
    bool has_accent = lower >= 0xC0 && lower <= 0xFF && PLAIN_LETTERS[lower & 31] != '_';
    return has_accent ? PLAIN_LETTERS[lower & 31] : (wchar_t)lower;
}

// Runs in the text locale. A name that is not UTF-8, as an option may give, is like itself alone.
static char *loosen(rb_keys *keys, rb_span name) {
    wchar_t *wide = keys->wide.items, *end = wide;
    const char *from = name.begin;
    size_t bytes = rb_span_length(name);
    ssize_t count = (ssize_t)mbsnrtowcs(wide, &from, bytes, bytes, &(mbstate_t){0});
    if (count <= 0 || from != name.end) {
        return mempcpy(keys->bytes.items, name.begin, bytes);
    }
    for (ssize_t i = 0; i < count; i++) {
        wchar_t code = folded(wide[i]);
        bool is_accent = code >= 0x300 && code <= 0x36F;
        bool is_margin = (code == '.' && i + 1 == count) || (end == wide && iswblank(code));
        if (!is_accent && !is_margin && code != 0xFEFF &&
            !(keys->ignored && wcschr(keys->ignored, code))) {
            *end++ = code;
        }
    }
    while (end > wide && iswblank(end[-1])) {
        end--;
    }
    const wchar_t *kept = wide;
    return keys->bytes.items +
           wcsnrtombs(keys->bytes.items, &kept, end - wide, keys->bytes.count, &(mbstate_t){0});
}

rowbin_status rb_key_of(rb_keys *keys, rb_span name, rb_likeness likeness, rb_span *key,
                        rowbin_error *error) {
    RB_RESIZE(keys->bytes, 2 * rb_span_length(name), error); // a small letter may be the longer
    RB_RESIZE(keys->wide, rb_span_length(name), error);
    *key = name;
    if (likeness == RB_COMPOSED) {
        *key = (rb_span){keys->bytes.items, rb_compose(name, keys->bytes.items)};
    } else if (likeness == RB_ALIKE) {
        locale_t hosts = uselocale(rb_text_locale());
        *key = (rb_span){keys->bytes.items, loosen(keys, name)};
        uselocale(hosts);
    }
    return ROWBIN_OK;
}

void rb_keys_free(rb_keys *keys) {
    free(keys->bytes.items);
    free(keys->wide.items);
}

rowbin_status rb_matcher_fill(rb_matcher *matcher, rowbin_strings names, rowbin_error *error) {
    RB_RESIZE(matcher->is_taken, names.count, error);
    memset(matcher->is_taken.items, false, names.count);
    for (rb_likeness likeness = RB_AS_WRITTEN; likeness < RB_UNLIKE; likeness++) {
        struct rb_chains *chains = &matcher->by[likeness];
        RB_RESIZE(chains->first, names.count, error);
        RB_RESIZE(chains->next, names.count, error);
        for (int64_t place = names.count - 1; place >= 0; place--) {
            int64_t known = chains->keys.count, number;
            rb_span key;
            RB_TRY(rb_watch_status(matcher->watch));
            RB_TRY(rb_key_of(&matcher->keys, rb_string_at(names, place), likeness, &key, error));
            RB_TRY(rb_dictionary_add(&chains->keys, key, &number, error));
            chains->next.items[place] = number < known ? chains->first.items[number] : -1;
            chains->first.items[number] = (int32_t)place;
        }
    }
    return ROWBIN_OK;
}

rowbin_status rb_matcher_find(rb_matcher *matcher, rb_span name, rb_match *match,
                              rowbin_error *error) {
    *match = (rb_match){.place = -1};
    for (; match->likeness < RB_UNLIKE; match->likeness++) {
        const struct rb_chains *chains = &matcher->by[match->likeness];
        rb_span key;
        RB_TRY(rb_key_of(&matcher->keys, name, match->likeness, &key, error));
        int64_t number = rb_dictionary_find(&chains->keys, key);
        int32_t none = -1, *first = number < 0 ? &none : &chains->first.items[number];
        while (*first >= 0 && matcher->is_taken.items[*first]) {
            *first = chains->next.items[*first];
        }
        if (*first >= 0) {
            match->place = *first;
            match->has_rival = chains->next.items[*first] >= 0;
            break;
        }
    }
    return ROWBIN_OK;
}

void rb_matcher_free(rb_matcher *matcher) {
    for (struct rb_chains *chains = matcher->by; chains < matcher->by + RB_UNLIKE; chains++) {
        rb_dictionary_free(&chains->keys);
        free(chains->first.items);
        free(chains->next.items);
    }
    free(matcher->is_taken.items);
    rb_keys_free(&matcher->keys);
}

// A least-significant-digit radix sort on just the bits in which keys differ, so that one-hot and
// small-integer features take few passes or none.
#include "kernels/fit/radix_sort.h"

#include "kernels/arrays/dtype.h"

enum {
    FEW_KEYS = 32,          // up to here, insertion wins
    MANY_KEYS = 2048,       // from here, wide digits pay for their tables
    CACHED_BYTES = 1 << 19, // past this, each digit prefetches its next line
    NARROW_DIGIT = 8,
    WIDE_DIGIT = 11,
    WATCHED_KEYS = 1 << 20, // between two looks at the watch
    PAGE_KEYS = 512,
    WINDOW = 32, // bits sorted at a time; the top 32 of a float64 leave few ties
};

// Moves a stretch, zeroed at first, on through `count` keys. False at their end, or on a stop.
RB_INLINE bool next_stretch(rb_range *stretch, int64_t count, rb_watch *watch) {
    *stretch = (rb_range){stretch->end, rb_min(stretch->end + WATCHED_KEYS, count)};
    return stretch->begin < count && !(count > WATCHED_KEYS && rb_is_stopped(watch));
}

RB_INLINE void insertion_sort(void *keys, int bytes, int64_t count) {
    for (int64_t i = 1, j; i < count; i++) {
        uint64_t key = rb_load_bits(keys, bytes, i);
        for (j = i; j > 0 && rb_load_bits(keys, bytes, j - 1) > key; j--) {
            rb_store_bits(keys, bytes, j, rb_load_bits(keys, bytes, j - 1));
        }
        rb_store_bits(keys, bytes, j, key);
    }
}

RB_INLINE uint64_t differing_bits(const void *keys, int bytes, int64_t count, rb_watch *watch) {
    uint64_t first = rb_load_bits(keys, bytes, 0), differing = 0;
    for (rb_range part = {0}; next_stretch(&part, count, watch);) {
        for (int64_t i = part.begin; i < part.end; i++) {
            differing |= rb_load_bits(keys, bytes, i) ^ first;
        }
    }
    return differing;
}

RB_INLINE void sort_by_digit(const void *from, void *to, int bytes, int64_t count, int shift,
                             int bits, rb_watch *watch) {
    uint32_t next[1 << WIDE_DIGIT], mask = (1 << bits) - 1;
    memset(next, 0, sizeof *next << bits);
    for (rb_range part = {0}; next_stretch(&part, count, watch);) {
        for (int64_t i = part.begin; i < part.end; i++) {
            next[rb_load_bits(from, bytes, i) >> shift & mask]++;
        }
    }
    for (uint32_t digit = 0, before = 0; digit <= mask; digit++) {
        uint32_t own = next[digit];
        next[digit] = before;
        before += own;
    }
    for (rb_range part = {0}; next_stretch(&part, count, watch);) {
        for (int64_t i = part.begin; i < part.end; i++) {
            uint64_t key = rb_load_bits(from, bytes, i);
            int64_t place = next[key >> shift & mask]++;
            rb_store_bits(to, bytes, place, key);
            if (count * bytes > CACHED_BYTES) {
                __builtin_prefetch((char *)to + place * bytes + 32);
            }
        }
    }
}

// Sorts by the highest WINDOW bits in which keys differ. Returns the lowest of them if ties remain
// to be settled below it, else 0.
RB_INLINE int sort_by_window(void *keys, void *spare, int bytes, int64_t count, rb_watch *watch) {
    if (count <= FEW_KEYS) {
        insertion_sort(keys, bytes, count);
        return 0;
    }
    uint64_t differing = differing_bits(keys, bytes, count, watch);
    if (!differing) {
        return 0;
    }
    int lowest = __builtin_ctzll(differing), high = 64 - __builtin_clzll(differing);
    int low = (int)rb_max(lowest, high - WINDOW);
    int passes = (int)rb_ceil_div(high - low, count < MANY_KEYS ? NARROW_DIGIT : WIDE_DIGIT);
    int bits = (int)rb_ceil_div(high - low, passes);
    for (int pass = 0; pass < passes; pass++) {
        sort_by_digit(pass % 2 ? spare : keys, pass % 2 ? keys : spare, bytes, count,
                      low + pass * bits, bits, watch);
    }
    for (rb_range part = {0}; passes % 2 && next_stretch(&part, count, watch);) {
        memcpy((char *)keys + part.begin * bytes, (char *)spare + part.begin * bytes,
               (part.end - part.begin) * bytes);
    }
    return low > lowest ? low : 0;
}

static int sort_wide_keys(uint64_t *keys, void *spare, int64_t count, rb_watch *watch) {
    return sort_by_window(keys, spare, sizeof *keys, count, watch);
}

void rb_radix_sort(void *keys, void *spare, int key_bytes, int64_t count, rb_watch *watch) {
    // Scattering would fault in all of a fresh `spare` between two looks at the watch.
    for (rb_range part = {0}; count > WATCHED_KEYS && next_stretch(&part, count, watch);) {
        for (int64_t i = part.begin; i < part.end; i += PAGE_KEYS) {
            rb_store_bits(spare, key_bytes, i, 0);
        }
    }
    if (key_bytes == 4) {
        sort_by_window(keys, spare, 4, count, watch);
        return;
    }
    uint64_t *wide = keys;
    int unsorted_bits = sort_wide_keys(wide, spare, count, watch);
    for (int64_t begin = 0, end; unsorted_bits && begin < count; begin = end) {
        for (end = begin + 1; end < count && (wide[end] ^ wide[begin]) >> unsorted_bits == 0;) {
            end++;
        }
        if (begin / WATCHED_KEYS != end / WATCHED_KEYS && rb_is_stopped(watch)) {
            return;
        }
        if (end - begin > 1) {
            sort_wide_keys(wide + begin, spare, end - begin, watch);
        }
    }
}

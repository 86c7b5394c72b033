// A quick 64-bit hash that notices accidents, not attacks. Staged files record it, so it is fixed.
#pragma once

#include <string.h>

#include "kernels/arrays/inline.h"

static inline uint64_t rb_hash_word(uint64_t hash, uint64_t word) {
    hash = (hash ^ word) * 0x9E3779B97F4A7C15u + 1;
    return hash ^ hash >> 32;
}

// Bytes may come in several calls, if all but the last bring a multiple of eight.
static inline uint64_t rb_hash_bytes(uint64_t hash, const char *bytes, int64_t count) {
    uint64_t word;
    for (; count >= 8; bytes += 8, count -= 8) {
        memcpy(&word, bytes, 8);
        hash = rb_hash_word(hash, word);
    }
    if (count == 0) {
        return hash;
    }
    for (word = count; count > 0; count--) {
        word = word << 8 | (uint8_t)*bytes++;
    }
    return rb_hash_word(hash, word);
}

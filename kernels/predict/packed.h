// Trees repacked for rows whose bins are bytes, so that a step down is one load of eight bytes and
// one comparison. Whatever the caller's trees hold, every step in these leads to a later place.
#pragma once

#include "kernels/stack/stack.h"

enum {
    RB_MOST_PACKED_NODES = 32767, // so that a place has 16 bits
    RB_ABSENT_BYTE = 255,         // stands for a sparse row's bin of -1
    RB_HAS_SET = 0x8000,
};

// The bins that go left are `low` and the next `span`, counting on from 255 to 0. That covers a
// threshold, a threshold with the missing bin, and one category. Other nodes have a set.
typedef struct __attribute__((aligned(8))) rb_packed_node {
    uint16_t next[2]; // the left and the right child's places. A leaf leads to itself
    uint16_t feature; // with RB_HAS_SET
    uint8_t low, span;
} rb_packed_node;

typedef struct rb_byte_set {
    uint32_t words[8];
} rb_byte_set;

typedef struct rb_packed {
    rb_packed_node *places; // [trees, 2 * nodes + 1]
    rb_byte_set *sets;      // [trees, nodes]
} rb_packed;

RB_INLINE int64_t rb_place_count(const rb_stack *stack) { return 2 * stack->nodes + 1; }

RB_INLINE rb_packed rb_packed_tree(rb_packed packed, const rb_stack *stack, int64_t tree) {
    packed.places += tree * rb_place_count(stack);
    packed.sets += tree * stack->nodes;
    return packed;
}

RB_INLINE bool rb_is_in_span(rb_packed_node node, uint8_t bin) {
    return (uint8_t)(bin - node.low) <= node.span;
}

RB_INLINE bool rb_is_in_set(const rb_byte_set *set, uint8_t bin) {
    return set->words[bin / 32] >> bin % 32 & 1;
}

// ---- Packing ------------------------------------------------------------------------------------

// These take a route whose threshold is from -1 to `top`, the highest byte that is a bin.

RB_INLINE void rb_fill_set(rb_byte_set *set, rb_route route, int top) {
    for (int word = 0; word < 8; word++) {
        int64_t bits = rb_clamp(route.threshold + 1 - 32 * word, 0, 32);
        set->words[word] = (uint32_t)(((uint64_t)1 << bits) - 1);
    }
    for (int64_t i = 0; i < route.width; i++) {
        int32_t bin = route.left_bins[i * route.stride];
        if (bin >= 0 && bin <= top) {
            set->words[(uint8_t)bin / 32] |= 1U << (uint8_t)bin % 32;
        }
    }
}

// Fails if a set is needed. No row has a byte above `last`.
RB_INLINE bool rb_find_span(rb_packed_node *node, rb_route route, int top, int64_t last) {
    int32_t listed = 0, count = 0;
    for (int64_t i = 0; i < route.width; i++) {
        int32_t bin = route.left_bins[i * route.stride];
        if (bin > route.threshold && bin <= top) {
            listed = bin;
            count++;
        }
    }
    node->low = (uint8_t)listed;
    node->span = (uint8_t)(route.threshold < 0 ? 0 : route.threshold - listed);
    return route.threshold < 0 ? count == 1 : count == 0 || (count == 1 && listed == last);
}

RB_INLINE void rb_pack_place(const rb_stack *stack, const rb_row_wise *bins, rb_packed all,
                             int64_t tree, int64_t place) {
    const rb_packed packed = rb_packed_tree(all, stack, tree);
    const int64_t feature = place < stack->nodes ? rb_feature_at(stack, bins, tree, place) : -1;
    const uint16_t leaf = (uint16_t)rb_max(place, stack->nodes);
    rb_packed_node node = {{leaf, leaf}, 0, 0, 0};
    if (feature >= 0) {
        const int top = bins->row_ptr ? RB_ABSENT_BYTE - 1 : UINT8_MAX;
        const bool may_be_absent = bins->row_ptr && rb_omitted_bin(bins, feature) < 0;
        const int64_t last =
            may_be_absent ? (int64_t)RB_ABSENT_BYTE : rb_bin_count(bins, feature) - 1;
        rb_route route = rb_route_at(stack, tree, place);
        route.threshold = (int32_t)rb_clamp(route.threshold, -1, top);
        node.next[0] = (uint16_t)rb_child_place(stack, tree, place, true);
        node.next[1] = (uint16_t)rb_child_place(stack, tree, place, false);
        node.feature = (uint16_t)feature;
        if (!rb_find_span(&node, route, top, last)) {
            node.feature |= RB_HAS_SET;
            rb_fill_set(&packed.sets[place], route, top);
        }
    }
    packed.places[place] = node;
}

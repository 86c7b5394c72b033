// Guessing by level: each round opens every new bud that could still join the tree, and best-first
// order is worked out once, at the end. A block does this between rounds, for as long as there is
// room. After that order.h takes over.
#pragma once

#include "kernels/grow/order.h"

// How many buds from `first` on have a key of at least `bar`.
RB_INLINE int32_t rb_count_keys(const rb_growth *g, int32_t first, int32_t end, double bar) {
    int32_t count = 0;
    for (; first < end; first += rb_block_size()) {
        const int32_t bud = first + rb_block_thread();
        count += rb_block_count(bud < end && g->keys[bud] >= bar);
    }
    return count;
}

// Best-first order comes to a split only after every one with a higher key. So a key is out of
// reach if it is below a bar that a whole tree's worth of others meet. That lies between the last
// round's bar and the root's key. Keys are positive, and so ordered as their bits are, which are
// bisected until they are near enough.
RB_INLINE double rb_raise_bar(const rb_growth *g, const rb_progress *p) {
    const uint64_t near_enough = (uint64_t)1 << 38;
    uint64_t low = rb_double_bits(p->bar), high = rb_double_bits(g->keys[0]) + 1;
    for (int32_t count = p->buds; count > g->room.nodes && high - low > near_enough;) {
        const uint64_t middle = low + (high - low) / 2;
        const int32_t meeting = rb_count_keys(g, 0, p->buds, rb_double_from_bits(middle));
        if (meeting >= g->room.nodes) {
            low = middle;
            count = meeting;
        } else {
            high = middle;
        }
    }
    return rb_double_from_bits(low);
}

// Lists the new buds that are in reach, and frees the tables of the others.
RB_INLINE void rb_sift_buds(const rb_growth *g, rb_progress *p) {
    const int32_t first_new = rb_first_new_bud(p);
    p->openings = 0;
    for (int32_t first = first_new; first < p->buds; first += rb_block_size()) {
        const int32_t bud = first + rb_block_thread();
        const bool is_opened = bud < p->buds && g->keys[bud] >= p->bar;
        const int32_t freed = bud < p->buds && !is_opened ? g->buds[bud].table : -1;
        const int32_t opening = rb_block_claim(&p->openings, is_opened);
        const int32_t place = rb_block_claim(&p->free_tables, freed >= 0);
        if (is_opened) {
            g->openings[opening].bud = bud;
        } else if (freed >= 0) {
            g->free_tables[place] = freed;
            g->buds[bud].table = -1;
        }
    }
    rb_block_wait();
}

// Each opening has its bud's table, and takes one more.
RB_INLINE void rb_equip_level(const rb_growth *g, rb_progress *p, bool needs_tables) {
    for (int32_t i = rb_block_thread(); i < p->openings; i += rb_block_size()) {
        rb_opening opening = rb_begin_opening(g, i, p->buds + 2 * i, needs_tables ? i : 0);
        if (needs_tables) {
            const int32_t spare = p->free_tables - 1 - i;
            opening.subtracts = true;
            opening.tables[0] = spare >= 0 ? g->free_tables[spare] : p->used_tables - 1 - spare;
            opening.tables[1] = g->buds[opening.bud].table;
            g->uses[opening.tables[0]].round = p->round;
            g->buds[opening.bud].table = -1;
        }
        g->openings[i] = opening;
    }
    p->buds += 2 * p->openings;
    p->builds = needs_tables ? p->openings : 0;
    p->used_tables += (int32_t)rb_max(p->builds - p->free_tables, 0);
    p->free_tables = (int32_t)rb_max(p->free_tables - p->builds, 0);
}

// Says whether it has chosen the round's openings. If not, it has changed nothing.
RB_INLINE bool rb_choose_level(const rb_growth *g) {
    rb_progress p = *g->progress;
    if (!p.goes_by_level) {
        return false;
    }
    p.bar = rb_raise_bar(g, &p);
    const int32_t count = rb_count_keys(g, rb_first_new_bud(&p), p.buds, p.bar);
    const bool needs_tables = rb_may_have_grandchildren(g, &p, p.round);
    if (count > rb_most_openings(g, &p) || (needs_tables && 2 * count > g->room.tables)) {
        return false;
    }
    p.round++;
    rb_sift_buds(g, &p);
    rb_equip_level(g, &p, needs_tables);
    if (rb_block_thread() == 0) {
        *g->progress = p;
    }
    return true;
}

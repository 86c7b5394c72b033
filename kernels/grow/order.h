// Best-first order: which buds join the tree, which are opened next, and who holds a histogram.
// One thread at a time does this, unless level.h does.
#pragma once

#include "kernels/grow/growth.h"

// ---- A heap of leaves ---------------------------------------------------------------------------

RB_INLINE bool rb_comes_first(rb_waiting a, rb_waiting b) {
    return a.gain > b.gain || (a.gain == b.gain && a.leaf < b.leaf);
}

RB_INLINE void rb_push(rb_waiting *heap, int32_t *size, rb_waiting entry) {
    int32_t place = (*size)++;
    for (; place > 0 && rb_comes_first(entry, heap[(place - 1) / 2]); place = (place - 1) / 2) {
        heap[place] = heap[(place - 1) / 2];
    }
    heap[place] = entry;
}

RB_INLINE rb_waiting rb_pop(rb_waiting *heap, int32_t *size) {
    const rb_waiting first = heap[0], last = heap[--*size];
    int32_t place = 0;
    for (int32_t child = 1; child < *size; place = child, child = 2 * child + 1) {
        child += child + 1 < *size && rb_comes_first(heap[child + 1], heap[child]);
        if (rb_comes_first(last, heap[child])) {
            break;
        }
        heap[place] = heap[child];
    }
    heap[place] = last;
    return first;
}

RB_INLINE void rb_offer_leaf(const rb_growth *g, rb_waiting *heap, int32_t *size, int32_t bud,
                             int32_t leaf) {
    if (g->buds[bud].feature >= 0) {
        const rb_waiting entry = {g->buds[bud].gain, leaf, bud};
        rb_push(heap, size, entry);
    }
}

// ---- Tables -------------------------------------------------------------------------------------

RB_INLINE void rb_free_table(const rb_growth *g, rb_progress *p, rb_bud *bud) {
    if (bud->table >= 0) {
        g->free_tables[p->free_tables++] = bud->table;
        bud->table = -1;
    }
}

// If none is free, a bud that this round does not open loses its histogram.
RB_INLINE int32_t rb_take_table(const rb_growth *g, rb_progress *p) {
    int32_t table;
    if (p->free_tables > 0) {
        table = g->free_tables[--p->free_tables];
    } else if (p->used_tables < g->room.tables) {
        table = p->used_tables++;
    } else {
        do {
            table = p->next_victim;
            p->next_victim = (table + 1) % g->room.tables;
        } while (g->uses[table].round == p->round);
        g->buds[g->uses[table].bud].table = -1;
    }
    g->uses[table].round = p->round;
    return table;
}

// ---- Between rounds -----------------------------------------------------------------------------

RB_INLINE void rb_add_leaf(const rb_growth *g, rb_progress *p, rb_waiting *heap, int32_t bud,
                           int32_t leaf) {
    g->buds[bud].leaf = leaf;
    g->leaf_buds[leaf] = bud;
    rb_offer_leaf(g, heap, &p->waiting, bud, leaf);
}

// The buds that the last round made start here.
RB_INLINE int32_t rb_first_new_bud(const rb_progress *p) {
    return (int32_t)rb_max(p->buds - 2 * p->openings, 0);
}

// To repeat this does no harm.
RB_INLINE void rb_close_round(const rb_growth *g, rb_progress *p) {
    p->round++;
    for (int32_t bud = rb_first_new_bud(p); bud < p->buds; bud++) {
        if (g->buds[bud].feature < 0) {
            rb_free_table(g, p, &g->buds[bud]);
        }
    }
}

// Splits the best leaf for as long as its children are known.
RB_INLINE void rb_extend_tree(const rb_growth *g, rb_progress *p, rb_waiting *heap) {
    if (g->buds[0].leaf < 0) {
        rb_add_leaf(g, p, heap, 0, 0);
    }
    while (p->nodes < g->room.nodes && p->waiting > 0 && g->buds[heap[0].bud].children) {
        const rb_waiting best = rb_pop(heap, &p->waiting);
        const int32_t children = g->buds[best.bud].children, node = p->nodes++;
        g->buds[best.bud].node = node;
        g->branches[node].bud = best.bud;
        rb_add_leaf(g, p, heap, children, best.leaf);
        rb_add_leaf(g, p, heap, children + 1, node + 1);
    }
}

RB_INLINE bool rb_may_have_grandchildren(const rb_growth *g, const rb_progress *p, int32_t depth) {
    return depth + 1 < g->room.depth && p->nodes + 1 < g->room.nodes;
}

// The first opening is no guess. The others must leave buds for every node that the tree still
// lacks.
RB_INLINE int64_t rb_most_openings(const rb_growth *g, const rb_progress *p) {
    return rb_min(g->room.openings, (g->room.buds - p->buds) / 2 - (g->room.nodes - p->nodes) + 1);
}

RB_INLINE void rb_open(const rb_growth *g, rb_progress *p, int32_t bud) {
    g->openings[p->openings++].bud = bud;
    if (g->buds[bud].table >= 0) {
        g->uses[g->buds[bud].table].round = p->round;
    }
}

// Goes on as if unopened buds had children with no splits, and opens those that it meets. One that
// it does not reach can never join the tree, as whatever is found later only pushes it further
// back.
RB_INLINE void rb_look_ahead(const rb_growth *g, rb_progress *p, const rb_waiting *heap,
                             rb_waiting *guesses) {
    const int64_t most = rb_most_openings(g, p);
    int32_t size = most > 1 ? p->waiting : p->waiting > 0, tables = 0;
    for (int32_t i = 0; i < size; i++) {
        guesses[i] = heap[i];
    }
    p->openings = 0;
    for (int32_t node = p->nodes; node < g->room.nodes && size > 0 && p->openings < most; node++) {
        const rb_waiting best = rb_pop(guesses, &size);
        const rb_bud *bud = &g->buds[best.bud];
        if (bud->children) {
            rb_offer_leaf(g, guesses, &size, bud->children, best.leaf);
            rb_offer_leaf(g, guesses, &size, bud->children + 1, node + 1);
            continue;
        }
        tables += rb_may_have_grandchildren(g, p, bud->depth) ? 2 : 0;
        if (tables > g->room.tables) {
            break;
        }
        rb_open(g, p, best.bud);
    }
}

// For the `i`th bud that the round opens. It has no tables yet.
RB_INLINE rb_opening rb_begin_opening(const rb_growth *g, int32_t i, int32_t children,
                                      int32_t first_build) {
    const rb_opening opening = {
        g->openings[i].bud, children, {-1, -1}, first_build, false, false, 0};
    g->buds[opening.bud].children = children;
    g->sent[i] = g->sent[g->room.openings + i] = 0;
    return opening;
}

RB_INLINE void rb_equip_openings(const rb_growth *g, rb_progress *p) {
    for (int32_t i = 0; i < p->openings; i++) {
        rb_bud *bud = &g->buds[g->openings[i].bud];
        if (!rb_may_have_grandchildren(g, p, bud->depth)) {
            rb_free_table(g, p, bud);
        }
    }
    p->builds = 0;
    for (int32_t i = 0; i < p->openings; i++) {
        rb_opening opening = rb_begin_opening(g, i, p->buds, p->builds);
        rb_bud *bud = &g->buds[opening.bud];
        p->buds += 2;
        if (rb_may_have_grandchildren(g, p, bud->depth)) {
            opening.subtracts = bud->table >= 0;
            opening.tables[0] = rb_take_table(g, p);
            opening.tables[1] = opening.subtracts ? bud->table : rb_take_table(g, p);
            bud->table = -1;
            p->builds += opening.subtracts ? 1 : 2;
        }
        g->openings[i] = opening;
    }
}

// The two heaps are the growth's own, or stand in for them.
RB_INLINE void rb_choose(const rb_growth *g, rb_waiting *heap, rb_waiting *guesses) {
    rb_progress progress = *g->progress;
    progress.goes_by_level = false;
    rb_close_round(g, &progress);
    rb_extend_tree(g, &progress, heap);
    rb_look_ahead(g, &progress, heap, guesses);
    rb_equip_openings(g, &progress);
    *g->progress = progress;
}

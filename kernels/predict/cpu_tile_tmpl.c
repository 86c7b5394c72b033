#include "kernels/predict/cpu.h"

#ifdef RB_ISA_AVX2
enum { LANES = 32, MOST_SWEPT_NODES = 127 };
#else
enum { LANES = 16, MOST_SWEPT_NODES = 63 };
#endif

enum { VECTORS = 4, WALKERS = 8 };

typedef uint8_t bytes __attribute__((vector_size(LANES)));
typedef int8_t signed_bytes __attribute__((vector_size(LANES)));

// For a small tree it is quicker to show every node, in order, to a vector of rows than to follow
// any one row. Those that are at the node move on.
static void sweep(const rb_packed_node *tree, int nodes, const rb_tile_column *tile, int first_row,
                  int32_t *leaves) {
    bytes places[VECTORS] = {0};
    for (int i = 0; i < nodes; i++) {
        const rb_packed_node *node = &tree[i];
        const uint8_t *column = &tile[node->feature][first_row];
        // With both sides moved by 128, a signed comparison does for rb_is_in_span.
        const uint8_t shift = node->low + 128;
        const int8_t span = (int8_t)(node->span - 128);
        const uint8_t to_left = node->next[0] ^ i, to_right = node->next[0] ^ node->next[1];
        for (int v = 0; v < VECTORS; v++) {
            bytes bins;
            memcpy(&bins, column + v * LANES, LANES);
            bytes goes_right = (bytes)((signed_bytes)(bins - shift) > span);
            places[v] ^= (bytes)(places[v] == (uint8_t)i) & (to_left ^ (goes_right & to_right));
        }
    }
    uint8_t reached[sizeof places];
    memcpy(reached, places, sizeof places);
    for (int row = 0; row < VECTORS * LANES; row++) {
        leaves[first_row + row] = reached[row] - nodes;
    }
}

RB_INLINE size_t step(rb_packed tree, size_t place, const uint8_t *row, bool has_sets) {
    const rb_packed_node *node = &tree.places[place];
    if (has_sets && node->feature & RB_HAS_SET) {
        uint8_t bin = row[(size_t)(node->feature - RB_HAS_SET) * RB_TILE_ROWS];
        return node->next[!rb_is_in_set(&tree.sets[place], bin)];
    }
    return node->next[!rb_is_in_span(*node, row[(size_t)node->feature * RB_TILE_ROWS])];
}

// Several rows go down in step, so that their loads overlap, until the last is at a leaf.
RB_INLINE void walk(rb_packed tree, size_t nodes, const rb_tile_column *tile, int rows,
                    int32_t *leaves, bool has_sets) {
    for (int first = 0; first < rows; first += WALKERS) {
        size_t places[WALKERS] = {0};
        for (bool is_done = false; !is_done;) {
            is_done = true;
#pragma GCC unroll 8
            for (int i = 0; i < WALKERS; i++) {
                places[i] = step(tree, places[i], (const uint8_t *)tile + first + i, has_sets);
            }
#pragma GCC unroll 8
            for (int i = 0; i < WALKERS; i++) {
                is_done = is_done && places[i] >= nodes;
            }
        }
        for (int i = 0; i < WALKERS; i++) {
            leaves[first + i] = (int32_t)(places[i] - nodes);
        }
    }
}

void RB_ISA(rb_route_tile)(rb_packed tree, int nodes, const rb_tile_column *tile, int rows,
                           int32_t *leaves) {
    bool has_sets = nodes > RB_TILE_ROWS; // or has too many nodes to look through
    for (int i = 0; i < nodes && !has_sets; i++) {
        has_sets = tree.places[i].feature & RB_HAS_SET;
    }
    if (has_sets) {
        walk(tree, nodes, tile, rows, leaves, true);
    } else if (nodes > MOST_SWEPT_NODES) {
        walk(tree, nodes, tile, rows, leaves, false);
    } else {
        for (int first = 0; first < rows; first += VECTORS * LANES) {
            sweep(tree.places, nodes, tile, first, leaves);
        }
    }
}

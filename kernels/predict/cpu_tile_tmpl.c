#include "kernels/predict/cpu.h"

#ifdef RB_ISA_AVX2
enum { LANES = 32 };
#else
enum { LANES = 16 };
#endif

enum { MOST_SWEPT_NODES = 255, SWEPT_ROWS = 8 * LANES, WALKERS = 8 };

typedef uint8_t bytes __attribute__((vector_size(LANES)));
typedef int8_t signed_bytes __attribute__((vector_size(LANES)));

// A bit for each of SWEPT_ROWS. The top bits of the bytes are the first LANES rows, and so on down.
typedef bytes row_set;

// `is_set` is what a comparison gives: -1 or 0.
RB_INLINE bytes with_next_bit(bytes bits, signed_bytes is_set) {
    return bits + bits - (bytes)is_set;
}

RB_INLINE row_set going_right(const rb_packed_node *node, const uint8_t *column) {
    // With both sides moved by 128, a signed comparison does for rb_is_in_span.
    const uint8_t shift = node->low + 128;
    const int8_t span = (int8_t)(node->span - 128);
    row_set rows = {0};
    for (int bit = 0; bit < 8; bit++) {
        bytes bins;
        memcpy(&bins, column + bit * LANES, LANES);
        rows = with_next_bit(rows, (signed_bytes)(bins - shift) > span);
    }
    return rows;
}

// From the rows at each leaf to the leaf of each row. It uses up `at_leaf` and one more after it.
static void number_leaves(row_set *at_leaf, int count, int32_t *leaves) {
    row_set with_digit[8]; // the rows whose leaf has each binary digit
    int digits = 0;
    for (; count > 1; count = (count + 1) / 2) {
        row_set odd = at_leaf[count] = (row_set){0};
        for (int i = 0; i < count; i += 2) {
            odd |= at_leaf[i + 1];
            at_leaf[i / 2] = at_leaf[i] | at_leaf[i + 1];
        }
        with_digit[digits++] = odd;
    }
    uint8_t numbers[SWEPT_ROWS];
    for (int bit = 0; bit < 8; bit++) {
        bytes number = {0};
        for (int digit = digits - 1; digit >= 0; digit--) {
            number = with_next_bit(number, (signed_bytes)with_digit[digit] < 0);
            with_digit[digit] += with_digit[digit];
        }
        memcpy(numbers + bit * LANES, &number, LANES);
    }
    for (int row = 0; row < SWEPT_ROWS; row++) {
        leaves[row] = numbers[row];
    }
}

// Unless a tree is large, it is quicker to show every node all the rows than to follow any one row.
// Each node, in order, deals the rows that have reached it to its children.
static void sweep(const rb_packed_node *tree, int nodes, const rb_tile_column *tile, int first_row,
                  int32_t *leaves) {
    row_set at[2 * MOST_SWEPT_NODES + 2];
    memset(at, 0, (2 * nodes + 1) * sizeof *at);
    at[0] = ~at[0];
    for (int i = 0; i < nodes; i++) {
        const rb_packed_node *node = &tree[i];
        const row_set here = at[i], right = going_right(node, &tile[node->feature][first_row]);
        at[node->next[0]] |= here & ~right;
        at[node->next[1]] |= here & right;
    }
    number_leaves(at + nodes, nodes + 1, leaves + first_row);
}

RB_INLINE size_t step(rb_packed tree, size_t place, const uint8_t *row) {
    const rb_packed_node *node = &tree.places[place];
    if (node->feature & RB_HAS_SET) {
        uint8_t bin = row[(size_t)(node->feature - RB_HAS_SET) * RB_TILE_ROWS];
        return node->next[!rb_is_in_set(&tree.sets[place], bin)];
    }
    return node->next[!rb_is_in_span(*node, row[(size_t)node->feature * RB_TILE_ROWS])];
}

// Several rows go down in step, so that their loads overlap, until the last is at a leaf.
static void walk(rb_packed tree, size_t nodes, const rb_tile_column *tile, int rows,
                 int32_t *leaves) {
    for (int first = 0; first < rows; first += WALKERS) {
        size_t places[WALKERS] = {0};
        for (bool is_done = false; !is_done;) {
            is_done = true;
#pragma GCC unroll 8
            for (int i = 0; i < WALKERS; i++) {
                places[i] = step(tree, places[i], (const uint8_t *)tile + first + i);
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

static bool can_sweep(const rb_packed_node *tree, int nodes) {
    if (nodes > MOST_SWEPT_NODES) {
        return false;
    }
    uint16_t features = 0;
    for (int i = 0; i < nodes; i++) {
        features |= tree[i].feature;
    }
    return !(features & RB_HAS_SET);
}

void RB_ISA(rb_route_tile)(rb_packed tree, int nodes, const rb_tile_column *tile, int rows,
                           int32_t *leaves) {
    if (!can_sweep(tree.places, nodes)) {
        walk(tree, nodes, tile, rows, leaves);
        return;
    }
    for (int first = 0; first < rows; first += SWEPT_ROWS) {
        sweep(tree.places, nodes, tile, first, leaves);
    }
}

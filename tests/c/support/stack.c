#include "tests/c/support/stack.h"

#include "tests/c/support/random.h"

// No `columns` means no such axis.
static tensor *stacked(stack_shape shape, rowbin_dtype dtype, int64_t length,
                       const int64_t *columns) {
    const bool is_one = shape.trees == NOT_STACKED;
    const int64_t lengths[] = {shape.trees, length, columns ? *columns : 0};
    tensor *t = scattered_tensor(IN_CONTEXT, dtype, 1 + !is_one + !!columns, lengths + is_one);
    for (int64_t i = 0; i < t->count; i++) {
        set(t, i, same_dtype(dtype, ROWBIN_INT32) ? -1 : random_normal());
    }
    return t;
}

static void choose_split(const stack *s, int64_t node, const binned *b) {
    const int64_t feature = random_between(0, b->shape.features - 1), width = s->shape.width;
    const int64_t last = b->feature_offsets[feature + 1] - b->feature_offsets[feature] - 1;
    const bool is_numeric = s->shape.is_numeric || random_between(0, 1);
    set(s->feature, node, (double)feature);
    set(s->threshold, node,
        is_numeric || random_between(0, 3) == 0 ? (double)random_between(0, last) : -1);
    for (int64_t i = width ? random_between(0, is_numeric ? 1 : width) : 0; i > 0; i--) {
        set(s->left_bins, node * width + random_between(0, width - 1),
            (double)(is_numeric ? last : random_between(0, last)));
    }
}

// Each node takes one of the sides that are still open, and those left over get leaves.
static void choose_tree(const stack *s, int64_t tree, const binned *b) {
    const int64_t nodes = s->shape.nodes, first = tree * nodes;
    const int64_t used = random_between(0, 3) ? nodes : random_between(0, 1) * nodes / 2;
    tensor *const sides[] = {s->left, s->right};
    int64_t *open = test_memory((nodes + 2) * sizeof *open);
    for (int64_t node = 0; node < used; node++) {
        choose_split(s, first + node, b);
        const int64_t taken = random_between(0, node);
        if (node > 0) {
            set(sides[open[taken] % 2], first + open[taken] / 2, (double)node);
        }
        open[taken] = 2 * node;
        open[node + 1] = 2 * node + 1;
    }
    for (int64_t i = 0; used > 0 && i <= used; i++) {
        set(sides[open[i] % 2], first + open[i] / 2, (double)~random_between(0, nodes));
    }
}

stack random_stack(const binned *b, stack_shape shape) {
    stack s = {.shape = shape, .trees = shape.trees == NOT_STACKED ? 1 : shape.trees};
    s.feature = stacked(shape, ROWBIN_INT32, shape.nodes, NULL);
    s.threshold = stacked(shape, ROWBIN_INT32, shape.nodes, NULL);
    s.left_bins = stacked(shape, ROWBIN_INT32, shape.nodes, &shape.width);
    s.left = stacked(shape, ROWBIN_INT32, shape.nodes, NULL);
    s.right = stacked(shape, ROWBIN_INT32, shape.nodes, NULL);
    s.value =
        stacked(shape, ROWBIN_FLOAT64, shape.nodes + 1, shape.outputs ? &shape.outputs : NULL);
    for (int64_t tree = 0; tree < s.trees; tree++) {
        choose_tree(&s, tree, b);
    }
    return s;
}

void spoil_stack(const stack *s) {
    tensor *const arrays[] = {s->feature, s->threshold, s->left_bins, s->left, s->right};
    for (int which = 0; which < COUNT(arrays); which++) {
        for (int64_t i = 0; i < arrays[which]->count; i += random_between(1, 9)) {
            const int64_t near = s->shape.nodes + 3;
            const int64_t wrong[] = {random_between(-near, near), random_between(250, 260),
                                     (int32_t)random_bits(), INT32_MIN, INT32_MAX};
            set(arrays[which], i, (double)wrong[random_between(0, 1) * random_between(1, 4)]);
        }
    }
}

rowbin_tree sent_tree(const stack *s) {
    return (rowbin_tree){.feature = sent(s->feature),
                         .threshold = sent(s->threshold),
                         .left_bins = sent(s->left_bins),
                         .left = sent(s->left),
                         .right = sent(s->right),
                         .value = sent(s->value)};
}

bool reference_goes_left(const stack *s, int64_t node, const binned *b, int64_t row) {
    const double bin = (double)reference_bin(b, row, (int64_t)get(s->feature, node));
    for (int64_t i = 0; i < s->shape.width && bin >= 0; i++) {
        if (get(s->left_bins, node * s->shape.width + i) == bin) {
            return true;
        }
    }
    return bin >= 0 && bin <= get(s->threshold, node);
}

int64_t reference_leaf(const stack *s, int64_t tree, const binned *b, int64_t row) {
    const int64_t first = tree * s->shape.nodes;
    int64_t at = s->shape.nodes > 0 && get(s->feature, first) >= 0 ? 0 : ~0;
    while (at >= 0) {
        at = (int64_t)get(reference_goes_left(s, first + at, b, row) ? s->left : s->right,
                          first + at);
    }
    return ~at;
}

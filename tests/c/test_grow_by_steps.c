// Grow against the plainest best-first learner: one leaf at a time, from histogram and best_splits.
#include <math.h>

#include "tests/c/support/grown.h"
#include "tests/c/support/random.h"

SUITE(grow_by_steps);

enum {
    LEFT_SUMS = GAIN + 1,
    LEFT_VALUE = LEFT_SUMS + 2,
    USABLE = LEFT_VALUE + 2,
    MOST_OUTPUTS = 4
};

typedef struct leaf {
    int64_t *rows, count;
    int depth;
    double bounds[2], value[MOST_OUTPUTS], sums[2 * MOST_OUTPUTS];
    tensor *split[USABLE + 1]; // LEFT and RIGHT stay NULL
    tensor *parents_link;      // the tree's LEFT or RIGHT, at `parent`
    int64_t parent;
} leaf;

typedef struct learner {
    const problem *p;
    const rowbin_array *values; // gradients, then hessians
    leaf *leaves;
    grown tree;
} learner;

static tensor *histogram_of(const learner *l, const leaf *leaf) {
    const problem *p = l->p;
    const bool counts = p->options.flags & ROWBIN_COUNTS;
    tensor *rows = compact_tensor(IN_CONTEXT, ROWBIN_INT64, SHAPE(leaf->count));
    for (int64_t i = 0; i < leaf->count; i++) {
        set(rows, i, (double)leaf->rows[i]);
    }
    tensor *sums =
        scattered_tensor(IN_CONTEXT, ROWBIN_FLOAT64, SHAPE(1, p->slots, 2 * p->outputs + counts));
    rowbin_histogram_args args = {.size = sizeof args,
                                  .flags = p->options.flags,
                                  .values = l->values,
                                  .rows = sent(rows),
                                  .out = sent(sums)};
    OK(api->bins_histogram(p->bins[0], &args, NULL, &error));
    return sums;
}

static const rowbin_array *result(leaf *leaf, int which, rowbin_dtype dtype, int64_t columns) {
    leaf->split[which] =
        scattered_tensor(IN_CONTEXT, dtype, columns ? 2 : 1, (int64_t[]){1, columns});
    return sent(leaf->split[which]);
}

static void find_split(const learner *l, leaf *leaf, const rowbin_array *features) {
    const problem *p = l->p;
    const tensor *sums = histogram_of(l, leaf);
    rowbin_best_splits_args args = {
        .size = sizeof args,
        .sums = &sums->array,
        .node_rows = VECTOR(IN_CONTEXT, ROWBIN_INT32, (double)leaf->count),
        .features = features,
        .bounds = filled(compact_tensor(IN_CONTEXT, ROWBIN_FLOAT64, SHAPE(1, 2)), leaf->bounds),
        .splits = {result(leaf, FEATURE, ROWBIN_INT32, 0), result(leaf, THRESHOLD, ROWBIN_INT32, 0),
                   result(leaf, LEFT_BINS, ROWBIN_INT32, p->width),
                   result(leaf, GAIN, ROWBIN_FLOAT64, 0),
                   result(leaf, LEFT_SUMS, ROWBIN_FLOAT64, sums->shape[2]),
                   result(leaf, LEFT_SUMS + 1, ROWBIN_FLOAT64, sums->shape[2]),
                   result(leaf, LEFT_VALUE, ROWBIN_FLOAT64, p->outputs),
                   result(leaf, LEFT_VALUE + 1, ROWBIN_FLOAT64, p->outputs),
                   result(leaf, USABLE, ROWBIN_BOOL, p->features)}};
    OK(api->grower_best_splits(p->grower, &args, NULL, &error));
    for (int which = 0; which <= USABLE; which++) {
        if (leaf->split[which]) {
            fetched(leaf->split[which]);
        }
    }
}

static bool goes_left(const problem *p, tensor *const *split, int64_t node, int64_t row) {
    const double bin = get(p->ids, row * p->features + (int64_t)get(split[FEATURE], node));
    bool left = bin <= get(split[THRESHOLD], node);
    for (int64_t i = 0; i < p->width; i++) {
        left |= bin == get(split[LEFT_BINS], node * p->width + i);
    }
    return left;
}

static leaf child_of(const learner *l, const leaf *parent, int64_t node, int side) {
    const problem *p = l->p;
    leaf child = {.rows = test_memory(parent->count * sizeof(int64_t)),
                  .depth = parent->depth + 1,
                  .bounds = {parent->bounds[0], parent->bounds[1]},
                  .parents_link = l->tree.arrays[LEFT + side],
                  .parent = node};
    for (int64_t i = 0; i < parent->count; i++) {
        if (goes_left(p, parent->split, 0, parent->rows[i]) != side) {
            child.rows[child.count++] = parent->rows[i];
        }
    }
    for (int k = 0; k < p->outputs; k++) {
        child.value[k] = get(parent->split[LEFT_VALUE + side], k);
        child.sums[p->outputs + k] = get(parent->split[LEFT_SUMS + side], p->outputs + k);
    }
    const int64_t feature = (int64_t)get(parent->split[FEATURE], 0);
    const int monotone = p->options.monotone_count ? p->options.monotone_constraints[feature] : 0;
    if (monotone) {
        child.bounds[(monotone > 0) != side] =
            (get(parent->split[LEFT_VALUE], 0) + get(parent->split[LEFT_VALUE + 1], 0)) / 2;
    }
    find_split(l, &child, &parent->split[USABLE]->array);
    return child;
}

static leaf root_of(const learner *l) {
    const problem *p = l->p;
    const rowbin_grower_options *options = &p->options;
    leaf root = {.count = p->list ? p->list->count : p->rows, .bounds = {-INFINITY, INFINITY}};
    root.rows = test_memory(root.count * sizeof(int64_t) + 1);
    for (int64_t i = 0; i < root.count; i++) {
        root.rows[i] = p->list ? (int64_t)get(p->list, i) : i;
    }
    rowbin_binner_info info = {.size = sizeof info};
    OK(api->binner_get_info(p->binner, &info, &error));
    const tensor *sums = fetched(histogram_of(l, &root));
    for (int64_t i = 0; i < info.feature_offsets[1] * 2 * p->outputs; i++) {
        const int64_t slot = i / (2 * p->outputs), channel = i % (2 * p->outputs);
        root.sums[channel] += get(sums, slot * sums->shape[2] + channel);
    }
    for (int k = 0; k < p->outputs; k++) {
        const double shrunk =
            copysign(fmax(fabs(root.sums[k]) - options->lambda_l1, 0), root.sums[k]);
        const double weight = root.sums[p->outputs + k] + options->lambda_l2;
        const double step = options->max_delta_step > 0 ? options->max_delta_step : INFINITY;
        root.value[k] = weight > 0 ? fmin(fmax(-shrunk / weight, -step), step) : 0;
    }
    find_split(l, &root, p->args.features);
    return root;
}

static int64_t best_leaf(const learner *l, int64_t count) {
    int64_t best = -1;
    for (int64_t i = 0; i < count; i++) {
        const leaf *leaf = &l->leaves[i];
        const int max_depth = l->p->options.max_depth;
        if (get(leaf->split[FEATURE], 0) >= 0 && (!max_depth || leaf->depth < max_depth) &&
            (best < 0 || get(leaf->split[GAIN], 0) > get(l->leaves[best].split[GAIN], 0))) {
            best = i;
        }
    }
    return best;
}

static void split_leaf(learner *l, int64_t number, int64_t node) {
    const leaf parent = l->leaves[number];
    for (int which = FEATURE; which <= GAIN; which++) {
        const tensor *from = parent.split[which];
        for (int64_t i = 0; from && i < from->count; i++) {
            set(l->tree.arrays[which], node * from->count + i, get(from, i));
        }
    }
    if (parent.parents_link) {
        set(parent.parents_link, parent.parent, (double)node);
    }
    set(l->tree.arrays[LEFT], node, (double)~number);
    set(l->tree.arrays[RIGHT], node, (double)~(node + 1));
    l->leaves[number] = child_of(l, &parent, node, 0);
    l->leaves[node + 1] = child_of(l, &parent, node, 1);
}

static void write_leaves(const learner *l, int64_t count) {
    const problem *p = l->p;
    tensor *const *tree = l->tree.arrays;
    for (int64_t i = 0; i < count; i++) {
        double hessian = 0;
        for (int k = 0; k < p->outputs; k++) {
            set(tree[VALUE], i * p->outputs + k, l->leaves[i].value[k] * p->options.learning_rate);
            hessian += l->leaves[i].sums[p->outputs + k];
        }
        set(tree[HESSIAN], i, hessian / p->outputs);
        set(tree[ROWS], i, (double)l->leaves[i].count);
    }
    for (int64_t row = 0; row < p->rows; row++) {
        int64_t place = count > 1 ? 0 : ~0;
        while (place >= 0) {
            place = (int64_t)get(tree[goes_left(p, tree, place, row) ? LEFT : RIGHT], place);
        }
        set(tree[LEAVES], row, (double)~place);
    }
}

// Gives the number of leaves.
static int64_t grow_by_steps(const problem *p, grown *tree) {
    tensor *values = compact_tensor(IN_CONTEXT, ROWBIN_FLOAT32, SHAPE(p->rows, 2 * p->outputs));
    for (int64_t i = 0; i < values->count; i++) {
        const int64_t row = i / (2 * p->outputs), channel = i % (2 * p->outputs);
        set(values, i,
            get(channel < p->outputs ? p->gradients : p->hessians,
                row * p->outputs + channel % p->outputs));
    }
    learner l = {p, sent(values), test_memory(p->options.num_leaves * sizeof(leaf)),
                 blank_tree(p, p->rows, &(rowbin_grow_args){0})};
    for (int which = 0; which < LEAVES; which++) {
        for (int64_t i = 0; i < l.tree.arrays[which]->count; i++) {
            set(l.tree.arrays[which], i, which < GAIN ? -1 : 0);
        }
    }
    l.leaves[0] = root_of(&l);
    int64_t count = 1;
    for (int64_t best; count < p->options.num_leaves && (best = best_leaf(&l, count)) >= 0;
         count++) {
        split_leaf(&l, best, count - 1);
    }
    write_leaves(&l, count);
    *tree = l.tree;
    return count;
}

static int32_t sum_across_one(void *data, const rowbin_array *array, void *stream) { return 0; }

// Gives the number of leaves. A sum across processes makes the CPU guess as a GPU does.
static int64_t check_every_way(int seed, int64_t rows) {
    random_seed(seed);
    const problem *p = random_problem(rows);
    grown wanted;
    const int64_t leaves = grow_by_steps(p, &wanted);
    tensor *values = compact_tensor(IN_CONTEXT, ROWBIN_FLOAT32, SHAPE(2 * p->outputs));
    for (int64_t channel = 0; channel < values->count; channel++) {
        double largest = 0;
        for (int64_t i = channel % p->outputs; i < p->rows * p->outputs; i += p->outputs) {
            largest =
                fmax(largest, fabs(get(channel < p->outputs ? p->gradients : p->hessians, i)));
        }
        set(values, channel, largest);
    }
    for (int way = 0; way < 12; way++) {
        rowbin_grow_args args = p->args;
        args.flags = seed % 2 ? ROWBIN_UNCHECKED : 0;
        args.histogram_bytes = (uint64_t[]){0, 1, 300 * p->slots}[way / 2 % 3];
        if (way >= 6) {
            args.sum_across = sum_across_one;
            args.bound = sent(values);
            args.total_rows = rows;
        }
        check_same_tree(grow(p, p->bins[way % 2], args), wanted, GROWN_ARRAYS,
                        formatted("seed %d, way %d", seed, way));
    }
    forget_all();
    return leaves;
}

Test(grow_by_steps, gives_the_same_tree_in_any_layout_and_room) {
    int64_t leaves = 0;
    const int trials = (int)effort(80, 6);
    for (int seed = 0; seed < trials; seed++) {
        leaves += check_every_way(seed, seed % 10 == 9 ? 1 + seed / 10 : 300);
    }
    CHECK(leaves > 5 * trials, "only %" PRId64 " leaves", leaves);
}

Test(grow_by_steps, gives_the_same_tree_from_many_tiles_of_rows) {
    for (int seed = 100; seed < effort(103, 101); seed++) {
        CHECK(check_every_way(seed, effort(40000, 9000)) > 1);
    }
}

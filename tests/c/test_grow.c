// Grow's scores, shards, feature draws and refusals. test_grow_by_steps.c checks its trees.
#include <math.h>
#include <pthread.h>
#include <string.h>

#include "tests/c/support/binned.h"
#include "tests/c/support/grown.h"
#include "tests/c/support/random.h"

SUITE(grow);

// One output, with hessians, every row, and options that stop little.
static problem *plain_problem(int64_t rows) {
    for (int seed = 0;; seed++) {
        random_seed(seed);
        problem *p = random_problem(rows);
        if (!p->is_vector && p->args.hessians && !p->list && !p->mask && p->features == 9) {
            p->options = (rowbin_grower_options){.size = sizeof p->options, .num_leaves = 30};
            renew_grower(p);
            return p;
        }
        forget_all();
    }
}

Test(grow, adds_each_rows_leaf_value_to_its_scores) {
    for (int seed = 0; seed < effort(12, 4); seed++) {
        random_seed(seed);
        problem *p = random_problem(200);
        const rowbin_dtype dtype = seed % 2 ? ROWBIN_FLOAT32 : ROWBIN_FLOAT64;
        tensor *scores = scattered_tensor(IN_CONTEXT, dtype, 1 + p->is_vector, p->gradients->shape);
        for (int64_t i = 0; i < scores->count; i++) {
            set(scores, i, (double)i);
        }
        p->args.scores = sent(scores);
        const grown tree = grow(p, p->bins[seed / 2 % 2], p->args);
        fetched(scores);
        for (int64_t i = 0; i < scores->count; i++) {
            const int64_t leaf = (int64_t)get(tree.arrays[LEAVES], i / p->outputs);
            const double sum =
                (double)i + get(tree.arrays[VALUE], leaf * p->outputs + i % p->outputs);
            CHECK(get(scores, i) == (seed % 2 ? (float)sum : sum));
        }
        forget_all();
    }
}

Test(grow, a_fraction_of_the_features_is_drawn_evenly_by_seed_and_path) {
    problem *p = plain_problem(500);
    p->options.feature_fraction_bynode = 0.01; // one
    p->options.num_leaves = 4;
    renew_grower(p);
    p->args.features = VECTOR(IN_CONTEXT, ROWBIN_BOOL, 0, 1, 0, 0, 1, 1, 0, 1, 0);
    int roots[9] = {0}, changes = 0;
    const int seeds = (int)effort(200, 30);
    for (p->args.seed = 0; p->args.seed < (uint64_t)seeds; p->args.seed++) {
        const grown tree = grow(p, p->bins[0], p->args);
        const int root = (int)get(tree.arrays[FEATURE], 0);
        CHECK(root >= 0);
        roots[root]++;
        changes += get(tree.arrays[FEATURE], 1) != root;
        rowbin_grow_args cramped = p->args;
        cramped.histogram_bytes = 1;
        check_same_tree(grow(p, p->bins[1], cramped), tree, GROWN_ARRAYS, "in little room");
    }
    for (int f = 0; f < 9; f++) {
        CHECK(f == 1 || f == 4 || f == 5 || f == 7 ? roots[f] > seeds / 8 : roots[f] == 0, "%d: %d",
              f, roots[f]);
    }
    CHECK(changes > seeds / 2);
}

Test(grow, the_most_leaves_give_each_distinct_row_its_own) {
    problem *p = plain_problem(effort(3000, 200));
    p->options.num_leaves = ROWBIN_MAX_LEAVES;
    renew_grower(p);
    const grown tree = grow(p, p->bins[0], p->args);
    const int64_t leaves = leaf_count(tree);
    int64_t total = 0;
    for (int64_t leaf = 0; leaf < leaves; leaf++) {
        total += (int64_t)get(tree.arrays[ROWS], leaf);
    }
    CHECK(total == p->rows && leaves > p->rows / 2, "%" PRId64 " leaves", leaves);
}

// ---- Shards: threads stand in for processes -----------------------------------------------------

enum { SHARDS = 3 };

typedef struct shard {
    const problem *p;
    rowbin_bins *bins;
    rowbin_grow_args args;
    int64_t *sums, count;
    rowbin_error error;
    rowbin_status status;
} shard;

static shard shards[SHARDS];
static pthread_barrier_t together;

static int32_t sum_over_shards(void *data, const rowbin_array *array, void *stream) {
    shard *mine = data;
    const size_t bytes = array->shape[0] * sizeof(int64_t);
    int64_t *total = calloc(bytes + 1, 1);
    mine->count = array->shape[0];
    mine->sums = malloc(bytes + 1);
    int32_t failed = api->copy(context, mine->sums, array->data, bytes, stream, NULL);
    pthread_barrier_wait(&together);
    for (const shard *other = shards; other < shards + SHARDS; other++) {
        failed |= other->count != mine->count;
        for (int64_t i = 0; !failed && i < mine->count; i++) {
            total[i] += other->sums[i];
        }
    }
    pthread_barrier_wait(&together);
    failed |= api->copy(context, array->data, total, bytes, stream, NULL);
    free(total);
    free(mine->sums);
    return failed;
}

static void *grow_shard(void *argument) {
    shard *s = argument;
    s->status = api->grower_grow(s->p->grower, s->bins, &s->args, NULL, &s->error);
    return NULL;
}

static const rowbin_array *slice(const rowbin_array *vector, int64_t begin, int64_t end) {
    rowbin_array *part = memcpy(test_memory(sizeof *part), vector, sizeof *part);
    part->shape = memcpy(test_memory(sizeof end), &(int64_t){end - begin}, sizeof end);
    part->data = (char *)part->data + (int64_t)part->byte_offset + begin * part->strides[0] * 4;
    part->byte_offset = 0;
    return part;
}

static void destroy_bins(void *bins) { api->bins_destroy(bins); }

// The shards are uneven, of both layouts, and one is empty.
static void grow_in_shards(const problem *p, grown trees[SHARDS]) {
    const int64_t starts[] = {0, p->rows / 5, p->rows / 5, p->rows};
    pthread_t threads[SHARDS];
    pthread_barrier_init(&together, NULL, SHARDS);
    for (int i = 0; i < SHARDS; i++) {
        shard *s = &shards[i];
        *s = (shard){.p = p, .args = p->args};
        tensor *rows = compact_tensor(ON_HOST, ROWBIN_INT32, SHAPE(starts[i + 1] - starts[i]));
        for (int64_t row = 0; row < rows->count; row++) {
            set(rows, row, (double)(starts[i] + row));
        }
        OK(api->bins_take(p->bins[i > 0], sent(rows), NULL, &s->bins, &error));
        remember(s->bins, destroy_bins);
        s->args.gradients = slice(p->args.gradients, starts[i], starts[i + 1]);
        s->args.hessians = slice(p->args.hessians, starts[i], starts[i + 1]);
        s->args.sum_across = sum_over_shards;
        s->args.sum_across_data = s;
        trees[i] = blank_tree(p, rows->count, &s->args);
    }
    for (int i = 0; i < SHARDS; i++) {
        CHECK(pthread_create(&threads[i], NULL, grow_shard, &shards[i]) == 0);
    }
    for (int i = 0; i < SHARDS; i++) {
        pthread_join(threads[i], NULL);
    }
}

Test(grow, shards_get_the_tree_of_the_whole_and_fail_together) {
    problem *p = plain_problem(600);
    p->args.bound = VECTOR(IN_CONTEXT, ROWBIN_FLOAT32, 9, 1);
    p->args.total_rows = p->rows;
    grown trees[SHARDS];
    for (p->args.histogram_bytes = 0; p->args.histogram_bytes < 2; p->args.histogram_bytes++) {
        const grown whole = grow(p, p->bins[0], p->args);
        grow_in_shards(p, trees);
        for (int i = 0; i < SHARDS; i++) {
            CHECK(shards[i].status == ROWBIN_OK, "%s", shards[i].error.message);
            check_same_tree(fetched_tree(trees[i]), whole, LEAVES, "a shard");
        }
    }
    set(p->gradients, 7, NAN);
    sent(p->gradients);
    grow_in_shards(p, trees);
    for (int i = 0; i < SHARDS; i++) {
        CHECK(shards[i].status == ROWBIN_BAD_ARGUMENT &&
              strstr(shards[i].error.message, i == 0 ? "gradients[7] is NaN" : "another shard"));
    }
}

// ---- Bad input ----------------------------------------------------------------------------------

static rowbin_status try_to_grow(const problem *p, const rowbin_bins *bins, rowbin_grow_args args) {
    const grown tree = blank_tree(p, args.gradients->shape[0], &args);
    rowbin_status status = api->grower_grow(p->grower, bins, &args, NULL, &error);
    fetched_tree(tree);
    return status;
}

static int32_t fail_to_sum(void *data, const rowbin_array *array, void *stream) { return 1; }

#define REFUSED_WITH(field, value, ...)                                                            \
    do {                                                                                           \
        rowbin_grow_args changed = p->args;                                                        \
        changed.field = value;                                                                     \
        REFUSED(try_to_grow(p, p->bins[0], changed), ROWBIN_BAD_ARGUMENT, __VA_ARGS__);            \
    } while (0)

Test(grow, bad_contents_are_named_and_leave_the_scores_alone) {
    problem *p = plain_problem(3);
    tensor *scores = compact_tensor(IN_CONTEXT, ROWBIN_FLOAT64, SHAPE(3));
    p->args.scores = filled(scores, (double[]){1, 2, 3});
    REFUSED_WITH(gradients, VECTOR(IN_CONTEXT, ROWBIN_FLOAT32, 0, 1, NAN), "gradients[2] is NaN");
    REFUSED_WITH(gradients, VECTOR(IN_CONTEXT, ROWBIN_FLOAT32, 0, 1), "2 rows", "have 3");
    REFUSED_WITH(hessians, VECTOR(IN_CONTEXT, ROWBIN_FLOAT32, 1, -0.5, 1), "hessians[1] is -0.5");
    REFUSED_WITH(hessians, VECTOR(IN_CONTEXT, ROWBIN_FLOAT32, INFINITY, 1, 1),
                 "hessians[0] is inf");
    REFUSED_WITH(rows, VECTOR(IN_CONTEXT, ROWBIN_INT32, 0, 3), "rows[1] is 3");
    REFUSED_WITH(bound, VECTOR(IN_CONTEXT, ROWBIN_FLOAT32, 1e-9, 1), "gradients[0]", "bound[0]");
    REFUSED_WITH(bound, VECTOR(IN_CONTEXT, ROWBIN_FLOAT32, 99, 1e-9), "hessians[", "bound[1]");
    REFUSED_WITH(bound, VECTOR(IN_CONTEXT, ROWBIN_FLOAT32, 99, -1), "bound[1] is -1");
    REFUSED_WITH(sum_across, fail_to_sum, "needs bound and total_rows");
    p->args.sum_across = fail_to_sum;
    p->args.bound = VECTOR(IN_CONTEXT, ROWBIN_FLOAT32, 99, 1);
    p->args.total_rows = 3;
    REFUSED(try_to_grow(p, p->bins[0], p->args), ROWBIN_CANCELLED, "sum_across failed");
    CHECK_ELEMENTS(fetched(scores), 1, 2, 3);
}

enum { NO_OMITTED_BINS = -2 };

// The bins' own arrays, but for their feature offsets and omitted bins.
static const rowbin_bins *relabelled(const problem *p, int moved, int omitted) {
    rowbin_row_wise_data data = {.size = sizeof data};
    OK(api->bins_get_row_wise_data(p->bins[1], &data, &error));
    const tensor *old = copy_of(kept(data.feature_offsets));
    tensor *offsets = compact_tensor(IN_CONTEXT, ROWBIN_INT32, SHAPE(p->features + 1));
    tensor *omitted_bins = compact_tensor(IN_CONTEXT, ROWBIN_INT32, SHAPE(p->features));
    for (int f = 0; f <= p->features; f++) {
        set(offsets, f, get(old, f) + (f == moved));
        set(omitted_bins, f % p->features, f == omitted ? -1 : 0);
    }
    kept(data.omitted_bins);
    const rowbin_row_wise_arrays arrays = {
        .size = sizeof arrays,
        .values = kept(data.values),
        .row_ptr = kept(data.row_ptr),
        .feature_offsets = sent(offsets),
        .omitted_bins = omitted == NO_OMITTED_BINS ? NULL : sent(omitted_bins),
        .slots = data.slots,
        .max_bins = data.max_bins};
    rowbin_bins *bins;
    OK(api->bins_borrow(context, &arrays, &bins, &error));
    return remember(bins, destroy_bins);
}

Test(grow, bins_of_another_binner_are_refused) {
    const problem *p = plain_problem(50);
    REFUSED(try_to_grow(p, relabelled(p, 3, -1), p->args), ROWBIN_BAD_ARGUMENT, "feature 2",
            "another binner");
    REFUSED(try_to_grow(p, relabelled(p, -1, 4), p->args), ROWBIN_BAD_ARGUMENT,
            "omitted_bins[4] is -1");
    REFUSED(try_to_grow(p, relabelled(p, -1, NO_OMITTED_BINS), p->args), ROWBIN_BAD_ARGUMENT,
            "omitted_bins is NULL");
    const binned *other = random_binned((binned_shape){50, 4, 3, 8, .density = 1});
    REFUSED(try_to_grow(p, other->bins, p->args), ROWBIN_BAD_ARGUMENT, "4 features",
            "another binner");
}

Test(grow, unchecked_garbage_ends_in_bounds) {
    for (int seed = 0; seed < effort(33, LAYOUTS); seed++) {
        random_seed(seed);
        problem *p = random_problem(100);
        binned_shape shape = random_shape(seed % LAYOUTS);
        shape.rows = p->rows;
        shape.features = p->features;
        for (int64_t i = 0; i < p->gradients->count; i += 7) {
            set(i % 2 ? p->gradients : p->hessians, i, (double[]){NAN, -INFINITY, -1, 1e38}[i % 4]);
        }
        sent(p->gradients);
        sent(p->hessians);
        p->args.flags = ROWBIN_UNCHECKED;
        p->args.rows = garbage_indices(150);
        OK(try_to_grow(p, garbage_bins_with_omitted(shape, p->slots), p->args));
        forget_all();
    }
}

#define REFUSED_OPTION(name, value, ...)                                                           \
    REFUSED(api->grower_create(context, p->binner,                                                 \
                               &(rowbin_grower_options){.size = sizeof p->options, .name = value}, \
                               NULL, &p->grower, &error),                                          \
            ROWBIN_BAD_ARGUMENT, __VA_ARGS__)

Test(grow, options_out_of_range_are_named) {
    problem *p = plain_problem(50);
    REFUSED_OPTION(num_leaves, 1, "num_leaves is 1", "from 2 to 131072");
    REFUSED_OPTION(num_leaves, 131073, "num_leaves is 131073");
    REFUSED_OPTION(max_depth, -1, "max_depth is -1");
    REFUSED_OPTION(learning_rate, NAN, "learning_rate is NaN");
    REFUSED_OPTION(lambda_l2, INFINITY, "lambda_l2 is inf", "finite");
    REFUSED_OPTION(cat_smooth, -2, "cat_smooth is -2");
    REFUSED_OPTION(feature_fraction_bynode, 1.5, "from 0 to 1");
    REFUSED_OPTION(monotone_count, 2, "length 2", "9 features");
    REFUSED_OPTION(monotone_count, 9, "is NULL");
    p->options.monotone_count = 9;
    p->options.monotone_constraints = (int32_t[9]){[1] = 2};
    REFUSED(api->grower_create(context, p->binner, &p->options, NULL, &p->grower, &error),
            ROWBIN_BAD_ARGUMENT, "monotone_constraints[1] is 2");
    p->options.monotone_constraints = (int32_t[9]){[1] = 1};
    renew_grower(p);
    REFUSED_WITH(gradients, sent(compact_tensor(IN_CONTEXT, ROWBIN_FLOAT32, SHAPE(50, 2))),
                 "one output");
}

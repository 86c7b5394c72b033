// On the CPU, threads open small buds each on its own, in an order that timing decides.
#include <malloc.h>
#include <math.h>

#include "tests/c/support/grown.h"
#include "tests/c/support/random.h"

SUITE(grow_threads);

static void destroy_context(void *other) { api->context_destroy(other); }

// The same problem for the same seed, in a context of its own, with little to stop its tree.
static problem *bushy_problem(rowbin_context_options options, int seed, int64_t rows, int leaves) {
    if (on_gpu()) {
        cr_skip_test("a GPU opens buds in rounds");
    }
    rowbin_context *usual = context;
    options.size = sizeof options;
    OK(api->context_create(&options, &context, &error));
    remember(context, destroy_context);
    random_seed(seed);
    problem *p = random_problem(rows);
    p->options = (rowbin_grower_options){.size = sizeof p->options,
                                         .flags = p->options.flags,
                                         .num_leaves = leaves,
                                         .max_depth = seed % 4 == 3 ? 9 : 0};
    renew_grower(p);
    context = usual;
    return p;
}

// Each eighth problem is large enough for rounds too.
Test(grow_threads, any_number_of_them_grows_the_tree_of_one) {
    int whole_trees = 0;
    for (int seed = 0; seed < 16; seed++) {
        const int64_t rows = seed % 8 == 0 ? 150000 : 2000;
        const int leaves = seed % 2 ? 150 : 12;
        const problem *alone =
            bushy_problem((rowbin_context_options){.threads = 1}, seed, rows, leaves);
        const grown wanted = grow(alone, alone->bins[0], alone->args);
        whole_trees += leaf_count(wanted) == leaves;
        for (int threads = 2; threads < 20; threads *= 3) {
            problem *p =
                bushy_problem((rowbin_context_options){.threads = threads}, seed, rows, leaves);
            for (int way = 0; way < 4; way++) {
                p->args.histogram_bytes = way < 2 ? 0 : 500 * p->slots;
                check_same_tree(grow(p, p->bins[way % 2], p->args), wanted, GROWN_ARRAYS,
                                formatted("seed %d, %d threads, way %d", seed, threads, way));
            }
        }
        forget_all();
    }
    CHECK(whole_trees >= 12, "only %d", whole_trees);
}

static int32_t stop_if_armed(void *is_armed) { return *(bool *)is_armed; }

// The tree would take many times the wait for a first question.
Test(grow_threads, all_stop_when_the_call_is_cancelled) {
    bool is_armed = false;
    const rowbin_context_options options = {
        .threads = 6, .should_stop = stop_if_armed, .should_stop_data = &is_armed};
    problem *p = bushy_problem(options, 1, 400000, ROWBIN_MAX_LEAVES);
    blank_tree(p, p->rows, &p->args);
    is_armed = true;
    REFUSED(api->grower_grow(p->grower, p->bins[1], &p->args, NULL, &error), ROWBIN_CANCELLED,
            "cancelled");
}

static int64_t heap_bytes(void) {
#if __GLIBC_PREREQ(2, 33) && !defined(__SANITIZE_ADDRESS__)
    const struct mallinfo2 heap = mallinfo2();
    return (int64_t)(heap.uordblks + heap.hblkhd);
#else
    cr_skip_test("this heap does not say how much of it is in use");
    return 0;
#endif
}

Test(grow_threads, one_large_scratch_is_kept_until_a_context_ends) {
    problem *p = bushy_problem((rowbin_context_options){.threads = 2}, 1, 400000, 4);
    blank_tree(p, p->rows, &p->args);
    uint64_t scratch;
    OK(api->grower_grow_scratch_bytes(p->grower, p->bins[1], &p->args, &scratch, &error));
    const int64_t before = heap_bytes();
    rowbin_context *other;
    OK(api->context_create(NULL, &other, &error));
    for (int call = 0; call < 3; call++) {
        OK(api->grower_grow(p->grower, p->bins[1], &p->args, NULL, &error));
        CHECK(round((double)(heap_bytes() - before) / (double)scratch - 0.25) == 1);
    }
    api->context_destroy(other);
    CHECK(heap_bytes() - before < (int64_t)scratch / 4);
}

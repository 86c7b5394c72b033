// What a call takes from its host: stack, CPUs, and time that can be cut short.
#include <limits.h>
#include <pthread.h>
#include <string.h>

#include "kernels/call/processors.h"
#include "tests/c/support/binned.h"
#include "tests/c/support/random.h"
#include "tests/workload/workload.h"

SUITE(costs);

static void *run_every_step(void *world) {
    desk *desk = create_desk(world, NULL);
    int *count = test_memory(sizeof *count);
    for (const step *step = all_steps(); step->run; step++, ++*count) {
        run_step(desk, step);
    }
    destroy_desk(desk);
    return count;
}

// With one thread, every task runs on the caller's stack. Past its end is a guard that kills.
Test(costs, every_call_fits_the_stated_stack) {
#ifdef __SANITIZE_ADDRESS__
    cr_skip_test("the sanitizer widens every frame");
#endif
    world *world = create_world(api, effort(20000, 200), 1);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    CHECK(pthread_attr_setstacksize(&attributes, ROWBIN_STACK_BYTES) == 0);
    CHECK(pthread_attr_setguardsize(&attributes, 1 << 20) == 0);
    pthread_t thread;
    void *count;
    CHECK(pthread_create(&thread, &attributes, run_every_step, world) == 0);
    CHECK(pthread_join(thread, &count) == 0 && *(int *)count > 100);
    destroy_world(world);
}

// `files` is a shell command that lays out the control groups.
static int quota_in(const char *membership, const char *files) {
    needs_processes();
    int status;
    const char *root = run_command(
        formatted(
            "cd $(mktemp -d) && printf '%s' > self && mkdir -p a/b cpu/a/b && %s && printf $PWD",
            membership, files),
        &status);
    CHECK(status == 0);
    int cpus = rb_quota_cpus(formatted("%s/self", root), root);
    run_command(formatted("rm -r %s", root), &status);
    return cpus;
}

Test(costs, the_tightest_cpu_quota_counts) {
    CHECK(quota_in("0::/a/b\\n", "echo 'max 100000' > a/b/cpu.max") == INT_MAX);
    CHECK(quota_in("0::/a/b\\n", "echo '800 100' > a/b/cpu.max; echo '250 100' > a/cpu.max") == 3);
    CHECK(quota_in("0::/seen/from/outside\\n", "echo '50000 100000' > cpu.max") == 1);
    const char *version_1 = "cd cpu/a; echo 400 > cpu.cfs_quota_us; echo 100 > cpu.cfs_period_us; "
                            "echo -1 > b/cpu.cfs_quota_us; cd ../..";
    CHECK(quota_in("5:cpuset:/\\n3:cpu,cpuacct:/a/b\\n0::/\\n", version_1) == 4);
    CHECK(quota_in("5:cpuset:/a\\n", version_1) == INT_MAX);
    CHECK(rb_quota_cpus("/no/such/file", "/") == INT_MAX);
}

// The same elements, as often as `shape` says.
static const rowbin_array *repeated(const rowbin_array *array, int rank, const int64_t *shape) {
    static const int64_t no_strides[ROWBIN_MAX_RANK];
    rowbin_array *many = test_memory(sizeof *many);
    *many = *array;
    many->ndim = rank;
    many->shape = memcpy(test_memory(rank * sizeof *shape), shape, rank * sizeof *shape);
    many->strides = no_strides;
    return many;
}

Test(costs, empty_groups_take_no_time) {
    const rowbin_array *x = repeated(VECTOR(IN_CONTEXT, ROWBIN_FLOAT32, 0), SHAPE(1LL << 50, 0));
    rowbin_is_max_args args = {
        .size = sizeof args, .x = x, .axes = &(int32_t){1}, .axis_count = 1, .mask = x};
    OK(api->is_max(context, &args, NULL, &error));
    OK(api->synchronize(context, NULL, &error));
}

static pthread_t caller;
static int questions;

static int32_t stop_at_second_question(void *data) {
    CHECK(data == &questions && pthread_equal(pthread_self(), caller));
    return ++questions % 2 == 0;
}

static void use_a_context_that_stops(void) {
    if (on_gpu()) {
        cr_skip_test("work that is on a stream is not recalled");
    }
    caller = pthread_self();
    api->context_destroy(context);
    rowbin_context_options options = {.size = sizeof options,
                                      .threads = 3,
                                      .should_stop = stop_at_second_question,
                                      .should_stop_data = &questions};
    OK(api->context_create(&options, &context, &error));
}

// Each of these calls would take hours.
Test(costs, a_histogram_can_be_cancelled) {
    use_a_context_that_stops();
    for (int row_ptr_bits = 0; row_ptr_bits <= 32; row_ptr_bits += 32) {
        random_seed(1);
        const binned *b =
            random_binned((binned_shape){9, 500, 4, 16, row_ptr_bits, .density = 0.9});
        rowbin_histogram_args args = {
            .size = sizeof args,
            .values = repeated(VECTOR(IN_CONTEXT, ROWBIN_FLOAT32, 1), SHAPE(9, 64)),
            .rows = repeated(VECTOR(IN_CONTEXT, ROWBIN_INT32, 3), SHAPE(ROWBIN_MAX_ROWS)),
            .out = sent(compact_tensor(IN_CONTEXT, ROWBIN_FLOAT64, SHAPE(1, b->slots, 64)))};
        REFUSED(api->bins_histogram(b->bins, &args, NULL, &error), ROWBIN_CANCELLED, "cancelled");
    }
    CHECK(questions == 4);
}

Test(costs, a_prediction_can_be_cancelled) {
    use_a_context_that_stops();
    const int64_t trees = ROWBIN_MAX_ROWS, rows = 1000;
    const rowbin_array *zero = VECTOR(IN_CONTEXT, ROWBIN_INT32, 0);
    const rowbin_array *zeros = repeated(zero, SHAPE(trees, 1));
    rowbin_predict_args args = {
        .size = sizeof args,
        .flags = ROWBIN_UNCHECKED,
        .tree = {zeros, zeros, repeated(zero, SHAPE(trees, 1, 1)), zeros, zeros,
                 .value = repeated(VECTOR(IN_CONTEXT, ROWBIN_FLOAT64, 1), SHAPE(trees, 2))},
        .out = sent(compact_tensor(IN_CONTEXT, ROWBIN_FLOAT64, SHAPE(rows)))};
    const rowbin_bins *bins = random_binned((binned_shape){rows, 1, 4, 8, 0, 1, 0})->bins;
    REFUSED(api->bins_predict(bins, &args, NULL, &error), ROWBIN_CANCELLED, "cancelled");
    CHECK(questions == 2);
}

Test(costs, is_max_can_be_cancelled) {
    use_a_context_that_stops();
    rowbin_is_max_args args = {
        .size = sizeof args,
        .x = repeated(VECTOR(IN_CONTEXT, ROWBIN_FLOAT32, 1), SHAPE(1LL << 43)),
        .index = sent(compact_tensor(IN_CONTEXT, ROWBIN_INT64, SHAPE(1)))};
    REFUSED(api->is_max(context, &args, NULL, &error), ROWBIN_CANCELLED, "cancelled");
    CHECK(questions == 2);
}

Test(costs, lambdarank_can_be_cancelled) {
    use_a_context_that_stops();
    const int64_t rows = 1 << 20;
    const rowbin_array *ones = repeated(VECTOR(IN_CONTEXT, ROWBIN_FLOAT32, 1), SHAPE(rows));
    rowbin_lambdarank_args args = {
        .size = sizeof args,
        .scores = ones,
        .labels = ones,
        .offsets = VECTOR(IN_CONTEXT, ROWBIN_INT32, 0, rows),
        .truncation = rows,
        .gradients = sent(compact_tensor(IN_CONTEXT, ROWBIN_FLOAT32, SHAPE(rows))),
        .hessians = sent(compact_tensor(IN_CONTEXT, ROWBIN_FLOAT32, SHAPE(rows)))};
    REFUSED(api->lambdarank(context, &args, NULL, &error), ROWBIN_CANCELLED, "cancelled");
    CHECK(questions == 2);
}

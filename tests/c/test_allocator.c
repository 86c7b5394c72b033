// The host's allocator. tests/faults/ refuses its every request, and tests/cuda/ has streams.
#include <fenv.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "tests/c/support/grown.h"
#include "tests/c/support/random.h"
#include "tests/workload/workload.h"

SUITE(allocator);

// Lends the memory of the fixture's context, full of rubbish.
typedef struct lender {
    int64_t held[2], given[2]; // by is_scratch
    int64_t misalignment;
    bool gives_null, gives_only_scratch;
    rowbin_status refusal;
} lender;

static pthread_t caller; // the only thread that callbacks may run on

static rowbin_status lend(void *data, rowbin_block *block, rowbin_error *reason) {
    lender *self = data;
    CHECK(pthread_equal(pthread_self(), caller));
    CHECK(block->size == sizeof *block && block->bytes > 0 && !block->address && !block->tag);
    if (self->refusal || self->gives_null || (self->gives_only_scratch && !block->is_scratch)) {
        strcpy(reason->message, "the arena is sealed");
        return self->refusal;
    }
    rowbin_export *memory;
    OK(api->allocate(context, &ROWBIN_UINT8, SHAPE((int64_t)block->bytes), &memory, &error));
    void *rubbish = malloc(block->bytes);
    CHECK(rubbish);
    memset(rubbish, 0xa5, block->bytes);
    OK(api->copy(context, memory->array.data, rubbish, block->bytes, NULL, &error));
    free(rubbish);
    self->held[block->is_scratch]++;
    self->given[block->is_scratch]++;
    // Neither the zeroed request nor the rounding may change a result.
    *block =
        (rowbin_block){.address = (char *)memory->array.data + self->misalignment, .tag = memory};
    fesetround(FE_UPWARD);
    return ROWBIN_OK;
}

static void take_back(void *data, const rowbin_block *block) {
    lender *self = data;
    rowbin_export *memory = block->tag;
    CHECK(pthread_equal(pthread_self(), caller));
    CHECK(block->address == (char *)memory->array.data + self->misalignment);
    CHECK(block->bytes == (uint64_t)memory->array.shape[0]);
    rowbin_release(memory);
    self->held[block->is_scratch]--;
    fesetround(FE_DOWNWARD);
}

static rowbin_context_options options_of(lender *lender) {
    caller = pthread_self();
    return (rowbin_context_options){.size = sizeof(rowbin_context_options),
                                    .threads = 2,
                                    .allocate_block = lend,
                                    .free_block = take_back,
                                    .allocator_data = lender};
}

static rowbin_context *context_of(lender *lender) {
    const rowbin_context_options options = options_of(lender);
    rowbin_context *made;
    OK(api->context_create(&options, &made, &error));
    return made;
}

static void compare_every_step(int64_t rows) {
    lender lender = {0};
    const rowbin_context_options options = options_of(&lender);
    world *plain = create_world(api, rows, 2), *lent = create_world_with(api, rows, &options);
    desk *plain_desk = create_desk(plain, NULL), *lent_desk = create_desk(lent, NULL);
    for (const step *step = all_steps(); step->run; step++) {
        CHECK(run_step(lent_desk, step) == run_step(plain_desk, step), "%s", step->name);
        CHECK(lender.held[true] == 0 && fegetround() == FE_TONEAREST, "%s", step->name);
    }
    destroy_desk(lent_desk);
    destroy_desk(plain_desk);
    destroy_world(lent);
    destroy_world(plain);
    CHECK(lender.held[false] == 0 && lender.given[false] > 0 && lender.given[true] > 0);
}

Test(allocator, every_operation_gives_the_same_bits_and_returns_its_blocks) {
    compare_every_step(200);
    compare_every_step(effort(50000, 400)); // enough for threads and for pinned transfers
}

Test(allocator, an_export_holds_its_block_after_the_context_is_gone) {
    lender lender = {0};
    rowbin_context *lent = context_of(&lender);
    rowbin_export *array;
    OK(api->allocate(lent, &ROWBIN_INT8, SHAPE(0), &array, &error));
    api->context_destroy(lent);
    CHECK(lender.held[false] == 1);
    rowbin_release(array);
    CHECK(lender.held[false] == 0);
}

Test(allocator, rows_that_are_taken_from_metadata_lie_in_its_blocks) {
    lender lender = {0};
    rowbin_context *lent = context_of(&lender);
    rowbin_metadata *whole, *part;
    OK(api->metadata_create(lent, &whole, &error));
    const rowbin_metadata_fields fields = {
        .size = sizeof fields, .rows = 3, .label = VECTOR(ON_HOST, ROWBIN_FLOAT32, 1, 2, 3)};
    OK(api->metadata_init(whole, &fields, NULL, &error));
    OK(api->metadata_take(whole, VECTOR(ON_HOST, ROWBIN_INT32, 0, 2), NULL, &part, &error));
    api->metadata_destroy(whole);
    CHECK(lender.held[false] == 1);
    api->metadata_destroy(part);
    api->context_destroy(lent);
}

// On a GPU a binner keeps its table there, and bins share a part of that.
Test(allocator, a_binner_passes_no_block_to_another_context) {
    const rowbin_features x = {
        .size = sizeof x,
        .values =
            filled(compact_tensor(ON_HOST, ROWBIN_FLOAT32, SHAPE(3, 1)), (double[]){1, 2, 3})};
    lender lender = {0};
    rowbin_context *lent = context_of(&lender);
    rowbin_binner *binner;
    rowbin_bins *first, *second;
    OK(api->binner_fit(lent, &x, NULL, NULL, &binner, &error));
    OK(api->binner_transform(binner, lent, &x, NULL, NULL, &first, &error));
    OK(api->binner_transform(binner, context, &x, NULL, NULL, &second, &error));
    api->bins_destroy(first);
    api->binner_destroy(binner);
    api->context_destroy(lent);
    CHECK(lender.given[false] > 0 && lender.held[false] == 0);
    api->bins_destroy(second);
}

static rowbin_bins *moved_to(const rowbin_context *other, const rowbin_bins *bins) {
    rowbin_state *state;
    rowbin_bins *moved;
    OK(api->bins_get_state(bins, &state, &error));
    OK(api->bins_from_state(other, state->arrays, state->count, NULL, &moved, &error));
    state->release(state);
    return moved;
}

// Only an allocator can see whether there is such a copy.
Test(allocator, trees_are_the_same_with_and_without_a_copy_of_the_bins_by_feature) {
    lender lender = {0};
    rowbin_context *lent = context_of(&lender);
    for (int seed = 0; seed < effort(32, 4); seed++) {
        random_seed(seed);
        problem *p = random_problem(random_between(2, effort(9000, 600)));
        lender.gives_only_scratch = false;
        rowbin_bins *poor = moved_to(lent, p->bins[0]), *rich = moved_to(lent, p->bins[0]);
        const int64_t before = lender.held[false];

        lender.gives_only_scratch = true;
        const grown tree = grow(p, poor, p->args);
        lender.gives_only_scratch = false;
        rowbin_grow_args cramped = p->args;
        cramped.histogram_bytes = 1;
        check_same_tree(grow(p, rich, cramped), tree, GROWN_ARRAYS, "with no room for the copy");
        CHECK(lender.held[false] == before);

        check_same_tree(grow(p, rich, p->args), tree, GROWN_ARRAYS, "as the copy is made");
        check_same_tree(grow(p, rich, p->args), tree, GROWN_ARRAYS, "with the copy");
        CHECK(lender.held[false] == before + 1);

        api->bins_destroy(poor);
        api->bins_destroy(rich);
        CHECK(lender.held[false] == 0);
        forget_all();
    }
    api->context_destroy(lent);
}

Test(allocator, its_faults_are_named) {
    lender lender = {.refusal = ROWBIN_WRONG_STATE};
    rowbin_context *lent = context_of(&lender);
    rowbin_export *array;
    REFUSED(api->allocate(lent, &ROWBIN_INT8, SHAPE(99), &array, &error), ROWBIN_WRONG_STATE,
            "refused 99 bytes: the arena is sealed");
    lender = (struct lender){.gives_null = true};
    REFUSED(api->allocate(lent, &ROWBIN_INT8, SHAPE(99), &array, &error), ROWBIN_OUT_OF_MEMORY,
            "NULL for 99 bytes");
    lender = (struct lender){.misalignment = 16};
    REFUSED(api->allocate(lent, &ROWBIN_INT8, SHAPE(99), &array, &error), ROWBIN_BAD_ARGUMENT,
            "not a multiple of 64");
    CHECK(lender.given[false] == 1 && lender.held[false] == 0);
    api->context_destroy(lent);

    rowbin_context_options options = options_of(&lender);
    options.free_block = NULL;
    REFUSED(api->context_create(&options, &lent, &error), ROWBIN_BAD_ARGUMENT,
            "free_block is NULL");
}

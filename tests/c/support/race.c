#include "tests/c/support/race.h"

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <time.h>

typedef struct rewriter {
    tensor *target;
    const void *images[2];
    atomic_bool is_done;
    _Atomic int64_t turns;
} rewriter;

static void *rewrite(void *argument) {
    rewriter *r = argument;
    while (!r->is_done) {
        const void *image = r->images[r->turns++ % 2];
        if (r->target->array.device.type == ROWBIN_DEVICE_CPU) {
            memcpy(r->target->array.data, image, r->target->bytes);
        } else {
            api->copy(context, r->target->array.data, image, r->target->bytes, NULL, NULL);
        }
    }
    return NULL;
}

tensor *following(tensor *t, formula *value) {
    for (int64_t i = 0; i < t->count; i++) {
        set(t, i, value(i));
    }
    sent(t);
    return t;
}

tensor *vector_of(place where, rowbin_dtype dtype, int64_t count, formula *value) {
    return following(compact_tensor(where, dtype, SHAPE(count)), value);
}

static const void *image_of(const tensor *t) {
    return memcpy(test_memory(t->bytes), t->mirror, t->bytes);
}

void race(attempt *attempt, const void *input, tensor *target, formula *other) {
    OK(attempt(input));
    rewriter r = {.target = target, .images[0] = image_of(target)};
    r.images[1] = image_of(following(target, other));
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, rewrite, &r) == 0);
    // On a busy machine the threads seldom run at once, so only the attempts that met a turn count.
    const clock_t deadline = clock() + CLOCKS_PER_SEC / 4;
    for (int64_t met = 0; met < effort(50, 2) && (met == 0 || clock() < deadline);) {
        const int64_t turns = r.turns;
        rowbin_status status = attempt(input);
        CHECK(status == ROWBIN_OK || status == ROWBIN_BAD_ARGUMENT || status == ROWBIN_OVER_LIMIT,
              "%s", error.message);
        met += r.turns != turns;
    }
    r.is_done = true;
    pthread_join(thread, NULL);
    memcpy(target->mirror, r.images[0], target->bytes);
    sent(target);
}

// Many threads run every step at once, on one context and one object of each kind. This is a plain
// program because ThreadSanitizer cannot start Criterion's sandbox.
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include "rowbin_loader.h"
#include "tests/workload/workload.h"

enum { CALLERS = 4, ROWS = 70000, DEADLOCK_SECONDS = 900 };

static const world *shared;
static const step *steps;
static uint64_t results[MOST_STEPS];
static int step_count;
static pthread_barrier_t together;

static const rowbin_api *load(void) {
    const rowbin_api *api;
    rowbin_error error;
    ENSURE(rowbin_load(NULL, &api, &error) == ROWBIN_OK, "%s", error.message);
    return api;
}

// Callers go in pairs: the two of a pair run the same step, while the other pair runs another.
static void *call_everything(void *number) {
    ENSURE(load() == shared->api, "another table");
    desk *desk = create_desk(shared, NULL);
    int first = *(const int *)number / 2 * step_count / (CALLERS / 2);
    for (int i = 0; i < step_count; i++) {
        int next = (first + i) % step_count;
        pthread_barrier_wait(&together);
        ENSURE(run_step(desk, &steps[next]) == results[next], "%s: a wrong result",
               steps[next].name);
    }
    destroy_desk(desk);
    return NULL;
}

int main(void) {
    alarm(DEADLOCK_SECONDS);
    world *world = create_world(load(), ROWS, 3);
    shared = world;
    steps = all_steps();
    desk *alone = create_desk(world, NULL);
    for (; steps[step_count].run; step_count++) {
        results[step_count] = run_step(alone, &steps[step_count]);
    }
    destroy_desk(alone);

    pthread_t callers[CALLERS];
    int numbers[CALLERS];
    pthread_barrier_init(&together, NULL, CALLERS);
    for (int i = 0; i < CALLERS; i++) {
        numbers[i] = i;
        ENSURE(pthread_create(&callers[i], NULL, call_everything, &numbers[i]) == 0, "no thread");
    }
    for (int i = 0; i < CALLERS; i++) {
        pthread_join(callers[i], NULL);
    }
    printf("%s build: %d threads each ran %d steps with the right results\n", world->api->backend,
           CALLERS, step_count);
    destroy_world(world);
    return 0;
}

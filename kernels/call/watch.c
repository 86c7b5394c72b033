#include "kernels/call/watch.h"

#include <fenv.h>
#include <time.h>

rb_watch rb_watch_start(rowbin_should_stop *should_stop, void *data, rowbin_error *error) {
    return (rb_watch){
        .should_stop = should_stop, .data = data, .asker = pthread_self(), .error = error};
}

static int64_t milliseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static void ask_if_due(rb_watch *watch) {
    if (watch->due > milliseconds()) {
        return;
    }
    if (watch->due > 0) { // so that a short call never asks
        __atomic_store_n(&watch->stopped, watch->should_stop(watch->data) != 0, __ATOMIC_RELAXED);
        fesetenv(FE_DFL_ENV); // whatever the host has done to it
    }
    watch->due = milliseconds() + RB_WATCH_MILLISECONDS;
}

bool rb_is_stopped(rb_watch *watch) {
    if (!watch || !watch->should_stop) {
        return false;
    }
    if (pthread_equal(watch->asker, pthread_self()) && !watch->stopped) {
        ask_if_due(watch);
    }
    return __atomic_load_n(&watch->stopped, __ATOMIC_RELAXED);
}

rowbin_status rb_watch_status(rb_watch *watch) {
    RB_REQUIRE_AS(ROWBIN_CANCELLED, watch->error, !rb_is_stopped(watch), "the call was cancelled");
    return ROWBIN_OK;
}

bool rb_wait_a_while(pthread_cond_t *condition, pthread_mutex_t *lock) {
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    until.tv_nsec += RB_WATCH_MILLISECONDS * 1000000L;
    until.tv_sec += until.tv_nsec / 1000000000;
    until.tv_nsec %= 1000000000;
    return pthread_cond_timedwait(condition, lock, &until) == 0;
}

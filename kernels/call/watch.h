// Cancelling: long work asks the host now and then whether to go on.
#pragma once

#include <pthread.h>

#include "kernels/call/error.h"

RB_BEGIN_C

// Over one piece of work. A zeroed watch never stops.
typedef struct rb_watch {
    rowbin_should_stop *should_stop;
    void *data;
    pthread_t asker; // the host's callback runs on no other thread
    rowbin_error *error;
    int64_t due; // when to ask next, in milliseconds; 0 until the first look
    bool stopped;
} rb_watch;

enum { RB_WATCH_MILLISECONDS = 50 }; // between two questions

// For work that the calling thread leads. `should_stop` may be NULL.
rb_watch rb_watch_start(rowbin_should_stop *should_stop, void *data, rowbin_error *error);

// Cheap, and for any thread. Once true it stays so. `watch` may be NULL.
bool rb_is_stopped(rb_watch *watch);

// The same as a status, for the leading thread.
rowbin_status rb_watch_status(rb_watch *watch);

// Waits no longer than the time between two questions, and says whether it was woken.
bool rb_wait_a_while(pthread_cond_t *condition, pthread_mutex_t *lock);

RB_END_C

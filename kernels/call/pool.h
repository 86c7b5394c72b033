// The thread pool. Any number of threads may hand it work at once, tasks included, and it works
// in a forked child.
#pragma once

#include "kernels/call/watch.h"

RB_BEGIN_C

typedef struct rb_pool rb_pool;

// `threads` counts the caller. 0 means ROWBIN_NUM_THREADS, else rb_usable_cpus.
rowbin_status rb_pool_create(int threads, rb_pool **pool, rowbin_error *error);
void rb_pool_destroy(rb_pool *pool);
int rb_pool_threads(const rb_pool *pool);

// Runs a task on the items from `begin` up to `end`. `worker` is below rb_pool_workers for this
// run, and no two tasks of the run hold the same one at once, so it can pick private scratch.
typedef void rb_task(void *job, int64_t begin, int64_t end, int worker);

// Cuts `count` items into tasks of `grain` (the last may be short), hands them out in order, and
// returns when all are done. The caller takes part; one task wakes no other thread. Once
// `watch`, which may be NULL, is stopped, the remaining tasks are dropped and the run fails. So a
// task takes milliseconds, or else looks at the watch itself.
__attribute__((warn_unused_result)) rowbin_status
rb_pool_run(rb_pool *pool, rb_watch *watch, int64_t count, int64_t grain, rb_task *task, void *job);

static inline int rb_pool_workers(const rb_pool *pool, int64_t count, int64_t grain) {
    return (int)rb_clamp(rb_ceil_div(count, grain), 1, rb_pool_threads(pool));
}

// How many forks lie between this process and the one that first asked.
int rb_fork_depth(void);

RB_END_C

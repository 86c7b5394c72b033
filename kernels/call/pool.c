#include "kernels/call/pool.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/call/processors.h"

enum { MAX_THREADS = 1024 };

// One rb_pool_run. It lives on its caller's stack.
typedef struct run {
    struct run *next;
    rb_watch *watch;
    rb_task *task;
    void *job;
    int64_t count, grain;
    _Atomic int64_t handed_out;
    int seats, seated, working; // the caller has seat 0 and is not counted as working
} run;

// The threads of one process. A forked child has none of its parent's, and the lock may have been
// held at the fork, so the child starts a crew of its own.
typedef struct crew {
    struct crew *inherited;
    int fork_depth;
    pthread_mutex_t lock;
    pthread_cond_t work_posted, work_done;
    run *runs;
    bool stopping;
    int size;
    pthread_t threads[];
} crew;

struct rb_pool {
    int threads;
    _Atomic(crew *) crew;
};

static int fork_depth;
static void count_fork(void) { fork_depth++; }
static void watch_forks(void) { pthread_atfork(NULL, NULL, count_fork); }

int rb_fork_depth(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
    return fork_depth;
}

static void work_on(run *run, int seat) {
    int64_t begin;
    while ((begin = atomic_fetch_add(&run->handed_out, run->grain)) < run->count &&
           !rb_is_stopped(run->watch)) {
        run->task(run->job, begin, rb_min(begin + run->grain, run->count), seat);
    }
}

static void *serve(void *argument) {
    crew *crew = argument;
    pthread_mutex_lock(&crew->lock);
    while (!crew->stopping) {
        run *run = crew->runs;
        while (run && (run->seated == run->seats || run->handed_out >= run->count)) {
            run = run->next;
        }
        if (!run) {
            pthread_cond_wait(&crew->work_posted, &crew->lock);
            continue;
        }
        int seat = run->seated++;
        run->working++;
        pthread_mutex_unlock(&crew->lock);
        work_on(run, seat);
        pthread_mutex_lock(&crew->lock);
        if (--run->working == 0) {
            pthread_cond_broadcast(&crew->work_done);
        }
    }
    pthread_mutex_unlock(&crew->lock);
    return NULL;
}

static void dismiss(crew *crew) {
    if (crew->fork_depth == rb_fork_depth()) {
        pthread_mutex_lock(&crew->lock);
        crew->stopping = true;
        pthread_cond_broadcast(&crew->work_posted);
        pthread_mutex_unlock(&crew->lock);
        for (int i = 0; i < crew->size; i++) {
            pthread_join(crew->threads[i], NULL);
        }
    }
    free(crew);
}

static rowbin_status hire(int size, crew **hired, rowbin_error *error) {
    size_t bytes = sizeof(crew) + size * sizeof(pthread_t);
    crew *crew = malloc(bytes);
    RB_REQUIRE_ALLOCATED(error, crew, bytes);
    *crew = (struct crew){.fork_depth = rb_fork_depth(),
                          .lock = PTHREAD_MUTEX_INITIALIZER,
                          .work_posted = PTHREAD_COND_INITIALIZER,
                          .work_done = PTHREAD_COND_INITIALIZER};
    // The host's signals belong to the host's threads.
    sigset_t all, callers;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &callers);
    int failure = 0;
    while (crew->size < size &&
           !(failure = pthread_create(&crew->threads[crew->size], NULL, serve, crew))) {
        crew->size++;
    }
    pthread_sigmask(SIG_SETMASK, &callers, NULL);
    if (failure) {
        dismiss(crew);
        return RB_FAIL(error, ROWBIN_OUT_OF_MEMORY,
                       "cannot start %d threads (%s); ROWBIN_NUM_THREADS asks for fewer", size + 1,
                       strerror(failure));
    }
    *hired = crew;
    return ROWBIN_OK;
}

// NULL if this is a forked child that cannot start threads.
static crew *present_crew(rb_pool *pool) {
    crew *present = pool->crew, *fresh;
    if (present->fork_depth == rb_fork_depth()) {
        return present;
    }
    if (hire(pool->threads - 1, &fresh, NULL) != ROWBIN_OK) {
        return NULL;
    }
    fresh->inherited = present;
    if (!atomic_compare_exchange_strong(&pool->crew, &present, fresh)) {
        dismiss(fresh);
    }
    return pool->crew;
}

static rowbin_status default_threads(int *threads, rowbin_error *error) {
    const char *setting = secure_getenv("ROWBIN_NUM_THREADS");
    if (setting && *setting) {
        char *end;
        long number = strtol(setting, &end, 10);
        RB_REQUIRE(error, !*end && number >= 1 && number <= MAX_THREADS,
                   "ROWBIN_NUM_THREADS is \"%s\", but must be a number from 1 to %d", setting,
                   MAX_THREADS);
        *threads = (int)number;
        return ROWBIN_OK;
    }
    *threads = rb_usable_cpus();
    return ROWBIN_OK;
}

rowbin_status rb_pool_create(int threads, rb_pool **created, rowbin_error *error) {
    RB_REQUIRE(error, threads >= 0 && threads <= MAX_THREADS,
               "threads is %d, but must be from 1 to %d, or 0 for the default", threads,
               MAX_THREADS);
    if (threads == 0) {
        RB_TRY(default_threads(&threads, error));
    }
    crew *crew;
    RB_TRY(hire(threads - 1, &crew, error));
    rb_pool *pool = malloc(sizeof *pool);
    if (!pool) {
        dismiss(crew);
    }
    RB_REQUIRE_ALLOCATED(error, pool, sizeof *pool);
    *pool = (rb_pool){threads, crew};
    *created = pool;
    return ROWBIN_OK;
}

void rb_pool_destroy(rb_pool *pool) {
    for (crew *crew = pool ? pool->crew : NULL, *inherited; crew; crew = inherited) {
        inherited = crew->inherited;
        dismiss(crew);
    }
    free(pool);
}

int rb_pool_threads(const rb_pool *pool) { return pool->threads; }

// The crew's lock is held, but not while the host is asked.
static void wait_for_crew(crew *crew, run *run) {
    while (run->working > 0) {
        if (!rb_wait_a_while(&crew->work_done, &crew->lock)) {
            pthread_mutex_unlock(&crew->lock);
            rb_is_stopped(run->watch);
            pthread_mutex_lock(&crew->lock);
        }
    }
}

rowbin_status rb_pool_run(rb_pool *pool, rb_watch *watch, int64_t count, int64_t grain,
                          rb_task *task, void *job) {
    run mine = {.watch = watch,
                .task = task,
                .job = job,
                .count = count,
                .grain = grain,
                .seats = rb_pool_workers(pool, count, grain),
                .seated = 1};
    crew *crew = mine.seats > 1 ? present_crew(pool) : NULL;
    if (!crew) {
        work_on(&mine, 0);
        return rb_watch_status(watch);
    }
    pthread_mutex_lock(&crew->lock);
    mine.next = crew->runs;
    crew->runs = &mine;
    pthread_cond_broadcast(&crew->work_posted);
    pthread_mutex_unlock(&crew->lock);

    work_on(&mine, 0);

    pthread_mutex_lock(&crew->lock);
    run **link = &crew->runs;
    while (*link != &mine) {
        link = &(*link)->next;
    }
    *link = mine.next;
    wait_for_crew(crew, &mine);
    pthread_mutex_unlock(&crew->lock);
    return rb_watch_status(watch);
}

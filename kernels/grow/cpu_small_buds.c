// A small bud's steps are over before a sleeping thread could join them. So there are no rounds:
// each thread takes the best bud that is left and opens it alone, with its histograms in that
// thread's cache throughout. Any but the tree's next split is a guess.
#include <pthread.h>

#include "kernels/grow/cpu.h"
#include "kernels/grow/order.h"
#include "kernels/histogram/cpu.h"

enum {
    COST_OF_A_ROUND = 400000, // in nanoseconds: of waking threads for its steps, and of waiting
    SCANNED_PER_ROUND = 256,  // buds, on average
};

// In rough nanoseconds on one thread.
static double cost_of(const rb_growth *g, int32_t bud) {
    const rb_histogram *h = &g->histogram;
    const double entries = (double)g->buds[bud].count * (double)(rb_mean_row_length(&h->bins) + 8);
    return (entries / 3 + 8 * (double)h->bins.slots) * h->width / 2;
}

typedef struct picking {
    const rb_growth *growth;
    rb_adder adder;
    rb_task *try_features;
    double most_cost; // of a small bud
    // The lock covers the rest, the progress, the heaps and the tables' owners.
    pthread_mutex_t lock;
    pthread_cond_t changed;
    int32_t queued; // small buds that nobody has taken: a heap in `guesses`, with ties by bud
    int32_t in_hand;
} picking;

static void enqueue(picking *job, int32_t bud) {
    const rb_growth *g = job->growth;
    if (!g->buds[bud].children && cost_of(g, bud) <= job->most_cost) {
        rb_offer_leaf(g, g->guesses, &job->queued, bud, bud);
    }
}

// Rounds take over when the tree's next split is large, when a whole tree's worth of buds is open,
// or when room is short: buds must be left for every node that the tree lacks, and two tables must
// be free, since evicting one could rob another thread.
static bool wants_more(const picking *job) {
    const rb_growth *g = job->growth;
    const rb_progress *p = g->progress;
    const int32_t opened = p->buds / 2, lacking = g->room.nodes - p->nodes;
    return opened < g->room.nodes && p->waiting > 0 &&
           cost_of(g, g->heap[0].bud) <= job->most_cost && (g->room.buds - p->buds) / 2 > lacking &&
           p->free_tables + g->room.tables - p->used_tables >= 2;
}

// `own` is a thread's copy of the growth, for which this bud is all of a round. The bud counts as
// unopened until its children are searched.
static void take_bud(picking *job, const rb_growth *own) {
    rb_progress *p = own->progress;
    own->openings->bud = rb_pop(own->guesses, &job->queued).bud;
    p->openings = 1;
    rb_equip_openings(own, p);
    own->buds[own->openings->bud].children = 0;
    job->in_hand++;
}

static void open_bud(picking *job, rb_growth *own, int worker) {
    const rb_opening *opening = own->openings;
    rb_send_alone(own);
    pthread_mutex_lock(&job->lock); // this reads all of the bud, which may be joining the tree
    rb_bear_children(own, 0);
    pthread_mutex_unlock(&job->lock);
    rb_clear_features(own, 0, own->splitter.features, worker);
    rb_adder adder = job->adder;
    adder.histogram = &own->histogram;
    memset(own->histogram.totals, 0, 2 * own->histogram.width * sizeof(rb_sum));
    for (int larger = 0; opening->is_searched && larger < rb_build_count(opening); larger++) {
        const rb_bud *child = &own->buds[opening->children + (opening->smaller ^ larger)];
        const int64_t start = rb_list_start(own, child);
        rb_add_run(&adder, (rb_node_run){larger, start, start + child->count},
                   rb_table_at(own, child->table), worker);
    }
    job->try_features(own, 0, own->splitter.features, worker);
    rb_accept_bids(own, 0, 2, worker);
}

static void hand_in(picking *job, const rb_opening *opening) {
    const rb_growth *g = job->growth;
    g->buds[opening->bud].children = opening->children;
    for (int32_t child = opening->children; child < opening->children + 2; child++) {
        enqueue(job, child);
        if (g->buds[child].feature < 0) {
            rb_free_table(g, g->progress, &g->buds[child]);
        }
    }
    rb_extend_tree(g, g->progress, g->heap);
    job->in_hand--;
}

static void pick_buds(void *picking_job, int64_t begin, int64_t end, int worker) {
    picking *job = picking_job;
    rb_opening opening;
    rb_sum sent[2], totals[2 * (ROWBIN_MAX_CHANNELS + 1)];
    rb_growth own = *job->growth;
    own.openings = &opening;
    own.sent = sent;
    own.histogram.totals = totals;
    for (bool goes_on = true; goes_on && !rb_is_stopped(job->adder.watch);) {
        pthread_mutex_lock(&job->lock);
        if (job->queued > 0 && wants_more(job)) {
            take_bud(job, &own);
            pthread_cond_signal(&job->changed);
            pthread_mutex_unlock(&job->lock);
            open_bud(job, &own, worker);
            pthread_mutex_lock(&job->lock);
            hand_in(job, &opening);
        } else if (job->in_hand > 0) {
            rb_wait_a_while(&job->changed, &job->lock);
        } else {
            goes_on = false;
        }
        pthread_mutex_unlock(&job->lock);
    }
    pthread_cond_broadcast(&job->changed);
}

static int picker_count(const rb_device *device, const rb_growth *g) {
    return rb_guesses_freely(device, g) ? 1 : rb_pool_workers(device->pool, g->room.nodes, 1);
}

size_t rb_small_buds_workspace_bytes(const rb_device *device, const rb_growth *g) {
    return rb_adder_bytes(&g->histogram, picker_count(device, g));
}

rowbin_status rb_open_small_buds(rb_call *call, const rb_growth *g, void *workspace) {
    rb_progress *p = g->progress;
    const int threads = picker_count(call->device, g);
    if (threads == 1) {
        return ROWBIN_OK;
    }
    rb_close_round(g, p);
    rb_extend_tree(g, p, g->heap);
    // A bud that would be alone must cost less than a round. Each other thread that can be kept
    // busy makes sharing one worth far less.
    const int64_t busy = rb_min(threads, rb_min(p->waiting, g->room.nodes - p->nodes));
    picking job = {.growth = g,
                   .try_features = RB_PICK_ISA(call, rb_try_features),
                   .most_cost = (double)COST_OF_A_ROUND * (double)(1 + 4 * (busy - 1)),
                   .lock = PTHREAD_MUTEX_INITIALIZER,
                   .changed = PTHREAD_COND_INITIALIZER};
    // Room may run short again at once, so a large tree is not scanned after every round.
    if (p->nodes % (1 + p->buds / SCANNED_PER_ROUND) != 0 || !wants_more(&job)) {
        return ROWBIN_OK;
    }
    job.adder = rb_new_adder(call, &g->histogram, workspace);
    for (int32_t bud = 0; bud < p->buds; bud++) {
        enqueue(&job, bud);
    }
    return rb_parallel(call, threads, 1, pick_buds, &job);
}

// Sharing a histogram among threads. Each takes an equal stretch of the row list, and adds straight
// into the sums of the nodes that start there. Only the first node of a stretch can have started
// in another, so one spare table a thread is enough, however many nodes there are.
#include "kernels/histogram/histogram.h"

#include "kernels/device/device.h"
#include "kernels/histogram/cpu.h"

enum { LEAST_WORK = 1 << 16, MOST_SHARES = 256 };

typedef struct sharing {
    rb_adder adder;
    int64_t shares;
    char *spare_tables;
    int64_t spare_node[MOST_SHARES]; // whose sums each spare table holds, or -1
} sharing;

static int64_t table_length(const rb_histogram *h) { return h->bins.slots * h->width; }

static size_t table_bytes(const rb_histogram *h) {
    return rb_round_up(table_length(h) * (int64_t)sizeof(rb_sum), 64);
}

static size_t batch_bytes(const rb_histogram *h) {
    return h->bins.row_ptr ? 0 : rb_dense_batch_bytes(h);
}

static size_t wanted_bytes(const rb_histogram *h) {
    return h->bins.row_ptr ? 0 : rb_round_up(h->bins.features * (int64_t)sizeof(int32_t), 64);
}

static rb_wanted list_wanted(const rb_histogram *h, int32_t *room) {
    if (h->bins.row_ptr || !h->features.data) {
        return (rb_wanted){NULL, h->bins.features};
    }
    int64_t count = 0;
    for (int32_t feature = 0; feature < h->bins.features; feature++) {
        room[count] = feature;
        count += rb_is_wanted(h, feature);
    }
    return (rb_wanted){room, count};
}

// In rows. The dense loop brings a node's whole table into the cache.
static int64_t node_cost(const rb_histogram *h) {
    return 1 + (h->bins.row_ptr ? 0 : h->bins.slots / rb_mean_row_length(&h->bins));
}

// A share must add more than it costs to wake a thread, and to clear and merge a spare table.
static int64_t share_count(const rb_device *device, const rb_histogram *h, int64_t listed) {
    double rows = (double)(listed + (h->list.nodes - 1) * node_cost(h));
    double entries = rows * (double)rb_mean_row_length(&h->bins);
    double worthwhile = entries / ((double)LEAST_WORK / h->channels + (double)h->bins.slots);
    int64_t most = rb_min(rb_min(rb_pool_threads(device->pool), MOST_SHARES), listed);
    return rb_max((int64_t)fmin(worthwhile, (double)most), 1);
}

// The wanted features, and then each thread's batch.
size_t rb_adder_bytes(const rb_histogram *h, int64_t threads) {
    return wanted_bytes(h) + threads * batch_bytes(h);
}

// The adder's, and then a spare table for each share but the first.
size_t rb_adding_workspace_bytes(const rb_device *device, const rb_histogram *h) {
    const int64_t shares = share_count(device, h, h->list.rows.length);
    return rb_adder_bytes(h, shares) + (shares - 1) * table_bytes(h);
}

rb_adder rb_new_adder(rb_call *call, const rb_histogram *h, void *workspace) {
    return (rb_adder){h, list_wanted(h, workspace),
                      h->bins.row_ptr ? RB_PICK_ISA(call, rb_add_sparse_run)
                                      : RB_PICK_ISA(call, rb_add_dense_run),
                      &call->watch, (char *)workspace + wanted_bytes(h)};
}

void rb_add_run(const rb_adder *adder, rb_node_run run, rb_sum *sums, int64_t worker) {
    const rb_histogram *h = adder->histogram;
    adder->add_run(h, adder->wanted, run, sums, adder->workspaces + worker * batch_bytes(h),
                   adder->watch);
}

static rb_sum *spare_table(const sharing *s, int64_t share) {
    return (rb_sum *)(s->spare_tables + (share - 1) * table_bytes(s->adder.histogram));
}

static rb_range share_of(const sharing *s, int64_t share) {
    const rb_histogram *h = s->adder.histogram;
    return (rb_range){rb_share_start(&h->list, share, s->shares, node_cost(h)),
                      rb_share_start(&h->list, share + 1, s->shares, node_cost(h))};
}

// All threads clear each table, so that no share starts later than the first.
static rowbin_status clear_spare_tables(rb_call *call, sharing *s) {
    const rb_row_list *list = &s->adder.histogram->list;
    for (int64_t share = 0; share < s->shares; share++) {
        rb_range mine = share_of(s, share);
        s->spare_node[share] = -1;
        if (share == 0 || mine.begin >= mine.end) {
            continue;
        }
        int64_t node = rb_node_run_from(list, mine.begin, mine.end).node;
        if (rb_node_run_from(list, mine.begin - 1, mine.end).node == node) {
            s->spare_node[share] = node;
            RB_TRY(rb_set_bytes(call, spare_table(s, share), 0, table_bytes(s->adder.histogram)));
        }
    }
    return ROWBIN_OK;
}

static void add_share(void *job, int64_t share, int64_t next_share, int worker) {
    const sharing *s = job;
    const rb_histogram *h = s->adder.histogram;
    const rb_range mine = share_of(s, share);
    for (int64_t position = mine.begin; position < mine.end && !rb_is_stopped(s->adder.watch);) {
        rb_node_run run = rb_node_run_from(&h->list, position, mine.end);
        rb_sum *sums =
            run.node == s->spare_node[share] ? spare_table(s, share) : rb_node_sums(h, run.node);
        rb_add_run(&s->adder, rb_shifted(&h->list, run), sums, share);
        position = run.end;
    }
}

static void merge_spare_tables(void *job, int64_t begin, int64_t end, int worker) {
    const sharing *s = job;
    for (int64_t share = 1; share < s->shares; share++) {
        if (s->spare_node[share] >= 0) {
            rb_sum *restrict sums = rb_node_sums(s->adder.histogram, s->spare_node[share]);
            const rb_sum *restrict spare = spare_table(s, share);
            for (int64_t i = begin; i < end; i++) {
                sums[i] += spare[i];
            }
        }
    }
}

rowbin_status rb_add_rows(rb_call *call, const rb_histogram *h, void *workspace) {
    sharing s = {.adder = rb_new_adder(call, h, workspace),
                 .shares = share_count(call->device, h, rb_listed_count(&h->list))};
    s.spare_tables = (char *)workspace + rb_adder_bytes(h, s.shares);
    RB_TRY(clear_spare_tables(call, &s));
    RB_TRY(rb_parallel(call, s.shares, 1, add_share, &s));
    if (s.shares > 1) {
        RB_TRY(rb_parallel(call, table_length(h), LEAST_WORK / s.shares, merge_spare_tables, &s));
    }
    return ROWBIN_OK;
}

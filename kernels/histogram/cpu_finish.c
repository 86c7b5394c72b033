// From the sums of what is stored to the result: omitted bins, then floats.
#include "kernels/histogram/histogram.h"

enum { GRAIN = 1 << 16 }; // in sums

// The items are the features of each node in turn.
static void fill_omitted(void *job, int64_t begin, int64_t end, int worker) {
    const rb_histogram h = *(const rb_histogram *)job;
    int64_t node = begin / h.bins.features, feature = begin % h.bins.features;
    for (int64_t item = begin; item < end; item++) {
        rb_sum *sums = rb_node_sums(&h, node);
        rb_range slots = rb_feature_slots(&h.bins, feature);
        int64_t omitted = rb_omitted_slot(&h.bins, feature, slots);
        if (!rb_is_wanted(&h, feature)) {
            memset(sums + slots.begin * h.width, 0,
                   (slots.end - slots.begin) * h.width * sizeof *sums);
            omitted = -1;
        }
        for (int channel = 0; omitted >= 0 && channel < h.width; channel++) {
            rb_sum rest = h.totals[node * h.width + channel];
            for (int64_t slot = slots.begin; slot < slots.end; slot++) {
                rest -= sums[slot * h.width + channel];
            }
            sums[omitted * h.width + channel] = rest;
        }
        if (++feature == h.bins.features) {
            feature = 0;
            node++;
        }
    }
}

rowbin_status rb_fill_omitted(rb_call *call, const rb_histogram *h) {
    int64_t grain = GRAIN * h->bins.features / rb_max(h->bins.slots * h->width, 1) + 1;
    return rb_parallel(call, h->list.nodes * h->bins.features, grain, fill_omitted, (void *)h);
}

typedef struct storing {
    const rb_histogram *histogram;
    rb_histogram_out out;
    double quanta[ROWBIN_MAX_CHANNELS + 1];
} storing;

// The items are the slots of each node in turn. A few at a time stay cached from channel to
// channel, which leaves the inner loop long and its quantum constant.
static void store_sums(void *job, int64_t begin, int64_t end, int worker) {
    const storing *store = job;
    const rb_histogram h = *store->histogram;
    const rb_histogram_out out = store->out;
    const int64_t step = rb_max(512 / h.width, 8);
    while (begin < end) {
        int64_t node = begin / h.bins.slots, first = begin % h.bins.slots;
        int64_t count = rb_min(rb_min(step, end - begin), h.bins.slots - first);
        const rb_sum *sums = rb_node_sums(&h, node);
        for (int channel = 0; channel < h.width; channel++) {
            double quantum = store->quanta[channel];
            for (int64_t slot = first; slot < first + count; slot++) {
                rb_store_sum(out, node, slot, channel, sums[slot * h.width + channel], quantum);
            }
        }
        begin += count;
    }
}

rowbin_status rb_store_sums(rb_call *call, const rb_histogram *h, rb_histogram_out out) {
    storing store = {.histogram = h, .out = out};
    for (int channel = 0; channel < h->channels; channel++) {
        rb_check_bound(h, channel);
    }
    for (int channel = 0; channel < h->width; channel++) {
        store.quanta[channel] = rb_quantum_of(h, channel);
    }
    return rb_parallel(call, h->list.nodes * h->bins.slots, GRAIN / h->width, store_sums, &store);
}

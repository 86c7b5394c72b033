// From the sums of what is stored to the result: omitted bins, then floats.
#include "kernels/histogram/histogram.h"

#include "kernels/device/launch.cuh"

namespace {

// A team of lanes, a power of two that suits the number of bins, takes each node, feature and
// channel.
__global__ void fill_omitted(rb_histogram h, int team) {
    const int64_t items = h.list.nodes * h.bins.features * h.width, step = grid_stride() / team;
    const int member = lane_id() % team;
    const unsigned members = (ALL_LANES >> (WARP - team)) << (lane_id() - member);
    for (int64_t item = grid_thread() / team; item < items; item += step) {
        int64_t channel = item % h.width, feature = item / h.width % h.bins.features;
        int64_t node = item / h.width / h.bins.features;
        rb_range slots = rb_feature_slots(&h.bins, feature);
        int64_t omitted = rb_omitted_slot(&h.bins, feature, slots);
        rb_sum *sums = rb_node_sums(&h, node) + channel, stored = 0;
        // The team must agree, even if the mask is being rewritten.
        if (h.features.data && !__all_sync(members, rb_is_wanted(&h, feature))) {
            for (int64_t slot = slots.begin + member; slot < slots.end; slot += team) {
                sums[slot * h.width] = 0;
            }
            continue;
        }
        if (omitted < 0) {
            continue;
        }
        for (int64_t slot = slots.begin + member; slot < slots.end; slot += team) {
            stored += sums[slot * h.width];
        }
        for (int distance = team / 2; distance > 0; distance /= 2) {
            stored += __shfl_xor_sync(members, stored, distance);
        }
        if (member == 0) {
            sums[omitted * h.width] = h.totals[node * h.width + channel] - stored;
        }
    }
}

// The block's size is a multiple of the width, so that each thread keeps to one channel.
__global__ void store_sums(rb_histogram h, rb_histogram_out out) {
    const int channel = threadIdx.x % h.width;
    if (grid_thread() < h.channels) {
        rb_check_bound(&h, channel);
    }
    const double quantum = rb_quantum_of(&h, channel);
    const int64_t slots = rb_max(h.bins.slots, 1), step = grid_stride() / h.width;
    const int64_t node_step = step / slots,
                  slot_step = step % slots; // dividing is too slow to repeat
    int64_t cell = grid_thread() / h.width, node = cell / slots, slot = cell % slots;
    for (; cell < h.list.nodes * h.bins.slots; cell += step) {
        rb_sum sum = h.sums[cell * h.width + channel];
        if (sum != 0 || out.data != h.sums) {
            rb_store_sum(out, node, slot, channel, sum, quantum);
        }
        bool wraps = slot + slot_step >= slots;
        node += node_step + wraps;
        slot += slot_step - (wraps ? slots : 0);
    }
}

} // namespace

rowbin_status rb_fill_omitted(rb_call *call, const rb_histogram *h) {
    int team = 1;
    int64_t mean_bins = h->bins.slots / rb_max(h->bins.features, 1);
    while (team < WARP && (mean_bins > 8 * team || h->bins.max_bins > 256 * team)) {
        team *= 2;
    }
    int64_t threads = h->list.nodes * h->bins.features * h->width * team;
    return launch(call, fill_omitted, grid_for(call, threads), *h, team);
}

rowbin_status rb_store_sums(rb_call *call, const rb_histogram *h, rb_histogram_out out) {
    int64_t sums = rb_max(h->list.nodes * h->bins.slots, 1) * h->width;
    return launch(call, store_sums, grid_for(call, sums, 512 / h->width * h->width), *h, out);
}

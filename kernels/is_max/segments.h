// How segments share out their work. One of at most a part's length is settled at once. A longer
// one is cut where the vector's parts meet: into a lead, and a rest in each later part that it
// reaches. Boundaries may be unchecked, so all that is derived from them is clamped.
#pragma once

#include "kernels/is_max/is_max.h"

// What a part of the vector leaves in scratch about the long segment that runs into it.
typedef struct rb_relay {
    int64_t segment;   // -1 unless this is the first part that it runs into
    rb_candidate lead; // likewise only then
    rb_candidate rest;
} rb_relay;

RB_INLINE rb_relay *rb_relays(const rb_groups *groups) { return (rb_relay *)groups->scratch; }

RB_INLINE rb_range rb_segment_span(const rb_groups *groups, int64_t segment) {
    int64_t begin = rb_clamp(rb_index_once(groups->boundaries, segment), 0, groups->length);
    int64_t end = rb_clamp(rb_index_once(groups->boundaries, segment + 1), begin, groups->length);
    rb_range span = {begin, end};
    return span;
}

RB_INLINE bool rb_is_long(const rb_groups *groups, rb_range span) {
    return span.end - span.begin > groups->part_length;
}

RB_INLINE int64_t rb_first_relay(const rb_groups *groups, rb_range span) {
    return span.begin / groups->part_length + 1;
}

// All of a short segment.
RB_INLINE rb_range rb_lead_of(const rb_groups *groups, rb_range span) {
    if (rb_is_long(groups, span)) {
        span.end = rb_first_relay(groups, span) * groups->part_length;
    }
    return span;
}

RB_INLINE void rb_report_lead(const rb_groups *groups, int64_t segment, rb_range span,
                              rb_candidate best) {
    if (rb_is_long(groups, span)) {
        rb_relays(groups)[rb_first_relay(groups, span)].lead = best;
    } else {
        rb_crown(groups, rb_walk(groups->axes, 1, segment), best.position);
    }
}

// The rest that lies in `part`, which may be empty, and the value for its relay's `segment`.
RB_INLINE rb_range rb_rest_in(const rb_groups *groups, int64_t part, int64_t *segment) {
    rb_range rest = {part * groups->part_length, part * groups->part_length};
    int64_t low = 0, high = groups->count - 1;
    while (low < high) {
        int64_t middle = (low + high + 1) / 2;
        if (rb_vector_index(groups->boundaries, middle) < rest.begin) {
            low = middle;
        } else {
            high = middle - 1;
        }
    }
    rb_range span = rb_segment_span(groups, low);
    bool runs_in = rb_is_long(groups, span) && span.begin < rest.begin && rest.begin < span.end;
    if (runs_in) {
        rest.end = rb_min(span.end, rest.begin + groups->part_length);
    }
    *segment = runs_in && rb_first_relay(groups, span) == part ? low : -1;
    return rest;
}

// The best in every `step`th relay, from its `first`, of the long segment that relay `begin` names.
RB_INLINE rb_candidate rb_best_relayed(const rb_groups *groups, int64_t begin, int first,
                                       int step) {
    rb_range span = rb_segment_span(groups, rb_relays(groups)[begin].segment);
    int64_t end = rb_ceil_div(span.end, groups->part_length);
    rb_candidate best = rb_relays(groups)[begin].lead;
    for (int64_t part = begin + first; part < end; part += step) {
        best = rb_better(best, rb_relays(groups)[part].rest);
    }
    return best;
}

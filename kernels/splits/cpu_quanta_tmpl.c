// Searching numbers for one output, in sums of whole quanta. While those are small, float64 would
// add them exactly, so integers give the same sides far sooner. Then what is left is vector code.
#include "kernels/splits/cpu.h"

enum { MOST_STEPS = 256, LANES = 4, MOST_WIDTH = 3 };

// The steps of a stretch of a walk whose bins hold anything. Place 0 has the side before them.
typedef struct sides {
    int64_t count;
    uint64_t quanta[MOST_WIDTH][1 + MOST_STEPS + LANES];
    int32_t steps[1 + MOST_STEPS];
} sides;

#define SHIFT 0x1.8p52 // leaves a small whole number in the low bits

RB_INLINE double as_real(uint64_t whole) {
    return rb_double_from_bits(whole + rb_double_bits(SHIFT)) - SHIFT;
}

RB_INLINE uint64_t as_whole(double real) {
    return rb_double_bits(real + SHIFT) - rb_double_bits(SHIFT);
}

RB_INLINE void list_sides(const rb_search *s, int walk, int32_t first, int32_t end,
                          sides *restrict listed) {
    const int width = rb_width(s->channels);
    const uint64_t *bin = (const uint64_t *)s->bins.data + rb_walked_bin(s, walk, first) * width;
    uint64_t side[MOST_WIDTH];
    for (int c = 0; c < width; c++) {
        side[c] = listed->quanta[c][0] = first > 0 ? listed->quanta[c][listed->count] : 0;
    }
    int64_t count = 0;
#pragma GCC unroll 4
    for (int32_t step = first; step < end; step++) {
        uint64_t any = 0;
        for (int c = 0; c < width; c++) {
            const uint64_t sum =
                bin[(walk == RB_DOWN ? first - step : step - first) * (int64_t)width + c];
            listed->quanta[c][1 + count] = side[c] += sum;
            any |= sum;
        }
        listed->steps[1 + count] = step + 1;
        count += any != 0;
    }
    listed->count = count;
}

// Repeats the side at `place` to fill a vector.
RB_INLINE void pad(int width, int64_t place, sides *listed) {
    for (int c = 0; c < width; c++) {
        for (int lane = 1; lane < LANES; lane++) {
            listed->quanta[c][place + lane] = listed->quanta[c][place];
        }
    }
}

RB_INLINE double sum_at(const rb_search *s, const sides *listed, int64_t place, int channel) {
    return as_real(listed->quanta[channel][place]) * s->bins.quanta[channel];
}

// As rb_rows_in_bin, for the bin that was taken at `place`.
RB_INLINE uint64_t rows_at(const rb_search *s, const sides *listed, int64_t place) {
    const uint64_t *quanta = listed->quanta[rb_width(s->channels) - 1] + place;
    const uint64_t taken = quanta[0] - quanta[-1];
    return s->channels.counts
               ? taken
               : as_whole(floor(as_real(taken) * s->bins.quanta[1] * s->rows_per_hessian + 0.5));
}

RB_INLINE bool meets_limits(const rb_search *s, const sides *listed, int64_t place, uint64_t rows) {
    s->collected[1] = sum_at(s, listed, place, 1);
    return rb_meets_limits(s, (double)(int64_t)rows);
}

// A side only grows, so the places that meet the limits are all those between two.
RB_INLINE rb_range places_within_limits(const rb_search *s, sides *listed, uint64_t *rows) {
    uint64_t low = *rows, high = low;
    pad(rb_width(s->channels), listed->count, listed);
    for (int64_t i = 0; i < ((listed->count + LANES - 1) & -LANES); i++) {
        high += rows_at(s, listed, 1 + i);
    }
    *rows = high;
    rb_range places = {1, 1 + listed->count};
    while (places.begin < places.end &&
           !meets_limits(s, listed, places.begin, low += rows_at(s, listed, places.begin))) {
        places.begin++;
    }
    while (places.begin < places.end && !meets_limits(s, listed, places.end - 1, high)) {
        high -= rows_at(s, listed, --places.end);
    }
    return places;
}

RB_INLINE void weigh_sides(const rb_search *s, int walk, rb_range places, sides *listed,
                           rb_offer *best) {
    const int64_t count = (places.end - places.begin + LANES - 1) & -LANES;
    double gains[MOST_STEPS], highest[LANES];
    pad(2, places.end - 1, listed);
    for (int64_t i = 0; i < count; i++) {
        const double side[2] = {sum_at(s, listed, places.begin + i, 0),
                                sum_at(s, listed, places.begin + i, 1)};
        gains[i] = rb_split_gain(s, walk, side);
    }
    for (int lane = 0; lane < LANES; lane++) {
        highest[lane] = best->gain;
    }
    for (int64_t i = 0; i < count; i += LANES) {
#pragma GCC unroll 1
        for (int lane = 0; lane < LANES; lane++) {
            highest[lane] = gains[i + lane] > highest[lane] ? gains[i + lane] : highest[lane];
        }
    }
    double top = best->gain;
    for (int lane = 0; lane < LANES; lane++) {
        top = highest[lane] > top ? highest[lane] : top;
    }
    if (top > best->gain) {
        int64_t i = 0;
        while (gains[i] != top) {
            i++;
        }
        rb_consider(best, top, walk, listed->steps[places.begin + i]);
    }
}

// Nothing shrinks or clips a value.
static bool is_free(const rb_search *s) {
    const rb_criterion *criterion = &s->splitter->criterion;
    return criterion->lambda_l1 == 0 && criterion->max_delta_step == 0 && s->kind.monotone == 0 &&
           s->bounds.low == -INFINITY && s->bounds.high == INFINITY;
}

// The same, with that known to the compiler.
RB_INLINE void weigh_free_sides(rb_search s, int walk, rb_range places, sides *listed,
                                rb_offer *best) {
    const rb_splitter splitter = {.criterion.lambda_l2 = s.splitter->criterion.lambda_l2};
    s.splitter = &splitter;
    s.bounds = rb_no_bounds();
    s.kind.monotone = 0;
    weigh_sides(&s, walk, places, listed, best);
}

RB_INLINE void walk_sides(const rb_search *s, int walk, rb_offer *best) {
    sides listed;
    uint64_t rows = 0;
    for (int32_t step = 0, end = rb_step_count(s, walk); step < end; step += MOST_STEPS) {
        list_sides(s, walk, step, (int32_t)rb_min(end, step + MOST_STEPS), &listed);
        const rb_range places = places_within_limits(s, &listed, &rows);
        if (places.begin == places.end) {
            continue;
        }
        const uint64_t last[2] = {listed.quanta[0][listed.count], listed.quanta[1][listed.count]};
        if (is_free(s)) {
            weigh_free_sides(*s, walk, places, &listed, best);
        } else {
            weigh_sides(s, walk, places, &listed, best);
        }
        listed.quanta[0][listed.count] = last[0]; // which the padding may have covered
        listed.quanta[1][listed.count] = last[1];
    }
}

RB_INLINE rb_offer search_as(const rb_search *search, bool counts) {
    double side[MOST_WIDTH + 1];
    rb_search s = *search;
    s.channels = (rb_channels){1, 1, counts};
    rb_begin_search(&s, side);
    rb_offer best = rb_least_offer(&s);
    walk_sides(&s, RB_DOWN, &best);
    if (rb_last_walk(&s) == RB_UP) {
        walk_sides(&s, RB_UP, &best);
    }
    return rb_final_offer(best);
}

rb_offer RB_ISA(rb_search_quanta)(const rb_search *search, void *memory) {
    return search->channels.counts ? search_as(search, true) : search_as(search, false);
}

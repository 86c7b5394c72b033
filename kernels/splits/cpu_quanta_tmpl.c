// Searching numbers for one output, in sums of whole quanta. While those are small, float64 would
// add them exactly, so integers give the same sides far sooner. Then what is left is vector code,
// with few branches: a wrong guess costs as much as several bins.
#include "kernels/splits/cpu.h"

enum { MOST_STEPS = 256, LANES = 4, MOST_WIDTH = 3, PLACES = 1 + MOST_STEPS + LANES };

// The steps of a stretch of a walk whose bins hold anything. Place 0 has the side before them. The
// last is repeated to fill a vector, which does no harm, as the first of equal gains stands.
typedef struct sides {
    int64_t count;
    uint64_t quanta[MOST_WIDTH][PLACES], rows[PLACES];
    int32_t steps[PLACES];
} sides;

#define SHIFT 0x1.8p52 // leaves a small whole number in the low bits

RB_INLINE double as_real(uint64_t whole) {
    return rb_double_from_bits(whole + rb_double_bits(SHIFT)) - SHIFT;
}

RB_INLINE uint64_t as_whole(double real) {
    return rb_double_bits(real + SHIFT) - rb_double_bits(SHIFT);
}

RB_INLINE int64_t padded_count(const sides *listed) { return (listed->count + LANES - 1) & -LANES; }

RB_INLINE void list_sides(const rb_search *s, int walk, int32_t first, int32_t end,
                          sides *restrict listed) {
    const int width = rb_width(s->channels);
    const uint64_t *bin = (const uint64_t *)s->bins.data + rb_walked_bin(s, walk, first) * width;
    uint64_t side[MOST_WIDTH];
    for (int c = 0; c < width; c++) {
        side[c] = listed->quanta[c][0] = first > 0 ? listed->quanta[c][listed->count] : 0;
    }
    listed->rows[0] = first > 0 ? listed->rows[listed->count] : 0;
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
    for (int c = 0; c < width; c++) {
        for (int lane = 1; lane < LANES; lane++) {
            listed->quanta[c][count + lane] = side[c];
        }
    }
    listed->count = count;
}

// As rb_rows_in_bin, for the bin that was taken at `place`.
RB_INLINE uint64_t rows_at(const rb_search *s, const sides *listed, int64_t place) {
    const uint64_t *quanta = listed->quanta[rb_width(s->channels) - 1] + place;
    const uint64_t taken = quanta[0] - quanta[-1];
    return s->channels.counts
               ? taken
               : as_whole(floor(as_real(taken) * s->bins.quanta[1] * s->rows_per_hessian + 0.5));
}

RB_INLINE void count_rows(const rb_search *s, sides *restrict listed) {
    uint64_t rows = listed->rows[0];
    for (int64_t first = 1; first <= listed->count; first += LANES) {
        uint64_t taken[LANES];
#pragma GCC unroll 1
        for (int lane = 0; lane < LANES; lane++) {
            taken[lane] = rows_at(s, listed, first + lane);
        }
        for (int lane = 0; lane < LANES; lane++) {
            listed->rows[first + lane] = rows += taken[lane];
        }
    }
}

// A gain that beats the best so far is positive, and so ordered as its bits are.
RB_INLINE void weigh_sides(const rb_search *s, bool are_free, int walk, const sides *listed,
                           rb_offer *best) {
    const double bar = best->gain;
    int64_t gains[MOST_STEPS], top = 0;
    for (int64_t i = 0; i < padded_count(listed); i++) {
        for (int c = 0; c < 2; c++) {
            s->collected[c] = as_real(listed->quanta[c][1 + i]) * s->bins.quanta[c];
        }
        const double gain = are_free ? rb_free_gain(s) : rb_split_gain(s, walk, s->collected);
        const bool is_better = rb_meets_limits(s, as_real(listed->rows[1 + i])) & (gain > bar);
        gains[i] = (int64_t)rb_double_bits(is_better ? gain : 0);
        top = rb_max(top, gains[i]);
    }
    if (top > 0) {
        int64_t i = 0;
        while (gains[i] != top) {
            i++;
        }
        *best = (rb_offer){rb_double_from_bits(top), walk, listed->steps[1 + i]};
    }
}

RB_INLINE void walk_sides(const rb_search *s, int walk, rb_offer *best) {
    sides listed;
    for (int32_t step = 0, end = rb_step_count(s, walk); step < end; step += MOST_STEPS) {
        list_sides(s, walk, step, (int32_t)rb_min(end, step + MOST_STEPS), &listed);
        count_rows(s, &listed);
        if (rb_is_free(s)) {
            weigh_sides(s, true, walk, &listed, best);
        } else {
            weigh_sides(s, false, walk, &listed, best);
        }
    }
}

RB_INLINE rb_offer search_as(rb_search s, bool counts) {
    double side[MOST_WIDTH];
    s.channels = (rb_channels){1, 1, counts};
    s.collected = side;
    rb_offer best = rb_least_offer(&s);
    walk_sides(&s, RB_DOWN, &best);
    if (rb_last_walk(&s) == RB_UP) {
        walk_sides(&s, RB_UP, &best);
    }
    return rb_final_offer(best);
}

rb_offer RB_ISA(rb_search_quanta)(const rb_search *search) {
    return search->channels.counts ? search_as(*search, true) : search_as(*search, false);
}

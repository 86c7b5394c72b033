// What a pair of rows adds, before its query's scale. A GPU thread takes one pair at a time, and a
// CPU a vector of them, through the same arithmetic.
#pragma once

#include "kernels/lambdarank/lambdarank.h"

#ifdef __CUDACC__
typedef double rb_reals;
typedef uint64_t rb_words;

RB_INLINE rb_words rb_words_of(rb_reals x) { return rb_double_bits(x); }
RB_INLINE rb_reals rb_reals_of(rb_words x) { return rb_double_from_bits(x); }
RB_INLINE rb_reals rb_all(double x) { return x; }
#define RB_WHERE(condition, a, b) ((condition) ? (a) : (b))
#else
#ifdef __AVX2__
enum { RB_PAIRS_AT_ONCE = 4 };
#else
enum { RB_PAIRS_AT_ONCE = 2 };
#endif
typedef double rb_reals __attribute__((vector_size(8 * RB_PAIRS_AT_ONCE), may_alias));
typedef uint64_t rb_words __attribute__((vector_size(8 * RB_PAIRS_AT_ONCE)));

RB_INLINE rb_words rb_words_of(rb_reals x) { return (rb_words)x; }
RB_INLINE rb_reals rb_reals_of(rb_words x) { return (rb_reals)x; }
RB_INLINE rb_reals rb_all(double x) { return x - (rb_reals){0}; }
#define RB_WHERE(condition, a, b)                                                                  \
    rb_reals_of(((rb_words)(condition) & (rb_words)(a)) | (~(rb_words)(condition) & (rb_words)(b)))
#endif

RB_INLINE rb_reals rb_magnitude(rb_reals x) { return rb_reals_of(rb_words_of(x) & INT64_MAX); }

// exp(-x) within 1e-8 of itself, for x of 0 or more. It stops falling far below any float32.
RB_INLINE rb_reals rb_decay(rb_reals x) {
    x = RB_WHERE(x < 350.0, x, rb_all(350));
    const rb_reals halvings = x * M_LOG2E + 0x1.8p52; // which leaves a whole number in the low bits
    const rb_reals r = (halvings - 0x1.8p52) * M_LN2 - x, r2 = r * r;
    const rb_reals low = (r + 1.0) + r2 * (r * (1.0 / 6) + 0.5);
    const rb_reals high = (r * (1.0 / 120) + 1.0 / 24) + r2 * (r * (1.0 / 5040) + 1.0 / 720);
    return rb_reals_of(rb_words_of(low + r2 * r2 * high) - (rb_words_of(halvings) << 52));
}

typedef struct rb_entrant {
    rb_reals score, gain, discount;
} rb_entrant;

// A place past a part's end is given this discount, which is above every leader's.
#define RB_DISCOUNT_OF_NOBODY 2.0

typedef struct rb_pair {
    rb_reals pull;  // added to the follower's gradient, and taken from the leader's
    rb_reals curve; // added to both hessians
} rb_pair;

// The odds of an upset. They are a step apart because a CPU overlaps two short loops better than
// one long one.
RB_INLINE rb_reals rb_odds_of(rb_entrant leader, rb_entrant follower, double sigmoid) {
    return rb_decay(rb_magnitude(leader.score - follower.score) * sigmoid);
}

// Zero unless the follower's place is below the leader's.
RB_INLINE rb_pair rb_pair_of(rb_entrant leader, rb_entrant follower, rb_reals odds, bool softens) {
    const rb_reals lead = rb_magnitude(leader.score - follower.score);
    const rb_reals gap = leader.gain - follower.gain, drop = leader.discount - follower.discount;
    const rb_reals whole = odds + 1.0;
    const rb_reals divisor = softens ? whole * whole * (lead + 0.01) : whole * whole;
    const rb_reals swap = gap * RB_WHERE(drop > 0.0, drop, rb_all(0)) * (1.0 / divisor);
    const rb_pair pair = {swap * whole * RB_WHERE(gap > 0.0, odds, rb_all(1)),
                          rb_magnitude(swap) * odds};
    return pair;
}

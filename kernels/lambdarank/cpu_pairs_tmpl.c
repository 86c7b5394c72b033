#include "kernels/lambdarank/cpu.h"
#include "kernels/lambdarank/pair.h"

enum {
    WIDTH = RB_PAIRS_AT_ONCE,
    TILE_VECTORS = RB_TILE_PLACES / WIDTH,
    LANE_VECTORS = RB_LANES / WIDTH,
};

typedef struct tile {
    rb_range places;
    rb_entrant followers[TILE_VECTORS];
    rb_pair sums[TILE_VECTORS];
} tile;

static void load_tile(const rb_ranked *ranked, rb_range rows, tile *tile) {
    const int count = (int)(tile->places.end - tile->places.begin);
    for (int i = 0; i < rb_round_up(count, WIDTH); i++) {
        const int64_t place = tile->places.begin + rb_min(i, count - 1);
        rb_entrant *follower = &tile->followers[i / WIDTH];
        follower->score[i % WIDTH] = ranked->scores[rows.begin + place];
        follower->gain[i % WIDTH] = ranked->gains[ranked->levels[rows.begin + place]];
        follower->discount[i % WIDTH] =
            i < count ? ranked->discounts[place] : RB_DISCOUNT_OF_NOBODY;
    }
    memset(tile->sums, 0, rb_ceil_div(count, WIDTH) * sizeof *tile->sums);
}

RB_INLINE rb_lambda meet_tile(const rb_lambdas *job, rb_range rows, int64_t place, bool softens,
                              tile *tile, rb_reals *pulls) {
    const rb_ranked *ranked = &job->ranked;
    const rb_entrant leader = {rb_all(ranked->scores[rows.begin + place]),
                               rb_all(ranked->gains[ranked->levels[rows.begin + place]]),
                               rb_all(ranked->discounts[place])};
    const double sigmoid = job->sigmoid;
    const size_t first = rb_max(place + 1 - tile->places.begin, 0) / WIDTH;
    const size_t end = rb_ceil_div(tile->places.end - tile->places.begin, WIDTH);
    rb_reals odds[TILE_VECTORS];
    for (size_t i = first; i < end; i++) {
        odds[i] = rb_odds_of(leader, tile->followers[i], sigmoid);
    }
    rb_reals gradients[LANE_VECTORS], hessians[LANE_VECTORS];
#pragma GCC unroll 16
    for (int i = 0; i < LANE_VECTORS; i++) { // or it becomes a slow `rep stos`
        gradients[i] = hessians[i] = rb_all(0);
    }
    for (size_t i = first; i < end; i++) {
        const rb_pair pair = rb_pair_of(leader, tile->followers[i], odds[i], softens);
        tile->sums[i].pull += pair.pull;
        tile->sums[i].curve += pair.curve;
        gradients[i % LANE_VECTORS] -= pair.pull;
        hessians[i % LANE_VECTORS] += pair.curve;
        pulls[i % LANE_VECTORS] += rb_magnitude(pair.pull);
    }
    return (rb_lambda){rb_add_lanes((double *)gradients), rb_add_lanes((double *)hessians)};
}

// False if the call was cancelled.
static bool sum_part(const rb_lambdas *job, int64_t number, rb_watch *watch) {
    const rb_query_part part = rb_part_numbered(job, number);
    if (part.places.begin == part.places.end) {
        return true;
    }
    const int64_t leaders = rb_leaders_in(job, part.rows);
    const bool softens = rb_softens(job, part.rows);
    rb_lambda *leader_sums = job->leader_sums + part.rows.begin + part.places.begin;
    memset(leader_sums, 0, leaders * sizeof *leader_sums);
    rb_reals pulls[LANE_VECTORS] = {0};
    tile tile;
    for (int64_t first = part.places.begin; first < part.places.end; first += RB_TILE_PLACES) {
        if (first > 0 && rb_is_stopped(watch)) {
            return false;
        }
        tile.places = (rb_range){first, rb_min(first + RB_TILE_PLACES, part.places.end)};
        load_tile(&job->ranked, part.rows, &tile);
        for (int64_t leader = 0; leader < rb_min(leaders, tile.places.end - 1); leader++) {
            const rb_lambda sum = meet_tile(job, part.rows, leader, softens, &tile, pulls);
            leader_sums[leader].gradient += sum.gradient;
            leader_sums[leader].hessian += sum.hessian;
        }
        for (size_t i = 0; i < (size_t)(tile.places.end - first); i++) {
            const rb_pair *sums = &tile.sums[i / WIDTH];
            job->sums[part.rows.begin + first + i] =
                (rb_lambda){sums->pull[i % WIDTH], sums->curve[i % WIDTH]};
        }
    }
    job->pulls[number] = rb_add_lanes((double *)pulls);
    return true;
}

void RB_ISA(rb_sum_pairs)(void *argument, int64_t begin, int64_t end, int worker) {
    const rb_pairing *pairing = argument;
    while (begin < end && sum_part(pairing->job, begin, pairing->watch)) {
        begin++;
    }
}

// LambdaRank. A query's first `truncation` rows are its leaders, and each pairs with every row
// below it. The work is in three steps: sum the pairs of each part of each query; join each query's
// parts and find its scale; and write each part's rows.
#pragma once

#include "kernels/ndcg/ranked.h"

// A leader's pairs are summed in lanes a tile at a time, and then the tiles in order.
enum { RB_TILE_PLACES = 4 * RB_LANES, RB_LEAST_PART_PLACES = 4 * RB_TILE_PLACES };

typedef struct rb_lambda {
    double gradient, hessian;
} rb_lambda;

typedef struct rb_lambdas {
    rb_ranked ranked;
    int64_t truncation;
    int64_t part_places; // at least `truncation`, in whole tiles
    double sigmoid;
    bool normalises;
    rb_vector weights; // with no data if all are 1
    rb_vector gradients, hessians;
    // Scratch.
    rb_lambda *sums;        // [rows], by place
    rb_lambda *leader_sums; // [rows]: a part's first places have what it adds to each leader
    double *pulls;          // [parts]: the sum of its pairs' magnitudes
    double *scales;         // [queries]
} rb_lambdas;

// Part q is the first of query q. Later ones are numbered after all those, by where they begin. A
// query's last part takes the remainder too, so no two later parts get one number.
typedef struct rb_query_part {
    int64_t query;
    rb_range rows;   // the query's
    rb_range places; // within the query; empty if no part has this number
} rb_query_part;

RB_INLINE int64_t rb_part_numbers(const rb_lambdas *job) {
    return job->ranked.sort.segments + job->ranked.sort.x.length / job->part_places;
}

RB_INLINE int64_t rb_parts_in(const rb_lambdas *job, rb_range rows) {
    const int64_t count = rows.end - rows.begin;
    return count < 2 * job->part_places ? 1 : count / job->part_places;
}

RB_INLINE int64_t rb_part_number(const rb_lambdas *job, int64_t query, int64_t nth) {
    const rb_segment_sort *sort = &job->ranked.sort;
    return nth == 0 ? query : sort->segments + sort->starts[query] / job->part_places + nth;
}

RB_INLINE rb_query_part rb_part_numbered(const rb_lambdas *job, int64_t number) {
    const rb_segment_sort *sort = &job->ranked.sort;
    const int64_t later = number - sort->segments;
    const int64_t query = later < 0 ? number : rb_segment_holding(sort, later * job->part_places);
    rb_query_part part = {query, rb_rows_of(sort, query), {0, 0}};
    const int64_t nth = later < 0 ? 0 : later - part.rows.begin / job->part_places;
    const int64_t parts = rb_parts_in(job, part.rows);
    if (later < 0 || (nth > 0 && nth < parts)) {
        part.places.begin = nth * job->part_places;
        part.places.end =
            nth == parts - 1 ? part.rows.end - part.rows.begin : (nth + 1) * job->part_places;
    }
    return part;
}

RB_INLINE int64_t rb_leaders_in(const rb_lambdas *job, rb_range rows) {
    return rb_min(job->truncation, rows.end - rows.begin);
}

// Whether a query that has rows divides each pair by how far apart its scores are.
RB_INLINE bool rb_softens(const rb_lambdas *job, rb_range rows) {
    return job->normalises && job->ranked.scores[rows.begin] != job->ranked.scores[rows.end - 1];
}

RB_INLINE void rb_join_leader(const rb_lambdas *job, rb_range rows, int64_t leader) {
    rb_lambda sum = job->sums[rows.begin + leader];
    for (int64_t nth = 0, parts = rb_parts_in(job, rows); nth < parts; nth++) {
        const rb_lambda part = job->leader_sums[rows.begin + nth * job->part_places + leader];
        sum.gradient += part.gradient;
        sum.hessian += part.hessian;
    }
    job->sums[rows.begin + leader] = sum;
}

// For a query that has rows, counts[level] of them at each level.
RB_INLINE void rb_find_scale(const rb_lambdas *job, int64_t query, const int32_t *counts) {
    const rb_range rows = rb_rows_of(&job->ranked.sort, query);
    const double ideal = rb_ideal_dcg(&job->ranked, counts, rb_leaders_in(job, rows));
    double pulls = 0;
    for (int64_t nth = 0, parts = rb_parts_in(job, rows); nth < parts; nth++) {
        pulls += job->pulls[rb_part_number(job, query, nth)];
    }
    const double scale = ideal > 0 ? job->sigmoid / ideal : 0, total = 2 * pulls * scale;
    job->scales[query] =
        job->normalises && total > 0 ? scale * (rb_log2(1 + total) / total) : scale;
}

RB_INLINE void rb_put_lambda(const rb_lambdas *job, const rb_query_part *part, int64_t place) {
    const int64_t row = job->ranked.sort.sides[0].rows[part->rows.begin + place];
    const rb_lambda sum = job->sums[part->rows.begin + place];
    const double weight = job->weights.data ? rb_vector_real(job->weights, row) : 1;
    const double scale = job->scales[part->query];
    ((float *)job->gradients.data)[row * job->gradients.stride] =
        (float)(sum.gradient * scale * weight);
    ((float *)job->hessians.data)[row * job->hessians.stride] =
        (float)(sum.hessian * scale * job->sigmoid * weight);
}

// ---- The backend --------------------------------------------------------------------------------

RB_BEGIN_C

// After the places are laid out.
rowbin_status rb_find_lambdas(rb_call *call, const rb_lambdas *job);

RB_END_C

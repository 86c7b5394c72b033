#include "plugin/binner/options.h"

#include "plugin/arguments.h"
#include "plugin/slots.h"

rowbin_status rb_read_fit_options(const rowbin_fit_options *given, rowbin_fit_options *options,
                                  rowbin_error *error) {
    RB_TRY(RB_READ_OPTIONS(error, options, given));
    RB_TRY(rb_check_flags(options->flags, ROWBIN_ABSENT_IS_MISSING, error));
    options->max_bin = options->max_bin ? options->max_bin : 255;
    options->min_data_in_bin = options->min_data_in_bin ? options->min_data_in_bin : 3;
    options->sample_rows = options->sample_rows ? options->sample_rows : 200000;
    RB_REQUIRE(error, options->max_bin >= 2, "max_bin is %" PRId32 ", but must be at least 2",
               options->max_bin);
    RB_REQUIRE_AS(ROWBIN_OVER_LIMIT, error, options->max_bin <= ROWBIN_MAX_BINS,
                  "max_bin is %" PRId32 ", over the limit of %d", options->max_bin,
                  ROWBIN_MAX_BINS);
    RB_REQUIRE(error, options->min_data_in_bin >= 1,
               "min_data_in_bin is %" PRId32 ", but must be at least 1", options->min_data_in_bin);
    RB_REQUIRE(error, options->max_categories >= 0,
               "max_categories is %" PRId64 ", but must not be negative", options->max_categories);
    options->max_categories = options->max_categories ? options->max_categories : INT64_MAX;
    RB_REQUIRE(error, options->categorical_count >= 0, "categorical_count is %" PRId64,
               options->categorical_count);
    RB_REQUIRE(error, options->categorical || options->categorical_count == 0,
               "categorical is NULL");
    return ROWBIN_OK;
}

int64_t rb_sample_size(const rowbin_fit_options *options, int64_t total_rows) {
    return options->sample_rows < 0 ? total_rows : rb_min(options->sample_rows, total_rows);
}

static uint32_t below(uint32_t random, uint32_t bound) { return (uint64_t)random * bound >> 32; }

// Deville's systematic sampling: one row from each of `count` equal stretches. Lengths are in parts
// of a row, so that a row is `count` long and a stretch `total_rows`. A row that lies in two
// stretches is drawn by at most one, and is as likely to be drawn as any other.
rowbin_status rb_draw_rows(rb_call *call, uint64_t seed, int64_t total_rows, int64_t count,
                           int32_t *rows) {
    const uint32_t row_length = (uint32_t)count, stretch = (uint32_t)total_rows;
    uint64_t state = rb_mix(seed);
    uint32_t first = 0, behind = 0; // the stretch's first row, and how much of that lies before it
    for (int64_t i = 0, last_drawn = -1; i < count; last_drawn = rows[i++]) {
        RB_TRY(rb_check_stop_at(call, i));
        uint64_t random = rb_mix(state += 0x9e3779b97f4a7c15);
        uint32_t ahead = row_length - behind;
        bool takes_first = last_drawn != first && below(random >> 32, stretch - behind) < ahead;
        uint32_t further = 1 + below((uint32_t)random, stretch - ahead) / row_length;
        rows[i] = (int32_t)(takes_first ? first : first + further);
        first += stretch / row_length;
        behind += stretch % row_length;
        if (behind >= row_length) {
            first++;
            behind -= row_length;
        }
    }
    return ROWBIN_OK;
}

// Algorithm R, with a random number that depends on the row alone.
int64_t rb_reservoir_place(uint64_t seed, int64_t row, int64_t count) {
    if (row < count) {
        return row;
    }
    int64_t place =
        (int64_t)(rb_mix(rb_mix(seed) + row * 0x9e3779b97f4a7c15) % (uint64_t)(row + 1));
    return place < count ? place : -1;
}

rowbin_status rb_binner_sample_rows(int64_t total_rows, const rowbin_fit_options *given,
                                    int32_t *rows, int64_t *count, rowbin_error *error) {
    rowbin_fit_options options;
    RB_REQUIRE_GIVEN(error, count);
    RB_TRY(rb_read_fit_options(given, &options, error));
    RB_REQUIRE(error, total_rows >= 0, "total_rows is %" PRId64, total_rows);
    RB_REQUIRE_WITHIN(error, "rows", total_rows, ROWBIN_MAX_ROWS);
    *count = rb_sample_size(&options, total_rows);
    rb_call on_host = {.error = error};
    return rows ? rb_draw_rows(&on_host, options.seed, total_rows, *count, rows) : ROWBIN_OK;
}

// A binner from batches of columns. One pass keeps the sampled rows and takes a census of each
// categorical column. The sample holds tickets until the censuses close, and is then fitted.
#include "plugin/binner/fit.h"

#include "kernels/names/census.h"
#include "plugin/arguments.h"
#include "plugin/binner/options.h"
#include "plugin/buffer.h"
#include "plugin/columns/order.h"
#include "plugin/columns/sample.h"
#include "plugin/context.h"
#include "plugin/slots.h"

// A stretch of a batch is read by all threads, a column each. Where a census reads every row, it
// must be short enough for the host to be heard. Otherwise only its picks take time.
enum { CENSUS_ROWS = 1 << 16, TASK_ENTRIES = 1 << 16, PICK_ENTRIES = 16 };

typedef struct feature {
    bool is_counted;  // its values go to the census
    bool has_numbers; // that did not
    rb_census census;
    int32_t *memory; // the tickets of the present batch's dictionary
} feature;

// The first that one worker met.
typedef struct failure {
    int64_t feature;
    rowbin_error error;
} failure;

typedef struct survey {
    rowbin_fit_options options;
    rb_batches *batches;
    rb_row_sample sample;
    rb_name_list column_names, category_names;
    rb_name_index by_name;
    feature *features;
    uint8_t *is_listed; // in the options, as categorical
    failure *failures;
    // The present stretch of the present batch.
    rb_arrow_column *columns;
    rb_range rows;
    rb_pick *picks;
    int64_t pick_count;
} survey;

static void release_survey(rb_call *call, void *resource) {
    survey *survey = resource;
    for (int64_t f = 0; survey->features && f < survey->sample.features; f++) {
        rb_census_free(&survey->features[f].census);
    }
    free(survey->features);
    free(survey->sample.data);
    rb_name_index_free(&survey->by_name);
    rb_name_list_free(&survey->column_names);
    rb_name_list_free(&survey->category_names);
}

// The first batch says what the features are.
static rowbin_status begin_survey(rb_call *call, survey *survey) {
    const rowbin_arrow_schema *schema = survey->batches->schema;
    const int64_t features = schema->n_children;
    RB_REQUIRE(call->error, features > 0, "the table has no columns, but a fit needs at least one");
    for (int64_t c = 0; c < features; c++) {
        RB_TRY(rb_name_list_add(&survey->column_names, rb_child_name(schema, c), call->error));
    }
    RB_TRY(rb_index_names(&survey->by_name, rb_strings_of(&survey->column_names), &call->watch,
                          call->error));
    survey->sample =
        (rb_row_sample){&survey->options, survey->batches->total_rows, .features = features};
    survey->features = calloc(features, sizeof(feature));
    RB_REQUIRE_ALLOCATED(call->error, survey->features, features * sizeof(feature));
    RB_TRY(RB_HOST_SCRATCH(call, features, &survey->is_listed));
    RB_TRY(rb_mark_categorical(&survey->options, features, survey->is_listed, call->error));
    RB_TRY(RB_HOST_SCRATCH(call, rb_pool_threads(call->device->pool), &survey->failures));
    RB_TRY(RB_HOST_SCRATCH(call, RB_MOST_PICKS, &survey->picks));
    return rb_open_row_sample(call, &survey->sample);
}

// A ticket, RB_NULL or RB_BROKEN.
static rowbin_status count_value(const rb_arrow_column *column, int64_t i, rb_census *census,
                                 int32_t *ticket, rowbin_error *error) {
    if (rb_holds_text(column)) {
        rb_span text;
        *ticket = rb_text_at(&column->values, i, &text);
        return *ticket == 0 ? rb_count_text(census, text, ticket, error) : ROWBIN_OK;
    }
    const rb_number number = rb_number_at(&column->values, i);
    *ticket = RB_NULL;
    if (isnan(number.value)) {
        return ROWBIN_OK;
    }
    census->has_float64 |= !rb_fits_float32(column);
    census->has_non_bool |= column->values.storage != RB_BITS;
    return rb_count_number(census, number, ticket, error);
}

static rowbin_status count_stretch(const survey *survey, int64_t f, rowbin_error *error) {
    const rb_arrow_column column = survey->columns[f];
    feature *feature = &survey->features[f];
    int32_t *memory = feature->memory;
    double *sampled = rb_sample_column(&survey->sample, f);
    const rb_pick *pick = survey->picks, *past = pick + survey->pick_count;
    for (int64_t row = survey->rows.begin; row < survey->rows.end; row++) {
        const int64_t at = rb_locate_value(&column, row);
        int32_t ticket = at < 0 ? (int32_t)at : memory ? memory[at] : RB_UNSEEN;
        if (ticket == RB_UNSEEN) {
            RB_TRY(count_value(&column, at, &feature->census, &ticket, error));
            if (memory) {
                memory[at] = ticket;
            }
        }
        if (ticket == RB_BROKEN) {
            return rb_refuse_row(&column, row, error);
        }
        if (pick < past && pick->row == row) {
            sampled[pick++->place] = ticket == RB_NULL ? NAN : (double)ticket;
        }
    }
    return ROWBIN_OK;
}

static void read_columns(void *job, int64_t begin, int64_t end, int worker) {
    const survey *survey = job;
    failure *failure = &survey->failures[worker];
    for (int64_t f = begin; f < end && failure->feature < 0; f++) {
        if (!survey->features[f].is_counted) {
            rb_pick_numbers(&survey->columns[f], survey->picks, survey->pick_count,
                            survey->sample.is_wide, rb_sample_column(&survey->sample, f), 0);
        } else if (count_stretch(survey, f, &failure->error) != ROWBIN_OK) {
            failure->feature = f;
        }
    }
}

static rowbin_status read_stretch(rb_call *call, survey *survey, bool has_census) {
    const int workers = rb_pool_threads(call->device->pool);
    for (int worker = 0; worker < workers; worker++) {
        survey->failures[worker].feature = -1;
    }
    const int64_t rows = survey->rows.end - survey->rows.begin;
    const int64_t entries =
        has_census ? rows : rb_clamp(survey->pick_count * PICK_ENTRIES, 1, rows);
    RB_TRY(rb_parallel(call, survey->sample.features, rb_ceil_div(TASK_ENTRIES, entries),
                       read_columns, survey));
    const failure *first = NULL;
    for (const failure *each = survey->failures; each < survey->failures + workers; each++) {
        first = each->feature >= 0 && (!first || each->feature < first->feature) ? each : first;
    }
    return first ? RB_FAIL(call->error, first->error.status, "%s", first->error.message)
                 : ROWBIN_OK;
}

// A column may be empty in one batch and of any type there, so it is its values that count.
static rowbin_status note_kind(rb_call *call, survey *survey, int64_t f) {
    const rb_arrow_column *column = &survey->columns[f];
    feature *feature = &survey->features[f];
    const int64_t rows = survey->batches->rows;
    const bool is_named = survey->is_listed[f] || column->is_coded || rb_holds_text(column);
    feature->is_counted = is_named;
    feature->has_numbers = feature->has_numbers || (!is_named && rb_has_values(column, rows));
    RB_REQUIRE_AS(ROWBIN_BAD_TYPE, call->error,
                  !feature->has_numbers || (rb_census_is_empty(&feature->census) &&
                                            !(is_named && rb_has_values(column, rows))),
                  "column %s has numbers in one batch and text or categories in another: if all "
                  "are categories, name it in categorical",
                  RB_QUOTED(column->name));
    return rb_dictionary_memory(call, column, &feature->memory);
}

static rowbin_status read_batch(rb_call *call, survey *survey) {
    const rb_batches *batches = survey->batches;
    const int64_t features = survey->sample.features;
    RB_REQUIRE(call->error, batches->schema->n_children == features,
               "a batch has %" PRId64 " columns, but the first has %" PRId64,
               batches->schema->n_children, features);
    const struct rb_held *mark = call->held;
    RB_TRY(rb_order_columns(call, batches, &survey->by_name, features, &survey->columns));
    bool is_wide = false, has_census = false;
    for (int64_t f = 0; f < features; f++) {
        RB_TRY(note_kind(call, survey, f));
        has_census |= survey->features[f].is_counted;
        is_wide |= has_census || !rb_fits_float32(&survey->columns[f]);
    }
    for (int64_t row = 0; row < batches->rows; row = survey->rows.end) {
        survey->rows =
            (rb_range){row, has_census ? rb_min(row + CENSUS_ROWS, batches->rows) : batches->rows};
        RB_TRY(rb_pick_rows(call, &survey->sample, batches->first_row, is_wide, &survey->rows,
                            survey->picks, &survey->pick_count));
        const bool is_whole_sample =
            batches->rows == batches->total_rows && survey->pick_count == survey->sample.size;
        if (is_whole_sample && !has_census && rb_goes_up_whole(call, &survey->sample)) {
            return rb_upload_picks(call, &survey->sample, survey->columns, survey->picks);
        }
        RB_TRY(read_stretch(call, survey, has_census));
    }
    rb_call_release_to(call, mark);
    return ROWBIN_OK;
}

static rowbin_status check_text(rb_call *call, const survey *survey, int64_t f) {
    const rb_dictionary *texts = &survey->features[f].census.texts;
    iconv_t checker;
    RB_TRY(rb_open_utf8_checker(&checker, call->error));
    int64_t i = 0;
    for (; i < texts->count && !rb_is_stopped(&call->watch); i++) {
        const rb_span text = rb_dictionary_name(texts, i);
        if (rb_utf8_length(checker, text.begin, rb_span_length(text)) < rb_span_length(text)) {
            break;
        }
    }
    iconv_close(checker);
    RB_TRY(rb_check_stop(call));
    RB_REQUIRE(call->error, i == texts->count, "column %s has the text %s, which is not UTF-8",
               RB_QUOTED(rb_string_at(survey->by_name.names, f)),
               RB_QUOTED(rb_dictionary_name(texts, i)));
    return ROWBIN_OK;
}

static rowbin_status exchange_tickets(rb_call *call, survey *survey, int64_t f) {
    rb_census *census = &survey->features[f].census;
    RB_TRY(check_text(call, survey, f));
    RB_TRY(rb_close_census(census, survey->is_listed[f], &survey->category_names, &call->watch,
                           call->error));
    double *sampled = rb_sample_column(&survey->sample, f);
    for (int64_t i = 0; i < survey->sample.count; i++) {
        sampled[i] =
            isnan(sampled[i]) ? NAN : (double)census->categories.items[(int32_t)sampled[i]];
    }
    rb_census_free(census);
    *census = (rb_census){0};
    return ROWBIN_OK;
}

static rowbin_status fit_sample(rb_call *call, survey *survey, rowbin_names names,
                                rowbin_binner **binner) {
    const rb_row_sample *sample = &survey->sample;
    int32_t *categorical;
    int64_t *first_category;
    RB_TRY(RB_HOST_SCRATCH(call, sample->features, &categorical));
    RB_TRY(RB_HOST_SCRATCH(call, sample->features + 1, &first_category));
    rowbin_fit_options options = survey->options;
    options.categorical_count = first_category[0] = 0;
    for (int32_t f = 0; f < sample->features; f++) {
        const bool has_categories = !rb_census_is_empty(&survey->features[f].census);
        RB_TRY(has_categories ? exchange_tickets(call, survey, f) : ROWBIN_OK);
        if (has_categories || survey->is_listed[f]) {
            categorical[options.categorical_count++] = f;
        }
        first_category[f + 1] = rb_strings_of(&survey->category_names).count;
    }
    names.columns = survey->by_name.names;
    names.categories = rb_strings_of(&survey->category_names);
    names.first_category = first_category;
    options.categorical = categorical;
    options.names = &names;
    options.sample_rows = -1;
    rb_matrix matrix;
    RB_TRY(rb_finish_row_sample(call, &survey->sample, &matrix));
    return rb_fit(call, (rb_features){matrix.rows, matrix.columns, .dense = matrix}, &options,
                  binner);
}

static rowbin_status fit_columns(rb_call *call, survey *survey, const rowbin_columns *columns,
                                 const rowbin_fit_options *options, rowbin_binner **binner) {
    rowbin_names names;
    RB_TRY(rb_read_fit_options(options, &survey->options, call->error));
    RB_TRY(rb_read_sized(&names, sizeof names, survey->options.names, "names", call->error));
    RB_REQUIRE(call->error, !names.columns.count && !names.categories.count,
               "options has column or category names, but the columns give their own");
    names.size = sizeof names;
    RB_TRY(rb_call_hold(call, release_survey, survey));
    RB_TRY(rb_open_batches(call, columns, &survey->batches));
    while (rb_next_batch(call, survey->batches)) {
        RB_TRY(survey->features ? ROWBIN_OK : begin_survey(call, survey));
        RB_TRY(read_batch(call, survey));
    }
    RB_TRY(survey->batches->status);
    RB_REQUIRE(call->error, survey->sample.count > 0,
               "the table has no rows, but a fit needs at least one row");
    return fit_sample(call, survey, names, binner);
}

rowbin_status rb_binner_fit_columns(const rowbin_context *context, const rowbin_columns *columns,
                                    const rowbin_fit_options *options, void *stream,
                                    rowbin_binner **binner, rowbin_error *error) {
    RB_REQUIRE_GIVEN(error, binner);
    survey survey = {0};
    rb_call call;
    RB_TRY(rb_begin_ingest(&call, context, stream, error));
    return rb_call_end(&call, fit_columns(&call, &survey, columns, options, binner));
}

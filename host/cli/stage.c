// `rowbin stage`: read, fit, transform, report and save.
#include "host/cli/output.h"
#include "host/cli/report.h"

typedef struct states {
    rowbin_state *of[3];
    RB_LIST(rowbin_named_array) arrays;
} states;

static rowbin_status list_arrays(const rb_staged *staged, states *states, rowbin_error *error) {
    RB_TRY(staged->api->binner_get_state(staged->binner, &states->of[0], error));
    RB_TRY(staged->api->bins_get_state(staged->bins, &states->of[1], error));
    RB_TRY(staged->api->metadata_get_state(staged->metadata, &states->of[2], error));
    for (size_t kind = 0; kind < RB_COUNT(states->of); kind++) {
        for (int64_t i = 0; i < states->of[kind]->count; i++) {
            RB_PUSH(states->arrays, states->of[kind]->arrays[i], error);
        }
    }
    return ROWBIN_OK;
}

static rowbin_status digest_and_save(const command_line *line, const rb_staged *staged,
                                     report *report, rowbin_error *error) {
    states states = {0};
    rowbin_status status = list_arrays(staged, &states, error);
    rb_arrays arrays = {staged->api, staged->context, states.arrays.items, states.arrays.count,
                        NULL};
    for (int64_t i = 0; i < arrays.count; i++) {
        report->staged_bytes += rb_array_bytes(&arrays.items[i].array);
    }
    if (status == ROWBIN_OK) {
        status = line->output ? save_arrays(arrays, line->output, &report->digests, error)
                              : rb_digest(arrays, &report->digests, error);
    }
    for (size_t kind = 0; kind < RB_COUNT(states.of) && states.of[kind]; kind++) {
        states.of[kind]->release(states.of[kind]);
    }
    free(states.arrays.items);
    return status;
}

static rowbin_status describe(const rb_staged *staged, report *report, rowbin_error *error) {
    report->binner.size = sizeof report->binner;
    report->bins.size = sizeof report->bins;
    RB_TRY(staged->api->binner_get_info(staged->binner, &report->binner, error));
    RB_TRY(staged->api->bins_get_row_wise_data(staged->bins, &report->bins, error));
    rowbin_release(report->bins.values);
    rowbin_release(report->bins.row_ptr);
    rowbin_release(report->bins.feature_offsets);
    rowbin_release(report->bins.omitted_bins);
    return rb_summarize(report->dataset, report->binner.flags & ROWBIN_ABSENT_IS_MISSING,
                        &report->summary, error);
}

// A training file has labels, whatever the file that is staged has.
static rowbin_status fit_training_file(const command_line *line, rb_staged *staged,
                                       rb_dataset *dataset, rowbin_error *error) {
    rb_file_options options = without_side_files(line->options);
    options.labels = (rb_option){0};
    rb_read_request request = request_for(line, line->like);
    request.options = &options;
    RB_TRY(rb_read_dataset(&request, dataset, error));
    RB_TRY(rb_stage_binner(staged, dataset, &options, error));
    rb_dataset_free(dataset);
    return ROWBIN_OK;
}

static rowbin_status stage(const command_line *line, rb_staged *staged, rb_dataset *dataset,
                           rowbin_error *error) {
    if (line->like) {
        RB_TRY(fit_training_file(line, staged, dataset, error));
    }
    rb_read_request request = request_for(line, line->file);
    double start = seconds_now();
    RB_TRY(rb_read_for(staged, &request, dataset, error));
    double read = seconds_now();
    RB_TRY(rb_stage(staged, dataset, &line->options, error));
    note(line, "read %" PRId64 " bytes in %.1f ms, and binned them in %.1f ms", dataset->file_bytes,
         (read - start) * 1e3, (seconds_now() - read) * 1e3);
    report report = {.dataset = dataset};
    RB_TRY(describe(staged, &report, error));
    RB_TRY(digest_and_save(line, staged, &report, error));
    if (line->output) {
        note(line, "wrote %s", line->output);
    }
    (line->json ? print_json_report : print_report)(&report);
    return ROWBIN_OK;
}

rowbin_status run_stage(const command_line *line, rowbin_error *error) {
    RB_TRY(check_outputs(line, error));
    return with_backend(line, stage, error);
}

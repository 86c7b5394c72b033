// From a dataset to the plugin's objects.
#pragma once

#include "host/files/read.h"

// Any of the objects may be NULL. All belong to `api`, and the context is borrowed.
typedef struct rb_staged {
    const rowbin_api *api;
    const rowbin_context *context;
    rowbin_binner *binner;
    rowbin_bins *bins;
    rowbin_metadata *metadata;
} rb_staged;

// Each makes one object. Bins come from `staged->binner`, which may be a training set's.
rowbin_status rb_stage_binner(rb_staged *staged, const rb_dataset *dataset,
                              const rb_file_options *options, rowbin_error *error);
rowbin_status rb_stage_bins(rb_staged *staged, const rb_dataset *dataset,
                            const rb_file_options *options, rowbin_error *error);
rowbin_status rb_stage_metadata(rb_staged *staged, const rb_dataset *dataset, rowbin_error *error);

// Reads a file and makes all three. With a binner in `staged` already, the file is read like that
// binner's. The caller frees the dataset and destroys the objects, even after a failure.
rowbin_status rb_stage_file(rb_staged *staged, const rb_read_request *request, rb_dataset *dataset,
                            rowbin_error *error);

void rb_staged_destroy(rb_staged *staged);

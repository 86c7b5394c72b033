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

// With a binner in `staged`, reads the file like the one that the binner was fitted on.
rowbin_status rb_read_for(const rb_staged *staged, const rb_read_request *request,
                          rb_dataset *dataset, rowbin_error *error);

// Makes bins and metadata, and first a binner if there is none. The caller destroys what was made,
// even after a failure.
rowbin_status rb_stage(rb_staged *staged, const rb_dataset *dataset, const rb_file_options *options,
                       rowbin_error *error);
rowbin_status rb_stage_binner(rb_staged *staged, const rb_dataset *dataset,
                              const rb_file_options *options, rowbin_error *error);
rowbin_status rb_stage_metadata(rb_staged *staged, const rb_dataset *dataset, rowbin_error *error);

void rb_staged_destroy(rb_staged *staged);

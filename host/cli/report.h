// What `rowbin stage` prints.
#pragma once

#include "host/files/save.h"
#include "host/files/summary.h"

typedef struct report {
    const rb_dataset *dataset;
    rb_summary summary;
    rowbin_binner_info binner;
    rowbin_row_wise_data bins; // without its exports
    int64_t staged_bytes;
    rb_digests digests;
} report;

void print_report(const report *report);
void print_json_report(const report *report);

// Each operation hands its named arguments to one slot of the table, which checks them.
#include "host/xla/call.h"

static uint32_t flag_if(const xla_call *call, const char *name, uint32_t flag) {
    return xla_number(call, name) ? flag : 0;
}

static uint32_t check_flag(const xla_call *call) {
    return flag_if(call, "unchecked", ROWBIN_UNCHECKED);
}

static rowbin_status is_max(xla_call *call) {
    ffi_array axes = xla_int32_list(call, "axes");
    rowbin_is_max_args args = {.size = sizeof args,
                               .flags = check_flag(call) | flag_if(call, "no_axes", ROWBIN_NO_AXES),
                               .x = xla_array(call, "x"),
                               .axes = axes.values,
                               .axis_count = (int64_t)axes.length,
                               .offsets = xla_array(call, "offsets"),
                               .mask = xla_array(call, "mask"),
                               .index = xla_array(call, "index")};
    return call->api->is_max(call->context, &args, call->stream, &call->error);
}

static rowbin_status histogram_bound(xla_call *call) {
    return call->api->histogram_bound(call->context, xla_array(call, "values"),
                                      xla_array(call, "out"), check_flag(call), call->stream,
                                      &call->error);
}

static rowbin_status histogram(xla_call *call, const rowbin_bins *bins) {
    rowbin_histogram_args args = {.size = sizeof args,
                                  .flags =
                                      check_flag(call) | flag_if(call, "counts", ROWBIN_COUNTS),
                                  .values = xla_array(call, "values"),
                                  .rows = xla_array(call, "rows"),
                                  .node_offsets = xla_array(call, "node_offsets"),
                                  .node_ids = xla_array(call, "node_ids"),
                                  .bound = xla_array(call, "bound"),
                                  .total_rows = xla_number(call, "total_rows"),
                                  .out = xla_array(call, "out")};
    return call->api->bins_histogram(bins, &args, call->stream, &call->error);
}

static rowbin_status lookup(xla_call *call, const rowbin_bins *bins) {
    rowbin_lookup_args args = {.size = sizeof args,
                               .flags = check_flag(call),
                               .rows = xla_array(call, "rows"),
                               .features = xla_array(call, "features"),
                               .out = xla_array(call, "out")};
    return call->api->bins_lookup(bins, &args, call->stream, &call->error);
}

typedef rowbin_status bins_operation(xla_call *call, const rowbin_bins *bins);

static rowbin_status on_borrowed_bins(xla_call *call, bins_operation *operation) {
    rowbin_row_wise_arrays arrays = {.size = sizeof arrays,
                                     .values = xla_array(call, "bin_values"),
                                     .row_ptr = xla_array(call, "row_ptr"),
                                     .feature_offsets = xla_array(call, "feature_offsets"),
                                     .omitted_bins = xla_array(call, "omitted_bins"),
                                     .slots = xla_number(call, "slots"),
                                     .max_bins = xla_number(call, "max_bins")};
    rowbin_bins *bins;
    rowbin_status status = call->api->bins_borrow(call->context, &arrays, &bins, &call->error);
    if (status == ROWBIN_OK) {
        status = operation(call, bins);
        call->api->bins_destroy(bins);
    }
    return status;
}

rowbin_status xla_run(xla_call *call) {
    if (xla_is_operation(call, "is_max")) {
        return is_max(call);
    }
    if (xla_is_operation(call, "histogram_bound")) {
        return histogram_bound(call);
    }
    if (xla_is_operation(call, "histogram")) {
        return on_borrowed_bins(call, histogram);
    }
    if (xla_is_operation(call, "lookup")) {
        return on_borrowed_bins(call, lookup);
    }
    return report(&call->error, ROWBIN_UNSUPPORTED, "the call names no operation of rowbin's");
}

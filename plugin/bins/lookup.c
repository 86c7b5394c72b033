// The slots that read bins back: for chosen rows and features, or all of them.
#include "kernels/lookup/lookup.h"

#include "plugin/arguments.h"
#include "plugin/bins/bins.h"
#include "plugin/contents.h"
#include "plugin/context.h"
#include "plugin/slots.h"
#include "plugin/view.h"

static rowbin_status read_out(rb_call *call, const rowbin_array *array, rb_view *out) {
    RB_TRY(rb_output_view(call, array, "out", out));
    return rb_require_dtype(out, RB_INT32, call->error);
}

static rowbin_status read_indices(rb_call *call, const rowbin_array *array, const char *name,
                                  const rb_view *out, rb_view *view) {
    RB_TRY(rb_compute_view(call, array, name, view));
    RB_TRY(rb_require_indices(view, call->error));
    return rb_require_apart(out, view, call->error);
}

static rowbin_status read_rows(rb_call *call, const rowbin_array *array, const rb_view *out,
                               rb_lookup *lookup) {
    lookup->rows.length = lookup->bins.rows;
    if (array) {
        rb_view rows;
        RB_TRY(read_indices(call, array, "rows", out, &rows));
        RB_TRY(rb_require_rank(&rows, 1, call->error));
        lookup->rows = rb_view_vector(&rows);
    }
    return rb_require_shape(out, 1, &lookup->rows.length, call->error);
}

static rowbin_status read_features(rb_call *call, const rowbin_lookup_args *args,
                                   const rb_view *out, rb_lookup *lookup) {
    if (!args->features) {
        RB_REQUIRE(call->error, args->feature >= 0 && args->feature < lookup->bins.features,
                   "feature is %" PRId64 ", but must be at least 0 and below %" PRId64,
                   args->feature, lookup->bins.features);
        lookup->feature = args->feature;
        return ROWBIN_OK;
    }
    rb_view features;
    RB_TRY(read_indices(call, args->features, "features", out, &features));
    lookup->features = rb_view_vector(&features);
    if (features.rank == 0) {
        lookup->features.stride = 0;
        return ROWBIN_OK;
    }
    return rb_require_shape(&features, 1, &lookup->rows.length, call->error);
}

// The kernel says only that an index was bad. A second look says which.
static rowbin_status check_contents(rb_call *call, const rb_lookup *lookup) {
    int64_t bad;
    RB_TRY(rb_fault_read(call, lookup->fault, &bad));
    if (bad < 0) {
        return ROWBIN_OK;
    }
    if (lookup->rows.data) {
        RB_TRY(rb_check_range(call, lookup->rows, "rows", 0, lookup->bins.rows - 1));
    }
    return rb_check_range(call, lookup->features, "features", 0, lookup->bins.features - 1);
}

static rowbin_status look_up(rb_call *call, const rowbin_bins *bins,
                             const rowbin_lookup_args *given) {
    rowbin_lookup_args args;
    RB_TRY(RB_READ_SIZED(call->error, &args, given, "args"));
    RB_TRY(rb_check_flags(args.flags, ROWBIN_UNCHECKED, call->error));
    rb_view out;
    RB_TRY(read_out(call, args.out, &out));
    rb_lookup lookup = {.bins = bins->data, .out = (int32_t *)out.data};
    RB_TRY(read_rows(call, args.rows, &out, &lookup));
    RB_TRY(read_features(call, &args, &out, &lookup));
    lookup.out_stride = out.strides[0];
    if ((args.rows || args.features) && !(args.flags & ROWBIN_UNCHECKED)) {
        RB_TRY(rb_fault_create(call, &lookup.fault));
    }
    RB_TRY(rb_look_up(call, &lookup));
    return lookup.fault ? check_contents(call, &lookup) : ROWBIN_OK;
}

rowbin_status rb_bins_lookup(const rowbin_bins *bins, const rowbin_lookup_args *args, void *stream,
                             rowbin_error *error) {
    RB_TRY(rb_require_readable(bins, error));
    rb_call call;
    RB_TRY(rb_begin_compute(&call, bins->context, stream, error));
    return rb_call_end(&call, look_up(&call, bins, args));
}

static rowbin_status to_dense(rb_call *call, const rb_row_wise *bins, const rowbin_array *array) {
    rb_view out;
    RB_TRY(read_out(call, array, &out));
    RB_TRY(rb_require_shape(&out, 2, (int64_t[]){bins->rows, bins->features}, call->error));
    return rb_look_up_all(call, bins, (int32_t *)out.data, out.strides[0], out.strides[1]);
}

rowbin_status rb_bins_to_dense(const rowbin_bins *bins, const rowbin_array *out, void *stream,
                               rowbin_error *error) {
    RB_TRY(rb_require_readable(bins, error));
    rb_call call;
    RB_TRY(rb_begin_compute(&call, bins->context, stream, error));
    return rb_call_end(&call, to_dense(&call, &bins->data, out));
}

#include "plugin/bins/transform.h"

#include "plugin/binner/binner.h"
#include "plugin/bins/bin_table.h"
#include "plugin/bins/bins.h"
#include "plugin/bins/pass.h"
#include "plugin/context.h"
#include "plugin/slots.h"

// Sparse values get 1/50 more room than their estimate, and keep it if at most 1/25 goes unused.
enum { MARGIN = 50, MOST_UNUSED = 25 };

// Whether rows that were written to one plan will do for another, which is exact.
static bool serves(rb_row_wise written, rb_row_wise exact) {
    int64_t unused = written.value_count - exact.value_count;
    return written.row_ptr_bytes == exact.row_ptr_bytes && unused >= 0 &&
           unused <= exact.value_count / MOST_UNUSED;
}

// The layout and widths follow from an exact count, which would take a pass of its own. So rows are
// written as an estimate suggests and counted on the way, and again only if it was too far off.
static rowbin_status fill_draft(rb_call *call, rb_passes passes, rb_request wanted,
                                rowbin_bins *draft, int64_t *exactly_stored) {
    int64_t stored = 0;
    bool is_exact = true;
    if (wanted.layout != ROWBIN_LAYOUT_DENSE) {
        RB_TRY(rb_estimate_stored(call, &passes, &stored, &is_exact));
    }
    rb_row_wise plan = rb_plan_layout(draft->data, wanted, stored);
    if (plan.row_ptr_bytes && !is_exact) {
        plan.value_count += stored / MARGIN;
    }
    const struct rb_held *mark = call->held;
    for (bool is_again = false;; is_again = true) {
        rb_passes attempt = passes; // whose scratch goes with it
        rb_destination to;
        draft->data = plan;
        RB_TRY(rb_draft_rows(call, draft, &to));
        RB_TRY(rb_write_rows(call, &attempt, to, plan.value_count, &stored));
        RB_TRY(rb_check_row_ptr_width(wanted, stored, call->error));
        plan = rb_plan_layout(draft->data, wanted, stored);
        if (serves(draft->data, plan)) {
            draft->data.value_count = plan.value_count;
            *exactly_stored = stored;
            return ROWBIN_OK;
        }
        RB_REQUIRE_UNCHANGED(call->error, !is_again, "features");
        rb_call_release_to(call, mark);
    }
}

rowbin_status rb_transform(rb_call *call, const rowbin_binner *binner, rb_features x,
                           rb_request wanted, rowbin_bins *draft, int64_t *stored) {
    rb_passes passes = {.pieces = rb_pieces_of(x)};
    RB_TRY(rb_get_bin_table(call, binner, x.is_csr ? x.values.dtype : x.dense.dtype, &passes.table,
                            draft));
    draft->data.rows = x.rows;
    RB_TRY(rb_fit_value_width(&draft->data, &wanted, call->error));
    return fill_draft(call, passes, wanted, draft, stored);
}

static rowbin_status transform(rb_call *call, const rowbin_binner *binner,
                               const rowbin_features *features, rb_request wanted,
                               rowbin_bins *draft) {
    rb_features x;
    RB_TRY(rb_read_features(call, features, &x));
    RB_REQUIRE(call->error, x.features == binner->features,
               "the matrix has %" PRId64 " features, but the binner has %" PRId64, x.features,
               binner->features);
    int64_t stored;
    return rb_transform(call, binner, x, wanted, draft, &stored);
}

rowbin_status rb_binner_transform(const rowbin_binner *binner, const rowbin_context *context,
                                  const rowbin_features *features,
                                  const rowbin_transform_options *options, void *stream,
                                  rowbin_bins **bins, rowbin_error *error) {
    RB_REQUIRE_GIVEN(error, bins);
    RB_REQUIRE_GIVEN(error, binner);
    rb_request wanted;
    RB_TRY(rb_read_request(options, &wanted, error));
    rb_call call;
    RB_TRY(rb_begin_ingest(&call, context, stream, error));
    rowbin_bins draft = {0};
    rowbin_status status = transform(&call, binner, features, wanted, &draft);
    return rb_call_end(&call, status ? status : rb_publish_bins(context, &draft, bins, error));
}

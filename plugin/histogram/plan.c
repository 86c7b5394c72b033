#include "plugin/histogram/plan.h"

#include "plugin/arguments.h"

enum { FLOAT64_BITS = 53 };

typedef struct planner {
    rb_call *call;
    rowbin_error *error;
    bool layout_only;
    rb_histogram_plan *plan;
} planner;

static rowbin_status read_input(planner p, const rowbin_array *array, const char *name,
                                rb_view *view) {
    if (p.layout_only) {
        return rb_view_layout(array, name, view, p.error);
    }
    RB_TRY(rb_compute_view(p.call, array, name, view));
    return rb_require_apart(&p.plan->out, view, p.error);
}

// A `length` of -1 allows any.
static rowbin_status read_indices(planner p, const rowbin_array *array, const char *name,
                                  int64_t length, rb_vector *vector) {
    rb_view view;
    RB_TRY(read_input(p, array, name, &view));
    RB_TRY(rb_require_indices(&view, p.error));
    RB_TRY(length < 0 ? rb_require_rank(&view, 1, p.error)
                      : rb_require_shape(&view, 1, &length, p.error));
    *vector = rb_view_vector(&view);
    return ROWBIN_OK;
}

static rowbin_status read_out(planner p) {
    rb_view *out = &p.plan->out;
    RB_TRY(p.layout_only ? rb_view_layout(p.plan->args.out, "out", out, p.error)
                         : rb_output_view(p.call, p.plan->args.out, "out", out));
    RB_REQUIRE_AS(ROWBIN_BAD_TYPE, p.error, out->dtype == RB_FLOAT64 || out->dtype == RB_FLOAT32,
                  "out is %s, but must be float64 or float32", rb_dtype_name(out->dtype));
    RB_TRY(rb_require_rank(out, 3, p.error));
    RB_REQUIRE_WITHIN(p.error, "nodes", out->shape[0], ROWBIN_MAX_ROWS);
    p.plan->sums_in_out = out->dtype == RB_FLOAT64 && rb_view_is_compact(out);
    return ROWBIN_OK;
}

rowbin_status rb_require_values(const rb_view *values, rowbin_error *error) {
    RB_TRY(rb_require_dtype(values, RB_FLOAT32, error));
    RB_REQUIRE(error, values->rank == 1 || (values->rank == 2 && values->shape[1] > 0),
               "values has shape %s, but must be [rows], or [rows, channels] with a channel",
               rb_shape_text(values).text);
    RB_REQUIRE_WITHIN(error, "rows", values->shape[0], ROWBIN_MAX_ROWS);
    RB_REQUIRE_WITHIN(error, "channels", rb_view_matrix(values).columns, ROWBIN_MAX_CHANNELS);
    return ROWBIN_OK;
}

static rowbin_status read_values(planner p) {
    rb_histogram *h = &p.plan->histogram;
    RB_TRY(read_input(p, p.plan->args.values, "values", &p.plan->values));
    RB_TRY(rb_require_values(&p.plan->values, p.error));
    h->values = rb_view_matrix(&p.plan->values);
    RB_REQUIRE(p.error, h->values.rows == h->bins.rows,
               "values has %" PRId64 " rows, but the bins have %" PRId64, h->values.rows,
               h->bins.rows);
    h->channels = (int)h->values.columns;
    h->width = h->channels + (p.plan->args.flags & ROWBIN_COUNTS ? 1 : 0);
    return ROWBIN_OK;
}

static rowbin_status read_bound(planner p) {
    rb_histogram *h = &p.plan->histogram;
    rb_view bound;
    RB_TRY(read_input(p, p.plan->args.bound, "bound", &bound));
    RB_TRY(rb_require_dtype(&bound, RB_FLOAT32, p.error));
    RB_TRY(rb_require_shape(&bound, 1, &h->values.columns, p.error));
    h->bound = rb_view_vector(&bound);
    return ROWBIN_OK;
}

// As many bits as leave a sum of `total_rows` values exact in float64.
static rowbin_status choose_bits(planner p) {
    rb_histogram *h = &p.plan->histogram;
    int64_t total = p.plan->args.total_rows ? p.plan->args.total_rows : rb_max(h->bins.rows, 1);
    RB_REQUIRE(p.error, total > 0 && total <= (int64_t)1 << FLOAT64_BITS,
               "total_rows is %" PRId64 ", but must be from 1 to 2^%d", total, FLOAT64_BITS);
    h->bits = RB_MOST_QUANTUM_BITS;
    while (total > (int64_t)1 << (FLOAT64_BITS - h->bits)) {
        h->bits--;
    }
    return ROWBIN_OK;
}

static rowbin_status read_list(planner p) {
    const rowbin_histogram_args *args = &p.plan->args;
    rb_row_list *list = &p.plan->histogram.list;
    int64_t rows = p.plan->histogram.bins.rows;
    RB_REQUIRE(p.error, !args->node_ids || !(args->rows || args->node_offsets),
               "node_ids is given with %s, but there can be only one way to choose rows",
               args->rows ? "rows" : "node_offsets");
    RB_REQUIRE(p.error, args->rows || !args->node_offsets, "node_offsets is given without rows");
    *list = (rb_row_list){.rows.length = rows, .nodes = 1};
    if (args->node_ids) {
        list->nodes = p.plan->out.shape[0];
        return read_indices(p, args->node_ids, "node_ids", rows, &p.plan->node_ids);
    }
    if (args->rows) {
        RB_TRY(read_indices(p, args->rows, "rows", -1, &list->rows));
        RB_REQUIRE_WITHIN(p.error, "listed rows", list->rows.length, ROWBIN_MAX_ROWS);
    }
    if (args->node_offsets) {
        RB_TRY(read_indices(p, args->node_offsets, "node_offsets", -1, &list->offsets));
        RB_REQUIRE(p.error, list->offsets.length > 0,
                   "node_offsets is empty, but must run from 0 to %" PRId64, list->rows.length);
        list->nodes = list->offsets.length - 1;
    }
    return ROWBIN_OK;
}

static size_t reserve(rb_histogram_scratch *scratch, bool needed, size_t bytes) {
    size_t offset = scratch->end;
    scratch->end += needed ? rb_round_up((int64_t)bytes, 64) : 0;
    return offset;
}

static void lay_out_scratch(const rb_device *device, rb_histogram_plan *plan) {
    const rb_histogram *h = &plan->histogram;
    rb_histogram_scratch *s = &plan->scratch;
    int64_t rows = h->bins.rows, nodes = h->list.nodes;
    bool groups = plan->args.node_ids;
    size_t grouping_bytes = groups ? rb_grouping_workspace_bytes(device, rows, nodes) : 0;
    size_t adding_bytes = rb_adding_workspace_bytes(device, h);
    s->bound = reserve(s, !plan->args.bound, h->channels * sizeof(float));
    s->rows = reserve(s, groups, rows * sizeof(int32_t));
    s->offsets = reserve(s, groups, (nodes + 1) * sizeof(int32_t));
    s->workspace = reserve(s, true, grouping_bytes > adding_bytes ? grouping_bytes : adding_bytes);
    s->totals = reserve(s, h->bins.row_ptr, nodes * h->width * sizeof(rb_sum));
    s->sums = reserve(s, !plan->sums_in_out, plan->out.count * sizeof(rb_sum));
}

rowbin_status rb_plan_histogram(rb_call *call, const rb_row_wise *bins,
                                const rowbin_histogram_args *given, bool layout_only,
                                rb_histogram_plan *plan) {
    planner p = {call, call->error, layout_only, plan};
    const rb_histogram *h = &plan->histogram;
    *plan = (rb_histogram_plan){.histogram.bins = *bins};
    RB_TRY(RB_READ_SIZED(p.error, &plan->args, given, "args"));
    RB_TRY(rb_check_flags(plan->args.flags, ROWBIN_COUNTS | ROWBIN_UNCHECKED, p.error));
    RB_TRY(read_out(p));
    RB_TRY(read_values(p));
    RB_TRY(plan->args.bound ? read_bound(p) : ROWBIN_OK);
    RB_TRY(choose_bits(p));
    RB_TRY(read_list(p));
    RB_TRY(rb_require_shape(&plan->out, 3, (int64_t[]){h->list.nodes, bins->slots, h->width},
                            p.error));
    lay_out_scratch(call->device, plan);
    return ROWBIN_OK;
}

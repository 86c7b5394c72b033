// The partition slot.
#include "kernels/partition/partition.h"

#include "plugin/bins/bins.h"
#include "plugin/routing/stack.h"
#include "plugin/row_list.h"
#include "plugin/slots.h"

typedef struct partition_job {
    const rowbin_bins *bins;
    const rowbin_partition_args *given;
    bool checks;
    rb_row_choice choice;
    rb_stack_input input;
    rb_partition partition;
} partition_job;

static rowbin_status plan_indices(rb_plan *plan, const rowbin_array *array, const char *name,
                                  int64_t length, rb_table *table) {
    return rb_output_table(plan, array, name, RB_FORM(RB_ONLY(RB_INT32), length), table);
}

static rowbin_status plan_partition(rb_plan *plan, void *argument) {
    partition_job *job = argument;
    rb_partition *p = &job->partition;
    rowbin_partition_args args;
    RB_READ_ARGS(plan, &args, job->given, ROWBIN_UNCHECKED);
    plan->given = args.scratch;
    job->checks = !(args.flags & ROWBIN_UNCHECKED);
    p->bins = job->bins->data;
    job->choice = (rb_row_choice){args.rows, args.node_offsets, .row_count = p->bins.rows};
    RB_TRY(rb_plan_row_list(plan, &job->choice));
    p->list = job->choice.list;
    const int64_t listed = p->list.rows.length, nodes = p->list.nodes;
    RB_REQUIRE(plan->error, listed == 0 || p->bins.rows > 0,
               "rows lists %" PRId64 " rows, but the bins have none", listed);
    RB_REQUIRE(plan->error, listed == 0 || nodes > 0,
               "node_offsets has one element, but must run from 0 to %" PRId64, listed);
    RB_TRY(rb_input_splits(plan, &args.splits, nodes, &job->input));
    p->splits = job->input.stack;
    RB_RESERVE(plan, rb_mark_words(p), &p->marks);
    RB_RESERVE(plan, rb_mark_words(p), &p->counts);
    rb_reserve(plan, rb_partition_workspace_bytes(p), &p->workspace);
    RB_TRY(plan_indices(plan, args.out_rows, "out_rows", listed, &p->out_rows));
    return plan_indices(plan, args.out_offsets, "out_offsets", 2 * nodes + 1, &p->out_offsets);
}

static rowbin_status run_partition(rb_call *call, void *argument) {
    partition_job *job = argument;
    rb_partition *p = &job->partition;
    if (job->checks) {
        RB_TRY(rb_fault_create(call, &p->fault));
        RB_TRY(rb_check_stack(call, &(rb_stack_check){p->splits, p->bins, p->fault}));
    }
    RB_TRY(rb_make_row_list(call, &job->choice, p->fault));
    p->list = job->choice.list;
    RB_TRY(rb_partition_rows(call, p));
    int64_t bad;
    RB_TRY(rb_fault_read(call, p->fault, &bad));
    if (bad >= RB_BAD_ENTRY) {
        return rb_refuse_stack(call, &job->input, &p->bins, bad);
    }
    return bad < 0 ? ROWBIN_OK : rb_refuse_row_list(call, &job->choice);
}

static const rb_operation PARTITION = {plan_partition, run_partition};

rowbin_status rb_bins_partition(const rowbin_bins *bins, const rowbin_partition_args *args,
                                void *stream, rowbin_error *error) {
    partition_job job = {.bins = bins, .given = args};
    return rb_compute_on(bins, &PARTITION, &job, stream, error);
}

rowbin_status rb_bins_partition_scratch_bytes(const rowbin_bins *bins,
                                              const rowbin_partition_args *args, uint64_t *bytes,
                                              rowbin_error *error) {
    partition_job job = {.bins = bins, .given = args};
    return rb_scratch_bytes_on(bins, &PARTITION, &job, bytes, error);
}

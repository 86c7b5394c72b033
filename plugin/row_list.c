#include "plugin/row_list.h"

#include "plugin/contents.h"

static rowbin_status plan_grouping(rb_plan *plan, rb_row_choice *choice) {
    rb_grouping *grouping = &choice->grouping;
    const int64_t rows = choice->row_count, nodes = choice->id_count;
    RB_REQUIRE(plan->error, !choice->rows && !choice->node_offsets,
               "node_ids is given with %s, but there can be only one way to choose rows",
               choice->rows ? "rows" : "node_offsets");
    choice->list.nodes = grouping->nodes = nodes;
    RB_RESERVE(plan, rows, &grouping->rows);
    RB_RESERVE(plan, nodes + 1, &grouping->offsets);
    rb_reserve(plan, rb_grouping_workspace_bytes(plan->call->device, rows, nodes),
               &grouping->workspace);
    return rb_input_vector(plan, choice->node_ids, "node_ids", RB_INDICES, rows,
                           &grouping->node_ids);
}

rowbin_status rb_plan_row_list(rb_plan *plan, rb_row_choice *choice) {
    rb_row_list *list = &choice->list;
    *list = (rb_row_list){.rows.length = choice->row_count, .nodes = 1};
    if (choice->node_ids) {
        return plan_grouping(plan, choice);
    }
    RB_REQUIRE(plan->error, choice->rows || !choice->node_offsets,
               "node_offsets is given without rows");
    if (choice->rows) {
        RB_TRY(rb_input_vector(plan, choice->rows, "rows", RB_INDICES, RB_ANY, &list->rows));
        RB_REQUIRE_WITHIN(plan->error, "listed rows", list->rows.length, ROWBIN_MAX_ROWS);
    }
    if (choice->node_offsets) {
        rb_offset_copy *offsets = &choice->offsets;
        offsets->listed = list->rows.length;
        RB_TRY(rb_input_offsets(plan, choice->node_offsets, "node_offsets", offsets->listed,
                                &offsets->from));
        list->nodes = offsets->from.length - 1;
        RB_REQUIRE_WITHIN(plan->error, "nodes", list->nodes, ROWBIN_MAX_ROWS);
        RB_RESERVE(plan, list->nodes + 1, &offsets->to);
    }
    return ROWBIN_OK;
}

rowbin_status rb_make_row_list(rb_call *call, rb_row_choice *choice, rb_fault *fault) {
    choice->offsets.fault = choice->grouping.fault = fault;
    if (choice->node_ids) {
        choice->list.rows = rb_vector_of(choice->grouping.rows, RB_INT32, choice->row_count);
        choice->list.offsets = choice->grouping.offsets;
        return rb_group_rows(call, &choice->grouping);
    }
    choice->list.offsets = choice->offsets.to;
    return choice->node_offsets ? rb_copy_offsets(call, choice->offsets) : ROWBIN_OK;
}

rowbin_status rb_refuse_row_list(rb_call *call, const rb_row_choice *choice) {
    const rb_row_list *list = &choice->list;
    if (choice->node_ids) {
        RB_TRY(rb_check_range(call, choice->grouping.node_ids, "node_ids", -1, list->nodes - 1));
    }
    if (choice->node_offsets) {
        RB_TRY(rb_check_offsets(call, choice->offsets.from, "node_offsets", list->rows.length));
    }
    if (choice->rows) {
        RB_TRY(rb_check_range(call, list->rows, "rows", 0, choice->row_count - 1));
    }
    return RB_REFUSE_CHANGE(call->error, "an input");
}

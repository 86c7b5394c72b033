#include "plugin/compute.h"

#include "plugin/bins/bins.h"
#include "plugin/context.h"

// ---- Arrays -------------------------------------------------------------------------------------

static rowbin_status require_form(const rb_view *view, rb_form form, rowbin_error *error) {
    RB_TRY(rb_require_dtypes(view, form.dtypes, error));
    if (form.rank == RB_ANY) {
        return ROWBIN_OK;
    }
    int64_t shape[ROWBIN_MAX_RANK];
    for (int axis = 0; axis < form.rank; axis++) {
        bool is_free = form.lengths[axis] == RB_ANY;
        RB_TRY(is_free ? rb_require_rank(view, form.rank, error) : ROWBIN_OK);
        shape[axis] = is_free ? view->shape[axis] : form.lengths[axis];
    }
    return rb_require_shape(view, form.rank, shape, error);
}

// `twin` names an array that this one is allowed to be.
static rowbin_status declare(rb_plan *plan, const rb_view *view, bool is_output, const char *twin) {
    if (plan->call->sizes_only || view->count == 0) {
        return ROWBIN_OK;
    }
    const struct rb_declared new = {view->name, rb_view_bytes(view), is_output};
    for (const struct rb_declared *old = plan->arrays; old < plan->arrays + plan->array_count;
         old++) {
        bool meet = old->bytes.begin < new.bytes.end &&new.bytes.begin < old->bytes.end;
        RB_REQUIRE(plan->error, !meet || !(is_output || old->is_output) || old->name == twin,
                   "%s overlaps %s in memory: pass a separate array",
                   is_output ? new.name : old->name, is_output ? old->name : new.name);
    }
    RB_REQUIRE_WITHIN(plan->error, "arrays", plan->array_count + 1, RB_MOST_ARRAYS);
    plan->arrays[plan->array_count++] = new;
    return ROWBIN_OK;
}

rowbin_status rb_input(rb_plan *plan, const rowbin_array *array, const char *name, rb_form form,
                       rb_view *view) {
    RB_TRY(rb_compute_view(plan->call, array, name, view));
    RB_TRY(require_form(view, form, plan->error));
    return declare(plan, view, false, NULL);
}

rowbin_status rb_output(rb_plan *plan, const rowbin_array *array, const char *name, rb_form form,
                        rb_view *view) {
    RB_TRY(rb_output_view(plan->call, array, name, view));
    RB_TRY(require_form(view, form, plan->error));
    return declare(plan, view, true, NULL);
}

rowbin_status rb_output_table(rb_plan *plan, const rowbin_array *array, const char *name,
                              rb_form form, rb_table *table) {
    rb_view view;
    RB_TRY(rb_output(plan, array, name, form, &view));
    *table = rb_view_table(&view);
    return ROWBIN_OK;
}

rowbin_status rb_output_like(rb_plan *plan, const rowbin_array *array, const char *name,
                             const rb_view *input, rb_view *view) {
    RB_TRY(rb_output_view(plan->call, array, name, view));
    RB_TRY(rb_require_shape(view, input->rank, input->shape, plan->error));
    bool is_input = view->data == input->data &&
                    rb_dtype_bytes(view->dtype) == rb_dtype_bytes(input->dtype) &&
                    memcmp(view->strides, input->strides, view->rank * sizeof(int64_t)) == 0;
    return declare(plan, view, true, is_input ? input->name : NULL);
}

rowbin_status rb_input_vector(rb_plan *plan, const rowbin_array *array, const char *name,
                              rb_dtypes dtypes, int64_t length, rb_vector *vector) {
    rb_view view;
    RB_TRY(rb_input(plan, array, name, RB_FORM(dtypes, length), &view));
    *vector = rb_view_vector(&view);
    return ROWBIN_OK;
}

rowbin_status rb_input_offsets(rb_plan *plan, const rowbin_array *array, const char *name,
                               int64_t total, rb_vector *offsets) {
    RB_TRY(rb_input_vector(plan, array, name, RB_INDICES, RB_ANY, offsets));
    RB_REQUIRE(plan->error, offsets->length > 0, "%s is empty, but must run from 0 to %" PRId64,
               name, total);
    return ROWBIN_OK;
}

// ---- Scratch ------------------------------------------------------------------------------------

void rb_reserve(rb_plan *plan, size_t bytes, void *pointer) {
    if (plan->reserved_count < RB_MOST_RESERVED) {
        plan->reserved[plan->reserved_count] = (struct rb_reserved){pointer, plan->scratch_bytes};
    }
    plan->reserved_count++;
    plan->scratch_bytes += rb_round_up(rb_min((int64_t)bytes, RB_MAX_BYTES), 64);
}

// The caller's if given, else from the pool.
static rowbin_status find_scratch(rb_plan *plan, char **scratch) {
    const rowbin_scratch given = plan->given;
    if (!given.data) {
        return rb_scratch(plan->call, plan->scratch_bytes, scratch);
    }
    RB_REQUIRE(plan->error, given.bytes >= plan->scratch_bytes,
               "scratch has %" PRIu64 " bytes, but this call needs %zu", given.bytes,
               plan->scratch_bytes);
    RB_REQUIRE(plan->error, (uintptr_t)given.data % 16 == 0,
               "scratch is at %p, which is not a multiple of 16", given.data);
    *scratch = given.data;
    return ROWBIN_OK;
}

static rowbin_status hand_out_scratch(rb_plan *plan) {
    static _Alignas(64) char nothing[1];
    char *scratch = nothing;
    RB_REQUIRE_WITHIN(plan->error, "pieces of scratch", plan->reserved_count, RB_MOST_RESERVED);
    RB_TRY(plan->scratch_bytes ? find_scratch(plan, &scratch) : ROWBIN_OK);
    for (int i = 0; i < plan->reserved_count; i++) {
        char *piece = scratch + plan->reserved[i].offset;
        memcpy(plan->reserved[i].pointer, &piece, sizeof piece);
    }
    return ROWBIN_OK;
}

// ---- Calls --------------------------------------------------------------------------------------

// Not inlined, so that the plan has left the stack before the work begins.
__attribute__((noinline)) static rowbin_status prepare(rb_call *call, const rb_operation *operation,
                                                       void *job, uint64_t *bytes) {
    rb_plan plan; // whose lists are too long to clear for every call
    memset(&plan, 0, offsetof(rb_plan, arrays));
    plan.call = call;
    plan.error = call->error;
    RB_TRY(operation->plan(&plan, job));
    if (!call->sizes_only) {
        return hand_out_scratch(&plan);
    }
    *bytes = plan.scratch_bytes;
    return ROWBIN_OK;
}

rowbin_status rb_compute(const rowbin_context *context, const rb_operation *operation, void *job,
                         void *stream, rowbin_error *error) {
    rb_call call;
    RB_TRY(rb_begin_compute(&call, context, stream, error));
    rowbin_status status = prepare(&call, operation, job, &(uint64_t){0});
    return rb_call_end(&call, status == ROWBIN_OK ? operation->run(&call, job) : status);
}

rowbin_status rb_scratch_bytes(const rowbin_context *context, const rb_operation *operation,
                               void *job, uint64_t *bytes, rowbin_error *error) {
    RB_REQUIRE_GIVEN(error, bytes);
    rb_call call;
    RB_TRY(rb_begin_compute(&call, context, NULL, error));
    call.sizes_only = true;
    return rb_call_end(&call, prepare(&call, operation, job, bytes));
}

rowbin_status rb_compute_on(const rowbin_bins *bins, const rb_operation *operation, void *job,
                            void *stream, rowbin_error *error) {
    RB_TRY(rb_require_readable(bins, error));
    return rb_compute(bins->context, operation, job, stream, error);
}

rowbin_status rb_scratch_bytes_on(const rowbin_bins *bins, const rb_operation *operation, void *job,
                                  uint64_t *bytes, rowbin_error *error) {
    RB_REQUIRE_GIVEN(error, bins);
    return rb_scratch_bytes(bins->context, operation, job, bytes, error);
}

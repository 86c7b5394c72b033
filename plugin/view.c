#include "plugin/view.h"

#include <stdio.h>

static const struct {
    const char *name;
    uint8_t code;
} DTYPES[] = {
    [RB_BOOL] = {"bool", ROWBIN_CODE_BOOL},           [RB_INT8] = {"int8", ROWBIN_CODE_INT},
    [RB_INT16] = {"int16", ROWBIN_CODE_INT},          [RB_INT32] = {"int32", ROWBIN_CODE_INT},
    [RB_INT64] = {"int64", ROWBIN_CODE_INT},          [RB_UINT8] = {"uint8", ROWBIN_CODE_UINT},
    [RB_UINT16] = {"uint16", ROWBIN_CODE_UINT},       [RB_UINT32] = {"uint32", ROWBIN_CODE_UINT},
    [RB_UINT64] = {"uint64", ROWBIN_CODE_UINT},       [RB_FLOAT16] = {"float16", ROWBIN_CODE_FLOAT},
    [RB_BFLOAT16] = {"bfloat16", ROWBIN_CODE_BFLOAT}, [RB_FLOAT32] = {"float32", ROWBIN_CODE_FLOAT},
    [RB_FLOAT64] = {"float64", ROWBIN_CODE_FLOAT},
};

const char *rb_dtype_name(rb_dtype dtype) { return DTYPES[dtype].name; }

rowbin_dtype rb_public_dtype(rb_dtype dtype) {
    return (rowbin_dtype){DTYPES[dtype].code, (uint8_t)(8 * rb_dtype_bytes(dtype)), 1};
}

static rb_text list_text(int rank, const int64_t *numbers) {
    rb_text list = {"["};
    size_t used = 1;
    for (int axis = 0; axis < rank; axis++) {
        const char *comma = axis ? ", " : "";
        if (used + 32 > sizeof list.text) {
            used += sprintf(list.text + used, "%s...", comma);
            break;
        }
        used += sprintf(list.text + used, "%s%" PRId64, comma, numbers[axis]);
    }
    list.text[used] = ']';
    return list;
}

rb_text rb_shape_text(const rb_view *view) { return list_text(view->rank, view->shape); }

static rowbin_status read_dtype(rowbin_dtype given, rb_view *view, rowbin_error *error) {
    for (rb_dtype dtype = RB_BOOL; dtype <= RB_FLOAT64; dtype++) {
        rowbin_dtype known = rb_public_dtype(dtype);
        if (given.code == known.code && given.bits == known.bits && given.lanes == 1) {
            view->dtype = dtype;
            return ROWBIN_OK;
        }
    }
    return RB_FAIL(error, ROWBIN_BAD_TYPE,
                   "%s has DLPack dtype code %d with %d bits and %d lanes, but must be bool, an "
                   "integer, float16, bfloat16, float32 or float64",
                   view->name, given.code, given.bits, given.lanes);
}

static rowbin_status read_extents(const rowbin_array *array, rb_view *view, rowbin_error *error) {
    const int64_t most = RB_MAX_BYTES / rb_dtype_bytes(view->dtype);
    int64_t row_major_step = 1, span = 0;
    view->count = 1;
    for (int axis = view->rank - 1; axis >= 0; axis--) {
        int64_t length = array->shape[axis], reach;
        RB_REQUIRE(error, length >= 0, "%s has length %" PRId64 " on axis %d", view->name, length,
                   axis);
        view->shape[axis] = length;
        // Runtimes put anything in the stride of an axis that is never stepped along.
        view->strides[axis] = array->strides && length > 1 ? array->strides[axis] : row_major_step;
        bool fits = !__builtin_mul_overflow(row_major_step, rb_max(length, 1), &row_major_step) &&
                    !__builtin_mul_overflow(view->strides[axis], rb_max(length - 1, 0), &reach) &&
                    row_major_step <= most && reach >= -most && reach <= most &&
                    (span += rb_abs(reach)) <= most;
        RB_REQUIRE_AS(ROWBIN_OVER_LIMIT, error, fits,
                      "%s, of shape %s, spans more than the limit of 2^56 bytes", view->name,
                      list_text(view->rank, array->shape).text);
        view->count *= length;
    }
    return ROWBIN_OK;
}

rowbin_status rb_view_layout(const rowbin_array *array, const char *name, rb_view *view,
                             rowbin_error *error) {
    RB_REQUIRE(error, array, "%s is NULL", name);
    RB_REQUIRE(error, array->ndim >= 0, "%s has rank %" PRId32, name, array->ndim);
    RB_REQUIRE_AS(ROWBIN_OVER_LIMIT, error, array->ndim <= ROWBIN_MAX_RANK,
                  "%s has rank %" PRId32 ", over the limit of %d", name, array->ndim,
                  ROWBIN_MAX_RANK);
    RB_REQUIRE(error, array->shape || array->ndim == 0, "%s has a NULL shape", name);
    view->name = name;
    view->data = NULL;
    view->needs_upload = false;
    view->rank = array->ndim;
    RB_TRY(read_dtype(array->dtype, view, error));
    return read_extents(array, view, error);
}

static rowbin_status locate(rb_call *call, rowbin_device where, rb_view *view) {
    rowbin_device own = call->device ? call->device->memory : (rowbin_device){ROWBIN_DEVICE_CPU, 0};
    if (where.type == ROWBIN_DEVICE_CPU || where.type == ROWBIN_DEVICE_CUDA_HOST) {
        view->needs_upload = own.type != ROWBIN_DEVICE_CPU ||
                             (call->may_wait && call->device && call->device->always_uploads);
        return ROWBIN_OK;
    }
    RB_REQUIRE_AS(ROWBIN_WRONG_DEVICE, call->error,
                  where.type == ROWBIN_DEVICE_CUDA || where.type == ROWBIN_DEVICE_CUDA_MANAGED,
                  "%s is on DLPack device type %" PRId32 ": copy it to host or CUDA memory",
                  view->name, where.type);
    RB_REQUIRE_AS(ROWBIN_WRONG_DEVICE, call->error, own.type == ROWBIN_DEVICE_CUDA,
                  "%s is on cuda:%" PRId32 ", but this call runs on the CPU: copy it to the host",
                  view->name, where.id);
    RB_REQUIRE_AS(ROWBIN_WRONG_DEVICE, call->error,
                  where.id == own.id || where.type == ROWBIN_DEVICE_CUDA_MANAGED,
                  "%s is on cuda:%" PRId32 ", but this call runs on cuda:%" PRId32
                  ": copy it there",
                  view->name, where.id, own.id);
    return ROWBIN_OK;
}

rowbin_status rb_ingest_view(rb_call *call, const rowbin_array *array, const char *name,
                             rb_view *view) {
    RB_TRY(rb_view_layout(array, name, view, call->error));
    if (call->sizes_only) {
        return ROWBIN_OK;
    }
    RB_TRY(locate(call, array->device, view));
    if (view->count == 0) {
        view->data = array->data;
        return ROWBIN_OK;
    }
    RB_REQUIRE(call->error, array->data, "%s has %" PRId64 " elements but NULL data", name,
               view->count);
    RB_REQUIRE(call->error, array->byte_offset <= RB_MAX_BYTES, "%s has byte_offset %" PRIu64, name,
               array->byte_offset);
    view->data = (char *)array->data + array->byte_offset;
    RB_REQUIRE(call->error, (uintptr_t)view->data % rb_dtype_bytes(view->dtype) == 0,
               "%s starts at %p, which is not aligned for %s: pass an aligned copy", name,
               (void *)view->data, rb_dtype_name(view->dtype));
    return ROWBIN_OK;
}

rowbin_status rb_compute_view(rb_call *call, const rowbin_array *array, const char *name,
                              rb_view *view) {
    RB_TRY(rb_ingest_view(call, array, name, view));
    RB_REQUIRE_AS(ROWBIN_WRONG_DEVICE, call->error, !view->needs_upload,
                  "%s is in host memory, but this call runs on cuda:%" PRId32 ": copy it there",
                  name, call->device->memory.id);
    return ROWBIN_OK;
}

// Each stride must clear the span of all axes with smaller ones.
static bool elements_are_apart(const rb_view *view) {
    for (int axis = 0; axis < view->rank && view->count > 0; axis++) {
        int64_t stride = rb_abs(view->strides[axis]), span = 0;
        for (int other = 0; other < view->rank; other++) {
            int64_t others = rb_abs(view->strides[other]);
            if (other != axis && others <= stride) {
                span += others * (view->shape[other] - 1);
            }
        }
        if (view->shape[axis] > 1 && stride <= span) {
            return false;
        }
    }
    return true;
}

rowbin_status rb_output_view(rb_call *call, const rowbin_array *array, const char *name,
                             rb_view *view) {
    RB_TRY(rb_compute_view(call, array, name, view));
    RB_REQUIRE(call->error, call->sizes_only || elements_are_apart(view),
               "%s has shape %s and strides %s, so its elements may overlap: pass a compact array",
               name, rb_shape_text(view).text, list_text(view->rank, view->strides).text);
    return ROWBIN_OK;
}

rowbin_status rb_require_rank(const rb_view *view, int rank, rowbin_error *error) {
    RB_REQUIRE(error, view->rank == rank, "%s has shape %s, but must have rank %d", view->name,
               rb_shape_text(view).text, rank);
    return ROWBIN_OK;
}

rowbin_status rb_require_shape(const rb_view *view, int rank, const int64_t *shape,
                               rowbin_error *error) {
    bool same = view->rank == rank;
    for (int axis = 0; same && axis < rank; axis++) {
        same = view->shape[axis] == shape[axis];
    }
    RB_REQUIRE(error, same, "%s has shape %s, but must have shape %s", view->name,
               rb_shape_text(view).text, list_text(rank, shape).text);
    return ROWBIN_OK;
}

rowbin_status rb_require_dtypes(const rb_view *view, rb_dtypes dtypes, rowbin_error *error) {
    if (dtypes & RB_ONLY(view->dtype)) {
        return ROWBIN_OK;
    }
    rb_text wanted = {"of an integer type"};
    for (int dtype = RB_BOOL, used = 0; dtype <= RB_FLOAT64 && dtypes != RB_INTEGERS; dtype++) {
        if (dtypes & RB_ONLY(dtype)) {
            used += sprintf(wanted.text + used, "%s%s", used ? " or " : "", rb_dtype_name(dtype));
        }
    }
    return RB_FAIL(error, ROWBIN_BAD_TYPE, "%s is %s, but must be %s", view->name,
                   rb_dtype_name(view->dtype), wanted.text);
}

rowbin_status rb_require_dtype(const rb_view *view, rb_dtype dtype, rowbin_error *error) {
    return rb_require_dtypes(view, RB_ONLY(dtype), error);
}

rowbin_status rb_require_integers(const rb_view *view, rowbin_error *error) {
    return rb_require_dtypes(view, RB_INTEGERS, error);
}

rowbin_status rb_require_indices(const rb_view *view, rowbin_error *error) {
    return rb_require_dtypes(view, RB_INDICES, error);
}

rb_range rb_view_bytes(const rb_view *view) {
    int64_t lowest = 0, highest = 0, bytes = rb_dtype_bytes(view->dtype);
    for (int axis = 0; axis < view->rank; axis++) {
        int64_t reach = view->strides[axis] * (view->shape[axis] - 1);
        *(reach < 0 ? &lowest : &highest) += reach;
    }
    intptr_t first = (intptr_t)view->data;
    return (rb_range){first + lowest * bytes, first + (highest + 1) * bytes};
}

bool rb_view_is_compact(const rb_view *view) {
    int64_t step = 1;
    for (int axis = view->rank - 1; axis >= 0 && view->count > 0; axis--) {
        if (view->strides[axis] != step) {
            return false;
        }
        step *= view->shape[axis];
    }
    return true;
}

rb_vector rb_view_vector(const rb_view *view) {
    return (rb_vector){view->data, view->dtype, view->needs_upload, view->count,
                       view->rank > 0 ? view->strides[0] : 1};
}

rb_matrix rb_view_matrix(const rb_view *view) {
    if (view->rank < 2) {
        return rb_vector_as_column(rb_view_vector(view));
    }
    return (rb_matrix){view->data,     view->dtype,      view->needs_upload, view->shape[0],
                       view->shape[1], view->strides[0], view->strides[1]};
}

rb_table rb_view_table(const rb_view *view) {
    return (rb_table){view->data, view->strides[0], view->rank > 1 ? view->strides[1] : 0};
}

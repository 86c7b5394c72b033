#include "host/xla/call.h"

#include <inttypes.h>
#include <string.h>

static const rowbin_dtype *const DTYPES[] = {
    [FFI_PRED] = &ROWBIN_BOOL,     [FFI_S8] = &ROWBIN_INT8,     [FFI_S16] = &ROWBIN_INT16,
    [FFI_S32] = &ROWBIN_INT32,     [FFI_S64] = &ROWBIN_INT64,   [FFI_U8] = &ROWBIN_UINT8,
    [FFI_U16] = &ROWBIN_UINT16,    [FFI_U32] = &ROWBIN_UINT32,  [FFI_U64] = &ROWBIN_UINT64,
    [FFI_F16] = &ROWBIN_FLOAT16,   [FFI_F32] = &ROWBIN_FLOAT32, [FFI_F64] = &ROWBIN_FLOAT64,
    [FFI_BF16] = &ROWBIN_BFLOAT16,
};

static int64_t buffer_count(const ffi_frame *frame) {
    return frame->operands.count + frame->results.count;
}

static const ffi_buffer *buffer_at(const ffi_frame *frame, int64_t position) {
    int64_t operands = frame->operands.count;
    return position < operands ? frame->operands.items[position]
                               : frame->results.items[position - operands];
}

rowbin_status xla_read_arrays(xla_call *call, rowbin_device device) {
    call->array_count = buffer_count(call->frame);
    if (call->array_count > XLA_MOST_ARRAYS) {
        return report(&call->error, ROWBIN_BAD_ARGUMENT,
                      "the call has %" PRId64 " arrays, more than any operation takes",
                      call->array_count);
    }
    for (int64_t position = 0; position < call->array_count; position++) {
        const ffi_buffer *buffer = buffer_at(call->frame, position);
        if ((size_t)buffer->dtype >= sizeof DTYPES / sizeof *DTYPES || !DTYPES[buffer->dtype]) {
            return report(&call->error, ROWBIN_BAD_TYPE,
                          "array %" PRId64 " has XLA type %" PRId32 ", but must be bool, an "
                          "integer, float16, bfloat16, float32 or float64",
                          position, buffer->dtype);
        }
        call->arrays[position] = (rowbin_array){.data = buffer->data,
                                                .device = device,
                                                .ndim = (int32_t)buffer->rank,
                                                .dtype = *DTYPES[buffer->dtype],
                                                .shape = buffer->shape};
    }
    return ROWBIN_OK;
}

const void *xla_any_address(const ffi_frame *frame) {
    for (int64_t position = 0; position < buffer_count(frame); position++) {
        const ffi_buffer *buffer = buffer_at(frame, position);
        bool has_elements = true;
        for (int64_t axis = 0; axis < buffer->rank; axis++) {
            has_elements &= buffer->shape[axis] > 0;
        }
        if (has_elements) {
            return buffer->data;
        }
    }
    return NULL;
}

static bool spells(const ffi_string *string, const char *text) {
    return string->length == strlen(text) && memcmp(string->text, text, string->length) == 0;
}

static const void *attribute(const xla_call *call, const char *name, int32_t type) {
    const ffi_attributes *attributes = &call->frame->attributes;
    for (int64_t i = 0; i < attributes->count; i++) {
        if (attributes->types[i] == type && spells(attributes->names[i], name)) {
            return attributes->items[i];
        }
    }
    return NULL;
}

static int64_t number_or(const xla_call *call, const char *name, int64_t absent) {
    const ffi_scalar *scalar = attribute(call, name, FFI_ATTRIBUTE_SCALAR);
    return scalar && scalar->dtype == FFI_S64 ? *(const int64_t *)scalar->value : absent;
}

int64_t xla_number(const xla_call *call, const char *name) { return number_or(call, name, 0); }

const rowbin_array *xla_array(const xla_call *call, const char *name) {
    int64_t position = number_or(call, name, -1);
    return position >= 0 && position < call->array_count ? &call->arrays[position] : NULL;
}

ffi_array xla_int32_list(const xla_call *call, const char *name) {
    const ffi_array *list = attribute(call, name, FFI_ATTRIBUTE_ARRAY);
    return list && list->dtype == FFI_S32 ? *list : (ffi_array){0};
}

bool xla_is_operation(const xla_call *call, const char *operation) {
    const ffi_string *named = attribute(call, "operation", FFI_ATTRIBUTE_STRING);
    return named && spells(named, operation);
}

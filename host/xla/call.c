#include "host/xla/call.h"

#include <inttypes.h>
#include <stdlib.h>

#include "host/xla/lent.h"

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

// The frame's buffers, and a pointer to each for the fields that are lists.
typedef struct buffers {
    int64_t count;
    rowbin_array *arrays;
    const rowbin_array **pointers;
} buffers;

static rowbin_status read_buffers(const ffi_frame *frame, rowbin_device device, buffers all,
                                  rowbin_error *error) {
    for (int64_t position = 0; position < all.count; position++) {
        const ffi_buffer *buffer = buffer_at(frame, position);
        if ((size_t)buffer->dtype >= sizeof DTYPES / sizeof *DTYPES || !DTYPES[buffer->dtype]) {
            return RB_FAIL(error, ROWBIN_BAD_TYPE,
                           "array %" PRId64 " has XLA type %" PRId32 ", but must be bool, an "
                           "integer, float16, bfloat16, float32 or float64",
                           position, buffer->dtype);
        }
        all.arrays[position] = (rowbin_array){.data = buffer->data,
                                              .device = device,
                                              .ndim = (int32_t)buffer->rank,
                                              .dtype = *DTYPES[buffer->dtype],
                                              .shape = buffer->shape};
        all.pointers[position] = &all.arrays[position];
    }
    return ROWBIN_OK;
}

static bool read_scalar(operation_call *call, const operation_field *field,
                        const ffi_scalar *scalar, buffers all) {
    if (scalar->dtype == FFI_F64 && field->kind == FIELD_FLOAT64) {
        operation_set_float(call, field, *(const double *)scalar->value);
        return true;
    }
    if (scalar->dtype != FFI_S64) {
        return false;
    }
    int64_t number = *(const int64_t *)scalar->value;
    switch (field->kind) {
    case FIELD_FLAG:
    case FIELD_INT32:
    case FIELD_INT64: return operation_set_integer(call, field, number);
    case FIELD_GROWER: call->grower = xla_lent(number, call->context); return call->grower != NULL;
    case FIELD_ARRAY:
    case FIELD_RESULT:
        if (number < 0 || number >= all.count) {
            return false;
        }
        operation_set_array(call, field, &all.arrays[number]);
        return true;
    default: return false;
    }
}

static bool read_list(operation_call *call, const operation_field *field, const ffi_array *list,
                      buffers all) {
    if (field->kind == FIELD_ARRAY_LIST && list->dtype == FFI_S32 && list->length == 2) {
        const uint32_t *span = list->values;
        if ((int64_t)span[0] + span[1] > all.count) {
            return false;
        }
        operation_set_list(call, field, (const void *)&all.pointers[span[0]], span[1]);
        return true;
    }
    if ((field->kind == FIELD_INT32_LIST && list->dtype == FFI_S32) ||
        (field->kind == FIELD_FLOAT64_LIST && list->dtype == FFI_F64)) {
        operation_set_list(call, field, list->values, (int64_t)list->length);
        return true;
    }
    return false;
}

// Its name is the one attribute that is a string.
static const operation *operation_of(const ffi_attributes *attributes) {
    for (int64_t i = 0; i < attributes->count; i++) {
        if (attributes->types[i] == FFI_ATTRIBUTE_STRING) {
            const ffi_string *name = attributes->items[i];
            return operation_named(name->text, name->length);
        }
    }
    return NULL;
}

static rowbin_status read_and_run(const ffi_attributes *attributes, buffers all,
                                  operation_call *call, rowbin_error *error) {
    const operation *operation = operation_of(attributes);
    if (!operation) {
        return RB_FAIL(error, ROWBIN_UNSUPPORTED, "the call names no operation of rowbin's");
    }
    for (int64_t i = 0; i < attributes->count; i++) {
        const ffi_string *name = attributes->names[i];
        const operation_field *field = operation_field_named(operation, name->text, name->length);
        const void *item = attributes->items[i];
        int32_t type = attributes->types[i];
        if (!(type == FFI_ATTRIBUTE_STRING ||
              (type == FFI_ATTRIBUTE_SCALAR && field && read_scalar(call, field, item, all)) ||
              (type == FFI_ATTRIBUTE_ARRAY && field && read_list(call, field, item, all)))) {
            return RB_FAIL(error, ROWBIN_BAD_ARGUMENT, "%s cannot take this %.*s", operation->name,
                           (int)name->length, name->text);
        }
    }
    return operation_run(operation, call, error);
}

rowbin_status xla_run(const ffi_frame *frame, rowbin_device device, operation_call *call,
                      rowbin_error *error) {
    int64_t count = buffer_count(frame);
    buffers all = {count, calloc(count, sizeof(rowbin_array)),
                   (const rowbin_array **)calloc(count, sizeof(void *))};
    rowbin_status status = all.arrays && all.pointers
                               ? read_buffers(frame, device, all, error)
                               : RB_FAIL(error, ROWBIN_OUT_OF_MEMORY, "out of host memory");
    if (status == ROWBIN_OK) {
        status = read_and_run(&frame->attributes, all, call, error);
    }
    free((void *)all.pointers);
    free(all.arrays);
    return status;
}

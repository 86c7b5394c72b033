#include "host/operations/operation.h"

#include <string.h>

#include "kernels/call/error.h"

static bool spells(const char *known, const char *name, size_t length) {
    return strlen(known) == length && memcmp(known, name, length) == 0;
}

const operation *operation_named(const char *name, size_t length) {
    const operation *const *entry = OPERATIONS;
    while (*entry && !spells((*entry)->name, name, length)) {
        entry++;
    }
    return *entry;
}

const operation_field *operation_field_named(const operation *operation, const char *name,
                                             size_t length) {
    const operation_field *field = operation->fields;
    while (field->name && !spells(field->name, name, length)) {
        field++;
    }
    return field->name ? field : NULL;
}

static void store(operation_call *call, size_t offset, const void *value, size_t bytes) {
    memcpy((char *)call + offset, value, bytes);
}

void operation_set_array(operation_call *call, const operation_field *field,
                         const rowbin_array *array) {
    store(call, field->offset, (const void *)&array, sizeof(void *));
}

bool operation_set_integer(operation_call *call, const operation_field *field, int64_t number) {
    int32_t narrow = (int32_t)number;
    switch (field->kind) {
    case FIELD_FLAG: call->args.flags |= number ? field->flag : 0; return true;
    case FIELD_INT32: store(call, field->offset, &narrow, sizeof narrow); return narrow == number;
    default: store(call, field->offset, &number, sizeof number); return true;
    }
}

void operation_set_float(operation_call *call, const operation_field *field, double number) {
    store(call, field->offset, &number, sizeof number);
}

void operation_set_list(operation_call *call, const operation_field *field, const void *items,
                        int64_t count) {
    items = count > 0 ? items : NULL;
    store(call, field->offset, (const void *)&items, sizeof items);
    store(call, field->count_offset, &count, sizeof count);
}

void operation_set_sum_across(operation_call *call, const operation_field *field,
                              rowbin_sum_across *function, void *data) {
    store(call, field->offset, (const void *)&function, sizeof function);
    store(call, field->count_offset, (const void *)&data, sizeof data);
}

rowbin_status operation_run(const operation *operation, operation_call *call, rowbin_error *error) {
    if (operation->slot >= call->api->size) {
        return RB_FAIL(error, ROWBIN_UNSUPPORTED, "the plugin is of release %s, which has no %s",
                       call->api->release, operation->name);
    }
    call->args.size = operation->args_size;
    if (!call->borrowed.values) {
        return operation->run(call, &call->args, error);
    }
    rowbin_bins *bins;
    call->borrowed.size = sizeof call->borrowed;
    rowbin_status status = call->api->bins_borrow(call->context, &call->borrowed, &bins, error);
    if (status == ROWBIN_OK) {
        call->bins = bins;
        status = operation->run(call, &call->args, error);
        call->api->bins_destroy(bins);
    }
    return status;
}

// Compute slots, called with arguments that go by name. The Python extension and the XLA handlers
// both fill in a call field by field, so neither knows any one operation. table.c lists them.
#pragma once

#include <stdbool.h>

#include "rowbin.h"

typedef enum field_kind {
    FIELD_ARRAY,
    FIELD_RESULT, // an array that a traced call makes
    FIELD_FLAG,
    FIELD_INT32,
    FIELD_INT64, // or a uint64, as the same bits
    FIELD_FLOAT64,
    FIELD_ARRAY_LIST, // of pointers
    FIELD_INT32_LIST,
    FIELD_FLOAT64_LIST,
    FIELD_GROWER,
    FIELD_SUM_ACROSS, // a callback, which only an eager call can have
} field_kind;

// Offsets are into an operation_call.
typedef struct operation_field {
    const char *name;
    field_kind kind;
    uint32_t flag;
    size_t offset;
    size_t count_offset; // of a list, or where a callback's data goes
} operation_field;

// Starts zeroed, which is every field's default.
typedef struct operation_call {
    const rowbin_api *api;
    const rowbin_context *context;
    void *stream;
    const rowbin_bins *bins;
    rowbin_row_wise_arrays borrowed; // in place of `bins`
    const rowbin_grower *grower;
    union {
        struct {
            uint32_t size;
            uint32_t flags;
        };
        unsigned char bytes[384];
    } args; // the slot's struct
} operation_call;

typedef struct operation {
    const char *name;
    size_t slot; // its offset in the plugin's table
    uint32_t args_size;
    rowbin_status (*run)(const operation_call *call, const void *args, rowbin_error *error);
    const operation_field *fields; // up to one with no name
} operation;

extern const operation *const OPERATIONS[]; // up to NULL

// Names need no terminator. Each gives NULL for one that it does not know.
const operation *operation_named(const char *name, size_t length);
const operation_field *operation_field_named(const operation *operation, const char *name,
                                             size_t length);

void operation_set_array(operation_call *call, const operation_field *field,
                         const rowbin_array *array);
// Also sets a flag. False if the field cannot hold the number.
bool operation_set_integer(operation_call *call, const operation_field *field, int64_t number);
void operation_set_float(operation_call *call, const operation_field *field, double number);
void operation_set_list(operation_call *call, const operation_field *field, const void *items,
                        int64_t count);
void operation_set_sum_across(operation_call *call, const operation_field *field,
                              rowbin_sum_across *function, void *data);

rowbin_status operation_run(const operation *operation, operation_call *call, rowbin_error *error);

// How table.c writes an entry. Each macro reads the slot's struct from ARGS. A field's kind follows
// from its type, so one that the hosts cannot fill in does not compile.
#pragma once

#include "host/operations/operation.h"

// clang-format off
#define KIND_OF(member) _Generic((member),                                                         \
    const rowbin_array *: FIELD_ARRAY, int32_t: FIELD_INT32, int64_t: FIELD_INT64,                 \
    uint64_t: FIELD_INT64, const rowbin_grower *: FIELD_GROWER, double: FIELD_FLOAT64)
#define LIST_KIND_OF(member) _Generic((member),                                                    \
    const rowbin_array *const *: FIELD_ARRAY_LIST, const int32_t *: FIELD_INT32_LIST,              \
    const double *: FIELD_FLOAT64_LIST)

#define MEMBER(member) ((ARGS *)NULL)->member
#define OFFSET(member) (offsetof(operation_call, args) + offsetof(ARGS, member))
#define IN_CALL(label, member)                                                                     \
    {label, KIND_OF(((operation_call *)NULL)->member), .offset = offsetof(operation_call, member)}

// A member of a group goes by its path, as in FIELD(tree.feature).
#define FIELD(member) {#member, KIND_OF(MEMBER(member)), .offset = OFFSET(member)}
#define LIST(member, count)                                                                        \
    {#member, LIST_KIND_OF(MEMBER(member)), .offset = OFFSET(member),                              \
     .count_offset = _Generic(MEMBER(count), int64_t: OFFSET(count))}
#define SUM_ACROSS(member, data)                                                                   \
    {#member, FIELD_SUM_ACROSS, .offset = OFFSET(member), .count_offset = OFFSET(data)}
#define FLAG(label, bit) {#label, FIELD_FLAG, .flag = (bit)}
#define RESULT_AS(label, member) {#label, FIELD_RESULT, .offset = OFFSET(member)}
#define RESULT(member) RESULT_AS(member, member)

// What a slot takes besides its struct: `call->bins` and `call->grower`.
#define BINS                                                                                       \
    IN_CALL("bin_values", borrowed.values), IN_CALL("row_ptr", borrowed.row_ptr),                  \
    IN_CALL("feature_offsets", borrowed.feature_offsets),                                          \
    IN_CALL("omitted_bins", borrowed.omitted_bins), IN_CALL("slots", borrowed.slots),              \
    IN_CALL("max_bins", borrowed.max_bins)
#define GROWER IN_CALL("grower", grower)

// The first array among the fields says where a traced call runs.
#define OPERATION(constant, function, slot, ...)                                                   \
    _Static_assert(sizeof(ARGS) <= sizeof((operation_call *)NULL)->args, "args is too small");     \
    static const operation constant = {                                                            \
        #function, offsetof(rowbin_api, slot), sizeof(ARGS), function,                             \
        (const operation_field[]){FLAG(unchecked, ROWBIN_UNCHECKED), __VA_ARGS__, {0}}}
// clang-format on

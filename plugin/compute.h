// What every compute slot is made of. Its `plan` declares each array and each piece of scratch
// once, and from that come the checks on dtypes, shapes and overlaps, and the slot's size query.
#pragma once

#include "plugin/arguments.h"
#include "plugin/view.h"

typedef struct rb_plan rb_plan;

typedef struct rb_operation {
    // Reads no array's contents and does no work. In a size query the views have no data.
    rowbin_status (*plan)(rb_plan *plan, void *job);
    rowbin_status (*run)(rb_call *call, void *job);
} rb_operation;

// `job` holds the slot's arguments, and whatever `plan` leaves for `run`.
rowbin_status rb_compute(const rowbin_context *context, const rb_operation *operation, void *job,
                         void *stream, rowbin_error *error);
rowbin_status rb_scratch_bytes(const rowbin_context *context, const rb_operation *operation,
                               void *job, uint64_t *bytes, rowbin_error *error);

// The same two for an operation on bins.
rowbin_status rb_compute_on(const rowbin_bins *bins, const rb_operation *operation, void *job,
                            void *stream, rowbin_error *error);
rowbin_status rb_scratch_bytes_on(const rowbin_bins *bins, const rb_operation *operation, void *job,
                                  uint64_t *bytes, rowbin_error *error);

// ---- For `plan` ---------------------------------------------------------------------------------

enum { RB_MOST_ARRAYS = ROWBIN_MAX_CHANNELS + 32, RB_MOST_RESERVED = 64 };

struct rb_plan {
    rb_call *call;
    rowbin_error *error;
    rowbin_scratch given; // the caller's scratch, if the slot takes any
    int array_count, reserved_count;
    size_t scratch_bytes;
    struct rb_declared {
        const char *name;
        rb_range bytes;
        bool is_output;
    } arrays[RB_MOST_ARRAYS];
    struct rb_reserved {
        void *pointer;
        size_t offset;
    } reserved[RB_MOST_RESERVED];
};

// Copies the caller's sized struct to `args`, and refuses any flag that is not among `allowed`.
#define RB_READ_ARGS(plan, args, given, allowed)                                                   \
    do {                                                                                           \
        RB_TRY(RB_READ_SIZED((plan)->error, args, given, "args"));                                 \
        RB_TRY(rb_check_flags((args)->flags, allowed, (plan)->error));                             \
    } while (0)

// What an array must be.
typedef struct rb_form {
    rb_dtypes dtypes;
    int rank;               // or RB_ANY
    const int64_t *lengths; // each may be RB_ANY
} rb_form;

enum { RB_ANY = -1 };

#define RB_FORM(dtypes, ...)                                                                       \
    ((rb_form){dtypes, RB_COUNT(((int64_t[]){__VA_ARGS__})), (int64_t[]){__VA_ARGS__}})
#define RB_ANY_SHAPE(dtypes) ((rb_form){dtypes, RB_ANY, NULL})

// No output may overlap any other array that is declared, before or after it.
rowbin_status rb_input(rb_plan *plan, const rowbin_array *array, const char *name, rb_form form,
                       rb_view *view);
rowbin_status rb_output(rb_plan *plan, const rowbin_array *array, const char *name, rb_form form,
                        rb_view *view);
rowbin_status rb_output_table(rb_plan *plan, const rowbin_array *array, const char *name,
                              rb_form form, rb_table *table);

// An output of the shape of `input`, which is declared, and whose very elements it may be.
rowbin_status rb_output_like(rb_plan *plan, const rowbin_array *array, const char *name,
                             const rb_view *input, rb_view *view);

// An input of rank 1.
rowbin_status rb_input_vector(rb_plan *plan, const rowbin_array *array, const char *name,
                              rb_dtypes dtypes, int64_t length, rb_vector *vector);

// [segments + 1] indices that are to run from 0 to `total`.
rowbin_status rb_input_offsets(rb_plan *plan, const rowbin_array *array, const char *name,
                               int64_t total, rb_vector *offsets);

// Sets the pointer at `pointer` to uninitialised scratch, by the time that `run` is called.
void rb_reserve(rb_plan *plan, size_t bytes, void *pointer);

#define RB_RESERVE(plan, count, pointer)                                                           \
    rb_reserve(plan, (size_t)(count) * sizeof **(pointer), pointer)

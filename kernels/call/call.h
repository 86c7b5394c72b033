// One call through the table: where it runs, where its error goes, and what it must clean up.
// Whatever a call holds is let go when it ends, so code between begin and end returns on failure
// without tidying.
#pragma once

#include <fenv.h>

#include "kernels/call/error.h"
#include "kernels/call/pool.h"

RB_BEGIN_C

// The host's; all NULL if it has none.
typedef struct rb_allocator {
    rowbin_allocate_block *allocate;
    rowbin_free_block *free;
    void *data;
} rb_allocator;

typedef struct rb_device {
    rowbin_device memory; // what an array in this device's memory says
    rb_allocator allocator;
    rb_pool *pool;
    rowbin_should_stop *should_stop;
    void *should_stop_data;
    bool avx2;
    bool always_uploads; // for tests: a CPU treats ingested input as a GPU does the host's
    int64_t piece_bytes; // of an upload
    char description[128];
    // CUDA only.
    int multiprocessors;
    int shared_bytes; // the most shared memory that a block can ask for
    bool starts_kernels_early;
    struct rb_cuda *cuda;
} rb_device;

// Whether host memory must go up to the device before a kernel can read it.
static inline bool rb_uploads(const rb_device *device) {
    return device->memory.type != ROWBIN_DEVICE_CPU || device->always_uploads;
}

// What a thread had before it turned to a GPU.
typedef struct rb_visit {
    bool switched;
    void *context; // CUDA's, and NULL if the thread had none
    int capture_mode;
} rb_visit;

typedef struct rb_call {
    const rb_device *device; // NULL in a call that works on the host alone
    void *stream;
    rowbin_error *error;
    bool may_wait;   // an ingest call, whose temporaries are large and should not stay in a pool
    bool sizes_only; // arrays are read for their dtypes, shapes and strides, and need have no data
    rb_watch watch;
    struct rb_held *held;
    rb_visit visit;
    fenv_t callers_rounding;
} rb_call;

// Makes the device current, and undoes any rounding or flush-to-zero mode that the host has set.
// If it succeeds, rb_call_end must follow.
rowbin_status rb_call_begin(rb_call *call, const rb_device *device, void *stream,
                            rowbin_error *error);
// Returns `status`.
rowbin_status rb_call_end(rb_call *call, rowbin_status status);

// Follows foreign code, which may have changed what rb_call_begin had set.
rowbin_status rb_call_resume(rb_call *call);

// rb_pool_run on the device's threads, under the call's watch.
__attribute__((warn_unused_result)) rowbin_status
rb_parallel(rb_call *call, int64_t count, int64_t grain, rb_task *task, void *job);

// Fills or reads, in host memory, the piece of a transfer that starts at `offset`, a multiple of
// 64. Pieces are handled by several threads at once, in any order.
typedef void rb_piece_handler(void *job, void *piece, size_t offset, size_t bytes);

// rb_parallel over the pieces of `data`.
rowbin_status rb_handle_pieces(rb_call *call, void *data, size_t bytes, size_t piece_bytes,
                               rb_piece_handler *handle, void *job);

// For a long serial loop: fails if the host wants the call to stop.
static inline rowbin_status rb_check_stop(rb_call *call) { return rb_watch_status(&call->watch); }

// The same for step `i` of a loop whose steps are too short to ask in each.
static inline rowbin_status rb_check_stop_at(rb_call *call, int64_t i) {
    return (i & 0xffff) == 0xffff ? rb_check_stop(call) : ROWBIN_OK;
}

// Comes before changes that must not be left half made.
static inline void rb_stop_watching(rb_call *call) { call->watch.should_stop = NULL; }

// Runs `release(call, resource)` when the call ends, latest first; at once if this fails.
typedef void rb_releaser(rb_call *call, void *resource);
rowbin_status rb_call_hold(rb_call *call, rb_releaser *release, void *resource);

// Lets go early of all that came to be held after `mark`, an earlier value of call->held.
void rb_call_release_to(rb_call *call, const struct rb_held *mark);

// Uninitialised, 64-byte aligned temporaries, in the context's memory and in host memory.
// `pointer` is the address of a pointer of any type.
rowbin_status rb_scratch(rb_call *call, size_t bytes, void *pointer);
rowbin_status rb_host_scratch(rb_call *call, size_t bytes, void *pointer);

#define RB_SCRATCH(call, count, pointer)                                                           \
    rb_scratch(call, (size_t)(count) * sizeof **(pointer), pointer)
#define RB_HOST_SCRATCH(call, count, pointer)                                                      \
    rb_host_scratch(call, (size_t)(count) * sizeof **(pointer), pointer)

// 64-byte aligned, on huge pages if large, and never NULL for zero bytes. Release it with free.
rowbin_status rb_host_allocate(size_t bytes, void **data, rowbin_error *error);

RB_END_C

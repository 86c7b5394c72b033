// The backend interface: the device and its memory.
//
// Like every operation's, it is implemented twice, in the cpu and the cuda files beside it, and the
// linker picks one. Arguments are already checked, pointers are into the context's memory, and
// work is only enqueued on the call's stream, unless a comment says otherwise.
#pragma once

#include "kernels/call/call.h"

RB_BEGIN_C

extern const char rb_backend_name[];

// Completes a device whose `allocator`, `pool` and `avx2` are set. Closing is safe after a failure.
rowbin_status rb_device_open(rb_device *device, int ordinal, rowbin_error *error);
void rb_device_close(rb_device *device);

rowbin_status rb_device_locate(const void *address, rowbin_device *device, rowbin_error *error);

// For rb_call_begin, rb_call_resume and rb_call_end.
rowbin_status rb_device_enter(rb_call *call);
rowbin_status rb_device_resume(rb_call *call);
void rb_device_leave(rb_call *call);

// Stores `value` by running a kernel.
rowbin_status rb_device_echo(rb_call *call, int32_t value, int32_t *out);

// The next four pass over the host's allocator, so they are for rb_buffer and rb_scratch alone.

// Memory that may outlive the device: 64-byte aligned, and never NULL. Freeing waits for work.
rowbin_status rb_device_allocate(rb_call *call, size_t bytes, void **data);
void rb_device_free(rowbin_device memory, void *data);

// The same for the work on the call's stream alone, with no wait if the device has a pool.
rowbin_status rb_device_borrow(rb_call *call, size_t bytes, void **data);
void rb_device_give_back(rb_call *call, void *data);

// Runs `action` with the device current, after all its work so far. Not if the device is gone.
void rb_device_when_idle(rowbin_device memory, void (*action)(void *), void *argument);

rowbin_status rb_set_bytes(rb_call *call, void *to, int value, size_t bytes);

rowbin_status rb_synchronize(rb_call *call);

// Whether the stream only records its work, for a graph.
bool rb_is_capturing(rb_call *call);

// A point in the stream's work, which a call on any stream can ask about without waiting.
rowbin_status rb_mark_create(rb_call *call, void **mark);
bool rb_mark_is_passed(void *mark);
void rb_mark_destroy(rowbin_device memory, void *mark);

// Waits for a mark, and copies a few bytes to the host while the stream goes on with later work.
rowbin_status rb_copy_at_mark(rb_call *call, void *mark, void *to, const void *from, size_t bytes);

rowbin_status rb_count_free_bytes(rb_call *call, int64_t *bytes);

// Transfers follow the stream's earlier work, and have done with host memory on return.

// Either side may be host memory. The copy is complete on return.
rowbin_status rb_copy(rb_call *call, void *to, const void *from, size_t bytes);

// The next two are for ingest calls. Their last bytes may still be on their way up, ahead of the
// stream's later work, so that the host can go on to the next piece of its input.
rowbin_status rb_start_copy(rb_call *call, void *to, const void *from, size_t bytes);
rowbin_status rb_upload(rb_call *call, void *to, size_t bytes, rb_piece_handler *fill, void *job);

RB_END_C

// What the CUDA build keeps for an open device.
#pragma once

#include <pthread.h>

#include "kernels/device/launch.cuh"

struct rb_cuda {
    size_t total_bytes;
    cudaMemPool_t scratch_pool; // null if the GPU has no pools, or the host an allocator
    pthread_mutex_t ring_lock;  // one transfer at a time: it fills the bus by itself
    struct Ring *ring;          // made by the first large transfer
    cudaStream_t side_stream;   // for rb_copy_at_mark
};

void rb_ring_destroy(struct Ring *ring);

// Both need the device current.
rowbin_status rb_find_scratch_pool(rb_device *device, rowbin_error *error);
void rb_trim_scratch_pool(const rb_device *device);

// CUDA works only in the process that first used it.
bool rb_cuda_forked();

// Makes a GPU current until rb_leave_gpu, which must follow a success. While any stream captures a
// graph, allocating, freeing or waiting would spoil the capture unless the thread is in relaxed
// mode, and hosts do load, ingest and free at such times. So this sets that too.
cudaError_t rb_visit_gpu(int ordinal, rb_visit *visit);
void rb_leave_gpu(rb_visit visit);

// The same for a scope outside a call.
struct OnGpu {
    rb_visit visit;
    const cudaError_t result;

    explicit OnGpu(int ordinal) : result(rb_visit_gpu(ordinal, &visit)) {}
    ~OnGpu() {
        if (result == cudaSuccess) {
            rb_leave_gpu(visit);
        }
    }
};

// For releasing. Errors are dropped: at exit the runtime may be gone, and the memory with it.
template <class Action> void if_alive(rowbin_device memory, Action action) {
    if (!rb_cuda_forked()) {
        if (OnGpu gpu(memory.id); gpu.result == cudaSuccess) {
            action();
        }
    }
}

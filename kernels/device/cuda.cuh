// What the CUDA build keeps for an open device.
#pragma once

#include <pthread.h>

#include "kernels/device/launch.cuh"

struct rb_cuda {
    size_t total_bytes;
    cudaMemPool_t scratch_pool;
    pthread_mutex_t ring_lock; // one transfer at a time: it fills the bus by itself
    struct Ring *ring;         // made by the first large transfer
};

void rb_ring_destroy(struct Ring *ring);

// While any stream captures a graph, allocating, freeing or waiting would spoil the capture unless
// the thread is in relaxed mode. Hosts do load, ingest and free at such times. Returns the old
// mode.
inline int exchange_capture_mode(int wanted = cudaStreamCaptureModeRelaxed) {
    auto mode = static_cast<cudaStreamCaptureMode>(wanted);
    cudaThreadExchangeStreamCaptureMode(&mode);
    return mode;
}

// Relaxed mode for work outside a call, which has it already.
struct OutsideCapture {
    const int callers_mode = exchange_capture_mode();
    ~OutsideCapture() { exchange_capture_mode(callers_mode); }
};

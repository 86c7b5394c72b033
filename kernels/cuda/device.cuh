// What the CUDA build keeps for an open device.
#pragma once

#include <pthread.h>

#include "kernels/cuda/launch.cuh"

struct rb_cuda {
    cudaMemPool_t scratch_pool;
    pthread_mutex_t ring_lock; // one transfer at a time: it fills the bus by itself
    struct Ring *ring;         // made by the first large transfer
};

void rb_ring_destroy(struct Ring *ring);

// A GPU's memory.
#include <stdlib.h>
#include <string.h>

#include "kernels/device/cuda.cuh"
#include "kernels/device/device.h"

namespace {

// Our own pool, which keeps its memory between calls and leaves the host's settings alone.
cudaError_t create_scratch_pool(int ordinal, cudaMemPool_t *pool) {
    cudaMemPoolProps properties = {};
    properties.allocType = cudaMemAllocationTypePinned;
    properties.location = {cudaMemLocationTypeDevice, ordinal};
    uint64_t keep = UINT64_MAX;
    cudaError_t result = cudaMemPoolCreate(pool, &properties);
    return result != cudaSuccess
               ? result
               : cudaMemPoolSetAttribute(*pool, cudaMemPoolAttrReleaseThreshold, &keep);
}

// A GPU's contexts share one pool, which is never destroyed: destroying pools while other threads
// wait on streams can deadlock the driver.
rowbin_status find_shared_pool(int ordinal, cudaMemPool_t *pool, rowbin_error *error) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static cudaMemPool_t pools[256];
    RB_REQUIRE_WITHIN(error, "GPUs", ordinal + 1, int{RB_COUNT(pools)});
    pthread_mutex_lock(&lock);
    cudaError_t result =
        pools[ordinal] ? cudaSuccess : create_scratch_pool(ordinal, &pools[ordinal]);
    *pool = pools[ordinal];
    pthread_mutex_unlock(&lock);
    return rb_cuda_status(result, __func__, error);
}

rowbin_status allocation_status(rb_call *call, cudaError_t result, size_t bytes) {
    if (result != cudaErrorMemoryAllocation) {
        return rb_cuda_status(result, "allocating", call->error);
    }
    cudaGetLastError();
    return RB_FAIL(call->error, ROWBIN_OUT_OF_MEMORY, "out of memory on GPU %d for %zu bytes",
                   call->device->memory.id, bytes);
}

// ROWBIN_NO_POOL=1 lets a GPU stand in for one that has none, such as a vGPU.
cudaError_t ask_about_pools(int ordinal, int *has_pools) {
    const char *setting = secure_getenv("ROWBIN_NO_POOL");
    *has_pools = false;
    return setting && strcmp(setting, "1") == 0
               ? cudaSuccess
               : cudaDeviceGetAttribute(has_pools, cudaDevAttrMemoryPoolsSupported, ordinal);
}

// cudaDeviceSynchronize would spoil any capture in progress. Freeing waits as long, and does not.
void wait_for_gpu() {
    if (void *token; cudaMalloc(&token, 1) == cudaSuccess) {
        cudaFree(token);
    } else {
        cudaGetLastError();
        cudaDeviceSynchronize();
    }
}

// Such memory is freed when the call ends, so no graph may refer to it.
rowbin_status borrow_without_pool(rb_call *call, size_t bytes, void **data) {
    cudaStreamCaptureStatus capture;
    RB_CUDA(call, cudaStreamIsCapturing(stream_of(call), &capture));
    RB_REQUIRE_AS(ROWBIN_WRONG_STATE, call->error, capture == cudaStreamCaptureStatusNone,
                  "the stream is capturing a CUDA graph, but GPU %d has no memory pools: give the "
                  "call its scratch, or the context an allocator",
                  call->device->memory.id);
    return rb_device_allocate(call, bytes, data);
}

} // namespace

rowbin_status rb_find_scratch_pool(rb_device *device, rowbin_error *error) {
    int has_pools;
    RB_TRY(rb_cuda_status(ask_about_pools(device->memory.id, &has_pools), __func__, error));
    return has_pools && !device->allocator.allocate
               ? find_shared_pool(device->memory.id, &device->cuda->scratch_pool, error)
               : ROWBIN_OK;
}

void rb_trim_scratch_pool(const rb_device *device) {
    if (device->cuda->scratch_pool) {
        cudaMemPoolTrimTo(device->cuda->scratch_pool, 0);
    }
}

rowbin_status rb_device_allocate(rb_call *call, size_t bytes, void **data) {
    cudaError_t result = cudaMalloc(data, bytes ? bytes : 1);
    if (result == cudaErrorMemoryAllocation) {
        cudaGetLastError();
        rb_trim_scratch_pool(call->device);
        result = cudaMalloc(data, bytes ? bytes : 1);
    }
    return allocation_status(call, result, bytes);
}

void rb_device_free(rowbin_device memory, void *data) {
    if_alive(memory, [=] { cudaFree(data); });
}

void rb_device_when_idle(rowbin_device memory, void (*action)(void *), void *argument) {
    if_alive(memory, [=] {
        wait_for_gpu();
        action(argument);
    });
}

rowbin_status rb_device_borrow(rb_call *call, size_t bytes, void **data) {
    const rb_cuda *cuda = call->device->cuda;
    if (!cuda->scratch_pool) {
        return borrow_without_pool(call, bytes, data);
    }
    // The pool would take all the memory there is, for seconds, before it gave up.
    cudaError_t result =
        bytes > cuda->total_bytes
            ? cudaErrorMemoryAllocation
            : cudaMallocFromPoolAsync(data, bytes ? bytes : 1, cuda->scratch_pool, stream_of(call));
    return allocation_status(call, result, bytes);
}

void rb_device_give_back(rb_call *call, void *data) {
    if (call->device->cuda->scratch_pool) {
        cudaFreeAsync(data, stream_of(call));
    } else {
        cudaFree(data);
    }
}

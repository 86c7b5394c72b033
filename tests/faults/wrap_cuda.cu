// CUDA's resources, and a pretended second GPU that every caller has current.
#include <string.h>

extern "C" {
#include "tests/faults/injector.h"
#include "tests/workload/ensure.h"
}

namespace {

template <typename Request> cudaError_t acquire(resource kind, Request request) {
    cudaError_t result = refuse(kind) ? cudaErrorMemoryAllocation : request();
    count(kind, result == cudaSuccess);
    return result;
}

cudaError_t released(resource kind, const void *handle, cudaError_t result) {
    count(kind, -(handle && result == cudaSuccess));
    return result;
}

constexpr int PRETENDED_DEVICE = 7;
thread_local int current_device = PRETENDED_DEVICE;

int (*set_context)(void *context);

int return_to_caller(void *context) {
    current_device = PRETENDED_DEVICE;
    return set_context(context);
}

// What is made while the pretended device is current would be on the wrong GPU.
template <typename Request> cudaError_t acquire_on_device(resource kind, Request request) {
    return current_device == PRETENDED_DEVICE ? cudaErrorInvalidDevice : acquire(kind, request);
}

} // namespace

extern "C" {

bool has_callers_device() { return current_device == PRETENDED_DEVICE; }

void select_callers_device() { current_device = PRETENDED_DEVICE; }

cudaError_t __wrap_cudaGetDevice(int *device) {
    *device = current_device;
    return cudaSuccess;
}

// This and the next would create a context on the caller's GPU, which it may never have used.
cudaError_t __wrap_cudaSetDevice(int device) {
    ENSURE(device != PRETENDED_DEVICE, "selected the caller's GPU");
    current_device = device;
    return cudaSetDevice(device);
}

cudaError_t __wrap_cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode *mode) {
    ENSURE(current_device != PRETENDED_DEVICE, "set the capture mode on the caller's GPU");
    return cudaThreadExchangeStreamCaptureMode(mode);
}

cudaError_t __wrap_cudaGetDriverEntryPointByVersion(const char *name, void **function,
                                                    unsigned version, unsigned long long flags,
                                                    cudaDriverEntryPointQueryResult *found) {
    cudaError_t result = cudaGetDriverEntryPointByVersion(name, function, version, flags, found);
    if (strcmp(name, "cuCtxSetCurrent") == 0) {
        set_context = reinterpret_cast<decltype(set_context)>(*function);
        *function = reinterpret_cast<void *>(return_to_caller);
    }
    return result;
}

void *take_device_memory(size_t bytes) {
    ENSURE(!has_callers_device(), "asked the allocator with the caller's GPU current");
    void *memory;
    return cudaMalloc(&memory, bytes) == cudaSuccess ? memory : nullptr;
}

void free_device_memory(void *memory) {
    ENSURE(!has_callers_device(), "freed a block with the caller's GPU current");
    cudaFree(memory);
}

// One byte is how the product waits for the GPU.
cudaError_t __wrap_cudaMalloc(void **data, size_t bytes) {
    ENSURE(!must_use_allocator || bytes == 1, "took %zu bytes behind the allocator's back", bytes);
    return acquire_on_device(DEVICE_MEMORY, [=] { return cudaMalloc(data, bytes); });
}

cudaError_t __wrap_cudaFree(void *data) { return released(DEVICE_MEMORY, data, cudaFree(data)); }

cudaError_t __wrap_cudaMallocFromPoolAsync(void **data, size_t bytes, cudaMemPool_t pool,
                                           cudaStream_t stream) {
    ENSURE(!must_use_allocator, "took %zu bytes of a pool behind the allocator's back", bytes);
    return acquire_on_device(DEVICE_MEMORY,
                             [=] { return cudaMallocFromPoolAsync(data, bytes, pool, stream); });
}

cudaError_t __wrap_cudaFreeAsync(void *data, cudaStream_t stream) {
    return released(DEVICE_MEMORY, data, cudaFreeAsync(data, stream));
}

cudaError_t __wrap_cudaHostAlloc(void **data, size_t bytes, unsigned flags) {
    return acquire_on_device(PINNED_MEMORY, [=] { return cudaHostAlloc(data, bytes, flags); });
}

cudaError_t __wrap_cudaFreeHost(void *data) {
    return released(PINNED_MEMORY, data, cudaFreeHost(data));
}

// Not counted, since a pool lasts as long as the process.
cudaError_t __wrap_cudaMemPoolCreate(cudaMemPool_t *pool, const cudaMemPoolProps *properties) {
    return refuse(CUDA_HANDLE) ? cudaErrorMemoryAllocation : cudaMemPoolCreate(pool, properties);
}

cudaError_t __wrap_cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned flags) {
    return acquire_on_device(CUDA_HANDLE, [=] { return cudaStreamCreateWithFlags(stream, flags); });
}

cudaError_t __wrap_cudaStreamDestroy(cudaStream_t stream) {
    return released(CUDA_HANDLE, stream, cudaStreamDestroy(stream));
}

cudaError_t __wrap_cudaEventCreateWithFlags(cudaEvent_t *event, unsigned flags) {
    return acquire_on_device(CUDA_HANDLE, [=] { return cudaEventCreateWithFlags(event, flags); });
}

cudaError_t __wrap_cudaEventDestroy(cudaEvent_t event) {
    return released(CUDA_HANDLE, event, cudaEventDestroy(event));
}
}

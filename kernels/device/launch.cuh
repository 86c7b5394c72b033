// What every CUDA file needs to launch a kernel and to report that it could not.
#pragma once

#include <cuda_runtime.h>

#include "kernels/call/call.h"

constexpr int WARP = 32;
constexpr unsigned ALL_LANES = 0xffffffff;

// Describes a failure, and clears it so that the next call starts clean.
rowbin_status rb_cuda_status(cudaError_t result, const char *what, rowbin_error *error);

#define RB_CUDA(call, expression) RB_TRY(rb_cuda_status(expression, __func__, (call)->error))

inline cudaStream_t stream_of(const rb_call *call) {
    return static_cast<cudaStream_t>(call->stream);
}

struct Grid {
    int64_t blocks; // none means that there is nothing to do
    int threads;
    size_t shared_bytes = 0;
    bool starts_early = false;
};

// For a chain of short kernels: this one is set up while the one before it still runs, if the GPU
// can. The first thing that it does must be await_turn.
inline Grid early(Grid grid) {
    grid.starts_early = true;
    return grid;
}

__device__ inline void await_turn() {
#if __CUDA_ARCH__ >= 900
    cudaGridDependencySynchronize();
    cudaTriggerProgrammaticLaunchCompletion();
#endif
}

// One thread an item, up to a few waves of the device. The kernel must loop with grid_stride().
inline Grid grid_for(const rb_call *call, int64_t items, int threads = 256) {
    int64_t most = int64_t{call->device->multiprocessors} * (16384 / threads);
    return {rb_min(rb_ceil_div(items, threads), most), threads};
}

__device__ inline int64_t grid_thread() { return int64_t{blockIdx.x} * blockDim.x + threadIdx.x; }
__device__ inline int64_t grid_stride() { return int64_t{gridDim.x} * blockDim.x; }
__device__ inline int lane_id() { return threadIdx.x % WARP; }

template <class... Parameters, class... Arguments>
rowbin_status launch(rb_call *call, void (*kernel)(Parameters...), Grid grid,
                     Arguments... arguments) {
    if (grid.blocks == 0) {
        return ROWBIN_OK;
    }
    if (grid.shared_bytes > 32 * 1024) {
        // Always the most, so that threads which launch one kernel cannot undo each other's limit.
        cudaFuncAttributes attributes;
        RB_CUDA(call, cudaFuncGetAttributes(&attributes, kernel));
        int most = call->device->shared_bytes - static_cast<int>(attributes.sharedSizeBytes);
        RB_CUDA(call,
                cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, most));
    }
    cudaLaunchConfig_t config = {};
    config.gridDim = static_cast<unsigned>(grid.blocks);
    config.blockDim = grid.threads;
    config.dynamicSmemBytes = grid.shared_bytes;
    config.stream = stream_of(call);
    cudaLaunchAttribute overlap = {};
    overlap.id = cudaLaunchAttributeProgrammaticStreamSerialization;
    overlap.val.programmaticStreamSerializationAllowed = 1;
    config.attrs = &overlap;
    config.numAttrs = grid.starts_early && call->device->starts_kernels_early;
    RB_CUDA(call, cudaLaunchKernelEx(&config, kernel, arguments...));
    return ROWBIN_OK;
}

// A CUB algorithm is given as (void *workspace, size_t &bytes). If asking fails, so will running.
template <class Algorithm> size_t cub_bytes(Algorithm algorithm) {
    size_t bytes = 0;
    algorithm(nullptr, bytes);
    return bytes;
}

// `workspace` has cub_bytes. An ingest call leaves it out, and gets one from the pool.
template <class Algorithm>
rowbin_status run_cub(rb_call *call, Algorithm algorithm, void *workspace = nullptr) {
    size_t bytes = cub_bytes(algorithm);
    RB_TRY(workspace ? ROWBIN_OK : rb_scratch(call, bytes, &workspace));
    RB_CUDA(call, algorithm(workspace, bytes));
    return ROWBIN_OK;
}

// A histogram's default bound.
#include "kernels/histogram/histogram.h"

#include "kernels/device/launch.cuh"

namespace {

__global__ void clear_bound(float *bound, int64_t stride) { bound[threadIdx.x * stride] = 0; }

// The block's size is a multiple of the channels, so that each thread keeps to one.
__global__ void raise_bound(rb_matrix values, float *bound, int64_t stride, rb_fault *fault) {
    __shared__ uint32_t largest[ROWBIN_MAX_CHANNELS];
    const int channels = static_cast<int>(values.columns), channel = threadIdx.x % channels;
    if (threadIdx.x < channels) {
        largest[channel] = 0;
    }
    __syncthreads();
    uint32_t bits = 0;
    const int64_t step = grid_stride() / channels;
    for (int64_t row = grid_thread() / channels; row < values.rows; row += step) {
        bits = max(bits, rb_magnitude_bits(values, row, channel, fault));
    }
    atomicMax(&largest[channel], bits);
    __syncthreads();
    if (threadIdx.x < channels) {
        atomicMax(reinterpret_cast<uint32_t *>(bound + channel * stride), largest[channel]);
    }
}

} // namespace

rowbin_status rb_find_bound(rb_call *call, rb_matrix values, float *bound, int64_t stride,
                            rb_fault *fault) {
    const int channels = static_cast<int>(values.columns);
    RB_TRY(launch(call, clear_bound, {1, channels}, bound, stride));
    Grid grid = grid_for(call, rb_ceil_div(values.rows * channels, 16), 512 / channels * channels);
    return launch(call, raise_bound, grid, values, bound, stride, fault);
}

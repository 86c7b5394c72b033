// From the caller's gradients and rows to the root. A block's size is a multiple of the channels,
// so that each thread keeps to one.
#include "kernels/grow/cuda.cuh"
#include "kernels/grow/root.h"

namespace {

constexpr int THREADS = 256;
static_assert(THREADS >= ROWBIN_MAX_CHANNELS);

__global__ void pack_gradients(const __grid_constant__ rb_growth g) {
    __shared__ uint32_t largest[THREADS]; // the bits of magnitudes, which order as those do
    await_turn();
    for (int64_t feature = grid_thread(); feature < g.splitter.features; feature += grid_stride()) {
        rb_admit_feature(&g, feature);
    }
    const int channels = g.histogram.channels, channel = threadIdx.x % channels;
    const int64_t rows = g.gradients.rows, step = grid_stride() / channels;
    uint32_t bits = 0;
    for (int64_t first = grid_thread() / channels; first < rows; first += AT_ONCE * step) {
        float values[AT_ONCE];
#pragma unroll
        for (int i = 0; i < AT_ONCE; i++) {
            values[i] = rb_given_value(&g, rb_min(first + i * step, rows - 1), channel);
        }
#pragma unroll
        for (int i = 0; i < AT_ONCE; i++) {
            if (const int64_t row = first + i * step; row < rows) {
                rb_pack_value(&g, row, channel, values[i]);
                bits = max(bits, rb_is_finite(values[i]) ? rb_float_bits(fabsf(values[i])) : 0);
            }
        }
    }
    largest[threadIdx.x] = bits;
    __syncthreads();
    if (g.default_bound && threadIdx.x < channels) {
        for (int other = threadIdx.x + channels; other < blockDim.x; other += channels) {
            bits = max(bits, largest[other]);
        }
        atomicMax(reinterpret_cast<uint32_t *>(g.default_bound + channel), bits);
    }
}

template <class Bud> __global__ void list_root(const __grid_constant__ rb_growth g) {
    __shared__ rb_sum sums[THREADS];
    await_turn();
    const rb_histogram &h = g.histogram;
    const rb_scale scale = rb_scale_of(&h, threadIdx.x % h.channels);
    const int64_t step = grid_stride() / h.channels;
    if (grid_thread() == 0) {
        rb_count_root(&g);
    }
    rb_sum sum = 0;
    for (int64_t first = grid_thread() / h.channels; first < g.rows.length;
         first += AT_ONCE * step) {
        int64_t rows[AT_ONCE];
        float values[AT_ONCE];
#pragma unroll
        for (int i = 0; i < AT_ONCE; i++) {
            rows[i] = rb_row_at(g.rows, rb_min(first + i * step, g.rows.length - 1), h.bins.rows,
                                h.fault);
            values[i] = g.values[rows[i] * h.channels + scale.channel];
        }
#pragma unroll
        for (int i = 0; i < AT_ONCE; i++) {
            if (const int64_t position = first + i * step; position < g.rows.length) {
                rb_check_value(&h, scale, rows[i], values[i]);
                sum += rb_in_quanta(scale, values[i]);
                if (scale.channel == 0) {
                    static_cast<Bud *>(Routing(g).resting)[position] = 0;
                }
                if (scale.channel == 0 && g.rows.data) {
                    g.lists[position] = static_cast<int32_t>(rows[i]);
                }
            }
        }
    }
    sums[threadIdx.x] = sum;
    __syncthreads();
    if (threadIdx.x < h.channels) {
        for (int other = threadIdx.x + h.channels; other < blockDim.x; other += h.channels) {
            sum += sums[other];
        }
        atomicAdd(g.root + scale.channel, sum);
    }
}

rowbin_status launch_on_values(rb_call *call, void (*kernel)(rb_growth), int64_t rows,
                               const rb_growth *g) {
    const int channels = g->histogram.channels;
    return launch_counters(call, kernel, rows * channels, THREADS / channels * channels, g);
}

} // namespace

rowbin_status rb_pack_gradients(rb_call *call, const rb_growth *g) {
    return launch_on_values(call, pack_gradients, rb_max(g->gradients.rows, g->splitter.features),
                            g);
}

rowbin_status rb_list_root(rb_call *call, const rb_growth *g) {
    return with_bud_type(g, [&](auto bud) {
        return launch_on_values(call, list_root<decltype(bud)>, g->rows.length, g);
    });
}

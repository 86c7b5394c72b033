// Transfers between pageable memory and the GPU.
//
// cudaMemcpy stages pageable memory on one thread, at a fraction of the bus's speed. Here several
// threads each own a lane: two pinned buffers and a stream. A lane fills one buffer while the
// other is on the bus.
#include <stdlib.h>
#include <string.h>

#include "kernels/device/cuda.cuh"
#include "kernels/device/device.h"

constexpr int MAX_LANES = 16;
constexpr size_t PIECE_BYTES = size_t{2} << 20;
constexpr size_t STRETCH_BYTES = size_t{1} << 30;
constexpr size_t DIRECT_BYTES = size_t{1} << 20; // up to here, waking threads gains nothing

struct Ring {
    char *pinned;
    int lane_count;
    struct Lane {
        cudaStream_t stream;
        cudaEvent_t moved[2];
        char *buffers[2];
    } lanes[MAX_LANES];
};

void rb_ring_destroy(Ring *ring) {
    if (!ring) {
        return;
    }
    for (Ring::Lane &lane : ring->lanes) {
        for (cudaEvent_t event : lane.moved) {
            if (event) {
                cudaEventDestroy(event);
            }
        }
        if (lane.stream) {
            cudaStreamDestroy(lane.stream);
        }
    }
    cudaFreeHost(ring->pinned);
    free(ring);
}

namespace {

rowbin_status build_ring(rb_call *call, Ring *ring) {
    ring->lane_count = static_cast<int>(rb_min(rb_pool_threads(call->device->pool), MAX_LANES));
    RB_CUDA(call, cudaMallocHost(&ring->pinned, 2 * PIECE_BYTES * ring->lane_count));
    for (int i = 0; i < ring->lane_count; i++) {
        Ring::Lane &lane = ring->lanes[i];
        RB_CUDA(call, cudaStreamCreateWithFlags(&lane.stream, cudaStreamNonBlocking));
        for (int side = 0; side < 2; side++) {
            lane.buffers[side] = ring->pinned + (2 * i + side) * PIECE_BYTES;
            RB_CUDA(call, cudaEventCreateWithFlags(&lane.moved[side], cudaEventDisableTiming));
        }
    }
    return ROWBIN_OK;
}

rowbin_status ensure_ring(rb_call *call, Ring **kept) {
    if (*kept) {
        return ROWBIN_OK;
    }
    Ring *ring = static_cast<Ring *>(calloc(1, sizeof(Ring)));
    RB_REQUIRE_ALLOCATED(call->error, ring, sizeof(Ring));
    rowbin_status status = build_ring(call, ring);
    if (status == ROWBIN_OK) {
        *kept = ring;
    } else {
        rb_ring_destroy(ring);
    }
    return status;
}

struct Transfer {
    cudaMemcpyKind direction;
    char *device_data;
    size_t bytes;
    rb_piece_handler *handle;
    void *job;
    int ordinal = 0;
    Ring *ring = nullptr;
    size_t handed_out = 0;
    cudaError_t result = cudaSuccess;

    struct Piece {
        size_t offset, bytes; // no bytes: the transfer has no more pieces
    };

    Piece next_piece() {
        size_t offset = __atomic_fetch_add(&handed_out, PIECE_BYTES, __ATOMIC_RELAXED);
        return {offset, offset < bytes ? min(PIECE_BYTES, bytes - offset) : 0};
    }

    void check(cudaError_t step) {
        if (step != cudaSuccess) {
            __atomic_store(&result, &step, __ATOMIC_RELAXED);
        }
    }

    void move(Ring::Lane &lane, int side, Piece piece) {
        char *host = lane.buffers[side], *device = device_data + piece.offset;
        bool up = direction == cudaMemcpyHostToDevice;
        check(cudaMemcpyAsync(up ? device : host, up ? host : device, piece.bytes, direction,
                              lane.stream));
        check(cudaEventRecord(lane.moved[side], lane.stream));
    }

    void upload(Ring::Lane &lane) {
        int side = 0;
        for (Piece piece = next_piece(); piece.bytes; piece = next_piece(), side ^= 1) {
            check(cudaEventSynchronize(lane.moved[side]));
            handle(job, lane.buffers[side], piece.offset, piece.bytes);
            move(lane, side, piece);
        }
    }

    void download(Ring::Lane &lane) {
        Piece arriving = {};
        for (int side = 0;; side ^= 1) {
            Piece ordered = next_piece();
            if (ordered.bytes) {
                move(lane, side, ordered);
            }
            if (arriving.bytes) {
                check(cudaEventSynchronize(lane.moved[side ^ 1]));
                handle(job, lane.buffers[side ^ 1], arriving.offset, arriving.bytes);
            }
            if (!ordered.bytes) {
                return;
            }
            arriving = ordered;
        }
    }
};

void run_lane(void *job, int64_t lane_number, int64_t, int) {
    Transfer *transfer = static_cast<Transfer *>(job);
    Ring::Lane &lane = transfer->ring->lanes[lane_number];
    OnGpu gpu(transfer->ordinal);
    transfer->check(gpu.result);
    if (transfer->direction == cudaMemcpyHostToDevice) {
        transfer->upload(lane);
    } else {
        transfer->download(lane);
    }
    transfer->check(cudaStreamSynchronize(lane.stream));
}

rowbin_status run_stretch(rb_call *call, Transfer transfer) {
    RB_TRY(rb_synchronize(call));
    rb_cuda *cuda = call->device->cuda;
    pthread_mutex_lock(&cuda->ring_lock);
    rowbin_status status = ensure_ring(call, &cuda->ring);
    if (status == ROWBIN_OK) {
        transfer.ordinal = call->device->memory.id;
        transfer.ring = cuda->ring;
        int64_t lanes = rb_min(cuda->ring->lane_count,
                               rb_ceil_div(transfer.bytes - transfer.handed_out, PIECE_BYTES));
        // Unwatched, since the host's callback might want the ring too.
        status = rb_pool_run(call->device->pool, nullptr, lanes, 1, run_lane, &transfer);
    }
    pthread_mutex_unlock(&cuda->ring_lock);
    RB_TRY(status);
    return rb_cuda_status(transfer.result, "a transfer", call->error);
}

// The call can be cancelled between stretches.
rowbin_status run_through_ring(rb_call *call, Transfer transfer) {
    for (const size_t total = transfer.bytes; transfer.handed_out < total;
         transfer.handed_out = transfer.bytes) {
        transfer.bytes = min(total, transfer.handed_out + STRETCH_BYTES);
        RB_TRY(run_stretch(call, transfer));
    }
    return ROWBIN_OK;
}

rowbin_status copy_directly(rb_call *call, void *to, const void *from, size_t bytes) {
    RB_TRY(rb_synchronize(call));
    if (bytes > 0) {
        RB_CUDA(call, cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream_of(call)));
        RB_CUDA(call, cudaStreamSynchronize(stream_of(call)));
    }
    return ROWBIN_OK;
}

void read_from(void *source, void *piece, size_t offset, size_t bytes) {
    memcpy(piece, static_cast<const char *>(source) + offset, bytes);
}

void write_to(void *target, void *piece, size_t offset, size_t bytes) {
    memcpy(static_cast<char *>(target) + offset, piece, bytes);
}

} // namespace

rowbin_status rb_upload(rb_call *call, void *to, size_t bytes, rb_piece_handler *fill, void *job) {
    if (bytes > DIRECT_BYTES) {
        return run_through_ring(
            call, {cudaMemcpyHostToDevice, static_cast<char *>(to), bytes, fill, job});
    }
    char *piece;
    RB_TRY(RB_HOST_SCRATCH(call, bytes, &piece));
    if (bytes > 0) {
        fill(job, piece, 0, bytes);
    }
    return copy_directly(call, to, piece, bytes);
}

rowbin_status rb_download(rb_call *call, const void *from, size_t bytes, rb_piece_handler *read,
                          void *job) {
    if (bytes > DIRECT_BYTES) {
        char *source = static_cast<char *>(const_cast<void *>(from));
        return run_through_ring(call, {cudaMemcpyDeviceToHost, source, bytes, read, job});
    }
    char *piece;
    RB_TRY(RB_HOST_SCRATCH(call, bytes, &piece));
    RB_TRY(copy_directly(call, piece, from, bytes));
    if (bytes > 0) {
        read(job, piece, 0, bytes);
    }
    return ROWBIN_OK;
}

rowbin_status rb_copy(rb_call *call, void *to, const void *from, size_t bytes) {
    if (bytes > DIRECT_BYTES) {
        cudaPointerAttributes target, source;
        RB_CUDA(call, cudaPointerGetAttributes(&target, to));
        RB_CUDA(call, cudaPointerGetAttributes(&source, from));
        if (source.type == cudaMemoryTypeUnregistered && target.type == cudaMemoryTypeDevice) {
            return rb_upload(call, to, bytes, read_from, const_cast<void *>(from));
        }
        if (source.type == cudaMemoryTypeDevice && target.type == cudaMemoryTypeUnregistered) {
            return rb_download(call, from, bytes, write_to, to);
        }
    }
    return copy_directly(call, to, from, bytes);
}

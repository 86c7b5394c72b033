// Transfers between pageable memory and the GPU.
//
// cudaMemcpy stages pageable memory on one thread, at a fraction of the bus's speed. Here a
// transfer goes through a ring of pinned slabs. All threads work on one slab, a piece each, while
// the slabs before it are on the bus. So the bus starts soon, and gets few and large copies.
#include <sched.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/device/cuda.cuh"
#include "kernels/device/device.h"

constexpr int SLOTS = 8, MOST_WORKERS = 16;
constexpr size_t SLAB_BYTES = size_t{4} << 20, PIECE_BYTES = SLAB_BYTES / MOST_WORKERS;
constexpr size_t STRETCH_BYTES = size_t{1} << 30;
constexpr size_t DIRECT_BYTES = size_t{1} << 20; // up to here, the ring gains nothing
constexpr size_t SMALL_PIECE_BYTES = size_t{32} << 10;

struct Ring {
    char *pinned;
    cudaStream_t stream;
    cudaEvent_t handover;     // between that stream and a call's
    cudaEvent_t moved[SLOTS]; // each slot's latest copy
    int64_t next_slot;
};

void rb_ring_destroy(Ring *ring) {
    if (!ring) {
        return;
    }
    for (cudaEvent_t event : ring->moved) {
        if (event) {
            cudaEventDestroy(event);
        }
    }
    if (ring->handover) {
        cudaEventDestroy(ring->handover);
    }
    if (ring->stream) {
        cudaStreamDestroy(ring->stream);
    }
    cudaFreeHost(ring->pinned);
    free(ring);
}

namespace {

rowbin_status build_ring(rb_call *call, Ring *ring) {
    RB_CUDA(call, cudaMallocHost(&ring->pinned, SLOTS * SLAB_BYTES));
    RB_CUDA(call, cudaStreamCreateWithFlags(&ring->stream, cudaStreamNonBlocking));
    RB_CUDA(call, cudaEventCreateWithFlags(&ring->handover, cudaEventDisableTiming));
    for (cudaEvent_t &event : ring->moved) {
        RB_CUDA(call, cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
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
    rb_piece_handler *handle;
    void *job;
};

// A part of a transfer, from `begin` on. Its own offsets count from there.
struct Stretch : Transfer {
    size_t begin, bytes;
    int ordinal;
    Ring *ring;
    size_t handed_out = 0;
    cudaError_t result = cudaSuccess;
    // A slot takes every SLOTS-th slab, and two steps with each. Whoever has the slab's first piece
    // opens it, once the slot's copy is done. Whoever finishes last orders the slot's next copy.
    struct alignas(64) Progress {
        size_t steps, unhandled;
    } progress[SLOTS] = {};

    bool is_upload() const { return direction == cudaMemcpyHostToDevice; }
    int slot_of(size_t slab) const { return (ring->next_slot + slab) % SLOTS; }
    char *buffer_of(size_t slab) const { return ring->pinned + slot_of(slab) * SLAB_BYTES; }
    size_t slabs() const { return rb_ceil_div(bytes, SLAB_BYTES); }
    size_t bytes_of(size_t slab) const { return min(SLAB_BYTES, bytes - slab * SLAB_BYTES); }

    void check(cudaError_t step) {
        if (step != cudaSuccess) {
            __atomic_store(&result, &step, __ATOMIC_RELAXED);
        }
    }

    void order_copy(size_t slab) {
        if (slab < slabs()) {
            char *host = buffer_of(slab), *device = device_data + begin + slab * SLAB_BYTES;
            check(cudaMemcpyAsync(is_upload() ? device : host, is_upload() ? host : device,
                                  bytes_of(slab), direction, ring->stream));
            check(cudaEventRecord(ring->moved[slot_of(slab)], ring->stream));
        }
    }

    // A wait is shorter than waking a thread would be.
    static void await(const Progress &slot, size_t steps) {
        while (__atomic_load_n(&slot.steps, __ATOMIC_ACQUIRE) < steps) {
            sched_yield();
        }
    }

    void handle_piece(size_t offset) {
        const size_t slab = offset / SLAB_BYTES, steps = slab / SLOTS * 2;
        const size_t within = offset % SLAB_BYTES, length = min(PIECE_BYTES, bytes - offset);
        Progress &slot = progress[slot_of(slab)];
        if (within == 0) {
            await(slot, steps);
            check(cudaEventSynchronize(ring->moved[slot_of(slab)]));
            slot.unhandled = bytes_of(slab);
            __atomic_store_n(&slot.steps, steps + 1, __ATOMIC_RELEASE);
        }
        await(slot, steps + 1);
        handle(job, buffer_of(slab) + within, begin + offset, length);
        if (__atomic_sub_fetch(&slot.unhandled, length, __ATOMIC_ACQ_REL) == 0) {
            order_copy(is_upload() ? slab : slab + SLOTS);
            __atomic_store_n(&slot.steps, steps + 2, __ATOMIC_RELEASE);
        }
    }

    void work() {
        OnGpu gpu(ordinal);
        check(gpu.result);
        for (size_t offset;
             (offset = __atomic_fetch_add(&handed_out, PIECE_BYTES, __ATOMIC_RELAXED)) < bytes;) {
            handle_piece(offset);
        }
    }

    void hand_over(cudaStream_t from, cudaStream_t to) {
        check(cudaEventRecord(ring->handover, from));
        check(cudaStreamWaitEvent(to, ring->handover));
    }

    rowbin_status run(rb_call *call) {
        hand_over(stream_of(call), ring->stream);
        for (size_t slab = 0; !is_upload() && slab < SLOTS; slab++) {
            order_copy(slab);
        }
        // Unwatched, since the host's callback might want the ring too.
        rowbin_status status = rb_pool_run(
            call->device->pool, nullptr, rb_min(MOST_WORKERS, rb_ceil_div(bytes, PIECE_BYTES)), 1,
            [](void *self, int64_t, int64_t, int) { static_cast<Stretch *>(self)->work(); }, this);
        hand_over(ring->stream, stream_of(call));
        ring->next_slot = slot_of(slabs());
        return status == ROWBIN_OK ? rb_cuda_status(result, "a transfer", call->error) : status;
    }
};

// The call can be cancelled between stretches.
rowbin_status run_through_ring(rb_call *call, Transfer transfer, size_t bytes) {
    rb_cuda *cuda = call->device->cuda;
    for (size_t begin = 0; begin < bytes; begin += STRETCH_BYTES) {
        RB_TRY(rb_check_stop(call));
        pthread_mutex_lock(&cuda->ring_lock);
        rowbin_status status = ensure_ring(call, &cuda->ring);
        if (status == ROWBIN_OK) {
            status = Stretch{transfer, begin, min(STRETCH_BYTES, bytes - begin),
                             call->device->memory.id, cuda->ring}
                         .run(call);
        }
        pthread_mutex_unlock(&cuda->ring_lock);
        RB_TRY(status);
    }
    return ROWBIN_OK;
}

rowbin_status copy_directly(rb_call *call, void *to, const void *from, size_t bytes) {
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
        return run_through_ring(call, {cudaMemcpyHostToDevice, static_cast<char *>(to), fill, job},
                                bytes);
    }
    const rb_held *mark = call->held;
    char *staged;
    RB_TRY(RB_HOST_SCRATCH(call, bytes, &staged));
    RB_TRY(rb_handle_pieces(call, staged, bytes, SMALL_PIECE_BYTES, fill, job));
    RB_TRY(copy_directly(call, to, staged, bytes));
    rb_call_release_to(call, mark);
    return ROWBIN_OK;
}

rowbin_status rb_start_copy(rb_call *call, void *to, const void *from, size_t bytes) {
    if (bytes > DIRECT_BYTES) {
        cudaPointerAttributes target, source;
        RB_CUDA(call, cudaPointerGetAttributes(&target, to));
        RB_CUDA(call, cudaPointerGetAttributes(&source, from));
        if (source.type == cudaMemoryTypeUnregistered && target.type == cudaMemoryTypeDevice) {
            return rb_upload(call, to, bytes, read_from, const_cast<void *>(from));
        }
        if (source.type == cudaMemoryTypeDevice && target.type == cudaMemoryTypeUnregistered) {
            char *data = static_cast<char *>(const_cast<void *>(from));
            return run_through_ring(call, {cudaMemcpyDeviceToHost, data, write_to, to}, bytes);
        }
    }
    return copy_directly(call, to, from, bytes);
}

rowbin_status rb_copy(rb_call *call, void *to, const void *from, size_t bytes) {
    RB_TRY(rb_synchronize(call));
    RB_TRY(rb_start_copy(call, to, from, bytes));
    if (bytes > DIRECT_BYTES) {
        RB_CUDA(call, cudaStreamSynchronize(stream_of(call)));
    }
    return ROWBIN_OK;
}

rowbin_status rb_count_free_bytes(rb_call *call, int64_t *bytes) {
    size_t free_bytes, total_bytes;
    RB_CUDA(call, cudaMemGetInfo(&free_bytes, &total_bytes));
    *bytes = static_cast<int64_t>(free_bytes);
    return ROWBIN_OK;
}

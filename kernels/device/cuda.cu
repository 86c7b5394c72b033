// A GPU as a device: opening it, making it current, and waiting for it.
#include "kernels/device/device.h"

#include <cudaTypedefs.h>
#include <stdio.h>
#include <stdlib.h>

#include "kernels/device/cuda.cuh"

const char rb_backend_name[] = "cuda";

rowbin_status rb_cuda_status(cudaError_t result, const char *what, rowbin_error *error) {
    if (result == cudaSuccess) {
        return ROWBIN_OK;
    }
    cudaGetLastError();
    return RB_FAIL(
        error, result == cudaErrorMemoryAllocation ? ROWBIN_OUT_OF_MEMORY : ROWBIN_DEVICE_FAILURE,
        "CUDA failed in %s: %s (%s)", what, cudaGetErrorString(result), cudaGetErrorName(result));
}

bool rb_cuda_forked() {
    static int first_depth = -1;
    int unset = -1, depth = rb_fork_depth();
    return !__atomic_compare_exchange_n(&first_depth, &unset, depth, false, __ATOMIC_RELAXED,
                                        __ATOMIC_RELAXED) &&
           unset != depth;
}

namespace {

rowbin_status refuse_fork(rowbin_error *error) {
    RB_REQUIRE_AS(ROWBIN_WRONG_STATE, error, !rb_cuda_forked(),
                  "CUDA cannot be used in a process forked after its first use: start workers "
                  "with spawn, or use the CPU build");
    return ROWBIN_OK;
}

// The runtime's own ways to do these things would create a context, of about 0.5 GB, on whichever
// GPU is the default.
struct Driver {
    PFN_cuCtxGetCurrent_v4000 get_context;
    PFN_cuCtxSetCurrent_v4000 set_context;
    PFN_cuPointerGetAttributes_v7000 describe_pointer;
    cudaError_t result = cudaSuccess;

    Driver() {
        find("cuCtxGetCurrent", get_context);
        find("cuCtxSetCurrent", set_context);
        find("cuPointerGetAttributes", describe_pointer);
    }

    template <class Function> void find(const char *name, Function &function) {
        void *address = nullptr;
        cudaError_t asked =
            cudaGetDriverEntryPointByVersion(name, &address, 12000, cudaEnableDefault);
        function = reinterpret_cast<Function>(address);
        result = asked != cudaSuccess ? asked : address ? result : cudaErrorSymbolNotFound;
    }
};

const Driver &driver() {
    static const Driver found;
    return found;
}

int exchange_capture_mode(int wanted) {
    auto mode = static_cast<cudaStreamCaptureMode>(wanted);
    cudaThreadExchangeStreamCaptureMode(&mode);
    return mode;
}

rowbin_status find_gpu(int ordinal, rowbin_error *error) {
    int driver = 0, count = 0;
    cudaDriverGetVersion(&driver);
    RB_REQUIRE_AS(ROWBIN_UNSUPPORTED, error, driver != 0, "no NVIDIA driver is installed");
    cudaError_t result = cudaGetDeviceCount(&count);
    RB_REQUIRE_AS(ROWBIN_UNSUPPORTED, error, result == cudaSuccess,
                  "%s (the driver has CUDA %d.%d; this build uses %d.%d)",
                  cudaGetErrorString(result), driver / 1000, driver % 1000 / 10,
                  CUDART_VERSION / 1000, CUDART_VERSION % 1000 / 10);
    RB_REQUIRE(error, ordinal < count, "device is %d, but the visible GPUs are 0 to %d", ordinal,
               count - 1);
    return ROWBIN_OK;
}

// ROWBIN_SHARED_BYTES lets a GPU stand in for one with less shared memory.
rowbin_status cap_shared_memory(rb_device *device, rowbin_error *error) {
    constexpr long LEAST = 64 << 10; // of any GPU that CUDA supports
    const char *setting = secure_getenv("ROWBIN_SHARED_BYTES");
    if (setting && *setting) {
        char *end;
        long cap = strtol(setting, &end, 10);
        RB_REQUIRE(error, !*end && cap >= LEAST,
                   "ROWBIN_SHARED_BYTES is \"%s\", but must be a number from %ld up", setting,
                   LEAST);
        device->shared_bytes = static_cast<int>(rb_min(cap, device->shared_bytes));
    }
    return ROWBIN_OK;
}

__global__ void echo(int32_t value, int32_t *out) { *out = value; }

rowbin_status describe_gpu(rb_device *device, rowbin_error *error) {
    cudaDeviceProp gpu;
    RB_TRY(rb_cuda_status(cudaGetDeviceProperties(&gpu, device->memory.id), __func__, error));
    snprintf(device->description, sizeof device->description, "%.127s", gpu.name);
    device->multiprocessors = gpu.multiProcessorCount;
    device->shared_bytes = static_cast<int>(gpu.sharedMemPerBlockOptin);
    device->cuda->total_bytes = gpu.totalGlobalMem;
    // A new GPU may run code that was made for an old one, which does not wait for its turn.
    cudaFuncAttributes code;
    RB_TRY(rb_cuda_status(cudaFuncGetAttributes(&code, echo), __func__, error));
    device->starts_kernels_early = code.ptxVersion >= 90;
    return cap_shared_memory(device, error);
}

} // namespace

cudaError_t rb_visit_gpu(int ordinal, rb_visit *visit) {
    CUcontext context = nullptr;
    int current = -1;
    cudaError_t result = driver().result;
    if (result == cudaSuccess && driver().get_context(&context) == CUDA_SUCCESS && context) {
        result = cudaGetDevice(&current);
    }
    if (result == cudaSuccess && current != ordinal) {
        result = cudaSetDevice(ordinal);
    }
    if (result == cudaSuccess) {
        *visit = {current != ordinal, context, exchange_capture_mode(cudaStreamCaptureModeRelaxed)};
    }
    return result;
}

void rb_leave_gpu(rb_visit visit) {
    exchange_capture_mode(visit.capture_mode);
    if (visit.switched) {
        driver().set_context(static_cast<CUcontext>(visit.context));
    }
}

rowbin_status rb_device_open(rb_device *device, int ordinal, rowbin_error *error) {
    RB_TRY(refuse_fork(error));
    device->memory = {ROWBIN_DEVICE_CUDA, ordinal < 0 ? 0 : ordinal};
    RB_TRY(find_gpu(device->memory.id, error));
    OnGpu gpu(device->memory.id);
    RB_TRY(rb_cuda_status(gpu.result, __func__, error));
    device->cuda = static_cast<rb_cuda *>(malloc(sizeof(rb_cuda)));
    RB_REQUIRE_ALLOCATED(error, device->cuda, sizeof(rb_cuda));
    *device->cuda = {0, nullptr, PTHREAD_MUTEX_INITIALIZER, nullptr, nullptr};
    RB_TRY(describe_gpu(device, error));
    RB_TRY(
        rb_cuda_status(cudaStreamCreateWithFlags(&device->cuda->side_stream, cudaStreamNonBlocking),
                       __func__, error));
    return rb_find_scratch_pool(device, error);
}

void rb_device_close(rb_device *device) {
    if (device->cuda && !rb_cuda_forked()) {
        OnGpu gpu(device->memory.id);
        rb_ring_destroy(device->cuda->ring);
        if (device->cuda->side_stream) {
            cudaStreamDestroy(device->cuda->side_stream);
        }
        rb_trim_scratch_pool(device);
    }
    free(device->cuda);
}

rowbin_status rb_device_locate(const void *address, rowbin_device *device, rowbin_error *error) {
    RB_TRY(refuse_fork(error));
    int gpus;
    RB_TRY(rb_cuda_status(cudaGetDeviceCount(&gpus), __func__, error)); // starts the driver
    RB_TRY(rb_cuda_status(driver().result, __func__, error));
    CUpointer_attribute asked[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
                                   CU_POINTER_ATTRIBUTE_IS_MANAGED,
                                   CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL};
    int type = 0, is_managed = 0, ordinal = 0;
    void *answers[] = {&type, &is_managed, &ordinal};
    CUresult result = driver().describe_pointer(RB_COUNT(asked), asked, answers,
                                                reinterpret_cast<CUdeviceptr>(address));
    RB_REQUIRE_AS(ROWBIN_DEVICE_FAILURE, error, result == CUDA_SUCCESS,
                  "CUDA's driver failed to locate %p, with error %d", address, result);
    bool on_gpu = type == CU_MEMORYTYPE_DEVICE || is_managed;
    *device = {on_gpu ? ROWBIN_DEVICE_CUDA : ROWBIN_DEVICE_CPU, on_gpu ? ordinal : 0};
    return ROWBIN_OK;
}

rowbin_status rb_device_enter(rb_call *call) {
    RB_TRY(refuse_fork(call->error));
    RB_CUDA(call, rb_visit_gpu(call->device->memory.id, &call->visit));
    return ROWBIN_OK;
}

rowbin_status rb_device_resume(rb_call *call) {
    int current;
    RB_CUDA(call, cudaGetDevice(&current));
    if (current != call->device->memory.id) {
        RB_CUDA(call, cudaSetDevice(call->device->memory.id));
    }
    return ROWBIN_OK;
}

void rb_device_leave(rb_call *call) { rb_leave_gpu(call->visit); }

rowbin_status rb_device_echo(rb_call *call, int32_t value, int32_t *out) {
    return launch(call, echo, {1, 1}, value, out);
}

rowbin_status rb_set_bytes(rb_call *call, void *to, int value, size_t bytes) {
    if (bytes > 0) {
        RB_CUDA(call, cudaMemsetAsync(to, value, bytes, stream_of(call)));
    }
    return ROWBIN_OK;
}

rowbin_status rb_synchronize(rb_call *call) {
    cudaStreamCaptureStatus capture;
    RB_CUDA(call, cudaStreamIsCapturing(stream_of(call), &capture));
    RB_REQUIRE_AS(ROWBIN_WRONG_STATE, call->error, capture == cudaStreamCaptureStatusNone,
                  "the stream is capturing a CUDA graph, so this call cannot wait for it: only "
                  "unchecked compute calls can be captured");
    RB_CUDA(call, cudaStreamSynchronize(stream_of(call)));
    return rb_check_stop(call);
}

bool rb_is_capturing(rb_call *call) {
    cudaStreamCaptureStatus capture;
    return rb_cuda_status(cudaStreamIsCapturing(stream_of(call), &capture), __func__, nullptr) ||
           capture != cudaStreamCaptureStatusNone;
}

rowbin_status rb_mark_create(rb_call *call, void **mark) {
    cudaEvent_t event;
    RB_CUDA(call, cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
    const cudaError_t result = cudaEventRecord(event, stream_of(call));
    if (result != cudaSuccess) {
        cudaEventDestroy(event);
    }
    *mark = event;
    return rb_cuda_status(result, __func__, call->error);
}

bool rb_mark_is_passed(void *mark) {
    return cudaEventQuery(static_cast<cudaEvent_t>(mark)) == cudaSuccess;
}

rowbin_status rb_copy_at_mark(rb_call *call, void *mark, void *to, const void *from, size_t bytes) {
    const cudaStream_t aside = call->device->cuda->side_stream;
    RB_CUDA(call, cudaEventSynchronize(static_cast<cudaEvent_t>(mark)));
    RB_CUDA(call, cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToHost, aside));
    RB_CUDA(call, cudaStreamSynchronize(aside));
    return rb_check_stop(call);
}

void rb_mark_destroy(rowbin_device memory, void *mark) {
    if_alive(memory, [=] { cudaEventDestroy(static_cast<cudaEvent_t>(mark)); });
}

#include "plugin/context.h"

#include <stdlib.h>
#include <string.h>

#include "kernels/device/device.h"
#include "plugin/arguments.h"
#include "plugin/slots.h"

static bool avx2_is_usable(uint32_t flags) {
    const char *setting = secure_getenv("ROWBIN_SIMD");
    if ((flags & ROWBIN_NO_SIMD) || (setting && strcmp(setting, "0") == 0)) {
        return false;
    }
#ifdef __x86_64__
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2");
#else
    return false;
#endif
}

// ROWBIN_SMALL_PIECES=1 lets small inputs, and the CPU build, go the way of a large upload.
static void choose_pieces(rb_device *device) {
    const char *setting = secure_getenv("ROWBIN_SMALL_PIECES");
    device->always_uploads = setting && strcmp(setting, "1") == 0;
    device->piece_bytes = device->always_uploads ? 16 << 10 : 128 << 20;
}

static rowbin_status open_device(rb_device *device, const rowbin_context_options *options,
                                 rowbin_error *error) {
    // Threads inherit the floating-point mode, so they are started from within a call.
    rb_call call;
    RB_TRY(rb_call_begin(&call, NULL, NULL, error));
    RB_TRY(rb_call_end(&call, rb_pool_create(options->threads, &device->pool, error)));
    device->should_stop = options->should_stop;
    device->should_stop_data = options->should_stop_data;
    device->allocator =
        (rb_allocator){options->allocate_block, options->free_block, options->allocator_data};
    device->avx2 = avx2_is_usable(options->flags);
    choose_pieces(device);
    return rb_device_open(device, options->device, error);
}

static void close_context(rowbin_context *context) {
    rb_device_close(&context->device);
    rb_pool_destroy(context->device.pool);
    free(context);
}

rowbin_status rb_context_create(const rowbin_context_options *given, rowbin_context **context,
                                rowbin_error *error) {
    rowbin_context_options options;
    RB_REQUIRE_GIVEN(error, context);
    RB_TRY(RB_READ_OPTIONS(error, &options, given));
    RB_TRY(rb_check_flags(options.flags, ROWBIN_NO_SIMD, error));
    RB_REQUIRE(error, !options.allocate_block == !options.free_block,
               "%s is NULL, but an allocator needs both callbacks",
               options.free_block ? "allocate_block" : "free_block");
    rowbin_context *created = malloc(sizeof *created);
    RB_REQUIRE_ALLOCATED(error, created, sizeof *created);
    *created = (rowbin_context){.references = 1};
    rowbin_status status = open_device(&created->device, &options, error);
    if (status == ROWBIN_OK) {
        *context = created;
    } else {
        close_context(created);
    }
    return status;
}

rowbin_context *rb_context_retain(const rowbin_context *context) {
    rowbin_context *shared = (rowbin_context *)context;
    shared->references++;
    return shared;
}

void rb_context_destroy(rowbin_context *context) {
    if (context && --context->references == 0) {
        close_context(context);
    }
}

rowbin_status rb_context_get_info(const rowbin_context *context, rowbin_context_info *info,
                                  rowbin_error *error) {
    RB_REQUIRE_GIVEN(error, context);
    rowbin_context_info ours = {.threads = rb_pool_threads(context->device.pool),
                                .device = context->device.memory,
                                .description = context->device.description};
    return rb_write_sized(info, &ours, sizeof ours, "info", error);
}

rowbin_status rb_begin_compute(rb_call *call, const rowbin_context *context, void *stream,
                               rowbin_error *error) {
    RB_REQUIRE_GIVEN(error, context);
    return rb_call_begin(call, &context->device, stream, error);
}

rowbin_status rb_begin_ingest(rb_call *call, const rowbin_context *context, void *stream,
                              rowbin_error *error) {
    RB_TRY(rb_begin_compute(call, context, stream, error));
    call->may_wait = true;
    rowbin_status status = rb_synchronize(call); // refuses a capture before it can be spoiled
    return status == ROWBIN_OK ? status : rb_call_end(call, status);
}

static rowbin_status run_probe(rb_call *call) {
    const int32_t sent = 0x726f7762;
    int32_t *word, received;
    RB_TRY(RB_SCRATCH(call, 1, &word));
    RB_TRY(rb_device_echo(call, sent, word));
    RB_TRY(rb_copy(call, &received, word, sizeof received));
    RB_REQUIRE_AS(ROWBIN_DEVICE_FAILURE, call->error, received == sent,
                  "a test kernel ran on %s but gave a wrong result", call->device->description);
    return ROWBIN_OK;
}

rowbin_status rb_probe(int32_t device, rowbin_error *error) {
    rowbin_context_options options = {.size = sizeof options, .device = device, .threads = 1};
    rowbin_context *context;
    RB_TRY(rb_context_create(&options, &context, error));
    rb_call call;
    rowbin_status status = rb_begin_compute(&call, context, NULL, error);
    if (status == ROWBIN_OK) {
        status = rb_call_end(&call, run_probe(&call));
    }
    close_context(context);
    return status;
}

#include "kernels/call/loan.h"

#include <stdlib.h>

#include "kernels/device/device.h"

static void free_block(void *returned) {
    const rb_loan *loan = returned;
    fenv_t rounding;
    fegetenv(&rounding);
    loan->allocator.free(loan->allocator.data, &loan->block);
    fesetenv(&rounding);
}

static rowbin_status allocate_block(rb_loan *loan, rowbin_error *error) {
    const uint64_t bytes = loan->block.bytes;
    rowbin_error reason = {.message = "it gave no reason"};
    rowbin_block answer = loan->block;
    const rowbin_status status = loan->allocator.allocate(loan->allocator.data, &answer, &reason);
    fesetenv(FE_DFL_ENV); // whatever the host has done to it
    loan->block.address = answer.address;
    loan->block.tag = answer.tag;
    RB_REQUIRE_AS(status, error, status == ROWBIN_OK,
                  "the host's allocator refused %" PRIu64 " bytes: %.*s", bytes,
                  (int)sizeof reason.message, reason.message);
    const uintptr_t address = (uintptr_t)loan->block.address;
    RB_REQUIRE_AS(ROWBIN_OUT_OF_MEMORY, error, address,
                  "the host's allocator gave NULL for %" PRIu64 " bytes", bytes);
    if (address % 64 != 0) {
        free_block(loan);
        return RB_FAIL(error, ROWBIN_BAD_ARGUMENT,
                       "the host's allocator gave 0x%" PRIxPTR ", which is not a multiple of 64",
                       address);
    }
    return ROWBIN_OK;
}

rowbin_status rb_loan_take(rb_call *call, size_t bytes, bool is_scratch, rb_loan **taken) {
    rb_loan *loan = malloc(sizeof *loan);
    RB_REQUIRE_ALLOCATED(call->error, loan, sizeof *loan);
    *loan = (rb_loan){.block = {.size = sizeof loan->block,
                                .is_scratch = is_scratch,
                                .bytes = bytes ? bytes : 1,
                                .stream = call->stream},
                      .memory = call->device->memory,
                      .allocator = call->device->allocator};
    const rowbin_status status = allocate_block(loan, call->error);
    if (status == ROWBIN_OK) {
        *taken = loan;
    } else {
        free(loan);
    }
    return status;
}

void rb_loan_return(rb_loan *loan) {
    if (loan->block.is_scratch) {
        free_block(loan);
    } else {
        rb_device_when_idle(loan->memory, free_block, loan);
    }
    free(loan);
}

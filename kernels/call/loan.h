// Memory from the host's allocator.
#pragma once

#include "kernels/call/call.h"

typedef struct rb_loan {
    rowbin_block block;
    rowbin_device memory;
    rb_allocator allocator;
} rb_loan;

// The call's device must have an allocator.
rowbin_status rb_loan_take(rb_call *call, size_t bytes, bool is_scratch, rb_loan **loan);

// Scratch goes back within its call. Any other loan may at any time, and waits for the device.
void rb_loan_return(rb_loan *loan);

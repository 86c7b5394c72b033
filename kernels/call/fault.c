#include "kernels/call/fault.h"

#include "kernels/device/device.h"

rowbin_status rb_fault_create(rb_call *call, rb_fault **fault) {
    RB_TRY(RB_SCRATCH(call, 1, fault));
    return rb_set_bytes(call, *fault, 0xff, sizeof **fault);
}

rowbin_status rb_fault_read(rb_call *call, const rb_fault *fault, int64_t *position) {
    *position = -1;
    return fault ? rb_copy(call, position, fault, sizeof *position) : ROWBIN_OK;
}

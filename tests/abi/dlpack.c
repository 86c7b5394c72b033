// Our arrays against the real DLPack header.
#include <arrow/c/dlpack_abi.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#include "rowbin_array.h"

#define SAME(ours, theirs) _Static_assert((long)(ours) == (long)(theirs), #ours " is not " #theirs)
#define SAME_FIELD(ours, our_field, theirs, their_field)                                           \
    SAME(offsetof(ours, our_field), offsetof(theirs, their_field));                                \
    SAME(sizeof(((ours *)0)->our_field), sizeof(((theirs *)0)->their_field))

SAME(sizeof(rowbin_array), sizeof(DLTensor));
SAME_FIELD(rowbin_array, data, DLTensor, data);
SAME_FIELD(rowbin_array, device.type, DLTensor, device.device_type);
SAME_FIELD(rowbin_array, device.id, DLTensor, device.device_id);
SAME_FIELD(rowbin_array, ndim, DLTensor, ndim);
SAME_FIELD(rowbin_array, dtype.code, DLTensor, dtype.code);
SAME_FIELD(rowbin_array, dtype.bits, DLTensor, dtype.bits);
SAME_FIELD(rowbin_array, dtype.lanes, DLTensor, dtype.lanes);
SAME_FIELD(rowbin_array, shape, DLTensor, shape);
SAME_FIELD(rowbin_array, strides, DLTensor, strides);
SAME_FIELD(rowbin_array, byte_offset, DLTensor, byte_offset);

typedef struct DLManagedTensorVersioned managed;
SAME(sizeof(rowbin_export), sizeof(managed));
SAME_FIELD(rowbin_export, dlpack_major, managed, version.major);
SAME_FIELD(rowbin_export, dlpack_minor, managed, version.minor);
SAME_FIELD(rowbin_export, manager, managed, manager_ctx);
SAME_FIELD(rowbin_export, deleter, managed, deleter);
SAME_FIELD(rowbin_export, flags, managed, flags);
SAME_FIELD(rowbin_export, array, managed, dl_tensor);

SAME(1, DLPACK_MAJOR_VERSION);
SAME(ROWBIN_EXPORT_READ_ONLY, DLPACK_FLAG_BITMASK_READ_ONLY);
SAME(ROWBIN_DEVICE_CPU, kDLCPU);
SAME(ROWBIN_DEVICE_CUDA, kDLCUDA);
SAME(ROWBIN_DEVICE_CUDA_HOST, kDLCUDAHost);
SAME(ROWBIN_DEVICE_CUDA_MANAGED, kDLCUDAManaged);

static bool is(rowbin_dtype ours, uint8_t code, uint8_t bits) {
    return memcmp(&ours, &(DLDataType){code, bits, 1}, sizeof ours) == 0;
}

int main(void) {
    bool agree = is(ROWBIN_BOOL, kDLBool, 8) && is(ROWBIN_BFLOAT16, kDLBfloat, 16) &&
                 is(ROWBIN_INT8, kDLInt, 8) && is(ROWBIN_UINT8, kDLUInt, 8) &&
                 is(ROWBIN_INT16, kDLInt, 16) && is(ROWBIN_UINT16, kDLUInt, 16) &&
                 is(ROWBIN_INT32, kDLInt, 32) && is(ROWBIN_UINT32, kDLUInt, 32) &&
                 is(ROWBIN_INT64, kDLInt, 64) && is(ROWBIN_UINT64, kDLUInt, 64) &&
                 is(ROWBIN_FLOAT16, kDLFloat, 16) && is(ROWBIN_FLOAT32, kDLFloat, 32) &&
                 is(ROWBIN_FLOAT64, kDLFloat, 64);
    printf("arrays and dtypes %s DLPack %d.%d\n", agree ? "match" : "differ from",
           DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION);
    return !agree;
}

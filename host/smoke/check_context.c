#include "host/smoke/arrays.h"

static rowbin_context_info context_info(void) {
    rowbin_context_info info = {.size = sizeof info};
    CALL(context_get_info, context, &info);
    return info;
}

CHECK_SLOT(probe, "de") { CALL(probe, ordinal); }

CHECK_SLOT(context_create, "sPe") {
    rowbin_context *other = NULL;
    REFUSE(context_create, SIZED(rowbin_context_options, .threads = -1), &other);
    EXPECT(!other);
}

CHECK_SLOT(context_destroy, "p") {
    rowbin_context *other = NULL;
    rowbin_export *array = NULL;
    CALL(context_create, SIZED(rowbin_context_options, .device = ordinal), &other);
    CALL(allocate, other, &ROWBIN_INT32, 0, NULL, &array);
    CALL(copy, other, keep_export(array)->data, &(int32_t){7}, (int64_t)sizeof(int32_t), NULL);
    CALL(context_destroy, other);
    CALL(context_destroy, NULL);
    EXPECT_ARRAY(&array->array, int32_t, 7);
}

CHECK_SLOT(context_get_info, "POe") {
    rowbin_context_info info = context_info();
    EXPECT(info.threads == 2 && info.description && info.description[0]);
    EXPECT(info.device.type == ROWBIN_DEVICE_CPU || info.device.type == ROWBIN_DEVICE_CUDA);
}

CHECK_SLOT(locate, "PPe") {
    rowbin_device device = {0};
    CALL(locate, &device, &device);
    EXPECT(device.type == ROWBIN_DEVICE_CPU);
    CALL(locate, STORED(float, 1)->data, &device);
    EXPECT(device.type == context_info().device.type && device.id == context_info().device.id);
}

CHECK_SLOT(allocate, "PPiPPe") {
    rowbin_export *exported = NULL;
    CALL(allocate, context, &ROWBIN_FLOAT32, 2, (int64_t[]){3, 5}, &exported);
    const rowbin_array *array = keep_export(exported);
    EXPECT(exported->dlpack_major == 1 && exported->flags == 0);
    EXPECT((uintptr_t)array->data % 64 == 0 && array->device.type == context_info().device.type);
    EXPECT_VALUES(array->shape, int64_t, 3, 5);
    EXPECT_VALUES(array->strides, int64_t, 5, 1);
    REFUSE(allocate, context, &ROWBIN_FLOAT32, 1, (int64_t[]){-1}, &exported);
}

CHECK_SLOT(copy, "PPPlpe") {
    const rowbin_array *array = STORED(int32_t, 1, 2, 3, 4);
    CALL(copy, context, array->data, (int32_t *)array->data + 2, (int64_t)sizeof(int32_t), NULL);
    EXPECT_ARRAY(array, int32_t, 3, 2, 3, 4);
}

CHECK_SLOT(synchronize, "Ppe") { CALL(synchronize, context, NULL); }

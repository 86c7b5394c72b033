#include "plugin/export.h"

#include <stdlib.h>

#include "plugin/view.h"

typedef struct lent {
    rowbin_export exported;
    int64_t shape_and_strides[];
} lent;

static void delete_export(rowbin_export *exported) {
    rb_buffer_release(exported->manager);
    free(exported);
}

rowbin_status rb_export(rb_buffer *buffer, rb_dtype dtype, int rank, const int64_t *shape,
                        const int64_t *strides, rowbin_export **exported, rowbin_error *error) {
    size_t bytes = sizeof(lent) + 2 * sizeof(int64_t) * rank;
    lent *lent = malloc(bytes);
    RB_REQUIRE_ALLOCATED(error, lent, bytes);
    int64_t *own_shape = lent->shape_and_strides, *own_strides = own_shape + rank, step = 1;
    for (int axis = rank - 1; axis >= 0; axis--) {
        own_shape[axis] = shape[axis];
        own_strides[axis] = strides ? strides[axis] : step;
        step *= rb_max(shape[axis], 1);
    }
    lent->exported = (rowbin_export){.dlpack_major = 1,
                                     .manager = rb_buffer_retain(buffer),
                                     .deleter = delete_export,
                                     .flags = ROWBIN_EXPORT_READ_ONLY,
                                     .array = {.data = buffer->data,
                                               .device = buffer->memory,
                                               .ndim = rank,
                                               .dtype = rb_public_dtype(dtype),
                                               .shape = own_shape,
                                               .strides = own_strides}};
    *exported = &lent->exported;
    return ROWBIN_OK;
}

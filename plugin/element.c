#include "plugin/element.h"

#include <stdio.h>
#include <string.h>

#include "kernels/call/text.h"
#include "kernels/device/device.h"

static rb_element real_element(double value, bool is_double) {
    rb_element element = {.real = value};
    memcpy(element.text, rb_shortest(value, !is_double).text, sizeof element.text);
    return element;
}

rb_element rb_element_of(double value) { return real_element(value, true); }

rowbin_status rb_fetch(rb_call *call, rb_vector vector, int64_t i, rb_element *element) {
    const void *data = rb_vector_slice(vector, i, 1).data;
    _Alignas(8) char copied[8];
    if (call->device && call->device->memory.type != ROWBIN_DEVICE_CPU && !vector.needs_upload) {
        RB_TRY(rb_copy(call, copied, data, rb_dtype_bytes(vector.dtype)));
        data = copied;
    }
    double real = rb_load_real(data, vector.dtype, 0);
    if (rb_is_float(vector.dtype)) {
        *element = real_element(real, vector.dtype == RB_FLOAT64);
        return ROWBIN_OK;
    }
    *element = (rb_element){.real = real, .integer = rb_load_integer(data, vector.dtype, 0)};
    snprintf(element->text, sizeof element->text,
             vector.dtype == RB_UINT64 ? "%" PRIu64 : "%" PRId64, element->integer);
    return ROWBIN_OK;
}

rowbin_status rb_find_segment(rb_call *call, rb_vector offsets, int64_t position,
                              int64_t *segment) {
    *segment = 0;
    for (int64_t past = offsets.length - 1; past - *segment > 1;) {
        int64_t middle = (*segment + past) / 2;
        rb_element start;
        RB_TRY(rb_fetch(call, offsets, middle, &start));
        *(start.integer <= position ? segment : &past) = middle;
    }
    return ROWBIN_OK;
}

#include "host/files/list.h"

#include <string.h>

rowbin_status rb_list_grow(void *items, int64_t *capacity, int64_t wanted, size_t item_bytes,
                           rowbin_error *error) {
    int64_t roomy = rb_max(wanted, *capacity + *capacity / 2 + 16);
    void *memory;
    memcpy(&memory, items, sizeof memory);
    memory = reallocarray(memory, roomy, item_bytes);
    RB_REQUIRE_ALLOCATED(error, memory, roomy * item_bytes);
    memcpy(items, &memory, sizeof memory);
    *capacity = roomy;
    return ROWBIN_OK;
}

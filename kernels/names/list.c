#include "kernels/names/list.h"

#include <malloc.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { LARGE_BYTES = 32 << 20 };

// Faulting in small pages costs a third of a parse. The advice covers the whole mapping, because
// one that is split in two could no longer grow in place.
static void ask_for_huge_pages(char *memory) {
    size_t lead = (uintptr_t)memory % getpagesize();
    madvise(memory - lead, lead + malloc_usable_size(memory), MADV_HUGEPAGE);
}

rowbin_status rb_list_grow(void *items, int64_t *capacity, int64_t wanted, size_t item_bytes,
                           rowbin_error *error) {
    int64_t roomy = rb_max(wanted, *capacity + *capacity / 2 + 16);
    void *memory;
    memcpy(&memory, items, sizeof memory);
    memory = reallocarray(memory, roomy, item_bytes);
    RB_REQUIRE_ALLOCATED(error, memory, roomy * item_bytes);
    if (roomy * item_bytes >= LARGE_BYTES) {
        ask_for_huge_pages(memory);
    }
    memcpy(items, &memory, sizeof memory);
    *capacity = roomy;
    return ROWBIN_OK;
}

#include "kernels/call/sized.h"

#include <string.h>

// No version of a struct is this much larger than another, so such a size was never set.
enum { MOST_GROWTH = 4096 };

static rowbin_status stated_size(const void *theirs, size_t ours, const char *name, uint32_t *size,
                                 rowbin_error *error) {
    memcpy(size, theirs, sizeof *size);
    RB_REQUIRE(error, *size > 0 && *size <= ours + MOST_GROWTH && *size % sizeof *size == 0,
               "%s.size is %" PRIu32 ", but must be the struct's sizeof", name, *size);
    return ROWBIN_OK;
}

rowbin_status rb_read_sized(void *ours, size_t size, const void *theirs, const char *name,
                            rowbin_error *error) {
    memset(ours, 0, size);
    if (!theirs) {
        return ROWBIN_OK;
    }
    uint32_t stated;
    RB_TRY(stated_size(theirs, size, name, &stated, error));
    for (size_t i = size; i < stated; i++) {
        RB_REQUIRE_AS(ROWBIN_UNSUPPORTED, error, ((const char *)theirs)[i] == 0,
                      "%s sets byte %zu, but rowbin " ROWBIN_RELEASE " knows only the first %zu",
                      name, i, size);
    }
    memcpy(ours, theirs, stated < size ? stated : size);
    return ROWBIN_OK;
}

rowbin_status rb_write_sized(void *theirs, const void *ours, size_t size, const char *name,
                             rowbin_error *error) {
    RB_REQUIRE(error, theirs, "%s is NULL", name);
    uint32_t stated;
    RB_TRY(stated_size(theirs, size, name, &stated, error));
    memset(theirs, 0, stated);
    memcpy(theirs, ours, stated < size ? stated : size);
    memcpy(theirs, &stated, sizeof stated);
    return ROWBIN_OK;
}

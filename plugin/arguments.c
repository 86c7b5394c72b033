#include "plugin/arguments.h"

rowbin_status rb_check_flags(uint32_t flags, uint32_t allowed, rowbin_error *error) {
    RB_REQUIRE(error, !(flags & ~allowed), "flags has 0x%" PRIx32 ", which this call does not take",
               flags & ~allowed);
    return ROWBIN_OK;
}

#include "plugin/arguments.h"

rowbin_status rb_check_flags(uint32_t flags, uint32_t allowed, rowbin_error *error) {
    RB_REQUIRE(error, !(flags & ~allowed), "flags has 0x%" PRIx32 ", which this call does not take",
               flags & ~allowed);
    return ROWBIN_OK;
}

rowbin_status rb_check_parts(const void *parts, int64_t count, rowbin_error *error) {
    RB_REQUIRE(error, count > 0, "there are %" PRId64 " parts, but there must be at least one",
               count);
    RB_REQUIRE_WITHIN(error, "parts", count, ROWBIN_MAX_ROWS);
    RB_REQUIRE_GIVEN(error, parts);
    return ROWBIN_OK;
}

#pragma once

#include <stdlib.h>

#include "tests/c/support/fixture.h"

// The path of tests/c/stand_in/plugin.c, which from now on has the named flaw.
static inline const char *stand_in(const char *flaw) {
    setenv("STAND_IN_FOR", built("lib/librowbin_cpu.so"), true);
    setenv("STAND_IN_FLAW", flaw, true);
    return built("tests/stand_in.so");
}

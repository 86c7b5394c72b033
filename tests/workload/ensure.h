// Assertions for the test programs that do not use Criterion.
#pragma once

#include <stdio.h>
#include <stdlib.h>

#define ENSURE(condition, ...)                                                                     \
    ((condition) ? (void)0                                                                         \
                 : (fprintf(stderr, "%s:%d: ", __FILE__, __LINE__), fprintf(stderr, __VA_ARGS__),  \
                    fputc('\n', stderr), abort()))

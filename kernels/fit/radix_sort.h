// Sorting unsigned keys of 4 or 8 bytes on one thread.
#pragma once

#include "kernels/call/watch.h"

// `spare` has room for `count` keys, which is below 2^32. Once the watch is stopped, the keys are
// left as any numbers.
void rb_radix_sort(void *keys, void *spare, int key_bytes, int64_t count, rb_watch *watch);

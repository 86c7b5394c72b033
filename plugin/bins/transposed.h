// A copy of dense bins by feature, which they keep from the first tree on. Routing a row reads one
// id of it, and in the rows themselves each such read costs a whole line of memory.
#pragma once

#include "plugin/buffer.h"

// It starts as zeros.
typedef struct rb_transposed {
    _Atomic bool is_claimed;      // by the one call that tries to make it
    _Atomic(rb_buffer *) columns; // set last
    void *made;                   // a mark that follows the copying
} rb_transposed;

// The copy, which is made now if it is new and within `most_bytes`. It only saves time, so this
// never waits and never fails: NULL says to read the rows.
const void *rb_columns_of(rb_call *call, const rowbin_bins *bins, int64_t most_bytes);

void rb_transposed_release(rb_transposed *transposed);

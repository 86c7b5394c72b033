// Feeding ingest kernels. Input that the device can read is used where it is. Host input for a GPU
// goes up in pieces of bounded size, one after another through the same scratch:
//
//     rb_feed feed = {0};
//     for (int64_t first = 0, step = rb_feed_rows(x); first < x.rows; first += step) {
//         rb_matrix piece;
//         RB_TRY(rb_feed_matrix(call, &feed, rb_matrix_slice(x, first, step), &piece));
//         ...
//     }
#pragma once

#include "kernels/arrays/matrix.h"
#include "kernels/call/call.h"

enum { RB_FEED_BYTES = 128 << 20 };

typedef struct rb_feed {
    void *scratch;
    size_t bytes;
} rb_feed;

// How many rows to feed at a time; at least 1.
int64_t rb_feed_rows(rb_matrix matrix);

// The same elements where the device can read them, valid until the feed's next use.
rowbin_status rb_feed_matrix(rb_call *call, rb_feed *feed, rb_matrix matrix, rb_matrix *fed);
rowbin_status rb_feed_vector(rb_call *call, rb_feed *feed, rb_vector vector, rb_vector *fed);

// Copies a matrix in host memory to `to` in the context's, row-major and compact. `rows`, if not
// NULL, lists in host memory the `count` rows to copy; otherwise they are the first `count`.
rowbin_status rb_upload_rows(rb_call *call, void *to, rb_matrix matrix, const int32_t *rows,
                             int64_t count);

// Within host memory, copies `count` elements that are `stride` apart to compact ones.
void rb_pack_run(void *to, const void *from, int bytes, int64_t count, int64_t stride);

// Which of a batch's columns is which feature.
#pragma once

#include "kernels/names/index.h"
#include "plugin/columns/batches.h"

// Opens each feature's column, into [features] that the call holds. They are found by the names in
// the index, or if it has none are taken in order.
rowbin_status rb_order_columns(rb_call *call, const rb_batches *batches, const rb_name_index *names,
                               int64_t features, rb_arrow_column **columns);

// A memory of what each dictionary entry came to, if the batch is long enough to gain by one, else
// NULL. It starts as all RB_UNSEEN.
enum { RB_UNSEEN = INT32_MIN };
rowbin_status rb_dictionary_memory(rb_call *call, const rb_arrow_column *column, int32_t **memory);

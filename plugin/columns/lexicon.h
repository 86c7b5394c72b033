// A binner's names in a form that can be searched.
#pragma once

#include "kernels/names/index.h"
#include "plugin/binner/binner.h"

typedef struct rb_lexicon {
    rb_memo memo;
    rb_name_index columns;
    int64_t features;
    // NULL for a numeric feature. One whose categories have no names lists those that have a bin.
    rb_name_index **categories;
} rb_lexicon;

// The binner keeps it, so only its first call makes it.
rowbin_status rb_get_lexicon(rb_call *call, const rowbin_binner *binner,
                             const rb_lexicon **lexicon);

// The backend interface: copying and checking rows that were binned elsewhere.
#pragma once

#include "kernels/common/import.h"

RB_BEGIN_C

// Packs every element, and notes the position of each that is out of range.
rowbin_status rb_pack_integers(rb_call *call, rb_packing packing);

// Notes the position of each bad bin or slot. The other arrays are valid, and there is a feature.
rowbin_status rb_find_bad_value(rb_call *call, rb_row_wise bins, rb_fault *fault);

RB_END_C

// Fitting a binner, for the slots that come by their rows in different ways.
#pragma once

#include "plugin/features.h"

// Both take options that rb_read_fit_options has read.
rowbin_status rb_fit(rb_call *call, rb_features x, const rowbin_fit_options *options,
                     rowbin_binner **binner);
rowbin_status rb_mark_categorical(const rowbin_fit_options *options, int64_t features,
                                  uint8_t *is_categorical, rowbin_error *error);

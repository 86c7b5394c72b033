// The matrix that binners, bins, histograms and trees are checked on:
//
//     feature 0   1 2 3 1 2 3    bins 1 2 3 1 2 3 of 4
//     feature 1   0 0 0 0 5 0    bins 0 0 0 0 1 0 of 2
#pragma once

#include "host/smoke/harness.h"

const rowbin_binner *example_binner(void);
const rowbin_bins *example_bins(void);

// Sums, minima and scans over a warp.
#pragma once

#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>

#include "kernels/device/launch.cuh"

namespace cg = cooperative_groups;

__device__ inline auto this_warp() { return cg::tiled_partition<WARP>(cg::this_thread_block()); }

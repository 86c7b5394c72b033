// The loops that send one tile of rows down one packed tree.
#pragma once

#include "kernels/device/isa.h"
#include "kernels/predict/predict.h"

enum { RB_TILE_ROWS = 256 };

// A tile has one of these for each feature.
typedef uint8_t rb_tile_column[RB_TILE_ROWS];

// Gives the leaves of the first `rows` rows, and may fill up to RB_TILE_ROWS with others.
typedef void rb_tile_router(rb_packed tree, int nodes, const rb_tile_column *tile, int rows,
                            int32_t *leaves);

RB_DECLARE_PER_ISA(rb_tile_router, rb_route_tile);

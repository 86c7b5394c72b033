// The loops that add one node's rows on one thread.
#pragma once

#include "kernels/common/histogram.h"
#include "kernels/cpu/isa.h"

// Adds the run's rows to `sums`, [slots, width], which no other thread is using.
typedef void rb_run_adder(const rb_histogram *h, rb_run run, rb_sum *sums, void *workspace);

size_t rb_dense_workspace_bytes(const rb_histogram *h);
rb_run_adder rb_add_dense_run;

// Needs no workspace, and adds to the node's totals too.
RB_DECLARE_PER_ISA(rb_run_adder, rb_add_sparse_run);

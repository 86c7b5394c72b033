#pragma once

#include "kernels/lambdarank/lambdarank.h"
#include "kernels/ndcg/cpu.h"

typedef struct rb_pairing {
    const rb_lambdas *job;
    rb_watch *watch;
} rb_pairing;

RB_DECLARE_PER_ISA(rb_task, rb_sum_pairs); // of parts

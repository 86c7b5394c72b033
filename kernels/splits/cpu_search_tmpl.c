// With AVX2 comes an instruction for `floor`, which every bin needs.
#include "kernels/splits/cpu.h"

void RB_ISA(rb_make_offers)(void *splitting, int64_t begin, int64_t end, int worker) {
    const rb_splitting job = *(const rb_splitting *)splitting;
    for (int64_t item = begin; item < end; item++) {
        rb_make_offer(&job, item, rb_searcher(job.searchers, worker));
    }
}

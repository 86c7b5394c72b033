#include "tests/workload/steps.h"

#include <stdio.h>

// clang-format off
static const step *const AREAS[] = {
    CONTEXT_STEPS,
    METADATA_STEPS,
    BINNER_STEPS,
    BINS_STEPS,
    COLUMN_STEPS,
    HISTOGRAM_STEPS,
    IS_MAX_STEPS,
    GROWER_STEPS,
    ROUTING_STEPS,
    RANKING_STEPS,
};
// clang-format on

const rowbin_array *out(desk *desk, rowbin_dtype dtype, int64_t first, int64_t second,
                        int64_t third) {
    ENSURE(desk->output_count < MOST_OUTPUTS, "too many outputs");
    const rowbin_array *memory = &desk->output_memory->array;
    output *next = &desk->outputs[desk->output_count++];
    *next = (output){{.data = (char *)memory->data + desk->output_bytes,
                      .device = memory->device,
                      .ndim = (first > 0) + (second > 0) + (third > 0),
                      .dtype = dtype,
                      .shape = next->shape},
                     {first, second, third}};
    desk->output_bytes += (array_bytes(&next->array) + 63) / 64 * 64;
    ENSURE(desk->output_bytes <= memory->shape[0], "the desk has too little room for outputs");
    return &next->array;
}

rowbin_scratch scratch(const desk *desk, uint64_t bytes) {
    const rowbin_array *memory = &desk->scratch_memory->array;
    ENSURE(bytes <= (uint64_t)memory->shape[0], "the desk has too little scratch");
    return (rowbin_scratch){memory->data, bytes};
}

static step variant_of(const step *operation, int variant) {
    step step = *operation;
    step.variant = variant;
    snprintf(step.name, sizeof step.name, "%.40s%s%s%s%s", operation->name,
             variant & FROM_HOST ? ", from the host" : "", variant & SPARSE ? ", sparse" : "",
             variant & UNCHECKED ? ", unchecked" : "",
             variant & OWN_SCRATCH ? ", own scratch" : "");
    return step;
}

const step *all_steps(void) {
    static step steps[MOST_STEPS + 1];
    int count = 0;
    for (size_t area = 0; area < sizeof AREAS / sizeof *AREAS; area++) {
        for (const step *operation = AREAS[area]; operation->run; operation++) {
            for (int variant = 0; variant < VARIANTS; variant++) {
                if ((variant & ~operation->variant) == 0) {
                    ENSURE(count < MOST_STEPS, "too many steps");
                    steps[count++] = variant_of(operation, variant);
                }
            }
        }
    }
    return steps;
}

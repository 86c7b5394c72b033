// What steps are written with. Add one to its area's list and it is failed at every allocation,
// raced and captured.
#pragma once

#include "tests/workload/workload.h"

// The lists of steps_*.c. Each ends with a step that has no `run`, and in them `variant` has every
// way in which the operation varies.
extern const step CONTEXT_STEPS[];
extern const step METADATA_STEPS[];
extern const step BINNER_STEPS[];
extern const step BINS_STEPS[];
extern const step COLUMN_STEPS[];
extern const step HISTOGRAM_STEPS[];
extern const step IS_MAX_STEPS[];
extern const step GROWER_STEPS[];
extern const step ROUTING_STEPS[];
extern const step RANKING_STEPS[];

#define SIZED(type, ...) (&(type){.size = sizeof(type), __VA_ARGS__})
#define CONTEXT (desk->world->context)
#define STREAM_AND_ERROR desk->stream, &desk->error

static inline const rowbin_array *in(const desk *desk, input which) {
    return &(desk->variant & FROM_HOST ? desk->world->on_host : desk->world->in_context)[which];
}

static inline int layout(const desk *desk) { return (desk->variant & SPARSE) != 0; }
static inline const rowbin_bins *bins(const desk *desk) { return desk->world->bins[layout(desk)]; }
static inline uint32_t checking(const desk *desk) {
    return desk->variant & UNCHECKED ? ROWBIN_UNCHECKED : 0;
}

// The step's next output, which follows the others in memory. Lengths of 0 are left out.
const rowbin_array *out(desk *desk, rowbin_dtype dtype, int64_t first, int64_t second,
                        int64_t third);

rowbin_scratch scratch(const desk *desk, uint64_t bytes);

// In the variant that has its own, gives `args` the scratch that SLOT_scratch_bytes asks for.
#define TAKE_SCRATCH(args, slot, ...)                                                              \
    do {                                                                                           \
        if (desk->variant & OWN_SCRATCH) {                                                         \
            uint64_t bytes;                                                                        \
            SUCCEED(desk,                                                                          \
                    desk->api->slot##_scratch_bytes(__VA_ARGS__, args, &bytes, &desk->error));     \
            (args)->scratch = scratch(desk, bytes);                                                \
        }                                                                                          \
    } while (0)

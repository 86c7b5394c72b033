#include "tests/faults/injector.h"

#include <stdatomic.h>
#include <stdlib.h>

bool must_use_allocator;

static _Atomic bool armed, keeps_refusing;
static _Atomic int64_t to_spare, held_now[RESOURCES], refusals[RESOURCES];

void arm(int64_t spared, bool persistent) {
    to_spare = spared;
    keeps_refusing = persistent;
    armed = true;
}

bool disarm(void) {
    armed = false;
    return to_spare < 0;
}

bool refuse(resource kind) {
    int64_t left = armed ? to_spare-- : 1;
    refusals[kind] += left == 0;
    return left == 0 || (left < 0 && keeps_refusing);
}

void count(resource kind, int change) { held_now[kind] += change; }

int64_t held(resource kind) { return held_now[kind]; }

int64_t first_refusals(resource kind) { return refusals[kind]; }

__attribute__((weak)) bool has_callers_device(void) { return true; }

__attribute__((weak)) void select_callers_device(void) {}

__attribute__((weak)) void *take_device_memory(size_t bytes) {
    void *memory;
    return posix_memalign(&memory, 64, bytes) == 0 ? memory : NULL;
}

__attribute__((weak)) void free_device_memory(void *memory) { free(memory); }

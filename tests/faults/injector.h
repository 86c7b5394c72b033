// Makes chosen requests for resources fail, and counts what is held.
//
// The product's objects are linked into one with --wrap, so its own requests come here, while
// those of this test and of the CUDA runtime do not.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum resource {
    HOST_MEMORY,
    THREAD,
    BLOCK, // from the host's allocator
    PINNED_MEMORY,
    DEVICE_MEMORY,
    CUDA_HANDLE,
    RESOURCES
} resource;

// Lets `spared` requests through and refuses the next; if `persistent`, all after it too.
void arm(int64_t spared, bool persistent);

// Says whether a request was refused.
bool disarm(void);

int64_t held(resource kind);
int64_t first_refusals(resource kind); // over every time that it was armed

// For the wrappers: whether to refuse this request, and a change in what is held.
bool refuse(resource kind);
void count(resource kind, int change);

// Whether the calling thread has the CUDA device that it had at first; so on the CPU build.
bool has_callers_device(void);
void select_callers_device(void);

// The device's memory, as a host would get it: never refused, and not counted.
void *take_device_memory(size_t bytes);
void free_device_memory(void *memory);

// While it is set, the product must take no device memory of its own.
extern bool must_use_allocator;

// NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names.
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

#include "tests/faults/injector.h"

static bool refuse_memory(void) {
    bool refused = refuse(HOST_MEMORY);
    if (refused) {
        errno = ENOMEM;
    }
    return refused;
}

static void *counted(void *memory) {
    count(HOST_MEMORY, memory != NULL);
    return memory;
}

void *__wrap_malloc(size_t bytes) { return refuse_memory() ? NULL : counted(malloc(bytes)); }

void *__wrap_calloc(size_t items, size_t bytes) {
    return refuse_memory() ? NULL : counted(calloc(items, bytes));
}

void *__wrap_realloc(void *memory, size_t bytes) {
    if (!memory) {
        return __wrap_malloc(bytes);
    }
    return refuse_memory() ? NULL : realloc(memory, bytes);
}

void *__wrap_reallocarray(void *memory, size_t items, size_t bytes) {
    return __wrap_realloc(memory, items * bytes);
}

void *__wrap_aligned_alloc(size_t alignment, size_t bytes) {
    return refuse_memory() ? NULL : counted(aligned_alloc(alignment, bytes));
}

int __wrap_posix_memalign(void **memory, size_t alignment, size_t bytes) {
    int failure = refuse(HOST_MEMORY) ? ENOMEM : posix_memalign(memory, alignment, bytes);
    count(HOST_MEMORY, !failure);
    return failure;
}

void __wrap_free(void *memory) {
    count(HOST_MEMORY, -(memory != NULL));
    free(memory);
}

int __wrap_pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
                          void *argument) {
    int failure = refuse(THREAD) ? EAGAIN : pthread_create(thread, attributes, run, argument);
    count(THREAD, !failure);
    return failure;
}

int __wrap_pthread_join(pthread_t thread, void **result) {
    count(THREAD, -1);
    return pthread_join(thread, result);
}
// NOLINTEND(bugprone-reserved-identifier)

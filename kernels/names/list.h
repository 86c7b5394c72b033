// Arrays that grow. A zeroed list is empty, and free(list.items) releases it.
#pragma once

#include <stdlib.h>

#include "kernels/call/error.h"

#define RB_LIST(type)                                                                              \
    struct {                                                                                       \
        type *items; /* NOLINT(bugprone-macro-parentheses) */                                      \
        int64_t count, capacity;                                                                   \
    }

typedef RB_LIST(char) rb_chars;

// `items` is the address of a list's pointer.
rowbin_status rb_list_grow(void *items, int64_t *capacity, int64_t wanted, size_t item_bytes,
                           rowbin_error *error);

// These three return from the caller if memory runs out.
#define RB_MAKE_ROOM(list, extra, error)                                                           \
    do {                                                                                           \
        if (!(list).items || (list).count + (extra) > (list).capacity) {                           \
            RB_TRY(rb_list_grow(&(list).items, &(list).capacity, (list).count + (extra),           \
                                sizeof *(list).items, error));                                     \
        }                                                                                          \
    } while (0)

#define RB_PUSH(list, item, error)                                                                 \
    do {                                                                                           \
        RB_MAKE_ROOM(list, 1, error);                                                              \
        (list).items[(list).count] = (item);                                                       \
        (list).count++;                                                                            \
    } while (0)

// New items are not initialised.
#define RB_RESIZE(list, size, error)                                                               \
    do {                                                                                           \
        RB_MAKE_ROOM(list, (size) - (list).count, error);                                          \
        (list).count = (size);                                                                     \
    } while (0)

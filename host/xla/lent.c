#include "host/xla/lent.h"

#include <stdatomic.h>
#include <stdlib.h>

typedef struct loan {
    int64_t key;
    const rowbin_context *context;
    const void *object;
    struct loan *earlier;
} loan;

// The list only grows, so handlers read it with no lock.
static _Atomic(loan *) latest;

bool rowbin_xla_lend(int64_t key, const rowbin_context *context, const void *object) {
    loan *made = malloc(sizeof *made);
    if (made) {
        *made = (loan){key, context, object, latest};
        while (!atomic_compare_exchange_weak(&latest, &made->earlier, made)) {
        }
    }
    return made != NULL;
}

const void *xla_lent(int64_t key, const rowbin_context *context) {
    const loan *at = latest;
    while (at && (at->key != key || at->context != context)) {
        at = at->earlier;
    }
    return at ? at->object : NULL;
}

#include "host/smoke/harness.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int32_t ordinal;
rowbin_context *context;

static slot under_check;
static bool tried_bad_arguments;
static outcome result;
static jmp_buf end_of_check;

void fail(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(result.failure, sizeof result.failure, format, arguments);
    va_end(arguments);
    longjmp(end_of_check, 1);
}

// ---- What a check keeps -------------------------------------------------------------------------

typedef struct kept {
    void *memory, *object;
    slot destroy;
    rowbin_export *exported;
    rowbin_state *state;
} kept;

static kept all_kept[256];
static size_t kept_count;

static void add_kept(kept one) {
    if (!one.memory && !one.object && !one.exported && !one.state) {
        fail("a call succeeded but gave NULL");
    }
    EXPECT(kept_count < sizeof all_kept / sizeof *all_kept);
    all_kept[kept_count++] = one;
}

void *keep(void *object, slot destroy) {
    add_kept((kept){.object = object, .destroy = destroy});
    return object;
}

const rowbin_array *keep_export(rowbin_export *exported) {
    add_kept((kept){.exported = exported});
    return &exported->array;
}

const rowbin_state *keep_state(rowbin_state *state) {
    add_kept((kept){.state = state});
    return state;
}

void *zeroed(size_t bytes) {
    void *memory = calloc(bytes, 1);
    if (!memory) {
        fail("out of memory");
    }
    add_kept((kept){.memory = memory});
    return memory;
}

static void release_kept(void) {
    while (kept_count > 0) {
        kept one = all_kept[--kept_count];
        if (one.object) {
            call_foreign(one.destroy, &(argument){.pointer = one.object}, NULL);
        }
        if (one.state) {
            one.state->release(one.state);
        }
        rowbin_release(one.exported);
        free(one.memory);
    }
}

// ---- Bad arguments ------------------------------------------------------------------------------

// Gives the status, which must be the same with and without an error to fill.
static rowbin_status refusal_of(slot which, const argument *arguments) {
    rowbin_error error = {0};
    rowbin_status status = call_foreign(which, arguments, &error);
    if (status != ROWBIN_OK) {
        EXPECT(error.status == status && error.message[0]);
        EXPECT(call_foreign(which, arguments, NULL) == status);
        result.bad_calls++;
    }
    return status;
}

static void try_bad(const argument *good, int position, argument bad, const char *what) {
    argument arguments[MAX_ARGUMENTS];
    memcpy(arguments, good, sizeof arguments);
    arguments[position] = bad;
    if (refusal_of(under_check, arguments) == ROWBIN_OK) {
        fail("it took %s as argument %d", what, position + 1);
    }
}

static void try_bad_arrays(const argument *good, int position) {
    const rowbin_array *array = good[position].pointer;
    rowbin_array bad[] = {*array, *array, *array};
    bad[0].ndim = -1;
    bad[1].dtype.lanes = 3;
    bad[2].data = NULL;
    try_bad(good, position, (argument){&bad[0]}, "an array of rank -1");
    try_bad(good, position, (argument){&bad[1]}, "an array of an unknown dtype");
    try_bad(good, position, (argument){&bad[2]}, "an array with no data");
}

static void try_bad_structs(const argument *good, int position, bool is_read) {
    enum { FUTURE_SIZE = 4096 }; // its last field is one that no version will know
    const uint32_t *sized = good[position].pointer;
    uint32_t *bad = memcpy(zeroed(FUTURE_SIZE), sized, *sized);
    bad[0] = 0;
    try_bad(good, position, (argument){bad}, "a struct of size 0");
    if (is_read) {
        bad[0] = bad[FUTURE_SIZE / sizeof *bad - 1] = FUTURE_SIZE;
        try_bad(good, position, (argument){bad}, "a struct with an unknown field");
    }
}

static void try_bad_arguments(const argument *good) {
    const char *signature = SLOTS[under_check].signature;
    for (int i = 0; signature[i]; i++) {
        char letter = signature[i];
        if (strchr("PASO", letter)) {
            try_bad(good, i, (argument){NULL}, "NULL");
        }
        if (strchr("Aa", letter) && good[i].pointer) {
            try_bad_arrays(good, i);
        } else if (strchr("SsO", letter) && good[i].pointer) {
            try_bad_structs(good, i, letter != 'O');
        } else if (letter == 'i' || letter == 'f') {
            try_bad(good, i, (argument){.int32 = -2}, "-2");
        } else if (letter == 'l') {
            try_bad(good, i, (argument){.int64 = -2}, "-2");
        }
    }
}

// ---- Calls --------------------------------------------------------------------------------------

static void read_arguments(const char *signature, va_list given, argument *arguments) {
    for (int i = 0; signature[i] && signature[i] != 'e'; i++) {
        if (signature[i] == 'l') {
            arguments[i].int64 = va_arg(given, int64_t);
        } else if (strchr("ifd", signature[i])) {
            arguments[i].int32 = va_arg(given, int32_t);
        } else {
            arguments[i].pointer = va_arg(given, const void *);
        }
    }
}

void call_expecting(rowbin_status status, slot which, ...) {
    argument arguments[MAX_ARGUMENTS] = {0};
    va_list given;
    va_start(given, which);
    read_arguments(SLOTS[which].signature, given, arguments);
    va_end(given);
    if (status != ROWBIN_OK) {
        rowbin_status got = refusal_of(which, arguments);
        if (got != status) {
            fail("bad data gave status %d, not %d", got, status);
        }
        return;
    }
    if (which == under_check && !tried_bad_arguments) {
        tried_bad_arguments = true;
        try_bad_arguments(arguments);
    }
    rowbin_error error = {0};
    if (call_foreign(which, arguments, &error) != ROWBIN_OK) {
        fail("%s failed: %s", SLOTS[which].name, error.message);
    }
}

outcome run_check(slot which) {
    under_check = which;
    tried_bad_arguments = false;
    result = (outcome){0};
    if (setjmp(end_of_check) == 0) {
        context = NULL;
        CALL(context_create, SIZED(rowbin_context_options, .device = ordinal, .threads = 2),
             &context);
        keep(context, SLOT_context_destroy);
        SLOTS[which].check();
        if (!tried_bad_arguments) {
            fail("its check never called it");
        }
    }
    release_kept();
    return result;
}

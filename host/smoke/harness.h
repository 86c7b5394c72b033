// What a check is written with. The first thing that goes wrong ends the check.
#pragma once

#include "host/smoke/foreign.h"

// Each check starts with these, and whatever it keeps is released when it ends.
extern int32_t ordinal;
extern rowbin_context *context;

typedef struct outcome {
    int bad_calls;     // that were rightly refused
    char failure[768]; // empty if the slot passed
} outcome;

outcome run_check(slot which);

_Noreturn void fail(const char *format, ...) __attribute__((format(printf, 1, 2)));

#define EXPECT(condition) ((condition) ? (void)0 : fail("expected %s", #condition))

// Calls a slot, leaving out the error, and expects `status`. Before a good call to the slot under
// check, each argument in turn is made bad in the ways that its letter allows. An int64 argument
// must be given as one.
void call_expecting(rowbin_status status, slot which, ...);

#define CALL(name, ...) call_expecting(ROWBIN_OK, SLOT_##name, __VA_ARGS__)
#define REFUSE(name, ...) call_expecting(ROWBIN_BAD_ARGUMENT, SLOT_##name, __VA_ARGS__)

#define SIZED(type, ...) (&(type){.size = sizeof(type), __VA_ARGS__})

void *keep(void *object, slot destroy);
const rowbin_array *keep_export(rowbin_export *exported);
const rowbin_state *keep_state(rowbin_state *state);
void *zeroed(size_t bytes);

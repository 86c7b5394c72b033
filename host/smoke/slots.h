// The table as a host with no header knows it: each slot's place, name and signature.
//
// A signature has a letter for each argument. One that ends in `e` returns a status, and any other
// returns nothing. Capitals may not be NULL.
//   P p  a pointer      A a  an array       S s  a sized struct, read    O  one that is filled
//   i    int32          l    int64          f    flags                   d  a device ordinal
//   e    the error
#pragma once

#include "slot_list.h"

#define ENUMERATE(name, function) SLOT_##name,
typedef enum slot { ROWBIN_EACH_SLOT(ENUMERATE) SLOT_COUNT } slot;

// Begins the definition of a slot's check. Every slot has one, or the program does not link.
#define CHECK_SLOT(name, signature)                                                                \
    const char SIGNATURE_##name[] = signature;                                                     \
    void check_##name(void)

#define DECLARE_CHECK(name, function)                                                              \
    extern const char SIGNATURE_##name[];                                                          \
    void check_##name(void);
ROWBIN_EACH_SLOT(DECLARE_CHECK)

typedef struct slot_descriptor {
    const char *name, *signature;
    void (*check)(void);
} slot_descriptor;

extern const slot_descriptor SLOTS[SLOT_COUNT];

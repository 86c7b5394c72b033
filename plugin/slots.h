// The functions behind the table's slots, each of its slot's type. abi/rowbin.h documents them.
#pragma once

#include "rowbin.h"
#include "slot_list.h" // which Make reads off that header

// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares a name
#define RB_DECLARE_SLOT(name, function) extern __typeof__(*((rowbin_api *)0)->name) function;
ROWBIN_EACH_SLOT(RB_DECLARE_SLOT)

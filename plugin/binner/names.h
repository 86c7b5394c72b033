// The names that a binner carries for its host.
#pragma once

#include "plugin/binner/binner.h"

// Checks names, which may be NULL, and copies them into a draft that knows its feature count.
rowbin_status rb_add_names(rb_call *call, rowbin_binner *draft, const rowbin_names *given);

// Points into the binner's parts.
rowbin_names rb_names_of(const rowbin_binner *binner);

// A feature names all of its categories or none, so that a host can index the names blindly.
rowbin_status rb_check_categories_are_named(const rowbin_binner *binner, rowbin_error *error);

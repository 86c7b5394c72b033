#pragma once

#include "rowbin_loader.h"

// Tries the plugin at verdict->path, and sets either `api` or `reason`. It must be the build that
// verdict->backend names, if that is set.
void judge_candidate(rowbin_verdict *verdict, int32_t device);

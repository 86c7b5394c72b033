// The files that commands write.
#pragma once

#include "host/cli/command.h"
#include "host/files/save.h"

// Before any work: no output may be an input or the other output, and each can be made.
rowbin_status check_outputs(const command_line *line, rowbin_error *error);

// A signal ends the command at once, but for in these two, where a half-written file goes first.
rowbin_status save_arrays(rb_arrays arrays, const char *path, rb_digests *digests,
                          rowbin_error *error);
rowbin_status save_scores(const rb_doubles *scores, const char *path, rowbin_error *error);

// Writing a file so that a failure loses nothing.
#pragma once

#include <stdio.h>

#include "host/files/request.h"

// It need not look for write errors.
typedef rowbin_status rb_file_writer(FILE *file, const void *contents, rowbin_error *error);

// Replaces `path` only once the whole file is on disk, and leaves nothing behind if it fails or is
// cancelled. `watch` may be NULL.
rowbin_status rb_replace_file(const char *path, rb_file_writer *write, const void *contents,
                              rb_watch *watch, rowbin_error *error);

// Fails where that could not begin, and changes nothing.
rowbin_status rb_check_replaceable(const char *path, rowbin_error *error);

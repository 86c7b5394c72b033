// What a caller asks to have read, and how it hears back.
#pragma once

#include "host/files/options.h"
#include "kernels/call/watch.h"

// A status of the file code alone: the system refused, and errno says why.
enum { RB_FILE_FAILURE = 100 };

// Either function may be NULL. Both are called on the caller's thread.
typedef struct rb_listener {
    void (*note)(void *user, const char *message); // what was assumed, picked up or left out
    void (*progress)(void *user, int64_t bytes, int64_t total); // total may be 0
    void *user;
} rb_listener;

typedef struct rb_read_request {
    const char *name; // a path; with `read`, just what messages call the source
    int64_t (*read)(void *source, char *to, int64_t bytes); // as read(2); may be NULL
    void *source;
    const rb_file_options *options;
    const rowbin_binner_info *like; // the training set's features and names; may be NULL
    rb_listener listener;
    rb_watch *watch; // may be NULL
} rb_read_request;

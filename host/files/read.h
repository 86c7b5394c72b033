// Reads LibSVM, LETOR, CSV and TSV files, with their side files.
#pragma once

#include "host/files/dataset.h"
#include "host/files/options.h"

// A status of the file code alone: the system refused, and errno says why.
enum { RB_FILE_FAILURE = 100 };

// Either function may be NULL. Both are called on the caller's thread.
typedef struct rb_listener {
    void (*note)(void *user, const char *message); // what was assumed, picked up or left out
    bool (*progress)(void *user, int64_t bytes, int64_t total); // total may be 0; false stops
    void *user;
} rb_listener;

typedef struct rb_read_request {
    const char *name; // a path; with `read`, just what messages call the source
    int64_t (*read)(void *source, char *to, int64_t bytes); // as read(2); may be NULL
    void *source;
    const rb_file_options *options;
    const rowbin_binner_info *like; // the training set's features and names; may be NULL
    rb_listener listener;
} rb_read_request;

// A `read` for bytes in memory. Its source is an rb_span, which it uses up.
int64_t rb_read_memory(void *span, char *to, int64_t bytes);

// Fills a zeroed dataset, which the caller frees even after a failure.
rowbin_status rb_read_dataset(const rb_read_request *request, rb_dataset *dataset,
                              rowbin_error *error);

// Reads a number for each of `rows` into an empty list, which the caller frees.
rowbin_status rb_read_scores(const rb_read_request *request, int64_t rows, rb_doubles *scores,
                             rowbin_error *error);
